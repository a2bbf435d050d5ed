use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{Event, Question, icons, json};
use serde_json::{Value, json};

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn spelling_does_not_make_values_differ() {
    assert!(json::same(
        &parse(r#"{"a": [1e-7, 1.0, -0.0, 1e2], "b": 1}"#),
        &parse(r#"{"b": 1, "a": [1e-07, 1, 0, 100]}"#)
    ));
    assert!(!json::same(&parse("9007199254740993"), &parse("9007199254740992")));
    assert!(!json::same(&json!([1, 2]), &json!([2, 1])));
}

#[test]
fn events_are_flat_and_carry_floats() {
    for text in [
        r#"{"sequence":1,"type":"accepted"}"#,
        r#"{"sequence":2,"type":"progress","value":{"done":0.25}}"#,
        r#"{"sequence":3,"type":"question","request_id":"q","question":1.5}"#,
        r#"{"sequence":4,"type":"status","status":"completed"}"#,
    ] {
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Event>(text).unwrap()).unwrap(), text);
    }
    let question = json!({"type": "question", "request_id": "q", "question": "Why?"});
    assert_eq!(json!(serde_json::from_value::<Question>(question.clone()).unwrap()), question);
}

#[test]
fn a_mismatch_names_its_place_and_stays_short() {
    let validator =
        Validator::new(&json!({"properties": {"a/b": {"items": {"type": "number", "minimum": 0}}}})).unwrap();
    let message = validator.validate(&json!({"a/b": [1, "x".repeat(100_000)]})).unwrap_err().to_string();
    assert!(message.starts_with("at /a~1b/1: \"xxx") && message.len() < 200, "{message}");
    let message = validator.validate(&parse(r#"{"a/b": [1e999]}"#)).unwrap_err().to_string();
    assert!(message.starts_with("at /a~1b/0:") && message.ends_with("too large a number"), "{message}");
}

#[test]
fn every_icon_draws() {
    let names = icons::names();
    assert!(names.iter().any(|name| name == "book-open"));
    assert_eq!(
        names.iter().filter(|name| icons::svg(name).is_none()).collect::<Vec<_>>(),
        Vec::<&String>::new()
    );
    assert_eq!(icons::svg("no-such-glyph"), None);
}
