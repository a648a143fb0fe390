//! The library's own transformers.

use spam_core::{AgentError, Call, Node, Transformer, Type, Value};

type Applied = Result<Value, AgentError>;

struct ClosureTransformer<T, F> {
    label: String,
    typed: T,
    apply: F,
    is_monotonic: bool,
}

impl<T, F> Transformer for ClosureTransformer<T, F>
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

    fn is_monotonic(&self) -> bool {
        self.is_monotonic
    }

    fn describe(&self) -> String {
        self.label.clone()
    }
}

/// A node that checks its inputs' types with `typed`. It may use the call's time only if an input is a course.
pub(super) fn checked_transform<S: Into<String>>(
    label: impl Into<String>,
    inputs: impl IntoIterator<Item = S>,
    typed: impl Fn(&[Type]) -> Result<Type, AgentError> + Send + Sync + 'static,
    apply: impl Fn(&Call<'_>) -> Applied + Send + Sync + 'static,
) -> Node {
    Node::transform(inputs, ClosureTransformer { label: label.into(), typed, apply, is_monotonic: false })
}

/// A node that gives the type `ty`, from inputs whose types need no check.
pub(super) fn transform<S: Into<String>>(
    label: impl Into<String>,
    inputs: impl IntoIterator<Item = S>,
    ty: Type,
    apply: impl Fn(&Call<'_>) -> Applied + Send + Sync + 'static,
) -> Node {
    checked_transform(label, inputs, move |_| Ok(ty.clone()), apply)
}

/// The same, for a result that is [monotonic](Transformer::is_monotonic) in its one input.
pub(super) fn monotonic(
    label: impl Into<String>,
    input: &str,
    ty: Type,
    apply: impl Fn(&Call<'_>) -> Applied + Send + Sync + 'static,
) -> Node {
    let typed = move |_: &[Type]| Ok(ty.clone());
    Node::transform([input], ClosureTransformer { label: label.into(), typed, apply, is_monotonic: true })
}

/// A type check that needs a real as the first input, and gives `ty`.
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
