//! What paces a scene that has a `Zenoh` agent. Without the cargo feature, no scene has one.

#[cfg(not(feature = "zenoh"))]
mod absent;
#[cfg(feature = "zenoh")]
mod present;

use std::time::Duration;

#[cfg(not(feature = "zenoh"))]
pub(crate) use absent::{Conductor, Cue, is_in};
#[cfg(feature = "zenoh")]
pub(crate) use present::{Conductor, Cue, is_in};

/// How long hosts wait for their last events to be confirmed: at the stop, and after an interrupt.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);
pub(crate) const HASTE: Duration = Duration::from_secs(1);
