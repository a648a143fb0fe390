//! An FMU as an agent.

use std::collections::HashMap;
use std::fmt;

use std::sync::{Arc, OnceLock};

use spam_core::{Agent, AgentError, Declare, Dynamics, Period, Point, Start, Step, Time};

use super::native::Vector;
use super::session::Session;
use super::startup::{Layout, Settings};
use super::terminals::Bindings;
use super::vectors::Shape;
use super::{FmuFile, Interface, LogMessage, Logging, ParamValue, Scalar};

/// An FMU that remembers its past is integrated in steps of at most this share of its default experiment.
const LONGEST_STEP: f64 = 0.02;
/// In seconds, for an FMU that recommends no step. One with a noisy output would otherwise be stepped without end.
const FINEST_OUTPUT_STEP: f64 = 1e-3;

/// Runs an FMU, by the [interface](FmuFile::with_interface) that its file is opened for. Each of its variables is an actuator.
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
    /// For model exchange: those that the solver has given it.
    states: Vec<f64>,
}

impl Fmu {
    /// One that steps with the cycle, from its own start values.
    pub fn new(file: FmuFile) -> Self {
        let settings = Settings {
            file,
            params: Default::default(),
            step: Default::default(),
            stop: Default::default(),
            tolerance: Default::default(),
            feedthrough: true,
            rewinds: true,
            own_process: Default::default(),
            is_thread_safe: false,
            logging: Default::default(),
            listener: Default::default(),
        };
        Self { settings, layout: OnceLock::default(), session: None, names: HashMap::new(), states: Vec::new() }
            .with_room_for_states()
    }

    /// Their count depends on the structural parameters.
    fn with_room_for_states(mut self) -> Self {
        if self.settings.file.description().interface == Interface::ModelExchange {
            self.states = vec![0.0; self.settings.lay_out().map_or(0, |layout| layout.shape.state_count)];
        }
        self
    }

