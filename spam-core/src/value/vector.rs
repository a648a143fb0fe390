//! Vectors of any length that allocate nothing once a run has warmed up.

use std::cell::RefCell;
use std::fmt;
use std::ops::{Deref, DerefMut};

const INLINE: usize = 4;

/// How many buffers a thread keeps for reuse.
const SPARES: usize = 4096;

thread_local! {
    /// The buffers of dropped long vectors, which the next ones take over.
    static SPARE: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) };
}

/// A fixed number of reals. It dereferences to a slice.
pub struct Vector(Storage);

enum Storage {
    Inline(Length, [f64; INLINE]),
    Heap(Vec<f64>),
}

/// A [`Value`](super::Value) keeps its tag in this type's spare values. With a tag of a whole word it is moved in whole words,
/// which is quicker to read back than one byte and seven.
#[derive(Clone, Copy)]
#[repr(usize)]
enum Length {
    Zero,
    One,
    Two,
    Three,
    Four,
}

const LENGTHS: [Length; INLINE + 1] = [Length::Zero, Length::One, Length::Two, Length::Three, Length::Four];

impl FromIterator<f64> for Vector {
    fn from_iter<I: IntoIterator<Item = f64>>(components: I) -> Self {
        let (mut length, mut inline) = (0, [0.0; INLINE]);
        let mut components = components.into_iter();
        while let Some(next) = components.next() {
            if length == INLINE {
                let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
                let mut heap = spare.ok().flatten().unwrap_or_default();
                heap.clear();
                heap.extend(inline.into_iter().chain([next]).chain(components));
                return Self(Storage::Heap(heap));
            }
            inline[length] = next;
            length += 1;
        }
        Self(Storage::Inline(LENGTHS[length], inline))
    }
}

impl Drop for Vector {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        fn recycle(buffer: Vec<f64>) {
            // While a thread ends its spares are gone, and the buffer is simply freed.
            let _ = SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                if spare.len() < SPARES {
                    spare.push(buffer);
                }
            });
        }
        if let Storage::Heap(buffer) = &mut self.0 {
            recycle(std::mem::take(buffer));
        }
    }
}

impl Clone for Vector {
    fn clone(&self) -> Self {
        match &self.0 {
            Storage::Inline(length, inline) => Self(Storage::Inline(*length, *inline)),
            Storage::Heap(heap) => heap.iter().copied().collect(),
        }
    }
}

impl Deref for Vector {
    type Target = [f64];
    fn deref(&self) -> &[f64] {
        match &self.0 {
            Storage::Inline(length, inline) => &inline[..*length as usize],
            Storage::Heap(heap) => heap,
        }
    }
}

impl DerefMut for Vector {
    fn deref_mut(&mut self) -> &mut [f64] {
        match &mut self.0 {
            Storage::Inline(length, inline) => &mut inline[..*length as usize],
            Storage::Heap(heap) => heap,
        }
    }
}

impl PartialEq for Vector {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
