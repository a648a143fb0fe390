//! What a formula is parsed into.

use std::ops::Range;
use std::sync::Arc;

use super::functions::Function;
use super::lookup::LookupTable;
use super::random::{Distribution, Seed};
use crate::error::AgentError;
use crate::tape::{pack, width};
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
    /// Replaces its arguments likewise.
    Lookup(Arc<LookupTable>),
    /// A new random number at each instant. It is `is_placed` once its seed is its own.
    Draw {
        distribution: Distribution,
        seed: Seed,
        is_placed: bool,
    },
}

/// A component chosen when the formula is parsed, so that a wrong one is a type error.
#[derive(Clone, Copy, Debug)]
pub(super) enum Component {
    Index(usize),
    Letter(char),
}

impl Component {
    /// Its type and its places among the components of a value of this type, if such a value has it. That of a matrix is a row.
    pub(super) fn within(self, ty: &Type) -> Option<(Type, Range<usize>)> {
        let (index, own) = match (self, ty) {
            (Self::Index(index), Type::Vector(_) | Type::Rotation) => (index, Type::Real),
            (Self::Index(index), &Type::Matrix(_, columns)) => (index, Type::Vector(columns as usize)),
            (Self::Letter(letter), Type::Vector(_)) => ("xyzw".find(letter)?, Type::Real),
            (Self::Letter(letter), Type::Rotation) => ("wxyz".find(letter)?, Type::Real),
            _ => return None,
        };
        let count = width(&own);
        (index < width(ty) / count).then(|| (own, index * count..(index + 1) * count))
    }

    pub(super) fn of(self, value: &Value) -> Result<Value, AgentError> {
        let (ty, places) = self.within(&value.ty()).ok_or_else(|| match self {
            Self::Index(index) => {
                AgentError::new(format_args!("a value of type {} has no component [{index}]", value.ty()))
            }
            Self::Letter(letter) => {
                AgentError::new(format_args!("a value of type {} has no component .{letter}", value.ty()))
            }
        })?;
        Ok(pack(&ty, value.components()[places].iter().copied(), &[]))
    }
}
