//! What an integrator needs of its equations.

use std::sync::Arc;

use crate::numeric::Pattern;

/// `dy/dt = f(t, y)`. An `offset` is in seconds from the start of the step.
pub(crate) trait Problem {
    /// Where it has no value, a rate is NaN.
    fn rates(&mut self, offset: f64, states: &[f64], rates: &mut [f64]);

    /// The sparsity pattern of the Jacobian. After the states it may have further variables, each with a row that gives its own value.
    fn pattern(&mut self) -> Arc<Pattern>;

    /// `scales` are the states' usual sizes.
    fn jacobian(&mut self, offset: f64, states: &[f64], scales: &[f64], values: &mut Vec<f64>);

    /// By rate: its rounding error at the start of the step.
    fn rounding(&mut self, states: &[f64], errors: &mut [f64]);
}

/// One try at a step.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    /// In seconds.
    pub(super) size: f64,
    pub(super) from: &'a [f64],
    pub(super) tolerance: f64,
    /// By state: the error that is allowed however small it is.
    pub(super) absolute: &'a [f64],
}

impl Attempt<'_> {
    /// One over the error that is allowed for a state that goes `to` this value.
    #[inline]
    pub(super) fn weight(&self, state: usize, to: f64) -> f64 {
        1.0 / (self.tolerance * self.from[state].abs().max(to.abs()) + self.absolute[state])
    }
}

/// The largest of some errors, as a multiple of what is allowed, and whose it is.
#[derive(Clone, Copy, Default)]
pub(super) struct Worst {
    pub(super) error: f64,
    pub(super) state: usize,
}

impl Worst {
    /// An error that is NaN counts as infinite.
    #[inline]
    pub(super) fn add(&mut self, state: usize, error: f64) {
        let error = if error.is_nan() { f64::INFINITY } else { error.abs() };
        if error > self.error {
            *self = Self { error, state };
        }
    }
}
