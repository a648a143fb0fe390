//! Sub-cycles for an agent in no loop.
//!
//! Its inputs are known in advance, so they size a sub-cycle before it is taken. The error of interpolating its outputs
//! shows only afterwards, and sizes the next one. So the agent never has to rewind.

use super::solver::{Solver, SubCycle, largest_difference, magnitude};
use crate::course::Order;
use crate::error::Error;
use crate::plan::ActuatorId;
use crate::steward::Sample;
use crate::time::{Interval, Moment, Time};

/// A wave can look flat at a sub-cycle's start, middle and end, so this share of the sub-cycle is checked too.
const IRRATIONAL_SHARE: f64 = 0.618_033_988_75;
/// The most by which one sub-cycle may be longer than the one before it, as far as the inputs go, and the outputs.
const INPUT_GROWTH: f64 = 4.0;
const OUTPUT_GROWTH: f64 = 2.0;
/// The outputs can ask for at most this many sub-cycles in a cycle, since a noisy one is never smooth.
const MOST_FOR_OUTPUTS: f64 = 1000.0;
/// Samples that are closer than this share of a sub-cycle give no curvature that holds over all of it.
const CLOSEST_SAMPLES: f64 = 0.05;

impl Solver<'_> {
    pub(super) fn step_open_loop(&mut self, start: Time) -> Result<SubCycle, Error> {
        let is_fresh = self.sizing.reached != Some(start);
        let whole = self.propose(start, f64::INFINITY);
        self.prepare(whole)?;
        let (mark, smooth) = self.scan_marks(whole)?;
        // After a jump, nothing is known of how fast the outputs will move.
        let restarts = is_fresh || mark == Order::JUMP;
        if restarts {
            self.sizing.size = if self.group.interpolated.is_empty() { f64::MAX } else { self.output_floor() };
        }
        let (sub_cycle, residual) = self.fit_inputs(smooth)?;
        self.advance(sub_cycle)?;
        let for_outputs = self.measure_outputs(sub_cycle, restarts)?;
        self.sizing.size = self.sizing.size.min(for_outputs);
        Ok(SubCycle { end: sub_cycle.end(), passes: 1, residual })
    }

    /// The first part of `smooth` over which the agent approximates its inputs well enough, with its error. The size becomes
    /// what the inputs would allow next.
    fn fit_inputs(&mut self, smooth: Interval) -> Result<(Interval, f64), Error> {
        let first_part = |size: f64| {
            Interval::new(smooth.start(), smooth.at(1.0 / (smooth.seconds() / size - 1e-9).ceil().max(1.0)))
        };
        let mut sub_cycle = first_part(self.sizing.size.max(self.floor()));
        loop {
            let (mut error, mut factor) = self.drift(sub_cycle)?;
            let shorter = Interval::new(smooth.start(), sub_cycle.at(IRRATIONAL_SHARE));
            if error <= 1.0 && !shorter.is_empty() {
                let (shorter_error, shorter_factor) = self.drift(shorter)?;
                if shorter_error > 1.0 {
                    (error, factor) = (shorter_error, shorter_factor);
                }
            }
            if error <= 1.0 {
                self.sizing.size = (sub_cycle.seconds() * factor).min(INPUT_GROWTH * self.sizing.size).min(f64::MAX);
                return Ok((sub_cycle, error));
            }
            if sub_cycle.seconds() < 2.0 * self.floor() {
                // Unless the floor has been raised, this is a jump that nobody marked, and it is crossed exactly.
                self.sizing.size = if self.is_relaxed() { self.floor() } else { f64::MAX };
                return Ok((sub_cycle, if self.is_relaxed() { error } else { 0.0 }));
            }
            self.sizing.size = sub_cycle.seconds() * factor.clamp(0.01, 0.5);
            let end = first_part(self.sizing.size.max(self.floor())).end().min(sub_cycle.at(0.5));
            sub_cycle = Interval::new(smooth.start(), end);
        }
    }

    /// Notes the error of interpolating the outputs over `sub_cycle`, and gives the longest next sub-cycle that they allow.
    pub(super) fn measure_outputs(&mut self, sub_cycle: Interval, restarts: bool) -> Result<f64, Error> {
        let (length, mut longest) = (sub_cycle.seconds(), f64::MAX);
        for &id in &self.group.interpolated {
            let error = self.interpolation_error(id, sub_cycle, restarts)?;
            let earlier = if restarts { 0.0 } else { self.sizing.suggested.unwrap_or(0.0) };
            let ideal = error.map_or(earlier, |error| 0.8 * length / error.sqrt());
            longest = longest.min(ideal.min(earlier.max(OUTPUT_GROWTH * length)).max(self.output_floor()));
        }
        self.sizing.suggested = Some(longest);
        Ok(longest)
    }

    /// How far an output may be off a straight line over `sub_cycle`, as a multiple of the tolerance. That follows from its
    /// curvature over the last three sub-cycles, so it is unknown in the first two.
    fn interpolation_error(
        &mut self,
        id: ActuatorId,
        sub_cycle: Interval,
        restarts: bool,
    ) -> Result<Option<f64>, Error> {
        let (length, now) = (sub_cycle.seconds(), sub_cycle.at(0.5));
        let value = self.outcome(id, Moment::at(now))?;
        self.note_size(id, magnitude(&value));
        let signals = &mut self.state.signals;
        let marks = signals.track(&self.cx.plan.stewards[id]).marks();
        let jumps_at_start = marks.at(sub_cycle.start()) == Order::JUMP;
        if marks.after(sub_cycle.start()).any(|(_, order)| order == Order::JUMP) {
            signals.stewards[id].extra.history.clear();
            return Ok(None);
        }
        signals.stewards[id].remember(Sample::new(now, value), restarts || jumps_at_start, 3);
        let [first, middle, last] = &self.state.signals.stewards[id].extra.history[..] else { return Ok(None) };
        let (before, after) = ((middle.time - first.time).as_secs_f64(), (last.time - middle.time).as_secs_f64());
        if before < CLOSEST_SAMPLES * length {
            return Ok(None);
        }
        let on_chord = first.value.lerp(&last.value, before / (before + after));
        let to_sub_cycle = length * length / (4.0 * before * after);
        let (error, size) = (to_sub_cycle * self.scaled_error(id, &on_chord, &middle.value), magnitude(&last.value));
        // A parabola's mean distance from its chord is two thirds of the largest.
        let mean = 2.0 / 3.0 * to_sub_cycle * largest_difference(&on_chord, &middle.value);
        let mean = if error > 1.0 && self.is_traced(id, sub_cycle)? { 0.0 } else { mean };
        self.others.statistics.interpolated(self.group, id, mean, length, size);
        Ok(Some(error))
    }

    /// Whether the agent has given an output's course over `sub_cycle` itself, so that it is no straight line.
    fn is_traced(&mut self, id: ActuatorId, sub_cycle: Interval) -> Result<bool, Error> {
        let [first, middle, last] = [0.0, 0.5, 1.0].map(|fraction| self.outcome(id, sub_cycle.moment(fraction)));
        Ok(self.scaled_error(id, &first?.lerp(&last?, 0.5), &middle?) > 0.1)
    }

    /// The shortest sub-cycle that the outputs can ask for, in seconds.
    fn output_floor(&self) -> f64 {
        let (plan, members) = (self.cx.plan, &self.group.sub_cycled);
        let share = plan.clock.step().length().as_secs_f64() / MOST_FOR_OUTPUTS;
        members.iter().map(|&member| plan.agents[member].abilities().finest_output_step).fold(share, f64::max)
    }
}
