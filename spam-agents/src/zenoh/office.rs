//! Where the simulation, the station's thread and Zenoh's callbacks meet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::id::World;
use super::keys::Topic;
use super::muster::{Muster, Note};
use super::queue::Queue;
use crate::network::Packet;

pub(super) type Mail = (World, Packet);

/// What the threads share.
pub(super) struct Office {
    origin: Instant,
    desk: Mutex<Desk>,
    /// Rings when there is work for the station's thread.
    pub(super) bell: Condvar,
}

#[derive(Default)]
pub(super) struct Desk {
    pub(super) outbox: Queue<Mail>,
    /// These two have each entry's arrival, by [`Office::now`].
    pub(super) inbox: Queue<(f64, Mail)>,
    pub(super) notes: Queue<(f64, Note)>,
    pub(super) subscriptions: BTreeSet<Topic>,
    /// Whether those or the muster have changed since the station's thread last looked.
    pub(super) has_news: bool,
    /// The conductor sets it up.
    pub(super) muster: Option<Muster>,
    /// By endpoint.
    pub(super) troubles: BTreeMap<String, Trouble>,
    pub(super) is_closing: bool,
    pub(super) gauges: Gauges,
}

/// The agent's outputs.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Gauges {
    pub(super) peers: i64,
    pub(super) offset: f64,
    pub(super) drift: f64,
    pub(super) round_trip: f64,
    pub(super) packets: i64,
    pub(super) bytes: i64,
    pub(super) received: i64,
    pub(super) dropped: i64,
}

/// Why an endpoint has not answered.
#[derive(Clone)]
pub(super) struct Trouble {
    pub(super) text: String,
    /// Whether one end has refused the other's certificate, which no waiting mends.
    pub(super) is_final: bool,
}

impl Office {
    pub(super) fn new() -> Self {
        Self { origin: Instant::now(), desk: Mutex::default(), bell: Condvar::new() }
    }

    /// This process's monotonic clock, in seconds.
    pub(super) fn now(&self) -> f64 {
        self.origin.elapsed().as_secs_f64()
    }

    pub(super) fn desk(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the desk, and has the station's thread look at it.
    pub(super) fn post(&self, change: impl FnOnce(&mut Desk)) {
        change(&mut self.desk());
        self.bell.notify_one();
    }
}

/// In seconds since 1970.
pub(super) fn wall_clock() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or_else(|early| -early.duration().as_secs_f64(), |since| since.as_secs_f64())
}
