//! A settled instant: with all states fixed, values flow along the links that are open.

use super::advance::take_output;
use super::board::{Board, Memory};
use super::hear::{Witness, hear};
use super::{Context, Evaluator};
use crate::agent::{Hook, Origin};
use crate::course::{Mark, marks_of};
use crate::error::{AgentError, Error, guarded};
use crate::graph::Op;
use crate::plan::{ActuatorId, AgentId, NodeId, Vertex};
use crate::steward::{Claim, Sample};
use crate::time::{Moment, Time};
use crate::transformer::Call;
use crate::value::Value;

/// A node at the settled instant.
#[derive(Clone, Default)]
pub(super) struct Instant {
    value: Option<Value>,
    /// Whether it jumped in the cycle or at its end. This is worked out from the causes of jumps,
    /// since in a loop the values on the two sides of an instant always differ a little.
    jumped: bool,
}

impl Evaluator {
    /// Settling one instant twice changes nothing, unless something was written in between.
    pub(super) fn settle(&mut self, cx: Context<'_>) -> Result<(), Error> {
        let (scope, settling) = (cx.subset.scope(), cx.subset.settling(cx.now()));
        for &agent in &scope.agents {
            self.take_touches(cx, agent)?;
        }
        for &vertex in &settling.order {
            match vertex {
                Vertex::Node(id) => self.instants[id] = self.flow(cx, id, settling.cut[id])?,
                Vertex::Written(id) => self.take_writes(cx, id)?,
                Vertex::Known(id) => self.take_own(cx, id)?,
                Vertex::Agent(_) => {}
            }
        }
        for &agent in &scope.agents {
            self.refresh(cx, agent)?;
            self.board.progress[agent].tracks.iter_mut().for_each(|track| track.retire(cx.now()));
        }
        for &id in scope.actuators.iter().filter(|&&id| cx.plan.stewards[id].history > 0) {
            if !cx.plan.stewards[id].is_wanted(cx.now(), &cx.plan.clock) {
                self.board.ledgers[id].history.clear();
                continue;
            }
            let sample = Sample { time: cx.now(), value: self.board.committed(cx, id)?.clone() };
            self.board.ledgers[id].remember(sample, self.board.caches[id].jumped, cx.plan.stewards[id].history);
        }
        Ok(())
    }

    /// Reads the outputs of an agent that has just started, or that the application has borrowed.
    fn take_touches(&mut self, cx: Context<'_>, agent: AgentId) -> Result<(), Error> {
        if !std::mem::take(&mut self.runners[agent].touched) {
            return Ok(());
        }
        self.runners[agent].stale = true;
        self.refresh(cx, agent)?;
        let mut outputs = cx.plan.agents[agent].actuators().filter(|&id| cx.plan.stewards[id].actuator.is_tracked());
        outputs.try_for_each(|id| self.take_field(cx, id))
    }

    fn flow(&mut self, cx: Context<'_>, id: NodeId, lags: bool) -> Result<Instant, Error> {
        let (node, now) = (&cx.plan.nodes[id], cx.now());
        let opened_or_closed = cx.plan.keeps_history && node.windows.change_between(cx.interval.start(), now);
        if !node.windows.is_open(now) {
            return Ok(Instant { value: None, jumped: opened_or_closed });
        }
        let inputs = node.inputs.iter().map(|&input| &self.instants[input]);
        let (value, jumped) = match (&node.op, node.actuator) {
            (Op::Starter, _) => (Some(Value::Flag(true)), false),
            (Op::Constant(value), _) => (Some(value.clone()), false),
            (Op::Source(_), Some(read)) if lags => (self.board.ledgers[read].previous.clone(), true),
            (Op::Source(_), Some(read)) => {
                (Some(self.board.committed(cx, read)?.clone()), self.board.caches[read].jumped)
            }
            (Op::Transform(transformer), _) => {
                let values = &mut self.scratch.values;
                values.clear();
                values.extend(inputs.clone().filter_map(|input| input.value.clone()));
                let value = Call::new(values, now, Time::ZERO).run(&**transformer, &node.ty);
                (Some(value.map_err(|cause| cause.blame(node.title(), now))?), inputs.clone().any(|input| input.jumped))
            }
            _ => (inputs.clone().rev().find_map(|input| input.value.clone()), inputs.clone().any(|input| input.jumped)),
        };
        Ok(Instant { value, jumped: jumped || opened_or_closed })
    }

