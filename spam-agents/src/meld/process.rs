//! A logical process: an avatar's variables and its active nets, frame by frame (the paper's §3.2).

use std::fmt::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Time, Value};

use super::compiled::{
    ActionId, AvatarId, AvatarSpec, CompiledCast, Interpreter, Kind, LevelMap, Net, PRESENCE, Rng, Transition, splitmix,
};
use crate::network::Frame;
use crate::saved::are_like;

type Result<T = (), E = AgentError> = std::result::Result<T, E>;

/// The state of a pilot or a drone. It does not know its frame's number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Process {
    /// The avatar's variables: slot `n` is at index `n - 1`, since slot 0 is `random`.
    pub(super) body: Box<[Value]>,
    pub(super) rng: Rng,
    /// The level of detail.
    pub(super) level: usize,
    /// The root of the dynamic behaviour tree.
    pub(super) manager: ActiveNet,
}

/// A net that is running.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ActiveNet {
    pub(super) action: ActionId,
    pub(super) node: usize,
    /// How many frames the net has been in `node`.
    pub(super) age: Frame,
    pub(super) locals: Box<[Value]>,
    /// In the order in which they were started.
    pub(super) subs: Vec<ActiveNet>,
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
    pub(super) interpreter: Interpreter,
    /// The signals of the last process that was started or stepped.
    pub(super) signals: Vec<usize>,
}

/// One process while the engine runs it.
struct Execution<'a> {
    compiled: &'a CompiledCast,
    kind: &'a Kind,
    nets: &'a [Net],
    interpreter: &'a mut Interpreter,
    signals: &'a mut Vec<usize>,
}

impl Engine {
    /// An avatar of this role, before its first frame.
    pub(super) fn start(&mut self, compiled: &CompiledCast, spec: &AvatarSpec, avatar: AvatarId) -> Result<Process> {
        let (kind, number) = (&compiled.kinds[spec.kind], avatar - spec.ids.start);
        // An avatar's random numbers do not depend on who else is in the cast.
        let rng = Rng(spec.name.bytes().map(u64::from).chain([number.into()]).fold(splitmix(compiled.seed), mix));
        let manager = ActiveNet::new(kind.manager, &kind.levels[0].nets);
        let mut process = Process { body: kind.body.initial[1..].into(), rng, level: 0, manager };
        self.execute(compiled, kind, &mut process, |execution, manager| {
            execution.interpreter.t = Time::ZERO;
            execution.interpreter.swap(kind.width(), &mut [Value::Real(number.into())]);
            execution.interpreter.set(&spec.set)?;
            execution.enter(manager, manager.node)
        })?;
        self.signals.extend(kind.is_neighbour.then_some(PRESENCE));
        Ok(process)
    }

    /// One frame, with its events.
    pub(super) fn step<'a>(
        &mut self,
        compiled: &CompiledCast,
        kind: &Kind,
        process: &mut Process,
        events: impl Iterator<Item = &'a Input>,
    ) -> Result {
        events.for_each(|Input { slot, value }| process.body[slot - 1].clone_from(value));
        self.execute(compiled, kind, process, |execution, manager| execution.step(manager).map(drop))?;
        kind.pulses.clone().for_each(|slot| process.body[slot - 1].clone_from(&kind.body.initial[slot]));
        kind.figure.iter().for_each(|figure| figure.advance(&mut process.body, self.interpreter.dt.as_secs_f64()));
        self.signals.extend(kind.is_neighbour.then_some(PRESENCE));
        Ok(())
    }

    /// Goes from full detail to a coarser level, or back.
    pub(super) fn switch(
        &mut self,
        compiled: &CompiledCast,
        kind: &Kind,
        process: &mut Process,
        level: usize,
    ) -> Result {
        let (level_maps, direction) = (&kind.levels[level.max(process.level)].level_maps, usize::from(level == 0));
        self.execute(compiled, kind, process, |execution, manager| {
            execution.map_level(manager, level_maps, direction)
        })?;
        process.level = level;
        Ok(())
    }

    fn execute(
        &mut self,
        compiled: &CompiledCast,
        kind: &Kind,
        process: &mut Process,
        work: impl FnOnce(&mut Execution<'_>, &mut ActiveNet) -> Result,
    ) -> Result {
        let Self { interpreter, signals } = self;
        signals.clear();
        (interpreter.rng, interpreter.dt) = (process.rng, compiled.clock.step().length());
        interpreter.swap(1, &mut process.body);
        let nets = &kind.levels[process.level].nets;
        let outcome = work(&mut Execution { compiled, kind, nets, interpreter, signals }, &mut process.manager);
        interpreter.swap(1, &mut process.body);
        process.rng = interpreter.rng;
        outcome
    }
}

