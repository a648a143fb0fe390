//! A rig in a pose, whose joints can be turned in the world.

use spam_core::{Pose, PoseChannel, Property, Rotation};

use super::rig::Rig;
use super::transform::{JointTransform, Local, Vector, padded};

#[derive(Clone)]
pub(crate) struct Posed<'a> {
    pub(crate) rig: &'a Rig,
    base: &'a Pose,
    locals: Vec<Local>,
    frames: Vec<JointTransform>,
    /// The channels that have been set, by joint.
    changed: Vec<(usize, Property)>,
}

impl<'a> Posed<'a> {
    pub(crate) fn new(rig: &'a Rig, base: &'a Pose) -> Self {
        let locals = rig.locals(base);
        Self { rig, base, frames: rig.frames(&locals), locals, changed: Vec::new() }
    }

    pub(crate) fn frame(&self, joint: usize) -> &JointTransform {
        &self.frames[joint]
    }

    pub(crate) fn position(&self, joint: usize) -> Vector {
        self.frames[joint].position
    }

    /// Gives a joint this `rotation` in the world. Those below it go along.
    pub(crate) fn orient(&mut self, joint: usize, rotation: Rotation) {
        let local = self.above(joint).rotation.inverse() * rotation;
        self.locals[joint].rotation = Rotation::from_wxyz(*local.wxyz());
        self.update(joint, Property::Rotation);
    }

    /// Turns a joint further, about an axis of the world.
    pub(crate) fn turn(&mut self, joint: usize, by: Rotation) {
        self.orient(joint, by * self.frames[joint].rotation);
    }

    /// Moves a joint by a vector of the world.
    pub(crate) fn shift(&mut self, joint: usize, by: Vector) {
        let by = self.above(joint).inward(by);
        self.locals[joint].position += by;
        self.update(joint, Property::Position);
    }

    /// Brings a joint back within its limit.
    pub(super) fn clamp(&mut self, joint: usize) {
        let Some(limit) = self.rig.limit(joint) else { return };
        let (rest, local) = (self.rig.joints()[joint].rest.rotation, &mut self.locals[joint].rotation);
        *local = rest * limit.clamp(rest.inverse() * *local, self.rig.bone(joint));
        self.update(joint, Property::Rotation);
    }

    /// The pose that it began with, and this `weight` of what has been changed.
    pub(crate) fn pose(&self, weight: f64) -> Pose {
        let change = |&(joint, property): &(usize, Property)| {
            let (old, new) = (self.rig.local(self.base, joint), &self.locals[joint]);
            let value = match property {
                _ if weight >= 1.0 => new.get(property),
                Property::Rotation => *old.rotation.slerp(new.rotation, weight).wxyz(),
                _ => padded(old.position.lerp(&new.position, weight)),
            };
            (PoseChannel::new(&self.rig.joints()[joint].name, property), value)
        };
        self.base.with(&self.changed.iter().map(change).collect::<Vec<_>>(), self.base.sources().iter().copied())
    }

    fn above(&self, joint: usize) -> &JointTransform {
        self.rig.joints()[joint].parent.map_or(self.rig.base(), |parent| &self.frames[parent])
    }

    fn update(&mut self, joint: usize, property: Property) {
        if !self.changed.contains(&(joint, property)) {
            self.changed.push((joint, property));
        }
        let mut has_moved = vec![false; self.frames.len()];
        for below in joint..self.frames.len() {
            has_moved[below] =
                below == joint || self.rig.joints()[below].parent.is_some_and(|parent| has_moved[parent]);
            if has_moved[below] {
                self.frames[below] = self.above(below).then(&self.locals[below]);
            }
        }
    }
}
