//! The implicit method, for stiff equations: Radau IIA with five stages, of order 9.
//!
//! Rows and readers get the polynomial through its stages, so that polynomial's error is the one that is controlled. It is
//! estimated from the defect at one point between the stages.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::problem::{Attempt, Problem, Worst};
use super::radau_tableau::*;
use crate::numeric::{Complex, Factors, Pattern, Polynomial};
use crate::storage::clone_by_field;

const ITERATIONS: usize = 9;
/// The iteration ends where its own error is this share of the tolerance.
const NEWTON_SHARE: f64 = 0.02;
/// The Jacobian is kept while each iteration leaves less than this share of the error.
const QUICK_CONTRACTION: f64 = 0.02;
/// Here the defect gives the polynomial's largest error, for stiff states and for others alike.
const PROBE: f64 = 0.72;

/// What lasts from step to step.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct RadauMemory {
    /// Empty if it has to be computed.
    pub(super) jacobian: Vec<f64>,
    /// The share of the error that the last iteration has left.
    contraction: f64,
}

clone_by_field!(RadauMemory { jacobian, contraction });

#[derive(Default)]
pub(super) struct Radau {
    pattern: Option<Arc<Pattern>>,
    /// The size of step that the factors are for, or zero, and their Jacobian.
    factored_size: f64,
    factored: Vec<f64>,
    real: Factors<f64>,
    complex: [Factors<Complex>; 2],
    /// By state, and then by stage: its change, and its rate.
    changes: Vec<[f64; STAGES]>,
    stage_rates: Vec<[f64; STAGES]>,
    /// By variable of the Jacobian.
    real_side: Vec<f64>,
    complex_sides: [Vec<Complex>; 2],
    point: Vec<f64>,
    rates: Vec<f64>,
}

/// The courses of the step before, from which the stages are guessed.
#[derive(Clone, Copy)]
pub(super) struct Predictor<'a> {
    pub(super) courses: &'a [Polynomial],
    /// In seconds.
    pub(super) size: f64,
}

pub(super) enum Outcome {
    /// With the number of iterations.
    Solved(Worst, usize),
    /// The iteration has not converged.
    Diverged(Worst),
}

impl Radau {
    /// For when the Jacobian in the memory, or its pattern, may be another.
    pub(super) fn forget_factors(&mut self) {
        (self.pattern, self.factored_size) = (None, 0.0);
    }

    /// Computes a step, and its courses. `scales` are the states' usual sizes.
    pub(super) fn attempt(
        &mut self,
        problem: &mut impl Problem,
        attempt: &Attempt<'_>,
        memory: &mut RadauMemory,
        predictor: Option<Predictor<'_>>,
        scales: &[f64],
        courses: &mut [Polynomial],
    ) -> Outcome {
        let (pattern, count) = (self.pattern.get_or_insert_with(|| problem.pattern()).clone(), attempt.from.len());
        self.stage_rates.resize(count, [0.0; STAGES]);
        self.point.resize(count, 0.0);
        self.rates.resize(count, 0.0);
        loop {
            self.predict(attempt, predictor);
            let is_fresh = memory.jacobian.len() != pattern.len();
            if is_fresh {
                // Near the middle of the step, it is closest to those of all stages.
                self.move_to_stage(attempt.from, STAGES / 2);
                problem.jacobian(C[STAGES / 2] * attempt.size, &self.point, scales, &mut memory.jacobian);
            }
            let outcome = match self.factorise(&pattern, &memory.jacobian, attempt.size) {
                true => self.iterate(problem, attempt, &pattern, &mut memory.contraction),
                false => Err(Worst::default()),
            };
            if outcome.is_err() || memory.contraction > QUICK_CONTRACTION {
                memory.jacobian.clear();
            }
            match outcome {
                Ok(iterations) => {
                    return Outcome::Solved(self.estimate(problem, attempt, &pattern, courses), iterations);
                }
                Err(worst) if is_fresh => return Outcome::Diverged(worst),
                Err(_) => {}
            }
        }
    }

    /// The states at the end of the step that was solved.
    pub(super) fn end(&self, from: &[f64], to: &mut [f64]) {
        to.iter_mut().zip(from).zip(&self.changes).for_each(|((to, from), changes)| *to = from + changes[STAGES - 1]);
    }

