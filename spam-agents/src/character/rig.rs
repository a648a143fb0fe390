//! A skeleton as data: its joints, their rest, and where it stands in the world.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;
use spam_core::names::suggest;
use spam_core::{AgentError, ChannelKey, Channels, Pose, PoseChannel, Property, Rotation};

use super::limit::Limit;
use super::transform::{JointTransform, Local, Up, Vector, turned};
use crate::picture::Model;

pub(super) const MOST_JOINTS: usize = 2000;
pub(super) const PROPERTIES: [Property; 3] = [Property::Rotation, Property::Position, Property::Scale];

/// The joints that a figure's agents share. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Rig {
    tree: Arc<Tree>,
    /// From the file's units and axes to the world's.
    base: JointTransform,
    limits: Arc<BTreeMap<usize, Limit>>,
}

#[derive(Debug)]
struct Tree {
    /// Each comes after its parent.
    joints: Vec<Joint>,
    /// All that a pose can say of the joints, and by channel its joint.
    channels: Channels,
    owners: Vec<usize>,
    /// By joint and property.
    keys: Vec<[ChannelKey; 3]>,
    rest: Pose,
    model: Option<Model>,
}

#[derive(Clone, Debug)]
pub(crate) struct Joint {
    pub(crate) name: String,
    pub(crate) parent: Option<usize>,
    pub(crate) rest: Local,
}

/// One joint of a skeleton that is written out.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct JointSpec {
    name: String,
    on: Option<String>,
    #[serde(default)]
    at: [f64; 3],
}

/// Where a skeleton stands, and how far its joints turn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RigSettings {
    /// The length of the file's unit in the scene's.
    pub scale: f64,
    /// The file's upward axis, which is turned to y.
    pub up: Up,
    /// Where the file's origin is.
    pub at: [f64; 3],
    /// How far the whole is turned about y, in radians.
    pub heading: f64,
    /// By joint.
    pub limits: BTreeMap<String, Limit>,
}

impl Default for RigSettings {
    fn default() -> Self {
        Self { scale: 1.0, up: Up::Y, at: [0.0; 3], heading: 0.0, limits: BTreeMap::new() }
    }
}

impl JointSpec {
    /// A joint that is `at` this offset from the one before it, or from the origin if it is the first.
    pub fn new(name: impl Into<String>, at: [f64; 3]) -> Self {
        Self { name: name.into(), on: None, at }
    }

    /// Gives it another earlier joint as its parent.
    pub fn on(self, parent: impl Into<String>) -> Self {
        Self { on: Some(parent.into()), ..self }
    }
}

impl Rig {
    /// A mistake is an error of the parameter `joints`.
    pub fn new(written: &[JointSpec]) -> Result<Self, AgentError> {
        if !(1..=MOST_JOINTS).contains(&written.len()) {
            return Err(AgentError::parameter("joints", format_args!("there must be from 1 to {MOST_JOINTS}")));
        }
        let mut joints = Vec::<Joint>::new();
        for (index, JointSpec { name, on, at }) in written.iter().enumerate() {
            if name.is_empty() || joints.iter().any(|joint| joint.name == *name) {
                return Err(AgentError::parameter(
                    format!("joints.{index}.name"),
                    "each joint needs a name of its own",
                ));
            }
            let parent = on.as_ref().map(|on| find(&joints, on, &format!("joints.{index}.on"))).transpose()?;
            joints.push(Joint {
                name: name.clone(),
                parent: parent.or(index.checked_sub(1)),
                rest: Local::at((*at).into()),
            });
        }
        Ok(Self::of(joints, None))
    }

