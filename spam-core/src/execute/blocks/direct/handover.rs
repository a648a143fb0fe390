//! Moving a direct block's values from the signals to its array, and back.

use super::batch::Batch;
use super::{DirectBlock, Interruption, Mode};
use crate::error::Error;
use crate::execute::blocks::stepped::{Taken, end_step, review_step};
use crate::execute::context::Context;
use crate::execute::state::State;
use crate::plan::{AgentId, BlockId, DirectPlan, NodeId, Plan, Slot};
use crate::time::Interval;

impl DirectBlock {
    /// Loads the array at the start of a cycle. Returns false if a member is at another time or off its grid, or an
    /// outside writer is open inside the block.
    pub(super) fn load(&mut self, state: &mut State, cx: &Context<'_>, plan: &DirectPlan) -> Result<bool, Error> {
        let State { signals, agents, .. } = state;
        let is_here = |&member: &AgentId| signals.progress[member].reached == cx.interval.start();
        let is_free = |slot: &Slot| !signals.stewards[slot.id].is_claimed();
        let is_on_grid = plan.grid.is_none_or(|grid| grid.has_point(cx.interval.start()));
        if !(is_on_grid && plan.members.iter().all(is_here) && plan.internal.iter().chain(&plan.exports).all(is_free)) {
            return Ok(false);
        }
        if self.values.len() != plan.samples.len() {
            (self.values, self.next, self.is_written) =
                (plan.samples.clone(), plan.samples.clone(), vec![true; plan.samples.len()]);
            self.batches = plan.batches.iter().map(|batch| Batch::new(cx.plan, batch)).collect();
            // The first instant was settled through the links' nodes, whose memory is now of no use.
            let upstream = |&node: &NodeId| cx.plan.nodes[node].inputs.first().copied();
            let sinks = plan.internal.iter().flat_map(|slot| &cx.plan.stewards[slot.id].writers);
            let nodes = sinks.flat_map(|&sink| std::iter::successors(Some(sink), upstream));
            nodes
                .filter(|&node| cx.plan.nodes[node].block.is_some())
                .for_each(|node| signals.nodes[node] = Default::default());
        }
        for (slot, steward) in plan.internal.iter().chain(&plan.exports).map(|slot| (slot, &cx.plan.stewards[slot.id]))
        {
            if steward.actuator.is_tracked() {
                self.values[slot.index as usize].clone_from(&signals.track(steward).latest);
            }
        }
        self.batches.iter_mut().zip(&plan.batches).for_each(|(batch, plan)| batch.load(plan, &self.values));
        if let Some(centred) = &plan.centred {
            self.centred_state.load(signals, plan, centred);
        }
        self.watched.clear();
        for &member in &plan.members {
            let (instance, agent) = (&mut agents.instances[member], &cx.plan.agents[member]);
            self.watched
                .extend(instance.log.details.get().and_then(|details| details.timeline.as_ref()).map(|_| member));
            if std::mem::take(&mut signals.progress[member].reloads_inputs) {
                cx.guard(member, || {
                    for &position in agent.positions().unused_constants() {
                        let own = &signals.stewards[agent.actuator(position)];
                        instance.agent.load(position, own.committed.get(), own.written);
                    }
                    Ok(())
                })?;
            }
        }
        self.reached = cx.interval.start();
        Ok(true)
    }

    /// Brings the members' stewards, tracks and fields up to date.
    pub(crate) fn write_back(&mut self, state: &mut State, whole: &Plan, id: BlockId) {
        if self.mode != Mode::Running {
            return;
        }
        let (plan, State { signals, agents, .. }) = (&whole.blocks[id], state);
        for (batch, plan) in self.batches.iter_mut().zip(&plan.batches) {
            batch.write_back(whole, plan, &self.values, &self.is_written, agents);
        }
        if let Some(centred) = &plan.centred {
            self.centred_state.write_back(signals, plan, centred);
        }
        for slot in &plan.internal {
            let (steward, value) = (&whole.stewards[slot.id], &self.values[slot.index as usize]);
            if steward.actuator.is_tracked() {
                signals.track_mut(steward).latest.clone_from(value);
            }
            if steward.demand.alias.is_none() {
                signals.stewards[slot.id].set(value.clone());
            }
        }
        plan.members.iter().for_each(|&member| signals.progress[member].reached = self.reached);
        self.mode = Mode::WrittenBack;
    }

    pub(crate) fn release(&mut self, state: &mut State, whole: &Plan, id: BlockId) {
        self.write_back(state, whole, id);
        self.discard();
    }

    /// Drops the array without writing it back, for when all members' state is about to be replaced.
    pub(crate) fn discard(&mut self) {
        self.mode = Mode::Released;
    }

    /// Records the members' progress through an interrupted `step`, as if the stepped block had advanced them.
    #[cold]
    pub(super) fn hand_over(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        id: BlockId,
        step: Interval,
        interruption: Interruption,
    ) -> Result<(), Error> {
        let (plan, Interruption { stepped, irregular }) = (&cx.plan.blocks[id], interruption);
        let irregular = irregular.map(|taken| (plan.singles[stepped].agent, taken));
        // The irregular member's tracks are up to date and may have new pieces, so the write-back must not change them.
        let tracks = irregular.map(|(agent, _)| (agent, state.signals.progress[agent].tracks.clone()));
        self.release(state, cx.plan, id);
        if let Some((agent, tracks)) = tracks {
            state.signals.progress[agent].tracks = tracks;
        }
        let batched =
            plan.batches.iter().filter(|_| irregular.is_none()).flat_map(|batch| batch.agents.iter().copied());
        let regular = plan.singles[..stepped].iter().map(|single| single.agent).chain(batched);
        let whole = Taken { interval: step, is_cut: false, ends_run: false };
        let cx = &Context { schedule: cx.subset.general_steps(cx.interval, id).0, ..*cx };
        regular
            .map(|agent| (agent, whole))
            .chain(irregular)
            .try_for_each(|(agent, taken)| end_step(state, cx, agent, taken))?;
        irregular.map_or(Ok(()), |(agent, taken)| review_step(state, cx, agent, taken))
    }
}
