//! Keeping feet from sliding while they bear weight.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Call, Declare, Port, Pose, Step, Time, Type, Value};

use super::derived::Derived;
use super::grid;
use super::ik::Limb;
use super::posed::Posed;
use super::rig::Rig;
use super::transform::{Vector, across};
use crate::Interpolation;

/// In lengths of a leg: how far above the floor a foot may be planted, how far from the base's it may be held, and how far
/// the hips may sink so that it stays in reach.
const HEIGHT: f64 = 0.07;
const FURTHEST: f64 = 0.35;
const DEEPEST: f64 = 0.15;
/// A foot is planted when it is slower than so many legs a second, or than this share of the hips' speed.
const SLOW: f64 = 0.4;
const SLOW_SHARE: f64 = 0.4;
/// It is released at so many times that speed or height.
const HYSTERESIS: f64 = 1.5;

/// Passes its `base` on as its `pose`, with each foot held at its place on the floor from when it lands until it lifts.
///
/// It holds the heel or the toe, whichever the foot rolls on. `FOOT.planted` says when. After that, the foot returns to the base's.
#[derive(Clone, Debug)]
pub struct FootLock {
    legs: Arc<Legs>,
    state: State,
}

/// Which feet a [`FootLock`] holds, and when.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FootLockSettings {
    /// The `Skeleton`, where a scene names it.
    pub skeleton: String,
    /// The ankles. The two joints above each are turned.
    pub feet: Vec<String>,
    /// The floor's height, if it is not that of the skeleton's origin.
    pub floor: Option<f64>,
    /// How far above the floor a foot may be planted, if not 7% of a leg's length.
    pub height: Option<f64>,
    /// The speed below which it is planted, if that is not to follow from the legs' length and the figure's speed.
    pub speed: Option<f64>,
    /// How long it takes to return to the base's, in place of 0.2 s.
    pub release: Option<Time>,
}

#[derive(Debug)]
struct Legs {
    rig: Rig,
    legs: Vec<Leg>,
    /// The nearest joint that they all hang from, if there is one.
    hips: Option<usize>,
    floor: f64,
    speed: Option<f64>,
    release: f64,
}

#[derive(Debug)]
struct Leg {
    limb: Limb,
    length: f64,
    height: f64,
    /// The ankle and the joints below it, each with how far it is above the lowest of them at rest.
    points: Vec<(usize, f64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    base: Port<Pose>,
    weight: f64,
    /// By foot, the components of its [`Hold`].
    holds: Vec<f64>,
    planted: Vec<bool>,
    /// The base at the last point of the grid.
    last: Option<Pose>,
}

#[derive(Clone, Copy)]
enum Hold {
    /// This joint is held at a place on the floor.
    Planted { joint: usize, at: Vector },
    /// The foot was so far from the base's when it lifted, at these seconds.
    Lifted { offset: Vector, since: f64 },
}

impl Hold {
    fn of(&[joint, x, z, since]: &[f64; 4]) -> Self {
        let vector = Vector::new(x, 0.0, z);
        if joint < 0.0 {
            Self::Lifted { offset: vector, since }
        } else {
            Self::Planted { joint: joint as usize, at: vector }
        }
    }

    fn components(self) -> [f64; 4] {
        match self {
            Self::Planted { joint, at } => [joint as f64, at.x, at.z, 0.0],
            Self::Lifted { offset, since } => [-1.0, offset.x, offset.z, since],
        }
    }
}

fn level(vector: Vector) -> Vector {
    across(vector, Vector::y())
}

impl FootLock {
    /// A mistake is an error of the setting with that name.
    pub fn new(rig: Rig, settings: &FootLockSettings) -> Result<Self, AgentError> {
        let release = settings.release.map_or(0.2, Time::as_secs_f64);
        let sizes = [
            ("feet", Some(settings.feet.len() as f64)),
            ("height", settings.height),
            ("speed", settings.speed),
            ("release", Some(release)),
        ];
        if let Some((name, _)) = sizes.iter().find(|(_, size)| size.is_some_and(|size| size <= 0.0)) {
            return Err(AgentError::parameter(
                *name,
                if *name == "feet" { "it needs at least one" } else { "it must be above zero" },
            ));
        }
        let at_rest = Posed::new(&rig, rig.rest());
        let leg = |(index, name): (usize, &String)| {
            let path = format!("feet.{index}");
            let ankle = rig.find(name, &path)?;
            let limb = Limb::ending_in(&rig, ankle, &path)?;
            let foot = (ankle..rig.joints().len()).filter(|&joint| rig.upwards(joint).any(|above| above == ankle));
            let sole = foot.clone().map(|joint| at_rest.position(joint).y).fold(f64::MAX, f64::min);
            let (length, points) =
                (limb.length(&at_rest), foot.map(|joint| (joint, at_rest.position(joint).y - sole)).collect());
            Ok(Leg { limb, length, height: settings.height.unwrap_or(HEIGHT * length), points })
        };
        let legs: Vec<Leg> = settings.feet.iter().enumerate().map(leg).collect::<Result<_, AgentError>>()?;
        let is_shared =
            |&joint: &usize| legs.iter().all(|leg| rig.upwards(leg.limb.0[0]).skip(1).any(|above| above == joint));
        let hips = rig.upwards(legs[0].limb.0[0]).filter(is_shared).find(|&joint| joint <= rig.hips());
        let holds =
            legs.iter().flat_map(|_| Hold::Lifted { offset: Vector::zeros(), since: 0.0 }.components()).collect();
        let state = State {
            base: Port::new(rig.rest().clone()),
            weight: 1.0,
            holds,
            planted: vec![false; legs.len()],
            last: None,
        };
        let floor = settings.floor.unwrap_or(rig.base().position.y);
        Ok(Self { legs: Legs { rig, legs, hips, floor, speed: settings.speed, release }.into(), state })
    }
}

impl Legs {
    /// How far a foot is from the base's.
    fn offset(&self, leg: &Leg, hold: Hold, base: &Posed<'_>, seconds: f64) -> Vector {
        match hold {
            Hold::Planted { joint, .. } if joint >= self.rig.joints().len() => Vector::zeros(),
            Hold::Planted { joint, at } => {
                (at - level(base.position(joint))).cap_magnitude(HYSTERESIS * FURTHEST * leg.length)
            }
            Hold::Lifted { offset, since } => {
                offset * Interpolation::EaseInOut.ease((1.0 - (seconds - since) / self.release).clamp(0.0, 1.0))
            }
        }
    }

