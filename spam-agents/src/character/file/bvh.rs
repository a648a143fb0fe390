//! Biovision hierarchies: a tree of joints with their channels, and then a line of numbers for each frame.

use std::fmt;

use spam_core::{Property, Rotation};

use super::{FileError, MOST_NUMBERS};
use crate::character::animation::{Animation, ChannelKeys, Interpolation};
use crate::character::rig::{Joint, MOST_JOINTS, PROPERTIES, Rig};
use crate::character::transform::{Local, Vector, about};

type Result<T> = std::result::Result<T, FileError>;

/// What one number of a frame is.
#[derive(Clone, Copy)]
struct Column {
    joint: usize,
    property: Property,
    axis: usize,
}

#[derive(Clone)]
struct Words<'a> {
    rest: &'a str,
    /// The line of the last word.
    line: usize,
}

pub(super) fn read(bytes: &[u8]) -> Result<(Rig, Vec<Animation>)> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let mut words = Words { rest: &text, line: 1 };
    words.expect("HIERARCHY")?;
    let (joints, columns) = hierarchy(&mut words)?;
    let rig = Rig::of(joints, None);
    if words.peek().is_none() {
        return Ok((rig, Vec::new()));
    }
    words.expect("MOTION")?;
    words.expect("Frames")?;
    let count = words.count(MOST_NUMBERS / columns.len().max(1), "frames of so many channels")?;
    ["Frame", "Time"].into_iter().try_for_each(|word| words.expect(word))?;
    let period = words.number()?;
    let bad_period = words.error("the time of a frame must be from 1e-6 to 1e6 seconds");
    let numbers = frames(&mut words, count, columns.len())?;
    if numbers.len() > columns.len() && !(1e-6..=1e6).contains(&period) {
        return Err(bad_period);
    }
    let times: Vec<_> = (0..numbers.len() / columns.len().max(1)).map(|frame| frame as f64 * period).collect();
    let animation =
        (!numbers.is_empty()).then(|| Animation::new(String::new(), &rig, tracks(&rig, &columns, &times, &numbers)));
    Ok((rig, animation.into_iter().collect()))
}

fn hierarchy(words: &mut Words<'_>) -> Result<(Vec<Joint>, Vec<Column>)> {
    let (mut joints, mut columns, mut open) = (Vec::<Joint>::new(), Vec::new(), Vec::<usize>::new());
    while joints.is_empty() || !open.is_empty() || words.peek().is_some_and(|word| word.eq_ignore_ascii_case("ROOT")) {
        let wanted = if open.is_empty() { "`ROOT`" } else { "`JOINT`, `End Site` or `}`" };
        let word = words.next(wanted)?;
        let name = match (word.to_ascii_uppercase().as_str(), open.last()) {
            ("ROOT", None) | ("JOINT", Some(_)) => words.name()?.to_string(),
            ("END", Some(&parent)) => words.name().map(|_| format!("{}_End", joints[parent].name))?,
            ("}", Some(_)) => {
                open.pop();
                continue;
            }
            _ => return Err(words.unexpected(wanted, word)),
        };
        if joints.len() == MOST_JOINTS {
            return Err(words.error(format_args!("a skeleton can have {MOST_JOINTS} joints at most")));
        }
        ["{", "OFFSET"].into_iter().try_for_each(|word| words.expect(word))?;
        let offset = Vector::new(words.number()?, words.number()?, words.number()?);
        if words.peek().is_some_and(|word| word.eq_ignore_ascii_case("CHANNELS")) {
            words.expect("CHANNELS")?;
            for _ in 0..words.count(9, "channels for a joint")? {
                columns.push(column(words, joints.len())?);
            }
        }
        joints.push(Joint { name, parent: open.last().copied(), rest: Local::at(offset) });
        open.push(joints.len() - 1);
    }
    Ok((joints, columns))
}

fn column(words: &mut Words<'_>, joint: usize) -> Result<Column> {
    let wanted = "a channel like `Xposition` or `Zrotation`";
    let word = words.next(wanted)?;
    let lower = word.to_ascii_lowercase();
    let found = ["x", "y", "z"].into_iter().enumerate().find_map(|(axis, letter)| {
        let kind =
            ["rotation", "position", "scale"].iter().position(|&kind| lower.strip_prefix(letter) == Some(kind))?;
        Some(Column { joint, property: PROPERTIES[kind], axis })
    });
    found.ok_or_else(|| words.unexpected(wanted, word))
}

