//! A chain of any length, within its joints' limits.
//!
//! Damped least squares spreads the turn over all the joints. Cyclic coordinate descent then finishes where limits have stalled that.

use nalgebra::Matrix3;
use spam_core::Rotation;

use crate::character::posed::Posed;
use crate::character::transform::{Vector, about, across, turned};

/// The end is there once it is this share of the chain's length from the target.
const TOLERANCE: f64 = 1e-11;
const DAMPED_STEPS: usize = 60;
const SWEEPS: usize = 40;
/// The bends from which it tries, until it gets there. A straight chain cannot shorten by small turns, and limits can trap one.
const BENDS: [f64; 5] = [0.0, 0.4, -0.4, 1.2, -1.2];

struct Chain<'a> {
    joints: &'a [usize],
    end: usize,
    target: Vector,
    length: f64,
}

pub(super) fn reach(posed: &mut Posed<'_>, joints: &[usize], end: usize, target: Vector) {
    let (chain, base) = (Chain::new(posed, joints, end, target), posed.clone());
    let length = chain.length;
    let unreachable = ((target - base.position(joints[0])).norm() - length).max(0.0);
    let mut best = f64::INFINITY;
    for bend in BENDS {
        let mut tried = base.clone();
        joints.iter().for_each(|&joint| chain.bend(&mut tried, joint, bend));
        chain.solve(&mut tried);
        // A later try must be clearly better, or the pose would flicker between equally good ones.
        if chain.miss(&tried) < best - 1e-3 * length {
            (best, *posed) = (chain.miss(&tried), tried);
        }
        if best <= unreachable + 1e-3 * length {
            break;
        }
    }
}

/// Brings a chain that was solved with no regard to its limits within them, and as near to the target as they allow.
pub(super) fn keep_limits(posed: &mut Posed<'_>, joints: &[usize], end: usize, target: Vector) {
    let chain = Chain::new(posed, joints, end, target);
    let unlimited = chain.miss(posed);
    joints.iter().for_each(|&joint| posed.clamp(joint));
    if chain.miss(posed) > unlimited + TOLERANCE * chain.length {
        chain.solve(posed);
    }
}

impl<'j> Chain<'j> {
    fn new(posed: &Posed<'_>, joints: &'j [usize], end: usize, target: Vector) -> Self {
        let bones = joints.iter().zip(joints.iter().skip(1).chain([&end]));
        let length = bones.map(|(&top, &next)| (posed.position(next) - posed.position(top)).norm()).sum();
        Self { joints, end, target, length }
    }

    fn miss(&self, posed: &Posed<'_>) -> f64 {
        (self.target - posed.position(self.end)).norm()
    }

    fn hinge(&self, posed: &Posed<'_>, joint: usize) -> Option<Vector> {
        Some(turned(posed.frame(joint).rotation, posed.rig.limit(joint)?.hinge_axis()?))
    }

    fn bend(&self, posed: &mut Posed<'_>, joint: usize, angle: f64) {
        let bone = turned(posed.frame(joint).rotation, posed.rig.bone(joint));
        let axis = self.hinge(posed, joint).unwrap_or_else(|| Vector::ith(bone.iamin(), 1.0).cross(&bone));
        posed.turn(joint, about(axis, angle));
        posed.clamp(joint);
    }

    fn solve(&self, posed: &mut Posed<'_>) {
        let is_there = |posed: &Posed<'_>| self.miss(posed) <= TOLERANCE * self.length;
        let mut damping = 1.0;
        for _ in 0..DAMPED_STEPS {
            if is_there(posed) {
                return;
            }
            // A joint that its limit holds back is left out of a second try, so that the others make up for it.
            let (mut tried, held) = self.damped_step(posed, damping, &[]);
            if !held.is_empty() {
                let (other, _) = self.damped_step(posed, damping, &held);
                tried = if self.miss(&other) < self.miss(&tried) { other } else { tried };
            }
            match self.miss(&tried) < self.miss(posed) {
                true => (*posed, damping) = (tried, damping / 2.0),
                false => damping *= 8.0,
            }
        }
        for _ in (0..SWEEPS).take_while(|_| self.length > 0.0) {
            let mut tried = posed.clone();
            self.joints.iter().rev().for_each(|&joint| self.aim(&mut tried, joint));
            if is_there(posed) || self.miss(&tried) >= self.miss(posed) {
                return;
            }
            *posed = tried;
        }
    }

    /// Gives the joints that have met their limits too.
    fn damped_step<'a>(&self, posed: &Posed<'a>, damping: f64, left_out: &[usize]) -> (Posed<'a>, Vec<usize>) {
        let (end, free) =
            (posed.position(self.end), self.joints.iter().copied().filter(|joint| !left_out.contains(joint)));
        // By joint: how the end moves with its angular velocity.
        let jacobian = |joint: usize| {
            let allowed = self.hinge(posed, joint).map_or(Matrix3::identity(), |axis| axis * axis.transpose());
            (posed.position(joint) - end).cross_matrix() * allowed
        };
        let stiffness: Matrix3<f64> = free.clone().map(jacobian).map(|it| it * it.transpose()).sum();
        let damped = stiffness + Matrix3::identity() * (damping * self.miss(posed) * self.length);
        let pull = damped.try_inverse().map_or(Vector::zeros(), |inverse| inverse * (self.target - end));
        let (mut next, mut held) = (posed.clone(), Vec::new());
        for joint in free.clone().rev() {
            next.turn(joint, Rotation::from_vector((jacobian(joint).transpose() * pull).into()));
            let unlimited = next.frame(joint).rotation;
            next.clamp(joint);
            held.extend(((unlimited.inverse() * next.frame(joint).rotation).angle() > 1e-12).then_some(joint));
        }
        (next, held)
    }

    /// Turns one joint so that the end comes as near as it can.
    fn aim(&self, posed: &mut Posed<'_>, joint: usize) {
        let [from, to] = [posed.position(self.end), self.target].map(|point| point - posed.position(joint));
        let turn = match self.hinge(posed, joint) {
            Some(axis) => about(axis, libm::atan2(from.cross(&to).dot(&axis), across(from, axis).dot(&to))),
            None => Rotation::between(from.into(), to.into()),
        };
        posed.turn(joint, turn);
        posed.clamp(joint);
    }
}
