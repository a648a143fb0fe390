//! Comparing confirmed states, and finding where two hosts first differ.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::network::{Frame, Name, digest};

/// How many digests of each kind are in an answer.
const EARLIER: usize = 40;
const AGENTS: usize = 48;

/// How many of a peer's digests wait for this host to confirm their frames.
const WAITING: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Digests {
    own: VecDeque<Check>,
    cases: BTreeMap<Name, Case>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Check {
    frame: Frame,
    total: u64,
    agents: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Case {
    Agreeing(BTreeMap<Frame, u64>),
    Inquiring(Question),
    /// Once apart, two worlds stay so, and that is said once.
    Reported,
}

/// Asks for the digests of single agents, from the `first` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Question {
    frame: Frame,
    first: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Answer {
    to: Question,
    /// The totals of earlier frames, in case the difference began there.
    earlier: Vec<(Frame, u64)>,
    agents: Vec<u64>,
}

impl Digests {
    /// Adds the agents' digests at a confirmed frame, and forgets those that are `kept` frames older.
    pub(super) fn add(&mut self, frame: Frame, agents: Vec<u64>, kept: Frame) {
        let total = digest(&agents.iter().flat_map(|agent| agent.to_le_bytes()).collect::<Vec<_>>());
        self.own.drain(..self.own.partition_point(|check| check.frame + kept < frame));
        self.own.push_back(Check { frame, total, agents });
    }

    pub(super) fn latest(&self) -> Option<(Frame, u64)> {
        self.own.back().map(|check| (check.frame, check.total))
    }

    pub(super) fn forget(&mut self, peer: &str) {
        self.cases.remove(peer);
    }

    /// Takes a peer's latest digest.
    pub(super) fn compare(&mut self, peer: &Name, theirs: (Frame, u64)) {
        let latest = self.latest().map_or(0, |(frame, _)| frame);
        let case = self.cases.entry(peer.clone()).or_insert(Case::Agreeing(BTreeMap::new()));
        match case {
            Case::Agreeing(waiting) => {
                waiting.extend(Some(theirs).filter(|_| waiting.len() < WAITING));
                let later = waiting.split_off(&(latest + 1));
                if let Some(frame) = first_difference(&self.own, std::mem::replace(waiting, later)) {
                    *case = Case::Inquiring(Question { frame, first: 0 });
                }
            }
            // The answers have taken so long that the frame is forgotten.
            Case::Inquiring(question) if find(&self.own, question.frame).is_none() => {
                *case = Case::Agreeing(BTreeMap::new())
            }
            _ => {}
        }
    }

    pub(super) fn questions(&self) -> impl Iterator<Item = (&Name, Question)> {
        self.cases.iter().filter_map(
            |(peer, case)| if let Case::Inquiring(question) = case { Some((peer, *question)) } else { None },
        )
    }

    pub(super) fn answer(&self, to: Question) -> Option<Answer> {
        let agents = find(&self.own, to.frame)?.agents.iter().skip(to.first).take(AGENTS).copied().collect();
        let earlier = self.own.iter().rev().filter(|check| check.frame < to.frame).take(EARLIER);
        Some(Answer { to, earlier: earlier.map(|check| (check.frame, check.total)).collect(), agents })
    }

    /// Gives the first frame and the first agent that differ, once both are known.
    pub(super) fn take(&mut self, peer: &str, answer: Answer) -> Option<(Frame, usize)> {
        let case =
            self.cases.get_mut(peer).filter(|case| matches!(case, Case::Inquiring(asked) if *asked == answer.to))?;
        let Question { frame, first } = answer.to;
        if let Some(frame) = first_difference(&self.own, answer.earlier).filter(|&earlier| earlier < frame) {
            *case = Case::Inquiring(Question { frame, first: 0 });
            return None;
        }
        let own = find(&self.own, frame)?.agents.iter().skip(first);
        let found = own.zip(&answer.agents).position(|(own, theirs)| own != theirs);
        let next = Question { frame, first: first + answer.agents.len() };
        *case = found.map_or(Case::Inquiring(next), |_| Case::Reported);
        found.map(|place| (frame, first + place))
    }
}

fn find(own: &VecDeque<Check>, frame: Frame) -> Option<&Check> {
    own.binary_search_by_key(&frame, |check| check.frame).ok().map(|place| &own[place])
}

fn first_difference(own: &VecDeque<Check>, theirs: impl IntoIterator<Item = (Frame, u64)>) -> Option<Frame> {
    let differs = |&(frame, total): &(Frame, u64)| find(own, frame).is_some_and(|check| check.total != total);
    theirs.into_iter().filter(differs).map(|(frame, _)| frame).min()
}
