//! Digests of items, which are the same whatever the comments, the layout and the order of keys.

use twox_hash::XxHash3_64;

use super::{Entry, Item, Shape};
use crate::report::Span;

/// Extends a digest with these `bytes`.
pub(crate) fn extend_digest(digest: u64, bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(digest, bytes)
}

impl Item {
    /// Where a text is a path, `file` gives a digest to stand for it.
    pub(crate) fn digest(&self, file: &impl Fn(Span) -> Option<u64>) -> u64 {
        let own = match &self.shape {
            Shape::Text(text) => return file(self.span).unwrap_or_else(|| extend_digest(1, text.as_bytes())),
            Shape::Number(digits) => match digits.parse::<f64>() {
                // Past this, a real no longer tells whole numbers apart.
                Ok(real) if real.abs() < 9e15 || digits.contains(['.', 'e', 'E']) => {
                    extend_digest(2, &real.to_le_bytes())
                }
                _ => extend_digest(3, digits.as_bytes()),
            },
            Shape::Word(_) | Shape::Group(_) => extend_digest(4, self.name().unwrap_or_default().as_bytes()),
        };
        let add = |so_far: u64, entry: &Entry| match entry.key {
            Some(_) => so_far.wrapping_add(entry.digest(file)),
            None => extend_digest(so_far, &entry.digest(file).to_le_bytes()),
        };
        self.entries().iter().fold(own, add).wrapping_add(file(self.span).unwrap_or(0))
    }
}

impl Entry {
    pub(crate) fn digest(&self, file: &impl Fn(Span) -> Option<u64>) -> u64 {
        let value = self.value.digest(file);
        match self.key.as_deref() {
            Some(Item { shape: Shape::Word(name) | Shape::Text(name), .. }) => extend_digest(value, name.as_bytes()),
            Some(key) => extend_digest(value, &key.digest(file).to_le_bytes()),
            None => extend_digest(value, &[]),
        }
    }
}
