//! Holds a file against the JSON Schema of its Rust type, so that editors and `check` share one set of rules.
//!
//! A general validator only says that a value is wrong. This walk also picks the variant that the
//! author meant, suggests keys, and keeps whatever is right, so that checking can go on.

use serde_json::{Map, Value};

use super::{JsonFile, excerpt, pointer, pointer_keys};
use crate::{Diagnostic, words};

impl JsonFile<'_> {
    /// The members of `value` that fit `schema`. The rest is reported, with codes in `area`.
    pub(crate) fn conform(
        &mut self,
        area: &str,
        schema: &Value,
        value: &Value,
    ) -> Option<Map<String, Value>> {
        let mut walk = Walk { file: self, area, root: schema };
        match value {
            Value::Object(members) => Some(walk.members(schema, members, "").0),
            other => walk.wrong_type(&["object"], schema, other, ""),
        }
    }
}

struct Walk<'w, 'a> {
    file: &'w mut JsonFile<'a>,
    area: &'w str,
    root: &'w Value,
}

impl<'w> Walk<'w, '_> {
    fn value(&mut self, declared: &'w Value, value: &Value, at: &str) -> Option<Value> {
        let variants = self.variants(declared);
        let fitting: Vec<&Value> =
            variants.iter().copied().filter(|variant| admits_type(variant, value)).collect();
        if fitting.is_empty() {
            let expected: Vec<&str> = variants.iter().flat_map(|variant| types(variant)).collect();
            return self.wrong_type(&expected, declared, value, at);
        }
        match value {
            Value::Object(members) => {
                let schema = self.intended_variant(&fitting, members, at)?;
                let (members, complete) = self.members(schema, members, at);
                complete.then_some(Value::Object(members))
            }
            Value::Array(items) => {
                let Some(schema) = fitting[0].get("items") else { return Some(value.clone()) };
                let items = items.iter().enumerate();
                Some(
                    items.filter_map(|(index, item)| self.value(schema, item, &pointer(at, index))).collect(),
                )
            }
            _ => self.scalar(&fitting, value, at),
        }
    }

    /// `schema` with references followed and alternatives laid flat.
    fn variants(&self, schema: &'w Value) -> Vec<&'w Value> {
        if let Some(target) = schema["$ref"].as_str().and_then(|reference| self.root.pointer(&reference[1..]))
        {
            return self.variants(target);
        }
        match schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            Some(alternatives) => {
                alternatives.iter().flat_map(|alternative| self.variants(alternative)).collect()
            }
            None => vec![schema],
        }
    }

    /// Variants are told apart by their first required key, as steps are by `click` or `fill`.
    fn intended_variant(
        &mut self,
        variants: &[&'w Value],
        members: &Map<String, Value>,
        at: &str,
    ) -> Option<&'w Value> {
        if let [only] = variants {
            return Some(only);
        }
        let leading_key = |variant: &'w Value| variant["required"][0].as_str();
        let named: Vec<(&str, &Value)> = (variants.iter())
            .filter_map(|variant| Some((leading_key(variant)?, *variant)))
            .filter(|(key, _)| members.contains_key(*key))
            .collect();
        let open = variants.iter().copied().find(|variant| leading_key(variant).is_none());
        match named[..] {
            [(_, variant)] => return Some(variant),
            [] if open.is_some() => return open,
            [] => {
                let written = members.keys().next().map_or("", String::as_str);
                let finding = self.error("unknown-kind", format!("{} does not say what to do", describe(at)));
                let hint =
                    words::suggest(written, variants.iter().filter_map(|variant| leading_key(variant)));
                self.file.report_key(&pointer(at, written), finding.hint(hint));
            }
            [(first, _), (second, _), ..] => {
                let finding =
                    self.error("two-kinds", format!("{} has both `{first}` and `{second}`", describe(at)));
                self.file.report_key(&pointer(at, second), finding.hint("Give each an object of its own."));
            }
        }
        None
    }

    /// The members that fit, and whether all required ones are among them.
    fn members(
        &mut self,
        schema: &'w Value,
        members: &Map<String, Value>,
        at: &str,
    ) -> (Map<String, Value>, bool) {
        let Some(known) = schema["properties"].as_object() else {
            let Some(each) = schema.get("additionalProperties") else { return (members.clone(), true) };
            let kept = members
                .iter()
                .filter_map(|(key, value)| Some((key.clone(), self.value(each, value, &pointer(at, key))?)));
            return (kept.collect(), true);
        };
        let mut kept = Map::new();
        for (key, value) in members {
            let here = pointer(at, key);
            if let Some(schema) = known.get(key) {
                kept.extend(self.value(schema, value, &here).map(|value| (key.clone(), value)));
            } else if key != "$schema" && !key.starts_with("x-") {
                let finding = Diagnostic::warning(
                    self.code("unknown-key"),
                    format!("unknown key `{key}`, which has no effect"),
                );
                self.file
                    .report_key(&here, finding.hint(words::suggest(key, known.keys().map(String::as_str))));
            }
        }
        let required: Vec<&str> = strings(&schema["required"]).collect();
        for key in required.iter().filter(|key| !members.contains_key(**key)) {
            let finding = self.error("missing-key", format!("{} has no `{key}`", describe(at)));
            self.file
                .report(at, finding.hint(format!("Add `{key}`. {}", description(&known[*key])).trim_end()));
        }
        let complete = required.iter().all(|key| kept.contains_key(*key));
        (kept, complete)
    }

    fn scalar(&mut self, variants: &[&Value], value: &Value, at: &str) -> Option<Value> {
        let choices: Vec<&Value> = (variants.iter())
            .flat_map(|variant| variant["enum"].as_array().into_iter().flatten().chain(variant.get("const")))
            .collect();
        if !choices.is_empty() && !choices.contains(&value) {
            let finding =
                self.error("invalid-value", format!("{} cannot be {}", describe(at), excerpt(value)));
            let spelled: Vec<String> = choices.iter().map(|choice| unquoted(choice)).collect();
            self.file.report(
                at,
                finding.hint(words::suggest(&unquoted(value), spelled.iter().map(String::as_str))),
            );
            return None;
        }
        let (measure, bounds, unit) = match value {
            Value::String(text) => {
                (text.chars().count() as f64, ["minLength", "maxLength"], " characters long")
            }
            Value::Number(number) => (number.as_f64()?, ["minimum", "maximum"], ""),
            _ => return Some(value.clone()),
        };
        let [least, most] = bounds.map(|bound| variants[0][bound].as_f64());
        let most = most.or((variants[0]["format"] == "uint32").then_some(u32::MAX.into()));
        let (rule, remedy) = match (least, most) {
            (Some(1.0), _) if value == "" => ("must not be empty".into(), "Give it a value."),
            (Some(least), _) if measure < least => (format!("must be at least {least}{unit}"), "Raise it."),
            (_, Some(most)) if measure > most => {
                (format!("must be at most {most}{unit}"), "Make it smaller.")
            }
            // Some programs write every number as a float.
            _ if value.is_number() && types(variants[0]).any(|name| name == "integer") => {
                return Some((measure as i64).into());
            }
            _ => return Some(value.clone()),
        };
        let finding = self.error("invalid-value", format!("{} {rule}", describe(at)));
        self.file.report(at, finding.hint(remedy));
        None
    }

    fn wrong_type<T>(&mut self, expected: &[&str], schema: &Value, value: &Value, at: &str) -> Option<T> {
        let mut names: Vec<&str> =
            expected.iter().filter(|name| **name != "null").map(|name| noun(name)).collect();
        names.dedup();
        let unwrapped = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let hint = match unwrapped {
            Some(inner) if expected.iter().any(|name| is_type(name, &inner)) => {
                format!("Remove the quotes: {inner}.")
            }
            _ if expected.contains(&"string") && (value.is_number() || value.is_boolean()) => {
                format!("Put it in quotes: \"{value}\".")
            }
            _ if expected.contains(&"array") && value.is_string() => {
                format!("Put it in brackets: [{}].", excerpt(value))
            }
            _ if description(schema).is_empty() => format!("Write {} here.", names[0]),
            _ => description(schema).to_owned(),
        };
        let found = ["null", "boolean", "number", "string", "array", "object"]
            .into_iter()
            .find(|name| is_type(name, value));
        let message = format!("{} must be {}, not {}", describe(at), names.join(" or "), noun(found?));
        let finding = self.error("wrong-type", message);
        self.file.report(at, finding.hint(hint));
        None
    }

    fn code(&self, name: &str) -> String {
        format!("{}/{name}", self.area)
    }

    fn error(&self, name: &str, message: String) -> Diagnostic {
        Diagnostic::error(self.code(name), message)
    }
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    strings(&schema["type"]).chain(schema["type"].as_str())
}

fn admits_type(schema: &Value, value: &Value) -> bool {
    schema.get("type").is_none() || types(schema).any(|name| is_type(name, value))
}

fn is_type(name: &str, value: &Value) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => {
            name == "number" || name == "integer" && number.as_f64().is_some_and(|n| n.fract() == 0.0)
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

fn noun(type_name: &str) -> &str {
    match type_name {
        "boolean" => "a boolean",
        "integer" => "a whole number",
        "number" => "a number",
        "string" => "text",
        "array" => "a list",
        "object" => "an object",
        other => other,
    }
}

fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A pointer as authors would say it: `ui.root`, `steps[2].click`.
fn describe(at: &str) -> String {
    let path: String = pointer_keys(at)
        .map(|key| if key.parse::<usize>().is_ok() { format!("[{key}]") } else { format!(".{key}") })
        .collect();
    if path.is_empty() { "the file".into() } else { format!("`{}`", path.trim_start_matches('.')) }
}
