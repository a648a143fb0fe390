//! A settled instant: with all states fixed, values flow along the links that are open.

use super::board::{Board, Memory};
use super::hear::{Heard, Witness, forward, hear};
use super::newton::{Newton, disagreement};
use super::rest::Rosters;
use super::solve::unsolved;
use super::view::take_output;
use super::{Context, Evaluator};
use crate::agent::{Feed, Origin};
use crate::course::{Order, Unrest, marks_of};
use crate::error::{AgentError, Error, guarded};
use crate::graph::Op;
use crate::plan::{ActuatorId, AgentId, Hold, Knot, Move, NodeId, NodePlan, Plan, Settling, Vertex};
use crate::steward::{Claim, Sample};
use crate::time::{Moment, Time};
use crate::transformer::Call;
use crate::value::Value;

/// A node at the settled instant.
#[derive(Clone, Default)]
pub(super) struct Instant {
    value: Option<Value>,
    pub(super) unrest: Unrest,
}

impl Evaluator {
    /// Settling one instant twice changes nothing, unless something was written in between.
    pub(super) fn settle(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        self.with_rosters(|this, rosters| this.settle_by(cx, rosters))
    }

    pub(super) fn settle_by(&mut self, cx: &Context<'_>, rosters: &mut Rosters) -> Result<(), Error> {
        let settling = cx.subset.settling(cx.now(), cx.watches);
        self.board.settled = cx.now();
        if !self.touched.is_empty() {
            self.take_touches(cx)?;
        }
        if !self.board.is_all_calm {
            settling.held.iter().try_for_each(|hold| self.hold(cx, hold))?;
            let is_whole = cx.subset.roots().is_none();
            self.board.is_all_calm = is_whole && settling.held.iter().all(|hold| self.board.is_calm[hold.id]);
        }
        self.make_moves(cx, settling, rosters.moves.call(&settling.moves, cx.now()))?;
        self.make_moves(cx, settling, rosters.marks.call(&settling.marks, cx.now()))?;
        while let Some(id) = self.board.disturbed.pop() {
            self.board.caches[id].disturbed = false;
        }
        for &id in &settling.remembered {
            if !cx.plan.stewards[id].is_wanted(cx.now(), &cx.plan.clock) {
                self.board.ledgers[id].history.clear();
                continue;
            }
            let sample = Sample::new(cx.now(), self.board.committed(cx, id)?);
            self.board.ledgers[id].remember(sample, self.board.caches[id].unrest.jumped, cx.plan.stewards[id].history);
        }
        Ok(())
    }

    fn make_moves(&mut self, cx: &Context<'_>, settling: &Settling, mut moves: &[Move]) -> Result<(), Error> {
        while let [step, later @ ..] = self.board.show_on(cx, moves) {
            match *step {
                Move::Show(ref seat) => self.show(cx, seat)?,
                Move::Reload(id) => self.load_settled(cx, id)?,
                Move::Take(vertex) => self.take(cx, settling, vertex)?,
                Move::Copy(id) => self.copy(cx, id)?,
                Move::Hand { id, agent, position } => self.hand(cx, id, agent, position as usize)?,
                Move::Solve(knot) => self.untie(cx, settling, &settling.knots[knot as usize])?,
                Move::Refresh(agent) => self.refresh(cx, agent)?,
                Move::Retire(id) => self.board.track_mut(&cx.plan.stewards[id]).retire(cx.now()),
                Move::Mark(id) => self.board.take_mark(cx, id),
            }
            moves = later;
        }
        Ok(())
    }

    /// Brings the nodes up to a restored instant, and nothing else. Only an explanation needs that.
    pub(super) fn reflow(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        let settling = cx.subset.settling(cx.now(), cx.watches);
        let vertices = settling.moves.items().iter().flat_map(|step| match step {
            Move::Take(vertex) => std::slice::from_ref(vertex),
            Move::Solve(knot) => &settling.knots[*knot as usize].order,
            _ => &[],
        });
        vertices.filter(|it| matches!(it, Vertex::Node(_))).try_for_each(|&node| self.take(cx, settling, node))
    }

