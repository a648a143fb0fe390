//! Worlds that are shared between hosts.

mod agreement;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod harness;
mod hosts;
mod membership;
mod network;
mod packets;
mod resuming;
mod timeline;
mod world;
