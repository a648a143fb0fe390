//! Where a run's work has gone.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// One agent's work so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AgentWork {
    /// Spent in advancing, with the reading of its inputs. Zero unless it is [measured](crate::Simulation::measure).
    pub time: Duration,
    /// Steps, with those that were undone, and with a solver's own as it [reports](crate::Step::count_step) them.
    pub steps: u64,
    /// How often it was taken back.
    pub rewinds: u64,
}

/// The work so far on loops that are solved together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LoopWork {
    /// Sub-cycles that were kept.
    pub sub_cycles: u64,
    /// Passes through sub-cycles, and evaluations of an algebraic loop at settled instants.
    pub iterations: u64,
    /// The largest difference that was let stand between what was read and what was written, over `nominal + |value|`.
    pub worst_residual: f64,
    /// Sub-cycles that missed the tolerance a hundredfold, and stood because a member cannot rewind.
    pub misses: u64,
}

/// By the loop's name.
#[derive(Default)]
pub(super) struct Tally(pub(super) BTreeMap<Arc<str>, LoopWork>);

impl Tally {
    pub(super) fn sub_cycle(&mut self, name: &Arc<str>, passes: u64, residual: f64) -> &mut LoopWork {
        let work = self.instant(name, passes, residual);
        work.sub_cycles += 1;
        work
    }

    pub(super) fn instant(&mut self, name: &Arc<str>, iterations: u64, residual: f64) -> &mut LoopWork {
        let work = self.0.entry(name.clone()).or_default();
        work.iterations += iterations;
        // A discrete value that changes is not a little wrong or very wrong.
        work.worst_residual = work.worst_residual.max(if residual.is_finite() { residual } else { 0.0 });
        work
    }
}
