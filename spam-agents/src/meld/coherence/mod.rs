//! Shared variables, kept coherent by a directory with a fixed owner (the paper's §3.3).
//!
//! A host holds a copy to read, or the only right to write. The owner's own copy is no different. Messages
//! come in order. A write is complete once the owner has stored it, so a lost host takes no complete one
//! with it. A copy counts only while the owner cannot have dropped its holder, so none is ever stale unawares.
//!
//! A host that loses touch with an owner offers it its copy. An owner that has restarted grants nothing for a
//! horizon, and takes the newest copy that it is offered in that time.

mod cache;
mod directory;

use serde::{Deserialize, Serialize};
use spam_core::Value;

use crate::network::Frame;

pub(super) use cache::{Cache, Change};
pub(super) use directory::Directory;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Right {
    Read,
    Write,
}

/// When the owner last confirmed a copy. Of two copies, the one with the greater version is no older.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Version {
    /// The owner's incarnation and frame.
    pub(super) incarnation: u64,
    pub(super) frame: Frame,
    /// False once the copy has been recalled, as it is before a further write in the same frame.
    pub(super) is_held: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum ToOwner {
    Acquire(Right),
    Store(Value),
    /// The holder keeps no more than this right.
    Yield(Option<Right>),
    Offer(Version, Value),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum ToHolder {
    Grant(Right, Value),
    /// The holder may keep no more than this right.
    Recall(Option<Right>),
    Stored,
    Push(Value),
}

impl ToOwner {
    pub(super) fn value(&self) -> Option<&Value> {
        if let Self::Store(value) | Self::Offer(_, value) = self { Some(value) } else { None }
    }
}

impl ToHolder {
    pub(super) fn value(&self) -> Option<&Value> {
        if let Self::Grant(_, value) | Self::Push(value) = self { Some(value) } else { None }
    }
}
