//! Interpolating and extrapolating values.

use super::Value;

/// The real `fraction` of the way along a straight line.
#[inline(always)]
pub(crate) fn lerp(from: f64, to: f64, fraction: f64) -> f64 {
    from + fraction * (to - from)
}

impl Value {
    /// The value `fraction` of the way to `other`: along a straight line, or for rotations along
    /// the short arc. A value that is not [continuous](super::Type::is_continuous) holds until 1.
    #[inline]
    pub fn lerp(&self, other: &Self, fraction: f64) -> Self {
        match (self, other) {
            (Self::Real(from), Self::Real(to)) if fraction != 0.0 && fraction != 1.0 => {
                Self::Real(lerp(*from, *to, fraction))
            }
            _ => self.lerp_any(other, fraction),
        }
    }

    /// Becomes the value `fraction` of the way from `first` to `last`, which is neither of its ends.
    #[inline(always)]
    pub(crate) fn set_between(&mut self, first: &Self, last: &Self, fraction: f64) {
        match (self, first, last) {
            (Self::Real(own), &Self::Real(first), &Self::Real(last)) => *own = lerp(first, last, fraction),
            (own, ..) => *own = first.lerp(last, fraction),
        }
    }

    fn lerp_any(&self, other: &Self, fraction: f64) -> Self {
        match fraction {
            0.0 => self.clone(),
            1.0 => other.clone(),
            _ => match (self, other) {
                (Self::Pose(from), Self::Pose(to)) if from.channels() != to.channels() => {
                    Self::Pose(from.fade(to, fraction))
                }
                _ => self.shifted([(other, fraction)]),
            },
        }
    }

    /// This value plus `Σ weight · (other − self)`. For rotations, a difference is the rotation vector from this one.
    ///
    /// Written in differences, interpolation between equal values is exact.
    pub fn shifted<'a>(&self, others: impl IntoIterator<Item = (&'a Self, f64)>) -> Self {
        let others = others.into_iter();
        match self {
            Self::Real(base) => {
                let shift = |(other, weight): (&Self, f64)| Some(weight * (other.components().first()? - base));
                Self::Real(base + others.filter_map(shift).sum::<f64>())
            }
            Self::Vector(_) | Self::Matrix(_) => {
                let mut sum = self.clone();
                for (other, weight) in others {
                    let pairs = self.components().iter().zip(other.components());
                    for (sum, (base, other)) in sum.components_mut().iter_mut().zip(pairs) {
                        *sum += weight * (other - base);
                    }
                }
                sum
            }
            Self::Rotation(base) => {
                let way = |(other, weight): (&Self, f64)| Some(base.way_to(other.get()?) * weight);
                Self::Rotation(base.turned(others.filter_map(way).sum()))
            }
            Self::Pose(base) => {
                let pose = |(other, weight): (&'a Self, f64)| {
                    if let Self::Pose(pose) = other { Some((pose, weight)) } else { None }
                };
                Self::Pose(base.shifted(others.filter_map(pose)))
            }
            _ => self.clone(),
        }
    }
}
