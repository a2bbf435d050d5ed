use insta::assert_snapshot;
use opkit_sdk_schema::editor::{python_types, typescript_types};
use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{Manifest, Scenario};
use serde_json::{Value, json};

fn manifest() -> Value {
    json!({
        "id": "a", "title": "A", "version": "1",
        "backend": { "kind": "python", "entry": "app:operations" },
        "operations": {
            "add-note": {
                "description": "Ends a comment: */",
                "input": {
                    "type": "object", "required": ["text"],
                    "properties": {
                        "text": { "type": "string", "description": "What to keep." },
                        "from": { "enum": ["me", "\"you\"", null] },
                        "tags": { "type": "array", "items": { "properties": { "weight": { "type": ["number", "null"] } } } },
                        "tree": { "$ref": "#/$defs/tree" },
                    },
                    "$defs": { "tree": { "properties": { "children": { "type": "array", "items": { "$ref": "#/$defs/tree" } } } } },
                },
                "output": { "type": "object", "additionalProperties": { "type": "integer" } },
            },
            "add_note": {},
        },
    })
}

#[test]
fn types_follow_the_schemas() {
    let manifest: Manifest = serde_json::from_value(manifest()).unwrap();
    assert_snapshot!("typescript", typescript_types(&manifest));
    assert_snapshot!("python", python_types(&manifest));
}

#[test]
fn editors_accept_and_refuse_what_check_does() {
    let manifests = Validator::new(Manifest::json_schema()).unwrap();
    manifests.validate(&manifest()).unwrap();
    for (key, wrong) in [("id", json!("A b")), ("dataSchema", json!(0)), ("capabilities", json!(["chat"]))] {
        let mut broken = manifest();
        broken[key] = wrong;
        assert!(
            manifests.validate(&broken).is_err()
                && Manifest::parse(broken.to_string().as_bytes()).has_errors()
        );
    }
    let scenarios = Validator::new(Scenario::json_schema()).unwrap();
    scenarios.validate(&json!({"steps": [{"click": {"role": "button", "within": "Notes"}}]})).unwrap();
    scenarios.validate(&json!({"steps": [{"clik": "Add"}]})).unwrap_err();
}
