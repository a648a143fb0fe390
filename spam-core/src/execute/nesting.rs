//! The courses that pass between a nested simulation and the graph around it.

use super::context::Context;
use super::state::State;
use crate::course::Track;
use crate::error::Error;
use crate::plan::{ActuatorId, Plan};
use crate::time::Moment;

#[derive(Default)]
pub(crate) struct OuterPorts {
    /// What the outer graph writes.
    pub(crate) written: Vec<ActuatorId>,
    /// What the outer graph reads, each with its course since the outer graph last took it.
    pub(crate) read: Vec<(ActuatorId, Track)>,
}

impl OuterPorts {
    pub(super) fn of(plan: &Plan) -> Self {
        let valued = || plan.actuator_ids().zip(&plan.stewards).filter(|(_, it)| !it.actuator.carries_events());
        Self {
            written: valued().filter(|(_, it)| it.outer.is_written).map(|(id, _)| id).collect(),
            read: valued()
                .filter(|(_, it)| it.outer.is_read)
                .map(|(id, it)| (id, Track::new(it.actuator.initial.clone())))
                .collect(),
        }
    }

    /// Records this cycle's courses for the outer graph, and takes the outer graph's claims at the cycle's end.
    #[inline]
    pub(super) fn exchange(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        let Some(outer) = cx.outer else { return Ok(()) };
        for (id, track) in &mut self.read {
            state.reader(cx).copy_course(*id, cx.interval, track)?;
        }
        for &id in &self.written {
            state.scratch.claims.clear();
            outer.claims(id, Moment::at(cx.now()), &mut state.scratch.claims)?;
            state.signals.stewards[id].forward(&state.scratch.claims);
        }
        Ok(())
    }
}
