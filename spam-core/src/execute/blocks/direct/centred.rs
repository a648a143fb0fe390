//! A direct block of agents in open loops, which hold their inputs' values from the middle of each step.
//!
//! Members step upstream first, so each knows its inputs' courses over the cycle. If one step per cycle is accurate enough
//! for it, it does here what the stepped block would. At the first member for which that is in doubt, that block takes over.

use super::centred_state::{CentredState, StepValues};
use super::environment::{Members, Shared};
use super::single::{load, store};
use super::{DirectBlock, Interruption};
use crate::agent::{DynAgent, Hook, Reals, Slots, Span, Step};
use crate::error::{AgentError, Error, guarded};
use crate::execute::blocks::stepped::Taken;
use crate::execute::context::Context;
use crate::execute::state::{Instance, Signals, State, StepControl};
use crate::plan::{ActuatorId, CentredMember, CentredPlan, DirectPlan, InputAccuracy, InputCourse, SinglePlan};
use crate::time::{Interval, Moment, Time};
use crate::value::{Data, Value, lerp};

/// What all members' steps have in common.
struct CentredStep<'a> {
    cx: &'a Context<'a>,
    plan: &'a DirectPlan,
    centred: &'a CentredPlan,
    span: Span,
    /// The time at which inputs are held, and how far through the step that is.
    middle: Time,
    fraction: f64,
}

impl DirectBlock {
    pub(super) fn step_centred(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        plan: &DirectPlan,
        centred: &CentredPlan,
        span: &Span,
    ) -> Result<Option<Interruption>, Error> {
        let middle = span.interval.start().halfway_to(span.interval.end());
        let (span, fraction) = (Span { held_at: Some(middle), ..*span }, span.interval.fraction(middle));
        let (step, mut stepped) = (CentredStep { cx, plan, centred, span, middle, fraction }, 0);
        for slot in plan.imports.iter().filter(|import| import.is_constant).map(|import| import.slot.index as usize) {
            self.next[slot].clone_from(&self.values[slot]);
        }
        let irregular = guarded(|| self.step_members(state, &step, &mut stepped))
            .map_err(|cause| cx.plan.agents[plan.singles[stepped].agent].blame(cause, span.interval.start()))?;
        let waiting = centred.members.get(stepped);
        let inputs = &centred.inputs[..waiting.map_or(centred.inputs.len(), |it| it.inputs.start)];
        let outputs = &centred.interpolated[..waiting.map_or(centred.interpolated.len(), |it| it.interpolated.start)];
        let values = StepValues { first: &self.values, last: &self.next, seconds: span.seconds, fraction };
        self.centred_state.note_ends(inputs, &values);
        self.centred_state.measure_interpolation(&mut state.agents.instances, cx, plan, outputs, &values);
        Ok(waiting.map(|_| Interruption { stepped, irregular }))
    }

    /// Counts the members that have `stepped`. It stops at one whose step is in doubt, or is irregular and so is returned.
    #[inline(never)]
    fn step_members(
        &mut self,
        state: &mut State,
        step: &CentredStep<'_>,
        stepped: &mut usize,
    ) -> Result<Option<Taken>, AgentError> {
        for (single, member) in step.plan.singles.iter().zip(&step.centred.members) {
            if !self.hold_inputs(state, step, member).map_err(Error::passed_on)? {
                break;
            }
            let began = self.timing.begin_sample(state.agents.stopwatch.as_ref());
            if let Some(taken) = self.advance_member(state, step, single, member)? {
                return Ok(Some(taken));
            }
            self.timing.end_sample(*stepped, began, state.agents.stopwatch.as_ref());
            *stepped += 1;
        }
        Ok(None)
    }

    /// Finds the values that a member is to hold. Returns whether holding them for the whole cycle is accurate enough.
    fn hold_inputs(
        &mut self,
        state: &mut State,
        step: &CentredStep<'_>,
        member: &CentredMember,
    ) -> Result<bool, Error> {
        let mut is_accurate = true;
        for index in member.inputs.clone() {
            let (input, centred_state) = (&step.centred.inputs[index], &mut self.centred_state);
            let (slot, history) = (input.binding.slot as usize, &mut centred_state.input_histories[index]);
            let first = &self.values[slot];
            let has_jumped = input.accuracy.as_ref().is_some_and(|accuracy| history.note_first(first, accuracy));
            if let (InputCourse::Line, &Value::Real(from), last @ &Value::Real(to)) =
                (input.course, first, &self.next[slot])
            {
                let middle = lerp(from, to, step.fraction);
                middle.put(&mut centred_state.held[slot]);
                (centred_state.middles[index], centred_state.lasts[index]) = (middle, to);
                if let Some(accuracy) = input.accuracy.as_ref().filter(|it| it.limits_step()) {
                    history.note_size(last);
                    is_accurate &= accuracy.can_hold_line(from, to, history.peak);
                }
            } else {
                is_accurate &= self.hold_other(state, step, index)?;
            }
            if has_jumped {
                self.centred_state.restart_outputs(member);
            }
        }
        Ok(is_accurate)
    }

    /// The same for one input that is constant, imported or not a real.
    #[inline(never)]
    fn hold_other(&mut self, state: &mut State, step: &CentredStep<'_>, index: usize) -> Result<bool, Error> {
        let input = &step.centred.inputs[index];
        let slot = input.binding.slot as usize;
        let (is_accurate, last) = match input.course {
            InputCourse::Imported(id) => (self.hold_import(state, step, index, id)?, &self.next[slot]),
            _ => {
                self.centred_state.held[slot].clone_from(&self.values[slot]);
                (true, &self.values[slot])
            }
        };
        let CentredState { held, middles, lasts, .. } = &mut self.centred_state;
        (middles[index], lasts[index]) = (held[slot].get().unwrap_or_default(), last.get().unwrap_or_default());
        Ok(is_accurate)
    }

