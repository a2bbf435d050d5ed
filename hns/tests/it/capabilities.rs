use serde_json::json;

use crate::support::{Script, check, check_package, expressions, programs};

#[test]
fn the_shape_of_an_entry() {
    programs(&[
        ("(eval (requires (objects a b) (effects) (tools)) (types) 1)", "1"),
        ("(eval (types) (requires) 1)", "hns/invalid-form: out of place"),
        ("(eval (returns Int) 1)", "hns/invalid-form: out of place"),
        ("(infer (requires) (returns Int) (captures) 1)", "hns/invalid-form: out of place"),
        ("(eval (infer (requires) \"x\"))", "hns/invalid-form: out of place"),
        ("(eval 1 2)", "hns/invalid-form: exactly one body"),
        ("(eval (requires))", "hns/invalid-form"),
        ("(eval (version \"0.1\") 1)", "hns/invalid-form: version"),
        ("(eval (params (a Int)) a)", "hns/invalid-form"),
        ("(eval (requires (tools) (tools)) 1)", "hns/duplicate-name"),
        ("(eval (requires (tools echo echo)) 1)", "hns/duplicate-name"),
        ("(eval (requires (effects infer infer)) 1)", "hns/duplicate-name"),
        ("(eval (requires (objects a a)) 1)", "hns/duplicate-name"),
        ("(eval (requires (skills a)) 1)", "hns/invalid-form"),
    ]);
}

#[test]
fn the_rules() {
    programs(&[
        ("(eval (requires (tools other)) 1)", "hns/effect-escape: the manifest does not declare"),
        ("(infer \"x\")", "hns/invalid-package: requires"),
        ("(fn f (params) (returns Int) (body 1)) (eval 1)", "hns/invalid-package: requires"),
        ("(eval (requires (tools echo)) (call echo))", "{}"),
        ("(eval (requires (tools)) (call echo))", "hns/effect-escape"),
        ("(eval (requires (tools fail)) (infer (call echo)))", "hns/effect-escape"),
        (
            "(fn f (params) (returns Json) (body (call echo))) (eval (requires (tools)) 1)",
            "hns/effect-escape",
        ),
        ("(eval (call echo))", "{}"),
        ("(eval (call denied))", "authority failure"),
        ("(eval (requires (effects (tool echo))) (call echo))", "{}"),
        ("(eval (requires (effects (tool echo))) (if true nil (infer nil)))", "hns/effect-escape: infer"),
        ("(eval (requires (tools context_tx)) 1)", "1"),
        ("(eval (requires (tools context_tx)) (call context_tx))", "hns/needs-morphz"),
    ]);
}

#[test]
fn without_requires_the_manifest_and_the_host_decide() {
    let script = Script::default();
    let method = check("(eval (fallback (call other) 1))").unwrap();
    assert_eq!(method.package.warnings[0].code, "hns/undeclared-tool");
    assert!(script.run(&method, None, json!({})).starts_with("authority failure"));
    assert_eq!(script.calls(), "");

    let method =
        check_package("(manifest (id t) (version 1) (title T)) (contract) (eval (call other))").unwrap();
    assert_eq!(Vec::from_iter(method.tools()), ["other"]);
    assert_eq!(script.run(&method, None, json!({})), "{}");
}

#[test]
fn effects_include_untaken_branches_but_not_a_root_infer() {
    let effects = |program| check(program).unwrap().effects().join(" ");
    assert_eq!(effects("(eval (if true 1 (infer (call echo))))"), "infer (tool echo)");
    assert_eq!(effects("(infer (requires (tools echo) (effects)) \"x\")"), "");
    assert_eq!(
        effects("(eval (seq (bind p (infer (returns (Program Int (effects (tool echo)))) \"x\")) (run p)))"),
        "infer (program (tool echo))"
    );
}

#[test]
fn tool_arguments_follow_the_schema() {
    expressions(&[
        (
            "(call echo (one 1) (several 1 \"a\") (plain (some 1)))",
            r#"{"one":1,"several":[1,"a"],"plain":{"case":"some","value":1}}"#,
        ),
        ("(call echo (a))", "hns/invalid-form"),
        ("(call echo (a 1) (a 2))", "hns/duplicate-name"),
        (
            "(seq (call typed (text \"a\") (count 1) (ratio 1) (on true) (nothing nil) (options (dict (a 1))) (tags \"a\" \"b\") (any nil)) 1)",
            "1",
        ),
        ("(call typed)", "hns/type-mismatch: needs `(text …)`"),
        ("(call typed (text \"a\") (cout 1))", "hns/unknown-name"),
        ("(call typed (text 1))", "hns/type-mismatch: expected String"),
        ("(call typed (text (to-json \"a\")))", "hns/type-mismatch: expected String"),
        ("(call typed (text \"a\") (count 1.5))", "hns/type-mismatch: expected Int"),
        ("(call typed (text \"a\") (tags \"one\"))", "hns/type-mismatch: expected (List Json)"),
        ("(call typed (text \"a\") (options (list)))", "hns/type-mismatch: expected (Map Json)"),
        ("(call typed (text \"too long\"))", "hns/type-mismatch: does not take this"),
        ("(call typed (text \"a\") (tags 1 2))", "hns/type-mismatch: does not take this"),
        ("(seq (bind r (call typed (text \"a\"))) (not r))", "hns/type-mismatch: found Json"),
    ]);
}

#[test]
fn forms_that_need_morphz_say_so() {
    for form in [
        "runtime",
        "runtime.objective",
        "(infer (captures runtime) \"x\")",
        "(infer (returns (Ref evidence)) \"x\")",
        "(host.view r (returns Json))",
        "(evidence (kind \"a\") (value 1) (refs))",
        "(outcome (status succeeded) (value 1) (evidence))",
        "(evidence.commit e)",
        "(outcome.commit o)",
        "(objective.report (objective o) (progress 1))",
        "(objective.propose-wait (objective o))",
        "(objective.propose-completion (objective o))",
        "(context.propose t)",
        "(context-transaction (context c) (transaction (context-tx)))",
        "(any.thing)",
    ] {
        expressions(&[(form, "hns/needs-morphz: needs Morphz's own runtime")]);
    }
}
