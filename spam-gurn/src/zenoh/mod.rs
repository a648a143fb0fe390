//! The `Zenoh` kind, and what paces a scene that has one. Without the cargo feature, the kind says how to get it.

#[cfg(not(feature = "zenoh"))]
mod absent;
#[cfg(feature = "zenoh")]
mod present;

use std::time::Duration;

use serde::Deserialize;
use spam_core::{AnyAgent, Time};

use crate::registry::Workshop;
use crate::syntax::{Decoded, Item};
#[cfg(not(feature = "zenoh"))]
pub(crate) use absent::{Conductor, Cue, is_in, make};
#[cfg(feature = "zenoh")]
pub(crate) use present::{Conductor, Cue, is_in, make};

pub(crate) const KIND: &str = "Zenoh";

/// How long hosts wait for their last events to be confirmed: at the stop, and after an interrupt.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);
pub(crate) const HASTE: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Written {
    listen: Vec<String>,
    connect: Vec<String>,
    wait_for: usize,
    timeout: Option<Time>,
    tls: Option<Certificates>,
    insecure: bool,
    hosts: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(not(feature = "zenoh"), expect(dead_code, reason = "the fields are still listed"))]
struct Certificates {
    authority: String,
    certificate: String,
    key: String,
}

pub(crate) fn agent(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    crate::scene::files::load(workshop, item, "", |written| make(workshop, item, written))
}
