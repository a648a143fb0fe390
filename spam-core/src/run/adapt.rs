//! The policy `Adapt`: cubic forecasts, over sub-cycles so short that they come true.

use super::solve::{Solver, Taken};
use crate::course::{NODES, Order};
use crate::error::Error;
use crate::plan::Check;
use crate::steward::{Forecast, Sample};
use crate::time::{Moment, Time};

const DEPTH: usize = 4;

impl Solver<'_> {
    /// One sub-cycle. Nothing is rewound, so an error can only shorten the next.
    pub(super) fn adapt(&mut self, start: Time) -> Result<Taken, Error> {
        let is_fresh = self.stride.reached != Some(start);
        let proposed = self.propose(start, if is_fresh { self.first_size() } else { self.stride.size });
        self.prepare(proposed)?;
        let (mark, mut part) = self.survey(proposed);
        // A cubic knows nothing of a jump in the fourth derivative or higher.
        let restarts = is_fresh || mark < Order::CORNER.integrated().integrated().integrated();
        if restarts {
            (self.stride.size, self.stride.suggested) = (self.first_size(), None);
            part = part.clip(self.propose(start, self.stride.size)).unwrap_or(part);
        }
        let mut depth = DEPTH;
        for guess in &self.tangle.guesses {
            let board = &mut self.evaluator.board;
            let sample = Sample::new(start, board.guess(guess.actuator).latest.clone());
            if guess.check != Check::Course || !sample.value.ty().is_continuous() {
                board.guess_mut(guess.actuator).extend(part, None);
                continue;
            }
            let ledger = &mut board.ledgers[guess.actuator];
            // Two samples a sliver apart would only extrapolate their rounding.
            ledger.history.retain(|old| (start - old.time).as_secs_f64() > self.stride.size / 100.0);
            ledger.remember(sample, restarts, DEPTH);
            depth = depth.min(ledger.history.len());
            let samples = NODES.map(|node| Forecast::Cubic.at(&ledger.history, part.at(node)));
            let traced = board.guess_mut(guess.actuator).trace(part, samples.into_iter());
            traced.map_err(|cause| self.fail(format_args!("a forecast failed: {cause}"), start))?;
        }
        self.advance(part)?;

        let (mut residual, mut factor) = (0.0f64, f64::INFINITY);
        for guess in self.tangle.guesses.iter().filter(|guess| guess.check != Check::Unneeded) {
            let forecast = self.evaluator.board.guess(guess.actuator).value(Moment::before(part.end()));
            let outcome = self.outcome(guess.actuator, self.last_moment(guess.actuator, part))?;
            let apart = self.apart(guess.actuator, &forecast, &outcome);
            // The first few forecasts are of a lower degree, and say nothing about cubic ones.
            factor = factor.min(match guess.check {
                Check::Held => 0.8 / apart,
                _ if depth < DEPTH => 1.0,
                _ => 0.8 / apart.sqrt().sqrt(),
            });
            residual = residual.max(apart);
            self.evaluator.board.guess_mut(guess.actuator).latest = outcome;
        }
        if depth == DEPTH {
            self.stride.adjust(part.seconds(), factor);
        }
        Ok(Taken { end: part.end(), passes: 1, residual })
    }
}
