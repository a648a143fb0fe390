//! The errors that a loop or an agent has had to accept, and the warning that tells of the worst.

use super::step_control::Distance;
use crate::plan::{ActuatorId, Plan};
use crate::storage::{SortedMap, blank};
use crate::value::Value;

/// A held input or an interpolated output that is off by this share of its peak is worth a warning.
const WORST_SHARE: f64 = 1e-3;
/// An output's error is averaged over this many steps. A single step may only show a corner at its end, which costs no accuracy,
/// and a mean over the whole run would hide a transient.
const AVERAGED_STEPS: u32 = 16;

/// Why a step was accepted though it missed its tolerance.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    CannotRewind,
    TooCostly,
}

#[derive(Default)]
pub(crate) struct Inaccuracy {
    /// The largest residual that missed the tolerance, and why. It is infinite for a discrete value.
    worst_miss: Option<(f64, Cause)>,
    /// By input that is held over steps which cannot be shortened.
    held: SortedMap<Held>,
    /// By output that is read between the steps of an agent in an open loop.
    interpolated: SortedMap<Interpolated>,
    pub(crate) is_warned_of: bool,
}

blank!(Inaccuracy);

#[derive(Default)]
struct Held {
    /// The input's largest change in one step, and its largest magnitude.
    difference: f64,
    peak: f64,
}

#[derive(Default)]
struct Interpolated {
    /// Of the full stretches of steps, the one with the largest mean error; and the one under way.
    worst: Stretch,
    latest: Stretch,
    /// How long all full stretches have been.
    earlier_seconds: f64,
    /// How long it has moved in steps whose error could not be measured.
    unmeasured: f64,
    peak: f64,
}

/// Up to [`AVERAGED_STEPS`] measured steps in a row.
#[derive(Clone, Copy, Default)]
struct Stretch {
    /// The integral of the error over time.
    integral: f64,
    /// The part of that integral that is only an upper bound.
    bounded: f64,
    seconds: f64,
    steps: u32,
}

impl Stretch {
    fn mean(&self) -> f64 {
        self.integral / self.seconds
    }

    /// The one with the larger mean error. An empty one has none.
    fn worse(self, other: Self) -> Self {
        if self.steps == 0 || other.mean() > self.mean() { other } else { self }
    }
}

impl Interpolated {
    #[cold]
    fn end_stretch(&mut self) {
        self.earlier_seconds += self.latest.seconds;
        self.worst = self.worst.worse(std::mem::take(&mut self.latest));
    }

    /// After a full stretch, the last few steps count as if the rest of theirs had no error.
    fn worst(&self) -> Stretch {
        let filled = if self.worst.steps == 0 { 1.0 } else { f64::from(AVERAGED_STEPS) / f64::from(self.latest.steps) };
        self.worst.worse(Stretch { seconds: filled * self.latest.seconds, ..self.latest })
    }
}

impl Inaccuracy {
    /// A residual of this many times a loose tolerance is counted as a miss.
    pub(crate) const LOOSE_MISS: f64 = 10.0;

    pub(crate) fn note_miss(&mut self, residual: f64, cause: Cause) {
        self.worst_miss = self.worst_miss.filter(|&(worst, _)| worst >= residual).or(Some((residual, cause)));
    }

    /// The true `input` has gone from `first` to `last` while it was held.
    pub(crate) fn note_held(&mut self, input: ActuatorId, first: &Value, last: &Value) {
        let held = self.held.entry(input.index());
        held.difference = held.difference.max(first.distance(last));
        held.peak = held.peak.max(first.magnitude()).max(last.magnitude());
    }

    /// An output with this `peak` so far has been this `distance` off a straight line, over a step of so many `seconds`.
    #[inline]
    pub(crate) fn note_interpolated(&mut self, output: ActuatorId, distance: Distance, seconds: f64, peak: f64) {
        let sums = self.interpolated.entry(output.index());
        // A parabola's mean distance from its chord is two thirds of the largest.
        let integral = 2.0 / 3.0 * distance.largest * seconds;
        sums.latest.integral += integral;
        sums.latest.bounded += if distance.is_bound { integral } else { 0.0 };
        sums.latest.seconds += seconds;
        sums.latest.steps += 1;
        if sums.latest.steps == AVERAGED_STEPS {
            sums.end_stretch();
        }
        sums.peak = sums.peak.max(peak);
    }

