//! The events of a host's `reports` output.

use std::fmt;

use serde::{Deserialize, Serialize};
use spam_core::{Custom, Time, Value};

use super::view::MAX_MEMBERS;
use crate::network::foreign;

/// An event of a host's actuator `reports`. All but a join are [warnings](spam_core::Simulation::take_warnings) too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Report {
    // Append only: a checkpoint holds the index of a variant.
    /// This host, which may be the one that reports, is a member from this time on.
    #[non_exhaustive]
    Joined {
        /// The member.
        host: String,
        /// In the world.
        time: Time,
    },
    /// This host has no events from this time on. It may be running on without the others.
    #[non_exhaustive]
    Dropped {
        /// The member until then.
        host: String,
        /// In the world.
        time: Time,
    },
    /// This host has left its own history for that of another's side.
    #[non_exhaustive]
    GaveWay {
        /// The host whose world it has taken over.
        host: String,
    },
    /// One of this host's own events will not be part of the world.
    Rejected(Happening),
    /// An event that this host had confirmed, its own or another's, is not in the history that it has given way to.
    Lost(Happening),
    /// An event that has left a `confirmed` output has not happened in the history that this host has given way to.
    Withdrawn(Happening),
    /// The histories diverged so long ago that the losses before this time cannot be listed.
    #[non_exhaustive]
    Forgotten {
        /// In the world.
        time: Time,
    },
    /// At this time another host's confirmed state differed from this one's, first in this agent.
    #[non_exhaustive]
    Differs {
        /// The other host.
        host: String,
        /// The first time at which they were compared and differed.
        time: Time,
        /// The first agent that differed, in order of name.
        agent: String,
    },
    /// A host of another version of the packets, or of another world, was not let in.
    #[non_exhaustive]
    Refused {
        /// The version of its packets, if that is what differs.
        version: Option<u8>,
    },
    /// The world is too large to be sent to this host.
    #[non_exhaustive]
    TooLarge {
        /// The host that has asked to join.
        host: String,
    },
    /// The world has no room for this host as a member.
    #[non_exhaustive]
    Full {
        /// The host that has asked to join.
        host: String,
    },
    /// Packets of this host are dropped, since they are more than a horizon late or early.
    #[non_exhaustive]
    Untimely {
        /// Their sender.
        host: String,
    },
    /// This observer has lost track of the members, and will catch up from a snapshot.
    #[default]
    Adrift,
}

/// An event in a [`Report`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Happening {
    /// When it was to happen in the world.
    pub time: Time,
    /// Whose it is. An event out of the world is nobody's.
    pub host: Option<String>,
    /// The world's actuator.
    pub actuator: String,
    /// None for a writer's closing.
    pub value: Option<Value>,
}

impl Custom for Report {
    const NAME: &str = "Report";
}

impl fmt::Display for Happening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "{:.60} on `{}`", value.to_string(), self.actuator)?,
            None => write!(f, "the release of `{}`", self.actuator)?,
        }
        self.host.iter().try_for_each(|host| write!(f, " by `{host}`"))?;
        write!(f, " at {}", self.time)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Joined { host, time } => write!(f, "`{host}` is a member from {time} on"),
            Self::Dropped { host, time } => {
                write!(
                    f,
                    "`{host}` is dropped from {time} on; if it is still running, its world now differs from this one"
                )
            }
            Self::GaveWay { host } => write!(f, "it was cut off from `{host}`, and has taken over that side's world"),
            Self::Rejected(event) => write!(f, "this event was not accepted: {event}"),
            Self::Lost(event) => write!(f, "this confirmed event is lost: {event}"),
            Self::Withdrawn(event) => write!(f, "this confirmed effect is withdrawn: {event}"),
            Self::Forgotten { time } => write!(f, "confirmed events from before {time} may be lost too"),
            Self::Differs { host, time, agent } => {
                write!(f, "its confirmed world differs from that of `{host}` at {time}, first in agent `{agent}`")
            }
            Self::Refused { version } => write!(f, "a host with {} is refused", foreign(*version)),
            Self::TooLarge { host } => write!(f, "the world is too large to be sent to `{host}`"),
            Self::Full { host } => write!(f, "`{host}` cannot join, since the world has {MAX_MEMBERS} members"),
            Self::Untimely { host } => write!(
                f,
                "packets of `{host}` are more than a horizon late or early; all hosts need one horizon, \
                 which is longer than the network's delay and the scene's cycle together"
            ),
            Self::Adrift => f.write_str("it has lost track of the members, and waits for a snapshot"),
        }
    }
}
