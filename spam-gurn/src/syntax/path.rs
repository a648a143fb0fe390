//! The way from a tree's root to one of its items.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Entry, Item};
use crate::report::Span;

pub(crate) type Path = Vec<PathSegment>;

/// An entry of a group: by its key, or if it has none, by its place.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub(crate) enum PathSegment {
    Index(usize),
    Key(String),
}

/// A [`Path`] of keys and indices, after the steps of another path if that comes first, before a `;`.
macro_rules! steps {
    ($first:expr; $($step:expr),*) => { [&$first[..], &steps![$($step),*][..]].concat() };
    ($($step:expr),*) => { Vec::from([$($crate::syntax::PathSegment::from($step)),*]) };
}
pub(crate) use steps;

impl PathSegment {
    pub(crate) fn of(index: usize, entry: &Entry) -> Self {
        entry.name().map_or(Self::Index(index), Self::from)
    }

    /// Empty for an index.
    pub(crate) fn key(&self) -> &str {
        if let Self::Key(key) = self { key } else { "" }
    }
}

impl From<&str> for PathSegment {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for PathSegment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl fmt::Display for PathSegment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => index.fmt(f),
            Self::Key(key) => key.fmt(f),
        }
    }
}

impl Item {
    /// The place of an entry among this item's.
    pub(crate) fn position(&self, step: &PathSegment) -> Option<usize> {
        match step {
            PathSegment::Index(index) => (*index < self.entries().len()).then_some(*index),
            PathSegment::Key(key) => self.entries().iter().position(|entry| entry.name() == Some(key)),
        }
    }

    pub(crate) fn at(&self, path: &[PathSegment]) -> Option<&Self> {
        path.iter().try_fold(self, |item, step| Some(&item.entries()[item.position(step)?].value))
    }

    /// The entries of one of its fields, if it has that.
    pub(crate) fn section(&self, field: &str) -> &[Entry] {
        self.field(field).map(Self::entries).unwrap_or_default()
    }

    /// The way to the item that has this `span`.
    pub(crate) fn path_to(&self, span: Span) -> Option<Path> {
        let (mut item, mut path) = (self, Path::new());
        while item.span != span {
            let index = item.entries().iter().position(|entry| entry.value.span.contains(span))?;
            path.push(PathSegment::of(index, &item.entries()[index]));
            item = &item.entries()[index].value;
        }
        Some(path)
    }
}

impl Span {
    pub(crate) fn contains(self, other: Self) -> bool {
        self.source == other.source && self.start <= other.start && other.end <= self.end
    }
}

impl Entry {
    /// From its key to the end of its value.
    pub(crate) fn span(&self) -> Span {
        Span { start: self.head().start, ..self.value.span }
    }
}
