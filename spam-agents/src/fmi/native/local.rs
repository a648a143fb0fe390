//! Several calls in a row to an instance in this process, for the cost of one turn.

use std::ptr;

use super::activity::Busy;
use super::component::Component;
use super::library::Turn;
use super::values::Direction;
use super::{Instance, Location, StepOutcome, StepRequest};
use crate::fmi::Scalar;
use crate::fmi::error::FmuResult;

/// While it lives, its instance counts as inside a call.
pub(in crate::fmi) struct LocalCalls<'a> {
    instance: &'a Instance,
    component: &'a Component,
    _entered: (Busy<'a>, Option<Turn<'a>>),
}

impl Instance {
    /// `None` if it has a process of its own.
    #[inline(always)]
    pub(in crate::fmi) fn local_calls(&self) -> Option<LocalCalls<'_>> {
        match &self.place {
            Location::InProcess(component) => {
                Some(LocalCalls { instance: self, component, _entered: self.enter(component) })
            }
            #[cfg(unix)]
            Location::ChildProcess(_) => None,
        }
    }
}

impl LocalCalls<'_> {
    #[inline(always)]
    pub(in crate::fmi) fn set(&self, references: &[u32], reals: &[f64]) -> FmuResult<()> {
        // SAFETY: that is the type, and setting only reads the values.
        unsafe { self.component.pass(Direction::Set, Scalar::Float64, references, ptr::from_ref(reals).cast_mut()) }
    }

    /// Makes no call if there is nothing to get.
    #[inline(always)]
    pub(in crate::fmi) fn get(&self, references: &[u32], reals: &mut [f64]) -> FmuResult<()> {
        if references.is_empty() {
            return Ok(());
        }
        // SAFETY: that is the type.
        unsafe { self.component.pass(Direction::Get, Scalar::Float64, references, reals) }
    }

    #[inline(always)]
    pub(in crate::fmi) fn step(&self, step: StepRequest) -> FmuResult<StepOutcome> {
        self.instance.activity.set_time(step.start * self.instance.time_unit);
        self.component.step(step).map(|outcome| self.instance.in_seconds(outcome))
    }
}