    /// The same for one that comes from outside the block. It also finds the input's last value.
    fn hold_import(
        &mut self,
        state: &mut State,
        step: &CentredStep<'_>,
        index: usize,
        id: ActuatorId,
    ) -> Result<bool, Error> {
        const HAS_VALUE: &str = "an input always has a value";
        let input = &step.centred.inputs[index];
        let (slot, mut reader) = (input.binding.slot as usize, state.reader(step.cx));
        let (start, middle) = (Moment::at(step.span.interval.start()), Moment::at(step.middle));
        self.centred_state.held[slot] = reader.input(id, middle)?.expect(HAS_VALUE);
        let mut read = |moment| match moment {
            _ if moment == start => Ok(self.values[slot].clone()),
            _ if moment == middle => Ok(self.centred_state.held[slot].clone()),
            _ => reader.input(id, moment).map(|value| value.expect(HAS_VALUE)),
        };
        let mut samples = |part: Interval| -> Result<_, Error> {
            let [first, middle, last] = part.sampled_moments();
            Ok([read(first)?, read(middle)?, read(last)?])
        };
        let whole = samples(step.span.interval)?;
        self.next[slot].clone_from(&whole[2]);
        let Some(accuracy) = input.accuracy.filter(InputAccuracy::limits_step) else { return Ok(true) };
        let probe = samples(StepControl::second_probe(step.span.interval))?;
        let history = &mut self.centred_state.input_histories[index];
        whole.iter().for_each(|sample| history.note_size(sample));
        Ok([whole, probe].iter().all(|samples| accuracy.error(samples, history.peak) <= 1.0))
    }

    /// Steps a member and stores its outputs. Returns the step as taken instead, if it was cut, ended the run, used a track or
    /// the log, or gave an invalid output.
    #[inline(always)]
    fn advance_member(
        &mut self,
        state: &mut State,
        step: &CentredStep<'_>,
        single: &SinglePlan,
        member: &CentredMember,
    ) -> Result<Option<Taken>, AgentError> {
        let Some(outputs) = &member.real_outputs else { return self.advance_by_calls(state, step, single, member) };
        let CentredState { middles, lasts, results, .. } = &mut self.centred_state;
        let mut reals = Reals {
            held: &middles[member.inputs.clone()],
            last: (single.following_count > 0).then(|| &lasts[member.inputs.clone()]),
            outputs: &mut results[outputs.clone()],
            span: &step.span,
            run_end: None,
        };
        if !state.agents.instances[single.agent].agent.step_reals(&mut reals)? {
            return self.advance_by_calls(state, step, single, member);
        }
        let (mut is_regular, run_end) = (reals.run_end.is_none(), reals.run_end);
        for (&slot, real) in step.centred.real_outputs[outputs.clone()].iter().zip(&*reals.outputs) {
            real.put(&mut self.next[slot as usize]);
            is_regular &= real.is_finite();
        }
        if is_regular {
            return Ok(None);
        }
        self.shared(&mut state.signals, step).0.prepare_tracks(single);
        Ok(Some(Taken::up_to(&step.span, run_end.unwrap_or(step.span.interval.end()), run_end.is_some())))
    }

    /// The same for a member that has no shortcut, or has declined it.
    #[inline(never)]
    fn advance_by_calls(
        &mut self,
        state: &mut State,
        step: &CentredStep<'_>,
        single: &SinglePlan,
        member: &CentredMember,
    ) -> Result<Option<Taken>, AgentError> {
        let Instance { agent, log, .. } = &mut state.agents.instances[single.agent];
        let (agent, (mut shared, next)) = (&mut **agent, self.shared(&mut state.signals, step));
        let (held, inputs, whole) = (shared.inputs, &step.centred.inputs[member.inputs.clone()], step.span.interval);
        let settle =
            |agent: &mut dyn DynAgent, time| if member.settles { agent.call(Hook::Settle, time) } else { Ok(()) };
        inputs.iter().for_each(|input| load(agent, input.binding, held));
        settle(agent, whole.start())?;

        let mut logs = [Some(log)];
        let mut environment = Members::one(&mut shared, single, &mut logs);
        let mut taking = Step::new(&step.span, &mut environment);
        agent.advance(&mut taking)?;
        let (is_regular, taken) = (taking.is_regular(), Taken::of(&taking));
        if is_regular && single.following_count > 0 {
            let moving = inputs.iter().filter(|input| input.course != InputCourse::Constant);
            moving.for_each(|input| load(agent, input.binding, Slots { values: next, ..held }));
            settle(agent, whole.end())?;
        }
        if is_regular && store(agent, step.cx.plan, single.agent, &single.ports.outputs, next) {
            return Ok(None);
        }
        shared.prepare_tracks(single);
        Ok(Some(taken))
    }

    /// What the members see, and the values at the step's end.
    fn shared<'a>(&'a mut self, signals: &'a mut Signals, step: &CentredStep<'a>) -> (Shared<'a>, &'a mut [Value]) {
        let (Self { values, is_written, next, centred_state, .. }, &CentredStep { cx, plan, .. }) = (self, step);
        let inputs = Slots { values: &centred_state.held, is_written };
        (Shared { cx, plan, signals, values, inputs, has_prepared_tracks: false }, next)
    }
}
