//! Pilots and drones.

mod catching_up;
mod coherence;
mod flaws;
mod following;
mod interest;
mod nets;
mod packets;
mod stage;
