//! What a host does to its world.

use serde::{Deserialize, Serialize};
use spam_core::{Time, Value};

/// What an event does. An actuator goes by its place among the world's [`actuators`](spam_core::Simulation::actuators).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Action {
    // Append only: packets and checkpoints hold the index of a variant.
    /// The host writes a value from now on.
    #[non_exhaustive]
    Write {
        /// The actuator's place.
        place: usize,
        /// What it writes.
        value: Value,
    },
    /// The host stops writing an actuator.
    #[non_exhaustive]
    Release {
        /// The actuator's place.
        place: usize,
    },
    /// The host sends an event to an input of events.
    #[non_exhaustive]
    Send {
        /// The actuator's place.
        place: usize,
        /// The event's timestamp.
        time: Time,
        /// What it carries.
        value: Value,
    },
    /// The host departs, and all its writers close.
    Leave,
}

impl Action {
    /// A [`Write`](Self::Write) to the actuator at `place`.
    pub fn write(place: usize, value: Value) -> Self {
        Self::Write { place, value }
    }

    /// A [`Release`](Self::Release) of the actuator at `place`.
    pub fn release(place: usize) -> Self {
        Self::Release { place }
    }

    /// A [`Send`](Self::Send) to the input at `place`.
    pub fn send(place: usize, time: Time, value: Value) -> Self {
        Self::Send { place, time, value }
    }

    pub(super) fn actuator(&self) -> Option<usize> {
        match self {
            Self::Write { place, .. } | Self::Release { place } | Self::Send { place, .. } => Some(*place),
            Self::Leave => None,
        }
    }
}
