//! One step of a system's solver, up to its first switch.

use super::run::Run;
use super::trajectory::Cause;
use super::variant::{SolverFrame, Variant};
use crate::error::{Error, Warning};
use crate::integrate::Stuck;
use crate::tape::{Courses, Crossing, Switch};
use crate::time::{Interval, Time};

/// Where in a step the algebraic loops are solved, to see that they have stayed on their branch.
const PROBE: f64 = 0.41;
/// An unknown may be off the straight line by this share of its change, and by this share of its peak.
const BEND_BY_CHANGE: f64 = 0.1;
const BEND_BY_PEAK: f64 = 0.02;
/// In seconds: a step that is taken however its loops jump.
const LEAST_RESOLVED: f64 = 4e-14;
/// The run fails after so many steps in a row that are each under this share of a cycle, and of a second.
const MOST_TINY_STEPS: u32 = 100_000;
const TINY: f64 = 1e-9;

impl Run<'_, '_, '_> {
    /// Takes a step from the members' time, at which the last one has ended. It has its courses if it goes past `target`.
    pub(super) fn step(&mut self, target: Time) -> Result<(), Error> {
        let (start, model) = (self.trajectory.time, self.model);
        let limit = self.trajectory.imports.until.min(self.trajectory.next_request());
        self.trajectory.unknowns.from.clone_from(&self.trajectory.unknowns.to);
        if self.variants[0].solver.rates.has_domains() {
            self.measure_tolerances();
        }
        loop {
            let solver = &mut self.variants[0].solver;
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
            if self.are_loops_resolved() {
                break;
            }
            self.work.stepper.retract(&mut self.trajectory.solution, 0.5);
        }

        if !self.variants[0].solver.unknowns.is_empty() {
            self.check_loops()?;
        }
        let (crossing, end) = (self.first_crossing(), self.trajectory.solution.step.end());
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

    /// Solves the algebraic loops inside the last step and at its end. Says whether they are nearly straight there, so that
    /// each solution was found from one that is close to it.
    fn are_loops_resolved(&mut self) -> bool {
        let (solver, trajectory) = (&mut self.variants[0].solver, &mut *self.trajectory);
        if solver.unknowns.is_empty() {
            return true;
        }
        let (SolverFrame { frame, finder, unknowns, .. }, step) = (solver, trajectory.solution.step);
        let (mut caller, middle) = (self.model.caller(self.instances, &trajectory.solution), &mut self.work.spare);
        frame.guesses().copy_from_slice(&trajectory.unknowns.from);
        let courses = Courses { unknowns: Default::default(), ..trajectory.courses() };
        finder.evaluate(frame, &mut caller, &courses, step.at(PROBE));
        middle.clear();
        middle.extend(unknowns.iter().map(|&(_, register)| frame.get(register)));
        finder.evaluate(frame, &mut caller, &courses, step.end());

        let known = &mut trajectory.unknowns;
        for (middle, &(index, register)) in middle.iter_mut().zip(&*unknowns) {
            let (from, to) = (known.from[index], frame.get(register));
            let allowed =
                BEND_BY_CHANGE * (to - from).abs() + BEND_BY_PEAK * known.peaks[index].max(from.abs()).max(to.abs());
            *middle = (*middle - from - PROBE * (to - from)).abs() - allowed;
        }
        known.to.copy_from_slice(frame.guesses());
        let is_resolved =
            step.seconds() <= LEAST_RESOLVED || middle.iter().all(|&excess| excess <= 0.0) || self.is_excess_noise();
        let known = &mut self.trajectory.unknowns;
        known
            .peaks
            .iter_mut()
            .zip(&known.to)
            .filter(|_| is_resolved)
            .for_each(|(peak, value)| *peak = peak.max(value.abs()));
        is_resolved
    }

    /// Whether what the unknowns bend too much is within their tolerance.
    fn is_excess_noise(&mut self) -> bool {
        self.measure_tolerances();
        let (solver, mut caller) =
            (&mut self.variants[0].solver, self.model.caller(self.instances, &self.trajectory.solution));
        let bounds = solver.frame.widen(&mut caller, self.work.tolerances.widening(1.0));
        self.work
            .spare
            .iter()
            .zip(&solver.unknowns)
            .all(|(&excess, &(_, register))| excess <= bounds[register as usize].width())
    }

    fn first_crossing(&mut self) -> Option<Crossing> {
        let (Variant { tape, solver: SolverFrame { frame, finder, .. }, .. }, trajectory) =
            (&mut self.variants[0], &mut *self.trajectory);
        if finder.is_idle() {
            return None;
        }
        let (mut caller, courses, step) =
            (self.model.caller(self.instances, &trajectory.solution), trajectory.courses(), trajectory.solution.step);
        let crossing = finder.first_crossing(frame, &mut caller, &courses, step);
        // The step after the foot of a steep function is as long as its argument takes to change by one.
        let next_size = crossing.and_then(|crossing| {
            let (_, _, arg) = tape.switch(crossing.switch).filter(|it| it.0 == Switch::Approach)?;
            let last = Interval::new(
                Interval::new(step.start(), crossing.time).at(0.999).min(crossing.time - Time::TICK),
                crossing.time,
            );
            let [before, after] = [last.start(), last.end()].map(|time| {
                finder.evaluate(frame, &mut caller, &courses, time);
                frame.get(arg)
            });
            Some(last.seconds() / (after - before).abs())
        });
        next_size.into_iter().for_each(|size| trajectory.solution.shorten_next(size));
        for (number, excursion) in finder.excursions() {
            let history = &mut trajectory.switches.histories[number as usize];
            history.excursion = history.excursion.max(excursion);
        }
        crossing
    }

    /// Fails a run that could never end, and warns of one that crawls.
    #[inline]
    fn watch_pace(&mut self, crossing: Option<Crossing>) -> Result<(), Error> {
        let (cx, tape, trajectory) = (self.reader.cx, &self.variants[0].tape, &mut *self.trajectory);
        let switch =
            crossing.and_then(|crossing| tape.switch(crossing.switch)).map(|(_, mode, _)| (tape.origin(mode), true));
        let holdup =
            switch.unwrap_or((self.model.state_origins.get(self.work.stepper.limiting).copied().unwrap_or(0), false));
        let (time, length) = (trajectory.valid_until, trajectory.valid_until - trajectory.time);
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
                Some(alarm) => {
                    alarm(Warning { agent: cx.plan.agents[first].name.to_string(), time, text, is_about_loop: false })
                }
                None => self.instances.instance(first).log.details.warnings.push(text),
            }
        }
        Ok(())
    }
}
