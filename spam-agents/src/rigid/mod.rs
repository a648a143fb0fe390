//! Rigid bodies with joints and contacts, and ragdolls of skeletons, on [rapier](https://rapier.rs) in double precision.
//!
//! ```
//! use spam_agents::RigidBodies;
//! use spam_agents::rigid::{Body, RigidSettings};
//! use spam_core::{Clock, Graph, Period, Time};
//!
//! let (mut ball, mut settings) = (Body::default(), RigidSettings::default());
//! ball.at = [0.0, 1.0, 0.0];
//! settings.bodies.insert("ball".into(), ball);
//!
//! let mut graph = Graph::new(Clock::new(Period::hertz(60)));
//! graph.agent("world", RigidBodies::new(settings, |_| unreachable!("it has no ragdoll"))?);
//! let mut simulation = graph.build()?;
//! simulation.advance_to(Time::from_secs(1))?;
//! assert_eq!(simulation.get::<String>("world.ball.other")?, "floor");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bodies;
mod contacts;
mod joints;
mod ragdoll;
mod saved;
mod settings;
mod sub_steps;
mod world;

use std::fmt;

use rapier3d_f64::prelude::{PhysicsWorld, RigidBodyBuilder, RigidBodyHandle};
use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Declare, Step};

use crate::character::Rig;
use crate::picture::{Draw, Picture};
use bodies::BodyPorts;
use contacts::{Contacts, Velocities};
use joints::{JointPorts, WorldJoint};
use ragdoll::{Joints, Ragdoll, RagdollState};
use settings::FLOOR;
pub use settings::{Body, Joint, Motion, RagdollSettings, RigidSettings, Solid};

/// One world of bodies that can touch each other. It has a step of its own, and gives the same bits on every platform.
pub struct RigidBodies {
    settings: RigidSettings,
    /// By owner: the floor's, the bodies' and the ragdolls'.
    names: Vec<String>,
    bodies: Vec<RigidBodyHandle>,
    joints: Vec<WorldJoint>,
    ragdolls: Vec<Ragdoll>,
    // These three change during a run.
    world: PhysicsWorld,
    ragdoll_joints: Vec<Joints>,
    ports: Ports,
}

/// Each in the order of the settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ports {
    bodies: Vec<BodyPorts>,
    joints: Vec<JointPorts>,
    ragdolls: Vec<RagdollState>,
    contacts: Contacts,
}

impl RigidBodies {
    /// `rig_of` gives the skeleton of the ragdoll with this name. A mistake is an error of the setting with its path.
    pub fn new(
        settings: RigidSettings,
        mut rig_of: impl FnMut(&str) -> Result<Rig, AgentError>,
    ) -> Result<Self, AgentError> {
        settings.check()?;
        let names: Vec<_> =
            [FLOOR.into()].into_iter().chain(settings.bodies.keys().chain(settings.ragdolls.keys()).cloned()).collect();
        let mut world = world::new(&settings);
        let fixed = world.insert_body(RigidBodyBuilder::fixed());
        let (bodies, body_ports): (Vec<_>, _) =
            settings.bodies.values().zip(1..).map(|(body, owner)| body.insert(&mut world, owner)).unzip();
        let handle = |name: &String| names[1..=bodies.len()].binary_search(name).map_or(fixed, |index| bodies[index]);
        let (joints, joint_ports) = (settings.joints.values())
            .map(|joint| match joint.bodies() {
                [first, second] => joint.insert(&mut world, [handle(first), handle(second)]),
                lone => joint.insert(&mut world, [fixed, handle(&lone[0])]),
            })
            .unzip();
        let ragdoll = |((name, ragdoll), owner): ((&String, &RagdollSettings), _)| {
            let rig = rig_of(name)?;
            ragdoll.check_size(name, rig.size())?;
            Ok(Ragdoll::insert(rig, ragdoll, &mut world, owner))
        };
        let made =
            settings.ragdolls.iter().zip(1 + bodies.len()..).map(ragdoll).collect::<Result<Vec<_>, AgentError>>()?;
        let (ragdolls, states): (Vec<_>, _) = made.into_iter().unzip();
        let ports =
            Ports { bodies: body_ports, joints: joint_ports, ragdolls: states, contacts: Contacts::new(names.len()) };
        Ok(Self {
            ragdoll_joints: vec![Joints::new(); ragdolls.len()],
            settings,
            names,
            bodies,
            joints,
            ragdolls,
            world,
            ports,
        })
    }

