//! A linear model, and its response to sine waves.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use nalgebra::DMatrix;

use crate::time::Period;

const MOST_BALANCING_ROUNDS: usize = 1000;

/// For deviations from an operating point: `dx/dt = A x + B u` and `y = C x + D u`. With a `step`, the first gives `x` one step later.
///
/// Each matrix is a list of its rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias = "state space")]
pub struct LinearModel {
    /// From the states to the states.
    pub a: Vec<Vec<f64>>,
    /// From the inputs to the states.
    pub b: Vec<Vec<f64>>,
    /// From the states to the outputs.
    pub c: Vec<Vec<f64>>,
    /// From the inputs to the outputs.
    pub d: Vec<Vec<f64>>,
    /// `x`
    pub states: Vec<Quantity>,
    /// `u`
    pub inputs: Vec<Quantity>,
    /// `y`
    pub outputs: Vec<Quantity>,
    /// The sample period, if any part is sampled. The inputs then hold over each step.
    pub step: Option<Period>,
    /// What it only approximates, or leaves out.
    pub notes: Vec<String>,
}

/// One state, input or output of a [`LinearModel`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantity {
    /// The actuator's name, with `[0]` for a component.
    pub name: String,
    /// The actuator's unit.
    pub unit: Option<String>,
    /// At the operating point.
    pub value: f64,
}

impl LinearModel {
    /// By output and by input: the real and the imaginary part of the gain at this `frequency`, in rad/s. `None` at a pole.
    pub fn response(&self, frequency: f64) -> Option<Vec<Vec<[f64; 2]>>> {
        let (count, turn) = (self.states.len(), self.step.map(|step| frequency * step.length().as_secs_f64()));
        let (a, scales) = self.balanced();
        let (real, imaginary) = turn.map_or((0.0, frequency), |turn| (libm::cos(turn), libm::sin(turn)));
        // The complex system as a real one of twice the size.
        let system = DMatrix::from_fn(2 * count, 2 * count, |row, column| {
            let diagonal = f64::from(row % count == column % count);
            match (row / count, column / count) {
                (0, 1) => -imaginary * diagonal,
                (1, 0) => imaginary * diagonal,
                _ => real * diagonal - a[(row % count, column % count)],
            }
        });
        let inputs = DMatrix::from_fn(2 * count, self.inputs.len(), |row, input| {
            self.b.get(row).map_or(0.0, |own| own[input] / scales[row])
        });
        let states = if count == 0 { inputs } else { system.lu().solve(&inputs)? };
        let part = |row: &[f64], first: usize, input: usize| {
            row.iter()
                .zip(&scales)
                .zip(first..)
                .map(|((weight, scale), state)| weight * scale * states[(state, input)])
                .sum::<f64>()
        };
        let gains = |(row, direct): (&Vec<f64>, &Vec<f64>)| {
            direct
                .iter()
                .enumerate()
                .map(|(input, direct)| [direct + part(row, 0, input), part(row, count, input)])
                .collect()
        };
        Some(self.c.iter().zip(&self.d).map(gains).collect())
    }

    /// In rad/s: from well below its slowest pole to well above its fastest, or to half the rate of its samples.
    pub fn frequencies(&self) -> RangeInclusive<f64> {
        let (count, seconds) = (self.states.len(), self.step.map(|step| step.length().as_secs_f64()));
        let matrix = Some(self.balanced().0).filter(|_| count > 0);
        let poles = matrix.and_then(|it| it.try_schur(f64::EPSILON, 100 * count)).map(|it| it.complex_eigenvalues());
        let speeds = poles.iter().flatten().map(|pole| match seconds {
            Some(seconds) => {
                libm::hypot(libm::log(libm::hypot(pole.re, pole.im)), libm::atan2(pole.im, pole.re)) / seconds
            }
            None => libm::hypot(pole.re, pole.im),
        });
        let fastest = speeds.clone().filter(|it| it.is_finite()).fold(0.0, f64::max);
        let slowest = speeds.filter(|&it| it > 1e-8 * fastest).reduce(f64::min).filter(|it| it.is_finite());
        let highest = seconds.map_or(30.0 * slowest.map_or(1.0, |_| fastest), |seconds| PI / seconds);
        (slowest.unwrap_or(1.0) / 30.0).min(highest / 100.0)..=highest
    }

    pub(super) fn reaches_an_output(&self, input: usize) -> bool {
        let mut is_reached: Vec<_> = self.b.iter().map(|row| row[input] != 0.0).collect();
        let mut unvisited: Vec<_> = (0..is_reached.len()).filter(|&state| is_reached[state]).collect();
        while let Some(source) = unvisited.pop() {
            let moved = (0..self.a.len()).filter(|&state| self.a[state][source] != 0.0);
            unvisited.extend(moved.filter(|&state| !std::mem::replace(&mut is_reached[state], true)));
        }
        let reads =
            |row: &Vec<f64>| row.iter().zip(&is_reached).any(|(&weight, &is_reached)| is_reached && weight != 0.0);
        self.d.iter().any(|row| row[input] != 0.0) || self.c.iter().any(reads)
    }

    /// `A` for states that are scaled so that each one's row and column have like sizes, and those scales. That of a transfer
    /// function spans so many decades that rounding would hide its poles. The scales are powers of two, and add no error.
    fn balanced(&self) -> (DMatrix<f64>, Vec<f64>) {
        let count = self.states.len();
        let (mut a, mut scales) = (DMatrix::from_fn(count, count, |row, column| self.a[row][column]), vec![1.0; count]);
        for _ in 0..MOST_BALANCING_ROUNDS {
            let mut has_changed = false;
            for (state, scale) in scales.iter_mut().enumerate() {
                let others = || (0..count).filter(|&other| other != state);
                let row: f64 = others().map(|other| a[(state, other)].abs()).sum();
                let column: f64 = others().map(|other| a[(other, state)].abs()).sum();
                let factor = libm::exp2((libm::log2(row / column) / 2.0).trunc());
                if factor.is_normal() && factor != 1.0 {
                    a.row_mut(state).unscale_mut(factor);
                    a.column_mut(state).scale_mut(factor);
                    (*scale, has_changed) = (*scale * factor, true);
                }
            }
            if !has_changed {
                break;
            }
        }
        (a, scales)
    }
}
