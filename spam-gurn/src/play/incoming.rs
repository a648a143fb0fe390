//! What comes to the player from other threads.

use std::sync::Arc;

use spam_core::Simulation;

use super::draft::Draft;
use super::tab::Tab;
use super::take::Adjustment;
use crate::scene::Built;

pub(super) enum Incoming {
    Tab(Box<Tab>),
    Draft(Arc<Draft>),
    Revised(Box<Revised>),
}

/// The call for a new run.
#[derive(Default)]
pub(super) struct Revised {
    /// With none, the scene stays.
    pub(super) scene: Option<(Built, Simulation)>,
    pub(super) document: u64,
    /// What has changed.
    pub(super) label: String,
    /// Whether the scene has just been opened. Otherwise the run has the inputs of the one before, after these adjustments.
    pub(super) is_fresh: bool,
    pub(super) adjustments: Vec<Adjustment>,
    /// Whether the run before was only a step in the same drag.
    pub(super) is_continued: bool,
}
