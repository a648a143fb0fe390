//! Reading attributes, with errors that have a line. What is not asked for is not looked at, so a tool's own additions do no harm.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use encoding_rs::{Encoding, UTF_8};
use roxmltree::{Document, Node};

use super::error::{FmuError, FmuResult};

const MOST_UNDECLARED: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Element<'a>(pub(super) Node<'a, 'a>);

/// Parses a document, and makes something of its root.
pub(super) fn read<T>(bytes: &[u8], make: impl FnOnce(Element<'_>) -> FmuResult<T>) -> FmuResult<T> {
    let mut text = decode(bytes);
    for _ in 0..MOST_UNDECLARED {
        match Document::parse(&text) {
            Ok(document) => return make(Element(document.root_element())),
            Err(roxmltree::Error::UnknownNamespace(prefix, _)) => text = declare(&text, &prefix).into(),
            Err(cause) => return Err(FmuError::at(cause.pos().row, cause)),
        }
    }
    Err(FmuError::at(1, format_args!("it uses more than {MOST_UNDECLARED} prefixes that it does not declare")))
}

/// Adds a namespace to the root. Tools forget to, for their annotations.
fn declare(text: &str, prefix: &str) -> String {
    let tags = text.match_indices('<').map(|(place, _)| place);
    let is_in_comment = |place: usize| text[..place].rfind("<!--") > text[..place].rfind("-->");
    let root = tags
        .into_iter()
        .find(|&place| !text[place + 1..].starts_with(['?', '!']) && !is_in_comment(place))
        .unwrap_or(0);
    let (head, rest) = text.split_at(root + text[root..].find([' ', '\t', '\r', '\n', '/', '>']).unwrap_or(0));
    format!("{head} xmlns:{prefix}=\"undeclared:{prefix}\"{rest}")
}

/// The standard asks for UTF-8, but some tools declare another encoding, and use it.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let label = head.split("?>").next().and_then(|it| it.split("encoding").nth(1)?.split(['"', '\'']).nth(1));
    let declared = label.and_then(|label| Encoding::for_label(label.as_bytes()));
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says. A byte order mark goes before it.
    declared.map_or(UTF_8, Encoding::output_encoding).decode(bytes).0
}

impl<'a> Element<'a> {
    pub(super) fn name(self) -> &'a str {
        self.0.tag_name().name()
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.0.children().filter(Node::is_element).map(Self)
    }

    pub(super) fn named(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub(super) fn child(self, name: &'a str) -> Option<Self> {
        self.named(name).next()
    }

    /// The children of that child.
    pub(super) fn list(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.child(name).into_iter().flat_map(Self::children)
    }

    pub(super) fn text(self, attribute: &str) -> Option<&'a str> {
        self.0.attribute(attribute)
    }

    pub(super) fn required(self, attribute: &str) -> FmuResult<&'a str> {
        self.text(attribute).ok_or_else(|| self.fault(format_args!("`{}` has no `{attribute}`", self.name())))
    }

    pub(super) fn number<T: FromStr>(self, attribute: &str) -> FmuResult<Option<T>> {
        self.text(attribute).map(|text| self.parse(attribute, text)).transpose()
    }

    /// `text` is the attribute, or a part of it.
    pub(super) fn parse<T: FromStr>(self, attribute: &str, text: &str) -> FmuResult<T> {
        text.trim().parse().map_err(|_| self.fault(format_args!("`{attribute}` cannot be `{text:.60}`")))
    }

    /// False if it is left out.
    pub(super) fn flag(self, attribute: &str) -> FmuResult<bool> {
        self.choice(attribute, &[("true", true), ("1", true), ("false", false), ("0", false)])
            .map(|it| it == Some(true))
    }

    pub(super) fn choice<T: Copy>(self, attribute: &str, choices: &[(&str, T)]) -> FmuResult<Option<T>> {
        let choose = |text: &str| {
            let found = choices.iter().find(|(name, _)| *name == text.trim()).map(|(_, choice)| *choice);
            found.ok_or_else(|| self.fault(format_args!("`{attribute}` cannot be `{text:.60}`")))
        };
        self.text(attribute).map(choose).transpose()
    }

    pub(super) fn fault(self, cause: impl fmt::Display) -> FmuError {
        FmuError::at(self.0.document().text_pos_at(self.0.range().start).row, cause)
    }
}
