//! Values at given times, and curves between them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use spam_core::sorting::CollectOrdered;
use spam_core::{Agent, AgentError, Curve, Data, Declare, Interval, Mark, Moment, Rotation, Terms, Time, Value};

/// How [`Keyframes`] get from one key to the next. Rotations take the short way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Interpolation {
    /// At constant speed.
    Linear,
    /// Not at all: each key holds until the next.
    Step,
    /// On a cubic spline with no kink, at rest at both ends. Reals and vectors never overshoot a key.
    Smooth,
    /// From rest.
    EaseIn,
    /// Coming to rest.
    EaseOut,
    /// From rest to rest.
    EaseInOut,
}

impl Interpolation {
    /// How much of the way between two values is done at this `fraction` of the time. Between only two, `Smooth` is `EaseInOut`.
    pub fn ease(self, fraction: f64) -> f64 {
        match (self, fraction) {
            (Self::Linear, x) => x,
            (Self::Step, x) => x.floor(),
            (Self::EaseIn, x) => x * x,
            (Self::EaseOut, x) => x * (2.0 - x),
            (Self::EaseInOut | Self::Smooth, x) => x * x * (3.0 - 2.0 * x),
        }
    }
}

/// Gives a curve through its keys in the actuator `value`, and holds outside them.
///
/// It can answer for any time, so its readers never wait. Two keys at one time make a jump.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Written")]
#[must_use]
pub struct Keyframes {
    keys: Arc<[(Time, Value)]>,
    curve: Option<Interpolation>,
    /// By the index of a key that has one, its own curve to the next.
    own_curves: BTreeMap<usize, Interpolation>,
    repeat: bool,
    unit: String,
}

#[derive(Deserialize)]
#[serde(rename = "Keyframes", deny_unknown_fields)]
struct Written {
    keys: Vec<Key>,
    curve: Option<Interpolation>,
    #[serde(default)]
    repeat: bool,
    #[serde(default)]
    unit: String,
}

/// A scene knows by this name that the curve may be left out.
#[derive(Deserialize)]
struct Key(Time, Value, #[serde(default, deserialize_with = "some")] Option<Interpolation>);

fn some<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Interpolation>, D::Error> {
    Interpolation::deserialize(deserializer).map(Some)
}

impl From<Written> for Keyframes {
    fn from(Written { keys, curve, repeat, unit }: Written) -> Self {
        let own_curves = keys.iter().enumerate().filter_map(|(index, key)| Some((index, key.2?))).collect_ordered();
        Self {
            keys: keys.into_iter().map(|Key(time, value, _)| (time, value)).collect(),
            curve,
            own_curves,
            repeat,
            unit,
        }
    }
}

impl Keyframes {
    pub(crate) fn keys_and_unit(&self) -> (&[(Time, Value)], &str) {
        (&self.keys, &self.unit)
    }

    /// In order of time.
    pub fn keys(&self) -> &[(Time, Value)] {
        &self.keys
    }

    /// Chooses the curve from the key with this index to the next, in place of that of all keys.
    pub fn curve_after(mut self, key: usize, curve: Interpolation) -> Self {
        self.own_curves.insert(key, curve);
        self
    }

    /// At least one key, in order of time. Reals, vectors and rotations are joined by straight
    /// lines, and other values step.
    pub fn new<T: Data>(keys: impl IntoIterator<Item = (Time, T)>) -> Self {
        let keys = keys.into_iter().map(|(time, value)| (time, value.to_value())).collect();
        Self { keys, curve: None, own_curves: BTreeMap::new(), repeat: false, unit: String::new() }
    }

    /// Chooses the curve between the keys.
    pub fn curve(self, curve: Interpolation) -> Self {
        Self { curve: Some(curve), ..self }
    }

    /// Starts again from the first key at the time of the last, for ever.
    pub fn repeat(self) -> Self {
        Self { repeat: true, ..self }
    }

    /// Gives the values a unit.
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), ..self }
    }

    /// The curve itself, or its first fault as an error of that parameter.
    pub fn to_curve(&self) -> Result<impl Curve + use<>, AgentError> {
        let (curve, faults) = self.checked();
        let (path, cause) = faults.into_iter().next().unwrap_or_default();
        curve.filter(|_| cause.is_empty()).ok_or_else(|| AgentError::parameter(path, cause))
    }

    /// With keys at the ends of `span` too, which change no value.
    pub(crate) fn held_throughout(self, span: Interval) -> Self {
        let first = self.keys.first().filter(|key| key.0 > span.start()).map(|key| (span.start(), key.1.clone()));
        let last = self.keys.last().filter(|key| key.0 < span.end()).map(|key| (span.end(), key.1.clone()));
        Self { keys: first.into_iter().chain(self.keys.iter().cloned()).chain(last).collect(), ..self }
    }

    /// Two quaternions stand for each rotation. Choosing the one nearer to the previous key keeps the components
    /// continuous.
    fn aligned_keys(&self) -> Arc<[(Time, Value)]> {
        let Some(Value::Rotation(mut last)) = self.keys.first().map(|(_, first)| first.clone()) else {
            return self.keys.clone();
        };
        let align = |(time, key): &(Time, Value)| {
            let next = key.get().unwrap_or(last);
            let is_far = next.wxyz().iter().zip(last.wxyz()).map(|(a, b)| a * b).sum::<f64>() < 0.0;
            last = if is_far { Rotation::from_wxyz(next.wxyz().map(|component| -component)) } else { next };
            (*time, Value::Rotation(last))
        };
        self.keys.iter().map(align).collect()
    }

    fn fault(&self, index: usize) -> Option<String> {
        let ((time, value), (_, first)) = (&self.keys[index], &self.keys[0]);
        let earlier = self.keys[index.saturating_sub(1)].0;
        Some(match () {
            () if *time == Time::FOREVER || *time == -Time::FOREVER => "a key's time must be finite".into(),
            () if *time < earlier => format!("keys must be in order of time, but {time} comes after {earlier}"),
            () if value.ty() != first.ty() => {
                format!("this key is of type {}, and the first of type {}", value.ty(), first.ty())
            }
            () if !value.is_finite() => "a key's value must be finite".into(),
            () => return None,
        })
    }
}

