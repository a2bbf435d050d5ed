//! The JSON Schemas that apps write: compiling them, and saying why a value does not fit.

use std::cell::OnceCell;
use std::collections::HashMap;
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

    /// The first way in which `value` does not fit.
    pub fn validate(&self, value: &Value) -> Result<(), Mismatch> {
        refuse_infinite_numbers(value)?;
        Ok(self.0.as_ref().map_or(Ok(()), |validator| validator.validate(value))?)
    }
}

/// Compiles parts of a valid schema, whose references still reach the whole.
pub(crate) struct Parts<'s>(jsonschema::Registry<'s>);

impl<'s> Parts<'s> {
    const WHOLE: &'static str = "json-schema:///operation";

    pub fn of(schema: &'s Value) -> Option<Self> {
        jsonschema::Registry::new().add(Self::WHOLE, schema).and_then(|added| added.prepare()).ok().map(Self)
    }

    /// The part at a JSON Pointer.
    pub fn at(&self, pointer: &str) -> Option<Validator> {
        let options = jsonschema::draft202012::options().offline().with_registry(&self.0);
        Some(Validator(Some(Arc::new(options.build_at(Self::WHOLE, pointer).ok()?))))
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
    References::within(root).resolve(reference)
}

/// Resolves many references within one schema.
pub(crate) struct References<'a> {
    root: &'a Value,
    anchors: OnceCell<HashMap<&'a str, &'a Value>>,
}

impl<'a> References<'a> {
    pub fn within(root: &'a Value) -> Self {
        Self { root, anchors: OnceCell::new() }
    }

    pub fn resolve(&self, reference: &str) -> Option<&'a Value> {
        let fragment = reference.strip_prefix('#')?;
        let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
        if fragment.is_empty() || fragment.starts_with('/') {
            return self.root.pointer(&fragment);
        }
        let anchors_of = |(_, part): (String, &'a Value)| {
            ["$anchor", "$dynamicAnchor"].into_iter().filter_map(move |key| Some((part[key].as_str()?, part)))
        };
        let all = || subschemas(self.root).into_iter().flat_map(anchors_of).collect();
        self.anchors.get_or_init(all).get(&*fragment).copied()
    }
}
