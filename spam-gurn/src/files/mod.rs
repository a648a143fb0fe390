//! Reading and writing files with care.

pub(crate) mod examples;
mod read;
mod stamps;
mod write;

pub(crate) use read::{LARGEST_DATA, neighbour, read_bytes, read_text};
pub(crate) use stamps::Stamps;
pub(crate) use write::{Target, clear_stale_parts};
