//! The `spam` command, used as its users use it.

mod bad_input;
mod browser;
mod chromium;
mod examples;
mod fmu;
mod harness;
mod library;
mod manual;
mod meld;
mod registry;
mod running;
mod scenes;
mod server;
mod sharing;
