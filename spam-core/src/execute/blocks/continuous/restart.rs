//! Stopping a system's solver at an instant, and starting it again: new imports, new modes, and the members' events.

use super::imports::{Horizon, When};
use super::run::{Run, without};
use super::trajectory::{Cause, ImportCourses, Trajectory};
use super::variant::IN_USE;
use crate::course::Order;
use crate::error::Error;
use crate::time::{Interval, Moment, Time};

/// Imports are fitted this much closer than the tolerance, but no closer than the second.
const IMPORT_SHARE: f64 = 0.1;
const BEST_FIDELITY: f64 = 1e-14;

/// What is known of the cycle's imports at a restart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Known {
    /// Their courses before this time.
    Until(Time),
    /// Their values at the cycle's end, which is settled.
    Settled,
}

/// What has happened at a restart.
#[derive(Clone, Copy)]
pub(super) struct Change {
    /// The sharpest marks of the imports, and of those that no settled instant has passed on already.
    pub(super) imports: Order,
    pub(super) passed_on: Order,
    /// The order of the discontinuity that a switch or an event causes.
    pub(super) own: Order,
}

impl Run<'_, '_, '_> {
    /// Ends the solver's step at the members' time. A state that is written keeps the value that it has got there.
    pub(super) fn stop(&mut self) {
        let time = self.trajectory.time;
        self.load_solver();
        self.trajectory.unknowns.to.copy_from_slice(self.variants[IN_USE].solver.frame.guesses());
        self.trajectory.solution.cut(time);
        self.trajectory.valid_until = time;
        if self.model.has_written_states || self.model.members.iter().any(|member| member.is_code && member.restarts) {
            self.variants[IN_USE]
                .solver
                .frame
                .evaluate_all(&mut self.model.caller(self.instances, &self.trajectory.solution));
            self.take_written_states();
        }
    }

    fn take_written_states(&mut self) {
        if !self.model.has_written_states {
            return;
        }
        let (variant, states) = (&self.variants[IN_USE], &mut self.trajectory.solution.end);
        for (state, &root) in states.iter_mut().zip(&variant.tape.roots[variant.tape.state_count..]) {
            *state = variant.solver.frame.get(root);
        }
    }

    /// Starts the solver at the members' time.
    pub(super) fn restart(&mut self, known: Known) -> Result<(), Error> {
        let (cause, time) = (self.trajectory.pending.take(), self.trajectory.time);
        let mut change = Change { imports: Order::SMOOTH, passed_on: Order::SMOOTH, own: Order::SMOOTH };
        let mut have_jumped = cause == Some(Cause::Outside);
        if time >= self.trajectory.imports.until {
            have_jumped |= self.read_imports(known, &mut change)?;
        }
        if cause == Some(Cause::Outside) {
            change.imports = Order::JUMP;
        }

        if let Some(Cause::Crossing(crossing)) = cause {
            change.own = self.cross(crossing)?;
        }
        self.update_modes();
        let can_receive = known != Known::Until(time);
        let receives = can_receive && self.work.inboxes.iter().any(|(_, track)| track.events().next_time() <= time);
        let has_changed = match known {
            Known::Settled if self.pauses_between_rounds() => self.run_one_round(receives)?,
            // The members' own events come first, as they do where this is a cycle's end, and the others are not known yet.
            _ => self.run_events(false)? | (receives && self.run_events(true)?),
        };
        if has_changed {
            change.own = Order::JUMP;
        }
        self.trajectory.switches.bands.iter_mut().filter(|band| **band == f64::INFINITY).for_each(|band| *band = 0.0);
        self.variants[IN_USE].solver.frame.guesses().copy_from_slice(&self.trajectory.unknowns.to);
        super::variant::load_modes(
            &mut self.variants[IN_USE].solver.frame,
            &self.trajectory.switches,
            &self.trajectory.switches.sliding,
            true,
        );
        self.variants[IN_USE].follow_modes(self.model);
        self.check_loops()?;
        self.mark_exports(change);

        if self.variants[IN_USE].solver.rates.has_domains() {
            self.measure_tolerances();
        }
        let have_jumped = have_jumped || change.own == Order::JUMP;
        let fault = self.with_equations(time, |equations, _, solution| {
            solution.restart(equations, have_jumped);
            equations.fault.take()
        });
        if time >= self.trajectory.imports.until {
            // What the next cycle brings may yet give the rates a value.
            self.trajectory.pending = Some(Cause::Limit);
            return Ok(());
        }
        fault.map_or(Ok(()), |fault| Err(self.model.explain(fault, time)))
    }

    /// Reads the imports, and fits them as far as they are smooth. Says whether one has jumped.
    fn read_imports(&mut self, known: Known, change: &mut Change) -> Result<bool, Error> {
        let (imports, reader, time) = (&self.model.imports, &mut *self.reader, self.trajectory.time);
        let (ImportCourses { segment, until, known_mark, boxed }, before) =
            (&mut self.trajectory.imports, &mut self.work.spare);
        let horizon = if let Known::Until(horizon) = known { horizon } else { time };
        let is_at_horizon = imports.needs_cycle && time >= horizon;
        let (when, wanted) = match known {
            Known::Settled => (When::Settled(time), Horizon::Cycle),
            Known::Until(_) => {
                (When::InCycle(Moment::at(time)), if is_at_horizon { Horizon::Known } else { Horizon::Cycle })
            }
        };
        before.clone_from(&segment.ends);
        imports.read(reader, when, wanted, &mut segment.ends, boxed)?;
        let have_jumped = segment.jumps_between(before, &segment.ends);

        let [for_all_time, in_cycle] = imports.next_marks(reader, time)?;
        change.passed_on = if known_mark.0 == time { Order(known_mark.1) } else { Order::SMOOTH };
        *known_mark = (for_all_time.0, for_all_time.1.0);
        if is_at_horizon {
            change.imports = change.passed_on;
            segment.extrapolate(time);
            return Ok(have_jumped);
        }
        change.imports = imports.mark_at(reader, time).min(change.passed_on);
        if time != reader.cx.interval.start() {
            change.passed_on = change.imports;
        }
        let events = self.work.inboxes.iter().filter_map(|(_, track)| track.events().next_after(time));
        let end = events.fold(
            for_all_time.0.min(if imports.needs_cycle { horizon.min(in_cycle.0) } else { Time::FOREVER }),
            Time::min,
        );
        let fidelity = (IMPORT_SHARE
            * reader.cx.solving.map_or(0.0, |it| it.tolerance).max(self.model.settings.tolerance))
        .max(BEST_FIDELITY);
        let mut unused = if imports.boxes.is_empty() { Vec::new() } else { boxed.clone() };
        segment.fit(
            Interval::new(time, end),
            &imports.varying,
            fidelity,
            &mut self.work.samples,
            |moment, parts| {
                imports
                    .all
                    .iter()
                    .filter(|it| it.varies)
                    .try_for_each(|it| it.read(reader, When::InCycle(moment), parts, &mut unused))
            },
        )?;
        *until = segment.interval.end();
        Ok(have_jumped)
    }

    /// Evaluates all at the members' time, with the modes that hold there. A surface that no longer holds the state is left.
    pub(super) fn update_modes(&mut self) {
        loop {
            self.load_solver();
            let (variant, Trajectory { solution, switches, unknowns, time, .. }) =
                (&mut self.variants[IN_USE], &mut *self.trajectory);
            variant.solver.frame.update_all(&mut self.model.caller(self.instances, solution));
            for ((mode, history), new) in
                switches.modes.iter_mut().zip(&mut switches.histories).zip(variant.solver.frame.modes())
            {
                if std::mem::replace(mode, new).to_bits() != new.to_bits() {
                    (history.crossed_at, history.excursion) = (*time, 0.0);
                }
            }
            unknowns.to.copy_from_slice(variant.solver.frame.guesses());
            let Some(lost) = variant.first_lost(&variant.solver.frame) else { return self.take_written_states() };
            let (surfaces, parameters) = without(&switches.sliding, &switches.parameters, lost);
            if !self.slide_along(&surfaces, &parameters) {
                self.slide_along(&[], &[]);
            }
        }
    }

    /// Fails if an algebraic loop has no solution, since the solver could not leave this instant.
    pub(super) fn check_loops(&self) -> Result<(), Error> {
        let frame = &self.variants[IN_USE].solver.frame;
        let lost = frame.tape.unknowns().map(|(_, register)| register).find(|&register| frame.get(register).is_nan());
        lost.map_or(Ok(()), |register| Err(self.model.explain(frame.diagnose(register), self.trajectory.time)))
    }
}
