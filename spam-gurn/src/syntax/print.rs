//! A tree that has been changed, as text again. What has not changed is copied, with its comments.

use super::parse::parse;
use super::{Bracket, Entry, Group, Item, Shape};
use crate::report::Span;

/// May give another text in the place of one.
type Replace<'a> = &'a dyn Fn(Span, &str) -> Option<String>;

/// `root` was parsed from the `original`. Since then, its items may have been replaced, and its groups may have grown at their ends.
pub(crate) fn print(root: &Item, original: &str, replace: Replace<'_>) -> String {
    let before = parse(original, 0, 0).expect("it has been parsed before");
    let mut printer = Printer { original, replace, out: String::new(), copied: 0 };
    printer.splice(root, &before);
    printer.copy_to(original.len());
    printer.out
}

struct Printer<'a> {
    original: &'a str,
    replace: Replace<'a>,
    out: String,
    /// How much of the original has been dealt with.
    copied: usize,
}

impl Printer<'_> {
    fn copy_to(&mut self, end: usize) {
        self.out += &self.original[self.copied..end];
        self.copied = end;
    }

    fn splice(&mut self, item: &Item, before: &Item) {
        let (entries, old_entries) = (item.entries(), before.entries());
        let is_replaced = matches!(&item.shape, Shape::Text(text) if (self.replace)(item.span, text).is_some());
        if item.span != before.span || is_replaced || (old_entries.is_empty() && !entries.is_empty()) {
            self.copy_to(before.span.start);
            self.write(item);
            self.copied = before.span.end;
            return;
        }
        entries.iter().zip(old_entries).for_each(|(entry, old)| self.splice(&entry.value, &old.value));
        if let (Some(last), Some(bracket), added @ [_, ..]) =
            (old_entries.last(), item.bracket(), &entries[old_entries.len()..])
        {
            self.append(added, bracket, last, before.span.end - 1);
        }
    }

    /// After the `last` entry of a group that closes at `end`. Where its bracket has a line of its own, so has each entry.
    fn append(&mut self, added: &[Entry], bracket: Bracket, last: &Entry, end: usize) {
        let (original, after) = (self.original, last.value.span.end);
        self.copy_to(after);
        let tail = &original[after..end];
        let blank_end = tail.rfind('\n').filter(|&at| tail[at..].trim().is_empty());
        let Some(line_end) = blank_end.filter(|_| tail.trim_start().starts_with(',')) else {
            for entry in added {
                self.out += ", ";
                self.write_entry(entry, bracket);
            }
            return;
        };
        let line = original[..last.head().start].rsplit('\n').next().unwrap_or_default();
        let indent = &line[..line.len() - line.trim_start().len()];
        self.copy_to(after + line_end + 1);
        for entry in added {
            self.out += indent;
            self.write_entry(entry, bracket);
            self.out += if tail[..line_end].ends_with('\r') { ",\r\n" } else { ",\n" };
        }
    }

    fn write(&mut self, item: &Item) {
        match &item.shape {
            Shape::Number(atom) | Shape::Word(atom) => self.out += atom,
            Shape::Text(text) => {
                self.out += &format!("{:?}", (self.replace)(item.span, text).as_deref().unwrap_or(text))
            }
            Shape::Group(Group { name, bracket, entries, .. }) => {
                let [open, close] = match bracket {
                    Bracket::Round => ['(', ')'],
                    Bracket::Square => ['[', ']'],
                    Bracket::Curly => ['{', '}'],
                };
                self.out += name.as_deref().unwrap_or_default();
                self.out.push(open);
                for (index, entry) in entries.iter().enumerate() {
                    self.out += if index > 0 { ", " } else { "" };
                    self.write_entry(entry, *bracket);
                }
                self.out.push(close);
            }
        }
    }

    fn write_entry(&mut self, entry: &Entry, bracket: Bracket) {
        match entry.name() {
            Some(field) if bracket == Bracket::Round => self.out += &format!("{field}: "),
            Some(key) => self.out += &format!("{key:?}: "),
            None => {}
        }
        self.write(&entry.value);
    }
}
