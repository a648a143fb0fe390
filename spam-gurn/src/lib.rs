//! Gurn builds SPAM graphs from scene files, and is the `spam` command with its page.
//!
//! Register your own agents, and your own binary has scenes, the command line and the page:
//!
//! ```no_run
//! use spam_gurn::core::{Agent, Declare};
//!
//! #[derive(serde::Deserialize)]
//! struct Dial { level: f64 }
//!
//! impl Agent for Dial {
//!     fn declare(&self, d: &mut Declare<Self>) {
//!         d.output("level", |dial| &mut dial.level);
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     let mut registry = spam_gurn::Registry::default();
//!     registry.agent::<Dial>("Dial");
//!     spam_gurn::command(&registry)
//! }
//! ```
//!
//! An application with a main loop of its own opens a [`Scene`] and builds it.

#![warn(missing_debug_implementations)]

mod columns;
mod command;
mod conductor;
mod display;
mod files;
mod format;
mod import;
mod inputs;
mod kinds;
pub mod library;
mod play;
mod report;
mod scene;
mod syntax;

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

pub use command::command;
pub use report::Report;
pub use scene::{Files, Kind, Registry, Scene};
pub use {spam_agents as agents, spam_core as core};
