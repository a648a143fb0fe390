//! A simulation that Python drives.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use spam_gurn::core::{self, Error, Handle, Outsider, Recorder, Simulation, Time, Type, Value};

use crate::agent::PythonAgent;
use crate::calls::Calls;
use crate::errors::{SpamError, failed};
use crate::rows::{Heading, Rows, check_size, headings};
use crate::values::{from_python, time, to_python};
use crate::worker::{self, Poll};

/// A time that is off a cycle's edge by no more than this share of the cycle is taken for that edge, as a sum of steps is meant.
const ROUNDING: f64 = 1e-6;
/// After a call that has taken less than this, one that goes no further is not worth another thread.
const BRIEF: Duration = Duration::from_millis(1);
/// How long a call waits for a brief one on another thread, such as a read.
const PATIENCE: Duration = Duration::from_secs(1);

#[pyclass(frozen, module = "spamsim._native")]
pub(crate) struct Run(Arc<Shared>);

#[pyclass(frozen, module = "spamsim._native")]
pub(crate) struct Snapshot(Mutex<core::Snapshot>);

/// An actuator's name, role, type and unit.
type Described = (String, String, String, Option<String>);

struct Shared {
    active: Mutex<Active>,
    /// Whether that is locked for work that may take long.
    is_advancing: AtomicBool,
    /// The rows before the present instant, since they were last taken. They stay in reach if a cycle hangs.
    rows: Mutex<Rows>,
    calls: Arc<Calls>,
    headings: Vec<Heading>,
    process: u32,
}

struct Active {
    simulation: Simulation,
    recorder: Recorder,
    /// The simulated time that a call can cover briefly.
    brief_span: Option<Time>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    fn active(&self) -> PyResult<MutexGuard<'_, Active>> {
        let mut waited = Duration::ZERO;
        loop {
            match self.active.try_lock() {
                Ok(active) => return Ok(active),
                Err(TryLockError::Poisoned(poisoned)) => return Ok(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) if self.is_advancing.load(Ordering::Relaxed) || waited >= PATIENCE => {
                    return Err(SpamError::new_err(
                        "the run is busy: it is being used by another thread or by one of its own agents, or an FMU hangs",
                    ));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(BRIEF),
            }
            waited += BRIEF;
        }
    }

    /// Does `work` that may take long, so that other calls are refused at once.
    fn advancing(&self, work: impl FnOnce(&mut Active) -> PyResult<()>) -> PyResult<()> {
        let mut active = self.active()?;
        self.is_advancing.store(true, Ordering::Relaxed);
        let outcome = work(&mut active);
        self.is_advancing.store(false, Ordering::Relaxed);
        outcome
    }

    /// The row of an instant waits for the next call, since a write may still change it.
    fn advance(&self, active: &mut Active, until: Time, poll: Poll<'_>) -> PyResult<()> {
        let (Active { simulation, recorder, brief_span }, began) = (active, Instant::now());
        let (start, clock, mut count) = (simulation.time(), simulation.clock(), 0.0);
        if until < start {
            return Err(SpamError::new_err(format!("cannot advance to {until}: it is {start} already")));
        }
        let mut keep = |simulation: &mut Simulation, is_due: &dyn Fn(Time) -> bool| {
            let mut rows = lock(&self.rows);
            recorder
                .rows(simulation)
                .map_err(failed)?
                .filter(|row| is_due(row.time()))
                .try_for_each(|row| rows.push(row))?;
            count = rows.len() as f64;
            check_size(count, recorder)
        };
        let goes_on = |simulation: &Simulation| simulation.time() < until && !simulation.is_finished();
        if goes_on(simulation) {
            keep(simulation, &|time| time == start)?;
        }
        while goes_on(simulation) {
            // Unless the end lies inside it, this is a whole cycle.
            let is_whole = until >= Time::FOREVER || clock.cycle_end(simulation.time()) <= until;
            if is_whole { simulation.cycle().map(drop) } else { simulation.advance_to(until) }.map_err(failed)?;
            let (now, polled) = (simulation.time(), poll());
            let is_last = polled.is_err() || !goes_on(simulation);
            keep(simulation, &|time| time < now || !is_last)?;
            polled?;
        }
        *brief_span = (began.elapsed() < BRIEF).then(|| simulation.time() - start);
        Ok(())
    }