    /// The hold from now on, given the base `now` and one step of the grid `before`.
    fn review(&self, leg: &Leg, hold: Hold, [before, now]: [&Posed<'_>; 2], seconds: f64) -> Hold {
        let speed =
            |joint: usize| level(now.position(joint) - before.position(joint)).norm() / grid::period().as_secs_f64();
        let (offset, is_planted) = (self.offset(leg, hold, now, seconds), matches!(hold, Hold::Planted { .. }));
        let margin = if is_planted { HYSTERESIS } else { 1.0 };
        let slow = self.speed.unwrap_or((SLOW * leg.length).max(SLOW_SHARE * speed(leg.limb.0[0])));
        let low = leg
            .points
            .iter()
            .filter(|&&(joint, above)| now.position(joint).y - above - self.floor < margin * leg.height);
        let slowest = low.map(|&(joint, _)| joint).min_by(|&a, &b| speed(a).total_cmp(&speed(b)));
        match slowest.filter(|&joint| speed(joint) < margin * slow && offset.norm() < FURTHEST * leg.length) {
            Some(joint) if matches!(hold, Hold::Planted { joint: held, .. } if held == joint) => hold,
            Some(joint) => Hold::Planted { joint, at: level(now.position(joint)) + offset },
            None if is_planted => Hold::Lifted { offset, since: seconds },
            None => hold,
        }
    }

    /// The inputs are the base, the weight and the holds.
    fn pose(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        let (base, weight) = (call.get::<Pose>(0)?, call.get::<f64>(1)?.clamp(0.0, 1.0));
        let (mut posed, seconds) = (Posed::new(&self.rig, &base), call.time().as_secs_f64());
        let holds = call.inputs()[2].components().as_chunks().0.iter().map(Hold::of);
        let offsets: Vec<_> =
            self.legs.iter().zip(holds).map(|(leg, hold)| self.offset(leg, hold, &posed, seconds) * weight).collect();
        if offsets.iter().all(|offset| *offset == Vector::zeros()) {
            return Ok(Value::Pose(base));
        }
        let goal = |(leg, offset): (&Leg, &Vector)| {
            (posed.position(leg.limb.0[2]) + offset, posed.frame(leg.limb.0[2]).rotation)
        };
        let goals: Vec<_> = self.legs.iter().zip(&offsets).map(goal).collect();
        let sinking = self.legs.iter().zip(&goals).map(|(leg, (target, _))| {
            let (hip, length) = (posed.position(leg.limb.0[0]) - target, leg.limb.length(&posed));
            (hip.y - (length * length - level(hip).norm_squared()).max(0.0).sqrt()).min(DEEPEST * length)
        });
        if let Some((hips, depth)) = self.hips.zip(sinking.reduce(f64::max).filter(|&depth| depth > 0.0)) {
            posed.shift(hips, -Vector::y() * depth);
        }
        for (leg, (target, rotation)) in self.legs.iter().zip(goals) {
            leg.limb.reach(&mut posed, target, None);
            posed.orient(leg.limb.0[2], rotation);
        }
        Ok(Value::Pose(posed.pose(1.0)))
    }
}

impl Agent for FootLock {
    fn declare(&self, d: &mut Declare<Self>) {
        let legs = self.legs.clone();
        d.input("base", |this| &mut this.state.base).about("the pose to start from");
        d.input("weight", |this| &mut this.state.weight).range(0.0..=1.0);
        d.output("holds", |this| &mut this.state.holds).unrecorded().about("where it holds each foot");
        for (index, leg) in legs.legs.iter().enumerate() {
            d.output(format!("{}.planted", legs.rig.joints()[leg.limb.0[2]].name), move |this| {
                &mut this.state.planted[index]
            });
        }
        d.derived("pose", ["base", "weight", "holds"], Derived::new(Type::Pose, move |call| legs.pose(call)));
        d.variable_step();
        d.rewind_by_clone();
        d.save_with(
            |this| Ok(postcard::to_stdvec(&this.state)?),
            |this, bytes| {
                let state: State = crate::saved::read(bytes)?;
                crate::saved::require(
                    (state.holds.len(), state.planted.len()) == (this.state.holds.len(), this.state.planted.len()),
                )?;
                this.state = state;
                Ok(())
            },
        );
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let Self { legs, state } = self;
        if !grid::cut(step) {
            return Ok(());
        }
        let base = step.read(&state.base, step.end())?;
        if let Some(last) = state.last.replace(base.clone()) {
            let [before, now] = [&last, &base].map(|pose| Posed::new(&legs.rig, pose));
            for ((leg, components), is_planted) in
                legs.legs.iter().zip(state.holds.as_chunks_mut().0).zip(&mut state.planted)
            {
                let hold = legs.review(leg, Hold::of(components), [&before, &now], step.end().as_secs_f64());
                (*components, *is_planted) = (hold.components(), matches!(hold, Hold::Planted { .. }));
            }
        }
        Ok(())
    }
}
