//! The policy `Adapt`: cubic forecasts, over sub-cycles short enough for them to meet the tolerance.

use super::solver::{Solver, SubCycle};
use crate::course::Order;
use crate::error::Error;
use crate::execute::state::Signals;
use crate::numeric::NODES;
use crate::plan::Check;
use crate::steward::{Forecast, Sample};
use crate::time::{Interval, Moment, Time};

const DEPTH: usize = 4;

/// A sub-cycle whose error is over this many times the tolerance is repeated, if possible.
const FAR: f64 = 10.0;

impl Solver<'_> {
    /// One sub-cycle. An error over [`FAR`] repeats it if all members can rewind, and otherwise only shortens the next.
    pub(super) fn adapt(&mut self, time: Time) -> Result<SubCycle, Error> {
        let can_rewind = self
            .group
            .sub_cycled
            .iter()
            .flat_map(|member| self.cx.plan.with_its_system(member))
            .all(|&member| self.cx.plan.agents[member].abilities().rewinds);
        let (start, mut passes) = (can_rewind.then(|| self.capture()).transpose()?, 0);
        loop {
            passes += 1;
            let taken = self.forecast(time)?;
            let length = (taken.end - time).as_secs_f64();
            let Some(start) = start.as_ref().filter(|_| taken.residual > FAR) else {
                return Ok(SubCycle { passes, ..taken });
            };
            if length < 2.0 * self.floor() {
                if self.sizing.has_stalled() {
                    return Ok(SubCycle { passes, ..taken });
                }
                // A jump that nobody marked has been crossed, so the history is of no use.
                self.sizing.size = 0.0;
                return Ok(SubCycle { passes, residual: 0.0, ..taken });
            }
            self.rewind(start)?;
            self.restore_guesses(start);
            (self.sizing.size, self.sizing.suggested) = ((length / 5.0).max(self.floor()), None);
        }
    }

    fn forecast(&mut self, start: Time) -> Result<SubCycle, Error> {
        let is_fresh = self.sizing.reached != Some(start) || self.sizing.size == 0.0;
        let proposed = self.propose(start, if is_fresh { self.first_size() } else { self.sizing.size });
        self.prepare(proposed)?;
        let (mark, mut sub_cycle) = self.scan_marks(proposed)?;
        // A jump in the fourth derivative or higher does not affect a cubic.
        let restarts = is_fresh || mark < Order::CORNER.integrated().integrated().integrated();
        // A sub-cycle that is being taken again is shorter already.
        if restarts && !self.sizing.has_stalled() && (is_fresh || self.sizing.size > self.first_size()) {
            (self.sizing.size, self.sizing.suggested) = (self.first_size(), None);
            sub_cycle = sub_cycle.clip(self.propose(start, self.sizing.size)).unwrap_or(sub_cycle);
        }
        let mut depth = DEPTH;
        for guess in &self.group.guesses {
            let signals = &mut self.state.signals;
            let sample = Sample::new(start, signals.guess(guess.actuator).latest.clone());
            if guess.is_known || !guess.check.is_curve() || !sample.value.ty().is_continuous() {
                self.guess_without_forecast(guess, sub_cycle)?;
                continue;
            }
            let state = &mut signals.stewards[guess.actuator];
            // Extrapolating from two very close samples would amplify their rounding errors.
            let closest = sub_cycle.seconds().max(self.sizing.size) / 100.0;
            state.extra.history.retain(|old| (start - old.time).as_secs_f64() > closest);
            state.remember(sample, restarts, DEPTH);
            depth = depth.min(state.extra.history.len());
            let samples = NODES.map(|node| Forecast::Cubic.at(&state.extra.history, sub_cycle.at(node)));
            let traced = signals.guess_mut(guess.actuator).trace(sub_cycle, samples.into_iter());
            traced.map_err(|cause| self.fail(format_args!("a forecast failed: {cause}"), start))?;
        }
        self.advance(sub_cycle)?;
        self.estimate_error(sub_cycle, depth)
    }

    /// Compares the forecasts from `depth` samples with the outcome, and sizes the next sub-cycle.
    fn estimate_error(&mut self, sub_cycle: Interval, depth: usize) -> Result<SubCycle, Error> {
        let guesses = &self.group.guesses;
        let forecast = |signals: &Signals, id| signals.guess(id).value(Moment::before(sub_cycle.end()));
        // An algebraic loop's gain can make a small residual of a large error, which Newton's correction shows.
        let mut corrected = None;
        if self.newton.is_some() {
            let read: Vec<_> = guesses.iter().map(|guess| forecast(&self.state.signals, guess.actuator)).collect();
            let mut outcome = read.clone();
            for (guess, outcome) in guesses.iter().zip(&mut outcome).filter(|(guess, _)| guess.check != Check::Unneeded)
            {
                *outcome = self.outcome(guess.actuator, self.last_moment(guess.actuator, sub_cycle))?;
            }
            corrected = self.newton.as_ref().map(|newton| newton.improve(&read, &outcome));
        }
        let (mut residual, mut factor) = self.drift(sub_cycle)?;
        for (index, guess) in guesses.iter().enumerate().filter(|(_, guess)| guess.check != Check::Unneeded) {
            let forecast = forecast(&self.state.signals, guess.actuator);
            let outcome = self.outcome(guess.actuator, self.last_moment(guess.actuator, sub_cycle))?;
            let wanted = corrected.iter().map(|corrected| &corrected[index]).chain([&outcome]);
            let scaled_error =
                wanted.map(|wanted| self.scaled_error(guess.actuator, &forecast, wanted)).fold(0.0, f64::max);
            // The first few forecasts are of a lower degree, and say nothing about cubic ones.
            let curvature_error = self.curvature_error(guess, sub_cycle);
            factor = factor.min(match guess.check {
                Check::Held => 0.8 / scaled_error,
                _ if guess.is_known => 0.8 / curvature_error.sqrt(),
                _ if depth < DEPTH => 1.0,
                _ => 0.8 / scaled_error.sqrt().max(curvature_error).sqrt(),
            });
            residual = residual.max(if depth < DEPTH && !self.sizing.has_stalled() {
                0.0
            } else {
                scaled_error.max(curvature_error)
            });
            self.state.signals.guess_mut(guess.actuator).latest = outcome;
        }
        if depth == DEPTH {
            self.sizing.adjust(sub_cycle.seconds(), factor);
        }
        Ok(SubCycle { end: sub_cycle.end(), passes: 1, residual })
    }
}
