//! How one loop is solved.

use std::fmt;

use super::agent::AgentPlan;
use crate::agent::Pace;
use crate::steward::Loops;
use crate::time::Clock;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Method {
    /// Whether members rewind and repeat each sub-cycle. If not, sub-cycles adapt.
    pub(crate) iterates: bool,
    pub(crate) tolerance: f64,
    /// Whether this is the default policy, which warns and goes on where a named policy would fail as too costly.
    pub(crate) is_default: bool,
    /// Whether a member has loosened the default tolerance, which is then relative to each quantity's peak.
    pub(crate) is_loose: bool,
    /// In seconds: the shortest step that a member recommends, under the default policy.
    pub(crate) recommended_step: Option<f64>,
}

impl Method {
    /// The tolerance unless a member names a looser one.
    pub(crate) const DEFAULT_TOLERANCE: f64 = 1e-8;

    /// In seconds: the shortest step that outputs can ask for. There is one, since a noisy output is never smooth.
    pub(crate) fn finest_output_step(clock: &Clock) -> f64 {
        clock.step().length().as_secs_f64() / 1000.0
    }

    /// For a `policy` that solves loops.
    pub(crate) fn choose<'a>(policy: Loops, members: impl Iterator<Item = &'a AgentPlan> + Clone) -> Self {
        if let Some(tolerance) = policy.tolerance() {
            return Self {
                iterates: matches!(policy, Loops::Iterate { .. }),
                tolerance,
                is_default: false,
                is_loose: false,
                recommended_step: None,
            };
        }
        let sub_cycled = members.map(AgentPlan::abilities).filter(|it| !it.is_sampled_by_default());
        // A member that steps with the sub-cycles may output only straight lines, whose error no single pass reveals.
        let iterates = sub_cycled.clone().all(|it| it.rewinds && it.pace != Pace::Cycle);
        let recommended_step = sub_cycled.clone().filter_map(|it| it.recommended_step).reduce(f64::min);
        let tolerance = sub_cycled.filter_map(|it| it.loop_tolerance).fold(Self::DEFAULT_TOLERANCE, f64::max);
        Self { iterates, tolerance, is_default: true, is_loose: tolerance > Self::DEFAULT_TOLERANCE, recommended_step }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` solves it to {:e}", if self.iterates { "Iterate" } else { "Adapt" }, self.tolerance)
    }
}
