//! Format 1. These types never change: postcard stores their fields and variants by position.
//!
//! Times are in ticks. A value is as its serde form for binary formats has it, which agents' own states hold too.

use serde::{Deserialize, Serialize};

use crate::value::Value;

pub(super) type Ticks = i128;

#[derive(Deserialize)]
pub(super) struct Image {
    pub(super) time: Ticks,
    pub(super) ended: bool,
    /// By agent.
    pub(super) agents: Vec<Vec<u8>>,
    pub(super) progress: Vec<Progress>,
    /// By actuator.
    pub(super) stewards: Vec<Steward>,
    /// By node. Trailing nodes with no memory may be left out.
    pub(super) memories: Vec<Memory>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) reached: Ticks,
    /// By the position of the actuator.
    pub(super) tracks: Vec<Track>,
    pub(super) ends_run: Option<Ticks>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Track {
    pub(super) latest: Value,
    pub(super) pieces: Vec<Piece>,
    /// Each with the order of the derivative that jumps.
    pub(super) marks: Vec<(Ticks, u8)>,
    pub(super) samples: Vec<Value>,
    pub(super) events: Vec<Event>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) start: Ticks,
    pub(super) end: Ticks,
    /// Its range of the track's samples.
    pub(super) first_sample: usize,
    pub(super) end_sample: usize,
}

/// An event, or a sample of a history.
#[derive(Serialize, Deserialize)]
pub(super) struct Event {
    pub(super) time: Ticks,
    pub(super) value: Value,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Steward {
    /// `None` for an unresolved conflict, and for a value that can be computed from others.
    pub(super) committed: Option<Value>,
    pub(super) written: bool,
    pub(super) mark: u8,
    pub(super) outside: Vec<(Outsider, Claim)>,
    pub(super) forwarded: Vec<Claim>,
    pub(super) claims: Vec<Claim>,
    pub(super) claimed_at: Ticks,
    pub(super) previous: Option<Value>,
    pub(super) history: Vec<Event>,
    pub(super) sizing: Sizing,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Outsider {
    Application,
    Host(String),
    Override,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Claim {
    pub(super) writer: String,
    pub(super) value: Value,
    pub(super) weight: f64,
    pub(super) priority: f64,
    pub(super) opened: Ticks,
    pub(super) outside: bool,
    pub(super) overrides: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sizing {
    pub(super) size: f64,
    pub(super) suggested: Option<f64>,
    pub(super) tiny: u32,
    pub(super) reached: Option<Ticks>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Memory {
    Nothing,
    LastWrite(Value),
    PieceEnd(Ticks),
    Past(Box<(Value, Track)>),
    Triggered(Ticks),
}
