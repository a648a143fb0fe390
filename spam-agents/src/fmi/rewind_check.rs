//! Trying out whether an FMU for co-simulation rewinds as it says, by a few steps that are taken back.

use super::error::FmuResult;
use super::native::{Batch, State};
use super::session::{Mode, Session};
use super::{FmuError, Scalar};

/// An output that is off by this share of its size after a restore shows a fault by itself.
const GROSS: f64 = 1e-3;

/// The outputs at the start, and after some steps from there.
struct Trials {
    start: Vec<f64>,
    one_step: Vec<f64>,
    two_steps: Vec<f64>,
    one_step_again: Vec<f64>,
    double_step: Option<Vec<f64>>,
}

impl Session {
    /// `state` is the present one. Until the outputs move, this is tried at ever longer gaps.
    pub(super) fn check_rewinding(&mut self, state: &State) -> FmuResult<()> {
        let (check, now) = (&mut self.rewind_check, self.progress.now);
        if check.outputs.is_empty()
            || self.phase.mode != Mode::Step
            || self.told_stop.is_some_and(|stop| now.after(2.5 * check.step) > stop)
        {
            return Ok(());
        }
        check.captures += 1;
        if !check.captures.is_power_of_two() {
            return Ok(());
        }
        let trials = self.instance.attempt(|| self.take_trials(state));
        self.instance.restore(state)?;
        let Some(Trials { start, one_step, two_steps, one_step_again, double_step }) = trials else { return Ok(()) };

        let moved = |from: &[f64], to: &[f64], index: usize| (to[index] - from[index]).abs();
        let moving: Vec<_> =
            (0..start.len()).filter(|&index| moved(&start, &one_step, index) > 1e-9 * start[index].abs()).collect();
        let is_off = |&index: &usize| moved(&one_step, &one_step_again, index) > 0.5 * moved(&start, &one_step, index);
        let is_gross = |index: &usize| {
            is_off(index) && moved(&one_step, &one_step_again, *index) > GROSS * (1.0 + one_step[*index].abs())
        };
        if moving.is_empty() {
            return Ok(());
        }
        if moving.iter().all(is_off) || moving.iter().any(is_gross) {
            return Err(FmuError::new(
                "it says that it can get and set its state, but a step from a state that was set gives other results; say `rewinds: false`",
            ));
        }
        if let Some(double_step) = double_step {
            let mut going_on = (0..start.len())
                .filter(|&index| moved(&one_step, &double_step, index) > 1e-9 * one_step[index].abs())
                .peekable();
            self.rewind_check.misreads_finality = going_on.peek().is_some()
                && going_on
                    .all(|index| moved(&one_step, &two_steps, index) < 0.01 * moved(&one_step, &double_step, index));
        }
        self.rewind_check.outputs.clear();
        Ok(())
    }

    fn take_trials(&self, state: &State) -> FmuResult<Trials> {
        let (now, length) = (self.progress.now.as_secs_f64(), self.rewind_check.step);
        let outputs = || {
            let references = &self.rewind_check.outputs;
            let mut batch = Batch {
                references: references[..].into(),
                reals: vec![0.0; references.len()].into(),
                ..Batch::new(Scalar::Float64)
            };
            self.instance.get(&mut batch).map(|()| batch.reals.to_vec())
        };
        let step = |start, length| match self.instance.step(self.step_request(start, length))? {
            outcome if outcome.early.is_none() && !outcome.has_event && !outcome.terminates => outputs(),
            _ => Err(FmuError::new("something has happened in the step")),
        };
        let from_state = |length| self.instance.restore(state).and_then(|()| step(now, length));
        Ok(Trials {
            start: outputs()?,
            one_step: step(now, length)?,
            two_steps: step(now + length, length)?,
            one_step_again: from_state(length)?,
            double_step: (self.can.variable_step && self.instance.is_final(now))
                .then(|| from_state(2.0 * length))
                .transpose()?,
        })
    }
}
