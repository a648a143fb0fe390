//! Writing a part of a pose.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use smol_str::SmolStr;

use super::{Channels, Pose, PoseChannel, Property};
use crate::value::{Rotation, Value};

/// Keeps some joints of a pose.
pub(crate) struct Mask {
    /// Names, each with whether it and what is below it are kept.
    rules: Vec<(SmolStr, bool)>,
    parents: HashMap<SmolStr, SmolStr>,
    /// The channels that it was last given, and those of them that it keeps.
    last: Mutex<(Channels, Channels)>,
}

/// Makes a pose of one joint's rotation or position.
pub(crate) struct SingleJoint {
    rotation: Channels,
    position: Channels,
}

impl Channels {
    pub(crate) fn has_parents(&self) -> bool {
        !self.parents().is_empty()
    }

    /// The names of its joints.
    pub(crate) fn joints(&self) -> BTreeSet<&str> {
        self.as_slice().iter().map(PoseChannel::joint).collect()
    }
}

impl Mask {
    /// A name that starts with `!` is left out. The joints' parents are those that any of the `known` channels have.
    pub(crate) fn new<'a>(names: &[SmolStr], known: impl Iterator<Item = &'a Channels>) -> Self {
        let rule = |name: &SmolStr| name.strip_prefix('!').map_or((name.clone(), true), |name| (name.into(), false));
        let parents = known.flat_map(|channels| channels.parents()).cloned().collect();
        Self { rules: names.iter().map(rule).collect(), parents, last: Mutex::default() }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|(name, _)| name.as_str())
    }

    pub(crate) fn apply(&self, pose: &Pose) -> Pose {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.0 != *pose.channels() {
            let kept = pose.channels().as_slice().iter().filter(|channel| self.keeps(&channel.joint));
            *last = (pose.channels().clone(), Channels::new(kept.cloned()));
        }
        let values = last.1.shared_with(pose.channels()).map(|(_, index)| pose.values()[index]).collect();
        let sources = pose.sources().iter().filter(|source| last.1.find(source.channel).is_some());
        Pose::new(last.1.clone(), values, sources.copied())
    }

    /// The rule for the nearest joint on the way to the root decides. A mask that only leaves out keeps all the rest.
    fn keeps(&self, joint: &SmolStr) -> bool {
        let upwards = std::iter::successors(Some(joint), |joint| self.parents.get(*joint)).take(self.parents.len() + 1);
        let mut rules = upwards.filter_map(|joint| self.rules.iter().rfind(|(name, _)| name == joint));
        rules.next().map_or(self.rules.iter().all(|(_, keeps)| !keeps), |(_, keeps)| *keeps)
    }
}

impl SingleJoint {
    pub(crate) fn new(joint: &str) -> Self {
        let only = |property| Channels::new([PoseChannel::new(joint, property)]);
        Self { rotation: only(Property::Rotation), position: only(Property::Position) }
    }

    pub(crate) fn apply(&self, value: &Value) -> Option<Pose> {
        let rotation = value.get::<Rotation>().map(|rotation| (&self.rotation, *rotation.wxyz()));
        let (channels, value) =
            rotation.or_else(|| value.get().map(|[x, y, z]: [f64; 3]| (&self.position, [x, y, z, 0.0])))?;
        Some(Pose::new(channels.clone(), vec![value], []))
    }
}
