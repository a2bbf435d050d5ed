use crate::support::{Script, expressions, types_of};

#[test]
fn seq_and_bind() {
    expressions(&[
        ("(seq 1 \"last\")", "\"last\""),
        ("(seq)", "hns/invalid-form"),
        ("(bind x 1)", "null"),
        ("(seq (seq (bind x 1)) x)", "1"),
        ("(seq (bind x (seq (bind y 2) 1)) (list x y))", "[1,2]"),
        ("(seq (bind x 1) (bind x 2))", "hns/duplicate-name"),
        ("(seq (bind x 1) (if true (bind x 2) nil))", "hns/duplicate-name"),
        ("(seq (bind x 1) (map (list) x 1))", "hns/duplicate-name"),
        ("(bind runtime 1)", "hns/duplicate-name"),
        ("(bind x x)", "hns/unknown-name"),
    ]);
}

#[test]
fn names_bound_in_arms_do_not_leak() {
    for arms in [
        "(if true (bind x 1) (bind x 2))",
        "(match (variant Coin.Heads) ((case Coin.Heads) (bind x 1)) ((case Coin.Tails) (bind x 2)))",
        "(fallback (seq (bind x 1) (div 1 0) nil) (bind x 2))",
        "(map (list 1 2) n (bind x n))",
        "(par (branch a (bind x 1)) (branch b (bind x 2)))",
    ] {
        expressions(&[
            (&format!("(seq {arms} x)"), "hns/unknown-name"),
            (&format!("(seq {arms} (bind x 3) x)"), "3"),
        ]);
    }
}

#[test]
fn conditionals() {
    expressions(&[
        ("(list (if true 1 (div 1 0)) (if false (div 1 0) 2))", "[1,2]"),
        ("(if 1 2 3)", "hns/type-mismatch"),
        ("(if true 1)", "hns/invalid-form"),
        ("(if true 1 \"a\")", "hns/type-mismatch"),
    ]);
}

#[test]
fn matching() {
    let line = "(variant Shape.Line (length 3) (from (record Point (x 1) (y 2))))";
    let heads = "(variant Coin.Heads)";
    expressions(&[
        (
            &format!(
                "(match {line} ((case Shape.Dot) 0) ((case Shape.Line (length n) (from p)) (sub n p.x)))"
            ),
            "2",
        ),
        (
            &format!("(match {line} ((case Shape.Dot) 0) ((case Shape.Line (length n)) n))"),
            "hns/type-mismatch: from",
        ),
        (
            &format!("(match {line} ((case Shape.Dot) 0) ((case Shape.Line (length n) (from n)) 1))"),
            "hns/duplicate-name",
        ),
        (&format!("(match {heads} ((case Coin.Tails) 1) ((case Coin.Heads) 2))"), "2"),
        (&format!("(match {heads} ((case Coin.Heads) 1))"), "hns/type-mismatch: Coin.Tails"),
        (&format!("(match {heads} ((case Coin.Heads) 1) ((case Coin.Heads) 2))"), "hns/duplicate-name"),
        (&format!("(match {heads} ((case Coin.Heads) 1) (_ 2))"), "hns/invalid-form"),
        (&format!("(match {heads} ((case Shape.Dot) 1))"), "hns/type-mismatch"),
        (&format!("(match {heads} ((case Coin.Heads) 1) ((case Coin.Tails) nil))"), "hns/type-mismatch"),
        ("(match (some 1) ((case Option.some (value v)) v))", "hns/type-mismatch"),
        ("(match (ok 1 Int) ((case Result.ok (value v)) v))", "hns/type-mismatch"),
    ]);
}

