//! The events at a cycle's very end.
//!
//! A cycle's channels hold only what comes before its end, so an event or a jump there waits for the next cycle. An agent that
//! takes steps could not react any sooner. But a system can, once the instant is settled, and so shows there what the
//! undivided model would. In a loop, that goes on in rounds until nothing is left. The systems of a nested simulation wait for
//! the outer graph to give them their turns, so that they get its events together with their own scene's.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Evaluator;
use super::blocks::count_event_at_end;
use super::context::Context;
use super::state::{Arrival, State};
use crate::course::{Event, Track};
use crate::error::Error;
use crate::node::{Op, Transform};
use crate::plan::{ActuatorId, EventLink, NodeId, Reactor, SystemId, Turn, Vertex};
use crate::time::Time;
use crate::transformer::Call;

/// A loop that takes more rounds than this at one instant is taken to be endless. An event takes one to be sent and one to arrive.
const MOST_ROUNDS: usize = 20_000;

/// A nested simulation whose systems react at the end of an outer cycle.
pub(crate) trait ReactingSimulation {
    /// Lets some of its reactors take their `turns`. They take the events that wait at `now` in its agent's `tracks`, and add those that they send.
    fn react(&mut self, now: Time, turns: &[Turn], kind: TurnKind, tracks: &mut [Track]) -> Result<Reaction, Error>;
}

/// What reactors react to in a turn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TurnKind {
    /// The conditions that their inputs have made true. These come first, as they do between the members of one system.
    Conditions,
    /// The events that their links bring.
    Links,
}

#[derive(Default)]
pub(crate) struct Reaction {
    pub(crate) has_changed: bool,
    pub(crate) ends_run: bool,
}

/// How many of the instant's events have been passed on.
#[derive(Default)]
pub(super) struct Passed {
    /// Those that an output had sent before the outer graph's turn, which all its links have passed on.
    by_output: BTreeMap<ActuatorId, usize>,
    /// Those that the link to a sink has passed on, once it has been looked at.
    by_sink: BTreeMap<NodeId, usize>,
    /// Those that the outer graph has got of an output, once that has had a turn.
    to_outer: BTreeMap<ActuatorId, usize>,
}

impl Passed {
    /// For an instant whose events so far have all been passed on.
    fn all_so_far(state: &State, cx: &Context<'_>) -> Self {
        let counts = cx.plan.event_carriers.iter().map(|&id| (id, sent(state, id).len()));
        Self { by_output: counts.filter(|&(_, count)| count > 0).collect(), ..Self::default() }
    }

    fn of_output(&self, id: ActuatorId) -> usize {
        self.by_output.get(&id).copied().unwrap_or(0)
    }
}

impl Evaluator {
    pub(super) fn react_at_end(&mut self, cycle: &Context<'_>) -> Result<(), Error> {
        let (cx, passed) = (&cycle.at_its_end(), &mut Passed::default());
        self.passed = None;
        if !cx.outer.is_some_and(|outer| outer.defers_reactions_at(cx.now())) {
            return self.react_in_rounds(cx, passed).map(drop);
        }
        // The next cycle's links skip this instant's events, so those must be in their inboxes.
        cx.plan.reactors.iter().try_for_each(|reactor| self.deliver(cx, reactor, passed).map(drop))
    }

    /// Passes the events of the last cycle's end round a loop, to the agents that take them in their next step.
    pub(super) fn deliver_at_start(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        for link in &cx.plan.start_links {
            if !(cx.plan.nodes[link.sink].windows.is_open(cx.interval.start())
                && cx.subset.scope().contains(Vertex::Written(link.input)))
            {
                continue;
            }
            for event in sent(&self.state, cx.plan.nodes[link.read].read()).cloned().collect::<Vec<_>>() {
                self.state.signals.post_event(cx.plan, link.input, mapped(cx, link, event)?, Arrival::OnTime);
                self.scheduler.wake(link.input);
            }
        }
        Ok(())
    }

    /// Where an outer step begins inside the outer cycle, nobody has given the reactors their turns. Taking them now lets that instant's
    /// events go round the loops within it. Returns whether any has reacted. The count of the step's events has then begun.
    pub(crate) fn react_before_step(&mut self, cx: &Context<'_>) -> Result<bool, Error> {
        self.settle(cx)?;
        cx.plan.event_carriers.iter().for_each(|&id| self.state.signals.caches[id].course.counted.clear());
        self.react_in_rounds(cx, &mut Passed::all_so_far(&self.state, cx))
    }

