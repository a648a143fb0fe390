//! A logical process: an avatar's variables and its active nets, frame by frame (the paper's §3.2).

use std::fmt::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Time, Value};

use super::script::{ActionId, AvatarId, Bench, Bridge, Kind, Luck, Net, Role, Script, Way, stir};
use crate::network::Frame;
use crate::saved::are_like;

type Outcome<T = ()> = Result<T, AgentError>;

/// Pilots and drones are both this. It does not know its frame's number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Process {
    /// By slot, less the first, which is `random`.
    pub(super) body: Box<[Value]>,
    pub(super) luck: Luck,
    /// Of detail.
    pub(super) level: usize,
    /// The root of the dynamic behaviour tree.
    pub(super) manager: Active,
}

/// A net that is running.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Active {
    pub(super) action: ActionId,
    pub(super) node: usize,
    /// The frames that it has been in that node.
    pub(super) age: Frame,
    pub(super) locals: Box<[Value]>,
    /// In the order in which they were started.
    pub(super) subs: Vec<Active>,
}

/// An entry in an avatar's event queue: from the start of a frame, this slot has this value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Input {
    pub(super) slot: usize,
    pub(super) value: Value,
}

/// Runs processes, one at a time.
#[derive(Default)]
pub(super) struct Engine {
    pub(super) bench: Bench,
    /// The signals of the last process that was started or stepped.
    pub(super) signals: Vec<usize>,
}

/// One process on the engine's bench.
struct Turn<'a> {
    script: &'a Script,
    kind: &'a Kind,
    nets: &'a [Net],
    bench: &'a mut Bench,
    signals: &'a mut Vec<usize>,
}

impl Engine {
    /// An avatar of this role, before its first frame.
    pub(super) fn start(&mut self, script: &Script, role: &Role, avatar: AvatarId) -> Outcome<Process> {
        let (kind, number) = (&script.kinds[role.kind], avatar - role.ids.start);
        // An avatar's luck does not depend on who else is in the cast.
        let luck = Luck(role.name.bytes().map(u64::from).chain([number.into()]).fold(stir(script.seed), mix));
        let manager = Active::new(kind.manager, &kind.levels[0].nets);
        let mut process = Process { body: kind.body.firsts[1..].into(), luck, level: 0, manager };
        self.turn(script, kind, &mut process, |turn, manager| {
            turn.bench.t = Time::ZERO;
            turn.bench.swap(kind.width(), &mut [Value::Real(number.into())]);
            turn.bench.set(&role.set)?;
            turn.enter(manager, manager.node)
        })?;
        Ok(process)
    }

    /// One frame, with its events.
    pub(super) fn step<'a>(
        &mut self,
        script: &Script,
        kind: &Kind,
        process: &mut Process,
        events: impl Iterator<Item = &'a Input>,
    ) -> Outcome {
        events.for_each(|Input { slot, value }| process.body[slot - 1].clone_from(value));
        self.turn(script, kind, process, |turn, manager| turn.step(manager).map(drop))?;
        kind.pulses.clone().for_each(|slot| process.body[slot - 1] = Value::Flag(false));
        Ok(())
    }

    /// Goes from full detail to a coarser level, or back.
    pub(super) fn switch(&mut self, script: &Script, kind: &Kind, process: &mut Process, level: usize) -> Outcome {
        let (bridges, way) = (&kind.levels[level.max(process.level)].bridges, usize::from(level == 0));
        self.turn(script, kind, process, |turn, manager| turn.cross(manager, bridges, way))?;
        process.level = level;
        Ok(())
    }

    fn turn(
        &mut self,
        script: &Script,
        kind: &Kind,
        process: &mut Process,
        work: impl FnOnce(&mut Turn<'_>, &mut Active) -> Outcome,
    ) -> Outcome {
        let Self { bench, signals } = self;
        signals.clear();
        (bench.luck, bench.dt) = (process.luck, script.clock.step().length());
        bench.swap(1, &mut process.body);
        let nets = &kind.levels[process.level].nets;
        let outcome = work(&mut Turn { script, kind, nets, bench, signals }, &mut process.manager);
        bench.swap(1, &mut process.body);
        process.luck = bench.luck;
        outcome
    }
}

