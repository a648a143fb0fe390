//! The keys of the selected `Keyframes` agent, and the curve through them.

use serde::Serialize;
use spam_agents::Keyframes;
use spam_core::sorting::SharedSort;
use spam_core::{Curve, Moment, Simulation, Time, Value};

use super::sources::Sources;
use crate::play::request::Axis;
use crate::syntax::{Item, PathSegment, Shape, steps};

/// No more components are drawn, and no more keys are in view at once.
const COMPONENTS: usize = 4;
const MOST_KEYS: usize = 500;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::play) struct KeyCurve<'a> {
    /// The seconds at the left edge, and in a pixel.
    from: f64,
    pixel: f64,
    agent: &'a str,
    /// `real` and `vector` have values to drag. Others have only times.
    ty: &'static str,
    /// While the scene has errors, the keys that run may not be those of the text.
    is_editable: bool,
    /// The index of the first of the `keys`. They are those in view, and one more on each side.
    first: usize,
    keys: Vec<Key<'a>>,
    places: Vec<i32>,
    /// By place, and then by component.
    levels: Vec<Vec<f64>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Key<'a> {
    time: f64,
    levels: Vec<f64>,
    /// Its value as it is written, and whether each component is.
    text: &'a str,
    has_components: bool,
    curve: Option<&'a str>,
}

impl<'a> KeyCurve<'a> {
    pub(super) fn of(
        simulation: &'a Simulation,
        sources: Sources<'a>,
        path: &[PathSegment],
        axis: Axis,
    ) -> Option<Self> {
        let written = sources.item(&steps![path; "keys"])?.entries();
        let mut agents = simulation.agents().filter_map(|name| Some((name, simulation.agent::<Keyframes>(name).ok()?)));
        let (agent, keyframes) = agents.find(|(name, _)| sources.of_name(name).as_deref() == Some(path))?;
        let (curve, keys) = (keyframes.to_curve().ok()?, keyframes.keys());
        let first = keys.partition_point(|key| key.0.as_secs_f64() < axis.from).saturating_sub(1);
        let end =
            (keys.partition_point(|key| key.0.as_secs_f64() <= axis.to()) + 1).min(keys.len()).min(first + MOST_KEYS);
        let key = |index: usize| {
            let part = |place: usize| written.get(index)?.value.entries().get(place).map(|entry| &entry.value);
            Key {
                time: keys[index].0.as_secs_f64(),
                levels: levels(&keys[index].1),
                text: part(1)
                    .filter(|_| !matches!(keys[index].1, Value::Pose(_)) || end - first < 50)
                    .map_or("", |it| sources.draft.source(it)),
                has_components: part(1).is_some_and(|it| matches!(it.shape, Shape::Group(_))),
                curve: part(2).and_then(Item::name),
            }
        };
        let pixels = (0..=axis.place(axis.to()) / 30)
            .map(|third| Time::ZERO.after(axis.from + 3.0 * f64::from(third) * axis.pixel()));
        let corners = keys[first..end]
            .iter()
            .map(|key| key.0)
            .filter(|time| (axis.from..=axis.to()).contains(&time.as_secs_f64()));
        let mut moments: Vec<_> =
            corners.flat_map(|time| [Moment::before(time), Moment::at(time)]).chain(pixels.map(Moment::at)).collect();
        moments.shared_sort_by_key(|moment| moment.time());
        Some(Self {
            from: axis.from,
            pixel: axis.pixel(),
            agent,
            ty: match keys[0].1 {
                Value::Real(_) => "real",
                Value::Vector(_) => "vector",
                _ => "other",
            },
            is_editable: !sources.draft.has_errors && written.len() == keys.len(),
            first,
            keys: (first..end).map(key).collect(),
            places: moments.iter().map(|moment| axis.place(moment.time().as_secs_f64())).collect(),
            levels: moments.iter().map(|&moment| levels(&curve.value(moment))).collect(),
        })
    }
}

fn levels(value: &Value) -> Vec<f64> {
    match *value {
        Value::Real(_) | Value::Vector(_) | Value::Rotation(_) => {
            value.components().iter().take(COMPONENTS).copied().collect()
        }
        Value::Flag(flag) => vec![flag.into()],
        Value::Integer(integer) => vec![integer as f64],
        _ => vec![0.0],
    }
}
