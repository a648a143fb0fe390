//! The kinds of switch: which mode an argument has, and which arguments a mode holds for.

use crate::numeric::Bounds;

/// The factor for [`Switch::Magnitude`].
const MAGNITUDE: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Switch {
    /// −1, 0 or 1.
    Sign,
    /// −1 or 1, for a choice between branches that agree at zero.
    Corner,
    /// −1 or 1, where a smooth function is about to change quickly. It changes no value, and only shortens the step.
    Approach,
    /// Its argument itself, which holds until that has grown or shrunk by a large factor. It changes no value either, and keeps a
    /// step from passing over the place where a divisor is small.
    Magnitude,
    Round(Rounding),
    /// How many whole times its second argument, which is positive, goes into its first.
    Quotient,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    Floor,
    Nearest,
    TowardsZero,
}

impl Switch {
    pub(super) fn mode(self, x: f64, divisor: f64) -> f64 {
        match self {
            Self::Sign if x == 0.0 => 0.0,
            Self::Corner | Self::Approach if x == 0.0 => 1.0,
            Self::Sign | Self::Corner | Self::Approach => x.signum(),
            Self::Magnitude => x,
            Self::Round(Rounding::Floor) => x.floor(),
            Self::Round(Rounding::Nearest) => x.round(),
            Self::Round(Rounding::TowardsZero) => x.trunc(),
            Self::Quotient => {
                let rounded = (x / divisor).floor();
                rounded - f64::from(remainder(x, rounded, divisor) < 0.0)
            }
        }
    }

    /// The arguments that have this `mode`, give or take the ends. For a quotient, those are multiples of the divisor.
    pub(super) fn range(self, mode: f64) -> Bounds {
        let between = |below: f64, above: f64| Bounds::between(mode + below, mode + above);
        match self {
            Self::Sign | Self::Corner | Self::Approach => match mode {
                0.0 => Bounds::ZERO,
                _ => Bounds::between(0.0, mode * f64::INFINITY),
            },
            Self::Magnitude => Bounds::between(mode / MAGNITUDE, mode * MAGNITUDE),
            Self::Round(Rounding::Floor) | Self::Quotient => between(0.0, 1.0),
            Self::Round(Rounding::Nearest) => between(-0.5, 0.5),
            Self::Round(Rounding::TowardsZero) => between(-f64::from(mode <= 0.0), f64::from(mode >= 0.0)),
        }
    }

    /// How far `x` is inside the range of `mode`. Outside, that is negative.
    #[inline]
    pub(super) fn margin(self, mode: f64, x: f64, divisor: f64) -> f64 {
        if self.is_on_side(mode) {
            return mode * x;
        }
        let Bounds { low, high } = self.range(mode);
        match self {
            _ if x.is_nan() || mode.is_nan() => f64::NAN,
            Self::Quotient => remainder(x, low, divisor).min(-remainder(x, high, divisor)),
            _ => (x - low).min(high - x),
        }
    }

    /// Whether `mode` still holds at `x`, if it may overrun its range by `band`.
    #[inline]
    pub(super) fn holds(self, mode: f64, band: f64, x: f64, divisor: f64) -> bool {
        if self.is_on_side(mode) && mode * x > 0.0 {
            return true;
        }
        let own = self.mode(x, divisor);
        let is_in_band = || band == f64::INFINITY || self.margin(mode, x, divisor) >= -band;
        own == mode || (own.is_nan() && mode.is_nan()) || ((band > 0.0 || self == Self::Magnitude) && is_in_band())
    }

    /// Whether a mode says on which side of zero the argument is.
    #[inline]
    fn is_on_side(self, mode: f64) -> bool {
        matches!(self, Self::Sign | Self::Corner | Self::Approach) && mode != 0.0
    }

    /// Whether what depends on it can jump, and not only kink.
    pub(crate) fn jumps(self) -> bool {
        self != Self::Corner && !self.is_smooth()
    }

    /// Whether it changes no value.
    pub(crate) fn is_smooth(self) -> bool {
        matches!(self, Self::Approach | Self::Magnitude)
    }
}

/// `x − quotient · divisor`, rounded once.
#[inline]
pub(super) fn remainder(x: f64, quotient: f64, divisor: f64) -> f64 {
    (-quotient).mul_add(divisor, x)
}
