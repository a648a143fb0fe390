//! The end of a cycle: stewards take their last writes, and displays and recorders see the result.

use super::board::{Board, Gathered, Memory};
use super::settle::on_agent;
use super::view::take_output;
use super::{Context, Evaluator};
use crate::agent::Hook;
use crate::error::{Error, guarded};
use crate::plan::{ActuatorId, AgentId, Chore, Committer, Flow, NodeId, Schedule};
use crate::steward::Ledger;
use crate::time::{Moment, Time};
use crate::value::Value;

impl Evaluator {
    /// Saves what the settled instant needs from the cycle's channels.
    pub(super) fn close(&mut self, cx: &Context<'_>, schedule: &Schedule, chores: &[Chore]) -> Result<(), Error> {
        self.samples.clear();
        let mut kept = 0;
        for &chore in chores {
            match chore {
                Chore::Straggle(sink) => self.straggle(cx, schedule, sink)?,
                Chore::Keep(id) => kept += usize::from(self.hear_last(cx, schedule, id, kept)?),
                Chore::Record(node) => self.record(cx, schedule, node)?,
                Chore::Lag(id) => self.board.lag(cx, id)?,
                Chore::Count(id) => self.board.count(cx, id),
            }
        }
        // Each of these may have been read for another, so none is replaced until all are known.
        self.samples.drain(..).for_each(|(node, sample)| self.board.past_mut(node).0 = sample);
        self.kept[..kept].iter_mut().for_each(|(id, last)| self.board.ledgers[*id].adopt(last));
        Ok(())
    }

    fn straggle(&mut self, cx: &Context<'_>, schedule: &Schedule, sink: NodeId) -> Result<(), Error> {
        let node = &cx.plan.nodes[sink];
        if node.flow == Flow::Events {
            self.board.post_events(cx, sink);
            return Ok(());
        }
        let is_open = node.windows.is_open(cx.now());
        let last = is_open.then(|| self.reader(cx, schedule).node(node.inputs[0], Moment::before(cx.now())));
        self.board.memories[sink] = last.transpose()?.flatten().map_or(Memory::Nothing, Memory::LastWrite);
        Ok(())
    }

    /// Hears a steward's last write into this `place` among those that are kept, and says whether there was one.
    fn hear_last(
        &mut self,
        cx: &Context<'_>,
        schedule: &Schedule,
        id: ActuatorId,
        place: usize,
    ) -> Result<bool, Error> {
        let Some(last) = self.board.caches[id].closings.last().map(|closing| closing.last) else { return Ok(false) };
        let heard = self.reader(cx, schedule).hear(id, last)?;
        if place == self.kept.len() {
            self.kept.push((id, Ledger::default()));
        }
        self.kept[place].0 = id;
        Ok(heard.enter(&mut self.kept[place].1, &mut self.scratch.claims, last.time()))
    }

    /// Shows a settled instant to displays and recorders, but only after all that can fail is done.
    ///
    /// An effect that fails cannot undo the others. So all run, the cycle stands, and that failure is returned as a value.
    pub(super) fn commit(&mut self, cx: &Context<'_>) -> Result<Option<Error>, Error> {
        let committers = &cx.subset.scope().committers;
        self.with_rosters(|this, rosters| this.commit_to(cx, rosters.committers.call(committers, cx.now())))
    }

    fn commit_to(&mut self, cx: &Context<'_>, committers: &[Committer]) -> Result<Option<Error>, Error> {
        let (plan, now) = (cx.plan, cx.now());
        let stateless = committers.iter().map(|it| it.0).filter(|&id| !plan.agents[id].advances());
        let inputs = |agent: AgentId| {
            let actuators = plan.agents[agent].actuators().enumerate();
            actuators.filter(|&(_, id)| plan.stewards[id].actuator.is_loaded())
        };
        if !cx.has_effects {
            for (_, id) in stateless.flat_map(inputs).filter(|&(_, id)| plan.stewards[id].actuator.events) {
                while self.board.track_mut(&plan.stewards[id]).events.pop_by(now).is_some() {}
            }
            return Ok(None);
        }
        for id in plan.recorded.iter().copied().chain(stateless.clone().flat_map(inputs).map(|(_, id)| id)) {
            if self.board.ledgers[id].committed.get().is_none() {
                self.board.committed(cx, id)?;
            }
        }
        let mut failure = None;
        for &Committer(agent) in committers {
            let (body, board) = (&mut *self.runners[agent].body, &mut self.board);
            let is_stateless = !plan.agents[agent].advances();
            let shown = guarded(|| {
                for (position, id) in inputs(agent).filter(|_| is_stateless) {
                    if plan.stewards[id].actuator.events {
                        let events = &mut board.track_mut(&plan.stewards[id]).events;
                        body.field(position).receive(&mut std::iter::from_fn(|| events.pop_by(now)));
                    } else {
                        body.load(
                            position,
                            Some(&board.committed(cx, id).map_err(Error::passed_on)?),
                            board.ledgers[id].written,
                        );
                    }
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
                    body.load(position, Some(&value), written);
                    Ok(())
                })?;
            }
        }
        on_agent(cx, agent, || body.call(Hook::Commit, cx.now()))
    }
}

impl Board {
    fn lag(&mut self, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        if let Some(estimate) = self.caches[id].estimate.take() {
            self.ledgers[id].previous = Some(estimate);
        } else if cx.plan.stewards[id].is_wanted(cx.interval.start(), &cx.plan.clock) {
            self.ledgers[id].previous = Some(self.committed(cx, id)?);
        }
        Ok(())
    }

    fn count(&mut self, cx: &Context<'_>, id: ActuatorId) {
        let Gathered { events, passed, .. } = &mut *self.caches[id];
        if cx.follows_commit {
            passed.clear();
        }
        std::iter::from_fn(|| events.pop_by(Time::FOREVER)).for_each(|event| passed.insert(event));
        self.ledgers[id].set(Value::Integer(passed.iter().len() as i64));
    }
}