    /// Hears an actuator's writers, and hands the result to its agent.
    fn take_writes(&mut self, cx: Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let (steward, now) = (&cx.plan.stewards[id], cx.now());
        let mut witness =
            Settled { cx, board: &self.board, instants: &self.instants, claims: &mut self.scratch.claims };
        let heard = hear(cx, id, &self.board.ledgers[id], &mut witness)?;
        let jumped = cx.plan.keeps_history && steward.writers.iter().any(|&sink| witness.has_jumped(id, sink));
        let (ledger, cache) = (&mut self.board.ledgers[id], &mut self.board.caches[id]);
        let written = heard.enter(&mut ledger.committed, &mut self.scratch.claims, now);
        cache.jumped = std::mem::take(&mut cache.disturbed) | jumped | (written != ledger.written);
        ledger.written = written;
        if !written && steward.resets() && matches!(steward.actuator.origin, Origin::Steward) {
            ledger.committed.set(steward.actuator.initial.clone());
        }
        let Some((agent, position)) = steward.owner.filter(|&(agent, _)| self.is_here(cx, agent)) else {
            return Ok(());
        };
        if !steward.actuator.is_loaded() {
            return Ok(());
        }
        let is_state = steward.actuator.is_tracked();
        let value = (written || !is_state).then(|| self.board.committed(cx, id)).transpose()?;
        let runner = &mut self.runners[agent];
        runner.stale = true;
        on_agent(cx, agent, || {
            runner.body.field(position).load(value, written);
            Ok(())
        })?;
        if let Some(value) = value.filter(|_| is_state).cloned() {
            self.board.track_mut(steward).latest = value;
        }
        Ok(())
    }

    /// Gives an actuator that nobody writes the value that its agent has for it.
    fn take_own(&mut self, cx: Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let (steward, now) = (&cx.plan.stewards[id], cx.now());
        let (Some((agent, _)), false) = (steward.owner, self.board.ledgers[id].written) else { return Ok(()) };
        let mut jumped = cx.plan.followed(id).any(|input| self.board.caches[input].jumped);
        let value = match &steward.actuator.origin {
            Origin::Steward => return Ok(()),
            Origin::Track => {
                if !steward.actuator.follows.is_empty() && self.is_here(cx, agent) {
                    self.refresh(cx, agent)?;
                    self.take_field(cx, id)?;
                }
                jumped |= self.board.track(steward).has_jumped(now);
                self.board.track(steward).value(Moment::at(now))
            }
            origin => {
                if let (Origin::Curve(curve), true) = (origin, cx.plan.keeps_history) {
                    let mut marks = marks_of(&**curve, cx.interval.start(), now);
                    jumped = on_agent(cx, agent, || Ok(marks.any(|(_, mark)| mark == Mark::Jump)))?;
                }
                self.scratch.values.clear();
                for from in cx.plan.followed(id) {
                    self.scratch.values.push(self.board.committed(cx, from)?.clone());
                }
                steward.compute(&self.scratch.values, Moment::at(now))?
            }
        };
        self.board.ledgers[id].committed.set(value);
        self.board.caches[id].jumped |= jumped;
        Ok(())
    }

    /// Whether an agent's state is that of this instant. One with a fixed step may be ahead.
    fn is_here(&self, cx: Context<'_>, agent: AgentId) -> bool {
        cx.plan.agents[agent].advances() && self.board.progress[agent].reached == cx.now()
    }

    /// Has an agent compute what follows its inputs.
    fn refresh(&mut self, cx: Context<'_>, agent: AgentId) -> Result<(), Error> {
        if self.is_here(cx, agent) && std::mem::take(&mut self.runners[agent].stale) {
            on_agent(cx, agent, || self.runners[agent].body.call(Hook::Settle, cx.now()))?;
        }
        Ok(())
    }

    fn take_field(&mut self, cx: Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let steward = &cx.plan.stewards[id];
        let Some((agent, position)) = steward.owner else { return Ok(()) };
        let (body, track) = (&mut *self.runners[agent].body, self.board.track_mut(steward));
        let jump = (!steward.actuator.follows_smoothly()).then_some(cx.now());
        on_agent(cx, agent, || take_output(body, position, &steward.actuator, track, jump))
    }
}

/// Runs an agent's own code at the settled instant.
pub(super) fn on_agent<T>(
    cx: Context<'_>,
    agent: AgentId,
    call: impl FnOnce() -> Result<T, AgentError>,
) -> Result<T, Error> {
    guarded(call).map_err(|cause| cx.plan.agents[agent].blame(cause, cx.now()))
}

struct Settled<'a> {
    cx: Context<'a>,
    board: &'a Board,
    instants: &'a Vec<Instant>,
    claims: &'a mut Vec<Claim>,
}

impl Settled<'_> {
    fn has_jumped(&self, id: ActuatorId, sink: NodeId) -> bool {
        let (Context { plan, interval, .. }, node) = (self.cx, &self.cx.plan.nodes[sink]);
        let held = !node.live && !interval.is_empty();
        let mut knobs = plan.knobs(&plan.stewards[id], sink);
        node.windows.change_between(interval.start(), interval.end())
            || node.windows.is_open(interval.end())
                && (held || self.instants[node.inputs[0]].jumped || knobs.any(|knob| self.board.caches[knob].jumped))
    }
}

impl Witness for Settled<'_> {
    fn moment(&self) -> Moment {
        Moment::at(self.cx.now())
    }

    fn write(&mut self, sink: NodeId) -> Result<Option<Value>, Error> {
        let node = &self.cx.plan.nodes[sink];
        Ok(match &self.board.memories[sink] {
            Memory::LastWrite(value) => Some(value.clone()),
            _ if node.live && node.windows.is_open(self.cx.now()) => self.instants[node.inputs[0]].value.clone(),
            _ => None,
        })
    }

    fn read(&mut self, id: ActuatorId) -> Result<Value, Error> {
        self.board.committed(self.cx, id).cloned()
    }

    fn claims(&mut self) -> &mut Vec<Claim> {
        self.claims
    }
}
