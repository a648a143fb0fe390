//! SPAM's errors as Python's exceptions.

use pyo3::prelude::*;
use spam_gurn::Report;
use spam_gurn::core::{Error, Severity, Time};

pyo3::import_exception!(spamsim.errors, SpamError);
pyo3::import_exception!(spamsim.errors, SceneError);
pyo3::import_exception!(spamsim.errors, RunError);

/// A report's text, without the word for its severity in front.
fn text_of(report: &Report) -> String {
    let text = report.to_string();
    text.trim_end().trim_start_matches("error: ").trim_start_matches("warning: ").into()
}

/// All its warnings as one, if it has any.
pub(crate) fn warnings(report: Report) -> Vec<String> {
    Vec::from_iter((report.count(Severity::Warning) > 0).then(|| text_of(&report.without_notes())))
}

pub(crate) fn refused(report: Report) -> PyErr {
    SceneError::new_err(text_of(&report))
}

/// An agent's own exception becomes the cause.
pub(crate) fn failed(error: Error) -> PyErr {
    let text = error.to_string();
    let exception = match error.time().map(Time::as_secs_f64) {
        _ if error.parameter_path().is_some() => SceneError::new_err(text),
        Some(time) => RunError::new_err((text, error.agent().map(String::from), time)),
        None => SpamError::new_err(text),
    };
    if let Some(cause) = error.downcast_ref::<PyErr>() {
        Python::attach(|py| exception.set_cause(py, Some(cause.clone_ref(py))));
    }
    exception
}
