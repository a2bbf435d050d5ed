//! At each limit input is taken, and past it refused, on a thread with the usual 2 MiB of stack.

use futures::FutureExt;
use opkit_hns::{Budgets, Package};
use serde_json::json;

use crate::support::{HEAD, Script, check, load, programs, table};

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

fn nest(open: &str, core: &str, close: &str, levels: usize) -> String {
    format!("{}{core}{}", open.repeat(levels), close.repeat(levels))
}

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(" ")
}

/// `program` gives 1 at the `limit`, and is refused past it.
fn holds(limit: usize, refusal: &'static str, program: impl Fn(usize) -> String + Send + 'static) {
    on_small_stack(move || programs(&[(&program(limit), "1"), (&program(limit + 1), refusal)]));
}

const LIMIT: &str = "hns/resource-limit";

#[test]
fn source_and_syntax() {
    holds(256 * 1024 - HEAD.len() - 9, "hns/source-limit", |bytes| format!("(eval 1);{}", "x".repeat(bytes)));
    holds(127, "hns/nesting-limit", |levels| format!("(mind {}) (eval 1)", nest("(", "a", ")", levels)));
    on_small_stack(|| assert_eq!(load(&"(".repeat(200_000)).unwrap_err().code, "hns/nesting-limit"));
}

#[test]
fn a_directory_s_programs_count_together() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("a.hns");
    std::fs::create_dir_all(root.join("functions")).unwrap();
    let write = |path: &str, text: String| std::fs::write(root.join(path), text).unwrap();
    let half = "x".repeat(130 * 1024);
    write("manifest.yao", "(manifest (id a) (version 1) (title T) (entry main.yao))".into());
    write("contract.yao", format!("(contract {half})"));
    write("main.yao", format!("(eval {half})"));
    assert!(Package::read(&root).is_ok());
    write("functions/f.yao", format!("(fn f {half})"));
    assert_eq!(Package::read(&root).unwrap_err().code, "hns/source-limit");
    std::fs::File::create(root.join("main.yao")).unwrap().set_len(1 << 40).unwrap();
    assert_eq!(Package::read(&root).unwrap_err().code, "hns/source-limit");
}

#[test]
fn expressions_and_functions() {
    holds(32, LIMIT, |levels| format!("(eval {})", nest("(add 0 ", "1", ")", levels)));
    holds(4095, LIMIT, |nodes| format!("(eval (seq {}))", "1 ".repeat(nodes)));
    holds(256, LIMIT, |fields| format!("(eval (get (dict {}) f0))", each(fields, |n| format!("(f{n} 1)"))));
    holds(256, LIMIT, |fields| {
        format!("(eval (types (record R {})) 1)", each(fields, |n| format!("(f{n} Int)")))
    });
    holds(32, LIMIT, |count| {
        format!("(eval (get (par {}) b0))", each(count, |n| format!("(branch b{n} 1)")))
    });
    holds(255, LIMIT, |count| {
        format!("(eval (requires (effects (program {}))) 1)", each(count, |n| format!("(tool t{n})")))
    });
    holds(128, LIMIT, |count| chain(count, "1", |_| "1".into()));
    holds(32, LIMIT, |count| chain(count, "1", |call| call.into()));
    holds(11, LIMIT, |count| chain(count, "1", |call| format!("(seq {call} {call})")));
}

/// Functions of which each but the last has the body that `around` makes of a call of the next.
fn chain(count: usize, last: &str, around: impl Fn(&str) -> String) -> String {
    let body = |n| if n + 1 < count { around(&format!("(f{})", n + 1)) } else { last.into() };
    format!(
        "{} (eval (requires) (f0))",
        each(count, |n| format!("(fn f{n} (params) (returns Int) (body {}))", body(n)))
    )
}

#[test]
fn the_deepest_programs_run() {
    on_small_stack(|| {
        programs(&[
            (&chain(32, "1", |call| nest("(fallback ", call, " 2)", 31)), "1"),
            (&chain(32, "1", |call| nest("(add 0 ", call, ")", 31)), "1"),
            (
                &chain(32, "1", |call| {
                    format!("(seq {} 1)", nest("(par (branch a 1) (branch b ", call, "))", 30))
                }),
                "1",
            ),
            (
                &chain(32, "(div 1 0)", |call| format!("(seq {} 1)", nest("(if true ", call, " 2)", 30))),
                "value failure",
            ),
            (&format!("(eval {})", nest("(infer ", "1", ")", 32)), "inference failure"),
        ]);
        // The model's program is read and checked at the bottom of the deepest stack.
        let types = format!("(seq (none {}) 1)", nest("(List ", "Int", ")", 95));
        let reply = format!("(eval {})", nest("(add 0 ", &types, ")", 30));
        let plan = "(seq (bind p (infer (returns (Program Int (effects))) 1)) (run p))";
        let program = format!("(eval (seq {} 1))", nest("(par (branch a 1) (branch b ", plan, "))", 28));
        assert_eq!(Script::replying(&[&reply]).outcome(&program), "1");
        let deep = nest("[", "", "]", 127);
        let plan = "(seq (bind j (infer (returns Json) 1)) (eq (to-json j) (from-json Json j)))";
        let program = format!("(eval (seq {} 1))", nest("(par (branch a 1) (branch b ", plan, "))", 28));
        assert_eq!(Script::replying(&[&deep]).outcome(&program), "1");
    });
}

