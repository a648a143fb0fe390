//! A direct block of agents in open loops, which hold their inputs' values from the middle of each step.
//!
//! Members step upstream first, so each knows its inputs' courses over the cycle. If one step per cycle is accurate enough
//! for it, it does here what the stepped block would. At the first member for which that is in doubt, that block takes over.

use super::single::{Member, Shared, is_valid};
use super::{DirectBlock, Interruption};
use crate::agent::{Binding, DynAgent, Hook, Reals, Span, Step};
use crate::error::{AgentError, Error, guarded};
use crate::execute::blocks::stepped::Taken;
use crate::execute::context::Context;
use crate::execute::state::{Instance, State, StepControl};
use crate::plan::{ActuatorId, CentredInput, CentredPlan, DirectPlan, InputAccuracy, InputCourse, SinglePlan};
use crate::time::{Moment, Time};
use crate::value::{Data, Value};

/// One member's step.
struct MemberStep<'a> {
    cx: &'a Context<'a>,
    plan: &'a DirectPlan,
    single: &'a SinglePlan,
    inputs: &'a [CentredInput],
    real_outputs: Option<&'a [u32]>,
    settles: bool,
    span: &'a Span,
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
        let (span, fraction, mut current) =
            (&Span { held_at: Some(middle), ..*span }, span.interval.fraction(middle), 0);
        self.held.resize(self.values.len(), Value::default());
        self.reals.resize(2 * centred.inputs.len() + centred.real_outputs.len(), 0.0);
        for slot in plan.imports.iter().filter(|import| import.is_constant).map(|import| import.slot.index as usize) {
            self.next[slot].clone_from(&self.values[slot]);
        }
        let interruption = guarded(|| {
            for (index, (single, member)) in plan.singles.iter().zip(&centred.members).enumerate() {
                current = index;
                let inputs = &centred.inputs[member.inputs.clone()];
                let step = MemberStep {
                    cx,
                    plan,
                    single,
                    inputs,
                    real_outputs: member.real_outputs.clone().map(|range| &centred.real_outputs[range]),
                    settles: member.settles,
                    span,
                    middle,
                    fraction,
                };
                if !self.hold_inputs(state, &step).map_err(Error::passed_on)? {
                    return Ok(Some(Interruption { stepped: index, irregular: None }));
                }
                let began = self.timing.begin_sample(state.agents.stopwatch.as_ref());
                if let Some(taken) = self.advance_member(state, &step)? {
                    return Ok(Some(Interruption { stepped: index, irregular: Some(taken) }));
                }
                self.timing.end_sample(index, began, state.agents.stopwatch.as_ref());
            }
            Ok(None)
        });
        let interruption = interruption
            .map_err(|cause| cx.plan.agents[plan.singles[current].agent].blame(cause, span.interval.start()))?;
        let stepped = interruption.as_ref().map_or(plan.singles.len(), |it| it.stepped);
        self.review(state, cx, plan, centred, span, stepped);
        Ok(interruption)
    }

    /// Finds the values that a member is to hold. Returns whether holding them for the whole cycle is accurate enough.
    fn hold_inputs(&mut self, state: &mut State, step: &MemberStep<'_>) -> Result<bool, Error> {
        let mut is_accurate = true;
        for input in step.inputs {
            let (position, slot) = (input.binding.position as usize, input.binding.slot as usize);
            let (first, control) = (&self.values[slot], &mut *state.signals.progress[step.single.agent].control);
            if input.accuracy.is_some_and(|it| control.inputs.entry(position).note_first(first, &it)) {
                control.restart_outputs();
            }
            match (input.course, first, &self.next[slot]) {
                (InputCourse::Line, &Value::Real(from), last @ &Value::Real(to)) => {
                    self.held[slot].set_between(first, last, step.fraction);
                    if let Some(accuracy) = input.accuracy.filter(InputAccuracy::limits_step) {
                        let history = control.inputs.entry(position);
                        history.note_size(last);
                        is_accurate &= accuracy.can_hold_line(from, to, history.peak);
                    }
                }
                (InputCourse::Imported(id), ..) => is_accurate &= self.hold_import(state, step, input, id)?,
                _ => self.held[slot].clone_from(first),
            }
        }
        Ok(is_accurate)
    }

    /// The same for one input that comes from outside the block. It also finds the input's last value.
    #[inline(never)]
    fn hold_import(
        &mut self,
        state: &mut State,
        step: &MemberStep<'_>,
        input: &CentredInput,
        id: ActuatorId,
    ) -> Result<bool, Error> {
        const HAS_VALUE: &str = "an input always has a value";
        let (slot, mut reader) = (input.binding.slot as usize, state.reader(step.cx));
        self.held[slot] = reader.input(id, Moment::at(step.middle))?.expect(HAS_VALUE);
        let whole = reader.input_samples(id, step.span.interval)?.expect(HAS_VALUE);
        self.next[slot].clone_from(&whole[2]);
        let Some(accuracy) = input.accuracy.filter(InputAccuracy::limits_step) else { return Ok(true) };
        let probe = reader.input_samples(id, StepControl::second_probe(step.span.interval))?.expect(HAS_VALUE);
        let history = state.signals.progress[step.single.agent].control.inputs.entry(input.binding.position as usize);
        whole.iter().for_each(|sample| history.note_size(sample));
        Ok([whole, probe].iter().all(|samples| accuracy.error(samples, history.peak) <= 1.0))
    }

    /// Steps a member and stores its outputs. Returns the step as taken instead, if it was cut, ended the run, used a track or
    /// the log, or gave an invalid output.
    fn advance_member(&mut self, state: &mut State, step: &MemberStep<'_>) -> Result<Option<Taken>, AgentError> {
        let &MemberStep { cx, plan, single, span, .. } = step;
        let Instance { agent, log, .. } = &mut state.agents.instances[single.agent];
        let (Self { values, is_written, held, next, reals, .. }, signals) = (self, &mut state.signals);
        let mut shared = Shared { cx, plan, signals, values, inputs: held, is_written, has_prepared_tracks: false };
        let mut member = Member { shared: &mut shared, single, log };
        let mut taking = Step::new(span, &mut member);
        let outcome = match step.take_shortcut(&mut **agent, &mut taking, held, next, reals)? {
            Some(outcome) => outcome,
            None => step.take(&mut **agent, &mut taking, held, next, is_written)?,
        };
        if outcome == Outcome::Stored {
            return Ok(None);
        }
        let taken = Taken::of(&taking);
        shared.prepare_tracks(single);
        Ok(Some(taken))
    }

    /// For the members that have `stepped`: notes their inputs at the step's end, and the error of interpolating their outputs.
    fn review(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        plan: &DirectPlan,
        centred: &CentredPlan,
        span: &Span,
        stepped: usize,
    ) {
        let fraction = span.interval.fraction(span.interval.start().halfway_to(span.interval.end()));
        for (&SinglePlan { agent, .. }, member) in plan.singles[..stepped].iter().zip(&centred.members) {
            let control = &mut *state.signals.progress[agent].control;
            for input in centred.inputs[member.inputs.clone()].iter().filter(|input| input.accuracy.is_some()) {
                let ends = if input.course == InputCourse::Constant { &self.values } else { &self.next };
                control.inputs.entry(input.binding.position as usize).set_last(&ends[input.binding.slot as usize]);
            }
            for &(Binding { position, slot }, id) in &centred.interpolated[member.interpolated.clone()] {
                let (history, slot) = (control.outputs.entry(position as usize), slot as usize);
                if !(plan.is_read[slot] || cx.is_read(id)) {
                    history.forget();
                    continue;
                }
                let (first, middle, last) = (&self.values[slot], &mut self.held[slot], &self.next[slot]);
                middle.set_between(first, last, fraction);
                let inaccuracy = &mut state.agents.instances[agent].inaccuracy;
                match history.add(first, middle, last, span.seconds) {
                    Some(distance) => inaccuracy.note_interpolated(id, distance, span.seconds, history.peak),
                    None => inaccuracy.note_unmeasured(id, first, last, span.seconds),
                }
            }
        }
    }
}

