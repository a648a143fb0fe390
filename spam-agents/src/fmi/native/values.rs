//! Getting and setting variables, all those of one type in one call.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::component::Component;
use super::functions::{Values, Versioned};
use super::instantiate::c_string;
use super::{Instance, log};
use crate::fmi::error::FmuResult;
use crate::fmi::{FmuError, Scalar};

/// Variables of one type. Their elements follow each other in the one list that suits that type.
///
/// A few reals are kept inline, here and wherever a step looks: across many FMUs, each pointer costs a miss in the cache.
#[derive(Serialize, Deserialize)]
pub(in crate::fmi) struct Batch {
    /// What the C functions take, so it is not an enumeration.
    pub(in crate::fmi) scalar: Scalar,
    pub(in crate::fmi) references: SmallVec<[u32; 4]>,
    pub(in crate::fmi) reals: SmallVec<[f64; 2]>,
    /// Integers, with the bits of an unsigned one, and flags as 0 and 1.
    pub(in crate::fmi) integers: Vec<i64>,
    /// Strings and binaries.
    pub(in crate::fmi) bytes: Vec<Vec<u8>>,
    /// The elements that are minus what the FMU has, as FMI 1 allows.
    pub(in crate::fmi) negated: Vec<usize>,
}

/// It is an index into the pairs of functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Get,
    Set,
}

impl Batch {
    pub(in crate::fmi) fn new(scalar: Scalar) -> Self {
        Self {
            scalar,
            references: SmallVec::new(),
            reals: SmallVec::new(),
            integers: Vec::new(),
            bytes: Vec::new(),
            negated: Vec::new(),
        }
    }

    pub(in crate::fmi) fn clear(&mut self) {
        self.references.clear();
        self.reals.clear();
        self.integers.clear();
        self.bytes.clear();
        self.negated.clear();
    }

    fn negate(&mut self) {
        for &index in &self.negated {
            match self.scalar {
                Scalar::Float64 => self.reals[index] = -self.reals[index],
                Scalar::Boolean => self.integers[index] = (self.integers[index] == 0).into(),
                Scalar::Int32 => self.integers[index] = -self.integers[index],
                _ => {}
            }
        }
    }
}

impl Instance {
    /// Replaces the batch's elements.
    #[inline(always)]
    pub(in crate::fmi) fn get(&self, batch: &mut Batch) -> FmuResult<()> {
        self.run(
            batch,
            #[inline(always)]
            |component, batch| component.exchange(Direction::Get, batch),
        )
    }

    #[inline(always)]
    pub(in crate::fmi) fn set(&self, batch: &mut Batch) -> FmuResult<()> {
        self.run(
            batch,
            #[inline(always)]
            |component, batch| component.exchange(Direction::Set, batch),
        )
    }

    /// Gets derivatives by the FMU's own time. Each of the batch's references has an order, and a real for each of its elements.
    pub(in crate::fmi) fn get_derivatives(&self, derivatives: &mut (Batch, Vec<i32>)) -> FmuResult<()> {
        self.run(derivatives, |component, (Batch { references, reals, .. }, orders)| {
            assert!(orders.len() == references.len() && reals.len() >= references.len());
            let (count, size, references, orders, values) =
                (references.len(), reals.len(), references.as_ptr(), orders.as_ptr(), reals.as_mut_ptr());
            match component.versioned().values() {
                Values::Scalars(own) => {
                    // SAFETY: the lengths were checked above.
                    component.call(&own.get_derivatives, |f, c| unsafe { f(c, references, count, orders, values) })
                }
                // SAFETY: likewise.
                Values::Arrays(own) => component
                    .call(&own.get_derivatives, |f, c| unsafe { f(c, references, count, orders, values, size) }),
            }
        })
    }

    /// Sets first derivatives of inputs by the FMU's own time, as FMI 1 and 2 have them.
    pub(in crate::fmi) fn set_slopes(&self, batch: &mut Batch) -> FmuResult<()> {
        self.run(batch, |component, Batch { references, reals, .. }| {
            let Values::Scalars(own) = component.versioned().values() else {
                return Err(FmuError::new("its description has a feature that FMI 3 has not"));
            };
            let count = references.len().min(reals.len());
            let orders = SmallVec::<[c_int; 32]>::from_elem(1, count);
            // SAFETY: each of the three has at least `count` elements.
            component.call(&own.set_derivatives, |f, c| unsafe {
                f(c, references.as_ptr(), count, orders.as_ptr(), reals.as_ptr())
            })
        })
    }
}

impl Component {
    #[inline(always)]
    fn exchange(&self, direction: Direction, batch: &mut Batch) -> FmuResult<()> {
        match batch.scalar {
            // SAFETY: that is the type.
            Scalar::Float64 if batch.negated.is_empty() => unsafe {
                self.pass(direction, Scalar::Float64, &batch.references, batch.reals.as_mut_slice())
            },
            _ => self.exchange_any(direction, batch),
        }
    }

    #[inline(never)]
    fn exchange_any(&self, direction: Direction, batch: &mut Batch) -> FmuResult<()> {
        batch.negate();
        let outcome = self.convert(direction, batch);
        batch.negate();
        outcome
    }

