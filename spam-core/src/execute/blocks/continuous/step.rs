//! One step of a system's solver, up to its first switch.

use super::review::Review;
use super::run::Run;
use super::trajectory::Cause;
use super::variant::IN_USE;
use crate::error::{Error, Warning};
use crate::integrate::Stuck;
use crate::tape::Crossing;
use crate::time::Time;

/// The run fails after so many steps in a row that are each under this share of a cycle, and of a second.
const MOST_TINY_STEPS: u32 = 100_000;
const TINY: f64 = 1e-9;

impl Run<'_, '_, '_> {
    /// Takes a step from the members' time, at which the last one has ended. It has its courses if it goes past `target`.
    pub(super) fn step(&mut self, target: Time) -> Result<(), Error> {
        let (start, model) = (self.trajectory.time, self.model);
        let limit = self.trajectory.imports.until.min(self.trajectory.next_request());
        self.trajectory.unknowns.from.clone_from(&self.trajectory.unknowns.to);
        if self.variants[IN_USE].solver.rates.has_domains() {
            self.measure_tolerances();
        }
        let crossing = loop {
            let solver = &mut self.variants[IN_USE].solver;
            solver.frame.guesses().copy_from_slice(&self.trajectory.unknowns.from);
            let is_looked_into =
                !(solver.finder.is_idle() && solver.unknowns.is_empty() && self.work.exports.is_empty());
            let taken = self.with_equations(start, |equations, stepper, solution| {
                stepper
                    .step(equations, &model.settings, solution, limit)
                    .map_err(|stuck| (stuck, equations.fault.take()))?;
                if is_looked_into || solution.step.end() > target {
                    stepper.densify(equations, solution);
                }
                Ok(())
            });
            taken.map_err(|(stuck, fault)| match fault.filter(|_| stuck.has_no_value) {
                Some(fault) => model.explain(fault, start),
                None => self.collapse(&stuck),
            })?;
            match self.review()? {
                Review::Stands(crossing) => break crossing,
                Review::Retake(share) => self.work.stepper.retract(&mut self.trajectory.solution, share),
            }
        };
        let end = self.trajectory.solution.step.end();
        let trajectory = &mut *self.trajectory;
        trajectory.valid_until = crossing.map_or(end, |crossing| crossing.time);
        trajectory.pending = crossing.map(Cause::Crossing).or((end == limit).then_some(Cause::Limit));
        self.work.step_ends.iter_mut().for_each(|ends| ends.push(trajectory.valid_until));
        self.watch_pace(crossing)
    }

    #[cold]
    fn collapse(&self, stuck: &Stuck) -> Error {
        let (origin, time) = (self.model.state_origins[stuck.state], self.trajectory.time);
        self.model.blame(origin, time, |what| match stuck.has_no_value {
            true => format!("its state is no longer finite, by {what}"),
            false => {
                format!(
                    "its solver's step has collapsed to {:.1e} s, held up by the error of {what}",
                    self.trajectory.solution.next_size()
                )
            }
        })
    }

    /// Fails a run that could never end, and warns of one that crawls.
    #[inline]
    fn watch_pace(&mut self, crossing: Option<Crossing>) -> Result<(), Error> {
        let (cx, tape, trajectory) = (self.reader.cx, &self.variants[IN_USE].tape, &mut *self.trajectory);
        let switch =
            crossing.and_then(|crossing| tape.switch(crossing.switch)).map(|(_, mode, _)| (tape.origin(mode), true));
        let holdup =
            switch.unwrap_or((self.model.state_origins.get(self.work.stepper.limiting).copied().unwrap_or(0), false));
        let (time, length) = (trajectory.valid_until, trajectory.valid_until - trajectory.time);
        cx.check_abort().map_err(|cause| self.model.blame(holdup.0, time, |_: &str| cause.to_string()))?;
        let is_tiny = trajectory.pending != Some(Cause::Limit)
            && length.over(cx.plan.longest_cycle.min(Time::from_secs(1))) < TINY;
        trajectory.tiny_steps = if is_tiny { trajectory.tiny_steps + 1 } else { 0 };
        let aspect = |is_switch: bool| if is_switch { "the switching of" } else { "the error of" };
        if trajectory.tiny_steps > MOST_TINY_STEPS {
            let seconds = length.as_secs_f64();
            let cause = |what: &str| {
                format!("its solver's step has collapsed to {seconds:.1e} s, held up by {} {what}", aspect(holdup.1))
            };
            return Err(self.model.blame(holdup.0, time, cause));
        }
        if let Some(((origin, is_switch), seconds)) = self.work.pace.count(time, cx.now(), holdup) {
            let (subject, what) = self.model.describe(origin);
            let text = format!(
                "the run has slowed to steps of {seconds:.1e} s, held up in {subject} by {} {what}",
                aspect(is_switch)
            );
            let first = self.model.members[0].address[0];
            match cx.alarm {
                Some(alarm) => alarm(Warning::new(&*cx.plan.agents[first].name, time, text)),
                None => self.instances.instance(first).log.details.warnings.push(text),
            }
        }
        Ok(())
    }
}
