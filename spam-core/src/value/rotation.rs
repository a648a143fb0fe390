//! Rotations in space.

use std::ops::Mul;

use nalgebra::{Quaternion, UnitQuaternion, Vector3};
use serde::{Deserialize, Serialize};

/// A right-handed rotation in space, as a unit quaternion.
///
/// `a * b` applies `b` first. A rotation made from a zero axis or a zero quaternion is not finite, so a run refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rotation([f64; 4]);

impl Rotation {
    /// No rotation.
    pub const IDENTITY: Self = Self([1.0, 0.0, 0.0, 0.0]);

    /// By `angle` radians about `axis`, which may have any length.
    pub fn about(axis: [f64; 3], angle: f64) -> Self {
        let (sine, cosine) = libm::sincos(angle / 2.0);
        Self::of(Quaternion::from_parts(cosine, Vector3::from(axis).normalize() * sine))
    }

    /// From a quaternion of any length.
    pub fn from_wxyz([w, x, y, z]: [f64; 4]) -> Self {
        Self::of(Quaternion::new(w, x, y, z).normalize())
    }

    /// The quaternion's components.
    pub fn wxyz(&self) -> &[f64; 4] {
        &self.0
    }

    /// The rotation that undoes this one.
    pub fn inverse(self) -> Self {
        Self::of(self.quaternion().conjugate())
    }

    /// The angle turned, the short way: from 0 to π.
    pub fn angle(self) -> f64 {
        self.log().norm()
    }

    /// The unit axis of the short way; the x axis if nothing turns.
    pub fn axis(self) -> [f64; 3] {
        self.log().try_normalize(0.0).unwrap_or(Vector3::x()).into()
    }

    /// Turns a vector.
    pub fn apply(self, vector: [f64; 3]) -> [f64; 3] {
        (UnitQuaternion::new_unchecked(self.quaternion()) * Vector3::from(vector)).into()
    }

    /// The shortest rotation vector (axis times angle) from here to `other`, in this rotation's own frame.
    pub(crate) fn way_to(self, other: Self) -> Vector3<f64> {
        (self.inverse() * other).log()
    }

    /// The inverse of [`way_to`](Self::way_to).
    pub(crate) fn turned(self, way: Vector3<f64>) -> Self {
        let angle = way.norm();
        if angle == 0.0 { self } else { self * Self::about(way.into(), angle) }
    }

    fn log(self) -> Vector3<f64> {
        let quaternion = self.quaternion();
        let sine = quaternion.imag().norm();
        if sine == 0.0 {
            return Vector3::zeros();
        }
        quaternion.imag() * (2.0 * libm::atan2(sine, quaternion.w.abs()) / sine).copysign(quaternion.w)
    }

    fn quaternion(self) -> Quaternion<f64> {
        let [w, x, y, z] = self.0;
        Quaternion::new(w, x, y, z)
    }

    fn of(quaternion: Quaternion<f64>) -> Self {
        Self([quaternion.w, quaternion.i, quaternion.j, quaternion.k])
    }
}

impl Default for Rotation {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl Mul for Rotation {
    type Output = Self;
    fn mul(self, first: Self) -> Self {
        Self::of(self.quaternion() * first.quaternion())
    }
}
