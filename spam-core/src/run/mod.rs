//! The evaluator: what happens in one cycle.

mod adapt;
mod advance;
mod board;
mod close;
mod copy;
mod dynamic;
mod explain;
mod feedback;
mod fire;
mod handle;
mod hear;
mod iterate;
mod jumps;
mod nesting;
mod newton;
mod read;
mod recall;
mod rewind;
mod settle;
mod simulation;
mod snapshot;
mod solve;
mod start;
mod statistics;
mod steps;
mod steward;
mod stride;
mod threads;
mod view;

use crate::agent::Body;
use crate::error::Error;
use crate::plan::{AgentId, NodeId, Plan, Schedule, Subset, Task};
use crate::steward::{Resolver, Verdict};
use crate::time::{Interval, Time};
use crate::value::Value;
use advance::Runner;
use board::Board;
pub use explain::{Explanation, Guessed, Reason, Writer};
pub use handle::Handle;
pub use jumps::Jumps;
use read::Scratch;
pub use simulation::Simulation;
pub use snapshot::Snapshot;
pub use statistics::{AgentWork, LoopWork};
pub use steps::Steps;
use stride::Strides;
use threads::{Threads, with_stack_for};

/// What is fixed for one cycle, or for one settled instant.
#[derive(Clone, Copy)]
struct Context<'a> {
    plan: &'a Plan,
    subset: &'a Subset,
    /// Empty when an instant is settled again.
    interval: Interval,
    /// The part of the interval that agents are to advance over, and that marks are wanted for: all of it, or a sub-cycle.
    part: Interval,
    /// None at a settled instant, and where marks are watched or agents are timed.
    strides: Option<&'a Strides>,
    /// Whether a tangle is under way.
    is_solving: bool,
    /// Whether jumps and corners at settled instants are worked out. If not, a mark at a cycle's edge has no effect.
    watches: bool,
    /// Who decides for stewards that resolve by `Ask`.
    answers: Option<&'a dyn Resolver>,
    /// A replay shows nothing to displays and recorders.
    has_effects: bool,
    /// False for the later parts of a cycle that had to be cut.
    follows_commit: bool,
}

/// All that changes during a run.
struct Evaluator {
    /// What nodes, stewards and agents leave for each other.
    board: Board,
    /// The agents themselves, which nobody else ever reads.
    runners: Vec<Runner>,
    /// Whether any runner may have been touched, and whether any may have a warning or have asked for the run to end.
    has_touched: bool,
    has_requests: bool,
    threads: Option<Threads>,
    /// Set if agents are timed.
    stopwatch: Option<threads::Stopwatch>,
    tally: statistics::Tally,
    // Buffers that are kept so that a steady cycle allocates nothing.
    scratch: Scratch,
    queues: feedback::Queues,
    kept: Vec<(bool, Verdict)>,
    samples: Vec<(NodeId, Value)>,
    instants: Vec<settle::Instant>,
}

impl Evaluator {
    fn new(plan: &Plan, bodies: Vec<Box<dyn Body>>) -> Self {
        Self {
            board: Board::new(plan),
            runners: bodies.into_iter().zip(&plan.agents).map(|(body, agent)| Runner::new(body, agent)).collect(),
            has_touched: true,
            has_requests: false,
            threads: None,
            stopwatch: None,
            tally: statistics::Tally::default(),
            scratch: Scratch::new(plan),
            queues: feedback::Queues::default(),
            kept: Vec::new(),
            samples: Vec::new(),
            instants: vec![settle::Instant::default(); plan.nodes.len()],
        }
    }

    /// One cycle.
    ///
    /// 1. The starter emits the cycle's interval, and a node fires when its inputs have arrived.
    /// 2. A source is deferred until its steward knows, for which an agent may have to advance.
    /// 3. Sinks write into their stewards' caches. An overlap is resolved only if it is read.
    /// 4. Reads that would still wait are in a loop. They are all forecast, or the loop is solved.
    /// 5. Commit: stewards take their last writes, the end of the cycle settles, and only then does
    ///    [`commit`](Self::commit) show it to displays and recorders.
    ///
    /// The order of 1 to 4, and which reads are forecast, follow from the graph. So they are
    /// compiled into a [`Schedule`], and nothing waits here.
    fn cycle(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        let mut rest = cx.interval;
        while !rest.is_empty() {
            let interval = cx.subset.first_part(rest);
            let strides = (!cx.watches && self.stopwatch.is_none()).then(|| Strides::of(interval, &cx.plan.clock));
            let (cx, schedule) = (
                &Context {
                    interval,
                    part: interval,
                    strides: strides.as_ref(),
                    follows_commit: rest == cx.interval,
                    ..*cx
                },
                cx.subset.schedule(interval),
            );
            with_stack_for(schedule, || {
                self.run_tasks(cx, schedule, &schedule.tasks).and_then(|()| self.close(cx, schedule))
            })?;
            self.settle(cx)?;
            rest = Interval::new(cx.now(), rest.end());
        }
        Ok(())
    }

    fn run_tasks(&mut self, cx: &Context<'_>, schedule: &Schedule, tasks: &[Task]) -> Result<(), Error> {
        self.board.forget_memos();
        tasks.iter().try_for_each(|task| match task {
            Task::Fire(node) => self.fire(cx, schedule, *node),
            Task::Cache(actuator) => self.cache(cx, schedule, *actuator),
            Task::Publish(actuator) => self.publish(cx, *actuator),
            Task::Advance(agents) => self.advance(cx, schedule, agents),
            Task::Solve(tangle) => self.solve(cx, schedule, &schedule.tangles[*tangle]),
        })
    }

    /// Has an agent's outputs read anew at the next settled instant.
    fn touch(&mut self, agent: AgentId) -> &mut Runner {
        (self.has_touched, self.runners[agent].touched) = (true, true);
        &mut self.runners[agent]
    }

    fn reader<'a>(&'a mut self, cx: &'a Context<'a>, schedule: &'a Schedule) -> read::Reader<'a> {
        read::Reader::new(cx, schedule, &self.board, &mut self.scratch)
    }
}

impl<'a> Context<'a> {
    /// For the `whole` graph, unless a subset is in a `replay`.
    fn new(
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
            answers,
            has_effects: replay.is_none(),
            follows_commit: true,
        }
    }

    /// The instant that is being settled.
    fn now(&self) -> Time {
        self.interval.end()
    }
}
