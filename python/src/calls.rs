//! Calling Python from inside a simulation.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use spam_gurn::core::AgentError;

/// How long an exit waits for the calls that are under way.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// It counts as under way until it is dropped.
struct Call;

impl Call {
    fn begin() -> Option<Self> {
        UNDER_WAY.fetch_add(1, Ordering::SeqCst);
        Some(Self).filter(|_| !IS_EXITING.load(Ordering::SeqCst))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        UNDER_WAY.fetch_sub(1, Ordering::SeqCst);
    }
}

/// As Python exits, it ends its daemon threads by unwinding them, which aborts the process if one is inside a call from Rust.
pub(crate) fn end_all() {
    IS_EXITING.store(true, Ordering::SeqCst);
    let began = Instant::now();
    while UNDER_WAY.load(Ordering::SeqCst) > 0 && began.elapsed() < EXIT_TIMEOUT {
        std::thread::sleep(Duration::from_millis(1));
    }
}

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
        let _call = Call::begin().ok_or_else(|| AgentError::new("Python is exiting"))?;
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
