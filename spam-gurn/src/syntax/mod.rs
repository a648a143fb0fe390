//! RON as a tree in which everything keeps its place.
//!
//! The `ron` crate decides what is RON and decodes literals. Its own values lose places, the names
//! of variants, repeated keys and the digits of numbers, and a scene needs all four.

mod decode;
mod fault;
mod outline;
mod parse;

use smol_str::SmolStr;

use crate::report::Span;
pub(crate) use decode::{Decoded, Decoder, fields_of};
pub(crate) use parse::parse;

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
        Self { span, shape: Shape::Group(Group { name: None, bracket, entries: Vec::new() }) }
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

    /// The span of that name, or else of the whole.
    pub(crate) fn head(&self) -> Span {
        Span { end: self.name().map_or(self.span.end, |name| self.span.start + name.len()), ..self.span }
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

    /// The key of that, or its name.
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

    /// The first text inside that is `wanted`, or failing that holds it. Keys count too.
    pub(crate) fn find_text(&self, wanted: &str) -> Option<Span> {
        fn search(item: &Item, fits: &dyn Fn(&str) -> bool) -> Option<Span> {
            let mut inner =
                item.entries().iter().flat_map(|entry| entry.key.as_deref().into_iter().chain([&entry.value]));
            matches!(&item.shape, Shape::Text(text) if fits(text))
                .then_some(item.span)
                .or_else(|| inner.find_map(|item| search(item, fits)))
        }
        search(self, &|text| text == wanted).or_else(|| search(self, &|text| text.contains(wanted)))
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

    /// The same text whatever the comments, the layout and the order of keys.
    pub(crate) fn canonical(&self) -> String {
        let group = match &self.shape {
            Shape::Number(digits) => {
                return digits.parse().map_or(digits.to_string(), |number: f64| format!("{number:?}"));
            }
            Shape::Word(word) => return word.to_string(),
            Shape::Text(text) => return format!("{text:?}"),
            Shape::Group(group) => group,
        };
        let mut entries: Vec<_> = group.entries.iter().map(|entry| (entry.name(), entry.value.canonical())).collect();
        entries.sort_by_key(|(key, _)| *key);
        let entries = entries.into_iter().map(|(key, value)| format!("{}:{value},", key.unwrap_or_default()));
        format!("{}({})", self.name().unwrap_or_default(), entries.collect::<String>())
    }

    /// What it is, for "expected this, found that".
    pub(crate) fn describe(&self) -> String {
        match &self.shape {
            Shape::Number(digits) => format!("the number {digits}"),
            Shape::Text(text) => format!("the text {text:?}"),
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