    fn sample(&self, active: &mut Active, times: &[Time], poll: Poll<'_>) -> PyResult<()> {
        let Active { simulation, recorder, .. } = active;
        for &time in times {
            let clock = simulation.clock();
            while simulation.time() != time && !simulation.is_finished() {
                simulation.advance_to(clock.cycle_end(simulation.time()).min(time)).map_err(failed)?;
                poll()?;
            }
            let mut rows = recorder.last_rows(simulation).map_err(failed)?.filter(|row| row.time() == time);
            rows.try_for_each(|row| lock(&self.rows).push(row))?;
        }
        Ok(())
    }
}

impl Run {
    pub(crate) fn new(simulation: Simulation, calls: Arc<Calls>) -> Self {
        let (headings, recorder) = (headings(&simulation), Recorder::new(&simulation));
        let (rows, active) = (Rows::new(&headings).into(), Active { simulation, recorder, brief_span: None }.into());
        Self(Arc::new(Shared {
            active,
            is_advancing: false.into(),
            rows,
            calls,
            headings,
            process: std::process::id(),
        }))
    }

    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Simulation) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        worker::here(py, &self.0.calls, || work(&mut self.0.active()?.simulation).map_err(failed))
    }

    fn find(&self, name: &str) -> PyResult<(Handle, Type)> {
        let simulation = &self.0.active()?.simulation;
        let handle = simulation.handle::<Value>(name).map_err(failed)?;
        Ok((handle, simulation.describe(handle).map_err(failed)?.1.ty().clone()))
    }

    fn instant(&self, seconds: f64) -> PyResult<Time> {
        let (asked, clock) = (time(seconds)?, self.0.active()?.simulation.clock());
        if asked >= Time::FOREVER {
            return Ok(asked);
        }
        let slack = ROUNDING * clock.step().length().as_secs_f64().min(1e-3) + 4.0 * f64::EPSILON * seconds.abs();
        let edge = clock.cycle_end(asked.after(-slack));
        Ok(if (edge - asked).as_secs_f64().abs() <= slack { edge } else { asked })
    }
}

/// A fork's copy must not end the FMUs or remove the folders that its parent still uses.
impl Drop for Run {
    fn drop(&mut self) {
        if self.0.process != std::process::id() {
            std::mem::forget(self.0.clone());
        }
    }
}

#[pymethods]
impl Run {
    #[getter]
    fn headings(&self) -> Vec<Heading> {
        self.0.headings.clone()
    }

    #[getter]
    fn has_python_agents(&self) -> bool {
        self.0.calls.has_agents()
    }

    #[getter]
    fn time(&self) -> PyResult<f64> {
        Ok(self.0.active()?.simulation.time().as_secs_f64())
    }

    #[getter]
    fn is_finished(&self) -> PyResult<bool> {
        Ok(self.0.active()?.simulation.is_finished())
    }

    #[getter]
    fn cycle_end(&self) -> PyResult<f64> {
        let simulation = &self.0.active()?.simulation;
        Ok(simulation.clock().cycle_end(simulation.time()).as_secs_f64())
    }

    fn actuators(&self) -> PyResult<Vec<Described>> {
        let simulation = &self.0.active()?.simulation;
        let described = simulation.actuators().filter_map(|handle| simulation.describe(handle).ok());
        let ty = |it: &core::Actuator| format!("{}{}", if it.carries_events() { "events of " } else { "" }, it.ty());
        let role = |it: &core::Actuator| format!("{:?}", it.role()).to_lowercase();
        Ok(described.map(|(name, it)| (name.into(), role(it), ty(it), it.unit().map(String::from))).collect())
    }

    fn check_end(&self, may_stop_early: bool) -> PyResult<()> {
        let Active { simulation, recorder, .. } = &*self.0.active()?;
        let clock = simulation.clock();
        let between_rows = clock.record_every().unwrap_or(clock.step()).length().as_secs_f64();
        match clock.stop() {
            _ if may_stop_early => Ok(()),
            Some(stop) => check_size((stop - simulation.time()).as_secs_f64() / between_rows, recorder),
            None => {
                Err(SpamError::new_err("the scene has no stop; say like `set={\"clock.stop\": 10}`, or use `start`"))
            }
        }
    }

    fn settle(&self, py: Python<'_>, check: Option<Py<PyAny>>) -> PyResult<()> {
        let shared = self.0.clone();
        worker::interruptibly(py, &self.0.calls, check, false, move |_| {
            shared.advancing(|active| active.simulation.settle().map_err(failed))
        })
    }

