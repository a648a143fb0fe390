//! The kinds of agent that are made from a file.

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_agents::fmi::{Fmu, FmuFile, Interface, Logging, ParamValue};
use spam_agents::table::{Cells, Decimal, Origin, TableFormat};
use spam_agents::{Interpolation, Nested, Ode, Table, blocks};
use spam_core::{AgentError, Period, Time, Value};

use crate::Files;
use crate::scene::{LookupSettings, param_assignment};

/// A clock that starts this late counts in Unix time, as a table then does.
const UNIX_CLOCK: Time = Time::from_secs(100_000_000);

#[derive(Deserialize)]
pub(super) struct TableSettings {
    file: String,
    curve: Option<Interpolation>,
    decimal: Option<Decimal>,
    #[serde(default)]
    columns: BTreeMap<String, Cells>,
    time: Option<String>,
    time_unit: Option<String>,
    dates: Option<String>,
    origin: Option<Origin>,
    #[serde(default)]
    repeat: bool,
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
    params: BTreeMap<String, Value>,
    #[serde(default)]
    set: Vec<String>,
    #[serde(default)]
    offset: Time,
}

pub(super) fn table(written: TableSettings, files: &Files<'_>) -> Result<Table, AgentError> {
    let (run, path) = (files.run(), files.path(&written.file));
    let mut format = written.decimal.into_iter().fold(TableFormat::default(), TableFormat::decimal);
    format = written.columns.into_iter().fold(format, |format, (name, cells)| format.column(name, cells));
    format = files.named_actuators().into_iter().fold(format, TableFormat::want);
    format = written.time.into_iter().fold(format, TableFormat::time);
    format = written.time_unit.into_iter().fold(format, TableFormat::time_unit);
    format = written.dates.into_iter().fold(format, TableFormat::dates);
    format = written
        .origin
        .or((run.start() >= UNIX_CLOCK).then_some(Origin::Zero))
        .into_iter()
        .fold(format, TableFormat::origin);
    let table = Table::parse(&files.read_lines(&written.file)?, &format)
        .map_err(|error| AgentError::parameter("file", format_args!("{}:{}: {error}", path.display(), error.line())))?;
    let (first, last) = (table.span().start(), table.span().end());
    if (first > run.start() && first >= run.end()) || (last <= run.start() && first < run.start() && !written.repeat) {
        let help = "`origin: First` counts its times from its first row, and `time_unit` says what they are in";
        files.warn(
            format_args!(
                "the rows of {} are from {first} to {last}, all outside the run, so it gives only constants",
                path.display()
            ),
            Some(help.into()),
        );
    }
    let table = table.curve(written.curve.unwrap_or(Interpolation::Linear));
    Ok(if written.repeat { table.repeat() } else { table })
}

pub(super) fn lookup(written: LookupSettings, files: &Files<'_>) -> Result<Ode, AgentError> {
    written.table(files).map(|(table, units)| blocks::lookup(table, &units))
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
    let overrides: Vec<_> =
        written.params.iter().map(|(name, value)| param_assignment(name, value)).chain(written.set).collect();
    Ok(Nested::new(files.part_of_scene(&written.file, &overrides, written.offset)?, written.offset))
}
