//! Holding a value to a type: `decode`, `is` and `from-json`.

use std::fmt;
use std::sync::Arc;

use opkit_sdk_schema::words;

use super::{Members, Tag, Value};
use crate::types::{Fields, Shape, Type};

/// Why plain JSON does not make a value of some type, and where in it.
#[derive(Debug)]
pub(crate) struct Misfit {
    path: String,
    message: String,
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at ${}: {}", self.path, self.message)
    }
}

fn misfit(message: String) -> Misfit {
    Misfit { path: String::new(), message }
}

fn within(key: &str) -> impl FnOnce(Misfit) -> Misfit {
    move |inner| Misfit { path: format!(".{}{}", words::shorten(key, 80), inner.path), ..inner }
}

impl Value {
    /// For messages.
    pub fn kind(&self) -> &str {
        match self {
            Self::Nil => "nil",
            Self::Bool(_) => "a Bool",
            Self::Int(_) => "an Int",
            Self::Wide(_) | Self::Float(_) => "a Float",
            Self::String(_) => "a String",
            Self::List(..) => "a List",
            Self::Object(Tag::Map, ..) => "a Map",
            Self::Object(Tag::Record(name) | Tag::Variant(name, _), ..) => name,
            Self::Object(Tag::Case("some" | "none"), ..) => "an Option",
            Self::Object(Tag::Case(_), ..) => "a Result",
            Self::Program(_) => "a Program",
        }
    }

    /// Whether it is of that type as it stands.
    pub fn is(&self, wanted: &Type) -> bool {
        match (self, wanted) {
            (_, Type::Json)
            | (Self::Nil, Type::Nil)
            | (Self::Bool(_), Type::Bool)
            | (Self::Int(_), Type::Int)
            | (Self::Int(_) | Self::Wide(_) | Self::Float(_), Type::Float)
            | (Self::String(_), Type::String | Type::Bytes)
            | (Self::Object(Tag::Case("none"), ..), Type::Option(_)) => true,
            (Self::List(elements, _), Type::List(inner)) => elements.iter().all(|element| element.is(inner)),
            (Self::Object(Tag::Map, members, _), Type::Map(inner))
            | (Self::Object(Tag::Case("some"), members, _), Type::Option(inner))
            | (Self::Object(Tag::Case("ok"), members, _), Type::Result(inner, _))
            | (Self::Object(Tag::Case("err"), members, _), Type::Result(_, inner)) => {
                members.values().all(|member| member.is(inner))
            }
            (Self::Object(tag, members, _), Type::Named(declared)) => {
                // Two programs that the model wrote may declare one name differently.
                let fields = match (tag, &declared.shape) {
                    (Tag::Record(name), Shape::Record(fields)) if *name == declared.name => Some(fields),
                    (Tag::Variant(name, variant), Shape::Union(variants)) if *name == declared.name => {
                        variants.get(variant)
                    }
                    _ => None,
                };
                fields.is_some_and(|fields| {
                    fields
                        .iter()
                        .all(|(name, field)| members.get(name).is_some_and(|member| member.is(field)))
                })
            }
            _ => false,
        }
    }

    /// The value of that type which this plain JSON stands for.
    pub fn build(&self, wanted: &Type) -> Result<Self, Misfit> {
        match (self, wanted) {
            (Self::List(elements, _), Type::List(inner)) => {
                let element = |(index, element): (usize, &Self)| {
                    element
                        .build(inner)
                        .map_err(|inner| Misfit { path: format!("[{index}]{}", inner.path), ..inner })
                };
                elements.iter().enumerate().map(element).collect::<Result<_, _>>().map(Self::list)
            }
            (Self::Object(Tag::Map, members, _), Type::Map(inner)) => {
                let members = members
                    .iter()
                    .map(|(key, member)| Ok((key.clone(), member.build(inner).map_err(within(key))?)));
                Ok(Self::object(Tag::Map, members.collect::<Result<_, _>>()?))
            }
            (Self::Object(Tag::Map, members, _), Type::Option(inner)) => {
                build_case(members, [("none", None), ("some", Some(inner))])
            }
            (Self::Object(Tag::Map, members, _), Type::Result(ok, error)) => {
                build_case(members, [("ok", Some(ok)), ("err", Some(error))])
            }
            (Self::Object(Tag::Map, members, _), Type::Structural(fields)) => {
                build_fields(Tag::Map, members, fields)
            }
            (Self::Object(Tag::Map, members, _), Type::Named(declared)) => match &declared.shape {
                Shape::Record(fields) => build_fields(Tag::Record(declared.name.clone()), members, fields),
                Shape::Union(variants) => {
                    let (variant, fields) = (variants
                        .get_index(case_of(members, variants.keys().map(|name| &**name))?))
                    .expect("the case is among the variants");
                    exactly(members, ["case", "fields"].into_iter())?;
                    let tag = Tag::Variant(declared.name.clone(), variant.clone());
                    match &members["fields"] {
                        Self::Object(Tag::Map, members, _) => build_fields(tag, members, fields),
                        other => Err(misfit(format!("expected an object, found {}", other.kind()))),
                    }
                    .map_err(within("fields"))
                }
            },
            (Self::Object(..), Type::Option(_) | Type::Result(..) | Type::Named(_)) => {
                Err(misfit(format!("expected plain JSON, found {}", self.kind())))
            }
            _ if self.is(wanted) => Ok(self.clone()),
            _ => Err(misfit(format!("expected {wanted}, found {}", self.kind()))),
        }
    }
}

fn exactly<'n>(
    members: &Members,
    names: impl ExactSizeIterator<Item = &'n str> + Clone,
) -> Result<(), Misfit> {
    if let Some(missing) = names.clone().find(|name| !members.contains_key(*name)) {
        return Err(within(missing)(misfit("this field is missing".into())));
    }
    if members.len() == names.len() {
        return Ok(());
    }
    let extra = members.keys().find(|key| names.clone().all(|name| name != &***key));
    extra.map_or(Ok(()), |extra| Err(within(extra)(misfit("there is no such field".into()))))
}

fn build_fields(tag: Tag, members: &Members, fields: &Fields) -> Result<Value, Misfit> {
    exactly(members, fields.keys().map(|name| &**name))?;
    let built = fields
        .iter()
        .map(|(name, field)| Ok((name.clone(), members[name].build(field).map_err(within(name))?)));
    Ok(Value::object(tag, built.collect::<Result<_, _>>()?))
}

/// Which of `cases` the member `case` names.
fn case_of<'c>(members: &Members, cases: impl Iterator<Item = &'c str> + Clone) -> Result<usize, Misfit> {
    let is_named = |case| matches!(members.get("case"), Some(Value::String(given)) if &**given == case);
    cases.clone().position(is_named).ok_or_else(|| {
        within("case")(misfit(format!("expected one of {}", cases.collect::<Vec<_>>().join(", "))))
    })
}

fn build_case(members: &Members, cases: [(&'static str, Option<&Arc<Type>>); 2]) -> Result<Value, Misfit> {
    let (case, content) = cases[case_of(members, cases.iter().map(|(case, _)| *case))?];
    exactly(members, ["case", "value"].into_iter().take(1 + usize::from(content.is_some())))?;
    let value =
        content.map(|content| members["value"].build(content).map_err(within("value"))).transpose()?;
    Ok(Value::object(Tag::Case(case), value.map(|value| ("value".into(), value)).into_iter().collect()))
}
