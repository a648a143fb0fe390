//! Taking a tangle of loops through a cycle, in sub-cycles of its own.
//!
//! Each sub-cycle starts at an instant at which guesses and outcomes are equal, and ends by the
//! next jump or corner. In between, members read the guesses. [`adapt`](super::adapt) and
//! [`iterate`](super::iterate) are the two ways to make those good enough.

use super::board::Memory;
use super::newton::{Newton, disagreement};
use super::{Context, Evaluator};
use crate::course::Order;
use crate::error::{AgentError, Error};
use crate::graph::Loops;
use crate::plan::{ActuatorId, Check, Guess, Schedule, Tangle};
use crate::steward::Sizing;
use crate::time::{Grid, Interval, Moment, Time};
use crate::value::Value;

/// After a jump, a sub-cycle is this share of a cycle, or of a second if that is less.
pub(super) const FIRST: f64 = 1e-6;

/// The shortest sub-cycle that the tolerance can ask for, in seconds.
pub(super) const FLOOR: f64 = 1e-13;

/// A loop has stayed on its floor after this many sub-cycles in a row that are under a tenth of a first one.
const PATIENCE: u32 = 2_000;

/// A residual of this many times the tolerance is counted as a miss.
const MISS: f64 = 100.0;

/// One tangle in one cycle.
pub(super) struct Solver<'a> {
    pub(super) evaluator: &'a mut Evaluator,
    pub(super) cx: &'a Context<'a>,
    pub(super) schedule: &'a Schedule,
    pub(super) tangle: &'a Tangle,
    pub(super) tolerance: f64,
    pub(super) sizing: Sizing,
    /// For an algebraic loop, from the start of this sub-cycle.
    pub(super) newton: Option<Newton>,
    /// What the eager nodes remembered at the start of the cycle.
    memories: Vec<Memory>,
}

/// How one sub-cycle went.
pub(super) struct Taken {
    pub(super) end: Time,
    pub(super) passes: u64,
    /// As a share of the tolerance.
    pub(super) residual: f64,
}

impl Evaluator {
    pub(super) fn solve(&mut self, cx: &Context<'_>, schedule: &Schedule, tangle: &Tangle) -> Result<(), Error> {
        for guess in &tangle.guesses {
            let committed = self.board.committed(cx, guess.actuator)?;
            self.board.guess_mut(guess.actuator).restart(committed);
            self.board.caches[guess.actuator].is_being_guessed = true;
        }
        let seat = tangle.guesses.first().map(|guess| guess.actuator);
        let sizing = seat.map(|seat| self.board.ledgers[seat].sizing).unwrap_or_default();
        let memories = tangle.eager.iter().map(|&node| self.board.memories[node].clone()).collect();
        let tolerance = cx.plan.policy.tolerance().expect("only such a policy makes tangles");
        let (outer, cx) = (cx, &Context { is_solving: true, ..*cx });
        let mut solver = Solver { evaluator: self, cx, schedule, tangle, tolerance, sizing, newton: None, memories };
        let outcome = solver.run();
        tangle.guesses.iter().for_each(|guess| solver.evaluator.board.caches[guess.actuator].is_being_guessed = false);
        outcome?;
        // What lies downstream reads the members' own courses, over the whole cycle.
        solver.cx = outer;
        solver.prepare(cx.interval)?;
        let sizing = solver.sizing;
        seat.into_iter().for_each(|seat| self.board.ledgers[seat].sizing = sizing);
        Ok(())
    }
}

