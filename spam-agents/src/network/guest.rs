//! What a real network needs of a host besides its packets.
//!
//! On a simulated network all hosts share one clock, and start and stop with it. In separate processes they must be
//! told when to start and with whom, and must stay past the stop until nothing is under way.

use std::collections::BTreeSet;

use spam_core::{AgentError, Time};

use super::{Name, Presence, Protocol, Socket};

/// How a host is known to other processes.
pub(crate) struct Card {
    pub(crate) group: Name,
    /// Only hosts with the same can talk.
    pub(crate) protocol: Protocol,
    /// Whether it is a member from the world's start, if it is there by then.
    pub(crate) founds: bool,
    /// How long its peers may be silent.
    pub(crate) horizon: Time,
}

pub(crate) enum Admission {
    /// It is to be offline, and to forget any life that it has had.
    Held,
    /// It starts with the world, which these hosts found.
    AtStart(BTreeSet<Name>),
    Late,
}

impl Presence {
    /// Whatever the admission, the host starts afresh.
    pub(crate) fn admit(&mut self, admission: &Admission) {
        (self.is_held, self.is_running) = (matches!(admission, Admission::Held), false);
    }
}

/// A host. The defaults suit one that has no members, and promises no delivery.
pub(crate) trait Guest {
    /// For after it has started.
    fn card(&self) -> Card;

    fn socket(&mut self) -> &mut Socket;

    fn admit(&mut self, _: &Admission) {}

    /// Reads and writes packets after the run's `stop`, and brings its outputs up to what they say of the time before.
    /// Says whether nothing is outstanding.
    fn wind_up(&mut self, _stop: Time, _now: Time, _warnings: &mut Vec<String>) -> Result<bool, AgentError> {
        Ok(true)
    }

    /// Sends its last packets.
    fn leave(&mut self, _now: Time) {}
}
