use opkit_host::model::example_value;
use opkit_sdk_schema::schema::Validator;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn schemas() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        (0..50, 0..50).prop_map(
            |(least, more)| json!({"type": "string", "minLength": least, "maxLength": least + more})
        ),
        (-50..50, 2..50).prop_map(
            |(low, more)| json!({"type": "integer", "exclusiveMinimum": low, "exclusiveMaximum": low + more})
        ),
        (-50..50).prop_map(
            |low| json!({"type": "number", "minimum": f64::from(low) + 0.25, "maximum": f64::from(low) + 0.5})
        ),
        (1..9, -50..50)
            .prop_map(|(step, high)| json!({"type": "integer", "multipleOf": step, "maximum": high})),
        Just(json!({"enum": ["a", 2]})),
        Just(json!({"type": ["null", "boolean"]})),
        Just(json!({"type": "string", "pattern": "^[0-9]$", "examples": ["7"]})),
        Just(json!({"$ref": "#/$defs/tree"})),
    ];
    let nested = leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            (inner.clone(), 0..4).prop_map(|(items, least)| json!({"type": "array", "items": items, "minItems": least})),
            inner.clone().prop_map(|part| json!({"anyOf": [{"type": "null"}, part]})),
            (inner.clone(), inner).prop_map(|(a, b)| {
                json!({"type": "object", "properties": {"a": a, "b": b}, "required": ["b"], "additionalProperties": false})
            }),
        ]
    });
    nested.prop_map(|mut schema| {
        let children = json!({"type": "array", "items": {"$ref": "#/$defs/tree"}});
        schema["$defs"] = json!({"tree": {"type": "object", "properties": {"children": children}, "required": ["children"]}});
        schema
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_made_up_value_fits_its_schema(schema in schemas()) {
        let value = example_value(&schema, "marker");
        prop_assert_eq!(Validator::new(&schema).unwrap().validate(&value), Ok(()), "{}", value);
    }
}
