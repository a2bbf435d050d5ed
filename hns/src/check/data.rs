//! The rules for making values, reading their fields, and casting them.

use std::fmt::Display;
use std::sync::Arc;

use opkit_sdk_schema::words;

use super::body::{Body, Typed, common, field_type, no_such_field};
use crate::expr::{Expr, Op, Operator};
use crate::problem::{Code, Result};
use crate::syntax::{Form, named};
use crate::types::{Declared, Fields, Shape, Type};
use crate::value::Tag;

const MEMBER: &str = "(NAME VALUE)";

impl Body<'_> {
    pub fn list(&mut self, form: &Form) -> Typed {
        let (mut elements, mut element_type) = (Vec::new(), None);
        for element in form.rest() {
            let (expr, found) = self.pure(element)?;
            element_type = Some(common(element_type, element, found)?);
            elements.push(expr);
        }
        Ok((Op::Apply(Operator::List, elements), Type::List(element_type.unwrap_or(Type::Json).into())))
    }

    pub fn dict(&mut self, form: &Form) -> Typed {
        let (mut keys, mut values, mut value_type) = (Vec::new(), Vec::new(), None);
        for (key, member) in named(form.rest(), MEMBER, Form::key)? {
            let [value] = member.operands(MEMBER)?;
            keys.push(key.into());
            values.push(if form.head() == Some("dict") {
                let (expr, found) = self.pure(value)?;
                value_type = Some(common(value_type, value, found)?);
                expr
            } else {
                Expr { span: value.span, op: self.as_json(value)? }
            });
        }
        Ok((
            Op::Apply(Operator::Object(Tag::Map, keys), values),
            Type::Map(value_type.unwrap_or(Type::Json).into()),
        ))
    }

    pub fn record(&mut self, form: &Form) -> Typed {
        let (name, members) =
            form.rest().split_first().ok_or_else(|| form.misshapen("(record TYPE (FIELD VALUE)…)"))?;
        let declared = self.declared(name, name.key()?)?;
        let Shape::Record(fields) = &declared.shape else {
            return Err(Code::InvalidType
                .at(name.span, format!("`{name}` is a union"))
                .hint("Make one with `variant`."));
        };
        let op = self.object(form, Tag::Record(declared.name.clone()), members, fields)?;
        Ok((op, Type::Named(declared)))
    }

    pub fn variant(&mut self, form: &Form) -> Typed {
        let usage = "(variant TYPE.VARIANT (FIELD VALUE)…)";
        let (name, members) = form.rest().split_first().ok_or_else(|| form.misshapen(usage))?;
        let (declared, variant, fields) = self.variant_named(name)?;
        let op = self.object(form, Tag::Variant(declared.name.clone(), variant), members, &fields)?;
        Ok((op, Type::Named(declared)))
    }

    fn declared(&self, form: &Form, name: &str) -> Result<Arc<Declared>> {
        match self.types.by_name(name) {
            Some(Type::Named(declared)) => Ok(declared),
            Some(_) => Err(Code::InvalidType.at(form.span, format!("`{name}` is not a declared type"))),
            None => Err(self.types.unknown(form, name)),
        }
    }

    /// What `TYPE.VARIANT` names.
    pub fn variant_named(&self, form: &Form) -> Result<(Arc<Declared>, Arc<str>, Fields)> {
        let (name, variant) = form.key()?.split_once('.').ok_or_else(|| form.misshapen("TYPE.VARIANT"))?;
        let declared = self.declared(form, name)?;
        let Shape::Union(variants) = &declared.shape else {
            return Err(Code::InvalidType.at(form.span, format!("`{name}` is not a union")));
        };
        let (variant, fields) = variants.get_key_value(variant).ok_or_else(|| {
            Code::UnknownName
                .at(form.span, format!("{name} has no variant `{variant}`"))
                .hint(words::suggest(variant, variants.keys().map(|name| &**name)))
        })?;
        Ok((declared.clone(), variant.clone(), fields.clone()))
    }

    fn object(&mut self, form: &Form, tag: Tag, members: &[Form], fields: &Fields) -> Result<Op> {
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for (name, wanted, value) in each_field_once(form, &form.rest()[0], members, fields)? {
            keys.push(name);
            values.push(self.pure_of(value, wanted)?);
        }
        Ok(Op::Apply(Operator::Object(tag, keys), values))
    }

    /// `some`, `none`, `ok` and `err`.
    pub fn case(&mut self, form: &Form) -> Typed {
        let made = |case, values: Vec<Expr>| {
            Op::Apply(
                Operator::Object(Tag::Case(case), values.iter().map(|_| "value".into()).collect()),
                values,
            )
        };
        Ok(match form.head() {
            Some("none") => {
                let [inner] = form.operands("(none TYPE)")?;
                (made("none", Vec::new()), Type::Option(self.types.resolve(inner)?.into()))
            }
            Some("some") => {
                let (value, found) = self.pure(&form.operands::<1>("(some VALUE)")?[0])?;
                (made("some", vec![value]), Type::Option(found.into()))
            }
            Some("ok") => {
                let [value, error] = form.operands("(ok VALUE ERROR-TYPE)")?;
                let (value, found) = self.pure(value)?;
                (made("ok", vec![value]), Type::Result(found.into(), self.types.resolve(error)?.into()))
            }
            _ => {
                let [value, ok] = form.operands("(err VALUE OK-TYPE)")?;
                let (value, found) = self.pure(value)?;
                (made("err", vec![value]), Type::Result(self.types.resolve(ok)?.into(), found.into()))
            }
        })
    }

    pub fn get(&mut self, form: &Form) -> Typed {
        let [whole, field] = form.operands("(get VALUE FIELD)")?;
        let (whole, found) = self.pure(whole)?;
        Ok((
            Op::Apply(Operator::Get(vec![field.key()?.into()]), vec![whole]),
            field_type(form, &found, field.key()?)?,
        ))
    }

    /// `decode`, `is` and `from-json`.
    pub fn cast(&mut self, form: &Form) -> Typed {
        let name = form.head().unwrap_or_default();
        let [written, value] = form.operands(&format!("({name} TYPE VALUE)"))?;
        let target = self.types.resolve(written)?;
        expect_data(written, &target)?;
        let (expr, found) = self.pure(value)?;
        let (operator, result) = match name {
            "decode" => (Operator::Decode(target.clone()), target),
            "is" => (Operator::Is(target), Type::Bool),
            _ => expect_data(value, &found).map(|()| (Operator::FromJson(target.clone()), target))?,
        };
        Ok((Op::Apply(operator, vec![expr]), result))
    }

    pub fn plain_json(&mut self, form: &Form) -> Typed {
        Ok((self.as_json(&form.operands::<1>("(to-json VALUE)")?[0])?, Type::Json))
    }

    fn as_json(&mut self, value: &Form) -> Result<Op> {
        let (expr, found) = self.pure(value)?;
        expect_data(value, &found).map(|()| Op::Apply(Operator::ToJson, vec![expr]))
    }
}

fn expect_data(form: &Form, found: &Type) -> Result<()> {
    if found.extent().is_data() {
        return Ok(());
    }
    let message =
        format!("{found} is or holds a Program, a Ref or a sealed type, for which no JSON can stand");
    Err(Code::InvalidType.at(form.span, message))
}

/// Pairs each `(NAME ITEM)` of `form` with its field's type, in the order written.
pub(super) fn each_field_once<'f, 't>(
    form: &Form,
    whole: impl Display,
    members: &'f [Form],
    fields: &'t Fields,
) -> Result<Vec<(Arc<str>, &'t Type, &'f Form)>> {
    let mut given = Vec::new();
    for (name, member) in named(members, MEMBER, Form::key)? {
        let (name, wanted) = fields
            .get_key_value(name)
            .ok_or_else(|| no_such_field(&member.items()[0], format_args!("`{whole}`"), name, fields))?;
        given.push((name.clone(), wanted, &member.operands::<1>(MEMBER)?[0]));
    }
    match fields.keys().find(|field| given.iter().all(|(name, ..)| name != *field)) {
        Some(missing) => Err(Code::TypeMismatch.at(form.span, format!("`{whole}` needs `({missing} …)`"))),
        None => Ok(given),
    }
}
