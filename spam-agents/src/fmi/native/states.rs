//! An instance's earlier states.
//!
//! Only its instance can free a state, but a snapshot may be dropped on any thread, and after the simulation. So the
//! instance owns them all, and a [`State`] is only a claim on one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Health, Instance};
use crate::fmi::FmuError;
use crate::fmi::error::FmuResult;

/// The numbers of the states that nobody claims any more.
type Dropped = Arc<Mutex<Vec<u64>>>;

#[derive(Default)]
pub(super) struct Store {
    /// The next number, and the states by theirs.
    held: RefCell<(u64, HashMap<u64, *mut c_void>)>,
    dropped: Dropped,
}

pub(in crate::fmi) struct State {
    number: u64,
    dropped: Dropped,
}

impl Drop for State {
    fn drop(&mut self) {
        self.dropped.lock().unwrap_or_else(PoisonError::into_inner).push(self.number);
    }
}

impl Instance {
    pub(in crate::fmi) fn capture(&self) -> FmuResult<State> {
        // SAFETY: given a null pointer, it makes a new state.
        self.adopt(|state| self.call(&self.library.functions.get_state, |f, c| unsafe { f(c, state) }))
    }

    /// It must have finished its initialisation, and so must the state.
    pub(in crate::fmi) fn restore(&self, state: &State) -> FmuResult<()> {
        let pointer = self.pointer(state)?;
        // SAFETY: this instance has made the state, and has not freed it.
        self.call(&self.library.functions.set_state, |f, c| unsafe { f(c, pointer) })?;
        self.health.set(Health::Running);
        Ok(())
    }

    pub(in crate::fmi) fn serialise(&self, state: &State) -> FmuResult<Vec<u8>> {
        let (functions, pointer, mut size, mut bytes) = (&self.library.functions, self.pointer(state)?, 0, Vec::new());
        // SAFETY: as for `restore`.
        self.call(&functions.state_size, |f, c| unsafe { f(c, pointer, &mut size) })?;
        bytes.try_reserve(size).map_err(|_| FmuError::new(format_args!("its state of {size} bytes is too large")))?;
        bytes.resize(size, 0);
        // SAFETY: likewise, and there is room for `size` bytes.
        self.call(&functions.serialise, |f, c| unsafe { f(c, pointer, bytes.as_mut_ptr(), size) }).map(|()| bytes)
    }

    pub(in crate::fmi) fn deserialise(&self, bytes: &[u8]) -> FmuResult<State> {
        let function = &self.library.functions.deserialise;
        // SAFETY: the length is that of the bytes. Given a null pointer, it makes a new state.
        self.adopt(|state| self.call(function, |f, c| unsafe { f(c, bytes.as_ptr(), bytes.len(), state) }))
    }

    /// Frees the states whose handles have been dropped, or `all` states.
    pub(super) fn free_states(&self, all: bool) -> FmuResult<()> {
        let (held, mut dropped) =
            (&mut self.states.held.borrow_mut().1, self.states.dropped.lock().unwrap_or_else(PoisonError::into_inner));
        dropped.extend(all.then(|| held.keys()).into_iter().flatten());
        dropped.drain(..).filter_map(|number| held.remove(&number)).try_for_each(|mut pointer| {
            // SAFETY: this instance has made the state, and nothing leads to it any more.
            self.call(&self.library.functions.free_state, |f, c| unsafe { f(c, &mut pointer) })
        })
    }

    fn adopt(&self, make: impl FnOnce(*mut *mut c_void) -> FmuResult<()>) -> FmuResult<State> {
        let mut pointer = ptr::null_mut();
        self.free_states(false)?;
        make(&mut pointer)?;
        let (next, held) = &mut *self.states.held.borrow_mut();
        *next += 1;
        held.insert(*next, pointer);
        Ok(State { number: *next, dropped: self.states.dropped.clone() })
    }

    fn pointer(&self, state: &State) -> FmuResult<*mut c_void> {
        let pointer = self.states.held.borrow().1.get(&state.number).copied();
        let pointer = pointer.filter(|_| Arc::ptr_eq(&state.dropped, &self.states.dropped));
        pointer.ok_or_else(|| FmuError::new("the state is that of another instance"))
    }
}