/// Frames may run over several lines each. Where they have one each, a line of another length is the place of the fault.
fn frames(words: &mut Words<'_>, count: usize, width: usize) -> Result<Vec<f64>> {
    let (mut numbers, mut lines) = (Vec::new(), Vec::<(usize, usize)>::new());
    while words.peek().is_some() && numbers.len() <= MOST_NUMBERS {
        numbers.push(words.number()?);
        match lines.last_mut().filter(|(line, _)| *line == words.line) {
            Some((_, length)) => *length += 1,
            None => lines.push((words.line, 1)),
        }
    }
    let has_frame_on_each_line = lines.len() == count || lines.iter().any(|&(_, length)| length == width);
    let odd = lines.iter().find(|&&(_, length)| length != width).filter(|_| has_frame_on_each_line);
    match odd {
        Some(&(line, length)) if line != words.line || length > width => Err(FileError::at(
            format_args!("line {line}"),
            format_args!("this frame has {length} numbers for {width} channels"),
        )),
        _ if numbers.len() < count * width => {
            Err(words
                .error(format_args!("the file is cut off: it has {} of its {count} frames", numbers.len() / width)))
        }
        // Some programs count one frame too few.
        _ if numbers.len() > count * width && numbers.len() != (count + 1) * width => {
            Err(words.error(format_args!("there are more than the {count} frames that `Frames` says")))
        }
        _ => Ok(numbers),
    }
}

fn tracks<'a>(rig: &Rig, columns: &[Column], times: &'a [f64], numbers: &[f64]) -> Vec<ChannelKeys<'a>> {
    let (mut tracks, mut first) = (Vec::new(), 0);
    for own in columns.chunk_by(|a, b| a.joint == b.joint) {
        let (joint, rest) = (own[0].joint, rig.joints()[own[0].joint].rest);
        let locals: Vec<_> = numbers.chunks(columns.len()).map(|frame| local(rest, own, &frame[first..])).collect();
        for property in PROPERTIES {
            let values: Vec<_> = locals.iter().map(|local| local.get(property)).collect();
            // A bone's length is left to the skeleton, so that the clip fits others too.
            let is_root = rig.joints()[joint].parent.is_none() && own.iter().any(|column| column.property == property);
            if property == Property::Rotation || is_root || values.iter().any(|&value| value != rest.get(property)) {
                tracks.push(ChannelKeys { joint, property, interpolation: Interpolation::Linear, times, values });
            }
        }
        first += own.len();
    }
    tracks
}

/// A position takes the place of the joint's offset. Each rotation is about an axis that those before it have turned.
fn local(mut local: Local, columns: &[Column], numbers: &[f64]) -> Local {
    for (&Column { property, axis, .. }, &number) in columns.iter().zip(numbers) {
        match property {
            Property::Rotation => local.rotation = local.rotation * about(Vector::ith(axis, 1.0), number.to_radians()),
            Property::Position => local.position[axis] = number,
            Property::Scale => local.scale[axis] = number,
        }
    }
    Local { rotation: Rotation::from_wxyz(*local.rotation.wxyz()), ..local }
}

impl<'a> Words<'a> {
    fn is_gap(letter: char) -> bool {
        letter.is_whitespace() || letter.is_control() || letter == ':'
    }

    fn take(&mut self) -> Option<&'a str> {
        let (gap, rest) = self.rest.split_at(self.rest.find(|it| !Self::is_gap(it))?);
        self.line += gap.matches(if gap.contains('\n') { '\n' } else { '\r' }).count();
        let length = rest.find(|it| Self::is_gap(it) || it == '{' || it == '}').unwrap_or(rest.len()).max(1);
        let word;
        (word, self.rest) = rest.split_at(length);
        Some(word)
    }

    fn peek(&self) -> Option<&'a str> {
        self.clone().take()
    }

    fn next(&mut self, wanted: &str) -> Result<&'a str> {
        self.take().ok_or_else(|| self.error(format_args!("the file is cut off where {wanted} should come")))
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        let quoted = format!("`{wanted}`");
        self.next(&quoted).and_then(|word| {
            if word.eq_ignore_ascii_case(wanted) { Ok(()) } else { Err(self.unexpected(&quoted, word)) }
        })
    }

    /// The rest of the line up to any brace, since a name may have spaces and colons.
    fn name(&mut self) -> Result<&'a str> {
        let name;
        (name, self.rest) = self.rest.split_at(self.rest.find(['{', '\n', '\r']).unwrap_or(self.rest.len()));
        Some(name.trim()).filter(|name| !name.is_empty()).ok_or_else(|| self.error("a name is missing"))
    }

    /// Only gaps part the numbers, so a comma in one is its decimal sign.
    fn number(&mut self) -> Result<f64> {
        let word = self.next("a number")?;
        let number = word.parse().or_else(|_| word.replace(',', ".").parse::<f64>());
        number.ok().filter(|it| it.abs() < 1e30).ok_or_else(|| self.unexpected("a number", word))
    }

    fn count(&mut self, most: usize, of: &str) -> Result<usize> {
        let word = self.next("a count")?;
        let count: usize = word.parse().map_err(|_| self.unexpected("a count", word))?;
        if count <= most { Ok(count) } else { Err(self.error(format_args!("there can be {most} {of} at most"))) }
    }

    fn unexpected(&self, wanted: &str, found: &str) -> FileError {
        self.error(format_args!("expected {wanted}, found `{}`", found.chars().take(40).collect::<String>()))
    }

    fn error(&self, cause: impl fmt::Display) -> FileError {
        FileError::at(format_args!("line {}", self.line), cause)
    }
}
