//! The page, while it is served.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

#[pyclass(frozen, module = "spamsim._native")]
pub(crate) struct Page {
    #[pyo3(get)]
    address: String,
    #[pyo3(get)]
    launch_address: String,
    open: Mutex<Option<spam_gurn::Page>>,
}

impl Page {
    pub(crate) fn new(page: spam_gurn::Page) -> Self {
        Self { address: page.address().into(), launch_address: page.launch_address().into(), open: Some(page).into() }
    }
}

#[pymethods]
impl Page {
    /// It waits for the player, whose agents may need the GIL.
    fn close(&self, py: Python<'_>) {
        let page = self.open.lock().unwrap_or_else(PoisonError::into_inner).take();
        py.detach(|| drop(page));
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        Python::try_attach(|py| self.close(py));
    }
}
