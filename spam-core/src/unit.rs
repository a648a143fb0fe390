//! Units, and converting between those of one dimension.

use std::f64::consts::{PI, TAU};

use crate::error::AgentError;
use crate::tape::{Binary, Expr, Expressions};
use crate::transformer::{Call, Transformer};
use crate::value::{Type, Value};

/// The powers of metre, kilogram, second, ampere, kelvin, mole, candela and radian.
/// An angle counts as a dimension, so that hertz is never taken for radians per second.
type Dimension = [i32; 8];

/// Each symbol as a factor and a unit that is known before it, and whether it takes prefixes.
const SYMBOLS: &[(&str, f64, &str, bool)] = &[
    ("g", 1e-3, "kg", true),
    ("Hz", 1.0, "1/s", true),
    ("N", 1.0, "kg*m/s^2", true),
    ("Pa", 1.0, "N/m^2", true),
    ("J", 1.0, "N*m", true),
    ("Nm", 1.0, "N*m", true),
    ("W", 1.0, "J/s", true),
    ("Wh", 3600.0, "J", true),
    ("C", 1.0, "A*s", true),
    ("Ah", 3600.0, "C", true),
    ("V", 1.0, "W/A", true),
    ("Ohm ohm Ω Ω", 1.0, "V/A", true),
    ("S", 1.0, "A/V", true),
    ("F", 1.0, "C/V", true),
    ("Wb", 1.0, "V*s", true),
    ("T", 1.0, "Wb/m^2", true),
    ("H", 1.0, "Wb/A", true),
    ("L l", 1e-3, "m^3", true),
    ("bar", 1e5, "Pa", true),
    ("min", 60.0, "s", false),
    ("h", 3600.0, "s", false),
    ("d", 86_400.0, "s", false),
    ("t", 1e3, "kg", false),
    ("deg °", PI / 180.0, "rad", false),
    ("rev", TAU, "rad", false),
    ("rpm", TAU / 60.0, "rad/s", false),
    ("°C degC ℃", 1.0, "K", false),
    ("°F degF ℉", 5.0 / 9.0, "K", false),
    ("°R degR", 5.0 / 9.0, "K", false),
    ("%", 0.01, "1", false),
    ("ppm", 1e-6, "1", false),
    ("in", 0.0254, "m", false),
    ("ft", 0.3048, "m", false),
    ("mi", 1609.344, "m", false),
    ("mph", 0.44704, "m/s", false),
    ("kn", 1852.0 / 3600.0, "m/s", false),
    ("lb", 0.453_592_37, "kg", false),
    ("lbf", 4.448_221_615_260_5, "N", false),
    ("psi", 1.0, "lbf/in^2", false),
    ("atm", 101_325.0, "Pa", false),
];

const BASE: [&str; 8] = ["m", "kg", "s", "A", "K", "mol", "cd", "rad"];

