//! The recorded values at instants inside a cycle.

use super::context::Context;
use super::state::State;
use crate::error::Error;
use crate::time::{Moment, Time};
use crate::value::Value;

#[derive(Default)]
pub(crate) struct Rows {
    times: Vec<Time>,
    /// By row, and then by recorded actuator.
    values: Vec<Value>,
}

impl Rows {
    pub(crate) fn append(&mut self, later: &mut Self) {
        self.times.append(&mut later.times);
        self.values.append(&mut later.values);
    }

    pub(crate) fn clear(&mut self) {
        self.times.clear();
        self.values.clear();
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Time, &[Value])> {
        let width = self.values.len().checked_div(self.times.len()).unwrap_or(0);
        self.times.iter().enumerate().map(move |(row, &time)| (time, &self.values[row * width..][..width]))
    }

    /// Reads the courses at the points of the rows' grid before the cycle's end.
    #[inline]
    pub(super) fn record(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        // An observer goes through the past again to see it, and any other replay needs no rows.
        let are_wanted = cx.has_effects || (cx.plan.kept_courses > 0 && cx.subset.roots().is_none());
        let Some(grid) =
            cx.plan.clock.record_every().filter(|_| are_wanted).and_then(|_| cx.plan.clock.rows_inside_cycles())
        else {
            return Ok(());
        };
        let start = cx.interval.start();
        let (mut before, mut time) =
            (None, grid.cell(if cx.follows_commit { start } else { start - Time::TICK }).end());
        while time < cx.now() {
            for &id in &cx.plan.recorded {
                self.values.push(match cx.plan.stewards[id].actuator.carries_events() {
                    true => Value::Integer(state.signals.events_in_row(cx, id, before, time)),
                    false => state.reader(cx).actuator(id, Moment::at(time))?,
                });
            }
            self.times.push(time);
            (before, time) = (Some(time), grid.cell(time).end());
        }
        Ok(())
    }
}
