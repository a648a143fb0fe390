//! A system's equations, as an integrator sees them during one step.

use std::sync::Arc;

use super::members::Caller;
use super::variant::SolverFrame;
use crate::integrate::{DOMAIN_MARGIN, Problem};
use crate::numeric::Pattern;
use crate::tape::{Fault, Jacobian, Piece, Tape, Widening};
use crate::time::Time;

/// Rounding is measured by widening all that is given by this share, and scaling the outcome back.
const PROBED_ROUNDING: f64 = 1e-10;
/// Likewise, the rounding of the time to a tick is measured over this many.
const PROBED_TICKS: f64 = 100.0;

/// By state and by import: the error that one step may have.
#[derive(Default)]
pub(super) struct Tolerances {
    pub(super) states: Vec<f64>,
    pub(super) imports: Vec<f64>,
}

pub(super) struct Equations<'a, 'c, 'i> {
    pub(super) tape: &'a Tape,
    pub(super) solver: &'a mut SolverFrame,
    pub(super) caller: &'a mut Caller<'c, 'i>,
    pub(super) tolerances: &'a Tolerances,
    pub(super) imports: Piece<'a>,
    /// The start of the step, in seconds and as a fraction of the imports' interval, and that fraction's pace.
    pub(super) start: f64,
    pub(super) fraction: f64,
    pub(super) pace: f64,
    /// See [`Model::is_one_call`](super::model::Model::is_one_call).
    pub(super) is_one_call: bool,
    /// Why the rates last had no value at finite states.
    pub(super) fault: Option<Fault>,
}

impl Tolerances {
    pub(super) fn widening(&self, factor: f64) -> Widening<'_> {
        Widening { states: &self.states, imports: &self.imports, factor, relative: 2.0 * f64::EPSILON }
    }

    pub(super) fn of_domains(&self) -> Widening<'_> {
        self.widening(DOMAIN_MARGIN)
    }
}

impl Equations<'_, '_, '_> {
    #[inline(always)]
    fn evaluate(&mut self, offset: f64, states: &[f64]) {
        let SolverFrame { frame, rates, courses, .. } = &mut *self.solver;
        frame.set_time(self.start + offset);
        frame.states().iter_mut().zip(states).for_each(|(own, &state)| *own = state);
        for &(register, index, order) in &*courses {
            frame.set(register, self.imports.at(index, order, (self.fraction + offset * self.pace).min(1.0)));
        }
        rates.evaluate(frame, self.caller);
    }

    #[inline(never)]
    fn rates_on_tape(&mut self, offset: f64, states: &[f64], rates: &mut [f64]) {
        self.evaluate(offset, states);
        let (frame, mut sum) = (&self.solver.frame, 0.0);
        for (rate, &root) in rates.iter_mut().zip(&self.tape.roots) {
            *rate = frame.get(root);
            sum += *rate;
        }
        if !sum.is_finite() || self.solver.rates.leaves_a_domain(frame) {
            self.examine(states, rates);
        }
    }

    /// Notes what is wrong with the last evaluation, if anything is beyond the tolerance.
    #[cold]
    fn examine(&mut self, states: &[f64], rates: &mut [f64]) {
        if states.iter().all(|state| state.is_finite()) {
            let SolverFrame { frame, rates: slice, .. } = &mut *self.solver;
            let lost = rates.iter().position(|rate| !rate.is_finite());
            let fault = frame.domain_fault(self.caller, slice, self.tolerances.of_domains());
            if let Some(fault) = fault.or_else(|| lost.map(|state| frame.diagnose(self.tape.roots[state]))) {
                rates[lost.unwrap_or(0)] = f64::NAN;
                self.fault = Some(fault);
            }
        }
    }
}

impl Problem for Equations<'_, '_, '_> {
    #[inline]
    fn rates(&mut self, offset: f64, states: &[f64], rates: &mut [f64]) {
        if !(self.is_one_call && self.caller.rates_of_only_member(self.start + offset, states, rates)) {
            self.rates_on_tape(offset, states, rates);
        }
    }

    fn pattern(&mut self) -> Arc<Pattern> {
        self.solver.jacobian.get_or_insert_with(|| Jacobian::of_rates(self.tape)).pattern.clone()
    }

    fn jacobian(&mut self, offset: f64, states: &[f64], scales: &[f64], values: &mut Vec<f64>) {
        self.evaluate(offset, states);
        let jacobian = self.solver.jacobian.get_or_insert_with(|| Jacobian::of_rates(self.tape));
        self.solver.frame.differentiate(self.caller, jacobian, scales, values);
    }

    fn rounding(&mut self, states: &[f64], errors: &mut [f64]) {
        self.evaluate(0.0, states);
        let widening = Widening::relative(PROBED_ROUNDING);
        let bounds = self.solver.frame.widen(self.caller, widening);
        for (error, &root) in errors.iter_mut().zip(&self.tape.roots) {
            *error = Some(bounds[root as usize].width() * f64::EPSILON / PROBED_ROUNDING)
                .filter(|it| it.is_finite())
                .unwrap_or(0.0);
        }
        if self.tape.passes_time_in_ticks() {
            let rates =
                |this: &Self| this.tape.roots[..states.len()].iter().map(|&root| this.solver.frame.get(root)).collect();
            let now: Vec<f64> = rates(self);
            self.evaluate(PROBED_TICKS * Time::TICK.as_secs_f64(), states);
            for ((error, now), later) in errors.iter_mut().zip(now).zip(rates(self)) {
                *error += Some((later - now).abs() / PROBED_TICKS).filter(|it| it.is_finite()).unwrap_or(0.0);
            }
        }
    }
}
