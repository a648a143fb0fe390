//! Agents whose formulas see a scene's parameters.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use spam_core::{AgentError, AnyAgent, Constants};

/// An agent as a scene writes it, before it knows the scene's parameters and its seed.
pub trait AgentSpec: DeserializeOwned {
    /// Its random numbers follow from the seed of the `constants` and from its `name`.
    fn build(self, constants: &Arc<Constants>, name: &str) -> Result<AnyAgent, AgentError>;
}
