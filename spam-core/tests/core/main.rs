//! The core through its public API.

mod allocation;
mod building;
mod cast;
mod events;
mod failures;
mod formulas;
mod links;
mod loops;
mod nodes;
mod onlooking;
mod outside;
mod paces;
mod resting;
mod rewinding;
mod size;
mod starting;
mod stewards;
mod surface;
mod time;
mod wires;
