//! Links that would pass an angle unconverted to where it is taken for radians, or the other way.

use std::any::Any;

use crate::agent::Radians;
use crate::formula::Formula;
use crate::graph::{Finding, Link, Severity};
use crate::plan::Plan;
use crate::unit::Conversion;

/// Converting such a link by itself would be a guess at the agent's other units, so its author is asked to declare them.
pub(super) fn check(plan: &Plan, link: &Link) -> Option<Finding> {
    let [source, target] = [&link.from, &link.to].map(|name| plan.find_actuator(name).map(|id| &plan.stewards[id]));
    let (source, target) = source.zip(target)?;
    let (given, wanted) = (source.actuator.unit(), target.actuator.unit());
    if let Some(map) = &link.map {
        // The map gets the value in the target's unit, if it converts to that.
        let unit =
            wanted.filter(|wanted| given.is_some_and(|given| Conversion::between(given, wanted).is_ok())).or(given)?;
        let formula = (&**map as &dyn Any).downcast_ref::<Formula>().filter(|_| differs(unit, "rad"))?;
        let refusal =
            || Finding::error(format_args!("the map takes `x` for an angle in radians, and gets it in {unit}"));
        return formula
            .angles()?
            .contains(&0)
            .then(|| refusal().with_help(Some("convert it there, as by `x * pi / 180`")));
    }
    let (other, unit, bare) = match (given, wanted) {
        (Some(unit), None) => (source, unit, target),
        (None, Some(unit)) => (target, unit, source),
        _ => return None,
    };
    let (severity, cause) = match bare.actuator.profile.radians {
        Radians::Surely if differs(unit, "rad") => (Severity::Error, "takes it for an angle in radians"),
        Radians::Possibly if differs(unit, "rad") || differs(unit, "rad/s") => (Severity::Warning, "works in radians"),
        _ => return None,
    };
    let message =
        format!("`{}` is in {unit}, but `{}` has no unit to convert by, and its agent {cause}", other.name, bare.name);
    Some(Finding::new(severity, message).with_help(Some("declare the agent's `units`, or say `convert: false`")))
}

/// Whether a unit has the dimension of `base`, and another size.
fn differs(unit: &str, base: &str) -> bool {
    Conversion::between(unit, base).is_ok_and(|conversion| !conversion.changes_nothing())
}
