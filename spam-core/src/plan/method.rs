//! How one loop is solved.

use std::fmt;

use super::agent::AgentPlan;
use crate::agent::Pace;
use crate::steward::Loops;

/// Where no member names a looser one.
const DEFAULT_TOLERANCE: f64 = 1e-8;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Method {
    /// Whether members rewind and repeat each sub-cycle. If not, sub-cycles adapt.
    pub(crate) iterates: bool,
    pub(crate) tolerance: f64,
    /// Whether nobody has asked for it, so that it is not to fail the run by being too costly.
    pub(crate) is_default: bool,
    /// Whether a member has loosened the default tolerance. That is then a share of each quantity's peak.
    pub(crate) is_loose: bool,
}

impl Method {
    /// For a `policy` that solves loops.
    pub(crate) fn choose<'a>(policy: Loops, members: impl Iterator<Item = &'a AgentPlan> + Clone) -> Self {
        if let Some(tolerance) = policy.tolerance() {
            return Self {
                iterates: matches!(policy, Loops::Iterate { .. }),
                tolerance,
                is_default: false,
                is_loose: false,
            };
        }
        let sub_cycled = members.map(AgentPlan::abilities).filter(|it| !it.is_sampled(true));
        // One that steps with the sub-cycles may give only straight lines, whose error shows in no single pass.
        let iterates = sub_cycled.clone().all(|it| it.rewinds && it.pace != Pace::Cycle);
        let tolerance = sub_cycled.filter_map(|it| it.loop_tolerance).fold(DEFAULT_TOLERANCE, f64::max);
        Self { iterates, tolerance, is_default: true, is_loose: tolerance > DEFAULT_TOLERANCE }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` solves it to {:e}", if self.iterates { "Iterate" } else { "Adapt" }, self.tolerance)
    }
}
