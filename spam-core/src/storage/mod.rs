//! How a large graph stays small.
//!
//! Most parts of a graph are like many others, and use little of what a part can have. So each keeps in line only what
//! every cycle looks at. What is fixed goes into a [`Shared`], and what changes but is mostly empty into a [`Sparse`].

mod cloning;
mod shared;
mod sparse;

pub(crate) use cloning::clone_by_field;
pub(crate) use shared::{Pool, Shared};
pub(crate) use sparse::{Blank, Sparse, blank};

/// Lets the fields of a part that is kept apart be used as those of the whole.
macro_rules! kept_apart {
    ($whole:ty, $field:ident: $part:ty) => {
        #[doc(hidden)]
        impl std::ops::Deref for $whole {
            type Target = $part;
            #[inline(always)]
            fn deref(&self) -> &$part {
                &self.$field
            }
        }

        #[doc(hidden)]
        impl std::ops::DerefMut for $whole {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut $part {
                &mut self.$field
            }
        }
    };
}

pub(crate) use kept_apart;
