//! Inverse kinematics: turning joints so that a limb reaches a target, or points at one.

mod chain;
mod two_bones;

use std::sync::Arc;

use serde::Deserialize;
use spam_core::{Agent, AgentError, Call, Data, Declare, Pose, Rotation, Type, Value};

use super::derived::Derived;
use super::posed::Posed;
use super::rig::Rig;
use super::transform::{Vector, about, across, turned};
use crate::picture::{Colour, Draw, Picture, Point, Shape};
pub(super) use two_bones::Limb;

/// Passes its `base` on as its `pose`, with some joints turned towards its `target`, by its `weight` from 0 to 1.
///
/// It keeps no state, so its pose is known for any instant. Targets are places in the world, unless they move `with` a joint.
#[derive(Clone, Debug)]
pub struct InverseKinematics {
    problem: Arc<Problem>,
    base: Pose,
    target: [f64; 3],
    pole: Option<[f64; 3]>,
    weight: f64,
}

#[derive(Debug)]
struct Problem {
    rig: Rig,
    method: Method,
    /// The joint from whose position the target and the pole count.
    origin: Option<usize>,
}

#[derive(Debug)]
enum Method {
    TwoBones(Limb),
    /// The joints that turn, from the top, and the one that is to reach.
    Chain(Vec<usize>, usize),
    /// The joints that turn, and the last one's forward direction in its own frame.
    LookAt(Vec<usize>, Vector),
}

/// An arm or a leg, which is solved exactly.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TwoBoneSettings {
    /// The `Skeleton`, where a scene names it.
    pub skeleton: String,
    /// The joint that is to reach: a wrist or an ankle.
    pub joint: String,
    /// The two that turn, if they are not its parent's parent and its parent.
    pub through: Option<[String; 2]>,
    /// The first target, if that is not where the joint is at rest.
    pub target: Option<[f64; 3]>,
    /// The first place that the elbow or the knee points to. With none, it bends as in the base.
    pub pole: Option<[f64; 3]>,
    /// The first weight, in place of 1.
    pub weight: Option<f64>,
    /// A joint from whose position the target and the pole count.
    pub with: Option<String>,
}

/// A spine, a tail or a robot's arm, which is solved within its joints' limits.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ChainSettings {
    /// The `Skeleton`, where a scene names it.
    pub skeleton: String,
    /// The joint that is to reach.
    pub joint: String,
    /// The highest joint that turns.
    pub from: String,
    /// The first target, if that is not where the joint is at rest.
    pub target: Option<[f64; 3]>,
    /// The first weight, in place of 1.
    pub weight: Option<f64>,
    /// A joint from whose position the target counts.
    pub with: Option<String>,
}

/// A head, an eye or a turret.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LookAtSettings {
    /// The `Skeleton`, where a scene names it.
    pub skeleton: String,
    /// The joint that is to look.
    pub joint: String,
    /// The highest joint that shares in the turn, if it does not turn alone.
    pub from: Option<String>,
    /// Where it looks at rest, in the file's axes, if not along z.
    pub forward: Option<[f64; 3]>,
    /// The first target, if that is not straight ahead at rest.
    pub target: Option<[f64; 3]>,
    /// The first weight, in place of 1.
    pub weight: Option<f64>,
    /// A joint from whose position the target counts.
    pub with: Option<String>,
}

impl InverseKinematics {
    /// A mistake is an error of the setting with that name.
    pub fn two_bones(rig: Rig, settings: &TwoBoneSettings) -> Result<Self, AgentError> {
        let end = rig.find(&settings.joint, "joint")?;
        let limb = match &settings.through {
            None => Limb::ending_in(&rig, end, "joint")?,
            Some([upper, middle]) => {
                Limb::new(&rig, [rig.find(upper, "through.0")?, rig.find(middle, "through.1")?, end], "through")?
            }
        };
        let at_rest = rig.frame(rig.rest(), end).position;
        let this = Self::new(rig, Method::TwoBones(limb), &settings.with, at_rest)?;
        Ok(Self { pole: settings.pole, ..this.starting(settings.target, settings.weight) })
    }

    /// Likewise.
    pub fn chain(rig: Rig, settings: &ChainSettings) -> Result<Self, AgentError> {
        let end = rig.find(&settings.joint, "joint")?;
        let mut joints = path(&rig, &settings.from, end)?;
        joints.pop();
        if joints.is_empty() {
            return Err(AgentError::parameter("from", "it must be above `joint`"));
        }
        let at_rest = rig.frame(rig.rest(), end).position;
        Ok(Self::new(rig, Method::Chain(joints, end), &settings.with, at_rest)?
            .starting(settings.target, settings.weight))
    }

    /// Likewise.
    pub fn look_at(rig: Rig, settings: &LookAtSettings) -> Result<Self, AgentError> {
        let end = rig.find(&settings.joint, "joint")?;
        let joints = path(&rig, settings.from.as_ref().unwrap_or(&settings.joint), end)?;
        let forward = Vector::from(settings.forward.unwrap_or([0.0, 0.0, 1.0])).try_normalize(0.0);
        let forward =
            turned(rig.base().rotation, forward.ok_or_else(|| AgentError::parameter("forward", "it cannot be zero"))?);
        let at_rest = rig.frame(rig.rest(), end);
        let (method, ahead) = (
            Method::LookAt(joints, turned(at_rest.rotation.inverse(), forward)),
            at_rest.position + forward * rig.size(),
        );
        Ok(Self::new(rig, method, &settings.with, ahead)?.starting(settings.target, settings.weight))
    }

