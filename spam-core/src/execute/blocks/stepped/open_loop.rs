//! Error control for an agent in no loop.
//!
//! Its inputs are known in advance, so they size a step before it is taken. The error of interpolating its outputs shows
//! only afterwards, and sizes the next one. So the agent never has to rewind.
//!
//! The direct block's `centred` does the same where a step is a whole cycle, and must give the same bits.

use super::view::View;
use crate::agent::Environment;
use crate::course::Order;
use crate::error::{AgentError, Error};
use crate::execute::state::{Cause, Distance, Inaccuracy, InputHistory, StepControl};
use crate::plan::{OpenLoop, StewardPlan, loose_scale};
use crate::steward::Sizing;
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

/// The most by which one step may be longer than the one before it, as far as the inputs go, and the outputs.
const INPUT_GROWTH: f64 = 4.0;
const OUTPUT_GROWTH: f64 = 2.0;
/// A step is this share of the length at which its error would just meet the tolerance.
const SAFETY: f64 = 0.8;
/// An input has sped up if it moves further in a step than twice its last speed would take it, by this share of its peak.
const SUDDEN_SHARE: f64 = 0.01;

/// Before a step.
impl<'r> View<'_, 'r> {
    /// Where the next step of an agent that can shorten its steps is to end.
    pub(super) fn choose_step_end(&mut self, open_loop: &OpenLoop) -> Result<Time, Error> {
        let (cx, start) = (self.reader.cx, self.progress.reached);
        let has_jumped = self.note_first_inputs(open_loop)?;
        let control = &mut *self.progress.control;
        if has_jumped {
            control.restart_outputs();
        }
        // If the agent has ended its last step early, it has had an event of its own.
        if has_jumped || control.sizing.reached != Some(start) {
            (control.sizing.size, control.sizing.suggested) =
                (open_loop.finest_output_step().unwrap_or(f64::MAX), None);
        }
        let smooth = Interval::new(start, self.next_cut(start, cx.sub_cycle.end(), Order::SMOOTH, false));
        let (mut step, mut error) = self.fit_inputs(open_loop, smooth)?;
        // The outputs' past says as little after an input has started from rest as after a jump.
        if let Some(finest) = open_loop.finest_output_step()
            && self.note_input_speeds(step)?
            && step.seconds() > 2.0 * finest
        {
            (self.progress.control.sizing.size, self.progress.control.sizing.suggested) = (finest, None);
            (step, error) = self.fit_inputs(open_loop, smooth)?;
        }
        if error > Inaccuracy::LOOSE_MISS {
            self.inaccuracy.note_miss(error * open_loop.tolerance, Cause::TooCostly);
        }
        let (StepControl { sizing, steps_in_cycle, .. }, clock) = (&mut *self.progress.control, &cx.plan.clock);
        let (size, is_costly) = (step.seconds().max(sizing.size), *steps_in_cycle >= Sizing::MOST_SUB_CYCLES);
        sizing.count_towards_stall(size, Sizing::is_tiny(size, clock), is_costly, clock);
        sizing.reached = Some(step.end());
        Ok(step.end())
    }

    /// Notes the linked inputs at the step's start. Returns whether one has jumped there, or an event is due.
    fn note_first_inputs(&mut self, open_loop: &OpenLoop) -> Result<bool, Error> {
        let start = self.progress.reached;
        let mut receivers = self.at(&self.plan.positions().varying).filter(|(_, it)| it.actuator.carries_events());
        let mut has_jumped =
            receivers.any(|(position, _)| self.progress.tracks[position].events().next_time() <= start);
        for (position, steward) in self.linked_inputs() {
            if let Some(first) = self.reader.input(self.plan.actuator(position), Moment::at(start))? {
                has_jumped |=
                    self.progress.control.inputs.entry(position).note_first(&first, &open_loop.accuracy_of(steward));
            }
        }
        Ok(has_jumped)
    }

    /// Notes how fast the inputs move over `step`. Returns whether one is much faster than in the last step.
    fn note_input_speeds(&mut self, step: Interval) -> Result<bool, Error> {
        let mut has_sped_up = false;
        for (position, _) in self.moving_inputs() {
            let Some([first, _, last]) = self.reader.input_samples(self.plan.actuator(position), step)? else {
                continue;
            };
            let (history, distance) = (self.progress.control.inputs.entry(position), first.distance(&last));
            has_sped_up |= distance > 2.0 * history.speed * step.seconds() + SUDDEN_SHARE * history.peak;
            history.speed = distance / step.seconds();
        }
        Ok(has_sped_up)
    }

    /// The first part of `smooth` over which the agent approximates its inputs well enough, with its error. The size becomes
    /// what the inputs would allow next.
    fn fit_inputs(&mut self, open_loop: &OpenLoop, smooth: Interval) -> Result<(Interval, f64), Error> {
        let sizing = self.progress.control.sizing;
        let floor = sizing.floor(&self.reader.cx.plan.clock);
        let end_of_first_part =
            |size: f64| smooth.at(1.0 / (smooth.seconds() / size.max(floor) - 1e-9).ceil().max(1.0));
        let (mut size, mut step) = (sizing.size, Interval::new(smooth.start(), end_of_first_part(sizing.size)));
        let (next_size, error) = loop {
            let error = self.input_error(open_loop, step)?;
            let growth = SAFETY / error.sqrt();
            if error <= 1.0 {
                break ((step.seconds() * growth).min(INPUT_GROWTH * size).min(f64::MAX), error);
            }
            if step.seconds() < 2.0 * floor {
                // Unless the floor has been raised, this is a jump that nobody marked, and it is crossed exactly.
                break if sizing.has_stalled() { (floor, error) } else { (f64::MAX, 0.0) };
            }
            size = step.seconds() * growth.clamp(0.01, 0.5);
            step = Interval::new(smooth.start(), end_of_first_part(size).min(step.at(0.5)));
        };
        self.progress.control.sizing.size = next_size;
        Ok((step, error))
    }

    /// The inputs' largest error over `step`. Its first part is checked too, since a wave can look flat at three points.
    fn input_error(&mut self, open_loop: &OpenLoop, step: Interval) -> Result<f64, Error> {
        let whole = self.largest_input_error(open_loop, step, InputHistory::note_size)?;
        let probe = StepControl::second_probe(step);
        if whole > 1.0 || probe.is_empty() {
            return Ok(whole);
        }
        self.largest_input_error(open_loop, probe, |_, _| {}).map(|error| if error > 1.0 { error } else { whole })
    }

    /// `note` gets each sample.
    fn largest_input_error(
        &mut self,
        open_loop: &OpenLoop,
        over: Interval,
        note: fn(&mut InputHistory, &Value),
    ) -> Result<f64, Error> {
        let mut largest = 0.0f64;
        let inputs = self.moving_inputs().map(|(position, steward)| (position, open_loop.accuracy_of(steward)));
        for (position, accuracy) in inputs.filter(|(_, it)| it.limits_step()) {
            let Some(samples) = self.reader.input_samples(self.plan.actuator(position), over)? else { continue };
            let history = self.progress.control.inputs.entry(position);
            samples.iter().for_each(|sample| note(history, sample));
            largest = largest.max(accuracy.error(&samples, history.peak));
        }
        Ok(largest)
    }

    /// The inputs that links write values to.
    fn linked_inputs(&self) -> impl Iterator<Item = (usize, &'r StewardPlan)> + use<'r> {
        let positions = self.plan.positions();
        let inputs = self.at(&positions.varying).chain(self.at(positions.used_constants()));
        inputs.filter(|(_, steward)| steward.is_linked() && !steward.actuator.carries_events())
    }

    /// The linked inputs that can change inside a cycle.
    fn moving_inputs(&self) -> impl Iterator<Item = (usize, &'r StewardPlan)> + use<'r> {
        self.at(&self.plan.positions().varying).filter(|(_, it)| it.is_linked() && it.actuator.takes_course())
    }
}

/// After a step.
impl View<'_, '_> {
    /// Notes how accurate a `step` has been, and what the next one needs to know.
    #[inline]
    pub(super) fn review_step(&mut self, step: Interval) -> Result<(), AgentError> {
        self.plan.open_loop().map_or(Ok(()), |open_loop| self.review(open_loop, step).map_err(Error::passed_on))
    }

    fn review(&mut self, open_loop: &OpenLoop, step: Interval) -> Result<(), Error> {
        let longest = self.measure_outputs(open_loop, step);
        if self.plan.measures_held_inputs() {
            for (position, _) in self.moving_inputs() {
                let held = self.reader.input(self.plan.actuator(position), Moment::at(step.start()))?;
                self.progress.control.inputs.entry(position).last = held;
            }
            self.measure_held_inputs(step.start())?;
        }
        if open_loop.check.is_none() {
            return Ok(());
        }
        for (position, _) in self.linked_inputs() {
            let last = self.reader.input(self.plan.actuator(position), Moment::before(step.end()))?;
            self.progress.control.inputs.entry(position).last = last;
        }
        let (control, ends_cycle) = (&mut *self.progress.control, step.end() == self.reader.cx.now());
        control.steps_in_cycle = if ends_cycle { 0 } else { control.steps_in_cycle.saturating_add(1) };
        if let Some(longest) = open_loop.refinement.as_ref().map(|it| longest.max(it.finest_step).min(it.longest_step))
        {
            (control.sizing.size, control.sizing.suggested) = (control.sizing.size.min(longest), Some(longest));
        } else if ends_cycle {
            control.sizing = Sizing::default();
        }
        Ok(())
    }

    /// Notes how far the true inputs move from those that the step holds, from `start` to the end of that step or of the
    /// cycle. A brief pulse shows at its marks.
    pub(super) fn measure_held_inputs(&mut self, start: Time) -> Result<(), Error> {
        let known = Interval::new(start, self.progress.reached.min(self.reader.cx.now()));
        for (position, _) in self.moving_inputs() {
            let id = self.plan.actuator(position);
            let marks = self.reader.input_marks(id).into_iter().flat_map(|marks| marks.within(known));
            for moment in marks.map(|(time, _)| Moment::at(time)).chain([0.5, 1.0].map(|it| known.moment(it))) {
                let (value, held) =
                    (self.reader.input(id, moment)?, &self.progress.control.inputs.entry(position).last);
                if let Some((held, value)) = held.as_ref().zip(value) {
                    self.inaccuracy.note_held(id, held, &value);
                }
            }
        }
        Ok(())
    }

    /// Notes the error of interpolating the outputs over `step`, and gives the longest next step that they allow.
    fn measure_outputs(&mut self, open_loop: &OpenLoop, step: Interval) -> f64 {
        let earlier = self.progress.control.sizing.suggested.unwrap_or(0.0);
        let mut longest = earlier.max(OUTPUT_GROWTH * step.seconds());
        for (position, steward) in self.at(&open_loop.outputs) {
            let error = self.interpolation_error(open_loop, position, steward, step);
            if open_loop.refined_outputs().binary_search(&position).is_ok() {
                longest = longest.min(error.map_or(earlier, |error| SAFETY * step.seconds() / error.sqrt()));
            }
        }
        longest
    }

    /// How far an output may be off a straight line over `step`, as a multiple of the tolerance, if that is known.
    fn interpolation_error(
        &mut self,
        open_loop: &OpenLoop,
        position: usize,
        steward: &StewardPlan,
        step: Interval,
    ) -> Option<f64> {
        let is_read = self.is_read(position);
        let (track, history) = (&self.progress.tracks[position], self.progress.control.outputs.entry(position));
        let has_no_line = !is_read || track.marks().after(step.start()).any(|(_, order)| order == Order::JUMP);
        if has_no_line {
            history.forget();
            return None;
        }
        if track.marks().at(step.start()) == Order::JUMP {
            history.restart();
        }
        let [first, last] = [0.0, 1.0].map(|fraction| track.value(step.moment(fraction)));
        let middle = track.value(Moment::at(step.start().halfway_to(step.end())));
        let Some(distance) = history.add(&first, &middle, &last, step.seconds()) else {
            self.inaccuracy.note_unmeasured(self.plan.actuator(position), &first, &last, step.seconds());
            return None;
        };
        let allowed =
            open_loop.tolerance * (loose_scale(steward.actuator.nominal(), history.peak) + middle.magnitude());
        // Where the agent has given the course itself, readers do not get the straight line.
        let is_traced = distance.largest > allowed && middle.distance_from_line(&first, &last, 0.5) > 0.1 * allowed;
        let seen = if is_traced { Distance { largest: 0.0, ..distance } } else { distance };
        self.inaccuracy.note_interpolated(self.plan.actuator(position), seen, step.seconds(), history.peak);
        (!distance.is_bound).then(|| distance.largest / allowed)
    }
}
