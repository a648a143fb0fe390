//! The calls into an FMU's code, behind a safe wrapper. This is the only `unsafe` code in SPAM.
//!
//! Safe here means that each call gets what its standard demands: a live instance that one thread uses at a time, and
//! arrays of the lengths that are passed with them. What the FMU then does is its own affair. Which call may follow
//! which is for the caller to know, since an FMU answers a wrong one with an error.

#![allow(unsafe_code)]

mod functions;
mod instantiate;
mod library;
mod log;
mod states;
mod step;
mod values;

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Arc;

use super::FmuError;
use super::error::FmuResult;
use super::log::Log;
use functions::{Component, Fmi3, Function, Plain, Status, Versioned};
pub(super) use instantiate::Request;
pub(super) use library::Library;
pub(super) use states::State;
pub(super) use step::{IntermediateUpdate, StepOutcome};
pub(super) use values::Batch;

const WARNING: Status = 1;
const DISCARD: Status = 2;
const FATAL: Status = 4;

/// One instance of an FMU. Dropping it terminates it and frees it, as far as its health allows.
pub(super) struct Instance {
    component: Component,
    health: Cell<Health>,
    states: states::Store,
    log: Arc<Log>,
    /// What the FMU may point to until it is freed.
    lent: instantiate::LentMemory,
    library: Arc<Library>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    /// It has not finished its initialisation.
    Initialising,
    Running,
    /// Only an earlier state can mend it.
    Failed,
    /// Nothing may be called any more.
    Corrupt,
}

// SAFETY: the standards let any thread call an instance, as long as only one does at a time. It is not `Sync`.
unsafe impl Send for Instance {}

/// What came of one round of an event.
pub(super) struct Updated {
    pub(super) needs_another: bool,
    pub(super) terminates: bool,
    pub(super) next_event: Option<f64>,
}

impl Instance {
    /// Times are in seconds. Start values are set in `prepare`, since some FMUs of FMI 2 lose any that come before the experiment.
    pub(super) fn enter_initialisation(
        &self,
        start: f64,
        stop: Option<f64>,
        tolerance: Option<f64>,
        prepare: impl FnOnce() -> FmuResult<()>,
    ) -> FmuResult<()> {
        let (has_stop, has_tolerance) = (stop.is_some(), tolerance.is_some());
        let (stop, tolerance) = (stop.unwrap_or_default(), tolerance.unwrap_or_default());
        match &self.library.functions.own {
            Versioned::Fmi2(own) => {
                let [has_stop, has_tolerance] = [has_stop, has_tolerance].map(c_int::from);
                // SAFETY: it takes only numbers.
                self.call(&own.set_up, |f, c| unsafe { f(c, has_tolerance, tolerance, start, has_stop, stop) })?;
                prepare()?;
                self.call_plain(&own.enter_initialisation)
            }
            Versioned::Fmi3(own) => {
                prepare()?;
                // SAFETY: likewise.
                self.call(&own.enter_initialisation, |f, c| unsafe {
                    f(c, has_tolerance, tolerance, start, has_stop, stop)
                })
            }
        }
    }

    pub(super) fn exit_initialisation(&self) -> FmuResult<()> {
        self.call_plain(&self.library.functions.exit_initialisation).map(|()| self.health.set(Health::Running))
    }

    /// The name of a function that the configuration mode needs and the code lacks.
    pub(super) fn lacks_to_configure(&self) -> Option<&str> {
        let own = self.fmi3().ok()?;
        [&own.enter_configuration, &own.exit_configuration].into_iter().find(|it| it.code.is_none()).map(|it| &*it.name)
    }

    /// Does `work` in FMI 3's configuration mode.
    pub(super) fn configure(&self, work: impl FnOnce() -> FmuResult<()>) -> FmuResult<()> {
        self.call_plain(&self.fmi3()?.enter_configuration)?;
        work()?;
        self.call_plain(&self.fmi3()?.exit_configuration)
    }

    pub(super) fn enter_event_mode(&self) -> FmuResult<()> {
        self.call_plain(&self.fmi3()?.enter_event_mode)
    }

    pub(super) fn update_discrete_states(&self) -> FmuResult<Updated> {
        let ([mut needs_another, mut terminates, mut nominals, mut states, mut has_next], mut next) = ([false; 5], 0.0);
        // SAFETY: each pointer is to a variable of the type that it writes.
        self.call(&self.fmi3()?.update, |f, c| unsafe {
            f(c, &mut needs_another, &mut terminates, &mut nominals, &mut states, &mut has_next, &mut next)
        })?;
        Ok(Updated { needs_another, terminates, next_event: has_next.then_some(next) })
    }

    pub(super) fn enter_step_mode(&self) -> FmuResult<()> {
        self.call_plain(&self.fmi3()?.enter_step_mode)
    }

    fn fmi3(&self) -> FmuResult<&Fmi3> {
        let Versioned::Fmi3(own) = &self.library.functions.own else {
            return Err(FmuError::new("its description has a feature that only FMI 3 has"));
        };
        Ok(own)
    }

    fn call_plain(&self, function: &Function<Plain>) -> FmuResult<()> {
        // SAFETY: it takes only the instance.
        self.call(function, |f, c| unsafe { f(c) })
    }

    #[inline(always)]
    fn call<F: Copy>(&self, function: &Function<F>, with: impl FnOnce(F, Component) -> Status) -> FmuResult<()> {
        self.status(function, with).and_then(|status| self.check_status(&function.name, status))
    }

    #[inline(always)]
    fn status<F: Copy>(&self, function: &Function<F>, with: impl FnOnce(F, Component) -> Status) -> FmuResult<Status> {
        match function.code {
            Some(code) if self.health.get() != Health::Corrupt => Ok(with(code, self.component)),
            code => Err(uncallable(&function.name, code.is_some())),
        }
    }

    #[inline(always)]
    fn check_status(&self, function: &str, status: Status) -> FmuResult<()> {
        if (0..=WARNING).contains(&status) { Ok(()) } else { Err(self.fail(function, status)) }
    }

    #[cold]
    fn fail(&self, function: &str, status: Status) -> FmuError {
        self.health.set(if status == FATAL { Health::Corrupt } else { Health::Failed });
        let known = ["Discard", "Error", "Fatal", "Pending"].get(status.wrapping_sub(DISCARD) as usize);
        let status = known.map_or(format!("the unknown status {status}"), ToString::to_string);
        FmuError::new(format_args!("{function} returned {status}{}", self.log.reason()))
    }
}

#[cold]
fn uncallable(function: &str, exists: bool) -> FmuError {
    match exists {
        true => FmuError::new("it has had a fatal error, so it cannot be called again"),
        false => FmuError::new(format_args!("its binary lacks the function {function}")),
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // It has logged whatever goes wrong here.
        self.free_states(true).ok();
        if self.health.get() == Health::Running {
            self.call_plain(&self.library.functions.terminate).ok();
        }
        if let Some(free) = self.library.functions.free.code.filter(|_| self.health.get() != Health::Corrupt) {
            // SAFETY: this is the instance's last use, and what was lent to it is dropped only afterwards.
            unsafe { free(self.component) }
        }
    }
}
