//! The `spam` command, used as its users use it.

mod bad_input;
mod examples;
mod fmu;
mod harness;
mod library;
mod manual;
mod meld;
mod page;
mod registry;
mod running;
mod scenes;
mod sharing;
mod sketches;
#[cfg(all(feature = "zenoh", target_os = "linux"))]
mod zenoh;
