//! The callbacks by which an FMU logs.
//!
//! Some FMUs pass a wrong environment. So that pointer is only ever looked up, and never followed. FMI 1 has none, and its
//! messages go by the instance's name.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Arc, Mutex};

use super::lock;

use crate::fmi::log::Log;

static LOGS: Mutex<BTreeMap<usize, Arc<Log>>> = Mutex::new(BTreeMap::new());

/// While this lives, what is logged with one environment reaches a [`Log`].
pub(super) struct Subscription(usize);

impl Subscription {
    pub(super) fn new(environment: *const c_void, log: Arc<Log>) -> Self {
        lock(&LOGS).insert(environment.addr(), log);
        Self(environment.addr())
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        lock(&LOGS).remove(&self.0);
    }
}

/// # Safety
/// It is null, or a C string that outlives the result.
pub(super) unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    // SAFETY: the caller's promise.
    if pointer.is_null() { "".into() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spam_fmi_log(
    environment: *mut c_void,
    instance: *const c_char,
    status: c_int,
    category: *const c_char,
    message: *const c_char,
) {
    // SAFETY: the standards have these be C strings that last for the call.
    let [instance, category, message] = [instance, category, message].map(|pointer| unsafe { text(pointer) });
    let logs = lock(&LOGS);
    let log = logs.get(&environment.addr()).or_else(|| logs.values().find(|log| log.agent() == instance)).cloned();
    drop(logs);
    match log {
        // A panic cannot unwind through the FMU. Its hook has reported it.
        Some(log) => {
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| log.take(status, &category, &message)))
        }
        None => Log::unattributed(&instance, status, &category, &message),
    }
}

pub(super) unsafe extern "C" fn fmi3(
    environment: *mut c_void,
    status: c_int,
    category: *const c_char,
    message: *const c_char,
) {
    // SAFETY: the standard has these be C strings, as `spam_fmi_log` needs.
    unsafe { spam_fmi_log(environment, std::ptr::null(), status, category, message) }
}

/// Has what C prints leave by the line, so that a crash loses none of it.
#[cfg(unix)]
pub(super) fn print_by_line() {
    #[cfg(formats_logs)]
    unsafe extern "C" {
        safe fn spam_print_by_line();
    }
    #[cfg(formats_logs)]
    spam_print_by_line();
}

/// Forgets the instances of the process that this one is a copy of.
#[cfg(unix)]
pub(super) fn forget_all() {
    std::mem::forget(std::mem::take(&mut *lock(&LOGS)));
}

/// Keeps all other threads out of the logs, so that a copy of this process finds them unlocked.
#[cfg(unix)]
pub(super) fn hold() -> impl Sized {
    lock(&LOGS)
}

/// The address of the logger of FMI 1 and 2.
pub(super) fn formatting() -> *const c_void {
    #[cfg(formats_logs)]
    unsafe extern "C" {
        fn spam_fmi2_log(_: *mut c_void, _: *const c_char, _: c_int, _: *const c_char, _: *const c_char, ...);
    }
    #[cfg(not(formats_logs))]
    use spam_fmi_log as spam_fmi2_log;
    spam_fmi2_log as *const c_void
}
