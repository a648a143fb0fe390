//! What can be recorded, and how each is taken from a simulation.

use std::collections::VecDeque;

use spam_agents::Timewarp;
use spam_agents::timewarp::Report;
use spam_core::inspect::{Jumps, Steps};
use spam_core::{Handle, Simulation, Time, Type, Value};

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
pub(in crate::play) struct Tape {
    pub(in crate::play) series: Vec<Series>,
    /// What the latest events were.
    pub(in crate::play) notes: VecDeque<(f64, Value)>,
}

pub(super) enum Tap {
    Value(Handle, Jumps, bool),
    Writers(Handle),
    Events(Handle),
    Steps(Steps),
    /// A count of warps as it was last seen, and for timewarp the depth in cycles of this length.
    Warps((Handle, Option<Value>), Option<(Handle, f64)>),
    /// A count of these things as it was last seen, and for timewarp the reports.
    Joins((Handle, Option<Value>), &'static str, Option<Handle>),
    /// The scene has no such thing.
    Nothing,
}

impl Tap {
    pub(super) fn new(subject: &Subject, simulation: &mut Simulation) -> Self {
        Self::find(subject, simulation).unwrap_or(Self::Nothing)
    }

    fn find(subject: &Subject, simulation: &mut Simulation) -> Option<Self> {
        let mut watch = |host: &str, name: &str| {
            let handle = simulation.handle(&format!("{host}.{name}")).ok()?;
            Some((handle, simulation.peek(handle)))
        };
        Some(match subject {
            Subject::Warps(host) => {
                let (count, depth) = (watch(host, "warps")?, watch(host, "warp_depth"));
                let cycle = simulation.agent::<Timewarp>(host).ok().map(|it| it.world().clock().step().length());
                Self::Warps(count, depth.zip(cycle).map(|((depth, _), cycle)| (depth, cycle.as_secs_f64())))
            }
            Subject::Joins(host) => match watch(host, "reports") {
                Some((reports, _)) => Self::Joins(watch(host, "peers")?, "peer", Some(reports)),
                None => Self::Joins(watch(host, "drones")?, "drone", None),
            },
            Subject::Value(name) => {
                let handle = simulation.handle(name).ok()?;
                let is_unsigned = simulation.describe(handle).ok()?.1.is_unsigned();
                Self::Value(handle, simulation.watch_jumps(handle).ok()?, is_unsigned)
            }
            Subject::Writers(name) => Self::Writers(simulation.handle(name).ok()?),
            Subject::Events(name) => Self::Events(simulation.handle(name).ok()?),
            Subject::Steps(agent) => Self::Steps(simulation.watch_steps(agent).ok()?),
        })
    }

    /// Adds the cycle that has just ended at `now` seconds.
    pub(super) fn take(&mut self, simulation: &mut Simulation, now: f64, tape: &mut Tape) {
        match self {
            Self::Value(_, jumps, _) => {
                let jump = jumps.last(simulation).map(Time::as_secs_f64);
                self.levels(simulation, |index, level| tape.series(index).push(now, level, jump));
            }
            Self::Writers(_) => self.levels(simulation, |index, level| tape.series(index).push(now, level, None)),
            Self::Nothing => {}
            Self::Events(handle) => _ = tape.note_events(simulation, *handle),
            Self::Steps(steps) => steps.take(simulation, |end| tape.series(0).push(end.as_secs_f64(), 0.0, None)),
            Self::Warps((handle, seen), depth) => {
                if std::mem::replace(seen, simulation.peek(*handle)) != *seen {
                    let back =
                        depth.and_then(|(depth, cycle)| Some(simulation.peek(depth)?.get::<i64>()? as f64 * cycle));
                    tape.series(0).push(now, back.unwrap_or(0.0), None);
                }
            }
            Self::Joins((handle, seen), thing, reports) => {
                let is_reported = reports.is_some_and(|reports| tape.note_events(simulation, reports));
                if std::mem::replace(seen, simulation.peek(*handle)) != *seen && !is_reported {
                    let count = seen.as_ref().and_then(Value::get::<i64>).unwrap_or(0);
                    tape.note(now, Value::Text(format!("{count} {thing}{}", if count == 1 { "" } else { "s" }).into()));
                }
            }
        }
    }

    /// Brings the instant `now` up to date.
    pub(super) fn amend(&self, simulation: &mut Simulation, now: f64, tape: &mut Tape) {
        self.levels(simulation, |index, level| tape.series(index).amend(now, level));
    }

    fn levels(&self, simulation: &mut Simulation, mut take: impl FnMut(usize, f64)) {
        match *self {
            Self::Value(handle, _, is_unsigned) => match simulation.peek(handle) {
                Some(Value::Integer(bits)) => take(0, if is_unsigned { bits as u64 as f64 } else { bits as f64 }),
                Some(Value::Flag(flag)) => take(0, flag.into()),
                value => {
                    let components = value.iter().flat_map(Value::components).take(COMPONENTS);
                    components.enumerate().for_each(|(index, &level)| take(index, level));
                }
            },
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

impl Tape {
    /// Whether values of this type give any series.
    pub(in crate::play) fn can_hold(ty: &Type) -> bool {
        !matches!(ty, Type::Text | Type::Custom(_))
    }

    /// What a note says.
    pub(in crate::play) fn words(note: &Value) -> String {
        match note {
            Value::Text(text) => text.to_string(),
            other => other.get::<Report>().map_or_else(|| other.to_string(), |report| report.to_string()),
        }
    }

    fn series(&mut self, index: usize) -> &mut Series {
        self.series.resize_with(self.series.len().max(index + 1), Series::default);
        &mut self.series[index]
    }

    /// Those of the last cycle. Says whether there were any.
    fn note_events(&mut self, simulation: &mut Simulation, handle: Handle) -> bool {
        let events = simulation.events(handle).into_iter().flatten();
        events.map(|event| self.note(event.time.as_secs_f64(), event.value)).count() > 0
    }

    fn note(&mut self, time: f64, value: Value) {
        self.series(0).push(time, 0.0, None);
        self.notes.drain(..self.notes.len().saturating_sub(NOTES - 1));
        self.notes.push_back((time, value));
    }
}
