//! The pose of a jointed figure, as one value.

mod channels;
mod combine;
mod mask;
mod slerp;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Rotation;
pub use channels::{ChannelKey, Channels, PoseChannel, Property};
pub(crate) use combine::Layer;
pub(crate) use mask::{Mask, SingleJoint};
use slerp::Slerp;

/// Rotations for joints, and positions and scales for those that need them. Joints are found by name, so poses with
/// other joints, or with the same in another order, can be combined. A joint that a pose leaves out is at rest.
///
/// ```
/// use spam_core::{PoseChannel, Pose, Property, Rotation};
///
/// let nod = Pose::from_iter([(PoseChannel::new("Head", Property::Rotation), *Rotation::about([1.0, 0.0, 0.0], 0.4).wxyz())]);
/// let level = Pose::from_iter([(PoseChannel::new("Head", Property::Rotation), *Rotation::IDENTITY.wxyz())]);
/// assert!((level.fade(&nod, 0.25).rotation("Head").unwrap().angle() - 0.1).abs() < 1e-15);
/// ```
#[derive(Clone, Default, PartialEq)]
pub struct Pose(Arc<Parts>);

#[derive(Default, PartialEq)]
struct Parts {
    channels: Channels,
    values: Vec<[f64; 4]>,
    sources: RootSources,
    is_unsound: bool,
}

type RootSources = SmallVec<[RootSource; 2]>;

/// Where one of the clips that have gone into a pose has the root.
///
/// Clips that travel at different speeds get ever further apart, so a mean of their places slides as their weights change. With
/// these, an agent can add up a mean of their *steps* instead.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RootSource {
    /// It stands for the writers through which the clip has come, and so stays the same from one instant to the next.
    pub id: u64,
    /// The channel of the root's position.
    pub channel: ChannelKey,
    /// The clip's part in that channel, from 0 to 1.
    pub share: f64,
    /// The root's position in the clip.
    pub position: [f64; 3],
    /// Its rotation there.
    pub rotation: Rotation,
}

impl RootSource {
    /// The root source of a clip's own pose.
    pub fn new(channel: ChannelKey, position: [f64; 3], rotation: Rotation) -> Self {
        Self { id: 0, channel, share: 1.0, position, rotation }
    }
}

/// A product with zero is NaN for all that is not finite, so this needs no branch for each value.
fn are_finite(values: &[[f64; 4]]) -> bool {
    values.iter().fold([0.0; 4], |sum, value| std::array::from_fn(|lane| sum[lane] + 0.0 * value[lane])) == [0.0; 4]
}

impl Pose {
    /// With a value for each of the `channels`, in their order. With another number of values it is not finite, so a run refuses it.
    #[inline]
    pub fn new(channels: Channels, values: Vec<[f64; 4]>, sources: impl IntoIterator<Item = RootSource>) -> Self {
        let is_unsound = !are_finite(&values) || values.len() != channels.as_slice().len();
        Self(Arc::new(Parts { channels, values, sources: sources.into_iter().collect(), is_unsound }))
    }

    /// What it has values for.
    #[inline]
    pub fn channels(&self) -> &Channels {
        &self.0.channels
    }

    /// By channel.
    #[inline]
    pub fn values(&self) -> &[[f64; 4]] {
        &self.0.values
    }

    /// The clips that carry its root.
    pub fn sources(&self) -> &[RootSource] {
        &self.0.sources
    }

