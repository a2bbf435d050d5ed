//! Makes up a value that fits a schema, for replies that no model gave.

use opkit_sdk_schema::schema::{Validator, resolve};
use serde_json::{Map, Value, json};

/// Deeper than this only what is required is made, which ends a recursive schema.
const OPTIONAL_DEPTH: usize = 5;
const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 20_000;

/// A value that fits `schema`, with `text` in its free strings. It cannot follow a `pattern`, but
/// falls back on the `examples` and `default` that the schema gives.
pub fn example_value(schema: &Value, text: &str) -> Value {
    let made = Maker { root: schema, text, budget: MAX_VALUES }.make(schema, 0, 0);
    let Ok(validator) = Validator::new(schema) else { return made };
    let candidates = [Some(&made), schema["examples"].get(0), schema.get("default")];
    candidates.into_iter().flatten().find(|value| validator.validate(value).is_ok()).unwrap_or(&made).clone()
}

struct Maker<'a> {
    root: &'a Value,
    text: &'a str,
    budget: usize,
}

impl Maker<'_> {
    /// `nth` tells the items of one array apart.
    fn make(&mut self, schema: &Value, depth: usize, nth: usize) -> Value {
        if depth > MAX_DEPTH || self.budget == 0 {
            return Value::Null;
        }
        self.budget -= 1;
        if let Some(merged) = self.merge_parts(schema, depth) {
            return self.make(&merged, depth + 1, nth);
        }
        let choices = schema["enum"].as_array().filter(|choices| !choices.is_empty());
        let given = schema.get("pattern").and(schema["examples"].get(0).or(schema.get("default")));
        if let Some(value) =
            schema.get("const").or(choices.map(|choices| &choices[nth % choices.len()])).or(given)
        {
            return value.clone();
        }
        match type_of(schema) {
            "object" => self.object(schema, depth, nth),
            "array" => self.array(schema, depth),
            "integer" => number(schema, true, nth),
            "number" => number(schema, false, nth),
            "boolean" => nth.is_multiple_of(2).into(),
            "null" => Value::Null,
            _ => self.string(schema, nth).into(),
        }
    }

    /// Folds a `$ref`, `allOf` or one alternative into the schema itself.
    fn merge_parts(&self, schema: &Value, depth: usize) -> Option<Value> {
        let mut merged = schema.as_object()?.clone();
        let (keyword, value) = ["$ref", "allOf", "anyOf", "oneOf"]
            .into_iter()
            .find_map(|keyword| Some((keyword, merged.remove(keyword)?)))?;
        let listed = || value.as_array().into_iter().flatten();
        let parts: Vec<&Value> = match keyword {
            "$ref" => {
                value.as_str().and_then(|reference| resolve(self.root, reference)).into_iter().collect()
            }
            "allOf" => listed().collect(),
            _ => listed()
                .min_by_key(|part| (part["type"] == "null") != (depth > OPTIONAL_DEPTH))
                .into_iter()
                .collect(),
        };
        for (keyword, value) in parts.into_iter().filter_map(Value::as_object).flatten() {
            match (merged.entry(keyword).or_insert_with(|| value.clone()), value) {
                (Value::Object(own), Value::Object(more)) if keyword == "properties" => {
                    own.extend(more.clone())
                }
                (Value::Array(own), Value::Array(more)) if keyword == "required" => own.extend(more.clone()),
                _ => {}
            }
        }
        Some(merged.into())
    }

    fn object(&mut self, schema: &Value, depth: usize, nth: usize) -> Value {
        let listed =
            schema["properties"].as_object().filter(|_| depth <= OPTIONAL_DEPTH).into_iter().flatten();
        let optional =
            listed.filter(|(_, property)| **property != false && property.get("pattern").is_none());
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut object = Map::new();
        for name in optional.map(|(name, _)| name.as_str()).chain(required) {
            let property = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            object.entry(name).or_insert_with(|| self.make(property, depth + 1, nth));
        }
        object.into()
    }

    fn array(&mut self, schema: &Value, depth: usize) -> Value {
        let usual = schema["prefixItems"].as_array().map_or(usize::from(depth <= OPTIONAL_DEPTH), Vec::len);
        let length = usual
            .max(size(schema, "minItems").unwrap_or(0))
            .min(size(schema, "maxItems").unwrap_or(usize::MAX));
        let item = |nth: usize| schema["prefixItems"].get(nth).unwrap_or(&schema["items"]);
        (0..length.min(self.budget)).map(|nth| self.make(item(nth), depth + 1, nth)).collect()
    }

    fn string(&self, schema: &Value, nth: usize) -> String {
        let text = match schema["format"].as_str() {
            Some("date") => "2000-01-01".into(),
            Some("date-time") => "2000-01-01T00:00:00Z".into(),
            Some("time") => "00:00:00Z".into(),
            Some("email") => "someone@example.org".into(),
            Some("uri") => "https://example.org/".into(),
            Some("uuid") => format!("00000000-0000-4000-8000-{nth:012}"),
            _ if nth > 0 => format!("{} {}", nth + 1, self.text),
            _ => self.text.to_owned(),
        };
        let least = size(schema, "minLength").unwrap_or(0).min(MAX_VALUES);
        let length = text.chars().count().max(least).min(size(schema, "maxLength").unwrap_or(usize::MAX));
        text.chars().chain(std::iter::repeat('.')).take(length).collect()
    }
}

fn type_of(schema: &Value) -> &str {
    let mut listed = schema["type"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let implied =
        [("properties", "object"), ("required", "object"), ("items", "array"), ("minimum", "number")];
    let implied =
        || implied.into_iter().find(|(keyword, _)| schema.get(keyword).is_some()).map(|(_, kind)| kind);
    let first = schema["type"].as_str().or(schema["type"][0].as_str());
    listed.find(|kind| *kind != "null").or(first).or_else(implied).unwrap_or("string")
}

fn size(schema: &Value, keyword: &str) -> Option<usize> {
    schema[keyword].as_u64()?.try_into().ok()
}

fn number(schema: &Value, whole: bool, nth: usize) -> Value {
    let bound = |keyword: &str| schema[keyword].as_f64();
    let low = bound("minimum").into_iter().chain(bound("exclusiveMinimum")).reduce(f64::max);
    let high = bound("maximum").into_iter().chain(bound("exclusiveMaximum")).reduce(f64::min);
    let step = bound("multipleOf").unwrap_or(1.0);
    let fits = |number: &f64| {
        low.is_none_or(|low| *number >= low)
            && high.is_none_or(|high| *number <= high)
            && ![bound("exclusiveMinimum"), bound("exclusiveMaximum")].contains(&Some(*number))
            && (!whole || number.fract() == 0.0)
    };
    let near =
        |bound: f64| [nth as f64, 0.0, 1.0, -1.0].map(|offset| ((bound / step).ceil() + offset) * step);
    let mut candidates = ([Some(1.0), low, high].into_iter().flatten().flat_map(near))
        .chain(low.zip(high).map(|(low, high)| f64::midpoint(low, high)));
    match candidates.find(fits).unwrap_or(0.0) {
        number if number.fract() == 0.0 && number.abs() < 1e15 => json!(number as i64),
        number => json!(number),
    }
}
