//! The actuators of a simulation that an agent runs, as that agent's own.

use spam_core::{AgentError, Declare, Events, Handle, Mark, Proxy, Role, Simulation, Step, Value};

pub(crate) struct Mirror {
    pub(crate) handle: Handle,
    pub(crate) role: Role,
    pub(crate) proxy: Proxy,
    pub(crate) events: Option<Events<Value>>,
}

/// In the order of the simulation's actuators.
pub(crate) struct Mirrors(pub(crate) Vec<Mirror>);

/// What becomes of outer writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writes {
    /// They join the inner stewards, and show at once.
    Forwarded,
    /// They are resolved outside, and the agent takes the result at its next step.
    Sampled,
}

impl Mirrors {
    pub(crate) fn of(inner: &Simulation) -> Self {
        let mirror = |handle| {
            let (_, actuator) = inner.describe(handle).ok()?;
            let events = actuator.carries_events().then(Events::default);
            Some(Mirror { handle, role: actuator.role(), proxy: Proxy::new(actuator.initial().clone()), events })
        };
        Self(inner.actuators().filter_map(mirror).collect())
    }

    pub(crate) fn declare<A: 'static>(
        inner: &Simulation,
        writes: Writes,
        d: &mut Declare<A>,
        of: impl Fn(&mut A) -> &mut Self + Copy + Send + 'static,
    ) {
        let described: Vec<_> =
            inner.actuators().filter_map(|handle| Some((handle, inner.describe(handle).ok()?))).collect();
        let dependencies = if writes == Writes::Forwarded { inner.instant_dependencies() } else { Vec::new() };
        for (index, &(handle, (name, actuator))) in described.iter().enumerate() {
            let followed = dependencies.get(index).into_iter().flatten().map(|&other| described[other].1.0);
            let terms = match (actuator.carries_events(), actuator.role()) {
                (true, Role::Output) => d.output(name, move |this| of(this).0[index].events.get_or_insert_default()),
                (true, _) => d.input(name, move |this| of(this).0[index].events.get_or_insert_default()),
                (false, Role::Output) => d.output(name, move |this| &mut of(this).0[index].proxy).follows(followed),
                (false, _) => d.state(name, move |this| &mut of(this).0[index].proxy).follows(followed),
            };
            let terms = terms.like(actuator.initial().clone()).described_as(actuator);
            if writes == Writes::Forwarded && inner.resolves(handle).unwrap_or(false) {
                terms.resolved_inside();
            }
        }
    }

    pub(crate) fn values(&mut self) -> impl Iterator<Item = &mut Mirror> {
        self.0.iter_mut().filter(|mirror| mirror.events.is_none())
    }

    pub(crate) fn read(&mut self, inner: &mut Simulation) -> Result<(), AgentError> {
        for mirror in self.values() {
            mirror.proxy.port.value = inner.read(mirror.handle)?;
        }
        Ok(())
    }

    /// Says that at the step's start they have jumped to these values, which are by actuator.
    pub(crate) fn jump(&mut self, values: impl Iterator<Item = Value>, step: &mut Step<'_>) -> Result<(), AgentError> {
        for (mirror, value) in self.0.iter_mut().zip(values).filter(|(mirror, _)| mirror.events.is_none()) {
            mirror.proxy.port.value = value;
            step.jump(&mirror.proxy.port)?;
        }
        Ok(())
    }

    /// Readers get straight lines over a step. Where there was a jump in it, or `all` may have jumped, they get the old value.
    pub(crate) fn hold_jumps(&mut self, inner: &Simulation, step: &mut Step<'_>, all: bool) -> Result<(), AgentError> {
        for Mirror { handle, proxy: Proxy { port, .. }, .. } in self.values() {
            if port.value.ty().is_continuous() && (all || inner.has_jumped(*handle)?) {
                step.trace(port, step.interval(), |_| port.value.clone())?;
                step.mark(port, step.end(), Mark::Jump)?;
            }
        }
        Ok(())
    }
}
