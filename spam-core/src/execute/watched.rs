//! Copies of the courses that an observer watches.

use super::context::Context;
use super::state::State;
use crate::course::Track;
use crate::plan::ActuatorId;
use crate::time::Time;

/// A course that cannot be copied is left alone for twice as many cycles each time, up to so many, since trying may cost much.
const LONGEST_PAUSE: u32 = 256;

#[derive(Default)]
pub(crate) struct Watched(pub(crate) Vec<WatchedCourse>);

pub(crate) struct WatchedCourse {
    pub(crate) id: ActuatorId,
    /// Over the last cycle.
    track: Track,
    /// For how many more cycles it has no copy, and for how many it last had none.
    pause: u32,
    last_pause: u32,
}

impl WatchedCourse {
    pub(crate) fn new(id: ActuatorId, track: Track) -> Self {
        Self { id, track, pause: 0, last_pause: 0 }
    }

    pub(crate) fn track(&self) -> Option<&Track> {
        (self.pause == 0 && self.track.end().is_some()).then_some(&self.track)
    }
}

impl Watched {
    #[inline]
    pub(crate) fn begin_cycle(&mut self) {
        for course in &mut self.0 {
            course.track.retire(Time::FOREVER);
            course.pause = course.pause.saturating_sub(1);
        }
    }

    /// Adds a part of the cycle, in place of an earlier trial of it. It asks nobody, and never fails the run.
    #[inline]
    pub(super) fn record(&mut self, state: &mut State, cx: &Context<'_>) {
        for course in self.0.iter_mut().filter(|course| course.pause == 0) {
            let cx = Context { answers: None, ..*cx };
            course.track.drop_after(cx.interval.start());
            let is_copied = state.reader(&cx).copy_course(course.id, cx.interval, &mut course.track).is_ok();
            course.pause = if is_copied { 0 } else { (2 * course.last_pause).clamp(1, LONGEST_PAUSE) };
            course.last_pause = course.pause;
        }
    }
}
