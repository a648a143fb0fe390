//! The cost and the errors of solving loops.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Culprit, Warning};
use crate::execute::state::{Cause, Inaccuracy};
use crate::plan::{ActuatorId, Plan};
use crate::time::Time;
use crate::value::Value;

/// The work so far on loops that are solved together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LoopWork {
    /// Sub-cycles that were kept.
    pub sub_cycles: u64,
    /// Passes through sub-cycles, and evaluations of an algebraic loop at settled instants.
    pub iterations: u64,
    /// The largest accepted difference between what was read and what was written, divided by `nominal + |value|`.
    pub worst_residual: f64,
    /// Sub-cycles that were accepted far past the tolerance, because a member cannot rewind or shorter ones
    /// would cost too much.
    pub misses: u64,
}

/// Values of no more than this many times an absolute tolerance are worth a warning.
const UNRESOLVED: f64 = 10.0;

#[derive(Default)]
pub(crate) struct Statistics {
    /// By the group's name.
    loops: BTreeMap<Arc<str>, Record>,
    /// Whether a loop may have missed its tolerance and has not been warned of.
    may_warn: bool,
}

#[derive(Default)]
struct Record {
    work: LoopWork,
    inaccuracy: Inaccuracy,
    /// A variable whose declared value has given way to the first value that agrees with itself through a delay.
    unused_start: Option<ActuatorId>,
    /// Under a named policy with no nominals: the largest value so far, and the tolerance, which is absolute below 1.
    peak: f64,
    absolute_tolerance: f64,
}

impl Statistics {
    pub(super) fn instant(&mut self, name: &Arc<str>, iterations: u64, residual: f64) {
        self.add(name, iterations, residual);
    }

    pub(super) fn sub_cycle(&mut self, name: &Arc<str>, passes: u64, residual: f64, miss: Option<Cause>) {
        self.may_warn |= miss.is_some();
        let record = self.add(name, passes, residual);
        record.work.sub_cycles += 1;
        if let Some(cause) = miss {
            record.work.misses += 1;
            record.inaccuracy.note_miss(residual, cause);
        }
    }

    pub(super) fn held(&mut self, name: &Arc<str>, input: ActuatorId, first: &Value, last: &Value) {
        self.add(name, 0, 0.0).inaccuracy.note_held(input, first, last);
        self.may_warn = true;
    }

    pub(super) fn size(&mut self, name: &Arc<str>, size: f64, absolute_tolerance: f64) {
        let record = self.add(name, 0, 0.0);
        (record.peak, record.absolute_tolerance) = (record.peak.max(size), absolute_tolerance);
    }

    pub(super) fn unused_start(&mut self, name: &Arc<str>, variable: ActuatorId) {
        self.add(name, 0, 0.0).unused_start = Some(variable);
        self.may_warn = true;
    }

    fn add(&mut self, name: &Arc<str>, iterations: u64, residual: f64) -> &mut Record {
        let record = self.loops.entry(name.clone()).or_default();
        record.work.iterations += iterations;
        // A discrete mismatch has an infinite residual, which would hide the size of all others.
        record.work.worst_residual = record.work.worst_residual.max(if residual.is_finite() { residual } else { 0.0 });
        record
    }

    pub(crate) fn work(&self) -> impl Iterator<Item = (&str, LoopWork)> {
        self.loops.iter().map(|(name, record)| (&**name, record.work))
    }

    /// For each loop that has missed its tolerance, the worst so far.
    pub(crate) fn warnings(&self, plan: &Plan, now: Time) -> impl Iterator<Item = Warning> {
        self.loops.iter().filter_map(move |(name, record)| record.warning(name, plan, now, true))
    }

    /// Adds the warnings that were not given yet. Until the run `is_finished`, a quantity may not have reached its
    /// peak.
    #[inline]
    pub(crate) fn give_warnings(&mut self, plan: &Plan, now: Time, is_finished: bool, warnings: &mut Vec<Warning>) {
        if std::mem::take(&mut self.may_warn) || is_finished {
            for (name, record) in self.loops.iter_mut().filter(|(_, record)| !record.inaccuracy.is_warned_of) {
                let warning = record.warning(name, plan, now, is_finished);
                record.inaccuracy.is_warned_of = warning.is_some();
                warnings.extend(warning);
            }
        }
    }
}

impl Record {
    fn warning(&self, name: &str, plan: &Plan, time: Time, trusts_peaks: bool) -> Option<Warning> {
        let text = self.inaccuracy.describe(plan, trusts_peaks).or_else(|| self.start_unused(plan));
        let text = text.or_else(|| self.too_small().filter(|_| trusts_peaks))?;
        Some(Warning::of_coupling(Culprit::Loop(name.into()), time, text))
    }

    fn too_small(&self) -> Option<String> {
        let Self { peak, absolute_tolerance, .. } = *self;
        (0.0 < peak && peak <= UNRESOLVED * absolute_tolerance).then(|| {
            format!(
                "its values reach only {peak:.1e}, which its tolerance of {absolute_tolerance:e} does not resolve; \
                 give them `nominals`, or leave out the policy"
            )
        })
    }

    fn start_unused(&self, plan: &Plan) -> Option<String> {
        let variable = &plan.stewards[self.unused_start?];
        Some(format!(
            "`{}` does not start from its declared {}, since before the start a delay gives its source's first value; \
             for a recurrence from that value, give its steward `loops: Forecast`",
            variable.name, variable.actuator.initial
        ))
    }
}
