//! A host's copy of one variable.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use spam_core::Value;

use super::{Right, ToHolder, ToOwner};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Change {
    Set(Value),
    /// Adds to a real atomically.
    Add(f64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cache {
    /// The latest value that the owner is known to have had.
    copy: Value,
    is_eager: bool,
    right: Option<Right>,
    is_asking: bool,
    /// All that waits for the right to write, as one change.
    change: Option<Change>,
    /// Writes that the owner has not yet said that it has stored.
    unstored: VecDeque<Value>,
    /// What was last read, and whether that was in this frame.
    pub(crate) read: Value,
    pub(crate) is_fresh: bool,
}

impl Change {
    fn apply(self, value: &Value) -> Value {
        match self {
            Self::Set(new) => new,
            Self::Add(more) => Value::Real((value.components().iter().sum::<f64>() + more).clamp(f64::MIN, f64::MAX)),
        }
    }
}

impl Cache {
    pub(crate) fn new(first: Value, is_eager: bool) -> Self {
        Self {
            copy: first.clone(),
            is_eager,
            right: None,
            is_asking: false,
            change: None,
            unstored: VecDeque::default(),
            read: first,
            is_fresh: false,
        }
    }

    pub(crate) fn write(&mut self, change: Change) {
        self.change = Some(match (self.change.take(), change) {
            (Some(Change::Set(value)), later) => Change::Set(later.apply(&value)),
            (Some(Change::Add(earlier)), Change::Add(later)) => Change::Add(earlier + later),
            (_, later) => later,
        });
    }

    /// Handles the owner's message. The cache `has_lease` while the owner cannot have dropped this host.
    pub(crate) fn receive(&mut self, message: ToHolder, has_lease: bool, mut send: impl FnMut(ToOwner)) {
        match message {
            ToHolder::Grant(right, value) => (self.right, self.copy, self.is_asking) = (Some(right), value, false),
            ToHolder::Recall(allowed) if self.right > allowed => {
                self.right = allowed;
                send(ToOwner::Yield(allowed));
            }
            // The recall crossed a flush on the way, so the right is gone already.
            ToHolder::Recall(_) => {}
            ToHolder::Stored => {
                if let Some(value) = self.unstored.pop_front() {
                    self.copy = value;
                }
            }
            ToHolder::Push(value) => self.copy = value,
        }
        // A recall may follow right behind a grant, so the grant is used at once.
        self.work(has_lease, send);
    }

    /// Reads and writes, as far as the host's right allows.
    pub(crate) fn work(&mut self, has_lease: bool, mut send: impl FnMut(ToOwner)) {
        // Others may have read a write that is not known to be stored, unless this host is still the writer.
        let is_current = self.may_write() || (self.right.is_some() && (self.is_eager || self.unstored.is_empty()));
        if has_lease && is_current {
            self.read.clone_from(&self.copy);
            self.is_fresh = true;
        }
        if let Some(change) = self.change.take_if(|_| has_lease && self.right == Some(Right::Write)) {
            let value = change.apply(self.unstored.back().unwrap_or(&self.copy));
            self.unstored.push_back(value.clone());
            send(ToOwner::Store(value));
        }
    }

    /// Requests the right that the host needs. With `flushes` and nothing to write, it gives up its copy.
    pub(crate) fn request(&mut self, reads: bool, flushes: bool) -> Option<ToOwner> {
        let needed = if self.change.is_some() { Some(Right::Write) } else { reads.then_some(Right::Read) };
        match needed {
            _ if self.is_asking => None,
            None | Some(Right::Read) if flushes => self.right.take().map(|_| ToOwner::Yield(None)),
            Some(right) if needed > self.right => {
                self.is_asking = true;
                Some(ToOwner::Acquire(right))
            }
            _ => None,
        }
    }

    pub(crate) fn copy(&self) -> &Value {
        &self.copy
    }

    pub(crate) fn may_write(&self) -> bool {
        self.right == Some(Right::Write)
    }

    /// Whether a write is not complete yet.
    pub(crate) fn is_writing(&self) -> bool {
        self.change.is_some() || !self.unstored.is_empty()
    }

    /// Whether the owner's directory has this host, or soon will.
    pub(crate) fn is_known(&self) -> bool {
        self.right.is_some() || self.is_asking || !self.unstored.is_empty()
    }

    /// Drops what waits for the right to write, and says whether anything did.
    pub(crate) fn withdraw(&mut self) -> bool {
        self.change.take().is_some()
    }

    /// Call this when the owner is lost. Returns whether a write was sent that may not have arrived.
    pub(crate) fn forget(&mut self) -> bool {
        (self.right, self.is_asking) = (None, false);
        !std::mem::take(&mut self.unstored).is_empty()
    }
}