impl Execution<'_> {
    /// Runs one frame of a net and of its sub-nets. Returns whether the net goes on.
    fn step(&mut self, active: &mut ActiveNet) -> Result<bool> {
        let net = &self.nets[active.action];
        if let Some(to) = self.monitor(active)? {
            active.subs.retain(|sub| !net.nodes[active.node].wait.contains(&sub.action));
            self.enter(active, to)?;
        }
        let node = &net.nodes[active.node];
        active.age += 1;
        if !node.each.0.is_empty() {
            self.within(active, |interpreter| interpreter.set(&node.each))?;
        }
        let mut index = 0;
        while let Some(sub) = active.subs.get_mut(index) {
            if self.step(sub)? { index += 1 } else { drop(active.subs.remove(index)) }
        }
        // A number of seconds that is a whole number of frames but for rounding is that number.
        let elapsed = (active.age as f64 + 1e-9) * self.interpreter.dt.as_secs_f64();
        let is_early = |(slot, ..): &(usize, _, _)| {
            active.locals[slot - self.kind.width()].get().is_some_and(|lasts: f64| elapsed < lasts)
        };
        if active.age < node.lasts
            || node.lasts_for.0.iter().any(is_early)
            || active.subs.iter().any(|sub| node.wait.contains(&sub.action))
        {
            return Ok(true);
        }
        let to = match &node.transition {
            Transition::End => return Ok(false),
            Transition::First(branches) if branches.is_empty() => None,
            Transition::First(branches) => self.within(active, |interpreter| {
                branches
                    .iter()
                    .find_map(|(when, to)| interpreter.holds(when).map(|holds| holds.then_some(*to)).transpose())
                    .transpose()
            })?,
            Transition::Chance(branches) => {
                let drawn = if branches.len() > 1 { self.interpreter.rng.draw() } else { 0.0 };
                branches.iter().find(|(sum, _)| drawn < *sum).or(branches.last()).map(|&(_, to)| to)
            }
        };
        to.map_or(Ok(()), |to| self.enter(active, to)).map(|()| true)
    }

    /// Lets the monitors act, and returns the node that a monitor leads to, if any.
    fn monitor(&mut self, active: &mut ActiveNet) -> Result<Option<usize>> {
        let (monitors, node) = (&self.nets[active.action].monitors, active.node);
        if monitors.is_empty() {
            return Ok(None);
        }
        self.within(active, |interpreter| {
            for monitor in monitors.iter().filter(|monitor| monitor.watches(node)) {
                if interpreter.holds(&monitor.when)? {
                    interpreter.set(&monitor.set)?;
                    if monitor.to.is_some() {
                        return Ok(monitor.to);
                    }
                }
            }
            Ok(None)
        })
    }

    fn enter(&mut self, active: &mut ActiveNet, node: usize) -> Result {
        (active.node, active.age) = (node, 0);
        let node = &self.nets[active.action].nodes[node];
        self.within(active, |interpreter| {
            interpreter.set(&node.enter).and_then(|()| interpreter.set(&node.lasts_for))
        })?;
        if let Some((figure, (clip, fade))) = self.kind.figure.as_ref().zip(node.play) {
            figure.play(&mut self.interpreter.slots[1..], clip, fade);
        }
        self.signals.extend(&node.emit);
        active.subs.retain(|sub| !node.stop.contains(&sub.action));
        for &action in &node.start {
            let mut sub = ActiveNet::new(action, self.nets);
            self.enter(&mut sub, self.nets[action].first)?;
            active.subs.retain(|running| running.action != action);
            // There may be a hundred thousand of these lists, nearly all of one net.
            active.subs.reserve_exact(1);
            active.subs.push(sub);
        }
        Ok(())
    }

    /// Maps each net's state to another level: down if `direction` is 0, and up if it is 1.
    fn map_level(&mut self, active: &mut ActiveNet, level_maps: &[Option<[LevelMap; 2]>], direction: usize) -> Result {
        if let Some(level_map) = level_maps[active.action].as_ref().map(|pair| &pair[direction]) {
            let (locals, t) = self.within(active, |interpreter| {
                let locals = interpreter.compute(&level_map.locals)?.map(|(_, value)| value).collect();
                Ok((locals, level_map.t.as_ref().map(|t| interpreter.value(t)).transpose()?))
            })?;
            let frames = |t: Value| (t.components()[0] / self.interpreter.dt.as_secs_f64()).round() as u32;
            active.age = t.map_or(active.age, |t| frames(t).into());
            (active.node, active.locals) = (level_map.nodes[active.node], locals);
        }
        active.subs.iter_mut().try_for_each(|sub| self.map_level(sub, level_maps, direction))
    }

    /// Calls `work` with the net's own variables and time loaded into the interpreter.
    fn within<T>(&mut self, active: &mut ActiveNet, work: impl FnOnce(&mut Interpreter) -> Result<T>) -> Result<T> {
        self.interpreter.t = self.compiled.clock.cycle_start(active.age);
        self.interpreter.swap(self.kind.width(), &mut active.locals);
        let outcome = work(self.interpreter);
        self.interpreter.swap(self.kind.width(), &mut active.locals);
        outcome.map_err(|cause| {
            let (net, node) = (&self.kind.actions[active.action], &self.nets[active.action].nodes[active.node].name);
            AgentError::new(format_args!("at the node `{node}` of `{net}`: {cause}"))
        })
    }
}

