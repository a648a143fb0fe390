//! A world of rigid bodies in a checkpoint.
//!
//! rapier's own state gives the same bits, but only to the version that wrote it. So each body's place and velocity are stored
//! too, from which a later version goes on.

use rapier3d_f64::prelude::{PhysicsWorld, RigidBody};
use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Rotation};

use super::ragdoll::Joints;
use super::{Ports, RigidBodies, world};
use crate::saved;

/// Raise this with rapier's version, and with any change to how the world is built.
const LAYOUT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Saved {
    ports: Ports,
    /// In the order in which they were made.
    bodies: Vec<SavedBody>,
    layout: u32,
    /// The world and the ragdolls' joints, in that layout.
    engine: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct SavedBody {
    position: [f64; 3],
    rotation: Rotation,
    velocity: [f64; 3],
    angular_velocity: [f64; 3],
}

impl RigidBodies {
    pub(super) fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        self.save_as(LAYOUT)
    }

    fn save_as(&self, layout: u32) -> Result<Vec<u8>, AgentError> {
        let body = |body: &RigidBody| {
            let (position, rotation) = world::placed(body.position());
            SavedBody {
                position: position.into(),
                rotation,
                velocity: body.linvel().into(),
                angular_velocity: body.angvel().into(),
            }
        };
        let bodies = self.world.bodies.iter().map(|(_, it)| body(it)).collect();
        let engine = postcard::to_stdvec(&(&self.world, &self.ragdoll_joints))?;
        Ok(postcard::to_stdvec(&Saved { ports: self.ports.clone(), bodies, layout, engine })?)
    }

    pub(super) fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let Saved { ports, bodies, layout, engine } = saved::read(bytes)?;
        let counts =
            |ports: &Ports| [ports.bodies.len(), ports.joints.len(), ports.ragdolls.len(), ports.contacts.ports.len()];
        let are_dolls_like = self.ragdolls.iter().zip(&ports.ragdolls).all(|(ragdoll, state)| ragdoll.fits(state));
        saved::require(
            counts(&ports) == counts(&self.ports) && bodies.len() == self.world.bodies.len() && are_dolls_like,
        )?;
        self.ports = ports;
        if layout == LAYOUT {
            let (world, joints): (PhysicsWorld, Vec<Joints>) = saved::read(&engine)?;
            saved::require(world.bodies.len() == bodies.len() && joints.len() == self.ragdolls.len())?;
            (self.world, self.ragdoll_joints) = (world, joints);
            return Ok(());
        }
        for ((ragdoll, state), joints) in self.ragdolls.iter().zip(&self.ports.ragdolls).zip(&mut self.ragdoll_joints) {
            ragdoll.rebuild(state, joints, &mut self.world);
        }
        for ((_, body), saved) in self.world.bodies.iter_mut().zip(bodies) {
            body.set_position(world::pose((saved.position.into(), saved.rotation)), true);
            body.set_linvel(saved.velocity.into(), true);
            body.set_angvel(saved.angular_velocity.into(), true);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rigid::{Body, RigidSettings};

    #[test]
    fn another_layout_goes_on_from_the_bodies() {
        let mut settings = RigidSettings { floor: None, ..RigidSettings::default() };
        settings.bodies.insert(
            "ball".into(),
            Body { velocity: [1.0, 2.0, 0.0], angular_velocity: [0.0, 0.0, 3.0], ..Body::default() },
        );
        let [mut first, mut second] = [(); 2].map(|()| RigidBodies::new(settings.clone(), |_| unreachable!()).unwrap());
        (0..100).for_each(|_| world::step(&mut first.world));
        second.load(&first.save_as(LAYOUT + 1).unwrap()).unwrap();
        let [first, second] = [first, second].map(|mut it| {
            (0..100).for_each(|_| world::step(&mut it.world));
            world::placed(it.world.bodies[it.bodies[0]].position())
        });
        assert!((first.0 - second.0).norm() < 1e-12 && (first.1.inverse() * second.1).angle() < 1e-12);
        assert!((first.0.x - 200.0 / 240.0).abs() < 1e-12);
    }
}
