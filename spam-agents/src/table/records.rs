//! A file's text as rows of cells.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::TableError;

pub(super) const SEPARATORS: [u8; 5] = *b",;\t| ";

/// Text that is not Unicode is taken for what a spreadsheet on Windows writes.
pub(super) fn decode(bytes: &[u8]) -> String {
    let unmarked = match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    let (text, ..) = unmarked.decode(bytes);
    text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) struct Record<'a> {
    pub(super) line: u64,
    pub(super) cells: Vec<Cell<'a>>,
}

pub(super) struct Cell<'a> {
    /// With the spaces around it only if those were in quotes.
    pub(super) text: Cow<'a, str>,
    pub(super) is_quoted: bool,
}

impl Record<'_> {
    /// Without spaces around it. One that the row lacks is empty.
    pub(super) fn get(&self, place: usize) -> &str {
        self.cells.get(place).map_or("", |cell| cell.text.trim())
    }

    /// The number of cells, without empty ones at the end.
    pub(super) fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.width()).map(|place| self.get(place))
    }

    /// `#N/A` is a spreadsheet's missing value, and no comment.
    pub(super) fn is_comment(&self) -> bool {
        self.get(0) == "#" || self.get(0).starts_with("# ")
    }
}

/// The records that are not empty.
pub(super) fn records(text: &str, separator: u8) -> impl Iterator<Item = Result<Record<'_>, TableError>> {
    let reader = ReaderBuilder::new().delimiter(separator).build();
    let mut splitter = Splitter { rest: text, line: 1, separator, reader, unquoted: vec![0; text.len() + 1] };
    std::iter::from_fn(move || splitter.record().transpose())
        .filter(|record| !record.as_ref().is_ok_and(|it| it.width() == 0))
}

struct Splitter<'a> {
    rest: &'a str,
    line: u64,
    separator: u8,
    reader: Reader,
    unquoted: Vec<u8>,
}

impl<'a> Splitter<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.line += taken.bytes().filter(|&byte| byte == b'\n').count() as u64;
        taken
    }

    /// A quote after a space would be no quote to the reader.
    fn skip_blanks(&mut self, line_ends_too: bool) {
        let is_blank = |byte: &u8| {
            *byte == b' ' || (*byte == b'\t' && self.separator != b'\t') || (*byte == b'\n' && line_ends_too)
        };
        self.take(self.rest.bytes().take_while(is_blank).count());
    }

    fn record(&mut self) -> Result<Option<Record<'a>>, TableError> {
        self.skip_blanks(true);
        let mut record = Record { line: self.line, cells: Vec::new() };
        let mut is_last = self.rest.is_empty();
        while !is_last {
            self.skip_blanks(false);
            let (line, (outcome, read, written)) =
                (self.line, self.reader.read_field(self.rest.as_bytes(), &mut self.unquoted));
            let ends_early = matches!(outcome, ReadFieldResult::Field { .. }) && read > 0;
            is_last = outcome != ReadFieldResult::Field { record_end: false };
            let raw = &self.take(read)[..read - usize::from(ends_early)];
            let (bare, is_quoted) = (raw.trim_end(), raw.starts_with('"'));
            if is_quoted && (bare.matches('"').count() % 2 == 1 || (bare.contains('\n') && !bare.ends_with('"'))) {
                self.rest = "";
                return Err(TableError::new(line, "the quotes that open in this line do not close"));
            }
            let text = match is_quoted {
                true => {
                    String::from_utf8_lossy(&self.unquoted[..written - (raw.len() - bare.len())]).into_owned().into()
                }
                false => bare.trim_start().into(),
            };
            record.cells.push(Cell { text, is_quoted });
        }
        Ok(Some(record).filter(|it| !it.cells.is_empty()))
    }
}
