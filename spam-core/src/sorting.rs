//! Sorting where it takes no noticeable time, as in compiling a graph. It is for SPAM's own crates, and no part of the API.
//!
//! The standard sorts are compiled anew for each type and closure, which would be a tenth of these crates' machine code.
//! These share one, which sorts indices and so allocates.

use std::cmp::Ordering;

/// All are stable.
pub trait SharedSort<T> {
    /// Like `sort_by`.
    fn shared_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Like `sort_by_key`.
    fn shared_sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.shared_sort_by(|a, b| key(a).cmp(&key(b)));
    }

    /// Like `sort`.
    fn shared_sort(&mut self)
    where
        T: Ord,
    {
        self.shared_sort_by(T::cmp);
    }
}

impl<T> SharedSort<T> for [T] {
    fn shared_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let order = sorted_indices(self.len(), &|a, b| compare(&self[a], &self[b]));
        permute(order, &mut |a, b| self.swap(a, b));
    }
}

/// Collecting into a `BTreeMap` or a `BTreeSet`.
pub trait CollectOrdered: Iterator + Sized {
    /// Like `collect`, which for those two compiles a whole sort at each call.
    fn collect_ordered<C: Default + Extend<Self::Item>>(self) -> C {
        let mut all = C::default();
        all.extend(self);
        all
    }
}

impl<I: Iterator> CollectOrdered for I {}

#[inline(never)]
fn sorted_indices(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// Brings the element at `order[place]` to each place, by following the permutation's cycles.
#[inline(never)]
fn permute(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for first in 0..order.len() {
        let mut place = first;
        while order[place] != first {
            swap(place, order[place]);
            place = std::mem::replace(&mut order[place], place);
        }
        order[place] = place;
    }
}

#[cfg(test)]
mod tests {
    use super::SharedSort;

    #[test]
    fn it_gives_the_order_of_the_standard_stable_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut items: Vec<_> = (0..length).map(|place| (rng.u8(..20), place)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            items.shared_sort_by_key(|item| item.0);
            assert_eq!(items, expected);
        }
    }
}
