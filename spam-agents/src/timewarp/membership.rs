//! Agreeing, with no server, on who the members are and on what is confirmed.
//!
//! A frame is *complete* at a host that has all members' events before it, and *confirmed* once it is
//! complete at every member. To change the view, each member that stays stops raising its complete
//! frame and votes with it. The next view starts at the least of those votes. So all who stay have
//! every event before that frame, and nobody, not even a host that is dropped, has confirmed past it.
//!
//! Hosts that cannot hear each other end up in different views. When they meet again, the side of
//! lower [`Rank`] gives way.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use spam_core::sorting::CollectOrdered;

use super::message::Status;
use super::view::{MAX_MEMBERS, Members, Proposal, Seniority, View, ViewId};
use crate::network::{Frame, Inbox, Name};

const MAX_ANCESTORS: usize = 64;

/// In horizons: how long a member may be heard while its events do not come, and how long nothing may be confirmed.
const STUCK: Frame = 3;
pub(super) const MAX_WAIT: Frame = 8;

/// Sides compare by seniority, then by their number of members, and then by their first name in alphabetical order.
type Rank = (Seniority, usize, Reverse<Name>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Membership {
    me: Name,
    horizon: Frame,
    pub(super) chain: ViewChain,
    installed: Frame,
    /// The other members.
    pub(super) peers: BTreeMap<Name, Peer>,
    pub(super) proposal: Proposal,
    pub(super) complete: Frame,
    merge_target: Option<MergeTarget>,
    /// Whether this is an observer that has lost track of the members.
    pub(super) is_adrift: bool,
    /// The last frame in which its process was a horizon behind the clock, unless its peers have kept it all the same.
    #[serde(skip)]
    fell_behind: Option<Frame>,
}

/// The current view with its ancestry. A newcomer copies it from its sponsor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ViewChain {
    pub(super) view: View,
    pub(super) id: ViewId,
    ancestors: VecDeque<ViewId>,
    founded: Frame,
    /// A side that a lone host has founded listens for others until this frame. Then it is established.
    listens_until: Option<Frame>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Peer {
    pub(super) inbox: Inbox,
    /// The number of the first of this host's events that the peer lacks.
    pub(super) first_missing: u64,
    complete: Frame,
    vote: Proposal,
    heard: Frame,
    /// The frame in which it sent its latest status in this view or an ancestor. `None` for a newcomer.
    seen: Option<Frame>,
    knows_view: bool,
}

/// A member of another side that outranks this side.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct MergeTarget {
    rank: Rank,
    heard: Frame,
}

/// How the sender of a status relates to this host's view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    /// It is a member of this view.
    Member,
    /// It is in the parent of this view, and needs to be told of this one.
    Behind,
    Elsewhere,
}

impl ViewChain {
    /// For hosts that know each other from the world's start.
    pub(super) fn of_founders(names: impl Iterator<Item = Name>) -> Self {
        Self::new(names.map(|name| (name, 0)).collect_ordered(), 0, None)
    }

    /// For a host that knows nobody. An observer is not even a member of its own view.
    pub(super) fn alone(member: Option<Name>, now: Frame, horizon: Frame) -> Self {
        Self::new(member.map(|name| (name, now)).into_iter().collect_ordered(), now, Some(now + horizon))
    }

    /// For a host that resumes a world which is `before` frames behind the start of the shared time. The side counts as
    /// founded in frame `before + 1`. So of two resumed hosts the one with the later world is senior, and both are
    /// senior to a newcomer.
    pub(super) fn returning(member: Name, now: Frame, before: Frame, horizon: Frame) -> Self {
        Self { founded: before + 1, ..Self::alone(Some(member), now, horizon) }
    }

    fn new(members: Members, since: Frame, listens_until: Option<Frame>) -> Self {
        let view = View { parent: 0, since, members };
        Self { id: view.id(), view, ancestors: VecDeque::new(), founded: since, listens_until }
    }

