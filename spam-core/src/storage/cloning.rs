//! Cloning into memory that is already there, which a derived `Clone` does not do.

/// Implements `Clone` so that `clone_from` keeps each field's buffers. No field can be left out.
macro_rules! clone_by_field {
    ($name:ident { $($field:tt),* }) => {
        impl Clone for $name {
            fn clone(&self) -> Self {
                Self { $($field: self.$field.clone()),* }
            }

            fn clone_from(&mut self, other: &Self) {
                $(self.$field.clone_from(&other.$field);)*
            }
        }
    };
}

pub(crate) use clone_by_field;
