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

use super::letter::Status;
use super::view::{MOST_MEMBERS, Members, Proposal, Seniority, View, ViewId};
use crate::network::{Frame, Inbox, Name};

const ANCESTORS: usize = 64;

/// In horizons: how long a member may be heard while its events do not come, and how long nothing may be confirmed.
const STUCK: Frame = 3;
pub(super) const LONGEST_WAIT: Frame = 8;

/// The senior side goes first, then the one with more members, and then the one with the first of all their names.
type Rank = (Seniority, usize, Reverse<Name>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Membership {
    me: Name,
    horizon: Frame,
    pub(super) lineage: Lineage,
    installed: Frame,
    /// The other members.
    pub(super) peers: BTreeMap<Name, Peer>,
    pub(super) proposal: Proposal,
    pub(super) complete: Frame,
    rival: Option<Rival>,
    /// Whether this is an observer that has lost track of the members.
    pub(super) is_adrift: bool,
}

/// What a newcomer takes over from its sponsor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Lineage {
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
    /// The number of the first of my events that it lacks.
    pub(super) lacks: u64,
    complete: Frame,
    vote: Proposal,
    heard: Frame,
    /// When it sent its latest status as one of us. A newcomer has not yet.
    seen: Option<Frame>,
    knows_view: bool,
}

/// A member of another side that outranks this one.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Rival {
    rank: Rank,
    heard: Frame,
}

/// Where the sender of a status stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// It is a member of this view.
    Member,
    /// It is in the parent of this view, and needs to be told of this one.
    Behind,
    Elsewhere,
}

impl Lineage {
    /// Of hosts that know each other from the world's start.
    pub(super) fn of_founders(names: impl Iterator<Item = Name>) -> Self {
        Self::new(names.map(|name| (name, 0)).collect(), 0, None)
    }

    /// Of a host that knows nobody. An observer is not even a member of its own view.
    pub(super) fn alone(member: Option<Name>, now: Frame, horizon: Frame) -> Self {
        Self::new(member.map(|name| (name, now)).into_iter().collect(), now, Some(now + horizon))
    }

    /// Of a host that is back with a world which lies some frames `before` the start of the shared time. It counts as founded
    /// in a frame that early, so that of two such the one with the later world is senior, and either is to a newcomer.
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
    /// With what is already known of the members' streams.
    pub(super) fn new(
        me: Name,
        horizon: Frame,
        lineage: Lineage,
        mut inboxes: BTreeMap<Name, Inbox>,
        now: Frame,
    ) -> Self {
        let (complete, others) = (lineage.view.since, lineage.view.members.iter().filter(|(name, _)| **name != me));
        let peer = |(name, &ticket): (&Name, &Frame)| {
            let inbox = inboxes.remove(name).unwrap_or(Inbox::new(complete));
            let seen = (ticket == 0 && lineage.view.parent == 0).then_some(0);
            (name.clone(), Peer { inbox, complete, heard: now, seen, ..Peer::default() })
        };
        let (peers, proposal) = (others.map(peer).collect(), Proposal::default());
        Self { me, horizon, lineage, installed: now, peers, proposal, complete, rival: None, is_adrift: false }
    }

    pub(super) fn view(&self) -> &View {
        &self.lineage.view
    }

    pub(super) fn is_member(&self) -> bool {
        self.view().members.contains_key(&self.me)
    }

    /// Whether it has heard from no host of its own kind.
    pub(super) fn is_alone(&self) -> bool {
        self.rival.is_none() && self.lineage.ancestors.is_empty() && !self.peers.values().any(|peer| peer.knows_view)
    }

    pub(super) fn is_steady(&self) -> bool {
        self.proposal.is_empty() && self.rival.is_none()
    }

    /// Whether some member has yet to show that it knows this view.
    pub(super) fn is_news(&self) -> bool {
        self.view().parent != 0 && self.peers.values().any(|peer| !peer.knows_view && peer.seen.is_some())
    }

