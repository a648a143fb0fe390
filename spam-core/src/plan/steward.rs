//! A steward in the plan.

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::ids::{ActuatorId, AgentId, BlockId, NodeId};
use crate::agent::{Actuator, Origin, Usage};
use crate::error::{AgentError, Culprit, Error, guarded};
use crate::graph::Part;
use crate::steward::{Resolve, StewardSettings, Unwritten, Visible};
use crate::storage::{Sparse, blank};
use crate::time::{Clock, Interval, Moment, Time, Windows};
use crate::transformer::Call;
use crate::value::{Value, checked};

#[derive(Clone)]
pub(crate) struct StewardPlan {
    pub(crate) name: SmolStr,
    pub(crate) actuator: Actuator,
    /// A sink's weight and priority have none.
    pub(crate) agent: Option<AgentId>,
    /// Among its agent's actuators.
    pub(crate) position: u32,
    /// The sinks that write it.
    pub(crate) writers: SmallVec<[NodeId; 4]>,
    pub(crate) settings: Sparse<StewardSettings>,
    pub(crate) settings_part: Option<Part>,
    /// Whether overlapping claims go to its agent unresolved.
    pub(crate) forwards: bool,
    /// Whether a system can compute what is written to it.
    pub(crate) is_inlined: bool,
    /// Whether a system gives it its value, and so takes its writes into account.
    pub(crate) is_integrated: bool,
    /// What an outer graph does with it.
    pub(crate) outer: Usage,
    pub(crate) looping: Sparse<LoopUse>,
    pub(crate) demand: Demand,
}

/// What a steward keeps for the loops that read it.
#[derive(Clone, Default)]
pub(crate) struct LoopUse {
    /// How many samples its forecasts use; 0 if they only hold its committed value.
    pub(crate) history: usize,
    /// Whether an algebraic loop reads its previous value.
    pub(crate) keeps_previous: bool,
    /// The actuator whose declared value is the first previous value, if not this one.
    pub(crate) first_guess: Option<ActuatorId>,
    /// When a loop can read the history or the previous value. Neither is kept at other times, since that would resolve
    /// conflicts which nobody reads.
    pub(crate) windows: Windows,
}

blank!(LoopUse);

/// What its consumers need of an actuator besides its value at settled instants, and what can be left out.
#[derive(Clone, Default)]
pub(crate) struct Demand {
    /// Whether something other than a node or an agent reads its course: the recorder, a stop, or an outer graph.
    pub(crate) needs_course: bool,
    /// Whether anything needs to know of its jumps and corners at settled instants.
    pub(crate) needs_marks: bool,
    /// Whether it is optional, and the graph has no use for it.
    pub(crate) is_unused: bool,
    /// Whether it is computed only when it is read, and not at each settled instant.
    pub(crate) is_lazy: bool,
    pub(crate) constant: Option<Constant>,
    pub(crate) alias: Option<Alias>,
    /// The direct block and the slot there that hold its value, if nothing outside the block reads its course.
    pub(crate) slot: Option<(BlockId, u32)>,
    /// When nodes read its course, if not always. An alias that reads its track does not count.
    pub(crate) gated_reads: Option<Windows>,
    /// Whether an alias reads its track, besides the `gated_reads`.
    pub(crate) is_aliased: bool,
    /// Its index among the stewards with [many writers](super::Plan::many_writers).
    pub(crate) writer_list: Option<u32>,
    /// The index of its memo, which keeps a course from being computed once per reader.
    pub(crate) memo: Option<u32>,
}

/// An actuator that only outside writes can change, so it keeps its committed value throughout a cycle and needs no
/// tokens or marks. It is an input or a variable with no writer, or a copy of one by plain links.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Constant {
    /// The source of the link that writes it, if one does.
    pub(crate) source: Option<NodeId>,
    /// How many links lie between it and an actuator that nothing writes.
    pub(crate) depth: u32,
}

/// An input that only its agent reads, and that one plain link writes. It has no tokens, no cache and no value of its
/// own: the agent reads the link's source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Alias {
    /// The link's source node, whose read mode says whether the read is forecast.
    pub(crate) node: NodeId,
    pub(crate) from: ActuatorId,
    /// Whether the source's value and marks can be read straight from its track.
    pub(crate) has_track: bool,
}

