//! How a large graph stays small.
//!
//! Most parts of a graph are like many others, and use little of what a part can have. So each keeps inline only what
//! every cycle looks at. What is fixed goes into a [`Shared`], and what changes but is mostly empty into a [`Sparse`].

mod cloning;
mod shared;
mod sparse;

pub(crate) use cloning::clone_by_field;
pub(crate) use shared::{Pool, Shared};
pub(crate) use sparse::{Blank, Sparse, blank};
