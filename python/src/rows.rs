//! A run's rows, gathered column by column so that they become arrays with no copy.

use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use spam_gurn::core::{Cell, Column, Recorder, Row, Simulation, Type, Value};

use crate::values::to_python;

/// 4 GiB of them. An allocation that fails would abort the interpreter.
const MOST_CELLS: usize = 1 << 29;

pub(crate) struct Rows {
    times: Vec<f64>,
    columns: Vec<Cells>,
}

enum Cells {
    Reals(Vec<f64>),
    Wholes(Vec<i64>),
    Others(Vec<Value>),
}

/// A column's name, its unit, and its type as NumPy calls it.
pub(crate) type Heading = (String, Option<String>, &'static str);

pub(crate) fn headings(simulation: &Simulation) -> Vec<Heading> {
    let described = simulation.recorded().filter_map(|handle| simulation.describe(handle).ok());
    let each = described.flat_map(|(name, actuator)| {
        let dtype = match actuator.ty() {
            _ if actuator.carries_events() => "int64",
            Type::Integer if actuator.is_unsigned() => "uint64",
            Type::Integer => "int64",
            Type::Flag => "bool",
            Type::Text | Type::Pose | Type::Custom(_) => "object",
            _ => "float64",
        };
        Column::all(name, actuator).map(move |column| (column.name().into(), column.unit().map(String::from), dtype))
    });
    each.collect()
}

/// Refuses a run whose rows could not be held.
pub(crate) fn check_size(rows: f64, recorder: &Recorder) -> PyResult<()> {
    match rows * (1 + recorder.columns().len()) as f64 {
        cells if cells <= MOST_CELLS as f64 => Ok(()),
        _ => Err(PyMemoryError::new_err(format!(
            "a run can give {MOST_CELLS} cells at most; record fewer actuators, or set `clock.record_every`"
        ))),
    }
}

impl Rows {
    pub(crate) fn new(headings: &[Heading]) -> Self {
        let cells = |(.., dtype): &Heading| match *dtype {
            "float64" => Cells::Reals(Vec::new()),
            "object" => Cells::Others(Vec::new()),
            _ => Cells::Wholes(Vec::new()),
        };
        Self { times: Vec::new(), columns: headings.iter().map(cells).collect() }
    }

    pub(crate) fn len(&self) -> usize {
        self.times.len()
    }

    #[inline]
    pub(crate) fn push(&mut self, row: Row<'_>) -> PyResult<()> {
        if self.times.len() == self.times.capacity() {
            self.grow()?;
        }
        self.times.push(row.time().as_secs_f64());
        let mut columns = self.columns.iter_mut();
        row.cells().for_each(|cell| match (columns.next(), cell) {
            (Some(Cells::Reals(all)), Cell::Real(real)) => all.push(real),
            (Some(Cells::Wholes(all)), Cell::Whole(whole)) => all.push(whole as i64),
            (Some(Cells::Others(all)), Cell::Other(value)) => all.push(value.clone()),
            _ => unreachable!("a column keeps its type"),
        });
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> PyResult<()> {
        let more = self.times.len().max(64);
        let mut each = self.columns.iter_mut().map(|cells| match cells {
            Cells::Reals(all) => all.try_reserve_exact(more),
            Cells::Wholes(all) => all.try_reserve_exact(more),
            Cells::Others(all) => all.try_reserve_exact(more),
        });
        let grown = each.try_for_each(|it| it).and_then(|()| self.times.try_reserve_exact(more));
        grown.map_err(|_| PyMemoryError::new_err("there is no memory for the run's rows"))
    }

    /// The times, and an array for each column. One of texts is a list, in which equal neighbours are one object.
    pub(crate) fn into_python(self, py: Python<'_>) -> PyResult<Vec<Bound<'_, PyAny>>> {
        let column = |cells| match cells {
            Cells::Reals(all) => Ok(all.into_pyarray(py).into_any()),
            Cells::Wholes(all) => Ok(all.into_pyarray(py).into_any()),
            Cells::Others(all) => {
                let mut objects = Vec::with_capacity(all.len());
                for alike in all.chunk_by(|a, b| a == b) {
                    objects.extend(std::iter::repeat_n(to_python(py, &alike[0])?, alike.len()));
                }
                objects.into_bound_py_any(py)
            }
        };
        [Cells::Reals(self.times)].into_iter().chain(self.columns).map(column).collect()
    }
}
