//! The equations of two point masses on rigid arms.
//!
//! Both angles are from the downward vertical, and grow anticlockwise: x points right and y up.

use nalgebra::{Matrix2, Vector2};

pub(super) type Pair = Vector2<f64>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Mechanics {
    pub(super) masses: [f64; 2],
    pub(super) lengths: [f64; 2],
    pub(super) gravity: f64,
    pub(super) damping: f64,
}

/// What acts on the pendulum from outside.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Loads {
    /// At the shoulder, and at the elbow.
    pub(super) torques: [f64; 2],
    /// On each bob.
    pub(super) forces: [[f64; 2]; 2],
}

/// The pendulum at two angles.
pub(super) struct Pose<'a> {
    mechanics: &'a Mechanics,
    /// For each arm, the sine and the cosine of its angle.
    arms: [(f64, f64); 2],
    mass: Matrix2<f64>,
    /// The derivative of the mass matrix's off-diagonal element with respect to the lower angle.
    coupling_slope: f64,
}

impl Mechanics {
    #[inline(always)]
    pub(super) fn pose(&self, angles: Pair) -> Pose<'_> {
        let ([m1, m2], [l1, l2]) = (self.masses, self.lengths);
        let arms @ [(s1, c1), (s2, c2)] = [angles.x, angles.y].map(libm::sincos);
        let corner = m2 * l1 * l2 * (c1 * c2 + s1 * s2);
        let mass = Matrix2::new((m1 + m2) * l1 * l1, corner, corner, m2 * l2 * l2);
        Pose { mechanics: self, arms, mass, coupling_slope: m2 * l1 * l2 * (s1 * c2 - c1 * s2) }
    }
}

impl Pose<'_> {
    pub(super) fn momenta(&self, velocities: Pair) -> Pair {
        self.mass * velocities
    }

    /// Solves `mass · x = wanted` for the arms whose `x` is not `given`.
    #[inline(always)]
    pub(super) fn solve(&self, wanted: Pair, given: [Option<f64>; 2]) -> Pair {
        let free = |arm: usize, other: f64| (wanted[arm] - self.mass.m12 * other) / self.mass[(arm, arm)];
        match given {
            [Some(upper), Some(lower)] => Pair::new(upper, lower),
            [Some(upper), None] => Pair::new(upper, free(1, upper)),
            [None, Some(lower)] => Pair::new(free(0, lower), lower),
            [None, None] => {
                let (upper, corner, lower) = (self.mass.m11, self.mass.m12, self.mass.m22);
                Pair::new(lower * wanted.x - corner * wanted.y, upper * wanted.y - corner * wanted.x)
                    * (1.0 / (upper * lower - corner * corner))
            }
        }
    }

    /// How fast the momenta change.
    #[inline(always)]
    fn momentum_rates(&self, velocities: Pair, loads: &Loads) -> Pair {
        let Mechanics { masses: [m1, m2], lengths: [l1, l2], gravity, damping } = *self.mechanics;
        let ([(s1, c1), (s2, c2)], [[x1, y1], [x2, y2]]) = (self.arms, loads.forces);
        let shoulder = loads.torques[0] - damping * velocities.x;
        let elbow = loads.torques[1] - damping * (velocities.y - velocities.x);
        let exchange = self.coupling_slope * velocities.x * velocities.y;
        Pair::new(
            shoulder - elbow - exchange + l1 * ((x1 + x2) * c1 + (y1 + y2 - (m1 + m2) * gravity) * s1),
            elbow + exchange + l2 * (x2 * c2 + (y2 - m2 * gravity) * s2),
        )
    }

    #[inline(always)]
    pub(super) fn accelerations(&self, velocities: Pair, loads: &Loads, given: [Option<f64>; 2]) -> Pair {
        let corner_rate = self.coupling_slope * (velocities.y - velocities.x);
        self.solve(self.momentum_rates(velocities, loads) - corner_rate * velocities.yx(), given)
    }

    /// Kinetic plus potential energy. The potential is zero at the pivot.
    pub(super) fn energy(&self, velocities: Pair) -> f64 {
        let Mechanics { masses: [m1, m2], lengths: [l1, l2], gravity, .. } = *self.mechanics;
        velocities.dot(&self.momenta(velocities)) / 2.0
            - gravity * ((m1 + m2) * l1 * self.arms[0].1 + m2 * l2 * self.arms[1].1)
    }
}

/// Where the bobs are.
pub(super) fn bobs(lengths: [f64; 2], angles: [f64; 2]) -> [[f64; 2]; 2] {
    let [upper, lower] = [0, 1].map(|arm| {
        let (sine, cosine) = libm::sincos(angles[arm]);
        lengths[arm] * Pair::new(sine, -cosine)
    });
    [upper.into(), (upper + lower).into()]
}
