//! Carrying a figure over the floor while its clips are blended.

use serde::{Deserialize, Serialize};
use spam_core::{
    Agent, AgentError, Declare, Port, Pose, PoseChannel, Property, RootSource, Rotation, Step, Type, Value,
};

use super::derived::Derived;
use super::grid;
use super::ground::{Ground, Root};
use super::rig::Rig;
use super::transform::{Vector, about, padded, turned};

/// Passes its `base` on as its `pose`, with the root carried by a mean of the clips' steps, and not of their places.
///
/// So a figure goes on from where it is when one clip fades into another, takes over, or starts again. `steer` is an angle about
/// the upward axis that is added to its heading.
#[derive(Clone, Debug)]
pub struct RootMotion {
    rig: Rig,
    state: State,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    base: Port<Pose>,
    steer: Port<f64>,
    /// Where the figure stands, once it has taken a step.
    reached: Option<Place>,
    /// The base and the place at the start of the present step, from which the pose is worked out until its end.
    last_base: Pose,
    last_place: Place,
}

/// A [`Ground`]'s shift and heading, the steering that is not in that heading, and the carried joint, counted from 1. It is all zero until there is a clip.
type Place = [f64; 6];

/// The joint that the clips carry.
struct Carried {
    joint: usize,
    /// In the frame of its parent.
    up: Vector,
    facing: Rotation,
    sources: Vec<RootSource>,
    total_share: f64,
}

impl RootMotion {
    /// For poses of this `rig`.
    pub fn new(rig: Rig) -> Self {
        let (base, steer) = (Port::new(rig.rest().clone()), Port::new(0.0));
        Self {
            state: State { base, steer, reached: None, last_base: rig.rest().clone(), last_place: Place::default() },
            rig,
        }
    }
}

impl Carried {
    /// In a pose that no clip has a share in, it is the joint that has been carried to this `place`.
    fn of(rig: &Rig, pose: &Pose, place: Place) -> Option<Self> {
        let shared = pose.sources().iter().filter(|it| it.share > 0.0);
        let channel = shared.clone().max_by(|a, b| a.share.total_cmp(&b.share)).map(|it| it.channel);
        let sources: Vec<_> = pose.sources().iter().filter(|it| Some(it.channel) == channel).copied().collect();
        let joint = channel.map_or((place[5] as usize).checked_sub(1), |channel| rig.joint_of(channel))?;
        let (facing, total_share) = (rig.joints().get(joint)?.rest.rotation, sources.iter().map(|it| it.share).sum());
        Some(Self { joint, up: rig.up_above(joint), facing, sources, total_share })
    }

    fn ground(&self, source: &RootSource) -> Ground {
        Ground::under((source.position.into(), source.rotation), self.facing, self.up)
    }

    fn mean(&self, root: impl Fn(&RootSource) -> Root) -> Root {
        if self.sources.is_empty() {
            return (Vector::zeros(), Rotation::IDENTITY);
        }
        let mut terms: Vec<_> =
            self.sources.iter().map(|source| (root(source), source.share / self.total_share)).collect();
        terms.sort_by(|a, b| a.1.total_cmp(&b.1));
        let position = terms.iter().map(|((position, _), share)| position * *share).sum();
        (position, Rotation::mean(terms.iter().map(|&((_, rotation), share)| (rotation, share))))
    }

