//! Long work that Ctrl-C can stop.
//!
//! Python handles a signal only on its main thread, and only when it is asked to. So work with no Python in it is done on another
//! thread, while the caller waits and asks. Work that calls Python stays on the caller's thread, as such code expects.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRecursionError};
use pyo3::panic::PanicException;
use pyo3::prelude::*;

use crate::calls::Calls;

const POLL: Duration = Duration::from_millis(20);
/// How long a cycle gets to end by itself, which leaves the run fit to go on. It then gets as long again to fail.
const GRACE: Duration = Duration::from_millis(500);
/// On the caller's thread, Python is asked after so many cycles.
const CYCLES_BETWEEN_POLLS: u32 = 256;
/// An agent may run a scene of its own. The stack has room for so many inside each other.
const DEEPEST: u32 = 16;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Work calls it between cycles, and passes its error on.
pub(crate) type Poll<'a> = &'a mut dyn FnMut() -> PyResult<()>;

/// Fails for a signal, or with what `check` raises.
fn ask(check: Option<&Py<PyAny>>) -> PyResult<()> {
    Python::attach(|py| {
        py.check_signals()?;
        check.map_or(Ok(()), |check| check.call0(py).map(drop))
    })
}

/// Does `work` on this thread, without the GIL. An interrupt that an agent has got takes the place of its outcome.
pub(crate) fn here<T: Send>(py: Python<'_>, calls: &Calls, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    if DEPTH.get() == DEEPEST {
        return Err(PyRecursionError::new_err(format!(
            "agents can run scenes inside each other {DEEPEST} deep at most"
        )));
    }
    DEPTH.set(DEPTH.get() + 1);
    let outcome = py.detach(work);
    DEPTH.set(DEPTH.get() - 1);
    let Some(interrupt) = calls.take_interrupt() else { return outcome };
    calls.abort.store(false, Ordering::Relaxed);
    Err(interrupt)
}

/// Like [`here`], for work that may take long unless it `is_brief`.
pub(crate) fn interruptibly<T: Send + 'static>(
    py: Python<'_>,
    calls: &Calls,
    check: Option<Py<PyAny>>,
    is_brief: bool,
    work: impl FnOnce(Poll<'_>) -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    if is_brief || calls.has_agents() {
        let mut cycles = 0u32;
        let mut poll = move || {
            cycles = cycles.wrapping_add(1);
            if cycles.is_multiple_of(CYCLES_BETWEEN_POLLS) { ask(check.as_ref()) } else { Ok(()) }
        };
        return here(py, calls, move || work(&mut poll));
    }
    let (stop, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), channel());
    let (is_stopped, abort) = (stop.clone(), calls.abort.clone());
    std::thread::Builder::new().name("spam".into()).stack_size(8 << 20).spawn(move || {
        let mut poll =
            || if is_stopped.load(Ordering::Relaxed) { Err(PyKeyboardInterrupt::new_err(())) } else { Ok(()) };
        sender.send(work(&mut poll)).ok();
    })?;
    py.detach(move || {
        let interrupt = loop {
            match receiver.recv_timeout(POLL) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Disconnected) => return Err(PanicException::new_err("the run has panicked")),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Err(interrupt) = ask(check.as_ref()) {
                break interrupt;
            }
        };
        stop.store(true, Ordering::Relaxed);
        if receiver.recv_timeout(GRACE).is_err() {
            abort.store(true, Ordering::Relaxed);
            // If even that does not help, an FMU hangs. The thread is left to it, and the run stays busy.
            abort.store(receiver.recv_timeout(GRACE).is_err(), Ordering::Relaxed);
        }
        Err(interrupt)
    })
}
