//! How a large graph stays small.
//!
//! Most parts of a graph are like many others, and use few features. So each part stores inline only what every cycle
//! reads. Fixed data goes into a [`Shared`], and mutable data that is usually empty into a [`Sparse`].

mod cloning;
mod shared;
mod sorted_map;
mod sparse;

pub(crate) use cloning::clone_by_field;
pub(crate) use shared::{Pool, Shared};
pub(crate) use sorted_map::SortedMap;
pub(crate) use sparse::{Blank, Sparse, blank};
