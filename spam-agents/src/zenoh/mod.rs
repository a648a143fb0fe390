//! Shared worlds between processes and machines, over [Zenoh](https://zenoh.io).
//!
//! The [`Zenoh`] agent carries packets. All that needs a wall clock is outside the simulation, in its conductor.
//!
//! 1. Add one `Zenoh` agent, with [`ZenohSettings`] that say where it listens and connects. Beyond loopback, give it [`Credentials`].
//! 2. [Connect](crate::network::connect) this process's hosts to it, as to a simulated network.
//! 3. [Conduct](crate::network::conduct) the simulation.

mod agent;
mod clock_sync;
mod conductor;
mod config;
mod connect;
mod discovery;
mod estimate;
mod id;
mod io_thread;
mod keys;
mod participant;
mod queue;
mod settings;
mod shared;
mod tls;

pub use agent::Zenoh;
pub use settings::ZenohSettings;
pub use tls::Credentials;
