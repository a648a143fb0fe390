//! The owner's side: who holds what, and who waits.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use spam_core::Value;

use super::{Right, ToHolder, ToOwner};
use crate::network::Name;

/// One variable's entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Directory {
    value: Value,
    is_eager: bool,
    holders: BTreeMap<Name, Holder>,
    /// Served in order, so nobody starves.
    waiting: VecDeque<(Name, Right)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Holder {
    right: Right,
    /// The most that the holder keeps once it has answered all recalls.
    allowed: Option<Right>,
}

impl Directory {
    pub(crate) fn new(value: Value, is_eager: bool) -> Self {
        Self { value, is_eager, holders: BTreeMap::new(), waiting: VecDeque::new() }
    }

    pub(crate) fn receive(&mut self, from: &Name, message: ToOwner, mut send: impl FnMut(&Name, ToHolder)) {
        match (message, self.holders.get_mut(from)) {
            (ToOwner::Acquire(right), _) => {
                self.waiting.retain(|(host, _)| host != from);
                self.waiting.push_back((from.clone(), right));
            }
            (ToOwner::Yield(Some(kept)), Some(holder)) => holder.right = holder.right.min(kept),
            (ToOwner::Yield(_), _) => _ = self.holders.remove(from),
            (ToOwner::Store(value), Some(Holder { right: Right::Write, .. })) => {
                self.value = value;
                for host in self.holders.keys() {
                    send(host, if host == from { ToHolder::Stored } else { ToHolder::Push(self.value.clone()) });
                }
            }
            (ToOwner::Store(_) | ToOwner::Offer(..), _) => {}
        }
    }

    pub(crate) fn value(&self) -> &Value {
        &self.value
    }

    /// Takes the value of a copy. Call this only while no host holds one.
    pub(crate) fn restore(&mut self, value: Value) {
        self.value = value;
    }

    /// Grants what it can, and recalls what stands in the way of the next.
    pub(crate) fn serve(&mut self, mut send: impl FnMut(&Name, ToHolder)) {
        while let Some((host, right)) = self.waiting.front().cloned() {
            let tolerated = match (right, self.is_eager) {
                (Right::Read, true) => Some(Right::Write),
                (Right::Read, false) | (Right::Write, true) => Some(Right::Read),
                (Right::Write, false) => None,
            };
            // The host may still owe an answer to a recall for a requester that has since been lost. That answer would
            // undo a grant that crossed it.
            let mut is_free = self.holders.get(&host).is_none_or(|own| Some(own.right) <= own.allowed);
            for (other, holder) in
                self.holders.iter_mut().filter(|(other, it)| **other != host && Some(it.right) > tolerated)
            {
                if holder.allowed > tolerated {
                    holder.allowed = tolerated;
                    send(other, ToHolder::Recall(tolerated));
                }
                is_free = false;
            }
            if !is_free {
                return;
            }
            self.waiting.pop_front();
            send(&host, ToHolder::Grant(right, self.value.clone()));
            self.holders.insert(host, Holder { right, allowed: Some(right) });
        }
    }

    pub(crate) fn knows(&self, host: &Name) -> bool {
        self.holders.contains_key(host) || self.waiting.iter().any(|(waiting, _)| waiting == host)
    }

    /// Call this when a host is lost.
    pub(crate) fn forget(&mut self, host: &Name) {
        self.holders.remove(host);
        self.waiting.retain(|(waiting, _)| waiting != host);
    }
}
