//! The library's own transformers.

use spam_core::{AgentError, Call, Node, Transformer, Type, Value};

type Applied = Result<Value, AgentError>;

struct Rule<T, F> {
    label: String,
    typed: T,
    apply: F,
}

impl<T, F> Transformer for Rule<T, F>
where
    T: Fn(&[Type]) -> Result<Type, AgentError> + Send + Sync + 'static,
    F: Fn(&Call<'_>) -> Applied + Send + Sync + 'static,
{
    fn output_type(&self, inputs: &[Type]) -> Result<Type, AgentError> {
        (self.typed)(inputs)
    }

    fn apply(&self, call: &Call<'_>) -> Applied {
        (self.apply)(call)
    }

    fn describe(&self) -> String {
        self.label.clone()
    }
}

/// A node that checks its inputs' types with `typed`. It may use the call's time only if an input is a course.
pub(super) fn checked<S: Into<String>>(
    label: impl Into<String>,
    inputs: impl IntoIterator<Item = S>,
    typed: impl Fn(&[Type]) -> Result<Type, AgentError> + Send + Sync + 'static,
    apply: impl Fn(&Call<'_>) -> Applied + Send + Sync + 'static,
) -> Node {
    Node::transform(inputs, Rule { label: label.into(), typed, apply })
}

/// The same, for inputs whose types the library knows.
pub(super) fn rule<S: Into<String>>(
    label: impl Into<String>,
    inputs: impl IntoIterator<Item = S>,
    ty: Type,
    apply: impl Fn(&Call<'_>) -> Applied + Send + Sync + 'static,
) -> Node {
    checked(label, inputs, move |_| Ok(ty.clone()), apply)
}

/// For a first input that must be a real.
pub(super) fn from_real(ty: Type) -> impl Fn(&[Type]) -> Result<Type, AgentError> {
    move |inputs| {
        if inputs[0] == Type::Real {
            Ok(ty.clone())
        } else {
            Err(AgentError::new(format_args!("it needs a real, and gets type {}", inputs[0])))
        }
    }
}

pub(super) fn require(holds: bool, parameter: &str, cause: &str) -> Result<(), AgentError> {
    holds.then_some(()).ok_or_else(|| AgentError::parameter(parameter, cause))
}
