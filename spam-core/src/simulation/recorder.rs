//! A run's results as rows.

use super::Simulation;
use super::handle::Handle;
use crate::agent::Actuator;
use crate::error::Error;
use crate::time::Time;
use crate::value::Value;

/// Gives the [recorded](crate::Graph::record) actuators as rows: one for each cycle, or one for each point of the
/// [clock's grid for rows](crate::Clock::recording_every) and one at the run's end. It changes no bit of the run.
///
/// ```
/// use spam_core::{Agent, Clock, Declare, Graph, Period, Recorder, Time};
///
/// struct Dial;
///
/// impl Agent for Dial {
///     fn declare(&self, d: &mut Declare<Self>) {
///         d.variable("level", 3.0);
///     }
/// }
///
/// let mut graph = Graph::new(Clock::new(Period::hertz(1)).until(Time::from_secs(1)).recording_every(Period::hertz(4)));
/// graph.agent("dial", Dial);
/// graph.record("dial.level");
/// let mut simulation = graph.build()?;
/// let (mut recorder, mut times) = (Recorder::new(&simulation), Vec::new());
/// loop {
///     times.extend(recorder.rows(&mut simulation)?.map(|row| row.time().as_secs_f64()));
///     if !simulation.cycle()? {
///         break;
///     }
/// }
/// assert_eq!(times, [0.0, 0.25, 0.5, 0.75, 1.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Recorder {
    columns: Vec<Column>,
    /// By recorded actuator.
    handles: Vec<Handle>,
    is_unsigned: Vec<bool>,
    settled: Vec<Value>,
}

/// One component of a recorded actuator.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    name: String,
    unit: Option<String>,
}

/// The recorded values at one instant. For events, that is their number since the row before.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    time: Time,
    values: &'a [Value],
    is_unsigned: &'a [bool],
}

/// What a row has in one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// A real, or a component of a vector or a rotation.
    Real(f64),
    /// An integer, or a flag as 0 or 1.
    Whole(i128),
    /// A text, a pose, or a value of a user's own type.
    Other(&'a Value),
}

impl Recorder {
    /// For this simulation, and any other that is built from the same graph.
    pub fn new(simulation: &Simulation) -> Self {
        let stewards = || simulation.plan().recorded.iter().map(|&id| &simulation.plan().stewards[id]);
        Self {
            columns: stewards().flat_map(|steward| Column::all(&steward.name, &steward.actuator)).collect(),
            handles: simulation.recorded().collect(),
            is_unsigned: stewards().map(|steward| steward.actuator.is_unsigned()).collect(),
            settled: Vec::new(),
        }
    }

    /// In order, without the time.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The rows that the last cycle has brought, or else the present instant's. Call it at the start, and after each
    /// [cycle](Simulation::cycle) and the writes of its instant.
    pub fn rows<'a>(&'a mut self, simulation: &'a mut Simulation) -> Result<impl Iterator<Item = Row<'a>>, Error> {
        let has_row = simulation.is_finished() || simulation.clock().has_row_at(simulation.time);
        self.read(simulation, has_row)
    }

    /// The same where the caller ends the run, so that the present instant has a row, on the grid or not.
    pub fn last_rows<'a>(&'a mut self, simulation: &'a mut Simulation) -> Result<impl Iterator<Item = Row<'a>>, Error> {
        self.read(simulation, true)
    }

    /// The rows inside the last cycle, and the settled instant's if that `has_row`.
    fn read<'a>(
        &'a mut self,
        simulation: &'a mut Simulation,
        has_row: bool,
    ) -> Result<impl Iterator<Item = Row<'a>> + use<'a>, Error> {
        let time = simulation.time;
        self.settled.clear();
        for &handle in self.handles.iter().filter(|_| has_row) {
            let counts_rows =
                simulation.steward(handle)?.actuator.carries_events() && simulation.clock().record_every().is_some();
            let value = simulation.read(handle)?;
            self.settled.push(if counts_rows {
                Value::Integer(simulation.evaluator.state.signals.stewards[handle.id].extra.events_since_row)
            } else {
                value
            });
        }
        let rows = simulation.evaluator.rows.iter().chain(has_row.then_some((time, &self.settled[..])));
        Ok(rows.map(|(time, values)| Row { time, values, is_unsigned: &self.is_unsigned }))
    }
}

impl Column {
    /// The columns of the `actuator` with this full `name`.
    pub fn all(name: &str, actuator: &Actuator) -> impl Iterator<Item = Self> {
        let suffixes = if actuator.carries_events() { vec![String::new()] } else { actuator.ty().suffixes() };
        suffixes
            .into_iter()
            .map(move |suffix| Self { name: format!("{name}{suffix}"), unit: actuator.unit().map(String::from) })
    }

    /// The actuator's full name, with `[0]` or `.w` for a component.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The actuator's unit.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }
}

impl<'a> Row<'a> {
    /// Its instant.
    pub fn time(&self) -> Time {
        self.time
    }

    /// By recorded actuator.
    pub fn values(&self) -> &'a [Value] {
        self.values
    }

    /// By column.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        self.values.iter().zip(self.is_unsigned).flat_map(|(value, &is_unsigned)| {
            let single = match *value {
                Value::Integer(bits) if is_unsigned => Some(Cell::Whole((bits as u64).into())),
                Value::Integer(integer) => Some(Cell::Whole(integer.into())),
                Value::Flag(flag) => Some(Cell::Whole(flag.into())),
                Value::Text(_) | Value::Pose(_) | Value::Custom(_) => Some(Cell::Other(value)),
                _ => None,
            };
            value
                .components()
                .iter()
                .take(if single.is_some() { 0 } else { usize::MAX })
                .map(|&real| Cell::Real(real))
                .chain(single)
        })
    }
}
