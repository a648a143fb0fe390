//! What a step adds to an output's track.

use crate::agent::Actuator;
use crate::course::{MOST_PIECES, Order, Track};
use crate::error::AgentError;
use crate::plan::StewardPlan;
use crate::time::{Interval, Time};
use crate::value::Value;

pub(crate) struct StepEnd {
    pub(crate) step: Interval,
    /// Whether anything reads the output's course over it.
    pub(crate) is_read: bool,
    /// Whether the agent follows its inputs' courses, so that a cycle's end causes no corner in its outputs.
    pub(crate) follows_courses: bool,
    /// Whether the agent itself has ended the step.
    pub(crate) is_cut: bool,
}

/// Extends a track to the `value` at a step's end.
#[inline]
pub(crate) fn extend_track(
    track: &mut Track,
    steward: &StewardPlan,
    value: Value,
    end: &StepEnd,
) -> Result<(), AgentError> {
    let &StepEnd { step, is_read, follows_courses, is_cut } = end;
    if is_read || steward.demand.needs_marks {
        let (is_continuous, is_traced) =
            (steward.actuator.is_continuous(), track.end().is_some_and(|end| end > step.start()));
        if is_read && !is_traced {
            track.extend(step, is_continuous.then_some(&value));
        }
        let is_solved = follows_courses && (is_traced || !is_read);
        match is_continuous {
            true if is_solved && !is_cut => {}
            true if is_traced || is_solved => track.mark(step.end(), Order::CORNER),
            _ if value == track.latest => {}
            true => {
                for time in [step.start(), step.end()] {
                    track.mark(time, Order::CORNER);
                }
            }
            false => track.mark(step.end(), Order::JUMP),
        }
        if track.is_full() {
            return Err(AgentError::new(format_args!("it takes more than {MOST_PIECES} steps in one cycle")));
        }
    }
    track.latest = value;
    Ok(())
}

/// The time of the jump, if a feedthrough output's change at the start of a step counts as one.
///
/// A continuous output changes there only by rounding, unless a fixed step has just sampled the inputs. At a settled
/// instant, jumps are derived from the inputs' marks instead.
pub(crate) fn jump_at_step_start(actuator: &Actuator, time: Time, has_just_sampled: bool) -> Option<Time> {
    (has_just_sampled || !actuator.follows_smoothly()).then_some(time)
}
