//! The avatars that a host controls: where they are, who watches them, and what they perceive.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spam_core::sorting::SharedSort;
use spam_core::{AgentError, Time, Value};

use super::compiled::{AvatarId, CompiledCast, Kind, Sense};
use super::interest::{Cell, Interest, Topic, cell_of, corners, plane_point};
use super::message::SubscriptionId;
use super::process::{Engine, Input, Process};
use super::settings::{Config, Region};
use crate::network::Name;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pilot {
    pub(super) id: AvatarId,
    pub(super) process: Process,
    pub(super) cell: Option<Cell>,
    /// Its interest group: the directory of its event queue.
    pub(super) watchers: Vec<(Name, SubscriptionId)>,
    /// The events of its next frame.
    pub(super) queue: Vec<Input>,
}

/// A signal of a pilot or a drone, which pilots perceive at the start of the next frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Signal {
    pub(super) from: AvatarId,
    pub(super) signal: usize,
    pub(super) pose: Box<[Value]>,
    /// A drone's comes twice: as predicted, and as confirmed. A pilot's is both at once.
    pub(super) is_confirmed: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pilots {
    /// In order of id.
    pub(super) all: Vec<Pilot>,
    /// By cell: indices into `all`.
    cells: BTreeMap<Cell, Vec<u32>>,
    /// How many pilots are under each topic.
    topics: BTreeMap<Topic, usize>,
    /// Topics that have gained their first pilot (`true`) or lost their last (`false`).
    pub(super) new_topics: Vec<(Topic, bool)>,
    pub(super) signals: Vec<Signal>,
}

pub(super) fn blame(compiled: &CompiledCast, avatar: AvatarId, cause: AgentError) -> AgentError {
    AgentError::new(format_args!("avatar `{}`, {cause}", compiled.name_of(avatar)))
}

impl Pilot {
    pub(super) fn is_within(&self, interest: &Interest, compiled: &CompiledCast) -> bool {
        compiled.spec_of(self.id).is_some_and(|spec| interest.covers(spec, self.cell))
    }
}

impl Pilots {
    pub(super) fn start(compiled: &CompiledCast, config: &Config, engine: &mut Engine) -> Result<Self, AgentError> {
        let (mut pilots, specs) = (Self::default(), || compiled.specs.iter().filter(|spec| config.is_me(&spec.pilot)));
        pilots.all.reserve_exact(specs().map(|spec| spec.ids.len()).sum());
        for spec in specs() {
            spec.groups.iter().for_each(|&group| pilots.count(Topic::Group(group), true));
            for id in spec.ids.clone() {
                let process = engine.start(compiled, spec, id).map_err(|cause| blame(compiled, id, cause))?;
                pilots.all.push(Pilot { id, process, cell: None, watchers: Vec::new(), queue: Vec::new() });
                pilots.record_step(compiled, &compiled.kinds[spec.kind], pilots.all.len() - 1, engine);
            }
        }
        Ok(pilots)
    }

    /// Whether saved pilots suit this cast.
    pub(super) fn fit(&self, compiled: &CompiledCast) -> bool {
        let kind_of = |avatar| compiled.spec_of(avatar).map(|spec| &compiled.kinds[spec.kind]);
        let is_valid = |Pilot { id, process, queue, .. }: &Pilot| {
            kind_of(*id).is_some_and(|kind| {
                process.fits(kind) && queue.iter().all(|input| (1..kind.width()).contains(&input.slot))
            })
        };
        self.all.iter().all(is_valid)
            && self.cells.values().flatten().all(|&index| (index as usize) < self.all.len())
            && self.signals.iter().all(|it| kind_of(it.from).is_some_and(|kind| it.pose.len() == kind.pose.len()))
    }

    pub(super) fn index_of(&self, avatar: AvatarId) -> Option<usize> {
        self.all.binary_search_by_key(&avatar, |pilot| pilot.id).ok()
    }

    /// Runs one pilot's frame, with the events in its queue. Returns whether it has entered another cell.
    pub(super) fn step(
        &mut self,
        compiled: &CompiledCast,
        index: usize,
        engine: &mut Engine,
    ) -> Result<bool, AgentError> {
        let Pilot { id, process, queue, .. } = &mut self.all[index];
        let kind = compiled.kind_of(*id);
        engine
            .step(compiled, kind, process, std::mem::take(queue).iter())
            .map_err(|cause| blame(compiled, *id, cause))?;
        Ok(self.record_step(compiled, kind, index, engine))
    }

