//! What passes between the player and the pages, and its form as JSON.

use std::collections::VecDeque;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use spam_agents::{Figure, Gesture, picture::Picture};

/// How many samples wait for a page that is new or slow. It misses older ones.
const KEPT: usize = 4096;

/// What a page asks for.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) enum Request {
    Play,
    Pause,
    Step,
    Reset,
    Speed(f64),
    Gesture(Gesture),
    /// The button at this place in the welcome.
    Press(usize),
}

/// What a page is told once.
#[derive(Serialize)]
pub(super) struct Welcome {
    pub(super) scene: String,
    pub(super) columns: Vec<Heading>,
    /// How far the pendulum reaches, if the scene has a display.
    pub(super) reach: Option<f64>,
    pub(super) takes_gestures: bool,
    pub(super) buttons: Vec<Label>,
}

#[derive(Serialize)]
pub(super) struct Label {
    pub(super) text: String,
    pub(super) key: Option<char>,
}

#[derive(Serialize)]
pub(super) struct Heading {
    pub(super) name: String,
    pub(super) unit: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub(super) struct Status {
    /// Counts the resets.
    pub(super) run: u64,
    pub(super) time: f64,
    pub(super) playing: bool,
    pub(super) finished: bool,
    /// Whether the run cannot keep up with the clock.
    pub(super) behind: bool,
    pub(super) speed: f64,
    pub(super) slider: f64,
    pub(super) failure: Option<String>,
    pub(super) figure: Option<Figure>,
    pub(super) ghosts: [Option<Figure>; 2],
    pub(super) pictures: Vec<Picture>,
    /// By button.
    pub(super) lit: Vec<bool>,
    /// The latest from an agent.
    pub(super) warning: Option<String>,
}

/// One settled instant.
#[derive(Serialize)]
pub(super) struct Sample {
    pub(super) time: f64,
    /// By column; none where it holds text.
    pub(super) values: Vec<Option<f64>>,
    /// Where the lower bob is drawn.
    pub(super) tip: Option<[f64; 2]>,
}

#[derive(Serialize)]
pub(super) struct Update {
    status: Status,
    samples: Vec<Arc<Sample>>,
}

#[derive(Default)]
pub(super) struct Feed {
    pub(super) status: Status,
    samples: VecDeque<Arc<Sample>>,
    /// How many samples there have ever been.
    count: usize,
}

/// How much of the feed one page has had.
#[derive(Default)]
pub(super) struct Cursor {
    status: Option<Status>,
    count: usize,
}

impl Feed {
    pub(super) fn publish(&mut self, status: Status, samples: impl Iterator<Item = Sample>) {
        if status.run != self.status.run {
            self.samples.clear();
        }
        for sample in samples {
            self.samples.push_back(Arc::new(sample));
            self.count += 1;
        }
        self.samples.drain(..self.samples.len().saturating_sub(KEPT));
        self.status = status;
    }

    /// What is new since `cursor`, if anything.
    pub(super) fn since(&self, cursor: &mut Cursor) -> Option<Update> {
        let new = (self.count - cursor.count).min(self.samples.len());
        if new == 0 && cursor.status.as_ref() == Some(&self.status) {
            return None;
        }
        *cursor = Cursor { status: Some(self.status.clone()), count: self.count };
        Some(Update {
            status: self.status.clone(),
            samples: self.samples.range(self.samples.len() - new..).cloned().collect(),
        })
    }
}

/// The server's end of a player.
#[derive(Clone)]
pub(crate) struct Remote {
    pub(super) welcome: Arc<Welcome>,
    pub(super) feed: Arc<Mutex<Feed>>,
    /// Each with the time of its arrival.
    pub(super) requests: SyncSender<(Instant, Request)>,
}

/// It is held only to copy, never while anything waits.
pub(super) fn lock(feed: &Mutex<Feed>) -> MutexGuard<'_, Feed> {
    feed.lock().unwrap_or_else(PoisonError::into_inner)
}
