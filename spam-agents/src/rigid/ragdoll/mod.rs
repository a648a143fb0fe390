//! A figure's bones as bodies, which follow its pose until they take over from it.

mod parts;

use std::f64::consts::TAU;

use rapier3d_f64::prelude::{
    GenericJointBuilder, ImpulseJointHandle, JointAxesMask, JointAxis, MotorModel, PhysicsWorld, RigidBodyType,
};
use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Call, Declare, Pose, Rotation, Type, Value};

use super::settings::RagdollSettings;
use super::world::{self, Owner, Placed};
use crate::character::{Derived, Limit, Posed, Rig, Vector, about, across, twist};
use parts::Part;

/// A joint with no limit turns so many radians about each axis, from where it was when the ragdoll took over.
const DEFAULT_LIMIT: f64 = 0.8;
/// How fast a limp joint loses its speed, a second.
const DAMPING: f64 = 1.5;
const ANGULAR_AXES: [JointAxis; 3] = [JointAxis::AngX, JointAxis::AngY, JointAxis::AngZ];

#[derive(Clone, Debug)]
pub(super) struct Ragdoll {
    rig: Rig,
    parts: Vec<Part>,
    returns: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RagdollState {
    base: Pose,
    limp: f64,
    drive: f64,
    /// By part.
    forces: Vec<[f64; 3]>,
    /// How far from its base's place it has come to be.
    offset: [f64; 3],
    simulated: Pose,
    is_active: bool,
    /// The base at the last step's start. While it is active, the base from which it took over.
    earlier: Option<Pose>,
}

/// While it is active: for each part but the first, the joint that holds it and the one that drives it.
pub(super) type Joints = Vec<[ImpulseJointHandle; 2]>;

impl Ragdoll {
    pub(super) fn insert(
        rig: Rig,
        settings: &RagdollSettings,
        world: &mut PhysicsWorld,
        owner: Owner,
    ) -> (Self, RagdollState) {
        let (parts, rest) = (parts::insert(&rig, settings, world, owner), rig.rest().clone());
        let state = RagdollState {
            base: rest.clone(),
            limp: settings.limp,
            drive: settings.drive,
            forces: vec![[0.0; 3]; parts.len()],
            offset: [0.0; 3],
            simulated: rest,
            is_active: false,
            earlier: None,
        };
        (Self { rig, parts, returns: settings.returns }, state)
    }

    pub(super) fn fits(&self, state: &RagdollState) -> bool {
        state.forces.len() == self.parts.len()
    }

    pub(super) fn declare<A: 'static>(
        &self,
        name: &str,
        d: &mut Declare<A>,
        of: impl Fn(&mut A) -> &mut RagdollState + Copy + Send + 'static,
    ) {
        let (named, rig) = (|field: &str| format!("{name}.{field}"), self.rig.clone());
        d.input(named("base"), move |it| &mut of(it).base).about("the pose that it follows, and is driven towards");
        d.input(named("limp"), move |it| &mut of(it).limp).range(0.0..=1.0).about("the share of physics in its pose");
        d.input(named("drive"), move |it| &mut of(it).drive)
            .unit("Hz")
            .range(0.0..=30.0)
            .about("how stiffly its joints seek the base");
        for (index, part) in self.parts.iter().enumerate() {
            let field = format!("{}.force", self.rig.joints()[part.joint].name);
            d.input(named(&field), move |it| &mut of(it).forces[index]).unit("N").resets().keeps_impulse();
        }
        d.output(named("offset"), move |it| &mut of(it).offset).unit("m").continuous().about("from its base's place");
        d.output(named("active"), move |it| &mut of(it).is_active);
        d.output(named("simulated"), move |it| &mut of(it).simulated).continuous().about("the pose of its bodies");
        let inputs = ["base", "offset", "active", "limp", "simulated"].map(named);
        d.derived(named("pose"), inputs, Derived::new(Type::Pose, move |call| shown(&rig, call).map(Value::Pose)));
    }

