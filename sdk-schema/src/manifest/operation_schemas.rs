//! Checks the JSON Schemas of operations.

use std::cell::LazyCell;

use serde_json::Value;

use super::Manifest;
use super::rules::listed;
use crate::json::{JsonFile, pointer};
use crate::limits::SCHEMA_PATH_BYTES;
use crate::schema::{Parts, References, Validator, subschemas};
use crate::{Diagnostic, Severity, words};

/// The keywords of JSON Schema 2020-12, for noticing a misspelled one, which would silently check nothing.
const KEYWORDS: &str = "$anchor $comment $defs $dynamicAnchor $dynamicRef $id $ref $schema $vocabulary \
    additionalProperties allOf anyOf const contains contentEncoding contentMediaType contentSchema default \
    definitions dependencies dependentRequired dependentSchemas deprecated description else enum examples \
    exclusiveMaximum exclusiveMinimum format if items maxContains maxItems maxLength maxProperties maximum \
    minContains minItems minLength minProperties minimum multipleOf not oneOf pattern patternProperties \
    prefixItems properties propertyNames readOnly required then title type unevaluatedItems \
    unevaluatedProperties uniqueItems writeOnly";

/// A schema that is too large to look into is replaced, so that later checks pass over it.
pub(super) fn check(file: &mut JsonFile<'_>, manifest: &mut Manifest) {
    for (name, operation) in &mut manifest.operations {
        for (side, schema) in [("input", &mut operation.input), ("output", &mut operation.output)] {
            let at = pointer(&pointer("/operations", name), side);
            if longest_path(schema) > SCHEMA_PATH_BYTES {
                let message = format!(
                    "the keys that lead into this schema are past the limit of {SCHEMA_PATH_BYTES} bytes"
                );
                file.report(
                    &at,
                    Diagnostic::error("schema/invalid", message).hint("Shorten its longest key."),
                );
                *schema = true.into();
            }
            let name = words::shorten(name, 100);
            let mut subject = Subject { file, at, schema, label: format!("the {side} schema of `{name}`") };
            subject.check();
        }
    }
}

/// Each part of a schema is compiled with its whole path, so a long key multiplies.
fn longest_path(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(longest_path).max(),
        Value::Object(members) => members.iter().map(|(key, member)| key.len() + longest_path(member)).max(),
        _ => None,
    }
    .unwrap_or(0)
}

struct Subject<'s, 'a> {
    file: &'s mut JsonFile<'a>,
    at: String,
    schema: &'s Value,
    label: String,
}

impl Subject<'_, '_> {
    fn check(&mut self) {
        let schema = self.schema;
        let parts = subschemas(schema);
        for (at, part) in &parts {
            self.check_keywords(at, part);
        }
        // With an `$id`, a reference may be relative to it; the compiler then judges it.
        let has_ids = parts.iter().any(|(_, part)| part["$id"].is_string());
        let references = References::within(self.schema);
        let mut all_lead_somewhere = true;
        for (at, part) in parts.iter().filter(|_| !has_ids) {
            if let Some(reference) =
                part["$ref"].as_str().filter(|reference| references.resolve(reference).is_none())
            {
                all_lead_somewhere = false;
                self.report_reference(at, reference);
            }
        }
        if !all_lead_somewhere {
            self.report_invalid_keywords();
            return;
        }
        match Validator::new(self.schema) {
            Ok(validator) => {
                let inner = LazyCell::new(|| Parts::of(schema));
                for (at, part) in parts.iter().filter(|(_, part)| part["examples"].is_array()) {
                    let own = if at.is_empty() {
                        Some(validator.clone())
                    } else {
                        inner.as_ref().and_then(|inner| inner.at(at))
                    };
                    own.inspect(|own| self.check_examples(own, at, part));
                }
            }
            Err(mismatch) => {
                if !self.report_invalid_keywords() {
                    self.invalid(&mismatch.pointer, &mismatch.message, None);
                }
            }
        }
    }