    /// An output has gone from `first` to `last` in a step of so many `seconds`, whose error could not be measured.
    #[cold]
    pub(crate) fn note_unmeasured(&mut self, output: ActuatorId, first: &Value, last: &Value, seconds: f64) {
        if first != last {
            self.interpolated.entry(output.index()).unmeasured += seconds;
        }
    }

    /// Whether there is something to warn of before the run has finished.
    pub(crate) fn is_due(&self, plan: &Plan) -> bool {
        !self.is_warned_of && (self.worst_miss.is_some() || self.worst_held(plan, false).is_some())
    }

    /// The warning for the worst inaccuracy, if any is due. Until the run has finished, a quantity may not have reached its peak.
    pub(crate) fn describe(&self, plan: &Plan, trusts_peaks: bool) -> Option<String> {
        (self.held_too_long(plan, trusts_peaks))
            .or_else(|| self.missed_tolerance())
            .or_else(|| self.interpolated_too_far(plan).or_else(|| self.seldom_measured(plan)).filter(|_| trusts_peaks))
    }

    /// The input that has moved by the largest share of its peak, and that share.
    fn worst_held(&self, plan: &Plan, trusts_peaks: bool) -> Option<(f64, usize)> {
        let share = |(index, held): (usize, &Held)| {
            let unreached = if trusts_peaks { 0.0 } else { plan.stewards[index].actuator.nominal() };
            (held.difference > WORST_SHARE * (held.peak + unreached)).then(|| (held.difference / held.peak, index))
        };
        self.held.iter().filter_map(share).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn held_too_long(&self, plan: &Plan, trusts_peaks: bool) -> Option<String> {
        let (share, index) = self.worst_held(plan, trusts_peaks)?;
        Some(format!(
            "`{}` and the value that its agent holds disagree by up to {share:.1e} of its peak; \
that agent takes no shorter steps, so only a shorter step of its own or a shorter `clock.step` helps",
            plan.stewards[index].name
        ))
    }

    fn interpolated_too_far(&self, plan: &Plan) -> Option<String> {
        let shares = self.interpolated.iter().map(|(index, it)| {
            let worst = it.worst();
            (worst.mean() / it.peak, index, worst)
        });
        let (share, index, sums) = shares.filter(|it| it.0 > WORST_SHARE).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let size = match sums.bounded > sums.integral / 2.0 {
            true => "where too few steps pass without a jump to measure its error, which may reach",
            false => "where it is off by about",
        };
        Some(format!(
            "`{}` is read between its agent's steps, {size} {share:.1e} of its peak, on average over its worst steps; a shorter `clock.step` helps",
            plan.stewards[index].name
        ))
    }

    fn seldom_measured(&self, plan: &Plan) -> Option<String> {
        let (index, _) =
            self.interpolated.iter().find(|(_, it)| it.unmeasured > 2.0 * (it.earlier_seconds + it.latest.seconds))?;
        Some(format!(
            "`{}` is read between its agent's steps, which are too few to measure its error; a shorter `clock.step` helps",
            plan.stewards[index].name
        ))
    }

    fn missed_tolerance(&self) -> Option<String> {
        let (residual, cause) = self.worst_miss?;
        let size = if residual.is_finite() {
            format!("by up to {residual:.1e} of their size")
        } else {
            "in a discrete value".into()
        };
        let help = match cause {
            Cause::CannotRewind => "a member cannot rewind, so only a shorter cycle helps",
            Cause::TooCostly => {
                "shorter sub-cycles would cost without bound, so look for a value in it that chatters or is noisy, or give it a `delay`"
            }
        };
        Some(format!("it has missed its tolerance: what is read and what is written disagree {size}; {help}"))
    }
}
