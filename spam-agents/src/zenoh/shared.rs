//! The state that the simulation, the I/O thread and Zenoh's callbacks share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::clock_sync::{ClockMessage, ClockSync};
use super::id::World;
use super::keys::Topic;
use super::queue::Queue;
use crate::network::Packet;

pub(super) type WorldPacket = (World, Packet);

/// What the threads share.
pub(super) struct Shared {
    origin: Instant,
    state: Mutex<SharedState>,
    /// Notified when there is work for the I/O thread.
    pub(super) wake: Condvar,
}

#[derive(Default)]
pub(super) struct SharedState {
    pub(super) outbox: Queue<WorldPacket>,
    /// Entries of these two queues have their time of arrival, by [`Shared::now`].
    pub(super) inbox: Queue<(f64, WorldPacket)>,
    pub(super) clock_messages: Queue<(f64, ClockMessage)>,
    pub(super) subscriptions: BTreeSet<Topic>,
    /// Whether the subscriptions or the clock sync have changed since the I/O thread last looked.
    pub(super) is_dirty: bool,
    /// The conductor sets it up.
    pub(super) clock_sync: Option<ClockSync>,
    /// By endpoint.
    pub(super) connect_errors: BTreeMap<String, ConnectError>,
    pub(super) is_closing: bool,
    pub(super) metrics: Metrics,
}

/// The agent's outputs.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Metrics {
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
pub(super) struct ConnectError {
    pub(super) text: String,
    /// Whether one end has refused the other's certificate, so that retrying is useless.
    pub(super) is_final: bool,
}

impl Shared {
    pub(super) fn new() -> Self {
        Self { origin: Instant::now(), state: Mutex::default(), wake: Condvar::new() }
    }

    /// This process's monotonic clock, in seconds.
    pub(super) fn now(&self) -> f64 {
        self.origin.elapsed().as_secs_f64()
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, SharedState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and wakes the I/O thread.
    pub(super) fn update(&self, change: impl FnOnce(&mut SharedState)) {
        change(&mut self.lock());
        self.wake.notify_one();
    }
}

/// In seconds since 1970.
pub(super) fn wall_clock() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or_else(|early| -early.duration().as_secs_f64(), |since| since.as_secs_f64())
}