    /// Turns the last frame's signals into events, for the pilots whose senses respond.
    pub(super) fn perceive(&mut self, compiled: &CompiledCast, engine: &mut Engine) -> Result<(), AgentError> {
        // The order of a sum, and which `set` is the last, must not depend on who is a pilot here.
        self.signals.shared_sort_by_key(|signal| signal.from);
        for mut signal in std::mem::take(&mut self.signals) {
            let (source, other) =
                (compiled.spec_of(signal.from).map_or(0, |spec| spec.kind), compiled.kind_of(signal.from));
            let centre = other.position.map(|slot| plane_point(&signal.pose[slot - 1])).unwrap_or_default();
            for (number, kind) in compiled.kinds.iter().enumerate() {
                for sense in kind.senses.iter().filter(|sense| sense.source == (source, signal.signal)) {
                    if signal.is_confirmed.is_some_and(|is_confirmed| is_confirmed != sense.is_confirmed) {
                        continue;
                    }
                    for index in self.near(compiled, centre, sense.within) {
                        let pilot = &mut self.all[index];
                        if pilot.id != signal.from && compiled.spec_of(pilot.id).is_some_and(|spec| spec.kind == number)
                        {
                            let sensed = pilot.sense(compiled, kind, sense, centre, &mut signal.pose, engine);
                            sensed.map_err(|cause| blame(compiled, pilot.id, cause))?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// The indices of the pilots within `reach` of `centre`, and perhaps of some further away.
    fn near(&self, compiled: &CompiledCast, centre: [f64; 2], reach: Option<f64>) -> Vec<usize> {
        let square = reach.map(|reach| corners(Region::new(centre, reach), compiled.cell));
        let Some([first, last]) =
            square.filter(|[first, last]| first[0].abs_diff(last[0]) as usize <= self.cells.len())
        else {
            return (0..self.all.len()).collect();
        };
        let cells = (first[0]..=last[0]).flat_map(|x| self.cells.range([x, first[1]]..=[x, last[1]]));
        cells.flat_map(|(_, places)| places).map(|&index| index as usize).collect()
    }

    /// Records the signals and the cell of a pilot that the engine has just run. Returns whether the cell is new.
    fn record_step(&mut self, compiled: &CompiledCast, kind: &Kind, index: usize, engine: &Engine) -> bool {
        let Pilot { id, process, cell, .. } = &mut self.all[index];
        let signal = |&signal| Signal { from: *id, signal, pose: process.pose(kind).into(), is_confirmed: None };
        self.signals.extend(engine.signals.iter().map(signal));
        let new = kind.position.map(|slot| cell_of(plane_point(process.slot(slot)), compiled.cell));
        let (old, Some(new)) = (std::mem::replace(cell, new), new) else { return false };
        if old == Some(new) {
            return false;
        }
        self.cells.entry(new).or_default().push(index as u32);
        self.count(Topic::of(new), true);
        if let Some(old) = old {
            let left = self.cells.entry(old).or_default();
            left.retain(|&other| other as usize != index);
            if left.is_empty() {
                self.cells.remove(&old);
            }
            self.count(Topic::of(old), false);
        }
        true
    }

    fn count(&mut self, topic: Topic, is_added: bool) {
        let count = self.topics.entry(topic).or_default();
        *count = if is_added { *count + 1 } else { *count - 1 };
        match *count {
            0 => {
                self.topics.remove(&topic);
                self.new_topics.push((topic, false));
            }
            1 if is_added => self.new_topics.push((topic, true)),
            _ => {}
        }
    }
}

impl Pilot {
    fn sense(
        &mut self,
        compiled: &CompiledCast,
        kind: &Kind,
        sense: &Sense,
        [x, y]: [f64; 2],
        pose: &mut [Value],
        engine: &mut Engine,
    ) -> Result<(), AgentError> {
        let here = kind.position.map(|slot| plane_point(self.process.slot(slot))).unwrap_or_default();
        if sense.within.is_some_and(|within| libm::hypot(here[0] - x, here[1] - y) > within) {
            return Ok(());
        }
        // Drones do not sense, so sensing must not advance the pilot's own random generator.
        let interpreter = &mut engine.interpreter;
        (interpreter.rng, interpreter.t, interpreter.dt) =
            (self.process.side_rng(sense.slot), Time::ZERO, compiled.clock.step().length());
        interpreter.swap(1, &mut self.process.body);
        interpreter.swap(kind.width(), pose);
        let outcome = interpreter.holds(&sense.when).and_then(|responds| {
            if responds {
                for (slot, value) in interpreter.compute(&sense.set)?.chain([(sense.slot, Value::Flag(true))]) {
                    enqueue(&mut self.queue, Input { slot, value }, Value::clone_from);
                }
                let add = |sum: &mut Value, term: &Value| {
                    sum.components_mut().iter_mut().zip(term.components()).for_each(|(sum, term)| *sum += term)
                };
                interpreter
                    .compute(&sense.sum)?
                    .for_each(|(slot, value)| enqueue(&mut self.queue, Input { slot, value }, add));
            }
            Ok(())
        });
        interpreter.swap(kind.width(), pose);
        interpreter.swap(1, &mut self.process.body);
        outcome
            .map_err(|cause| AgentError::new(format_args!("in the sense `{}`: {cause}", kind.body.names[sense.slot])))
    }
}

/// A variable has one event in a frame, however many signals there were. `merge` takes a further value into that event's.
fn enqueue(queue: &mut Vec<Input>, input: Input, merge: impl Fn(&mut Value, &Value)) {
    match queue.iter_mut().find(|queued| queued.slot == input.slot) {
        Some(queued) => merge(&mut queued.value, &input.value),
        None => queue.push(input),
    }
}
