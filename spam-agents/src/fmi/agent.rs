//! An FMU as an agent.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use spam_core::{Agent, AgentError, Declare, Period, Start, Step, Time};

use super::session::Session;
use super::startup::{Layout, Settings};
use super::terminals::Bindings;
use super::{FmuFile, LogMessage, Logging, ParamValue};

/// Runs a co-simulation FMU of FMI 2 or 3. Each of its variables is an actuator.
///
/// Its code is loaded when the simulation starts, and **runs with all the rights of this process**.
///
/// ```no_run
/// use spam_agents::fmi::{Fmu, FmuFile};
/// use spam_core::{Clock, Graph, Period, Time};
///
/// let mut graph = Graph::new(Clock::new(Period::hertz(100)));
/// graph.agent("ball", Fmu::new(FmuFile::open("BouncingBall.fmu")?).param("e", 0.5));
///
/// let mut simulation = graph.build()?;
/// simulation.advance_to(Time::from_secs(1))?;
/// println!("{}", simulation.get::<f64>("ball.h")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Fmu {
    settings: Settings,
    /// From when it is declared until it starts.
    layout: OnceLock<Result<Layout, Vec<AgentError>>>,
    session: Option<Session>,
    /// The bindings by their actuators' names, once one has been asked for.
    names: HashMap<String, usize>,
}

impl Fmu {
    /// One that steps with the cycle, from its own start values.
    pub fn new(file: FmuFile) -> Self {
        let (params, step, stop, logging, listener, layout, session, names) = Default::default();
        let tolerance = file.description().experiment.tolerance;
        let settings = Settings { file, params, step, stop, tolerance, feedthrough: true, logging, listener };
        Self { settings, layout, session, names }
    }

    /// Sets a parameter, or the start value of another variable.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<ParamValue>) -> Self {
        self.settings.params.insert(name.into(), value.into());
        self
    }

    /// Keeps this grid, and holds its inputs over each step.
    pub fn step(mut self, step: Period) -> Self {
        self.settings.step = Some(step);
        self
    }

    /// Tells it that the run will not go past this time. A few FMUs need that, and by default it is not told.
    pub fn stop(mut self, stop: Time) -> Self {
        self.settings.stop = Some(stop);
        self
    }

    /// For its solver, in place of the default experiment's.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = Some(tolerance);
        self
    }

    /// Whether an output that depends directly on an input is read again when that is set, as it is by default.
    ///
    /// Outside event mode the standards allow no get between a set and a step, though nearly all FMUs do. For one that
    /// does not, turn this off. Such outputs then lag a step.
    pub fn feedthrough(mut self, feedthrough: bool) -> Self {
        self.settings.feedthrough = feedthrough;
        self
    }

    /// Chooses what it is asked to log.
    pub fn logging(mut self, logging: Logging) -> Self {
        self.settings.logging = logging;
        self
    }

    /// Passes its messages to a `listener`, and not to standard error.
    pub fn log_to(mut self, listener: impl Fn(LogMessage<'_>) + Send + Sync + 'static) -> Self {
        self.settings.listener = Some(Arc::new(listener));
        self
    }

    #[inline(always)]
    fn bindings(&mut self) -> &mut Bindings {
        if let Some(session) = &mut self.session {
            return &mut session.bindings;
        }
        let Some(Ok(layout)) = self.layout.get_mut() else { unreachable!("actuators are declared from the layout") };
        &mut layout.bindings
    }

    #[inline(always)]
    fn session(&mut self) -> Result<&mut Session, AgentError> {
        self.session.as_mut().ok_or_else(|| AgentError::new("it has not started"))
    }

    fn start(&mut self, start: &Start<'_>) -> Result<(), AgentError> {
        if let Some(Ok(layout)) = self.layout.get_mut() {
            self.session = Some(self.settings.start(layout, start)?);
            self.layout.take();
        }
        Ok(())
    }

    fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        let digest = self.settings.file.digest();
        self.session()?.save(digest)
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let digest = self.settings.file.digest();
        self.session()?.load(digest, bytes)
    }

    fn fetch(&mut self, actuator: &str) -> Result<(), AgentError> {
        let (description, Some(session)) = (self.settings.file.description(), &mut self.session) else { return Ok(()) };
        if self.names.is_empty() {
            let bindings = session.bindings.all.iter().enumerate();
            self.names
                .extend(bindings.flat_map(|(index, it)| it.actuators(description).map(move |name| (name, index))));
        }
        let index = self.names[actuator];
        let follows = self.settings.feedthrough
            && !description.variables[session.bindings.all[index].variable_index].follows.is_empty();
        Ok(session.fetch(index, follows)?)
    }
}

impl Agent for Fmu {
    fn declare(&self, d: &mut Declare<Self>) {
        let (description, can) = (self.settings.file.description(), self.settings.file.description().capabilities);
        self.settings.file.binary().err().into_iter().for_each(|cause| d.refuse("file", cause));
        if self.settings.tolerance.is_some_and(|tolerance| !(tolerance > 0.0 && tolerance.is_finite())) {
            d.refuse("tolerance", "it must be above zero");
        }
        match self.layout.get_or_init(|| self.settings.lay_out()) {
            Ok(layout) => layout.bindings.declare(description, self.settings.feedthrough, d, Self::bindings),
            Err(faults) => faults.iter().for_each(|fault| d.refuse(fault.parameter_path().unwrap_or_default(), fault)),
        }
        match self.settings.step {
            Some(step) => d.fixed_step(step),
            None if self.settings.has_grid() => {
                d.even_step();
                d.hold_inputs();
            }
            None if description.follows_input_courses() => {
                d.interpolate_inputs();
                d.loop_tolerance(1e-5);
            }
            None => {
                d.hold_inputs();
                d.loop_tolerance(1e-4);
            }
        }
        d.on_start(Self::start);
        d.on_ready(|this, _| Ok(this.session()?.exit_initialisation()?));
        d.on_settle(|this, _| Ok(this.session()?.settle()?));
        d.on_demand(Self::fetch);
        if can.rewinds {
            d.rewind_with(|this| this.session()?.capture(), |this, memory| this.session()?.restore(memory));
        }
        if can.saves {
            d.save_with(Self::save, Self::load);
            d.saves_opaquely();
        }
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.session()?.advance(step)
    }
}

impl fmt::Debug for Fmu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fmu")
            .field("file", &self.settings.file)
            .field("params", &self.settings.params)
            .finish_non_exhaustive()
    }
}
