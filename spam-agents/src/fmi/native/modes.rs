//! Taking an instance from one mode to the next. FMI 1 has fewer modes, so some of this does nothing there.

use std::ffi::c_int;

use super::Instance;
use super::component::{Component, Deferred, Health, Setup, Updated};
use super::functions::{EventInfo1, EventInfo2, Versioned};
use crate::fmi::error::FmuResult;

impl Instance {
    /// Start values are set in `prepare`, since some FMUs of FMI 2 lose any that come before the experiment.
    pub(in crate::fmi) fn enter_initialisation(
        &self,
        start: f64,
        stop: Option<f64>,
        tolerance: Option<f64>,
        prepare: impl FnOnce() -> FmuResult<()>,
    ) -> FmuResult<()> {
        let setup =
            &mut Setup { start: start / self.time_unit, stop: stop.map(|stop| stop / self.time_unit), tolerance };
        self.run(setup, Component::set_up)?;
        prepare()?;
        self.run(setup, Component::enter_initialisation)
    }

    pub(in crate::fmi) fn exit_initialisation(&self) -> FmuResult<()> {
        self.run(&mut (), |component, ()| {
            component.exit_initialisation().map(|()| component.health.set(Health::Running))
        })
    }

    /// The name of a function that the configuration mode needs and the code lacks.
    pub(in crate::fmi) fn lacks_to_configure(&self) -> Option<String> {
        let lacking = self.run(&mut (), |component, ()| {
            let own = component.fmi3()?;
            Ok([&own.enter_configuration, &own.exit_configuration]
                .into_iter()
                .find(|it| it.code.is_none())
                .map(|it| it.name.clone()))
        });
        lacking.ok().flatten()
    }

    /// Does `work` in FMI 3's configuration mode.
    pub(in crate::fmi) fn configure(&self, work: impl FnOnce() -> FmuResult<()>) -> FmuResult<()> {
        self.run(&mut (), |component, ()| component.call_plain(&component.fmi3()?.enter_configuration))?;
        work()?;
        self.run(&mut (), |component, ()| component.call_plain(&component.fmi3()?.exit_configuration))
    }

    pub(in crate::fmi) fn enter_event_mode(&self) -> FmuResult<()> {
        self.run(&mut (), |component, ()| match component.versioned() {
            Versioned::Fmi1(_) => Ok(()),
            _ => component.call_plain(&component.library.functions.enter_event_mode),
        })
    }

    pub(in crate::fmi) fn update_discrete_states(&self) -> FmuResult<Updated> {
        self.run(&mut (), |component, ()| component.update_discrete_states())
    }

    /// Enters the step mode, or that of continuous time.
    pub(in crate::fmi) fn leave_event_mode(&self) -> FmuResult<()> {
        self.run(&mut (), |component, ()| match component.versioned() {
            Versioned::Fmi1(_) => Ok(()),
            _ => component.call_plain(&component.library.functions.leave_event_mode),
        })
    }
}

impl Setup {
    /// Whether there is a tolerance, and its value; and likewise the stop.
    fn flagged(&self) -> [(bool, f64); 2] {
        [self.tolerance, self.stop].map(|it| (it.is_some(), it.unwrap_or_default()))
    }
}

impl Component {
    fn set_up(&self, setup: &mut Setup) -> FmuResult<()> {
        let [(has_tolerance, tolerance), (has_stop, stop)] = setup.flagged();
        match self.versioned() {
            Versioned::Fmi1(own) => {
                self.cold.deferred.set(Deferred { setup: *setup, first_update: None });
                // SAFETY: it takes only a number.
                let set_time = || self.call(&self.library.functions.set_time, |f, c| unsafe { f(c, setup.start) });
                if own.is_slave { Ok(()) } else { set_time() }
            }
            // SAFETY: likewise.
            Versioned::Fmi2(own) => self.call(&own.set_up, |f, c| unsafe {
                f(c, c_int::from(has_tolerance), tolerance, setup.start, c_int::from(has_stop), stop)
            }),
            Versioned::Fmi3(_) => Ok(()),
        }
    }

    fn enter_initialisation(&self, setup: &mut Setup) -> FmuResult<()> {
        let [(has_tolerance, tolerance), (has_stop, stop)] = setup.flagged();
        match self.versioned() {
            Versioned::Fmi1(_) => Ok(()),
            Versioned::Fmi2(own) => self.call_plain(&own.enter_initialisation),
            // SAFETY: it takes only numbers.
            Versioned::Fmi3(own) => self.call(&own.enter_initialisation, |f, c| unsafe {
                f(c, has_tolerance, tolerance, setup.start, has_stop, stop)
            }),
        }
    }

    fn exit_initialisation(&self) -> FmuResult<()> {
        let Versioned::Fmi1(own) = self.versioned() else {
            return self.call_plain(&self.library.functions.exit_initialisation);
        };
        let (setup, mut info) = (self.cold.deferred.get().setup, EventInfo1::default());
        let [(has_tolerance, tolerance), (has_stop, stop)] = setup.flagged();
        if own.is_slave {
            // SAFETY: it takes only numbers.
            return self.call(&own.initialise_slave, |f, c| unsafe { f(c, setup.start, has_stop.into(), stop) });
        }
        // SAFETY: the pointer is to a variable of the type that it writes.
        self.call(&own.initialise, |f, c| unsafe { f(c, has_tolerance.into(), tolerance, &mut info) })?;
        self.cold.deferred.set(Deferred { setup, first_update: Some(info.into()) });
        Ok(())
    }

    fn update_discrete_states(&self) -> FmuResult<Updated> {
        match self.versioned() {
            Versioned::Fmi1(own) => self.cold.deferred.take().first_update.map_or_else(
                || {
                    let mut info = EventInfo1::default();
                    // SAFETY: the pointer is to a variable of the type that it writes.
                    self.call(&own.update, |f, c| unsafe { f(c, 0, &mut info) }).map(|()| info.into())
                },
                Ok,
            ),
            Versioned::Fmi2(own) => {
                let mut info = EventInfo2::default();
                // SAFETY: likewise.
                self.call(&own.update, |f, c| unsafe { f(c, &mut info) })?;
                let [needs_another, terminates, _, _, has_next] = info.flags.map(|flag| flag != 0);
                Ok(Updated { needs_another, terminates, next_event: has_next.then_some(info.next_event) })
            }
            Versioned::Fmi3(own) => {
                let ([mut needs_another, mut terminates, mut nominals, mut states, mut has_next], mut next) =
                    ([false; 5], 0.0);
                // SAFETY: likewise.
                self.call(&own.update, |f, c| unsafe {
                    f(c, &mut needs_another, &mut terminates, &mut nominals, &mut states, &mut has_next, &mut next)
                })?;
                Ok(Updated { needs_another, terminates, next_event: has_next.then_some(next) })
            }
        }
    }
}

impl From<EventInfo1> for Updated {
    /// It is never asked for intermediate results, so it has converged.
    fn from(info: EventInfo1) -> Self {
        let [_, _, _, terminates, has_next] = info.flags.map(|flag| flag != 0);
        Self { needs_another: false, terminates, next_event: has_next.then_some(info.next_event) }
    }
}
