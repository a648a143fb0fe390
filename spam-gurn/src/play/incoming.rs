//! What comes to the player from other threads.

use spam_core::Simulation;

use super::tab::Tab;
use crate::scene::Built;

pub(super) enum Incoming {
    Tab(Box<Tab>),
    Scene(Box<(Built, Simulation)>),
}
