//! Firing each confirmed effect once, though a host may come to give way to another history.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::history::Log;
use super::results::Effect;
use crate::network::Frame;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Effects {
    /// The host's first frame. It fires no effect of an earlier frame.
    first_frame: Frame,
    /// The effects of all confirmed frames in the history that the host follows.
    pub(super) log: Log<Effect>,
    /// Effects that the host fired in an abandoned history, in frames that its new history has not confirmed yet.
    provisional: VecDeque<(Frame, Effect)>,
}

/// Confirmed effects that the host has yet to fire or withdraw.
#[derive(Default)]
pub(super) struct EffectChanges {
    pub(super) fired: Vec<Effect>,
    pub(super) withdrawn: Vec<Effect>,
}

impl Effects {
    pub(super) fn new(first_frame: Frame) -> Self {
        Self { first_frame, log: Log::default(), provisional: VecDeque::new() }
    }

    /// Takes the effects of the next frame that is confirmed.
    pub(super) fn confirm(&mut self, frame: Frame, effects: Vec<Effect>, due: &mut EffectChanges) {
        for effect in effects {
            self.log.push(frame, effect.clone());
            self.fire((frame, effect), due);
        }
        self.withdraw_before(frame + 1, due);
    }

    /// Switches to a history with the effects `theirs`, which is confirmed up to `confirmed`. The two histories agree
    /// before `divergence`. Returns the frame before which the logs could not be compared, or 0.
    pub(super) fn take_over(
        &mut self,
        theirs: &Log<Effect>,
        confirmed: Frame,
        divergence: Frame,
        due: &mut EffectChanges,
    ) -> Frame {
        let (own, floor) = (std::mem::replace(&mut self.log, theirs.clone()), theirs.floor);
        let compared = own.floor.max(divergence).max(self.first_frame);
        self.provisional =
            own.entries.into_iter().filter(|(frame, _)| *frame >= compared).chain(self.provisional.drain(..)).collect();
        for entry in theirs.entries.iter().filter(|(frame, _)| *frame >= compared).cloned() {
            self.withdraw_before(entry.0, due);
            self.fire(entry, due);
        }
        self.withdraw_before(confirmed, due);
        Some(own.floor.max(floor)).filter(|&floor| floor > divergence.max(self.first_frame)).unwrap_or(0)
    }

    fn fire(&mut self, entry: (Frame, Effect), due: &mut EffectChanges) {
        let mut known = self.provisional.iter().take_while(|(frame, _)| *frame <= entry.0);
        match known.position(|known| *known == entry) {
            Some(place) => drop(self.provisional.remove(place)),
            None => due.fired.extend((entry.0 >= self.first_frame).then_some(entry.1)),
        }
    }

    fn withdraw_before(&mut self, frame: Frame, due: &mut EffectChanges) {
        let count = self.provisional.partition_point(|(fired, _)| *fired < frame);
        due.withdrawn.extend(self.provisional.drain(..count).map(|(_, effect)| effect));
    }
}
