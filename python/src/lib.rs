//! `spamsim._native`: the scene part of Gurn, for the Python package around it. `_native.pyi` describes each call.
//!
//! All that runs a simulation lets go of the GIL first. An agent in Python takes it again for each of its calls.

mod agent;
mod attributes;
mod calls;
mod errors;
mod kinds;
mod linear;
mod literal;
mod page;
mod rows;
mod run;
mod scene;
mod table;
mod values;
mod worker;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;
    use spam_gurn::agents::fmi;
    use spam_gurn::core::Conversion;

    use crate::errors::SpamError;
    use crate::kinds::{Kind, Kinds};
    #[pymodule_export]
    use crate::{
        kinds::built_in_kinds,
        page::Page,
        run::{Run, Snapshot},
        scene::Scene,
        table::read_table,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        fmi::isolate_by_default(true);
        Ok(())
    }

    #[pyfunction]
    fn isolate_fmus(is_isolated: bool) {
        fmi::isolate_by_default(is_isolated);
    }

    #[pyfunction]
    fn prepare_exit(py: Python<'_>) {
        py.detach(crate::calls::end_all);
        fmi::remove_temporary_folders();
    }

    #[pyfunction]
    fn conversion(source: &str, target: &str) -> PyResult<(f64, f64)> {
        let conversion = Conversion::between(source, target).map_err(|cause| SpamError::new_err(cause.to_string()))?;
        Ok(conversion.factor_and_offset().into())
    }

    #[pyfunction]
    fn command(py: Python<'_>, kinds: Vec<Kind>, arguments: Vec<OsString>) -> u8 {
        // The command has a supervisor of its own, which costs nothing for each step.
        fmi::isolate_by_default(false);
        let kinds = Kinds::new(kinds);
        py.detach(|| spam_gurn::hosted_command(&kinds.registry, arguments))
    }
}