    fn convert(&self, direction: Direction, batch: &mut Batch) -> FmuResult<()> {
        let Batch { scalar, references, reals, integers, bytes, .. } = batch;
        macro_rules! narrowed {
            ($wide:expr, $ty:ty) => {{
                let mut narrow: SmallVec<[$ty; 32]> = $wide.iter().map(|&wide| wide as $ty).collect();
                // SAFETY: each use below pairs a scalar with its type in C.
                unsafe { self.pass(direction, *scalar, references, narrow.as_mut_slice()) }?;
                $wide.iter_mut().zip(narrow).for_each(|(wide, narrow)| *wide = narrow as _);
            }};
        }
        match (*scalar, self.versioned()) {
            (Scalar::Float64, _) => narrowed!(reals, f64),
            (Scalar::Float32, _) => narrowed!(reals, f32),
            (Scalar::Int8, _) => narrowed!(integers, i8),
            (Scalar::UInt8, _) | (Scalar::Boolean, Versioned::Fmi1(_) | Versioned::Fmi3(_)) => narrowed!(integers, u8),
            (Scalar::Int16, _) => narrowed!(integers, i16),
            (Scalar::UInt16, _) => narrowed!(integers, u16),
            (Scalar::Int32 | Scalar::Boolean, _) => narrowed!(integers, i32),
            (Scalar::UInt32, _) => narrowed!(integers, u32),
            (Scalar::Int64 | Scalar::UInt64, _) => {
                // SAFETY: both have the size of an `i64`.
                unsafe { self.pass(direction, *scalar, references, integers.as_mut_slice()) }?
            }
            (Scalar::String, _) => self.pass_strings(direction, references, bytes)?,
            (Scalar::Binary, _) => self.pass_binaries(direction, references, bytes)?,
            (scalar, _) => unreachable!("no batch is of {scalar:?}"),
        }
        Ok(())
    }

    fn pass_strings(&self, direction: Direction, references: &[u32], strings: &mut [Vec<u8>]) -> FmuResult<()> {
        let given = strings.iter().filter(|_| direction == Direction::Set).map(|string| c_string(&**string));
        let given: Vec<_> = given.collect::<FmuResult<_>>()?;
        let mut pointers = SmallVec::<[*const c_char; 16]>::from_elem(ptr::null(), strings.len());
        pointers.iter_mut().zip(&given).for_each(|(pointer, string)| *pointer = string.as_ptr());
        // SAFETY: a string is a pointer, and those that are set last for the call.
        unsafe { self.pass(direction, Scalar::String, references, pointers.as_mut_slice()) }?;
        for (string, pointer) in strings.iter_mut().zip(pointers).filter(|_| direction == Direction::Get) {
            // SAFETY: it is null still, or the FMU's own C string, which lasts until the next call.
            unsafe { log::text(pointer) }.as_bytes().clone_into(string);
        }
        Ok(())
    }

    fn pass_binaries(&self, direction: Direction, references: &[u32], binaries: &mut [Vec<u8>]) -> FmuResult<()> {
        let given = binaries
            .iter()
            .map(|it| if direction == Direction::Set { (it.len(), it.as_ptr()) } else { (0, ptr::null()) });
        let (mut sizes, mut pointers): (SmallVec<[_; 16]>, SmallVec<[_; 16]>) = given.unzip();
        // SAFETY: there is a size and a pointer for each value, and those that are set last for the call.
        self.call(&self.fmi3()?.binary_accessors[direction as usize], |f, c| unsafe {
            f(c, references.as_ptr(), references.len(), sizes.as_mut_ptr(), pointers.as_mut_ptr(), binaries.len())
        })?;
        for (binary, (size, pointer)) in
            binaries.iter_mut().zip(sizes.into_iter().zip(pointers)).filter(|_| direction == Direction::Get)
        {
            // SAFETY: it is null still, or the FMU's own bytes, which last until the next call.
            if pointer.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(pointer, size) } }
                .clone_into(binary);
        }
        Ok(())
    }

    /// # Safety
    /// `T` is laid out as the standard's C type for `scalar`, which is not `Binary`. `values` can be read, and for a get
    /// also written.
    #[inline(always)]
    pub(super) unsafe fn pass<T>(
        &self,
        direction: Direction,
        scalar: Scalar,
        references: &[u32],
        values: *mut [T],
    ) -> FmuResult<()> {
        let (count, size, references, values) =
            (references.len(), values.len(), references.as_ptr(), values.cast::<c_void>());
        match self.versioned().values() {
            // SAFETY: the caller's promise, and there is a value for each of the references that are passed.
            Values::Scalars(own) => self.call(&own.accessors[scalar as usize][direction as usize], |f, c| unsafe {
                f(c, references, count.min(size), values)
            }),
            // SAFETY: the caller's promise, and both lengths are passed.
            Values::Arrays(own) => self.call(&own.accessors[scalar as usize][direction as usize], |f, c| unsafe {
                f(c, references, count, values, size)
            }),
        }
    }
}
