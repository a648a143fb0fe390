//! Timing a direct block. Reading a stopwatch takes longer than most members' steps, so they are timed together.

use std::time::Duration;

use crate::execute::state::Stopwatch;
use crate::plan::{AgentId, DirectPlan};

/// One step in this many is timed per member, and one cycle in this many is timed to decide on threads.
const SAMPLED: u64 = 256;
/// Seconds per member's step above which threads save more than the general blocks cost.
const HEAVY: f64 = 2e-6;
/// A block with at most this many members tries threads first, since a heavy run may have only a few cycles.
const FEW: usize = 256;

#[derive(Default)]
pub(super) struct Timing {
    /// Whether the members' steps are heavy enough for threads, once that is known.
    is_heavy: Option<bool>,
    cycles: u64,
    steps: u64,
    elapsed: Duration,
    /// For each single member, and then for each batch: the time of its sampled steps.
    samples: Vec<Duration>,
}

/// Stopwatch readings at the start of a cycle.
pub(super) struct Began {
    measured: Option<Duration>,
    /// The reading that decides on threads, with the step count at that time.
    probed: Option<(Duration, u64)>,
}

impl Timing {
    /// `stopwatch` is for the agents' statistics, and `threads` is the stopwatch that decides on threads.
    #[inline]
    pub(super) fn begin(&mut self, stopwatch: Option<&Stopwatch>, threads: Option<&Stopwatch>) -> Began {
        let probed = threads.filter(|_| self.cycles.is_multiple_of(SAMPLED)).map(|it| (it(), self.steps));
        Began { measured: stopwatch.map(|it| it()), probed }
    }

    #[inline]
    pub(super) fn end(
        &mut self,
        began: Began,
        stopwatch: Option<&Stopwatch>,
        threads: Option<&Stopwatch>,
        singles: usize,
    ) {
        self.elapsed += stopwatch.zip(began.measured).map_or(Duration::ZERO, |(it, began)| it().saturating_sub(began));
        if let Some((stopwatch, (began, steps))) = threads.zip(began.probed) {
            self.note_cost(
                stopwatch().saturating_sub(began).as_secs_f64() / (singles as u64 * (self.steps - steps)) as f64,
            );
        }
        self.cycles += 1;
    }

    /// `seconds` are for one member's step.
    pub(super) fn note_cost(&mut self, seconds: f64) {
        self.is_heavy = Some(seconds > HEAVY);
    }

    /// Whether a block of so many `singles` is better left to the general blocks, which can use threads.
    pub(super) fn prefers_threads(&self, singles: usize) -> bool {
        singles > 1 && self.is_heavy.unwrap_or(singles <= FEW)
    }

    pub(super) fn count_step(&mut self) {
        self.steps += 1;
    }

    pub(super) fn is_sampling(&self) -> bool {
        self.steps.is_multiple_of(SAMPLED)
    }

    #[inline]
    pub(super) fn begin_sample(&self, stopwatch: Option<&Stopwatch>) -> Option<Duration> {
        stopwatch.filter(|_| self.is_sampling()).map(|it| it())
    }

    #[inline(always)]
    pub(super) fn end_sample(&mut self, index: usize, began: Option<Duration>, stopwatch: Option<&Stopwatch>) {
        if let Some((stopwatch, began)) = stopwatch.zip(began) {
            self.samples.resize(self.samples.len().max(index + 1), Duration::ZERO);
            self.samples[index] += stopwatch().saturating_sub(began);
        }
    }

    /// Each member's steps, and its share of the time.
    pub(super) fn work<'a>(&'a self, plan: &'a DirectPlan) -> impl Iterator<Item = (AgentId, u64, Duration)> {
        let total = self.samples.iter().sum::<Duration>().as_secs_f64().max(f64::MIN_POSITIVE);
        let singles = plan.singles.iter().map(|single| std::slice::from_ref(&single.agent));
        singles.chain(plan.batches.iter().map(|batch| &batch.agents[..])).enumerate().flat_map(
            move |(index, agents)| {
                let share =
                    self.samples.get(index).map_or(0.0, |sample| sample.as_secs_f64() / total) / agents.len() as f64;
                agents.iter().map(move |&agent| (agent, self.steps, self.elapsed.mul_f64(share)))
            },
        )
    }
}
