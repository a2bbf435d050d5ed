//! The rules for order, choice and repetition.

use super::body::{Body, Typed, common, mismatch};
use super::data::each_field_once;
use crate::expr::{Arm, Expr, Op};
use crate::limits;
use crate::problem::{Code, Result, over_limit};
use crate::syntax::Form;
use crate::types::{Declared, Fields, Shape, Type};

const ARM: &str = "((case TYPE.VARIANT (FIELD NAME)…) BODY)";

impl Body<'_> {
    pub fn seq(&mut self, form: &Form) -> Typed {
        let (mut steps, mut last) = (Vec::new(), None);
        for step in form.rest() {
            let (expr, found) = self.expression(step)?;
            steps.push(expr);
            last = Some(found);
        }
        Ok((Op::Seq(steps), last.ok_or_else(|| form.misshapen("(seq STEP…)"))?))
    }

    pub fn bind(&mut self, form: &Form) -> Typed {
        let [name, value] = form.operands("(bind NAME VALUE)")?;
        let (value, found) = self.expression(value)?;
        self.declare(name, found)?;
        Ok((Op::Bind(value.into()), Type::Nil))
    }

    pub fn conditional(&mut self, form: &Form) -> Typed {
        let [condition, then, otherwise] = form.operands("(if CONDITION THEN OTHERWISE)")?;
        let condition = self.pure_of(condition, &Type::Bool)?;
        let ([then, otherwise], result) = self.alternatives(then, otherwise)?;
        Ok((Op::If([condition, then, otherwise].into()), result))
    }

    pub fn fallback(&mut self, form: &Form) -> Typed {
        let [first, second] = form.operands("(fallback FIRST SECOND)")?;
        self.alternatives(first, second).map(|(arms, result)| (Op::Fallback(arms.into()), result))
    }

    fn alternatives(&mut self, first: &Form, second: &Form) -> Result<([Expr; 2], Type)> {
        let (first_expr, first_type) = self.scoped(|body| body.expression(first))?;
        let (second_expr, second_type) = self.scoped(|body| body.expression(second))?;
        Ok(([first_expr, second_expr], common(Some(first_type), second, second_type)?))
    }

    pub fn matching(&mut self, form: &Form) -> Typed {
        let (value_form, arm_forms) =
            form.rest().split_first().ok_or_else(|| form.misshapen(&format!("(match VALUE {ARM}…)")))?;
        let (value, found) = self.pure(value_form)?;
        let not_a_union = || mismatch(value_form, &found, "a declared union");
        let Type::Named(union) = &found else { return Err(not_a_union()) };
        let Shape::Union(variants) = &union.shape else { return Err(not_a_union()) };
        let (mut arms, mut result): (Vec<Arm>, _) = (Vec::new(), None);
        for arm_form in arm_forms {
            let (arm, arm_type) = self.scoped(|body| body.arm(arm_form, union))?;
            if arms.iter().any(|earlier| earlier.variant == arm.variant) {
                return Err(arm_form.items()[0].repeated(&arm.variant));
            }
            result = Some(common(result, &arm_form.items()[1], arm_type)?);
            arms.push(arm);
        }
        match (variants.keys().find(|variant| arms.iter().all(|arm| arm.variant != **variant)), result) {
            (None, Some(result)) => Ok((Op::Match(value.into(), arms), result)),
            (missing, _) => {
                let missing = missing.map_or("", |variant| variant);
                Err(Code::TypeMismatch
                    .at(form.span, format!("this `match` has no arm for `{found}.{missing}`")))
            }
        }
    }

    fn arm(&mut self, form: &Form, union: &Declared) -> Result<(Arm, Type)> {
        let [pattern, body] = form.items() else { return Err(form.misshapen(ARM)) };
        let (Some("case"), [name, bindings @ ..]) = (pattern.head(), pattern.rest()) else {
            return Err(form.misshapen(ARM));
        };
        let (declared, variant, declared_fields) = self.variant_named(name)?;
        if declared.name != union.name {
            return Err(Code::TypeMismatch.at(name.span, format!("expected a variant of {}", union.name)));
        }
        let mut fields = Vec::new();
        for (field, field_type, binding) in each_field_once(pattern, name, bindings, &declared_fields)? {
            self.declare(binding, field_type.clone())?;
            fields.push(field);
        }
        let (body, found) = self.expression(body)?;
        Ok((Arm { variant, fields, body }, found))
    }

    pub fn map(&mut self, form: &Form) -> Typed {
        let [list_form, name, each] = form.operands("(map LIST NAME BODY)")?;
        let (list, found) = self.pure(list_form)?;
        let Type::List(element) = &found else { return Err(mismatch(list_form, &found, "a List")) };
        let (each, result) = self.scoped(|body| {
            body.declare(name, (**element).clone())?;
            body.expression(each)
        })?;
        Ok((Op::Map([list, each].into()), Type::List(result.into())))
    }

    pub fn par(&mut self, form: &Form) -> Typed {
        const BRANCH: &str = "(branch NAME BODY)";
        match form.rest().len() {
            ..2 => return Err(Code::InvalidForm.at(form.span, "`par` needs two branches or more")),
            2..=limits::BRANCHES => {}
            _ => return Err(over_limit(form.span, limits::BRANCHES, "branches")),
        }
        let (mut branches, mut fields) = (Vec::new(), Fields::new());
        for branch in form.rest() {
            let (Some("branch"), [name_form, each]) = (branch.head(), branch.rest()) else {
                return Err(branch.misshapen(BRANCH));
            };
            let name = name_form.identifier()?;
            let (expr, found) = self.scoped(|body| body.expression(each))?;
            if fields.insert(name.into(), found).is_some() {
                return Err(name_form.repeated(name));
            }
            branches.push((name.into(), expr));
        }
        Ok((Op::Par(branches), Type::Structural(fields.into())))
    }
}
