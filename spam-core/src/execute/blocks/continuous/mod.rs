//! The continuous block: agents that expose their equations, integrated as one system.
//!
//! A system's members, and the links, nodes and stewards between them, are [built](build) into one [model](model). Its solver
//! takes steps of its own, which end only where something happens:
//!
//! ```text
//! until the members have reached the end of the cycle:
//!     if the last step is used up:
//!         restart, if it has ended at a switch, a mark or an outside write: read the imports, update the modes, run the events
//!         take a step with frozen modes, and cut it at the first switch
//!     trace the courses that are read, up to the end of the step or of the cycle
//! ```
//!
//! So a step may reach past the cycle, unless the system imports something that is known only that far. A settled
//! [instant](instant) takes the states from the step's courses.

mod analysis;
mod build;
mod builder;
mod crossing;
mod cuts;
mod equations;
mod events;
mod imports;
mod inline;
mod instant;
mod integrate;
mod members;
mod model;
mod prepare;
mod restart;
mod review;
mod run;
mod slowdown;
mod step;
mod system;
mod trace;
mod trajectory;
mod variant;

pub(crate) use analysis::linearize;
pub(crate) use members::{InlinedSimulation, Instances};
pub(crate) use system::{System, SystemBookmark};
pub(crate) use trajectory::Trajectory;
