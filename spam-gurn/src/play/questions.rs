//! Putting a conflict to the person.
//!
//! Where the run can rewind, the cycle is given up and taken again after the answer, so that the pages stay alive
//! meanwhile. Otherwise the cycle waits where it is.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use spam_core::{AgentError, Claim, Time};

use super::broadcast::{BroadcastSender, Question};
use super::{json, lock};
use crate::inputs::{Answer, ConflictId};

pub(super) struct Questions {
    state: Mutex<State>,
    has_changed: Condvar,
    /// Whether the cycle that is under way can be aborted and run again.
    may_abort_cycle: AtomicBool,
    interrupted: &'static AtomicBool,
    broadcaster: BroadcastSender,
}

#[derive(Default)]
struct State {
    answers: Vec<Answer>,
    /// The open question, and whether its values can be blended.
    open: Option<(ConflictId, bool)>,
    /// The number of the latest question.
    number: u64,
    /// Whether the run is about to be replaced, so that nothing in it is to wait.
    is_abandoned: bool,
    /// Whether a question has failed because the run was abandoned or interrupted. Until then, such a run can go on.
    has_declined: bool,
    has_aborted_cycle: bool,
}

impl Questions {
    pub(super) fn new(broadcaster: BroadcastSender, interrupted: &'static AtomicBool) -> Self {
        Self {
            state: Mutex::default(),
            has_changed: Condvar::default(),
            may_abort_cycle: AtomicBool::default(),
            interrupted,
            broadcaster,
        }
    }

    /// Starts a new run, which already has these answers.
    pub(super) fn begin(&self, answers: Vec<Answer>) {
        self.change(|state| (state.answers, state.is_abandoned, state.has_declined) = (answers, false, false));
    }

    /// The weights for these claims.
    pub(super) fn ask(&self, conflict_id: ConflictId, claims: &[Claim]) -> Result<Vec<f64>, AgentError> {
        let mut state = lock(&self.state);
        loop {
            if let Some(weights) = Answer::find(&state.answers, &conflict_id) {
                return Ok(weights);
            }
            if state.is_abandoned || self.interrupted.load(Ordering::Relaxed) {
                state.has_declined = true;
                return Err(AgentError::new("its question was not answered"));
            }
            if state.open.is_none() {
                let can_blend = claims.iter().all(|claim| claim.value().ty().is_continuous());
                (state.open, state.number) = (Some((conflict_id.clone(), can_blend)), state.number + 1);
                let claims =
                    claims.iter().map(|it| (it.writer().into(), json::from_value(it.value(), false))).collect();
                let (actuator, time) = (conflict_id.actuator.clone(), conflict_id.cycle.as_secs_f64());
                let question = Question { number: state.number, actuator, time, claims, can_blend };
                self.broadcaster.send_modify(|broadcast| broadcast.question = Some(question));
            }
            if self.may_abort_cycle.load(Ordering::Relaxed) {
                state.has_aborted_cycle = true;
                return Err(AgentError::new("its question is open"));
            }
            let waited = self.has_changed.wait_timeout(state, Duration::from_millis(50));
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Takes an answer. It is ignored if it is invalid, or is for an earlier question, as from a second tab.
    pub(super) fn answer(&self, number: u64, weights: Vec<f64>, lasts: bool) {
        let mut state = lock(&self.state);
        let Some((to, can_blend)) = state.open.clone().filter(|_| number == state.number) else { return };
        let answer = Answer { to, weights, lasts };
        if answer.is_valid() && (can_blend || answer.weights.iter().filter(|&&weight| weight > 0.0).count() == 1) {
            state.answers.push(answer);
            self.close(&mut state);
        }
    }

    /// Takes back the open question. It comes again if the run gets there.
    pub(super) fn withdraw(&self) {
        self.change(|_| {});
    }

    pub(super) fn abandon(&self) {
        self.change(|state| state.is_abandoned = true);
    }

    /// Forgets the answers for the cycles that end after `time`.
    pub(super) fn cut(&self, time: Time) {
        self.change(|state| state.answers.retain(|answer| answer.to.cycle <= time));
    }

    pub(super) fn answers(&self) -> Vec<Answer> {
        lock(&self.state).answers.clone()
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.state).open.is_some()
    }

    /// Whether a cycle has been given up for a question since the last call.
    pub(super) fn take_aborted(&self) -> bool {
        std::mem::take(&mut lock(&self.state).has_aborted_cycle)
    }

    pub(super) fn has_declined(&self) -> bool {
        lock(&self.state).has_declined
    }

    pub(super) fn allow_abort(&self, may: bool) {
        self.may_abort_cycle.store(may, Ordering::Relaxed);
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        change(&mut state);
        self.close(&mut state);
    }

    fn close(&self, state: &mut State) {
        state.open = None;
        self.broadcaster.send_if_modified(|broadcast| broadcast.question.take().is_some());
        self.has_changed.notify_all();
    }
}
