use crate::support::{expressions, types_of};

#[test]
fn collections() {
    expressions(&[
        ("(list 1 2.5)", "[1,2.5]"),
        ("(list 1 \"a\")", "hns/type-mismatch: no common type"),
        ("(dict (a 1) (\"b c\" 2))", r#"{"a":1,"b c":2}"#),
        ("(dict (a 1) (\"a\" 2))", "hns/duplicate-name"),
        ("(dict (a 1) (b true))", "hns/type-mismatch"),
        ("(dict (a 1 2))", "hns/invalid-form"),
        ("(json-object (a 1) (b (some \"x\")))", r#"{"a":1,"b":{"case":"some","value":"x"}}"#),
        ("(is (Option Int) (get (json-object (a (some 1))) a))", "false"),
    ]);
    types_of(&[
        ("(list)", "(List Json)"),
        ("(list 1 2.5)", "(List Float)"),
        ("(list (list 1) (list))", "(List (List Json))"),
        ("(dict)", "(Map Json)"),
        ("(dict (a 1))", "(Map Int)"),
        ("(json-object (a 1))", "(Map Json)"),
    ]);
}

#[test]
fn records_and_unions() {
    expressions(&[
        ("(record Point (y 2) (x 1))", r#"{"y":2,"x":1}"#),
        ("(record Point (x 1))", "hns/type-mismatch: needs `(y …)`"),
        ("(record Point (x 1) (y 2) (z 3))", "hns/unknown-name"),
        ("(record Point (x 1) (x 1) (y 2))", "hns/duplicate-name"),
        ("(record Point (x 1.5) (y 2))", "hns/type-mismatch"),
        ("(record Shape)", "hns/invalid-type"),
        ("(record Nope)", "hns/invalid-type"),
        ("(variant Shape.Dot)", r#"{"case":"Dot","fields":{}}"#),
        (
            "(variant Shape.Line (from (record Point (x 1) (y 2))) (length 3))",
            r#"{"case":"Line","fields":{"from":{"x":1,"y":2},"length":3}}"#,
        ),
        ("(variant Shape.Line (length 3))", "hns/type-mismatch"),
        ("(variant Shape.Ring)", "hns/unknown-name"),
        ("(variant Point.Dot)", "hns/invalid-type"),
    ]);
}

#[test]
fn options_and_results() {
    expressions(&[
        ("(list (some 1) (none Int))", r#"[{"case":"some","value":1},{"case":"none"}]"#),
        ("(list (ok 1 String) (err \"no\" Int))", r#"[{"case":"ok","value":1},{"case":"err","value":"no"}]"#),
        ("(none)", "hns/invalid-form"),
        ("(ok 1)", "hns/invalid-form"),
    ]);
    types_of(&[("(ok 1 String)", "(Result Int String)"), ("(err 1 String)", "(Result String Int)")]);
}

#[test]
fn fields() {
    expressions(&[
        ("(get (record Point (x 1) (y 2)) y)", "2"),
        ("(seq (bind m (dict (p (record Point (x 7) (y 2))))) m.p.x)", "7"),
        ("(get (record Point (x 1) (y 2)) z)", "hns/unknown-name"),
        ("(get (dict (a 1)) b)", "value failure: no key `b`"),
        ("(get (to-json (dict (a 1))) a)", "hns/type-mismatch"),
        ("(seq (bind j (call echo (a 1))) j.a)", "hns/type-mismatch"),
        ("(get (some 1) value)", "hns/type-mismatch"),
        ("(get (variant Shape.Dot) case)", "hns/type-mismatch"),
    ]);
}

#[test]
fn decode_and_is() {
    expressions(&[
        ("(decode Int (to-json 1))", "1"),
        ("(decode Float 1)", "1"),
        ("(decode Int 1.0)", "value failure"),
        ("(decode Bytes \"ab\")", "\"ab\""),
        ("(decode (List Int) (to-json (list 1 2)))", "[1,2]"),
        ("(decode (Map String) (dict (a 1)))", "value failure"),
        ("(get (decode Point (if true (record Point (x 1) (y 2)) (to-json nil))) x)", "1"),
        ("(decode Point (to-json (record Point (x 1) (y 2))))", "value failure: `from-json`"),
        ("(decode Other (record Point (x 1) (y 2)))", "value failure"),
        ("(decode Point (json-object ($yao (json-object (type \"Point\")))))", "value failure"),
        ("(decode (Ref agent) 1)", "hns/invalid-type"),
        ("(decode (Program Int (effects)) \"(eval 1)\")", "hns/invalid-type"),
        ("(decode (List OutcomeCandidate) (list))", "hns/invalid-type"),
        ("(list (is Nil nil) (is Bool 1) (is Json 1) (is String \"\"))", "[true,false,true,true]"),
        ("(list (is Shape (variant Shape.Dot)) (is Coin (variant Shape.Dot)))", "[true,false]"),
        ("(list (is (Option Int) (some \"a\")) (is (Result Int String) (err \"a\" Int)))", "[false,true]"),
    ]);
}

#[test]
fn plain_json() {
    let line = "(variant Shape.Line (length 3) (from (record Point (x 1) (y 2.5))))";
    expressions(&[
        (&format!("(eq {line} (from-json Shape (to-json {line})))"), "true"),
        ("(eq (some 1) (from-json (Option Int) (json-object (case \"some\") (value 1))))", "true"),
        ("(eq (none Int) (from-json (Option Int) (dict (case \"none\"))))", "true"),
        ("(eq (err 1 Nil) (from-json (Result Nil Int) (to-json (err 1 Nil))))", "true"),
        ("(from-json (Map Point) (dict (p (dict (x 1)))))", "value failure: $.p.y: this field is missing"),
        ("(from-json Point (dict (x 1) (y 2) (z 3)))", "value failure: $.z: there is no such field"),
        ("(from-json (List Point) (list (dict (x 1.5) (y 2))))", "value failure: $[0].x: expected Int"),
        ("(from-json Shape (json-object (case \"Ring\") (fields (dict))))", "value failure: $.case"),
        ("(from-json Shape (dict (case \"Dot\")))", "value failure: $.fields"),
        ("(from-json (Option Int) (json-object (case \"none\") (value 1)))", "value failure: $.value"),
        ("(from-json (Option Int) nil)", "value failure"),
        ("(from-json Point (record Point (x 1) (y 2)))", "value failure: plain JSON"),
        ("(from-json (Map (Ref agent)) (dict))", "hns/invalid-type"),
        ("(to-json (list (none (Program Int (effects)))))", "hns/invalid-type"),
        ("(json-object (a (none ContextTransaction)))", "hns/invalid-type"),
    ]);
}

#[test]
fn equality_and_order() {
    expressions(&[
        ("(list (eq 1 1) (ne 1 1) (eq 1 1.0) (ne \"a\" \"b\"))", "[true,false,false,true]"),
        ("(eq (dict (a (list 1)) (b (list 2))) (dict (b (list 2)) (a (list 1))))", "true"),
        ("(eq (variant Coin.Heads) (variant Coin.Tails))", "false"),
        ("(eq 1 (to-json 1))", "true"),
        ("(eq 1 \"1\")", "hns/type-mismatch"),
        ("(eq 1 1 1)", "hns/invalid-form"),
        ("(list (lt 1 1.5) (lt 1 1) (le 1 1.0) (le 2 1))", "[true,false,true,false]"),
        ("(list (gt 2 1) (gt 1 1) (ge 1 1) (ge 0 1))", "[true,false,true,false]"),
        ("(lt 9007199254740992 9007199254740993)", "false"),
        ("(list (lt \"Z\" \"a\") (lt \"z\" \"é\"))", "[true,true]"),
        ("(lt 1 \"2\")", "hns/type-mismatch"),
        ("(lt true false)", "hns/type-mismatch"),
    ]);
}

#[test]
fn logic() {
    expressions(&[
        (
            "(list (and true true false) (and true true) (or false false true) (or false false))",
            "[false,true,true,false]",
        ),
        ("(list (and false (eq (div 1 0) 1)) (or true (eq (div 1 0) 1)))", "[false,true]"),
        ("(and true (eq (div 1 0) 1))", "value failure"),
        ("(not false)", "true"),
        ("(and true)", "hns/invalid-form"),
        ("(or false 1)", "hns/type-mismatch"),
        ("(not nil)", "hns/type-mismatch"),
        ("(seq (and false (seq (bind x 1) true)) x)", "hns/unknown-name"),
    ]);
}

#[test]
fn arithmetic() {
    expressions(&[
        ("(list (add 1 2 3) (mul 2 3 4) (sub 1 3))", "[6,24,-2]"),
        ("(list (add 1 0.5) (mul 2 1.5) (sub 1.5 1))", "[1.5,3.0,0.5]"),
        ("(add 9007199254740992 1)", "9007199254740993"),
        ("(add 9223372036854775807 1)", "value failure"),
        ("(sub -9223372036854775808 1)", "value failure"),
        ("(mul 4294967296 4294967296)", "value failure"),
        ("(mul 1e308 10)", "value failure"),
        ("(list (div 1 2) (div 4 2) (add (div 1 2) 1))", "[0.5,2.0,1.5]"),
        ("(div 1 0)", "value failure: zero"),
        ("(div 1 -0.0)", "value failure: zero"),
        ("(add 1)", "hns/invalid-form"),
        ("(sub 3 2 1)", "hns/invalid-form"),
        ("(add \"a\" \"b\")", "hns/type-mismatch"),
        ("(add 1 (to-json 1))", "hns/type-mismatch"),
    ]);
    types_of(&[
        ("(add 1 2)", "Int"),
        ("(add 1 2.0)", "Float"),
        ("(div 1 2)", "Int"),
        ("(div 1.0 2)", "Float"),
    ]);
}
