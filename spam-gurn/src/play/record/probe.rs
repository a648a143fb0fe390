//! What can be recorded, and how each is taken from a simulation.

use std::collections::VecDeque;

use spam_agents::Timewarp;
use spam_agents::timewarp::Report;
use spam_core::inspect::{Jumps, Steps};
use spam_core::{Handle, Row, Simulation, Time, Type, Value};

use super::Series;

/// No more components of a vector are recorded, no more writers of a steward, and no more of the latest notes.
const COMPONENTS: usize = 16;
pub(in crate::play) const WRITERS: usize = 32;
const NOTES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::play) enum Subject {
    /// An actuator's components.
    Value(String),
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

/// What a recording holds.
#[derive(Default)]
pub(in crate::play) struct RecordedData {
    pub(in crate::play) series: Vec<Series>,
    /// What the latest events were.
    pub(in crate::play) notes: VecDeque<(f64, Value)>,
}

pub(super) enum Probe {
    Value {
        handle: Handle,
        jumps: Jumps,
        is_unsigned: bool,
        /// Its index among the recorded actuators, and its rows inside the cycle that is about to be taken.
        recorded: Option<usize>,
        rows: Vec<(f64, Value)>,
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
            Subject::Value(name) => {
                let handle = simulation.handle(name).ok()?;
                let is_unsigned = simulation.describe(handle).ok()?.1.is_unsigned();
                let recorded = simulation.recorded().position(|it| it == handle);
                let recorded =
                    recorded.filter(|_| simulation.describe(handle).is_ok_and(|(_, it)| !it.carries_events()));
                Self::Value {
                    handle,
                    jumps: simulation.watch_jumps(handle).ok()?,
                    is_unsigned,
                    recorded,
                    rows: Vec::new(),
                }
            }
            Subject::Writers(name) => Self::Writers(simulation.handle(name).ok()?),
            Subject::Events(name) => Self::Events(simulation.handle(name).ok()?),
            Subject::Steps(agent) => Self::Steps(simulation.watch_steps(agent).ok()?),
        })
    }

    /// Keeps its value of a row that lies inside the cycle that has just ended.
    pub(super) fn note_row(&mut self, row: Row<'_>) {
        if let Self::Value { recorded: Some(index), rows, .. } = self {
            rows.push((row.time().as_secs_f64(), row.values()[*index].clone()));
        }
    }

    /// Adds the cycle that has just ended at `now` seconds.
    pub(super) fn take(&mut self, simulation: &mut Simulation, now: f64, data: &mut RecordedData) {
        match self {
            Self::Value { jumps, rows, is_unsigned, .. } => {
                let mut jump = jumps.last(simulation).map(Time::as_secs_f64);
                for (time, value) in rows.drain(..) {
                    let passed = jump.take_if(|jump| *jump <= time);
                    levels_of(&value, *is_unsigned, |index, level| data.series(index).push(time, level, passed));
                }
                self.levels(simulation, |index, level| data.series(index).push(now, level, jump));
            }
            Self::Writers(_) => self.levels(simulation, |index, level| data.series(index).push(now, level, None)),
            Self::Nothing => {}
            Self::Events(handle) => _ = data.note_events(simulation, *handle),
            Self::Steps(steps) => steps.take(simulation, |end| data.series(0).push(end.as_secs_f64(), 0.0, None)),
            Self::Warps { count, depth } => {
                if count.update(simulation) {
                    let back =
                        depth.and_then(|(depth, cycle)| Some(simulation.peek(depth)?.get::<i64>()? as f64 * cycle));
                    data.series(0).push(now, back.unwrap_or(0.0), None);
                }
            }
            Self::Joins { count, noun, reports } => {
                let is_reported = reports.is_some_and(|reports| data.note_events(simulation, reports));
                if count.update(simulation) && !is_reported {
                    let count = count.seen.as_ref().and_then(Value::get::<i64>).unwrap_or(0);
                    data.note(now, Value::Text(format!("{count} {noun}{}", if count == 1 { "" } else { "s" }).into()));
                }
            }
        }
    }

    /// Brings the instant `now` up to date.
    pub(super) fn amend(&self, simulation: &mut Simulation, now: f64, data: &mut RecordedData) {
        self.levels(simulation, |index, level| data.series(index).amend(now, level));
    }

    fn levels(&self, simulation: &mut Simulation, mut take: impl FnMut(usize, f64)) {
        match *self {
            Self::Value { handle, is_unsigned, .. } => {
                simulation.peek(handle).into_iter().for_each(|value| levels_of(&value, is_unsigned, &mut take));
            }
            Self::Writers(handle) => {
                let (mut index, mut open) = (0, 0);
                for is_open in simulation.open_writers(handle).into_iter().flatten().take(WRITERS) {
                    take(index, is_open.into());
                    (index, open) = (index + 1, open + usize::from(is_open));
                }
                take(index, (open > 1).into());
            }
            _ => {}
        }
    }
}

/// Passes on each component as a number, with its index.
fn levels_of(value: &Value, is_unsigned: bool, mut take: impl FnMut(usize, f64)) {
    match *value {
        Value::Integer(bits) => take(0, if is_unsigned { bits as u64 as f64 } else { bits as f64 }),
        Value::Flag(flag) => take(0, flag.into()),
        _ => value.components().iter().take(COMPONENTS).enumerate().for_each(|(index, &level)| take(index, level)),
    }
}

impl RecordedData {
    /// Whether values of this type give any series.
    pub(in crate::play) fn can_hold(ty: &Type) -> bool {
        !matches!(ty, Type::Text | Type::Pose | Type::Custom(_))
    }

    /// What a note says.
    pub(in crate::play) fn describe_note(note: &Value) -> String {
        match note {
            Value::Text(text) => text.to_string(),
            other => other.get::<Report>().map_or_else(|| other.to_string(), |report| report.to_string()),
        }
    }

    fn series(&mut self, index: usize) -> &mut Series {
        self.series.resize_with(self.series.len().max(index + 1), Series::default);
        &mut self.series[index]
    }

    /// Notes the events of the last cycle. Says whether there were any.
    fn note_events(&mut self, simulation: &mut Simulation, handle: Handle) -> bool {
        let mut has_any = false;
        for event in simulation.events(handle).into_iter().flatten() {
            self.note(event.time.as_secs_f64(), event.value);
            has_any = true;
        }
        has_any
    }

    fn note(&mut self, time: f64, value: Value) {
        self.series(0).push(time, 0.0, None);
        self.notes.drain(..self.notes.len().saturating_sub(NOTES - 1));
        self.notes.push_back((time, value));
    }
}
