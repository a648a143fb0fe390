//! The smooth functions of a tape, and its logic: their values, their slopes and their bounds.

use std::f64::consts::{FRAC_PI_2, LN_2, LN_10, PI, TAU};

use crate::numeric::Bounds;

/// Arithmetic on reals, on bounds or on expressions, so that each slope is written once.
pub(crate) trait Algebra {
    type Number: Copy;
    fn constant(&mut self, value: f64) -> Self::Number;
    fn unary(&mut self, function: Unary, x: Self::Number) -> Self::Number;
    fn binary(&mut self, function: Binary, x: Self::Number, y: Self::Number) -> Self::Number;
}

pub(crate) struct OnReals;
pub(super) struct OnBounds;

/// An argument outside the domain counts as on its edge. Whether it is too far outside is judged apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    /// A mode or a flag as a real.
    Real,
    Negate,
    Square,
    Sqrt,
    Cbrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Exp,
    Ln,
    Log2,
    Log10,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    /// With an exponent that is not a whole number, so the base has a domain.
    Root,
    /// Its branch cut must be kept out by a switch.
    Atan2,
    Hypot,
}

/// Functions of modes and flags. A flag is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Logic {
    Less,
    LessOrEqual,
    Equal,
    And,
    Or,
    /// Like `Less`, but NaN stays NaN.
    Below,
    Difference,
}

impl Unary {
    /// The functions that a formula calls by name.
    const NAMED: [Self; 18] = {
        use Unary::*;
        [Sqrt, Cbrt, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Exp, Ln, Log2, Log10]
    };

    pub(crate) fn named(name: &str) -> Option<Self> {
        let name = if name == "log" { "ln" } else { name };
        Self::NAMED.into_iter().find(|function| function.name() == name)
    }

