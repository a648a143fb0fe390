//! A linear model, and its response to sine waves.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use nalgebra::DMatrix;

use crate::time::Period;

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
    /// That of the sampled parts, if it has any. The inputs then hold over each step.
    pub step: Option<Period>,
    /// What it only approximates, or leaves out.
    pub notes: Vec<String>,
}

/// One state, input or output of a [`LinearModel`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantity {
    /// That of its actuator, with `[0]` for a component.
    pub name: String,
    /// That of its actuator.
    pub unit: Option<String>,
    /// At the operating point.
    pub value: f64,
}

impl LinearModel {
    /// By output and by input: the real and the imaginary part of the gain at this `frequency`, in rad/s. `None` at a pole.
    pub fn response(&self, frequency: f64) -> Option<Vec<Vec<[f64; 2]>>> {
        let (count, turn) = (self.states.len(), self.step.map(|step| frequency * step.length().as_secs_f64()));
        let (real, imaginary) = turn.map_or((0.0, frequency), |turn| (libm::cos(turn), libm::sin(turn)));
        // The complex system as a real one of twice the size.
        let system = DMatrix::from_fn(2 * count, 2 * count, |row, column| {
            let diagonal = f64::from(row % count == column % count);
            match (row / count, column / count) {
                (0, 1) => -imaginary * diagonal,
                (1, 0) => imaginary * diagonal,
                _ => real * diagonal - self.a[row % count][column % count],
            }
        });
        let inputs =
            DMatrix::from_fn(2 * count, self.inputs.len(), |row, input| self.b.get(row).map_or(0.0, |row| row[input]));
        let states = if count == 0 { inputs } else { system.lu().solve(&inputs)? };
        let part = |row: &[f64], first: usize, input: usize| {
            row.iter().zip(first..).map(|(weight, state)| weight * states[(state, input)]).sum::<f64>()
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
        let matrix = Some(DMatrix::from_fn(count, count, |row, column| self.a[row][column])).filter(|_| count > 0);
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
}
