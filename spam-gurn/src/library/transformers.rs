//! The library's own transformers.

use spam_core::{AgentError, Call, Node, Transformer, Type, Value};

use super::Site;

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

/// A node whose tokens are cut wherever a component of the node `course` crosses one of `levels`. What
/// has it as an input is cut there too, so that a solver ends a step on each corner.
pub(super) fn corners(site: &mut Site<'_>, course: &str, levels: Vec<f64>) -> String {
    let region = transform("between which levels", [course], Type::Integer, move |call| {
        let below = |x: &f64| levels.partition_point(|level| level <= x) as i64;
        let regions = call.inputs()[0].components().iter().map(below);
        Ok(Value::Integer(
            regions.fold(0, |all, region| all.wrapping_mul(levels.len() as i64 + 1).wrapping_add(region)),
        ))
    });
    let region = site.node("region", region);
    site.node("corners", Node::splitter_on_change(region))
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
