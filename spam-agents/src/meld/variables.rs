//! What a host knows of the shared variables: its copies, and the directories of those that it owns.

use serde::{Deserialize, Serialize};

use super::coherence::{Cache, Directory};
use super::script::{Script, SharedVariable};
use super::settings::Rules;
use crate::network::{Frame, Name};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Sharing {
    /// By the variable's place.
    pub(super) variables: Vec<Variable>,
    /// Nothing is granted before this frame. Until then, what an earlier life has granted may be trusted.
    pub(super) opens: Frame,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Variable {
    pub(super) cache: Cache,
    /// At its owner.
    pub(super) directory: Option<Directory>,
    pub(super) reads: bool,
    pub(super) flushes: bool,
    /// Whether it was the only writer at the end of the last frame.
    pub(super) is_writer: bool,
}

impl Sharing {
    pub(super) fn new(script: &Script, rules: &Rules, opens: Frame) -> Self {
        let variable = |shared: &SharedVariable| Variable {
            cache: Cache::new(shared.first.clone(), shared.is_eager),
            directory: rules.is_me(&shared.owner).then(|| Directory::new(shared.first.clone(), shared.is_eager)),
            reads: false,
            flushes: false,
            is_writer: false,
        };
        Self { variables: script.shared.iter().map(variable).collect(), opens }
    }

    /// Whether either holds or awaits a copy by leave of the other.
    pub(super) fn involves(&self, script: &Script, host: &Name) -> bool {
        self.variables.iter().zip(&script.shared).any(|(Variable { cache, directory, .. }, shared)| {
            directory.as_ref().map_or(shared.owner == *host && cache.is_known(), |directory| directory.knows(host))
        })
    }
}
