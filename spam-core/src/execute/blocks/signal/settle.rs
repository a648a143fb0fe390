//! A settled instant: with all states fixed, values flow along the links that are open.

use crate::agent::Origin;
use crate::course::{Discontinuity, Order, marks_of};
use crate::error::{AgentError, Error};
use crate::execute::context::Context;
use crate::execute::state::{Signals, State, Writers, Writes, collect_writes, forward, node_value};
use crate::node::{At, Instant, Operands, Pulled, Settled};
use crate::plan::{ActuatorId, NodeId, NodePlan};
use crate::program::{ConstantOp, OutputOp, Settling};
use crate::steward::{Claim, Sample};
use crate::time::{Moment, Time};
use crate::value::Value;

/// Settles the constant actuators, if an outside write has changed any.
#[inline]
pub(crate) fn begin_instant(state: &mut State, cx: &Context<'_>, settling: &Settling) -> Result<(), Error> {
    state.signals.settled = cx.now();
    if !state.signals.are_all_unchanged {
        settling.constants.iter().try_for_each(|op| settle_constant(state, cx, op))?;
        let is_whole = cx.subset.roots().is_none();
        state.signals.are_all_unchanged =
            is_whole && settling.constants.iter().all(|op| state.signals.is_unchanged[op.id]);
    }
    Ok(())
}

pub(crate) fn settle(state: &mut State, cx: &Context<'_>, settling: &Settling, op: OutputOp) -> Result<(), Error> {
    match op {
        OutputOp::Reload(id) => state.load_settled(cx, id)?,
        OutputOp::Node(id) => settle_node(state, cx, id, settling.cut[id])?,
        OutputOp::Writes(id) => take_writes(state, cx, id)?,
        OutputOp::Alias(id) => settle_alias(state, cx, id)?,
        OutputOp::Value(id) => take_value(state, cx, id)?,
        OutputOp::Refresh(agent) => state.refresh(cx, agent)?,
        OutputOp::Retire(id) => state.signals.track_mut(&cx.plan.stewards[id]).retire(cx.now()),
        OutputOp::Mark(id) => take_mark(&mut state.signals, cx, id),
        _ => unreachable!("other blocks do these"),
    }
    Ok(())
}

/// Adds the instant to the histories that forecasts use.
#[inline]
pub(crate) fn end_instant(state: &mut State, cx: &Context<'_>, settling: &Settling) -> Result<(), Error> {
    let signals = &mut state.signals;
    while let Some(id) = signals.disturbed.pop() {
        signals.caches[id].is_written_from_outside = false;
    }
    for &id in &settling.remembered {
        let steward = &cx.plan.stewards[id];
        if steward.is_wanted(cx.now(), &cx.plan.clock) {
            let sample = Sample::new(cx.now(), signals.committed(cx, id)?);
            signals.stewards[id].remember(sample, signals.caches[id].discontinuity.jumped, steward.looping.history);
        } else {
            signals.stewards[id].extra.history.clear();
        }
    }
    Ok(())
}

fn settle_constant(state: &mut State, cx: &Context<'_>, &ConstantOp { id, from }: &ConstantOp) -> Result<(), Error> {
    let (signals, steward) = (&mut state.signals, &cx.plan.stewards[id]);
    if signals.is_unchanged[id] && from.is_none_or(|from| signals.is_unchanged[from]) {
        return Ok(());
    }
    let copied = from.map(|from| signals.caches[from].discontinuity).unwrap_or_default();
    let value =
        signals.stewards[id].outside_value().cloned().map(Ok).or_else(|| from.map(|from| signals.committed(cx, from)));
    let (value, own) = (value.transpose()?, &mut signals.stewards[id]);
    let mut discontinuity = copied.and(Discontinuity::jump_if(signals.caches[id].is_written_from_outside));
    discontinuity.jumped |= own.written != value.is_some();
    own.written = value.is_some();
    if let Some(value) = value.or_else(|| steward.resets().then(|| steward.actuator.initial.clone())) {
        own.set(value);
    }
    signals.caches[id].discontinuity = discontinuity;
    take_mark(signals, cx, id);
    signals.is_unchanged[id] = !discontinuity.jumped && signals.stewards[id].mark == Order::SMOOTH;
    if let Some(agent) = steward.agent.filter(|_| steward.demand.is_unused) {
        signals.progress[agent].reloads_inputs = true;
    }
    state.load_settled(cx, id)
}

