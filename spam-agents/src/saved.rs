//! Reading an agent's saved state, which may be of an agent with other parameters.

use serde::Deserialize;
use spam_core::{AgentError, Value};

/// Decodes a saved state, which must take up all the bytes.
pub(crate) fn read<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, AgentError> {
    match read_part(bytes)? {
        (saved, []) => Ok(saved),
        _ => Err(damaged()),
    }
}

/// Decodes the first part of one, and gives the rest.
pub(crate) fn read_part<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8]), AgentError> {
    postcard::take_from_bytes(bytes).map_err(|_| damaged())
}

fn damaged() -> AgentError {
    AgentError::new("its saved state is damaged, or of another kind of agent")
}

/// Fails unless the saved state `fits` the agent's parameters.
pub(crate) fn require(fits: bool) -> Result<(), AgentError> {
    if fits { Ok(()) } else { Err(AgentError::new("its saved state does not fit its parameters")) }
}

/// Whether there is one value for each of the `samples`, of the same type.
pub(crate) fn are_like<'a>(
    values: impl IntoIterator<Item = &'a Value, IntoIter: ExactSizeIterator>,
    samples: &[Value],
) -> bool {
    let values = values.into_iter();
    values.len() == samples.len() && values.zip(samples).all(|(value, sample)| value.is(&sample.ty()))
}

/// The place in an agent's saved bytes where formats 1 and 2 have its solver's step. It is neither read nor filled.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct SolverStep(f64, Option<f64>, u32);
