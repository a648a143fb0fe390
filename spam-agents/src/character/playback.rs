//! An animation as a clip plays it: trimmed, repeated and carried on by its root.

use std::sync::Arc;

use serde::Deserialize;
use spam_core::names::{list, suggest};
use spam_core::{AgentError, ChannelKey, Channels, Pose, PoseChannel, Property, RootSource, Rotation, Time};

use super::animation::Animation;
use super::file::CharacterFile;
use super::ground::{Ground, Root};
use super::transform::{Up, Vector, about, across, padded, turned, twist, xyz};

/// A clip that ends facing within this many radians of where it began goes straight on. A captured cycle never closes exactly.
const STRAIGHT: f64 = 10.0 * std::f64::consts::PI / 180.0;

/// How a [`Clip`](super::Clip) plays its file.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ClipSettings {
    /// The file, where a scene or a cast names it.
    pub file: String,
    /// The name of an animation in that file, or its number from 0 on. It is needed where there are several.
    pub animation: Option<String>,
    /// The part of the file's time that is played.
    pub trim: Option<(Time, Time)>,
    /// Whether it starts again at its end, from where the root has got to.
    pub repeat: bool,
    /// Over this much of its end, it is bent to meet its start.
    pub seam: Time,
    /// When it starts.
    pub start: Time,
    /// How many of its seconds pass in one of the scene's.
    pub speed: f64,
    /// Whether the root's steady travel over the floor is taken out.
    pub in_place: bool,
    /// Whether it gives the change from its first frame, as a layer for `Sum`.
    pub additive: bool,
    /// A factor for its positions, where the skeleton has another size or unit.
    pub scale: f64,
    /// The file's upward axis. In a scene or a cast it is that of the skeletons by default, and otherwise y.
    pub up: Option<Up>,
}

#[derive(Debug)]
pub(super) struct Playback {
    animation: Arc<Animation>,
    channels: Channels,
    /// In the animation's seconds.
    first: f64,
    pub(super) duration: f64,
    pub(super) repeats: bool,
    is_in_place: bool,
    scale: f64,
    root: Option<RootChannels>,
    /// The seam's length, and by channel the change that it makes at the end.
    seam: Option<(f64, Vec<[f64; 4]>)>,
    /// What an additive clip is the change from.
    reference: Option<Vec<[f64; 4]>>,
}

#[derive(Debug)]
struct RootChannels {
    key: ChannelKey,
    position: usize,
    rotation: usize,
    /// In the frame of the root's parent.
    up: Vector,
    #[cfg_attr(not(feature = "network"), expect(dead_code, reason = "only avatars are moved from there"))]
    start: Vector,
    /// How far one round takes it.
    stride: Ground,
}

impl Default for ClipSettings {
    fn default() -> Self {
        Self {
            file: String::new(),
            animation: Default::default(),
            trim: None,
            repeat: false,
            seam: Default::default(),
            start: Default::default(),
            speed: 1.0,
            in_place: false,
            additive: false,
            scale: 1.0,
            up: None,
        }
    }
}

impl Playback {
    pub(super) fn new(file: &CharacterFile, settings: &ClipSettings) -> Result<Self, AgentError> {
        let animation = choose(file, settings.animation.as_deref())?;
        let (first, last) = settings.trim.map_or((0.0, f64::MAX), |(from, to)| (from.as_secs_f64(), to.as_secs_f64()));
        let (duration, seam) = (last.min(animation.end) - first, settings.seam.as_secs_f64());
        let require = |holds: bool, path: &str, cause: String| {
            if holds { Ok(()) } else { Err(AgentError::parameter(path, cause)) }
        };
        let cause = format!("it must start before it ends, and within the clip's {} s", animation.end);
        require(settings.trim.is_none() || (first >= 0.0 && duration > 0.0), "trim", cause)?;
        require((0.0..=duration).contains(&seam), "seam", format!("it must be from 0 up to the clip's {duration} s"))?;
        require(settings.scale > 0.0 && settings.scale.is_finite(), "scale", "it must be above zero".into())?;
        require(settings.speed.abs() <= 1e6, "speed", "it can be a million at most".into())?;
        let channels = match settings.additive {
            true => Channels::new(animation.channels.as_slice().iter().map(|channel| channel.clone().additive(true))),
            false => animation.channels.clone(),
        };
        let mut this = Self {
            channels,
            first,
            duration,
            repeats: settings.repeat && duration > 0.0,
            is_in_place: settings.in_place,
            scale: settings.scale,
            root: None,
            seam: None,
            reference: None,
            animation,
        };
        let (mut start, end) = (this.values(0.0), this.values(duration));
        this.root = this.find_root(file, settings.up.unwrap_or_default(), &start, &end);
        this.reference = settings.additive.then(|| start.clone());
        this.root.iter().for_each(|root| root.carry(&mut start, 1.0));
        this.seam = (seam > 0.0).then(|| (seam, this.changes(&end, &start)));
        Ok(this)
    }

    /// The pose so many of its `seconds` after its start.
    pub(super) fn pose(&self, seconds: f64) -> Pose {
        let rounds = if self.repeats { (seconds / self.duration).floor() } else { 0.0 };
        let within = (seconds - rounds * self.duration).clamp(0.0, self.duration);
        let mut values = self.values(within);
        if let Some((length, changes)) = self.seam.as_ref().filter(|(length, _)| within > self.duration - length) {
            self.bend(
                &mut values,
                changes,
                crate::Interpolation::EaseInOut.ease(1.0 - (self.duration - within) / length),
            );
        }
        if let Some(root) = &self.root {
            root.carry(&mut values, if self.is_in_place { -within / self.duration } else { rounds });
        }
        match &self.reference {
            Some(reference) => Pose::new(self.channels.clone(), self.changes(reference, &values), []),
            None => {
                let source = self.root.as_ref().map(|root| {
                    RootSource::new(
                        root.key,
                        xyz(values[root.position]).into(),
                        Rotation::from_unit(values[root.rotation]),
                    )
                });
                Pose::new(self.channels.clone(), values, source)
            }
        }
    }

