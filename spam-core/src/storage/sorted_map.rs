//! A map for a few small keys.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// Entries in order of their keys, of which the first needs no allocation. Looking up is quick, and so is adding at the end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SortedMap<T>(SmallVec<[(usize, T); 1]>);

impl<T: Default> SortedMap<T> {
    /// Adds the default if the `key` is new.
    #[inline(always)]
    pub(crate) fn entry(&mut self, key: usize) -> &mut T {
        if self.0.first().is_some_and(|entry| entry.0 == key) { &mut self.0[0].1 } else { self.search(key) }
    }

    fn search(&mut self, key: usize) -> &mut T {
        let place = self.0.partition_point(|entry| entry.0 < key);
        if self.0.get(place).is_none_or(|entry| entry.0 != key) {
            self.0.insert(place, (key, T::default()));
        }
        &mut self.0[place].1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        self.0.iter().map(|(key, value)| (*key, value))
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|entry| &mut entry.1)
    }
}
