//! RON as a tree in which everything keeps its place.
//!
//! The `ron` crate decides what is RON and decodes literals. Its own values lose places, the names
//! of variants, repeated keys and the digits of numbers, and a scene needs all four.

mod decode;
mod digest;
mod error;
mod fields;
mod formulas;
mod numbers;
mod parse;
#[cfg(feature = "command")]
mod path;
mod plain;
mod print;
#[cfg(feature = "command")]
mod splice;
mod tree;

use smol_str::SmolStr;

use crate::report::{Span, shortened};
pub(crate) use decode::{Decoded, Decoder};
pub(crate) use digest::extend_digest;
pub(crate) use error::unknown_field;
pub(crate) use fields::{fields_of, name_of};
pub(crate) use parse::parse;
#[cfg(feature = "command")]
pub(crate) use path::{Path, PathSegment, steps};
pub(crate) use print::print;
#[cfg(feature = "command")]
pub(crate) use splice::Splices;
pub(crate) use tree::too_deep;
#[cfg(feature = "command")]
pub(crate) use tree::without_comments;

/// The most items in a scene, and how much of a text or a file counts as one more.
pub(crate) const MOST_VALUES: usize = 10_000_000;
pub(crate) const BYTES_PER_VALUE: usize = 64;

/// How deep brackets may nest.
pub(crate) const DEEPEST_BRACKET: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub(crate) span: Span,
    pub(crate) shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// As it was written.
    Number(SmolStr),
    /// A name with no brackets: `Linear`, `true`, or a field's.
    Word(SmolStr),
    Text(SmolStr),
    Group(Group),
}

#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// Only round brackets can have one.
    pub(crate) name: Option<Box<str>>,
    /// Where the name starts in the item's span: after the `r#` of a raw one. `None` if it is not written there.
    pub(crate) name_offset: Option<u8>,
    pub(crate) bracket: Bracket,
    pub(crate) entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bracket {
    Round,
    Square,
    Curly,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key: Option<Box<Item>>,
    pub(crate) value: Item,
}

impl Item {
    pub(crate) fn empty(bracket: Bracket, span: Span) -> Self {
        Self { span, shape: Shape::Group(Group { name: None, name_offset: None, bracket, entries: Vec::new() }) }
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        if let Shape::Group(group) = &self.shape { &group.entries } else { &[] }
    }

    pub(crate) fn bracket(&self) -> Option<Bracket> {
        if let Shape::Group(group) = &self.shape { Some(group.bracket) } else { None }
    }

    /// The name of a kind or a variant, with or without brackets.
    pub(crate) fn name(&self) -> Option<&str> {
        match &self.shape {
            Shape::Word(word) => Some(word),
            Shape::Group(group) => group.name.as_deref(),
            _ => None,
        }
    }

    /// The span of the item's name, or else of the whole item.
    pub(crate) fn head(&self) -> Span {
        let Shape::Group(Group { name: Some(name), name_offset, .. }) = &self.shape else { return self.span };
        let end = name_offset.map_or(self.span.end, |offset| self.span.start + usize::from(offset) + name.len());
        Span { end, ..self.span }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Shape::Word(text) | Shape::Text(text) = &self.shape { Some(text) } else { None }
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        self.entries().iter().find(|entry| entry.name() == Some(name)).map(|entry| &entry.value)
    }

    /// What a path like `keys.3` leads to, or the last thing on the way that is written down.
    pub(crate) fn nearest(&self, path: &str) -> &Self {
        self.entry_nearest(path).map_or(self, |entry| &entry.value)
    }

    /// The span of the key that the path leads to, or else of this item's name.
    pub(crate) fn nearest_head(&self, path: &str) -> Span {
        self.entry_nearest(path).map_or(self.head(), Entry::head)
    }

    fn entry_nearest(&self, path: &str) -> Option<&Entry> {
        let mut last: Option<&Entry> = None;
        let mut rest = Some(path);
        while let Some(path) = rest {
            let (entries, first) = (last.map_or(self, |entry| &entry.value).entries(), path.split('.').next()?);
            // A key may hold dots itself.
            let named = [path, first]
                .into_iter()
                .find_map(|name| Some((entries.iter().find(|it| it.name() == Some(name))?, name)));
            let Some((entry, name)) = named.or_else(|| Some((entries.get(first.parse::<usize>().ok()?)?, first)))
            else {
                break;
            };
            (last, rest) = (Some(entry), path.get(name.len() + 1..));
        }
        last
    }

    /// The first text inside that `fits`. Keys count too.
    pub(crate) fn find_text(&self, fits: impl Fn(&str) -> bool + Copy) -> Option<Span> {
        match &self.shape {
            Shape::Text(text) => fits(text).then_some(self.span),
            _ => self.inner().find_map(|item| item.find_text(fits)),
        }
    }

    /// Visits each text inside. Keys count too.
    pub(crate) fn visit_texts<'a>(&'a self, visit: &mut dyn FnMut(&'a str)) {
        match &self.shape {
            Shape::Text(text) => visit(text),
            _ => self.inner().for_each(|item| item.visit_texts(visit)),
        }
    }

    /// The keys and the values in the item.
    fn inner(&self) -> impl Iterator<Item = &Self> {
        self.entries().iter().flat_map(|entry| entry.key.as_deref().into_iter().chain([&entry.value]))
    }

    /// How many values the item counts as.
    pub(crate) fn size(&self) -> usize {
        1 + self.text().map_or(0, str::len) / BYTES_PER_VALUE + self.inner().map(Self::size).sum::<usize>()
    }

    /// How deep its brackets nest.
    pub(crate) fn depth(&self) -> usize {
        self.inner().map(|item| 1 + item.depth()).max().unwrap_or(0)
    }

    /// A copy with only the fields of which `keeps` holds.
    pub(crate) fn with_fields(&self, keeps: impl Fn(&str) -> bool) -> Self {
        let mut copy = self.clone();
        copy.retain_fields(keeps);
        copy
    }

    pub(crate) fn retain_fields(&mut self, keeps: impl Fn(&str) -> bool) {
        if let Shape::Group(group) = &mut self.shape {
            group.entries.retain(|entry| keeps(entry.name().unwrap_or_default()));
        }
    }

    /// The item in a few words, for a message like "expected a list, found a map".
    pub(crate) fn describe(&self) -> String {
        match &self.shape {
            Shape::Number(digits) => format!("the number {}", shortened(digits, 60)),
            Shape::Text(text) => format!("the text {:?}", shortened(text, 60)),
            Shape::Word(word) => format!("`{word}`"),
            Shape::Group(Group { name: Some(name), .. }) => format!("`{name}(…)`"),
            Shape::Group(Group { bracket: Bracket::Round, .. }) => "`(…)`".into(),
            Shape::Group(Group { bracket: Bracket::Square, .. }) => "a list".into(),
            Shape::Group(Group { bracket: Bracket::Curly, .. }) => "a map".into(),
        }
    }
}

impl Entry {
    pub(crate) fn name(&self) -> Option<&str> {
        self.key.as_ref()?.text()
    }

    /// The key if it has one, or else the value.
    pub(crate) fn head(&self) -> Span {
        self.key.as_ref().map_or(self.value.span, |key| key.span)
    }
}
