//! Joins simulators that disagree about time into one consistent, repeatable run.
//!
//! A simulator is an [`Agent`]. It posts some of its fields as *actuators*, and never talks to
//! another agent. Each actuator has a *steward*, which caches what is written to it, resolves
//! writes that overlap, and answers readers for any time. A [`Graph`] of [`Link`]s and [`Node`]s
//! runs between the stewards.
//!
//! ```text
//!  agent ── actuator ── steward ──▶ source ─▶ transformer ─▶ sink ──▶ steward ── actuator ── agent
//!                                      ▲
//!                        starter ─▶ gate
//! ```
//!
//! A [`Simulation`] evaluates the graph one *cycle* at a time. Within a cycle each agent keeps its
//! own steps and reads the others' *courses*, and loops are solved, so the cycle's length changes nothing.
//!
//! ```
//! use spam_core::{Agent, AgentError, Clock, Declare, Graph, Interval, Node, Period, Step, Time};
//!
//! /// Adds up its input, 200 times a second.
//! #[derive(Default)]
//! struct Tank { flow: f64, level: f64 }
//!
//! impl Agent for Tank {
//!     fn declare(&self, d: &mut Declare<Self>) {
//!         d.input("flow", |tank| &mut tank.flow).resets();
//!         d.output("level", |tank| &mut tank.level).continuous();
//!         d.fixed_step(Period::hertz(200));
//!     }
//!     fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
//!         self.level += self.flow * step.seconds();
//!         Ok(())
//!     }
//! }
//!
//! let mut graph = Graph::new(Clock::new(Period::hertz(60)));
//! graph.agent("tank", Tank::default());
//! graph.node("cycle", Node::starter());
//! graph.node("open", Node::gate("cycle", Interval::new(Time::ZERO, Time::from_millis(505))));
//! graph.node("tap", Node::constant("open", 2.0));
//! graph.node("fill", Node::sink("tap", "tank.flow"));
//!
//! let mut simulation = graph.build()?;
//! simulation.advance_to(Time::from_secs(1))?;
//! assert!((simulation.get::<f64>("tank.level")? - 1.01).abs() < 1e-12);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | give an agent its own pace, or let it rewind and save | [`Declare`] |
//! | let the solver integrate an agent's equations | [`Declare::rates`], [`Dynamics`] |
//! | read inputs and give dense output inside a step | [`Step`], [`Port`] |
//! | settle conflicts, and guess in loops | [`StewardSettings`], [`Resolve`], [`Forecast`] |
//! | compute between agents | [`Formula`], [`Transformer`] |
//! | own the main loop | [`Simulation`], [`Handle`] |
//! | get rows of results | [`Recorder`] |
//! | get a linear model | [`Simulation::linearize`] |
//! | go back, or store a run | [`Snapshot`], [`Simulation::save`] |
//! | show a run to a person, and leave its bits alone | [`Simulation::peek`], [`inspect`] |
//!
//! This crate knows no files, no sockets, no wall clock and no concrete agent. `spam-agents` has ready-made
//! agents, and `spam-gurn` has scene files and the command. "The paper" is SPAM, by Lalonde, Walker, Harrison and Forsey.

#![warn(missing_debug_implementations)]

mod agent;
mod checkpoint;
mod compile;
mod course;
mod error;
mod execute;
mod formula;
mod graph;
mod integrate;
mod linear;
pub mod names;
mod node;
mod numeric;
mod plan;
mod program;
mod simulation;
#[doc(hidden)]
pub mod sorting;
mod steward;
mod storage;
mod tape;
mod time;
mod transformer;
mod unit;
mod value;

pub use agent::{
    Actuator, Agent, AnyAgent, Declare, DifferentialEquations, Dynamics, Editor, Events, Field, Point, Port, Proxy,
    Reals, Recurrence, Restart, Role, Start, Step, Terms,
};
pub use course::{Curve, Event, Mark, Smoothness};
pub use error::{AgentError, Error, Warning};
pub use formula::{Constants, Definition, Distribution, Formula, FormulaError, LookupTable, Seed};
pub use graph::{BuildError, Finding, Graph, Link, Node, Part, Place, Severity};
pub use integrate::Integrator;
pub use linear::{LinearModel, Linearization, Quantity};
pub use node::Read;
pub use plan::Loop;
pub use program::Subset;
pub use simulation::{Cell, Column, Handle, Recorder, Row, Simulation, Snapshot};
pub use steward::{
    Claim, Conflict, Deliver, Forecast, Forecaster, Loops, Outsider, Resolve, Resolver, Sample, StewardSettings,
    Unwritten, Visible,
};
pub use time::{Clock, Interval, Moment, Period, Time, TimeError};
pub use transformer::{Call, Transformer, map_fn};
pub use unit::{BaseUnits, Conversion};
pub use value::{
    ChannelKey, Channels, Custom, CustomValue, Data, Matrix, Pose, PoseChannel, Property, RootSource, Rotation, Type,
    Value, Vector,
};

/// What a [`Simulation`] tells an observer: its graph, why an actuator has its value, and where the work has gone.
///
/// Looking changes no bit of a run.
pub mod inspect {
    pub use crate::execute::{AgentWork, LoopWork};
    pub use crate::plan::{Outline, OutlineAgent, OutlineNode, OutlineSteward};
    pub use crate::simulation::{Course, Explanation, Guessed, Guesser, Jumps, Reason, Steps, Writer};
}
