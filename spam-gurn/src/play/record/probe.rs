//! What can be recorded, and how each is taken from a simulation.

use spam_agents::Timewarp;
use spam_core::inspect::{Jumps, Steps};
use spam_core::{Handle, Interval, Moment, Simulation, Time, Value};

use super::RecordedData;
use super::course::{Tracer, levels};

/// No more writers of a steward are recorded.
pub(in crate::play) const WRITERS: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::play) enum Subject {
    /// An actuator's components over a window, as finely as its length calls for. An empty one stands for its instant.
    Course(String, Interval),
    /// The same in each row that `spam run` would write.
    Rows(String, Interval),
    /// Whether each of an actuator's writers is open, as 0 or 1, and last whether more than one is.
    Writers(String),
    /// The events of an output.
    Events(String),
    /// Where an agent's steps end.
    Steps(String),
    /// A host's warps, each with the seconds that it went back.
    Warps(String),
    /// Who has joined and left, as a host sees it.
    Joins(String),
}

/// The rows that the last cycle has brought. They have the recorded actuators' values too, if the clock has a grid for rows.
pub(super) type CycleRows = Vec<(Time, Vec<Value>)>;

pub(super) enum Probe {
    Course {
        actuator: Actuator,
        window: Interval,
        /// For the cycles in which its course is not to be had.
        jumps: Jumps,
    },
    Rows {
        actuator: Actuator,
        window: Interval,
        /// Its index among the recorded actuators.
        recorded: Option<usize>,
    },
    Writers(Handle),
    Events(Handle),
    Steps(Steps),
    Warps {
        count: Counter,
        /// For timewarp: the actuator with the last warp's depth in cycles, and the seconds in a cycle.
        depth: Option<(Handle, f64)>,
    },
    Joins {
        count: Counter,
        /// What is counted, such as `peer`.
        noun: &'static str,
        /// For timewarp: the actuator that reports who has joined or left.
        reports: Option<Handle>,
    },
    /// The scene has no such actuator or agent.
    Nothing,
}

#[derive(Clone, Copy)]
pub(super) struct Actuator {
    handle: Handle,
    is_unsigned: bool,
    carries_events: bool,
}

impl Subject {
    pub(super) fn window(&self) -> Interval {
        if let Self::Course(_, window) | Self::Rows(_, window) = self { *window } else { Interval::ALWAYS }
    }
}

impl Actuator {
    fn find(name: &str, simulation: &Simulation) -> Option<Self> {
        let handle = simulation.handle(name).ok()?;
        let described = simulation.describe(handle).ok()?.1;
        Some(Self { handle, is_unsigned: described.is_unsigned(), carries_events: described.carries_events() })
    }
}

/// An actuator that counts something, with the value that it last had.
pub(super) struct Counter {
    handle: Handle,
    seen: Option<Value>,
}

impl Counter {
    /// Reads it again, and says whether it has changed.
    fn update(&mut self, simulation: &mut Simulation) -> bool {
        let before = std::mem::replace(&mut self.seen, simulation.peek(self.handle));
        before != self.seen
    }
}

impl Probe {
    pub(super) fn new(subject: &Subject, simulation: &mut Simulation) -> Self {
        Self::find(subject, simulation).unwrap_or(Self::Nothing)
    }

    fn find(subject: &Subject, simulation: &mut Simulation) -> Option<Self> {
        let mut counter = |host: &str, name: &str| {
            let handle = simulation.handle(&format!("{host}.{name}")).ok()?;
            Some(Counter { handle, seen: simulation.peek(handle) })
        };
        Some(match subject {
            Subject::Warps(host) => {
                let (count, depth) = (counter(host, "warps")?, counter(host, "warp_depth"));
                let cycle = simulation.agent::<Timewarp>(host).ok().map(|it| it.world().clock().step().length());
                Self::Warps { count, depth: depth.zip(cycle).map(|(depth, cycle)| (depth.handle, cycle.as_secs_f64())) }
            }
            Subject::Joins(host) => match counter(host, "reports") {
                Some(reports) => {
                    Self::Joins { count: counter(host, "peers")?, noun: "peer", reports: Some(reports.handle) }
                }
                None => Self::Joins { count: counter(host, "drones")?, noun: "drone", reports: None },
            },
            &Subject::Course(ref name, window) => {
                let actuator = Actuator::find(name, simulation)?;
                Self::Course { actuator, window, jumps: simulation.watch_jumps(actuator.handle).ok()? }
            }
            &Subject::Rows(ref name, window) => {
                let actuator = Actuator::find(name, simulation)?;
                Self::Rows { actuator, window, recorded: simulation.recorded().position(|it| it == actuator.handle) }
            }
            Subject::Writers(name) => Self::Writers(simulation.handle(name).ok()?),
            Subject::Events(name) => Self::Events(simulation.handle(name).ok()?),
            Subject::Steps(agent) => Self::Steps(simulation.watch_steps(agent).ok()?),
        })
    }