impl Agent for Keyframes {
    fn declare(&self, d: &mut Declare<Self>) {
        d.stateless();
        self.declare_curve("value", d);
    }
}

impl Keyframes {
    /// Declares the curve as an actuator of any agent.
    pub(crate) fn declare_curve<'d, A: 'static>(&self, name: &str, d: &'d mut Declare<A>) -> Option<Terms<'d>> {
        let (curve, faults) = self.checked();
        for (path, cause) in faults {
            d.refuse(path, cause);
        }
        Some(d.curve(name, curve?).unit(&self.unit).about("the curve through the keys"))
    }

    /// The curve, and each bad parameter with the cause.
    fn checked(&self) -> (Option<KeyCurve>, Vec<(String, String)>) {
        let Some((start, first)) = self.keys.first() else {
            return (None, vec![("keys".into(), "there must be at least one key".into())]);
        };
        let fault = |index| Some((format!("keys.{index}"), self.fault(index)?));
        let mut faults: Vec<_> = (0..self.keys.len()).filter_map(fault).take(8).collect();
        // No curve goes through refused keys. The first alone gives the type, so that links to it are still checked.
        let keys = if faults.is_empty() { self.aligned_keys() } else { self.keys[..1].into() };
        let is_continuous = first.ty().is_continuous();
        let curve = self.curve.unwrap_or(if is_continuous { Interpolation::Linear } else { Interpolation::Step });
        let own = self.own_curves.iter().map(|(index, &curve)| (format!("keys.{index}.2"), curve));
        let mut bent = [("curve".into(), curve)].into_iter().chain(own).filter(|(_, it)| *it != Interpolation::Step);
        if let Some((path, _)) = bent.next().filter(|_| !is_continuous) {
            faults.push((path, format!("keys of type {} can only `Step`", first.ty())));
        }
        let period = self.repeat.then(|| self.keys[self.keys.len() - 1].0 - *start);
        if period == Some(Time::ZERO) {
            faults.push(("repeat".into(), "the keys span no time to repeat".into()));
        }
        (Some(KeyCurve { keys, curve, own_curves: self.own_curves.clone(), period }), faults)
    }
}

struct KeyCurve {
    keys: Arc<[(Time, Value)]>,
    curve: Interpolation,
    own_curves: BTreeMap<usize, Interpolation>,
    period: Option<Time>,
}

impl Curve for KeyCurve {
    fn value(&self, moment: Moment) -> Value {
        let moment = moment.shifted(-self.repeated(moment));
        let next = self.keys.partition_point(|&(time, _)| moment.has_reached(time));
        let ((start, from), Some((end, to))) =
            (&self.keys[next.saturating_sub(1)], self.keys.get(next).filter(|_| next > 0))
        else {
            return self.keys[next.saturating_sub(1)].1.clone();
        };
        let x = Interval::new(*start, *end).fraction(moment.time());
        match self.own_curves.get(&(next - 1)).copied().unwrap_or(self.curve) {
            Interpolation::Step => from.clone(),
            Interpolation::Smooth => {
                // De Casteljau's construction needs nothing but `lerp`, so it serves rotations too.
                let third = (*end - *start).as_secs_f64() / 3.0;
                let (leaving, arriving) = (self.handle(next - 1, third), self.handle(next, -third));
                let (a, b, c) = (from.lerp(&leaving, x), leaving.lerp(&arriving, x), arriving.lerp(to, x));
                a.lerp(&b, x).lerp(&b.lerp(&c, x), x)
            }
            eased => from.lerp(to, eased.ease(x)),
        }
    }

