//! An output that is computed by a closure, whenever it is read.

use spam_core::{AgentError, Call, Transformer, Type, Value};

/// The type of its results, and the function that gives them.
pub(crate) struct Derived<F>(Type, F);

impl<F: Fn(&Call<'_>) -> Result<Value, AgentError> + Send + Sync + 'static> Derived<F> {
    pub(crate) fn new(ty: Type, function: F) -> Self {
        Self(ty, function)
    }
}

impl<F: Fn(&Call<'_>) -> Result<Value, AgentError> + Send + Sync + 'static> Transformer for Derived<F> {
    fn output_type(&self, _: &[Type]) -> Result<Type, AgentError> {
        Ok(self.0.clone())
    }

    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        self.1(call)
    }
}
