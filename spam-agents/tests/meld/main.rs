//! Pilots and drones.

mod catching_up;
mod coherence;
#[path = "../common/mod.rs"]
mod common;
mod flaws;
mod following;
mod harness;
mod interest;
mod nets;
mod packets;