impl StewardPlan {
    /// Its agent, and its position there.
    #[inline]
    pub(crate) fn owner(&self) -> Option<(AgentId, usize)> {
        self.agent.map(|agent| (agent, self.position as usize))
    }

    /// Whether its agent gives its value only when the application asks for it.
    pub(crate) fn is_on_demand(&self) -> bool {
        self.demand.is_unused && self.actuator.is_tracked()
    }

    /// Whether its value comes from its agent's track alone, apart from outside writes.
    pub(crate) fn is_plain_track(&self) -> bool {
        self.actuator.is_tracked()
            && self.writers.is_empty()
            && !self.outer.is_written
            && !self.actuator.carries_events()
            && !self.actuator.is_proxy()
    }

    /// Whether it is an input or a variable that just has what the outside last wrote.
    pub(crate) fn is_only_written_from_outside(&self) -> bool {
        let is_plain = self.is_inlined && self.writers.is_empty() && self.settings.resolve.is_none();
        is_plain && *self.actuator.origin() == Origin::Steward && !self.outer.is_written
    }

    /// Whether it is an input with a field.
    pub(crate) fn is_loaded_input(&self) -> bool {
        self.actuator.is_loaded() && !self.actuator.is_tracked()
    }

    /// Whether a link writes it, in this graph or an outer one.
    #[inline]
    pub(crate) fn is_linked(&self) -> bool {
        !self.writers.is_empty() || self.outer.is_written
    }

    /// Whether its value is taken from a field after each step.
    pub(crate) fn is_taken(&self) -> bool {
        self.actuator.is_tracked() && !self.demand.is_unused
    }

    pub(crate) fn resets(&self) -> bool {
        self.settings.unwritten.map_or(self.actuator.resets(), |unwritten| unwritten == Unwritten::Reset)
    }

    pub(crate) fn keeps(&self) -> bool {
        matches!(self.actuator.origin(), Origin::Steward) && !self.resets() && !self.actuator.carries_events()
    }

    /// Whether readers get the committed value throughout a cycle.
    pub(crate) fn shows_committed(&self) -> bool {
        !self.actuator.carries_events() && (self.actuator.is_delayed() || self.settings.visible == Visible::AtCommit)
    }

    /// Whether a loop may later need the value at `now`, as history or as the previous value.
    pub(crate) fn is_wanted(&self, now: Time, clock: &Clock) -> bool {
        let ahead = (clock.step().length() + Time::TICK) * self.looping.history.max(1) as i64;
        self.looping.windows.meet(Interval::new(now, now + ahead + Time::TICK))
    }

    /// Whether its resolver may be slow, or a person.
    pub(crate) fn consults(&self) -> bool {
        matches!(self.settings.resolve, Some(Resolve::Ask | Resolve::Custom(_)))
    }

    /// Whether its resolver reads its writers' weights.
    pub(crate) fn uses_weight(&self) -> bool {
        self.settings.resolve.as_ref().is_some_and(|resolve| resolve.uses_weight(self.actuator.ty()))
    }

    pub(crate) fn uses_priority(&self) -> bool {
        self.settings.resolve.as_ref().is_some_and(|resolve| resolve.uses_priority(self.actuator.ty()))
    }

    pub(crate) fn blends(&self) -> bool {
        matches!(self.settings.resolve, Some(Resolve::Blend))
    }

    /// The value of a curve, or of what is derived from `inputs`.
    pub(crate) fn compute(&self, inputs: &[Value], moment: Moment) -> Result<Value, Error> {
        let value = match self.actuator.origin() {
            Origin::Curve(curve) => guarded(|| checked(curve.value(moment), self.actuator.ty())),
            Origin::Derived(function) => {
                Call::new(inputs, moment.time(), Time::ZERO).run(&**function, self.actuator.ty())
            }
            Origin::Steward | Origin::Track => Ok(self.actuator.initial.clone()),
        };
        value.map_err(|cause| self.blame(cause, moment.time()))
    }

    /// Whether something that reads its course may be open in this cycle.
    #[inline]
    pub(crate) fn is_read_in(&self, cycle: Interval) -> bool {
        self.demand.is_aliased
            || self.demand.gated_reads.as_ref().is_none_or(|reads| reads.next_touch(cycle.start()) <= cycle.end())
    }

    #[cold]
    pub(crate) fn blame(&self, cause: AgentError, time: Time) -> Error {
        cause.blame(Culprit::Other(format!("actuator `{}`", self.name)), time)
    }
}