#[test]
fn types_and_values_cannot_grow_without_bound() {
    let grown = |count, start: &str, step: &str| {
        let steps = each(count, |n| format!("(bind v{} {})", n + 1, step.replace('V', &format!("v{n}"))));
        format!("(eval (seq (bind v0 {start}) {steps} 1))")
    };
    let declared = |count, fields: &'static str| {
        format!(
            "(types {} (record T{count}))",
            each(count, |n| format!("(record T{n} {})", fields.replace('@', &format!("T{}", n + 1))))
        )
    };
    holds(127, LIMIT, move |count| grown(count, "1", "(list V)"));
    holds(127, LIMIT, move |count| format!("(eval {} 1)", declared(count, "(a @)")));
    on_small_stack(move || {
        programs(&[
            (&format!("(eval {} 1)", declared(9000, "(a @)")), LIMIT),
            (&format!("(eval {} (infer (returns T0) 1))", declared(25, "(a @) (b @)")), LIMIT),
            (&grown(100, "1", "(par (branch a V) (branch b V))"), LIMIT),
            (&grown(100, "1", "(list V V)"), "resource failure"),
            (&grown(600, "1", "(decode Json (list V))"), "resource failure"),
            (&grown(100, "1", "(to-json (some (some (some V))))"), "resource failure"),
        ]);
    });
}

#[test]
fn budgets() {
    let list = |count| format!("(list {})", "1 ".repeat(count));
    holds(64, "resource failure: map_elements", move |count| {
        format!("(eval (seq (map {} n n) 1))", list(count))
    });
    holds(128, "resource failure: tool_calls", |count| {
        format!("(eval (seq {} 1))", "(call echo) ".repeat(count))
    });
    let infers = |count| format!("(eval (seq {}))", "(infer 1) ".repeat(count));
    let script = |budgets| Script { budgets, ..Script::replying(&["1"; 24]) };
    table(&[(&infers(8), "1"), (&infers(9), "resource failure: infers")], |program| {
        script(Budgets::default()).outcome(program)
    });
    assert_eq!(script(Budgets { infers: 24, ..Budgets::default() }).outcome(&infers(24)), "1");

    let shared = "(eval (par (branch a (call echo)) (branch b (infer (returns Int) (call echo)))))";
    assert!(script(Budgets { tool_calls: 1, ..Budgets::default() }).outcome(shared).contains("tool_calls"));
}

#[test]
fn child_programs_nest_four_deep_on_their_parent_s_budget() {
    let planner = |levels| {
        let effects = nest("infer (program ", "", ")", levels);
        format!("(eval (seq (bind p (infer (returns (Program Int (effects {effects}))) 1)) (run p)))")
    };
    let outcome = |levels: usize, infers| {
        let replies: Vec<_> = (0..levels - 1).rev().map(planner).chain(["(eval 1)".into()]).collect();
        let script = Script::replying(&replies.iter().map(String::as_str).collect::<Vec<_>>());
        Script { budgets: Budgets { infers, ..Budgets::default() }, ..script }.outcome(&planner(levels - 1))
    };
    assert_eq!(outcome(4, 8), "1");
    assert!(outcome(5, 8).contains("program_nesting"));
    assert!(outcome(4, 3).contains("infers"));
}

#[test]
fn a_long_computation_can_be_dropped_and_ends_by_itself() {
    let maps = each(10, |n| format!("(seq (map all n{n}")) + " 1" + &") 1)".repeat(10);
    let method = check(&format!("(eval (seq (bind all (list {})) {maps}))", "1 ".repeat(64))).unwrap();
    let script = Script { budgets: Budgets { steps: 100_000, ..Budgets::default() }, ..Script::default() };
    let invocation = method.invocation(None, &json!({})).unwrap();
    assert_eq!(method.run(invocation, &script, Budgets::default()).now_or_never(), None);
    assert!(script.run(&method, None, json!({})).contains("steps"));
}

#[test]
fn copying_a_shared_value_is_paid_for_part_by_part() {
    let doubled = each(10, |n| format!("(bind v{} (list v{n} v{n}))", n + 1));
    let script = Script { budgets: Budgets { steps: 100_000, ..Budgets::default() }, ..Script::default() };
    let outcome =
        |step: &str| script.outcome(&format!("(eval (seq (bind v0 1) {doubled} {} 1))", step.repeat(10)));
    assert_eq!(outcome("(eq v10 v10)"), "1");
    for copy in ["(to-json v10)", "(from-json Json v10)", "(call echo (a v10))"] {
        assert!(outcome(copy).contains("`steps`"), "{copy}");
    }
}
