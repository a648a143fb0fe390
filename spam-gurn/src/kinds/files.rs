//! The kinds of agent that are made from a file.

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_agents::fmi::{Fmu, FmuFile, Interface, Logging, ParamValue};
use spam_agents::table::{Cells, Decimal, TableFormat};
use spam_agents::{Interpolation, Nested, Table};
use spam_core::{AgentError, Period, Time};

use crate::Files;

#[derive(Deserialize)]
pub(super) struct TableSettings {
    file: String,
    curve: Option<Interpolation>,
    decimal: Option<Decimal>,
    #[serde(default)]
    columns: BTreeMap<String, Cells>,
}

#[derive(Deserialize)]
pub(super) struct FmuSettings {
    file: String,
    #[serde(default)]
    params: BTreeMap<String, ParamValue>,
    step: Option<Period>,
    tolerance: Option<f64>,
    stop: Option<Time>,
    feedthrough: Option<bool>,
    interface: Option<Interface>,
    rewinds: Option<bool>,
    own_process: Option<bool>,
    #[serde(default)]
    thread_safe: bool,
    #[serde(default)]
    log: Logging,
}

#[derive(Deserialize)]
pub(super) struct NestedSettings {
    file: String,
    #[serde(default)]
    set: Vec<String>,
    #[serde(default)]
    offset: Time,
}

pub(super) fn table(written: TableSettings, files: &Files<'_>) -> Result<Table, AgentError> {
    let format = written.decimal.into_iter().fold(TableFormat::default(), TableFormat::decimal);
    let format = written.columns.into_iter().fold(format, |format, (name, cells)| format.column(name, cells));
    let table = Table::parse(&files.read_lines(&written.file)?, &format).map_err(|error| {
        AgentError::parameter("file", format_args!("{}:{}: {error}", files.path(&written.file).display(), error.line()))
    })?;
    Ok(table.curve(written.curve.unwrap_or(Interpolation::Linear)))
}

pub(super) fn fmu(written: FmuSettings, files: &Files<'_>) -> Result<Fmu, AgentError> {
    let file = files.open(&written.file, |path| Ok(FmuFile::open(path).map(|file| (file.digest(), file))?))?;
    let chosen = written.interface.map(|interface| file.with_interface(interface));
    let file = chosen.unwrap_or(Ok(file)).map_err(|cause| AgentError::parameter("interface", cause))?;
    let mut fmu = Fmu::new(file).logging(written.log).feedthrough(written.feedthrough.unwrap_or(true));
    fmu = fmu.rewinds(written.rewinds.unwrap_or(true)).thread_safe(written.thread_safe);
    fmu = written.own_process.into_iter().fold(fmu, Fmu::own_process);
    fmu = written.params.into_iter().fold(fmu, |fmu, (name, value)| fmu.param(name, value));
    fmu = written.step.into_iter().fold(fmu, Fmu::step);
    fmu = written.tolerance.into_iter().fold(fmu, Fmu::tolerance);
    Ok(written.stop.into_iter().fold(fmu, Fmu::stop))
}

pub(super) fn scene(written: NestedSettings, files: &Files<'_>) -> Result<Nested, AgentError> {
    if !(-Time::FOREVER < written.offset && written.offset < Time::FOREVER) {
        return Err(AgentError::parameter("offset", "an offset must be finite"));
    }
    Ok(Nested::new(files.scene(&written.file, &written.set)?, written.offset))
}
