//! The operators whose value follows from those of their operands.

use super::{FailureClass, Outcome, ill_typed};
use crate::expr::{Arithmetic, Operator};
use crate::limits;
use crate::value::Value;

impl Operator {
    /// In steps, beyond evaluating the operands.
    pub(super) fn cost(&self, operands: &[Value]) -> usize {
        match self {
            Self::List | Self::Not | Self::Arithmetic(_) => 0,
            Self::Object(_, keys) | Self::Get(keys) => {
                keys.iter().map(|key| key.len() / 16).sum::<usize>() + keys.len()
            }
            Self::ToJson | Self::FromJson(_) => {
                operands.iter().map(|operand| operand.bulk().steps_to_copy()).sum()
            }
            _ => operands.iter().map(|operand| operand.bulk().steps()).sum(),
        }
    }

    pub(super) fn apply(&self, operands: Vec<Value>) -> Outcome {
        let failed = |message: String| FailureClass::Value.because(message);
        match (self, &operands[..]) {
            (Self::List, _) => Ok(Value::list(operands)),
            (Self::Object(tag, keys), _) => {
                Ok(Value::object(tag.clone(), keys.iter().cloned().zip(operands).collect()))
            }
            (Self::Get(path), [whole]) => {
                let found = path.iter().try_fold(whole, |whole, key| match whole {
                    Value::Object(_, members, _) => {
                        members.get(key).ok_or_else(|| failed(format!("there is no key `{key}`")))
                    }
                    _ => Err(ill_typed()),
                });
                found.cloned()
            }
            (Self::Decode(wanted), [value]) if value.is(wanted) => Ok(value.clone()),
            (Self::Decode(wanted), [value]) => {
                let remedy =
                    if value.build(wanted).is_ok() { "; `from-json` makes one from plain JSON" } else { "" };
                Err(failed(format!("cannot decode {} as {wanted}{remedy}", value.kind())))
            }
            (Self::Is(wanted), [value]) => Ok(Value::Bool(value.is(wanted))),
            (Self::FromJson(_) | Self::ToJson, [value]) if value.holds_program() => {
                Err(failed("no JSON can stand for a Program".into()))
            }
            (Self::FromJson(wanted), [value]) => value
                .build(wanted)
                .map_err(|misfit| failed(format!("the JSON does not fit {wanted} {misfit}"))),
            (Self::ToJson, [value]) => {
                Value::from_json(&value.to_json(), limits::VALUE_DEPTH).ok_or_else(|| {
                    FailureClass::Resource
                        .because(format!("the JSON nests past the limit of {} levels", limits::VALUE_DEPTH))
                })
            }
            (Self::Equal(wanted), [left, right]) => Ok(Value::Bool((left == right) == *wanted)),
            (Self::Compare(holds_for), [left, right]) => {
                let ordering = match (left, right) {
                    (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
                    _ => left
                        .as_float()
                        .zip(right.as_float())
                        .and_then(|(left, right)| left.partial_cmp(&right)),
                };
                Ok(Value::Bool(holds_for.contains(&ordering.ok_or_else(ill_typed)?)))
            }
            (Self::Not, [Value::Bool(truth)]) => Ok(Value::Bool(!truth)),
            (Self::Arithmetic(operator), _) => operator.apply(&operands),
            _ => Err(ill_typed()),
        }
    }
}

impl Arithmetic {
    fn apply(self, operands: &[Value]) -> Outcome {
        let failed = |message| FailureClass::Value.because(message);
        let as_int = |value: &Value| if let Value::Int(number) = value { Some(*number) } else { None };
        let ints: Option<Vec<i64>> = operands.iter().map(as_int).collect();
        if let Some([first, rest @ ..]) = ints.as_deref().filter(|_| self != Self::Div) {
            let result = rest.iter().try_fold(*first, |left, &right| match self {
                Self::Add => left.checked_add(right),
                Self::Sub => left.checked_sub(right),
                _ => left.checked_mul(right),
            });
            return result.map(Value::Int).ok_or_else(|| failed("the result is too large for an Int"));
        }
        let floats: Vec<f64> =
            operands.iter().map(Value::as_float).collect::<Option<_>>().ok_or_else(ill_typed)?;
        if self == Self::Div && floats.last() == Some(&0.0) {
            return Err(failed("division by zero"));
        }
        let result = floats.into_iter().reduce(|left, right| match self {
            Self::Add => left + right,
            Self::Sub => left - right,
            Self::Mul => left * right,
            Self::Div => left / right,
        });
        result
            .filter(|result| result.is_finite())
            .map(Value::Float)
            .ok_or_else(|| failed("the result is too large for a Float"))
    }
}
