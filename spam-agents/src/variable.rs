//! A value and nothing else.

use std::ops::RangeInclusive;

use serde::Deserialize;
use spam_core::{Agent, Data, Declare, Editor, Value};

use crate::typed::range_fault;

/// Holds a value of any type in its actuator `value`, and keeps what is written to it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Variable {
    value: Value,
    unit: String,
    range: Option<(f64, f64)>,
    editor: Option<Editor>,
}

impl Variable {
    /// A variable with this first value, which also fixes its type.
    pub fn new(value: impl Data) -> Self {
        Self { value: value.to_value(), ..Self::default() }
    }

    /// Gives it a unit.
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), ..self }
    }

    /// Gives it a usual range, for editors.
    pub fn range(self, range: RangeInclusive<f64>) -> Self {
        Self { range: Some(range.into_inner()), ..self }
    }

    /// Says how a person is to edit it.
    pub fn editor(self, editor: Editor) -> Self {
        Self { editor: Some(editor), ..self }
    }
}

impl Agent for Variable {
    fn declare(&self, d: &mut Declare<Self>) {
        if let Some(cause) = self.range.and_then(range_fault) {
            d.refuse("range", cause);
        }
        if self.editor.as_ref().is_some_and(|editor| !editor.fits(&self.value.ty())) {
            d.refuse("editor", format_args!("it does not fit type {}", self.value.ty()));
        }
        let terms = d.variable("value", self.value.clone()).unit(&self.unit).about("the last value written");
        let terms = self.range.into_iter().fold(terms, |terms, (low, high)| terms.range(low..=high));
        self.editor.iter().fold(terms, |terms, editor| terms.editor(editor.clone()));
        d.stateless();
    }
}
