//! A larger stack for reads that recurse along a long chain of links.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::Error;

/// Up to this depth a read fits on any thread's stack.
pub(super) const SHALLOW: usize = 400;
/// What one level of a read takes of the stack, at most, with no optimisation.
const FRAME: usize = 4 << 10;

/// A thread with a large stack, and the read depth that fits on it. It is kept, since a fresh stack has to be paged in.
#[derive(Default)]
pub(super) struct DeepStack(Option<(usize, ThreadPool)>);

impl DeepStack {
    /// Does `work` on a stack that is large enough for a read of this `depth`.
    #[inline(always)]
    pub(super) fn run<T: Send>(
        &mut self,
        depth: usize,
        work: impl FnOnce() -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        if depth <= SHALLOW { work() } else { self.thread(depth)?.install(work) }
    }

    fn thread(&mut self, depth: usize) -> Result<&ThreadPool, Error> {
        let kept = match self.0.take().filter(|&(room, _)| room >= depth) {
            Some(kept) => kept,
            None => {
                let pool = ThreadPoolBuilder::new().num_threads(1).stack_size(depth * FRAME + (8 << 20)).build();
                let refusal =
                    |cause| Error::refusal(format_args!("a chain of links is too long for this machine: {cause}"));
                (depth, pool.map_err(refusal)?)
            }
        };
        Ok(&self.0.insert(kept).1)
    }
}
