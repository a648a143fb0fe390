//! Advancing independent agents side by side, where that pays.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::advance::Runner;
use super::read::Scratch;
use crate::error::Error;
use crate::plan::{AgentId, Plan, Schedule};

/// A stage that takes less than this on one thread gains nothing from more.
const WORTH_SHARING: Duration = Duration::from_micros(250);

/// A stage is timed again after this many cycles.
const CYCLES_PER_PROBE: u8 = 100;

/// A read recurses along a chain of links. Up to this depth it fits on any thread's stack.
pub(super) const SHALLOW: usize = 400;

/// What one level of a read takes of the stack, at most, with no optimisation.
const FRAME: usize = 4 << 10;

/// Does `work` on a stack that is large enough for the schedule's deepest read.
pub(super) fn with_stack_for(
    schedule: &Schedule,
    work: impl FnOnce() -> Result<(), Error> + Send,
) -> Result<(), Error> {
    if schedule.depth <= SHALLOW {
        return work();
    }
    let thread = std::thread::Builder::new().stack_size(schedule.depth * FRAME + (8 << 20));
    std::thread::scope(|scope| match thread.spawn_scoped(scope, work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(cause) => Err(Error::refusal(format_args!("a chain of links is too long for this machine: {cause}"))),
    })
}

pub(super) type Stopwatch = Box<dyn Fn() -> Duration + Send + Sync>;

pub(super) struct Threads {
    pool: ThreadPool,
    stopwatch: Stopwatch,
    scratches: Mutex<Vec<Scratch>>,
    /// By a stage's first agent.
    stages: Vec<Stage>,
}

#[derive(Clone, Copy, Default)]
struct Stage {
    is_shared: bool,
    until_probe: u8,
}

impl Threads {
    pub(super) fn new(count: usize, agents: usize, stopwatch: Stopwatch) -> Result<Self, Error> {
        let pool = ThreadPoolBuilder::new().num_threads(count).thread_name(|index| format!("spam-{index}")).build();
        let pool = pool.map_err(|cause| Error::refusal(format_args!("cannot start {count} threads: {cause}")))?;
        Ok(Self { pool, stopwatch, scratches: Mutex::default(), stages: vec![Stage::default(); agents] })
    }

    /// Has the stage that starts with this agent run `in_turn`, unless timing says that it should be [shared](Self::share).
    /// The result is the same.
    pub(super) fn in_turn<T>(&mut self, first: AgentId, in_turn: impl FnOnce() -> T) -> Option<T> {
        let stage = &mut self.stages[first.index()];
        if stage.until_probe > 0 {
            stage.until_probe -= 1;
            return (!stage.is_shared).then(in_turn);
        }
        let (start, outcome) = ((self.stopwatch)(), in_turn());
        let is_shared = (self.stopwatch)().saturating_sub(start) >= WORTH_SHARING;
        *stage = Stage { is_shared, until_probe: CYCLES_PER_PROBE };
        Some(outcome)
    }

    /// Runs `each` of a stage's agents on the pool.
    pub(super) fn share(
        &self,
        plan: &Plan,
        agents: &[AgentId],
        runners: &mut [Runner],
        each: impl Fn(AgentId, &mut Runner, &mut Scratch) + Sync,
    ) {
        let (first, last) = (agents[0].index(), agents[agents.len() - 1].index());
        // A scratch is taken out of the lock, since an agent may itself wait on the pool.
        let scratches = || self.scratches.lock().unwrap_or_else(PoisonError::into_inner);
        let due = runners[first..=last].par_iter_mut().enumerate().filter(|(_, runner)| runner.lent.is_some());
        self.pool.install(|| {
            due.for_each(|(offset, runner)| {
                let mut scratch = scratches().pop().unwrap_or_else(|| Scratch::new(plan));
                each(AgentId::new(first + offset), runner, &mut scratch);
                scratches().push(scratch);
            });
        });
    }
}
