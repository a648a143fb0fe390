//! Turning present values, and overrides, into keyframes.

use spam_agents::Keyframes;
use spam_core::{Conversion, Interval, Resolve, Role, Simulation, Time, Value};

use super::catalogue::{find, owner};
use super::recorded_inputs::RecordedInputs;
use crate::inputs::Action;
use crate::scene::edit::{Edit, free_name, source_of};
use crate::syntax::{Item, steps};

/// A recorded drag leaves out the keys that a line through the others meets to this share of its extent.
const TOLERANCE: f64 = 0.005;

/// An override that the next does not follow within so many seconds, nor in the next cycle, was held.
const LONGEST_GAP: f64 = 0.25;

pub(super) struct Key {
    time: Time,
    value: Value,
    is_held: bool,
}

impl Key {
    pub(super) fn present(simulation: &mut Simulation, actuator: &str) -> Option<Self> {
        Some(Self { time: simulation.time(), value: simulation.peek(find(simulation, actuator)?)?, is_held: false })
    }
}

/// From each first override of an actuator to its release.
pub(super) fn windows_of_overrides(take: &RecordedInputs, actuator: &str) -> Vec<Interval> {
    let (mut windows, mut since) = (Vec::new(), None);
    for (time, input) in take.inputs.iter().filter(|(_, input)| input.actuator == actuator) {
        match input.action {
            Action::Override(_) => since = since.or(Some(*time)),
            _ => windows.extend(since.take().map(|since| Interval::new(since, *time))),
        }
    }
    windows.into_iter().chain(since.map(|since| Interval::new(since, Time::FOREVER))).collect()
}

/// As few keys as follow the overrides of an actuator.
pub(super) fn keys_of_overrides(take: &RecordedInputs, actuator: &str, cycle: Time) -> Vec<Key> {
    let mut keys = Vec::<Key>::new();
    for (time, input) in take.inputs.iter().filter(|(_, input)| input.actuator == actuator) {
        let Action::Override(value) = &input.action else { continue };
        keys.pop_if(|last| last.time == *time);
        if let Some(last) = keys.last_mut() {
            last.is_held = *time - last.time > cycle && (*time - last.time).as_secs_f64() > LONGEST_GAP;
        }
        keys.push(Key { time: *time, value: value.clone(), is_held: false });
    }
    let numbers = || keys.iter().flat_map(|key| key.value.components().iter().zip(keys[0].value.components()));
    let extent = numbers().map(|(own, first)| (own - first).abs()).fold(0.0, f64::max);
    let mut is_kept: Vec<_> = keys.iter().map(|key| key.value.components().is_empty()).collect();
    let mut first = 0;
    for stroke in keys.split_inclusive(|key| key.is_held) {
        simplify(stroke, TOLERANCE * extent, &mut is_kept[first..first + stroke.len()]);
        first += stroke.len();
    }
    keys.into_iter().zip(is_kept).filter_map(|(key, is_kept)| is_kept.then_some(key)).collect()
}

/// Ramer, Douglas and Peucker's method.
fn simplify(keys: &[Key], tolerance: f64, is_kept: &mut [bool]) {
    let mut pending = vec![(0, keys.len() - 1)];
    while let Some((first, last)) = pending.pop() {
        (is_kept[first], is_kept[last]) = (true, true);
        let miss = |index: usize| {
            let share = (keys[index].time - keys[first].time).as_secs_f64()
                / (keys[last].time - keys[first].time).as_secs_f64();
            let on_line = keys[first].value.lerp(&keys[last].value, share);
            on_line
                .components()
                .iter()
                .zip(keys[index].value.components())
                .map(|(a, b)| (a - b).abs())
                .fold(0.0, f64::max)
        };
        let worst = (first + 1..last).map(|index| (index, miss(index))).max_by(|a, b| a.1.total_cmp(&b.1));
        pending.extend(
            worst.filter(|&(_, miss)| miss > tolerance).into_iter().flat_map(|(it, _)| [(first, it), (it, last)]),
        );
    }
}