    fn new(rig: Rig, method: Method, with: &Option<String>, target: Vector) -> Result<Self, AgentError> {
        let (origin, base) = (with.as_ref().map(|name| rig.find(name, "with")).transpose()?, rig.rest().clone());
        let problem = Problem { rig, method, origin };
        Ok(Self {
            target: (target - problem.origin(&base)).into(),
            problem: problem.into(),
            base,
            pole: None,
            weight: 1.0,
        })
    }

    fn starting(self, target: Option<[f64; 3]>, weight: Option<f64>) -> Self {
        Self { target: target.unwrap_or(self.target), weight: weight.unwrap_or(1.0), ..self }
    }
}

/// The joints `from` one down to the `end`.
fn path(rig: &Rig, from: &str, end: usize) -> Result<Vec<usize>, AgentError> {
    let top = rig.find(from, "from")?;
    let count = rig
        .upwards(end)
        .position(|joint| joint == top)
        .ok_or_else(|| AgentError::parameter("from", "it must be above `joint`"))?;
    let mut joints: Vec<_> = rig.upwards(end).take(count + 1).collect();
    joints.reverse();
    Ok(joints)
}

impl Problem {
    fn origin(&self, base: &Pose) -> Vector {
        self.origin.map_or(Vector::zeros(), |joint| self.rig.frame(base, joint).position)
    }

    /// The inputs are the base, the weight, the target and any pole.
    fn solve(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        let (base, weight) = (call.get::<Pose>(0)?, call.get::<f64>(1)?);
        if weight <= 0.0 {
            return Ok(Value::Pose(base));
        }
        let (mut posed, origin) = (Posed::new(&self.rig, &base), self.origin(&base));
        let place = |index| call.get::<[f64; 3]>(index).map(|offset| origin + Vector::from(offset));
        let target = place(2)?;
        match &self.method {
            Method::TwoBones(limb) => {
                limb.reach(&mut posed, target, (call.inputs().len() > 3).then(|| place(3)).transpose()?);
                chain::keep_limits(&mut posed, &limb.0[..2], limb.0[2], target);
            }
            Method::Chain(joints, end) => chain::reach(&mut posed, joints, *end, target),
            Method::LookAt(joints, forward) => look(&mut posed, joints, *forward, target),
        }
        Ok(Value::Pose(posed.pose(weight)))
    }
}

/// Each joint takes an equal share of the turn that is left: first about the body's upward axis and then up or down, so the eyes stay level.
fn look(posed: &mut Posed<'_>, joints: &[usize], forward: Vector, target: Vector) {
    let lean = |body: usize| posed.frame(body).rotation * posed.rig.frame(posed.rig.rest(), body).rotation.inverse();
    let up = posed.rig.upwards(joints[0]).nth(1).map_or(Vector::y(), |body| turned(lean(body), Vector::y()));
    for (index, &joint) in joints.iter().enumerate() {
        let (eye, share) = (posed.frame(joints[joints.len() - 1]), 1.0 / (joints.len() - index) as f64);
        let (from, to) = (turned(eye.rotation, forward), target - eye.position);
        let yaw = libm::atan2(from.cross(&to).dot(&up), across(from, up).dot(&to));
        let pitch = Rotation::between(from.into(), turned(about(up, -yaw), to).into());
        posed.turn(joint, about(up, share * yaw) * Rotation::IDENTITY.slerp(pitch, share));
        posed.clamp(joint);
    }
}

impl Agent for InverseKinematics {
    fn declare(&self, d: &mut Declare<Self>) {
        let problem = self.problem.clone();
        d.input("base", |this| &mut this.base).about("the pose to start from");
        d.input("weight", |this| &mut this.weight).range(0.0..=1.0);
        d.input("target", |this| &mut this.target);
        if self.pole.is_some() {
            d.input("pole", |this| this.pole.get_or_insert_default()).about("where the middle joint points");
        }
        let inputs = ["base", "weight", "target"].into_iter().chain(self.pole.map(|_| "pole"));
        d.derived("pose", inputs, Derived::new(Type::Pose, move |call| problem.solve(call)));
        d.stateless();
    }
}

impl Draw for InverseKinematics {
    fn draw(&self) -> Picture {
        let origin = self.problem.origin(&self.base);
        let handles = [("target", Some(self.target), Colour::Orange), ("pole", self.pole, Colour::Violet)];
        let mut picture = Picture::shared([], 0.0);
        picture.extend(handles.into_iter().filter_map(|(name, offset, colour)| {
            let at: [f64; 3] = (origin + Vector::from(offset?)).into();
            Some(Shape::handle(at, name).colour(if self.weight > 0.0 { colour } else { Colour::Faint }))
        }));
        picture
    }

    fn drag(&self, handle: &str, Point(pointer): Point) -> Vec<(String, Value)> {
        let offset: [f64; 3] = (Vector::from(pointer) - self.problem.origin(&self.base)).into();
        let is_own = handle == "target" || (handle == "pole" && self.pole.is_some());
        is_own.then(|| (handle.into(), offset.to_value())).into_iter().collect()
    }
}