    pub(super) fn is_established(&self) -> bool {
        self.listens_until.is_none()
    }

    /// A side that was founded late runs no world while it listens, since a snapshot is likely to come.
    pub(super) fn is_dormant(&self) -> bool {
        self.founded > 0 && !self.is_established()
    }

    pub(super) fn seniority(&self) -> Seniority {
        (self.is_established(), Reverse(self.founded))
    }
}

impl Membership {
    /// `inboxes` has what is already known of the members' event streams.
    pub(super) fn new(
        me: Name,
        horizon: Frame,
        chain: ViewChain,
        mut inboxes: BTreeMap<Name, Inbox>,
        now: Frame,
    ) -> Self {
        let (complete, others) = (chain.view.since, chain.view.members.iter().filter(|(name, _)| **name != me));
        let peer = |(name, &incarnation): (&Name, &Frame)| {
            let inbox = inboxes.remove(name).unwrap_or(Inbox::new(complete));
            let seen = (incarnation == 0 && chain.view.parent == 0).then_some(0);
            (name.clone(), Peer { inbox, complete, heard: now, seen, ..Peer::default() })
        };
        let (peers, proposal) = (others.map(peer).collect_ordered(), Proposal::default());
        Self {
            me,
            horizon,
            chain,
            installed: now,
            peers,
            proposal,
            complete,
            merge_target: None,
            is_adrift: false,
            fell_behind: None,
        }
    }

    pub(super) fn view(&self) -> &View {
        &self.chain.view
    }

    pub(super) fn is_member(&self) -> bool {
        self.view().members.contains_key(&self.me)
    }

    /// Whether this host has heard from no other host of the same world.
    pub(super) fn is_alone(&self) -> bool {
        self.merge_target.is_none()
            && self.chain.ancestors.is_empty()
            && !self.peers.values().any(|peer| peer.knows_view)
    }

    pub(super) fn is_steady(&self) -> bool {
        self.proposal.is_empty() && self.merge_target.is_none()
    }

    /// Whether some member has yet to show that it knows this view.
    pub(super) fn is_view_unacknowledged(&self) -> bool {
        self.view().parent != 0 && self.peers.values().any(|peer| !peer.knows_view && peer.seen.is_some())
    }

    /// Applies the membership part of a status. The caller deals with its events.
    pub(super) fn on_status(&mut self, from: &Name, sent: Frame, status: &Status, now: Frame) -> Relation {
        let (id, parent) = (self.chain.id, self.view().parent);
        let is_ours = status.view == id || status.parent == id || self.chain.ancestors.contains(&status.view);
        if !is_ours || self.is_adrift {
            self.on_foreign_status(from, sent, status, now);
            return Relation::Elsewhere;
        }
        let my_index = self.view().index_of(&self.me);
        let peer = self.peers.get_mut(from);
        if status.view == parent {
            if let Some(peer) = peer.filter(|peer| peer.seen.is_some()) {
                peer.heard = now;
            }
            return Relation::Behind;
        }
        let Some(peer) = peer.filter(|_| status.view == id) else { return Relation::Elsewhere };
        (peer.heard, peer.seen, peer.knows_view) = (now, peer.seen.max(Some(sent)), true);
        peer.complete = peer.complete.max(status.complete);
        peer.first_missing =
            peer.first_missing.max(my_index.and_then(|index| status.first_missing.get(index).copied()).unwrap_or(0));
        peer.vote.add(&status.proposal);
        self.chain.listens_until.take_if(|_| status.seniority.0);
        // By then the peer would have dropped it for that.
        self.fell_behind.take_if(|frame| sent > *frame + (STUCK + 1) * self.horizon && status.proposal.is_empty());
        match my_index {
            Some(index) if status.proposal.drops(index) => self.suspect(from),
            Some(_) if !self.is_suspect(from) => self.proposal.add(&status.proposal),
            _ => {}
        }
        Relation::Member
    }