/// A node that is `cut` reads its actuator's previous value.
fn settle_node(state: &mut State, cx: &Context<'_>, id: NodeId, is_cut: bool) -> Result<(), Error> {
    let (node, now, clock) = (&cx.plan.nodes[id], cx.now(), &cx.plan.clock);
    let (State { signals, scratch, .. }, mut instant) =
        (state, Instant { value: None, discontinuity: window_edges(cx, node) });
    if node.windows.is_open(now) {
        if let Some(recall) = node.recall().filter(|recall| recall.samples_at(now, clock)) {
            let value = settled_read(signals, cx, node, is_cut)?;
            recall.sample(signals.nodes[id].memory.past_mut(), value, now, is_cut);
        }
        let (signals, own) = (&*signals, &*signals.nodes[id]);
        let actuator = match node.source() {
            // A read that lags a cycle is piecewise constant, so it jumps at each settled instant.
            Some(_) if is_cut => Discontinuity::jump_if(!cx.plan.policy_of(id).solves()),
            read => read.map(|read| signals.caches[read].discontinuity).unwrap_or_default(),
        };
        let (input_count, input) = (node.inputs.len(), &|index: usize| &signals.nodes[node.inputs[index]].instant);
        let settled = Settled {
            cycle: cx.interval,
            clock,
            input_count,
            input,
            actuator,
            channel: &own.channel,
            memory: &own.memory,
        };
        if node.rule().is_open(&settled) {
            let recorded_until = Time::FOREVER;
            let at = At {
                moment: Moment::at(now),
                time: now,
                length: Time::ZERO,
                input_count,
                ty: &node.ty,
                memory: &own.memory,
                clock,
                recorded_until,
            };
            let mut operands = SettledOperands { cx, signals, node, is_cut, stack: &mut scratch.values };
            instant.value = node_value(cx.plan, id, &at, &mut operands)?;
        }
        instant.discontinuity = instant.discontinuity.and(node.rule().discontinuity(&settled, instant.value.as_ref()));
        if node.locates_switches && !cx.interval.is_empty() {
            let marks = own.channel.marks.after(cx.interval.start()).chain([(now, own.channel.last_mark)]);
            instant.discontinuity = instant.discontinuity.and(Discontinuity::of(marks, now));
        }
    }
    signals.nodes[id].instant = instant;
    Ok(())
}

fn settled_read(signals: &Signals, cx: &Context<'_>, node: &NodePlan, is_cut: bool) -> Result<Value, Error> {
    let previous = is_cut.then(|| signals.stewards[node.read()].extra.previous.clone()).flatten();
    previous.map_or_else(|| signals.committed(cx, node.read()), Ok)
}

/// The jumps caused by a node's windows opening or closing in this cycle.
fn window_edges(cx: &Context<'_>, node: &NodePlan) -> Discontinuity {
    if cx.interval.is_empty() || !node.windows.change_between(cx.interval.start(), cx.now()) {
        return Discontinuity::default();
    }
    Discontinuity {
        jumped: true,
        ..Discontinuity::jump_if(node.windows.change_between(cx.now() - Time::TICK, cx.now()))
    }
}

/// Collects an actuator's writes, and hands the result to its agent.
fn take_writes(state: &mut State, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
    let steward = &cx.plan.stewards[id];
    let is_here = steward.agent.is_some_and(|agent| state.is_here(cx, agent));
    let State { signals, agents, scratch } = state;
    signals.refresh_open_writers(cx, steward);
    let (sinks, own) = (signals.open_writers(cx, steward), &signals.stewards[id]);
    scratch.claims.clear();
    let mut writers = SettledWriters { cx, signals, claims: &mut scratch.claims };
    let mut writes = collect_writes(cx, id, own, sinks, &mut writers)?;
    let causes = sinks.iter().take_while(|_| steward.demand.needs_marks).map(|&sink| writers.discontinuity(id, sink));
    let mut discontinuity =
        causes.fold(Discontinuity::jump_if(signals.caches[id].is_written_from_outside), Discontinuity::and);
    if let Some((agent, position)) = steward.owner().filter(|_| steward.actuator.is_proxy()) {
        let (writes, mut unused) = (std::mem::replace(&mut writes, Writes::Nothing), Vec::new());
        let proxy = agents.instances[agent].agent.field(position).claims().filter(|_| is_here).unwrap_or(&mut unused);
        forward(cx, id, own, writes, &mut writers, proxy)?;
        if steward.is_integrated && !steward.is_inlined {
            signals.caches[id].course.forwarded.clone_from(proxy);
        }
    }
    let own = &mut signals.stewards[id];
    let written = match steward.is_integrated && steward.is_inlined {
        // Its system has worked the value out for itself.
        true => !matches!(writes, Writes::Nothing),
        false => writes.commit(own, &mut scratch.claims, cx.now()),
    };
    // A blend's total weight may have reached zero without a mark.
    discontinuity.jumped |= own.written != written;
    own.written = written;
    signals.caches[id].write_discontinuity = discontinuity;
    if !steward.is_integrated {
        signals.caches[id].discontinuity = discontinuity;
    }
    if !written && steward.resets() && *steward.actuator.origin() == Origin::Steward {
        own.set(steward.actuator.initial.clone());
    }
    state.load_settled(cx, id)
}

/// An alias has a value of its own only while the outside writes it.
fn settle_alias(state: &mut State, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
    let (demand, signals) = (&cx.plan.stewards[id].demand, &mut state.signals);
    match signals.stewards[id].outside_value().cloned() {
        Some(value) => signals.stewards[id].set(value),
        None => signals.stewards[id].forget(),
    }
    if let Some(alias) = demand.alias.filter(|_| demand.needs_marks) {
        signals.caches[id].discontinuity = signals.caches[alias.from]
            .discontinuity
            .and(Discontinuity::jump_if(signals.caches[id].is_written_from_outside));
    }
    state.load_settled(cx, id)
}

