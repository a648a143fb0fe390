//! The avatars that a host controls: where they are, who watches them, and what they perceive.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Time, Value};

use super::interest::{Cell, Interest, Topic, cell_of, corners, place_of};
use super::letter::Stay;
use super::process::{Engine, Input, Process};
use super::script::{AvatarId, Kind, Script, Sense};
use super::settings::{Region, Rules};
use crate::network::Name;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pilot {
    pub(super) id: AvatarId,
    pub(super) process: Process,
    pub(super) cell: Option<Cell>,
    /// Its interest group: the directory of its event queue.
    pub(super) watchers: Vec<(Name, Stay)>,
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
    /// Places in that list.
    cells: BTreeMap<Cell, Vec<u32>>,
    /// How many are under each.
    topics: BTreeMap<Topic, usize>,
    /// Those that it has come to have pilots under, or with `false`, ceased to.
    pub(super) new_topics: Vec<(Topic, bool)>,
    pub(super) signals: Vec<Signal>,
}

pub(super) fn blame(script: &Script, avatar: AvatarId, cause: AgentError) -> AgentError {
    AgentError::new(format_args!("avatar `{}`, {cause}", script.name_of(avatar)))
}

impl Pilot {
    pub(super) fn is_within(&self, interest: &Interest, script: &Script) -> bool {
        script.role_of(self.id).is_some_and(|role| interest.covers(role, self.cell))
    }
}

impl Pilots {
    pub(super) fn start(script: &Script, rules: &Rules, engine: &mut Engine) -> Result<Self, AgentError> {
        let (mut pilots, roles) = (Self::default(), || script.roles.iter().filter(|role| rules.is_me(&role.pilot)));
        pilots.all.reserve_exact(roles().map(|role| role.ids.len()).sum());
        for role in roles() {
            role.groups.iter().for_each(|&group| pilots.count(Topic::Group(group), true));
            for id in role.ids.clone() {
                let process = engine.start(script, role, id).map_err(|cause| blame(script, id, cause))?;
                pilots.all.push(Pilot { id, process, cell: None, watchers: Vec::new(), queue: Vec::new() });
                pilots.settle(script, &script.kinds[role.kind], pilots.all.len() - 1, engine);
            }
        }
        Ok(pilots)
    }

    /// Whether those that were saved could be of this cast.
    pub(super) fn fit(&self, script: &Script) -> bool {
        let kind_of = |avatar| script.role_of(avatar).map(|role| &script.kinds[role.kind]);
        let is_sound = |Pilot { id, process, queue, .. }: &Pilot| {
            kind_of(*id).is_some_and(|kind| {
                process.fits(kind) && queue.iter().all(|input| (1..kind.width()).contains(&input.slot))
            })
        };
        self.all.iter().all(is_sound)
            && self.cells.values().flatten().all(|&place| (place as usize) < self.all.len())
            && self.signals.iter().all(|it| kind_of(it.from).is_some_and(|kind| it.pose.len() == kind.pose.len()))
    }

    pub(super) fn place_of(&self, avatar: AvatarId) -> Option<usize> {
        self.all.binary_search_by_key(&avatar, |pilot| pilot.id).ok()
    }

    /// Runs one pilot's frame, with the events in its queue. Says whether it has come into another cell.
    pub(super) fn step(&mut self, script: &Script, place: usize, engine: &mut Engine) -> Result<bool, AgentError> {
        let Pilot { id, process, queue, .. } = &mut self.all[place];
        let kind = script.kind_of(*id);
        engine.step(script, kind, process, std::mem::take(queue).iter()).map_err(|cause| blame(script, *id, cause))?;
        Ok(self.settle(script, kind, place, engine))
    }

