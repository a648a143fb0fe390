//! The read-only context of a cycle or a settled instant.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::agent::Pace;
use crate::error::{AgentError, Error, Warning, guarded};
use crate::plan::{ActuatorId, AgentId, Method, Plan};
use crate::program::{Schedule, Subset};
use crate::steward::{Claim, Resolver};
use crate::time::{Interval, Moment, Time};

/// The graph around a nested simulation, during one of its agent's steps.
pub(crate) trait OuterGraph: Sync {
    /// Adds the claims of an actuator's outer writers at `moment`.
    fn claims(&self, id: ActuatorId, moment: Moment, claims: &mut Vec<Claim>) -> Result<(), Error>;

    /// Whether the inner systems are to leave their events of `time` waiting. They then react when the outer graph asks them to, or
    /// in the next step.
    fn defers_reactions_at(&self, time: Time) -> bool;
}

pub(crate) type SlowdownHandler = dyn Fn(Warning) + Send + Sync;

/// What is fixed for one cycle, or for one settled instant.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) subset: &'a Subset,
    pub(crate) schedule: &'a Schedule,
    /// Empty when an instant is settled again.
    pub(crate) interval: Interval,
    /// The part of the interval that agents are to advance over, and that marks are wanted for: all of it, or a sub-cycle.
    pub(crate) sub_cycle: Interval,
    /// Where an agent that declares no pace ends its step, unless an input's jump ends it sooner.
    pub(crate) horizon: Time,
    /// While a coupled group is being solved: how.
    pub(crate) solving: Option<&'a Method>,
    /// Whether an agent that holds its inputs as an approximation gets their values at the middle of its step.
    pub(crate) centres_inputs: bool,
    pub(crate) outer: Option<&'a dyn OuterGraph>,
    /// During a replay of a subset, the time at which the rest of the graph waits.
    pub(crate) present: Time,
    /// The application's resolver, for stewards that resolve by `Ask`.
    pub(crate) answers: Option<&'a dyn Resolver>,
    /// Who is told at once that the run crawls.
    pub(crate) alarm: Option<&'a SlowdownHandler>,
    /// Set from outside, to fail a cycle that takes too long.
    pub(crate) abort: Option<&'a AtomicBool>,
    /// A replay shows nothing to displays and recorders.
    pub(crate) has_effects: bool,
    /// Whether a stop condition may end the cycle early.
    pub(crate) may_stop: bool,
    /// Whether it has been ended early, so that channels may hold what comes after its end.
    pub(crate) is_cut: bool,
    /// Whether the interval starts at a commit. False for the later parts of a cycle that was split.
    pub(crate) follows_commit: bool,
    /// Whether the cycle is run from event to event, so that one may yet come to a prompt input just after the interval.
    pub(crate) is_trial: bool,
}

impl<'a> Context<'a> {
    /// For the settled instant `now` of a `subset`.
    #[inline(always)]
    pub(crate) fn at(subset: &'a Subset, now: Time) -> Self {
        let interval = Interval::new(now, now);
        Self {
            plan: subset.plan(),
            subset,
            schedule: subset.schedule(Interval::new(now, now + Time::TICK)),
            interval,
            sub_cycle: interval,
            horizon: now,
            solving: None,
            centres_inputs: false,
            outer: None,
            present: now,
            answers: None,
            alarm: None,
            abort: None,
            has_effects: true,
            may_stop: false,
            is_cut: false,
            follows_commit: true,
            is_trial: false,
        }
    }

    #[inline]
    pub(super) fn check_abort(&self) -> Result<(), AgentError> {
        match self.abort {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(AgentError::new("it was interrupted in mid-cycle")),
            _ => Ok(()),
        }
    }

    /// For a part of this cycle that is run as a cycle of its own.
    #[inline]
    pub(super) fn over(&self, interval: Interval) -> Self {
        Self {
            schedule: self.subset.schedule(interval),
            interval,
            sub_cycle: interval,
            horizon: if interval.end() == self.now() { self.horizon } else { interval.end() },
            follows_commit: self.follows_commit && interval.start() == self.interval.start(),
            ..*self
        }
    }

    /// For this cycle, ended early.
    pub(super) fn until(&self, time: Time) -> Self {
        let interval = Interval::new(self.interval.start(), time);
        Self { interval, sub_cycle: interval, horizon: time, is_cut: true, ..*self }
    }

    /// For settling this cycle's end again.
    pub(super) fn at_its_end(&self) -> Self {
        let interval = Interval::new(self.now(), self.now());
        Self { interval, sub_cycle: interval, ..*self }
    }

    /// The instant that is being settled.
    #[inline]
    pub(crate) fn now(&self) -> Time {
        self.interval.end()
    }

    /// The latest of the events that have been written in this cycle which count in it.
    pub(super) fn last_counted(&self) -> Time {
        if self.is_cut { self.now() } else { Time::FOREVER }
    }

    /// Whether anything reads an actuator's course in this cycle.
    #[inline]
    pub(super) fn is_read(&self, id: ActuatorId) -> bool {
        self.schedule.is_read[id] && self.plan.stewards[id].is_read_in(self.interval)
    }

    /// Whether an actuator's agent takes one step per sub-cycle. Its marks then come from the stepping, not from the
    /// model.
    pub(super) fn steps_with_sub_cycles(&self, id: ActuatorId) -> bool {
        let abilities = self.plan.owner(id).map(|agent| agent.abilities());
        self.solving
            .zip(abilities)
            .is_some_and(|(method, it)| it.pace == Pace::Cycle && !it.is_sampled(method.is_default))
    }

    /// Whether a coupled group is being solved by a method that nobody has named.
    pub(super) fn solves_by_default(&self) -> bool {
        self.solving.is_some_and(|method| method.is_default)
    }

    /// Runs an agent's own code at the settled instant, and turns a failure or a panic into an error that names it.
    #[inline(always)]
    pub(crate) fn guard<T>(&self, agent: AgentId, call: impl FnOnce() -> Result<T, AgentError>) -> Result<T, Error> {
        guarded(call).map_err(|cause| self.plan.agents[agent].blame(cause, self.now()))
    }
}
