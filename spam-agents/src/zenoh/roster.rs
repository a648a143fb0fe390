//! Which hosts there are in other processes, by their tokens.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::id::{StationId, World};
use crate::network::{Name, foreign};

const MOST_TOKENS: usize = 1 << 14;

/// One host, in one station.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Seat {
    pub(super) host: Name,
    pub(super) group: Name,
    pub(super) world: World,
    pub(super) founds: bool,
    pub(super) station: StationId,
}

/// Where a station's scene stands before time starts. Those that have the same can go on together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Outset {
    /// Its start, or the instant of its checkpoint.
    pub(super) nanos: i128,
    /// The time base on which that was saved.
    pub(super) run: Option<StationId>,
}

/// How far a station has come. It has two tokens for a moment as it moves on, and the later counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Waiting,
    /// It has all the peers that it waits for.
    Ready(Outset),
    /// The `rank` is above that of all whom it found on that time base.
    Running {
        base: StationId,
        rank: u32,
    },
    /// Its run has stopped, and it has nothing outstanding.
    Done,
}

impl Phase {
    pub(super) fn base(self) -> Option<StationId> {
        if let Self::Running { base, .. } = self { Some(base) } else { None }
    }
}

#[derive(Default)]
pub(super) struct Roster {
    /// The hosts in this process.
    pub(super) own: Vec<Seat>,
    tokens: BTreeSet<(Seat, Phase)>,
}

impl Roster {
    pub(super) fn note(&mut self, token: (Seat, Phase), is_alive: bool) {
        if !is_alive {
            self.tokens.remove(&token);
        } else if self.tokens.len() < MOST_TOKENS && self.own.iter().all(|own| own.station != token.0.station) {
            self.tokens.insert(token);
        }
    }

    /// The hosts that share a world with one here, and have not stopped.
    pub(super) fn peers(&self) -> BTreeMap<&Seat, Phase> {
        let shared = self.tokens.iter().filter(|(seat, _)| self.shares(seat));
        let mut peers: BTreeMap<_, _> = shared.map(|(seat, phase)| (seat, *phase)).collect();
        peers.retain(|_, phase| *phase != Phase::Done);
        peers
    }

    /// Their stations.
    pub(super) fn partners(&self) -> BTreeMap<StationId, Phase> {
        self.peers().into_iter().map(|(seat, phase)| (seat.station, phase)).collect()
    }

    /// The peers that have the name of a host here.
    pub(super) fn namesakes(&self) -> impl Iterator<Item = &Seat> {
        let is_namesake = |seat: &&Seat| self.own.iter().any(|own| (own.world, &own.host) == (seat.world, &seat.host));
        self.peers().into_keys().filter(is_namesake)
    }

    /// Says so if some host is of a group here, and yet of another world.
    pub(super) fn misfit(&self) -> Option<String> {
        let (Seat { host, group, .. }, _) = self.tokens.iter().find(|(seat, _)| !self.shares(seat))?;
        Some(format!("`{host}` is in the group `{group}` too, but with {}", foreign(None)))
    }

    fn shares(&self, seat: &Seat) -> bool {
        self.own.iter().any(|own| own.world == seat.world)
    }
}
