//! Where a joint is, in its parent's frame and in the world.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use nalgebra::{Matrix3, Vector3};
use serde::Deserialize;
use spam_core::{Property, Rotation};

pub(crate) type Vector = Vector3<f64>;

/// The axis that points up in a file. In a scene, that is y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Up {
    X,
    #[default]
    Y,
    Z,
}

/// A joint in its parent's frame: scaled, then turned, then moved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Local {
    pub(crate) position: Vector,
    pub(crate) rotation: Rotation,
    pub(crate) scale: Vector,
}

/// A joint in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct JointTransform {
    pub(crate) position: Vector,
    pub(crate) rotation: Rotation,
    /// The rotation together with all scaling, which can shear.
    pub(crate) axes: Matrix3<f64>,
}

impl Up {
    /// What turns it to y.
    pub(super) fn to_y(self) -> Rotation {
        match self {
            Self::X => Rotation::about([0.0, 0.0, 1.0], FRAC_PI_2),
            Self::Y => Rotation::IDENTITY,
            Self::Z => Rotation::about([1.0, 0.0, 0.0], -FRAC_PI_2),
        }
    }
}

impl Local {
    pub(crate) fn at(position: Vector) -> Self {
        Self { position, rotation: Rotation::IDENTITY, scale: Vector::repeat(1.0) }
    }

    /// As a pose's channel has it.
    pub(super) fn get(&self, property: Property) -> [f64; 4] {
        match property {
            Property::Rotation => *self.rotation.wxyz(),
            Property::Position => padded(self.position),
            Property::Scale => padded(self.scale),
        }
    }

    #[inline]
    pub(super) fn set(&mut self, property: Property, value: [f64; 4], is_additive: bool) {
        match (property, is_additive) {
            (Property::Rotation, false) => self.rotation = Rotation::from_unit(value),
            (Property::Rotation, true) => self.rotation = self.rotation * Rotation::from_unit(value),
            (Property::Position, false) => self.position = xyz(value),
            (Property::Position, true) => self.position += xyz(value),
            (Property::Scale, false) => self.scale = xyz(value),
            (Property::Scale, true) => self.scale += xyz(value),
        }
    }

    #[inline]
    fn axes(&self) -> Matrix3<f64> {
        let ([w, x, y, z], [a, b, c]) = (*self.rotation.wxyz(), self.scale.into());
        let columns = [
            [(1.0 - 2.0 * (y * y + z * z)) * a, 2.0 * (x * y + w * z) * a, 2.0 * (x * z - w * y) * a],
            [2.0 * (x * y - w * z) * b, (1.0 - 2.0 * (x * x + z * z)) * b, 2.0 * (y * z + w * x) * b],
            [2.0 * (x * z + w * y) * c, 2.0 * (y * z - w * x) * c, (1.0 - 2.0 * (x * x + y * y)) * c],
        ];
        columns.into()
    }
}

impl JointTransform {
    pub(crate) fn of(local: &Local) -> Self {
        Self { position: local.position, rotation: local.rotation, axes: local.axes() }
    }

    /// The frame of a child.
    #[inline]
    pub(crate) fn then(&self, child: &Local) -> Self {
        let ([a, b, c], [x, y, z]): ([[f64; 3]; 3], [[f64; 3]; 3]) = (self.axes.into(), child.axes().into());
        let through = |[x, y, z]: [f64; 3]| {
            [a[0] * x + b[0] * y + c[0] * z, a[1] * x + b[1] * y + c[1] * z, a[2] * x + b[2] * y + c[2] * z]
        };
        Self {
            position: self.position + Vector::from(through(child.position.into())),
            rotation: self.rotation * child.rotation,
            axes: [through(x), through(y), through(z)].into(),
        }
    }

    /// A vector of the world in this frame.
    pub(crate) fn inward(&self, vector: Vector) -> Vector {
        self.axes.try_inverse().map_or(Vector::zeros(), |inverse| inverse * vector)
    }
}

#[inline]
pub(super) fn xyz([x, y, z, _]: [f64; 4]) -> Vector {
    Vector::new(x, y, z)
}

pub(super) fn padded(vector: Vector) -> [f64; 4] {
    vector.push(0.0).into()
}

#[inline]
pub(crate) fn turned(rotation: Rotation, vector: Vector) -> Vector {
    rotation.apply(vector.into()).into()
}

pub(crate) fn about(axis: Vector, angle: f64) -> Rotation {
    Rotation::about(axis.into(), angle)
}

/// How far a rotation turns about a unit `axis`, from −π to π: the twist of its swing and twist.
pub(crate) fn twist(rotation: Rotation, axis: Vector) -> f64 {
    let [w, x, y, z] = *rotation.wxyz();
    wrapped(2.0 * libm::atan2(Vector::new(x, y, z).dot(&axis), w))
}

/// The same angle, from −π to π.
pub(super) fn wrapped(angle: f64) -> f64 {
    if angle.abs() <= PI { angle } else { angle - TAU * (angle / TAU).round() }
}

/// A vector without its part along a unit `axis`.
pub(crate) fn across(vector: Vector, axis: Vector) -> Vector {
    vector - axis * vector.dot(&axis)
}
