//! Reading and writing files with care.

pub(crate) mod examples;
mod read;
mod stamps;
#[cfg(feature = "command")]
mod write;

pub(crate) use read::{LARGEST_DATA, neighbour, read_bytes, read_text};
pub(crate) use stamps::Stamps;
#[cfg(feature = "command")]
pub(crate) use write::{Target, clear_stale_parts};