impl Turn<'_> {
    /// One frame of a net and of all below it. Says whether it goes on.
    fn step(&mut self, active: &mut Active) -> Outcome<bool> {
        let net = &self.nets[active.action];
        if let Some(to) = self.monitor(active)? {
            active.subs.retain(|sub| !net.nodes[active.node].wait.contains(&sub.action));
            self.enter(active, to)?;
        }
        let node = &net.nodes[active.node];
        active.age += 1;
        if !node.each.0.is_empty() {
            self.within(active, |bench| bench.set(&node.each))?;
        }
        let mut place = 0;
        while let Some(sub) = active.subs.get_mut(place) {
            if self.step(sub)? { place += 1 } else { drop(active.subs.remove(place)) }
        }
        if active.age < node.lasts || active.subs.iter().any(|sub| node.wait.contains(&sub.action)) {
            return Ok(true);
        }
        let to = match &node.way {
            Way::End => return Ok(false),
            Way::First(ways) if ways.is_empty() => None,
            Way::First(ways) => self.within(active, |bench| {
                ways.iter()
                    .find_map(|(when, to)| bench.holds(when).map(|holds| holds.then_some(*to)).transpose())
                    .transpose()
            })?,
            Way::Chance(ways) => {
                let luck = if ways.len() > 1 { self.bench.luck.draw() } else { 0.0 };
                ways.iter().find(|(sum, _)| luck < *sum).or(ways.last()).map(|&(_, to)| to)
            }
        };
        to.map_or(Ok(()), |to| self.enter(active, to)).map(|()| true)
    }

    /// Lets the monitors act, and gives the node that one leads to.
    fn monitor(&mut self, active: &mut Active) -> Outcome<Option<usize>> {
        let (monitors, node) = (&self.nets[active.action].monitors, active.node);
        if monitors.is_empty() {
            return Ok(None);
        }
        self.within(active, |bench| {
            for monitor in monitors.iter().filter(|monitor| monitor.watches(node)) {
                if bench.holds(&monitor.when)? {
                    bench.set(&monitor.set)?;
                    if monitor.to.is_some() {
                        return Ok(monitor.to);
                    }
                }
            }
            Ok(None)
        })
    }

    fn enter(&mut self, active: &mut Active, node: usize) -> Outcome {
        (active.node, active.age) = (node, 0);
        let node = &self.nets[active.action].nodes[node];
        self.within(active, |bench| bench.set(&node.enter))?;
        self.signals.extend(&node.emit);
        active.subs.retain(|sub| !node.stop.contains(&sub.action));
        for &action in &node.start {
            let mut sub = Active::new(action, self.nets);
            self.enter(&mut sub, self.nets[action].first)?;
            active.subs.retain(|running| running.action != action);
            // There may be a hundred thousand of these lists, nearly all of one net.
            active.subs.reserve_exact(1);
            active.subs.push(sub);
        }
        Ok(())
    }

    /// Takes each net over its bridge, down or up.
    fn cross(&mut self, active: &mut Active, bridges: &[Option<[Bridge; 2]>], way: usize) -> Outcome {
        if let Some(bridge) = bridges[active.action].as_ref().map(|pair| &pair[way]) {
            let (locals, t) = self.within(active, |bench| {
                let locals = bench.compute(&bridge.locals)?.map(|(_, value)| value).collect();
                Ok((locals, bridge.t.as_ref().map(|t| bench.value(t)).transpose()?))
            })?;
            let frames = |t: Value| (t.components()[0] / self.bench.dt.as_secs_f64()).round() as u32;
            active.age = t.map_or(active.age, |t| frames(t).into());
            (active.node, active.locals) = (bridge.nodes[active.node], locals);
        }
        active.subs.iter_mut().try_for_each(|sub| self.cross(sub, bridges, way))
    }

    /// Does work with a net's own variables and time on the bench.
    fn within<T>(&mut self, active: &mut Active, work: impl FnOnce(&mut Bench) -> Outcome<T>) -> Outcome<T> {
        self.bench.t = self.script.clock.cycle_start(active.age);
        self.bench.swap(self.kind.width(), &mut active.locals);
        let outcome = work(self.bench);
        self.bench.swap(self.kind.width(), &mut active.locals);
        outcome.map_err(|cause| {
            let (net, node) = (&self.kind.actions[active.action], &self.nets[active.action].nodes[active.node].name);
            AgentError::new(format_args!("at the node `{node}` of `{net}`: {cause}"))
        })
    }
}

