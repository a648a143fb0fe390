//! Writing XML.

use std::fmt::{self, Display};

#[must_use]
pub(super) struct Element {
    name: &'static str,
    attributes: String,
    children: Vec<Element>,
}

impl Element {
    pub(super) fn new(name: &'static str) -> Self {
        Self { name, attributes: String::new(), children: Vec::new() }
    }

    /// XML cannot hold most control characters, so they become spaces.
    pub(super) fn with(mut self, name: &str, value: impl Display) -> Self {
        let value = value
            .to_string()
            .replace(|letter: char| letter.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&letter), " ");
        self.attributes += &format!(" {name}=\"{}\"", quick_xml::escape::escape(value));
        self
    }

    pub(super) fn with_some(self, name: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |this, value| this.with(name, value))
    }

    pub(super) fn holding(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    /// `None` for no `children`, since the schemas allow no empty list.
    pub(super) fn list(name: &'static str, children: impl IntoIterator<Item = Self>) -> Option<Self> {
        Some(Self::new(name).holding(children)).filter(|it| !it.children.is_empty())
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, indent: usize) -> fmt::Result {
        let Self { name, attributes, children } = self;
        if children.is_empty() {
            return writeln!(f, "{:indent$}<{name}{attributes}/>", "");
        }
        writeln!(f, "{:indent$}<{name}{attributes}>", "")?;
        children.iter().try_for_each(|child| child.write(f, indent + 2))?;
        writeln!(f, "{:indent$}</{name}>", "")
    }
}

/// As a whole document.
impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, r#"<?xml version="1.0" encoding="UTF-8"?>"#).and_then(|()| self.write(f, 0))
    }
}
