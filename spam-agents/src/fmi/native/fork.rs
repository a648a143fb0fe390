//! Forking this process, and learning how the child has ended.

use std::ffi::{CStr, c_int};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{fmt, io};

/// The signals that ask a program to end.
const ENDING: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

/// A process that this one has forked.
#[derive(Debug)]
pub(super) struct Child {
    id: libc::pid_t,
    ending: Option<Ending>,
}

/// It displays as what some code has done.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ending(pub(super) ExitStatus);

impl Child {
    pub(super) fn wait(&mut self) -> Ending {
        *self.ending.get_or_insert_with(|| {
            let mut status = 0;
            // SAFETY: the pointer is to a variable of the type that it writes.
            while unsafe { libc::waitpid(self.id, &mut status, 0) } < 0
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
            Ending(ExitStatus::from_raw(status))
        })
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(signal) = self.0.signal() else {
            return write!(f, "has called exit({})", self.0.code().unwrap_or_default());
        };
        // SAFETY: it gives a C string for any number, which lasts until the next call.
        let name = unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy();
        write!(f, "has crashed with signal {signal}, {name}")
    }
}

/// Gives the child to the parent, and `None` to the child.
pub(super) fn fork() -> io::Result<Option<Child>> {
    // SAFETY: a null pointer stands for all of C's streams. They are flushed so that the child does not write them again.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    // SAFETY: C's allocator and loader are fit for use after a fork. A lock of Rust's that another thread holds stays locked
    // in the child: `supervise` has no other thread, and `process` holds the lock on the logs, which its child needs.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        id => Ok(Some(Child { id, ending: None })),
    }
}

/// Leaves standard output and the signals that end a program to the parent.
pub(super) fn detach_from_terminal() {
    // SAFETY: these take only numbers.
    unsafe {
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        for signal in ENDING {
            libc::signal(signal, libc::SIG_IGN);
        }
    }
    super::log::print_by_line();
}

/// While it lasts, this thread's signals that end a program are kept pending.
#[derive(Debug)]
pub(super) struct DeferredSignals(());

impl DeferredSignals {
    pub(super) fn new() -> Self {
        mask_ending_signals(libc::SIG_BLOCK);
        Self(())
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        mask_ending_signals(libc::SIG_UNBLOCK);
    }
}

fn mask_ending_signals(how: c_int) {
    // SAFETY: the set is emptied before it is used, and the old mask need not be asked for.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in ENDING {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(how, &set, std::ptr::null_mut());
    }
}