impl Process {
    /// Whether one that was saved could be of this kind.
    pub(super) fn fits(&self, kind: &Kind) -> bool {
        are_like(&self.body, &kind.body.firsts[1..])
            && kind.levels.get(self.level).is_some_and(|level| self.manager.fits(&level.nets))
    }

    pub(super) fn slot(&self, slot: usize) -> &Value {
        &self.body[slot - 1]
    }

    pub(super) fn pose(&self, kind: &Kind) -> &[Value] {
        &self.body[..kind.pose.len()]
    }

    /// Random numbers for what its drones do not repeat.
    pub(super) fn spare_luck(&self, purpose: usize) -> Luck {
        Luck(mix(self.digest(), purpose as u64))
    }

    /// Of its variables, its luck and its nets' state.
    pub(super) fn digest(&self) -> u64 {
        stir(self.manager.digest(digest_of(&self.body, self.luck.0)))
    }

    /// Its dynamic behaviour tree, like `manager:shooting(shoot:aim)`.
    pub(super) fn doing(&self, kind: &Kind) -> String {
        let mut text = String::new();
        self.manager.describe(kind, &kind.levels[self.level].nets, &mut text);
        text
    }
}

impl Input {
    /// Whether it is for one of these slots, and suits that.
    pub(super) fn fits(&self, kind: &Kind, slots: Range<usize>) -> bool {
        slots.contains(&self.slot) && self.value.is(&kind.body.firsts[self.slot].ty()) && self.value.is_finite()
    }
}

impl Active {
    fn new(action: ActionId, nets: &[Net]) -> Self {
        Self { action, node: nets[action].first, age: 0, locals: nets[action].locals[..].into(), subs: Vec::new() }
    }

    fn fits(&self, nets: &[Net]) -> bool {
        nets.get(self.action).is_some_and(|net| self.node < net.nodes.len() && are_like(&self.locals, &net.locals))
            && self.subs.iter().all(|sub| sub.fits(nets))
    }

    fn digest(&self, sum: u64) -> u64 {
        let words = [self.action as u64, self.node as u64, self.age, self.subs.len() as u64];
        self.subs.iter().fold(digest_of(&self.locals, words.into_iter().fold(sum, mix)), |sum, sub| sub.digest(sum))
    }

    fn describe(&self, kind: &Kind, nets: &[Net], text: &mut String) {
        write!(text, "{}:{}", kind.actions[self.action], nets[self.action].nodes[self.node].name).ok();
        for (place, sub) in self.subs.iter().enumerate() {
            text.push_str(if place == 0 { "(" } else { ", " });
            sub.describe(kind, nets, text);
        }
        text.extend(self.subs.first().map(|_| ')'));
    }
}

fn mix(sum: u64, word: u64) -> u64 {
    let product = (sum ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
    product ^ (product >> 29)
}

fn digest_of(values: &[Value], sum: u64) -> u64 {
    values.iter().fold(sum, |sum, value| match value {
        Value::Integer(integer) => mix(sum, *integer as u64),
        Value::Flag(flag) => mix(sum, u64::from(*flag)),
        _ => value.components().iter().map(|real| real.to_bits()).fold(sum, mix),
    })
}
