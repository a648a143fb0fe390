//! A simulation's recorded actuators as columns, one for each component.

use std::borrow::Cow;

use csv::ByteRecord;
use spam_core::{Actuator, Error, Handle, Simulation, Type, Value};

/// What starts a formula in a spreadsheet, in East Asian ones too.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A spreadsheet that splits at semicolons or tabs sees no quotes after a comma, so to it a line break ends a cell too.
const CELL_ENDS: [char; 4] = [';', '\t', '\r', '\n'];

pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) unit: Option<String>,
}

pub(crate) enum Cell<'a> {
    Real(f64),
    /// An integer, or a flag as 0 or 1.
    Whole(i128),
    Text(&'a str),
}

pub(crate) struct Columns {
    pub(crate) columns: Vec<Column>,
    handles: Vec<Handle>,
}

impl Column {
    /// The columns of the actuator that has this full `name`.
    pub(crate) fn all(name: &str, actuator: &Actuator) -> impl Iterator<Item = Self> {
        let suffixes = match actuator.ty() {
            _ if actuator.carries_events() => vec![String::new()],
            Type::Vector(length) => (0..*length).map(|index| format!("[{index}]")).collect(),
            Type::Rotation => [".w", ".x", ".y", ".z"].map(String::from).into(),
            _ => vec![String::new()],
        };
        suffixes
            .into_iter()
            .map(move |it| Self { name: format!("{name}{it}"), unit: actuator.unit().map(String::from) })
    }
}

impl Cell<'_> {
    /// Adds the cell to a row of CSV.
    pub(crate) fn push_to(self, row: &mut ByteRecord) {
        match self {
            Self::Real(real) => {
                let mut buffer = zmij::Buffer::new();
                let digits = buffer.format_finite(real);
                row.push_field(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
            }
            Self::Whole(whole) => row.push_field(itoa::Buffer::new().format(whole).as_bytes()),
            Self::Text(text) => row.push_field(escape_formulas(text).as_bytes()),
        }
    }
}

/// The text in a form that no spreadsheet runs.
/// An apostrophe goes before each formula, wherever a cell may be taken to start.
fn escape_formulas(text: &str) -> Cow<'_, str> {
    let is_formula = |cell: &str| cell.trim_start_matches([' ', '\'', '"']).starts_with(FORMULA_SIGNS);
    let cells = || text.split_inclusive(CELL_ENDS);
    if !cells().any(is_formula) {
        return text.into();
    }
    cells().flat_map(|cell| [if is_formula(cell) { "'" } else { "" }, cell]).collect()
}

impl Columns {
    pub(crate) fn of(simulation: &Simulation) -> Result<Self, Error> {
        let (handles, mut columns): (Vec<_>, _) = (simulation.recorded().collect(), Vec::new());
        for &handle in &handles {
            let (name, actuator) = simulation.describe(handle)?;
            columns.extend(Column::all(name, actuator));
        }
        Ok(Self { columns, handles })
    }

    /// Passes on the cells of the settled instant, in order.
    pub(crate) fn read(&self, simulation: &mut Simulation, mut take: impl FnMut(Cell<'_>)) -> Result<(), Error> {
        for &handle in &self.handles {
            match simulation.read(handle)? {
                Value::Integer(bits) if simulation.describe(handle)?.1.is_unsigned() => {
                    take(Cell::Whole((bits as u64).into()))
                }
                Value::Integer(integer) => take(Cell::Whole(integer.into())),
                Value::Flag(flag) => take(Cell::Whole(flag.into())),
                Value::Text(text) => take(Cell::Text(&text)),
                custom @ Value::Custom(_) => take(Cell::Text(&custom.to_string())),
                reals => reals.components().iter().for_each(|&real| take(Cell::Real(real))),
            }
        }
        Ok(())
    }
}
