//! When a run starts and stops, and how long its cycles are.

use super::{Grid, Interval, Period, Time};

/// When a run starts and stops, and how long its cycles are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Clock {
    start: Time,
    stop: Option<Time>,
    step: Period,
}

impl Clock {
    /// A clock that starts at zero and never stops.
    pub fn new(step: Period) -> Self {
        Self { start: Time::ZERO, stop: None, step }
    }

    /// Starts at `start`, which anchors every grid of the run.
    pub fn starting_at(self, start: Time) -> Self {
        Self { start, ..self }
    }

    /// Stops at `stop`. The last cycle is clipped to it.
    pub fn until(self, stop: Time) -> Self {
        Self { stop: Some(stop).filter(|&stop| stop != Time::FOREVER), ..self }
    }

    /// The first instant of the run.
    pub fn start(&self) -> Time {
        self.start
    }

    /// The last instant of the run, if it has one.
    pub fn stop(&self) -> Option<Time> {
        self.stop
    }

    /// The length of a cycle.
    pub fn step(&self) -> Period {
        self.step
    }

    /// The end of the cycle that runs from `time`.
    pub fn cycle_end(&self, time: Time) -> Time {
        self.grid(self.step).cell(time).end().min(self.stop.unwrap_or(Time::FOREVER))
    }

    /// The start of the cycle of this number, from 0, whatever the stop.
    pub fn cycle_start(&self, number: u64) -> Time {
        self.grid(self.step).point(number.into())
    }

    /// The number of the cycle in which `time` lies. Before the start there is none.
    pub fn cycle_at(&self, time: Time) -> Option<u64> {
        self.grid(self.step).index(time).try_into().ok()
    }

    pub(crate) fn grid(&self, period: Period) -> Grid {
        Grid { anchor: self.start, period }
    }

    /// Every instant that a run can reach, whatever its stop. A plan covers all of this, so that the stop leaves no trace
    /// in any value, and a checkpoint serves a longer run.
    pub(crate) fn span(&self) -> Interval {
        Interval::new(self.start, Time::FOREVER)
    }

    /// Every instant of this run, the settled one at its stop too. Only what happens here is reported or refused.
    pub(crate) fn run(&self) -> Interval {
        Interval::new(self.start, self.stop.map_or(Time::FOREVER, |stop| stop + Time::TICK))
    }

    /// Why this clock cannot run, by field.
    pub(crate) fn fault(&self) -> Option<(&'static str, String)> {
        let far = |time: Time| time.0.abs() > super::LIMIT;
        match self.stop {
            _ if far(self.start) => Some(("start", "the clock must start at a finite time".into())),
            Some(stop) if stop < self.start => {
                Some(("stop", format!("the clock stops at {stop}, before it starts at {}", self.start)))
            }
            _ => None,
        }
    }
}