    fn next_mark(&self, after: Time) -> Option<(Time, Mark)> {
        let repeated = self.repeated(Moment::at(after));
        let time = repeated + self.keys.get(self.keys.partition_point(|&(time, _)| repeated + time <= after))?.0;
        let jumps = self.value(Moment::before(time)) != self.value(Moment::at(time));
        Some((time, if jumps { Mark::Jump } else { Mark::Corner }))
    }
}

impl KeyCurve {
    /// The length of the repetitions that are over at `moment`.
    fn repeated(&self, moment: Moment) -> Time {
        let start = self.keys[0].0;
        let elapsed = moment.time() - start - if moment.has_reached(moment.time()) { Time::ZERO } else { Time::TICK };
        let rest = self.period.and_then(|period| elapsed.modulo(period));
        rest.filter(|_| moment.has_reached(start)).map_or(Time::ZERO, |rest| elapsed - rest)
    }

    /// Where the tangent at a key leads in this many seconds.
    fn handle(&self, index: usize, seconds: f64) -> Value {
        let (keys, last) = (&self.keys, self.keys.len() - 1);
        // Where repeated keys join up, the first and the last are one key.
        let is_seam = self.period.is_some() && keys[0].1 == keys[last].1 && (index == 0 || index == last);
        let (arrival, departure) = if is_seam { (last, 0) } else { (index, index) };
        let (previous, next) = (&keys[arrival.saturating_sub(1)], &keys[last.min(departure + 1)]);
        let (left, right) = ((keys[arrival].0 - previous.0).as_secs_f64(), (next.0 - keys[departure].0).as_secs_f64());
        let (before, key, after) = (&previous.1, &keys[index].1, &next.1);
        if left == 0.0 || right == 0.0 {
            return key.clone();
        }
        let component = |i: usize| {
            let [before, key, after] = [before, key, after].map(|value| value.components()[i]);
            let (incoming, outgoing) = ((key - before) / left, (after - key) / right);
            // Fritsch and Carlson's bound keeps each piece monotone.
            let bound = if incoming * outgoing > 0.0 { 3.0 * incoming.abs().min(outgoing.abs()) } else { 0.0 };
            key + seconds * ((after - before) / (left + right)).clamp(-bound, bound)
        };
        match key {
            _ if key.ty().is_linear() => {
                let mut handle = key.clone();
                handle.components_mut().iter_mut().enumerate().for_each(|(index, own)| *own = component(index));
                handle
            }
            _ => key.shifted([(after, seconds / (left + right)), (before, -seconds / (left + right))]),
        }
    }
}
