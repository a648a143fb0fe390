//! Taking a step, and being called back inside it.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::functions::{Fmi2, Versioned};
use super::{DISCARD, Instance, WARNING};
use crate::fmi::FmuError;
use crate::fmi::error::FmuResult;

/// Of `fmi2StatusKind`.
const LAST_SUCCESSFUL_TIME: c_int = 2;
const TERMINATED: c_int = 3;

/// How a step has ended.
#[derive(Default)]
pub(in crate::fmi) struct StepOutcome {
    /// Where, if that may be before its end.
    pub(in crate::fmi) early: Option<f64>,
    pub(in crate::fmi) has_event: bool,
    pub(in crate::fmi) terminates: bool,
}

/// An intermediate update.
pub(in crate::fmi) struct IntermediateUpdate {
    pub(in crate::fmi) time: f64,
    pub(in crate::fmi) wants_inputs: bool,
    /// Whether its outputs can be got, and are final for this time.
    pub(in crate::fmi) has_outputs: bool,
}

type UpdateHandler<'a> = &'a mut dyn FnMut(IntermediateUpdate);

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
    return_early.into_iter().for_each(|answer| *answer = false);
    let Some(UpdateSlot(slot)) = update_slot else { return };
    // It is taken out meanwhile, so that a call from inside this one finds none.
    let pointer = slot.swap(ptr::null_mut(), Ordering::Acquire);
    // SAFETY: only `step` puts a pointer there, and it takes that away before the host is gone.
    if let Some(handler) = unsafe { pointer.cast::<UpdateHandler<'_>>().as_mut() } {
        handler(IntermediateUpdate { time, wants_inputs, has_outputs: may_get && is_final });
        slot.store(pointer, Ordering::Release);
    }
}

impl Instance {
    #[inline(always)]
    pub(in crate::fmi) fn step(&self, time: f64, seconds: f64) -> FmuResult<StepOutcome> {
        let own = match &self.library.functions.own {
            Versioned::Fmi2(own) => return self.step_fmi2(own, time, seconds),
            Versioned::Fmi3(own) => own,
        };
        let ([mut has_event, mut terminates, mut is_early], mut reached) = ([false; 3], time + seconds);
        // SAFETY: each pointer is to a variable of the type that it writes.
        let status = self.status(&own.step, |f, c| unsafe {
            f(c, time, seconds, false, &mut has_event, &mut terminates, &mut is_early, &mut reached)
        })?;
        // Some FMUs ask to terminate as those of FMI 2 do.
        self.check_status(&own.step.name, if terminates && status == DISCARD { WARNING } else { status })?;
        Ok(StepOutcome { early: (is_early || terminates).then_some(reached), has_event, terminates })
    }

    /// A [`step`](Self::step) that calls `handler` for each intermediate update, until `handler` first fails.
    pub(in crate::fmi) fn step_with_updates<E: From<FmuError>>(
        &self,
        time: f64,
        seconds: f64,
        mut handler: impl FnMut(IntermediateUpdate) -> Result<(), E>,
    ) -> Result<StepOutcome, E> {
        let mut outcome = Ok(Ok(()));
        // A panic cannot unwind through the FMU, so it waits until that has returned.
        let mut guarded: UpdateHandler<'_> = &mut |update| {
            if let Ok(Ok(())) = outcome {
                outcome = catch_unwind(AssertUnwindSafe(|| handler(update)));
            }
        };
        let UpdateSlot(slot) = &*self.lent.update_slot;
        slot.store((&raw mut guarded).cast(), Ordering::Release);
        let stepped = self.step(time, seconds);
        slot.store(ptr::null_mut(), Ordering::Release);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(stepped?)
    }

    #[inline(always)]
    fn step_fmi2(&self, own: &Fmi2, time: f64, seconds: f64) -> FmuResult<StepOutcome> {
        // SAFETY: it takes only numbers.
        let status = self.status(&own.step, |f, c| unsafe { f(c, time, seconds, 0) })?;
        let (mut terminates, mut reached) = (0, 0.0);
        // SAFETY: the pointer is to a variable of the type that it writes.
        let ask = || self.status(&own.flag_status, |f, c| unsafe { f(c, TERMINATED, &mut terminates) });
        if !(status == DISCARD && { ask }() == Ok(0) && terminates != 0) {
            return self.check_status(&own.step.name, status).map(|()| StepOutcome::default());
        }
        // SAFETY: likewise.
        let knows = self.status(&own.real_status, |f, c| unsafe { f(c, LAST_SUCCESSFUL_TIME, &mut reached) }) == Ok(0);
        Ok(StepOutcome { early: knows.then_some(reached), has_event: false, terminates: true })
    }
}
