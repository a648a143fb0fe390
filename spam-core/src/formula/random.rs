//! Random numbers as pure functions of a seed and a key, so that they need no state and no order of evaluation.

use std::f64::consts::TAU;

use serde::Deserialize;
use twox_hash::XxHash3_64;

use crate::tape::{Algebra, Binary};
use crate::time::Time;

/// Chooses random numbers. Those of different seeds are independent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Seed(pub(super) u64);

/// How random numbers are spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Distribution {
    /// With the mean 0 and the standard deviation 1.
    #[default]
    Normal,
    /// From 0 up to 1.
    Uniform,
}

impl From<u64> for Seed {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<Seed> for u64 {
    fn from(seed: Seed) -> Self {
        seed.0
    }
}

impl Seed {
    /// Another seed, which follows from this one and the `key`.
    #[must_use]
    pub fn derive(self, key: impl AsRef<[u8]>) -> Self {
        Self(XxHash3_64::oneshot_with_seed(self.0, key.as_ref()))
    }

    /// The seed of one instant.
    #[must_use]
    pub fn at(self, time: Time) -> Self {
        self.derive(time.ticks().to_le_bytes())
    }

    /// Its one number, with the same bits on every platform.
    pub fn draw(self, distribution: Distribution) -> f64 {
        let uniform = |key: &str| (self.derive(key).0 >> 11) as f64 / (1u64 << 53) as f64;
        match distribution {
            Distribution::Uniform => uniform("uniform"),
            // Box and Muller's transform.
            Distribution::Normal => {
                (-2.0 * libm::log(1.0 - uniform("radius"))).sqrt() * libm::cos(TAU * uniform("angle"))
            }
        }
    }

    /// The number that holds from each whole `key` to the next, in one of many streams.
    pub(super) fn draw_by(self, distribution: Distribution, key: f64, stream: f64) -> f64 {
        // Adding zero makes both zeros one.
        let [key_bytes, stream_bytes] = [key, stream].map(|it| (it.floor() + 0.0).to_le_bytes());
        if (key + stream).is_finite() {
            self.derive(stream_bytes).derive(key_bytes).draw(distribution)
        } else {
            f64::NAN
        }
    }
}

/// This share of its size is added to a key, so that one like `100 * 0.29`, which rounding leaves just short of a whole number, reaches that.
pub(super) const KEY_MARGIN: f64 = 16.0 * f64::EPSILON;

/// The whole numbers around `floor(x)` whose uniform numbers shape smooth noise.
pub(super) const KNOTS: [f64; 4] = [-1.0, 0.0, 1.0, 2.0];

/// A cubic B-spline over the numbers of the [`KNOTS`], from −1 to 1. It has two continuous derivatives.
pub(super) fn smooth_noise<A: Algebra>(on: &mut A, knots: [A::Number; 4], fraction: A::Number) -> A::Number {
    // By falling power of the fraction: each knot's weight, in thirds.
    const WEIGHTS: [[f64; 4]; 4] =
        [[-1.0, 3.0, -3.0, 1.0], [3.0, -6.0, 3.0, 0.0], [-3.0, 0.0, 3.0, 0.0], [1.0, 4.0, 1.0, 0.0]];
    let [zero, one] = [0.0, 1.0].map(|it| on.constant(it));
    let spline = WEIGHTS.into_iter().fold(zero, |higher, weights| {
        let shifted = on.binary(Binary::Multiply, higher, fraction);
        weights.into_iter().zip(knots).fold(shifted, |sum, (weight, knot)| {
            let weight = on.constant(weight / 3.0);
            let term = on.binary(Binary::Multiply, weight, knot);
            on.binary(Binary::Add, sum, term)
        })
    });
    on.binary(Binary::Subtract, spline, one)
}
