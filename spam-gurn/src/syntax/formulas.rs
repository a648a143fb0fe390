//! Formulas of a scene's parameters, in the place of a value.

use spam_core::{Constants, Value};

use super::{Bracket, Entry, Group, Item, Shape};
use crate::report::{Diagnostic, Span};

/// What is wanted at an item's place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    /// So any text is a formula.
    Number,
    /// Text may be that too, so only one that names a parameter is a formula.
    Anything,
    /// Only a parameter's bare name stands for one.
    Text,
}

impl Item {
    /// Its value as an item, if it is a formula.
    pub(super) fn evaluated(&self, constants: &Constants, wanted: Wanted) -> Result<Option<Self>, Diagnostic> {
        let value = match &self.shape {
            Shape::Word(name) => constants.get(name).cloned(),
            Shape::Text(text)
                if wanted == Wanted::Number || (wanted == Wanted::Anything && constants.is_formula(text)) =>
            {
                Some(constants.evaluate(text).map_err(|cause| Diagnostic::error(cause).at(self.span))?)
            }
            _ => None,
        };
        Ok(value.map(|value| match value {
            Value::Integer(whole) if wanted == Wanted::Number => {
                Self { span: self.span, shape: Shape::Number(whole.to_string().into()) }
            }
            _ => Self::of_value(&value, self.span),
        }))
    }

    fn of_value(value: &Value, span: Span) -> Self {
        let item = |shape| Self { span, shape };
        let real = |real: &f64| item(Shape::Number(format!("{real:?}").into()));
        let group = |name: Option<&str>, bracket, entries| {
            item(Shape::Group(Group { name: name.map(Into::into), name_offset: None, bracket, entries }))
        };
        let list = |values: Vec<Self>| {
            group(None, Bracket::Square, values.into_iter().map(|value| Entry { key: None, value }).collect())
        };
        match value {
            Value::Real(own) => real(own),
            Value::Flag(flag) => item(Shape::Word(flag.to_string().into())),
            Value::Text(text) => item(Shape::Text((**text).into())),
            Value::Integer(whole) => group(
                Some("Int"),
                Bracket::Round,
                vec![Entry { key: None, value: item(Shape::Number(whole.to_string().into())) }],
            ),
            Value::Matrix(matrix) => list(matrix.rows().map(|row| list(row.iter().map(real).collect())).collect()),
            Value::Rotation(rotation) => {
                let field = |(name, part): (&str, &f64)| Entry {
                    key: Some(Box::new(item(Shape::Word(name.into())))),
                    value: real(part),
                };
                group(
                    Some("Quat"),
                    Bracket::Round,
                    ["w", "x", "y", "z"].into_iter().zip(rotation.wxyz()).map(field).collect(),
                )
            }
            _ => list(value.components().iter().map(real).collect()),
        }
    }
}
