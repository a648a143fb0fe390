//! An object of Python as an agent.
//!
//! The actuators' values are kept here. They are copied to the object's attributes before each call, and back after it.

use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use spam_gurn::core::{Agent, AgentError, Declare, Period, Point, Restart, Step, Value};

use crate::attributes::{Declared, Group};
use crate::calls::Calls;
use crate::values::{converted, from_python};

/// `spamsim.declaration.Declaration`.
#[derive(FromPyObject)]
struct Declaration<'py> {
    agent: Py<PyAny>,
    inputs: Vec<Declared<'py>>,
    states: Vec<Declared<'py>>,
    outputs: Vec<Declared<'py>>,
    step: Option<String>,
    abilities: Abilities,
}

/// `spamsim.declaration.Abilities`.
#[derive(FromPyObject)]
struct Abilities {
    /// Whether it joins a system, and is never advanced.
    has_equations: bool,
    has_rates: bool,
    has_settle: bool,
    has_restart: bool,
    switch_count: usize,
    tolerance: Option<f64>,
    takes_any_step: bool,
    rewinds: bool,
}

pub(crate) struct PythonAgent {
    object: Py<PyAny>,
    calls: Arc<Calls>,
    inputs: Group,
    states: Group,
    outputs: Group,
    step: Option<Period>,
    abilities: Abilities,
}

impl PythonAgent {
    pub(crate) fn new(declaration: &Bound<'_, PyAny>, calls: Arc<Calls>) -> PyResult<Self> {
        let (py, declared) = (declaration.py(), declaration.extract::<Declaration<'_>>()?);
        let step = declared.step.map(|text| text.parse()).transpose();
        Ok(Self {
            object: declared.agent,
            calls,
            inputs: Group::new(py, declared.inputs)?,
            states: Group::new(py, declared.states)?,
            outputs: Group::new(py, declared.outputs)?,
            step: step.map_err(|cause| PyTypeError::new_err(format!("its `step` is bad: {cause}")))?,
            abilities: declared.abilities,
        })
    }

    /// With its states as they are now.
    pub(crate) fn object<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let object = self.object.bind(py);
        self.states.give_values(object).map(|()| object.clone())
    }