#[test]
fn fallback_catches_five_classes_of_failure() {
    let too_many = format!("(map (list {}) n n)", "1 ".repeat(65));
    expressions(&[
        ("(fallback 1 (div 1 0))", "1"),
        ("(fallback (div 1 0) 2)", "2"),
        ("(fallback (infer \"Think.\") \"b\")", "\"b\""),
        ("(fallback (call fail) 2)", "2"),
        ("(fallback (seq (par (branch a (call fail)) (branch b 1)) 1) 2)", "2"),
        (&format!("(fallback {too_many} (list 2))"), "[2]"),
        ("(fallback (call denied) 2)", "authority failure"),
        ("(fallback (call stop) 2)", "cancelled failure"),
        ("(fallback (div 1 0) (call fail))", "tool failure"),
        ("(fallback 1 \"a\")", "hns/type-mismatch"),
    ]);
}

#[test]
fn effects_happen_left_to_right_and_stay() {
    let script = Script::default();
    let program = "(eval (fallback (seq (map (list 1 2) n (call echo (n n))) (call fail) (call echo (n 9))) (call echo (n 3))))";
    assert_eq!(script.outcome(program), r#"{"n":3}"#);
    assert_eq!(script.calls(), "1 2 fail 3");
}

#[test]
fn mapping() {
    expressions(&[
        ("(map (list 3 1 2) n (mul n n))", "[9,1,4]"),
        ("(map (list) n (div 1 0))", "[]"),
        ("(map (dict (a 1)) n n)", "hns/type-mismatch"),
        ("(map (to-json (list 1)) n n)", "hns/type-mismatch"),
    ]);
    types_of(&[("(map (list 1) n (some n))", "(List (Option Int))")]);
}

#[test]
fn par_gives_a_record_in_source_order() {
    expressions(&[
        ("(seq (bind n 1) (par (branch z (add n 1)) (branch a \"s\")))", r#"{"z":2,"a":"s"}"#),
        ("(seq (bind r (par (branch a 1) (branch b 2))) (add r.a r.b))", "3"),
        ("(par (branch a 1))", "hns/invalid-form"),
        ("(par (branch a 1) (branch a 2))", "hns/duplicate-name"),
        ("(par (branch a (bind x 1)) (branch b x))", "hns/unknown-name"),
        ("(par (branch a 1) (branch b a))", "hns/unknown-name"),
        // `wait` ends only once a later call has been made.
        ("(par (branch a (call wait)) (branch b (call echo)))", r#"{"a":"waited","b":{}}"#),
    ]);
}

#[test]
fn par_fails_only_after_every_branch_has_ended() {
    let script = Script::default();
    let outcome =
        script.outcome("(eval (par (branch a (seq (call wait) (call echo (n 1)))) (branch b (call fail))))");
    assert_eq!(outcome, "parallel failure at t.hns:3:69: the branch `b` failed: it broke");
    assert_eq!(script.calls(), "wait fail 1");
    expressions(&[(
        "(fallback (seq (par (branch a (call fail)) (branch b (call denied))) 1) 2)",
        "authority failure",
    )]);
}

#[test]
fn these_positions_must_be_free_of_effects() {
    let positions = [
        "(list E)",
        "(dict (a E))",
        "(json-object (a E))",
        "(record Point (x (seq E 1)) (y 1))",
        "(some E)",
        "(variant Shape.Line (length (seq E 1)) (from (record Point (x 1) (y 1))))",
        "(ok E Int)",
        "(err E Int)",
        "(get (seq E (dict)) a)",
        "(decode Int E)",
        "(is Int E)",
        "(from-json Int E)",
        "(to-json E)",
        "(eq E 1)",
        "(lt 1 (seq E 1))",
        "(and true (seq E true))",
        "(not (seq E true))",
        "(add 1 (seq E 1))",
        "(if (seq E true) 1 2)",
        "(match (seq E (variant Coin.Heads)))",
        "(map (seq E (list)) n n)",
        "(call echo (a E))",
        "(call echo (a 1 E))",
        "(run E)",
        "(list (if true 1 E))",
    ];
    for position in positions {
        expressions(&[
            (&position.replace('E', "(call echo)"), "hns/effect-escape: (tool echo)"),
            (&position.replace('E', "(infer (returns Json) \"x\")"), "hns/effect-escape: infer"),
        ]);
    }
}
