//! A direct block of agents in open loops, which hold their inputs' values from the middle of each step.
//!
//! Members step upstream first, so each knows its inputs' courses over the cycle. If one step per cycle is accurate enough
//! for it, it does here what the stepped block would. At the first member for which that is in doubt, that block takes over.

use super::single::{Member, Shared, is_valid};
use super::{DirectBlock, Interruption};
use crate::agent::{Binding, Hook, Span, Step};
use crate::error::{AgentError, Error, guarded};
use crate::execute::blocks::stepped::Taken;
use crate::execute::context::Context;
use crate::execute::state::{InputHistory, Instance, State, StepControl};
use crate::plan::{AgentPlan, DirectPlan, OpenLoop, SinglePlan, SlotCourse};
use crate::steward::Sample;
use crate::time::{Moment, Time};
use crate::value::Value;

/// One step of all members.
struct CentredStep<'a> {
    cx: &'a Context<'a>,
    plan: &'a DirectPlan,
    courses: &'a [SlotCourse],
    span: Span,
    /// The time at which inputs are held, and how far through the step that is.
    middle: Time,
    fraction: f64,
}

impl CentredStep<'_> {
    fn member(&self, single: &SinglePlan) -> (&AgentPlan, &OpenLoop) {
        let agent = &self.cx.plan.agents[single.agent];
        (agent, agent.open_loop().expect("the block is centred"))
    }
}

impl DirectBlock {
    pub(super) fn step_centred(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        plan: &DirectPlan,
        courses: &[SlotCourse],
        span: &Span,
    ) -> Result<Option<Interruption>, Error> {
        let middle = span.interval.start().halfway_to(span.interval.end());
        let (span, fraction) = (Span { held_at: Some(middle), ..*span }, span.interval.fraction(middle));
        let (step, mut current) = (CentredStep { cx, plan, courses, span, middle, fraction }, 0);
        self.held.resize(self.values.len(), Value::default());
        let interruption = guarded(|| {
            for (index, single) in plan.singles.iter().enumerate() {
                current = index;
                if !self.hold_inputs(state, &step, single).map_err(Error::passed_on)? {
                    return Ok(Some(Interruption { stepped: index, irregular: None }));
                }
                let began = self.timing.begin_sample(state.agents.stopwatch.as_ref());
                if let Some(taken) = self.advance_member(state, &step, single)? {
                    return Ok(Some(Interruption { stepped: index, irregular: Some(taken) }));
                }
                self.timing.end_sample(index, began, state.agents.stopwatch.as_ref());
            }
            Ok(None)
        });
        let blame = |cause| cx.plan.agents[plan.singles[current].agent].blame(cause, span.interval.start());
        let interruption = interruption.map_err(blame)?;
        if interruption.is_none() {
            plan.singles.iter().for_each(|single| self.review_member(state, &step, single));
        }
        Ok(interruption)
    }

