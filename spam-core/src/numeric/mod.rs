//! Numerical building blocks on plain reals. All give the same bits on every platform.

mod bounds;
mod complex;
mod fading;
mod polynomial;
mod root;
mod sparse;

pub(crate) use bounds::Bounds;
pub(crate) use complex::Complex;
pub(crate) use fading::has_only_faded;
pub(crate) use polynomial::{NODES, Polynomial};
pub(crate) use root::find_root;
pub(crate) use sparse::{Factors, Pattern};

/// The largest magnitude, or NaN if one of the values is NaN.
pub(crate) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    // The bits of magnitudes are in their order, with NaN last.
    f64::from_bits(values.into_iter().map(|value| value.abs().to_bits()).fold(0, u64::max))
}
