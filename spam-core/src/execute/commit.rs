//! The commit: displays and recorders see a settled instant.

use super::context::Context;
use super::state::{State, take_output};
use crate::agent::Hook;
use crate::error::{Error, guarded};
use crate::plan::{ActuatorId, AgentId, Plan};
use crate::program::Committer;

/// Runs the agents' effects for the settled instant, after everything else that can fail.
///
/// A failed effect cannot undo the others. So all effects run, the cycle stays committed, and the first failure is
/// returned in `Ok`.
pub(super) fn commit(state: &mut State, cx: &Context<'_>, committers: &[Committer]) -> Result<Option<Error>, Error> {
    let (plan, State { signals, agents, .. }) = (cx.plan, state);
    let shown = committers.iter().flat_map(|&Committer(agent)| stateless_inputs(plan, agent));
    if !cx.has_effects {
        for id in shown.filter(|&id| plan.stewards[id].actuator.carries_events()) {
            while signals.track_mut(&plan.stewards[id]).events_mut().pop_by(cx.now()).is_some() {}
        }
        return Ok(None);
    }
    // A value in a direct block's slot has no conflict to resolve, so it cannot fail.
    for id in plan.recorded.iter().copied().filter(|&id| plan.stewards[id].demand.slot.is_none()).chain(shown) {
        if signals.stewards[id].committed.get().is_none() {
            signals.committed(cx, id)?;
        }
    }
    let mut failure = None;
    for &Committer(id) in committers {
        let agent = &mut *agents.instances[id].agent;
        let outcome = guarded(|| {
            for (input, steward) in stateless_inputs(plan, id).map(|input| (input, &plan.stewards[input])) {
                let position = steward.position as usize;
                if steward.actuator.carries_events() {
                    let events = signals.track_mut(steward).events_mut();
                    agent.field(position).receive(&mut std::iter::from_fn(|| events.pop_by(cx.now())));
                } else {
                    let value = signals.committed(cx, input).map_err(Error::passed_on)?;
                    agent.load(position, Some(&value), signals.stewards[input].written);
                }
            }
            if plan.agents[id].has_effects() {
                agent.call(Hook::Commit, cx.now())?;
            }
            let mut senders = plan.agents[id]
                .tracked()
                .map(|output| &plan.stewards[output])
                .filter(|it| it.actuator.carries_events());
            senders.try_for_each(|steward| take_output(agent, steward, signals.track_mut(steward), None))
        });
        failure = failure.or(outcome.err().map(|cause| plan.agents[id].blame(cause, cx.now())));
    }
    Ok(failure)
}

/// Loads one display's inputs and runs its commit hook, with no events.
pub(crate) fn redraw(state: &mut State, cx: &Context<'_>, id: AgentId) -> Result<(), Error> {
    let agent = &mut *state.agents.instances[id].agent;
    for input in stateless_inputs(cx.plan, id).filter(|&input| !cx.plan.stewards[input].actuator.carries_events()) {
        let (value, written) = (state.signals.committed(cx, input)?, state.signals.stewards[input].written);
        cx.guard(id, || {
            agent.load(cx.plan.stewards[input].position as usize, Some(&value), written);
            Ok(())
        })?;
    }
    cx.guard(id, || agent.call(Hook::Commit, cx.now()))
}

/// The inputs that an agent gets at the commit, since it takes no steps.
fn stateless_inputs(plan: &Plan, id: AgentId) -> impl Iterator<Item = ActuatorId> {
    let (agent, positions) = (&plan.agents[id], plan.agents[id].positions());
    let loaded = positions.constants().iter().chain(&positions.varying);
    loaded.take_while(|_| !agent.advances()).map(|&position| agent.actuator(position))
}
