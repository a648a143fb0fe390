//! Shared worlds between real processes, on loopback.

mod cluster;
mod faults;
mod manual;
mod playing;
mod ports;
mod proxy;
mod refusals;
mod resuming;
mod together;
