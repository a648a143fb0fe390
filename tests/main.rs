//! The `spam` command, used as its users use it.

mod bad_input;
mod batches;
mod characters;
mod control;
mod defaults;
mod examples;
mod fmu;
mod formats;
mod harness;
mod hosts;
mod layout;
mod library;
mod limits;
#[cfg(unix)]
mod manual;
mod meld;
mod outputs;
mod page;
mod registry;
mod resuming;
mod running;
mod scenes;
mod sharing;
mod sketches;
mod solver;
mod starting;
mod sweeps;
mod truth;
#[cfg(all(feature = "zenoh", target_os = "linux"))]
mod zenoh;