    /// How much of its fastest mode the step that was solved has damped away: near 1 if it was stiff, and near 0 if an explicit
    /// method could have taken it.
    pub(super) fn stiffness(&mut self, attempt: &Attempt<'_>) -> f64 {
        let (Some(pattern), count) = (self.pattern.clone(), attempt.from.len()) else { return 0.0 };
        let allowed = |state: usize| attempt.weight(state, 0.0).recip();
        // Any start serves that has a share of every mode.
        self.point
            .iter_mut()
            .enumerate()
            .for_each(|(state, it)| *it = allowed(state) * [1.0, -0.6, 0.3, -0.9, 0.5, 0.8, -0.4][state % 7]);
        let mut sizes = [0.0; 4];
        for size in &mut sizes {
            self.real_side.fill(0.0);
            self.real_side[..count].copy_from_slice(&self.point);
            self.real.solve(&pattern, &mut self.real_side);
            self.point
                .iter_mut()
                .zip(&self.real_side)
                .for_each(|(it, solved)| *it -= REAL_EIGENVALUE / attempt.size * solved);
            *size = crate::numeric::largest(self.point.iter().enumerate().map(|(state, it)| it / allowed(state)));
        }
        (sizes[3] / sizes[1].max(f64::MIN_POSITIVE)).sqrt()
    }

    fn predict(&mut self, attempt: &Attempt<'_>, predictor: Option<Predictor<'_>>) {
        self.changes.clear();
        match predictor {
            Some(Predictor { courses, size }) => {
                let fractions = C.map(|stage| 1.0 + stage * attempt.size / size);
                self.changes.extend(
                    courses.iter().zip(attempt.from).map(|(course, from)| fractions.map(|it| course.at(it) - from)),
                );
            }
            None => self.changes.resize(attempt.from.len(), [0.0; STAGES]),
        }
    }

    #[inline]
    fn move_to_stage(&mut self, from: &[f64], stage: usize) {
        self.point
            .iter_mut()
            .zip(from)
            .zip(&self.changes)
            .for_each(|((point, from), changes)| *point = from + changes[stage]);
    }

    fn factorise(&mut self, pattern: &Pattern, jacobian: &[f64], size: f64) -> bool {
        if self.factored_size == size && self.factored == jacobian {
            return true;
        }
        self.factored.clear();
        self.factored.extend_from_slice(jacobian);
        let count = self.point.len();
        let real = |variable| if variable < count { REAL_EIGENVALUE / size } else { 1.0 };
        let is_regular = self.real.factorise(pattern, jacobian, real)
            && self.complex.iter_mut().zip(COMPLEX_EIGENVALUES).all(|(factors, eigenvalue)| {
                factors.factorise(pattern, jacobian, |variable| {
                    if variable < count { eigenvalue.scaled(1.0 / size) } else { 1.0.into() }
                })
            });
        self.factored_size = if is_regular { size } else { 0.0 };
        self.real_side.resize(pattern.size(), 0.0);
        self.complex_sides.iter_mut().for_each(|side| side.resize(pattern.size(), Complex::default()));
        is_regular
    }

    /// The simplified Newton iteration for the stages. Gives its number of rounds.
    fn iterate(
        &mut self,
        problem: &mut impl Problem,
        attempt: &Attempt<'_>,
        pattern: &Pattern,
        contraction: &mut f64,
    ) -> Result<usize, Worst> {
        let mut before = None;
        for round in 1.. {
            for stage in 0..STAGES {
                self.move_to_stage(attempt.from, stage);
                problem.rates(C[stage] * attempt.size, &self.point, &mut self.rates);
                self.stage_rates.iter_mut().zip(&self.rates).for_each(|(rates, &rate)| rates[stage] = rate);
            }
            let worst = self.correct(attempt, pattern);
            let Some(before) = before.replace(worst.error) else {
                match worst.error {
                    f64::INFINITY => return Err(worst),
                    // A Jacobian that is far too large makes any correction small, so nothing speaks for keeping this one.
                    error if error <= NEWTON_SHARE => {
                        *contraction = 1.0;
                        return Ok(round);
                    }
                    _ => continue,
                }
            };
            *contraction = worst.error / before;
            let left = worst.error * (*contraction / (1.0 - *contraction).max(0.0)).min(10.0);
            if left <= NEWTON_SHARE {
                return Ok(round);
            }
            // The first correction says little of the pace, as where it has taken a stiff state to its slow course.
            let at_last = (round..ITERATIONS).fold(worst.error, |error, _| error * *contraction);
            if round == ITERATIONS || *contraction > 2.0 || (round > 2 && at_last > NEWTON_SHARE) {
                return Err(worst);
            }
        }
        unreachable!("the last round returns")
    }

