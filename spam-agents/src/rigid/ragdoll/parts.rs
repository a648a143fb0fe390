//! From a skeleton to bodies: one for each long bone, with the short ones below it.

use rapier3d_f64::prelude::{ActiveHooks, ColliderBuilder, PhysicsWorld, RigidBodyHandle, RigidBodyType};

use crate::character::{Posed, Rig, Vector, turned};
use crate::rigid::settings::RagdollSettings;
use crate::rigid::world::{self, Owner};

/// In shares of the figure's size: the shortest bone that gets a body, and the least distance between two bodies' joints.
const SHORTEST: f64 = 0.06;
const NEAREST: f64 = 0.03;
/// The radius of a bone with nothing below it, and what the trunk has more.
const THINNEST: f64 = 0.016;
const THICKER: f64 = 0.05;
/// How far a sole is below the lowest joint.
const SOLE: f64 = 0.008;

/// A body whose frame is that of a joint.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) joint: usize,
    /// The index of the part that it hangs from. Only the first has none.
    pub(super) parent: Option<usize>,
    pub(super) body: RigidBodyHandle,
    /// About its joint at rest, with all that hangs from it.
    pub(super) inertia: f64,
}

struct Capsule {
    part: usize,
    ends: [Vector; 2],
    radius: f64,
}

/// They are kinematic, and at rest.
pub(super) fn insert(rig: &Rig, settings: &RagdollSettings, world: &mut PhysicsWorld, owner: Owner) -> Vec<Part> {
    let (rest, size, hips) = (Posed::new(rig, rig.rest()), rig.size(), rig.hips());
    let distance = |from: usize, to: usize| (rest.position(to) - rest.position(from)).norm();
    // What lies above the hips only places the figure.
    let (mut parts, mut part_of) = (Vec::<Part>::new(), vec![None; rig.joints().len()]);
    for joint in (hips..rig.joints().len()).filter(|&joint| rig.upwards(joint).any(|above| above == hips)) {
        let parent = rig.joints()[joint].parent.and_then(|parent| part_of[parent]);
        let is_long = rig.children(joint).any(|child| distance(joint, child) >= SHORTEST * size);
        part_of[joint] =
            parent.filter(|&it: &usize| !is_long || distance(parts[it].joint, joint) < NEAREST * size).or_else(|| {
                let placed = (rest.position(joint), rest.frame(joint).rotation);
                parts.push(Part {
                    joint,
                    parent,
                    inertia: 0.0,
                    body: world.insert_body(world::body(RigidBodyType::KinematicPositionBased, placed)),
                });
                Some(parts.len() - 1)
            });
    }
    let capsules = capsules(&rest, &parts, &part_of, size);
    let volume = |it: &Capsule| it.radius * it.radius * ((it.ends[1] - it.ends[0]).norm() + 4.0 / 3.0 * it.radius);
    let total: f64 = capsules.iter().map(volume).sum();
    for capsule in &capsules {
        let (Part { joint, body, .. }, mass) = (&parts[capsule.part], settings.mass * volume(capsule) / total);
        let [from, to] = capsule
            .ends
            .map(|end| world::vector(turned(rest.frame(*joint).rotation.inverse(), end - rest.position(*joint))));
        let collider = ColliderBuilder::capsule_from_endpoints(from, to, capsule.radius)
            .mass(mass)
            .active_hooks(ActiveHooks::FILTER_CONTACT_PAIRS);
        world.insert_collider(world::surface(collider, owner, settings.friction, 0.0), Some(*body));
        let (centre, length) = ((capsule.ends[0] + capsule.ends[1]) / 2.0, (capsule.ends[1] - capsule.ends[0]).norm());
        let mut next = Some(capsule.part);
        while let Some(part) = next.map(|index| &mut parts[index]) {
            part.inertia += mass * ((centre - rest.position(part.joint)).norm_squared() + length * length / 12.0);
            next = part.parent;
        }
    }
    parts
}

/// A bone is the thicker the more hangs from it, and near the floor thin enough to stand on.
fn capsules(rest: &Posed<'_>, parts: &[Part], part_of: &[Option<usize>], size: f64) -> Vec<Capsule> {
    let bones =
        rest.rig.joints().iter().enumerate().filter_map(|(joint, it)| Some((it.parent?, joint, part_of[it.parent?]?)));
    let length = |parent: usize, joint: usize| (rest.position(joint) - rest.position(parent)).norm();
    let mut below = vec![0.0; part_of.len()];
    bones.clone().rev().for_each(|(parent, joint, _)| below[parent] += below[joint] + length(parent, joint));
    let heights = (0..part_of.len()).filter(|&joint| part_of[joint].is_some()).map(|joint| rest.position(joint).y);
    let (lowest, highest) = (heights.clone().fold(f64::MAX, f64::min), heights.fold(f64::MIN, f64::max));
    let capsule = |(parent, joint, part): (usize, usize, usize)| {
        let ends = [parent, joint].map(|joint| rest.position(joint));
        let radius =
            size * (THINNEST + THICKER * ((below[joint] + length(parent, joint)) / below[parts[0].joint]).sqrt());
        let clearance =
            if highest - lowest > NEAREST * size { ends[0].y.min(ends[1].y) - lowest + SOLE * size } else { radius };
        Capsule { part, ends, radius: radius.min(clearance).min(length(parent, joint)) }
    };
    let mut capsules: Vec<_> =
        bones.filter(|&(parent, joint, _)| length(parent, joint) > SOLE * size).map(capsule).collect();
    if !capsules.iter().any(|capsule| capsule.part == 0) {
        let centre = rest.position(parts[0].joint);
        capsules.push(Capsule { part: 0, ends: [centre, centre + Vector::y() * SOLE * size], radius: THICKER * size });
    }
    capsules
}
