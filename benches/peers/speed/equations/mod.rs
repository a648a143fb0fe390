//! Differential equations: beside other solvers at equal error, split against whole, and at large sizes.

mod models;
mod peers;
mod precision;
mod sizes;

pub use precision::beside_peers;
pub use sizes::proportion;
