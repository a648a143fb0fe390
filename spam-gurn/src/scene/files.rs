//! The kinds of agent that are made from a file.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use spam_agents::{Decimal, Interpolation, Nested, Table};
use spam_core::{AnyAgent, Severity, Time};

use super::{Scene, text};
use crate::registry::Workshop;
use crate::report::{Remark, Report};
use crate::syntax::{Decoded, Item};

const DEEPEST: usize = 32;

#[derive(Deserialize)]
pub(crate) struct TableFile {
    file: String,
    curve: Option<Interpolation>,
    decimal: Option<Decimal>,
}

#[derive(Deserialize)]
pub(crate) struct SceneFile {
    file: String,
    #[serde(default)]
    set: Vec<String>,
    #[serde(default)]
    offset: Time,
}

fn load<T: DeserializeOwned>(
    workshop: &Workshop<'_>,
    item: &Item,
    make: impl FnOnce(T) -> Result<AnyAgent, Remark>,
) -> Decoded<AnyAgent> {
    let Decoded { value, mut mistakes, missing } = workshop.decoder.decode(item);
    let made = value.filter(|_| mistakes.is_empty()).map(make).transpose();
    let value = made.unwrap_or_else(|remark| {
        mistakes.push(remark.at(item.nearest("file").span));
        None
    });
    Decoded { value, mistakes, missing }
}

pub(crate) fn table(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    load(workshop, item, |written: TableFile| {
        let path = workshop.decoder.path(item.nearest("file").span, &written.file);
        let bytes =
            text::read_bytes(&path).map_err(|report| Remark::error("this table cannot be read").because(report))?;
        let table = Table::parse(&bytes, written.decimal)
            .map_err(|error| Remark::error(format_args!("{}:{}: {error}", path.display(), error.line())))?;
        Ok(table.curve(written.curve.unwrap_or(Interpolation::Linear)).into())
    })
}

pub(crate) fn scene(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    load(workshop, item, |written: SceneFile| {
        let place = item.nearest("file").span;
        let path = workshop.decoder.path(place, &written.file);
        let whole = path.canonicalize().unwrap_or(path.clone());
        if workshop.around.contains(&whole) || workshop.around.len() > DEEPEST {
            return Err(Remark::error(format_args!(
                "{} includes itself, or lies more than {DEEPEST} scenes deep",
                path.display()
            )));
        }
        if !(-Time::FOREVER < written.offset && written.offset < Time::FOREVER) {
            return Err(Remark::error("an offset must be finite"));
        }
        let build = || -> Result<_, Report> {
            let mut inner = Scene::open(&path)?;
            written.set.iter().try_for_each(|assignment| inner.set(assignment))?;
            inner.nest(workshop.around);
            inner.check(workshop.registry)
        };
        let (simulation, report) = build().map_err(|report| Remark::error("this scene has errors").because(report))?;
        if let Some(severity) =
            [Severity::Warning, Severity::Note].into_iter().find(|&severity| report.count(severity) > 0)
        {
            workshop
                .remarks
                .borrow_mut()
                .push(Remark { severity, ..Remark::error("of the scene in here:").at(place).because(report) });
        }
        Ok(Nested::new(simulation, written.offset).into())
    })
}
