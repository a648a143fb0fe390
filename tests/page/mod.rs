//! The page: in headless Chromium, and over its socket with no browser.

mod asking;
mod characters;
pub(crate) mod chromium;
mod logs;
mod pendulum;
mod recording;
mod screenshots;
mod scrubbing;
mod server;
mod steering;
pub(crate) mod tab;
mod views;