#[rustfmt::skip]
const PREFIXES: [(&str, f64); 14] = [
    ("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3), ("h", 1e2), ("da", 1e1), ("d", 1e-1), ("c", 1e-2), ("m", 1e-3),
    ("u", 1e-6), ("µ", 1e-6), ("μ", 1e-6), ("n", 1e-9), ("p", 1e-12),
];

#[derive(Clone, Copy, Debug, PartialEq)]
struct Unit {
    factor: f64,
    dimension: Dimension,
}

impl Unit {
    const ONE: Self = Self { factor: 1.0, dimension: [0; 8] };

    fn times(self, other: Self, power: i8) -> Self {
        let size = libm::pow(other.factor, f64::from(power).abs());
        let dimension = std::array::from_fn(|base| {
            self.dimension[base].saturating_add(other.dimension[base].saturating_mul(power.into()))
        });
        Self { factor: if power < 0 { self.factor / size } else { self.factor * size }, dimension }
    }

    fn symbol(name: &str, prefixed: bool) -> Option<Self> {
        if let Some(base) = BASE.iter().position(|&base| base == name).filter(|_| !(prefixed && name == "kg")) {
            return Some(Self { factor: 1.0, dimension: std::array::from_fn(|other| (other == base).into()) });
        }
        let is_it = |names: &str| names.split(' ').any(|known| known == name);
        if let Some((_, factor, of, _)) =
            SYMBOLS.iter().find(|(names, .., prefixes)| is_it(names) && (*prefixes || !prefixed))
        {
            return Self::parse(of).map(|unit| Self { factor: factor * unit.factor, ..unit });
        }
        PREFIXES.iter().filter(|_| !prefixed).find_map(|(prefix, factor)| {
            Self::symbol(name.strip_prefix(prefix)?, true).map(|unit| Self { factor: factor * unit.factor, ..unit })
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.replace('²', "2").replace('³', "3").replace('¹', "1").replace('⁻', "-");
        let mut rest = Some(text.as_str()).filter(|text| text.len() < 200)?;
        Self::product(&mut rest).filter(|unit| rest.is_empty() && unit.factor.is_normal())
    }

    /// Factors from left to right, joined by `*`, `.`, `·`, a space or `/`.
    fn product(rest: &mut &str) -> Option<Self> {
        let (mut unit, mut sign) = (Self::ONE, 1);
        loop {
            *rest = rest.trim_start();
            let factor = if let Some(inside) = rest.strip_prefix('(') {
                *rest = inside;
                let factor = Self::product(rest)?;
                *rest = rest.strip_prefix(')')?;
                factor
            } else if let Some(after) = rest.strip_prefix('1') {
                *rest = after;
                Self::ONE
            } else {
                Self::symbol(take(rest, |c| c.is_alphabetic() || "°%℃℉".contains(c)), false)?
            };
            let has_caret = !take(rest, |c| c == '^').is_empty();
            let power = take(rest, |c| c.is_ascii_digit() || c == '-');
            unit = unit.times(
                factor,
                if power.is_empty() && !has_caret { sign } else { power.parse::<i8>().ok()?.checked_mul(sign)? },
            );
            *rest = rest.trim_start();
            sign = if rest.starts_with('/') { -1 } else { 1 };
            match rest.strip_prefix(['*', '.', '·', '/']) {
                Some(after) => *rest = after,
                None if rest.is_empty() || rest.starts_with(')') => return Some(unit),
                None => {}
            }
        }
    }
}

fn take<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
    taken
}

/// How many of its degrees a temperature scale's zero lies below freezing. In a compound, a degree is a difference.
fn freezing(text: &str, unit: Unit) -> Option<f64> {
    match text.trim() {
        "°C" | "degC" | "℃" => Some(0.0),
        "°F" | "degF" | "℉" => Some(32.0),
        _ => (unit.dimension == Unit::symbol("K", false)?.dimension).then_some(273.15 / unit.factor),
    }
}

pub(crate) fn is_known(unit: &str) -> bool {
    Unit::parse(unit).is_some()
}

/// A unit by the SI's base units. A number in it is `factor · number + offset` in those.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BaseUnits {
    /// Each base unit's symbol, with its power.
    pub powers: [(&'static str, i32); 8],
    /// Above zero.
    pub factor: f64,
    /// Zero, but for the scales of Celsius and Fahrenheit.
    pub offset: f64,
}

impl BaseUnits {
    /// `None` for a unit that is not known.
    pub fn of(text: &str) -> Option<Self> {
        let unit = Unit::parse(text)?;
        let offset = Conversion::between(text, "K").map_or(0.0, |it| it.convert(0.0));
        Some(Self {
            powers: std::array::from_fn(|base| (BASE[base], unit.dimension[base])),
            factor: unit.factor,
            offset,
        })
    }
}

/// The transformer that takes a real or a vector from one unit to another.
///
/// ```
/// use spam_core::Conversion;
///
/// assert_eq!(Conversion::between("°C", "°F")?.convert(100.0), 212.0);
/// assert_eq!(Conversion::between("kN*m/s", "W")?.convert(2.0), 2000.0);
/// assert!(Conversion::between("Hz", "rad/s").is_err());
/// # Ok::<(), spam_core::AgentError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Conversion {
    factor: f64,
    /// Taken off before the factor, and added after it.
    zeros: (f64, f64),
    label: String,
}

impl Conversion {
    /// It gives the first of these times its argument, plus the second.
    pub fn factor_and_offset(&self) -> [f64; 2] {
        [self.factor, self.convert(0.0)]
    }

    /// Fails for a unit that is not known, and for different dimensions.
    pub fn between(from: &str, to: &str) -> Result<Self, AgentError> {
        let known =
            |text| Unit::parse(text).ok_or_else(|| AgentError::new(format_args!("`{text}` is not a known unit")));
        let (given, wanted) = (known(from)?, known(to)?);
        if given.dimension != wanted.dimension {
            return Err(AgentError::new("their dimensions differ"));
        }
        // A ratio such as 1.8 is given as its nearest `f64`, and not with the rounding of its parts.
        let ratio = given.factor / wanted.factor;
        let factor = format!("{ratio:.11e}")
            .parse()
            .ok()
            .filter(|round: &f64| (round - ratio).abs() < 1e-15 * ratio)
            .unwrap_or(ratio);
        let is_absolute = |text: &str| !["°", "deg", "℃", "℉"].iter().any(|scale| text.contains(scale));
        let zeros = freezing(from, given).zip(freezing(to, wanted)).filter(|_| !(is_absolute(from) && is_absolute(to)));
        Ok(Self { factor, zeros: zeros.unwrap_or_default(), label: format!("{from} to {to}") })
    }

    /// One number.
    pub fn convert(&self, number: f64) -> f64 {
        (number - self.zeros.0) * self.factor + self.zeros.1
    }

    /// The same as an expression.
    pub(crate) fn lower(&self, graph: &mut Expressions, number: Expr) -> Expr {
        let steps = [(Binary::Subtract, self.zeros.0), (Binary::Multiply, self.factor), (Binary::Add, self.zeros.1)];
        steps.into_iter().fold(number, |so_far, (operation, constant)| {
            let constant = graph.real(constant);
            graph.binary(operation, so_far, constant)
        })
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        self.factor == 1.0 && self.zeros.0 == self.zeros.1
    }
}

impl Transformer for Conversion {
    fn output_type(&self, inputs: &[Type]) -> Result<Type, AgentError> {
        match inputs {
            [ty] if ty.is_linear() => Ok(ty.clone()),
            _ => Err(AgentError::new(format_args!("only reals and vectors convert from {}", self.label))),
        }
    }

    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        let mut value: Value = call.get(0)?;
        value.components_mut().iter_mut().for_each(|component| *component = self.convert(*component));
        Ok(value)
    }

    fn describe(&self) -> String {
        self.label.clone()
    }
}