    /// Settles a held actuator, if it may have changed.
    fn hold(&mut self, cx: &Context<'_>, &Hold { id, from }: &Hold) -> Result<(), Error> {
        let board = &mut self.board;
        if board.is_calm[id] && from.is_none_or(|from| board.is_calm[from]) {
            return Ok(());
        }
        let (steward, copied) = (&cx.plan.stewards[id], from.map(|from| board.caches[from].unrest).unwrap_or_default());
        let value = board.ledgers[id].outside_value().cloned().map(Ok).or(from.map(|from| board.committed(cx, from)));
        let (value, ledger) = (value.transpose()?, &mut board.ledgers[id]);
        let (written, mut unrest) = (value.is_some(), copied.and(Unrest::jump_if(board.caches[id].disturbed)));
        unrest.jumped |= std::mem::replace(&mut ledger.written, written) != written;
        if let Some(value) = value.or_else(|| steward.resets().then(|| steward.actuator.initial.clone())) {
            ledger.set(value);
        }
        board.caches[id].unrest = unrest;
        board.take_mark(cx, id);
        board.is_calm[id] = !unrest.jumped && board.ledgers[id].mark == Order::SMOOTH;
        if let Some((agent, _)) = steward.owner().filter(|_| steward.actuator.is_optional) {
            board.progress[agent].has_news = true;
        }
        self.load_settled(cx, id)
    }

    #[inline(never)]
    fn take(&mut self, cx: &Context<'_>, settling: &Settling, vertex: Vertex) -> Result<(), Error> {
        match vertex {
            Vertex::Node(id) => self.instants[id] = self.flow(cx, id, settling.cut[id])?,
            Vertex::Written(id) => self.take_writes(cx, id)?,
            Vertex::Known(id) => self.take_own(cx, id)?,
            Vertex::Agent(_) => {}
        }
        Ok(())
    }

    /// Solves algebraic loops. Their sources read previous values, so those are moved until the outcome is the same.
    fn untie(&mut self, cx: &Context<'_>, settling: &Settling, knot: &Knot) -> Result<(), Error> {
        let tolerance = cx.plan.policy.tolerance().expect("only such a policy makes knots");
        let mut values = knot.unknowns.iter().filter_map(|&id| self.board.ledgers[id].previous.clone()).collect();
        let nominals: Vec<_> = knot.unknowns.iter().map(|&id| cx.plan.stewards[id].actuator.nominal()).collect();
        let (mut evaluations, mut residual) = (0, 0.0);
        let solved = Newton::solve(&mut values, &nominals, tolerance, |values| {
            knot.unknowns
                .iter()
                .zip(values)
                .for_each(|(&id, value)| self.board.ledgers[id].previous = Some(value.clone()));
            knot.order.iter().try_for_each(|&vertex| self.take(cx, settling, vertex))?;
            let outcome: Vec<_> =
                knot.unknowns.iter().map(|&id| self.board.committed(cx, id)).collect::<Result<_, _>>()?;
            let apart =
                values.iter().zip(&outcome).zip(&nominals).map(|((a, b), &nominal)| disagreement(a, b, nominal, 1.0));
            (evaluations, residual) = (evaluations + 1, apart.fold(0.0, f64::max));
            Ok(outcome)
        });
        self.tally.instant(&knot.name, evaluations, residual);
        solved?.map(drop).ok_or_else(|| unsolved(&knot.name, cx.now()))
    }

    /// Reads the outputs of the agents that have just started, or that the application has borrowed.
    fn take_touches(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        self.touched.sort_unstable_by(|a, b| b.cmp(a));
        while let Some(agent) = self.touched.pop() {
            self.take_touch(cx, agent)?;
        }
        Ok(())
    }

    fn take_touch(&mut self, cx: &Context<'_>, agent: AgentId) -> Result<(), Error> {
        if !std::mem::take(&mut self.runners[agent].touched) {
            return Ok(());
        }
        self.runners[agent].stale = true;
        self.refresh(cx, agent)?;
        let mut outputs = cx.plan.agents[agent].actuators().filter(|&id| cx.plan.stewards[id].is_taken());
        outputs.try_for_each(|id| {
            let before = self.board.track_mut(&cx.plan.stewards[id]).latest.clone();
            self.take_field(cx, id)?;
            let track = self.board.track_mut(&cx.plan.stewards[id]);
            if track.latest != before {
                // A fixed step may have gone past this instant, on a course that no longer holds.
                track.drop_after(cx.now());
            }
            Ok(())
        })
    }

