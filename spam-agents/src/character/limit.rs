//! How far a joint can turn.

use std::f64::consts::PI;

use serde::Deserialize;
use spam_core::Rotation;

use super::transform::{Vector, about, twist, wrapped};

/// How far a joint can turn from its rest, in radians. Inverse kinematics and ragdolls keep to it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub enum Limit {
    /// About one axis alone, as a knee does.
    Hinge {
        /// In the joint's own frame.
        axis: [f64; 3],
        /// The least angle, from −π on.
        from: f64,
        /// The greatest, up to π.
        to: f64,
    },
    /// About any axis, as a shoulder does.
    Ball {
        /// How far its bone can lean.
        swing: f64,
        /// How far it can turn about that bone, either way.
        twist: f64,
    },
}

impl Limit {
    pub(super) fn fault(&self) -> Option<&'static str> {
        match *self {
            Self::Hinge { axis, .. } if Vector::from(axis).try_normalize(0.0).is_none() => {
                Some("its axis cannot be zero")
            }
            Self::Hinge { from, to, .. } if !(-PI <= from && from <= to && to <= PI) => {
                Some("`from` and `to` must be in order, and in radians from -pi to pi")
            }
            Self::Ball { swing, twist } if ![swing, twist].iter().all(|it| (0.0..=PI).contains(it)) => {
                Some("`swing` and `twist` must be in radians from 0 to pi")
            }
            _ => None,
        }
    }

    /// The unit axis of a hinge.
    pub(crate) fn hinge_axis(&self) -> Option<Vector> {
        if let Self::Hinge { axis, .. } = *self { Some(Vector::from(axis).normalize()) } else { None }
    }

    /// The nearest `turn` from rest that it allows, for a bone in this unit direction.
    pub(super) fn clamp(&self, turn: Rotation, bone: Vector) -> Rotation {
        match *self {
            Self::Hinge { axis, from, to } => {
                let (axis, middle) = (Vector::from(axis).normalize(), (from + to) / 2.0);
                about(axis, (middle + wrapped(twist(turn, axis) - middle)).clamp(from, to))
            }
            Self::Ball { swing: most_swing, twist: most_twist } => {
                let angle = twist(turn, bone);
                let swing = turn * about(bone, -angle);
                Rotation::about(swing.axis(), swing.angle().min(most_swing))
                    * about(bone, angle.clamp(-most_twist, most_twist))
            }
        }
    }
}
