//! The events at a cycle's very end.
//!
//! A cycle's channels hold only what comes before its end, so an event or a jump there waits for the next cycle. An agent that
//! takes steps could not react any sooner. But a system can, once the instant is settled, and so shows there what the
//! undivided model would. A nested simulation lets its own systems do so a second time, for what its outer graph brings.

use super::Evaluator;
use super::blocks::count_event_at_end;
use super::context::Context;
use crate::course::{Event, Track};
use crate::error::Error;
use crate::node::{Op, Transform};
use crate::plan::{ActuatorId, AgentId, EventLink, Reactor, Vertex};
use crate::time::Time;
use crate::transformer::Call;

/// A nested simulation whose systems react at the end of an outer cycle.
pub(crate) trait ReactingSimulation {
    /// Takes the events that wait at `now` in its agent's `tracks`, and adds those that it sends. Returns whether it has changed.
    fn react(&mut self, now: Time, tracks: &mut [Track]) -> Result<bool, Error>;
}

/// What differs when an instant has been reacted to already, and an outer graph then brings more.
#[derive(Default)]
struct SecondRound {
    /// For each output of events: how many of this instant's have been passed on.
    passed: Vec<(ActuatorId, usize)>,
    /// The inputs that the outer graph has brought events to.
    received: Vec<ActuatorId>,
}

impl Evaluator {
    pub(super) fn react_at_end(&mut self, cycle: &Context<'_>) -> Result<(), Error> {
        self.react_by_levels(&cycle.at_its_end(), &SecondRound::default()).map(drop)
    }

    /// See [`ReactingSimulation::react`]. Outer time is this one's plus `offset`.
    pub(crate) fn react_to_outer(
        &mut self,
        cx: &Context<'_>,
        offset: Time,
        outer: &mut [Track],
    ) -> Result<bool, Error> {
        let (mut round, outer_now) = (SecondRound::default(), cx.now() + offset);
        for id in cx.plan.actuator_ids().filter(|&id| cx.plan.stewards[id].actuator.carries_events()) {
            let (actuator, inbox) = (&cx.plan.stewards[id].actuator, outer[id.index()].events_mut());
            // An input's events pass on to other links only in a cycle, so those are left for the next.
            let is_read = || cx.plan.nodes.iter().any(|node| node.source() == Some(id));
            if actuator.is_tracked() {
                round.passed.push((id, self.state.signals.stewards[id].extra.waiting_events.iter().len()));
            } else if inbox.next_time() == outer_now && !is_read() {
                while let Some(event) = inbox.pop_by(outer_now) {
                    self.receive(cx, id, Event { time: cx.now(), ..event });
                }
                round.received.push(id);
            }
        }
        let has_reacted = self.react_by_levels(cx, &round)?;
        for &(id, passed) in &round.passed {
            for event in self.state.signals.stewards[id].extra.waiting_events.iter().skip(passed) {
                outer[id.index()].events_mut().insert(Event { time: event.time + offset, value: event.value.clone() });
            }
        }
        Ok(has_reacted || !round.received.is_empty())
    }

    /// Lets each [`Reactor`] react, upstream first, so that it gets all its events at once. Returns whether any has.
    fn react_by_levels(&mut self, cx: &Context<'_>, round: &SecondRound) -> Result<bool, Error> {
        let mut has_any_reacted = false;
        for level in cx.plan.reactors.chunk_by(|a, b| a.level == b.level) {
            let mut has_reacted = false;
            for reactor in level {
                // If a stop ended the cycle before a reactor's time, it has been through this instant already.
                if self.state.signals.progress[reactor.agent].reached == cx.now()
                    && cx.subset.scope().contains(Vertex::Agent(reactor.agent))
                {
                    let has_events = self.deliver(cx, reactor, round)?;
                    has_reacted |= self.react(cx, reactor.agent, has_events)?;
                }
            }
            if has_reacted {
                self.settle_after_events(cx)?;
            }
            has_any_reacted |= has_reacted;
        }
        Ok(has_any_reacted)
    }

    /// Brings a reactor its links' events of this instant. Returns whether it has any, from those or from the outer graph.
    fn deliver(&mut self, cx: &Context<'_>, reactor: &Reactor, round: &SecondRound) -> Result<bool, Error> {
        let is_own = |id: &ActuatorId| cx.plan.actuators_with_its_system(reactor.agent).any(|own| own == *id);
        let mut has_events = round.received.iter().any(is_own);
        for link in reactor.links.iter().filter(|link| cx.plan.nodes[link.sink].windows.is_open(cx.now())) {
            let events = self.take_last_events(cx, link, round);
            has_events |= !events.is_empty();
            if !self.has_fired_past_stop(cx, link) {
                events.into_iter().try_for_each(|event| self.pass_on(cx, link, event))?;
            }
        }
        Ok(has_events)
    }

