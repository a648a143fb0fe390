//! Which items of a list are awake. A sleeping item costs nothing until its wake time, or an outside write.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::plan::ActuatorId;
use crate::program::WorkList;
use crate::time::Time;

/// The buffers are shrunk when more than this many items fall asleep at once.
const MANY: usize = 1 << 14;

/// To wake an item too early is always harmless.
pub(crate) struct ActiveSet<T> {
    /// The list that the other fields index. With `None`, every item is awake.
    list: Option<WorkList<T>>,
    /// The awake items in order, and their indices in the list.
    awake: Vec<T>,
    indices: Vec<u32>,
    /// Indices of the awake items that may sleep, and of those just woken and not yet merged into `awake`.
    may_sleep: Vec<u32>,
    woken: Vec<u32>,
    alarms: BinaryHeap<Reverse<(Time, u32)>>,
    // By index.
    is_asleep: Vec<bool>,
    /// By index: the earliest alarm, so that an item which is often woken does not set many. Empty until there is an
    /// alarm.
    earliest_alarm: Vec<Time>,
}

impl<T> Default for ActiveSet<T> {
    fn default() -> Self {
        Self {
            list: None,
            awake: Vec::new(),
            indices: Vec::new(),
            may_sleep: Vec::new(),
            woken: Vec::new(),
            alarms: BinaryHeap::default(),
            is_asleep: Vec::new(),
            earliest_alarm: Vec::new(),
        }
    }
}

impl<T: Copy> ActiveSet<T> {
    /// The items that may have work by `time`.
    #[inline]
    pub(crate) fn due<'a>(&'a mut self, list: &'a WorkList<T>, time: Time) -> &'a [T] {
        if list.sleepers().len() == 0 {
            self.wake_all();
            return list.items();
        }
        if !self.list.as_ref().is_some_and(|own| own.is(list)) {
            self.begin(list);
        }
        if self.next_alarm() <= time || !self.woken.is_empty() {
            self.wake_by(list, time);
        }
        &self.awake
    }

    /// The result of the last call of `due`, if no other item has become due by `time`.
    pub(crate) fn still_due(&self, time: Time) -> Option<&[T]> {
        (self.list.is_some() && self.woken.is_empty() && self.next_alarm() > time).then_some(&self.awake)
    }

    pub(crate) fn next_alarm(&self) -> Time {
        self.alarms.peek().map_or(Time::FOREVER, |&Reverse((time, _))| time)
    }

    /// Puts each awake item that may sleep to sleep until its `next_wake`, if it has one.
    #[inline]
    pub(crate) fn review(&mut self, mut next_wake: impl FnMut(T) -> Option<Time>) {
        let Self { list: Some(list), may_sleep, alarms, is_asleep, earliest_alarm, .. } = self else { return };
        let (items, before) = (list.items(), may_sleep.len());
        may_sleep.retain(|&index| {
            let Some(until) = next_wake(items[index as usize]) else { return true };
            is_asleep[index as usize] = true;
            if until < earliest_alarm.get(index as usize).copied().unwrap_or(Time::FOREVER) {
                earliest_alarm.resize(items.len(), Time::FOREVER);
                earliest_alarm[index as usize] = until;
                alarms.push(Reverse((until, index)));
            }
            false
        });
        if may_sleep.len() < before {
            self.indices.retain(|&index| !is_asleep[index as usize]);
            self.awake.clear();
            self.awake.extend(self.indices.iter().map(|&index| items[index as usize]));
            // With no alarm set, the sleepers may never wake, so the memory is freed.
            if alarms.is_empty() && before - may_sleep.len() > MANY {
                may_sleep.shrink_to_fit();
                self.indices.shrink_to_fit();
                self.awake.shrink_to_fit();
            }
        }
    }

    /// Wakes the items that concern an actuator.
    pub(crate) fn wake(&mut self, id: ActuatorId) {
        let indices = self.list.iter().flat_map(|list| list.sleepers_of(id));
        self.woken.extend(indices.filter(|&index| std::mem::take(&mut self.is_asleep[index as usize])));
    }

    #[inline]
    pub(crate) fn wake_all(&mut self) {
        self.list = None;
    }

    fn begin(&mut self, list: &WorkList<T>) {
        fn refill<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
            list.clear();
            list.extend(items);
        }
        refill(&mut self.awake, list.items().iter().copied());
        refill(&mut self.indices, 0..list.items().len() as u32);
        refill(&mut self.may_sleep, list.sleepers());
        refill(&mut self.is_asleep, std::iter::repeat_n(false, list.items().len()));
        self.woken.clear();
        self.alarms.clear();
        self.earliest_alarm.clear();
        self.list = Some(list.clone());
    }

    fn wake_by(&mut self, list: &WorkList<T>, time: Time) {
        while self.next_alarm() <= time
            && let Some(Reverse((_, index))) = self.alarms.pop()
        {
            self.earliest_alarm[index as usize] = Time::FOREVER;
            self.woken.extend(std::mem::take(&mut self.is_asleep[index as usize]).then_some(index));
        }
        self.woken.sort_unstable();
        self.may_sleep.extend_from_slice(&self.woken);
        // They are merged from the back, so that no more memory is needed.
        let mut unmoved = self.indices.len();
        self.indices.extend_from_slice(&self.woken);
        while let Some(index) = self.woken.pop() {
            let later = self.indices[..unmoved].partition_point(|&other| other < index);
            self.indices.copy_within(later..unmoved, later + self.woken.len() + 1);
            (self.indices[later + self.woken.len()], unmoved) = (index, later);
        }
        self.awake.clear();
        self.awake.extend(self.indices.iter().map(|&index| list.items()[index as usize]));
    }
}
