//! What an agent says besides its outputs: its warnings, and for an observer, its steps and jumps.

use std::time::Duration;

use crate::course::{Order, Track};
use crate::storage::{Sparse, blank};
use crate::time::Time;

/// A timeline that nobody empties stops at this many steps.
const MOST_STEPS: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Log {
    /// See [`AgentWork`](crate::inspect::AgentWork).
    pub(crate) steps: u64,
    pub(crate) details: Sparse<Details>,
}

#[derive(Default)]
pub(crate) struct Details {
    /// Warnings from a cycle that is not yet committed.
    pub(crate) warnings: Vec<String>,
    pub(crate) timeline: Option<Box<StepLog>>,
    /// See [`AgentWork`](crate::inspect::AgentWork).
    pub(crate) time: Duration,
    pub(crate) rewinds: u64,
}

blank!(Details);

/// Where an agent's steps have ended and its outputs have jumped, for an observer. Nothing in a run reads it.
#[derive(Default)]
pub(crate) struct StepLog {
    /// Where steps have ended, if those are wanted.
    pub(crate) steps: Option<Vec<Time>>,
    /// The last end that was handed out.
    pub(crate) reported: Option<Time>,
    /// By position: the last jump in its track.
    pub(crate) jumps: Vec<Option<Time>>,
}

impl Sparse<Details> {
    fn timeline(&mut self) -> Option<&mut StepLog> {
        self.get_mut()?.timeline.as_deref_mut()
    }

    #[inline]
    pub(crate) fn has_warnings(&self) -> bool {
        self.get().is_some_and(|notes| !notes.warnings.is_empty())
    }

    #[inline]
    pub(crate) fn end_step(&mut self, end: Time) {
        if let Some(steps) = self.timeline().and_then(|timeline| timeline.steps.as_mut()) {
            // An event may have cut a step that the solver had taken in full.
            steps.truncate(steps.partition_point(|&earlier| earlier < end).min(MOST_STEPS));
            steps.push(end);
        }
    }

    /// Forgets what came after `time`.
    pub(crate) fn rewind(&mut self, time: Time) {
        self.rewinds += 1;
        if let Some(StepLog { steps, reported, jumps }) = self.timeline() {
            steps.iter_mut().for_each(|steps| steps.retain(|&end| end <= time));
            jumps.iter_mut().for_each(|jump| *jump = jump.filter(|&jump| jump <= time));
            *reported = (*reported).min(Some(time));
        }
    }

    /// Copies each track's last jump up to `now`, before settling drops it.
    #[inline]
    pub(crate) fn note_jumps(&mut self, tracks: &[Track], now: Time) {
        let Some(timeline) = self.timeline() else { return };
        for (jump, track) in timeline.jumps.iter_mut().zip(tracks) {
            let marks =
                track.marks().after(-Time::FOREVER).filter(|&(time, order)| order == Order::JUMP && time <= now);
            *jump = marks.last().map(|(time, _)| time).or(*jump);
        }
    }
}
