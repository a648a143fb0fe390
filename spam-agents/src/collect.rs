//! Collecting into a `BTreeMap` or a `BTreeSet`.

pub(crate) trait CollectOrdered: Iterator + Sized {
    /// Like `collect`, which for those two compiles a whole sort at each call. Those would be a twentieth of the build.
    fn collect_ordered<C: Default + Extend<Self::Item>>(self) -> C {
        let mut all = C::default();
        all.extend(self);
        all
    }
}

impl<I: Iterator> CollectOrdered for I {}
