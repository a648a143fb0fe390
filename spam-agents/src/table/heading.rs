//! What a column's heading says: its name, its unit, and whether it is the time.

use spam_core::BaseUnits;

/// Each unit of time, with the other words for it.
const UNITS_OF_TIME: [&str; 8] = [
    "ps",
    "ns nsec nanos nanosec nanosecs nanosecond nanoseconds",
    "us µs μs usec usecs micros microsec microsecs microsecond microseconds",
    "ms msec msecs millis millisec millisecs millisecond milliseconds",
    "s sec secs second seconds",
    "min mins minute minutes",
    "h hr hrs hour hours",
    "d day days",
];
const NAMES_OF_TIME: &str = "timestamp ts elapsed elapsedtime timeelapsed datetime simtime unixtime zeit";
/// Units that are also a time's whole name. The others, like `s`, `min` and `second`, are more often something else.
const UNITS_AS_NAMES: &str =
    "ns us ms msec millis micros milliseconds microseconds sec secs seconds minutes hours days";
/// In round brackets right after a name, these are more often an argument or a node, as in `u(t)` and `V(in)`.
const DOUBTFUL_UNITS: [&str; 2] = ["t", "in"];

#[derive(Clone)]
pub(super) struct Heading {
    pub(super) name: String,
    pub(super) unit: Option<String>,
    /// The whole heading, if its unit is in round brackets.
    pub(super) alias: Option<String>,
}

/// How surely a column is the time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likelihood {
    None,
    /// Like `time_utc` or `uptime`, but also `time_constant`.
    Possible,
    /// Like `t`, `seconds` or `timestamp`. `T` is more often a temperature.
    Likely,
    /// It has a word for time and a unit of it, like `Test_Time(s)`.
    Measured,
    Certain,
}

pub(super) fn unit_of_time(word: &str) -> Option<&'static str> {
    let word = word.to_lowercase();
    UNITS_OF_TIME.iter().find(|words| words.split(' ').any(|it| it == word))?.split(' ').next()
}

/// Without the brackets around it.
pub(super) fn bare_unit(cell: &str) -> Option<String> {
    let inside =
        [('[', ']'), ('(', ')')].into_iter().find_map(|(open, close)| cell.strip_prefix(open)?.strip_suffix(close));
    Some(inside.unwrap_or(cell).trim().into()).filter(|unit: &String| !["", "-"].contains(&unit.as_str()))
}

impl Heading {
    pub(super) fn whole(cell: &str) -> Self {
        Self { name: cell.into(), unit: None, alias: None }
    }

    pub(super) fn of(cell: &str) -> Self {
        // `x[1]`, `x[1,2]`, `der(m)` and `arm (left)` are names.
        let is_index = |inside: &str| inside.chars().all(|c| c.is_ascii_digit() || ", ".contains(c));
        let square = cell.strip_suffix(']').and_then(|it| it.rsplit_once('['));
        let square = square.filter(|(name, unit)| name.ends_with(char::is_whitespace) || !is_index(unit));
        let round = cell.strip_suffix([')', '）']).and_then(|it| it.split_once(['(', '（'])).filter(|&(name, unit)| {
            !["", "der"].contains(&name)
                && !is_index(unit)
                && (name.ends_with(char::is_whitespace) || !DOUBTFUL_UNITS.contains(&unit))
                && (BaseUnits::of(unit).is_some() || unit == "-")
        });
        match square.or(round) {
            Some((name, unit)) => {
                Self { name: name.trim().into(), unit: bare_unit(unit), alias: round.map(|_| cell.into()) }
            }
            None => Self::whole(cell),
        }
    }

    /// pandas writes its index with no name, and after reading that back with this one.
    pub(super) fn is_unnamed(&self) -> bool {
        self.name.is_empty() || self.name.starts_with("Unnamed: ")
    }

    /// In lower case, parted also as in `timeMs`.
    fn words(&self) -> Vec<String> {
        let (mut spaced, mut last) = (String::new(), ' ');
        for letter in self.name.chars() {
            spaced.extend((letter.is_uppercase() && last.is_lowercase() && last != 'm').then_some(' '));
            spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
            last = letter;
        }
        let words = spaced.split_whitespace().map(str::to_lowercase).filter(|word| word != "in");
        let parted = |word: String| match ["timestamp", "time"]
            .into_iter()
            .find_map(|stem| Some((stem, unit_of_time(word.strip_prefix(stem)?)?)))
        {
            Some((stem, unit)) if !word.ends_with("times") && word != "timestamps" && word != "timed" => {
                vec![stem.into(), unit.into()]
            }
            _ => vec![word],
        };
        words.flat_map(parted).collect()
    }

    pub(super) fn likelihood(&self) -> Likelihood {
        let (all, has_unit) = (self.words(), self.has_unit_of_time());
        let words: Vec<_> = all.iter().map(String::as_str).filter(|word| unit_of_time(word).is_none()).collect();
        let speaks_of_time = words.iter().any(|word| ["time", "elapsed", "zeit"].iter().any(|it| word.contains(it)));
        let is_among = |names: &str, word: &str| names.split(' ').any(|name| name == word);
        match words.concat().as_str() {
            "time" => Likelihood::Certain,
            "t" if has_unit || (self.unit.is_none() && self.name.contains('t')) => Likelihood::Likely,
            _ if speaks_of_time && has_unit && !words.contains(&"constant") => Likelihood::Measured,
            "" if is_among(UNITS_AS_NAMES, &all.concat()) => Likelihood::Likely,
            stem if is_among(NAMES_OF_TIME, stem) => Likelihood::Likely,
            _ if speaks_of_time => Likelihood::Possible,
            _ => Likelihood::None,
        }
    }

    pub(super) fn has_unit_of_time(&self) -> bool {
        matches!(self.unit_of_time(), Ok(Some(_)))
    }

    /// The unit of the time in this column, if it states one. It fails with what it cannot take for one.
    pub(super) fn unit_of_time(&self) -> Result<Option<&'static str>, String> {
        let words = self.words();
        let last = words.last().cloned().unwrap_or_default();
        let stated = words.iter().rev().filter(|&word| word.len() > 1 || *word == last).find_map(|it| unit_of_time(it));
        match (&self.unit, stated) {
            (Some(unit), _) => unit_of_time(unit).map(Some).ok_or(unit.clone()),
            (None, None) if last == "m" || self.name.contains(['(', '/']) => Err(last),
            (None, unit) => Ok(unit.filter(|_| self.name.len() > 1)),
        }
    }
}
