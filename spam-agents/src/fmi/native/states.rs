//! An instance's earlier states.
//!
//! Only its instance can free a state, but a snapshot may be dropped on any thread, and after the simulation. So the
//! component owns them all, and a [`State`] is only a claim on one.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::component::{Component, Health};
use super::{Instance, lock};
use crate::fmi::FmuError;
use crate::fmi::error::FmuResult;

/// Which of a component's states are wanted.
#[derive(Default)]
pub(super) struct LiveStates {
    /// `None` until there is a first.
    register: std::cell::OnceCell<Arc<Register>>,
    last_number: Cell<u64>,
}

#[derive(Default)]
struct Register {
    /// The time of each that is claimed, by its number; and the numbers of the rest.
    entries: Mutex<(BTreeMap<u64, f64>, Vec<u64>)>,
    /// The bits of the time of the oldest that is claimed.
    oldest: AtomicU64,
}

pub(in crate::fmi) struct State {
    number: u64,
    register: Arc<Register>,
}

impl Register {
    fn change(&self, change: impl FnOnce(&mut BTreeMap<u64, f64>, &mut Vec<u64>)) {
        let (claimed, dropped) = &mut *lock(&self.entries);
        change(claimed, dropped);
        // A rewind goes back no further than the first, so that is the oldest.
        self.oldest.store(claimed.values().next().unwrap_or(&f64::INFINITY).to_bits(), Ordering::Relaxed);
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.register.change(|claimed, dropped| dropped.extend(claimed.remove(&self.number).map(|_| self.number)));
    }
}

impl LiveStates {
    /// Whether no state is kept from before this time, so that the instance will not be taken back further.
    #[inline(always)]
    pub(super) fn are_all_from(&self, seconds: f64) -> bool {
        self.register.get().is_none_or(|register| f64::from_bits(register.oldest.load(Ordering::Relaxed)) >= seconds)
    }
}

impl Instance {
    /// Whether no state is kept from before this time.
    #[inline(always)]
    pub(in crate::fmi) fn is_final(&self, seconds: f64) -> bool {
        self.states.are_all_from(seconds)
    }

    /// It is at the time of these `seconds`.
    pub(in crate::fmi) fn capture(&self, seconds: f64) -> FmuResult<State> {
        self.claim(seconds, |mut number| {
            self.run(&mut number, |component, number| {
                component.adopt(*number, |state| {
                    // SAFETY: given a null pointer, it makes a new state.
                    component.call(&component.library.functions.get_state, |f, c| unsafe { f(c, state) })
                })
            })
        })
    }

    /// It must have finished its initialisation, and so must the state.
    pub(in crate::fmi) fn restore(&self, state: &State) -> FmuResult<()> {
        self.run(&mut self.number_of(state)?, |component, number| {
            let pointer = component.state(*number)?;
            // SAFETY: this instance has made the state, and has not freed it.
            component.call(&component.library.functions.set_state, |f, c| unsafe { f(c, pointer) })?;
            component.health.set(Health::Running);
            Ok(())
        })
    }

    pub(in crate::fmi) fn serialise(&self, state: &State) -> FmuResult<Vec<u8>> {
        self.run(&mut self.number_of(state)?, |component, number| {
            let (functions, pointer, mut size, mut bytes) =
                (&component.library.functions, component.state(*number)?, 0, Vec::new());
            // SAFETY: as for `restore`.
            component.call(&functions.state_size, |f, c| unsafe { f(c, pointer, &mut size) })?;
            bytes
                .try_reserve(size)
                .map_err(|_| FmuError::new(format_args!("its state of {size} bytes is too large")))?;
            bytes.resize(size, 0);
            // SAFETY: likewise, and there is room for `size` bytes.
            component
                .call(&functions.serialise, |f, c| unsafe { f(c, pointer, bytes.as_mut_ptr(), size) })
                .map(|()| bytes)
        })
    }

    pub(in crate::fmi) fn deserialise(&self, bytes: &[u8]) -> FmuResult<State> {
        self.claim(f64::MIN, |number| {
            self.run(&mut (number, bytes.to_vec()), |component, (number, bytes)| {
                let function = &component.library.functions.deserialise;
                component.adopt(*number, |state| {
                    // SAFETY: the length is that of the bytes. Given a null pointer, it makes a new state.
                    component.call(function, |f, c| unsafe { f(c, bytes.as_ptr(), bytes.len(), state) })
                })
            })
        })
    }

    /// Frees the states that have been dropped, and has `make` add one under a new number.
    fn claim(&self, seconds: f64, make: impl FnOnce(u64) -> FmuResult<()>) -> FmuResult<State> {
        let (register, number, mut unwanted) =
            (self.states.register.get_or_init(Arc::default), self.states.last_number.get() + 1, Vec::new());
        self.states.last_number.set(number);
        register.change(|_, dropped| unwanted.append(dropped));
        if !unwanted.is_empty() {
            self.run(&mut unwanted, |component, numbers| component.free_states(numbers))?;
        }
        make(number)?;
        register.change(|claimed, _| _ = claimed.insert(number, seconds));
        Ok(State { number, register: register.clone() })
    }

    fn number_of(&self, state: &State) -> FmuResult<u64> {
        let is_own = self.states.register.get().is_some_and(|register| Arc::ptr_eq(register, &state.register));
        is_own.then_some(state.number).ok_or_else(foreign)
    }
}

impl Component {
    pub(super) fn free_all_states(&self) -> FmuResult<()> {
        let all: Vec<_> = self.cold.states.borrow().keys().copied().collect();
        self.free_states(&all)
    }

    fn free_states(&self, numbers: &[u64]) -> FmuResult<()> {
        let held = &mut *self.cold.states.borrow_mut();
        numbers.iter().filter_map(|number| held.remove(number)).try_for_each(|mut pointer| {
            // SAFETY: this instance has made the state, and nothing leads to it any more.
            self.call(&self.library.functions.free_state, |f, c| unsafe { f(c, &mut pointer) })
        })
    }

    fn adopt(&self, number: u64, make: impl FnOnce(*mut *mut c_void) -> FmuResult<()>) -> FmuResult<()> {
        let mut pointer = ptr::null_mut();
        make(&mut pointer)?;
        self.cold.states.borrow_mut().insert(number, pointer);
        Ok(())
    }

    fn state(&self, number: u64) -> FmuResult<*mut c_void> {
        self.cold.states.borrow().get(&number).copied().ok_or_else(foreign)
    }
}

fn foreign() -> FmuError {
    FmuError::new("the state is that of another instance")
}
