//! A CSV file, as a scene's `Table` reads it.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use spam_gurn::agents::Table;
use spam_gurn::agents::table::{Decimal, Origin, TableFormat};
use spam_gurn::core::{Time, Value};

use crate::errors::SpamError;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Settings {
    time: Option<String>,
    time_unit: Option<String>,
    dates: Option<String>,
    has_decimal_comma: Option<bool>,
    counts_from_first: Option<bool>,
}

/// A name, a unit, and the times and the values of its samples.
type Column<'py> = (String, String, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<f64>>);

#[pyfunction]
pub(crate) fn read_table<'py>(
    py: Python<'py>,
    name: &str,
    bytes: &[u8],
    settings: Settings,
) -> PyResult<Vec<Column<'py>>> {
    let decimal = settings.has_decimal_comma.map(|is_so| if is_so { Decimal::Comma } else { Decimal::Point });
    let origin = settings.counts_from_first.map(|is_so| if is_so { Origin::First } else { Origin::Zero });
    let mut format = decimal.into_iter().fold(TableFormat::default(), TableFormat::decimal);
    format = origin.into_iter().fold(format, TableFormat::origin);
    format = settings.time.into_iter().fold(format, TableFormat::time);
    format = settings.time_unit.into_iter().fold(format, TableFormat::time_unit);
    format = settings.dates.into_iter().fold(format, TableFormat::dates);
    let table = py.detach(|| Table::parse(bytes, &format));
    let table = table.map_err(|error| SpamError::new_err(format!("{name}:{}: {error}", error.line())))?;
    let column = |(name, unit, samples): (&str, &str, &[(Time, Value)])| {
        let real = |value: &Value| value.get().unwrap_or(f64::from(*value == Value::Flag(true)));
        let (times, values): (Vec<_>, Vec<_>) =
            samples.iter().map(|(time, value)| (time.as_secs_f64(), real(value))).unzip();
        (name.into(), unit.into(), times.into_pyarray(py), values.into_pyarray(py))
    };
    Ok(table.columns().map(column).collect())
}
