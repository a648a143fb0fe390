//! A parsed scene, which never changes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use spam_gurn::PageOptions;
use spam_gurn::agents::{Interpolation, Keyframes};
use spam_gurn::core::{Graph, Link, Value};

use crate::errors::{failed, refused, warnings};
use crate::kinds::{Kind, Kinds};
use crate::linear::{self, Model, Request};
use crate::page::Page;
use crate::run::Run;
use crate::values::{inferred, time};
use crate::worker;

#[pyclass(frozen, module = "spamsim._native")]
pub(crate) struct Scene(spam_gurn::Scene);

/// `spamsim.frames.Input`.
#[derive(FromPyObject)]
struct Input<'py> {
    actuator: String,
    times: PyReadonlyArray1<'py, f64>,
    values: Samples<'py>,
    unit: String,
    holds: bool,
}

#[derive(FromPyObject)]
enum Samples<'py> {
    Reals(PyReadonlyArray1<'py, f64>),
    Any(Vec<Bound<'py, PyAny>>),
}

impl Input<'_> {
    fn keyframes(&self) -> PyResult<Keyframes> {
        let values: Vec<_> = match &self.values {
            Samples::Reals(reals) => reals.as_array().iter().copied().map(Value::Real).collect(),
            Samples::Any(objects) => objects.iter().map(|it| inferred(it, &self.actuator)).collect::<PyResult<_>>()?,
        };
        let times = self.times.as_array().iter().copied().map(time).collect::<PyResult<Vec<_>>>()?;
        let keys = Keyframes::new(times.into_iter().zip(values)).unit(&self.unit);
        Ok(if self.holds { keys.curve(Interpolation::Step) } else { keys })
    }
}

fn drive(graph: &mut Graph, inputs: Vec<(String, Keyframes)>) {
    for (number, (actuator, keys)) in inputs.into_iter().enumerate() {
        let name = format!("input-{number}-for-{}", actuator.replace(|it: char| !it.is_alphanumeric(), "-"));
        graph.unlink(&actuator);
        graph.mark_auxiliary(&name);
        graph.link(Link::new(format!("{name}.value"), actuator));
        graph.agent(name, keys);
    }
}

#[pymethods]
impl Scene {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| spam_gurn::Scene::open(path).map(Self).map_err(refused))
    }

    #[staticmethod]
    fn parse(py: Python<'_>, name: String, text: String, fmu_agent: Option<String>) -> PyResult<Self> {
        let mut scene = py.detach(|| spam_gurn::Scene::parse(name, text).map_err(refused))?;
        if let Some(agent) = fmu_agent {
            scene.stand_for_fmu(agent);
        }
        Ok(Self(scene))
    }

    #[getter]
    fn fmu_agent(&self) -> Option<&str> {
        self.0.fmu_agent()
    }

    #[getter]
    fn may_stop_early(&self) -> bool {
        self.0.has_stop_condition()
    }

    fn full_name(&self, name: &str) -> String {
        self.0.full_name(name)
    }

    fn set(&self, assignments: Vec<String>) -> PyResult<Self> {
        let mut scene = self.0.clone();
        assignments.iter().try_for_each(|assignment| scene.set(assignment)).map_err(refused).map(|()| Self(scene))
    }

    fn add(&self, parts: &str) -> PyResult<Self> {
        let mut scene = self.0.clone();
        scene.add(parts).map_err(refused).map(|()| Self(scene))
    }

    fn to_ron(&self, moved: HashMap<PathBuf, String>) -> String {
        self.0.to_ron(&|path| moved.get(path).cloned())
    }

    fn files(&self, py: Python<'_>, kinds: Vec<Kind>) -> PyResult<Vec<PathBuf>> {
        let kinds = Kinds::new(kinds);
        worker::here(py, &kinds.calls, || Ok(self.0.files(&kinds.registry)))
    }

    fn check(&self, py: Python<'_>, kinds: Vec<Kind>) -> PyResult<String> {
        let kinds = Kinds::new(kinds);
        let built = worker::here(py, &kinds.calls, || Ok(self.0.build_with(&kinds.registry, |_| {}).map(|it| it.1)))?;
        built.map(|report| report.to_string().trim_end().into()).map_err(|report| kinds.refusal(py, report))
    }

    fn build(
        &self,
        py: Python<'_>,
        kinds: Vec<Kind>,
        inputs: Vec<Input<'_>>,
        threads: usize,
    ) -> PyResult<(Run, Vec<String>)> {
        let inputs = inputs.iter().map(|it| Ok((self.0.full_name(&it.actuator), it.keyframes()?)));
        let (inputs, kinds) = (inputs.collect::<PyResult<_>>()?, Kinds::new(kinds));
        let built = worker::here(py, &kinds.calls, || {
            Ok(self.0.build_to_record(&kinds.registry, |graph| drive(graph, inputs)))
        })?;
        let (mut simulation, report) = built.map_err(|report| kinds.refusal(py, report))?;
        // Agents in Python would only wait for each other's turn with the GIL.
        if threads > 1 && !kinds.calls.has_agents() {
            let origin = Instant::now();
            simulation.set_threads(threads, move || origin.elapsed()).map_err(failed)?;
        }
        kinds.watch(&mut simulation);
        Ok((Run::new(simulation, kinds.calls), warnings(report)))
    }

    fn linearize(&self, py: Python<'_>, kinds: Vec<Kind>, request: Request) -> PyResult<Model> {
        linear::linearize(py, &self.0, &Kinds::new(kinds), request)
    }

    fn play(&self, py: Python<'_>, kinds: Vec<Kind>, port: Option<u16>, paused: bool, speed: f64) -> PyResult<Page> {
        let (kinds, mut options) = (Kinds::new(kinds), PageOptions::default());
        (options.port, options.paused, options.speed) = (port, paused, speed);
        let page = py.detach(|| spam_gurn::Page::open(&self.0, (*kinds.registry).clone(), &options));
        page.map(Page::new).map_err(|report| kinds.refusal(py, report))
    }
}