/// Gives an actuator that nobody writes the value that its agent has for it.
fn take_value(state: &mut State, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
    let (steward, actuator, now) = (&cx.plan.stewards[id], &cx.plan.stewards[id].actuator, cx.now());
    let Some(agent) = steward.agent else { return Ok(()) };
    let (own, is_tracked) = (&state.signals.stewards[id], actuator.is_tracked());
    let is_overridden = own.written || own.is_claimed() || !state.signals.caches[id].write_discontinuity.is_smooth();
    if is_overridden && steward.is_plain_track() && !actuator.is_loaded() {
        take_writes(state, cx, id)?;
    }
    // An agent that has stepped past this instant has no direct feedthrough here.
    let follows = !actuator.follows().is_empty() && (!is_tracked || state.is_here(cx, agent));
    let is_written = state.signals.stewards[id].written;
    if is_tracked && (state.agents.instances[agent].is_touched || (follows && !is_written)) {
        if follows || !actuator.is_loaded() || actuator.is_proxy() {
            state.refresh(cx, agent)?;
        }
        state.take_field(cx, id)?;
    }
    if is_written {
        return Ok(());
    }
    let State { signals, scratch, .. } = state;
    let value = if is_tracked {
        signals.track(steward).value(Moment::at(now))
    } else {
        scratch.values.clear();
        for from in cx.plan.followed(id) {
            scratch.values.push(signals.committed(cx, from)?);
        }
        steward.compute(&scratch.values, Moment::at(now))?
    };
    signals.stewards[id].set(value);
    if steward.demand.needs_marks {
        let own = match actuator.origin() {
            Origin::Curve(curve) => {
                cx.guard(agent, || Ok(Discontinuity::of(marks_of(&**curve, cx.interval.start(), now), now)))?
            }
            Origin::Track => Discontinuity::of(signals.track(steward).marks().iter(), now),
            _ => Discontinuity::default(),
        };
        // Feedthrough from a state uses the writes to that state, since its own value may not be settled yet.
        let passed_on = cx.plan.followed(id).filter(|_| follows).map(|other| match &signals.caches[other] {
            cache if is_tracked && cx.plan.stewards[other].actuator.is_tracked() => cache.write_discontinuity,
            cache => cache.discontinuity,
        });
        signals.caches[id].discontinuity =
            passed_on.fold(own.and(signals.caches[id].write_discontinuity), Discontinuity::and);
    }
    Ok(())
}

/// Stores an actuator's mark at this instant, the last step of settling it.
fn take_mark(signals: &mut Signals, cx: &Context<'_>, id: ActuatorId) {
    let (state, now) = (&mut signals.stewards[id], signals.caches[id].discontinuity.now);
    state.mark = if cx.interval.is_empty() { state.mark.min(now) } else { now };
}

struct SettledOperands<'a> {
    cx: &'a Context<'a>,
    signals: &'a Signals,
    node: &'a NodePlan,
    is_cut: bool,
    stack: &'a mut Vec<Value>,
}

impl Operands for SettledOperands<'_> {
    fn input(&mut self, index: usize, _: Moment) -> Pulled {
        Ok(self.signals.nodes[self.node.inputs[index]].instant.value.clone())
    }

    fn actuator(&mut self, _: Moment) -> Result<Value, AgentError> {
        settled_read(self.signals, self.cx, self.node, self.is_cut).map_err(Error::passed_on)
    }

    fn stack(&mut self) -> &mut Vec<Value> {
        self.stack
    }
}

struct SettledWriters<'a> {
    cx: &'a Context<'a>,
    signals: &'a Signals,
    claims: &'a mut Vec<Claim>,
}

impl SettledWriters<'_> {
    /// The discontinuity of the value that `sink` writes to an actuator.
    fn discontinuity(&self, id: ActuatorId, sink: NodeId) -> Discontinuity {
        let (plan, node) = (self.cx.plan, &self.cx.plan.nodes[sink]);
        let written = match node.is_instantaneous {
            true => self.signals.nodes[node.inputs[0]].instant.discontinuity,
            false => Discontinuity::jump_if(!self.cx.interval.is_empty()),
        };
        let causes =
            plan.attributes(&plan.stewards[id], sink).map(|it| self.signals.caches[it].discontinuity).chain([written]);
        causes.filter(|_| node.windows.is_open(self.cx.now())).fold(window_edges(self.cx, node), Discontinuity::and)
    }
}

impl Writers for SettledWriters<'_> {
    fn moment(&self) -> Moment {
        Moment::at(self.cx.now())
    }

    fn write(&mut self, sink: NodeId) -> Result<Option<Value>, Error> {
        Ok(self.signals.settled_write(self.cx.plan, sink, self.cx.now()))
    }

    fn read(&mut self, id: ActuatorId) -> Result<Value, Error> {
        self.signals.committed(self.cx, id)
    }

    fn claims(&mut self) -> &mut Vec<Claim> {
        self.claims
    }
}
