//! A component in a process of its own.
//!
//! That process is a fork of this one, so a function has the same address in both, and a call is sent as that address with
//! its arguments. Only data comes back.

use std::cell::RefCell;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use super::component::Component;
use super::fork::{Child, detach_from_terminal, fork};
use super::supervision::FAULTS;
use super::updates::{IntermediateUpdate, UpdateHandler};
use super::{Message, Work, lock, log};
use crate::fmi::error::FmuResult;
use crate::fmi::log::Log;
use crate::fmi::{FmuError, LogMessage};

/// In a child, its way to its parent. The FMU's own threads may log.
static PARENT: OnceLock<(Mutex<UnixStream>, Mutex<BufReader<UnixStream>>)> = OnceLock::new();

/// Decodes the arguments of the work at an address, does that, and encodes the arguments and the outcome.
type Adapter = unsafe fn(&Component, usize, &[u8]) -> postcard::Result<Vec<u8>>;

pub(super) struct Process {
    stream: RefCell<BufReader<UnixStream>>,
    child: RefCell<Child>,
    log: Log,
}

#[derive(Serialize, Deserialize)]
enum ToChild<'a> {
    Call {
        adapter: usize,
        work: usize,
        args: &'a [u8],
    },
    /// From an intermediate update.
    Return,
}