    /// Each channel with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&PoseChannel, [f64; 4])> + Clone {
        self.channels().as_slice().iter().zip(self.values().iter().copied())
    }

    /// A joint's rotation in its parent's frame, if the pose has it.
    pub fn rotation(&self, joint: &str) -> Option<Rotation> {
        self.get(joint, Property::Rotation).map(Rotation::from_unit)
    }

    /// Likewise its position.
    pub fn position(&self, joint: &str) -> Option<[f64; 3]> {
        self.get(joint, Property::Position).map(|[x, y, z, _]| [x, y, z])
    }

    /// This pose with some channels replaced or added, and with these `sources`.
    pub fn with(&self, changes: &[(PoseChannel, [f64; 4])], sources: impl IntoIterator<Item = RootSource>) -> Self {
        let mut values = self.values().to_vec();
        let replace = |(channel, value): &(PoseChannel, [f64; 4])| {
            let index = self.channels().find(channel.key()).filter(|&it| self.channels().as_slice()[it] == *channel);
            index.map(|index| values[index] = *value)
        };
        if changes.iter().try_for_each(replace).is_some() {
            return Self::new(self.channels().clone(), values, sources);
        }
        let own = self.iter().map(|(channel, value)| (channel.clone(), value));
        Self::of_channels(changes.iter().cloned().chain(own).collect(), sources)
    }

    /// The values that lie this `fraction` of the way `from` some values of the `channels` `to` others. Rotations
    /// take the short way, at constant speed.
    #[inline]
    pub fn interpolate(channels: &Channels, from: &[[f64; 4]], to: &[[f64; 4]], fraction: f64) -> Vec<[f64; 4]> {
        let (slerp, count, mut values) = (Slerp::new(fraction), channels.rotation_count(), from.to_vec());
        let (rotations, vectors) = values.split_at_mut(count);
        rotations.iter_mut().zip(to).for_each(|(from, to)| *from = slerp.between(*from, *to));
        for (from, to) in vectors.iter_mut().zip(&to[count..]) {
            *from = std::array::from_fn(|lane| from[lane] + fraction * (to[lane] - from[lane]));
        }
        values
    }

    pub(super) fn is_finite(&self) -> bool {
        !self.0.is_unsound
    }

    fn get(&self, joint: &str, property: Property) -> Option<[f64; 4]> {
        self.values().get(self.channels().find(PoseChannel::new(joint, property).key())?).copied()
    }

    /// Of several values for one channel, the first counts.
    pub(super) fn of_channels(
        given: Vec<(PoseChannel, [f64; 4])>,
        sources: impl IntoIterator<Item = RootSource>,
    ) -> Self {
        let channels = Channels::new(given.iter().map(|(channel, _)| channel.clone()));
        let mut values = vec![[0.0; 4]; channels.as_slice().len()];
        for (channel, value) in given.iter().rev() {
            values[channels.find(channel.key()).expect("it was just added")] = *value;
        }
        Self::new(channels, values, sources)
    }

    /// The values of one property, by the names of their joints.
    pub(super) fn by_name(&self, property: Property) -> BTreeMap<&str, [f64; 4]> {
        self.iter().filter(|(it, _)| it.property == property).map(|(it, value)| (it.joint(), value)).collect()
    }

    pub(super) fn is_additive(&self) -> bool {
        self.channels().as_slice().iter().any(PoseChannel::is_additive)
    }
}

impl FromIterator<(PoseChannel, [f64; 4])> for Pose {
    fn from_iter<I: IntoIterator<Item = (PoseChannel, [f64; 4])>>(given: I) -> Self {
        Self::of_channels(given.into_iter().collect(), [])
    }
}

/// As a scene writes it.
impl fmt::Debug for Pose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rotation = |(joint, [w, x, y, z]): (&str, [f64; 4])| {
            format!("{joint:?}: Quat(w: {w:?}, x: {x:?}, y: {y:?}, z: {z:?})")
        };
        let rotations: Vec<_> = self.by_name(Property::Rotation).into_iter().map(rotation).collect();
        write!(f, "Pose(rotations: {{{}}}", rotations.join(", "))?;
        for (field, property) in [("positions", Property::Position), ("scales", Property::Scale)] {
            let vectors = self.by_name(property);
            if !vectors.is_empty() {
                write!(f, ", {field}: ")?;
                f.debug_map().entries(vectors.iter().map(|(joint, value)| (joint, &value[..3]))).finish()?;
            }
        }
        f.write_str(if self.is_additive() { ", additive: true)" } else { ")" })
    }
}
