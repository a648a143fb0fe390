//! Sharing one allocation among equal values.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// How many different values a pool remembers.
const REMEMBERED: usize = 64;

/// A copy-on-write value with several owners.
#[derive(Clone, Default)]
pub(crate) struct Shared<T>(Arc<T>);

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;
    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

/// The most recently seen values. Equal parts come in runs or in short patterns, so a few are enough.
pub(crate) struct Pool<T> {
    /// The most recent first.
    seen: Vec<Shared<T>>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { seen: Vec::new() }
    }
}

impl<T: Clone + PartialEq> Pool<T> {
    /// Replaces a value with an equal one that was seen before, if there is one.
    pub(crate) fn share(&mut self, value: &mut Shared<T>) {
        match self.seen.iter().position(|seen| Arc::ptr_eq(&seen.0, &value.0) || **seen == **value) {
            Some(place) => {
                self.seen[..=place].rotate_right(1);
                value.clone_from(&self.seen[0]);
            }
            None => {
                self.seen.truncate(REMEMBERED - 1);
                self.seen.insert(0, value.clone());
            }
        }
    }
}