    /// Sets a parameter, or the start value of another variable.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<ParamValue>) -> Self {
        let name = name.into();
        let is_size = |it: &super::FmuVariable| {
            it.causality == super::Causality::StructuralParameter && it.names().any(|own| own == name)
        };
        let resizes = self.settings.file.description().variables.iter().any(is_size);
        self.settings.params.insert(name, value.into());
        if resizes { self.with_room_for_states() } else { self }
    }

    /// For co-simulation: keeps this grid, and holds its inputs over each step.
    pub fn step(mut self, step: Period) -> Self {
        self.settings.step = Some(step);
        self
    }

    /// Tells it that the run will not go past this time. A few FMUs need that, and by default it is not told.
    pub fn stop(mut self, stop: Time) -> Self {
        self.settings.stop = Some(stop);
        self
    }

    /// For its solver, in place of the default experiment's. For model exchange that is SPAM's, and has 1e-8 by default.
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

    /// With `false`, it is never asked for its state, although it says that it can give that.
    pub fn rewinds(mut self, rewinds: bool) -> Self {
        self.settings.rewinds = rewinds;
        self
    }

    /// Whether it runs in a process of its own, on Unix. A crash is then only an error, and each call costs some microseconds.
    ///
    /// It does so in any case where another open FMU has a different library under the name of one of its own.
    pub fn own_process(mut self, own_process: bool) -> Self {
        self.settings.own_process = Some(own_process);
        self
    }

    /// Whether it may be called while another instance of its code is, on another thread. By default it waits for that.
    pub fn thread_safe(mut self, is_thread_safe: bool) -> Self {
        self.settings.is_thread_safe = is_thread_safe;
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
        self.parts().map(|(session, _)| session)
    }

    /// The session, with the solver's states.
    #[inline(always)]
    fn parts(&mut self) -> Result<(&mut Session, &mut [f64]), AgentError> {
        Ok((self.session.as_mut().ok_or_else(|| AgentError::new("it has not started"))?, &mut self.states))
    }

    fn start(&mut self, start: &Start<'_>) -> Result<(), AgentError> {
        if let Some(Ok(layout)) = self.layout.get_mut() {
            self.session = Some(self.settings.start(layout, start)?);
            self.layout.take();
        }
        Ok(())
    }

    fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        let file = self.settings.file.clone();
        self.parts().and_then(|(session, states)| session.save(&file, states))
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let file = self.settings.file.clone();
        self.parts().and_then(|(session, states)| session.load(&file, bytes, states))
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

    fn declare_steps(&self, d: &mut Declare<Self>) {
        let description = self.settings.file.description();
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
        d.finest_output_step(description.recommended_step().unwrap_or(FINEST_OUTPUT_STEP));
        if let Some(seconds) = description.recommended_step() {
            d.recommended_step(seconds);
        }
        if description.is_memoryless {
            d.memoryless();
        }
        d.on_settle(|this, _| Ok(this.session()?.settle()?));
        d.step_reals(|this, reals| Ok(this.session()?.step_reals(reals)?));
    }

    fn declare_equations(&self, shape: &Shape, d: &mut Declare<Self>) {
        let (description, can) = (self.settings.file.description(), self.settings.file.description().capabilities);
        if self.settings.step.is_some() {
            d.refuse("step", "an FMU for model exchange has no steps of its own");
        }
        let evaluate = |vector| {
            move |this: &mut Self, point: &Point<'_>, results: &mut [f64]| {
                this.parts().and_then(|(session, states)| Ok(session.evaluate(vector, point, states, results)?))
            }
        };
        let span = description.experiment.stop.map(|stop| stop - description.experiment.start.unwrap_or(0.0));
        let dynamics = d
            .rates_of_slice(|this| &mut this.states, evaluate(Vector::Rates))
            .event_indicators(shape.indicator_count, evaluate(Vector::Indicators))
            .outputs(|this, point| this.parts().and_then(|(session, states)| Ok(session.outputs(point, states)?)))
            .on_progress(|this, point| {
                this.parts().and_then(|(session, states)| Ok(session.complete_step(point, states)?))
            })
            .on_restart(|this, restart| {
                this.parts().and_then(|(session, states)| Ok(session.restart(restart, states)?))
            })
            .longest_step(
                span.filter(|&span| can.follows_steps && span > 0.0).map_or(f64::MAX, |span| LONGEST_STEP * span),
            );
        let dynamics = self.settings.tolerance().into_iter().fold(dynamics, Dynamics::tolerance);
        if can.directional_derivatives {
            dynamics.jacobian(|this, point, state, column| {
                this.parts().and_then(|(session, states)| Ok(session.differentiate(point, states, state, column)?))
            });
        }
    }
}

impl Agent for Fmu {
    fn declare(&self, d: &mut Declare<Self>) {
        let (file, description, can) =
            (&self.settings.file, self.settings.file.description(), self.settings.file.description().capabilities);
        if let Some(cause) = file.binary().err().filter(|_| !file.has_sources()) {
            d.refuse("file", cause);
        }
        if self.settings.tolerance.is_some_and(|tolerance| !(tolerance > 0.0 && tolerance.is_finite())) {
            d.refuse("tolerance", "it must be above zero");
        }
        if !can.event_mode && description.variables.iter().any(|it| it.scalar == Scalar::Clock) {
            d.refuse("file", "it has clocks, but no event mode");
        }
        match self.layout.get_or_init(|| self.settings.lay_out()) {
            Ok(layout) => {
                let is_slave = description.interface == Interface::CoSimulation;
                layout.bindings.declare(description, self.settings.feedthrough || !is_slave, d, Self::bindings);
                if is_slave { self.declare_steps(d) } else { self.declare_equations(&layout.shape, d) }
            }
            Err(faults) => faults.iter().for_each(|fault| d.refuse(fault.parameter_path().unwrap_or_default(), fault)),
        }
        d.on_start(Self::start);
        d.on_ready(|this, _| this.parts().and_then(|(session, states)| session.end_initialisation(states)));
        d.on_demand(Self::fetch);
        if can.rewinds && self.settings.rewinds {
            d.rewind_with(
                |this| this.parts().and_then(|(session, states)| session.capture(states)),
                |this, memory| this.parts().and_then(|(session, states)| session.restore(memory, states)),
            );
        }
        if can.saves && self.settings.rewinds {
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
