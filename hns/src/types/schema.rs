//! Types to JSON Schema, and back.

use serde_json::{Map, Value, json};

use super::{Fields, Shape, Type};

impl Type {
    /// What the plain JSON of a value looks like.
    pub fn schema(&self) -> Value {
        let wrapped = |case, inner: &Self| case_schema(case, Some(("value", inner.schema())));
        match self {
            Self::Nil => json!({"type": "null"}),
            Self::Bool => json!({"type": "boolean"}),
            Self::Int => json!({"type": "integer"}),
            Self::Float => json!({"type": "number"}),
            Self::String | Self::Bytes => json!({"type": "string"}),
            Self::Json => json!({}),
            Self::List(element) => json!({"type": "array", "items": element.schema()}),
            Self::Map(element) => json!({"type": "object", "additionalProperties": element.schema()}),
            Self::Option(inner) => json!({"anyOf": [case_schema("none", None), wrapped("some", inner)]}),
            Self::Result(ok, error) => json!({"anyOf": [wrapped("ok", ok), wrapped("err", error)]}),
            Self::Program(..) | Self::Sealed(_) => json!({"not": {}}),
            Self::Structural(fields) => fields_schema(fields),
            Self::Named(declared) => match &declared.shape {
                Shape::Record(fields) => fields_schema(fields),
                Shape::Union(variants) => {
                    let variant = |(name, fields): (&std::sync::Arc<str>, _)| {
                        case_schema(name, Some(("fields", fields_schema(fields))))
                    };
                    json!({"anyOf": variants.iter().map(variant).collect::<Vec<_>>()})
                }
            },
        }
    }

    /// The type of a tool's argument.
    pub fn of_schema(schema: &Value) -> Self {
        match schema["type"].as_str() {
            Some("null") => Self::Nil,
            Some("boolean") => Self::Bool,
            Some("integer") => Self::Int,
            Some("number") => Self::Float,
            Some("string") => Self::String,
            Some("array") => Self::List(Self::Json.into()),
            Some("object") => Self::Map(Self::Json.into()),
            _ => Self::Json,
        }
    }
}

fn fields_schema(fields: &Fields) -> Value {
    exactly(fields.iter().map(|(name, field)| (&**name, field.schema())))
}

fn case_schema(case: &str, content: Option<(&str, Value)>) -> Value {
    exactly([("case", json!({"type": "string", "enum": [case]}))].into_iter().chain(content))
}

fn exactly<'n>(members: impl Iterator<Item = (&'n str, Value)>) -> Value {
    let properties: Map<_, _> = members.map(|(name, schema)| (name.to_owned(), schema)).collect();
    let required: Vec<_> = properties.keys().cloned().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
