//! Functional mock-up units of FMI 2.0 and 3.0, for co-simulation.
//!
//! Reading one loads none of its code.

mod description;
mod error;
mod package;
mod platform;
mod variable;
mod xml;

pub use description::{Capabilities, Description, Experiment, Standard};
pub use error::FmuError;
pub use package::FmuFile;
pub use variable::{Causality, Extent, FmuVariable, Scalar, Variability};
