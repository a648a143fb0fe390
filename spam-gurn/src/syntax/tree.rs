//! Finding where each item lies, in a text that is known to be RON.

use std::fmt::Display;

use smol_str::SmolStr;

use super::{Bracket, DEEPEST_BRACKET, Entry, Group, Item, MOST_VALUES, Shape};
use crate::report::{Diagnostic, Span};

pub(super) fn build_tree(text: &str, at: usize, source: usize) -> Result<Item, Diagnostic> {
    let mut cursor = Cursor { text, at, source, open: Vec::new(), count: 0, depth: 0 };
    // Attributes such as `#![enable(implicit_some)]` ask for what a scene has anyway.
    while cursor.eat(b'#') {
        cursor.skip_attribute();
    }
    cursor.item()
}

/// The first place from `at` on that has neither a blank nor a comment.
#[cfg(feature = "command")]
pub(super) fn next_token(text: &str, at: usize) -> usize {
    let mut cursor = Cursor { text, at, source: 0, open: Vec::new(), count: 0, depth: 0 };
    cursor.skip_blanks();
    cursor.at
}

/// `text` with each comment left out. Its lines keep their numbers.
#[cfg(feature = "command")]
pub(crate) fn without_comments(text: &str) -> String {
    let (mut bare, mut at) = (String::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let end = if first == '/' { next_token(text, at) } else { at };
        if end > at {
            bare.push(' ');
            bare.extend(text[at..end].matches('\n'));
            at = end;
        } else {
            let length = literal_length(&text[at..]).unwrap_or(first.len_utf8());
            bare += &text[at..at + length];
            at += length;
        }
    }
    bare
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
    source: usize,
    /// The entries so far of the groups that are open.
    open: Vec<Entry>,
    /// How many items there have been, and how many groups are open.
    count: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn skip_blanks(&mut self) {
        while let Some(b' ' | b'\n') = self.peek() {
            self.at += 1;
        }
        if self.peek().is_some_and(|byte| byte == b'/' || !byte.is_ascii_graphic()) {
            self.skip_comments_and_rare_blanks();
        }
    }

    fn skip_comments_and_rare_blanks(&mut self) {
        let mut depth = 0usize;
        loop {
            let rest = self.rest();
            self.at += match rest.as_bytes() {
                [b'/', b'*', ..] => {
                    depth += 1;
                    2
                }
                [b'*', b'/', ..] if depth > 0 => {
                    depth -= 1;
                    2
                }
                [b'/', b'/', ..] if depth == 0 => rest.find('\n').unwrap_or(rest.len()),
                _ => match rest.chars().next() {
                    Some(c) if depth > 0 || is_blank(c) => c.len_utf8(),
                    _ => return,
                },
            };
        }
    }

    #[inline]
    fn eat(&mut self, wanted: u8) -> bool {
        self.skip_blanks();
        let found = self.peek() == Some(wanted);
        self.at += usize::from(found);
        found
    }

    /// Its texts and comments may hold a `]` too.
    fn skip_attribute(&mut self) {
        while !self.eat(b']') && !self.rest().is_empty() {
            self.at += literal_length(self.rest()).or(self.rest().chars().next().map(char::len_utf8)).unwrap_or(0);
        }
    }

    fn item(&mut self) -> Result<Item, Diagnostic> {
        self.skip_blanks();
        let (start, rest) = (self.at, self.rest());
        self.count += 1;
        if self.count > MOST_VALUES {
            return Err(self.refuse(start, too_many()));
        }
        let shape = if let Some(length) = literal_length(rest) {
            self.at += length;
            Shape::Text(decode_text(&rest[..length]).ok_or_else(|| self.unusable(start))?)
        } else if self.eat(b'[') {
            self.group(None, Bracket::Square, b']')?
        } else if self.eat(b'{') {
            self.group(None, Bracket::Curly, b'}')?
        } else {
            let atom = &rest[..atom_length(rest)];
            let word = atom.strip_prefix("r#").unwrap_or(atom);
            self.at += atom.len();
            let end = self.at;
            if self.eat(b'(') {
                self.group(Some(atom).filter(|_| !word.is_empty()), Bracket::Round, b')')?
            } else {
                self.at = end;
                match word.chars().next() {
                    Some('0'..='9' | '+' | '-' | '.') => Shape::Number(word.into()),
                    Some(_) if word == "inf" || word == "NaN" => Shape::Number(word.into()),
                    Some(_) => Shape::Word(word.into()),
                    None => return Err(self.unusable(start)),
                }
            }
        };
        Ok(Item { span: Span { source: self.source, start, end: self.at }, shape })
    }

    fn group(&mut self, atom: Option<&str>, bracket: Bracket, closing: u8) -> Result<Shape, Diagnostic> {
        let around = self.open.len();
        self.depth += 1;
        if self.depth > DEEPEST_BRACKET {
            return Err(self.refuse(self.at - 1, too_deep()));
        }
        while !self.eat(closing) {
            let first = self.item()?;
            let entry = match self.eat(b':') {
                true => Entry { key: Some(Box::new(first)), value: self.item()? },
                false => Entry { key: None, value: first },
            };
            self.open.push(entry);
            if !self.eat(b',') && self.peek() != Some(closing) {
                return Err(self.unusable(self.at));
            }
        }
        self.depth -= 1;
        let name = atom.map(|atom| atom.strip_prefix("r#").unwrap_or(atom));
        let name_offset = atom.zip(name).map(|(atom, name)| (atom.len() - name.len()) as u8);
        Ok(Shape::Group(Group {
            name: name.map(Into::into),
            name_offset,
            bracket,
            entries: self.open.split_off(around),
        }))
    }

    /// Byte strings and ranges are RON, but mean nothing here.
    fn unusable(&self, start: usize) -> Diagnostic {
        self.refuse(start, "a scene has no use for this kind of value")
    }

    fn refuse(&self, start: usize, cause: impl Display) -> Diagnostic {
        Diagnostic::error(cause).at(Span { source: self.source, start, end: self.at })
    }
}