    /// The actuator whose course it needs.
    pub(super) fn watched(&self) -> Option<Handle> {
        if let Self::Course { actuator, .. } | Self::Rows { actuator, .. } = self {
            Some(actuator.handle)
        } else {
            None
        }
    }

    /// Adds the cycle that has just ended.
    pub(super) fn take(&mut self, simulation: &mut Simulation, rows: &CycleRows, data: &mut RecordedData) {
        let now = simulation.time().as_secs_f64();
        match self {
            &mut Self::Course { actuator: Actuator { handle, is_unsigned, .. }, window, ref mut jumps } => {
                let (jump, course) = (jumps.last(simulation), simulation.course(handle));
                course
                    .into_iter()
                    .for_each(|course| Tracer { course, is_unsigned, series: &mut data.series }.trace(window));
                let (is_coarse, value) = (course.is_none(), simulation.peek(handle));
                data.is_coarse |= is_coarse;
                for (index, level) in value.iter().flat_map(|value| levels(value, is_unsigned)).enumerate() {
                    jump.iter()
                        .filter(|_| is_coarse)
                        .for_each(|jump| data.series(index).jump(jump.as_secs_f64(), level));
                    data.series(index).trace(now, level);
                }
            }
            Self::Rows { .. } => self.take_rows(simulation, rows, data),
            Self::Writers(handle) => {
                open_writers(simulation, *handle, |index, level| data.series(index).push(now, level))
            }
            Self::Nothing => {}
            Self::Events(handle) => _ = note_events(data, simulation, *handle),
            Self::Steps(steps) => steps.take(simulation, |end| data.series(0).push(end.as_secs_f64(), 0.0)),
            Self::Warps { count, depth } => {
                if count.update(simulation) {
                    let back =
                        depth.and_then(|(depth, cycle)| Some(simulation.peek(depth)?.get::<i64>()? as f64 * cycle));
                    data.series(0).push(now, back.unwrap_or(0.0));
                }
            }
            Self::Joins { count, noun, reports } => {
                let is_reported = reports.is_some_and(|reports| note_events(data, simulation, reports));
                if count.update(simulation) && !is_reported {
                    let count = count.seen.as_ref().and_then(Value::get::<i64>).unwrap_or(0);
                    data.note(now, Value::Text(format!("{count} {noun}{}", if count == 1 { "" } else { "s" }).into()));
                }
            }
        }
    }

    /// Brings the present instant up to date. Of the `rows`, only that of this instant counts.
    pub(super) fn amend(&self, simulation: &mut Simulation, rows: &CycleRows, data: &mut RecordedData) {
        let now = simulation.time().as_secs_f64();
        match *self {
            Self::Course { actuator, .. } => {
                let value = simulation.peek(actuator.handle);
                let all = value.iter().flat_map(|value| levels(value, actuator.is_unsigned));
                all.enumerate().for_each(|(index, level)| data.series(index).amend(now, level));
            }
            // No input changes the count of the events that have been.
            Self::Rows { actuator, .. } if actuator.carries_events && data.rows.iter().next().is_some() => {}
            Self::Rows { .. } => {
                self.take_rows(simulation, &rows[rows.partition_point(|row| row.0 < simulation.time())..], data)
            }
            Self::Writers(handle) => {
                open_writers(simulation, handle, |index, level| data.series(index).amend(now, level))
            }
            _ => {}
        }
    }

    fn take_rows(&self, simulation: &mut Simulation, rows: &[(Time, Vec<Value>)], data: &mut RecordedData) {
        let Self::Rows { actuator, window, recorded } = *self else { return };
        for (time, values) in rows.iter().filter(|(time, _)| (window.start()..=window.end()).contains(time)) {
            let value = match recorded.and_then(|index| values.get(index)) {
                Some(value) => Some(value.clone()),
                None if *time == simulation.time() => simulation.peek(actuator.handle),
                None => simulation.course(actuator.handle).map(|course| course.value(Moment::at(*time))),
            };
            if let Some(value) = value {
                data.rows.set(time.as_secs_f64(), levels(&value, actuator.is_unsigned));
            }
        }
    }
}

/// Passes on for each writer whether it is open, as 0 or 1, and last whether more than one is.
fn open_writers(simulation: &Simulation, handle: Handle, mut take: impl FnMut(usize, f64)) {
    let (mut index, mut open) = (0, 0);
    for is_open in simulation.open_writers(handle).into_iter().flatten().take(WRITERS) {
        take(index, is_open.into());
        (index, open) = (index + 1, open + usize::from(is_open));
    }
    take(index, (open > 1).into());
}

/// Notes the events of the last cycle. Says whether there were any.
fn note_events(data: &mut RecordedData, simulation: &mut Simulation, handle: Handle) -> bool {
    let mut has_any = false;
    for event in simulation.events(handle).into_iter().flatten() {
        data.note(event.time.as_secs_f64(), event.value);
        has_any = true;
    }
    has_any
}
