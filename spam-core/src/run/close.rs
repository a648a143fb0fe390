//! The end of a cycle: stewards take their last writes, and displays and recorders see the result.

use super::board::{Cache, Memory};
use super::settle::on_agent;
use super::view::take_output;
use super::{Context, Evaluator};
use crate::agent::Hook;
use crate::error::{Error, guarded};
use crate::graph::Op;
use crate::plan::{AgentId, Flow, Schedule};
use crate::time::{Moment, Time};
use crate::value::Value;

impl Evaluator {
    /// Saves what the settled instant needs from the cycle's channels.
    pub(super) fn close(&mut self, cx: &Context<'_>, schedule: &Schedule) -> Result<(), Error> {
        self.samples.clear();
        for &sink in &schedule.stragglers {
            let node = &cx.plan.nodes[sink];
            if let Op::Recall { .. } = node.op {
                continue;
            }
            if node.flow == Flow::Events {
                self.board.post_events(cx, sink);
                continue;
            }
            let is_open = node.windows.is_open(cx.now());
            let last = is_open.then(|| self.reader(cx, schedule).node(node.inputs[0], Moment::before(cx.now())));
            self.board.memories[sink] = last.transpose()?.flatten().map_or(Memory::Nothing, Memory::LastWrite);
        }
        // Hearing reads committed values, so none is replaced until all have been heard.
        self.kept.resize_with(schedule.keepers.len().max(self.kept.len()), Default::default);
        for (place, &id) in schedule.keepers.iter().enumerate() {
            let last = self.board.caches[id].closings.last().map(|closing| closing.last);
            let heard = last.map(|last| self.reader(cx, schedule).hear(id, last)).transpose()?;
            let (is_new, verdict) = &mut self.kept[place];
            *is_new = heard.is_some_and(|heard| {
                heard.enter(verdict, &mut self.scratch.claims, last.map_or(cx.now(), Moment::time))
            });
        }
        for &node in schedule.stragglers.iter().filter(|&&node| matches!(cx.plan.nodes[node].op, Op::Recall { .. })) {
            self.record(cx, schedule, node)?;
        }
        // One may read through another, so no sample is replaced until all are taken.
        self.samples.drain(..).for_each(|(node, sample)| self.board.past_mut(node).0 = sample);
        for &id in &schedule.closers {
            let steward = &cx.plan.stewards[id];
            if let Some(estimate) = self.board.caches[id].estimate.take().filter(|_| steward.lags) {
                self.board.ledgers[id].previous = Some(estimate);
            } else if steward.lags && steward.is_wanted(cx.interval.start(), &cx.plan.clock) {
                self.board.ledgers[id].previous = Some(self.board.committed(cx, id)?.clone());
            }
            if steward.actuator.events {
                let Cache { events, passed, .. } = &mut self.board.caches[id];
                if cx.follows_commit {
                    passed.clear();
                }
                std::iter::from_fn(|| events.pop_by(Time::FOREVER)).for_each(|event| passed.insert(event));
                self.board.ledgers[id].committed.set(Value::Integer(passed.iter().len() as i64));
            }
        }
        for (&id, (_, verdict)) in schedule.keepers.iter().zip(&mut self.kept).filter(|(_, (is_new, _))| *is_new) {
            std::mem::swap(&mut self.board.ledgers[id].committed, verdict);
        }
        Ok(())
    }

    /// Shows a settled instant to displays and recorders, but only after all that can fail is done.
    ///
    /// An effect that fails cannot undo the others. So all run, the cycle stands, and that failure is returned as a value.
    pub(super) fn commit(&mut self, cx: &Context<'_>) -> Result<Option<Error>, Error> {
        let (plan, now) = (cx.plan, cx.now());
        let committers = &cx.subset.scope().committers;
        let stateless = committers.iter().copied().filter(|&id| !plan.agents[id].advances());
        let inputs = |agent: AgentId| {
            let actuators = plan.agents[agent].actuators().enumerate();
            actuators.filter(|&(_, id)| plan.stewards[id].actuator.is_loaded())
        };
        if !cx.has_effects {
            for (_, id) in stateless.flat_map(inputs) {
                while self.board.track_mut(&plan.stewards[id]).events.pop_by(now).is_some() {}
            }
            return Ok(None);
        }
        for id in plan.recorded.iter().copied().chain(stateless.clone().flat_map(inputs).map(|(_, id)| id)) {
            self.board.committed(cx, id)?;
        }
        let mut failure = None;
        for &agent in committers {
            let (body, board) = (&mut *self.runners[agent].body, &mut self.board);
            let is_stateless = !plan.agents[agent].advances();
            let shown = guarded(|| {
                for (position, id) in inputs(agent).filter(|_| is_stateless) {
                    body.field(position).load(board.ledgers[id].committed.decided.get(), board.ledgers[id].written);
                    let events = &mut board.track_mut(&plan.stewards[id]).events;
                    body.field(position).receive(&mut std::iter::from_fn(|| events.pop_by(now)));
                }
                body.call(Hook::Commit, now)?;
                for (position, steward) in plan.agents[agent].actuators().map(|id| &plan.stewards[id]).enumerate() {
                    if steward.actuator.events && steward.actuator.is_tracked() {
                        take_output(body, position, &steward.actuator, board.track_mut(steward), None)?;
                    }
                }
                Ok(())
            });
            failure = failure.or(shown.err().map(|cause| plan.agents[agent].blame(cause, now)));
        }
        Ok(failure)
    }

    /// Of all that a commit does, only what brings one agent's picture up to date.
    pub(super) fn redraw(&mut self, cx: &Context<'_>, agent: AgentId) -> Result<(), Error> {
        let (plan, body) = (&cx.plan.agents[agent], &mut *self.runners[agent].body);
        for (position, id) in plan.actuators().enumerate().filter(|_| !plan.advances()) {
            let actuator = &cx.plan.stewards[id].actuator;
            if actuator.is_loaded() && !actuator.events {
                let (value, written) = (self.board.committed(cx, id)?, self.board.ledgers[id].written);
                on_agent(cx, agent, || {
                    body.load(position, Some(value), written);
                    Ok(())
                })?;
            }
        }
        on_agent(cx, agent, || body.call(Hook::Commit, cx.now()))
    }
}
