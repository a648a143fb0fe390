//! Ready-made agents for [`spam_core`]. They use only its public API.
//!
//! Each is here at the root, with its settings. What else goes with it is in its module, whose page is a guide.
//!
//! | Agent | Is | Module |
//! |---|---|---|
//! | [`Variable`] | a value that keeps what is written to it | |
//! | [`Keyframes`] | a curve through keys | |
//! | [`Table`] | series from a CSV file | [`table`] |
//! | [`Ode`], [`Discrete`] | differential and difference equations, as formulas | |
//! | transfer functions, a PID, look-up tables, a delay that varies | a control engineer's blocks | [`blocks`] |
//! | [`Noise`] | seeded random values | |
//! | [`Skeleton`], [`Clip`], [`RootMotion`], [`InverseKinematics`], [`FootLock`] | a jointed figure, and what moves it | [`character`] |
//! | [`RigidBodies`] | bodies, joints, contacts and ragdolls | [`rigid`] |
//! | [`Fmu`] | another tool's simulator, by FMI 1, 2 or 3 | [`fmi`] |
//! | [`Nested`] | a whole simulation | |
//! | [`Timewarp`] | one host of a world that is shared by its events | [`timewarp`] |
//! | [`DeadReckoning`] | one host of a world that is shared by its states | [`reckoning`] |
//! | [`Meld`] | one host of avatars, as pilots and drones | [`meld`] |
//! | [`SimulatedNetwork`] | a network between hosts, with faults | [`network`] |
//! | `Zenoh` | a network between processes | `zenoh`, with that cargo feature |
//! | [`Sketch`] | shapes, drawn by formulas | [`picture`] |
//! | [`Button`] | a flag that a person raises | |
//! | [`DoublePendulum`], [`PendulumInput`], [`PendulumDisplay`] | dynamics, a person's pointer and keys, and a picture | [`pendulum`] |
//!
//! Three independent parts are cargo features, and all are on by default:
//!
//! | Feature | Adds |
//! |---|---|
//! | `fmi` | FMUs and SSP systems |
//! | `network` | the simulated network, timewarp, dead reckoning and MELD |
//! | `rigid` | rigid bodies |
//! | `zenoh` | the network between processes. It is off by default, and turns `network` on |
//!
//! An agent goes into a [`Graph`](spam_core::Graph) under a name, and links join its actuators to those of others.
//! A bad parameter is reported when the graph is built.
//!
//! ```
//! use spam_agents::{DoublePendulum, Keyframes};
//! use spam_core::{Clock, Graph, Link, Period, Time};
//!
//! let mut graph = Graph::new(Clock::new(Period::hertz(60)));
//! graph.agent("p", DoublePendulum::default().gravity(0.0));
//! graph.agent("pose", Keyframes::new([(Time::ZERO, 0.0), (Time::from_secs(2), 1.0)]));
//! graph.link(Link::new("pose.value", "p.angle1"));
//!
//! let mut simulation = graph.build()?;
//! simulation.advance_to(Time::from_secs(1))?;
//! assert!((simulation.get::<f64>("p.velocity1")? - 0.5).abs() < 1e-9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_debug_implementations)]
// The table above links to the agents of all parts.
#![cfg_attr(not(all(feature = "fmi", feature = "network", feature = "rigid")), allow(rustdoc::broken_intra_doc_links))]

pub mod blocks;
mod button;
pub mod character;
pub mod controls;
mod equations;
mod flaw;
#[cfg(feature = "fmi")]
pub mod fmi;
mod keyframes;
#[cfg(feature = "network")]
pub mod meld;
#[cfg_attr(not(feature = "network"), allow(dead_code, reason = "only a timewarp host samples its writes"))]
mod mirror;
mod nested;
#[cfg(feature = "network")]
pub mod network;
mod noise;
pub mod pendulum;
pub mod picture;
#[cfg(feature = "network")]
pub mod reckoning;
#[cfg(feature = "rigid")]
pub mod rigid;
mod saved;
mod sketch;
mod spec;
pub mod table;
#[cfg(feature = "network")]
pub mod timewarp;
mod typed;
mod variable;
#[cfg(feature = "zenoh")]
pub mod zenoh;

#[cfg(feature = "zenoh")]
pub use self::zenoh::{Zenoh, ZenohSettings};
pub use button::Button;
pub use character::{Clip, FootLock, InverseKinematics, RootMotion, Skeleton};
pub use equations::{Discrete, DiscreteSpec, Equations, Ode, OdeSolver, OdeSpec};
pub use flaw::Flaw;
#[cfg(feature = "fmi")]
pub use fmi::Fmu;
pub use keyframes::{Interpolation, Keyframes};
#[cfg(feature = "network")]
pub use meld::{Meld, MeldSettings};
pub use nested::Nested;
#[cfg(feature = "network")]
pub use network::SimulatedNetwork;
pub use noise::Noise;
pub use pendulum::{DoublePendulum, PendulumDisplay, PendulumInput};
#[cfg(feature = "network")]
pub use reckoning::{DeadReckoning, DeadReckoningSettings};
#[cfg(feature = "rigid")]
pub use rigid::RigidBodies;
pub use sketch::{Sketch, SketchSpec};
pub use spec::AgentSpec;
pub use table::Table;
#[cfg(feature = "network")]
pub use timewarp::{Timewarp, TimewarpSettings};
pub use variable::Variable;
