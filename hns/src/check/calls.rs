//! The rules for calling tools and functions.

use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::words;
use serde_json::Value as Json;

use super::body::{Body, Callees, Typed, expect};
use super::data::each_field_once;
use crate::effects::Effect;
use crate::expr::{Expr, Op, Operator};
use crate::limits;
use crate::problem::{Code, Result, needs_morphz, over_limit};
use crate::syntax::{Form, named};
use crate::types::Type;

/// Tools that steer Morphz itself. A package may declare them, but never `call` them.
const CONTROL_TOOLS: [&str; 2] = ["context_tx", "harness_select"];
const ARGUMENT: &str = "(ARGUMENT VALUE…)";

impl Body<'_> {
    pub fn tool_call(&mut self, form: &Form) -> Typed {
        let (tool_form, argument_forms) =
            form.rest().split_first().ok_or_else(|| form.misshapen("(call TOOL (ARGUMENT VALUE…)…)"))?;
        let tool = tool_form.key()?;
        if CONTROL_TOOLS.contains(&tool) {
            let problem = needs_morphz(tool_form.span, format_args!("the runtime-control tool `{tool}`"));
            return Err(
                problem.hint("It may be declared, but it cannot be the target of `call`, even in Morphz.")
            );
        }
        if self.tools.is_some_and(|tools| !tools.contains(tool)) {
            return Err(Code::EffectEscape
                .at(tool_form.span, format!("the tool `{tool}` is not among those that the program requires"))
                .hint(format!("Name it in the entry's `(requires (tools {tool}))`, and in the manifest.")));
        }
        let schema = self.module.schemas.get(tool).unwrap_or(&Json::Null);
        let properties = schema["properties"].as_object().filter(|properties| !properties.is_empty());
        let mut arguments = Vec::new();
        for (name, argument) in named(argument_forms, ARGUMENT, Form::key)? {
            let (expr, found) = self.argument(argument)?;
            if let Some(properties) = properties {
                let property = properties.get(name).ok_or_else(|| {
                    Code::UnknownName
                        .at(argument.items()[0].span, format!("the tool `{tool}` has no argument `{name}`"))
                        .hint(words::suggest(name, properties.keys().map(String::as_str)))
                })?;
                expect(argument, &found, &Type::of_schema(property))?;
                check_constant(argument, &expr, property)?;
            }
            arguments.push((std::sync::Arc::<str>::from(name), expr));
        }
        let required =
            properties.and(schema["required"].as_array()).into_iter().flatten().filter_map(Json::as_str);
        if let Some(missing) =
            { required }.find(|required| arguments.iter().all(|(name, _)| &**name != *required))
        {
            return Err(Code::TypeMismatch.at(form.span, format!("the tool `{tool}` needs `({missing} …)`")));
        }
        self.uses.push((Effect::Tool(tool.into()), form.span));
        Ok((Op::Tool(tool.into(), arguments), Type::Json))
    }

    /// One value is itself, and several make a list.
    fn argument(&mut self, form: &Form) -> Result<(Expr, Type)> {
        match form.rest() {
            [] => Err(form.misshapen(ARGUMENT)),
            [value] => self.pure(value),
            values => {
                let elements = values.iter().map(|value| Ok(self.pure(value)?.0)).collect::<Result<_>>()?;
                Ok((
                    Expr { span: form.span, op: Op::Apply(Operator::List, elements) },
                    Type::List(Type::Json.into()),
                ))
            }
        }
    }

    pub fn function_call(&mut self, form: &Form, name: &str) -> Typed {
        let Some((name, function)) = self.module.functions.get_key_value(name) else {
            if matches!(self.callees, Callees::Declared(names) if names.contains(name)) {
                // The problem stands only if that function is itself waiting for this one.
                self.awaited = Some(name.into());
                return Err(
                    Code::RecursiveFunction.at(form.span, format!("`{name}` calls itself through this call"))
                );
            }
            return Err(self.unknown_operator(form, name));
        };
        if matches!(self.callees, Callees::Exported) && !function.signature.is_exported {
            return Err(Code::UnknownOperator.at(form.span, format!("the function `{name}` is not exported")));
        }
        let params = &function.signature.params;
        let mut arguments = Vec::new();
        for (param, wanted, value) in each_field_once(form, name, form.rest(), params)? {
            arguments.push((params.get_index_of(&param).unwrap_or_default(), self.pure_of(value, wanted)?));
        }
        self.count_nodes(form, function.inlined_nodes)?;
        if function.call_depth + usize::from(matches!(self.callees, Callees::Declared(_)))
            > limits::CALL_DEPTH
        {
            return Err(over_limit(form.span, limits::CALL_DEPTH, "calls within one another"));
        }
        self.call_depth = self.call_depth.max(function.call_depth);
        self.uses.extend(function.uses.iter().map(|(effect, _)| (effect.clone(), form.span)));
        self.called.extend(function.callees.iter().chain([name]).cloned());
        Ok((Op::Function(name.clone(), arguments), function.signature.returns.clone()))
    }
}

/// A part of a schema that does not stand by itself, having a `$ref`, is left to the tool.
fn check_constant(form: &Form, expr: &Expr, schema: &Json) -> Result<()> {
    let Some((value, validator)) =
        expr.constant().and_then(|value| Some((value, Validator::new(schema).ok()?)))
    else {
        return Ok(());
    };
    validator.validate(&value).map_err(|mismatch| {
        Code::TypeMismatch.at(form.span, format!("the tool does not take this: {mismatch}"))
    })
}
