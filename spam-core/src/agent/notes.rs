//! What an agent says besides its outputs: its warnings, and for an onlooker, its steps and jumps.

use crate::course::{Order, Track};
use crate::time::Time;

/// A journal that nobody empties stops at this many steps.
const MOST_STEPS: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Notes {
    /// Of a cycle that is not yet committed.
    pub(crate) warnings: Vec<String>,
    pub(crate) journal: Option<Box<Journal>>,
}

/// Nothing in a run reads it.
#[derive(Default)]
pub(crate) struct Journal {
    /// Where steps have ended, if those are wanted. A stride leaves none here.
    pub(crate) steps: Option<Vec<Time>>,
    /// The last end that was handed out.
    pub(crate) told: Option<Time>,
    /// By position: the last jump in its track.
    pub(crate) jumps: Vec<Option<Time>>,
}

impl Notes {
    #[inline]
    pub(crate) fn end_step(&mut self, end: Time) {
        if let Some(steps) = self.journal.as_mut().and_then(|journal| journal.steps.as_mut()) {
            // An event may have cut a step that the solver had taken in full.
            steps.truncate(steps.partition_point(|&earlier| earlier < end).min(MOST_STEPS));
            steps.push(end);
        }
    }

    /// Forgets what came after `time`.
    pub(crate) fn rewind(&mut self, time: Time) {
        if let Some(Journal { steps, told, jumps }) = self.journal.as_deref_mut() {
            steps.iter_mut().for_each(|steps| steps.retain(|&end| end <= time));
            jumps.iter_mut().for_each(|jump| *jump = jump.filter(|&jump| jump <= time));
            *told = (*told).min(Some(time));
        }
    }

    /// Copies the last jumps up to `now`, which a settled instant is about to retire.
    #[inline]
    pub(crate) fn see_jumps(&mut self, tracks: &[Track], now: Time) {
        let Some(journal) = &mut self.journal else { return };
        for (jump, track) in journal.jumps.iter_mut().zip(tracks) {
            let marks = track.marks.after(-Time::FOREVER).filter(|&(time, order)| order == Order::JUMP && time <= now);
            *jump = marks.last().map(|(time, _)| time).or(*jump);
        }
    }
}
