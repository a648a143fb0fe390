//! Getting and setting variables, all those of one type in one call.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use smallvec::SmallVec;

use super::functions::Versioned;
use super::instantiate::c_string;
use super::{Instance, log};
use crate::fmi::error::FmuResult;
use crate::fmi::{FmuError, Scalar};

/// Variables of one type. Their elements follow each other in the one list that suits that type.
///
/// A few reals are kept inline, here and wherever a step looks: across many FMUs, each pointer costs a miss in the cache.
pub(in crate::fmi) struct Batch {
    /// What the C functions take, so it is no enumeration.
    pub(in crate::fmi) scalar: Scalar,
    pub(in crate::fmi) references: SmallVec<[u32; 4]>,
    pub(in crate::fmi) reals: SmallVec<[f64; 2]>,
    /// Integers, with the bits of an unsigned one, and flags as 0 and 1.
    pub(in crate::fmi) integers: Vec<i64>,
    /// Strings and binaries.
    pub(in crate::fmi) bytes: Vec<Vec<u8>>,
}

/// It is an index into the pairs of functions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Get,
    Set,
}

impl Batch {
    pub(in crate::fmi) fn new(scalar: Scalar) -> Self {
        Self { scalar, references: SmallVec::new(), reals: SmallVec::new(), integers: Vec::new(), bytes: Vec::new() }
    }

    pub(in crate::fmi) fn clear(&mut self) {
        self.references.clear();
        self.reals.clear();
        self.integers.clear();
        self.bytes.clear();
    }
}

impl Instance {
    /// Replaces the batch's elements.
    #[inline(always)]
    pub(in crate::fmi) fn get(&self, batch: &mut Batch) -> FmuResult<()> {
        self.exchange(Direction::Get, batch)
    }

    #[inline(always)]
    pub(in crate::fmi) fn set(&self, batch: &mut Batch) -> FmuResult<()> {
        self.exchange(Direction::Set, batch)
    }

    /// Gets derivatives. Each reference has an order, and a value for each of its elements.
    pub(in crate::fmi) fn get_derivatives(
        &self,
        references: &[u32],
        orders: &[i32],
        values: &mut [f64],
    ) -> FmuResult<()> {
        assert!(orders.len() == references.len() && values.len() >= references.len());
        let (count, size, references, orders, values) =
            (references.len(), values.len(), references.as_ptr(), orders.as_ptr(), values.as_mut_ptr());
        match &self.library.functions.own {
            Versioned::Fmi2(own) => {
                // SAFETY: the lengths were checked above.
                self.call(&own.get_derivatives, |f, c| unsafe { f(c, references, count, orders, values) })
            }
            Versioned::Fmi3(own) => {
                // SAFETY: likewise.
                self.call(&own.get_derivatives, |f, c| unsafe { f(c, references, count, orders, values, size) })
            }
        }
    }

    /// Sets first derivatives of inputs, as FMI 2 has it.
    pub(in crate::fmi) fn set_slopes(&self, batch: &Batch) -> FmuResult<()> {
        let Versioned::Fmi2(own) = &self.library.functions.own else {
            return Err(FmuError::new("its description has a feature that only FMI 2 has"));
        };
        let (Batch { references, reals, .. }, count) = (batch, batch.references.len().min(batch.reals.len()));
        let orders = SmallVec::<[c_int; 32]>::from_elem(1, count);
        // SAFETY: each of the three has at least `count` elements.
        self.call(&own.set_derivatives, |f, c| unsafe {
            f(c, references.as_ptr(), count, orders.as_ptr(), reals.as_ptr())
        })
    }

    #[inline(always)]
    fn exchange(&self, direction: Direction, batch: &mut Batch) -> FmuResult<()> {
        match batch.scalar {
            // SAFETY: that is the type.
            Scalar::Float64 => unsafe { self.pass(direction, Scalar::Float64, &batch.references, &mut batch.reals) },
            _ => self.convert(direction, batch),
        }
    }

    #[inline(never)]
    fn convert(&self, direction: Direction, batch: &mut Batch) -> FmuResult<()> {
        let Batch { scalar, references, reals, integers, bytes } = batch;
        macro_rules! narrowed {
            ($wide:expr, $ty:ty) => {{
                let mut narrow: SmallVec<[$ty; 32]> = $wide.iter().map(|&wide| wide as $ty).collect();
                // SAFETY: each use below pairs a scalar with its type in C.
                unsafe { self.pass(direction, *scalar, references, &mut narrow) }?;
                $wide.iter_mut().zip(narrow).for_each(|(wide, narrow)| *wide = narrow as _);
            }};
        }
        match (*scalar, &self.library.functions.own) {
            (Scalar::Float32, _) => narrowed!(reals, f32),
            (Scalar::Int8, _) => narrowed!(integers, i8),
            (Scalar::UInt8, _) | (Scalar::Boolean, Versioned::Fmi3(_)) => narrowed!(integers, u8),
            (Scalar::Int16, _) => narrowed!(integers, i16),
            (Scalar::UInt16, _) => narrowed!(integers, u16),
            (Scalar::Int32 | Scalar::Boolean, _) => narrowed!(integers, i32),
            (Scalar::UInt32, _) => narrowed!(integers, u32),
            // SAFETY: both have the size of an `i64`.
            (Scalar::Int64 | Scalar::UInt64, _) => unsafe { self.pass(direction, *scalar, references, integers) }?,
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
        unsafe { self.pass(direction, Scalar::String, references, &mut pointers) }?;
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
    /// `T` is laid out as the standard's C type for `scalar`, which is not `Binary`.
    #[inline(always)]
    unsafe fn pass<T>(
        &self,
        direction: Direction,
        scalar: Scalar,
        references: &[u32],
        values: &mut [T],
    ) -> FmuResult<()> {
        let (count, size, references, values) =
            (references.len(), values.len(), references.as_ptr(), values.as_mut_ptr().cast::<c_void>());
        match &self.library.functions.own {
            // SAFETY: the caller's promise, and there is a value for each of the references that are passed.
            Versioned::Fmi2(own) => self.call(&own.accessors[scalar as usize][direction as usize], |f, c| unsafe {
                f(c, references, count.min(size), values)
            }),
            // SAFETY: the caller's promise, and both lengths are passed.
            Versioned::Fmi3(own) => self.call(&own.accessors[scalar as usize][direction as usize], |f, c| unsafe {
                f(c, references, count, values, size)
            }),
        }
    }
}
