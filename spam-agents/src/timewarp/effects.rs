//! Firing each confirmed effect once, though a host may come to give way to another history.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::history::Log;
use super::outcomes::Effect;
use crate::network::Frame;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Effects {
    /// The host's first frame. It fires nothing from before.
    born: Frame,
    /// Of all the confirmed frames of the history that it follows.
    pub(super) log: Log<Effect>,
    /// Those that it fired in another history, in frames that this one has yet to confirm.
    unsure: VecDeque<(Frame, Effect)>,
}

/// What is to be done about confirmed effects.
#[derive(Default)]
pub(super) struct Due {
    pub(super) fired: Vec<Effect>,
    pub(super) withdrawn: Vec<Effect>,
}

impl Effects {
    pub(super) fn new(born: Frame) -> Self {
        Self { born, log: Log::default(), unsure: VecDeque::new() }
    }

    /// Takes the effects of the next frame that is confirmed.
    pub(super) fn confirm(&mut self, frame: Frame, effects: Vec<Effect>, due: &mut Due) {
        for effect in effects {
            self.log.push(frame, effect.clone());
            self.fire((frame, effect), due);
        }
        self.withdraw_before(frame + 1, due);
    }

    /// Moves to a history that has these effects, and is confirmed up to `confirmed`. Before `parting`
    /// this host has confirmed the same. Gives the frame before which the two could not be compared, or 0.
    pub(super) fn take_over(&mut self, theirs: &Log<Effect>, confirmed: Frame, parting: Frame, due: &mut Due) -> Frame {
        let (own, floor) = (std::mem::replace(&mut self.log, theirs.clone()), theirs.floor);
        let compared = own.floor.max(parting).max(self.born);
        self.unsure =
            own.entries.into_iter().filter(|(frame, _)| *frame >= compared).chain(self.unsure.drain(..)).collect();
        for entry in theirs.entries.iter().filter(|(frame, _)| *frame >= compared).cloned() {
            self.withdraw_before(entry.0, due);
            self.fire(entry, due);
        }
        self.withdraw_before(confirmed, due);
        Some(own.floor.max(floor)).filter(|&floor| floor > parting.max(self.born)).unwrap_or(0)
    }

    fn fire(&mut self, entry: (Frame, Effect), due: &mut Due) {
        let mut known = self.unsure.iter().take_while(|(frame, _)| *frame <= entry.0);
        match known.position(|known| *known == entry) {
            Some(place) => drop(self.unsure.remove(place)),
            None => due.fired.extend((entry.0 >= self.born).then_some(entry.1)),
        }
    }

    fn withdraw_before(&mut self, frame: Frame, due: &mut Due) {
        let count = self.unsure.partition_point(|(fired, _)| *fired < frame);
        due.withdrawn.extend(self.unsure.drain(..count).map(|(_, effect)| effect));
    }
}
