//! Functional mock-up units of FMI 2.0 and 3.0, for co-simulation.
//!
//! Opening an [`FmuFile`] loads none of its code. An [`Fmu`] is the agent that runs it, and [`ssp`] reads whole systems of them.

mod agent;
mod archive;
mod batches;
mod courses;
mod description;
mod error;
mod inputs;
mod literal;
mod log;
mod native;
mod package;
mod parameters;
mod platform;
mod session;
mod snapshot;
pub mod ssp;
mod standard;
mod startup;
mod temporary;
mod terminals;
mod units;
mod variable;
mod xml;

pub use agent::Fmu;
pub use description::{Capabilities, Description, Experiment};
pub use error::FmuError;
pub use literal::ParamValue;
pub use log::{LogMessage, Logging};
pub use package::FmuFile;
pub use temporary::remove_temporary_folders;
pub use variable::{Causality, Extent, FmuVariable, Scalar, Variability};
