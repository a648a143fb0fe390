//! The members of a direct block that are stepped by their own code: one by one, or in bundles.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::environment::{Members, Shared};
use super::{DirectBlock, Interruption};
use crate::agent::{Binding, DirectStep, DynAgent, Hook, LARGEST_BUNDLE, Slots, Span, StepOutcome};
use crate::error::{AgentError, Error, guarded};
use crate::execute::blocks::stepped::Taken;
use crate::execute::context::Context;
use crate::execute::state::{Instance, State};
use crate::plan::{AgentId, BundlePlan, DirectPlan, Plan, SinglePlan};
use crate::time::Time;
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
        let (stopwatch, instances) =
            (agents.stopwatch.as_ref().filter(|_| timing.is_sampling()), &mut agents.instances);
        let (mut stepped, in_bundle) = (0, AtomicUsize::new(0));
        let is_regular = guarded(|| {
            if let Some(now) = stopwatch {
                for index in 0..plan.singles.len() {
                    let began = now();
                    if !shared.step_each(&plan.singles[index..=index], instances, &mut step, &mut stepped)? {
                        return Ok(false);
                    }
                    timing.end_sample(index, Some(began), stopwatch);
                }
                return Ok(true);
            }
            for bundle in &plan.bundles {
                let before = &plan.singles[stepped..bundle.first];
                if !((before.is_empty() || shared.step_each(before, instances, &mut step, &mut stepped)?)
                    && shared.step_bundle(bundle, instances, &mut step, &in_bundle)?)
                {
                    return Ok(false);
                }
                stepped += bundle.agents.len();
            }
            shared.step_each(&plan.singles[stepped..], instances, &mut step, &mut stepped)
        });
        let stepped = stepped + in_bundle.into_inner();
        let blame = |cause| cx.plan.agents[plan.singles[stepped].agent].blame(cause, span.interval.start());
        let irregular = || Some(Taken::up_to(span, step.ended_at, step.ends_run));
        Ok((!is_regular.map_err(blame)?).then(|| Interruption { stepped, irregular: irregular() }))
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
    let agent = &mut *state.agents.instances[single.agent].agent;
    let outcome = guarded(|| {
        single.ports.inputs.iter().for_each(|&input| load(agent, input, Slots { values, is_written }));
        agent.call(Hook::Settle, time)?;
        Ok(store(agent, whole, single.agent, single.following(), values))
    });
    outcome.map_err(|cause| whole.agents[single.agent].blame(cause, time))
}

#[inline(always)]
pub(super) fn load(agent: &mut dyn DynAgent, Binding { position, slot }: Binding, slots: Slots<'_>) {
    agent.load(position as usize, Some(&slots.values[slot as usize]), slots.is_written[slot as usize]);
}

/// Stores `outputs` in their slots of `values`, and says whether all are valid.
#[inline(always)]
pub(super) fn store(
    agent: &mut dyn DynAgent,
    whole: &Plan,
    id: AgentId,
    outputs: &[Binding],
    values: &mut [Value],
) -> bool {
    outputs
        .iter()
        .all(|it| agent.store(it.position as usize, &mut values[it.slot as usize]) || is_valid(whole, id, it, values))
}

fn is_valid(whole: &Plan, agent: AgentId, output: &Binding, values: &[Value]) -> bool {
    let steward = &whole.stewards[whole.agents[agent].actuator(output.position as usize)];
    check(&values[output.slot as usize], steward.actuator.ty()).is_ok()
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
            let outcome =
                agent.step_directly(step, &single.ports, &mut Members::one(self, single, &mut [Some(log)]))?;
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

    /// Returns whether all steps were regular. If not, or if one fails, `current` is left at that member. Otherwise it is left at 0.
    #[inline(never)]
    fn step_bundle(
        &mut self,
        bundle: &BundlePlan,
        instances: &mut [Instance],
        step: &mut DirectStep<'_>,
        current: &AtomicUsize,
    ) -> Result<bool, AgentError> {
        let singles = &self.plan.singles[bundle.first..][..bundle.agents.len()];
        let (mut agents, mut logs) = ([const { None }; LARGEST_BUNDLE], [const { None }; LARGEST_BUNDLE]);
        let (mut rest, mut passed) = (instances.iter_mut(), 0);
        for ((id, agent), log) in bundle.agents.iter().zip(&mut agents).zip(&mut logs) {
            let instance = rest.nth(id.index() - passed).expect("they are in rising order");
            (*agent, *log, passed) = (Some(&mut *instance.agent), Some(&mut instance.log), id.index() + 1);
        }
        let [Some(first), others @ ..] = &mut agents[..singles.len()] else { unreachable!("a bundle has members") };
        let mut environment = Members { shared: self, singles, logs: &mut logs, current };
        let irregular = match first.step_bundle(others, step, &bundle.ports, &mut environment, current)? {
            StepOutcome::Stored => None,
            StepOutcome::Unchecked => singles.iter().position(|single| !self.are_valid(single, step.next)),
            StepOutcome::Irregular => Some(current.load(Ordering::Relaxed)),
        };
        current.store(irregular.unwrap_or(0), Ordering::Relaxed);
        irregular.inspect(|&index| self.prepare_tracks(&singles[index]));
        Ok(irregular.is_none())
    }

    #[inline(never)]
    fn are_valid(&self, single: &SinglePlan, values: &[Value]) -> bool {
        single.ports.outputs.iter().all(|output| is_valid(self.cx.plan, single.agent, output, values))
    }
}