    /// Takes what a status says of the membership. Its events are the caller's.
    pub(super) fn hear(&mut self, from: &Name, sent: Frame, status: &Status, now: Frame) -> Standing {
        let (id, parent) = (self.lineage.id, self.view().parent);
        let is_ours = status.view == id || status.parent == id || self.lineage.ancestors.contains(&status.view);
        if !is_ours || self.is_adrift {
            self.hear_stranger(from, sent, status, now);
            return Standing::Elsewhere;
        }
        let my_place = self.view().place_of(&self.me);
        let peer = self.peers.get_mut(from);
        if status.view == parent {
            peer.filter(|peer| peer.seen.is_some()).into_iter().for_each(|peer| peer.heard = now);
            return Standing::Behind;
        }
        let Some(peer) = peer.filter(|_| status.view == id) else { return Standing::Elsewhere };
        (peer.heard, peer.seen, peer.knows_view) = (now, peer.seen.max(Some(sent)), true);
        peer.complete = peer.complete.max(status.complete);
        peer.lacks = peer.lacks.max(my_place.and_then(|place| status.lacks.get(place).copied()).unwrap_or(0));
        peer.vote.add(&status.proposal);
        self.lineage.listens_until.take_if(|_| status.seniority.0);
        match my_place {
            Some(place) if status.proposal.drops(place) => self.suspect(from),
            Some(_) if !self.is_suspect(from) => self.proposal.add(&status.proposal),
            _ => {}
        }
        Standing::Member
    }

    fn hear_stranger(&mut self, from: &Name, sent: Frame, status: &Status, now: Frame) {
        // A member that has started again says nothing of whether an observer is on the right side.
        let has_left = self.peers.get(from).is_some_and(|peer| peer.seen.is_some_and(|seen| seen < sent));
        if has_left && (self.is_member() || status.seniority.0) {
            self.suspect(from);
        }
        let rank = (status.seniority, status.lacks.len(), Reverse(from.clone()));
        // The rival is the sponsor, so it is changed only for a better side, and not for a better name.
        let takes_over = match &self.rival {
            Some(Rival { rank: (.., Reverse(name)), .. }) if name == from => true,
            Some(rival) => status.is_steady && (rank.0, rank.1) > (rival.rank.0, rival.rank.1),
            None => status.is_steady && Some(&rank) > self.rank().as_ref(),
        };
        if takes_over {
            self.rival = Some(Rival { rank, heard: now });
        }
    }

    /// What this side's will be once those who are leaving have left. An observer that follows nobody has none.
    fn rank(&self) -> Option<Rank> {
        let mut staying = self.view().staying(&self.proposal).filter(|_| !self.is_adrift);
        let (first, _) = staying.next()?;
        Some((self.lineage.seniority(), 1 + staying.count(), Reverse(first.clone())))
    }

    /// A sponsor may have crashed and started afresh since it was chosen.
    pub(super) fn may_yield_to(&self, theirs: &Lineage) -> bool {
        self.rank().is_none_or(|(own, ..)| theirs.seniority() >= own)
    }

    /// The host to give way to, if it is time for that.
    pub(super) fn sponsor(&self) -> Option<&Name> {
        self.rival.as_ref().map(|Rival { rank: (.., Reverse(name)), .. }| name)
    }

    /// Takes a request to join, and says whether its sender is a member already.
    pub(super) fn hear_ask(&mut self, from: &Name, ticket: Frame, am_sponsor: bool, now: Frame) -> bool {
        match self.view().members.get(from) {
            Some(&known) if known == ticket => {
                self.peers.get_mut(from).into_iter().for_each(|peer| peer.heard = now);
                return true;
            }
            Some(&known) if known > ticket => return false,
            _ if !am_sponsor || self.rival.is_some() || !self.is_member() => return false,
            _ => self.suspect(from),
        }
        if self.view().staying(&self.proposal).count() < MOST_MEMBERS {
            self.proposal.add(&Proposal::to_admit(from.clone(), ticket));
        }
        false
    }

    /// Takes a view that another has installed, and gives it back if it is to be installed here.
    pub(super) fn hear_view(&mut self, from: &Name, view: View) -> Option<View> {
        if view.parent != self.lineage.id || !self.peers.contains_key(from) || self.is_adrift {
            return None;
        }
        // An observer has had no vote, so it may lack events of a host that is now gone.
        let is_gone = |name: &Name| view.members.get(name) != self.view().members.get(name);
        if is_gone(&self.me) || self.peers.iter().any(|(name, peer)| is_gone(name) && peer.inbox.through < view.since) {
            self.suspect(from);
            return None;
        }
        Some(view).filter(|view| view.since >= self.confirmed())
    }