    fn on_foreign_status(&mut self, from: &Name, sent: Frame, status: &Status, now: Frame) {
        // A member that has restarted alone does not show that an observer is on the wrong side.
        let has_left = self.peers.get(from).is_some_and(|peer| peer.seen.is_some_and(|seen| seen < sent));
        if has_left && (self.is_member() || status.seniority.0) {
            self.suspect(from);
        }
        let rank = (status.seniority, status.first_missing.len(), Reverse(from.clone()));
        // The merge target is the sponsor, so it changes only for a better side, and not for a better name on the same
        // side.
        let takes_over = match &self.merge_target {
            Some(MergeTarget { rank: (.., Reverse(name)), .. }) if name == from => true,
            Some(merge_target) => status.is_steady && (rank.0, rank.1) > (merge_target.rank.0, merge_target.rank.1),
            None => status.is_steady && Some(&rank) > self.rank().as_ref(),
        };
        if takes_over {
            self.merge_target = Some(MergeTarget { rank, heard: now });
        }
    }

    /// This side's rank once the leaving members have left. An observer that follows nobody has no rank.
    fn rank(&self) -> Option<Rank> {
        let mut staying = self.view().staying(&self.proposal).filter(|_| !self.is_adrift);
        let (first, _) = staying.next()?;
        Some((self.seniority(), 1 + staying.count(), Reverse(first.clone())))
    }

    /// A host that has fallen behind ranks below its peers once they have parted, however many each side has.
    pub(super) fn seniority(&self) -> Seniority {
        let (is_established, Reverse(founded)) = self.chain.seniority();
        (is_established, Reverse(founded + Frame::from(self.fell_behind.is_some())))
    }

    pub(super) fn fall_behind(&mut self, now: Frame) {
        if self.chain.is_established() && !self.peers.is_empty() {
            self.fell_behind = Some(now);
        }
    }

    /// Checked when the transfer arrives, since the sponsor may have crashed and restarted after it was chosen.
    pub(super) fn may_give_way_to(&self, theirs: &ViewChain) -> bool {
        self.rank().is_none_or(|(own, ..)| theirs.seniority() >= own)
    }

    /// The host to give way to, if it is time for that.
    pub(super) fn sponsor(&self) -> Option<&Name> {
        self.merge_target.as_ref().map(|MergeTarget { rank: (.., Reverse(name)), .. }| name)
    }

    /// Handles a request to join. Returns whether the sender is a member already.
    pub(super) fn on_join_request(&mut self, from: &Name, incarnation: Frame, am_sponsor: bool, now: Frame) -> bool {
        match self.view().members.get(from) {
            Some(&known) if known == incarnation => {
                if let Some(peer) = self.peers.get_mut(from) {
                    peer.heard = now;
                }
                return true;
            }
            Some(&known) if known > incarnation => return false,
            _ if !am_sponsor || self.merge_target.is_some() || !self.is_member() => return false,
            _ => self.suspect(from),
        }
        if self.view().staying(&self.proposal).count() < MAX_MEMBERS {
            self.proposal.add(&Proposal::to_admit(from.clone(), incarnation));
        }
        false
    }

    /// Handles a view that another host has installed. Returns it if this host should install it too.
    pub(super) fn on_view(&mut self, from: &Name, view: View) -> Option<View> {
        if view.parent != self.chain.id || !self.peers.contains_key(from) || self.is_adrift {
            return None;
        }
        // An observer has had no vote, so it may lack events of a host that is now gone.
        let is_gone = |name: &Name| view.members.get(name) != self.view().members.get(name);
        if is_gone(&self.me)
            || self.peers.iter().any(|(name, peer)| is_gone(name) && peer.inbox.complete_before < view.since)
        {
            self.suspect(from);
            return None;
        }
        Some(view).filter(|view| view.since >= self.confirmed())
    }

    pub(super) fn suspect(&mut self, name: &str) {
        match self.view().index_of(name) {
            Some(index) if self.is_member() => self.proposal.add(&Proposal::to_drop(index)),
            Some(_) => self.is_adrift = true,
            None => {}
        }
    }

