//! Digests of items, which are the same whatever the comments, the layout and the order of keys.

use twox_hash::XxHash3_64;

use super::{Entry, Item, Shape};
use crate::report::Span;

/// Extends a digest with these `bytes`.
pub(crate) fn join(digest: u64, bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(digest, bytes)
}

impl Item {
    /// Where a text is a path, `file` gives a digest to stand for it.
    pub(crate) fn digest(&self, file: &impl Fn(Span) -> Option<u64>) -> u64 {
        let own = match &self.shape {
            Shape::Text(text) => return file(self.span).unwrap_or_else(|| join(1, text.as_bytes())),
            Shape::Number(digits) => match digits.parse::<f64>() {
                // Past this, a real no longer tells whole numbers apart.
                Ok(real) if real.abs() < 9e15 || digits.contains(['.', 'e', 'E']) => join(2, &real.to_le_bytes()),
                _ => join(3, digits.as_bytes()),
            },
            Shape::Word(_) | Shape::Group(_) => join(4, self.name().unwrap_or_default().as_bytes()),
        };
        let add = |so_far: u64, entry: &Entry| match entry.key {
            Some(_) => so_far.wrapping_add(entry.digest(file)),
            None => join(so_far, &entry.digest(file).to_le_bytes()),
        };
        self.entries().iter().fold(own, add).wrapping_add(file(self.span).unwrap_or(0))
    }
}

impl Entry {
    pub(crate) fn digest(&self, file: &impl Fn(Span) -> Option<u64>) -> u64 {
        let value = self.value.digest(file);
        match self.key.as_deref() {
            Some(Item { shape: Shape::Word(name) | Shape::Text(name), .. }) => join(value, name.as_bytes()),
            Some(key) => join(value, &key.digest(file).to_le_bytes()),
            None => join(value, &[]),
        }
    }
}