impl Process {
    /// Whether a saved process suits this kind.
    pub(super) fn fits(&self, kind: &Kind) -> bool {
        are_like(&self.body, &kind.body.initial[1..])
            && kind.levels.get(self.level).is_some_and(|level| self.manager.fits(&level.nets))
    }

    pub(super) fn slot(&self, slot: usize) -> &Value {
        &self.body[slot - 1]
    }

    pub(super) fn pose(&self, kind: &Kind) -> &[Value] {
        &self.body[..kind.pose.len()]
    }

    /// A separate generator, for draws that the drones do not repeat.
    pub(super) fn side_rng(&self, purpose: usize) -> Rng {
        Rng(mix(self.digest(), purpose as u64))
    }

    /// A hash of the variables, the random generator and the nets' states.
    pub(super) fn digest(&self) -> u64 {
        splitmix(self.manager.digest(digest_of(&self.body, self.rng.0)))
    }

    /// Its dynamic behaviour tree, like `manager:shooting(shoot:aim)`.
    pub(super) fn doing(&self, kind: &Kind) -> String {
        let mut text = String::new();
        self.manager.describe(kind, &kind.levels[self.level].nets, &mut text);
        text
    }
}

impl Input {
    /// Whether the input is for one of `slots`, and has a finite value of that slot's type.
    pub(super) fn fits(&self, kind: &Kind, slots: Range<usize>) -> bool {
        slots.contains(&self.slot) && self.value.is(&kind.body.initial[self.slot].ty()) && self.value.is_finite()
    }
}

impl ActiveNet {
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
        for (index, sub) in self.subs.iter().enumerate() {
            text.push_str(if index == 0 { "(" } else { ", " });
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
