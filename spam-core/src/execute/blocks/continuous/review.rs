//! Looking into a step that has met the tolerance: where it must end, and whether it must be taken again.

use super::run::Run;
use super::variant::{IN_USE, SolverFrame, Variant};
use crate::error::Error;
use crate::numeric::largest;
use crate::tape::{Courses, Crossing, Registers, Switch};
use crate::time::{Interval, Time};

/// Where in a step the algebraic loops are solved, to see that they have stayed on their branch.
const PROBE: f64 = 0.41;
/// An unknown may be off the straight line by this share of its change, and by this share of its peak.
const BEND_BY_CHANGE: f64 = 0.1;
const BEND_BY_PEAK: f64 = 0.02;
/// In seconds: a step that is taken however its loops jump.
const LEAST_RESOLVED: f64 = 4e-14;
/// Up to a crossing, the slope of the dense output may miss the rates by what adds up to this many times the tolerance.
const MOST_DEFECT: f64 = 100.0;

/// A switch may overrun its range while that costs a step this share of the tolerance.
const HARMLESS: f64 = 0.01;
/// A band is at most this many times as wide as the present tolerance.
const BAND_MARGIN: f64 = 1e3;

/// A switch that has overrun its range, with the error that this gives a step, as a multiple of the tolerance.
struct Overrun {
    switch: u32,
    error: f64,
}

pub(super) enum Review {
    /// Up to its first crossing, if it has one.
    Stands(Option<Crossing>),
    /// With this share of its length.
    Retake(f64),
}

