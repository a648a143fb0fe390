//! A whole simulation as one agent.

use spam_core::{Agent, AgentError, Declare, Events, Handle, Mark, Proxy, Role, Simulation, Step, Time, Value};

/// Runs a simulation of its own, one cycle of that to a step. Its actuators are the inner ones, by their full names.
///
/// Outer writers join the inner stewards, sampled at the start of each inner cycle. Outer readers
/// get straight lines between the inner cycles' ends, or held values where there was a jump.
pub struct Nested {
    inner: Simulation,
    offset: Time,
    mirrors: Vec<Mirror>,
}

struct Mirror {
    handle: Handle,
    role: Role,
    proxy: Proxy,
    events: Option<Events<Value>>,
}

impl Nested {
    /// Inner time is outer time less `offset`. Before the inner clock's start and after its stop, the values hold.
    pub fn new(mut inner: Simulation, offset: Time) -> Self {
        inner.nest();
        let mirror = |handle| {
            let (_, actuator) = inner.describe(handle).ok()?;
            let events = actuator.carries_events().then(Events::default);
            Some(Mirror { handle, role: actuator.role(), proxy: Proxy::new(actuator.initial().clone()), events })
        };
        Self { mirrors: inner.actuators().filter_map(mirror).collect(), inner, offset }
    }

    /// The inner simulation.
    pub fn inner(&self) -> &Simulation {
        &self.inner
    }

    fn advance_to(&mut self, time: Time) -> Result<(), AgentError> {
        Ok(self.inner.advance_to((time - self.offset).max(self.inner.time()))?)
    }

    fn settle(&mut self) -> Result<(), AgentError> {
        for mirror in self.mirrors.iter().filter(|mirror| mirror.events.is_none() && mirror.role != Role::Output) {
            self.inner.forward(mirror.handle, mirror.proxy.claims())?;
        }
        self.read()
    }

    fn read(&mut self) -> Result<(), AgentError> {
        for mirror in self.mirrors.iter_mut().filter(|mirror| mirror.events.is_none()) {
            mirror.proxy.port.value = self.inner.read(mirror.handle)?;
        }
        Ok(())
    }
}

impl Agent for Nested {
    fn declare(&self, d: &mut Declare<Self>) {
        let described: Vec<_> =
            self.mirrors.iter().filter_map(|mirror| self.inner.describe(mirror.handle).ok()).collect();
        for (index, (&(name, actuator), followed)) in
            described.iter().zip(self.inner.instant_dependencies()).enumerate()
        {
            let followed = followed.into_iter().map(|other| described[other].0);
            let terms = match (actuator.carries_events(), actuator.role()) {
                (true, Role::Output) => d.output(name, move |this| this.mirrors[index].events.get_or_insert_default()),
                (true, _) => d.input(name, move |this| this.mirrors[index].events.get_or_insert_default()),
                (false, Role::Output) => d.output(name, move |this| &mut this.mirrors[index].proxy).follows(followed),
                (false, _) => d.state(name, move |this| &mut this.mirrors[index].proxy).follows(followed),
            };
            let terms = terms
                .like(actuator.initial().clone())
                .unit(actuator.unit().unwrap_or_default())
                .nominal(actuator.nominal());
            if self.inner.resolves(self.mirrors[index].handle).unwrap_or(false) {
                terms.resolved_inside();
            }
        }
        let clock = self.inner.clock();
        d.fixed_step_through(clock.step(), clock.start() + self.offset);
        d.on_start(Self::advance_to);
        d.on_settle(|this, _| this.settle());
        d.on_commit(|this, _| Ok(this.inner.commit()?));
        if self.inner.can_rewind() {
            d.rewind_with(
                |this| Ok(this.inner.snapshot()?),
                |this, snapshot| this.inner.restore(snapshot).map_err(Into::into).and_then(|()| this.read()),
            );
        }
        if self.inner.can_save() {
            d.save_with(
                |this| Ok(this.inner.save()?),
                |this, bytes| {
                    this.inner
                        .open(bytes)
                        .and_then(|snapshot| this.inner.restore(&snapshot))
                        .map_err(Into::into)
                        .and_then(|()| this.read())
                },
            );
        }
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        for mirror in self.mirrors.iter().filter(|mirror| mirror.role == Role::Input) {
            let mut events = mirror.events.iter().flat_map(Events::iter);
            events
                .try_for_each(|event| self.inner.send(mirror.handle, event.time - self.offset, event.value.clone()))?;
        }
        let before = self.inner.time();
        self.advance_to(step.end())?;
        let has_moved = self.inner.time() > before;
        for mirror in self.mirrors.iter_mut().filter(|_| has_moved) {
            let port = &mirror.proxy.port;
            match &mut mirror.events {
                Some(events) if mirror.role == Role::Output => self
                    .inner
                    .events(mirror.handle)?
                    .for_each(|event| events.push(event.time + self.offset, event.value)),
                None if port.value.ty().is_continuous() && self.inner.has_jumped(mirror.handle)? => {
                    step.trace(port, step.interval(), |_| port.value.clone())?;
                    step.mark(port, step.end(), Mark::Jump)?;
                }
                _ => {}
            }
        }
        if self.inner.is_finished() && self.inner.clock().stop() != Some(self.inner.time()) {
            step.end_run();
        }
        self.read()
    }
}
