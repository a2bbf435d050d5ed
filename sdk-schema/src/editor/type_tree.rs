//! The types that a manifest's JSON Schemas describe, in a form that any language can print.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::Manifest;
use crate::schema::References;

pub(super) enum Type {
    Any,
    Null,
    Boolean,
    Integer,
    Number,
    Text,
    Literal(Value),
    List(Box<Type>),
    Tuple(Vec<Type>),
    Map(Box<Type>),
    /// No alternatives means that nothing fits.
    Union(Vec<Type>),
    Named(String),
}

pub(super) struct Field {
    pub name: String,
    pub of: Type,
    pub required: bool,
    pub description: Option<String>,
}

pub(super) enum Definition {
    Alias(Type),
    Record(Vec<Field>),
}

pub(super) struct OperationTypes {
    pub name: String,
    pub description: Option<String>,
    pub input: String,
    pub output: String,
}

#[derive(Default)]
pub(super) struct Types {
    pub operations: Vec<OperationTypes>,
    pub definitions: Vec<(String, Definition)>,
    taken: HashSet<String>,
}

impl Types {
    pub fn of(manifest: &Manifest) -> Self {
        let mut types = Self::default();
        // Authors import these two names, so no inner type may take them first.
        let names: Vec<[String; 2]> = (manifest.operations.keys())
            .map(|name| {
                ["Input", "Output"].map(|side| types.fresh_name(format!("{}{side}", pascal_case(name))))
            })
            .collect();
        for ((name, operation), [input, output]) in manifest.operations.iter().zip(names) {
            for (type_name, root) in [(&input, &operation.input), (&output, &operation.output)] {
                let mut reader = Reader {
                    types: &mut types,
                    references: References::within(root),
                    root_name: type_name,
                    referenced: HashMap::from([("#".into(), type_name.clone())]),
                    pending: vec![(type_name.clone(), root)],
                };
                while let Some((name, schema)) = reader.pending.pop() {
                    reader.define(name, schema);
                }
            }
            types.operations.push(OperationTypes {
                name: name.clone(),
                description: operation.description.clone(),
                input,
                output,
            });
        }
        types
    }

    fn fresh_name(&mut self, wanted: String) -> String {
        let name =
            if self.taken.contains(&wanted) { format!("{wanted}_{}", self.taken.len()) } else { wanted };
        self.taken.insert(name.clone());
        name
    }
}

struct Reader<'t, 's> {
    types: &'t mut Types,
    references: References<'s>,
    root_name: &'t str,
    /// The name given to each `$ref`.
    referenced: HashMap<String, String>,
    pending: Vec<(String, &'s Value)>,
}

impl<'s> Reader<'_, 's> {
    fn define(&mut self, name: String, schema: &'s Value) {
        let definition = match is_record(schema) {
            true => Definition::Record(self.fields(&name, schema)),
            false => Definition::Alias(self.read(&name, schema)),
        };
        self.types.definitions.push((name, definition));
    }

    fn fields(&mut self, owner: &str, schema: &'s Value) -> Vec<Field> {
        let required: HashSet<&str> = list(&schema["required"]).filter_map(Value::as_str).collect();
        let properties = schema["properties"].as_object().into_iter().flatten();
        let fields = properties.map(|(name, property)| Field {
            name: name.clone(),
            of: self.read(&format!("{owner}{}", pascal_case(name)), property),
            required: required.contains(name.as_str()),
            description: property["description"].as_str().map(str::to_owned),
        });
        fields.collect()
    }

    /// `name` is what a record found here would be called.
    fn read(&mut self, name: &str, schema: &'s Value) -> Type {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.follow(reference);
        }
        if let Some(constant) = schema.get("const") {
            return Type::Literal(constant.clone());
        }
        if let Some(choices) = schema["enum"].as_array() {
            return Type::Union(choices.iter().cloned().map(Type::Literal).collect());
        }
        let kinds: Vec<&str> =
            list(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str).collect();
        let alternatives = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        match (alternatives, schema["allOf"].as_array().map(Vec::as_slice)) {
            _ if *schema == false => Type::Union(Vec::new()),
            _ if is_record(schema) => self.read_kind(name, "object", schema),
            (Some(alternatives), _) => {
                Type::Union(alternatives.iter().map(|one| self.read(name, one)).collect())
            }
            (_, Some([only])) if kinds.is_empty() => self.read(name, only),
            _ if kinds.is_empty() => Type::Any,
            _ => Type::Union(kinds.iter().map(|kind| self.read_kind(name, kind, schema)).collect()),
        }
    }

    fn read_kind(&mut self, name: &str, kind: &str, schema: &'s Value) -> Type {
        match kind {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "integer" => Type::Integer,
            "number" => Type::Number,
            "string" => Type::Text,
            "array" => match schema["prefixItems"].as_array() {
                Some(items) => {
                    Type::Tuple(items.iter().map(|item| self.read(&format!("{name}Item"), item)).collect())
                }
                None => Type::List(self.read(&format!("{name}Item"), &schema["items"]).into()),
            },
            "object" if has_properties(schema) => {
                let name = self.types.fresh_name(name.to_owned());
                let fields = self.fields(&name, schema);
                self.types.definitions.push((name.clone(), Definition::Record(fields)));
                Type::Named(name)
            }
            "object" => Type::Map(self.read(&format!("{name}Value"), &schema["additionalProperties"]).into()),
            _ => Type::Any,
        }
    }

    fn follow(&mut self, reference: &str) -> Type {
        if let Some(name) = self.referenced.get(reference) {
            return Type::Named(name.clone());
        }
        let Some(target) = self.references.resolve(reference) else { return Type::Any };
        let last_key = reference.rsplit('/').next().unwrap_or_default();
        let name = self.types.fresh_name(format!("{}{}", self.root_name, pascal_case(last_key)));
        self.referenced.insert(reference.to_owned(), name.clone());
        self.pending.push((name.clone(), target));
        Type::Named(name)
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn has_properties(schema: &Value) -> bool {
    schema["properties"].as_object().is_some_and(|properties| !properties.is_empty())
}

fn is_record(schema: &Value) -> bool {
    has_properties(schema) && (schema["type"] == "object" || schema["type"].is_null())
}

fn pascal_case(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
