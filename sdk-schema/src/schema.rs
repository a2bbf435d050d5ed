//! The JSON Schemas that apps write: compiling them, and saying why a value does not fit.

use std::sync::Arc;

use jsonschema::ValidationError;
use serde_json::Value;

use crate::json::{excerpt, pointer};

/// A place in a value or schema, and what is wrong there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mismatch {
    /// A JSON Pointer; empty for the whole.
    pub pointer: String,
    pub message: String,
}

impl std::fmt::Display for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.pointer.as_str() {
            "" => f.write_str(&self.message),
            pointer => write!(f, "at {pointer}: {}", self.message),
        }
    }
}

impl std::error::Error for Mismatch {}

impl From<ValidationError<'_>> for Mismatch {
    fn from(error: ValidationError<'_>) -> Self {
        Self {
            pointer: error.instance_path().to_string(),
            message: error.masked_with(excerpt(error.instance())).to_string(),
        }
    }
}

/// A compiled JSON Schema 2020-12. Cheap to clone; it never fetches a `$ref`.
#[derive(Debug, Clone)]
pub struct Validator(Option<Arc<jsonschema::Validator>>);

impl Validator {
    pub fn new(schema: &Value) -> Result<Self, Mismatch> {
        if schema.as_object().is_some_and(serde_json::Map::is_empty) {
            return Ok(Self(None));
        }
        refuse_infinite_numbers(schema)?;
        Ok(Self(Some(Arc::new(jsonschema::draft202012::options().offline().build(schema)?))))
    }

    /// The part of a valid `schema` at the JSON Pointer `at`, whose references still reach the whole.
    pub(crate) fn within(schema: &Value, at: &str) -> Result<Self, Mismatch> {
        const WHOLE: &str = "json-schema:///operation";
        let registry = jsonschema::Registry::new().add(WHOLE, schema).and_then(|added| added.prepare());
        let registry = registry.map_err(ValidationError::from)?;
        let part =
            jsonschema::draft202012::options().offline().with_registry(&registry).build_at(WHOLE, at)?;
        Ok(Self(Some(Arc::new(part))))
    }

    /// The first way in which `value` does not fit.
    pub fn validate(&self, value: &Value) -> Result<(), Mismatch> {
        refuse_infinite_numbers(value)?;
        Ok(self.0.as_ref().map_or(Ok(()), |validator| validator.validate(value))?)
    }
}

/// JSON text can spell `1e999`, which neither a page nor Python can hold.
pub fn refuse_infinite_numbers(value: &Value) -> Result<(), Mismatch> {
    let within = |key: &dyn ToString, inner: Mismatch| Mismatch {
        pointer: pointer("", key.to_string()) + &inner.pointer,
        ..inner
    };
    match value {
        Value::Number(number) if number.as_f64().is_none() => Err(Mismatch {
            pointer: String::new(),
            message: format!("{} is too large a number", excerpt(value)),
        }),
        Value::Array(items) => (items.iter().enumerate()).try_for_each(|(index, item)| {
            refuse_infinite_numbers(item).map_err(|inner| within(&index, inner))
        }),
        Value::Object(members) => (members.iter()).try_for_each(|(key, member)| {
            refuse_infinite_numbers(member).map_err(|inner| within(key, inner))
        }),
        _ => Ok(()),
    }
}

/// Every schema object within `schema`, itself included, each with its JSON Pointer.
pub fn subschemas(schema: &Value) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    let mut pending = vec![(String::new(), schema)];
    while let Some((at, schema)) = pending.pop() {
        let Some(keywords) = schema.as_object() else { continue };
        for (keyword, value) in keywords {
            let here = pointer(&at, keyword);
            match (keyword.as_str(), value) {
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                    Value::Object(named),
                ) => {
                    pending.extend(named.iter().map(|(name, child)| (pointer(&here, name), child)));
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(listed)) => {
                    pending.extend(
                        listed.iter().enumerate().map(|(index, child)| (pointer(&here, index), child)),
                    );
                }
                (
                    "items"
                    | "contains"
                    | "additionalProperties"
                    | "propertyNames"
                    | "unevaluatedItems"
                    | "unevaluatedProperties"
                    | "not"
                    | "if"
                    | "then"
                    | "else"
                    | "contentSchema",
                    child,
                ) => pending.push((here, child)),
                _ => {}
            }
        }
        found.push((at, schema));
    }
    found
}

/// What a `$ref` of the form `#/pointer` or `#anchor` names within `root`.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let fragment = reference.strip_prefix('#')?;
    let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
    if fragment.is_empty() || fragment.starts_with('/') {
        return root.pointer(&fragment);
    }
    let is_anchor = |schema: &&Value| schema["$anchor"] == *fragment || schema["$dynamicAnchor"] == *fragment;
    subschemas(root).into_iter().map(|(_, schema)| schema).find(is_anchor)
}
