//! The evaluator: what happens in one cycle.

mod advance;
mod board;
mod close;
mod feedback;
mod fire;
mod handle;
mod hear;
mod read;
mod settle;
mod simulation;
mod snapshot;
mod steward;
mod threads;

use crate::agent::Body;
use crate::error::Error;
use crate::plan::{Plan, Schedule, Subset, Task};
use crate::steward::{Resolver, Verdict};
use crate::time::{Interval, Time};
use advance::Runner;
use board::Board;
pub use handle::Handle;
use read::Scratch;
pub use simulation::Simulation;
pub use snapshot::Snapshot;
use threads::{Threads, with_stack_for};

/// What is fixed for one cycle, or for one settled instant.
#[derive(Clone, Copy)]
struct Context<'a> {
    plan: &'a Plan,
    subset: &'a Subset,
    /// Empty when an instant is settled again.
    interval: Interval,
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
    threads: Option<Threads>,
    // Buffers that are kept so that a steady cycle allocates nothing.
    scratch: Scratch,
    queues: feedback::Queues,
    kept: Vec<(bool, Verdict)>,
    instants: Vec<settle::Instant>,
}

impl Evaluator {
    fn new(plan: &Plan, bodies: Vec<Box<dyn Body>>) -> Self {
        Self {
            board: Board::new(plan),
            runners: bodies.into_iter().map(Runner::new).collect(),
            threads: None,
            scratch: Scratch::default(),
            queues: feedback::Queues::default(),
            kept: Vec::new(),
            instants: vec![settle::Instant::default(); plan.nodes.len()],
        }
    }

    /// One cycle.
    ///
    /// 1. The starter emits the cycle's interval, and a node fires when its inputs have arrived.
    /// 2. A source is deferred until its steward knows, for which an agent may have to advance.
    /// 3. Sinks write into their stewards' caches. An overlap is resolved only if it is read.
    /// 4. Reads that would still wait are in a loop, and are all forecast.
    /// 5. Commit: stewards take their last writes, the end of the cycle settles, and only then do
    ///    displays and recorders see it.
    ///
    /// The order of 1 to 4, and which reads are forecast, follow from the graph. So they are
    /// compiled into a [`Schedule`], and nothing waits here.
    fn cycle(&mut self, cx: Context<'_>) -> Result<Option<Error>, Error> {
        let mut rest = cx.interval;
        while !rest.is_empty() {
            let part = Context { interval: cx.subset.first_part(rest), follows_commit: rest == cx.interval, ..cx };
            let schedule = cx.subset.schedule(part.interval);
            with_stack_for(schedule, || self.run_tasks(part, schedule).and_then(|()| self.close(part, schedule)))?;
            self.settle(part)?;
            rest = Interval::new(part.now(), rest.end());
        }
        self.commit(cx)
    }

    fn run_tasks(&mut self, cx: Context<'_>, schedule: &Schedule) -> Result<(), Error> {
        self.board.begin_cycle();
        schedule.tasks.iter().try_for_each(|task| match task {
            Task::Fire(node) => self.fire(cx, schedule, *node),
            Task::Cache(actuator) => self.cache(cx, schedule, *actuator),
            Task::Publish(actuator) => self.publish(cx, *actuator),
            Task::Advance(agents) => self.advance(cx, schedule, agents),
        })
    }

    fn reader<'a>(&'a mut self, cx: Context<'a>, schedule: &'a Schedule) -> read::Reader<'a> {
        read::Reader::new(cx, schedule, &self.board, &mut self.scratch)
    }
}

impl Context<'_> {
    /// The instant that is being settled.
    fn now(&self) -> Time {
        self.interval.end()
    }
}
