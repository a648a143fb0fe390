//! Stewards: each administers all access to one actuator (the paper's §3.1 to §3.4).

mod forecast;
mod policy;
mod resolve;
mod sizing;
mod state;

use serde::Deserialize;

pub use forecast::{Forecast, Forecaster, Sample};
pub use policy::Loops;
pub use resolve::{Claim, Conflict, Resolve, Resolver};
pub(crate) use sizing::Sizing;
pub use state::Outsider;
pub(crate) use state::{Extra, StewardState};

/// Which of a cycle's cached writes the agent gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Deliver {
    /// Each at its time.
    #[default]
    All,
    /// Only the last, which then holds for the whole cycle.
    Last,
}

/// When the actuator's readers see a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Visible {
    /// At its own time.
    #[default]
    Immediately,
    /// At the end of its cycle. Until then they see the committed value.
    AtCommit,
}

/// What the value is while no writer is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Unwritten {
    /// The last one that was written.
    Keep,
    /// The declared one.
    Reset,
}

/// How a steward does its work. What is not set has its default.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct StewardSettings {
    pub(crate) resolve: Option<Resolve>,
    pub(crate) forecast: Option<Forecast>,
    pub(crate) deliver: Deliver,
    pub(crate) visible: Visible,
    pub(crate) unwritten: Option<Unwritten>,
    pub(crate) loops: Option<Loops>,
}

crate::storage::blank!(StewardSettings);

impl StewardSettings {
    /// The policy for the loop that this actuator is in, and for those that cross it, in place of the graph's.
    pub fn loops(self, loops: Loops) -> Self {
        Self { loops: Some(loops), ..self }
    }

    /// How overlapping writes become one value. With no resolver, an overlap is refused.
    pub fn resolve(self, resolve: Resolve) -> Self {
        Self { resolve: Some(resolve), ..self }
    }

    /// How reads in a loop are guessed. On an input, it serves the links that write that input.
    /// Unless another policy is named, this makes its loop one of [`Loops::Forecast`].
    pub fn forecast(self, forecast: Forecast) -> Self {
        Self { forecast: Some(forecast), ..self }
    }

    /// Which writes the agent gets.
    pub fn deliver(self, deliver: Deliver) -> Self {
        Self { deliver, ..self }
    }

    /// When readers see a write.
    pub fn visible(self, visible: Visible) -> Self {
        Self { visible, ..self }
    }

    /// What the value is while no writer is open. The actuator names the default.
    pub fn unwritten(self, unwritten: Unwritten) -> Self {
        Self { unwritten: Some(unwritten), ..self }
    }
}

impl From<Resolve> for StewardSettings {
    fn from(resolve: Resolve) -> Self {
        Self::default().resolve(resolve)
    }
}

impl From<Forecast> for StewardSettings {
    fn from(forecast: Forecast) -> Self {
        Self::default().forecast(forecast)
    }
}