    /// See [`ReactingSimulation::react`]. Returns whether anything has changed.
    pub(crate) fn react_to_outer(
        &mut self,
        cx: &Context<'_>,
        outer_now: Time,
        turns: &[Turn],
        kind: TurnKind,
        outer: &mut [Track],
    ) -> Result<bool, Error> {
        let mut passed = self.passed.take().unwrap_or_else(|| Passed::all_so_far(&self.state, cx));
        let mut has_changed = false;
        for &id in reactors_of(cx, turns).filter(|_| kind == TurnKind::Links).flat_map(|(reactor, _)| &reactor.inputs) {
            let inbox = outer[id.index()].events_mut();
            // An input's events pass on to other links only in a cycle, so those are left for the next.
            if inbox.next_time() == outer_now && !cx.plan.nodes.iter().any(|node| node.source() == Some(id)) {
                while let Some(event) = inbox.pop_by(outer_now) {
                    self.receive(cx, id, Event { time: cx.now(), ..event });
                }
                has_changed = true;
            }
        }
        if self.take_turns(cx, turns, kind, &mut passed)? {
            for &id in reactors_of(cx, turns).flat_map(|(reactor, _)| &reactor.outputs) {
                let sent = sent(&self.state, id);
                let known = passed.to_outer.insert(id, sent.len()).unwrap_or(passed.of_output(id));
                let outbox = outer[id.index()].events_mut();
                sent.skip(known).for_each(|event| outbox.insert(Event { time: outer_now, value: event.value.clone() }));
            }
            has_changed = true;
        }
        self.passed = Some(passed);
        Ok(has_changed)
    }

    /// Lets the [`Reactor`]s react until none has a cause. Returns whether any has.
    fn react_in_rounds(&mut self, cx: &Context<'_>, passed: &mut Passed) -> Result<bool, Error> {
        // A round serves one level, so a long chain needs a few for each of its levels without being a loop.
        for round in 0..MOST_ROUNDS + 4 * cx.plan.reaction_order.len() {
            if !self.react_upstream(cx, passed)? {
                return Ok(round > 0);
            }
        }
        let reactors = cx.plan.reaction_order.iter().flat_map(|level| reactors_of(cx, level));
        let carriers = reactors.flat_map(|(reactor, _)| reactor.inputs.iter().chain(&reactor.outputs));
        let busiest = carriers.min_by_key(|&&id| Reverse(self.state.signals.caches[id].course.counted.iter().len()));
        let first = cx.plan.agents[cx.plan.reactors[0].agent].first;
        Err(cx.plan.pile_up(busiest.copied().unwrap_or(first), cx.now()))
    }

