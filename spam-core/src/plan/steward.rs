//! A steward in the plan.

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{ActuatorId, AgentId, NodeId};
use crate::agent::{Actuator, Feed, Origin};
use crate::graph::Part;
use crate::steward::{Resolve, StewardSettings, Unwritten, Visible};
use crate::storage::{Shared, kept_apart};
use crate::time::{Clock, Interval, Time, Windows};

pub(crate) struct Steward {
    pub(crate) name: SmolStr,
    pub(crate) actuator: Actuator,
    /// A sink's weight and priority have none.
    pub(crate) agent: Option<AgentId>,
    /// Sinks.
    pub(crate) writers: SmallVec<[NodeId; 4]>,
    pub(crate) wire: Option<Wire>,
    pub(super) duties: Shared<Duties>,
}

kept_apart!(Steward, duties: Duties);

/// What the stewards of equal actuators have in common, if they are used alike.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Duties {
    /// Among its agent's actuators.
    pub(crate) position: usize,
    pub(crate) settings: StewardSettings,
    pub(crate) settings_part: Option<Part>,
    /// Whether overlapping claims go to its agent unresolved.
    pub(crate) forwards: bool,
    /// How many samples its forecasts use; 0 if they only hold its committed value.
    pub(crate) history: usize,
    /// Whether an algebraic loop reads its previous value.
    pub(crate) lags: bool,
    /// Whose declared value that is at the start, if not its own.
    pub(crate) first_guess: Option<ActuatorId>,
    /// When a loop can read either. At other times neither is kept, since that would resolve conflicts unread.
    pub(crate) looped: Windows,
    /// Where its last value is remembered, so that a course is not computed once per reader.
    pub(crate) memo: Option<usize>,
    pub(crate) held: Option<Held>,
    /// Whether it is optional, and [unused](super::unused).
    pub(crate) is_unused: bool,
    /// Whether it is computed only when it is read, and not at each settled instant.
    pub(crate) is_lazy: bool,
    /// When nodes read its course, if not always. A wire that goes by its track does not count.
    pub(crate) gated_reads: Option<Windows>,
    /// Whether it has such a wire besides.
    pub(crate) is_wired: bool,
    /// Its place among the stewards that have many writers which can close.
    pub(crate) crowd: Option<usize>,
}

/// Of an actuator that is [held](super::held).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Held {
    /// The source of the link that writes it, if one does.
    pub(crate) source: Option<NodeId>,
    /// How many links lie between it and an actuator that nothing writes.
    pub(super) depth: usize,
}

/// The [wire](super::wires) that writes an actuator.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wire {
    /// The link's source node, by which it is known whether the read is forecast.
    pub(crate) node: NodeId,
    pub(crate) from: ActuatorId,
    /// Whether the source's track has all there is to know of it.
    pub(crate) has_track: bool,
    /// Whether a cycle starts with the source's committed value, and the source tells whether it jumps later.
    pub(crate) is_foreseen: bool,
}

impl Steward {
    /// Its agent, and its position there.
    #[inline]
    pub(crate) fn owner(&self) -> Option<(AgentId, usize)> {
        self.agent.map(|agent| (agent, self.position))
    }

    /// Whether its agent gives its value only when the application asks for it.
    pub(crate) fn is_on_demand(&self) -> bool {
        self.is_unused && self.actuator.is_tracked()
    }

    /// Whether its track is all that it has, unless the outside writes it.
    pub(crate) fn is_plain_track(&self) -> bool {
        self.actuator.is_tracked() && self.writers.is_empty() && !self.actuator.events && !self.actuator.is_proxy
    }

    /// Whether it is an input with a field.
    pub(crate) fn is_loaded_input(&self) -> bool {
        self.actuator.is_loaded() && !self.actuator.is_tracked()
    }

    /// Where its agent finds its value while nothing but a wire writes it.
    pub(crate) fn unclaimed_feed(&self) -> Feed {
        match self.wire {
            Some(wire) if wire.is_foreseen => Feed::Wire(wire.from.index() as u32),
            Some(_) => Feed::Course,
            None if self.is_loaded_input() => Feed::Own,
            None => Feed::Field,
        }
    }

    /// Whether its value is taken from a field after each step.
    pub(crate) fn is_taken(&self) -> bool {
        self.actuator.is_tracked() && !self.is_unused
    }

    pub(crate) fn resets(&self) -> bool {
        self.settings.unwritten.map_or(self.actuator.resets, |unwritten| unwritten == Unwritten::Reset)
    }

    pub(crate) fn keeps(&self) -> bool {
        matches!(self.actuator.origin, Origin::Steward) && !self.resets() && !self.actuator.events
    }

    /// Whether readers get the committed value throughout a cycle.
    pub(crate) fn shows_committed(&self) -> bool {
        !self.actuator.events && (self.actuator.delayed || self.settings.visible == Visible::AtCommit)
    }

    /// Whether a loop may come to use the value of the instant `now`.
    pub(crate) fn is_wanted(&self, now: Time, clock: &Clock) -> bool {
        let ahead = (clock.step().length() + Time::TICK) * self.history.max(1) as i64;
        self.looped.meet(Interval::new(now, now + ahead + Time::TICK))
    }

    /// Whether its resolver may be slow, or a person.
    pub(crate) fn consults(&self) -> bool {
        matches!(self.settings.resolve, Some(Resolve::Ask | Resolve::Custom(_)))
    }

    pub(crate) fn blends(&self) -> bool {
        matches!(self.settings.resolve, Some(Resolve::Blend))
    }
}
