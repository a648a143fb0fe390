//! The registry, with the kinds that Python has added.

use std::sync::{Arc, LazyLock};

use pyo3::prelude::*;
use serde::de::IgnoredAny;
use spam_gurn::core::{AgentError, Simulation};
use spam_gurn::{Files, Registry, Report};

use crate::agent::PythonAgent;
use crate::calls::Calls;
use crate::errors::refused;
use crate::literal::{Entries, Literal};

static BUILT_IN: LazyLock<Arc<Registry>> = LazyLock::new(Arc::default);

/// `spamsim.kinds.Kind`.
#[derive(FromPyObject)]
pub(crate) struct Kind {
    name: String,
    about: String,
    /// The parameters that name files, and the other texts.
    paths: Vec<String>,
    texts: Vec<String>,
    /// From a dictionary of parameters to a declaration.
    make: Py<PyAny>,
}

/// For one simulation.
pub(crate) struct Kinds {
    pub(crate) registry: Arc<Registry>,
    pub(crate) calls: Arc<Calls>,
}

impl Kinds {
    pub(crate) fn new(kinds: Vec<Kind>) -> Self {
        let (mut registry, calls) = (BUILT_IN.clone(), Arc::<Calls>::default());
        for kind in kinds {
            let (name, about, calls) = (kind.name.clone(), kind.about.clone(), calls.clone());
            let make = move |_: IgnoredAny, files: &Files<'_>| kind.agent(files, &calls);
            Arc::make_mut(&mut registry).agent_with(name, make).about(about);
        }
        Self { registry, calls }
    }

    /// With the exception that an agent has raised as it was made.
    pub(crate) fn refusal(&self, py: Python<'_>, report: Report) -> PyErr {
        self.calls.take_interrupt().unwrap_or_else(|| {
            let refusal = refused(report);
            refusal.set_cause(py, self.calls.take_first_error());
            refusal
        })
    }

    /// Lets an interrupt end a cycle.
    pub(crate) fn watch(&self, simulation: &mut Simulation) {
        simulation.abort_on(self.calls.abort.clone());
    }
}

impl Kind {
    fn agent(&self, files: &Files<'_>, calls: &Arc<Calls>) -> Result<PythonAgent, AgentError> {
        let parameter = |name: &str| {
            // A text that is meant as one is not a formula of the scene's parameters.
            let text =
                self.texts.iter().chain(&self.paths).any(|it| it == name).then(|| files.field::<String>(name).ok());
            let value = match text.flatten() {
                Some(path) if self.paths.iter().any(|it| it == name) => Literal::Text(locate(&path, files)?),
                Some(text) => Literal::Text(text),
                None => files.field(name)?,
            };
            Ok((name.into(), value))
        };
        let parameters = files.field_names()?.into_iter().map(parameter).collect::<Result<_, AgentError>>()?;
        calls.make(|py| PythonAgent::new(&self.make.bind(py).call1((Entries(parameters),))?, calls.clone()))
    }
}

/// The whole path. What is there becomes a part of the scene's edition, and travels with the scene.
fn locate(path: &str, files: &Files<'_>) -> Result<String, AgentError> {
    let whole = files.path(path);
    if whole.is_dir() {
        files.open(path, |_| Ok((0, ())))?;
    } else if whole.is_file() {
        files.read(path)?;
    }
    Ok(whole.to_string_lossy().into())
}

#[pyfunction]
pub(crate) fn built_in_kinds() -> Vec<&'static str> {
    BUILT_IN.kind_names().collect()
}
