//! The explicit method: Dormand and Prince's 8(5,3) pair, with dense output on demand.

use super::dormand_prince_tableau::{A, C, DENSE, END, ERRORS, Row};
use super::problem::{Attempt, Problem, Worst};
use crate::numeric::Polynomial;

/// The estimate of order 5 can pass through zero by chance. So it counts as at least this share of what the lower orders
/// predict for it, which on smooth problems is from 0.2 to 0.8.
const LEAST_PREDICTED: f64 = 0.15;

#[derive(Default)]
pub(super) struct DormandPrince {
    /// By state, and then by stage: the rates.
    stages: Vec<[f64; 16]>,
    /// The states and the rates of one stage.
    point: Vec<f64>,
    rates: Vec<f64>,
}

impl DormandPrince {
    /// Computes a step from a point with these `first_rates`, and gives its error.
    #[inline]
    pub(super) fn attempt(
        &mut self,
        problem: &mut impl Problem,
        attempt: &Attempt<'_>,
        first_rates: &[f64],
        to: &mut [f64],
    ) -> Worst {
        let count = attempt.from.len();
        self.stages.resize(count, [0.0; 16]);
        self.point.resize(count, 0.0);
        self.rates.resize(count, 0.0);
        self.stages.iter_mut().zip(first_rates).for_each(|(stages, &rate)| stages[0] = rate);
        macro_rules! stages {
            ($($stage:literal)*) => { $(self.stage::<$stage>(problem, attempt.size, attempt.from);)* };
        }
        stages!(1 2 3 4 5 6 7 8 9 10 11);

        let [mut fifth, mut third, mut first] = [Worst::default(); 3];
        for (state, (stages, to)) in self.stages.iter().zip(to).enumerate() {
            *to = attempt.from[state] + attempt.size * sum(A[END], stages);
            let weight = if to.is_finite() { attempt.size * attempt.weight(state, *to) } else { f64::NAN };
            fifth.add(state, weight * sum(ERRORS[0], stages));
            third.add(state, weight * sum(ERRORS[1], stages));
            first.add(
                state,
                weight * [6, 8, 11].into_iter().fold(0.0, |most, it| (stages[it] - stages[0]).abs().max(most)),
            );
        }
        let predicted = LEAST_PREDICTED * third.error * (third.error / first.error).min(1.0);
        let error = match fifth.error.max(predicted) {
            error if error == 0.0 || error == f64::INFINITY => error,
            error => error / (1.0 + 0.01 * (third.error / error) * (third.error / error)).sqrt(),
        };
        Worst { error, state: if fifth.error >= predicted { fifth.state } else { third.state } }
    }

    /// Takes the rates at the end of an accepted step. Gives the step's size times the fastest rate of decay that shows in it.
    #[inline]
    pub(super) fn conclude(&mut self, attempt: &Attempt<'_>, to: &[f64], last_rates: &[f64]) -> f64 {
        let [mut rate_change, mut state_change] = [0.0f64; 2];
        for (state, stages) in self.stages.iter_mut().enumerate() {
            stages[END] = last_rates[state];
            let weight = attempt.weight(state, to[state]);
            rate_change = rate_change.max((weight * (stages[END] - stages[END - 1])).abs());
            state_change = state_change.max((weight * (to[state] - self.point[state])).abs());
        }
        // A change that is this far below the tolerance may be all rounding.
        attempt.size * rate_change / state_change.max(1e-3)
    }

    /// The states' courses over the step that was concluded, for three more evaluations.
    pub(super) fn densify(
        &mut self,
        problem: &mut impl Problem,
        size: f64,
        [from, to]: [&[f64]; 2],
        courses: &mut [Polynomial],
    ) {
        self.stage::<13>(problem, size, from);
        self.stage::<14>(problem, size, from);
        self.stage::<15>(problem, size, from);
        for (state, (stages, course)) in self.stages.iter().zip(courses).enumerate() {
            let (change, first, last) = (to[state] - from[state], size * stages[0], size * stages[END]);
            let (b, c) = (first - change, 2.0 * change - first - last);
            let highest = [sum(DENSE[0], stages), sum(DENSE[1], stages), sum(DENSE[2], stages), sum(DENSE[3], stages)];
            // If a further stage has no value, the cubic through the ends stands.
            let [d, e, f, g] = highest.map(|term| if term.is_finite() { size * term } else { 0.0 });
            // The published form is `x (change + (1 − x) (b + x (c + (1 − x) (d + x (e + (1 − x) (f + x g))))))`.
            let powers =
                [c - b + d, e + f - c - 2.0 * d, d + g - 2.0 * e - 3.0 * f, e + 3.0 * (f - g), 3.0 * g - f, -g];
            course.0[..2].copy_from_slice(&[from[state], first]);
            course.0[2..].copy_from_slice(&powers);
        }
    }

    #[inline(always)]
    fn stage<const STAGE: usize>(&mut self, problem: &mut impl Problem, size: f64, from: &[f64]) {
        for ((point, from), stages) in self.point.iter_mut().zip(from).zip(&self.stages) {
            *point = from + size * sum(A[STAGE], stages);
        }
        problem.rates(C[STAGE] * size, &self.point, &mut self.rates);
        self.stages.iter_mut().zip(&self.rates).for_each(|(stages, &rate)| stages[STAGE] = rate);
    }
}

#[inline(always)]
fn sum(row: Row, stages: &[f64; 16]) -> f64 {
    let mut sum = -0.0;
    for &(stage, weight) in row {
        sum += weight * stages[stage];
    }
    sum
}
