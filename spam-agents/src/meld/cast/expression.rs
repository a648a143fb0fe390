//! What nets compute with.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use spam_core::{Data, Value};

/// A formula, a constant, or Rust code. In a file, text is a formula and any other value a constant.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Value")]
pub struct Expression(pub(crate) Source);

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Formula(String),
    Constant(Value),
    Rust(Vec<String>, Function),
}

#[derive(Clone)]
pub(crate) struct Function(pub(crate) Arc<Code>);

type Code = dyn Fn(&[Value]) -> Value + Send + Sync;

/// By variable. All are computed first, and then set together.
pub(crate) type Assignments = BTreeMap<String, Expression>;

impl Expression {
    /// A pure function of the variables that it `reads`, which may be `t`, `dt` and `random` too.
    /// It is first called with samples, to find the type that it gives.
    ///
    /// Hosts cannot tell one function from another, so give those with other code another [edition](crate::Meld::edition).
    pub fn rust<S: Into<String>, T: Data>(
        reads: impl IntoIterator<Item = S>,
        function: impl Fn(&[Value]) -> T + Send + Sync + 'static,
    ) -> Self {
        let function = Function(Arc::new(move |values| function(values).to_value()));
        Self(Source::Rust(reads.into_iter().map(Into::into).collect(), function))
    }
}

impl From<Value> for Expression {
    fn from(value: Value) -> Self {
        Self(if let Value::Text(text) = value { Source::Formula(text.to_string()) } else { Source::Constant(value) })
    }
}

impl From<&str> for Expression {
    fn from(formula: &str) -> Self {
        Self(Source::Formula(formula.into()))
    }
}

impl From<f64> for Expression {
    fn from(constant: f64) -> Self {
        Value::Real(constant).into()
    }
}

impl From<bool> for Expression {
    fn from(constant: bool) -> Self {
        Value::Flag(constant).into()
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Function")
    }
}
