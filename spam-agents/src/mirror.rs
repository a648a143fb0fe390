//! The actuators of a simulation that an agent runs, as that agent's own.

use spam_core::{AgentError, Declare, Events, Handle, Mark, Proxy, Role, Simulation, Start, Step, Value};

pub(crate) struct Mirror {
    pub(crate) handle: Handle,
    pub(crate) role: Role,
    pub(crate) proxy: Proxy,
    pub(crate) events: Option<Events<Value>>,
    is_touched: bool,
}

pub(crate) struct Mirrors {
    /// In the order of the simulation's actuators.
    pub(crate) all: Vec<Mirror>,
    /// The indices of those whose values are kept up to date.
    used: Vec<usize>,
    /// The indices of those that the graph may have written to.
    touched: Vec<usize>,
}

/// What becomes of outer writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writes {
    /// They join the inner stewards, and show at once. Actuators may be `optional`, unless the agent is ever in mid-step.
    Forwarded { optional: bool },
    /// They are resolved outside, and the agent takes the result at its next step, even if it has not lasted until then.
    Sampled,
}

impl Mirrors {
    pub(crate) fn of(inner: &Simulation) -> Self {
        let mirror = |handle| {
            let (_, actuator) = inner.describe(handle).ok()?;
            let events = actuator.carries_events().then(Events::default);
            Some(Mirror {
                handle,
                role: actuator.role(),
                proxy: Proxy::new(actuator.initial().clone()),
                events,
                is_touched: false,
            })
        };
        let all: Vec<_> = inner.actuators().filter_map(mirror).collect();
        Self { used: (0..all.len()).filter(|&index| all[index].events.is_none()).collect(), all, touched: Vec::new() }
    }

    pub(crate) fn declare<A: 'static>(
        &self,
        inner: &Simulation,
        writes: Writes,
        d: &mut Declare<A>,
        of: impl Fn(&mut A) -> &mut Self + Copy + Send + 'static,
    ) {
        let described: Vec<_> =
            inner.actuators().filter_map(|handle| Some((handle, inner.describe(handle).ok()?))).collect();
        let dependencies = if writes != Writes::Sampled { inner.instant_dependencies() } else { Vec::new() };
        for (index, &(handle, (name, actuator))) in described.iter().enumerate() {
            let followed = dependencies.get(index).into_iter().flatten().map(|&other| described[other].1.0);
            let terms = match (actuator.carries_events(), self.all[index].role) {
                (true, Role::Output) => d.output(name, move |this| of(this).all[index].events.get_or_insert_default()),
                (true, _) => d.input(name, move |this| of(this).all[index].events.get_or_insert_default()),
                (false, Role::Output) => d.output(name, move |this| &mut of(this).all[index].proxy).follows(followed),
                (false, _) => d.state(name, move |this| of(this).touch(index)).follows(followed),
            };
            let mut terms = terms.like(actuator.initial().clone()).described_as(actuator);
            if writes == (Writes::Forwarded { optional: true }) {
                terms = if actuator.carries_events() { terms } else { terms.optional() };
                terms = if inner.is_result(handle).unwrap_or(false) { terms.result() } else { terms.unrecorded() };
            }
            if writes == Writes::Sampled && self.all[index].role != Role::Output && !actuator.carries_events() {
                terms = terms.latches();
            }
            if actuator.carries_events() && inner.is_linked(handle).unwrap_or(false) {
                terms = terms.written_inside();
            }
            if writes != Writes::Sampled && actuator.is_prompt() {
                terms = terms.prompt();
            }
            if writes != Writes::Sampled && inner.resolves(handle).unwrap_or(false) {
                terms.resolved_inside();
            }
        }
    }

    /// Keeps only those up to date that the graph uses.
    pub(crate) fn select(&mut self, inner: &Simulation, start: &Start<'_>) {
        self.used.retain(|&index| inner.describe(self.all[index].handle).is_ok_and(|(name, _)| start.is_used(name)));
    }

    #[inline(always)]
    pub(crate) fn read(&mut self, inner: &mut Simulation) -> Result<(), AgentError> {
        for &index in &self.used {
            inner.read_into(self.all[index].handle, &mut self.all[index].proxy.port.value)?;
        }
        Ok(())
    }

    /// Reads one that the graph does not use.
    pub(crate) fn fetch(&mut self, inner: &mut Simulation, name: &str) -> Result<(), AgentError> {
        let handle = inner.handle(name)?;
        let value = inner.read(handle)?;
        self.all
            .iter_mut()
            .find(|mirror| mirror.handle == handle)
            .into_iter()
            .for_each(|it| it.proxy.port.value = value.clone());
        Ok(())
    }

    /// Passes the outer writers' claims on to the inner stewards.
    #[inline(always)]
    pub(crate) fn forward(&mut self, inner: &mut Simulation) -> Result<(), AgentError> {
        while let Some(index) = self.touched.pop() {
            let mirror = &mut self.all[index];
            mirror.is_touched = false;
            mirror.proxy.new_claims().map_or(Ok(()), |claims| inner.forward(mirror.handle, claims))?;
        }
        Ok(())
    }

    fn touch(&mut self, index: usize) -> &mut Proxy {
        if !std::mem::replace(&mut self.all[index].is_touched, true) {
            self.touched.push(index);
        }
        &mut self.all[index].proxy
    }

    /// Says that at the step's start they have jumped to these values, which are by actuator.
    pub(crate) fn jump(&mut self, values: impl Iterator<Item = Value>, step: &mut Step<'_>) -> Result<(), AgentError> {
        for (Mirror { proxy: Proxy { port, .. }, events, .. }, value) in self.all.iter_mut().zip(values) {
            if events.is_none() && value != port.value {
                port.value = value;
                step.jump(port)?;
            }
        }
        Ok(())
    }

    /// Readers get straight lines over a step. Where there was a jump in it, or `all` may have jumped, they get the old value.
    /// If the `present` values are known, those that have not changed need neither.
    pub(crate) fn hold_jumps(
        &self,
        inner: &Simulation,
        present: Option<&[Value]>,
        all: bool,
        step: &mut Step<'_>,
    ) -> Result<(), AgentError> {
        for &index in &self.used {
            let Mirror { handle, proxy: Proxy { port, .. }, .. } = &self.all[index];
            let has_changed = present.is_none_or(|values| values[index] != port.value);
            if has_changed && port.value.ty().is_continuous() && (all || inner.has_jumped(*handle)?) {
                step.trace(port, step.interval(), |_| port.value.clone())?;
                step.mark(port, step.end(), Mark::Jump)?;
            }
        }
        Ok(())
    }
}
