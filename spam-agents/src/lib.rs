//! Ready-made agents for [`spam_core`]. They use only its public API.
//!
//! | Agent | Is |
//! |---|---|
//! | [`Variable`] | a value that keeps what is written to it |
//! | [`Keyframes`] | a curve through keys |
//! | [`Table`] | series from a CSV file |
//! | [`Ode`], [`Discrete`] | differential and difference equations, as formulas |
//! | [`Fmu`](fmi::Fmu) | another tool's simulator, by FMI 2 or 3 |
//! | [`Nested`] | a whole simulation |
//! | [`Timewarp`], [`DeadReckoning`] | one host of a shared world |
//! | [`Meld`] | one host of avatars, as pilots and drones |
//! | [`SimulatedNetwork`] | a network between hosts, with faults |
//! | `Zenoh` | a network between processes, with the cargo feature `zenoh` |
//! | [`Sketch`], [`Button`] | shapes, drawn by formulas; a flag that a person raises |
//! | [`DoublePendulum`] | dynamics with a variable step |
//! | [`PendulumInput`] | a person's pointer and keys |
//! | [`PendulumDisplay`] | a picture of each new state |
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

mod button;
mod equations;
pub mod fmi;
mod keyframes;
pub mod meld;
mod mirror;
mod nested;
mod network;
mod pendulum;
pub mod picture;
mod reckoning;
mod saved;
mod sketch;
mod solver;
mod table;
mod tape;
mod timewarp;
mod typed;
mod variable;
#[cfg(feature = "zenoh")]
mod zenoh;

#[cfg(feature = "zenoh")]
pub use self::zenoh::{Conductor, Credentials, Cue, Zenoh, ZenohSettings};
pub use button::Button;
pub use equations::{Discrete, Equations, Ode, OdeSolver};
pub use keyframes::{Interpolation, Keyframes};
pub use meld::{Meld, MeldSettings};
pub use nested::Nested;
pub use network::{Packet, Partition, Request, SimulatedNetwork, connect};
pub use pendulum::{DoublePendulum, Figure, Frame, Gesture, PendulumDisplay, PendulumInput};
pub use reckoning::{DeadReckoning, Entity, Reckoning};
pub use sketch::Sketch;
pub use table::{Cells, Decimal, Table, TableError};
pub use tape::Stamp;
pub use timewarp::{Action, Delivery, Happening, Report, Timeline, Timewarp, TimewarpSettings};
pub use variable::Variable;
