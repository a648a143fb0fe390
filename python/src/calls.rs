//! Calling Python from inside a simulation.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use spam_gurn::core::AgentError;

/// What the calls of one simulation's agents leave behind.
#[derive(Default)]
pub(crate) struct Calls {
    has_agents: AtomicBool,
    /// See [`Simulation::abort_on`](spam_gurn::core::Simulation::abort_on).
    pub(crate) abort: Arc<AtomicBool>,
    /// A solver takes a failure for a step that was too long, so a `KeyboardInterrupt` is kept here.
    interrupt: Mutex<Option<PyErr>>,
    /// A report has only the texts of its errors.
    first_error: Mutex<Option<PyErr>>,
}

impl Calls {
    pub(crate) fn has_agents(&self) -> bool {
        self.has_agents.load(Ordering::Relaxed)
    }

    pub(crate) fn take_interrupt(&self) -> Option<PyErr> {
        self.interrupt.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub(crate) fn take_first_error(&self) -> Option<PyErr> {
        self.first_error.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Like [`attach`](Self::attach), to make an agent.
    pub(crate) fn make<A>(&self, make: impl FnOnce(Python<'_>) -> PyResult<A>) -> Result<A, AgentError> {
        self.has_agents.store(true, Ordering::Relaxed);
        self.attach(|py| {
            make(py).inspect_err(|cause| {
                self.first_error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(cause.clone_ref(py));
            })
        })
    }

    pub(crate) fn attach<T>(&self, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, AgentError> {
        Python::attach(|py| {
            call(py).map_err(|cause| {
                if !cause.is_instance_of::<PyException>(py) {
                    *self.interrupt.lock().unwrap_or_else(PoisonError::into_inner) = Some(cause.clone_ref(py));
                    self.abort.store(true, Ordering::Relaxed);
                }
                cause.into()
            })
        })
    }
}
