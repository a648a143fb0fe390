//! Polynomials of degree 7 at most, on the unit interval.

use serde::{Deserialize, Serialize};

use super::bounds::Bounds;

/// Where a piece of a course is sampled: the Chebyshev–Lobatto points of the unit interval.
/// Eight of them carry a polynomial of degree 7, a Dormand–Prince 8(5,3) step, without loss.
pub(crate) const NODES: [f64; 8] = [
    0.0,
    0.049_515_566_048_790_434,
    0.188_255_099_070_633_23,
    0.388_739_533_021_842_8,
    0.611_260_466_978_157_2,
    0.811_744_900_929_366_7,
    0.950_484_433_951_209_6,
    1.0,
];

/// By its coefficients, from the constant one on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Polynomial(pub(crate) [f64; 8]);

impl Polynomial {
    pub(crate) fn line(from: f64, to: f64) -> Self {
        Self([from, to - from, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    }

    /// The one with these `values` at these distinct `points`, by divided differences.
    pub(crate) fn through(points: &[f64; 8], mut values: [f64; 8]) -> Self {
        for level in 1..8 {
            for at in (level..8).rev() {
                values[at] = (values[at] - values[at - 1]) / (points[at] - points[at - level]);
            }
        }
        for level in (0..7).rev() {
            for at in level..7 {
                values[at] -= points[level] * values[at + 1];
            }
        }
        Self(values)
    }

    #[inline]
    pub(crate) fn at(&self, x: f64) -> f64 {
        let ([a, b, c, d, e, f, g, h], square) = (self.0, x * x);
        a + x * ((b + x * c) + square * (d + x * e) + square * square * ((f + x * g) + square * h))
    }

    /// The part up to `end`, on the unit interval.
    pub(crate) fn stretched(mut self, end: f64) -> Self {
        (1..8).for_each(|power| self.0[power..].iter_mut().for_each(|coefficient| *coefficient *= end));
        self
    }

    /// By a variable that goes from 0 to `length`.
    pub(crate) fn derivative(&self, length: f64) -> Self {
        Self(std::array::from_fn(|power| self.0.get(power + 1).map_or(0.0, |it| it * (power + 1) as f64 / length)))
    }

    /// Bounds on its value and on its slope, from `from` to `to`.
    pub(crate) fn enclose(&self, from: f64, to: f64) -> [Bounds; 2] {
        let (middle, radius, mut taylor) = (from.midpoint(to), (to - from) / 2.0, self.0);
        for level in 0..7 {
            for at in (level..7).rev() {
                taylor[at] += middle * taylor[at + 1];
            }
        }
        let (mut swing, mut bend) = (0.0, 0.0);
        for power in (2..8).rev() {
            swing = (swing + taylor[power].abs()) * radius;
            bend = (bend + power as f64 * taylor[power].abs()) * radius;
        }
        let slope = Bounds::around(taylor[1], bend);
        match slope.low < 0.0 && slope.high > 0.0 {
            true => [Bounds::around(taylor[0], (taylor[1].abs() + swing) * radius), slope],
            false => [Bounds::between(self.at(from), self.at(to)), slope],
        }
    }
}
