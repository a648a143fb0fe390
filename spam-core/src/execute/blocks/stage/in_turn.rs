//! Advancing a stage on one thread.

use crate::error::Error;
use crate::execute::blocks::continuous::System;
use crate::execute::blocks::stepped;
use crate::execute::context::Context;
use crate::execute::state::State;
use crate::plan::AgentId;

/// All are advanced even after a failure, as they would be on threads. If `cx.sub_cycle` is empty, they only settle there.
#[inline]
pub(crate) fn advance_in_turn(
    state: &mut State,
    systems: &mut [System],
    cx: &Context<'_>,
    agents: impl Iterator<Item = AgentId>,
) -> Result<(), Error> {
    let mut outcome = Ok(());
    for id in agents {
        outcome = outcome.and(match cx.plan.agents[id].system {
            Some(system) => systems[system].advance(state, cx),
            None => stepped::advance(state, cx, id),
        });
    }
    outcome
}
