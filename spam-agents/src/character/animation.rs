//! Keys for the channels of a pose.

use spam_core::{Channels, Pose, PoseChannel, Property, Rotation};

use super::rig::Rig;
use super::transform::xyz;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Interpolation {
    Step,
    Linear,
    /// Hermite's, on the components. Each key has its incoming slope, its value and its outgoing slope.
    Cubic,
}

/// One channel's keys, as a file has them.
pub(super) struct ChannelKeys<'a> {
    pub(super) joint: usize,
    pub(super) property: Property,
    pub(super) interpolation: Interpolation,
    /// In seconds, and in order. There is at least one.
    pub(super) times: &'a [f64],
    pub(super) values: Vec<[f64; 4]>,
}

#[derive(Debug)]
pub(super) struct Animation {
    pub(super) name: String,
    pub(super) channels: Channels,
    /// The time of the last key.
    pub(super) end: f64,
    /// The first joint whose position changes.
    pub(super) root: Option<usize>,
    groups: Vec<Group>,
}

/// The tracks that have their keys at the same times, as all of a capture's do.
#[derive(Debug)]
struct Group {
    channels: Channels,
    interpolation: Interpolation,
    times: Vec<f64>,
    /// By key, and then by channel.
    values: Vec<[f64; 4]>,
}

impl Animation {
    pub(super) fn new(name: String, rig: &Rig, mut tracks: Vec<ChannelKeys<'_>>) -> Self {
        tracks.iter_mut().for_each(align);
        let channel = |track: &ChannelKeys<'_>| PoseChannel::new(&rig.joints()[track.joint].name, track.property);
        let mut sets = Vec::<Vec<&ChannelKeys<'_>>>::new();
        for track in &tracks {
            let is_like = |set: &&mut Vec<&ChannelKeys<'_>>| {
                set[0].interpolation == track.interpolation
                    && (std::ptr::eq(set[0].times, track.times) || set[0].times == track.times)
            };
            match sets.iter_mut().find(is_like) {
                Some(set) => set.push(track),
                None => sets.push(vec![track]),
            }
        }
        let group = |mut set: Vec<&ChannelKeys<'_>>| {
            set.sort_by_cached_key(|track| channel(track).key());
            set.dedup_by_key(|track| (track.joint, track.property));
            let values =
                (0..set[0].values.len()).flat_map(|key| set.iter().map(move |track| track.values[key])).collect();
            let channels = Channels::new(set.iter().map(|track| channel(track)));
            Group { channels, interpolation: set[0].interpolation, times: set[0].times.into(), values }
        };
        let groups: Vec<_> = sets.into_iter().map(group).collect();
        // Exporters leave noise in the positions of joints that only turn.
        let moves = |track: &&ChannelKeys<'_>| {
            let first = xyz(track.values[usize::from(track.interpolation == Interpolation::Cubic)]);
            track.property == Property::Position
                && track.values.iter().any(|&it| (xyz(it) - first).norm() > 1e-4 * first.norm())
        };
        Self {
            name,
            channels: Channels::new(tracks.iter().map(channel)),
            end: tracks.iter().filter_map(|track| track.times.last().copied()).fold(0.0, f64::max),
            root: tracks.iter().filter(moves).map(|track| track.joint).min(),
            groups,
        }
    }

    /// By channel. Before the first key and after the last, it holds.
    #[inline]
    pub(super) fn values(&self, seconds: f64) -> Vec<[f64; 4]> {
        if let [only] = &self.groups[..] {
            return only.values(seconds);
        }
        let mut values = vec![[0.0; 4]; self.channels.as_slice().len()];
        for group in &self.groups {
            let own = group.values(seconds);
            self.channels.shared_with(&group.channels).for_each(|(index, within)| values[index] = own[within]);
        }
        values
    }

    /// The time of the first key after this one, and whether a value may jump there.
    pub(super) fn next_key(&self, after: f64) -> Option<(f64, bool)> {
        let next = |group: &Group| group.times.get(group.times.partition_point(|&time| time <= after)).copied();
        let time = self.groups.iter().filter_map(next).reduce(f64::min)?;
        Some((
            time,
            self.groups.iter().any(|group| group.interpolation == Interpolation::Step && next(group) == Some(time)),
        ))
    }
}

impl Group {
    #[inline]
    fn values(&self, seconds: f64) -> Vec<[f64; 4]> {
        let (width, is_cubic) = (self.channels.as_slice().len(), self.interpolation == Interpolation::Cubic);
        let row = |index: usize| &self.values[index * width..][..width];
        let next = self.times.partition_point(|&time| time <= seconds);
        let last = next.saturating_sub(1);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return row(if is_cubic { 3 * last + 1 } else { last }).into();
        }
        let length = self.times[next] - self.times[last];
        let x = (seconds - self.times[last]) / length;
        if !is_cubic {
            return Pose::interpolate(&self.channels, row(last), row(next), x);
        }
        let rest = 1.0 - x;
        let weights =
            [(1.0 + 2.0 * x) * rest * rest, length * x * rest * rest, -length * x * x * rest, x * x * (3.0 - 2.0 * x)];
        let value = |(index, channel): (usize, &PoseChannel)| {
            let lane = |lane: usize| (0..4).map(|term| weights[term] * row(3 * last + 1 + term)[index][lane]).sum();
            let value = std::array::from_fn(lane);
            if channel.property() == Property::Rotation { *Rotation::from_wxyz(value).wxyz() } else { value }
        };
        self.channels.as_slice().iter().enumerate().map(value).collect()
    }
}

/// Two quaternions stand for each rotation. Choosing the one nearer to the key before keeps the components continuous.
fn align(track: &mut ChannelKeys<'_>) {
    if track.property == Property::Rotation && track.interpolation == Interpolation::Linear {
        for key in 1..track.values.len() {
            if track.values[key].iter().zip(track.values[key - 1]).map(|(a, b)| a * b).sum::<f64>() < 0.0 {
                track.values[key] = track.values[key].map(|component| -component);
            }
        }
    }
}