impl Solver<'_> {
    fn run(&mut self) -> Result<(), Error> {
        let (cycle, mut start) = (self.cx.interval, self.cx.interval.start());
        self.prepare(Interval::new(start, start))?;
        let mut before = None;
        while start < cycle.end() {
            self.agree_at(start)?;
            let taken = match self.cx.plan.policy {
                Loops::Iterate { .. } => self.iterate(start, before)?,
                _ => self.adapt(start)?,
            };
            let part = Interval::new(start, taken.end);
            if !self.tangle.behind.is_empty() {
                self.prepare(part)?;
            }
            for &node in &self.tangle.behind {
                self.evaluator.record(&Context { part, ..*self.cx }, self.schedule, node)?;
            }
            let is_tiny = part.seconds().max(if self.tangle.is_checked() { self.sizing.size } else { 0.0 })
                < self.first_size() / 10.0;
            self.sizing.tiny = if is_tiny { self.sizing.tiny + 1 } else { 0 };
            if self.sizing.tiny > PATIENCE
                || self.tangle.guesses.iter().any(|guess| self.evaluator.board.guess(guess.actuator).is_full())
            {
                return Err(self.fail(
                    format_args!(
                        "its sub-cycles stay at {:.1e} s, so it cannot be held to its tolerance",
                        part.seconds()
                    ),
                    start,
                ));
            }
            self.evaluator.tally.sub_cycle(&self.tangle.name, taken.passes, taken.residual * self.tolerance).misses +=
                u64::from(taken.residual > MISS);
            (start, self.sizing.reached, before) = (taken.end, Some(taken.end), Some(part).filter(|_| !is_tiny));
        }
        for guess in &self.tangle.guesses {
            // An algebraic loop's solution at the cycle's end is sought from here, so it stays on its branch.
            let last = self.evaluator.board.guess(guess.actuator).value(Moment::before(start));
            self.evaluator.board.caches[guess.actuator].estimate = Some(last);
        }
        Ok(())
    }

    /// Does the tasks of the tangle's nodes and stewards, with marks for `part`.
    pub(super) fn prepare(&mut self, part: Interval) -> Result<(), Error> {
        for (&node, memory) in self.tangle.eager.iter().zip(&self.memories) {
            self.evaluator.board.memories[node].clone_from(memory);
        }
        self.evaluator.run_tasks(&Context { part, ..*self.cx }, self.schedule, &self.tangle.tasks)
    }

    /// Takes the members through `part`, on the guesses as they are now.
    pub(super) fn advance(&mut self, part: Interval) -> Result<(), Error> {
        if !self.tangle.eager.is_empty() {
            self.prepare(part)?;
        }
        self.evaluator.board.forget_memos();
        let members = &mut self.tangle.members.iter().copied();
        self.evaluator.advance(&Context { part, ..*self.cx }, self.schedule, self.tangle.stage as usize, members)?;
        self.evaluator.board.forget_memos();
        Ok(())
    }

    pub(super) fn outcome(&mut self, id: ActuatorId, moment: Moment) -> Result<Value, Error> {
        self.evaluator.reader(self.cx, self.schedule).actuator(id, moment)
    }

    pub(super) fn apart(&self, id: ActuatorId, guess: &Value, outcome: &Value) -> f64 {
        disagreement(
            guess,
            outcome,
            self.cx.plan.stewards[id].actuator.nominal(),
            self.newton.as_ref().map_or(self.tolerance, |newton| self.tolerance.max(newton.noise)),
        )
    }

    /// How far the middle of a guess is from the straight line between its ends, if a member follows that.
    pub(super) fn bend(&self, &Guess { actuator, check }: &Guess, part: Interval) -> f64 {
        let track = self.evaluator.board.guess(actuator);
        if check != Check::Line || !track.latest.ty().is_continuous() {
            return 0.0;
        }
        let line = track.value(Moment::at(part.start())).lerp(&track.value(Moment::before(part.end())), 0.5);
        self.apart(actuator, &line, &track.value(Moment::at(part.at(0.5))))
    }

    /// How far the [driven](Tangle::driven) inputs are from what their members take them for, and by what factor `part`
    /// could be longer for them.
    pub(super) fn drift(&mut self, part: Interval) -> Result<(f64, f64), Error> {
        let (mut drift, mut factor) = (0.0f64, f64::INFINITY);
        for &Guess { actuator, check } in &self.tangle.driven {
            let mut reader = self.evaluator.reader(self.cx, self.schedule);
            let moments = [Moment::at(part.start()), Moment::at(part.at(0.5)), Moment::before(part.end())];
            let [first, middle, last] = moments.map(|moment| reader.deliver(actuator, moment));
            let (Some(first), Some(middle), Some(last)) = (first?.value, middle?.value, last?.value) else { continue };
            let apart = match check {
                Check::Line => self.apart(actuator, &first.lerp(&last, 0.5), &middle),
                _ => self.apart(actuator, &first, &middle).max(self.apart(actuator, &first, &last)),
            };
            drift = drift.max(apart);
            factor = factor.min(0.8 / if check == Check::Line { apart.sqrt() } else { apart });
        }
        Ok((drift, factor))
    }

    /// Makes the guesses at one instant equal to their outcomes, with all states fixed.
    fn agree_at(&mut self, time: Time) -> Result<(), Error> {
        let (plan, guesses) = (self.cx.plan, &self.tangle.guesses);
        if self.tangle.is_algebraic {
            let mut values =
                guesses.iter().map(|guess| self.evaluator.board.guess(guess.actuator).latest.clone()).collect();
            let nominals: Vec<_> =
                guesses.iter().map(|guess| plan.stewards[guess.actuator].actuator.nominal()).collect();
            let newton = Newton::solve(&mut values, &nominals, self.tolerance, |values| {
                for (guess, value) in guesses.iter().zip(values) {
                    self.evaluator.board.guess_mut(guess.actuator).latest.clone_from(value);
                }
                self.follow(time)?;
                guesses.iter().map(|guess| self.outcome(guess.actuator, Moment::at(time))).collect()
            });
            self.newton = Some(newton?.ok_or_else(|| unsolved(&self.tangle.name, time))?);
            return Ok(());
        }
        // With no way round at one instant, each round makes at least one more guess exact.
        for _ in 0..=guesses.len() {
            self.follow(time)?;
            let mut has_changed = false;
            for guess in guesses {
                let outcome = self.outcome(guess.actuator, Moment::at(time))?;
                let latest = &mut self.evaluator.board.guess_mut(guess.actuator).latest;
                has_changed |= std::mem::replace(latest, outcome) != *latest;
            }
            if !(has_changed && self.tangle.is_instant) {
                break;
            }
        }
        Ok(())
    }

    /// Has the members compute what follows their inputs at `time`.
    fn follow(&mut self, time: Time) -> Result<(), Error> {
        let part = Interval::new(time, time);
        if !self.tangle.eager.is_empty() {
            self.prepare(part)?;
        }
        self.evaluator.board.forget_memos();
        let following = &mut self.tangle.following.iter().copied();
        self.evaluator.advance_in_turn(&Context { part, ..*self.cx }, self.schedule, following)?;
        self.evaluator.board.forget_memos();
        Ok(())
    }

    /// The sub-cycle from `start`: about `size` seconds, in equal parts of what is left before a grid point.
    pub(super) fn propose(&self, start: Time, size: f64) -> Interval {
        let points = self.tangle.grids.iter().map(|&(period, anchor)| Grid { anchor, period }.cell(start).end());
        let delays = self.tangle.behind.iter().map(|&node| start + self.cx.plan.nodes[node].delay());
        let rest = Interval::new(start, points.chain(delays).fold(self.cx.now(), Time::min));
        let parts = if self.tangle.is_checked() { (rest.seconds() / size.max(FLOOR)).ceil() } else { 1.0 };
        Interval::new(start, rest.at(1.0 / parts))
    }

    /// The sharpest mark at the start of `part`, and `part` up to its next mark, of all that is read in the tangle.
    pub(super) fn survey(&self, part: Interval) -> (Order, Interval) {
        let (plan, board) = (self.cx.plan, &self.evaluator.board);
        let inputs = self.tangle.members.iter().flat_map(|&member| plan.agents[member].actuators());
        let (mut order, mut end) = (Order::SMOOTH, part.end());
        for id in
            inputs.clone().filter(|&id| plan.stewards[id].actuator.events && plan.stewards[id].actuator.is_loaded())
        {
            let events = &board.track(&plan.stewards[id]).events;
            order =
                if events.iter().next().is_some_and(|event| event.time <= part.start()) { Order::JUMP } else { order };
            end = events.next_after(part.start()).map_or(end, |time| end.min(time));
        }
        let guessed = self.tangle.guesses.iter().filter(|guess| !plan.steps_with_cycle(guess.actuator));
        for marks in inputs
            .map(|id| &board.caches[id].write_marks)
            .chain(guessed.map(|guess| &board.caches[guess.actuator].marks))
        {
            order = order.min(marks.at(part.start()));
            end = marks.after(part.start()).next().map_or(end, |(time, _)| end.min(time));
        }
        (order, Interval::new(part.start(), end))
    }

    /// Where a guess is compared at the end of `part`. What steps with the cycle has changed only there.
    pub(super) fn last_moment(&self, id: ActuatorId, part: Interval) -> Moment {
        let steward = &self.cx.plan.stewards[id];
        let has_stepped = self.cx.plan.steps_with_cycle(id) && steward.writers.is_empty();
        if has_stepped { Moment::at(part.end()) } else { Moment::before(part.end()) }
    }

    pub(super) fn first_size(&self) -> f64 {
        (FIRST * self.cx.plan.clock.step().length().as_secs_f64().min(1.0)).max(100.0 * FLOOR)
    }

    pub(super) fn fail(&self, cause: impl std::fmt::Display, time: Time) -> Error {
        AgentError::new(cause).blame(format_args!("the loop {}", self.tangle.name), time)
    }
}

pub(super) fn unsolved(name: &str, time: Time) -> Error {
    let cause = "it does not converge: it has no solution near its last values, or no single one";
    AgentError::new(cause).blame(format_args!("the algebraic loop {name}"), time)
}
