//! An agent's actuators, as the attributes of its object.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use spam_gurn::core::{Events, Terms, Time, Value};

use crate::values::{from_python, inferred, time, to_python};

/// `spamsim.declaration.Actuator`.
#[derive(FromPyObject)]
pub(crate) struct Declared<'py> {
    name: String,
    value: Bound<'py, PyAny>,
    carries_events: bool,
    unit: String,
    follows: Vec<String>,
    is_continuous: bool,
}

pub(crate) struct Actuator {
    pub(crate) name: String,
    pub(crate) attribute: Py<PyString>,
    unit: String,
    follows: Vec<String>,
    is_continuous: bool,
}

/// The actuators of one role, each list in the order of its `Actuator`s.
#[derive(Default)]
pub(crate) struct Group {
    pub(crate) of_values: Vec<Actuator>,
    pub(crate) values: Vec<Value>,
    /// Each with a value of its type.
    pub(crate) of_events: Vec<(Actuator, Value)>,
    pub(crate) events: Vec<Events<Value>>,
}

impl Group {
    pub(crate) fn new(py: Python<'_>, declared: Vec<Declared<'_>>) -> PyResult<Self> {
        let mut group = Self::default();
        for Declared { name, value, carries_events, unit, follows, is_continuous } in declared {
            let (value, attribute) = (inferred(&value, &name)?, PyString::intern(py, &name).unbind());
            let actuator = Actuator { name, attribute, unit, follows, is_continuous };
            if carries_events {
                group.of_events.push((actuator, value));
                group.events.push(Events::default());
            } else {
                group.of_values.push(actuator);
                group.values.push(value);
            }
        }
        Ok(group)
    }

    pub(crate) fn give_values(&self, object: &Bound<'_, PyAny>) -> PyResult<()> {
        let mut each = self.of_values.iter().zip(&self.values);
        each.try_for_each(|(actuator, value)| object.setattr(&actuator.attribute, to_python(object.py(), value)?))
    }

    pub(crate) fn take_values(&mut self, object: &Bound<'_, PyAny>) -> PyResult<()> {
        for (actuator, value) in self.of_values.iter().zip(&mut self.values) {
            *value = from_python(&object.getattr(&actuator.attribute)?, &value.ty(), &actuator.name)?;
        }
        Ok(())
    }

    /// Each as a new list of pairs of a time and a value.
    pub(crate) fn give_events(&mut self, object: &Bound<'_, PyAny>) -> PyResult<()> {
        for ((actuator, _), events) in self.of_events.iter().zip(&mut self.events) {
            let (events, py) = (std::mem::take(events), object.py());
            let pairs = events.iter().map(|event| Ok((event.time.as_secs_f64(), to_python(py, &event.value)?)));
            object.setattr(&actuator.attribute, pairs.collect::<PyResult<Vec<_>>>()?)?;
        }
        Ok(())
    }

    /// An event at the float that stands for `now` is at that very tick.
    pub(crate) fn take_events(&mut self, object: &Bound<'_, PyAny>, now: Time) -> PyResult<()> {
        for ((actuator, sample), events) in self.of_events.iter().zip(&mut self.events) {
            for pair in object.getattr(&actuator.attribute)?.try_iter()? {
                let fault = |_| {
                    PyTypeError::new_err(format!("an event of `{}` is a pair of a time and a value", actuator.name))
                };
                let (seconds, value): (f64, Bound<'_, PyAny>) = pair?.extract().map_err(fault)?;
                let time = if seconds == now.as_secs_f64() { now } else { time(seconds)? };
                events.push(time, from_python(&value, &sample.ty(), &actuator.name)?);
            }
            object.setattr(&actuator.attribute, PyList::empty(object.py()))?;
        }
        Ok(())
    }
}

impl Actuator {
    pub(crate) fn describe<'a>(&self, terms: Terms<'a>) -> Terms<'a> {
        let terms = terms.unit(&self.unit).follows(&self.follows);
        if self.is_continuous { terms.continuous() } else { terms }
    }
}