    /// The seconds of the first key after these, and whether the pose may jump there.
    pub(super) fn next_key(&self, seconds: f64) -> Option<(f64, bool)> {
        let rounds = if self.repeats { (seconds / self.duration).floor() } else { 0.0 };
        let (begun, within) = (rounds * self.duration, seconds - rounds * self.duration);
        let key = self.animation.next_key(self.first + within).map(|(time, jumps)| (time - self.first, jumps));
        match key.filter(|&(time, _)| time < self.duration) {
            _ if within < 0.0 => Some((0.0, false)),
            Some((time, jumps)) => Some((begun + time, jumps)),
            None => (within < self.duration).then_some((begun + self.duration, true)),
        }
    }

    /// The root's channel, where it starts on the floor, and how far so many `seconds` of steady travel move and turn it from there.
    #[cfg(feature = "network")]
    pub(super) fn travel(&self, seconds: f64) -> Option<(ChannelKey, Vector, Ground)> {
        let root = self.root.as_ref()?;
        let (start, step) = (across(root.start, root.up), root.stride.repeated(seconds / self.duration, root.up));
        Some((root.key, start, Ground { shift: step.carry((start, Rotation::IDENTITY), root.up).0 - start, ..step }))
    }

    #[inline]
    fn values(&self, within: f64) -> Vec<[f64; 4]> {
        let mut values = self.animation.values(self.first + within);
        if self.scale != 1.0 {
            let positions =
                self.channels.as_slice().iter().zip(&mut values).filter(|(it, _)| it.property() == Property::Position);
            positions.for_each(|(_, value)| *value = value.map(|component| component * self.scale));
        }
        values
    }

    fn find_root(&self, file: &CharacterFile, up: Up, start: &[[f64; 4]], end: &[[f64; 4]]) -> Option<RootChannels> {
        let joint = self.animation.root.filter(|_| self.duration > 0.0)?;
        let [key, turn] = [Property::Position, Property::Rotation]
            .map(|it| PoseChannel::new(&file.rig().joints()[joint].name, it).key());
        let up = turned((up.to_y() * file.rig().rest_above(joint).rotation).inverse(), Vector::y());
        let (position, rotation) = (self.channels.find(key)?, self.channels.find(turn)?);
        let mut root =
            RootChannels { key, position, rotation, up, start: xyz(start[position]), stride: Ground::default() };
        let ((from, facing), (to, turned_to)) = (root.get(start), root.get(end));
        let heading = Some(twist(turned_to * facing.inverse(), up)).filter(|it| it.abs() > STRAIGHT).unwrap_or(0.0);
        root.stride = Ground { shift: across(to - turned(about(up, heading), from), up), heading };
        Some(root)
    }

    /// By channel, what leads `from` some values `to` others.
    fn changes(&self, from: &[[f64; 4]], to: &[[f64; 4]]) -> Vec<[f64; 4]> {
        let change = |(channel, (&from, &to)): (&PoseChannel, (&[f64; 4], &[f64; 4]))| match channel.property() {
            Property::Rotation => *(Rotation::from_unit(from).inverse() * Rotation::from_unit(to)).wxyz(),
            _ => padded(xyz(to) - xyz(from)),
        };
        self.channels.as_slice().iter().zip(from.iter().zip(to)).map(change).collect()
    }

    /// Makes this `share` of the `changes`.
    fn bend(&self, values: &mut [[f64; 4]], changes: &[[f64; 4]], share: f64) {
        for (channel, (value, &change)) in self.channels.as_slice().iter().zip(values.iter_mut().zip(changes)) {
            *value = match channel.property() {
                Property::Rotation => {
                    *(Rotation::from_unit(*value) * Rotation::IDENTITY.slerp(Rotation::from_unit(change), share)).wxyz()
                }
                _ => padded(xyz(*value) + xyz(change) * share),
            };
        }
    }
}

impl RootChannels {
    fn get(&self, values: &[[f64; 4]]) -> Root {
        (xyz(values[self.position]), Rotation::from_unit(values[self.rotation]))
    }

    #[inline]
    fn carry(&self, values: &mut [[f64; 4]], rounds: f64) {
        if rounds != 0.0 {
            let (position, rotation) = self.stride.repeated(rounds, self.up).carry(self.get(values), self.up);
            (values[self.position], values[self.rotation]) = (padded(position), *rotation.wxyz());
        }
    }
}

fn choose(file: &CharacterFile, name: Option<&str>) -> Result<Arc<Animation>, AgentError> {
    let names = || file.animations.iter().map(|animation| animation.name.as_str());
    let index = match (name, file.animations.len()) {
        (_, 0) => return Err(AgentError::parameter("file", "it holds no motion")),
        (None, 1) => 0,
        (None, count) => {
            let cause =
                format!("it holds {count} animations, so `animation` must name or number one: {}", list(names()));
            return Err(AgentError::parameter("file", cause));
        }
        (Some(name), count) => {
            let found = names().position(|own| own == name).or(name.parse().ok().filter(|&number| number < count));
            let help = || suggest(name, names()).map(|help| format!("; {help}")).unwrap_or_default();
            found.ok_or_else(|| {
                AgentError::parameter("animation", format_args!("there is no animation `{name}`{}", help()))
            })?
        }
    };
    Ok(file.animations[index].clone())
}