    fn is_suspect(&self, name: &str) -> bool {
        self.view().index_of(name).is_some_and(|index| self.proposal.drops(index))
    }

    /// Suspects the peers that have been silent for too long. Returns the next view if all who stay have voted for it.
    pub(super) fn check_peers(&mut self, now: Frame) -> Option<View> {
        // An observer leaves it to the members to drop one of them, and only watches that it keeps up.
        let (silence, stuck) = if self.is_member() { (1, STUCK) } else { (2, 2) };
        let is_lost = |peer: &Peer| {
            peer.heard + silence * self.horizon < now
                || peer.inbox.complete_before.max(self.installed) + stuck * self.horizon < now
        };
        let lost: Vec<_> = self.peers.iter().filter(|(_, peer)| is_lost(peer)).map(|(name, _)| name.clone()).collect();
        lost.iter().for_each(|name| self.suspect(name));
        let rank = self.rank();
        self.merge_target.take_if(|merge_target| {
            merge_target.heard + self.horizon / 2 < now || Some(&merge_target.rank) <= rank.as_ref()
        });
        if self.is_member() && self.merge_target.is_none() {
            self.chain.listens_until.take_if(|until| *until <= now);
        }
        let voters = || self.view().staying(&self.proposal).filter_map(|(name, _)| self.peers.get(name));
        let is_agreed = !self.proposal.is_empty() && voters().all(|peer| peer.vote == self.proposal);
        let since = voters().map(|peer| peer.complete).fold(self.complete, Frame::min);
        is_agreed.then(|| self.view().child(&self.proposal, since))
    }

    /// Moves on to a child of the current view, and returns the old view.
    pub(super) fn install(&mut self, view: View, now: Frame) -> View {
        let ViewChain { ancestors, id, .. } = &mut self.chain;
        ancestors.push_front(std::mem::replace(id, view.id()));
        ancestors.truncate(MAX_ANCESTORS);
        let (since, old) = (view.since, std::mem::replace(&mut self.chain.view, view));
        let (members, mut peers) = (&self.chain.view.members, std::mem::take(&mut self.peers));
        for (name, incarnation) in members.iter().filter(|(name, _)| **name != self.me) {
            let stayed = peers.remove(name).filter(|_| old.members.get(name) == Some(incarnation));
            let peer = stayed.unwrap_or(Peer { inbox: Inbox::new(since), heard: now, ..Peer::default() });
            self.peers
                .insert(name.clone(), Peer { complete: since, vote: Proposal::default(), knows_view: false, ..peer });
        }
        (self.proposal, self.complete, self.installed) = (Proposal::default(), since.min(self.complete), now);
        self.raise_complete(now, now);
        old
    }

    /// Raises the complete frame. This host has made all its own events before the frame `own`.
    pub(super) fn raise_complete(&mut self, own: Frame, now: Frame) {
        // What a side confirms just before it gives way is lost, so it waits. The wait is bounded, to bound the memory.
        let may_give_way = self.merge_target.is_some() || !self.chain.is_established();
        let waits = may_give_way && now < self.complete + MAX_WAIT * self.horizon;
        if self.proposal.is_empty() && !waits && !self.is_adrift && !self.view().members.is_empty() {
            self.complete =
                self.peers.values().map(|peer| peer.inbox.complete_before).fold(own, Frame::min).max(self.complete);
        }
    }

    /// Every member has every event before this frame.
    pub(super) fn confirmed(&self) -> Frame {
        self.peers.values().map(|peer| peer.complete).fold(self.complete, Frame::min)
    }

    /// For each member, the number of the first of its events that is missing here.
    pub(super) fn first_missing(&self) -> Vec<u64> {
        self.view().members.keys().map(|name| self.peers.get(name).map_or(0, |peer| peer.inbox.next)).collect()
    }
}
