//! A whole simulation as one agent.

use std::fmt;

use spam_core::{Agent, AgentError, Declare, Events, Role, Simulation, Step, Time};

use crate::mirror::{Mirrors, Writes};

/// Runs a simulation of its own, one cycle of that to a step. Its actuators are the inner ones, by their full names.
///
/// Outer writers join the inner stewards, sampled at the start of each inner cycle. Outer readers
/// get straight lines between the inner cycles' ends, or held values where there was a jump.
pub struct Nested {
    pub(crate) inner: Simulation,
    offset: Time,
    mirrors: Mirrors,
}

impl Nested {
    /// Inner time is outer time less `offset`. Before the inner clock's start and after its stop, the values hold.
    pub fn new(mut inner: Simulation, offset: Time) -> Self {
        inner.nest();
        Self { mirrors: Mirrors::of(&inner), inner, offset }
    }

    /// The inner simulation.
    pub fn inner(&self) -> &Simulation {
        &self.inner
    }

    /// The same, to set up before the run: to say who [answers](Simulation::answer_with) for it, say.
    pub fn inner_mut(&mut self) -> &mut Simulation {
        &mut self.inner
    }

    /// Outer time less inner time.
    pub fn offset(&self) -> Time {
        self.offset
    }

    /// All but rewinding and saving, for an agent of which this is a part.
    pub(crate) fn declare_in<A: Send + 'static>(&self, d: &mut Declare<A>, of: fn(&mut A) -> &mut Self) {
        Mirrors::declare(&self.inner, Writes::Forwarded, d, move |this| &mut of(this).mirrors);
        let clock = self.inner.clock();
        d.fixed_step_through(clock.step(), clock.start() + self.offset);
        d.on_start(move |this, start| of(this).advance_to(start.time()));
        d.on_settle(move |this, _| of(this).settle());
        d.on_commit(move |this, _| Ok(of(this).inner.commit()?));
        if self.inner.saves_opaquely() {
            d.saves_opaquely();
        }
        if self.inner.unable_to_rewind().next().is_some() {
            d.never_rewind();
        }
    }

    pub(crate) fn read(&mut self) -> Result<(), AgentError> {
        self.mirrors.read(&mut self.inner)
    }

    pub(crate) fn load(&mut self, checkpoint: &[u8]) -> Result<(), AgentError> {
        self.inner.restore(&self.inner.read_checkpoint(checkpoint)?)?;
        self.read()
    }

    pub(crate) fn advance_to(&mut self, time: Time) -> Result<(), AgentError> {
        Ok(self.inner.advance_to((time - self.offset).max(self.inner.time()))?)
    }

    fn settle(&mut self) -> Result<(), AgentError> {
        for mirror in self.mirrors.values().filter(|mirror| mirror.role != Role::Output) {
            self.inner.forward(mirror.handle, mirror.proxy.claims())?;
        }
        self.read()
    }
}

impl Agent for Nested {
    fn declare(&self, d: &mut Declare<Self>) {
        self.declare_in(d, |this| this);
        if self.inner.unable_to_rewind().next().is_none() {
            d.rewind_with(
                |this| Ok(this.inner.snapshot()?),
                |this, snapshot| this.inner.restore(snapshot).map_err(Into::into).and_then(|()| this.read()),
            );
        }
        if self.inner.unable_to_save().next().is_none() {
            d.save_with(|this| Ok(this.inner.save()?), Self::load);
        }
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        for mirror in self.mirrors.0.iter().filter(|mirror| mirror.role == Role::Input) {
            let mut events = mirror.events.iter().flat_map(Events::iter);
            events
                .try_for_each(|event| self.inner.send(mirror.handle, event.time - self.offset, event.value.clone()))?;
        }
        let before = self.inner.time();
        self.advance_to(step.end())?;
        if self.inner.time() > before {
            self.mirrors.hold_jumps(&self.inner, step, false)?;
            for mirror in self.mirrors.0.iter_mut().filter(|mirror| mirror.role == Role::Output) {
                let Some(events) = &mut mirror.events else { continue };
                self.inner.events(mirror.handle)?.for_each(|event| events.push(event.time + self.offset, event.value));
            }
        }
        self.inner.take_warnings().for_each(|warning| step.warn(warning));
        if self.inner.is_finished() && self.inner.clock().stop() != Some(self.inner.time()) {
            step.end_run();
        }
        self.read()
    }
}

impl fmt::Debug for Nested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Nested").field("inner", &self.inner).field("offset", &self.offset).finish_non_exhaustive()
    }
}
