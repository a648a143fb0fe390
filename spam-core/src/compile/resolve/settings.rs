//! Which settings suit which actuator.

use crate::agent::{Actuator, Role};
use crate::steward::{Deliver, Forecast, Loops, StewardSettings, Visible};

impl StewardSettings {
    /// The first setting that makes no sense for this actuator, and why.
    pub(crate) fn misfit(&self, actuator: &Actuator) -> Option<(&'static str, String)> {
        let ty = &actuator.ty();
        if let Some(cause) = self.loops.and_then(Loops::fault) {
            return Some(("loops", format!("names a policy that cannot be used: {cause}")));
        }
        let writing = [
            ("resolve", self.resolve.is_some()),
            ("deliver", self.deliver != Deliver::All),
            ("unwritten", self.unwritten.is_some()),
        ];
        let reading = [("forecast", self.forecast.is_some()), ("visible", self.visible != Visible::Immediately)];
        let first_set = |fields: &[(&'static str, bool)]| fields.iter().find(|(_, set)| *set).map(|(field, _)| *field);
        if let Some(field) = first_set(&writing).or(first_set(&reading)).filter(|_| actuator.carries_events()) {
            return Some((field, "carries events, which all pass as they are".into()));
        }
        if let Some(field) = first_set(&writing).filter(|_| actuator.role() == Role::Output) {
            return Some((field, "is an output, so nothing writes it".into()));
        }
        match (&self.resolve, &self.forecast) {
            (Some(resolve), _) if !resolve.accepts(ty) => {
                Some(("resolve", format!("is of type {ty}, which has no `{resolve:?}`")))
            }
            (_, Some(Forecast::Linear | Forecast::Cubic)) if !ty.is_continuous() => {
                Some(("forecast", format!("is of type {ty}, which can only be held")))
            }
            _ if self.unwritten.is_some() && actuator.is_tracked() => {
                Some(("unwritten", "is a state, which its agent advances while nothing writes it".into()))
            }
            _ => None,
        }
    }
}
