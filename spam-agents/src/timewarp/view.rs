//! Who the members are, and a change to that.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::network::{Frame, LONGEST_NAME, Name, digest};

/// So that a view fits in a packet.
pub(super) const MOST_MEMBERS: usize = 24;
const MOST_JOINING: usize = 4;

/// By name, each with its ticket: the frame in which it asked to join. That tells one stay of a host from another.
pub(super) type Members = BTreeMap<Name, Frame>;

pub(super) type ViewId = u32;

/// Whether a side is established, and how early its world was founded.
pub(super) type Seniority = (bool, Reverse<Frame>);

/// One membership. Each follows from its parent by one [`Proposal`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct View {
    pub(super) parent: ViewId,
    /// Those who have left have no events from this frame on, and newcomers have none before it.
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

fn are_sound(members: &Members, most: usize, latest: Frame) -> bool {
    members.len() <= most && members.iter().all(|(name, &ticket)| name.len() <= LONGEST_NAME && ticket <= latest)
}

impl View {
    pub(super) fn id(&self) -> ViewId {
        digest(&postcard::to_stdvec(self).expect("it is plain data")) as ViewId
    }

    pub(super) fn place_of(&self, name: &str) -> Option<usize> {
        self.members.keys().position(|member| **member == *name)
    }

    pub(super) fn is_sound(&self, latest: Frame) -> bool {
        self.since <= latest && are_sound(&self.members, MOST_MEMBERS, latest)
    }

    /// The members that a proposal lets stay.
    pub(super) fn staying<'a>(&'a self, proposal: &'a Proposal) -> impl Iterator<Item = (&'a Name, &'a Frame)> {
        self.members.iter().enumerate().filter(|(place, _)| !proposal.drops(*place)).map(|(_, member)| member)
    }

    pub(super) fn child(&self, proposal: &Proposal, since: Frame) -> Self {
        let mut members: Members = self.staying(proposal).map(|(name, &ticket)| (name.clone(), ticket)).collect();
        for (name, &ticket) in proposal.joining.iter().take(MOST_MEMBERS - members.len()) {
            members.entry(name.clone()).or_insert(ticket);
        }
        Self { parent: self.id(), since, members }
    }
}

impl Proposal {
    pub(super) fn to_drop(place: usize) -> Self {
        Self { leaving: 1 << place, ..Self::default() }
    }

    pub(super) fn to_admit(name: Name, ticket: Frame) -> Self {
        Self { joining: [(name, ticket)].into(), ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.leaving == 0 && self.joining.is_empty()
    }

    pub(super) fn is_sound(&self, latest: Frame) -> bool {
        self.leaving >> MOST_MEMBERS == 0 && are_sound(&self.joining, MOST_JOINING, latest)
    }

    pub(super) fn drops(&self, place: usize) -> bool {
        self.leaving >> place & 1 == 1
    }

    /// The result is the same in whatever order proposals are added.
    pub(super) fn add(&mut self, other: &Self) {
        self.leaving |= other.leaving;
        for (name, &ticket) in &other.joining {
            self.joining.entry(name.clone()).and_modify(|known| *known = ticket.max(*known)).or_insert(ticket);
        }
        while self.joining.len() > MOST_JOINING {
            self.joining.pop_last();
        }
    }
}