    fn check_keywords(&mut self, at: &str, part: &Value) {
        let keys = part.as_object().into_iter().flat_map(|members| members.keys());
        for key in
            keys.filter(|key| !key.starts_with("x-") && !KEYWORDS.split(' ').any(|keyword| keyword == *key))
        {
            if !self.file.has_room_for(Severity::Warning) {
                return;
            }
            let hint = match words::nearest(key, KEYWORDS.split(' ')) {
                Some(nearest) => format!("Did you mean `{nearest}`?"),
                None => "A field belongs under `properties`; start a keyword of your own with `x-`.".into(),
            };
            let finding = Diagnostic::warning(
                "schema/unknown-keyword",
                format!("`{key}` is no JSON Schema keyword, so it checks nothing"),
            );
            self.file.report_key(&pointer(&format!("{}{at}", self.at), key), finding.hint(hint));
        }
    }

    fn report_reference(&mut self, at: &str, reference: &str) {
        if !self.file.has_room_for(Severity::Error) {
            return;
        }
        let finding = if !reference.starts_with('#') {
            Diagnostic::error(
                "schema/remote-ref",
                format!("{} refers to `{reference}`, outside itself", self.label),
            )
            .hint("Copy that schema under `$defs` and refer to `#/$defs/NAME`.")
        } else {
            let definitions = self.schema["$defs"].as_object().into_iter().flat_map(|named| named.keys());
            let known: Vec<String> = definitions.map(|name| pointer("#/$defs", name)).collect();
            let hint = match known.is_empty() {
                true => "`#` is this one schema, not the manifest: define it under the schema's own `$defs`."
                    .into(),
                false => words::suggest(reference, known.iter().map(String::as_str)),
            };
            Diagnostic::error("schema/dangling-ref", format!("`{reference}` leads nowhere in {}", self.label))
                .hint(hint)
        };
        self.file.report(&format!("{}{at}/$ref", self.at), finding);
    }

    /// Reports everything that the meta-schema refuses, and says whether there was any.
    fn report_invalid_keywords(&mut self) -> bool {
        let meta = jsonschema::draft202012::meta::validator();
        let mut reported = std::collections::HashSet::new();
        for error in meta.iter_errors(self.schema) {
            let mismatch = crate::schema::Mismatch::from(error);
            if !reported.insert(mismatch.pointer.clone()) {
                continue;
            }
            let type_name = self
                .schema
                .pointer(&mismatch.pointer)
                .and_then(Value::as_str)
                .filter(|_| mismatch.pointer.ends_with("/type"));
            match type_name {
                Some(name) => {
                    let hint = words::suggest(
                        name,
                        ["string", "number", "integer", "boolean", "object", "array", "null"],
                    );
                    self.invalid(&mismatch.pointer, &format!("there is no type `{name}`"), Some(hint));
                }
                None => self.invalid(&mismatch.pointer, &mismatch.message, None),
            }
        }
        !reported.is_empty()
    }

    fn invalid(&mut self, at: &str, why: &str, hint: Option<String>) {
        let finding = Diagnostic::error("schema/invalid", format!("{} is not valid: {why}", self.label));
        let hint = hint.unwrap_or_else(|| "Operations use JSON Schema 2020-12.".into());
        self.file.report(&format!("{}{at}", self.at), finding.hint(hint));
    }

    fn check_examples(&mut self, validator: &Validator, at: &str, part: &Value) {
        for (example_at, example) in listed(part, "/examples") {
            if let Err(mismatch) = validator.validate(example) {
                let finding = Diagnostic::error(
                    "schema/bad-example",
                    format!("this example does not fit {}: {}", self.label, mismatch.message),
                );
                let place = format!("{}{at}{example_at}{}", self.at, mismatch.pointer);
                self.file.report(
                    &place,
                    finding.hint(
                        "Correct the example or the schema. `opkit verify` runs each example of an input.",
                    ),
                );
            }
        }
    }
}
