//! rapier's world, and the conversions to its types.

use rapier::{
    CoefficientCombineRule, ColliderBuilder, PairFilterContext, PhysicsHooks, PhysicsWorld, RigidBody, SolverFlags,
};
use rapier3d_f64::prelude as rapier;
use spam_core::Rotation;

use super::settings::RigidSettings;
use crate::character::Vector;

/// The floor has more friction than any body, and the lower of two counts.
const FLOOR_FRICTION: f64 = 1e6;

/// What a collider belongs to: the floor, a body or a ragdoll, numbered in that order. It is its `user_data`.
pub(super) type Owner = usize;

/// A position and a rotation.
pub(super) type Placed = (Vector, Rotation);

/// A ragdoll's bodies pass through each other, since a pose may have them overlap.
struct NoSelfCollision;

impl PhysicsHooks for NoSelfCollision {
    fn filter_contact_pair(&self, pair: &PairFilterContext<'_>) -> Option<SolverFlags> {
        (pair.colliders[pair.collider1].user_data != pair.colliders[pair.collider2].user_data)
            .then(SolverFlags::default)
    }
}

/// With the floor alone.
pub(super) fn new(settings: &RigidSettings) -> PhysicsWorld {
    let mut world = PhysicsWorld { gravity: settings.gravity.into(), ..PhysicsWorld::new() };
    let parameters = &mut world.integration_parameters;
    parameters.dt = settings.step.length().as_secs_f64();
    // The defaults suit games: bodies sink by 5 mm, and are never faster than 400 m/s.
    (parameters.normalized_allowed_linear_error, parameters.normalized_max_linear_velocity) = (1e-4, 1e9);
    (parameters.num_solver_iterations, parameters.warmstart_joints) = (8, true);
    if let Some(height) = settings.floor {
        let plane = ColliderBuilder::new(rapier::SharedShape::halfspace(rapier::Vector::Y))
            .translation(rapier::Vector::Y * height);
        world.insert_collider(surface(plane, 0, FLOOR_FRICTION, 0.0), None);
    }
    world
}

pub(super) fn step(world: &mut PhysicsWorld) {
    world.step_with_events(&NoSelfCollision, &());
}

/// All of it but the working space.
pub(super) fn copy(world: &PhysicsWorld) -> PhysicsWorld {
    PhysicsWorld {
        gravity: world.gravity,
        integration_parameters: world.integration_parameters,
        islands: world.islands.clone(),
        broad_phase: world.broad_phase.clone(),
        narrow_phase: world.narrow_phase.clone(),
        bodies: world.bodies.clone(),
        colliders: world.colliders.clone(),
        impulse_joints: world.impulse_joints.clone(),
        ..PhysicsWorld::new()
    }
}

/// A body that never sleeps, so that a slow motion goes on, and that may spin as fast as it likes.
pub(super) fn body(kind: rapier::RigidBodyType, placed: Placed) -> rapier::RigidBodyBuilder {
    rapier::RigidBodyBuilder::new(kind)
        .pose(pose(placed))
        .can_sleep(false)
        .allow_fast_rotation(true)
        .gyroscopic_forces_enabled(true)
}

pub(super) fn surface(collider: ColliderBuilder, owner: Owner, friction: f64, bounce: f64) -> ColliderBuilder {
    let rubbing = collider.friction(friction).friction_combine_rule(CoefficientCombineRule::Min);
    rubbing.restitution(bounce).restitution_combine_rule(CoefficientCombineRule::Max).user_data(owner as u128)
}

/// The force and the torque of the next step.
pub(super) fn load(body: &mut RigidBody, force: [f64; 3], torque: [f64; 3]) {
    body.reset_forces(false);
    body.reset_torques(false);
    body.add_force(force.into(), true);
    body.add_torque(torque.into(), true);
}

pub(super) fn vector(vector: Vector) -> rapier::Vector {
    <[f64; 3]>::from(vector).into()
}

pub(super) fn pose((position, rotation): Placed) -> rapier::Pose {
    let [w, x, y, z] = *rotation.wxyz();
    rapier::Pose::from_parts(vector(position), rapier::Rotation::from_xyzw(x, y, z, w))
}

pub(super) fn placed(pose: &rapier::Pose) -> Placed {
    let [x, y, z, w] = pose.rotation.to_array();
    (pose.translation.to_array().into(), Rotation::from_wxyz([w, x, y, z]))
}

/// A joint's frame for a body, from that frame in the world.
pub(super) fn frame_in(body: &RigidBody, frame: Placed) -> rapier::Pose {
    body.position().inverse() * pose(frame)
}

/// The rotation that takes x, which is a joint's free axis, to this one.
pub(super) fn along(axis: Vector) -> Rotation {
    Rotation::between([1.0, 0.0, 0.0], axis.into())
}
