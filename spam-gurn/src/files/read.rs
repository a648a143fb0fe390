//! Reading a file as text, however an editor has saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use spam_core::names::suggest;

use super::{FileStamps, examples};
use crate::report::{Diagnostic, Report, Source, Span};

/// In bytes: a scene or a log, and a table or a user's own file.
const LARGEST_TEXT: u64 = 64 << 20;
pub(crate) const LARGEST_DATA: u64 = 256 << 20;

fn refusal(path: &Path, cause: impl std::fmt::Display, help: Option<String>) -> Report {
    Report::plain(format_args!("cannot read {}: {cause}", path.display()), help)
}

/// Refuses a file of more than `largest` bytes.
pub(crate) fn read_bytes(path: &Path, largest: u64) -> Result<Vec<u8>, Report> {
    if let Some(example) = examples::text(path) {
        return Ok(example.into());
    }
    FileStamps::note(path);
    let mut bytes = Vec::new();
    // A pipe or a device tells no size.
    let size = File::open(path).and_then(|file| match file.metadata()?.len() {
        size if size > largest => Ok(size),
        _ => file.take(largest + 1).read_to_end(&mut bytes).map(|size| size as u64),
    });
    if size.map_err(|cause| refusal(path, cause, suggest_file(path)))? > largest {
        return Err(refusal(path, format_args!("it is larger than {} MiB", largest >> 20), None));
    }
    Ok(bytes)
}

/// UTF-8, or UTF-16 with a byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String, Report> {
    let bytes = read_bytes(path, LARGEST_TEXT)?;
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).map_err(|error| not_utf8(path, &error)),
    };
    let (pairs, odd) = bytes.as_chunks();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().map(|&pair| unit(pair))).collect();
    text.ok().filter(|_| odd.is_empty()).ok_or_else(|| refusal(path, "it is damaged UTF-16", None))
}

fn not_utf8(path: &Path, error: &std::string::FromUtf8Error) -> Report {
    let (text, start) = (String::from_utf8_lossy(error.as_bytes()).into(), error.utf8_error().valid_up_to());
    let span = Span { source: 0, start, end: start + char::REPLACEMENT_CHARACTER.len_utf8() };
    let diagnostic = Diagnostic::error("this is not UTF-8").with_help(Some("save the file as UTF-8")).at(span);
    Report::new(&[Arc::new(Source { name: path.display().to_string(), text, is_argument: false })], vec![diagnostic])
}

/// For a file that does not exist, a hint at one with a similar name in its folder.
pub(crate) fn suggest_file(path: &Path) -> Option<String> {
    let folder = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
    let names = folder.read_dir().ok()?.take(10_000).filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let scenes: Vec<_> =
        names.filter(|name| Path::new(name).extension() == path.extension().or(Some("ron".as_ref()))).collect();
    suggest(path.file_name()?.to_str()?, scenes.iter().map(String::as_str)).filter(|_| !path.exists())
}
