//! Which instances are inside a call, in memory that a supervising process can read after this one has crashed.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{LazyLock, Mutex};

use super::lock;

/// Further instances at once are not named.
const SLOTS: usize = 1 << 17;

pub(super) static CALLS: LazyLock<&Calls> = LazyLock::new(|| {
    // SAFETY: it is made of atomic integers.
    unsafe { shared_zeros() }
});
static FREE: Mutex<Vec<&Slot>> = Mutex::new(Vec::new());

pub(super) struct Calls {
    /// The thread that has crashed or exited.
    pub(super) culprit: AtomicUsize,
    used: AtomicUsize,
    slots: [Slot; SLOTS],
}

struct Slot {
    /// The one that is inside a call, or zero.
    thread: AtomicUsize,
    seconds: AtomicU64,
    /// Up to its first zero.
    name: [AtomicU8; 112],
}

/// One instance's slot.
pub(super) struct Activity(&'static Slot);

/// While it lives, its instance's slot names this thread.
pub(super) struct Busy<'a> {
    thread: &'a AtomicUsize,
    before: usize,
}

/// An FMU that is inside a call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BusyFmu {
    /// The name of its agent.
    pub agent: String,
    /// The time of its last step or evaluation.
    pub seconds: f64,
}

/// The FMUs of this process, or of its worker, that are inside a call. After a crash, only the one that has caused it.
pub fn busy_fmus() -> Vec<BusyFmu> {
    let slots = || CALLS.slots.iter().take(CALLS.used.load(Relaxed));
    let culprit = CALLS.culprit.load(Relaxed);
    let is_known = culprit != 0 && slots().any(|slot| slot.thread.load(Relaxed) == culprit);
    let busy = slots()
        .filter(|slot| if is_known { slot.thread.load(Relaxed) == culprit } else { slot.thread.load(Relaxed) != 0 });
    let describe = |slot: &Slot| {
        let name: Vec<_> = slot.name.iter().map(|it| it.load(Relaxed)).take_while(|&byte| byte != 0).collect();
        BusyFmu { agent: String::from_utf8_lossy(&name).into(), seconds: f64::from_bits(slot.seconds.load(Relaxed)) }
    };
    busy.map(describe).collect()
}

impl fmt::Display for BusyFmu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "agent `{}` at {} s", self.agent, self.seconds)
    }
}

impl Activity {
    pub(super) fn new(name: &str, seconds: f64) -> Self {
        let fresh = || CALLS.slots.get(CALLS.used.fetch_add(1, Relaxed));
        let unnamed = || {
            &*Box::leak(Box::new(Slot { thread: 0.into(), seconds: 0.into(), name: [const { AtomicU8::new(0) }; 112] }))
        };
        let slot = lock(&FREE).pop().or_else(fresh).unwrap_or_else(unnamed);
        slot.name.iter().zip(name.bytes().chain([0])).for_each(|(own, byte)| own.store(byte, Relaxed));
        slot.seconds.store(seconds.to_bits(), Relaxed);
        Self(slot)
    }

    #[inline(always)]
    pub(super) fn set_time(&self, seconds: f64) {
        self.0.seconds.store(seconds.to_bits(), Relaxed);
    }

    /// Whether it is inside a call, as it is when the FMU calls back.
    #[inline(always)]
    pub(super) fn is_busy(&self) -> bool {
        self.0.thread.load(Relaxed) != 0
    }

    #[inline(always)]
    pub(super) fn begin(&self) -> Busy<'_> {
        let busy = Busy { thread: &self.0.thread, before: self.0.thread.load(Relaxed) };
        self.0.thread.store(this_thread(), Relaxed);
        busy
    }

    pub(super) fn during<T>(&self, calls: impl FnOnce() -> T) -> T {
        let _busy = self.begin();
        calls()
    }
}

impl Drop for Busy<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.thread.store(self.before, Relaxed);
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        self.0.thread.store(0, Relaxed);
        lock(&FREE).push(self.0);
    }
}

/// A number that no other running thread has. A signal's handler may ask for it.
#[inline(always)]
pub(super) fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

/// Memory that is never freed, and that the processes which are forked later share.
///
/// # Safety
/// All zeros are a `T`.
pub(super) unsafe fn shared_zeros<T: Sync>() -> &'static T {
    let layout = std::alloc::Layout::new::<T>();
    #[cfg(unix)]
    // SAFETY: it asks for a new mapping, which is aligned to a page.
    let memory = Some(unsafe {
        libc::mmap(
            std::ptr::null_mut(),
            layout.size(),
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_SHARED | libc::MAP_ANONYMOUS,
            -1,
            0,
        )
    })
    .filter(|&memory| memory != libc::MAP_FAILED)
    .unwrap_or(std::ptr::null_mut());
    #[cfg(not(unix))]
    // SAFETY: no `T` here is empty.
    let memory = unsafe { std::alloc::alloc_zeroed(layout) };
    // SAFETY: the caller's promise.
    unsafe { memory.cast::<T>().as_ref() }.unwrap_or_else(|| std::alloc::handle_alloc_error(layout))
}
