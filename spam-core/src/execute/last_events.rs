//! The events at a cycle's very end.
//!
//! A cycle's channels hold only what comes before its end, so an event or a jump there waits for the next cycle. An agent that
//! takes steps could not react any sooner. But a system can, once the instant is settled, and so shows there what the
//! undivided model would.

use super::Evaluator;
use super::blocks::count_event_at_end;
use super::context::Context;
use crate::course::Event;
use crate::error::Error;
use crate::node::{Op, Transform};
use crate::plan::{ActuatorId, EventLink, Reactor, SystemId, Vertex};
use crate::time::Time;
use crate::transformer::Call;

impl Evaluator {
    /// Lets each [`Reactor`] react, upstream first, so that it gets all its events at once.
    pub(super) fn react_at_end(&mut self, cycle: &Context<'_>) -> Result<(), Error> {
        let cx = &cycle.at_its_end();
        for level in cx.plan.reactors.chunk_by(|a, b| a.level == b.level) {
            let mut has_reacted = false;
            for reactor in level {
                // If a stop ended the cycle before a system's time, that system has been through this instant already.
                let agent = cx.plan.systems[reactor.system].members[0];
                if self.state.signals.progress[agent].reached != cx.now()
                    || !cx.subset.scope().contains(Vertex::Agent(agent))
                {
                    continue;
                }
                let has_events = self.deliver(cx, reactor)?;
                if has_events || self.blocks.system(reactor.system).has_due_event(&mut self.state, cx) {
                    self.react(cx, reactor.system)?;
                    has_reacted = true;
                }
            }
            if has_reacted {
                self.settle_after_events(cx)?;
            }
        }
        Ok(())
    }

    /// Brings a reactor its links' events of this instant. Returns whether there are any.
    fn deliver(&mut self, cx: &Context<'_>, reactor: &Reactor) -> Result<bool, Error> {
        let mut has_events = false;
        for link in reactor.links.iter().filter(|link| cx.plan.nodes[link.sink].windows.is_open(cx.now())) {
            let events = self.take_last_events(cx, link);
            has_events |= !events.is_empty();
            if !self.has_fired_past_stop(cx, link) {
                events.into_iter().try_for_each(|event| self.pass_on(cx, link, event))?;
            }
        }
        Ok(has_events)
    }

    fn take_last_events(&mut self, cx: &Context<'_>, link: &EventLink) -> Vec<Event> {
        let (read, signals) = (&cx.plan.nodes[link.read], &mut self.state.signals);
        if read.recall().is_none() {
            return signals.stewards[read.read()].extra.waiting_events.iter().cloned().collect();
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
        let (signals, event) = (&mut self.state.signals, Event { time, value });
        signals.track_mut(&cx.plan.stewards[link.input]).events_mut().insert(event.clone());
        count_event_at_end(signals, cx, link.input, event);
        self.scheduler.wake(link.input);
        Ok(())
    }

    /// Restarts a system at this instant, and counts the events that it sends.
    fn react(&mut self, cx: &Context<'_>, system: SystemId) -> Result<(), Error> {
        let actuators = cx.plan.systems[system].members.iter().flat_map(|&member| cx.plan.agents[member].actuators());
        let carriers = actuators.filter(|&id| cx.plan.stewards[id].actuator.carries_events());
        let (outputs, inputs): (Vec<_>, Vec<_>) = carriers.partition(|&id| cx.plan.stewards[id].actuator.is_tracked());
        // An event that has come round a loop late must be seen to wait, so that the cycle is run again up to it.
        let is_late =
            |&id: &ActuatorId| self.state.signals.track(&cx.plan.stewards[id]).events().next_time() < cx.now();
        if inputs.iter().any(is_late) {
            return Ok(());
        }
        self.blocks.system(system).react(&mut self.state, cx)?;
        for id in outputs {
            let (steward, signals) = (&cx.plan.stewards[id], &mut self.state.signals);
            while let Some(event) = signals.track_mut(steward).events_mut().pop_by(cx.now()) {
                count_event_at_end(signals, cx, id, event);
            }
            self.scheduler.wake(id);
        }
        Ok(())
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
