//! Which items of a rota are awake. Those that rest cost nothing until their time comes, or the outside touches them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::plan::{ActuatorId, Rota};
use crate::time::Time;

/// The room of this many items is worth giving back.
const MANY: usize = 1 << 14;

/// To wake an item too early is always harmless.
pub(super) struct Roster<T> {
    /// The one that all the rest is about. With none, everything is awake.
    rota: Option<Rota<T>>,
    /// In order, and their places in the rota.
    awake: Vec<T>,
    places: Vec<u32>,
    /// The places of those that are awake and may rest, and of those that have yet to be put in order.
    drowsy: Vec<u32>,
    woken: Vec<u32>,
    alarms: BinaryHeap<Reverse<(Time, u32)>>,
    // By place.
    is_resting: Vec<bool>,
    /// Its earliest alarm, so that one which is often touched does not set many. Empty until there is an alarm.
    rings: Vec<Time>,
}

impl<T> Default for Roster<T> {
    fn default() -> Self {
        let (awake, places, drowsy, woken, alarms, is_resting, rings) = Default::default();
        Self { rota: None, awake, places, drowsy, woken, alarms, is_resting, rings }
    }
}

impl<T: Copy> Roster<T> {
    /// The items that may have work by `time`.
    #[inline]
    pub(super) fn call<'a>(&'a mut self, rota: &'a Rota<T>, time: Time) -> &'a [T] {
        if rota.sleepers().len() == 0 {
            self.wake_all();
            return rota.items();
        }
        if !self.rota.as_ref().is_some_and(|own| own.is(rota)) {
            self.begin(rota);
        }
        if self.next_alarm() <= time || !self.woken.is_empty() {
            self.wake_by(rota, time);
        }
        &self.awake
    }

    /// What the last call gave, if that is still all which may have work by `time`.
    pub(super) fn called(&self, time: Time) -> Option<&[T]> {
        (self.rota.is_some() && self.woken.is_empty() && self.next_alarm() > time).then_some(&self.awake)
    }

    pub(super) fn next_alarm(&self) -> Time {
        self.alarms.peek().map_or(Time::FOREVER, |&Reverse((time, _))| time)
    }

    /// Asks each item of the last call that may rest whether it will, and until when.
    #[inline]
    pub(super) fn review(&mut self, mut rest: impl FnMut(T) -> Option<Time>) {
        let Self { rota: Some(rota), drowsy, alarms, is_resting, rings, .. } = self else { return };
        let (items, before) = (rota.items(), drowsy.len());
        drowsy.retain(|&place| {
            let Some(until) = rest(items[place as usize]) else { return true };
            is_resting[place as usize] = true;
            if until < rings.get(place as usize).copied().unwrap_or(Time::FOREVER) {
                rings.resize(items.len(), Time::FOREVER);
                rings[place as usize] = until;
                alarms.push(Reverse((until, place)));
            }
            false
        });
        if drowsy.len() < before {
            self.places.retain(|&place| !is_resting[place as usize]);
            self.awake.clear();
            self.awake.extend(self.places.iter().map(|&place| items[place as usize]));
            // With no alarm, what rests may never wake again.
            if alarms.is_empty() && before - drowsy.len() > MANY {
                drowsy.shrink_to_fit();
                self.places.shrink_to_fit();
                self.awake.shrink_to_fit();
            }
        }
    }

    /// Wakes the items that are about an actuator.
    pub(super) fn stir(&mut self, id: ActuatorId) {
        let places = self.rota.iter().flat_map(|rota| rota.sleepers_of(id));
        self.woken.extend(places.filter(|&place| std::mem::take(&mut self.is_resting[place as usize])));
    }

    #[inline]
    pub(super) fn wake_all(&mut self) {
        self.rota = None;
    }

    fn begin(&mut self, rota: &Rota<T>) {
        fn refill<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
            list.clear();
            list.extend(items);
        }
        refill(&mut self.awake, rota.items().iter().copied());
        refill(&mut self.places, 0..rota.items().len() as u32);
        refill(&mut self.drowsy, rota.sleepers());
        refill(&mut self.is_resting, std::iter::repeat_n(false, rota.items().len()));
        self.woken.clear();
        self.alarms.clear();
        self.rings.clear();
        self.rota = Some(rota.clone());
    }

    fn wake_by(&mut self, rota: &Rota<T>, time: Time) {
        while self.next_alarm() <= time
            && let Some(Reverse((_, place))) = self.alarms.pop()
        {
            self.rings[place as usize] = Time::FOREVER;
            self.woken.extend(std::mem::take(&mut self.is_resting[place as usize]).then_some(place));
        }
        self.woken.sort_unstable();
        self.drowsy.extend_from_slice(&self.woken);
        // They are merged from the back, so that no more memory is needed.
        let mut unmoved = self.places.len();
        self.places.extend_from_slice(&self.woken);
        while let Some(place) = self.woken.pop() {
            let later = self.places[..unmoved].partition_point(|&other| other < place);
            self.places.copy_within(later..unmoved, later + self.woken.len() + 1);
            (self.places[later + self.woken.len()], unmoved) = (place, later);
        }
        self.awake.clear();
        self.awake.extend(self.places.iter().map(|&place| rota.items()[place as usize]));
    }
}