#[derive(Serialize, Deserialize)]
enum ToParent<'a> {
    Done(&'a [u8]),
    Update(IntermediateUpdate),
    Logged { status: &'a str, category: &'a str, text: &'a str },
}

impl Process {
    /// `make` runs in the new process, with a log that leads to this one.
    pub(super) fn new(log: Log, make: impl FnOnce(Log) -> FmuResult<Component>) -> FmuResult<Self> {
        let failed = |cause| FmuError::new(format_args!("it cannot get a process of its own: {cause}"));
        let (own, other) = UnixStream::pair().map_err(failed)?;
        let logs = log::hold();
        let child = fork();
        drop(logs);
        let Some(child) = child.map_err(failed)? else {
            // Nothing of the parent's may be unwound or dropped here.
            let served = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| serve_parent(other, &log, make)));
            // SAFETY: these take no pointer that is followed.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(i32::from(!matches!(served, Ok(Ok(())))))
            }
        };
        drop(other);
        let this = Self { stream: BufReader::new(own).into(), child: child.into(), log };
        this.answer::<FmuResult<()>>(&mut |_| {})??;
        Ok(this)
    }

    pub(super) fn run<A: Message, R: Message>(
        &self,
        args: &mut A,
        work: Work<A, R>,
        on_update: UpdateHandler<'_>,
    ) -> FmuResult<R> {
        let (adapter, bytes): (Adapter, _) = (adapt::<A, R>, postcard::to_stdvec(args).map_err(FmuError::new)?);
        self.send(&ToChild::Call { adapter: adapter as usize, work: work as usize, args: &bytes })?;
        let outcome;
        (*args, outcome) = self.answer(on_update)?;
        outcome
    }

    fn send(&self, message: &ToChild<'_>) -> FmuResult<()> {
        let sent = send(self.stream.borrow().get_ref(), message);
        sent.map_err(|_| self.loss())
    }

    /// Waits for the end of a call.
    fn answer<T: Message>(&self, on_update: UpdateHandler<'_>) -> FmuResult<T> {
        loop {
            let received = receive(&mut *self.stream.borrow_mut());
            let bytes = received.map_err(|_| self.loss())?;
            match postcard::from_bytes(&bytes).map_err(|_| self.loss())? {
                ToParent::Done(bytes) => return postcard::from_bytes(bytes).map_err(|_| self.loss()),
                ToParent::Logged { status, category, text } => self.log.show(status, category, text),
                ToParent::Update(update) => {
                    on_update(update);
                    self.send(&ToChild::Return)?;
                }
            }
        }
    }

    /// Why it does not answer.
    fn loss(&self) -> FmuError {
        self.stream.borrow().get_ref().shutdown(std::net::Shutdown::Both).ok();
        FmuError::new(format_args!("its code {}", self.child.borrow_mut().wait()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stream.get_mut().get_ref().shutdown(std::net::Shutdown::Write).ok();
        self.child.get_mut().wait();
    }
}

/// # Safety
/// `work` is the address of a `Work<A, R>`.
unsafe fn adapt<A: Message, R: Message>(component: &Component, work: usize, args: &[u8]) -> postcard::Result<Vec<u8>> {
    // SAFETY: the caller's promise.
    let (work, mut args) = (unsafe { std::mem::transmute::<usize, Work<A, R>>(work) }, postcard::from_bytes(args)?);
    let outcome = work(component, &mut args);
    postcard::to_stdvec(&(args, outcome))
}

fn serve_parent(stream: UnixStream, log: &Log, make: impl FnOnce(Log) -> FmuResult<Component>) -> io::Result<()> {
    detach_from_terminal();
    for signal in FAULTS {
        // SAFETY: it takes only numbers. The parent's handlers are of no use here.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    log::forget_all();
    close_all_but(stream.as_raw_fd());
    let (reader, watched) = (stream.try_clone()?, stream.as_raw_fd());
    PARENT.get_or_init(|| (stream.into(), BufReader::new(reader).into()));
    std::thread::Builder::new().spawn(move || exit_at_hangup(watched))?;

    let forward = |LogMessage { status, category, text, .. }: LogMessage<'_>| {
        _ = tell(&ToParent::Logged { status, category, text })
    };
    let made = make(log.redirected(Arc::new(forward)));
    tell(&ToParent::Done(&postcard::to_stdvec(&made.as_ref().map(drop)).map_err(io::Error::other)?))?;
    // The parent owns the files, and unloading the code would only add a way to crash.
    std::mem::ManuallyDrop::new(made).as_ref().map_or(Ok(()), serve)
}

/// Does the parent's calls, until that returns from an update or has gone.
fn serve(component: &Component) -> io::Result<()> {
    loop {
        let received = receive(&mut *lock(&parent().1));
        let Ok(bytes) = received else { return Ok(()) };
        let ToChild::Call { adapter, work, args } = postcard::from_bytes(&bytes).map_err(io::Error::other)? else {
            return Ok(());
        };
        // SAFETY: the parent has taken both addresses from functions that fit each other, and this process is a copy of it.
        let answer = unsafe { std::mem::transmute::<usize, Adapter>(adapter)(component, work, args) };
        tell(&ToParent::Done(&answer.map_err(io::Error::other)?))?;
    }
}

/// Lets the parent handle an intermediate update. If that fails, so does the answer to the step.
pub(super) fn relay(component: &Component, update: IntermediateUpdate) {
    tell(&ToParent::Update(update)).and_then(|()| serve(component)).ok();
}

fn parent() -> &'static (Mutex<UnixStream>, Mutex<BufReader<UnixStream>>) {
    PARENT.get().expect("this is a child")
}

fn tell(message: &ToParent<'_>) -> io::Result<()> {
    send(&lock(&parent().0), message)
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut bytes = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let length = bytes.len() as u64 - 8;
    bytes[..8].copy_from_slice(&length.to_le_bytes());
    stream.write_all(&bytes)
}

fn receive(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    stream.read_exact(&mut length)?;
    stream.take(u64::from_le_bytes(length)).read_to_end(&mut bytes).map(|_| bytes)
}

/// Else the parent's sockets and files would stay open for as long as this child lives.
fn close_all_but(kept: RawFd) {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&it| it > 2 && it != kept) {
        // SAFETY: whatever has owned it is never used or dropped in this process.
        unsafe { libc::close(descriptor) };
    }
}

/// So that an FMU which hangs does not outlive its parent.
fn exit_at_hangup(descriptor: RawFd) {
    let mut watched = libc::pollfd { fd: descriptor, events: 0, revents: 0 };
    // SAFETY: there is one entry.
    unsafe {
        while libc::poll(&mut watched, 1, -1) < 1 {}
        libc::_exit(0)
    }
}
