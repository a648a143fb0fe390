//! Which hosts there are in other processes, by their tokens.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::id::{ParticipantId, World};
use crate::network::{Name, foreign};

const MAX_TOKENS: usize = 1 << 14;

/// One host, and the participant that runs it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct HostInfo {
    pub(super) host: Name,
    pub(super) group: Name,
    pub(super) world: World,
    pub(super) founds: bool,
    pub(super) participant: ParticipantId,
}

/// Where a participant's scene stands before time starts. Participants with equal start points can go on together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StartPoint {
    /// The scene's start, or the instant of its checkpoint.
    pub(super) nanos: i128,
    /// The time base on which the checkpoint was saved.
    pub(super) run: Option<ParticipantId>,
}

/// How far a participant has come. It briefly has two tokens when it moves on, and the later phase counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Waiting,
    /// It has all the peers that it waits for.
    Ready(StartPoint),
    /// The `rank` is above the ranks of all participants that were on the time base before.
    Running {
        base: ParticipantId,
        rank: u32,
    },
    /// Its run has stopped, and it has nothing outstanding.
    Done,
}

impl Phase {
    pub(super) fn base(self) -> Option<ParticipantId> {
        if let Self::Running { base, .. } = self { Some(base) } else { None }
    }
}

#[derive(Default)]
pub(super) struct Discovery {
    /// The hosts in this process.
    pub(super) own: Vec<HostInfo>,
    tokens: BTreeSet<(HostInfo, Phase)>,
}

impl Discovery {
    pub(super) fn new(own: Vec<HostInfo>) -> Self {
        Self { own, tokens: BTreeSet::new() }
    }

    pub(super) fn update(&mut self, token: (HostInfo, Phase), is_alive: bool) {
        if !is_alive {
            self.tokens.remove(&token);
        } else if self.tokens.len() < MAX_TOKENS && self.own.iter().all(|own| own.participant != token.0.participant) {
            self.tokens.insert(token);
        }
    }

    /// The hosts that share a world with one here, and have not stopped.
    pub(super) fn peers(&self) -> BTreeMap<&HostInfo, Phase> {
        let shared = self.tokens.iter().filter(|(info, _)| self.shares(info));
        let mut peers: BTreeMap<_, _> = shared.map(|(info, phase)| (info, *phase)).collect();
        peers.retain(|_, phase| *phase != Phase::Done);
        peers
    }

    /// The participants that run those peers.
    pub(super) fn partners(&self) -> BTreeMap<ParticipantId, Phase> {
        self.peers().into_iter().map(|(info, phase)| (info.participant, phase)).collect()
    }

    /// The peers that have the name of a host here.
    pub(super) fn name_clashes(&self) -> impl Iterator<Item = &HostInfo> {
        let has_same_name =
            |info: &&HostInfo| self.own.iter().any(|own| (own.world, &own.host) == (info.world, &info.host));
        self.peers().into_keys().filter(has_same_name)
    }

    /// A warning, if some host is in a group of this process but of another world.
    pub(super) fn mismatch(&self) -> Option<String> {
        let (HostInfo { host, group, .. }, _) = self.tokens.iter().find(|(info, _)| !self.shares(info))?;
        Some(format!("`{host}` is in the group `{group}` too, but with {}", foreign(None)))
    }

    fn shares(&self, info: &HostInfo) -> bool {
        self.own.iter().any(|own| own.world == info.world)
    }
}
