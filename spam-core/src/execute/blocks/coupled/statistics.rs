//! The cost and the errors of solving loops.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Culprit, Warning};
use crate::plan::{ActuatorId, Plan};
use crate::program::CoupledGroup;
use crate::time::Time;

/// A held input or an interpolated output that is off by this share of its peak is worth a warning.
const WORST_SHARE: f64 = 1e-3;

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

/// Why a sub-cycle was accepted though it missed its tolerance.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    CannotRewind,
    TooCostly,
}

#[derive(Default)]
pub(crate) struct Statistics {
    /// By the group's name.
    loops: BTreeMap<Arc<str>, Record>,
    /// Whether a loop may have missed its tolerance and has not been warned of.
    may_warn: bool,
}

#[derive(Default)]
struct Record {
    is_open_loop: bool,
    work: LoopWork,
    /// With its residual, which is infinite for a discrete value.
    worst_miss: Option<(f64, Cause)>,
    /// By input that a member holds over steps which it cannot shorten.
    held: BTreeMap<ActuatorId, Held>,
    /// By output that is read between the steps of an agent in an open loop.
    interpolated: BTreeMap<ActuatorId, Interpolated>,
    /// A variable whose declared value has given way to the first value that agrees with itself through a delay.
    unused_start: Option<ActuatorId>,
    is_warned_of: bool,
}

#[derive(Default)]
struct Held {
    /// The input's largest change in one step, and its largest magnitude.
    difference: f64,
    peak: f64,
}

#[derive(Default)]
struct Interpolated {
    /// The integral of the error over time, and how long that is.
    integral: f64,
    seconds: f64,
    peak: f64,
}

impl Statistics {
    pub(super) fn instant(&mut self, name: &Arc<str>, iterations: u64, residual: f64) {
        self.add(name, iterations, residual);
    }

    pub(super) fn sub_cycle(&mut self, group: &CoupledGroup, passes: u64, residual: f64, miss: Option<Cause>) {
        self.may_warn |= miss.is_some();
        self.add(&group.name, passes, residual);
        let record = self.record(group);
        record.work.sub_cycles += 1;
        if let Some(cause) = miss {
            record.work.misses += 1;
            record.worst_miss = record.worst_miss.filter(|&(worst, _)| worst >= residual).or(Some((residual, cause)));
        }
    }

    pub(super) fn held(&mut self, group: &CoupledGroup, input: ActuatorId, difference: f64, size: f64) {
        let held = self.record(group).held.entry(input).or_default();
        (held.difference, held.peak) = (held.difference.max(difference), held.peak.max(size));
        self.may_warn = true;
    }

    /// An output of this `size` has been off by `error` on average, over so many `seconds`.
    pub(super) fn interpolated(
        &mut self,
        group: &CoupledGroup,
        output: ActuatorId,
        error: f64,
        seconds: f64,
        size: f64,
    ) {
        let sums = self.record(group).interpolated.entry(output).or_default();
        sums.integral += error * seconds;
        sums.seconds += seconds;
        sums.peak = sums.peak.max(size);
    }

    pub(super) fn unused_start(&mut self, name: &Arc<str>, variable: ActuatorId) {
        self.add(name, 0, 0.0).unused_start = Some(variable);
        self.may_warn = true;
    }

    fn record(&mut self, group: &CoupledGroup) -> &mut Record {
        let record = self.loops.entry(group.name.clone()).or_default();
        record.is_open_loop = group.is_open_loop;
        record
    }

    fn add(&mut self, name: &Arc<str>, iterations: u64, residual: f64) -> &mut Record {
        let record = self.loops.entry(name.clone()).or_default();
        record.work.iterations += iterations;
        // A discrete mismatch has an infinite residual, which would hide the size of all others.
        record.work.worst_residual = record.work.worst_residual.max(if residual.is_finite() { residual } else { 0.0 });
        record
    }

    pub(crate) fn work(&self) -> impl Iterator<Item = (&str, LoopWork)> {
        self.loops.iter().filter(|(_, record)| !record.is_open_loop).map(|(name, record)| (&**name, record.work))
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
            for (name, record) in self.loops.iter_mut().filter(|(_, record)| !record.is_warned_of) {
                let warning = record.warning(name, plan, now, is_finished);
                record.is_warned_of = warning.is_some();
                warnings.extend(warning);
            }
        }
    }
}

impl Record {
    fn warning(&self, name: &str, plan: &Plan, time: Time, trusts_peaks: bool) -> Option<Warning> {
        let text = (self.held_too_long(plan, trusts_peaks))
            .or_else(|| self.missed_tolerance())
            .or_else(|| self.interpolated_too_far(plan).filter(|_| trusts_peaks))
            .or_else(|| self.start_unused(plan))?;
        let subject = if self.is_open_loop { Culprit::Agent(name.into()) } else { Culprit::Loop(name.into()) };
        Some(Warning::of_coupling(subject, time, text))
    }

    fn held_too_long(&self, plan: &Plan, trusts_peaks: bool) -> Option<String> {
        let share = |(&id, held): (&ActuatorId, &Held)| {
            let unreached = if trusts_peaks { 0.0 } else { plan.stewards[id].actuator.nominal() };
            (held.difference > WORST_SHARE * (held.peak + unreached)).then(|| (held.difference / held.peak, id))
        };
        let (share, id) = self.held.iter().filter_map(share).max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(format!(
            "`{}` and the value that its agent holds disagree by up to {share:.1e} of its peak; \
that agent cannot take shorter steps, so only a shorter step of its own or a shorter `clock.step` helps",
            plan.stewards[id].name
        ))
    }

    fn interpolated_too_far(&self, plan: &Plan) -> Option<String> {
        let shares = self.interpolated.iter().map(|(&id, it)| (it.integral / it.seconds / it.peak, id));
        let (share, id) = shares.filter(|&(share, _)| share > WORST_SHARE).max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(format!(
            "`{}` is read between its agent's steps, where it is off by about {share:.1e} of its peak on average; \
a shorter `clock.step` helps",
            plan.stewards[id].name
        ))
    }

    fn missed_tolerance(&self) -> Option<String> {
        let (residual, cause) = self.worst_miss?;
        let size = if residual.is_finite() {
            format!("by up to {residual:.1e} of their size")
        } else {
            "in a discrete value".into()
        };
        let help = match cause {
            Cause::CannotRewind => "a member cannot rewind, so only a shorter cycle helps",
            Cause::TooCostly => {
                "shorter sub-cycles would cost without bound, so look for a value in it that chatters or is noisy, or give it a `delay`"
            }
        };
        Some(format!("it has missed its tolerance: what is read and what is written disagree {size}; {help}"))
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
