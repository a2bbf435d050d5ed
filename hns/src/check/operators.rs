//! The rules for comparing, logic and arithmetic.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::body::{Body, Typed, common, mismatch};
use crate::expr::{Arithmetic, Op, Operator};
use crate::problem::Result;
use crate::syntax::Form;
use crate::types::Type;

fn two(form: &Form) -> Result<&[Form; 2]> {
    form.operands(&format!("({} A B)", form.items()[0]))
}

fn two_or_more(form: &Form) -> Result<&[Form]> {
    if form.rest().len() >= 2 {
        Ok(form.rest())
    } else {
        Err(form.misshapen(&format!("({} A B…)", form.items()[0])))
    }
}

impl Body<'_> {
    pub fn equality(&mut self, form: &Form) -> Typed {
        let [left_form, right_form] = two(form)?;
        let ((left, left_type), (right, right_type)) = (self.pure(left_form)?, self.pure(right_form)?);
        common(Some(left_type), right_form, right_type)?;
        Ok((Op::Apply(Operator::Equal(form.head() == Some("eq")), vec![left, right]), Type::Bool))
    }

    pub fn comparison(&mut self, form: &Form) -> Typed {
        let [left_form, right_form] = two(form)?;
        let (left, found) = self.pure(left_form)?;
        let right = match found {
            Type::Int | Type::Float => self.pure_of(right_form, &Type::Float)?,
            Type::String => self.pure_of(right_form, &Type::String)?,
            _ => return Err(mismatch(left_form, &found, "a number or a String")),
        };
        let holds_for: &[Ordering] = match form.head() {
            Some("lt") => &[Less],
            Some("le") => &[Less, Equal],
            Some("gt") => &[Greater],
            _ => &[Greater, Equal],
        };
        Ok((Op::Apply(Operator::Compare(holds_for), vec![left, right]), Type::Bool))
    }

    pub fn short_circuit(&mut self, form: &Form) -> Typed {
        let forms = two_or_more(form)?;
        let mut operands = vec![self.pure_of(&forms[0], &Type::Bool)?];
        // These may be skipped, so a name that one of them binds cannot be counted on afterwards.
        self.scoped(|body| {
            forms[1..]
                .iter()
                .try_for_each(|form| body.pure_of(form, &Type::Bool).map(|operand| operands.push(operand)))
        })?;
        Ok((Op::ShortCircuit { decisive: form.head() == Some("or"), operands }, Type::Bool))
    }

    pub fn negation(&mut self, form: &Form) -> Typed {
        let [operand] = form.operands("(not A)")?;
        Ok((Op::Apply(Operator::Not, vec![self.pure_of(operand, &Type::Bool)?]), Type::Bool))
    }

    /// Two Ints give the type Int under `div` too, as in Morphz, though the value is a Float.
    pub fn arithmetic(&mut self, form: &Form) -> Typed {
        let (operator, forms) = match form.head() {
            Some("add") => (Arithmetic::Add, two_or_more(form)?),
            Some("mul") => (Arithmetic::Mul, two_or_more(form)?),
            Some("sub") => (Arithmetic::Sub, &two(form)?[..]),
            _ => (Arithmetic::Div, &two(form)?[..]),
        };
        let (mut operands, mut result) = (Vec::new(), Type::Int);
        for form in forms {
            let (operand, found) = self.pure(form)?;
            if !found.is_number() {
                return Err(mismatch(form, &found, "a number"));
            }
            result = common(Some(result), form, found)?;
            operands.push(operand);
        }
        Ok((Op::Apply(Operator::Arithmetic(operator), operands), result))
    }
}