    fn take_last_events(&mut self, cx: &Context<'_>, link: &EventLink, round: &SecondRound) -> Vec<Event> {
        let (read, signals) = (&cx.plan.nodes[link.read], &mut self.state.signals);
        if read.recall().is_none() {
            let passed = round.passed.iter().find(|(id, _)| *id == read.read()).map_or(0, |&(_, count)| count);
            return signals.stewards[read.read()].extra.waiting_events.iter().skip(passed).cloned().collect();
        }
        let delayed = signals.nodes[link.read].memory.past_mut().track.events_mut();
        std::iter::from_fn(|| delayed.pop_by(cx.now())).collect()
    }

    /// Whether a link has fired before the stop was found, and so has passed on this instant's events like any others.
    fn has_fired_past_stop(&self, cx: &Context<'_>, link: &EventLink) -> bool {
        let written = &self.state.signals.channel(cx.plan.nodes[link.sink].inputs[0]).events;
        cx.is_cut && written.iter().any(|event| event.time == cx.now())
    }

    fn pass_on(&mut self, cx: &Context<'_>, link: &EventLink, Event { time, mut value }: Event) -> Result<(), Error> {
        for node in link.maps.iter().map(|&id| &cx.plan.nodes[id]) {
            let Op::Transform(Transform(map)) = &*node.op else { unreachable!("a map is a transformer") };
            let mapped = Call::new(std::slice::from_ref(&value), time, Time::ZERO).run(&**map, &node.ty);
            value = mapped.map_err(|cause| node.blame(cause, time))?;
        }
        self.receive(cx, link.input, Event { time, value });
        Ok(())
    }

    fn receive(&mut self, cx: &Context<'_>, input: ActuatorId, event: Event) {
        let signals = &mut self.state.signals;
        signals.track_mut(&cx.plan.stewards[input]).events_mut().insert(event.clone());
        count_event_at_end(signals, cx, input, event);
        self.scheduler.wake(input);
    }

    /// Restarts a reactor at this instant if it `has_events` or one of its own is due, and counts those that it sends. Returns whether
    /// the instant must be settled again.
    fn react(&mut self, cx: &Context<'_>, agent: AgentId, has_events: bool) -> Result<bool, Error> {
        let system = cx.plan.agents[agent].system;
        if !has_events && system.is_some_and(|system| !self.blocks.system(system).has_due_event(&mut self.state, cx)) {
            return Ok(false);
        }
        let carriers =
            cx.plan.actuators_with_its_system(agent).filter(|&id| cx.plan.stewards[id].actuator.carries_events());
        let (outputs, inputs): (Vec<_>, Vec<_>) = carriers.partition(|&id| cx.plan.stewards[id].actuator.is_tracked());
        // An event that has come round a loop late must be seen to wait, so that the cycle is run again up to it.
        let is_late =
            |&id: &ActuatorId| self.state.signals.track(&cx.plan.stewards[id]).events().next_time() < cx.now();
        if inputs.iter().any(is_late) {
            return Ok(has_events);
        }
        match system {
            Some(system) => self.blocks.system(system).react(&mut self.state, cx)?,
            None if self.react_inside(cx, agent)? => self.touch(cx.plan, agent),
            None => return Ok(has_events),
        }
        for id in outputs {
            let (steward, signals) = (&cx.plan.stewards[id], &mut self.state.signals);
            while let Some(event) = signals.track_mut(steward).events_mut().pop_by(cx.now()) {
                count_event_at_end(signals, cx, id, event);
            }
            self.scheduler.wake(id);
        }
        Ok(true)
    }

    /// Returns whether the agent's nested simulation has changed.
    fn react_inside(&mut self, cx: &Context<'_>, agent: AgentId) -> Result<bool, Error> {
        self.state.refresh(cx, agent)?;
        let inner = self.state.agents.instances[agent].agent.offered::<dyn ReactingSimulation>();
        let (inner, tracks) = (
            inner.expect("an agent that reacts inside offers its simulation"),
            &mut self.state.signals.progress[agent].tracks,
        );
        cx.guard(agent, || Ok(inner.react(cx.now(), tracks)?))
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
