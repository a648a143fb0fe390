//! A queue that never makes its writer wait.

use std::collections::VecDeque;

/// About the bytes that a queue may hold, where each entry counts as its size and this overhead.
const MAX_BYTES: usize = 4 << 20;
const OVERHEAD: usize = 128;

/// When it is full the oldest entry goes, since a host's later packets repeat what matters in earlier ones.
pub(super) struct Queue<T> {
    entries: VecDeque<(T, usize)>,
    bytes: usize,
    pub(super) dropped: u64,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), bytes: 0, dropped: 0 }
    }
}

impl<T> Queue<T> {
    pub(super) fn push(&mut self, entry: T, size: usize) {
        self.entries.push_back((entry, size + OVERHEAD));
        self.bytes += size + OVERHEAD;
        while self.bytes > MAX_BYTES && self.pop_if(|_| true).is_some() {
            self.dropped += 1;
        }
    }

    /// Takes the oldest, if it is due.
    pub(super) fn pop_if(&mut self, is_due: impl FnOnce(&T) -> bool) -> Option<T> {
        self.entries.front().filter(|(entry, _)| is_due(entry))?;
        let (entry, size) = self.entries.pop_front()?;
        self.bytes -= size;
        Some(entry)
    }

    pub(super) fn take_all(&mut self) -> Vec<T> {
        std::iter::from_fn(|| self.pop_if(|_| true)).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}
