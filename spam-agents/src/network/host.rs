//! What a real network needs of a host besides its packets.

use std::collections::BTreeSet;
use std::fmt;

use spam_core::{AgentError, Time};

use super::Socket;

/// A host, as a network between processes sees it. The agent [offers](spam_core::Declare::offer) this.
///
/// On a simulated network all hosts share one clock, and start and stop with it. In separate processes they must be
/// told when to start and with whom, and must stay past the stop until nothing is under way.
/// The defaults suit a host that has no members, and promises no delivery.
pub trait Host {
    /// How the host is known to other processes. It is called after the agent has started.
    fn card(&self) -> Card;

    /// Its end of the network.
    fn socket(&mut self) -> &mut Socket;

    /// Says how it is to start. A host that goes on from a checkpoint, with its peers of that instant, gets no such call.
    fn admit(&mut self, admission: &Admission, turn: &mut Turn) -> Result<(), AgentError> {
        let _ = (admission, turn);
        Ok(())
    }

    /// Called between cycles for as long as its process is more than its [horizon](Card::horizon) behind the shared time, as
    /// after a freeze. Its peers may have gone on without it.
    fn fall_behind(&mut self) {}

    /// Reads and writes packets after the run has stopped, and brings its outputs up to what they say of the time before.
    /// It is called again and again, for as long as it or a peer [stays](Turn::stay).
    fn wind_up(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        let _ = turn;
        Ok(())
    }

    /// Sends its last packets.
    fn leave(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        let _ = turn;
        Ok(())
    }
}

/// One call of a [`Host`], between cycles or after the last.
#[derive(Clone, Debug)]
pub struct Turn {
    time: Time,
    now: Time,
    origin: Time,
    stays: bool,
    warnings: Vec<String>,
}

/// For the host.
impl Turn {
    /// The instant at which its simulation stands.
    pub fn time(&self) -> Time {
        self.time
    }

    /// The time that the processes share, which goes on after the stop.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The instant at which that time started. It is the same for all processes.
    pub fn origin(&self) -> Time {
        self.origin
    }

    /// Says that something is outstanding.
    pub fn stay(&mut self) {
        self.stays = true;
    }

    /// Warns the user, under the host's name.
    pub fn warn(&mut self, text: impl fmt::Display) {
        self.warnings.push(text.to_string());
    }
}

/// For the [conductor](super::Conductor).
impl Turn {
    /// With this [`time`](Self::time), [`now`](Self::now) and [`origin`](Self::origin).
    pub fn new(time: Time, now: Time, origin: Time) -> Self {
        Self { time, now, origin, stays: false, warnings: Vec::new() }
    }

    /// Whether the host has said that it [stays](Self::stay).
    pub fn is_staying(&self) -> bool {
        self.stays
    }

    /// What it has warned of.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// How a [`Host`] is known to other processes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Card {
    /// Hosts of one group see each other.
    pub group: String,
    /// Hosts of one group and one identity share a world. A host of another identity is reported, and not heard.
    pub identity: u64,
    /// Whether it is a member from the world's start, if it is there by then.
    pub founds: bool,
    /// How long its peers may be silent.
    pub horizon: Time,
}

impl Card {
    /// The card of a host that founds nothing, and waits for nobody.
    pub fn new(group: impl Into<String>, identity: u64) -> Self {
        Self { group: group.into(), identity, founds: false, horizon: Time::FOREVER }
    }
}

/// How a [`Host`] is to start. A host may ignore a way that it does not know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Admission {
    /// Afresh and with the world, which these hosts found.
    AtStart(BTreeSet<String>),
    /// Not yet. The host is to forget its state, and be offline while its process catches up with the shared time.
    Held,
    /// After `Held`: afresh, in a world that is running already.
    Late,
    /// From a checkpoint that its peers have left behind. Nobody hears it while its process catches up.
    Behind,
    /// After `Behind`: with its saved world, which may be the only copy left, or may have been overtaken.
    CaughtUp,
}
