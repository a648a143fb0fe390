//! Single bodies: their making, their actuators and their shapes in a picture.

use rapier3d_f64::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyHandle, RigidBodyType};
use serde::{Deserialize, Serialize};
use spam_core::{Declare, Rotation};

use super::settings::{Body, Motion, Solid};
use super::world::{self, Owner};
use crate::character::{Vector, turned};
use crate::picture::Shape;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct BodyPorts {
    position: [f64; 3],
    rotation: Rotation,
    velocity: [f64; 3],
    angular_velocity: [f64; 3],
    force: [f64; 3],
    torque: [f64; 3],
}

impl Body {
    pub(super) fn insert(&self, world: &mut PhysicsWorld, owner: Owner) -> (RigidBodyHandle, BodyPorts) {
        let (&Self { at: position, velocity, angular_velocity, .. }, rotation) =
            (self, self.turn.get().unwrap_or_default());
        let kind = match self.motion {
            Motion::Free => RigidBodyType::Dynamic,
            Motion::Fixed => RigidBodyType::Fixed,
            Motion::Driven => RigidBodyType::KinematicPositionBased,
        };
        let collider = match self.shape {
            Solid::Ball { radius } => ColliderBuilder::ball(radius),
            Solid::Box { size: [x, y, z] } => ColliderBuilder::cuboid(x / 2.0, y / 2.0, z / 2.0),
            Solid::Capsule { radius, length } => ColliderBuilder::capsule_y(length / 2.0, radius),
            Solid::Cylinder { radius, length } => ColliderBuilder::cylinder(length / 2.0, radius),
        };
        let body =
            world::body(kind, (position.into(), rotation)).linvel(velocity.into()).angvel(angular_velocity.into());
        let (handle, _) =
            world.insert(body, world::surface(collider.mass(self.mass), owner, self.friction, self.bounce));
        (handle, BodyPorts { position, rotation, velocity, angular_velocity, force: [0.0; 3], torque: [0.0; 3] })
    }

    pub(super) fn declare<A: 'static>(
        &self,
        name: &str,
        d: &mut Declare<A>,
        of: impl Fn(&mut A) -> &mut BodyPorts + Copy + Send + 'static,
    ) {
        let named = |field: &str| format!("{name}.{field}");
        match self.motion {
            Motion::Fixed => {}
            Motion::Driven => {
                d.input(named("position"), move |it| &mut of(it).position).unit("m");
                d.input(named("rotation"), move |it| &mut of(it).rotation);
            }
            Motion::Free => {
                d.input(named("force"), move |it| &mut of(it).force)
                    .unit("N")
                    .resets()
                    .keeps_impulse()
                    .about("at its centre");
                d.input(named("torque"), move |it| &mut of(it).torque).unit("N*m").resets().keeps_impulse();
                d.output(named("position"), move |it| &mut of(it).position).unit("m").continuous();
                d.output(named("rotation"), move |it| &mut of(it).rotation).continuous();
                d.output(named("velocity"), move |it| &mut of(it).velocity).unit("m/s").continuous();
                d.output(named("angular_velocity"), move |it| &mut of(it).angular_velocity).unit("rad/s").continuous();
            }
        }
    }

    pub(super) fn before_step(&self, ports: &BodyPorts, world: &mut PhysicsWorld, handle: RigidBodyHandle) {
        match self.motion {
            Motion::Free => world::load(&mut world.bodies[handle], ports.force, ports.torque),
            Motion::Driven => {
                world.bodies[handle].set_next_kinematic_position(world::pose((ports.position.into(), ports.rotation)))
            }
            Motion::Fixed => {}
        }
    }

    pub(super) fn after_step(&self, ports: &mut BodyPorts, world: &PhysicsWorld, handle: RigidBodyHandle) {
        if self.motion == Motion::Free {
            let body = &world.bodies[handle];
            let (position, rotation) = world::placed(body.position());
            (ports.position, ports.rotation) = (position.into(), rotation);
            (ports.velocity, ports.angular_velocity) = (body.linvel().into(), body.angvel().into());
        }
    }

    pub(super) fn shape(&self, &BodyPorts { position, rotation, .. }: &BodyPorts) -> Shape {
        let ends = |length: f64| {
            [-0.5, 0.5]
                .map(|side| <[f64; 3]>::from(Vector::from(position) + turned(rotation, Vector::y() * side * length)))
        };
        let shape = match self.shape {
            Solid::Ball { radius } => Shape::disc(position, radius),
            Solid::Box { size } => Shape::cuboid(position, size, rotation),
            Solid::Capsule { radius, length } => Shape::bones([ends(length)], radius),
            Solid::Cylinder { radius, length } => Shape::cylinder(ends(length)[0], ends(length)[1], radius),
        };
        shape.colour(self.colour)
    }
}
