//! Format 3: format 2, and where the solvers of equations stand. This type never changes.

use serde::{Deserialize, Serialize};

use super::format2;

#[derive(Serialize, Deserialize)]
pub(super) struct Image {
    pub(super) run: format2::Image,
    /// The solvers' own memory only lets a run go on with the same bits. A version with another layout of that, or with other
    /// code for the equations, restarts them from the states in `run`.
    pub(super) solver_layout: u32,
    pub(super) solvers: Vec<u8>,
}

impl From<format2::Image> for Image {
    fn from(run: format2::Image) -> Self {
        Self { run, solver_layout: 0, solvers: Vec::new() }
    }
}
