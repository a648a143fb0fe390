//! Gurn builds SPAM graphs from scene files, and is the `spam` command with its page.
//!
//! ```text
//! file ──▶ Scene ── build ──▶ Simulation        Registry: the Rust types that scenes can name
//!            ╰────▶ Report: errors, each with its line
//! ```
//!
//! An application with a main loop of its own opens a [`Scene`] and builds it:
//!
//! ```
//! use spam_gurn::core::Time;
//! use spam_gurn::{Registry, Scene};
//!
//! let scene = Scene::parse("decay.ron", r#"Scene(
//!     clock: (step: 0.1),
//!     agents: {"decay": Ode(states: {"x": (start: 1, rate: "-x")})},
//! )"#)?;
//! let mut simulation = scene.build(&Registry::default())?;
//! simulation.advance_to(Time::from_secs(1))?;
//! assert!((simulation.get::<f64>("decay.x")? * std::f64::consts::E - 1.0).abs() < 1e-8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Register your own agents, and your own binary has scenes, the command line and the page. `spam new NAME --rust` makes
//! such a project.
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
//! # #[cfg(not(feature = "command"))] fn main() {}
//! # #[cfg(feature = "command")]
//! fn main() -> std::process::ExitCode {
//!     let mut registry = spam_gurn::Registry::default();
//!     registry.agent::<Dial>("Dial");
//!     spam_gurn::command(&registry)
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | add a kind of agent, a node, a resolver or a forecaster | [`Registry`] |
//! | make an agent of a file, or of another scene | [`Registry::agent_with`], [`Files`] |
//! | add a kind of host, or of network | [`Registry::host`], [`Registry::network`] |
//! | change a scene before it is built, or add parts in Rust | [`Scene::set`], [`Scene::build_with`] |
//! | play a scene in the browser from your own program | `Page` |
//! | use groups, constraints and motions, or write a sub-graph | [`library`] |
//! | write an agent, and drive a simulation | [`core`] |
//! | use the built-in agents from Rust | [`agents`] |
//!
//! | Cargo feature | Adds |
//! |---|---|
//! | `command`, a default | the function `command`: the command line, the page with its server, and plots |
//! | `zenoh` | the network between processes |

#![warn(missing_debug_implementations)]

#[cfg(feature = "command")]
mod cells;
#[cfg(feature = "command")]
mod command;
mod controls;
mod display;
#[cfg(feature = "command")]
mod export;
mod files;
mod format;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod import;
#[cfg(feature = "command")]
mod inputs;
mod kinds;
pub mod library;
#[cfg(feature = "command")]
mod play;
mod report;
mod scene;
#[cfg(feature = "command")]
mod shared_time;
mod syntax;
#[cfg(feature = "command")]
mod terminal;

#[cfg(all(doctest, has_manual, feature = "command"))]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

#[cfg(feature = "command")]
pub use command::{command, hosted_command};
#[cfg(feature = "command")]
pub use play::{Page, PageOptions};
pub use report::Report;
pub use scene::{Files, Hosting, Kind, Networking, Reach, Registry, Scene};
pub use {spam_agents as agents, spam_core as core};
