//! The curves of runs that are over, to be drawn faintly behind the present one's.

use std::collections::HashMap;

use super::record::Series;
use super::recorded_inputs::Adjustment;

const MOST_PINNED: usize = 8;

#[derive(Default)]
pub(super) struct EarlierRuns {
    /// The one before the last change.
    pub(super) previous: Option<EarlierRun>,
    pub(super) pinned: Vec<EarlierRun>,
}

pub(super) struct EarlierRun {
    /// The change that had led to it.
    pub(super) label: String,
    /// By actuator, and then by component.
    pub(super) series: HashMap<String, Vec<Series>>,
}

impl EarlierRuns {
    pub(super) fn pin(&mut self, run: EarlierRun) -> Result<(), String> {
        if self.pinned.len() == MOST_PINNED {
            return Err(format!("No more than {MOST_PINNED} runs can be pinned."));
        }
        self.pinned.push(run);
        Ok(())
    }

    pub(super) fn adjust(&mut self, adjustment: &Adjustment) {
        for run in self.previous.iter_mut().chain(&mut self.pinned) {
            let rename = |(mut name, series)| {
                adjustment.rename(&mut name);
                (name, series)
            };
            run.series = run.series.drain().map(rename).collect();
        }
    }
}
