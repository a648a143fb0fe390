//! How a person is to edit an actuator.

use serde::Deserialize;

use crate::value::{Type, Value};

/// An editor that suits an actuator better than the one for its type. Like a range, it is only a hint.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub enum Editor {
    /// One of these named values. This serves a [type of your own](crate::Custom) too.
    Choice(Vec<(String, Value)>),
    /// For a real: a knob that makes one turn over its range, or over 2π.
    Dial,
    /// For a vector of two: a point in the square of its range, or of −1 to 1.
    Pad,
    /// One that the application knows by this name.
    Custom(String),
}

impl Editor {
    /// Whether it can edit values of this type.
    pub fn fits(&self, ty: &Type) -> bool {
        match self {
            Self::Choice(choices) => !choices.is_empty() && choices.iter().all(|(_, value)| value.is(ty)),
            Self::Dial => *ty == Type::Real,
            Self::Pad => *ty == Type::Vector(2),
            Self::Custom(_) => true,
        }
    }
}
