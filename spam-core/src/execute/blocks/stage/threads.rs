//! Advancing independent agents in parallel, where timing shows that it is faster. The results are the same.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::in_turn::advance_in_turn;
use super::jobs::advance_as_jobs;
use crate::error::Error;
use crate::execute::blocks::continuous::System;
use crate::execute::context::Context;
use crate::execute::state::{Scratch, State, Stopwatch};
use crate::plan::AgentId;

/// In seconds. With less work in a stage, or in each of its agents, threads cost more than they save.
const LIGHTEST_STAGE: f64 = 20e-6;
const LIGHTEST_AGENT: f64 = 0.3e-6;

/// A thread takes agents for about this many seconds at a time.
const CHUNK: f64 = 2e-6;

/// A stage that runs on one thread is timed again after this many runs.
const RUNS_PER_PROBE: u32 = 256;

/// In runs of a stage: the time that threads may lose at first, since they start cold, and the cap on the saving that
/// is remembered.
const CREDIT: f64 = 4.0;
const MEMORY: f64 = 32.0;

/// The calling thread spins this many times before it blocks on the others, since waking takes far longer.
const SPINS: u32 = 2000;

pub(super) struct Threads {
    /// The helpers. The calling thread works too.
    pool: ThreadPool,
    scratches: Vec<Scratch>,
    stopwatch: Stopwatch,
    /// By stage number.
    stages: Vec<Timing>,
    /// The longest time per agent, in seconds, of the stages that ran in parallel since this was last reset.
    pub(super) heaviest: f64,
}

/// A stage's measured cost. A new stage runs in parallel, since a heavy run may have only a few cycles.
#[derive(Clone, Copy, Default)]
struct Timing {
    /// Seconds per agent.
    cost: f64,
    /// The seconds that threads have saved recently.
    saving: f64,
    /// Runs left on one thread. At 0, the stage runs in parallel.
    serial_runs: u32,
}

impl Threads {
    pub(super) fn new(count: usize, stopwatch: Stopwatch) -> Result<Self, Error> {
        let pool = ThreadPoolBuilder::new().num_threads(count - 1).thread_name(|index| format!("spam-{index}")).build();
        let pool = pool.map_err(|cause| Error::refusal(format_args!("cannot start {count} threads: {cause}")))?;
        Ok(Self {
            pool,
            scratches: (1..count).map(|_| Scratch::default()).collect(),
            stopwatch,
            stages: Vec::new(),
            heaviest: 0.0,
        })
    }

    pub(super) fn stopwatch(&self) -> &Stopwatch {
        &self.stopwatch
    }

    /// Takes the agents of the stage of this `number` through `cx.sub_cycle`.
    #[inline]
    pub(super) fn advance(
        &mut self,
        state: &mut State,
        systems: &mut [System],
        cx: &Context<'_>,
        number: usize,
        agents: impl Iterator<Item = AgentId>,
    ) -> Result<(), Error> {
        if self.is_timed(number) {
            self.advance_timed(state, systems, cx, number, &agents.collect::<Vec<_>>())
        } else {
            advance_in_turn(state, systems, cx, agents)
        }
    }

    #[inline(never)]
    fn advance_timed(
        &mut self,
        state: &mut State,
        systems: &mut [System],
        cx: &Context<'_>,
        number: usize,
        agents: &[AgentId],
    ) -> Result<(), Error> {
        let (began, mut stage, count) = (self.seconds(), self.stages[number], agents.len() as f64);
        let is_shared = stage.serial_runs == 0 && agents.len() > 1;
        let outcome = match is_shared {
            true => advance_as_jobs(state, systems, cx, agents, |jobs, scratch, worker| {
                stage.cost = self.run_jobs(jobs, stage.cost, scratch, worker);
            }),
            false => advance_in_turn(state, systems, cx, agents.iter().copied()),
        };
        let taken = self.seconds() - began;
        (stage.cost, stage.saving) = match is_shared {
            true => (stage.cost, (stage.saving + stage.cost * count - taken).min(MEMORY * taken)),
            false => (taken / count, CREDIT * taken),
        };
        let pays = count > 1.0 && stage.cost >= LIGHTEST_AGENT && stage.cost * count >= LIGHTEST_STAGE;
        stage.serial_runs = if pays && stage.saving > -CREDIT * stage.cost * count { 0 } else { RUNS_PER_PROBE };
        self.stages[number] = stage;
        self.heaviest = self.heaviest.max(if is_shared { stage.cost } else { 0.0 });
        outcome
    }

    fn seconds(&self) -> f64 {
        (self.stopwatch)().as_secs_f64()
    }

    /// Counts one run of a stage, and returns whether that run is to be timed.
    #[inline]
    fn is_timed(&mut self, stage: usize) -> bool {
        if stage >= self.stages.len() {
            self.stages.resize(stage + 1, Timing::default());
        }
        let runs = &mut self.stages[stage].serial_runs;
        let is_timed = *runs <= 1;
        *runs -= u32::from(!is_timed);
        is_timed
    }

    /// Runs `each` on all `jobs`, and returns the calling thread's seconds per job. `cost` is the previous estimate.
    ///
    /// That thread works from the front and the helpers from the back, so that an agent tends to stay in one cache.
    fn run_jobs<J: Send>(
        &mut self,
        jobs: &mut [J],
        cost: f64,
        scratch: &mut Scratch,
        each: impl Fn(&mut J, &mut Scratch) + Sync,
    ) -> f64 {
        let Self { pool, scratches, stopwatch, .. } = self;
        let others = scratches.len().min(jobs.len().saturating_sub(1));
        let size = ((CHUNK / cost) as usize).min(jobs.len() / (16 * (others + 1))).max(1);
        let (chunks, working) = (Mutex::new(jobs.chunks_mut(size)), AtomicUsize::new(others));
        let chunks = || chunks.lock().unwrap_or_else(PoisonError::into_inner);
        pool.in_place_scope(|scope| {
            for scratch in &mut scratches[..others] {
                scope.spawn(|_| {
                    std::iter::from_fn(|| chunks().next_back()).flatten().for_each(|job| each(job, scratch));
                    working.fetch_sub(1, Ordering::Relaxed);
                });
            }
            let began = stopwatch();
            let done = std::iter::from_fn(|| chunks().next()).flatten().map(|job| each(job, scratch)).count();
            let taken = stopwatch().saturating_sub(began).as_secs_f64();
            (0..SPINS).take_while(|_| working.load(Ordering::Relaxed) > 0).for_each(|_| std::hint::spin_loop());
            if done > 0 { taken / done as f64 } else { cost }
        })
    }
}
