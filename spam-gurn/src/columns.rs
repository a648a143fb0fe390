//! A simulation's recorded actuators as columns, one for each component.

use spam_core::{Error, Handle, Simulation, Type, Value};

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

impl Columns {
    pub(crate) fn of(simulation: &Simulation) -> Result<Self, Error> {
        let (handles, mut columns): (Vec<_>, _) = (simulation.recorded().collect(), Vec::new());
        for &handle in &handles {
            let (name, actuator) = simulation.describe(handle)?;
            let suffixes = match actuator.ty() {
                _ if actuator.carries_events() => vec![String::new()],
                Type::Vector(length) => (0..*length).map(|index| format!("[{index}]")).collect(),
                Type::Rotation => [".w", ".x", ".y", ".z"].map(String::from).into(),
                _ => vec![String::new()],
            };
            let unit = actuator.unit().map(String::from);
            columns
                .extend(suffixes.iter().map(|suffix| Column { name: format!("{name}{suffix}"), unit: unit.clone() }));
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
