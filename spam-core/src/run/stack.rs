//! Room for a read that recurses along a long chain of links.

use crate::error::Error;
use crate::plan::Schedule;

/// Up to this depth a read fits on any thread's stack.
pub(super) const SHALLOW: usize = 400;

/// What one level of a read takes of the stack, at most, with no optimisation.
const FRAME: usize = 4 << 10;

/// Does `work` on a stack that is large enough for the schedule's deepest read.
pub(super) fn with_stack_for(
    schedule: &Schedule,
    work: impl FnOnce() -> Result<(), Error> + Send,
) -> Result<(), Error> {
    if schedule.depth <= SHALLOW {
        return work();
    }
    let thread = std::thread::Builder::new().stack_size(schedule.depth * FRAME + (8 << 20));
    std::thread::scope(|scope| match thread.spawn_scoped(scope, work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(cause) => Err(Error::refusal(format_args!("a chain of links is too long for this machine: {cause}"))),
    })
}
