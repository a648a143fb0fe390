//! What is fixed while the evaluator works.

use crate::agent::{Span, Stride, Supply, Surroundings};
use crate::plan::{ActuatorId, Plan, Schedule, Subset};
use crate::steward::Resolver;
use crate::time::{Clock, Interval, Time};

/// What is fixed for one cycle, or for one settled instant.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) plan: &'a Plan,
    pub(super) subset: &'a Subset,
    /// Empty when an instant is settled again.
    pub(super) interval: Interval,
    /// The part of the interval that agents are to advance over, and that marks are wanted for: all of it, or a sub-cycle.
    pub(super) part: Interval,
    /// None at a settled instant, and where marks are watched or agents are timed.
    pub(super) strides: Option<&'a Strides>,
    /// Whether a tangle is under way.
    pub(super) is_solving: bool,
    /// Whether jumps and corners at settled instants are worked out. If not, a mark at a cycle's edge has no effect.
    pub(super) watches: bool,
    pub(super) is_nested: bool,
    /// While a part of the graph is replayed, the time at which the rest is waiting.
    pub(super) present: Time,
    /// Who decides for stewards that resolve by `Ask`.
    pub(super) answers: Option<&'a dyn Resolver>,
    /// A replay shows nothing to displays and recorders.
    pub(super) has_effects: bool,
    /// False for the later parts of a cycle that had to be cut.
    pub(super) follows_commit: bool,
}

/// A cycle as one step, worked out once for all agents.
#[derive(Clone, Copy)]
pub(super) struct Strides {
    free: Span,
    on_grid: Option<Span>,
}

impl Strides {
    pub(super) fn of(interval: Interval, clock: &Clock) -> Self {
        let free = Span { interval, start: Some(interval.start().as_secs_f64()), seconds: interval.seconds() };
        let is_cell = clock.grid(clock.step()).cell(interval.start()) == interval;
        Self { free, on_grid: is_cell.then(|| Span { seconds: clock.step().length().as_secs_f64(), ..free }) }
    }

    #[inline(always)]
    pub(super) fn begin<'a>(&'a self, supply: Supply<'a>, surroundings: &'a mut dyn Surroundings) -> Stride<'a> {
        Stride { supply, free: &self.free, on_grid: self.on_grid.as_ref(), surroundings, stumble: (Time::ZERO, false) }
    }
}

impl<'a> Context<'a> {
    /// For the `whole` graph, unless a subset is in a `replay`.
    pub(super) fn new(
        (whole, replay): (&'a Subset, &'a Option<(Subset, Time)>),
        interval: Interval,
        answers: Option<&'a dyn Resolver>,
        is_nested: bool,
    ) -> Self {
        let subset = replay.as_ref().map_or(whole, |(subset, _)| subset);
        Self {
            plan: subset.plan(),
            subset,
            interval,
            part: interval,
            strides: None,
            is_solving: false,
            watches: subset.plan().watches || is_nested,
            is_nested,
            present: replay.as_ref().map_or(interval.end(), |(_, present)| *present),
            answers,
            has_effects: replay.is_none(),
            follows_commit: true,
        }
    }

    /// The instant that is being settled.
    pub(super) fn now(&self) -> Time {
        self.interval.end()
    }

    /// Whether anything reads an actuator's course in this cycle.
    #[inline]
    pub(super) fn is_read(&self, schedule: &Schedule, id: ActuatorId) -> bool {
        schedule.read[id] && self.plan.stewards[id].is_read_in(self.interval)
    }
}
