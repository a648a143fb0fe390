//! Writing the motion of skeletons to files.

mod bvh;
mod glb;

use spam_core::{AgentError, Pose, Rotation, Time};

use super::rig::Rig;
use super::transform::{JointTransform, Vector, turned};

/// The most joints times frames, which is about what a reader can take.
const MOST_KEYS: usize = 5_000_000;

/// The motion of some skeletons, frame by frame, to be written as BVH or glTF. It is in the world's units and axes.
#[derive(Clone, Debug)]
pub struct Take {
    figures: Vec<Figure>,
    times: Vec<Time>,
}

#[derive(Clone, Debug)]
struct Figure {
    name: String,
    rig: Rig,
    rest: Vec<Placed>,
    /// By frame, and then by joint.
    frames: Vec<Vec<Placed>>,
}

/// A joint's position and rotation. Any scaling has gone into the positions.
type Placed = (Vector, Rotation);

impl Take {
    /// With no frames yet, of these skeletons with their names.
    pub fn new(skeletons: impl IntoIterator<Item = (String, Rig)>) -> Self {
        let figure =
            |(name, rig): (String, Rig)| Figure { name, rest: in_world(&rig, rig.rest()), rig, frames: Vec::new() };
        Self { figures: skeletons.into_iter().map(figure).collect(), times: Vec::new() }
    }

    /// Refuses so many `frames` if they would be too many.
    pub fn allow(&self, frames: f64) -> Result<(), AgentError> {
        let joints: usize = self.figures.iter().map(|figure| figure.rest.len()).sum();
        let cause = || {
            AgentError::new(format_args!("it can hold {} frames of these {joints} joints at most", MOST_KEYS / joints))
        };
        if frames * joints as f64 > MOST_KEYS as f64 { Err(cause()) } else { Ok(()) }
    }

    /// Adds a frame that is later than the last, with a pose for each skeleton.
    pub fn push(&mut self, time: Time, poses: &[Pose]) -> Result<(), AgentError> {
        self.allow(self.times.len() as f64 + 1.0)?;
        if poses.len() != self.figures.len() {
            return Err(AgentError::new("a frame needs one pose for each skeleton"));
        }
        self.times.push(time);
        self.figures.iter_mut().zip(poses).for_each(|(figure, pose)| figure.frames.push(in_world(&figure.rig, pose)));
        Ok(())
    }

    /// As a Biovision hierarchy. Its frames are evenly spaced, so a last one that comes early is left out.
    pub fn to_bvh(&self) -> String {
        bvh::write(self)
    }

    /// As binary glTF, with one animation, and for each skeleton a skin and a mesh of its bones.
    pub fn to_glb(&self) -> Result<Vec<u8>, AgentError> {
        glb::write(self)
    }

    /// Where there are several skeletons, a joint's name starts with its skeleton's.
    fn joint_name(&self, figure: &Figure, joint: usize) -> String {
        let name = &figure.rig.joints()[joint].name;
        if self.figures.len() > 1 { format!("{}_{name}", figure.name) } else { name.clone() }
    }
}

impl Figure {
    /// A joint in its parent's frame, given each joint in the world.
    fn local(&self, joint: usize, world: impl Fn(usize) -> Placed) -> Placed {
        let (position, rotation) = world(joint);
        let Some((origin, above)) = self.rig.joints()[joint].parent.map(world) else { return (position, rotation) };
        (turned(above.inverse(), position - origin), above.inverse() * rotation)
    }

    /// Whether a joint's positions differ from that `at_rest` by more than rounding.
    fn moves(&self, joint: usize, at_rest: Vector, mut positions: impl Iterator<Item = Vector>, size: f64) -> bool {
        self.rig.joints()[joint].parent.is_none()
            || positions.any(|position| (position - at_rest).norm() > 1e-10 * size)
    }
}

fn in_world(rig: &Rig, pose: &Pose) -> Vec<Placed> {
    rig.frames(&rig.locals(pose))
        .iter()
        .map(|&JointTransform { position, rotation, .. }| (position, rotation))
        .collect()
}
