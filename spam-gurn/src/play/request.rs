//! What a page can say. Anything else closes its connection.

use std::ops::RangeInclusive;
use std::time::Instant;

use serde::Deserialize;
use spam_agents::controls::Operation;
use spam_agents::picture::Point;
use spam_core::{Interval, Time};

use super::authoring::Command;
use crate::syntax::Path;

pub(crate) const SPEEDS: RangeInclusive<f64> = 1e-3..=1e6;

/// A page gets no more rows of a list at once, and no more plotted actuators.
const MOST_ROWS: usize = 200;
pub(super) const MOST_PLOTS: usize = 32;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(super) enum Request {
    /// The page is ready for a frame.
    Watch(#[cfg_attr(test, ts(type = "Partial<Watch>"))] Box<Watch>),
    Play,
    Pause,
    /// One cycle on, or back.
    Step,
    Back,
    Seek(f64),
    Reset,
    /// From the start again, with the same inputs.
    Replay,
    /// The same as far as the present, at once. That gives a run which cannot rewind the past of its late plots.
    RunAgain,
    /// Keeps the curves of this run in view, or no longer those of the pinned run at this place.
    Pin,
    Unpin(usize),
    /// Makes a key of an actuator's present value.
    Key(String),
    /// Makes keys of all overrides, in their place.
    KeyOverrides,
    Author(Command),
    /// Forgets all that lies ahead of the present.
    Cut,
    /// None is as fast as it goes.
    Speed(Option<f64>),
    /// An override, or for an input of events, an event.
    Edit {
        actuator: String,
        #[cfg_attr(test, ts(type = "Value"))]
        value: serde_json::Value,
    },
    /// A momentary button goes down or up. It goes up too when its page closes.
    Hold {
        button: String,
        down: bool,
    },
    /// An edit whose value is given by its place among the editor's choices.
    Choose {
        actuator: String,
        choice: usize,
    },
    Release(String),
    ReleaseAll,
    /// A handle in the picture at this place is held at a point.
    Drag {
        picture: usize,
        handle: String,
        at: Point,
    },
    Drop,
    /// With the controls of the agent at this place among those that have any.
    Operate {
        agent: usize,
        operation: Operation,
    },
    Answer {
        question: u64,
        weights: Vec<f64>,
        lasts: bool,
    },
    /// An example by its name, or else the scene of the call.
    Open(Option<String>),
    SaveLog,
    /// The rows between these seconds.
    Export {
        actuators: Vec<String>,
        from: f64,
        to: f64,
    },
}

/// A request on its way from the server to the player.
pub(super) struct Received {
    pub(super) tab: u64,
    pub(super) at: Instant,
    pub(super) request: Request,
}

/// What a page is looking at. What is left out is not sent.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub(super) struct Watch {
    pub(super) viewport: bool,
    /// Words that narrow the inspector and the timeline.
    pub(super) query: String,
    pub(super) inspector: Option<Rows>,
    /// The agents whose rows are folded away.
    pub(super) folded: Vec<String>,
    /// The actuator to explain.
    pub(super) picked: Option<String>,
    /// The part whose settings are in view.
    pub(super) selected: Option<Path>,
    pub(super) graph: Option<Unfolding>,
    pub(super) text: bool,
    pub(super) palette: bool,
    /// They are recorded even while they are not shown.
    pub(super) plots: Vec<String>,
    pub(super) shows_plots: bool,
    pub(super) timeline: Option<Rows>,
    pub(super) axis: Axis,
}

/// The part of a long list that is in view.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(super) struct Rows {
    pub(super) first: usize,
    count: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub(super) struct Unfolding {
    /// The agent around which a large graph is shown.
    pub(super) focus: Option<String>,
    /// Whether links and sub-graphs show their nodes, and those that do the opposite.
    pub(super) all: bool,
    pub(super) except: Vec<String>,
}

/// The seconds that plots and the timeline show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub(super) struct Axis {
    pub(super) from: f64,
    span: f64,
    /// In pixels.
    width: f64,
    /// Whether it moves to keep the present in view.
    follows: bool,
    pub(super) pointer: Option<f64>,
}

impl Rows {
    pub(super) fn of<T>(self, list: &[T]) -> &[T] {
        let rest = list.get(self.first..).unwrap_or_default();
        &rest[..rest.len().min(self.count).min(MOST_ROWS)]
    }
}

impl Axis {
    /// With sound numbers, and moved to `now` if it follows.
    pub(super) fn at(self, now: f64, start: f64) -> Self {
        let (from, span) = (self.from.clamp(-1e18, 1e18), self.span.clamp(1e-12, 1e18));
        let from = match self.follows {
            true if now > from + span => now - span,
            true if now < from => start.max(now - span / 2.0),
            _ => from,
        };
        Self { from, span, width: self.width.clamp(16.0, 4096.0), ..self }
    }

    pub(super) fn to(self) -> f64 {
        self.from + self.span
    }

    /// A window around it that stays the same as it is moved a little.
    pub(super) fn surroundings(self) -> Interval {
        let length = libm::exp2(libm::log2(self.span).ceil());
        let from = (self.from / length).floor() * length;
        Interval::new(Time::ZERO.after(from), Time::ZERO.after(from + 2.0 * length))
    }

    /// The instant that is pointed at, by its digits, as a window.
    pub(super) fn pointed(self) -> Option<Interval> {
        let time = Time::from_secs_f64(self.pointer?).ok()?;
        Some(Interval::new(time, time))
    }

    pub(super) fn follows(self) -> bool {
        self.follows
    }

    /// The seconds in a pixel.
    pub(super) fn pixel(self) -> f64 {
        self.span / self.width
    }

    /// Tenths of a pixel from its left edge. This is how times go to the page.
    pub(super) fn place(self, time: f64) -> i32 {
        (10.0 * (time - self.from) / self.pixel()).round() as i32
    }

    /// The same, and no more than a few pixels out of view.
    pub(super) fn place_nearby(self, time: f64) -> i32 {
        self.place(time.clamp(self.from - 8.0 * self.pixel(), self.to() + 8.0 * self.pixel()))
    }
}
