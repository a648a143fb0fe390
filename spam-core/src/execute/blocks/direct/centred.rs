//! A direct block of agents in open loops, which hold their inputs' values from the middle of each step.
//!
//! Members step upstream first, so each knows its inputs' courses over the cycle. If one step per cycle is accurate enough
//! for it, it does here what the stepped block would. At the first member for which that is in doubt, that block takes over.

use super::single::{Member, Shared, is_valid};
use super::{DirectBlock, Interruption};
use crate::agent::{Binding, DynAgent, Hook, Span, Step};
use crate::error::{AgentError, Error, guarded};
use crate::execute::blocks::stepped::Taken;
use crate::execute::context::Context;
use crate::execute::state::{Instance, State, StepControl};
use crate::plan::{ActuatorId, CentredInput, CentredPlan, DirectPlan, InputAccuracy, InputCourse, SinglePlan};
use crate::time::{Moment, Time};
use crate::value::Value;

/// One member's step.
struct MemberStep<'a> {
    cx: &'a Context<'a>,
    plan: &'a DirectPlan,
    single: &'a SinglePlan,
    inputs: &'a [CentredInput],
    interpolated: &'a [(Binding, ActuatorId)],
    settles: bool,
    span: &'a Span,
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
        let (span, fraction, mut current) =
            (&Span { held_at: Some(middle), ..*span }, span.interval.fraction(middle), 0);
        self.held.resize(self.values.len(), Value::default());
        for slot in plan.imports.iter().filter(|import| import.is_constant).map(|import| import.slot.index as usize) {
            self.next[slot].clone_from(&self.values[slot]);
        }
        let interruption = guarded(|| {
            for (index, (single, member)) in plan.singles.iter().zip(&centred.members).enumerate() {
                current = index;
                let (inputs, interpolated) =
                    (&centred.inputs[member.inputs.clone()], &centred.interpolated[member.interpolated.clone()]);
                let step = MemberStep {
                    cx,
                    plan,
                    single,
                    inputs,
                    interpolated,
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
                self.review_member(state, &step);
            }
            Ok(None)
        });
        interruption.map_err(|cause| cx.plan.agents[plan.singles[current].agent].blame(cause, span.interval.start()))
    }

    /// Finds the values that a member is to hold. Returns whether holding them for the whole cycle is accurate enough.
    fn hold_inputs(&mut self, state: &mut State, step: &MemberStep<'_>) -> Result<bool, Error> {
        let mut is_accurate = true;
        for input in step.inputs {
            let (position, slot) = (input.binding.position as usize, input.binding.slot as usize);
            let (first, control) = (&self.values[slot], &mut *state.signals.progress[step.single.agent].control);
            if input.accuracy.is_some_and(|it| control.inputs.entry(position).has_jumped_to(first, &it)) {
                control.forget_outputs();
            }
            match (input.course, first, &self.next[slot]) {
                (InputCourse::Line, &Value::Real(from), last @ &Value::Real(to)) => {
                    self.held[slot] = first.lerp(last, step.fraction);
                    if let Some(accuracy) = input.accuracy.filter(InputAccuracy::is_followed) {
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
        let Some(accuracy) = input.accuracy.filter(InputAccuracy::is_followed) else { return Ok(true) };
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
        let Self { values, is_written, held, next, .. } = self;
        step.load(&mut **agent, step.inputs.iter(), held, is_written, span.interval.start())?;

        let signals = &mut state.signals;
        let mut shared = Shared { cx, plan, signals, values, inputs: held, is_written, has_prepared_tracks: false };
        let mut member = Member { shared: &mut shared, single, log };
        let mut taking = Step::new(span, &mut member);
        agent.advance(&mut taking)?;
        let taken = Taken { interval: taking.interval(), is_cut: taking.is_cut, ends_run: taking.ends_run };

        if !(taken.is_cut || taken.ends_run || taking.has_used_environment) {
            if !plan.following(single).is_empty() {
                let moving = step.inputs.iter().filter(|input| input.course != InputCourse::Constant);
                step.load(&mut **agent, moving, next, is_written, span.interval.end())?;
            }
            let mut store = |output: &Binding| {
                agent.store(output.position as usize, &mut next[output.slot as usize])
                    || is_valid(&cx.plan.agents[single.agent], cx.plan, output, next)
            };
            if plan.ports(single).outputs.iter().all(&mut store) {
                return Ok(None);
            }
        }
        shared.prepare_tracks(single);
        Ok(Some(taken))
    }

    /// Notes a member's inputs at the end of its step, and the error of interpolating its outputs.
    fn review_member(&self, state: &mut State, step: &MemberStep<'_>) {
        let control = &mut *state.signals.progress[step.single.agent].control;
        for &CentredInput { binding, course, .. } in step.inputs.iter().filter(|input| input.accuracy.is_some()) {
            let ends = if course == InputCourse::Constant { &self.values } else { &self.next };
            control.inputs.entry(binding.position as usize).last = Some(ends[binding.slot as usize].clone());
        }
        for &(Binding { position, slot }, id) in step.interpolated {
            let history = control.outputs.entry(position as usize);
            if !(step.plan.is_read[slot as usize] || step.cx.is_read(id)) {
                history.forget();
                continue;
            }
            let (first, last) = (&self.values[slot as usize], &self.next[slot as usize]);
            if let Some(distance) = history.add(first, first.lerp(last, step.fraction), last, step.span.seconds) {
                let inaccuracy = &mut state.agents.instances[step.single.agent].inaccuracy;
                inaccuracy.note_interpolated(id, distance, step.span.seconds, history.peak);
            }
        }
    }
}

impl MemberStep<'_> {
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
