//! A value and nothing else.

use serde::Deserialize;
use spam_core::{Agent, Data, Declare, Value};

/// Holds a value of any type in its actuator `value`, and keeps what is written to it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variable {
    #[serde(default = "zero")]
    value: Value,
    #[serde(default)]
    unit: String,
}

fn zero() -> Value {
    Value::Real(0.0)
}

impl Variable {
    /// A variable with this first value, which also fixes its type.
    pub fn new(value: impl Data) -> Self {
        Self { value: value.to_value(), unit: String::new() }
    }

    /// Gives it a unit.
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), ..self }
    }
}

impl Agent for Variable {
    fn declare(&self, d: &mut Declare<Self>) {
        d.variable("value", self.value.clone()).unit(&self.unit).about("the last value written");
        d.stateless();
    }
}
