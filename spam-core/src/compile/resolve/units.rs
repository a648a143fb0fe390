//! Units along links.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crate::agent::Radians;
use crate::graph::{Finding, Severity};
use crate::node::{Op, Transform};
use crate::plan::{ActuatorId, Plan, StewardPlan};
use crate::unit::{Conversion, is_known};

fn lacks_unit(steward: &StewardPlan) -> bool {
    steward.actuator.is_variable() && steward.agent.is_some() && steward.actuator.unit().is_none()
}

/// See [`Graph::assume_unit`](crate::Graph::assume_unit).
pub(super) fn assume(plan: &mut Plan, units: Vec<(String, String)>) {
    for (name, unit) in units {
        if let Some(id) = plan.find_actuator(&name).filter(|&id| lacks_unit(&plan.stewards[id])) {
            let profile = &mut *plan.stewards[id].actuator.profile;
            (profile.unit, profile.has_inferred_unit) = (Some(unit), true);
        }
    }
}

/// Gives each variable with no unit the unit of its nearest writer that has one. `conversions` are the two ends of all that
/// converts a value and passes it on.
pub(super) fn infer<'a>(plan: &mut Plan, conversions: impl Iterator<Item = [&'a str; 2]>) {
    if !plan.stewards.iter().any(lacks_unit) {
        return;
    }
    let (mut readers, mut known) = (HashMap::<_, Vec<ActuatorId>>::new(), VecDeque::new());
    for [from, to] in conversions {
        if let Some((from, to)) = plan.find_actuator(from).zip(plan.find_actuator(to)) {
            readers.entry(from).or_default().push(to);
            known.extend(plan.stewards[from].actuator.unit().map(|_| from));
        }
    }
    while let Some(from) = known.pop_front() {
        for to in readers.remove(&from).into_iter().flatten() {
            if lacks_unit(&plan.stewards[to]) {
                plan.stewards[to].actuator.profile.unit = plan.stewards[from].actuator.unit().map(String::from);
                plan.stewards[to].actuator.profile.has_inferred_unit = true;
                known.push_back(to);
            }
        }
    }
    for (from, readers) in readers {
        let minds_units = |&to: &ActuatorId| {
            let reader = &plan.stewards[to];
            reader.actuator.unit().is_some() || reader.actuator.profile.radians != Radians::No || lacks_unit(reader)
        };
        if lacks_unit(&plan.stewards[from]) && readers.iter().any(minds_units) {
            plan.stewards[from].actuator.profile.is_passed_on_with_no_unit = true;
        }
    }
}

/// A nested graph is built first, so the links in there cannot convert from a unit that it has not been told to [`assume`].
pub(super) fn check_nested(plan: &Plan, to: &str) -> Option<Finding> {
    let target = &plan.stewards[plan.find_actuator(to)?];
    let unit = target
        .actuator
        .unit()
        .filter(|_| target.actuator.profile.has_inferred_unit && target.actuator.profile.is_passed_on_with_no_unit)?;
    let message =
        format!("`{to}` gets values in {unit}, but has no unit in its own scene, whose links pass them on unconverted");
    Some(Finding::new(Severity::Warning, message).with_help(Some("give it a unit there")))
}

pub(super) struct Converter {
    pub(super) op: Op,
    /// Whether one of the two units was inferred.
    pub(super) is_inferred: bool,
}

/// Why one unit does not convert to another.
pub(super) struct Mismatch {
    pub(super) text: String,
    pub(super) is_unknown: bool,
}

impl Mismatch {
    pub(super) fn finding(self) -> Finding {
        Finding::error(self.text)
    }
}

/// The node that converts from one actuator's unit to another's, if they need one.
pub(super) fn conversion(plan: &Plan, from: &str, to: &str) -> Result<Option<Converter>, Mismatch> {
    let with_unit =
        |name| plan.find_actuator(name).map(|id| &plan.stewards[id]).and_then(|it| Some((it, it.actuator.unit()?)));
    let Some((source, given)) = with_unit(from) else { return Ok(None) };
    let Some((target, wanted)) = with_unit(to).filter(|&(_, wanted)| wanted != given) else { return Ok(None) };
    let describe = |it: &StewardPlan, unit| {
        format!("in {unit}{}", if it.actuator.profile.has_inferred_unit { ", like a writer of it," } else { "" })
    };
    let conversion = Conversion::between(given, wanted).map_err(|cause| {
        let (source, target) = (describe(source, given), describe(target, wanted));
        let text = format!("`{from}` is {source} and `{to}` {}, and {cause}", target.trim_end_matches(','));
        Mismatch { text, is_unknown: !(is_known(given) && is_known(wanted)) }
    })?;
    let is_inferred = source.actuator.profile.has_inferred_unit || target.actuator.profile.has_inferred_unit;
    Ok((!conversion.changes_nothing())
        .then(|| Converter { op: Op::Transform(Transform(Arc::new(conversion))), is_inferred }))
}
