use serde_json::json;

use crate::support::{Script, TYPES, check, table};

#[test]
fn the_model_gets_the_context_the_form_and_only_the_captures() {
    let script = Script::replying(&["Hello"]);
    let program = "(mind (frame (id a) (body \"Know this.\")))
        (eval (seq (bind shown (list 41)) (bind hidden \"s3cret\")
          (infer (captures shown) ; a comment
            \"\"\"Greet.\"\"\")))";
    assert_eq!(script.outcome(program), "\"Hello\"");
    let asked = &script.asked.lock().unwrap()[0];
    assert!(
        asked.context.contains("(contract (rule \"Be brief.\"))") && asked.context.contains("Know this.")
    );
    assert!(
        asked.prompt.contains("(infer (captures shown) \"Greet.\")") && asked.prompt.contains("shown = [41]")
    );
    assert!(!format!("{}{}", asked.context, asked.prompt).contains("s3cret"));
}

#[test]
fn the_body_is_checked_in_a_scope_of_its_own_and_never_executed() {
    let outcome = |body: &str| Script::replying(&["7"]).outcome(&format!("(eval (seq (bind a 1) {body}))"));
    table(
        &[
            ("(infer a)", "hns/unknown-name"),
            ("(infer (captures b) 1)", "hns/unknown-name"),
            ("(infer (captures a a) 1)", "hns/duplicate-name"),
            ("(infer (captures a) (add a \"x\"))", "hns/type-mismatch"),
            ("(seq (infer (seq (bind b 1) b)) b)", "hns/unknown-name"),
            ("(infer (seq (bind a 2) (div a 0)))", "7"),
            ("(infer (decode Int \"Pick a number.\"))", "7"),
            ("(infer (returns Int) \"Pick a number.\")", "7"),
            ("(infer \"Pick a number.\")", "\"7\""),
            ("(infer (returns Int))", "hns/invalid-form"),
            ("(infer (returns (List (Program Int (effects)))) 1)", "hns/invalid-type"),
        ],
        outcome,
    );
}

#[test]
fn the_tools_on_offer() {
    table(
        &[
            ("(eval (requires (tools echo fail)) (infer \"Prose.\"))", ""),
            ("(eval (requires (tools echo fail)) (infer (seq (call echo) \"Prose.\")))", "echo"),
            ("(eval (infer (seq (infer (call echo)) (call other))))", "echo"),
            (
                "(fn f (params) (returns Json) (body (call fail))) (eval (requires (tools echo fail)) (infer (f)))",
                "fail",
            ),
            ("(infer (requires (tools echo fail)) \"Prose.\")", "echo fail"),
            ("(infer (requires (tools)) \"Prose.\")", ""),
        ],
        |program| {
            let script = Script::replying(&["1"]);
            script.outcome(program);
            assert_eq!(script.calls(), "");
            script.asked.lock().unwrap()[0].tools.join(" ")
        },
    );
}

#[test]
fn data_must_be_plain_json_of_the_type() {
    let program = format!(
        "(eval {TYPES} (seq (bind p (infer (returns Point) \"A point.\")) (list (add p.x p.y) (if (is Point p) 1 0))))"
    );
    table(
        &[
            (" {\"y\": 0.5, \"x\": 1}\n", "[1.5,1]"),
            ("```json\n{\"x\": 1, \"y\": 2}\n```", "inference failure"),
            ("{\"x\": 1, \"y\": 2} Done.", "inference failure"),
            ("{\"x\": 1, \"y\": 2, \"x\": 1}", "inference failure: twice"),
            ("{\"x\": 1, \"y\": 2, \"z\": 3}", "inference failure: $.z"),
            ("{\"x\": 1}", "inference failure: $.y"),
            ("{\"x\": \"1\", \"y\": 2}", "inference failure: $.x"),
            ("{\"x\": 1, \"y\": 1e999}", "inference failure"),
            (&"[".repeat(100_000), "inference failure"),
        ],
        |reply| Script::replying(&[reply]).outcome(&program),
    );
    table(
        &[
            ("18446744073709551615", "18446744073709551615"),
            ("[{\"a\": 1, \"a\": 1}]", "inference failure: twice"),
        ],
        |reply| Script::replying(&[reply]).outcome("(eval (infer (returns Json) \"Anything.\"))"),
    );
    table(&[("Plain \"text\"", r#""Plain \"text\"""#), ("\"a\\nb\"", r#""a\nb""#)], |reply| {
        Script::replying(&[reply]).outcome("(infer (requires) \"Text.\")")
    });
}

#[test]
fn the_schema_accepts_what_to_json_gives() {
    let line = "(variant Shape.Line (length 3) (from (record Point (x 1) (y 2))))";
    let value =
        format!("(dict (a (list (ok (some {line}) Bool) (ok (none Shape) Bool) (err true (Option Shape)))))");
    let plain = Script::default().outcome(&format!("(eval {TYPES} {value})"));
    let script = Script::replying(&[&plain]);
    assert_eq!(
        script.outcome(&format!("(eval {TYPES} (seq (bind told (infer {value})) (eq told {value})))")),
        "true"
    );
    let schema = script.asked.lock().unwrap()[0].schema.clone().unwrap();
    let validator = opkit_sdk_schema::schema::Validator::new(&schema).unwrap();
    assert_eq!(validator.validate(&serde_json::from_str(&plain).unwrap()), Ok(()));
    assert!(validator.validate(&json!({"a": [{"case": "ok", "value": true}]})).is_err());
}

const PLANNER: &str = "
    (fn public (visibility exported) (description \"Gives a point.\") (params) (returns Point) (effects) (body (private)))
    (fn private (params) (returns Point) (body (record Point (x 4242) (y 0))))
    (fn noisy (visibility exported) (description \"Fails.\") (params) (returns Json) (effects (tool fail)) (body (call fail)))
    (eval (requires (tools echo fail)) (types (record Point (x Int) (y Float)))
      (seq (bind outer 1)
        (bind plan (infer (captures outer) (returns (Program Float (effects (tool echo) (tool typed)))) \"Plan.\"))
        (run plan)))";

#[test]
fn a_program_from_the_model_is_checked_before_it_runs() {
    table(
        &[
            ("(eval (seq (call echo) (get (public) x)))", "4242"),
            (
                "(eval (types (record Point (x Int) (y Float)) (record Mine (p Point))) (get (get (record Mine (p (public))) p) x))",
                "4242",
            ),
            ("(infer (requires (tools echo)) (returns Int) \"Pick.\")", "5"),
            ("(eval (div 1 0))", "value failure: t.hns:10:9"),
            ("(eval (types (record Point (x String))) 1)", "inference failure: hns/duplicate-name"),
            ("(eval outer)", "inference failure: hns/unknown-name"),
            ("(eval (get (private) x))", "inference failure: not exported"),
            ("(eval \"text\")", "inference failure: hns/type-mismatch"),
            ("(eval (seq (call fail) 1))", "inference failure: hns/effect-escape"),
            ("(eval (seq (noisy) 1))", "inference failure: hns/effect-escape"),
            ("(eval (seq (call typed (text \"a\")) 1))", "inference failure: hns/effect-escape"),
            ("(eval (requires (tools)) (seq (call echo) 1))", "inference failure: hns/effect-escape"),
            ("(eval (infer 1))", "inference failure: hns/effect-escape"),
            ("```\n(eval 1)\n```", "inference failure: hns/multiple-top-level-forms"),
            ("(add 1 2)", "inference failure: hns/invalid-form"),
        ],
        |reply| Script::replying(&[reply, "5"]).outcome(PLANNER),
    );
    assert!(check("(eval (run \"(eval 1)\"))").is_err_and(|error| error.code == "hns/type-mismatch"));
}

#[test]
fn the_model_sees_exports_without_bodies_and_its_program_is_stored() {
    let script = Script::replying(&["(infer  (requires (tools echo fail)) 1) ; one", "5"]);
    assert_eq!(script.outcome(PLANNER), "5");
    let asked = script.asked.lock().unwrap();
    assert!(
        asked[0].prompt.contains("Gives a point.")
            && asked[0].prompt.contains("(record Point (x Int) (y Float))")
    );
    assert!(!asked[0].prompt.contains("private") && !asked[0].prompt.contains("4242"));
    assert_eq!(asked[1].tools, ["echo"]);
    let (hash, source) = &script.programs.lock().unwrap()[0];
    assert_eq!((source.as_str(), hash.len()), ("(infer (requires (tools echo fail)) 1)", 71));
}

#[test]
fn a_program_cannot_pass_through_json() {
    let program =
        "(eval (seq (bind p (infer (returns (Program Int (effects))) 1)) (to-json (if true p (to-json 1)))))";
    assert!(Script::replying(&["(eval 1)"]).outcome(program).starts_with("value failure"));
}
