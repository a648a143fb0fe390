//! The members of a direct block that are stepped one by one.

use super::{DirectBlock, Interruption};
use crate::agent::{Binding, Delivery, DirectStep, Environment, Hook, Log, Slots, Span, StepOutcome};
use crate::course::Track;
use crate::error::{AgentError, Error, guarded};
use crate::execute::blocks::stepped::Taken;
use crate::execute::context::Context;
use crate::execute::state::{Instance, Signals, State};
use crate::plan::{ActuatorId, AgentPlan, DirectPlan, Plan, SinglePlan};
use crate::time::{Interval, Moment, Time};
use crate::value::{Value, check};

impl DirectBlock {
    pub(super) fn step_singles(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        plan: &DirectPlan,
        span: &Span,
    ) -> Result<Option<Interruption>, Error> {
        let State { signals, agents, .. } = state;
        let Self { values, is_written, next, timing, .. } = self;
        let first = Slots { values, is_written };
        let mut step = DirectStep { span: *span, first, next, ended_at: span.interval.end(), ends_run: false };
        let mut shared = Shared { cx, plan, signals, values, inputs: first, has_prepared_tracks: false };
        let (stopwatch, mut stepped) = (agents.stopwatch.as_ref().filter(|_| timing.is_sampling()), 0);
        let timed_together = if stopwatch.is_some() { 1 } else { usize::MAX };
        let is_regular = guarded(|| {
            for (index, singles) in plan.singles.chunks(timed_together).enumerate() {
                let began = stopwatch.map(|it| it());
                let is_regular = shared.step_each(singles, &mut agents.instances, &mut step, &mut stepped)?;
                timing.end_sample(index, began, stopwatch);
                if !is_regular {
                    return Ok(false);
                }
            }
            Ok(true)
        });
        let blame = |cause| cx.plan.agents[plan.singles[stepped].agent].blame(cause, span.interval.start());
        Ok((!is_regular.map_err(blame)?).then(|| {
            let interval = Interval::new(span.interval.start(), step.ended_at);
            let taken = Taken { interval, is_cut: interval != span.interval, ends_run: step.ends_run };
            Interruption { stepped, irregular: Some(taken) }
        }))
    }
}

/// Loads a member's inputs and computes its feedthrough outputs. Returns whether they are valid.
#[inline]
pub(super) fn update(
    state: &mut State,
    whole: &Plan,
    plan: &DirectPlan,
    index: usize,
    values: &mut [Value],
    is_written: &[bool],
    time: Time,
) -> Result<bool, Error> {
    let single = &plan.singles[index];
    let (agent, own) = (&mut *state.agents.instances[single.agent].agent, &whole.agents[single.agent]);
    let outcome = guarded(|| {
        for input in &single.ports.inputs {
            agent.load(input.position as usize, Some(&values[input.slot as usize]), is_written[input.slot as usize]);
        }
        agent.call(Hook::Settle, time)?;
        Ok(single.following().iter().all(|it| {
            agent.store(it.position as usize, &mut values[it.slot as usize]) || is_valid(own, whole, it, values)
        }))
    });
    outcome.map_err(|cause| own.blame(cause, time))
}

pub(super) fn is_valid(agent: &AgentPlan, whole: &Plan, binding: &Binding, values: &[Value]) -> bool {
    check(&values[binding.slot as usize], whole.stewards[agent.actuator(binding.position as usize)].actuator.ty())
        .is_ok()
}

/// What all members' steps see.
pub(super) struct Shared<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) plan: &'a DirectPlan,
    pub(super) signals: &'a mut Signals,
    /// By slot: the values at the step's start, and those that inputs hold during the step.
    pub(super) values: &'a [Value],
    pub(super) inputs: Slots<'a>,
    /// A member that uses its tracks interrupts the direct step, so one flag serves all members.
    pub(super) has_prepared_tracks: bool,
}

impl Shared<'_> {
    /// Steps `singles` in turn, and counts those that have `stepped`. Returns false after an irregular step, which is not counted.
    #[inline(never)]
    fn step_each(
        &mut self,
        singles: &[SinglePlan],
        instances: &mut [Instance],
        step: &mut DirectStep<'_>,
        stepped: &mut usize,
    ) -> Result<bool, AgentError> {
        for single in singles {
            let Instance { agent, log, .. } = &mut instances[single.agent];
            let outcome = agent.step_directly(step, &single.ports, &mut Member { shared: self, single, log })?;
            if outcome != StepOutcome::Stored
                && !(outcome == StepOutcome::Unchecked && self.are_valid(single, step.next))
            {
                self.prepare_tracks(single);
                return Ok(false);
            }
            *stepped += 1;
        }
        Ok(true)
    }

    #[inline(never)]
    fn are_valid(&self, single: &SinglePlan, values: &[Value]) -> bool {
        let agent = &self.cx.plan.agents[single.agent];
        single.ports.outputs.iter().all(|output| is_valid(agent, self.cx.plan, output, values))
    }

    #[cold]
    pub(super) fn prepare_tracks(&mut self, single: &SinglePlan) {
        if !std::mem::replace(&mut self.has_prepared_tracks, true) {
            for output in &single.ports.outputs {
                self.signals.progress[single.agent].tracks[output.position as usize]
                    .latest
                    .clone_from(&self.values[output.slot as usize]);
            }
        }
    }
}

/// The graph as one member sees it.
pub(super) struct Member<'m, 'a> {
    pub(super) shared: &'m mut Shared<'a>,
    pub(super) single: &'m SinglePlan,
    pub(super) log: &'m mut Log,
}

impl Member<'_, '_> {
    fn id(&self, position: usize) -> ActuatorId {
        self.shared.cx.plan.agents[self.single.agent].actuator(position)
    }
}

fn slot_of(bindings: &[Binding], position: usize) -> Option<usize> {
    bindings.iter().find(|it| it.position as usize == position).map(|it| it.slot as usize)
}

impl Environment for Member<'_, '_> {
    fn actuator_count(&self) -> usize {
        self.shared.cx.plan.agents[self.single.agent].layout.count
    }

    fn deliver(&mut self, position: usize, _: Moment) -> Result<Delivery, AgentError> {
        let Shared { inputs: Slots { values, is_written }, signals, .. } = &*self.shared;
        Ok(match slot_of(&self.single.ports.inputs, position) {
            Some(slot) => Delivery { value: Some(values[slot].clone()), written: is_written[slot] },
            None => {
                let (id, unused) = (self.id(position), &signals.stewards[self.id(position)]);
                let is_input = self.shared.cx.plan.stewards[id].is_loaded_input();
                Delivery { value: unused.committed.get().filter(|_| is_input).cloned(), written: unused.written }
            }
        })
    }

    fn is_read(&self, position: usize) -> bool {
        let Shared { plan, cx, .. } = &*self.shared;
        let id = self.id(position);
        match cx.plan.stewards[id].demand.slot {
            Some((_, slot)) => plan.is_read[slot as usize],
            None => {
                cx.is_read(id) || slot_of(&self.single.ports.outputs, position).is_some_and(|slot| plan.is_read[slot])
            }
        }
    }

    fn track(&mut self, position: usize) -> (&mut Track, &str) {
        self.shared.prepare_tracks(self.single);
        let steward = &self.shared.cx.plan.stewards[self.id(position)];
        (self.shared.signals.track_mut(steward), steward.actuator.name())
    }

    fn log(&mut self) -> &mut Log {
        self.log
    }
}
