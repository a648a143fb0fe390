//! A skeleton with clips that take turns, for a figure whose whole state must be a few numbers.

use spam_core::{AgentError, Pose, PoseChannel, Property, Value};

use super::file::CharacterFile;
use super::playback::{ClipSettings, Playback};
use super::posed::Posed;
use super::rig::Rig;
use super::transform::{Vector, about, padded, turned, xyz};
use crate::Interpolation;

/// The clips play in place. The figure is moved by their steady travel, which needs no sampling.
#[derive(Debug)]
pub(crate) struct ClipSet {
    pub(crate) rig: Rig,
    pub(crate) size: f64,
    clips: Vec<(Playback, f64)>,
}

/// The clip that is playing and the one that it fades in from, each by its index or −1 for the rest pose, and with its seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Playing {
    clips: [(f64, f64); 2],
    /// The seconds since the fade began, and its length.
    fade: (f64, f64),
}

impl Playing {
    pub(crate) const NOTHING: [f64; 6] = [-1.0, 0.0, -1.0, 0.0, 0.0, 0.0];

    pub(crate) fn of([now, seconds, before, earlier, elapsed, length]: [f64; 6]) -> Self {
        Self { clips: [(now, seconds), (before, earlier)], fade: (elapsed, length) }
    }

    pub(crate) fn components(self) -> [f64; 6] {
        let Self { clips: [(now, seconds), (before, earlier)], fade: (elapsed, length) } = self;
        [now, seconds, before, earlier, elapsed, length]
    }

    fn shares(self) -> [f64; 2] {
        let share =
            if self.fade.0 < self.fade.1 { Interpolation::EaseInOut.ease(self.fade.0 / self.fade.1) } else { 1.0 };
        [share, 1.0 - share]
    }
}

impl ClipSet {
    pub(crate) fn new(rig: Rig) -> Self {
        Self { size: rig.size(), rig, clips: Vec::new() }
    }

    pub(crate) fn add(&mut self, file: &CharacterFile, settings: &ClipSettings) -> Result<(), AgentError> {
        if !file.rig().names().any(|name| self.rig.names().any(|own| own == name)) {
            return Err(AgentError::parameter("file", "it has none of the skeleton's joints"));
        }
        self.clips.push((Playback::new(file, &ClipSettings { in_place: true, ..settings.clone() })?, settings.speed));
        Ok(())
    }

    /// A repeating clip that is playing goes on. One that follows another that repeats starts at that one's phase, so in step.
    pub(crate) fn play(&self, playing: Playing, clip: usize, fade: f64) -> Playing {
        let ((index, seconds), Some(next)) = (playing.clips[0], self.clip(clip as f64)) else { return playing };
        let start = match self.clip(index).filter(|last| last.repeats && next.repeats) {
            Some(_) if index == clip as f64 => return playing,
            Some(last) => (seconds / last.duration).rem_euclid(1.0) * next.duration,
            None => 0.0,
        };
        Playing { clips: [(clip as f64, start), (index, seconds)], fade: (0.0, fade) }
    }

    /// Goes on by so many `seconds`. Gives how far that moves a figure with this `heading` along x and z, and how far it turns it.
    pub(crate) fn advance(&self, playing: &mut Playing, seconds: f64, heading: f64) -> ([f64; 2], f64) {
        let (mut shift, mut turn, shares) = (Vector::zeros(), 0.0, playing.shares());
        let own = playing.clips.map(|(index, _)| self.clips.get(index as usize).filter(|_| index >= 0.0));
        // Two gaits keep in step by going round at one rate.
        let rate = own[0].zip(own[1]).filter(|(a, b)| a.0.repeats && b.0.repeats);
        let rate = rate.map(|(a, b)| shares[0] * a.1 / a.0.duration + shares[1] * b.1 / b.0.duration);
        for (((_, time), share), own) in playing.clips.iter_mut().zip(shares).zip(own) {
            let Some((clip, speed)) = own else { continue };
            let further = *time + seconds * rate.map_or(*speed, |rate| rate * clip.duration);
            let further = if clip.repeats { further } else { further.clamp(0.0, clip.duration) };
            if let Some((joint, step)) =
                clip.travel(further - *time).and_then(|(root, _, step)| Some((self.rig.joint_of(root)?, step)))
            {
                (shift, turn) =
                    (shift + self.rig.rest_above(joint).axes * step.shift * share, turn + step.heading * share);
            }
            *time = if clip.repeats { further.rem_euclid(clip.duration) } else { further };
        }
        playing.fade.0 = (playing.fade.0 + seconds.abs()).min(playing.fade.1);
        let shift = turned(about(Vector::y(), heading), shift);
        ([shift.x, shift.z], turn)
    }

    /// The pose of a figure that stands `at` a place with a `heading`, and has some joints turned or moved further.
    pub(crate) fn pose(
        &self,
        playing: Playing,
        at: [f64; 3],
        heading: f64,
        moves: impl Iterator<Item = (usize, Value)>,
    ) -> Pose {
        let pose = match playing.shares() {
            [1.0, _] => self.centred(playing.clips[0]),
            [share, _] => self.centred(playing.clips[1]).fade(&self.centred(playing.clips[0]), share),
        };
        let pose = moves.fold(pose, |pose, (joint, by)| {
            let (name, local) = (&self.rig.joints()[joint].name, self.rig.local(&pose, joint));
            let change = match by {
                Value::Rotation(turn) => (PoseChannel::new(name, Property::Rotation), *(local.rotation * turn).wxyz()),
                shift => (
                    PoseChannel::new(name, Property::Position),
                    padded(local.position + Vector::from_column_slice(shift.components())),
                ),
            };
            pose.with(&[change], [])
        });
        let (mut posed, turn) = (Posed::new(&self.rig, &pose), about(Vector::y(), heading));
        for root in (0..self.rig.joints().len()).filter(|&joint| self.rig.joints()[joint].parent.is_none()) {
            posed.shift(root, Vector::from(at) + turned(turn, posed.position(root)) - posed.position(root));
            posed.turn(root, turn);
        }
        posed.pose(1.0)
    }

    fn clip(&self, index: f64) -> Option<&Playback> {
        self.clips.get(index as usize).filter(|_| index >= 0.0).map(|(clip, _)| clip)
    }

    /// With its root over the origin.
    fn centred(&self, (index, seconds): (f64, f64)) -> Pose {
        let Some(clip) = self.clip(index) else { return self.rig.rest().clone() };
        let pose = clip.pose(seconds);
        let Some((index, start)) =
            clip.travel(0.0).and_then(|(root, start, _)| Some((pose.channels().find(root)?, start)))
        else {
            return pose;
        };
        pose.with(&[(pose.channels().as_slice()[index].clone(), padded(xyz(pose.values()[index]) - start))], [])
    }
}
