//! Things that happen at an instant.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::time::Time;
use crate::value::Value;

/// A value with a timestamp. Events are never forecast, merged or lost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event<T = Value> {
    /// When it happened, which may be before the step in which it is delivered.
    pub time: Time,
    /// What happened.
    pub value: T,
}

impl<T> Event<T> {
    /// This `value` at this `time`.
    pub fn new(time: Time, value: T) -> Self {
        Self { time, value }
    }
}

/// Events in order of time, and of arrival within one instant.
#[derive(Debug, Default)]
pub(crate) struct Queue(VecDeque<Event>);

impl Clone for Queue {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    /// Skips empty queues: a snapshot has a queue for each actuator, and nearly all are empty.
    #[inline]
    fn clone_from(&mut self, other: &Self) {
        if !(self.0.is_empty() && other.0.is_empty()) {
            self.0.clone_from(&other.0);
        }
    }
}

impl FromIterator<Event> for Queue {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut queue = Self::default();
        for event in events {
            queue.insert(event);
        }
        queue
    }
}

impl Queue {
    pub(crate) fn insert(&mut self, event: Event) {
        self.0.insert(self.0.partition_point(|queued| queued.time <= event.time), event);
    }

    /// Takes the first event, if it happened by `time`.
    pub(crate) fn pop_by(&mut self, time: Time) -> Option<Event> {
        if self.0.front()?.time <= time { self.0.pop_front() } else { None }
    }

    pub(crate) fn next_after(&self, time: Time) -> Option<Time> {
        self.0.get(self.0.partition_point(|event| event.time <= time)).map(|event| event.time)
    }

    pub(crate) fn next_time(&self) -> Time {
        self.0.front().map_or(Time::FOREVER, |event| event.time)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &Event> {
        self.0.iter()
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }
}