    /// Improves the stages from their rates, and gives the size of the correction.
    fn correct(&mut self, attempt: &Attempt<'_>, pattern: &Pattern) -> Worst {
        let (count, pace) = (attempt.from.len(), 1.0 / attempt.size);
        let real =
            |values: &[f64; STAGES]| REAL_ROW.iter().zip(values).map(|(weight, value)| weight * value).sum::<f64>();
        let complex = |pair: usize, values: &[f64; STAGES]| -> Complex {
            COMPLEX_ROWS[pair].iter().zip(values).map(|(weight, &value)| weight.scaled(value)).sum()
        };
        for (state, (changes, rates)) in self.changes.iter().zip(&self.stage_rates).enumerate() {
            self.real_side[state] = real(rates) - REAL_EIGENVALUE * pace * real(changes);
            for (pair, eigenvalue) in COMPLEX_EIGENVALUES.into_iter().enumerate() {
                self.complex_sides[pair][state] =
                    complex(pair, rates) - eigenvalue.scaled(pace) * complex(pair, changes);
            }
        }
        self.real_side[count..].fill(0.0);
        self.real.solve(pattern, &mut self.real_side);
        for (factors, side) in self.complex.iter_mut().zip(&mut self.complex_sides) {
            side[count..].fill(Complex::default());
            factors.solve(pattern, side);
        }

        let mut worst = Worst::default();
        for (state, changes) in self.changes.iter_mut().enumerate() {
            let (real, pairs) = (self.real_side[state], [self.complex_sides[0][state], self.complex_sides[1][state]]);
            let corrections: [f64; STAGES] = std::array::from_fn(|stage| {
                REAL_COLUMN[stage] * real
                    + 2.0 * (COMPLEX_COLUMNS[0][stage] * pairs[0] + COMPLEX_COLUMNS[1][stage] * pairs[1]).re
            });
            changes.iter_mut().zip(corrections).for_each(|(change, correction)| *change += correction);
            worst.add(
                state,
                crate::numeric::largest(corrections) * attempt.weight(state, attempt.from[state] + changes[STAGES - 1]),
            );
        }
        worst
    }

    /// Gives the courses of the step that was solved, and their error.
    fn estimate(
        &mut self,
        problem: &mut impl Problem,
        attempt: &Attempt<'_>,
        pattern: &Pattern,
        courses: &mut [Polynomial],
    ) -> Worst {
        for (state, (course, changes)) in courses.iter_mut().zip(&self.changes).enumerate() {
            let [a, b, c, d, e] =
                DENSE.map(|row| row.iter().zip(changes).map(|(weight, change)| weight * change).sum::<f64>());
            *course = Polynomial([attempt.from[state], a, b, c, d, e, 0.0, 0.0]);
            self.point[state] = course.at(PROBE);
            self.real_side[state] =
                (a + PROBE * (2.0 * b + PROBE * (3.0 * c + PROBE * (4.0 * d + PROBE * 5.0 * e)))) / attempt.size;
        }
        problem.rates(PROBE * attempt.size, &self.point, &mut self.rates);
        self.real_side.iter_mut().zip(&self.rates).for_each(|(slope, rate)| *slope -= rate);
        self.real_side[courses.len()..].fill(0.0);
        self.real.solve(pattern, &mut self.real_side);
        let mut worst = Worst::default();
        for (state, changes) in self.changes.iter().enumerate() {
            worst.add(state, self.real_side[state] * attempt.weight(state, attempt.from[state] + changes[STAGES - 1]));
        }
        worst
    }
}