    /// Where a file has a name twice, the later joint gets `_2` after it, and so on.
    pub(super) fn of(mut joints: Vec<Joint>, model: Option<Model>) -> Self {
        let mut uses = HashMap::<String, usize>::new();
        for joint in &mut joints {
            while let Some(count) = uses.get_mut(&joint.name) {
                *count += 1;
                joint.name = format!("{}_{count}", joint.name);
            }
            uses.insert(joint.name.clone(), 1);
        }
        let of_joint = |joint: &Joint| PROPERTIES.map(|property| PoseChannel::new(&joint.name, property));
        let parents =
            joints.iter().map(|joint| (&*joint.name, joint.parent.map_or("", |parent| &*joints[parent].name)));
        let channels = Channels::with_parents(joints.iter().flat_map(of_joint), parents);
        let keys: Vec<_> = joints.iter().map(|joint| of_joint(joint).each_ref().map(PoseChannel::key)).collect();
        let mut owners = vec![0; channels.as_slice().len()];
        for (joint, keys) in keys.iter().enumerate() {
            keys.iter().filter_map(|&key| channels.find(key)).for_each(|channel| owners[channel] = joint);
        }
        let values = channels.as_slice().iter().zip(&owners).map(|(it, &joint)| joints[joint].rest.get(it.property()));
        let rest = Pose::new(channels.clone(), values.collect(), []);
        let tree = Tree { joints, channels, owners, keys, rest, model };
        Self { tree: tree.into(), base: JointTransform::of(&Local::at(Vector::zeros())), limits: Arc::default() }
    }

    /// The same joints under these `settings`. A mistake is an error of the parameter with that name.
    pub fn with(&self, settings: &RigSettings) -> Result<Self, AgentError> {
        let RigSettings { scale, up, at, heading, limits } = settings;
        if !(*scale > 0.0 && scale.is_finite()) {
            return Err(AgentError::parameter("scale", "it must be above zero"));
        }
        let limit = |(name, limit): (&String, &Limit)| {
            let path = format!("limits.{name}");
            limit.fault().map_or(Ok(()), |cause| Err(AgentError::parameter(&path, cause)))?;
            Ok((self.find(name, &path)?, *limit))
        };
        let rotation = Rotation::about([0.0, 1.0, 0.0], *heading) * up.to_y();
        let base = JointTransform::of(&Local { position: (*at).into(), rotation, scale: Vector::repeat(*scale) });
        Ok(Self {
            tree: self.tree.clone(),
            base,
            limits: Arc::new(limits.iter().map(limit).collect::<Result<_, AgentError>>()?),
        })
    }

    /// The joints' names. Each comes after its parent's.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.joints().iter().map(|joint| joint.name.as_str())
    }

    /// The pose in which the file has it.
    pub fn rest(&self) -> &Pose {
        &self.tree.rest
    }

    /// By joint: its position in the world, in this `pose`.
    pub fn positions(&self, pose: &Pose) -> Vec<[f64; 3]> {
        self.frames(&self.locals(pose)).iter().map(|frame| frame.position.into()).collect()
    }
}

impl Rig {
    pub(crate) fn joints(&self) -> &[Joint] {
        &self.tree.joints
    }

    pub(crate) fn base(&self) -> &JointTransform {
        &self.base
    }

    pub(crate) fn model(&self) -> Option<&Model> {
        self.tree.model.as_ref()
    }

    pub(crate) fn limit(&self, joint: usize) -> Option<&Limit> {
        self.limits.get(&joint)
    }

    /// The joint that the parameter at this `path` names.
    pub(crate) fn find(&self, name: &str, path: &str) -> Result<usize, AgentError> {
        find(self.joints(), name, path)
    }

    pub(super) fn joint_of(&self, channel: ChannelKey) -> Option<usize> {
        self.tree.channels.find(channel).map(|index| self.tree.owners[index])
    }

    pub(crate) fn children(&self, joint: usize) -> impl Iterator<Item = usize> + Clone {
        (joint + 1..self.joints().len()).filter(move |&child| self.joints()[child].parent == Some(joint))
    }

    /// A joint, and then all those above it.
    pub(crate) fn upwards(&self, joint: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(Some(joint), |&joint| self.joints()[joint].parent)
    }

