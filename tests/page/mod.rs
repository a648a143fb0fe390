//! The page: in headless Chromium, and over its socket with no browser.

mod access;
mod asking;
mod browser;
mod building;
mod characters;
pub(crate) mod chromium;
mod http;
mod keying;
mod logs;
mod pendulum;
mod reading;
mod recording;
mod restructuring;
mod saving;
mod screenshots;
mod scrubbing;
mod server;
mod splicing;
mod steering;
pub(crate) mod tab;
mod takes;
mod tuning;
mod views;
