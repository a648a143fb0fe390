//! A limb of two bones, by the law of cosines.

use spam_core::{AgentError, Rotation};

use crate::character::posed::Posed;
use crate::character::rig::Rig;
use crate::character::transform::{Vector, about, across, turned};

/// A limb whose bones make an angle with a smaller sine is straight, and shows no plane to bend in.
const STRAIGHT: f64 = 1e-4;

/// Its upper joint, its middle one and its end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limb(pub(crate) [usize; 3]);

impl Limb {
    pub(super) fn new(rig: &Rig, joints @ [upper, middle, end]: [usize; 3], path: &str) -> Result<Self, AgentError> {
        let is_bone = |top: usize, bottom: usize| {
            let [from, to] = [top, bottom].map(|joint| rig.frame(rig.rest(), joint).position);
            rig.upwards(bottom).any(|joint| joint == top) && from != to
        };
        let cause = "a limb needs three joints, each below the one before and apart from it";
        if is_bone(upper, middle) && is_bone(middle, end) {
            Ok(Self(joints))
        } else {
            Err(AgentError::parameter(path, cause))
        }
    }

    pub(crate) fn ending_in(rig: &Rig, end: usize, path: &str) -> Result<Self, AgentError> {
        let above = |steps| rig.upwards(end).nth(steps).unwrap_or(end);
        Self::new(rig, [above(2), above(1), end], path)
    }

    /// Its length when it is straight.
    pub(crate) fn length(&self, posed: &Posed<'_>) -> f64 {
        let [upper, middle, end] = self.0.map(|joint| posed.position(joint));
        (middle - upper).norm() + (end - middle).norm()
    }

    /// Bends the middle joint to the target's distance, swings the limb there, and turns it about that line towards the `pole`.
    /// It points at a target that is out of reach.
    pub(crate) fn reach(&self, posed: &mut Posed<'_>, target: Vector, pole: Option<Vector>) {
        let [upper, middle, end] = self.0;
        let (top, wanted) = (posed.position(upper), target - posed.position(upper));
        let (first, second) = (posed.position(middle) - top, posed.position(end) - posed.position(middle));
        let (Some(direction), product) = (first.try_normalize(0.0), first.norm() * second.norm()) else { return };
        if product == 0.0 {
            return;
        }
        let normal = first.cross(&second);
        let axis =
            normal.try_normalize(STRAIGHT * product).unwrap_or_else(|| self.axis_when_straight(posed, direction));
        let bend = libm::atan2(normal.dot(&axis), first.dot(&second));
        let cosine = (wanted.norm_squared() - first.norm_squared() - second.norm_squared()) / (2.0 * product);
        // Rounding may have left a straight limb slightly out of the plane that was chosen for it.
        let flatten = Rotation::between(second.into(), across(second, axis).into());
        posed.turn(middle, about(axis, libm::acos(cosine.clamp(-1.0, 1.0)) - bend) * flatten);
        let swing = Rotation::between((posed.position(end) - top).into(), wanted.into());
        posed.turn(upper, swing);
        if let Some((pole, line)) = pole.zip(wanted.try_normalize(0.0)) {
            let (knee, pole) = (line.cross(&turned(swing, axis)), across(pole - top, line));
            posed.turn(upper, about(line, libm::atan2(knee.cross(&pole).dot(&line), knee.dot(&pole))));
        }
    }

    /// The axis of the middle joint's hinge, on the side on which it bends further. With none, a knee points where its foot does.
    fn axis_when_straight(&self, posed: &Posed<'_>, direction: Vector) -> Vector {
        let [_, middle, end] = self.0;
        let hinge = posed.rig.limit(middle).and_then(|limit| match *limit {
            crate::character::Limit::Hinge { axis, from, to } => Some(Vector::from(axis) * (from + to).signum()),
            _ => None,
        });
        let hinge = hinge.map(|axis| across(turned(posed.frame(middle).rotation, axis), direction));
        let toes =
            posed.rig.children(end).next().map(|toe| (posed.position(toe) - posed.position(end)).cross(&direction));
        let any = || Vector::ith(direction.iamin(), 1.0).cross(&direction).normalize();
        hinge.into_iter().chain(toes).find_map(|axis| axis.try_normalize(1e-9)).unwrap_or_else(any)
    }
}