    fn flow(&mut self, cx: &Context<'_>, id: NodeId, lags: bool) -> Result<Instant, Error> {
        let (node, now) = (&cx.plan.nodes[id], cx.now());
        if !node.windows.is_open(now) {
            return Ok(Instant { value: None, unrest: edges(cx, node) });
        }
        let present = |board: &Board, read: ActuatorId| match &board.ledgers[read].previous {
            Some(previous) if lags => Ok(previous.clone()),
            _ => board.committed(cx, read),
        };
        if let Op::Recall { .. } = node.op {
            let is_needed = node.delay() == Time::ZERO || now == cx.plan.clock.start();
            let present = if is_needed { present(&self.board, node.read())? } else { Value::default() };
            let (value, unrest) = self.recall_settled(cx, id, present, lags);
            return Ok(Instant { value: Some(value), unrest });
        }
        let inputs = node.inputs.iter().map(|&input| &self.instants[input]);
        let first = || inputs.clone().next().and_then(|input| input.value.clone());
        let is_true = |input: Option<&Instant>| input.is_some_and(|input| input.value == Some(Value::Flag(true)));
        let mut unrest = inputs.clone().map(|input| input.unrest).fold(edges(cx, node), Unrest::and);
        let value = match &node.op {
            Op::Starter => Some(Value::Flag(true)),
            Op::Or => inputs.clone().rev().find_map(|input| input.value.clone()),
            Op::Since => match self.board.memories[id] {
                Memory::Triggered(time) => Some(Value::Real((now - time).as_secs_f64())),
                _ => is_true(inputs.clone().next()).then_some(Value::Real(0.0)),
            },
            _ if inputs.clone().any(|input| input.value.is_none()) => None,
            Op::While => first().filter(|_| is_true(inputs.clone().next_back())),
            Op::Constant(value) => Some(value.clone()),
            Op::Source(_) => {
                // What lags a cycle jumps at each instant.
                unrest = unrest.and(if lags {
                    Unrest::jump_if(!cx.plan.solves())
                } else {
                    self.board.caches[node.read()].unrest
                });
                Some(present(&self.board, node.read())?)
            }
            Op::Transform(transformer) => {
                let values = &mut self.scratch.values;
                values.clear();
                values.extend(inputs.clone().filter_map(|input| input.value.clone()));
                Some(
                    Call::new(values, now, Time::ZERO)
                        .run(&**transformer, &node.ty)
                        .map_err(|cause| cause.blame(node.title(), now))?,
                )
            }
            _ => first(),
        };
        if node.op.is_dynamic() && !cx.interval.is_empty() {
            let (channel, is_steps) = (&self.board.channels[id], matches!(node.op, Op::Steps));
            let last = channel.token_at(Moment::before(now));
            let has_changed = last.is_some() != value.is_some()
                || (is_steps && last.and_then(|token| token.value.as_ref()) != value.as_ref());
            let passed =
                if matches!(node.op, Op::While) { self.instants[node.inputs[0]].unrest } else { Unrest::default() };
            unrest =
                Unrest::of(channel.marks.after(cx.interval.start()), now).and(Unrest::jump_if(has_changed)).and(passed);
        }
        Ok(Instant { value, unrest })
    }

