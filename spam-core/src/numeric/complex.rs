//! Complex numbers, as the sparse factorisation takes them.

use std::fmt;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use rsparse::data::{Numeric, One, Zero};

/// They are ordered by their real parts, which serves to compare magnitudes.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct Complex {
    pub(crate) re: f64,
    pub(crate) im: f64,
}

impl Complex {
    pub(crate) const fn new(re: f64, im: f64) -> Self {
        Self { re, im }
    }

    #[inline]
    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self::new(self.re * factor, self.im * factor)
    }
}

impl From<f64> for Complex {
    fn from(re: f64) -> Self {
        Self::new(re, 0.0)
    }
}

macro_rules! operator {
    ($operator:ident::$method:ident, $assigning:ident::$assign:ident, |$a:ident, $b:ident| $result:expr) => {
        impl $operator for Complex {
            type Output = Self;
            #[inline]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $result
            }
        }

        impl $assigning for Complex {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}

operator!(Add::add, AddAssign::add_assign, |a, b| Complex::new(a.re + b.re, a.im + b.im));
operator!(Sub::sub, SubAssign::sub_assign, |a, b| Complex::new(a.re - b.re, a.im - b.im));
operator!(Mul::mul, MulAssign::mul_assign, |a, b| Complex::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re));
operator!(Div::div, DivAssign::div_assign, |a, b| {
    Complex::new(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im).scaled(1.0 / (b.re * b.re + b.im * b.im))
});

impl Neg for Complex {
    type Output = Self;
    fn neg(self) -> Self {
        self.scaled(-1.0)
    }
}

impl std::iter::Sum for Complex {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Self::add)
    }
}

impl fmt::Display for Complex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:+}i", self.re, self.im)
    }
}

impl Zero for Complex {
    fn zero() -> Self {
        0.0.into()
    }
}

impl One for Complex {
    fn one() -> Self {
        1.0.into()
    }
}

impl Numeric<Self> for Complex {
    /// The sum of the parts' magnitudes, which is as good for choosing a pivot.
    fn abs(self) -> Self {
        (self.re.abs() + self.im.abs()).into()
    }

    fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    fn powf(self, exponent: f64) -> Self {
        let (sine, cosine) = libm::sincos(exponent * libm::atan2(self.im, self.re));
        Self::new(cosine, sine).scaled(libm::pow(libm::hypot(self.re, self.im), exponent))
    }

    fn sqrt(self) -> Self {
        self.powf(0.5)
    }
}