    /// Has `call` use the object, once that has the inputs and the states.
    fn call<T>(&mut self, call: impl FnOnce(&mut Self, &Bound<'_, PyAny>) -> PyResult<T>) -> Result<T, AgentError> {
        self.calls.clone().attach(|py| {
            let object = self.object(py)?;
            self.inputs.give_values(&object)?;
            call(self, &object)
        })
    }

    /// Like [`call`](Self::call), for a method that may read the outputs.
    fn call_settled<T>(
        &mut self,
        seconds: f64,
        call: impl FnOnce(&mut Self, &Bound<'_, PyAny>) -> PyResult<T>,
    ) -> Result<T, AgentError> {
        self.call(|this, object| {
            if this.abilities.has_settle {
                object.call_method1(intern!(object.py(), "settle"), (seconds,))?;
            }
            call(this, object)
        })
    }

    /// With no `settle`, the outputs of equations are computed along with their rates.
    fn settle(&mut self, seconds: f64) -> Result<(), AgentError> {
        self.call_settled(seconds, |this, object| {
            if this.abilities.has_rates && !this.abilities.has_settle {
                object.call_method1(intern!(object.py(), "rates"), (seconds,))?;
            }
            this.outputs.take_values(object)
        })
    }

    fn rates(&mut self, point: &Point<'_>, rates: &mut [f64]) -> Result<(), AgentError> {
        if !self.abilities.has_rates {
            rates.fill(0.0);
            return Ok(());
        }
        self.call_settled(point.seconds(), |this, object| {
            let given = object.call_method1(intern!(object.py(), "rates"), (point.seconds(),))?;
            if let [only] = &this.states.values[..]
                && let Some(rate) = converted(&given, &only.ty())
            {
                rates.iter_mut().zip(rate.components()).for_each(|(rate, &component)| *rate = component);
                return Ok(());
            }
            let (Group { of_values, values, .. }, mut rates) = (&this.states, rates.iter_mut());
            if given.len().ok() != Some(values.len()) {
                let names = Vec::from_iter(of_values.iter().map(|it| it.name.as_str())).join("`, `");
                return Err(PyTypeError::new_err(format!(
                    "`rates` must give a list or a dictionary with the rates of `{names}`"
                )));
            }
            for (index, (actuator, state)) in of_values.iter().zip(values).enumerate() {
                let is_named = given.is_instance_of::<PyDict>();
                let rate = if is_named { given.get_item(&actuator.attribute) } else { given.get_item(index) }?;
                let rate = from_python(&rate, &state.ty(), &actuator.name)?;
                rate.components().iter().zip(&mut rates).for_each(|(&component, rate)| *rate = component);
            }
            Ok(())
        })
    }

    fn switches(&mut self, point: &Point<'_>, switches: &mut [f64]) -> Result<(), AgentError> {
        self.call_settled(point.seconds(), |_, object| {
            let given: Vec<f64> =
                object.call_method1(intern!(object.py(), "switches"), (point.seconds(),))?.extract()?;
            if given.len() != switches.len() {
                return Err(PyTypeError::new_err(format!("`switches` must always give {} numbers", switches.len())));
            }
            switches.copy_from_slice(&given);
            Ok(())
        })
    }

    fn restart(&mut self, restart: &mut Restart<'_>) -> Result<(), AgentError> {
        self.call_settled(restart.time().as_secs_f64(), |this, object| {
            this.inputs.give_events(object)?;
            if this.abilities.has_restart
                && object.call_method1("restart", (restart.time().as_secs_f64(),))?.is_truthy()?
            {
                restart.jump();
            }
            this.states.take_values(object)?;
            this.outputs.take_events(object, restart.time())
        })
    }

    /// `method` gives the rest of the object's state.
    fn capture<T>(
        &mut self,
        method: &str,
        keep: fn(Bound<'_, PyAny>) -> PyResult<T>,
    ) -> Result<Captured<T>, AgentError> {
        let rest = self.call(|_, object| keep(object.call_method0(method)?))?;
        Ok(([&self.states, &self.outputs].map(|group| group.values.clone()), rest))
    }

    fn restore(
        &mut self,
        [states, outputs]: &[Vec<Value>; 2],
        rest: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<()>,
    ) -> Result<(), AgentError> {
        let fits = |saved: &[Value], own: &Group| saved.iter().map(Value::ty).eq(own.values.iter().map(Value::ty));
        if !(fits(states, &self.states) && fits(outputs, &self.outputs)) {
            return Err(AgentError::new("its saved state does not fit its actuators"));
        }
        self.states.values.clone_from(states);
        self.outputs.values.clone_from(outputs);
        self.call(|this, object| {
            rest(object)?;
            this.outputs.give_values(object)
        })
    }
}

/// The values of the states and of the outputs, and all else.
type Captured<T> = ([Vec<Value>; 2], T);

impl Agent for PythonAgent {
    fn declare(&self, d: &mut Declare<Self>) {
        for (index, it) in self.inputs.of_values.iter().enumerate() {
            it.describe(d.input(&it.name, move |this| &mut this.inputs.values[index])).resets();
        }
        for (index, it) in self.states.of_values.iter().enumerate() {
            it.describe(d.state(&it.name, move |this| &mut this.states.values[index]));
        }
        for (index, it) in self.outputs.of_values.iter().enumerate() {
            it.describe(d.output(&it.name, move |this| &mut this.outputs.values[index]));
        }
        for (index, (it, sample)) in self.inputs.of_events.iter().enumerate() {
            d.input(&it.name, move |this| &mut this.inputs.events[index]).like(sample.clone()).prompt();
        }
        for (index, (it, sample)) in self.outputs.of_events.iter().enumerate() {
            d.output(&it.name, move |this| &mut this.outputs.events[index]).like(sample.clone());
        }
        match self.step {
            _ if self.abilities.has_equations => self.declare_equations(d),
            Some(step) => d.fixed_step(step),
            None if self.abilities.takes_any_step => d.hold_inputs(),
            None => d.even_step(),
        }
        if self.abilities.has_settle && !self.abilities.has_equations {
            d.on_settle(|this, time| this.settle(time.as_secs_f64()));
        }
        if self.abilities.rewinds {
            d.rewind_with(
                |this| this.capture("snapshot", |it| Ok(it.unbind())),
                |this, (values, rest)| this.restore(values, |object| object.call_method1("restore", (rest,)).map(drop)),
            );
            d.save_with(
                |this| Ok(postcard::to_stdvec(&this.capture("_save", |it| it.extract::<Vec<u8>>())?)?),
                |this, bytes| {
                    let (values, rest): Captured<&[u8]> = postcard::from_bytes(bytes)?;
                    this.restore(&values, |object| object.call_method1("_load", (rest,)).map(drop))
                },
            );
            d.saves_opaquely();
        }
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.call(|this, object| {
            this.inputs.give_events(object)?;
            object.call_method1(intern!(object.py(), "advance"), (step.start_seconds(), step.seconds()))?;
            if this.abilities.has_settle {
                object.call_method1(intern!(object.py(), "settle"), (step.end().as_secs_f64(),))?;
            }
            this.states.take_values(object)?;
            this.outputs.take_values(object)?;
            this.outputs.take_events(object, step.start())
        })
    }
}

impl PythonAgent {
    fn declare_equations(&self, d: &mut Declare<Self>) {
        if !self.states.values.iter().all(|it| matches!(it, Value::Real(_) | Value::Vector(_))) {
            return d.refuse("states", "with no `advance`, each must be a real or a vector");
        }
        let mut dynamics = d.rates_of_values(|this| &mut this.states.values, Self::rates);
        if !self.outputs.values.is_empty() {
            dynamics = dynamics.outputs(|this, point| this.settle(point.seconds()));
        }
        if self.abilities.switch_count > 0 {
            dynamics = dynamics.event_indicators(self.abilities.switch_count, Self::switches);
        }
        if self.abilities.has_restart || !self.inputs.events.is_empty() {
            dynamics = dynamics.on_restart(Self::restart);
        }
        self.abilities.tolerance.into_iter().fold(dynamics, |dynamics, tolerance| dynamics.tolerance(tolerance));
    }
}