    /// Lets the first level react that has a cause, and returns whether there is one. So a loop comes to rest before what lies
    /// downstream reacts, and a reactor in no loop gets all its events at once.
    fn react_upstream(&mut self, cx: &Context<'_>, passed: &mut Passed) -> Result<bool, Error> {
        for level in &cx.plan.reaction_order {
            if self.take_turns(cx, level, TurnKind::Conditions, passed)?
                || self.take_turns(cx, level, TurnKind::Links, passed)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lets the reactors of one level react. Returns whether any has.
    fn take_turns(
        &mut self,
        cx: &Context<'_>,
        turns: &[Turn],
        kind: TurnKind,
        passed: &mut Passed,
    ) -> Result<bool, Error> {
        let mut has_reacted = false;
        // In a loop they share a level. None may get an event before the values that go with it are settled.
        for (reactor, _) in reactors_of(cx, turns).filter(|_| kind == TurnKind::Links) {
            has_reacted |= self.deliver(cx, reactor, passed)?;
        }
        for (reactor, inner) in reactors_of(cx, turns) {
            has_reacted |= self.react(cx, reactor, inner, kind)?;
        }
        if has_reacted {
            self.settle_after_events(cx)?;
        }
        Ok(has_reacted)
    }

    /// If a stop ended the cycle before a reactor's time, it has been through this instant already.
    fn is_at_end(&self, cx: &Context<'_>, reactor: &Reactor) -> bool {
        self.state.signals.progress[reactor.agent].reached == cx.now()
            && cx.subset.scope().contains(Vertex::Agent(reactor.agent))
    }

    /// Brings a reactor its links' new events of this instant. Returns whether there are any.
    fn deliver(&mut self, cx: &Context<'_>, reactor: &Reactor, passed: &mut Passed) -> Result<bool, Error> {
        if !self.is_at_end(cx, reactor) {
            return Ok(false);
        }
        let mut has_events = false;
        for link in reactor.links.iter().filter(|link| cx.plan.nodes[link.sink].windows.is_open(cx.now())) {
            let events = self.take_last_events(cx, link, passed);
            has_events |= !events.is_empty();
            if !self.has_fired_past_stop(cx, link) {
                for event in events {
                    self.receive(cx, link.input, mapped(cx, link, event)?);
                }
            }
        }
        Ok(has_events)
    }

    fn take_last_events(&mut self, cx: &Context<'_>, link: &EventLink, passed: &mut Passed) -> Vec<Event> {
        let read = &cx.plan.nodes[link.read];
        if read.recall().is_some() {
            let delayed = self.state.signals.nodes[link.read].memory.past_mut().track.events_mut();
            return std::iter::from_fn(|| delayed.pop_by(cx.now())).collect();
        }
        let sent = sent(&self.state, read.read());
        if sent.len() == 0 {
            return Vec::new();
        }
        let known = passed.by_sink.insert(link.sink, sent.len()).unwrap_or(passed.of_output(read.read()));
        sent.skip(known).cloned().collect()
    }

    /// Whether a link has fired before the stop was found, and so has passed on this instant's events like any others.
    fn has_fired_past_stop(&self, cx: &Context<'_>, link: &EventLink) -> bool {
        let written = &self.state.signals.channel(cx.plan.nodes[link.sink].inputs[0]).events;
        cx.is_cut && written.iter().any(|event| event.time == cx.now())
    }

    fn receive(&mut self, cx: &Context<'_>, input: ActuatorId, event: Event) {
        let signals = &mut self.state.signals;
        signals.track_mut(&cx.plan.stewards[input]).events_mut().insert(event.clone());
        count_event_at_end(signals, cx, input, event);
        self.scheduler.wake(input);
    }

    /// Lets a reactor take what is due at this instant, and counts the events that it sends. Returns whether it has changed.
    fn react(&mut self, cx: &Context<'_>, reactor: &Reactor, inner: &[Turn], kind: TurnKind) -> Result<bool, Error> {
        let has_changed = self.is_at_end(cx, reactor)
            && match cx.plan.agents[reactor.agent].system {
                Some(system) => self.restart_system(cx, reactor, system, kind)?,
                None => self.react_inside(cx, reactor, inner, kind)?,
            };
        if !has_changed {
            return Ok(false);
        }
        for &id in &reactor.outputs {
            let (steward, signals) = (&cx.plan.stewards[id], &mut self.state.signals);
            while let Some(event) = signals.track_mut(steward).events_mut().pop_by(cx.now()) {
                count_event_at_end(signals, cx, id, event);
            }
            self.scheduler.wake(id);
        }
        Ok(true)
    }

    /// Restarts it if anything is due in this `kind` of turn. Returns whether it has.
    fn restart_system(
        &mut self,
        cx: &Context<'_>,
        reactor: &Reactor,
        system: SystemId,
        kind: TurnKind,
    ) -> Result<bool, Error> {
        let next_event = |&id: &ActuatorId| self.state.signals.track(&cx.plan.stewards[id]).events().next_time();
        let (next, system) = (reactor.inputs.iter().map(next_event).min(), self.blocks.system(system));
        let is_due = match kind {
            // An event that has come round a loop late must be seen to wait, so that the cycle is run again up to it.
            _ if next.is_some_and(|time| time < cx.now()) => false,
            TurnKind::Conditions => system.has_due_event(&mut self.state, cx),
            TurnKind::Links => next == Some(cx.now()),
        };
        if is_due {
            system.react(&mut self.state, cx, kind == TurnKind::Links)?;
        }
        Ok(is_due)
    }

    /// Returns whether the agent's nested simulation has changed.
    fn react_inside(
        &mut self,
        cx: &Context<'_>,
        &Reactor { agent, .. }: &Reactor,
        turns: &[Turn],
        kind: TurnKind,
    ) -> Result<bool, Error> {
        self.state.refresh(cx, agent)?;
        let (agents, progress) = (&mut self.state.agents, &mut self.state.signals.progress[agent]);
        let inner = agents.instances[agent].agent.offered::<dyn ReactingSimulation>();
        let inner = inner.expect("an agent that reacts inside offers its simulation");
        let Reaction { has_changed, ends_run } =
            cx.guard(agent, || Ok(inner.react(cx.now(), turns, kind, &mut progress.tracks)?))?;
        if ends_run {
            progress.ends_run.get_or_insert_with(|| Box::new(cx.now()));
            agents.has_requests = true;
        }
        if has_changed {
            self.touch(cx.plan, agent);
        }
        Ok(has_changed)
    }

    /// Settling finds only the jumps since it was last done, so those of the cycle are kept.
    fn settle_after_events(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        let have_jumped: Vec<_> = self.state.signals.caches.iter().map(|cache| cache.discontinuity.jumped).collect();
        self.settle(cx)?;
        let caches = self.state.signals.caches.iter_mut();
        caches.zip(have_jumped).for_each(|(cache, has_jumped)| cache.discontinuity.jumped |= has_jumped);
        Ok(())
    }
}

/// The reactors that take these `turns`, each with its inner turns. An outer graph also names systems that nothing can reach, which are none.
fn reactors_of<'a>(cx: &'a Context<'_>, turns: &'a [Turn]) -> impl Iterator<Item = (&'a Reactor, &'a [Turn])> {
    turns.iter().filter_map(|turn| Some((cx.plan.reactor_of(turn.agent)?, &turn.inner[..])))
}

/// The events that an output has sent at the settled instant.
fn sent(state: &State, id: ActuatorId) -> impl ExactSizeIterator<Item = &Event> {
    state.signals.stewards[id].extra.waiting_events.iter()
}

/// What a link's transformers make of an event.
fn mapped(cx: &Context<'_>, link: &EventLink, Event { time, mut value }: Event) -> Result<Event, Error> {
    for node in link.maps.iter().map(|&id| &cx.plan.nodes[id]) {
        let Op::Transform(Transform(map)) = &*node.op else { unreachable!("a map is a transformer") };
        let mapped = Call::new(std::slice::from_ref(&value), time, Time::ZERO).run(&**map, &node.ty);
        value = mapped.map_err(|cause| node.blame(cause, time))?;
    }
    Ok(Event { time, value })
}