    /// Whether it has any bodies besides those of its ragdolls.
    pub fn has_bodies(&self) -> bool {
        !self.bodies.is_empty()
    }
}

impl Agent for RigidBodies {
    fn declare(&self, d: &mut Declare<Self>) {
        for (index, (name, body)) in self.settings.bodies.iter().enumerate() {
            body.declare(name, d, move |this| &mut this.ports.bodies[index]);
        }
        for (index, (name, joint)) in self.settings.joints.iter().enumerate() {
            joint.declare(name, d, move |this| &mut this.ports.joints[index]);
        }
        for (index, (name, ragdoll)) in self.settings.ragdolls.keys().zip(&self.ragdolls).enumerate() {
            ragdoll.declare(name, d, move |this| &mut this.ports.ragdolls[index]);
        }
        for (owner, name) in self.names.iter().enumerate() {
            Contacts::declare(name, d, move |this| &mut this.ports.contacts.ports[owner]);
        }
        d.fixed_step(self.settings.step);
        d.rewind_with(
            |this| Ok((world::copy(&this.world), this.ragdoll_joints.clone(), this.ports.clone())),
            |this, (world, joints, ports)| {
                (this.world, this.ragdoll_joints, this.ports) = (world::copy(world), joints.clone(), ports.clone());
                Ok(())
            },
        );
        d.save_with(Self::save, Self::load);
        // rapier's tables are stored in an order that depends on their history.
        d.saves_opaquely();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let Self { settings, names, bodies, joints, ragdolls, world, ragdoll_joints, ports } = self;
        let (all_bodies, all_joints) =
            (|| settings.bodies.values().zip(&*bodies), || settings.joints.values().zip(&*joints));
        all_bodies().zip(&ports.bodies).for_each(|((body, &handle), ports)| body.before_step(ports, world, handle));
        all_joints()
            .zip(&ports.joints)
            .for_each(|((joint, world_joint), ports)| joint.before_step(world_joint, ports, world));
        for ((ragdoll, state), joints) in ragdolls.iter().zip(&mut ports.ragdolls).zip(ragdoll_joints) {
            ragdoll.before_step(state, joints, world);
        }
        let (count, mut is_finite) = (sub_steps::plan(world, settings.bodies.iter().zip(&*bodies))?, true);
        sub_steps::take(world, count, |world| {
            let before = Velocities::of(world);
            world::step(world);
            is_finite &= world.quarantine().is_empty();
            ports.contacts.update(world, &before, names, step.end());
        });
        if !is_finite {
            return Err(AgentError::new("a body's motion is no longer finite; its loads are too large for this step"));
        }
        all_bodies().zip(&mut ports.bodies).for_each(|((body, &handle), ports)| body.after_step(ports, world, handle));
        all_joints()
            .zip(&mut ports.joints)
            .for_each(|((joint, world_joint), ports)| joint.after_step(world_joint, ports, world));
        ragdolls.iter().zip(&mut ports.ragdolls).for_each(|(ragdoll, state)| ragdoll.after_step(state, world));
        Ok(())
    }
}

impl Draw for RigidBodies {
    fn draw(&self) -> Picture {
        let bodies = || self.settings.bodies.values();
        let margin =
            bodies().filter(|it| it.motion != Motion::Fixed).map(|it| 2.0 * it.shape.reach()).fold(0.0, f64::max);
        // The view stays where the bodies start, unless there is a figure for it to follow.
        let starts = bodies().flat_map(|it| [it.at, [it.at[0], self.settings.floor.unwrap_or(it.at[1]), it.at[2]]]);
        let picture = if self.ragdolls.is_empty() { Picture::shared(starts, margin) } else { Picture::shared([], 0.0) };
        let mut picture = self.settings.floor.into_iter().fold(picture, Picture::floor);
        picture.extend(bodies().zip(&self.ports.bodies).map(|(body, ports)| body.shape(ports)));
        picture
    }
}

impl fmt::Debug for RigidBodies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RigidBodies").field("settings", &self.settings).finish_non_exhaustive()
    }
}
