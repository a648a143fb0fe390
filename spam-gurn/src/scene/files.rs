//! The kinds of agent that are made from a file.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use spam_agents::fmi::{Fmu, FmuFile, Logging, Setting};
use spam_agents::{Cells, Decimal, Interpolation, Nested, Table};
use spam_core::{AnyAgent, Graph, Period, Severity, Simulation, Time};

use super::{Scene, Stamps, text};
use crate::registry::Workshop;
use crate::report::{Remark, Report, Span};
use crate::syntax::{Decoded, Item};
use crate::zenoh;

const DEEPEST: usize = 32;

#[derive(Deserialize)]
pub(crate) struct TableFile {
    file: String,
    curve: Option<Interpolation>,
    decimal: Option<Decimal>,
    #[serde(default)]
    columns: BTreeMap<String, Cells>,
}

#[derive(Deserialize)]
pub(crate) struct FmuSettings {
    file: String,
    #[serde(default)]
    params: BTreeMap<String, Setting>,
    step: Option<Period>,
    tolerance: Option<f64>,
    stop: Option<Time>,
    feedthrough: Option<bool>,
    #[serde(default)]
    log: Logging,
}

#[derive(Deserialize)]
pub(crate) struct SceneFile {
    file: String,
    #[serde(default)]
    set: Vec<String>,
    #[serde(default)]
    offset: Time,
}

/// Decodes an item and makes something of it. A mistake with no place of its own is put at `field`.
pub(crate) fn load<T: DeserializeOwned, A>(
    workshop: &Workshop<'_>,
    item: &Item,
    field: &str,
    make: impl FnOnce(T) -> Result<A, Remark>,
) -> Decoded<A> {
    let Decoded { value, mut mistakes, missing } = workshop.decoder.decode(item);
    let made = value.filter(|_| mistakes.is_empty()).map(make).transpose();
    let value = made.unwrap_or_else(|remark| {
        mistakes.push(if remark.spans.is_empty() { remark.at(item.nearest(field).span) } else { remark });
        None
    });
    Decoded { value, mistakes, missing }
}

pub(crate) fn table(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    load(workshop, item, "file", |written: TableFile| {
        let path = workshop.decoder.path(item.nearest("file").span, &written.file);
        let bytes =
            text::read_bytes(&path).map_err(|report| Remark::error("this table cannot be read").because(report))?;
        let table = Table::parse_as(&bytes, written.decimal, &written.columns)
            .map_err(|error| Remark::error(format_args!("{}:{}: {error}", path.display(), error.line())))?;
        workshop.used.borrow_mut().insert(bytes.into_iter().filter(|&byte| byte != b'\r').collect());
        Ok(table.curve(written.curve.unwrap_or(Interpolation::Linear)).into())
    })
}

pub(crate) fn fmu(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    load(workshop, item, "file", |written: FmuSettings| {
        let file =
            match workshop.fmus.borrow_mut().entry(workshop.decoder.path(item.nearest("file").span, &written.file)) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => {
                    let refuse = |cause| {
                        Remark::error(format_args!("{}: {cause}", new.key().display()))
                            .advise(text::neighbour(new.key()))
                    };
                    Stamps::note(new.key());
                    let file = FmuFile::open(new.key()).map_err(refuse)?;
                    new.insert(file).clone()
                }
            };
        workshop.used.borrow_mut().insert(file.digest().to_le_bytes().into());
        let mut fmu = Fmu::new(file).logging(written.log).feedthrough(written.feedthrough.unwrap_or(true));
        fmu = written.params.into_iter().fold(fmu, |fmu, (name, value)| fmu.param(name, value));
        fmu = written.step.into_iter().fold(fmu, Fmu::step);
        fmu = written.tolerance.into_iter().fold(fmu, Fmu::tolerance);
        Ok(written.stop.into_iter().fold(fmu, Fmu::stop).into())
    })
}

pub(crate) fn scene(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    load(workshop, item, "file", |written: SceneFile| {
        if !(-Time::FOREVER < written.offset && written.offset < Time::FOREVER) {
            return Err(Remark::error("an offset must be finite").at(item.nearest("offset").span));
        }
        let (simulation, _) = inner_scene(workshop, item.nearest("file").span, &written.file, &written.set)?;
        Ok(Nested::new(simulation, written.offset).into())
    })
}

/// Builds the scene in the `file` that is named at `place`, to run inside this one.
/// Also gives its edition: its text and that of the files it uses, less their layout.
pub(super) fn inner_scene(
    workshop: &Workshop<'_>,
    place: Span,
    file: &str,
    assignments: &[String],
) -> Result<(Simulation, Vec<u8>), Remark> {
    let path = workshop.decoder.path(place, file);
    let whole = path.canonicalize().unwrap_or(path.clone());
    if workshop.around.contains(&whole) || workshop.around.len() > DEEPEST {
        let message = format!("{} includes itself, or lies more than {DEEPEST} scenes deep", path.display());
        return Err(Remark::error(message));
    }
    let build = || -> Result<_, Report> {
        let mut inner = Scene::open(&path)?;
        assignments.iter().try_for_each(|assignment| inner.set(assignment))?;
        inner.nest(workshop.around);
        Ok((inner.assemble(workshop.registry, Graph::read_everything)?, inner))
    };
    let ((simulation, used, report), scene) =
        build().map_err(|report| flawed(workshop, "this scene has errors", report))?;
    if zenoh::is_in(&simulation) {
        let message = format!("{} has a `Zenoh` agent, which only the outermost scene can have", path.display());
        return Err(Remark::error(message).at(place));
    }
    pass_on(workshop, place, report);
    let edition: Vec<_> = scene.root.canonical().into_bytes().into_iter().chain(used.into_iter().flatten()).collect();
    workshop.used.borrow_mut().insert(edition.clone());
    Ok((simulation, edition))
}

/// Several hosts of one world find the same errors, which are shown once.
pub(super) fn flawed(workshop: &Workshop<'_>, message: &str, report: Report) -> Remark {
    let is_new = workshop.remarked.borrow_mut().insert(report.to_string());
    if is_new { Remark::error(message).because(report) } else { Remark::error(message) }
}

/// Adds the warnings and notes about the file that is named at `place`.
pub(super) fn pass_on(workshop: &Workshop<'_>, place: Span, report: Report) {
    let severity = [Severity::Warning, Severity::Note].into_iter().find(|&severity| report.count(severity) > 0);
    // Several hosts of one world have the same to say of it.
    if let Some(severity) = severity.filter(|_| workshop.remarked.borrow_mut().insert(report.to_string())) {
        let remark = Remark { severity, ..Remark::error("of the file in here:").at(place).because(report) };
        workshop.remarks.borrow_mut().push(remark);
    }
}
