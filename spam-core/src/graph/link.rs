//! The commonest sub-graph.

use std::fmt;
use std::sync::Arc;

use smol_str::{SmolStr, format_smolstr};

use crate::names::LINK_ARROW;
use crate::time::{Interval, Period, Time};
use crate::transformer::Transformer;

/// Carries one actuator's course, or its events, to another: a gate, a source, a transformer and a sink.
///
/// In order, it applies its delay, its sampling, the conversion between the two units, its map and its window.
/// A `*` in either name matches many actuators; with one in both, it stands for the same text in each.
#[derive(Clone)]
#[must_use]
pub struct Link {
    pub(crate) from: SmolStr,
    pub(crate) to: SmolStr,
    pub(crate) name: Option<String>,
    pub(crate) delay: Time,
    pub(crate) every: Option<Period>,
    pub(crate) during: Option<Interval>,
    pub(crate) map: Option<Arc<dyn Transformer>>,
    pub(crate) joints: Option<Arc<Joints>>,
    pub(crate) converts: bool,
    pub(crate) weight: f64,
    pub(crate) priority: f64,
}

/// The part of a pose that a link writes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Joints {
    Mask(Vec<SmolStr>),
    One(SmolStr),
}

impl Link {
    /// A link that is always open.
    pub fn new(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self {
            from: from.into().into(),
            to: to.into().into(),
            name: None,
            delay: Time::ZERO,
            every: None,
            during: None,
            map: None,
            joints: None,
            converts: true,
            weight: 1.0,
            priority: 0.0,
        }
    }

    /// Names the link, which then offers the actuators `NAME.weight` and `NAME.priority`.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Gives the course this much earlier, and its first value before the start. A cycle or more breaks a loop.
    pub fn delay(self, delay: Time) -> Self {
        Self { delay, ..self }
    }

    /// Samples the course on this grid, and holds it.
    pub fn every(self, every: Period) -> Self {
        Self { every: Some(every), ..self }
    }

    /// Opens it only during this interval.
    pub fn during(self, during: Interval) -> Self {
        Self { during: Some(during), ..self }
    }

    /// Whether it converts between the two units, as it does by default. If not, the number passes as it is.
    pub fn convert(self, converts: bool) -> Self {
        Self { converts, ..self }
    }

    /// Transforms the value on its way, point by point.
    pub fn map(self, map: impl Transformer) -> Self {
        Self { map: Some(Arc::new(map)), ..self }
    }

    /// Passes only these joints of a pose, each with all the joints below it. A name that starts with `!` is left out, likewise.
    pub fn mask<S: AsRef<str>>(self, joints: impl IntoIterator<Item = S>) -> Self {
        Self { joints: Some(Arc::new(Joints::Mask(joints.into_iter().map(SmolStr::new).collect()))), ..self }
    }

    /// Writes a rotation or a position to a pose, as that of this one joint in its parent's frame. It takes the place of a mask.
    pub fn joint(self, joint: &str) -> Self {
        Self { joints: Some(Arc::new(Joints::One(joint.into()))), ..self }
    }

    /// Its weight for the steward's resolver, in place of 1.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Its priority for the steward's resolver, in place of 0.
    pub fn priority(self, priority: f64) -> Self {
        Self { priority, ..self }
    }

    /// What messages call it.
    pub(crate) fn label(&self) -> SmolStr {
        self.name.as_ref().map_or_else(|| format_smolstr!("{}{LINK_ARROW}{}", self.from, self.to), SmolStr::new)
    }

    /// Whether it is always open, and changes nothing unless the units differ.
    pub(crate) fn is_plain(&self) -> bool {
        self.delay == Time::ZERO
            && self.every.is_none()
            && self.during.is_none()
            && self.map.is_none()
            && self.joints.is_none()
    }

    /// An order among links that does not depend on the order of their declaration.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        let map = self.map.as_ref().map(|map| map.describe());
        (
            self.label(),
            self.delay,
            self.every.map(Period::length),
            self.during,
            map,
            self.converts,
            self.weight.to_bits(),
            self.priority.to_bits(),
            self.joints.clone(),
        )
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link").field("from", &self.from).field("to", &self.to).finish_non_exhaustive()
    }
}
