//! Being called back inside a step.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use serde::{Deserialize, Serialize};

/// An intermediate update.
#[derive(Serialize, Deserialize)]
pub(in crate::fmi) struct IntermediateUpdate {
    pub(in crate::fmi) time: f64,
    pub(in crate::fmi) wants_inputs: bool,
    /// Whether its outputs can be got, and are final for this time.
    pub(in crate::fmi) has_outputs: bool,
}

pub(super) type UpdateHandler<'a> = &'a mut dyn FnMut(IntermediateUpdate);

/// During a step, it points to the [`UpdateHandler`] of that step's intermediate updates.
#[derive(Default)]
pub(super) struct UpdateSlot(AtomicPtr<c_void>);

pub(super) unsafe extern "C" fn intermediate_update(
    environment: *mut c_void,
    time: f64,
    wants_inputs: bool,
    may_get: bool,
    is_final: bool,
    _can_return_early: bool,
    return_early: *mut bool,
    _early_time: *mut f64,
) {
    // SAFETY: the FMU passes a place for the answer, and the environment that it was given.
    let (return_early, update_slot) = unsafe { (return_early.as_mut(), environment.cast::<UpdateSlot>().as_ref()) };
    if let Some(answer) = return_early {
        *answer = false;
    }
    let Some(UpdateSlot(slot)) = update_slot else { return };
    // It is taken out meanwhile, so that a call from inside this one finds none.
    let pointer = slot.swap(ptr::null_mut(), Ordering::Acquire);
    // SAFETY: only `handle_during` puts a pointer there, and it takes that away before the handler is gone.
    if let Some(handler) = unsafe { pointer.cast::<UpdateHandler<'_>>().as_mut() } {
        handler(IntermediateUpdate { time, wants_inputs, has_outputs: may_get && is_final });
        slot.store(pointer, Ordering::Release);
    }
}

impl UpdateSlot {
    /// Has the updates during a `step` go to `handler`.
    pub(super) fn handle_during<T>(&self, mut handler: UpdateHandler<'_>, step: impl FnOnce() -> T) -> T {
        self.0.store((&raw mut handler).cast(), Ordering::Release);
        let stepped = step();
        self.0.store(ptr::null_mut(), Ordering::Release);
        stepped
    }
}
