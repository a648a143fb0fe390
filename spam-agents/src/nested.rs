//! A whole simulation as one agent.

use std::fmt;

use spam_core::{Agent, AgentError, Declare, Events, Role, Simulation, Start, Step, Time};

use crate::mirror::{Mirror, Mirrors, Writes};

/// Runs a simulation of its own, on that simulation's clock. Its actuators are the inner ones, by their full names.
///
/// Courses pass both ways: outer writers join the inner stewards, and outer readers get the inner courses.
pub struct Nested {
    pub(crate) inner: Simulation,
    offset: Time,
    mirrors: Mirrors,
    /// The indices of the mirrors that carry events.
    events: Vec<usize>,
}

impl Nested {
    /// Inner time is outer time less `offset`. Before the inner clock's start and after its stop, the values hold.
    pub fn new(inner: Simulation, offset: Time) -> Self {
        let mirrors = Mirrors::of(&inner);
        let events = (0..mirrors.all.len()).filter(|&index| mirrors.all[index].events.is_some()).collect();
        Self { inner, offset, mirrors, events }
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

    /// All but its pace, rewinding and saving, for an agent of which this is a part.
    pub(crate) fn declare_in<A: Send + 'static>(
        &self,
        d: &mut Declare<A>,
        optional: bool,
        of: fn(&mut A) -> &mut Self,
    ) {
        self.mirrors.declare(&self.inner, Writes::Forwarded { optional }, d, move |this| &mut of(this).mirrors);
        d.on_start(move |this, start| of(this).start(start));
        if self.inner.waits_to_get_ready() {
            d.on_ready(move |this, _| of(this).get_ready());
        }
        d.on_settle(move |this, _| of(this).settle());
        if self.inner.has_commit() {
            d.on_commit(move |this, _| Ok(of(this).inner.commit()?));
        }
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

    /// With a negative offset, the inner simulation runs up to the start first.
    pub(crate) fn start(&mut self, start: &Start<'_>) -> Result<(), AgentError> {
        self.inner.nest_in(start)?;
        self.mirrors.select(&self.inner, start);
        let time = start.time() - self.offset;
        Ok(if time > self.inner.time() { self.inner.advance_to(time) } else { self.inner.start() }?)
    }

    fn get_ready(&mut self) -> Result<(), AgentError> {
        self.inner.get_ready()?;
        self.read()
    }

    fn settle(&mut self) -> Result<(), AgentError> {
        self.mirrors.forward(&mut self.inner)?;
        self.read()
    }
}

impl Agent for Nested {
    fn declare(&self, d: &mut Declare<Self>) {
        self.declare_in(d, true, |this| this);
        self.inner.declare_pace(d);
        self.inner.declare_reactions(d, |this| &mut this.inner);
        if self.offset == Time::ZERO {
            self.inner.declare_equations(d, |this| &mut this.inner);
        }
        d.on_demand(|this, name| this.mirrors.fetch(&mut this.inner, name));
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
        for mirror in
            self.events.iter().map(|&index| &self.mirrors.all[index]).filter(|mirror| mirror.role == Role::Input)
        {
            let mut events = mirror.events.iter().flat_map(Events::iter);
            events
                .try_for_each(|event| self.inner.send(mirror.handle, event.time - self.offset, event.value.clone()))?;
        }
        if self.inner.advance_in(step, self.offset)? {
            for &index in &self.events {
                let Mirror { handle, role: Role::Output, events: Some(events), .. } = &mut self.mirrors.all[index]
                else {
                    continue;
                };
                self.inner.events(*handle)?.for_each(|event| events.push(event.time + self.offset, event.value));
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
