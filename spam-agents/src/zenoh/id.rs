//! The ids of worlds and participants.

use std::fmt;

use serde::{Deserialize, Serialize};
use spam_core::AgentError;

use crate::network::{Card, digest};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Id(pub(super) u64);

/// A hash of all that hosts must have in common.
pub(super) type World = Id;

/// Identifies one session of one process. A time base has the id of the participant that founded it.
pub(super) type ParticipantId = Id;

impl Id {
    /// It comes from the operating system. A seeded generator could give two processes one id, and each would then take the
    /// other's tokens for its own.
    pub(super) fn random() -> Result<Self, AgentError> {
        getrandom::u64().map(Self).map_err(AgentError::new)
    }

    pub(super) fn of_world(card: &Card) -> Self {
        Self(digest(&[card.group.as_bytes(), &card.identity.to_le_bytes()].concat()))
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        u64::from_str_radix(text, 16).ok().map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
