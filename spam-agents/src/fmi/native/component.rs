//! The FMU's own object for one instance, and what its statuses mean.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::Library;
use super::functions::{Fmi3, Function, Handle, Plain, Status, Versioned};
use super::log::Subscription;
use super::updates::UpdateSlot;
use crate::fmi::FmuError;
use crate::fmi::error::FmuResult;
use crate::fmi::log::Log;

pub(super) const WARNING: Status = 1;
pub(super) const DISCARD: Status = 2;
const FATAL: Status = 4;

pub(super) struct Component {
    pub(super) handle: Handle,
    pub(super) health: Cell<Health>,
    /// Whether it is called only while no other instance of its code is.
    pub(super) takes_turns: bool,
    pub(super) library: Arc<Library>,
    pub(super) cold: Box<ColdFields>,
}

/// Fields that a step does not touch, boxed to keep `Component` small.
pub(super) struct ColdFields {
    /// By their numbers.
    pub(super) states: RefCell<HashMap<u64, *mut c_void>>,
    pub(super) log: Arc<Log>,
    pub(super) deferred: Cell<Deferred>,
    pub(super) health_before_attempt: Cell<Health>,
    /// What the FMU may point to until it is freed.
    pub(super) lent: LentMemory,
}

/// Memory that the FMU may point to. All of it is on the heap, so it stays in place when the instance moves.
pub(super) struct LentMemory {
    /// Its address is the environment, which the FMU passes to the callbacks.
    pub(super) update_slot: Arc<UpdateSlot>,
    /// The instance's name, the token, and where the resources are.
    pub(super) texts: [CString; 3],
    pub(super) intermediate: Vec<u32>,
    /// `fmi2CallbackFunctions`, which is five pointers.
    pub(super) callbacks: Vec<*const c_void>,
    pub(super) _subscription: Subscription,
}

/// What the FMU is told of a run.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) start: f64,
    pub(super) stop: Option<f64>,
    pub(super) tolerance: Option<f64>,
}

/// What FMI 1 takes later, or gives sooner, than the other standards do.
#[derive(Clone, Copy, Default)]
pub(super) struct Deferred {
    pub(super) setup: Setup,
    pub(super) first_update: Option<Updated>,
}

/// What came of one round of an event.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::fmi) struct Updated {
    pub(in crate::fmi) needs_another: bool,
    pub(in crate::fmi) terminates: bool,
    /// In the FMU's own unit, so that it loses no bit.
    pub(in crate::fmi) next_event: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Health {
    /// It has not finished its initialisation.
    Initialising,
    Running,
    /// Only an earlier state can mend it.
    Failed,
    Freed,
}

// SAFETY: the standards let any thread call an instance, as long as only one does at a time. It is not `Sync`.
unsafe impl Send for Component {}

impl Component {
    #[inline(always)]
    pub(super) fn versioned(&self) -> &Versioned {
        &self.library.functions.own
    }

    pub(super) fn fmi3(&self) -> FmuResult<&Fmi3> {
        let Versioned::Fmi3(own) = self.versioned() else {
            return Err(FmuError::new("its description has a feature that only FMI 3 has"));
        };
        Ok(own)
    }

    pub(super) fn call_plain(&self, function: &Function<Plain>) -> FmuResult<()> {
        // SAFETY: it takes only the instance.
        self.call(function, |f, c| unsafe { f(c) })
    }

    #[inline(always)]
    pub(super) fn call<F: Copy>(
        &self,
        function: &Function<F>,
        with: impl FnOnce(F, Handle) -> Status,
    ) -> FmuResult<()> {
        self.status(function, with).and_then(|status| self.check_status(&function.name, status))
    }

    #[inline(always)]
    pub(super) fn status<F: Copy>(
        &self,
        function: &Function<F>,
        with: impl FnOnce(F, Handle) -> Status,
    ) -> FmuResult<Status> {
        match function.code {
            Some(code) if self.is_callable() => Ok(with(code, self.handle)),
            code => Err(uncallable(&function.name, code.is_some())),
        }
    }

    #[inline(always)]
    fn is_callable(&self) -> bool {
        self.health.get() != Health::Freed && !self.library.code.is_corrupt.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn check_status(&self, function: &str, status: Status) -> FmuResult<()> {
        if (0..=WARNING).contains(&status) { Ok(()) } else { Err(self.fail(function, status)) }
    }

    #[cold]
    fn fail(&self, function: &str, status: Status) -> FmuError {
        self.health.set(Health::Failed);
        self.library.code.is_corrupt.fetch_or(status == FATAL, Relaxed);
        let known = ["Discard", "Error", "Fatal", "Pending"].get(status.wrapping_sub(DISCARD) as usize);
        let status = known.map_or(format!("the unknown status {status}"), ToString::to_string);
        FmuError::new(format_args!("{function} returned {status}{}", self.cold.log.reason()))
    }

    pub(super) fn begin_attempt(&self) -> FmuResult<()> {
        self.cold.health_before_attempt.set(self.health.get());
        self.cold.log.mute(true);
        Ok(())
    }

    pub(super) fn end_attempt(&self) -> FmuResult<()> {
        self.health.set(self.cold.health_before_attempt.get());
        self.cold.log.mute(false);
        Ok(())
    }

    /// Terminates it and frees it, as far as its health allows.
    pub(super) fn release(&self) -> FmuResult<()> {
        let functions = &self.library.functions;
        let outcome = self.free_all_states().and(match self.health.get() {
            Health::Running => self.call_plain(&functions.terminate),
            _ => Ok(()),
        });
        if let Some(free) = functions.free.code.filter(|_| self.is_callable()) {
            // SAFETY: this is its last use, since it counts as freed. What was lent to it is dropped only afterwards.
            unsafe { free(self.handle) }
        }
        self.health.set(Health::Freed);
        outcome
    }
}

#[cold]
pub(super) fn uncallable(function: &str, exists: bool) -> FmuError {
    match exists {
        true => FmuError::new("an instance of its code has had a fatal error, so none can be called again"),
        false => FmuError::new(format_args!("its binary lacks the function {function}")),
    }
}
