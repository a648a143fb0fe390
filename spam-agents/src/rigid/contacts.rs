//! Who touches whom, and the events of a new touch.

use std::collections::{BTreeMap, BTreeSet};

use rapier3d_f64::prelude::{ContactPair, PhysicsWorld, RigidBodyHandle, Vector};
use serde::{Deserialize, Serialize};
use spam_core::sorting::CollectOrdered;
use spam_core::{Declare, Events, Time};

use super::world::Owner;

/// A contact is over once its gap is wider than this, in metres. So a body at rest does not chatter.
const PARTED: f64 = 1e-3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Contacts {
    /// The pairs that touch, each with the lower first.
    touching: BTreeSet<[Owner; 2]>,
    /// By owner.
    pub(super) ports: Vec<ContactPorts>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ContactPorts {
    contact: Events<i64>,
    count: i64,
    is_touching: bool,
    other: String,
    impact: f64,
}

/// By body: its centre, its velocity and its angular velocity.
pub(super) struct Velocities(BTreeMap<(u32, u32), [Vector; 3]>);

impl Velocities {
    pub(super) fn of(world: &PhysicsWorld) -> Self {
        Self(
            world
                .bodies
                .iter()
                .map(|(handle, it)| (handle.into_raw_parts(), [it.center_of_mass(), it.linvel(), it.angvel()]))
                .collect_ordered(),
        )
    }

    fn at(&self, body: Option<RigidBodyHandle>, point: Vector) -> Vector {
        let found = body.and_then(|body| self.0.get(&body.into_raw_parts()));
        found.map_or(Vector::ZERO, |&[centre, velocity, spin]| velocity + spin.cross(point - centre))
    }

    /// How fast the two have closed in on each other.
    fn closing(&self, pair: &ContactPair, world: &PhysicsWorld) -> f64 {
        let Some((manifold, contact)) = pair.find_deepest_contact() else { return 0.0 };
        let [first, second] = [pair.collider1, pair.collider2].map(|collider| &world.colliders[collider]);
        let point = first.position() * contact.local_p1;
        (self.at(first.parent(), point) - self.at(second.parent(), point)).dot(manifold.data.normal).max(0.0)
    }
}

impl Contacts {
    pub(super) fn new(owners: usize) -> Self {
        Self { touching: BTreeSet::new(), ports: vec![ContactPorts::default(); owners] }
    }

    pub(super) fn declare<A: 'static>(
        name: &str,
        d: &mut Declare<A>,
        of: impl Fn(&mut A) -> &mut ContactPorts + Copy + Send + 'static,
    ) {
        d.output(format!("{name}.contact"), move |it| &mut of(it).contact)
            .about("an event for each new touch, with its number");
        d.output(format!("{name}.touching"), move |it| &mut of(it).is_touching);
        d.output(format!("{name}.other"), move |it| &mut of(it).other).about("what it has last come to touch");
        d.output(format!("{name}.impact"), move |it| &mut of(it).impact).unit("m/s").about("how fast they met");
    }

    /// After a step that has ended at this `time`, and began with the velocities `before`. The `names` are by owner.
    pub(super) fn update(&mut self, world: &PhysicsWorld, before: &Velocities, names: &[String], time: Time) {
        let (mut touching, mut new) = (BTreeSet::new(), BTreeMap::<_, f64>::new());
        for pair in world.contact_pairs() {
            let [first, second] =
                [pair.collider1, pair.collider2].map(|collider| world.colliders[collider].user_data as Owner);
            let (owners, presses) = ([first.min(second), first.max(second)], pair.total_impulse_magnitude() > 0.0);
            if self.touching.contains(&owners) {
                touching.extend(
                    (presses || pair.find_deepest_contact().is_some_and(|(_, it)| it.dist < PARTED)).then_some(owners),
                );
            } else if presses {
                let impact = new.entry(owners).or_default();
                *impact = impact.max(before.closing(pair, world));
            }
        }
        for (&[first, second], &impact) in &new {
            for (own, other) in [(first, second), (second, first)] {
                let ports = &mut self.ports[own];
                (ports.count, ports.other, ports.impact) = (ports.count + 1, names[other].clone(), impact);
                ports.contact.push(time, ports.count);
            }
        }
        self.touching = touching.into_iter().chain(new.into_keys()).collect_ordered();
        self.ports.iter_mut().for_each(|ports| ports.is_touching = false);
        for &owner in self.touching.iter().flatten() {
            if let Some(ports) = self.ports.get_mut(owner) {
                ports.is_touching = true;
            }
        }
    }
}
