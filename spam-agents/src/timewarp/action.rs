//! What a host does to its world.

use serde::{Deserialize, Serialize};
use spam_core::{Time, Value};

/// What an event does. An actuator goes by its place among the world's [`actuators`](spam_core::Simulation::actuators).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Action {
    /// The host writes this value from now on.
    Write(usize, Value),
    /// Its writer closes.
    Release(usize),
    /// It sends an event with this timestamp to an input of events.
    Send(usize, Time, Value),
    /// It departs, and all its writers close.
    Leave,
}

impl Action {
    pub(super) fn actuator(&self) -> Option<usize> {
        if let Self::Write(place, _) | Self::Release(place) | Self::Send(place, ..) = self {
            Some(*place)
        } else {
            None
        }
    }
}
