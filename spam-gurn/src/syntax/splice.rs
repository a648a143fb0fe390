//! Changing a text where some items of its tree lie, and nowhere else. A new entry is laid out like its neighbours.

use std::ops::Range;

use spam_core::sorting::SharedSort;

use super::tree::next_token;
use super::{Entry, Item};
use crate::report::Span;

const INDENT: &str = "    ";

/// Changes that are made together. All their spans are in the text as it was before.
pub(crate) struct Splices<'a> {
    text: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Splices<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, changes: Vec::new() }
    }

    pub(crate) fn replace(&mut self, span: Span, new: impl Into<String>) {
        self.changes.push((span.start..span.end, new.into()));
    }

    /// Adds `entries` to a `group`, before the one at `index` or else at the end. With `wants_lines`, the first entries of a group
    /// get a line each.
    pub(crate) fn insert(&mut self, group: &Item, index: usize, entries: &[String], wants_lines: bool) {
        let all = group.entries();
        let Some(neighbour) = all.get(index).or(all.last()) else { return self.fill(group, entries, wants_lines) };
        let (Span { start, end, .. }, line_feed) = (neighbour.span(), self.line_feed());
        let indent = self.indent_if_first(start).filter(|_| self.is_alone_on_its_line(all, neighbour));
        let gap = indent.map_or(" ".into(), |indent| format!("{line_feed}{indent}"));
        let new = self.joined(entries, &gap, indent.unwrap_or(self.indent_of_line(start)));
        if index < all.len() {
            return self.add(start, format!("{new},{gap}"));
        }
        let comma = self.comma_after(end);
        let line_end = self.end_of_line(comma.map_or(end, |comma| comma + 1)).filter(|_| indent.is_some());
        match (line_end, comma) {
            (Some(line_end), Some(_)) => self.add(line_end, format!("{gap}{new},")),
            (Some(line_end), None) => {
                self.add(end, ",".into());
                self.add(line_end, format!("{gap}{new}"));
            }
            (None, _) => self.add(end, format!(",{gap}{new}")),
        }
    }

    /// Takes out the entries of a `group` for which `is_removed` holds. Comments stay, but for those inside an entry or after it on a line of its own.
    pub(crate) fn remove(&mut self, group: &Item, is_removed: impl Fn(usize) -> bool) {
        let all = group.entries();
        let last_kept = (0..all.len()).rev().find(|&index| !is_removed(index));
        for (index, entry) in all.iter().enumerate().filter(|&(index, _)| is_removed(index)) {
            let Span { start, end, .. } = entry.span();
            let comma = self.comma_after(end);
            let end = comma.filter(|&comma| self.text[end..comma].trim().is_empty()).map_or(end, |comma| comma + 1);
            self.changes.extend(comma.filter(|&comma| comma >= end).map(|comma| (comma..comma + 1, String::new())));
            let (before, after) =
                (self.text[..start].trim_end_matches([' ', '\t']), self.text[end..].trim_start_matches([' ', '\t']));
            let next_line =
                self.end_of_line(end).and_then(|line_end| self.text[line_end..].strip_prefix(self.line_feed()));
            let range = match (self.indent_if_first(start), next_line) {
                (Some(_), Some(next_line)) => before.len()..self.text.len() - next_line.len(),
                (None, _) if Some(index) > last_kept && last_kept.is_some() || after.starts_with(['\r', '\n']) => {
                    before.len()..end
                }
                _ => start..self.text.len() - after.len(),
            };
            self.changes.push((range, String::new()));
        }
        let has_last_comma = all.last().is_some_and(|last| self.comma_after(last.value.span.end).is_some());
        let comma = last_kept.filter(|_| !has_last_comma).and_then(|index| self.comma_after(all[index].value.span.end));
        self.changes.extend(comma.map(|comma| (comma..comma + 1, String::new())));
    }

    /// Takes out the comments that have the lines just above an `entry`. Gives them and the entry, with a comma and the comment after it,
    /// without their indentation.
    pub(crate) fn lift(&mut self, entry: &Entry) -> String {
        let Span { start, end, .. } = entry.span();
        let indent = self.indent_of_line(start);
        let line = start - self.indent_if_first(start).map_or(0, str::len);
        let above = self.text[..line].split_inclusive('\n').rev();
        let is_comment = |above: &&str| above.ends_with('\n') && above.trim_start().starts_with("//");
        let first = line - above.take_while(is_comment).map(str::len).sum::<usize>();
        self.changes.push((first..line, String::new()));
        let lines = self.text[first..end].lines().map(|line| line.strip_prefix(indent).unwrap_or(line));
        let after = self.comma_after(end).map_or(end, |comma| comma + 1);
        let line_end = self.end_of_line(after).filter(|_| self.indent_if_first(start).is_some());
        format!("{},{}", lines.collect::<Vec<_>>().join("\n"), self.text[after..line_end.unwrap_or(after)].trim_end())
    }

    /// Only deletions may overlap.
    pub(crate) fn finish(mut self) -> String {
        self.changes.shared_sort_by_key(|(range, _)| range.start);
        let (mut out, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (range, new) in &self.changes {
            out.extend([&self.text[copied..range.start.max(copied)], new]);
            copied = copied.max(range.end);
        }
        out + &self.text[copied..]
    }

    /// Gives a group its first entries. A bare name gets its brackets.
    fn fill(&mut self, group: &Item, entries: &[String], wants_lines: bool) {
        let (Span { start, end, .. }, line_feed) = (group.span, self.line_feed());
        let (outer, inline) = (self.indent_of_line(start), self.joined(entries, " ", self.indent_of_line(start)));
        if group.bracket().is_none() {
            return self.add(end, format!("({inline})"));
        }
        let indent = format!("{outer}{}", if outer.starts_with('\t') { "\t" } else { INDENT });
        let lines = self.joined(entries, &format!("{line_feed}{indent}"), &indent);
        match self.indent_if_first(end - 1) {
            Some(closing) => self.add(end - 1 - closing.len(), format!("{indent}{lines},{line_feed}")),
            None if wants_lines => self.add(end - 1, format!("{line_feed}{indent}{lines},{line_feed}{outer}")),
            None => self.add(end - 1, inline),
        }
    }

    fn add(&mut self, at: usize, new: String) {
        self.changes.push((at..at, new));
    }

    fn joined(&self, entries: &[String], gap: &str, indent: &str) -> String {
        let indented = entries.iter().map(|entry| entry.replace('\n', &format!("{}{indent}", self.line_feed())));
        indented.collect::<Vec<_>>().join(&format!(",{gap}"))
    }

    /// The line ending of the first line.
    fn line_feed(&self) -> &'static str {
        if self.text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    fn line_before(&self, at: usize) -> &'a str {
        self.text[..at].rsplit('\n').next().unwrap_or_default()
    }

    fn indent_of_line(&self, at: usize) -> &'a str {
        let line = self.line_before(at);
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// The line's indentation, if nothing else comes before `at` there.
    fn indent_if_first(&self, at: usize) -> Option<&'a str> {
        Some(self.line_before(at)).filter(|&line| line == self.indent_of_line(at))
    }

    fn is_alone_on_its_line(&self, all: &[Entry], entry: &Entry) -> bool {
        let next = all.iter().map(|it| it.head().start).find(|&start| start > entry.value.span.end);
        next.is_none_or(|start| self.indent_if_first(start).is_some())
    }

    fn comma_after(&self, at: usize) -> Option<usize> {
        Some(next_token(self.text, at)).filter(|&next| self.text[next..].starts_with(','))
    }

    /// Where the line ends, if it has no more than a comment from `at` on.
    fn end_of_line(&self, at: usize) -> Option<usize> {
        let rest = self.text[at..].split_once('\n')?.0.trim_end_matches('\r');
        (rest.trim().is_empty() || rest.trim_start().starts_with("//")).then_some(at + rest.len())
    }
}