    /// The first joint that branches, which is a figure's hips. A chain has its first.
    pub(crate) fn hips(&self) -> usize {
        (0..self.joints().len()).find(|&joint| self.children(joint).count() > 1).unwrap_or(0)
    }

    /// The unit direction from a joint to its children, in its own frame.
    pub(crate) fn bone(&self, joint: usize) -> Vector {
        let ends: Vector = self.children(joint).map(|child| self.joints()[child].rest.position).sum();
        ends.try_normalize(0.0).unwrap_or(Vector::y())
    }

    /// Its longest extent at rest, in the world.
    pub(crate) fn size(&self) -> f64 {
        let positions = self.positions(self.rest());
        let span = |axis: usize| {
            let along = positions.iter().map(|position| position[axis]);
            along.clone().fold(f64::MIN, f64::max) - along.fold(f64::MAX, f64::min)
        };
        Some([0, 1, 2].map(span).into_iter().fold(0.0, f64::max)).filter(|&size| size > 0.0).unwrap_or(1.0)
    }

    /// The frame of a joint's parent at rest.
    pub(crate) fn rest_above(&self, joint: usize) -> JointTransform {
        self.joints()[joint].parent.map_or(self.base, |parent| self.frame(self.rest(), parent))
    }

    /// The world's upward direction in that frame.
    pub(super) fn up_above(&self, joint: usize) -> Vector {
        turned(self.rest_above(joint).rotation.inverse(), Vector::y())
    }

    #[inline]
    pub(crate) fn locals(&self, pose: &Pose) -> Vec<Local> {
        let mut locals: Vec<_> = self.joints().iter().map(|joint| joint.rest).collect();
        for (own, index) in self.tree.channels.shared_with(pose.channels()) {
            let channel = &pose.channels().as_slice()[index];
            locals[self.tree.owners[own]].set(channel.property(), pose.values()[index], channel.is_additive());
        }
        locals
    }

    #[inline]
    pub(crate) fn frames(&self, locals: &[Local]) -> Vec<JointTransform> {
        let mut frames = Vec::<JointTransform>::with_capacity(locals.len());
        for (joint, local) in self.joints().iter().zip(locals) {
            frames.push(joint.parent.map_or(&self.base, |parent| &frames[parent]).then(local));
        }
        frames
    }

    /// The same pose with every channel, and none that is additive.
    #[cfg(feature = "rigid")]
    pub(crate) fn completed(&self, pose: &Pose) -> Pose {
        let (locals, Tree { channels, owners, .. }) = (self.locals(pose), &*self.tree);
        let values =
            channels.as_slice().iter().zip(owners).map(|(channel, &joint)| locals[joint].get(channel.property()));
        Pose::new(channels.clone(), values.collect(), [])
    }

    pub(super) fn local(&self, pose: &Pose, joint: usize) -> Local {
        let mut local = self.joints()[joint].rest;
        for index in self.tree.keys[joint].iter().filter_map(|&key| pose.channels().find(key)) {
            let channel = &pose.channels().as_slice()[index];
            local.set(channel.property(), pose.values()[index], channel.is_additive());
        }
        local
    }

    /// One of the [`frames`](Self::frames), without the work for the other limbs.
    pub(crate) fn frame(&self, pose: &Pose, joint: usize) -> JointTransform {
        let chain: Vec<_> = self.upwards(joint).collect();
        chain.iter().rev().fold(self.base, |frame, &joint| frame.then(&self.local(pose, joint)))
    }
}

fn find(joints: &[Joint], name: &str, path: &str) -> Result<usize, AgentError> {
    joints.iter().position(|joint| joint.name == name).ok_or_else(|| {
        let help = suggest(name, joints.iter().map(|joint| joint.name.as_str())).map(|help| format!("; {help}"));
        AgentError::parameter(path, format_args!("there is no joint `{name}`{}", help.unwrap_or_default()))
    })
}
