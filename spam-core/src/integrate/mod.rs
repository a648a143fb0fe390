//! Integrating differential equations: an explicit and an implicit method, and the choice between them.
//!
//! Both are one-step methods, so all that lasts from step to step is the plain data of a [`Solution`].

mod dormand_prince;
mod dormand_prince_tableau;
mod problem;
mod radau;
mod radau_tableau;
mod scales;
mod stepping;

pub(crate) use problem::Problem;
pub use stepping::Integrator;
pub(crate) use stepping::{Settings, Solution, Stepper, Stuck};

/// An argument may be outside its domain by this many times the tolerance of one step, since errors add up.
pub(crate) const DOMAIN_MARGIN: f64 = 100.0;
