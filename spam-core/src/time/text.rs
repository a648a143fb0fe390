//! Times as people write them: `0.01`, `"1/60"`, `"10 ms"`.

use std::fmt;
use std::io::Write;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{LIMIT, Period, TICKS_PER_SECOND, Time, TimeError};

/// Each unit as a factor and a power of ten. Each name comes before any name that is its suffix.
const UNITS: [(&str, i128, i32); 10] = [
    ("ps", 1, -12),
    ("ns", 1, -9),
    ("us", 1, -6),
    ("µs", 1, -6),
    ("μs", 1, -6),
    ("ms", 1, -3),
    ("s", 1, 0),
    ("min", 60, 0),
    ("h", 3_600, 0),
    ("d", 86_400, 0),
];

/// A decimal number as its digits and a power of ten.
fn decimal(text: &str) -> Option<(i128, i32)> {
    let text = text.trim();
    let (number, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let mut power = i32::from(power.parse::<i16>().ok()?);
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    let (whole, part) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let mut digits = None;
    for (run, after_point) in [(whole, 0), (part, 1)] {
        for digit in run.chars().filter(|&c| c != '_') {
            let (digit, so_far) = (i128::from(digit.to_digit(10)?), digits.unwrap_or(0));
            // Further digits are far below a tick.
            let fits = so_far < 10i128.pow(29);
            digits = Some(if fits { so_far * 10 + digit } else { so_far });
            power = power.saturating_add(i32::from(!fits) - after_point);
        }
    }
    Some((if number.starts_with('-') { -digits? } else { digits? }, power))
}

/// A written time in ticks, as a numerator and a positive denominator.
fn ratio(text: &str) -> Result<(i128, i128), TimeError> {
    let text = text.trim();
    let (text, factor, unit_power) = UNITS
        .iter()
        .find_map(|&(unit, factor, power)| Some((text.strip_suffix(unit)?, factor, power)))
        .unwrap_or((text, 1, 0));
    if text.contains(',') {
        return Err(TimeError("a time takes a decimal point, not a comma"));
    }
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    let ((above, up), (below, down)) = decimal(above).zip(decimal(below)).ok_or(TimeError::SHAPE)?;
    if below <= 0 {
        return Err(TimeError("a time's denominator must be above zero"));
    }
    let ticks = above * factor * 441;
    let power = i64::from(up) - i64::from(down) + i64::from(unit_power) + 12;
    let scale = |n: i128| n.checked_mul(10i128.checked_pow(power.unsigned_abs().try_into().ok()?)?);
    let (ticks, per) = match (ticks, power) {
        (0, _) => (0, 1),
        (_, 0..) => (scale(ticks).ok_or(TimeError::too_large())?, below),
        _ => scale(below).map_or((ticks.signum(), LIMIT), |per| (ticks, per)),
    };
    if (ticks / per).abs() > LIMIT { Err(TimeError::too_large()) } else { Ok((ticks, per)) }
}

fn nearest((ticks, per): (i128, i128)) -> Time {
    let rest = (ticks % per).abs();
    Time(ticks / per + if rest >= per - rest { ticks.signum() } else { 0 })
}

pub(super) fn from_f64(seconds: f64) -> Result<Time, TimeError> {
    let mut buffer = std::io::Cursor::new([0; 32]);
    write!(buffer, "{seconds:e}").map_err(|_| TimeError::SHAPE)?;
    let digits = &buffer.get_ref()[..buffer.position() as usize];
    str::from_utf8(digits).map_err(|_| TimeError::SHAPE)?.parse()
}

impl FromStr for Time {
    type Err = TimeError;
    /// Rounds to the nearest tick. `inf` is [`Time::FOREVER`].
    fn from_str(text: &str) -> Result<Self, TimeError> {
        match text.trim() {
            "inf" | "+inf" => Ok(Self::FOREVER),
            "-inf" => Ok(-Self::FOREVER),
            text => ratio(text).map(nearest),
        }
    }
}

impl FromStr for Period {
    type Err = TimeError;
    /// A fraction stays exact. A decimal is rounded to ticks, so `0.016666666666666666` is 1/60.
    fn from_str(text: &str) -> Result<Self, TimeError> {
        let (ticks, per) = ratio(text)?;
        if text.contains('/') || ticks < per { Self::from_ratio(ticks, per) } else { nearest((ticks, per)).try_into() }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_secs_f64() {
            // No end is still none when it has been moved by some time.
            _ if self.0.abs() > Self::FOREVER.0 / 2 => f.write_str(if self.0 < 0 { "-inf" } else { "inf" }),
            seconds if seconds != 0.0 && seconds.abs() < 1e-6 => write!(f, "{seconds:e} s"),
            seconds => write!(f, "{seconds} s"),
        }
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let second = TICKS_PER_SECOND * self.per;
        let is_decimal = self.per == 1 && self.ticks % 441 == 0;
        if !is_decimal && second % self.ticks == 0 {
            write!(f, "1/{} s", second / self.ticks)
        } else {
            self.length().fmt(f)
        }
    }
}

/// Text formats get something that reads back exactly: the plain `digits` where those do. Binary ones get the ticks.
fn serialize_ratio<S: Serializer>(
    digits: Option<String>,
    ticks: i128,
    per: i128,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_newtype_struct("Time", &digits.unwrap_or_else(|| format!("{ticks}/{}e12", per * 441)))
}

fn exact_digits<T: fmt::Display + FromStr + PartialEq>(time: &T) -> Option<String> {
    Some(time.to_string()).filter(|digits| digits.parse().is_ok_and(|read: T| read == *time))
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serialize_ratio(exact_digits(self), self.0, 1, serializer)
        } else {
            self.ticks().serialize(serializer)
        }
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return serialize_ratio(exact_digits(self), self.ticks, self.per, serializer);
        }
        (self.ticks, self.per).serialize(serializer)
    }
}

/// Asks for a newtype named `Time`, so that a format which keeps a number's digits can pass them on.
struct Written<T>(PhantomData<T>);

impl<'de, T: FromStr<Err = TimeError>> Visitor<'de> for Written<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a time, like 0.01, \"1/60\" or \"10 ms\"")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<T, D::Error> {
        inner.deserialize_any(self)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_f64<E: de::Error>(self, seconds: f64) -> Result<T, E> {
        self.visit_str(&format!("{seconds:e}"))
    }

    fn visit_i64<E: de::Error>(self, seconds: i64) -> Result<T, E> {
        self.visit_str(&seconds.to_string())
    }

    fn visit_u64<E: de::Error>(self, seconds: u64) -> Result<T, E> {
        self.visit_str(&seconds.to_string())
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return deserializer.deserialize_newtype_struct("Time", Written(PhantomData));
        }
        let ticks = i128::deserialize(deserializer)?;
        let fits = ticks.unsigned_abs() <= Self::FOREVER.0 as u128;
        fits.then_some(Self(ticks)).ok_or_else(|| de::Error::custom(TimeError::too_large()))
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return deserializer.deserialize_newtype_struct("Time", Written(PhantomData));
        }
        let (ticks, per) = Deserialize::deserialize(deserializer)?;
        Self::from_ratio(ticks, per).map_err(de::Error::custom)
    }
}