/// The edits that give an actuator these `keys`, in place of those that it has in their span. If no `Keyframes` agent drives it,
/// one is added, which outranks its other writers in the `windows`. `root` is the scene of the `simulation`.
pub(super) fn edits(
    root: &Item,
    simulation: &Simulation,
    actuator: &str,
    keys: &[Key],
    windows: &[Interval],
) -> Result<Vec<Edit>, String> {
    let described = find(simulation, actuator).and_then(|handle| Some((handle, simulation.describe(handle).ok()?.1)));
    let (handle, described) = described.ok_or("there is no such actuator")?;
    let ([first, ..], [.., last]) = (keys, keys) else { return Ok(Vec::new()) };
    if described.carries_events() || matches!(first.value, Value::Custom(_)) {
        return Err(format!("`{actuator}` cannot have keys"));
    }
    let (wanted, is_pose) = (format!("{actuator} keys"), matches!(first.value, Value::Pose(_)));
    let Some((agent, old)) = driver(root, simulation, actuator, is_pose.then_some(&wanted)) else {
        let (name, unit) =
            (free_name(root, &wanted), described.unit().map(|unit| format!("unit: {unit:?}, ")).unwrap_or_default());
        let list = keys.iter().map(|key| format!("\n    {},", written(key, &key.value))).collect::<String>();
        let added = Edit::set(steps!["agents", &*name], format!("Keyframes({unit}keys: [{list}\n])"));
        let explained = simulation.explain(handle).map_err(|cause| cause.to_string())?;
        let has_writers = simulation.open_writers(handle).is_ok_and(|mut writers| writers.next().is_some());
        let is_output = described.role() == Role::Output;
        return match explained.resolver {
            // A pose has no editor, so what makes it now is the only means to make the next one.
            _ if is_pose && (has_writers || is_output) => Ok(vec![added]),
            _ if is_output => Err(format!("`{actuator}` is an output, which no keys can drive")),
            None | Some(Resolve::Priority) => {
                let highest = explained.writers.iter().filter_map(|it| it.priority).fold(0.0, f64::max);
                Ok([added]
                    .into_iter()
                    .chain(links(&name, actuator, windows, has_writers.then_some(highest + 1.0)))
                    .collect())
            }
            Some(_) => {
                Err(format!("the resolver of `{actuator}` would mix keys with its writers, so key one of those"))
            }
        };
    };
    let path = steps![source_of(root, &agent).ok_or("its keys are in another file")?; "keys"];
    let unit = find(simulation, &format!("{agent}.value")).and_then(|it| simulation.describe(it).ok()?.1.unit());
    let conversion = described.unit().zip(unit).and_then(|(from, to)| Conversion::between(from, to).ok());
    let converted = |key: &Key| {
        let mut value = key.value.clone();
        conversion.iter().for_each(|by| value.components_mut().iter_mut().for_each(|it| *it = by.convert(*it)));
        written(key, &value)
    };
    let (from, to) =
        (old.keys().partition_point(|key| key.0 < first.time), old.keys().partition_point(|key| key.0 <= last.time));
    let insert = Edit::Insert { path: path.clone(), index: Some(to), values: keys.iter().map(converted).collect() };
    Ok(vec![insert, Edit::Cut { path, index: from, count: to - from }])
}

/// One from a `Keyframes` agent for each window, and with a `priority` the resolver that goes by it.
fn links(agent: &str, actuator: &str, windows: &[Interval], priority: Option<f64>) -> impl Iterator<Item = Edit> {
    let rank = priority.map(|priority| format!(", priority: {priority}")).unwrap_or_default();
    let link = |window: &Interval| {
        let during = format!(", during: ({}, {})", written_time(window.start()), written_time(window.end()));
        let during = if *window == Interval::ALWAYS { "" } else { &during };
        format!("(from: \"{agent}.value\", to: {actuator:?}{during}{rank})")
    };
    let values = windows.iter().filter(|window| !window.is_empty()).map(link).collect();
    let resolver = priority.map(|_| Edit::set(steps!["stewards", actuator, "resolve"], "Priority"));
    [Edit::Insert { path: steps!["links"], index: None, values }].into_iter().chain(resolver)
}

/// The `Keyframes` agent that has the actuator, that a plain link copies to it, or that was made for it under this `wanted` name.
fn driver<'a>(
    root: &Item,
    simulation: &'a Simulation,
    actuator: &str,
    wanted: Option<&String>,
) -> Option<(String, &'a Keyframes)> {
    let is_plain = |link: &&Item| {
        link.entries().iter().all(|it| matches!(it.name(), Some("from" | "to" | "name" | "weight" | "priority")))
    };
    let links = root.section("links").iter().rev().map(|link| &link.value).filter(is_plain);
    let sources = links
        .filter(|link| link.field("to").and_then(Item::text) == Some(actuator))
        .filter_map(|it| it.field("from")?.text());
    let made = wanted.map(|wanted| free_name(&root.with_fields(|_| false), wanted));
    let mut agents = [actuator].into_iter().chain(sources).map(owner).chain(made.as_deref());
    agents.find_map(|agent| Some((agent.into(), simulation.agent(agent).ok()?)))
}

fn written(Key { time, is_held, .. }: &Key, value: &Value) -> String {
    let curve = if *is_held && value.ty().is_continuous() { ", Step" } else { "" };
    format!("({}, {value}{curve})", written_time(*time))
}

/// It loses no tick. A time with no decimal form is a quoted text, which is short at the usual rates of frames.
fn written_time(time: Time) -> String {
    let seconds = if time == Time::FOREVER { f64::INFINITY } else { time.as_secs_f64() };
    if seconds.is_infinite() || Time::from_secs_f64(seconds) == Ok(time) {
        return seconds.to_string();
    }
    let mut fractions = (2..=1000).map(|rate| format!("{}/{rate}", (seconds * f64::from(rate)).round()));
    let short = fractions.find(|it| it.parse() == Ok(time));
    short.map_or_else(|| serde_json::to_string(&time).expect("a time is written as text"), |text| format!("{text:?}"))
}
