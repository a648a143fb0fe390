//! The policy `Iterate`: members rewind and repeat, until what they read agrees with what was written.

use super::rewind::Start;
use super::solver::{Solver, SubCycle};
use crate::course::Order;
use crate::error::Error;
use crate::numeric::NODES;
use crate::plan::Check;
use crate::program::Guess;
use crate::steward::{Forecast, Sample};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

/// A sub-cycle that needs more passes than this is halved.
const PASSES: u64 = 12;

/// In an algebraic loop, a mark that a pass reveals counts only from this share of the sub-cycle on.
const EARLIEST_MARK: f64 = 0.125;

/// A pass's errors, as multiples of the tolerance.
#[derive(Clone, Copy, Default)]
struct Fit {
    /// The outcome's distance from the guess that was read. Another pass can reduce it.
    residual: f64,
    /// The outcome's distance from the best possible guess over this sub-cycle. Only a shorter sub-cycle can reduce it.
    misfit: f64,
    /// The error of members that approximate their inputs by lines. Only a shorter sub-cycle can reduce it.
    curvature_error: f64,
    /// The factor by which inputs from outside the loop would let the sub-cycle grow.
    room: f64,
}

impl Solver<'_> {
    /// One sub-cycle. A guess is a polynomial of degree 7, through the last pass's outcome.
    pub(super) fn iterate(&mut self, time: Time, before: Option<Interval>) -> Result<SubCycle, Error> {
        if self.sizing.reached != Some(time) {
            self.sizing.size = self.cx.interval.seconds();
        }
        let (start, mut passes) = (self.capture()?, 0);
        let mut sub_cycle = self.propose(time, self.sizing.size);
        loop {
            self.prepare(sub_cycle)?;
            let mark;
            (mark, sub_cycle) = self.scan_marks(sub_cycle)?;
            self.guess_first(
                sub_cycle,
                before.filter(|before| mark > Order::CORNER && sub_cycle.seconds() < 4.0 * before.seconds()),
            )?;
            let (earlier, is_on_floor) = (passes, sub_cycle.seconds() < 2.0 * self.floor());
            let mut outcome = self.converge(&start, &mut sub_cycle, &mut passes);
            if self.group.is_algebraic
                && !outcome.as_ref().is_ok_and(|fit| fit.residual <= 1.0 || fit.curvature_error > 1.0)
            {
                outcome = self.converge_pointwise(&start, sub_cycle, &mut passes).map(|[residual, misfit]| {
                    let curvature_error = self
                        .group
                        .guesses
                        .iter()
                        .map(|guess| self.curvature_error(guess, sub_cycle))
                        .fold(0.0, f64::max);
                    Fit { residual, misfit, curvature_error, room: f64::INFINITY }
                });
            }
            match outcome {
                // At the shortest size, an unmarked jump is being crossed. If that goes on, the loop counts as stalled.
                Ok(fit) if fit.residual.max(fit.curvature_error) <= 1.0 || is_on_floor => {
                    let is_held = self.group.guesses.iter().any(|guess| guess.check == Check::Held);
                    let factor = 0.8
                        / if is_held {
                            fit.misfit
                        } else {
                            fit.misfit.sqrt().sqrt().sqrt().max(fit.curvature_error.sqrt())
                        };
                    let most = fit.room.min(if passes - earlier > PASSES - 3 { 0.9 } else { 2.0 });
                    self.sizing.adjust(sub_cycle.seconds(), factor.min(most));
                    return Ok(SubCycle {
                        end: sub_cycle.end(),
                        passes,
                        residual: if is_on_floor && !self.sizing.has_stalled() { 0.0 } else { fit.residual },
                    });
                }
                Err(failure) if is_on_floor || sub_cycle.seconds() < self.first_size() * 1e-3 => return Err(failure),
                _ => {}
            }
            self.rewind(&start)?;
            self.restore_guesses(&start);
            (self.sizing.size, self.sizing.suggested) = (sub_cycle.seconds() / 2.0, None);
            sub_cycle = Interval::new(time, sub_cycle.at(0.5));
        }
    }

    /// Extrapolates the guesses of the sub-cycle `before` as cubics, which saves passes. With `None`, it holds them.
    fn guess_first(&mut self, sub_cycle: Interval, before: Option<Interval>) -> Result<(), Error> {
        for guess in &self.group.guesses {
            let track = self.state.signals.guess_mut(guess.actuator);
            let forecast = before
                .filter(|_| !guess.is_known && guess.check.is_curve() && track.latest.ty().is_continuous())
                .and_then(|before| {
                    let past = [0.0, 0.25, 0.75, 1.0].map(|fraction| before.at(fraction));
                    let past = past.map(|time| Sample::new(time, track.value(Moment::at(time))));
                    let samples = NODES.map(|node| Forecast::Cubic.at(&past, sub_cycle.at(node)));
                    samples.iter().all(|sample| sample.as_ref().is_ok_and(Value::is_finite)).then_some(samples)
                });
            match forecast {
                Some(samples) => track.trace(sub_cycle, samples.into_iter()).expect("no sample fails"),
                None => self.guess_without_forecast(guess, sub_cycle)?,
            }
        }
        Ok(())
    }

    /// Repeats `sub_cycle` until it converges or clearly will not. A jump or a corner that a pass reveals shortens `sub_cycle`.
    fn converge(&mut self, start: &Start, sub_cycle: &mut Interval, passes: &mut u64) -> Result<Fit, Error> {
        for pass in 1.. {
            *passes += 1;
            self.advance(*sub_cycle)?;
            self.prepare(*sub_cycle)?;
            let (whole, smooth) = (*sub_cycle, self.scan_marks(*sub_cycle)?.1);
            // At a high gain, a poor guess runs into a limit at once, and that mark is not a real one.
            if self.group.is_algebraic && smooth.seconds() < EARLIEST_MARK * whole.seconds() {
                return Ok(Fit { residual: f64::INFINITY, ..Fit::default() });
            }
            *sub_cycle = smooth;
            let mut fit = self.improve(start, smooth)?;
            if smooth != whole {
                fit.residual = f64::INFINITY;
            }
            if fit.residual <= 1.0
                || pass == PASSES
                || (smooth == whole && pass > 1 && fit.misfit.max(fit.curvature_error) > 1.0)
            {
                return Ok(fit);
            }
            self.rewind(start)?;
        }
        unreachable!("the last pass returns")
    }

    /// Compares the guesses with the outcome, at the interpolation points and between them, and replaces them with
    /// better ones.
    fn improve(&mut self, start: &Start, sub_cycle: Interval) -> Result<Fit, Error> {
        let (guesses, (drift, room)) = (&self.group.guesses, self.drift(sub_cycle)?);
        let mut fit = Fit { room, ..Fit::default() };
        let between = NODES.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        let mut rows = Vec::new();
        for fraction in NODES.into_iter().chain(between) {
            let moment = if fraction == 1.0 {
                Moment::before(sub_cycle.end())
            } else {
                Moment::at(sub_cycle.at(fraction).min(sub_cycle.end() - Time::TICK))
            };
            let read: Vec<_> =
                guesses.iter().map(|guess| self.state.signals.guess(guess.actuator).value(moment)).collect();
            let mut outcome = read.clone();
            for (guess, outcome) in guesses.iter().zip(&mut outcome).filter(|(guess, _)| guess.check != Check::Unneeded)
            {
                *outcome = self.outcome(
                    guess.actuator,
                    if fraction == 1.0 { self.last_moment(guess.actuator, sub_cycle) } else { moment },
                )?;
            }
            let corrected = self.newton.as_ref().map(|newton| newton.improve(&read, &outcome));
            for wanted in [&outcome].into_iter().chain(&corrected) {
                fit.residual = fit.residual.max(self.largest_error(&read, wanted));
            }
            rows.push((moment, corrected.unwrap_or(outcome)));
        }
        self.restore_guesses(start);
        for (index, guess) in guesses.iter().enumerate() {
            let track = self.state.signals.guess_mut(guess.actuator);
            if guess.check.is_curve() && track.latest.ty().is_continuous() {
                let samples = rows[..NODES.len()].iter().map(|(_, row)| Ok(row[index].clone()));
                track.trace(sub_cycle, samples).expect("no sample fails");
            } else {
                track.extend(sub_cycle, None);
            }
            track.latest.clone_from(&rows[NODES.len() - 1].1[index]);
        }
        for (moment, wanted) in &rows[NODES.len() - 1..] {
            let best: Vec<_> =
                guesses.iter().map(|guess| self.state.signals.guess(guess.actuator).value(*moment)).collect();
            fit.misfit = fit.misfit.max(self.largest_error(&best, wanted));
        }
        fit.curvature_error = guesses
            .iter()
            .map(|guess| self.curvature_error(guess, sub_cycle).max(self.unseen_curvature_error(guess, sub_cycle)))
            .fold(drift, f64::max);
        Ok(fit)
    }

    /// An output that is only a straight line hides its curvature, so its whole change over `sub_cycle` counts as error.
    fn unseen_curvature_error(&self, guess: &Guess, sub_cycle: Interval) -> f64 {
        let (steward, signals) = (&self.cx.plan.stewards[guess.actuator], &self.state.signals);
        if guess.check != Check::Line
            || !self.cx.steps_with_sub_cycles(guess.actuator)
            || !signals.track(steward).ends_in_line()
        {
            return 0.0;
        }
        let [first, last] = [0.0, 1.0].map(|fraction| signals.guess(guess.actuator).value(sub_cycle.moment(fraction)));
        self.scaled_error(guess.actuator, &first, &last)
    }
}