    fn advance(&self, py: Python<'_>, seconds: f64, check: Option<Py<PyAny>>) -> PyResult<()> {
        let (shared, until) = (self.0.clone(), self.instant(seconds)?);
        let is_brief = {
            let active = self.0.active()?;
            active.brief_span.is_some_and(|span| until - active.simulation.time() <= span * 2)
        };
        worker::interruptibly(py, &self.0.calls, check, is_brief, move |poll| {
            shared.advancing(|active| shared.advance(active, until, poll))
        })
    }

    fn sample(&self, py: Python<'_>, seconds: Vec<f64>, check: Option<Py<PyAny>>) -> PyResult<()> {
        let (shared, times) =
            (self.0.clone(), seconds.into_iter().map(|it| self.instant(it)).collect::<PyResult<Vec<_>>>()?);
        worker::interruptibly(py, &self.0.calls, check, false, move |poll| {
            shared.advancing(|active| shared.sample(active, &times, poll))
        })
    }

    fn keep_present_row(&self, py: Python<'_>) -> PyResult<()> {
        worker::here(py, &self.0.calls, || {
            let Active { simulation, recorder, .. } = &mut *self.0.active()?;
            let now = simulation.time();
            let mut rows = recorder.last_rows(simulation).map_err(failed)?.filter(|row| row.time() == now);
            rows.try_for_each(|row| lock(&self.0.rows).push(row))
        })
    }

    fn take_rows<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let rows = py.detach(|| std::mem::replace(&mut *lock(&self.0.rows), Rows::new(&self.0.headings)));
        rows.into_python(py)
    }

    fn take_warnings(&self, is_at_end: bool) -> Vec<String> {
        let Ok(mut active) = self.0.active() else { return Vec::new() };
        let worst: Vec<_> = active.simulation.loop_warnings().filter(|_| is_at_end).collect();
        let new = active.simulation.take_warnings().filter(|it| !(is_at_end && it.is_about_loop()));
        new.chain(worst).map(|warning| warning.to_string()).collect()
    }

    fn read<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.with(py, |simulation| simulation.get::<Value>(name))?)
    }

    fn events<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Vec<(f64, Bound<'py, PyAny>)>> {
        let (handle, _) = self.find(name)?;
        let events: Vec<_> = self.with(py, |simulation| Ok(simulation.events(handle)?.collect()))?;
        events.iter().map(|event| Ok((event.time.as_secs_f64(), to_python(py, &event.value)?))).collect()
    }

    fn write(&self, py: Python<'_>, name: &str, value: &Bound<'_, PyAny>, overrides: bool) -> PyResult<()> {
        let (handle, ty) = self.find(name)?;
        let (value, writer) =
            (from_python(value, &ty, name)?, if overrides { Outsider::Override } else { Outsider::Application });
        self.with(py, |simulation| simulation.write_as(&writer, handle, value))
    }

    fn release(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        let ((handle, _), writers) = (self.find(name)?, [Outsider::Override, Outsider::Application]);
        self.with(py, |simulation| writers.iter().try_for_each(|writer| simulation.release(writer, handle)))
    }

    fn send(&self, py: Python<'_>, name: &str, value: Option<&Bound<'_, PyAny>>, seconds: Option<f64>) -> PyResult<()> {
        let ((handle, ty), time) = (self.find(name)?, seconds.map(|it| self.instant(it)).transpose()?);
        let value = value.map_or(Ok(ty.sample()), |value| from_python(value, &ty, name))?;
        self.with(py, |simulation| simulation.send(handle, time.unwrap_or(simulation.time()), value))
    }

    fn agent<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.0.active()?.simulation.agent::<PythonAgent>(name).map_err(failed)?.object(py)
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        self.with(py, |simulation| simulation.snapshot().map(|it| Snapshot(it.into())))
    }

    fn restore(&self, py: Python<'_>, snapshot: &Snapshot) -> PyResult<()> {
        self.with(py, |simulation| simulation.restore(&lock(&snapshot.0)))
    }

    fn save(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.with(py, Simulation::save)
    }

    fn load(&self, py: Python<'_>, checkpoint: &[u8]) -> PyResult<()> {
        self.with(py, |simulation| simulation.restore(&simulation.read_checkpoint(checkpoint)?))
    }
}
