//! Format 2, which shares the parts of format 1. These types never change.
//!
//! Its length does not depend on how the graph was compiled. It adds the state of the recorder's rows and of default
//! loops.

use serde::{Deserialize, Serialize};

use super::format1::{self, Event, Memory, Progress, Steward, Ticks};

#[derive(Serialize, Deserialize)]
pub(super) struct Image {
    /// Whether the graph's policy for loops was `Forecast`. Format 1 does not say.
    pub(super) is_forecast: Option<bool>,
    /// The application's own.
    pub(super) note: Vec<u8>,
    pub(super) time: Ticks,
    pub(super) ended: bool,
    /// By agent.
    pub(super) agents: Vec<Vec<u8>>,
    pub(super) progress: Vec<Progress>,
    /// By actuator.
    pub(super) stewards: Vec<Steward>,
    /// These two lists hold only the actuators and nodes that have any, each with its index.
    pub(super) extras: Vec<(usize, Extra)>,
    pub(super) memories: Vec<(usize, Memory)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Extra {
    pub(super) peak: f64,
    pub(super) waiting_events: Vec<Event>,
    pub(super) events_since_row: i64,
}

impl From<format1::Image> for Image {
    fn from(format1::Image { time, ended, agents, progress, stewards, memories }: format1::Image) -> Self {
        let memories =
            memories.into_iter().enumerate().filter(|(_, memory)| !matches!(memory, Memory::Nothing)).collect();
        Self {
            is_forecast: None,
            note: Vec::new(),
            time,
            ended,
            agents,
            progress,
            stewards,
            extras: Vec::new(),
            memories,
        }
    }
}