pub(super) fn too_many() -> String {
    format!("a file can have {MOST_VALUES} values at most")
}

pub(crate) fn too_deep() -> String {
    format!("the brackets are nested too deeply: {DEEPEST_BRACKET} is the most")
}

/// Of the number or the name that `text` starts with.
fn atom_length(text: &str) -> usize {
    let ascii = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
    text[ascii..].find(|c| is_punctuation(c) || is_blank(c)).map_or(text.len(), |length| ascii + length)
}

fn is_punctuation(c: char) -> bool {
    matches!(c, '(' | ')' | '[' | ']' | '{' | '}' | ',' | ':' | '/' | '"' | '\'')
}

/// Rust's `Pattern_White_Space`, as in RON's grammar.
fn is_blank(c: char) -> bool {
    matches!(c, '\t'..='\r' | ' ' | '\u{85}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}')
}

/// The length of the string or character that `text` starts with, if it does.
fn literal_length(text: &str) -> Option<usize> {
    if let Some(raw) = text.strip_prefix('r') {
        let body = raw.trim_start_matches('#').strip_prefix('"')?;
        let closing = format!("\"{}", &raw[..raw.len() - body.len() - 1]);
        return Some(text.len() - body.len() + body.find(&closing)? + closing.len());
    }
    let quote = *text.as_bytes().first().filter(|first| b"\"'".contains(first))?;
    let mut at = 1;
    loop {
        match *text.as_bytes().get(at)? {
            b'\\' => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn decode_text(literal: &str) -> Option<SmolStr> {
    match literal.as_bytes()[0] {
        b'"' if !literal.contains('\\') => Some(literal[1..literal.len() - 1].into()),
        b'\'' => ron::from_str::<char>(literal).ok().map(|c| c.to_string().into()),
        _ => ron::from_str(literal).ok(),
    }
}
