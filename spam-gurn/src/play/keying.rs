//! Turning present values, and overrides, into keyframes.

use spam_agents::Keyframes;
use spam_core::{Conversion, Resolve, Role, Simulation, Time, Value};

use super::catalogue::{find, owner};
use super::take::Take;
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

/// As few keys as follow the overrides of an actuator.
pub(super) fn keys_of_overrides(take: &Take, actuator: &str, cycle: Time) -> Vec<Key> {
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
/// one is added, which outranks its other writers. `root` is the scene of the `simulation`.
pub(super) fn edits(root: &Item, simulation: &Simulation, actuator: &str, keys: &[Key]) -> Result<Vec<Edit>, String> {
    let described = find(simulation, actuator).and_then(|handle| Some((handle, simulation.describe(handle).ok()?.1)));
    let (handle, described) = described.ok_or("there is no such actuator")?;
    let ([first, ..], [.., last]) = (keys, keys) else { return Ok(Vec::new()) };
    if described.carries_events() || matches!(first.value, Value::Custom(_)) {
        return Err(format!("`{actuator}` cannot have keys"));
    }
    let wanted = format!("{actuator} keys");
    let Some((agent, old)) = driver(root, simulation, actuator, &wanted) else {
        let (name, unit) =
            (free_name(root, &wanted), described.unit().map(|unit| format!("unit: {unit:?}, ")).unwrap_or_default());
        let list = keys.iter().map(|key| format!("\n    {},", written(key, &key.value))).collect::<String>();
        let mut edits = vec![Edit::set(steps!["agents", &*name], format!("Keyframes({unit}keys: [{list}\n])"))];
        let has_writers = simulation.open_writers(handle).is_ok_and(|mut writers| writers.next().is_some());
        // A pose has no editor, so its writers are the only means to make the next one.
        let is_being_posed = has_writers && matches!(first.value, Value::Pose(_));
        if described.role() != Role::Output && !is_being_posed {
            let link = format!("(from: \"{name}.value\", to: {actuator:?})");
            edits.push(Edit::Insert { path: steps!["links"], index: None, values: vec![link] });
            let goes_by_rank =
                simulation.explain(handle).is_ok_and(|it| matches!(it.resolver, None | Some(Resolve::Priority)));
            let resolve = || Edit::Resolve { actuator: actuator.into(), by: "Priority".into() };
            edits.extend((has_writers && goes_by_rank).then(resolve));
        }
        return Ok(edits);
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

/// The `Keyframes` agent that has the actuator, that a plain link copies to it, or that was made for it under this `wanted` name.
fn driver<'a>(
    root: &Item,
    simulation: &'a Simulation,
    actuator: &str,
    wanted: &str,
) -> Option<(String, &'a Keyframes)> {
    let is_plain = |link: &&Item| {
        link.entries().iter().all(|it| matches!(it.name(), Some("from" | "to" | "name" | "weight" | "priority")))
    };
    let links = root.section("links").iter().rev().map(|link| &link.value).filter(is_plain);
    let sources = links
        .filter(|link| link.field("to").and_then(Item::text) == Some(actuator))
        .filter_map(|it| it.field("from")?.text());
    let made = free_name(&root.with_fields(|_| false), wanted);
    let mut agents = [actuator].into_iter().chain(sources).map(owner).chain([&*made]);
    agents.find_map(|agent| Some((agent.into(), simulation.agent(agent).ok()?)))
}

fn written(Key { time, is_held, .. }: &Key, value: &Value) -> String {
    let (seconds, curve) = (time.as_secs_f64(), if *is_held && value.ty().is_continuous() { ", Step" } else { "" });
    match Time::from_secs_f64(seconds) {
        Ok(same) if same == *time => format!("({seconds}, {value}{curve})"),
        _ => format!("({}, {value}{curve})", fraction(*time)),
    }
}

/// A time that has no decimal form, as a quoted text that loses no tick. The usual rates of frames give a short one.
fn fraction(time: Time) -> String {
    let short = (2..=1000)
        .map(|rate| format!("{}/{rate}", (time.as_secs_f64() * f64::from(rate)).round()))
        .find(|it| it.parse() == Ok(time));
    short.map_or_else(|| serde_json::to_string(&time).expect("a time is written as text"), |text| format!("{text:?}"))
}
