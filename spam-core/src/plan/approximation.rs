//! The error of an agent that only approximates its inputs over a step.

use crate::agent::{Abilities, Actuator, Inputs, Pace};
use crate::value::Value;

/// The error of holding an input builds up from step to step, so each step gets only this share of the tolerance.
const HOLDING_SHARE: f64 = 0.1;
/// The lower bound on the peak against which a quantity's error is measured.
const LEAST_PEAK: f64 = 1e-6;

/// How closely a guess must agree with the outcome, or what an agent takes for its input with the true course.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Check {
    /// The guess is exact: it is sampled only where sub-cycles start, or cannot change inside one.
    Unneeded,
    /// The whole course must agree.
    Course,
    /// A member interpolates linearly, so the straight line between its ends must agree too.
    Line,
    /// A member holds its middle value, so it must also change little.
    Middle,
    /// A member holds its first value, so that must agree throughout.
    Held,
}

impl Check {
    /// The check that suits how a member approximates its inputs.
    pub(crate) fn of_member(abilities: &Abilities, by_default: bool) -> Self {
        match (abilities.pace, abilities.inputs) {
            _ if abilities.is_sampled(by_default) => Self::Unneeded,
            (Pace::Cycle, Inputs::Interpolated) => Self::Line,
            (Pace::Cycle, _) if by_default => Self::Middle,
            (Pace::Cycle, _) => Self::Held,
            _ => Self::Course,
        }
    }

    /// Whether the guess is a curve, and not one value.
    pub(crate) fn is_curve(self) -> bool {
        matches!(self, Self::Course | Self::Line | Self::Middle)
    }

    /// The error of approximating a course that has these values at a step's start, middle and end. It is second order in
    /// the step's length, or first order if the first value is held. Like `scaled_error`, it is a multiple of the `tolerance`.
    pub(crate) fn error(
        self,
        [first, middle, last]: &[Value; 3],
        tolerance: f64,
        scaled_error: impl Fn(&Value, &Value) -> f64,
    ) -> f64 {
        let curvature_error = || scaled_error(&first.lerp(last, 0.5), middle);
        match self {
            Self::Line => curvature_error(),
            Self::Middle => holding_error(curvature_error(), scaled_error(first, last), tolerance),
            _ => scaled_error(first, middle).max(scaled_error(first, last)),
        }
    }
}

/// How closely an agent in an open loop has to follow one input. Each method takes the input's `peak` so far.
#[derive(Clone, Copy)]
pub(crate) struct InputAccuracy {
    /// `None` if only its jumps matter.
    check: Option<Check>,
    tolerance: f64,
    nominal: f64,
    /// Holding a straight line is sure to be accurate enough if it changes by less than this share of its size.
    safe_change: f64,
}

impl InputAccuracy {
    /// `check` and `tolerance` are those of the agent.
    pub(crate) fn of(input: &Actuator, check: Option<Check>, tolerance: f64) -> Self {
        // One that is declared as held, like an FMU's parameter, is sampled by the agent's own model.
        let limits_step = input.takes_course() && !input.is_held();
        // The error grows with the square of the change.
        let safe_change = 0.99 * tolerance / holding_error(0.0, 1.0, tolerance).sqrt();
        Self { check: check.filter(|_| limits_step), tolerance, nominal: input.nominal(), safe_change }
    }

    /// Whether the agent takes shorter steps when this input moves.
    #[inline]
    pub(crate) fn limits_step(&self) -> bool {
        self.check.is_some()
    }

    /// Whether the change from `last` to `first` is more than the tolerance.
    #[inline(always)]
    pub(crate) fn is_jump(&self, last: &Value, first: &Value, peak: f64) -> bool {
        !last.is_identical(first) && self.is_far(last, first, peak)
    }

    #[inline(never)]
    fn is_far(&self, last: &Value, first: &Value, peak: f64) -> bool {
        last.disagreement(first, loose_scale(self.nominal, peak), self.tolerance) > 1.0
    }

    /// The error over a step with these `samples` at its start, middle and end, as a multiple of the tolerance.
    pub(crate) fn error(&self, samples: &[Value; 3], peak: f64) -> f64 {
        let scale = loose_scale(self.nominal, samples.iter().map(Value::magnitude).fold(peak, f64::max));
        self.check.map_or(0.0, |it| it.error(samples, self.tolerance, |a, b| a.disagreement(b, scale, self.tolerance)))
    }

    /// Whether the [`error`](Self::error) of holding the middle value is sure to be within the tolerance over any part of
    /// a straight line.
    #[inline]
    pub(crate) fn can_hold_line(&self, first: f64, last: f64, peak: f64) -> bool {
        let smallest = if first * last > 0.0 { first.abs().min(last.abs()) } else { 0.0 };
        (last - first).abs() < self.safe_change * (loose_scale(self.nominal, peak) + smallest)
    }
}

/// The error of holding the middle value of a course with this `curvature` error and this `change` over the step. All three
/// are multiples of the `tolerance`.
#[inline]
fn holding_error(curvature: f64, change: f64, tolerance: f64) -> f64 {
    // The second term is the curvature error at the peak of a sine that changes this much per step.
    curvature.max(change * change * tolerance / 8.0) / HOLDING_SHARE
}

/// What a loose tolerance is relative to: the `nominal` value, or else the quantity's `peak` so far. A nominal of 1 counts as
/// none, since that is what exporters of FMUs write where the model gives none.
#[inline]
pub(crate) fn loose_scale(nominal: f64, peak: f64) -> f64 {
    if nominal == 1.0 { peak.max(LEAST_PEAK) } else { nominal }
}