    /// Finds the values that a member is to hold. Returns whether holding them for the whole cycle is accurate enough.
    fn hold_inputs(&mut self, state: &mut State, step: &CentredStep<'_>, single: &SinglePlan) -> Result<bool, Error> {
        let ((agent, open_loop), mut is_accurate) = (step.member(single), true);
        for binding in step.plan.ports(single).inputs {
            let (position, slot) = (binding.position as usize, binding.slot as usize);
            let (steward, first) = (&step.cx.plan.stewards[agent.actuator(position)], &self.values[slot]);
            let control = &mut *state.signals.progress[single.agent].control;
            if steward.is_linked() && control.inputs.entry(position).has_jumped_to(first, &steward.actuator, open_loop)
            {
                control.forget_outputs();
            }
            match (step.courses[slot], first, &self.next[slot]) {
                (SlotCourse::Line, &Value::Real(from), last @ &Value::Real(to)) => {
                    self.held[slot] = first.lerp(last, step.fraction);
                    if InputHistory::is_checked(&steward.actuator) {
                        let history = control.inputs.entry(position);
                        history.note_size(last);
                        is_accurate &= history.can_hold_line(from, to, &steward.actuator, open_loop);
                    }
                }
                (SlotCourse::Imported, ..) => is_accurate &= self.hold_import(state, step, single, binding)?,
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
        step: &CentredStep<'_>,
        single: &SinglePlan,
        binding: &Binding,
    ) -> Result<bool, Error> {
        let ((agent, open_loop), interval) = (step.member(single), step.span.interval);
        let (position, slot) = (binding.position as usize, binding.slot as usize);
        let (id, mut reader) = (agent.actuator(position), state.reader(step.cx));
        let (steward, always) = (&step.cx.plan.stewards[id], "an input always has a value");
        self.held[slot] = reader.input(id, Moment::at(step.middle))?.expect(always);
        let whole = reader.input_samples(id, interval)?.expect(always);
        self.next[slot].clone_from(&whole[2]);
        if !(steward.is_linked() && InputHistory::is_checked(&steward.actuator)) {
            return Ok(true);
        }
        let probe = reader.input_samples(id, StepControl::second_probe(interval))?.expect(always);
        let history = state.signals.progress[single.agent].control.inputs.entry(position);
        whole.iter().for_each(|sample| history.note_size(sample));
        Ok([whole, probe].iter().all(|samples| history.error(samples, &steward.actuator, open_loop) <= 1.0))
    }

    /// Steps a member and stores its outputs, or else gives its irregular step.
    fn advance_member(
        &mut self,
        state: &mut State,
        step: &CentredStep<'_>,
        single: &SinglePlan,
    ) -> Result<Option<Taken>, AgentError> {
        let (CentredStep { cx, plan, span, .. }, (own, _)) = (step, step.member(single));
        let (Instance { agent, log, .. }, ports) = (&mut state.agents.instances[single.agent], plan.ports(single));
        let Self { values, is_written, held, next, .. } = self;
        for &Binding { position, slot } in ports.inputs {
            agent.load(position as usize, Some(&held[slot as usize]), is_written[slot as usize]);
        }
        if own.settles() {
            agent.call(Hook::Settle, span.interval.start())?;
        }
        let signals = &mut state.signals;
        let mut shared = Shared { cx, plan, signals, values, inputs: held, is_written, has_prepared_tracks: false };
        let mut member = Member { shared: &mut shared, single, log };
        let mut taking = Step::new(span, &mut member);
        agent.advance(&mut taking)?;
        let taken = Taken { interval: taking.interval(), is_cut: taking.is_cut, ends_run: taking.ends_run };
        let mut is_regular = !(taken.is_cut || taken.ends_run || taking.has_used_environment);
        if is_regular && !plan.following(single).is_empty() {
            for input in ports.inputs.iter().filter(|input| step.courses[input.slot as usize] != SlotCourse::Held) {
                agent.load(input.position as usize, Some(&next[input.slot as usize]), is_written[input.slot as usize]);
            }
            if own.settles() {
                agent.call(Hook::Settle, span.interval.end())?;
            }
        }
        is_regular = is_regular
            && ports.outputs.iter().all(|output| {
                agent.store(output.position as usize, &mut next[output.slot as usize])
                    || is_valid(own, cx.plan, output, next)
            });
        if !is_regular {
            shared.prepare_tracks(single);
        }
        Ok((!is_regular).then_some(taken))
    }

    /// Notes a member's inputs at the end of its step, and the error of interpolating its outputs.
    fn review_member(&self, state: &mut State, step: &CentredStep<'_>, single: &SinglePlan) {
        let ((agent, open_loop), ports) = (step.member(single), step.plan.ports(single));
        let control = &mut *state.signals.progress[single.agent].control;
        for &Binding { position, slot } in ports.inputs {
            if step.cx.plan.stewards[agent.actuator(position as usize)].is_linked() {
                let ends = if step.courses[slot as usize] == SlotCourse::Held { &self.values } else { &self.next };
                control.inputs.entry(position as usize).last = Some(ends[slot as usize].clone());
            }
        }
        for &Binding { position, slot } in ports.outputs {
            let (position, slot) = (position as usize, slot as usize);
            if open_loop.outputs.binary_search(&position).is_err() {
                continue;
            }
            let history = control.outputs.entry(position);
            let middle = Sample::new(step.middle, self.values[slot].lerp(&self.next[slot], step.fraction));
            if let Some(distance) = history.add(middle, step.span.seconds) {
                let inaccuracy = &mut state.agents.instances[single.agent].inaccuracy;
                inaccuracy.note_interpolated(agent.actuator(position), distance, step.span.seconds, history.peak);
            }
        }
    }
}
