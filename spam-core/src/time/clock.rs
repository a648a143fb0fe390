//! When a run starts and stops, and how long its cycles are.

use super::{Grid, Interval, Period, Time};

/// When a run starts and stops, and how long its cycles are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Clock {
    start: Time,
    stop: Option<Time>,
    step: Period,
    record_every: Option<Period>,
}

impl Clock {
    /// A clock that starts at zero and never stops.
    pub fn new(step: Period) -> Self {
        Self { start: Time::ZERO, stop: None, step, record_every: None }
    }

    /// Starts at `start`, which anchors every grid of the run.
    pub fn starting_at(self, start: Time) -> Self {
        Self { start, ..self }
    }

    /// Stops at `stop`. The last cycle is clipped to it.
    pub fn until(self, stop: Time) -> Self {
        Self { stop: Some(stop).filter(|&stop| stop != Time::FOREVER), ..self }
    }

    /// Makes a [`Recorder`](crate::Recorder) give rows on this grid, which may be finer or coarser than the cycle's.
    /// That changes no bit of the run.
    pub fn recording_every(self, every: Period) -> Self {
        Self { record_every: Some(every), ..self }
    }

    /// The grid of the rows, if there is not simply one for each cycle.
    pub fn record_every(&self) -> Option<Period> {
        self.record_every
    }

    /// Whether the settled instant `time` has a row, even if the run does not end there.
    pub(crate) fn has_row_at(&self, time: Time) -> bool {
        self.record_every.is_none_or(|every| self.grid(every).has_point(time))
    }

    /// The grid of the rows, if some of them lie inside cycles.
    pub(crate) fn rows_inside_cycles(&self) -> Option<Grid> {
        self.record_every.filter(|every| !every.is_multiple_of(self.step)).map(|every| self.grid(every))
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
    #[inline]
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