impl Run<'_, '_, '_> {
    #[inline]
    pub(super) fn review(&mut self) -> Result<Review, Error> {
        let (solver, step) = (&self.variants[IN_USE].solver, self.trajectory.solution.step);
        if solver.finder.is_idle() && solver.unknowns.is_empty() {
            return Ok(Review::Stands(None));
        }
        if !self.are_loops_resolved() {
            return Ok(Review::Retake(0.5));
        }
        if !self.variants[IN_USE].solver.unknowns.is_empty() {
            self.check_loops()?;
        }
        let (overrun, may_shrink) = (self.overrun(step.end(), None), step.seconds() > LEAST_RESOLVED);
        if may_shrink && overrun.as_ref().is_some_and(|it| it.error > 1.0) {
            return Ok(Review::Retake(0.25));
        }
        let mut crossing = self.first_crossing();
        if let Some(Crossing { time, switch, .. }) = crossing
            && self.overrun(time, Some(switch)).is_some_and(|it| it.error > 1.0)
        {
            self.trajectory.switches.bands[switch as usize] = 0.0;
            self.variants[IN_USE].solver.frame.bands()[switch as usize] = 0.0;
            crossing = self.first_crossing();
        }
        Ok(match crossing {
            Some(crossing) if may_shrink && self.is_misled(crossing) => {
                Review::Retake(0.8 * step.fraction(crossing.time).max(0.01))
            }
            Some(crossing) => Review::Stands(Some(crossing)),
            None => Review::Stands(overrun.map(|it| Crossing { time: step.end(), switch: it.switch, is_pole: false })),
        })
    }

    /// Whether the dense output does not follow the rates at a crossing. The step's samples may all have missed a narrow edge.
    /// Or a stiff state may be so close to its switch that an error within the tolerance moves the crossing far.
    fn is_misled(&mut self, crossing: Crossing) -> bool {
        let (Variant { tape, leaves, solver, .. }, trajectory) = (&mut self.variants[IN_USE], &*self.trajectory);
        let is_in_doubt =
            trajectory.solution.is_implicit() || tape.switch(crossing.switch).is_some_and(|it| it.0.is_smooth());
        if !is_in_doubt || solver.rates.switches.binary_search(&crossing.switch).is_err() {
            return false;
        }
        let courses = trajectory.courses();
        courses.load(&mut solver.frame, leaves, crossing.time);
        solver.rates.evaluate(&mut solver.frame, &mut self.model.caller(self.instances, &trajectory.solution));
        let (fraction, seconds) =
            (courses.states.fraction(crossing.time), (crossing.time - trajectory.time).as_secs_f64());
        let defect = |(&root, state)| seconds * (solver.frame.get(root) - courses.states.at(state, 1, fraction));
        let defects: Vec<_> = tape.roots[..tape.state_count].iter().zip(0..).map(defect).collect();
        self.in_tolerances(&defects) > MOST_DEFECT
    }

    /// The largest of these `errors` of the states, as a multiple of what one step may have.
    fn in_tolerances(&mut self, errors: &[f64]) -> f64 {
        self.measure_tolerances();
        largest(
            errors
                .iter()
                .zip(&self.work.tolerances.states)
                .map(|(error, allowed)| error / allowed.max(f64::MIN_POSITIVE)),
        )
    }

    /// Solves the algebraic loops inside the last step and at its end. Says whether they are nearly straight there, so that
    /// each solution was found from one that is close to it.
    fn are_loops_resolved(&mut self) -> bool {
        let (solver, trajectory) = (&mut self.variants[IN_USE].solver, &mut *self.trajectory);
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

    /// A switch's band keeps noise from ending step after step. But at a high gain, as of an ideal diode, the wrong branch can keep
    /// the argument in that band while it leads the state astray. This gives such a switch, at a `time` in the last step:
    /// the one that is `leaving` its band there, or else any that is in its own.
    fn overrun(&mut self, time: Time, leaving: Option<u32>) -> Option<Overrun> {
        let (Variant { tape, solver, .. }, switches) = (&self.variants[IN_USE], &self.trajectory.switches);
        let is_banded = |&number: &u32| {
            switches.bands[number as usize] > 0.0
                && leaving.is_none_or(|it| it == number)
                && matches!(tape.switch(number), Some((Switch::Corner | Switch::Sign, ..)))
                && switches.sliding.iter().all(|surface| surface.switch != number)
        };
        let banded: Vec<_> = solver.rates.switches.iter().copied().filter(is_banded).collect();
        banded.first()?;

        self.measure_tolerances();
        let (Variant { tape, leaves, solver, .. }, trajectory) = (&mut self.variants[IN_USE], &*self.trajectory);
        let (bands, seconds) = (&trajectory.switches.bands, (time - trajectory.time).as_secs_f64());
        let (frame, mut caller) = (&mut solver.frame, self.model.caller(self.instances, &trajectory.solution));
        trajectory.courses().load(frame, leaves, time);
        frame.evaluate_all(&mut caller);
        let is_in_band =
            |&number: &u32| leaving.is_some() || frame.overdue_mode(number, bands[number as usize]).is_none();
        let overdue: Vec<_> = banded
            .into_iter()
            .filter(is_in_band)
            .filter_map(|number| Some((number, frame.overdue_mode(number, 0.0)?)))
            .collect();
        let &(switch, _) = overdue.first()?;

        let roots = &tape.roots[..tape.state_count];
        let rates = |frame: &Registers| roots.iter().map(|&root| frame.get(root)).collect::<Vec<_>>();
        let mut changes = rates(frame);
        overdue
            .iter()
            .filter_map(|&(number, mode)| Some((tape.switch(number)?.1, mode)))
            .for_each(|(register, mode)| frame.set(register, mode));
        frame.evaluate_all(&mut caller);
        changes.iter_mut().zip(rates(frame)).for_each(|(change, right)| *change = (*change - right).abs());
        frame.set_modes(&trajectory.switches.modes);
        frame.evaluate_all(&mut caller);
        // What the states' tolerances cannot explain is a relay's jump, for which the band is meant.
        let bounds = frame.widen(&mut caller, self.work.tolerances.widening(BAND_MARGIN));
        for (change, &root) in changes.iter_mut().zip(roots) {
            *change = if *change <= bounds[root as usize].width() { *change * seconds } else { 0.0 };
        }
        let error = self.in_tolerances(&changes);
        (error > HARMLESS).then_some(Overrun { switch, error })
    }

    /// Whether what the unknowns bend too much is within their tolerance.
    fn is_excess_noise(&mut self) -> bool {
        self.measure_tolerances();
        let (solver, mut caller) =
            (&mut self.variants[IN_USE].solver, self.model.caller(self.instances, &self.trajectory.solution));
        let bounds = solver.frame.widen(&mut caller, self.work.tolerances.widening(1.0));
        self.work
            .spare
            .iter()
            .zip(&solver.unknowns)
            .all(|(&excess, &(_, register))| excess <= bounds[register as usize].width())
    }

    fn first_crossing(&mut self) -> Option<Crossing> {
        let (Variant { tape, solver: SolverFrame { frame, finder, .. }, .. }, trajectory) =
            (&mut self.variants[IN_USE], &mut *self.trajectory);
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
        if let Some(size) = next_size {
            trajectory.solution.shorten_next(size);
        }
        for (number, excursion) in finder.excursions() {
            let history = &mut trajectory.switches.histories[number as usize];
            history.excursion = history.excursion.max(excursion);
        }
        crossing
    }
}
