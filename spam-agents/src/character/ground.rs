//! Motion over the floor: along it, and about the upward axis.

use spam_core::Rotation;

use super::transform::{Vector, about, across, turned, twist, wrapped};

/// A turn about the upward axis through the origin, and then a shift along the floor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Ground {
    pub(super) shift: Vector,
    pub(super) heading: f64,
}

/// A root's position and rotation.
pub(super) type Root = (Vector, Rotation);

impl Ground {
    /// Where a root stands, and which way it faces. It has no heading in the rotation `facing`.
    pub(super) fn under((position, rotation): Root, facing: Rotation, up: Vector) -> Self {
        Self { shift: across(position, up), heading: twist(rotation * facing.inverse(), up) }
    }

    pub(super) fn carry(self, (position, rotation): Root, up: Vector) -> Root {
        if self.heading == 0.0 {
            return (position + self.shift, rotation);
        }
        let turn = about(up, self.heading);
        (turned(turn, position) + self.shift, turn * rotation)
    }

    pub(super) fn inverse(self, up: Vector) -> Self {
        Self { shift: -turned(about(up, -self.heading), self.shift), heading: -self.heading }
    }

    /// The step from here to `next`, as seen from here.
    pub(super) fn step_to(self, next: Self, up: Vector) -> Self {
        Self {
            shift: turned(about(up, -self.heading), next.shift - self.shift),
            heading: wrapped(next.heading - self.heading),
        }
    }

    /// This motion so many `times` in a row, along a line or a circle. It need not be a whole number.
    pub(super) fn repeated(self, times: f64, up: Vector) -> Self {
        if self.heading == 0.0 {
            return Self { shift: self.shift * times, heading: 0.0 };
        }
        let chord = libm::sin(times * self.heading / 2.0) / libm::sin(self.heading / 2.0);
        Self {
            shift: turned(about(up, (times - 1.0) * self.heading / 2.0), self.shift) * chord,
            heading: times * self.heading,
        }
    }
}
