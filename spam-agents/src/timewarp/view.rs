//! Who the members are, and proposals to change them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spam_core::sorting::CollectOrdered;

use crate::network::{Frame, MAX_NAME_BYTES, Name, digest};

/// So that a view fits in a packet.
pub(super) const MAX_MEMBERS: usize = 24;
const MAX_JOINING: usize = 4;

/// By name, each with its incarnation: the frame in which it asked to join. That tells a rejoined host from its earlier
/// self.
pub(super) type Members = BTreeMap<Name, Frame>;

pub(super) type ViewId = u32;

/// Whether a side is established, and how early its world was founded.
pub(super) type Seniority = (bool, Reverse<Frame>);

/// One membership. Each follows from its parent by one [`Proposal`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct View {
    pub(super) parent: ViewId,
    /// Members who have left have no events from this frame on, and newcomers have none before it.
    pub(super) since: Frame,
    pub(super) members: Members,
}

/// Each member adds the others' proposals to its own, so they only grow, and come to be equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Proposal {
    /// A bit for each member, in order of name.
    leaving: u32,
    joining: Members,
}

fn are_valid(members: &Members, most: usize, latest: Frame) -> bool {
    members.len() <= most
        && members.iter().all(|(name, &incarnation)| name.len() <= MAX_NAME_BYTES && incarnation <= latest)
}

impl View {
    pub(super) fn id(&self) -> ViewId {
        digest(&postcard::to_stdvec(self).expect("it is plain data")) as ViewId
    }

    pub(super) fn index_of(&self, name: &str) -> Option<usize> {
        self.members.keys().position(|member| **member == *name)
    }

    pub(super) fn is_valid(&self, latest: Frame) -> bool {
        self.since <= latest && are_valid(&self.members, MAX_MEMBERS, latest)
    }

    /// The members that a proposal lets stay.
    pub(super) fn staying<'a>(&'a self, proposal: &'a Proposal) -> impl Iterator<Item = (&'a Name, &'a Frame)> {
        self.members.iter().enumerate().filter(|(index, _)| !proposal.drops(*index)).map(|(_, member)| member)
    }

    pub(super) fn child(&self, proposal: &Proposal, since: Frame) -> Self {
        let mut members: Members =
            self.staying(proposal).map(|(name, &incarnation)| (name.clone(), incarnation)).collect_ordered();
        for (name, &incarnation) in proposal.joining.iter().take(MAX_MEMBERS - members.len()) {
            members.entry(name.clone()).or_insert(incarnation);
        }
        Self { parent: self.id(), since, members }
    }
}

impl Proposal {
    pub(super) fn to_drop(index: usize) -> Self {
        Self { leaving: 1 << index, ..Self::default() }
    }

    pub(super) fn to_admit(name: Name, incarnation: Frame) -> Self {
        Self { joining: [(name, incarnation)].into(), ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.leaving == 0 && self.joining.is_empty()
    }

    pub(super) fn is_valid(&self, latest: Frame) -> bool {
        self.leaving >> MAX_MEMBERS == 0 && are_valid(&self.joining, MAX_JOINING, latest)
    }

    pub(super) fn drops(&self, index: usize) -> bool {
        self.leaving >> index & 1 == 1
    }

    /// The result is the same in whatever order proposals are added.
    pub(super) fn add(&mut self, other: &Self) {
        self.leaving |= other.leaving;
        for (name, &incarnation) in &other.joining {
            self.joining
                .entry(name.clone())
                .and_modify(|known| *known = incarnation.max(*known))
                .or_insert(incarnation);
        }
        while self.joining.len() > MAX_JOINING {
            self.joining.pop_last();
        }
    }
}
