//! Reading and writing files with care.

pub(crate) mod examples;
mod read;
mod stamps;
#[cfg(feature = "command")]
mod write;

pub(crate) use read::{LARGEST_DATA, read_bytes, read_text, suggest_file};
pub(crate) use stamps::FileStamps;
#[cfg(feature = "command")]
pub(crate) use write::{OutputFile, clear_stale_parts};