    pub(super) fn name(self) -> &'static str {
        const NAMES: [&str; 21] = [
            "real", "-", "^", "sqrt", "cbrt", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
            "asinh", "acosh", "atanh", "exp", "ln", "log2", "log10",
        ];
        NAMES[self as usize]
    }

    pub(super) fn domain(self) -> Option<Bounds> {
        match self {
            Self::Sqrt | Self::Ln | Self::Log2 | Self::Log10 => Some(Bounds { low: 0.0, high: f64::INFINITY }),
            Self::Asin | Self::Acos | Self::Atanh => Some(Bounds { low: -1.0, high: 1.0 }),
            Self::Acosh => Some(Bounds { low: 1.0, high: f64::INFINITY }),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn apply(self, x: f64) -> f64 {
        let (positive, unit) = (|| at_least(x, 0.0), || x.clamp(-1.0, 1.0));
        match self {
            Self::Real => x,
            Self::Negate => -x,
            Self::Square => x * x,
            Self::Sqrt => positive().sqrt(),
            Self::Cbrt => libm::cbrt(x),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
            Self::Tan => libm::tan(x),
            Self::Asin => libm::asin(unit()),
            Self::Acos => libm::acos(unit()),
            Self::Atan => libm::atan(x),
            Self::Sinh => libm::sinh(x),
            Self::Cosh => libm::cosh(x),
            Self::Tanh => libm::tanh(x),
            Self::Asinh => libm::asinh(x),
            Self::Acosh => libm::acosh(at_least(x, 1.0)),
            Self::Atanh => libm::atanh(unit()),
            Self::Exp => libm::exp(x),
            Self::Ln => libm::log(positive()),
            Self::Log2 => libm::log2(positive()),
            Self::Log10 => libm::log10(positive()),
        }
    }

    fn enclose(self, x: Bounds) -> Bounds {
        let ends = x.map(|x| self.apply(x));
        let wave = |peak: f64| match x.width() < TAU {
            true => Bounds {
                low: if x.meets(peak + PI, TAU) { -1.0 } else { ends.low },
                high: if x.meets(peak, TAU) { 1.0 } else { ends.high },
            },
            false => Bounds { low: -1.0, high: 1.0 },
        };
        match self {
            Self::Square | Self::Cosh if x.contains(0.0) => Bounds { low: self.apply(0.0), ..ends },
            Self::Sin => wave(FRAC_PI_2),
            Self::Cos => wave(0.0),
            Self::Tan if x.meets(FRAC_PI_2, PI) => Bounds::ALL,
            _ => ends,
        }
    }

    /// Its derivative at `x`, where it has the value `y`.
    pub(super) fn slope<A: Algebra>(self, on: &mut A, x: A::Number, y: A::Number) -> A::Number {
        // `a + b z²`, and `a / z`.
        let quadratic = |on: &mut A, a: f64, b: f64, z| {
            let (a, b, square) = (on.constant(a), on.constant(b), on.unary(Self::Square, z));
            let term = on.binary(Binary::Multiply, b, square);
            on.binary(Binary::Add, a, term)
        };
        let over = |on: &mut A, a: f64, z| {
            let a = on.constant(a);
            on.binary(Binary::Divide, a, z)
        };
        let (numerator, denominator) = match self {
            Self::Real => return on.constant(1.0),
            Self::Negate => return on.constant(-1.0),
            Self::Square => return on.binary(Binary::Add, x, x),
            Self::Sin => return on.unary(Self::Cos, x),
            Self::Cos => {
                let sine = on.unary(Self::Sin, x);
                return on.unary(Self::Negate, sine);
            }
            Self::Tan => return quadratic(on, 1.0, 1.0, y),
            Self::Sinh => return on.unary(Self::Cosh, x),
            Self::Cosh => return on.unary(Self::Sinh, x),
            Self::Tanh => return quadratic(on, 1.0, -1.0, y),
            Self::Exp => return y,
            Self::Sqrt => (0.5, y),
            Self::Cbrt => (1.0 / 3.0, on.unary(Self::Square, y)),
            Self::Asin => (1.0, on.unary(Self::Cos, y)),
            Self::Acos => (-1.0, on.unary(Self::Sin, y)),
            Self::Atan => (1.0, quadratic(on, 1.0, 1.0, x)),
            Self::Asinh => (1.0, on.unary(Self::Cosh, y)),
            Self::Acosh => (1.0, on.unary(Self::Sinh, y)),
            Self::Atanh => (1.0, quadratic(on, 1.0, -1.0, x)),
            Self::Ln => (1.0, x),
            Self::Log2 => (1.0 / LN_2, x),
            Self::Log10 => (1.0 / LN_10, x),
        };
        over(on, numerator, denominator)
    }
}

impl Binary {
    pub(super) fn name(self) -> &'static str {
        ["+", "-", "*", "/", "^", "^", "atan2", "hypot"][self as usize]
    }

    #[inline]
    pub(super) fn apply(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x * y,
            Self::Divide => x / y,
            Self::Power if y == 2.0 => x * x,
            Self::Power => libm::pow(x, y),
            Self::Root => libm::pow(at_least(x, 0.0), y),
            Self::Atan2 => libm::atan2(x, y),
            Self::Hypot => libm::hypot(x, y),
        }
    }

    #[inline]
    fn enclose(self, x: Bounds, y: Bounds) -> Bounds {
        let corners = |x: Bounds, y: Bounds| x.map(|x| self.apply(x, y.low)).hull(x.map(|x| self.apply(x, y.high)));
        match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x * y,
            Self::Divide => x * y.reciprocal(),
            Self::Power if x.low < 0.0 && !y.is_point() => Bounds::ALL,
            Self::Power if x.low < 0.0 && x.high >= 0.0 && y.low < 0.0 => Bounds::ALL,
            Self::Power if x.contains(0.0) => corners(x, y).hull(corners(Bounds::ZERO, y)),
            Self::Power | Self::Root => corners(x, y),
            Self::Atan2 if y.low <= 0.0 && x.contains(0.0) => Bounds { low: -PI, high: PI },
            Self::Atan2 => corners(x, y),
            Self::Hypot => corners(x.abs(), y.abs()),
        }
    }

    /// Its derivative by the first or the second argument, where it has the value `z`.
    #[inline]
    pub(super) fn slope<A: Algebra>(self, on: &mut A, by_second: bool, [x, y, z]: [A::Number; 3]) -> A::Number {
        match (self, by_second) {
            (Self::Add, _) | (Self::Subtract, false) => on.constant(1.0),
            (Self::Subtract, true) => on.constant(-1.0),
            (Self::Multiply, false) => y,
            (Self::Multiply, true) => x,
            (Self::Divide, _) => {
                let numerator = if by_second { on.unary(Unary::Negate, z) } else { on.constant(1.0) };
                on.binary(Self::Divide, numerator, y)
            }
            (Self::Power | Self::Root, false) => {
                let one = on.constant(1.0);
                let exponent = on.binary(Self::Subtract, y, one);
                let power = on.binary(self, x, exponent);
                on.binary(Self::Multiply, y, power)
            }
            (Self::Power | Self::Root, true) => {
                let logarithm = on.unary(Unary::Ln, x);
                on.binary(Self::Multiply, z, logarithm)
            }
            (Self::Atan2, _) => {
                let [a, b] = [x, y].map(|it| on.unary(Unary::Square, it));
                let numerator = if by_second { on.unary(Unary::Negate, x) } else { y };
                let denominator = on.binary(Self::Add, a, b);
                on.binary(Self::Divide, numerator, denominator)
            }
            (Self::Hypot, _) => on.binary(Self::Divide, if by_second { y } else { x }, z),
        }
    }
}

impl Logic {
    pub(super) fn apply(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Below if x.is_nan() => x,
            Self::Less | Self::Below => (x < y).into(),
            Self::LessOrEqual => (x <= y).into(),
            Self::Equal => (x == y).into(),
            Self::And => x.min(y),
            Self::Or => x.max(y),
            Self::Difference => x - y,
        }
    }

    pub(super) fn enclose(self, x: Bounds, y: Bounds) -> Bounds {
        match self {
            _ if x.is_point() && y.is_point() => Bounds::point(self.apply(x.low, y.low)),
            Self::Difference => x - y,
            _ => Bounds { low: 0.0, high: 1.0 },
        }
    }
}

/// Unlike `f64::max`, this keeps a NaN.
#[inline]
fn at_least(x: f64, least: f64) -> f64 {
    if x < least { least } else { x }
}

impl Algebra for OnReals {
    type Number = f64;

    #[inline]
    fn constant(&mut self, value: f64) -> f64 {
        value
    }

    #[inline]
    fn unary(&mut self, function: Unary, x: f64) -> f64 {
        function.apply(x)
    }

    #[inline]
    fn binary(&mut self, function: Binary, x: f64, y: f64) -> f64 {
        function.apply(x, y)
    }
}

impl Algebra for OnBounds {
    type Number = Bounds;

    #[inline]
    fn constant(&mut self, value: f64) -> Bounds {
        Bounds::point(value)
    }

    fn unary(&mut self, function: Unary, x: Bounds) -> Bounds {
        function.enclose(x)
    }

    #[inline]
    fn binary(&mut self, function: Binary, x: Bounds, y: Bounds) -> Bounds {
        function.enclose(x, y)
    }
}
