//! An agent during a run.

use std::time::Duration;

use crate::agent::{Body, Log};

pub(super) type Stopwatch = Box<dyn Fn() -> Duration + Send + Sync>;

/// An agent, and what only it touches.
pub(super) struct Runner {
    pub(super) body: Box<dyn Body>,
    pub(super) log: Log,
    pub(super) started: bool,
    /// Whether its inputs or its state have changed since it last settled.
    pub(super) stale: bool,
    /// Whether the application may have changed its fields.
    pub(super) touched: bool,
    /// Whether one of its outputs may be noted as not [steady](super::board::Board::is_steady).
    pub(super) is_rough: bool,
    // From the plan, so that a settled instant need not look there.
    pub(super) advances: bool,
    pub(super) settles: bool,
}
