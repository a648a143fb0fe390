//! Taking a step of co-simulation.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

use super::component::{Component, DISCARD, WARNING};
use super::functions::{Fmi2, Versioned};
use super::updates::{IntermediateUpdate, UpdateHandler};
use super::{Instance, Location};
use crate::fmi::FmuError;
use crate::fmi::error::FmuResult;

/// Of `fmi2StatusKind`.
const LAST_SUCCESSFUL_TIME: c_int = 2;
const TERMINATED: c_int = 3;

/// How a step has ended.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::fmi) struct StepOutcome {
    /// Where, if that may be before its end.
    pub(in crate::fmi) early: Option<f64>,
    pub(in crate::fmi) has_event: bool,
    pub(in crate::fmi) terminates: bool,
}

/// One step, in the FMU's own unit of time.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::fmi) struct StepRequest {
    pub(in crate::fmi) start: f64,
    pub(in crate::fmi) length: f64,
    /// Whether the FMU will not be taken back to before the start.
    pub(in crate::fmi) is_final: bool,
}

impl Instance {
    #[inline(always)]
    pub(in crate::fmi) fn step(&self, mut step: StepRequest) -> FmuResult<StepOutcome> {
        self.activity.set_time(step.start * self.time_unit);
        self.run(
            &mut step,
            #[inline(always)]
            |component, step| component.step(*step),
        )
        .map(|outcome| self.in_seconds(outcome))
    }

    /// A [`step`](Self::step) that calls `handler` for each intermediate update, until `handler` first fails.
    pub(in crate::fmi) fn step_with_updates<E: From<FmuError>>(
        &self,
        step: StepRequest,
        mut handler: impl FnMut(IntermediateUpdate) -> Result<(), E>,
    ) -> Result<StepOutcome, E> {
        let mut outcome = Ok(Ok(()));
        // A panic cannot unwind through the FMU, so it waits until that has returned.
        let guarded: UpdateHandler<'_> = &mut |update| {
            if let Ok(Ok(())) = outcome {
                outcome = catch_unwind(AssertUnwindSafe(|| {
                    handler(IntermediateUpdate { time: update.time * self.time_unit, ..update })
                }));
            }
        };
        self.activity.set_time(step.start * self.time_unit);
        let stepped = match &self.place {
            Location::InProcess(component) => {
                let _entered = self.enter(component);
                component.step_with_updates(step, guarded)
            }
            #[cfg(unix)]
            Location::ChildProcess(process) => {
                let work = |component: &Component, step: &mut StepRequest| {
                    component.step_with_updates(*step, &mut |update| super::process::relay(component, update))
                };
                self.activity.during(|| process.run(&mut { step }, work, guarded))
            }
        };
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(self.in_seconds(stepped?))
    }

    #[inline(always)]
    pub(super) fn in_seconds(&self, outcome: StepOutcome) -> StepOutcome {
        StepOutcome { early: outcome.early.map(|time| time * self.time_unit), ..outcome }
    }
}

impl Component {
    #[inline(always)]
    pub(super) fn step(&self, step @ StepRequest { start, length, is_final }: StepRequest) -> FmuResult<StepOutcome> {
        let own = match self.versioned() {
            Versioned::Fmi1(own) => {
                // SAFETY: it takes only numbers.
                return self.call(&own.step, |f, c| unsafe { f(c, start, length, 1) }).map(|()| StepOutcome::default());
            }
            Versioned::Fmi2(own) => return self.step_fmi2(own, step),
            Versioned::Fmi3(own) => own,
        };
        let ([mut has_event, mut terminates, mut is_early], mut reached) = ([false; 3], start + length);
        // SAFETY: each pointer is to a variable of the type that it writes.
        let status = self.status(&own.step, |f, c| unsafe {
            f(c, start, length, is_final, &mut has_event, &mut terminates, &mut is_early, &mut reached)
        })?;
        // Some FMUs ask to terminate as those of FMI 2 do.
        self.check_status(&own.step.name, if terminates && status == DISCARD { WARNING } else { status })?;
        Ok(StepOutcome { early: (is_early || terminates).then_some(reached), has_event, terminates })
    }

    fn step_with_updates(&self, step: StepRequest, handler: UpdateHandler<'_>) -> FmuResult<StepOutcome> {
        self.cold.lent.update_slot.handle_during(handler, || self.step(step))
    }

    #[inline(always)]
    fn step_fmi2(&self, own: &Fmi2, StepRequest { start, length, is_final }: StepRequest) -> FmuResult<StepOutcome> {
        // SAFETY: it takes only numbers.
        let status = self.status(&own.step, |f, c| unsafe { f(c, start, length, is_final.into()) })?;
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
