//! Dividing a step in which a fast body could pass through another.
//!
//! rapier sweeps a fast body's path only against bodies that it takes to stand still.

use rapier3d_f64::prelude::{PhysicsWorld, Pose, RigidBody, RigidBodyHandle, Vector};
use spam_core::AgentError;

use super::settings::{Body, Motion};

/// So that a body of next to no thickness cannot stall the run.
const MOST_SUB_STEPS: f64 = 1000.0;

/// A swept body is stopped at the surface with all its speed, and then sinks in by about a hundredth of a step's travel. So
/// it may travel only this many times as far as one that is not swept.
const SWEPT_TRAVEL: f64 = 20.0;

/// How a body is about to move in the next step.
struct Sweep<'a> {
    name: &'a str,
    start: Vector,
    travel: Vector,
    /// How far its surface moves by turning.
    turn: f64,
    reach: f64,
    /// How far it can move unswept with no fear of missing a contact.
    safe_travel: f64,
    is_driven: bool,
    is_fixed: bool,
}

impl<'a> Sweep<'a> {
    fn of(name: &'a str, settings: &Body, body: &RigidBody, seconds: f64) -> Self {
        let (is_driven, reach) = (settings.motion == Motion::Driven, settings.shape.reach());
        let (travel, angle) = match (body.position(), body.next_position()) {
            (now, next) if is_driven => {
                (next.translation - now.translation, 2.0 * (next.rotation * now.rotation.inverse()).xyz().length())
            }
            _ => (body.linvel() * seconds, body.angvel().length() * seconds),
        };
        let safe_travel = settings.shape.half_thickness() / 4.0;
        Self {
            name,
            start: body.translation(),
            travel,
            turn: angle * reach,
            reach,
            safe_travel,
            is_driven,
            is_fixed: settings.motion == Motion::Fixed,
        }
    }

    fn is_fast(&self) -> bool {
        !self.is_fixed && self.travel.length() + self.turn > self.safe_travel
    }

    /// The sub-steps that this fast body needs so as not to miss the `other`.
    fn sub_steps_beside(&self, other: &Self) -> f64 {
        let is_swept = !self.is_driven && !other.is_fast();
        if self.is_driven && (other.is_driven || other.is_fixed) {
            return 1.0;
        }
        let (offset, travel) = (other.start - self.start, other.travel - self.travel);
        let closest = (-offset.dot(travel) / travel.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        let may_touch = (offset + travel * closest).length() < self.reach + other.reach;
        // They need to be seen only once before one's centre has passed the other's.
        let safe_travel = 2.0 * (self.safe_travel + other.safe_travel) * if is_swept { SWEPT_TRAVEL } else { 1.0 };
        if may_touch { (travel.length() / safe_travel).ceil() } else { 1.0 }
    }
}

/// Has rapier sweep the fast bodies, and gives the number of sub-steps that the next step needs.
pub(super) fn plan<'a>(
    world: &mut PhysicsWorld,
    bodies: impl Iterator<Item = ((&'a String, &'a Body), &'a RigidBodyHandle)>,
) -> Result<u32, AgentError> {
    let (seconds, mut sweeps) = (world.integration_parameters.dt, Vec::new());
    for ((name, settings), &handle) in bodies {
        let sweep = Sweep::of(name, settings, &world.bodies[handle], seconds);
        // A body is swept only against those that are not, so a slow one must not be.
        if !sweep.is_fixed {
            world.bodies[handle].enable_ccd(sweep.is_fast() && !sweep.is_driven);
        }
        sweeps.push(sweep);
    }
    let mut count = 1.0_f64;
    for fast in sweeps.iter().filter(|it| it.is_fast()) {
        for other in &sweeps {
            let needed = fast.sub_steps_beside(other);
            // A driven body that goes so far in one step has been put there, and is not meant to hit what lies between.
            if needed > MOST_SUB_STEPS && !fast.is_driven && !other.is_driven {
                return Err(AgentError::new(format!(
                    "`{}` is so fast that it could pass through `{}`; give a `step` of at most {:.0e} s",
                    fast.name,
                    other.name,
                    seconds * MOST_SUB_STEPS / needed / 2.0
                )));
            }
            count = count.max(needed);
        }
    }
    Ok(count.min(MOST_SUB_STEPS) as u32)
}

/// Calls `step` so many times, with the world's step and its driven bodies' ways divided equally.
pub(super) fn take(world: &mut PhysicsWorld, count: u32, mut step: impl FnMut(&mut PhysicsWorld)) {
    if count == 1 {
        return step(world);
    }
    let driven = world.bodies.iter().filter(|(_, body)| body.is_kinematic());
    let ways: Vec<_> = driven.map(|(handle, body)| (handle, *body.position(), *body.next_position())).collect();
    let seconds = world.integration_parameters.dt;
    world.integration_parameters.dt = seconds / f64::from(count);
    for index in 1..=count {
        let share = f64::from(index) / f64::from(count);
        for &(handle, from, to) in &ways {
            let between =
                Pose::from_parts(from.translation.lerp(to.translation, share), from.rotation.lerp(to.rotation, share));
            world.bodies[handle].set_next_kinematic_position(if index == count { to } else { between });
        }
        step(world);
    }
    world.integration_parameters.dt = seconds;
}
