//! The rules for the model's steps, and for running the programs that it writes.

use std::sync::Arc;

use super::body::{Body, Typed, mismatch};
use super::program::Header;
use crate::effects::Effect;
use crate::expr::{Infer, Op};
use crate::limits;
use crate::problem::{Code, Result, needs_morphz, over_limit};
use crate::syntax::Form;
use crate::types::{Fields, Type};

impl Body<'_> {
    pub fn infer(&mut self, form: &Form) -> Typed {
        let header = Header::read_nested(form)?;
        self.uses.push((Effect::Infer, form.span));
        self.model_step(&header).map(|(infer, result)| (Op::Infer(infer), result))
    }

    pub fn model_step(&mut self, header: &Header) -> Result<(Box<Infer>, Type)> {
        let (mut captures, mut visible) = (Vec::new(), Fields::new());
        for capture in header.captures {
            let name: Arc<str> = capture.identifier()?.into();
            let (place, found) = self.lookup(capture, &name)?;
            if visible.insert(name.clone(), found).is_some() {
                return Err(capture.repeated(&name));
            }
            captures.push((name, place));
        }
        let returns = header.returns.map(|written| self.types.resolve(written)).transpose()?;

        let (uses_before, called_before) = (self.uses.len(), self.called.len());
        let around = std::mem::replace(&mut self.scope, visible);
        let further_out = std::mem::replace(&mut self.uncaptured, around);
        let checked = self.expression(header.body);
        self.scope = std::mem::replace(&mut self.uncaptured, further_out);
        let (_, body_type) = checked?;

        let returns = returns.unwrap_or(body_type);
        check_result_type(header.returns.unwrap_or(header.body), &returns)?;
        let tools = self.uses[uses_before..].iter().filter_map(|(effect, _)| match effect {
            Effect::Tool(name) => Some(name.clone()),
            _ => None,
        });
        let infer = Infer {
            form: header.form.to_string(),
            captures,
            returns: returns.clone(),
            tools: tools.collect(),
            functions: self.called[called_before..].iter().cloned().collect(),
        };
        Ok((infer.into(), returns))
    }

    pub fn run(&mut self, form: &Form) -> Typed {
        let [operand] = form.operands("(run PROGRAM)")?;
        let (program, found) = self.pure(operand)?;
        let Type::Program(output, effects) = &found else {
            return Err(mismatch(operand, &found, "a Program"));
        };
        self.uses.push((Effect::Program(effects.clone()), form.span));
        Ok((Op::Run(program.into()), (**output).clone()))
    }
}

/// A model gives data, or the source of one program.
fn check_result_type(form: &Form, returns: &Type) -> Result<()> {
    let extent = returns.extent();
    if extent.has_sealed {
        Err(needs_morphz(form.span, format_args!("a result of the type {returns}")))
    } else if matches!(returns, Type::Program(..)) {
        Ok(())
    } else if extent.has_program {
        Err(Code::InvalidType.at(form.span, "the model can give a Program only as its whole result"))
    } else if extent.depth > limits::RESULT_TYPE_DEPTH {
        Err(over_limit(form.span, limits::RESULT_TYPE_DEPTH, "levels in the type of a model's result"))
    } else if extent.parts > limits::TYPE_PARTS {
        Err(over_limit(form.span, limits::TYPE_PARTS, "parts in the type of a model's result"))
    } else {
        Ok(())
    }
}
