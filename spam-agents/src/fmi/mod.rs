//! Functional mock-up units of FMI 1.0, 2.0 and 3.0, for co-simulation and for model exchange.
//!
//! Opening an [`FmuFile`] loads none of its code. An [`Fmu`] is the agent that runs it, and [`ssp`] reads whole systems of them.

mod agent;
mod archive;
mod batches;
mod clocks;
mod contents;
mod courses;
mod description;
mod error;
mod events;
mod exchange;
mod firing;
mod inputs;
mod literal;
mod log;
mod model_structure;
mod native;
mod package;
mod parameters;
mod platform;
mod real_outputs;
mod reals;
mod rewind_check;
mod session;
mod snapshot;
mod sources;
pub mod ssp;
mod standard;
mod startup;
mod temporary;
mod terminals;
mod timing;
mod units;
mod variable;
mod vectors;
mod xml;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use agent::Fmu;
pub use description::{Capabilities, Description, Experiment};
pub use error::FmuError;
pub use literal::ParamValue;
pub use log::{LogMessage, Logging};
#[cfg(unix)]
pub use native::supervision;
pub use native::{BusyFmu, busy_fmus};
pub use package::{FmuFile, is_any_open};
pub use standard::Interface;
pub use startup::isolate_by_default;
pub use temporary::remove_temporary_folders;
pub use variable::{Causality, Extent, FmuVariable, Scalar, Variability};

/// What a panic has left behind is of no worse use than before.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
