//! Which joints a pose has values for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::sorting::SharedSort;

/// What a channel says of its joint, in the frame of that joint's parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Property {
    /// A quaternion, as `w, x, y, z`.
    Rotation,
    /// Three reals, and then a zero.
    Position,
    /// A factor for each axis, and then a zero.
    Scale,
}

/// One property of one joint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct PoseChannel {
    pub(super) joint: SmolStr,
    pub(super) property: Property,
    pub(super) is_additive: bool,
}

/// A channel's property in the two highest bits, and a hash of its joint's name in the rest. Poses are matched by these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChannelKey(u64);

/// The channels of a [`Pose`](super::Pose). Poses that share them are combined fastest, and clones share them.
#[derive(Clone, Debug, Default)]
pub struct Channels(Arc<Sorted>);

#[derive(Debug, Default)]
struct Sorted {
    /// In order, so the rotations come first.
    keys: Box<[ChannelKey]>,
    all: Box<[PoseChannel]>,
    rotation_count: usize,
    has_additive: bool,
    /// Joints with their parents, as far as those are known.
    parents: Box<[(SmolStr, SmolStr)]>,
}

impl PoseChannel {
    /// One that gives the property its value.
    pub fn new(joint: &str, property: Property) -> Self {
        Self { joint: joint.into(), property, is_additive: false }
    }

    /// Whether it gives a change to the property instead: a further turn in the joint's own frame, or a term to add.
    pub fn additive(self, is_additive: bool) -> Self {
        Self { is_additive, ..self }
    }

    /// The name of its joint.
    pub fn joint(&self) -> &str {
        &self.joint
    }

    /// What it says of that joint.
    pub fn property(&self) -> Property {
        self.property
    }

    /// See [`additive`](Self::additive).
    pub fn is_additive(&self) -> bool {
        self.is_additive
    }

    /// What it is found by.
    pub fn key(&self) -> ChannelKey {
        ChannelKey((self.property as u64) << 62 | twox_hash::XxHash3_64::oneshot(self.joint.as_bytes()) >> 2)
    }
}

impl Channels {
    /// They are put in an order of their own. Of several with one joint and property, the first counts.
    pub fn new(channels: impl IntoIterator<Item = PoseChannel>) -> Self {
        Self::with_parents(channels, [])
    }

    /// The same, with pairs of a joint and its parent, by which a link's [mask](crate::Link::mask) finds a whole limb.
    pub fn with_parents<'a>(
        channels: impl IntoIterator<Item = PoseChannel>,
        parents: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut keyed: Vec<_> = channels.into_iter().map(|channel| (channel.key(), channel)).collect();
        keyed.shared_sort_by_key(|(key, _)| *key);
        keyed.dedup_by_key(|(key, _)| *key);
        let (keys, all): (Vec<_>, Vec<_>) = keyed.into_iter().unzip();
        Self(Arc::new(Sorted {
            rotation_count: all.partition_point(|channel| channel.property == Property::Rotation),
            has_additive: all.iter().any(PoseChannel::is_additive),
            keys: keys.into(),
            all: all.into(),
            parents: parents.into_iter().map(|(joint, parent)| (joint.into(), parent.into())).collect(),
        }))
    }

    /// In the order of a pose's values, with the rotations first.
    #[inline]
    pub fn as_slice(&self) -> &[PoseChannel] {
        &self.0.all
    }

    /// The index of a channel.
    #[inline]
    pub fn find(&self, key: ChannelKey) -> Option<usize> {
        self.0.keys.binary_search(&key).ok()
    }

    /// For each channel that both have, its index here and its index in the `other`.
    #[inline]
    pub fn shared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (usize, usize)> + 'a {
        let (own, others, mut at) = (&*self.0.keys, &*other.0.keys, 0);
        others.iter().enumerate().filter_map(move |(index, key)| {
            while own.get(at)? < key {
                at += 1;
            }
            (own[at] == *key).then_some((at, index))
        })
    }

    pub(super) fn keys(&self) -> &[ChannelKey] {
        &self.0.keys
    }

    pub(super) fn rotation_count(&self) -> usize {
        self.0.rotation_count
    }

    pub(super) fn parents(&self) -> &[(SmolStr, SmolStr)] {
        &self.0.parents
    }
}

impl PartialEq for Channels {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let (own, other) = (&self.0, &other.0);
        Arc::ptr_eq(own, other)
            || (own.keys == other.keys && (!(own.has_additive || other.has_additive) || own.all == other.all))
    }
}
