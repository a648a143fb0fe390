//! Room for a read that recurses along a long chain of links.

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Evaluator;
use crate::error::Error;
use crate::plan::Schedule;

/// Up to this depth a read fits on any thread's stack.
pub(super) const SHALLOW: usize = 400;

/// What one level of a read takes of the stack, at most, with no optimisation.
const FRAME: usize = 4 << 10;

/// A thread with room for reads of this depth. It is kept, since a fresh stack has to be paged in.
pub(super) struct DeepStack(usize, ThreadPool);

impl Evaluator {
    /// Does `work` on a stack that is large enough for the schedule's deepest read.
    #[inline(always)]
    pub(super) fn with_stack_for(
        &mut self,
        schedule: &Schedule,
        work: impl FnOnce(&mut Self) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        if schedule.depth <= SHALLOW {
            return work(self);
        }
        let kept = self.deep_stack.take().filter(|stack| stack.0 >= schedule.depth);
        let stack = kept.map_or_else(|| DeepStack::new(schedule.depth), Ok)?;
        let outcome = stack.1.install(|| work(self));
        self.deep_stack = Some(stack);
        outcome
    }
}

impl DeepStack {
    fn new(depth: usize) -> Result<Self, Error> {
        let pool = ThreadPoolBuilder::new().num_threads(1).stack_size(depth * FRAME + (8 << 20)).build();
        let refusal = |cause| Error::refusal(format_args!("a chain of links is too long for this machine: {cause}"));
        pool.map(|pool| Self(depth, pool)).map_err(refusal)
    }
}
