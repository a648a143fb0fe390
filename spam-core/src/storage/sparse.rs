//! A value that takes no allocation until it is changed.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A type with a `'static` default value. [`blank`] implements it.
pub(crate) trait Blank: Default + 'static {
    fn blank() -> &'static Self;
}

macro_rules! blank {
    ($name:ty) => {
        impl $crate::storage::Blank for $name {
            fn blank() -> &'static Self {
                static BLANK: std::sync::LazyLock<$name> = std::sync::LazyLock::new(Default::default);
                &BLANK
            }
        }
    };
}

pub(crate) use blank;

/// Reads as the default of `T`, and is allocated when it is first borrowed to be changed. It is stored as a `T`.
#[derive(Debug, Default)]
pub(crate) struct Sparse<T>(Option<Box<T>>);

impl<T> Sparse<T> {
    /// `None` is the default.
    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&T> {
        self.0.as_deref()
    }

    /// `None` is the default. Unlike a mutable dereference, this never allocates.
    #[inline(always)]
    pub(crate) fn get_mut(&mut self) -> Option<&mut T> {
        self.0.as_deref_mut()
    }
}

impl<T: Blank> Deref for Sparse<T> {
    type Target = T;
    #[inline(always)]
    fn deref(&self) -> &T {
        self.get().unwrap_or_else(|| T::blank())
    }
}

impl<T: Blank> DerefMut for Sparse<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.0.get_or_insert_default()
    }
}

impl<T: Blank + Clone> Clone for Sparse<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    #[inline]
    fn clone_from(&mut self, other: &Self) {
        if self.0.is_some() || other.0.is_some() {
            T::clone_from(self, other);
        }
    }
}

impl<T: Blank + Serialize> Serialize for Sparse<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        T::serialize(self, serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Sparse<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::deserialize(deserializer).map(|value| Self(Some(value)))
    }
}
