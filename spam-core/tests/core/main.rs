//! The core through its public API.

mod aliases;
mod allocation;
mod building;
mod bundles;
mod events;
mod failures;
mod fixtures;
mod formulas;
mod links;
mod loops;
mod nodes;
mod observing;
mod outside;
mod paces;
mod rewinding;
mod size;
mod sleeping;
mod starting;
mod stewards;
mod surface;
mod time;
