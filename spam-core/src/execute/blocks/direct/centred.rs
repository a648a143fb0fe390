//! A direct block of agents in open loops, which hold their inputs' values from the middle of each step.
//!
//! Members step upstream first, so each knows its inputs' courses over the cycle. If one step per cycle is accurate enough
//! for it, it does here what the stepped block would. At the first member for which that is in doubt, that block takes over.

use super::centred_state::{CentredState, StepValues};
use super::single::{Member, Shared, is_valid};
use super::{DirectBlock, Interruption};
use crate::agent::{Binding, DynAgent, Hook, Reals, Slots, Span, Step};
use crate::error::{AgentError, Error, guarded};
use crate::execute::blocks::stepped::Taken;
use crate::execute::context::Context;
use crate::execute::state::{Instance, State, StepControl};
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

#[derive(PartialEq)]
enum Outcome {
    Stored,
    /// The agent has done more than change its outputs, or one of those is invalid. The stepped block ends the step.
    Irregular,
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
        let is_timed = state.agents.stopwatch.is_some() && self.timing.is_sampling();
        for (single, member) in step.plan.singles.iter().zip(&step.centred.members) {
            if !self.hold_inputs(state, step, member).map_err(Error::passed_on)? {
                break;
            }
            let began = if is_timed { self.timing.begin_sample(state.agents.stopwatch.as_ref()) } else { None };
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
            Ok([read(part.moment(0.0))?, read(part.moment(0.5))?, read(part.moment(1.0))?])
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
    fn advance_member(
        &mut self,
        state: &mut State,
        step: &CentredStep<'_>,
        single: &SinglePlan,
        member: &CentredMember,
    ) -> Result<Option<Taken>, AgentError> {
        let (CentredStep { cx, plan, centred, span, .. }, Self { values, is_written, next, centred_state, .. }) =
            (step, self);
        let (Instance { agent, log, .. }, signals) = (&mut state.agents.instances[single.agent], &mut state.signals);
        let held = Slots { values: &centred_state.held, is_written };
        let mut shared = Shared { cx, plan, signals, values, inputs: held, has_prepared_tracks: false };
        let mut environment = Member { shared: &mut shared, single, log };
        let (mut taking, mut outcome) = (Step::new(span, &mut environment), None);
        if let Some(outputs) = &member.real_outputs {
            let mut reals = Reals {
                held: &centred_state.middles[member.inputs.clone()],
                last: (single.following_count > 0).then(|| &centred_state.lasts[member.inputs.clone()]),
                outputs: &mut centred_state.results[outputs.clone()],
            };
            outcome =
                take_shortcut(&mut **agent, &mut taking, &mut reals, &centred.real_outputs[outputs.clone()], next)?;
        }
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => step.take(&mut **agent, &mut taking, single, member, held, next)?,
        };
        if outcome == Outcome::Stored {
            return Ok(None);
        }
        let taken = Taken::of(&taking);
        shared.prepare_tracks(single);
        Ok(Some(taken))
    }
}

impl CentredStep<'_> {
    /// Takes a member's step with the `held` inputs, and stores its outputs in `next`.
    #[inline(never)]
    fn take(
        &self,
        agent: &mut dyn DynAgent,
        step: &mut Step<'_>,
        single: &SinglePlan,
        member: &CentredMember,
        held: Slots<'_>,
        next: &mut [Value],
    ) -> Result<Outcome, AgentError> {
        let (whole, inputs) = (self.cx.plan, &self.centred.inputs[member.inputs.clone()]);
        let settle =
            |agent: &mut dyn DynAgent, time| if member.settles { agent.call(Hook::Settle, time) } else { Ok(()) };
        inputs.iter().for_each(|input| load(agent, input.binding, held));
        settle(agent, self.span.interval.start())?;
        agent.advance(step)?;
        if !step.is_regular() {
            return Ok(Outcome::Irregular);
        }
        if single.following_count > 0 {
            let moving = inputs.iter().filter(|input| input.course != InputCourse::Constant);
            moving.for_each(|input| load(agent, input.binding, Slots { values: next, ..held }));
            settle(agent, self.span.interval.end())?;
        }
        let are_valid = single.ports.outputs.iter().all(|output| {
            agent.store(output.position as usize, &mut next[output.slot as usize])
                || is_valid(&whole.agents[single.agent], whole, output, next)
        });
        Ok(if are_valid { Outcome::Stored } else { Outcome::Irregular })
    }
}

/// Takes a step in one call, and stores its outputs in their `slots` of `next`. Gives `None` if the agent has no such shortcut.
#[inline(always)]
fn take_shortcut(
    agent: &mut dyn DynAgent,
    step: &mut Step<'_>,
    reals: &mut Reals<'_>,
    slots: &[u32],
    next: &mut [Value],
) -> Result<Option<Outcome>, AgentError> {
    if !agent.step_reals(step, reals)? {
        return Ok(None);
    }
    let mut is_regular = step.is_regular();
    for (&slot, real) in slots.iter().zip(&*reals.outputs) {
        real.put(&mut next[slot as usize]);
        is_regular &= real.is_finite();
    }
    Ok(Some(if is_regular { Outcome::Stored } else { Outcome::Irregular }))
}

fn load(agent: &mut dyn DynAgent, Binding { position, slot }: Binding, slots: Slots<'_>) {
    agent.load(position as usize, Some(&slots.values[slot as usize]), slots.is_written[slot as usize]);
}
