//! The signal block: the paper's nodes and stewards.

mod end;
mod feedback;
mod fire;
mod settle;
mod sleep;
mod stewards;
mod stop;
mod switches;

use crate::course::{Marks, Track};
use crate::error::Error;
use crate::execute::context::Context;
use crate::execute::state::State;
use crate::plan::{ActuatorId, NodeId};
use crate::program::StepOp;
use crate::steward::StewardState;
use crate::value::Value;

pub(crate) use end::count_event_at_end;
pub(super) use settle::{begin_instant, end_instant, settle};
pub(super) use sleep::{fall_asleep, next_wake};
pub(super) use stop::find_stop;

/// Tokens and caches live in the shared signals. The block owns only buffers, reused so that a cycle allocates nothing.
#[derive(Default)]
pub(super) struct SignalBlock {
    queues: feedback::Queues,
    locators: switches::Locators,
    marks: Marks,
    track: Track,
    /// Stewards' last writes and nodes' samples, buffered until all of them are computed.
    kept: Vec<(ActuatorId, StewardState)>,
    samples: Vec<(NodeId, Value)>,
}

impl SignalBlock {
    /// Does one node's or steward's part of a cycle.
    pub(super) fn advance(&mut self, state: &mut State, cx: &Context<'_>, op: StepOp) -> Result<(), Error> {
        match op {
            StepOp::Fire(id) => match cx.plan.nodes[id].feedback {
                Some(index) => feedback::fire(state, cx, &cx.plan.feedbacks[index as usize], &mut self.queues),
                None if cx.plan.nodes[id].locates_switches => {
                    fire::fire(state, cx, id).map(|()| self.locators.mark(state, cx, id))
                }
                None => fire::fire(state, cx, id),
            },
            StepOp::Cache(id) => stewards::cache(state, cx, id, &mut self.marks),
            StepOp::Publish(id) => stewards::publish(&mut state.signals, cx, id),
            _ => unreachable!("other blocks do the other operations"),
        }
    }
}
