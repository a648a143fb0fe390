//! From text to a tree, or to a syntax error in plain words.

use ron::error::{Error, Position, SpannedError};
use serde::de::IgnoredAny;
use spam_core::Time;

use super::error::DECIMAL_POINT;
use super::plain::is_plain;
use super::tree::{build_tree, too_deep, too_many};
use super::{DEEPEST_BRACKET, Item, MOST_VALUES};
use crate::report::{Diagnostic, Span};

const CURLY_QUOTES: [char; 7] = ['“', '”', '„', '‘', '’', '«', '»'];

/// Parses `text` from the byte `start` on. It is the scene's source number `source`.
pub(crate) fn parse(text: &str, start: usize, source: usize) -> Result<Item, Diagnostic> {
    // Each comma stands for a value, and counting those is far quicker than parsing.
    if text.len() > MOST_VALUES
        && let Some((at, _)) = text.match_indices(',').nth(MOST_VALUES)
    {
        return Err(Diagnostic::error(too_many()).at(Span { source, start: at, end: at + 1 }));
    }
    if is_plain(&text[start..]) {
        return build_tree(text, start, source);
    }
    // The `ron` crate counts a bracket up to twice.
    match ron::Options::default().with_recursion_limit(2 * DEEPEST_BRACKET + 4).from_str::<IgnoredAny>(&text[start..]) {
        Ok(_) => build_tree(text, start, source),
        Err(error) => Err(explain(text, start, source, &error)),
    }
}

fn explain(text: &str, start: usize, source: usize, error: &SpannedError) -> Diagnostic {
    let mut at = start + offset(&text[start..], error.span.end);
    if at == text.len() {
        at = text.trim_end().len().max(start);
    }
    // Looking for a comment, the parser has gone past a lone slash and what follows it.
    if let Error::UnexpectedChar(c) = error.code
        && let Some(before) = text[start..at].strip_suffix(c).and_then(|before| before.strip_suffix('/'))
    {
        at = start + before.len();
    }
    if error.code == Error::ExpectedAttribute {
        at = text[start..at].rfind('#').map_or(at, |hash| start + hash);
    }
    if matches!(error.code, Error::ExpectedComma | Error::ExpectedStringEnd) {
        at = curly_end(text, start, at).unwrap_or(at);
    }
    let next = text[at..].chars().next();
    let (cause, help) = match (&error.code, next) {
        _ if text[start..].trim().is_empty() => ("it is empty".into(), None),
        (_, Some(c)) if CURLY_QUOTES.contains(&c) => {
            ("this is a curly quote".into(), Some("text goes between straight quotes: \""))
        }
        (_, Some(c)) if !c.is_ascii() && !c.is_alphanumeric() => (look_alike(c), None),
        (Error::ExpectedStringEnd, _) => ("this text has no closing quote".into(), None),
        (Error::ExceededRecursionLimit, _) => (too_deep(), None),
        (Error::TrailingCharacters, _) => ("there is more after the last closing bracket".into(), None),
        (Error::InvalidEscape(_), _) => ("this is not an escape".into(), Some("write a backslash twice: \\\\")),
        (Error::ExpectedChar, _) => {
            ("single quotes hold one character".into(), Some("text goes between double quotes"))
        }
        (Error::UnclosedBlockComment, _) => ("a comment has no end".into(), None),
        (Error::Eof, _) | (_, None) => ("the text ends before all brackets are closed".into(), None),
        (_, Some('<')) if text[start..at].trim().is_empty() => {
            ("this is XML, and a scene is RON".into(), Some("a system of FMUs is read from an .ssp or .ssd file"))
        }
        (_, Some('#')) => ("`#` starts nothing here".into(), Some("a comment starts with //")),
        (_, Some('=')) => ("expected `:`, found `=`".into(), None),
        (_, Some('/')) => ("a fraction needs quotes".into(), Some("write it like \"1/60\"")),
        (Error::ExpectedComma, Some(c @ (')' | ']' | '}'))) => {
            (format!("this `{c}` closes another kind of bracket"), None)
        }
        (Error::ExpectedComma, _) if is_unit_after_number(&text[..at], &text[at..]) => {
            ("expected a comma after the number".into(), Some("a time with a unit needs quotes, like \"10 ms\""))
        }
        (Error::ExpectedComma, Some(';')) => ("expected a comma, found `;`".into(), None),
        (Error::ExpectedComma, Some('.')) if text[..at].ends_with(char::is_alphabetic) => {
            ("a name with a dot needs quotes".into(), None)
        }
        (Error::ExpectedComma, _) => ("expected a comma or a closing bracket before this".into(), None),
        (Error::ExpectedIdentifier | Error::SuggestRawIdentifier(_), Some('0'..='9')) => {
            ("expected a field's name".into(), Some(DECIMAL_POINT))
        }
        (Error::ExpectedIdentifier | Error::SuggestRawIdentifier(_), _) => ("expected a field's name".into(), None),
        (Error::UnexpectedChar(c), _) => (format!("expected a value, found `{c}`"), None),
        (other, _) => (other.to_string().to_lowercase(), None),
    };
    Diagnostic::error(cause).with_help(help).at(Span { source, start: at, end: at + next.map_or(0, char::len_utf8) })
}

fn is_unit_after_number(before: &str, after: &str) -> bool {
    let (word, rest) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
    let is_unit = !word.is_empty() && format!("1 {word}").parse::<Time>().is_ok() && !rest.starts_with(':');
    is_unit && before.trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit())
}

/// A text that ends in a curly quote runs on to the next straight one, and the error comes only there.
fn curly_end(text: &str, start: usize, at: usize) -> Option<usize> {
    let before = text[start..at].strip_suffix('"').unwrap_or(&text[start..at]);
    let opening = start + before.rfind('"')?;
    let line = text[opening + 1..].split(['"', '\n']).next()?;
    let ends_there = |&(place, quote): &(usize, &str)| {
        line[place + quote.len()..].trim_start().starts_with([',', ':', ')', ']', '}'])
    };
    line.match_indices(CURLY_QUOTES).find(ends_there).map(|(place, _)| opening + 1 + place)
}

/// What is wrong with a character that a word processor, a web page or an input method has put in.
fn look_alike(found: char) -> String {
    let code = format!("U+{:04X}", u32::from(found));
    let plain = match found {
        '−' | '‐'..='―' => Some('-'),
        '！'..='～' => char::from_u32(u32::from(found) - u32::from('！') + u32::from('!')),
        '、' | '،' => Some(','),
        _ => None,
    };
    match (found, plain) {
        (_, Some(plain)) => format!("this is `{found}` ({code}), and not a plain `{plain}`"),
        ('\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}', _) => {
            format!("this is an invisible character ({code})")
        }
        _ if found.is_whitespace() => format!("this is a special space ({code}), and not a plain one"),
        _ => format!("`{found}` ({code}) means nothing here"),
    }
}

/// Lines and columns count from 1, and columns count characters.
fn offset(text: &str, Position { line, col }: Position) -> usize {
    let start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    text[start..].char_indices().nth(col.saturating_sub(1)).map_or(text.len(), |(column, _)| start + column)
}
