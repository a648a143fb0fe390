//! What an agent in an open loop remembers of its inputs and outputs, to size its steps by.

use serde::{Deserialize, Serialize};

use crate::agent::Actuator;
use crate::plan::{OpenLoop, holding_error, loose_scale};
use crate::steward::{Sample, Sizing};
use crate::storage::{SortedMap, blank};
use crate::time::Interval;
use crate::value::Value;

/// A wave can look flat at a step's start, middle and end, so this share of the step is checked too.
const IRRATIONAL_SHARE: f64 = 0.618_033_988_75;
/// Samples that are closer than this share of a step give no curvature that holds over all of it.
const CLOSEST_SAMPLES: f64 = 0.05;

/// Checkpoints hold it, so a change to it or to its parts needs a new number for the layout of their solvers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StepControl {
    /// Between cycles this is blank, unless the outputs can ask for steps that are shorter than a cycle.
    pub(crate) sizing: Sizing,
    pub(crate) steps_in_cycle: u32,
    /// By position.
    pub(crate) inputs: SortedMap<InputHistory>,
    pub(crate) outputs: SortedMap<OutputHistory>,
}

blank!(StepControl);

impl StepControl {
    /// After a jump, nothing is known of how fast the outputs will move.
    pub(crate) fn forget_outputs(&mut self) {
        self.outputs.values_mut().for_each(OutputHistory::forget);
    }

    /// The first part of a `step`, over which the inputs are checked as well as over all of it.
    pub(crate) fn second_probe(step: Interval) -> Interval {
        Interval::new(step.start(), step.at(IRRATIONAL_SHARE))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct InputHistory {
    peak: f64,
    /// What it was as the last step ended.
    pub(crate) last: Option<Value>,
}

impl InputHistory {
    /// Whether an input that moves makes its agent take shorter steps. One that is declared as held, like an FMU's
    /// parameter, is sampled by the agent's own model.
    #[inline]
    pub(crate) fn is_checked(input: &Actuator) -> bool {
        input.takes_course() && !input.is_held()
    }

    #[inline]
    pub(crate) fn note_size(&mut self, value: &Value) {
        self.peak = self.peak.max(value.magnitude());
    }

    /// Whether the `first` value of a step is further than the tolerance from the last of the step before.
    #[inline]
    pub(crate) fn has_jumped_to(&mut self, first: &Value, input: &Actuator, open_loop: &OpenLoop) -> bool {
        self.note_size(first);
        let is_far =
            |last: &Value| last.disagreement(first, loose_scale(input.nominal(), self.peak), open_loop.tolerance) > 1.0;
        self.last.as_ref().is_some_and(|last| !last.is_identical(first) && is_far(last))
    }

    /// The error over a step with these `samples` at its start, middle and end, as a multiple of the tolerance.
    pub(crate) fn error(&self, samples: &[Value; 3], input: &Actuator, open_loop: &OpenLoop) -> f64 {
        let scale = loose_scale(input.nominal(), samples.iter().map(Value::magnitude).fold(self.peak, f64::max));
        open_loop.check.error(samples, open_loop.tolerance, |a, b| a.disagreement(b, scale, open_loop.tolerance))
    }

    /// Whether the [`error`](Self::error) of holding the middle value is sure to be within the tolerance over any part of
    /// a straight line, once the sizes of its ends are noted.
    #[inline]
    pub(crate) fn can_hold_line(&self, first: f64, last: f64, input: &Actuator, open_loop: &OpenLoop) -> bool {
        let smallest = if first * last > 0.0 { first.abs().min(last.abs()) } else { 0.0 };
        let allowed = open_loop.tolerance * (loose_scale(input.nominal(), self.peak) + smallest);
        let rounding = 4.0 * f64::EPSILON / open_loop.tolerance;
        holding_error(rounding, (last - first).abs() / allowed, open_loop.tolerance) < 0.99
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OutputHistory {
    pub(crate) peak: f64,
    /// From the middles of the last two steps since a jump, the older first.
    samples: [Option<Sample>; 2],
}

impl OutputHistory {
    pub(crate) fn forget(&mut self) {
        self.samples = [None, None];
    }

    /// Adds the `last` sample, from the middle of a step of so many `seconds`, and gives how far the output may be off a
    /// straight line over that step. That follows from its curvature over three steps, so it is unknown in the first two.
    #[inline]
    pub(crate) fn add(&mut self, last: Sample, seconds: f64) -> Option<f64> {
        self.peak = self.peak.max(last.value.magnitude());
        self.samples.swap(0, 1);
        let first = self.samples[1].replace(last)?;
        let [Some(middle), Some(last)] = &self.samples else { return None };
        let (before, after) = ((middle.time - first.time).as_secs_f64(), (last.time - middle.time).as_secs_f64());
        (before >= CLOSEST_SAMPLES * seconds).then(|| {
            let on_chord = first.value.lerp(&last.value, before / (before + after));
            seconds * seconds / (4.0 * before * after) * on_chord.distance(&middle.value)
        })
    }
}
