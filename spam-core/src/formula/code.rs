//! What a formula is parsed into.

use super::functions::Function;
use crate::error::AgentError;
use crate::value::{Type, Value};

#[derive(Clone, Debug)]
pub(super) enum Op {
    Constant(Value),
    Variable(usize),
    Time,
    Length,
    /// Replaces that many values on the stack with the function's result.
    Apply(&'static Function, usize),
    Component(Component),
}

/// A component chosen when the formula is parsed, so that a wrong one is a type error.
#[derive(Clone, Copy, Debug)]
pub(super) enum Component {
    Index(usize),
    Letter(char),
}

impl Component {
    /// Its place among those of a value of this type, if such a value has any.
    pub(super) fn index(self, ty: &Type) -> Option<usize> {
        match (self, ty) {
            (Self::Index(index), Type::Vector(_) | Type::Rotation) => Some(index),
            (Self::Letter(letter), Type::Vector(_)) => "xyzw".find(letter),
            (Self::Letter(letter), Type::Rotation) => "wxyz".find(letter),
            _ => None,
        }
    }

    pub(super) fn of(self, value: &Value) -> Result<Value, AgentError> {
        let index = self.index(&value.ty());
        let component = index.and_then(|index| value.components().get(index)).ok_or_else(|| match self {
            Self::Index(index) => format!("a value of type {} has no component [{index}]", value.ty()),
            Self::Letter(letter) => format!("a value of type {} has no component .{letter}", value.ty()),
        });
        component.map(|&real| Value::Real(real)).map_err(AgentError::new)
    }
}
