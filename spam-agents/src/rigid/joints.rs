//! Joints between bodies, and their actuators.

use std::f64::consts::TAU;

use rapier3d_f64::prelude::{GenericJointBuilder, JointAxesMask, JointAxis, PhysicsWorld, Pose, RigidBodyHandle};
use serde::{Deserialize, Serialize};
use spam_core::Declare;

use super::settings::Joint;
use super::world;
use crate::character::{Vector, turned, twist};

/// A joint in the world. Its free axis is x of its frames.
#[derive(Clone, Debug)]
pub(super) struct WorldJoint {
    /// The one that it counts from, and the other.
    bodies: [RigidBodyHandle; 2],
    frames: [Pose; 2],
}

/// A hinge's values are in radians, and those of a slider in metres.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct JointPorts {
    effort: f64,
    travel: f64,
    speed: f64,
}

impl Joint {
    pub(super) fn insert(&self, world: &mut PhysicsWorld, bodies: [RigidBodyHandle; 2]) -> (WorldJoint, JointPorts) {
        let (centre, x) = (world.bodies[bodies[1]].translation().to_array(), [1.0, 0.0, 0.0]);
        let (locked, at, axis, limits) = match *self {
            Self::Hinge { at, axis, limits, .. } => {
                (JointAxesMask::LOCKED_REVOLUTE_AXES, at, axis, limits.map(|it| (JointAxis::AngX, it)))
            }
            Self::Slider { axis, limits, .. } => {
                (JointAxesMask::LOCKED_PRISMATIC_AXES, centre, axis, limits.map(|it| (JointAxis::LinX, it)))
            }
            Self::Ball { at, .. } => (JointAxesMask::LOCKED_SPHERICAL_AXES, at, x, None),
            Self::Weld { .. } => (JointAxesMask::LOCKED_FIXED_AXES, centre, x, None),
        };
        let frames = bodies.map(|body| world::frame_in(&world.bodies[body], (at.into(), world::along(axis.into()))));
        let joint =
            GenericJointBuilder::new(locked).local_frame1(frames[0]).local_frame2(frames[1]).contacts_enabled(false);
        world.insert_impulse_joint(
            bodies[0],
            bodies[1],
            limits.into_iter().fold(joint, |joint, (axis, limits)| joint.limits(axis, limits.into())),
        );
        let (world_joint, mut ports) = (WorldJoint { bodies, frames }, JointPorts::default());
        self.after_step(&world_joint, &mut ports, world);
        (world_joint, ports)
    }

    pub(super) fn declare<A: 'static>(
        &self,
        name: &str,
        d: &mut Declare<A>,
        of: impl Fn(&mut A) -> &mut JointPorts + Copy + Send + 'static,
    ) {
        let [effort, travel, speed] = match self {
            Self::Hinge { .. } => [("torque", "N*m"), ("angle", "rad"), ("speed", "rad/s")],
            Self::Slider { .. } => [("force", "N"), ("position", "m"), ("speed", "m/s")],
            Self::Ball { .. } | Self::Weld { .. } => return,
        };
        let about = "on the last of its bodies, and back on the first";
        d.input(format!("{name}.{}", effort.0), move |it| &mut of(it).effort)
            .unit(effort.1)
            .resets()
            .keeps_impulse()
            .about(about);
        d.output(format!("{name}.{}", travel.0), move |it| &mut of(it).travel)
            .unit(travel.1)
            .continuous()
            .about("since the start");
        d.output(format!("{name}.{}", speed.0), move |it| &mut of(it).speed).unit(speed.1).continuous();
    }

    /// Adds its effort to the loads that its bodies have.
    pub(super) fn before_step(&self, world_joint: &WorldJoint, ports: &JointPorts, world: &mut PhysicsWorld) {
        let [(_, rotation), (point, _)] = world_joint.placed(world);
        for (body, sign) in world_joint.bodies.into_iter().zip([-1.0, 1.0]).filter(|_| ports.effort != 0.0) {
            let load = world::vector(turned(rotation, Vector::x()) * sign * ports.effort);
            match self {
                Self::Hinge { .. } => world.bodies[body].add_torque(load, true),
                _ => world.bodies[body].add_force_at_point(load, world::vector(point), true),
            }
        }
    }

    pub(super) fn after_step(&self, world_joint: &WorldJoint, ports: &mut JointPorts, world: &PhysicsWorld) {
        let ([(origin, from), (point, to)], [first, second]) =
            (world_joint.placed(world), world_joint.bodies.map(|body| &world.bodies[body]));
        let (axis, at) = (turned(from, Vector::x()), world::vector(point));
        if let Self::Hinge { .. } = self {
            // The angle is not wrapped: it gains the whole turns that bring it nearest to where its speed has led.
            ports.speed = (second.angvel() - first.angvel()).dot(world::vector(axis));
            let (angle, expected) =
                (twist(from.inverse() * to, Vector::x()), ports.travel + ports.speed * world.integration_parameters.dt);
            ports.travel = angle + TAU * ((expected - angle) / TAU).round();
        } else {
            ports.speed = (second.velocity_at_point(at) - first.velocity_at_point(at)).dot(world::vector(axis));
            ports.travel = (point - origin).dot(&axis);
        }
    }
}

impl WorldJoint {
    /// Its two frames in the world.
    fn placed(&self, world: &PhysicsWorld) -> [world::Placed; 2] {
        [0, 1].map(|side| world::placed(&(world.bodies[self.bodies[side]].position() * self.frames[side])))
    }
}