    /// Turns the last frame's signals into events, for the pilots whose senses respond.
    pub(super) fn perceive(&mut self, script: &Script, engine: &mut Engine) -> Result<(), AgentError> {
        for mut signal in std::mem::take(&mut self.signals) {
            let (source, other) =
                (script.role_of(signal.from).map_or(0, |role| role.kind), script.kind_of(signal.from));
            let centre = other.position.map(|slot| place_of(&signal.pose[slot - 1])).unwrap_or_default();
            for (number, kind) in script.kinds.iter().enumerate() {
                for sense in kind.senses.iter().filter(|sense| sense.source == (source, signal.signal)) {
                    if signal.is_confirmed.is_some_and(|is_confirmed| is_confirmed != sense.is_confirmed) {
                        continue;
                    }
                    for place in self.near(script, centre, sense.within) {
                        let pilot = &mut self.all[place];
                        if pilot.id != signal.from && script.role_of(pilot.id).is_some_and(|role| role.kind == number) {
                            let sensed = pilot.sense(script, (kind, sense), (centre, &mut signal.pose), engine);
                            sensed.map_err(|cause| blame(script, pilot.id, cause))?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// The places of at least those that are within reach.
    fn near(&self, script: &Script, centre: [f64; 2], reach: Option<f64>) -> Vec<usize> {
        let square = reach.map(|reach| corners(Region::new(centre, reach), script.cell));
        let Some([first, last]) =
            square.filter(|[first, last]| first[0].abs_diff(last[0]) as usize <= self.cells.len())
        else {
            return (0..self.all.len()).collect();
        };
        let cells = (first[0]..=last[0]).flat_map(|x| self.cells.range([x, first[1]]..=[x, last[1]]));
        cells.flat_map(|(_, places)| places).map(|&place| place as usize).collect()
    }

    /// Takes the signals and the cell of a pilot that the engine has just run. Says whether that is a new cell.
    fn settle(&mut self, script: &Script, kind: &Kind, place: usize, engine: &Engine) -> bool {
        let Pilot { id, process, cell, .. } = &mut self.all[place];
        let signal = |&signal| Signal { from: *id, signal, pose: process.pose(kind).into(), is_confirmed: None };
        self.signals.extend(engine.signals.iter().map(signal));
        let new = kind.position.map(|slot| cell_of(place_of(process.slot(slot)), script.cell));
        let (old, Some(new)) = (std::mem::replace(cell, new), new) else { return false };
        if old == Some(new) {
            return false;
        }
        self.cells.entry(new).or_default().push(place as u32);
        self.count(Topic::of(new), true);
        if let Some(old) = old {
            let left = self.cells.entry(old).or_default();
            left.retain(|&other| other as usize != place);
            left.is_empty().then(|| self.cells.remove(&old));
            self.count(Topic::of(old), false);
        }
        true
    }

    fn count(&mut self, topic: Topic, is_added: bool) {
        let count = self.topics.entry(topic).or_default();
        *count = if is_added { *count + 1 } else { *count - 1 };
        match *count {
            0 => (self.topics.remove(&topic), self.new_topics.push((topic, false))).1,
            1 if is_added => self.new_topics.push((topic, true)),
            _ => {}
        }
    }
}

impl Pilot {
    fn sense(
        &mut self,
        script: &Script,
        (kind, sense): (&Kind, &Sense),
        ([x, y], pose): ([f64; 2], &mut [Value]),
        engine: &mut Engine,
    ) -> Result<(), AgentError> {
        let here = kind.position.map(|slot| place_of(self.process.slot(slot))).unwrap_or_default();
        if sense.within.is_some_and(|within| libm::hypot(here[0] - x, here[1] - y) > within) {
            return Ok(());
        }
        // Drones sense nothing, so this must leave the pilot's own luck as it is.
        let bench = &mut engine.bench;
        (bench.luck, bench.t, bench.dt) =
            (self.process.spare_luck(sense.slot), Time::ZERO, script.clock.step().length());
        bench.swap(1, &mut self.process.body);
        bench.swap(kind.width(), pose);
        let outcome = bench.holds(&sense.when).and_then(|responds| {
            if responds {
                let noted = bench.compute(&sense.set)?.chain([(sense.slot, Value::Flag(true))]);
                self.queue.extend(noted.map(|(slot, value)| Input { slot, value }));
            }
            Ok(())
        });
        bench.swap(kind.width(), pose);
        bench.swap(1, &mut self.process.body);
        outcome
            .map_err(|cause| AgentError::new(format_args!("in the sense `{}`: {cause}", kind.body.names[sense.slot])))
    }
}