impl MemberStep<'_> {
    /// Takes the step with the `held` inputs, and stores its outputs in `next`.
    #[inline(never)]
    fn take(
        &self,
        agent: &mut dyn DynAgent,
        step: &mut Step<'_>,
        held: &[Value],
        next: &mut [Value],
        is_written: &[bool],
    ) -> Result<Outcome, AgentError> {
        let &Self { cx, plan, single, span, .. } = self;
        self.load(agent, self.inputs.iter(), held, is_written, span.interval.start())?;
        agent.advance(step)?;
        if !step.is_regular() {
            return Ok(Outcome::Irregular);
        }
        if !plan.following(single).is_empty() {
            let moving = self.inputs.iter().filter(|input| input.course != InputCourse::Constant);
            self.load(agent, moving, next, is_written, span.interval.end())?;
        }
        let are_valid = plan.ports(single).outputs.iter().all(|output| {
            agent.store(output.position as usize, &mut next[output.slot as usize])
                || is_valid(&cx.plan.agents[single.agent], cx.plan, output, next)
        });
        Ok(if are_valid { Outcome::Stored } else { Outcome::Irregular })
    }

    /// The same in one call, with its numbers in `buffer`, or `None` if the agent has no such shortcut.
    #[inline]
    fn take_shortcut(
        &self,
        agent: &mut dyn DynAgent,
        step: &mut Step<'_>,
        held: &[Value],
        next: &mut [Value],
        buffer: &mut [f64],
    ) -> Result<Option<Outcome>, AgentError> {
        let Some(slots) = self.real_outputs else { return Ok(None) };
        let (inputs, outputs) = buffer[..2 * self.inputs.len() + slots.len()].split_at_mut(2 * self.inputs.len());
        let (middles, lasts) = inputs.split_at_mut(self.inputs.len());
        for ((input, middle), last) in self.inputs.iter().zip(&mut *middles).zip(&mut *lasts) {
            let real = |values: &[Value]| values[input.binding.slot as usize].get().expect("the slot has a real");
            (*middle, *last) = (real(held), real(if input.course == InputCourse::Constant { held } else { next }));
        }
        let last = (!self.plan.following(self.single).is_empty()).then_some(&*lasts);
        if !agent.step_reals(step, &mut Reals { held: middles, last, outputs })? {
            return Ok(None);
        }
        slots.iter().zip(&*outputs).for_each(|(&slot, &real)| real.put(&mut next[slot as usize]));
        let is_regular = step.is_regular() && outputs.iter().all(|real| real.is_finite());
        Ok(Some(if is_regular { Outcome::Stored } else { Outcome::Irregular }))
    }

    /// Loads some `inputs` from `values`, and has the agent compute its direct feedthrough at `time`.
    #[inline]
    fn load<'i>(
        &self,
        agent: &mut dyn DynAgent,
        inputs: impl Iterator<Item = &'i CentredInput>,
        values: &[Value],
        is_written: &[bool],
        time: Time,
    ) -> Result<(), AgentError> {
        for Binding { position, slot } in inputs.map(|input| input.binding) {
            agent.load(position as usize, Some(&values[slot as usize]), is_written[slot as usize]);
        }
        if self.settles { agent.call(Hook::Settle, time) } else { Ok(()) }
    }
}
