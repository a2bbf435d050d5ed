//! An operation's JSON Schema in the form that every client takes: without references.

use opkit_sdk_schema::schema::{Validator, resolve, subschemas};
use serde_json::{Map, Value, json};

/// References can double a schema at each level.
const MOST_EXPANSIONS: usize = 200;
const ONLY_FOR_REFERENCES: [&str; 8] =
    ["$ref", "$dynamicRef", "$defs", "definitions", "$id", "$anchor", "$dynamicAnchor", "$schema"];

/// Where a schema refers to itself, that part allows anything; the host still checks by the whole.
pub fn without_references(schema: &Value) -> Value {
    let mut expansions = MOST_EXPANSIONS;
    expand(schema, schema, &mut vec!["#"], &mut expansions)
}

fn expand<'s>(schema: &'s Value, root: &'s Value, open: &mut Vec<&'s str>, expansions: &mut usize) -> Value {
    if let Value::Bool(allows) = schema {
        return if *allows { json!({}) } else { json!({ "not": {} }) };
    }
    let mut result = schema.clone();
    // Children come first, so that each is in its place when its parent is rewritten.
    for (at, part) in subschemas(schema).into_iter().rev() {
        if at.contains("/$defs/") || at.starts_with("/definitions/") {
            continue;
        }
        let Some(keywords) = result.pointer_mut(&at).and_then(Value::as_object_mut) else { continue };
        keywords.retain(|keyword, _| !ONLY_FOR_REFERENCES.contains(&keyword.as_str()));
        let reference =
            part["$ref"].as_str().filter(|reference| !open.contains(reference) && *expansions > 0);
        if let Some((reference, target)) =
            reference.and_then(|reference| Some((reference, resolve(root, reference)?)))
        {
            *expansions -= 1;
            open.push(reference);
            merge(keywords, expand(target, root, open, expansions));
            open.pop();
        }
    }
    result
}

fn merge(keywords: &mut Map<String, Value>, target: Value) {
    let is_note =
        |keyword: &String| matches!(keyword.as_str(), "description" | "title" | "default" | "examples");
    match target {
        Value::Object(target) if keywords.keys().all(is_note) => {
            for (keyword, value) in target {
                keywords.entry(keyword).or_insert(value);
            }
        }
        target => keywords
            .entry("allOf")
            .or_insert(json!([]))
            .as_array_mut()
            .into_iter()
            .for_each(|all| all.push(target.clone())),
    }
}

/// Whether the default input, `{}`, would be refused.
pub fn needs_a_value(schema: &Value) -> bool {
    *schema != json!({})
        && Validator::new(schema).is_ok_and(|validator| validator.validate(&json!({})).is_err())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_written_out() {
        let schema = json!({
            "$defs": { "size": { "type": "number", "minimum": 0.5 }, "pair": { "items": { "$ref": "#/$defs/size" } } },
            "properties": {
                "width": { "$ref": "#/$defs/size", "description": "In metres." },
                "small": { "$ref": "#/$defs/size", "maximum": 2 },
                "pair": { "$ref": "#/$defs/pair" },
                "child": { "$ref": "#" },
            },
        });
        let size = json!({ "type": "number", "minimum": 0.5 });
        let expected = json!({ "properties": {
            "width": { "description": "In metres.", "type": "number", "minimum": 0.5 },
            "small": { "maximum": 2, "allOf": [size] },
            "pair": { "items": size },
            "child": {},
        }});
        assert_eq!(without_references(&schema), expected);
    }

    #[test]
    fn doubling_references_stay_small() {
        let level = |n: usize| {
            (n.to_string(), json!({ "anyOf": vec![json!({ "$ref": format!("#/$defs/{}", n + 1) }); 2] }))
        };
        let schema = json!({ "$ref": "#/$defs/0", "$defs": Value::from_iter((0..60).map(level)) });
        let written = without_references(&schema).to_string();
        assert!(written.len() < 10_000 && !written.contains("$ref"));
    }
}
