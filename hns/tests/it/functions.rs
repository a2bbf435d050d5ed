use serde_json::json;

use crate::support::{Script, check, programs, table};

const DOUBLE: &str = "(fn double (body (mul n 2)) (returns Float) (params (n Int)))";
const GREET: &str = "(fn greet (visibility exported) (description \"Greets.\") (params (who Person) (times Int)) \
    (returns Json) (effects (tool echo)) (body (call echo (name who.name) (times (double (n times))))))";

fn with_entry(functions: &str, body: &str) -> String {
    format!("{functions} (eval (requires (tools echo)) (types (record Person (name String))) {body})")
}

#[test]
fn calls() {
    let minus = "(fn minus (params (a Int) (b Int)) (returns Int) (body (sub a b)))";
    table(
        &[
            ("(double (n 2))", "4"),
            ("(minus (b 1) (a 5))", "4"),
            ("(seq (bind a 7) (bind n 1) (list (minus (a n) (b a)) (double (n a)) a))", "[-6,14,7]"),
            ("(double (n (double (n 2))))", "hns/type-mismatch"),
            ("(double)", "hns/type-mismatch"),
            ("(double 2)", "hns/invalid-form"),
            ("(double (n 1 2))", "hns/invalid-form"),
            ("(double (n 1) (n 2))", "hns/duplicate-name"),
            ("(double (n 1) (m 2))", "hns/unknown-name"),
            ("(double (n (seq (call echo) 1)))", "hns/effect-escape"),
            ("(greet (times 2) (who (record Person (name \"Ada\"))))", r#"{"name":"Ada","times":4}"#),
            ("(list (greet (times 2) (who (record Person (name \"Ada\")))))", "hns/effect-escape"),
        ],
        |body| Script::default().outcome(&with_entry(&format!("{DOUBLE} {GREET} {minus}"), body)),
    );
}

#[test]
fn every_function_is_checked_though_unused() {
    let plain = "(params) (returns Json)";
    table(
        &[
            (&format!("(fn f {plain} (body 1))"), "1"),
            ("(fn f (returns Int) (body 1))", "hns/invalid-form: params"),
            ("(fn f (params) (body 1))", "hns/invalid-form: returns"),
            (&format!("(fn f {plain})"), "hns/invalid-form: body"),
            (&format!("(fn f {plain} (body 1 2))"), "hns/invalid-form"),
            (&format!("(fn f {plain} (body 1) (body 1))"), "hns/duplicate-name"),
            (&format!("(fn f {plain} (body 1) (doc \"x\"))"), "hns/invalid-form: doc"),
            (&format!("(fn f (visibility public) {plain} (body 1))"), "hns/invalid-form"),
            (
                &format!("(fn f (visibility exported) (effects) {plain} (body 1))"),
                "hns/invalid-form: description",
            ),
            (
                &format!("(fn f (visibility exported) (description \" \") (effects) {plain} (body 1))"),
                "hns/invalid-form: description",
            ),
            (
                &format!("(fn f (visibility exported) (description \"d\") {plain} (body 1))"),
                "hns/invalid-form: effects",
            ),
            ("(fn f (params) (returns Int) (body 1.5))", "hns/type-mismatch"),
            ("(fn f (params (runtime Int)) (returns Int) (body 1))", "hns/duplicate-name"),
            ("(fn f (params (a Int)) (returns Nil) (body (bind a 1)))", "hns/duplicate-name"),
            (&format!("(fn f {plain} (body outer))"), "hns/unknown-name"),
            (
                &format!("(fn f {plain} (effects) (body (g))) (fn g {plain} (body (call echo)))"),
                "hns/effect-escape",
            ),
            (
                &format!(
                    "(fn f {plain} (effects infer (tool echo)) (body (g))) (fn g {plain} (body (call echo)))"
                ),
                "1",
            ),
            (&format!("(fn f {plain} (body (f)))"), "hns/recursive-function"),
            (
                &format!("(fn f {plain} (body (g))) (fn g {plain} (body (if true 1 (f))))"),
                "hns/recursive-function",
            ),
            (&format!("(fn f {plain} (body (dict (f 1))))"), "1"),
            (&format!("(fn f {plain} (body 1)) (fn f {plain} (body 1))"), "hns/duplicate-name"),
            (&format!("(fn a.b {plain} (body 1))"), "hns/invalid-form"),
        ],
        |functions| Script::default().outcome(&with_entry(functions, "(seq (bind outer 1) outer)")),
    );
    for word in ["map", "infer", "evidence", "eval", "fn", "requires", "types"] {
        programs(&[(&with_entry(&format!("(fn {word} {plain} (body 1))"), "1"), "hns/duplicate-name")]);
    }
}

#[test]
fn only_exports_are_shown_and_run_from_outside() {
    let method = check(&with_entry(&format!("{DOUBLE} {GREET}"), "1")).unwrap();
    let [export] = &method.exports()[..] else { panic!("one export") };
    assert!(
        export.signature.contains("(params (who Person) (times Int))") && !export.signature.contains("body")
    );
    assert_eq!(export.input["required"], json!(["who", "times"]));

    let run = |function, arguments| Script::default().run(&method, function, arguments);
    assert_eq!(
        run(Some("greet"), json!({"times": 1, "who": {"name": "Ada"}})),
        r#"{"name":"Ada","times":2}"#
    );
    assert!(run(Some("greet"), json!({"times": 1, "who": {}})).contains("$.who.name"));
    assert!(run(Some("double"), json!({"n": 1})).contains("hns/unknown-function"));
    assert!(run(None, json!({"n": 1})).contains("takes no arguments"));
}
