//! A look-up table as a scene writes it, as an agent or as a parameter.

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_agents::table::{Decimal, parse_lookup};
use spam_core::sorting::CollectOrdered;
use spam_core::{AgentError, LookupTable, Value};

use super::files::Files;

#[derive(Deserialize)]
pub(crate) struct LookupSettings {
    u: Option<Vec<f64>>,
    u1: Option<Vec<f64>>,
    u2: Option<Vec<f64>>,
    y: Option<Value>,
    file: Option<String>,
    decimal: Option<Decimal>,
    #[serde(default)]
    units: BTreeMap<String, String>,
}

impl LookupSettings {
    /// With the units of its actuators.
    pub(crate) fn table(self, files: &Files<'_>) -> Result<(LookupTable, BTreeMap<String, String>), AgentError> {
        let (axes, y) = match self {
            Self { u: Some(u), u1: None, u2: None, y: Some(ref y), file: None, .. } => (vec![u], y),
            Self { u: None, u1: Some(u1), u2: Some(u2), y: Some(ref y), file: None, .. } => (vec![u1, u2], y),
            Self { u: None, u1: None, u2: None, y: None, file: Some(file), decimal, units } => {
                let (table, stated) = parse_lookup(&files.read_lines(&file)?, decimal).map_err(|error| {
                    AgentError::parameter(
                        "file",
                        format_args!("{}:{}: {error}", files.path(&file).display(), error.line()),
                    )
                })?;
                return Ok((table, stated.into_iter().chain(units).collect_ordered()));
            }
            _ => {
                return Err(AgentError::new(
                    "a look-up table needs `u` and `y`, or `u1`, `u2` and `y`, or else a `file`",
                ));
            }
        };
        match (&axes[..], y) {
            ([u], Value::Vector(values)) if u.len() == values.len() => {}
            ([u1, u2], Value::Matrix(values)) if values.shape() == (u1.len(), u2.len()) => {}
            ([u], _) => {
                return Err(AgentError::parameter(
                    "y",
                    format_args!("`y` needs a number for each of the {} in `u`, and is a {}", u.len(), y.ty()),
                ));
            }
            _ => {
                return Err(AgentError::parameter(
                    "y",
                    format_args!(
                        "`y` needs a row for each number in `u1`, and a column for each in `u2`; it is a {}",
                        y.ty()
                    ),
                ));
            }
        }
        Ok((LookupTable::new(axes, y.components().into())?, self.units))
    }
}
