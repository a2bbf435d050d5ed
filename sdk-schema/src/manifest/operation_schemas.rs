//! Checks the JSON Schemas of operations.

use serde_json::Value;

use super::Manifest;
use super::rules::listed;
use crate::json::{JsonFile, pointer};
use crate::schema::{Validator, resolve, subschemas};
use crate::{Diagnostic, words};

/// The keywords of JSON Schema 2020-12, for noticing a misspelled one, which would silently check nothing.
const KEYWORDS: &str = "$anchor $comment $defs $dynamicAnchor $dynamicRef $id $ref $schema $vocabulary \
    additionalProperties allOf anyOf const contains contentEncoding contentMediaType contentSchema default \
    definitions dependencies dependentRequired dependentSchemas deprecated description else enum examples \
    exclusiveMaximum exclusiveMinimum format if items maxContains maxItems maxLength maxProperties maximum \
    minContains minItems minLength minProperties minimum multipleOf not oneOf pattern patternProperties \
    prefixItems properties propertyNames readOnly required then title type unevaluatedItems \
    unevaluatedProperties uniqueItems writeOnly";

pub(super) fn check(file: &mut JsonFile<'_>, manifest: &Manifest) {
    for (name, operation) in &manifest.operations {
        for (side, schema) in [("input", &operation.input), ("output", &operation.output)] {
            let at = pointer(&pointer("/operations", name), side);
            let mut subject = Subject { file, at, schema, label: format!("the {side} schema of `{name}`") };
            subject.check();
        }
    }
}

struct Subject<'s, 'a> {
    file: &'s mut JsonFile<'a>,
    at: String,
    schema: &'s Value,
    label: String,
}

impl Subject<'_, '_> {
    fn check(&mut self) {
        let parts = subschemas(self.schema);
        for (at, part) in &parts {
            self.check_keywords(at, part);
        }
        // With an `$id`, a reference may be relative to it; the compiler then judges it.
        let has_ids = parts.iter().any(|(_, part)| part["$id"].is_string());
        let broken = parts.iter().filter(|(at, part)| !has_ids && !self.check_reference(at, part)).count();
        if broken > 0 {
            self.report_invalid_keywords();
            return;
        }
        match Validator::new(self.schema) {
            Ok(validator) => {
                for (at, part) in parts.iter().filter(|(_, part)| part["examples"].is_array()) {
                    self.check_examples(&validator, at, part);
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

    /// Whether the part has no `$ref`, or one that leads somewhere.
    fn check_reference(&mut self, at: &str, part: &Value) -> bool {
        let Some(reference) = part["$ref"].as_str() else { return true };
        let finding = if !reference.starts_with('#') {
            Diagnostic::error(
                "schema/remote-ref",
                format!("{} refers to `{reference}`, outside itself", self.label),
            )
            .hint("Copy that schema under `$defs` and refer to `#/$defs/NAME`.")
        } else if resolve(self.schema, reference).is_none() {
            let definitions = self.schema["$defs"].as_object().into_iter().flat_map(|named| named.keys());
            let known: Vec<String> = definitions.map(|name| pointer("#/$defs", name)).collect();
            let hint = match known.is_empty() {
                true => "`#` is this one schema, not the manifest: define it under the schema's own `$defs`."
                    .into(),
                false => words::suggest(reference, known.iter().map(String::as_str)),
            };
            Diagnostic::error("schema/dangling-ref", format!("`{reference}` leads nowhere in {}", self.label))
                .hint(hint)
        } else {
            return true;
        };
        self.file.report(&format!("{}{at}/$ref", self.at), finding);
        false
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

    fn check_examples(&mut self, whole: &Validator, at: &str, part: &Value) {
        let validator = if at.is_empty() { Ok(whole.clone()) } else { Validator::within(self.schema, at) };
        let Ok(validator) = validator else { return };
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
