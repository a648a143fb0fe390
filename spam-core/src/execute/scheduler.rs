//! Which operations are due. An operation sleeps only if running it would change nothing, so sleeping affects no value.

use super::blocks;
use super::context::Context;
use super::state::{ActiveSet, State};
use crate::plan::ActuatorId;
use crate::program::{Committer, EndOp, OutputOp, StepOp, Work};

/// One set for each list of work.
#[derive(Default)]
pub(super) struct Scheduler {
    pub(super) steps: ActiveSet<StepOp>,
    pub(super) ends: ActiveSet<EndOp>,
    pub(super) outputs: ActiveSet<OutputOp>,
    pub(super) committers: ActiveSet<Committer>,
}

impl Scheduler {
    /// After a cycle has settled, asks each operation that may sleep when it is next to wake.
    #[inline]
    pub(super) fn sleep(&mut self, state: &mut State, cx: &Context<'_>) {
        self.steps.review(|op| blocks::sleep(state, cx, op.subject(cx.plan)?));
        self.ends.review(|op| blocks::sleep(state, cx, op.subject(cx.plan)?));
        self.outputs.review(|op| blocks::sleep(state, cx, op.subject(cx.plan)?));
        self.committers.review(|op| blocks::sleep(state, cx, op.subject(cx.plan)?));
    }

    /// Wakes the operations on an actuator that was changed from outside.
    pub(super) fn wake(&mut self, id: ActuatorId) {
        self.steps.wake(id);
        self.ends.wake(id);
        self.outputs.wake(id);
    }

    pub(super) fn wake_all(&mut self) {
        self.steps.wake_all();
        self.ends.wake_all();
        self.outputs.wake_all();
        self.committers.wake_all();
    }
}
