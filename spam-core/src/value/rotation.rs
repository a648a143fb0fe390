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

    /// From a quaternion that is known to have length 1, bit for bit.
    #[inline]
    pub fn from_unit(wxyz: [f64; 4]) -> Self {
        Self(wxyz)
    }

    /// The shortest rotation that turns the direction `from` into the direction `to`. For opposite ones it is half a turn about
    /// an axis across them, and if either is zero it is not a rotation.
    #[doc(alias = "from_to", alias = "shortest arc")]
    pub fn between(from: [f64; 3], to: [f64; 3]) -> Self {
        let direction = |vector: [f64; 3]| {
            Some(Vector3::from(vector)).filter(|it| it.amax() != 0.0).map(|it| (it / it.amax()).normalize())
        };
        let Some((from, to)) = direction(from).zip(direction(to)) else { return Self::IDENTITY };
        // The sum and the difference keep their digits where the directions are nearly opposite, and nearly the same.
        let (sum, difference) = (from + to, to - from);
        let axis = from.cross(if sum.norm() < 1.0 { &sum } else { &difference }).try_normalize(0.0);
        let axis = axis.unwrap_or_else(|| from.cross(&Vector3::ith(from.iamin(), 1.0)).normalize());
        Self::of(Quaternion::from_parts(sum.norm(), axis * difference.norm()).normalize())
    }

    /// By the length of a `vector`, about its direction.
    pub fn from_vector(vector: [f64; 3]) -> Self {
        Self::IDENTITY.turned(vector.into())
    }

    /// Its axis times its angle, the short way.
    pub fn to_vector(self) -> [f64; 3] {
        self.log().into()
    }

    /// The rotation this `fraction` of the short way to another.
    pub fn slerp(self, other: Self, fraction: f64) -> Self {
        self.turned(self.way_to(other) * fraction)
    }

    /// The Karcher mean of rotations whose weights add up to 1: that from which their weighted rotation vectors sum to zero.
    /// The search starts at the last, which should be the heaviest.
    pub fn mean(terms: impl ExactSizeIterator<Item = (Self, f64)> + Clone) -> Self {
        let mut mean = terms.clone().last().map_or(Self::IDENTITY, |(last, _)| last);
        for _ in 0..64 {
            let drift: Vector3<f64> = terms.clone().map(|(rotation, weight)| mean.way_to(rotation) * weight).sum();
            mean = mean.turned(drift);
            if terms.len() == 2 || drift.norm() < 1e-15 {
                break;
            }
        }
        mean
    }

    /// Rotations with their weights and their ranks. Each rank turns further, in the frame that the lower ones have led to.
    /// Within a rank there is no order, so the rotation vectors add.
    pub(crate) fn sum<R: PartialOrd>(terms: &mut [(Self, f64, R)]) -> Self {
        terms.sort_by(|a, b| a.2.partial_cmp(&b.2).unwrap_or(std::cmp::Ordering::Equal));
        let of_rank = |terms: &[(Self, f64, R)]| match terms {
            [(lone, 1.0, _)] => *lone,
            _ => Self::IDENTITY.turned(terms.iter().map(|(rotation, weight, _)| rotation.log() * *weight).sum()),
        };
        terms.chunk_by(|a, b| a.2 == b.2).map(of_rank).reduce(Mul::mul).unwrap_or_default()
    }

    /// The quaternion's components.
    #[inline]
    pub fn wxyz(&self) -> &[f64; 4] {
        &self.0
    }

    /// The rotation that undoes this one.
    #[inline]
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
    #[inline]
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

    #[inline]
    fn quaternion(self) -> Quaternion<f64> {
        let [w, x, y, z] = self.0;
        Quaternion::new(w, x, y, z)
    }

    #[inline]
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
    #[inline]
    fn mul(self, first: Self) -> Self {
        Self::of(self.quaternion() * first.quaternion())
    }
}
