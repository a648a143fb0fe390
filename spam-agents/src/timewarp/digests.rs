//! Comparing confirmed states, and finding where two hosts first differ.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::network::{Frame, Name, digest};

/// How many totals of earlier frames, and how many agents' digests, fit in one reply.
const REPLY_FRAMES: usize = 40;
const REPLY_AGENTS: usize = 48;

/// How many of a peer's digests wait for this host to confirm their frames.
const MAX_WAITING: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Digests {
    own: VecDeque<FrameDigest>,
    comparisons: BTreeMap<Name, Comparison>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct FrameDigest {
    frame: Frame,
    total: u64,
    agents: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Comparison {
    Agreeing(BTreeMap<Frame, u64>),
    Querying(DigestQuery),
    /// Worlds that have diverged never agree again, so the difference is reported once.
    Reported,
}

/// Asks for the digests of single agents in `frame`, from the agent with the index `first` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct DigestQuery {
    frame: Frame,
    first: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct DigestReply {
    to: DigestQuery,
    /// The totals of earlier frames, in case the difference began there.
    earlier: Vec<(Frame, u64)>,
    agents: Vec<u64>,
}

impl Digests {
    /// Adds the agents' digests at a confirmed frame, and drops digests that are more than `kept` frames older.
    pub(super) fn add(&mut self, frame: Frame, agents: Vec<u64>, kept: Frame) {
        let total = digest(&agents.iter().flat_map(|agent| agent.to_le_bytes()).collect::<Vec<_>>());
        self.own.drain(..self.own.partition_point(|check| check.frame + kept < frame));
        self.own.push_back(FrameDigest { frame, total, agents });
    }

    pub(super) fn latest(&self) -> Option<(Frame, u64)> {
        self.own.back().map(|check| (check.frame, check.total))
    }

    pub(super) fn forget(&mut self, peer: &str) {
        self.comparisons.remove(peer);
    }

    /// Compares a peer's latest digest with this host's, as soon as this host has confirmed the same frame.
    pub(super) fn compare(&mut self, peer: &Name, theirs: (Frame, u64)) {
        let latest = self.latest().map_or(0, |(frame, _)| frame);
        let comparison = self.comparisons.entry(peer.clone()).or_insert(Comparison::Agreeing(BTreeMap::new()));
        match comparison {
            Comparison::Agreeing(waiting) => {
                waiting.extend(Some(theirs).filter(|_| waiting.len() < MAX_WAITING));
                let later = waiting.split_off(&(latest + 1));
                if let Some(frame) = first_difference(&self.own, std::mem::replace(waiting, later)) {
                    *comparison = Comparison::Querying(DigestQuery { frame, first: 0 });
                }
            }
            // The replies have taken so long that this host no longer has the frame's digests.
            Comparison::Querying(query) if find(&self.own, query.frame).is_none() => {
                *comparison = Comparison::Agreeing(BTreeMap::new())
            }
            _ => {}
        }
    }

    pub(super) fn queries(&self) -> impl Iterator<Item = (&Name, DigestQuery)> {
        self.comparisons.iter().filter_map(|(peer, comparison)| {
            if let Comparison::Querying(query) = comparison { Some((peer, *query)) } else { None }
        })
    }

    pub(super) fn reply(&self, to: DigestQuery) -> Option<DigestReply> {
        let agents = find(&self.own, to.frame)?.agents.iter().skip(to.first).take(REPLY_AGENTS).copied().collect();
        let earlier = self.own.iter().rev().filter(|check| check.frame < to.frame).take(REPLY_FRAMES);
        Some(DigestReply { to, earlier: earlier.map(|check| (check.frame, check.total)).collect(), agents })
    }

    /// Takes a peer's reply. Returns the first frame and the first agent that differ, once both are known.
    pub(super) fn take(&mut self, peer: &str, reply: DigestReply) -> Option<(Frame, usize)> {
        let comparison = self
            .comparisons
            .get_mut(peer)
            .filter(|comparison| matches!(comparison, Comparison::Querying(asked) if *asked == reply.to))?;
        let DigestQuery { frame, first } = reply.to;
        if let Some(frame) = first_difference(&self.own, reply.earlier).filter(|&earlier| earlier < frame) {
            *comparison = Comparison::Querying(DigestQuery { frame, first: 0 });
            return None;
        }
        let own = find(&self.own, frame)?.agents.iter().skip(first);
        let found = own.zip(&reply.agents).position(|(own, theirs)| own != theirs);
        let next = DigestQuery { frame, first: first + reply.agents.len() };
        *comparison = found.map_or(Comparison::Querying(next), |_| Comparison::Reported);
        found.map(|index| (frame, first + index))
    }
}

fn find(own: &VecDeque<FrameDigest>, frame: Frame) -> Option<&FrameDigest> {
    own.binary_search_by_key(&frame, |check| check.frame).ok().map(|index| &own[index])
}

fn first_difference(own: &VecDeque<FrameDigest>, theirs: impl IntoIterator<Item = (Frame, u64)>) -> Option<Frame> {
    let differs = |&(frame, total): &(Frame, u64)| find(own, frame).is_some_and(|check| check.total != total);
    theirs.into_iter().filter(differs).map(|(frame, _)| frame).min()
}
