//! Showing an observer what an actuator has done inside a cycle.

use super::Simulation;
use super::handle::Handle;
use crate::course::Track;
use crate::execute::WatchedCourse;
use crate::time::{Interval, Moment};
use crate::value::Value;

/// An actuator's values over the last cycle, to 1e-12 of their size. It jumps only between its pieces.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "dense output")]
pub struct Course<'a>(&'a Track);

impl Course<'_> {
    /// In order of time, each with whether it may be curved. Otherwise it is a straight line.
    pub fn pieces(&self) -> impl Iterator<Item = (Interval, bool)> {
        self.0.pieces().map(|(interval, samples)| (interval, samples.len() > 2))
    }

    /// At a `moment` of one of its pieces.
    pub fn value(&self, moment: Moment) -> Value {
        self.0.value(moment)
    }
}

impl Simulation {
    /// From the next cycle on, copies the [courses](Self::course) of these actuators, and of no others. That changes nothing in the run.
    pub fn watch_courses(&mut self, handles: impl IntoIterator<Item = Handle>) {
        let mut before = std::mem::take(&mut self.evaluator.watched.0);
        for handle in handles {
            let Some(steward) = self.steward(handle).ok().filter(|it| it.demand.needs_course) else { continue };
            if !steward.actuator.carries_events() && self.evaluator.watched.0.iter().all(|it| it.id != handle.id) {
                let known = before.iter().position(|it| it.id == handle.id).map(|place| before.swap_remove(place));
                let course = known
                    .unwrap_or_else(|| WatchedCourse::new(handle.id, Track::new(steward.actuator.initial.clone())));
                self.evaluator.watched.0.push(course);
            }
        }
    }

    /// The course of a watched actuator in the last cycle. There is none unless the graph [keeps it](crate::Graph::keep_courses), or while
    /// reading it would [ask](crate::Resolve::Ask) someone.
    pub fn course(&self, handle: Handle) -> Option<Course<'_>> {
        self.steward(handle).ok()?;
        self.evaluator.watched.0.iter().find(|it| it.id == handle.id)?.track().map(Course)
    }
}
