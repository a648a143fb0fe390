//! Running a whole program in a worker, so that an FMU which crashes or exits ends only that.
//!
//! The worker is a fork of the program. A call costs it a few stores to memory that the supervisor can read afterwards: which
//! FMU is inside a call, and the output that has not been written yet.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use super::activity::{CALLS, shared_zeros, this_thread};
use super::fork::{Child, DeferredSignals, detach_from_terminal, fork};

const BUFFER: usize = 1 << 16;
/// The signals by which code crashes.
pub(super) const FAULTS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT];

/// What a process is after [`supervise`].
#[derive(Debug)]
pub enum Role {
    /// It is to do the work.
    Worker(Worker),
    /// It is to wait for that.
    Supervisor(Supervisor),
}

/// In a worker, standard output leads to standard error, and the terminal's signals are ignored.
#[derive(Debug)]
pub struct Worker {
    shared: &'static Shared,
    stdout: File,
    interrupts: PipeReader,
}

/// The process that has started a [`Worker`]. Signals that would end it stay pending until it [waits](Self::wait), so that it can
/// set its handlers first.
#[derive(Debug)]
pub struct Supervisor {
    shared: &'static Shared,
    child: Child,
    interrupts: PipeWriter,
    signals: DeferredSignals,
}

/// A worker has ended before it had [retired](Worker::retire).
#[derive(Debug)]
#[non_exhaustive]
pub struct Crash {
    /// Like "has called exit(0)". [`busy_fmus`](crate::fmi::busy_fmus) says who has.
    pub cause: String,
    /// What was left in its [buffer](Worker::buffer).
    pub unwritten: Vec<u8>,
}

#[derive(Debug)]
struct Shared {
    has_retired: AtomicBool,
    length: AtomicUsize,
    bytes: [AtomicU8; BUFFER],
}

/// Splits this process in two, both of which return. It must have only one thread, and must not have loaded an FMU.
/// Where the system lists a process's threads, as Linux does, a second one is an error of the kind `Unsupported`.
pub fn supervise() -> io::Result<Role> {
    if std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() > 1) {
        return Err(io::Error::new(
            io::ErrorKind::Unsupported,
            "this program has started threads, which a worker would lack",
        ));
    }
    // SAFETY: it is made of atomic integers.
    let shared = unsafe { shared_zeros() };
    let (reader, writer) = io::pipe()?;
    let stdout = io::stdout().as_fd().try_clone_to_owned()?.into();
    std::sync::LazyLock::force(&CALLS);
    io::stdout().flush()?;
    let signals = DeferredSignals::new();
    if let Some(child) = fork()? {
        return Ok(Role::Supervisor(Supervisor { shared, child, interrupts: writer, signals }));
    }
    detach_from_terminal();
    note_culprits();
    Ok(Role::Worker(Worker { shared, stdout, interrupts: reader }))
}

impl Worker {
    /// Where standard output led before.
    pub fn stdout(&self) -> &File {
        &self.stdout
    }

    /// Buffers `out` so that the supervisor gets what a crash has left unwritten. There is room for one such buffer.
    pub fn buffer<W: Write>(&self, out: W) -> impl Write + use<W> {
        SharedBuffer { shared: self.shared, out }
    }

    /// Waits for an [interrupt](Supervisor::interrupter). If the supervisor is gone, this process ends.
    pub fn wait_for_interrupt(&self) {
        if (&self.interrupts).read_exact(&mut [0]).is_err() {
            // SAFETY: it takes only a number.
            unsafe { libc::_exit(1) }
        }
    }

    /// Says that the process is about to exit of its own will.
    pub fn retire(&self) {
        self.shared.has_retired.store(true, Relaxed);
    }
}

impl Supervisor {
    /// A function that interrupts the worker.
    pub fn interrupter(&self) -> io::Result<impl Fn() + Send + use<>> {
        let writer = self.interrupts.try_clone()?;
        Ok(move || _ = (&writer).write_all(&[0]))
    }

    /// Gives the worker's exit status.
    pub fn wait(mut self) -> Result<u8, Crash> {
        drop(self.signals);
        let ending = self.child.wait();
        ending
            .0
            .code()
            .filter(|_| self.shared.has_retired.load(Relaxed))
            .map(|code| code as u8)
            .ok_or_else(|| Crash { cause: ending.to_string(), unwritten: self.shared.take() })
    }
}

impl Shared {
    fn take(&self) -> Vec<u8> {
        self.bytes.iter().take(self.length.swap(0, Relaxed)).map(|byte| byte.load(Relaxed)).collect()
    }
}

struct SharedBuffer<W> {
    shared: &'static Shared,
    out: W,
}

impl<W: Write> Write for SharedBuffer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.shared.length.load(Relaxed) + bytes.len() > BUFFER {
            self.flush()?;
        }
        let (first, count) = (self.shared.length.load(Relaxed), bytes.len().min(BUFFER));
        self.shared.bytes[first..].iter().zip(bytes).for_each(|(own, &byte)| own.store(byte, Relaxed));
        self.shared.length.store(first + count, Relaxed);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&self.shared.take())?;
        self.out.flush()
    }
}

/// Has a thread that crashes or exits leave its number, since several may be inside a call.
fn note_culprits() {
    extern "C" fn at_exit() {
        CALLS.culprit.store(this_thread(), Relaxed);
    }
    extern "C" fn at_crash(signal: c_int) {
        at_exit();
        // SAFETY: it takes only a number. The handler has been reset, so this ends the process.
        unsafe { libc::raise(signal) };
    }
    // SAFETY: all zeros are an action with an empty mask, and both handlers do only what a signal allows.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) =
            (at_crash as *const () as usize, libc::SA_ONSTACK | libc::SA_RESETHAND);
        for signal in FAULTS {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
        libc::atexit(at_exit);
    }
}
