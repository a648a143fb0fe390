//! Values as they are written: in a description, in a scene's `params`, or in a parameter set.

use std::fmt;

use serde::de::value::EnumAccessDeserializer;
use serde::de::{self, EnumAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use spam_core::Value;
use spam_core::names::suggest;

use super::{FmuVariable, Scalar};

/// From here on, a real may be a whole number that has lost digits.
const INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The value of a parameter, or a start value. It takes its type from its variable.
///
/// It is made from a number, a flag, a text, or a list of those for an array, row by row. One value alone fills an
/// array. An enumeration takes an item's name or its number, and a binary takes hexadecimal digits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParamValue {
    pub(super) texts: Vec<String>,
    pub(super) spelling: Spelling,
}

/// How an enumeration's item is looked up first. That matters where the items' names are numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Spelling {
    #[default]
    Number,
    Name,
}

macro_rules! settings_from {
    ($spelling:ident: $($ty:ty),*) => {$(
        impl From<$ty> for ParamValue {
            fn from(value: $ty) -> Self {
                Self { texts: vec![value.to_string()], spelling: Spelling::$spelling }
            }
        }
    )*};
}

settings_from!(Number: i32, i64, u64, bool);
settings_from!(Name: &str, String);

impl From<f64> for ParamValue {
    fn from(real: f64) -> Self {
        Self { texts: vec![Self::digits(real)], spelling: Spelling::Number }
    }
}

impl ParamValue {
    fn append(&mut self, other: Self) {
        self.texts.extend(other.texts);
        self.spelling = other.spelling;
    }

    /// With its exponent, a large real is not taken for an integer that has all its digits.
    pub(super) fn digits(real: f64) -> String {
        if real.abs() >= INEXACT { format!("{real:e}") } else { format!("{real:?}").trim_end_matches(".0").into() }
    }
}

/// As a scene writes it. What would not be read back the same without quotes has them.
impl fmt::Display for ParamValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |text: &str| {
            matches!(text, "true" | "false")
                || text.parse().is_ok_and(|real: f64| real.is_finite() && Self::digits(real) == text)
        };
        let elements: Vec<_> =
            self.texts
                .iter()
                .map(|text| {
                    if self.spelling == Spelling::Number && is_bare(text) { text.clone() } else { format!("{text:?}") }
                })
                .collect();
        if let [only] = &elements[..] { f.write_str(only) } else { write!(f, "[{}]", elements.join(", ")) }
    }
}

impl<T: Into<Self>> From<Vec<T>> for ParamValue {
    fn from(elements: Vec<T>) -> Self {
        let mut all = Self::default();
        for element in elements {
            all.append(element.into());
        }
        all
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for ParamValue {
    fn from(elements: [T; N]) -> Self {
        Vec::from(elements).into()
    }
}

impl<'de> Deserialize<'de> for ParamValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for ParamValue {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, like 1.5, true, \"text\" or [1, 2, 3]")
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, whole: i64) -> Result<Self, E> {
        Ok(whole.into())
    }

    fn visit_u64<E>(self, whole: u64) -> Result<Self, E> {
        Ok(whole.into())
    }

    fn visit_f64<E>(self, real: f64) -> Result<Self, E> {
        Ok(real.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Self, A::Error> {
        while let Some(inner) = elements.next_element()? {
            self.append(inner);
        }
        Ok(self)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, named: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        enum Named {
            Int(i64),
        }
        Named::deserialize(EnumAccessDeserializer::new(named)).map(|Named::Int(whole)| whole.into())
    }
}

impl Scalar {
    /// The least and the greatest of a type that is counted. Those of an enumeration are its standard's widest.
    pub(super) fn bounds(self) -> Option<(i128, i128)> {
        let (bits, is_signed) = match self {
            Self::Int8 | Self::UInt8 => (8, self == Self::Int8),
            Self::Int16 | Self::UInt16 => (16, self == Self::Int16),
            Self::Int32 | Self::UInt32 => (32, self == Self::Int32),
            Self::Int64 | Self::UInt64 | Self::Enumeration => (64, self != Self::UInt64),
            _ => return None,
        };
        Some(if is_signed { (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) })
    }
}

impl FmuVariable {
    /// Its `length` elements, from a text for each or one for all.
    pub(super) fn elements(&self, texts: &[String], spelling: Spelling, length: usize) -> Result<Vec<Value>, String> {
        match texts {
            [text] => Ok(vec![self.element(text, spelling)?; length]),
            _ if texts.len() == length => texts.iter().map(|text| self.element(text, spelling)).collect(),
            _ if self.dimensions.is_empty() => Err("it is not an array, so it takes one value".into()),
            _ => Err(format!("it has {length} elements, and gets {}", texts.len())),
        }
    }

    /// What an element is if nothing says.
    pub(super) fn blank(&self) -> Value {
        match self.scalar {
            Scalar::Float32 | Scalar::Float64 => Value::Real(0.0),
            Scalar::Boolean => Value::Flag(false),
            Scalar::String | Scalar::Binary => Value::Text("".into()),
            _ => Value::Integer(0),
        }
    }

    pub(super) fn element(&self, text: &str, spelling: Spelling) -> Result<Value, String> {
        let unfit = || format!("`{text:.60}` is not of type {:?}", self.scalar);
        Ok(match (self.scalar, text.trim()) {
            (Scalar::Float32 | Scalar::Float64, digits) => Value::Real(digits.parse().map_err(|_| unfit())?),
            (Scalar::Boolean, word @ ("true" | "1" | "false" | "0")) => Value::Flag(matches!(word, "true" | "1")),
            (Scalar::String, _) => Value::Text(text.into()),
            (Scalar::Binary, digits) => Value::Text(hex(&unhex(digits)?).into()),
            (Scalar::Enumeration, _) if !self.items.is_empty() => {
                let (named, number) = (self.items.iter().find(|(name, _)| name == text), whole(text).ok());
                let numbered = self.items.iter().find(|&&(_, value)| number == Some(value.into()));
                let item = if spelling == Spelling::Name { named.or(numbered) } else { numbered.or(named) };
                let help = || suggest(text, self.items.iter().map(|(name, _)| name.as_str())).unwrap_or_default();
                Value::Integer(item.ok_or_else(|| format!("`{text:.60}` is none of its items; {}", help()))?.1)
            }
            (scalar, digits) => {
                let (least, greatest) = scalar.bounds().ok_or_else(unfit)?;
                let whole = whole(digits).map_err(|help| unfit() + help)?;
                let fits = (least..=greatest).contains(&whole);
                Value::Integer(
                    fits.then_some(whole as i64)
                        .ok_or_else(|| format!("{}, which runs from {least} to {greatest}", unfit()))?,
                )
            }
        })
    }
}

/// It fails with the end of a message.
fn whole(digits: &str) -> Result<i128, &'static str> {
    digits.trim().parse().or_else(|_| match digits.trim().parse::<f64>() {
        Ok(real) if real.fract() == 0.0 && real.abs() < INEXACT => Ok(real as i128),
        Ok(real) if real.fract() == 0.0 => Err("; put all the digits of so large a number in quotes"),
        _ => Err(""),
    })
}

pub(super) fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

pub(super) fn unhex(digits: &str) -> Result<Vec<u8>, String> {
    let byte =
        |pair: &[u8]| Some((char::from(pair[0]).to_digit(16)? * 16 + char::from(*pair.get(1)?).to_digit(16)?) as u8);
    let bytes: Option<_> = digits.as_bytes().chunks(2).map(byte).collect();
    bytes.ok_or_else(|| format!("`{digits:.60}` is not binary data, which is written as pairs of hexadecimal digits"))
}
