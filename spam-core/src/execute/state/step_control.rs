//! What an agent in an open loop remembers of its inputs and outputs, to size its steps by.

use serde::{Deserialize, Serialize};

use crate::plan::InputAccuracy;
use crate::steward::Sizing;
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
    pub(crate) fn restart_outputs(&mut self) {
        self.outputs.values_mut().for_each(OutputHistory::restart);
    }

    /// The first part of a `step`, over which the inputs are checked as well as over all of it.
    pub(crate) fn second_probe(step: Interval) -> Interval {
        Interval::new(step.start(), step.at(IRRATIONAL_SHARE))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct InputHistory {
    pub(crate) peak: f64,
    /// The input's value at the end of the last step. For a fixed step, the value that the step holds.
    pub(crate) last: Option<Value>,
    /// How fast it moved in that step. It is kept only where outputs size the steps.
    pub(crate) speed: f64,
}

impl InputHistory {
    #[inline]
    pub(crate) fn note_size(&mut self, value: &Value) {
        raise(&mut self.peak, value);
    }

    #[inline]
    pub(crate) fn set_last(&mut self, value: &Value) {
        match &mut self.last {
            Some(last) => last.clone_from(value),
            None => self.last = Some(value.clone()),
        }
    }

    /// Notes the `first` value of a step. Returns whether that is a jump from the last step's end.
    #[inline(always)]
    pub(crate) fn note_first(&mut self, first: &Value, accuracy: &InputAccuracy) -> bool {
        self.note_size(first);
        self.last.as_ref().is_some_and(|last| accuracy.is_jump(last, first, self.peak))
    }
}

/// How far an output is off the straight line over a step.
#[derive(Clone, Copy)]
pub(crate) struct Distance {
    pub(crate) largest: f64,
    /// Whether that is only an upper bound, since the corner that an input's jump leaves is counted too.
    pub(crate) is_bound: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OutputHistory {
    pub(crate) peak: f64,
    /// The last two steps, the older first.
    steps: [PastStep; 2],
    /// How many of those have come since the last jump.
    known: u8,
    /// The slopes of its components in the last step, if the curvature was unknown in that.
    slopes: Vec<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct PastStep {
    middle: Value,
    seconds: f64,
}

impl OutputHistory {
    /// After a jump between two steps, their values give no curvature. Their slopes still bound it.
    pub(crate) fn restart(&mut self) {
        self.known = 0;
    }

    /// Clears the history after a step in which the output has jumped, or has not been read.
    pub(crate) fn forget(&mut self) {
        self.restart();
        self.slopes.clear();
    }

    /// Adds a step of so many `seconds`, with the output's values at its start, middle and end.
    #[inline(always)]
    pub(crate) fn add(&mut self, first: &Value, middle: &Value, last: &Value, seconds: f64) -> Option<Distance> {
        let Some(largest) = self.measure_curvature(middle, seconds) else {
            return self.bound_by_slopes(first, last).map(|largest| Distance { largest, is_bound: true });
        };
        self.slopes.clear();
        Some(Distance { largest, is_bound: false })
    }

    /// The distance follows from the curvature over the middles of three steps, so it is unknown in the first two.
    #[inline(always)]
    fn measure_curvature(&mut self, value: &Value, seconds: f64) -> Option<f64> {
        let [older, newer] = &mut self.steps;
        let distance = if self.known < 2 {
            None
        } else if older.seconds == seconds && newer.seconds == seconds {
            // This is what the other case gives for equal steps, without its divisions.
            Some(0.25 * newer.middle.distance_from_line(&older.middle, value, 0.5))
        } else {
            let (before, after) = ((older.seconds + newer.seconds) / 2.0, (newer.seconds + seconds) / 2.0);
            (before >= CLOSEST_SAMPLES * seconds).then(|| {
                seconds * seconds / (4.0 * before * after)
                    * newer.middle.distance_from_line(&older.middle, value, before / (before + after))
            })
        };
        raise(&mut self.peak, value);
        self.known = self.known.min(1) + 1;
        older.middle.clone_from(&newer.middle);
        newer.middle.clone_from(value);
        (older.seconds, newer.seconds) = (newer.seconds, seconds);
        distance
    }

    /// An upper bound on the distance, for two steps in a row of unknown curvature, as when inputs jump at each step. The
    /// whole change of slope counts as curvature.
    #[inline(never)]
    fn bound_by_slopes(&mut self, first: &Value, last: &Value) -> Option<f64> {
        let [earlier, seconds] = self.steps.each_ref().map(|step| step.seconds);
        let slopes = first.components().iter().zip(last.components()).map(|(first, last)| (last - first) / seconds);
        let change = slopes.clone().zip(&self.slopes).map(|(now, before)| (now - before).abs()).reduce(f64::max);
        self.slopes.clear();
        self.slopes.extend(slopes);
        change
            .filter(|_| earlier >= CLOSEST_SAMPLES * seconds)
            .map(|it| it * seconds * seconds / (4.0 * (earlier + seconds)))
    }
}

/// Raises a `peak` to the magnitude of a `value`. A peak is never NaN, so this is quicker than `f64::max`.
#[inline(always)]
fn raise(peak: &mut f64, value: &Value) {
    let magnitude = value.magnitude();
    *peak = if magnitude > *peak { magnitude } else { *peak };
}