    /// It takes over once it has seen two poses, from which it has the velocities.
    pub(super) fn before_step(&self, state: &mut RagdollState, joints: &mut Joints, world: &mut PhysicsWorld) {
        let base = moved(&self.rig, &state.base, state.offset.into());
        let now = Posed::new(&self.rig, &base);
        match (&state.earlier, state.is_active, state.limp > 0.0) {
            (_, true, true) => {}
            (Some(earlier), false, true) => {
                *joints = self.take_over(&Posed::new(&self.rig, earlier), &now, world);
                (state.is_active, state.earlier) = (true, Some(base.clone()));
            }
            _ => {
                joints.drain(..).flatten().for_each(|joint| _ = world.remove_impulse_joint(joint));
                self.follow(&now, state.is_active || state.earlier.is_none(), world);
                (state.is_active, state.earlier, state.simulated) = (false, Some(base.clone()), base.clone());
            }
        }
        if state.is_active {
            self.parts
                .iter()
                .zip(&state.forces)
                .for_each(|(part, &force)| world::load(&mut world.bodies[part.body], force, [0.0; 3]));
            self.drive(&now, state.drive.max(0.0) * TAU, joints, world);
        }
    }

    pub(super) fn after_step(&self, state: &mut RagdollState, world: &PhysicsWorld) {
        let Some(taken_over) = state.earlier.as_ref().filter(|_| state.is_active) else { return };
        let (mut posed, root) = (Posed::new(&self.rig, taken_over), self.parts[0].joint);
        let (position, _) = world::placed(world.bodies[self.parts[0].body].position());
        posed.shift(root, position - posed.position(root));
        self.parts
            .iter()
            .for_each(|part| posed.orient(part.joint, world::placed(world.bodies[part.body].position()).1));
        state.simulated = posed.pose(1.0).with(&[], []);
        // While none of the base shows, it can be brought to where the figure lies.
        if state.limp >= 1.0 && !self.returns {
            state.offset = across(position - self.rig.frame(&state.base, root).position, Vector::y()).into();
        }
    }

    /// Gives the world the kinds of body and the joints that go with a `state`.
    pub(super) fn rebuild(&self, state: &RagdollState, joints: &mut Joints, world: &mut PhysicsWorld) {
        let posed = Posed::new(&self.rig, state.earlier.as_ref().unwrap_or(&state.base));
        joints.drain(..).flatten().for_each(|joint| _ = world.remove_impulse_joint(joint));
        if state.is_active { *joints = self.take_over(&posed, &posed, world) } else { self.follow(&posed, true, world) }
    }

    /// Has the bodies move to a pose in the next step. Where they `leap`, they push nothing on the way.
    fn follow(&self, posed: &Posed<'_>, leaps: bool, world: &mut PhysicsWorld) {
        for part in &self.parts {
            let (body, pose) = (&mut world.bodies[part.body], world::pose(placed(posed, part.joint)));
            if leaps {
                body.set_body_type(RigidBodyType::KinematicPositionBased, true);
                body.set_position(pose, true);
            }
            body.set_next_kinematic_position(pose);
        }
    }

    fn take_over(&self, earlier: &Posed<'_>, now: &Posed<'_>, world: &mut PhysicsWorld) -> Joints {
        let seconds = world.integration_parameters.dt;
        for part in &self.parts {
            let (body, [from, to]) =
                (&mut world.bodies[part.body], [earlier, now].map(|posed| placed(posed, part.joint)));
            let [before, after] = [from, to].map(|placed| world::pose(placed) * body.local_center_of_mass());
            body.set_body_type(RigidBodyType::Dynamic, true);
            body.set_position(world::pose(to), true);
            body.set_linvel((after - before) / seconds, true);
            body.set_angvel(world::vector(Vector::from((to.1 * from.1.inverse()).to_vector()) / seconds), true);
        }
        let world_joint = |(parent, part): (&Part, &Part)| {
            let (joint, centre, axis) = self.limited(now, part.joint);
            let (position, rotation) = placed(now, part.joint);
            let frames = [(parent, centre), (part, rotation)]
                .map(|(part, turn)| world::frame_in(&world.bodies[part.body], (position, turn * axis)));
            let holding = joint.local_frame1(frames[0]).local_frame2(frames[1]);
            [holding, GenericJointBuilder::new(JointAxesMask::empty())]
                .map(|joint| world.insert_impulse_joint(parent.body, part.body, joint))
        };
        self.pairs().map(world_joint).collect()
    }