    pub(super) fn suspect(&mut self, name: &str) {
        match self.view().place_of(name) {
            Some(place) if self.is_member() => self.proposal.add(&Proposal::to_drop(place)),
            Some(_) => self.is_adrift = true,
            None => {}
        }
    }

    fn is_suspect(&self, name: &str) -> bool {
        self.view().place_of(name).is_some_and(|place| self.proposal.drops(place))
    }

    /// Sees who has been silent for too long, and gives the next view if all who stay have voted for it.
    pub(super) fn review(&mut self, now: Frame) -> Option<View> {
        // An observer leaves it to the members to drop one of them, and only watches that it keeps up.
        let (silence, stuck) = if self.is_member() { (1, STUCK) } else { (2, 2) };
        let is_lost = |peer: &Peer| {
            peer.heard + silence * self.horizon < now
                || peer.inbox.through.max(self.installed) + stuck * self.horizon < now
        };
        let lost: Vec<_> = self.peers.iter().filter(|(_, peer)| is_lost(peer)).map(|(name, _)| name.clone()).collect();
        lost.iter().for_each(|name| self.suspect(name));
        let rank = self.rank();
        self.rival.take_if(|rival| rival.heard + self.horizon / 2 < now || Some(&rival.rank) <= rank.as_ref());
        if self.is_member() && self.rival.is_none() {
            self.lineage.listens_until.take_if(|until| *until <= now);
        }
        let voters = || self.view().staying(&self.proposal).filter_map(|(name, _)| self.peers.get(name));
        let is_agreed = !self.proposal.is_empty() && voters().all(|peer| peer.vote == self.proposal);
        let since = voters().map(|peer| peer.complete).fold(self.complete, Frame::min);
        is_agreed.then(|| self.view().child(&self.proposal, since))
    }

    /// Moves on to a child of this view, and gives the one before.
    pub(super) fn install(&mut self, view: View, now: Frame) -> View {
        let Lineage { ancestors, id, .. } = &mut self.lineage;
        ancestors.push_front(std::mem::replace(id, view.id()));
        ancestors.truncate(ANCESTORS);
        let (since, old) = (view.since, std::mem::replace(&mut self.lineage.view, view));
        let (members, mut peers) = (&self.lineage.view.members, std::mem::take(&mut self.peers));
        for (name, ticket) in members.iter().filter(|(name, _)| **name != self.me) {
            let stayed = peers.remove(name).filter(|_| old.members.get(name) == Some(ticket));
            let peer = stayed.unwrap_or(Peer { inbox: Inbox::new(since), heard: now, ..Peer::default() });
            self.peers
                .insert(name.clone(), Peer { complete: since, vote: Proposal::default(), knows_view: false, ..peer });
        }
        (self.proposal, self.complete, self.installed) = (Proposal::default(), since.min(self.complete), now);
        self.take_stock(now, now);
        old
    }

    /// Raises the complete frame, given that this host's own events before `own` are all there.
    pub(super) fn take_stock(&mut self, own: Frame, now: Frame) {
        // What is confirmed just before giving way would only be lost. But memory is not without end.
        let may_give_way = self.rival.is_some() || !self.lineage.is_established();
        let waits = may_give_way && now < self.complete + LONGEST_WAIT * self.horizon;
        if self.proposal.is_empty() && !waits && !self.is_adrift && !self.view().members.is_empty() {
            self.complete = self.peers.values().map(|peer| peer.inbox.through).fold(own, Frame::min).max(self.complete);
        }
    }

    /// Every member has every event before this frame.
    pub(super) fn confirmed(&self) -> Frame {
        self.peers.values().map(|peer| peer.complete).fold(self.complete, Frame::min)
    }

    /// For each member, the number of the first of its events that is missing here.
    pub(super) fn lacks(&self) -> Vec<u64> {
        self.view().members.keys().map(|name| self.peers.get(name).map_or(0, |peer| peer.inbox.next)).collect()
    }
}
