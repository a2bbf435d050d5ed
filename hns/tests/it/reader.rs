use opkit_hns::syntax::read;

use crate::support::{HEAD, check, expressions, load, table, types_of};

fn printed(source: &str) -> String {
    read("t", source).map_or_else(
        |error| error.to_string(),
        |forms| forms.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "),
    )
}

#[test]
fn tokens() {
    table(
        &[
            ("( a\u{a0}b\u{3000}c\r\n\td )", "(a b c d)"),
            ("(a ; b \r c\n d) ; e", "(a d)"),
            ("a;b\nc\"d\"e(f)", "a c \"d\" e (f)"),
            ("('a [b] {c} `d ,e)", "('a [b] {c} `d ,e)"),
            ("true \"true\" \"\"", "true \"true\" \"\""),
            (r#""\\ \" \n \r \t ; ( é""#, r#""\\ \" \n \r \t ; ( é""#),
            ("\"\"\"  a\\n \"b\"\n  $c\"\"\"", r#""  a\\n \"b\"\n  $c""#),
            ("\"\"\"\"\"\"", "\"\""),
            ("\u{feff}(a)", "(a)"),
        ],
        printed,
    );
}

#[test]
fn mistakes_have_their_code_and_place() {
    table(
        &[
            ("(é \"a\\u0041\")", "hns/invalid-escape: t:1:6:"),
            ("\n  \"abc", "hns/unterminated-string: t:2:3:"),
            ("\"abc\\", "hns/unterminated-string"),
            ("\"\"\"abc\"\"", "hns/unterminated-string"),
            ("\"a\nb\"", "hns/invalid-character: t:1:3:"),
            ("\"a\rb\"", "hns/invalid-character"),
            ("(日本))", "hns/unexpected-close: t:1:5:"),
            ("(a (b)\n (c", "hns/unclosed-list: t:2:2:"),
            (" ; nothing", "hns/empty-input"),
        ],
        printed,
    );
}

#[test]
fn spans_are_in_bytes_and_columns_in_characters() {
    assert_eq!(read("t", "é (a \"b\")").unwrap()[1].span.bytes(), 3..10);
    let error = check("(eval (list \"日本\" nope))").unwrap_err();
    assert_eq!((error.file.as_deref(), error.line, error.column), (Some("t.hns"), Some(3), Some(18)));
}

#[test]
fn a_block_string_hashes_as_the_plain_one() {
    let hash = |text: &str| load(&format!("{HEAD}(eval {text})")).unwrap().hash;
    assert_eq!(hash("\"\"\"a\n\"b\" \\\"\"\""), hash(r#""a\n\"b\" \\""#));
}

#[test]
fn symbols_in_expressions() {
    types_of(&[
        ("nil", "Nil"),
        ("false", "Bool"),
        ("\"true\"", "String"),
        ("+5", "Int"),
        ("-9223372036854775808", "Int"),
        ("1.", "Float"),
        ("-.5", "Float"),
        ("1E3", "Float"),
        ("1e", "hns/invalid-type"),
        (".", "hns/invalid-type"),
        ("1e999", "hns/invalid-type"),
        ("9223372036854775808", "hns/unknown-name"),
        ("inf", "hns/unknown-name"),
        ("True", "hns/unknown-name"),
        ("(seq (bind x 1) $x)", "hns/unknown-name: old way"),
        ("()", "hns/unknown-operator"),
        ("(\"add\" 1 2)", "hns/unknown-operator"),
        ("(concat \"a\" \"b\")", "hns/unknown-operator"),
        ("(eval 1)", "hns/unknown-operator"),
    ]);
}

#[test]
fn identifiers() {
    expressions(&[
        ("(seq (bind größe_2-b 1) (bind _ 2) (bind 名 3) (list größe_2-b _ 名))", "[1,2,3]"),
        ("(seq (bind e1 1) (bind E1 2) (list e1 E1))", "[1,2]"),
        ("(bind 2a 1)", "hns/invalid-form"),
        ("(bind a.b 1)", "hns/invalid-form"),
        ("(bind \"a\" 1)", "hns/invalid-form"),
        ("(seq (bind a (dict (b 1))) a..b)", "hns/unknown-name"),
        ("(call echo (a/b.c? 1))", r#"{"a/b.c?":1}"#),
    ]);
}