    /// A joint with its limits, the rotation in the world from which those count, and what takes x to its main axis.
    fn limited(&self, now: &Posed<'_>, joint: usize) -> (GenericJointBuilder, Rotation, Rotation) {
        let (own, rotation) = (&self.rig.joints()[joint], now.frame(joint).rotation);
        let at_rest = own.parent.map_or(self.rig.base(), |parent| now.frame(parent)).rotation * own.rest.rotation;
        let ball = |angles: [f64; 3]| {
            let free = GenericJointBuilder::new(JointAxesMask::LOCKED_SPHERICAL_AXES);
            ANGULAR_AXES.into_iter().zip(angles).fold(free, |joint, (axis, angle)| joint.limits(axis, [-angle, angle]))
        };
        match self.rig.limit(joint) {
            Some(&Limit::Hinge { axis, from, to }) => {
                let (axis, hinge) =
                    (Vector::from(axis).normalize(), GenericJointBuilder::new(JointAxesMask::LOCKED_REVOLUTE_AXES));
                // What the pose has turned about other axes stays as it is.
                let unbent = rotation * about(axis, -twist(at_rest.inverse() * rotation, axis));
                (hinge.limits(JointAxis::AngX, [from, to]), unbent, world::along(axis))
            }
            Some(&Limit::Ball { swing, twist }) => {
                (ball([twist, swing, swing]), at_rest, world::along(self.rig.bone(joint)))
            }
            None => (ball([DEFAULT_LIMIT; 3]), rotation, world::along(self.rig.bone(joint))),
        }
    }

    /// Makes each joint a critically damped spring of this angular `frequency` towards the `target`.
    fn drive(&self, target: &Posed<'_>, frequency: f64, joints: &Joints, world: &mut PhysicsWorld) {
        for ((parent, part), &[_, driving]) in self.pairs().zip(joints) {
            let Some(joint) = world.impulse_joints.get_mut(driving, true) else { continue };
            let wanted = target.frame(parent.joint).rotation.inverse() * target.frame(part.joint).rotation;
            joint.data.set_local_frame1(world::pose((Vector::zeros(), wanted)));
            // rapier's own scaling knows only the two bodies, and not what hangs from them.
            let (stiffness, damping) =
                (part.inertia * frequency * frequency, part.inertia * (2.0 * frequency + DAMPING));
            for axis in ANGULAR_AXES {
                joint.data.set_motor_model(axis, MotorModel::ForceBased).set_motor(axis, 0.0, 0.0, stiffness, damping);
            }
        }
    }

    /// Each part but the first, after the one that it hangs from.
    fn pairs(&self) -> impl Iterator<Item = (&Part, &Part)> {
        self.parts.iter().filter_map(|part| Some((&self.parts[part.parent?], part)))
    }
}

fn placed(posed: &Posed<'_>, joint: usize) -> Placed {
    (posed.position(joint), posed.frame(joint).rotation)
}

/// With all of its channels, so that one which the pose leaves out fades to its rest.
fn moved(rig: &Rig, pose: &Pose, by: Vector) -> Pose {
    let whole = rig.completed(pose);
    if by == Vector::zeros() {
        return whole;
    }
    let mut posed = Posed::new(rig, &whole);
    posed.shift(rig.hips(), by);
    posed.pose(1.0)
}

/// The inputs are the base, the offset, whether it is active, how limp it is, and the simulated pose.
fn shown(rig: &Rig, call: &Call<'_>) -> Result<Pose, AgentError> {
    let base = moved(rig, &call.get(0)?, call.get::<[f64; 3]>(1)?.into());
    Ok(match if call.get(2)? { call.get::<f64>(3)? } else { 0.0 } {
        ..=0.0 => base,
        1.0.. => call.get(4)?,
        share => between(rig, [&base, &call.get(4)?], share),
    })
}

/// On the way from lying to standing, the legs would swing through the floor. So its lowest joint is no lower than theirs.
fn between(rig: &Rig, [base, simulated]: [&Pose; 2], share: f64) -> Pose {
    let lowest = |pose: &Pose| rig.positions(pose)[rig.hips()..].iter().map(|it| it[1]).fold(f64::MAX, f64::min);
    let mean = base.fade(simulated, share);
    moved(rig, &mean, Vector::y() * ((1.0 - share) * lowest(base) + share * lowest(simulated) - lowest(&mean)).max(0.0))
}