    /// The place that the steps since the `last` pose lead to. A clip that was not in that pose has taken none.
    fn place(&self, last: &Pose, [x, y, z, heading, steered, carried]: Place, steer: f64) -> Place {
        let joint = (self.joint + 1) as f64;
        if carried == 0.0 {
            let Ground { shift, heading } =
                Ground::under(self.mean(|it| (it.position.into(), it.rotation)), self.facing, self.up);
            return [shift.x, shift.y, shift.z, heading, steer, joint];
        }
        let (mut step, mut total) = (Ground::default(), 0.0);
        for now in &self.sources {
            let Some(then) = last.sources().iter().find(|it| it.id == now.id) else { continue };
            let (own, share) = (self.ground(then).step_to(self.ground(now), self.up), then.share + now.share);
            (step.shift, step.heading, total) =
                (step.shift + own.shift * share, step.heading + own.heading * share, total + share);
        }
        // The share of writers that are no clips stands still.
        let last_share: f64 = last.sources().iter().map(|it| it.share).sum();
        let share = if total > 0.0 { ((last_share + self.total_share) / 2.0).min(1.0) / total } else { 0.0 };
        let shift =
            Vector::new(x, y, z) + turned(about(self.up, heading + (steered + steer) / 2.0), step.shift * share);
        [shift.x, shift.y, shift.z, heading + step.heading * share, steer, joint]
    }

    fn pose(&self, rig: &Rig, base: &Pose, [x, y, z, heading, steer, _]: Place) -> Pose {
        let (given, up) = (rig.local(base, self.joint), self.up);
        let (mean_position, mean_rotation) = self.mean(|it| (it.position.into(), it.rotation));
        let upright = self.mean(|it| self.ground(it).inverse(up).carry((it.position.into(), it.rotation), up));
        let ground = Ground { shift: Vector::new(x, y, z), heading: heading + steer };
        // What other writers have added to the clips is kept. A place of their own counts from where the figure stands.
        let share = self.total_share.min(1.0);
        let others = Rotation::IDENTITY.slerp(about(up, ground.heading), 1.0 - share);
        let position = ground.carry(upright, up).0 * share
            + ground.shift * (1.0 - share)
            + turned(others, given.position - mean_position * share);
        let rotation = about(up, ground.heading)
            * Rotation::IDENTITY.slerp(upright.1 * mean_rotation.inverse(), share)
            * given.rotation;
        let channel = |property| PoseChannel::new(&rig.joints()[self.joint].name, property);
        let source = RootSource::new(channel(Property::Position).key(), position.into(), rotation);
        base.with(
            &[(channel(Property::Position), padded(position)), (channel(Property::Rotation), *rotation.wxyz())],
            [source],
        )
    }
}

fn place(rig: &Rig, last: &Pose, before: Place, base: &Pose, steer: f64) -> Place {
    Carried::of(rig, base, before).map_or(before, |carried| carried.place(last, before, steer))
}

impl Agent for RootMotion {
    fn declare(&self, d: &mut Declare<Self>) {
        let rig = self.rig.clone();
        let pose = Derived::new(Type::Pose, move |call| {
            let base = call.get(0)?;
            let Some(carried) = Carried::of(&rig, &base, call.get(3)?) else { return Ok(Value::Pose(base)) };
            Ok(Value::Pose(carried.pose(&rig, &base, carried.place(&call.get(2)?, call.get(3)?, call.get(1)?))))
        });
        d.input("base", |this| &mut this.state.base).about("the clips, blended");
        d.input("steer", |this| &mut this.state.steer).unit("rad").about("is added to its heading");
        d.output("last.base", |this| &mut this.state.last_base).follows(["base"]).about("as it last looked");
        d.output("last.place", |this| &mut this.state.last_place)
            .follows(["base", "steer"])
            .unrecorded()
            .about("as it last looked");
        d.derived("pose", ["base", "steer", "last.base", "last.place"], pose);
        d.variable_step();
        d.on_settle(|Self { rig, state }, _| {
            state.last_base = state.base.value.clone();
            state.last_place =
                place(rig, &state.last_base, state.reached.unwrap_or_default(), &state.last_base, state.steer.value);
            Ok(())
        });
        d.rewind_by_clone();
        d.save_part(|this| &mut this.state);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let Self { rig, state } = self;
        grid::cut(step);
        let (base, steer) = (step.read(&state.base, step.end())?, step.read(&state.steer, step.end())?);
        state.last_place = place(rig, &state.last_base, state.last_place, &base, steer);
        (state.reached, state.last_base) = (Some(state.last_place), base);
        Ok(())
    }
}
