//! What a host knows of the shared variables: its copies, and the directories of those that it owns.

use serde::{Deserialize, Serialize};

use super::coherence::{Cache, Directory, Version};
use super::compiled::{CompiledCast, SharedVariable};
use super::settings::Config;
use crate::network::{Frame, Name};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Sharing {
    /// In the order of the cast's shared variables.
    pub(super) variables: Vec<Variable>,
    /// Nothing is granted before this frame, since leases from an earlier incarnation may still hold.
    pub(super) opens: Frame,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Variable {
    pub(super) cache: Cache,
    /// Only the owner has one.
    pub(super) directory: Option<Directory>,
    pub(super) reads: bool,
    pub(super) flushes: bool,
    /// Whether this host was the only writer at the end of the last frame.
    pub(super) is_writer: bool,
    /// The copy's version, or at the owner the version that an offer must exceed. It is saved after the host's state,
    /// since checkpoints of format 1 have no place for it.
    #[serde(skip)]
    pub(super) version: Option<Version>,
}

impl Sharing {
    pub(super) fn new(compiled: &CompiledCast, config: &Config, opens: Frame) -> Self {
        let variable = |shared: &SharedVariable| Variable {
            cache: Cache::new(shared.first.clone(), shared.is_eager),
            directory: config.is_me(&shared.owner).then(|| Directory::new(shared.first.clone(), shared.is_eager)),
            reads: false,
            flushes: false,
            is_writer: false,
            version: None,
        };
        Self { variables: compiled.shared.iter().map(variable).collect(), opens }
    }

    pub(super) fn is_open(&self, now: Frame) -> bool {
        now >= self.opens
    }

    /// Whether this host holds or awaits a copy from `host`, or `host` from this host.
    pub(super) fn involves(&self, compiled: &CompiledCast, host: &Name) -> bool {
        self.variables.iter().zip(&compiled.shared).any(|(Variable { cache, directory, .. }, shared)| {
            directory.as_ref().map_or(shared.owner == *host && cache.is_known(), |directory| directory.knows(host))
        })
    }
}