    /// Hears an actuator's writers, and hands the result to its agent.
    pub(super) fn take_writes(&mut self, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let (steward, now) = (&cx.plan.stewards[id], cx.now());
        self.board.muster(cx, steward);
        let writers = self.board.open_writers(cx, steward);
        let mut witness =
            Settled { cx, board: &self.board, instants: &self.instants, claims: &mut self.scratch.claims };
        let mut heard = hear(cx, (id, &self.board.ledgers[id]), writers, &mut witness)?;
        let unrests = writers.iter().filter(|_| cx.watches).map(|&sink| witness.unrest(id, sink));
        let unrest = unrests.fold(Unrest::default(), Unrest::and);
        if let Some((agent, position)) = steward.owner().filter(|_| steward.actuator.is_proxy) {
            let heard = std::mem::replace(&mut heard, Heard::Nothing);
            let mut unheard = Vec::new();
            let is_here = self.is_here(cx, agent);
            let proxy = self.runners[agent].body.field(position).claims().filter(|_| is_here).unwrap_or(&mut unheard);
            forward(cx, (id, &self.board.ledgers[id]), heard, (&mut self.scratch.claims, now), proxy)?;
        }
        let (ledger, cache) = (&mut self.board.ledgers[id], &mut self.board.caches[id]);
        let written = heard.enter(ledger, &mut self.scratch.claims, now);
        cache.unrest = unrest.and(Unrest::jump_if(cache.disturbed));
        // A weight may have reached zero, with no mark.
        cache.unrest.jumped |= std::mem::replace(&mut ledger.written, written) != written;
        cache.write_unrest = cache.unrest;
        self.board.feeds[id] = if written { Feed::Course } else { steward.unclaimed_feed() };
        if !written && steward.resets() && matches!(steward.actuator.origin, Origin::Steward) {
            ledger.set(steward.actuator.initial.clone());
        }
        self.load_settled(cx, id)
    }

    /// Hands an agent the value of this instant. One that runs no code between its steps gets only its states.
    pub(super) fn load_settled(&mut self, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let (steward, written) = (&cx.plan.stewards[id], self.board.ledgers[id].written);
        let Some((agent, position)) = steward.owner().filter(|&(agent, _)| self.is_here(cx, agent)) else {
            return Ok(());
        };
        let is_state = steward.actuator.is_tracked();
        if !steward.actuator.is_loaded() || !(is_state || cx.plan.agents[agent].abilities.looks) {
            return Ok(());
        }
        let value = (written || !is_state).then(|| self.board.committed(cx, id)).transpose()?;
        let runner = &mut self.runners[agent];
        runner.stale = true;
        on_agent(cx, agent, || {
            runner.body.load(position, value.as_ref(), written);
            Ok(())
        })?;
        if let Some(value) = value.filter(|_| is_state) {
            self.board.track_mut(steward).latest = value;
        }
        Ok(())
    }

    /// Gives an actuator that nobody writes the value that its agent has for it.
    pub(super) fn take_own(&mut self, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let (steward, now) = (&cx.plan.stewards[id], cx.now());
        let (Some((agent, _)), false) = (steward.owner(), self.board.ledgers[id].written) else { return Ok(()) };
        // An agent that is ahead follows nothing at this instant.
        let follows = self.is_here(cx, agent) || !steward.actuator.is_tracked();
        // A field follows what is written to a state. That state's own value may not have been settled yet.
        let unrest_of = |other: ActuatorId| match &self.board.caches[other] {
            cache if steward.actuator.is_tracked() && cx.plan.stewards[other].actuator.is_tracked() => {
                cache.write_unrest
            }
            cache => cache.unrest,
        };
        let mut unrest = cx.plan.followed(id).filter(|_| follows).map(unrest_of).fold(Unrest::default(), Unrest::and);
        let value = match &steward.actuator.origin {
            Origin::Steward => return Ok(()),
            Origin::Track => {
                if follows && !steward.actuator.follows.is_empty() {
                    self.refresh(cx, agent)?;
                    self.take_field(cx, id)?;
                }
                unrest = unrest.and(Unrest::of(self.board.track(steward).marks.after(-Time::FOREVER), now));
                self.board.track(steward).value(Moment::at(now))
            }
            origin => {
                if let (Origin::Curve(curve), true) = (origin, cx.watches) {
                    unrest = on_agent(cx, agent, || Ok(Unrest::of(marks_of(&**curve, cx.interval.start(), now), now)))?;
                }
                self.scratch.values.clear();
                for from in cx.plan.followed(id) {
                    self.scratch.values.push(self.board.committed(cx, from)?);
                }
                steward.compute(&self.scratch.values, Moment::at(now))?
            }
        };
        self.board.ledgers[id].set(value);
        self.board.caches[id].unrest = self.board.caches[id].write_unrest.and(unrest);
        Ok(())
    }

    /// Whether an agent's state is that of this instant. One with a fixed step may be ahead.
    fn is_here(&self, cx: &Context<'_>, agent: AgentId) -> bool {
        cx.plan.agents[agent].advances() && self.board.progress[agent].reached == cx.now()
    }

    /// Has an agent compute what follows its inputs.
    #[inline(always)]
    pub(super) fn refresh(&mut self, cx: &Context<'_>, agent: AgentId) -> Result<(), Error> {
        let runner = &mut self.runners[agent];
        let is_due = runner.stale && self.board.progress[agent].reached == cx.now();
        if is_due { on_agent(cx, agent, || runner.refresh(cx.now())) } else { Ok(()) }
    }

    fn take_field(&mut self, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let steward = &cx.plan.stewards[id];
        let Some((agent, position)) = steward.owner() else { return Ok(()) };
        let (body, track) = (&mut *self.runners[agent].body, self.board.track_mut(steward));
        let jump = (!steward.actuator.follows_smoothly()).then_some(cx.now());
        on_agent(cx, agent, || take_output(body, position, &steward.actuator, track, jump))
    }
}

impl Board {
    /// What a sink writes at the settled instant `now`, if it is open.
    pub(super) fn settled_write(&self, instants: &[Instant], plan: &Plan, sink: NodeId, now: Time) -> Option<Value> {
        let node = &plan.nodes[sink];
        match &self.memories[sink] {
            Memory::LastWrite(value) => Some(value.clone()),
            _ if node.live && node.windows.is_open(now) => instants[node.inputs[0].index()].value.clone(),
            _ => None,
        }
    }

    /// Ends the settling of an actuator.
    fn take_mark(&mut self, cx: &Context<'_>, id: ActuatorId) {
        let (ledger, cache) = (&mut self.ledgers[id], &self.caches[id]);
        ledger.mark = if cx.interval.is_empty() { ledger.mark.min(cache.unrest.now) } else { cache.unrest.now };
    }
}

/// Runs an agent's own code at the settled instant.
#[inline(always)]
pub(super) fn on_agent<T>(
    cx: &Context<'_>,
    agent: AgentId,
    call: impl FnOnce() -> Result<T, AgentError>,
) -> Result<T, Error> {
    guarded(call).map_err(|cause| cx.plan.agents[agent].blame(cause, cx.now()))
}

struct Settled<'a> {
    cx: &'a Context<'a>,
    board: &'a Board,
    instants: &'a Vec<Instant>,
    claims: &'a mut Vec<Claim>,
}

impl Settled<'_> {
    fn unrest(&self, id: ActuatorId, sink: NodeId) -> Unrest {
        let (plan, node) = (self.cx.plan, &self.cx.plan.nodes[sink]);
        let written = if node.live {
            self.instants[node.inputs[0]].unrest
        } else {
            Unrest::jump_if(!self.cx.interval.is_empty())
        };
        let causes = plan.knobs(&plan.stewards[id], sink).map(|knob| self.board.caches[knob].unrest).chain([written]);
        causes.filter(|_| node.windows.is_open(self.cx.now())).fold(edges(self.cx, node), Unrest::and)
    }
}

/// The opening and closing of a node's windows.
fn edges(cx: &Context<'_>, node: &NodePlan) -> Unrest {
    let changes_after = |time| cx.watches && !cx.interval.is_empty() && node.windows.change_between(time, cx.now());
    Unrest {
        jumped: changes_after(cx.interval.start()),
        now: if changes_after(cx.now() - Time::TICK) { Order::JUMP } else { Order::SMOOTH },
    }
}

impl Witness for Settled<'_> {
    fn moment(&self) -> Moment {
        Moment::at(self.cx.now())
    }

    fn write(&mut self, sink: NodeId) -> Result<Option<Value>, Error> {
        Ok(self.board.settled_write(self.instants, self.cx.plan, sink, self.cx.now()))
    }

    fn read(&mut self, id: ActuatorId) -> Result<Value, Error> {
        self.board.committed(self.cx, id)
    }

    fn claims(&mut self) -> &mut Vec<Claim> {
        self.claims
    }
}
