//! One coupled group in one cycle: the parts that `Adapt` and `Iterate` share.

use super::newton::{Newton, Problem};
use super::statistics::Statistics;
use crate::course::Order;
use crate::error::{AgentError, Culprit, Error};
use crate::execute::blocks::continuous::System;
use crate::execute::blocks::signal::SignalBlock;
use crate::execute::blocks::stage::{Stages, advance_in_turn};
use crate::execute::blocks::stepped;
use crate::execute::context::Context;
use crate::execute::state::State;
use crate::execute::unsolved::unsolved;
use crate::node::{Memory, Op};
use crate::numeric::NODES;
use crate::plan::{ActuatorId, AgentId, Check, Method, NodeId, loose_scale};
use crate::program::{CoupledGroup, Guess, StepOp};
use crate::steward::Sizing;
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

/// A quantity below this share of the largest in its loop may be only the rounding error of a difference.
const LEAST_SHARE: f64 = 1e-6;
/// One that ends a sub-cycle at this many times its peak has outgrown that.
const GROWTH: f64 = 1.1;

/// The other blocks, which do the work of the group's nodes, stewards and members.
pub(crate) struct OtherBlocks<'a> {
    pub(crate) signal: &'a mut SignalBlock,
    pub(crate) stages: &'a mut Stages,
    pub(crate) systems: &'a mut [System],
    pub(crate) statistics: &'a mut Statistics,
}

pub(super) struct Solver<'a> {
    pub(super) state: &'a mut State,
    pub(super) cx: Context<'a>,
    pub(super) group: &'a CoupledGroup,
    pub(super) others: OtherBlocks<'a>,
    pub(super) sizing: Sizing,
    /// An algebraic loop's inverse Jacobian, from the start of this sub-cycle.
    pub(super) newton: Option<Newton>,
    /// The eager nodes' memories at the start of the cycle, with the triggers that have come since.
    memories: Vec<Memory>,
    /// The lower bound on a quantity's scale, under a default tolerance that is not loose.
    least_size: f64,
}

/// How one sub-cycle went.
pub(super) struct SubCycle {
    pub(super) end: Time,
    pub(super) passes: u64,
    /// As a multiple of the tolerance.
    pub(super) residual: f64,
}

/// Running the group.
impl<'a> Solver<'a> {
    pub(super) fn new(
        state: &'a mut State,
        cx: &Context<'a>,
        group: &'a CoupledGroup,
        others: OtherBlocks<'a>,
    ) -> Self {
        let sizing = group.sizing_keeper().map(|id| state.signals.stewards[id].extra.sizing).unwrap_or_default();
        let memories = group.eager.iter().map(|&node| state.signals.nodes[node].memory.clone()).collect();
        let cx = Context { solving: Some(&group.method), centres_inputs: group.method.is_default, ..*cx };
        Self { state, cx, group, others, sizing, newton: None, memories, least_size: 1.0 }
    }

    /// Stores the sub-cycle size, and recomputes the group's signals over the whole cycle from the members' real
    /// outputs, for readers downstream.
    pub(super) fn finish(mut self, outer: &Context<'a>) -> Result<(), Error> {
        if let Some(id) = self.group.sizing_keeper().filter(|_| self.group.is_checked) {
            self.state.signals.stewards[id].extra.sizing = self.sizing;
        }
        self.cx = *outer;
        self.prepare(outer.sub_cycle)
    }

    /// Sets whether the group's nodes read the guesses, or the real outputs.
    pub(super) fn set_guessing(&mut self, is_guessing: bool) {
        self.group
            .guesses
            .iter()
            .for_each(|guess| self.state.signals.caches[guess.actuator].course.is_being_guessed = is_guessing);
        self.state.signals.forget_memos();
    }

    /// Does the operations of the group's nodes and stewards, with marks for `sub_cycle`.
    pub(super) fn prepare(&mut self, sub_cycle: Interval) -> Result<(), Error> {
        for (&node, memory) in self.group.eager.iter().zip(&self.memories) {
            self.state.signals.nodes[node].memory.clone_from(memory);
        }
        self.state.signals.forget_memos();
        let cx = self.over(sub_cycle);
        self.group.ops.iter().try_for_each(|&op| self.others.signal.advance(self.state, &cx, op))
    }

    /// Advances the sub-cycled members over `sub_cycle`, with the current guesses as their inputs.
    pub(super) fn advance(&mut self, sub_cycle: Interval) -> Result<(), Error> {
        self.step(&self.group.sub_cycled, sub_cycle, Some(self.group.stage))
    }

    /// Has each sampled member that has reached `time` take one step. Its outputs are then known over that.
    pub(super) fn step_sampled(&mut self, time: Time) -> Result<(), Error> {
        // One that keeps pulses also has to see each cycle that passes during its step.
        let is_due = |&member: &AgentId| {
            self.state.signals.progress[member].reached <= time
                || (time == self.cx.interval.start() && self.cx.plan.agents[member].abilities().keeps_pulses)
        };
        if !self.group.sampled.iter().any(is_due) {
            return Ok(());
        }
        let instant = Interval::new(time, time + Time::TICK);
        self.prepare(instant)?;
        self.step(&self.group.sampled, instant, Some(self.group.stage + 1))?;
        for guess in self.group.guesses.iter().filter(|guess| guess.is_known) {
            self.state.signals.guess_mut(guess.actuator).latest = self.outcome(guess.actuator, Moment::at(time))?;
        }
        Ok(())
    }

    /// One sub-cycle of a group whose guesses are exact, so that it needs no error control.
    pub(super) fn pass_once(&mut self, start: Time) -> Result<SubCycle, Error> {
        let mut sub_cycle = self.propose(start, f64::INFINITY);
        if !self.group.sub_cycled.is_empty() || !self.group.delays.is_empty() {
            self.prepare(sub_cycle)?;
            let known = self.group.guesses.iter().filter(|guess| guess.is_known);
            let marks =
                known.filter_map(|guess| self.state.signals.caches[guess.actuator].course.marks.after(start).next());
            sub_cycle = Interval::new(start, marks.map(|(time, _)| time).fold(sub_cycle.end(), Time::min));
        }
        self.group.guesses.iter().try_for_each(|guess| self.guess_without_forecast(guess, sub_cycle))?;
        self.advance(sub_cycle)?;
        Ok(SubCycle { end: sub_cycle.end(), passes: 1, residual: 0.0 })
    }

    /// Extends a guess over `sub_cycle`: with the real course if that is known and a curve is needed, or else by holding its
    /// value.
    pub(super) fn guess_without_forecast(&mut self, guess: &Guess, sub_cycle: Interval) -> Result<(), Error> {
        if !(guess.is_known && guess.check.is_curve()) {
            self.state.signals.guess_mut(guess.actuator).extend(sub_cycle, None);
            return Ok(());
        }
        let samples = NODES.map(|node| self.outcome(guess.actuator, sub_cycle.moment(node)).map_err(Error::passed_on));
        let traced = self.state.signals.guess_mut(guess.actuator).trace(sub_cycle, samples.into_iter());
        traced.map_err(|cause| self.fail(cause, sub_cycle.start()))
    }

    /// Shows the sampled members that keep pulses what was really written to them during `sub_cycle`.
    pub(super) fn queue_jumps(&mut self, sub_cycle: Interval) -> Result<(), Error> {
        let cx = self.over(sub_cycle);
        let mut members =
            self.group.sampled.iter().filter(|&&id| cx.plan.agents[id].abilities().keeps_pulses).peekable();
        if members.peek().is_none() {
            return Ok(());
        }
        self.set_guessing(false);
        self.prepare(sub_cycle)?;
        members.try_for_each(|&member| stepped::queue_looped_jumps(self.state, &cx, member))?;
        self.set_guessing(true);
        self.prepare(sub_cycle)
    }

    /// Keeps where the final guesses of `sub_cycle` trigger a `Since`, or close an actuator's last writer. Later sub-cycles lack the
    /// marks by which to find that again.
    pub(super) fn keep_edges(&mut self, sub_cycle: Interval) -> Result<(), Error> {
        let is_waiting = |(&node, memory): (&NodeId, &Memory)| {
            matches!(*self.cx.plan.nodes[node].op, Op::Since) && !matches!(memory, Memory::Triggered(_))
        };
        let closes = |op: &StepOp| matches!(*op, StepOp::Cache(id) if self.cx.schedule.closes[id]);
        let may_close = !self.group.eager.is_empty() && self.group.ops.iter().any(closes);
        if !(may_close || self.group.eager.iter().zip(&self.memories).any(is_waiting)) {
            return Ok(());
        }
        self.prepare(sub_cycle)?;
        for (&node, kept) in self.group.eager.iter().zip(&mut self.memories) {
            if let Memory::Triggered(time) = self.state.signals.nodes[node].memory
                && time < sub_cycle.end()
            {
                *kept = Memory::Triggered(time);
            }
        }
        Ok(())
    }

    pub(super) fn record_delays(&mut self, sub_cycle: Interval) -> Result<(), Error> {
        if !self.group.delays.is_empty() {
            self.prepare(sub_cycle)?;
        }
        let cx = self.over(sub_cycle);
        self.group.delays.iter().try_for_each(|&node| self.others.signal.record(self.state, &cx, node))
    }

    /// Makes the guesses at one instant equal to their outcomes, with all states fixed.
    pub(super) fn agree_at(&mut self, time: Time) -> Result<(), Error> {
        let guesses = &self.group.guesses;
        if self.group.is_algebraic {
            let mut values =
                guesses.iter().map(|guess| self.state.signals.guess(guess.actuator).latest.clone()).collect();
            let nominals: Vec<_> =
                guesses.iter().map(|guess| self.cx.plan.stewards[guess.actuator].actuator.nominal()).collect();
            let solved =
                Newton::solve(&mut values, &Problem { nominals: &nominals, method: self.group.method }, |values| {
                    for (guess, value) in guesses.iter().zip(values) {
                        self.state.signals.guess_mut(guess.actuator).latest.clone_from(value);
                    }
                    self.follow(time)?;
                    guesses.iter().map(|guess| self.outcome(guess.actuator, Moment::at(time))).collect()
                })?;
            let name = |index: usize| &*self.cx.plan.stewards[guesses[index].actuator].name;
            self.newton = Some(
                solved.map_err(|closest| unsolved(&self.group.name, name(closest.index), closest.difference, time))?,
            );
        } else {
            // With no algebraic loop, each substitution makes at least one more guess exact.
            for _ in 0..=guesses.len() {
                if !(self.substitute(time)? && self.group.is_instant) {
                    break;
                }
            }
        }
        self.note_peaks();
        Ok(())
    }

    fn note_peaks(&mut self) {
        let CoupledGroup { method, guesses, is_checked, declared_size, .. } = self.group;
        if !method.is_default && *is_checked {
            self.note_absolute_size();
        }
        if !(method.is_loose || (method.is_default && *is_checked)) {
            return;
        }
        let mut largest = *declared_size;
        for guess in guesses {
            self.note_size(guess.actuator, self.state.signals.guess(guess.actuator).latest.magnitude());
            largest = largest.max(self.state.signals.stewards[guess.actuator].extra.peak);
        }
        // `Adapt` begins with tiny sub-cycles, so the peaks of a loop that starts from rest would keep them tiny.
        let is_unknown = !method.iterates && *declared_size == 0.0;
        self.least_size = (LEAST_SHARE * if is_unknown { 1.0 } else { largest }).max(f64::MIN_POSITIVE.sqrt());
    }

    /// With no nominal, a named policy's tolerance is absolute below 1, and so can be too loose for all that is in the loop.
    fn note_absolute_size(&mut self) {
        let ids = self.group.guesses.iter().map(|guess| guess.actuator);
        if !self.group.is_algebraic && ids.clone().all(|id| self.cx.plan.stewards[id].actuator.nominal() == 1.0) {
            let size = ids.map(|id| self.state.signals.guess(id).latest.magnitude()).fold(0.0, f64::max);
            self.others.statistics.size(&self.group.name, size, self.group.method.tolerance);
        }
    }

    /// Replaces each guess at `time` with its outcome, and says whether one has changed.
    fn substitute(&mut self, time: Time) -> Result<bool, Error> {
        self.follow(time)?;
        let mut has_changed = false;
        for guess in &self.group.guesses {
            let outcome = self.outcome(guess.actuator, Moment::at(time))?;
            let latest = &mut self.state.signals.guess_mut(guess.actuator).latest;
            has_changed |= *latest != outcome;
            *latest = outcome;
        }
        self.state.signals.forget_memos();
        Ok(has_changed)
    }

    /// Makes the members compute their direct feedthrough at `time`.
    fn follow(&mut self, time: Time) -> Result<(), Error> {
        self.step(&self.group.following, Interval::new(time, time), None)
    }

    /// Advances `members` over `sub_cycle`. With a `stage` number, they may run on threads.
    fn step(&mut self, members: &[AgentId], sub_cycle: Interval, stage: Option<u32>) -> Result<(), Error> {
        if !self.group.eager.is_empty() {
            self.prepare(sub_cycle)?;
        }
        self.state.signals.forget_memos();
        let (cx, members) = (self.over(sub_cycle), members.iter().copied());
        match stage {
            Some(stage) => self.others.stages.advance(self.state, self.others.systems, &cx, stage, members)?,
            None => advance_in_turn(self.state, self.others.systems, &cx, members)?,
        }
        self.state.signals.forget_memos();
        Ok(())
    }

    /// The context for `sub_cycle`. Under a named policy, an agent with no pace steps with the sub-cycles.
    fn over(&self, sub_cycle: Interval) -> Context<'a> {
        Context {
            sub_cycle,
            horizon: if self.group.method.is_default { self.cx.horizon } else { sub_cycle.end() },
            ..self.cx
        }
    }

    pub(super) fn fail(&self, cause: impl std::fmt::Display, time: Time) -> Error {
        AgentError::new(cause).blame(Culprit::Loop(self.group.name.to_string()), time)
    }
}

/// Measuring errors.
impl Solver<'_> {
    pub(super) fn outcome(&mut self, id: ActuatorId, moment: Moment) -> Result<Value, Error> {
        self.state.reader(&self.cx).actuator(id, moment)
    }

    /// The error of a guess against the outcome, as a multiple of the tolerance.
    pub(super) fn scaled_error(&self, id: ActuatorId, guess: &Value, outcome: &Value) -> f64 {
        let method = self.group.method;
        let tolerance = self.newton.as_ref().map_or(method.tolerance, |newton| method.tolerance.max(newton.noise));
        guess.disagreement(outcome, self.scale(id, outcome), tolerance)
    }

    /// The size against which a quantity's error is measured near zero. By default it comes from the quantity itself, so
    /// that a loop of nanometres is as exact as one of metres.
    fn scale(&self, id: ActuatorId, outcome: &Value) -> f64 {
        let (method, actuator) = (self.group.method, &self.cx.plan.stewards[id].actuator);
        let peak = self.state.signals.stewards[id].extra.peak;
        if method.is_loose {
            return loose_scale(actuator.nominal(), peak);
        }
        // Newton's method solves an algebraic loop down to its rounding, whatever its size.
        if !method.is_default || self.group.is_algebraic || actuator.declared_nominal().is_some() {
            return actuator.nominal();
        }
        let is_guessed = self.group.guesses.binary_search_by_key(&id, |guess| guess.actuator).is_ok();
        let latest = if is_guessed { self.state.signals.guess(id).latest.magnitude() } else { 1.0 };
        peak.max(latest).max(outcome.magnitude()).max(self.least_size).min(1.0)
    }

    /// The largest such error among the guesses that are checked.
    pub(super) fn largest_error(&self, guessed: &[Value], wanted: &[Value]) -> f64 {
        let pairs = self
            .group
            .guesses
            .iter()
            .zip(guessed.iter().zip(wanted))
            .filter(|(guess, _)| guess.check != Check::Unneeded);
        pairs.map(|(guess, (guessed, wanted))| self.scaled_error(guess.actuator, guessed, wanted)).fold(0.0, f64::max)
    }

    /// The error, over `sub_cycle`, of a member that approximates a guess by a straight line or by its middle value.
    pub(super) fn curvature_error(&self, guess: &Guess, sub_cycle: Interval) -> f64 {
        let track = self.state.signals.guess(guess.actuator);
        if !matches!(guess.check, Check::Line | Check::Middle) || !track.latest.ty().is_continuous() {
            return 0.0;
        }
        self.approximation_error(guess, &[0.0, 0.5, 1.0].map(|fraction| track.value(sub_cycle.moment(fraction))))
    }

    fn approximation_error(&self, &Guess { actuator, check, .. }: &Guess, samples: &[Value; 3]) -> f64 {
        check.error(samples, self.group.method.tolerance, |a, b| self.scaled_error(actuator, a, b))
    }

    /// The members' error in approximating the [driven](CoupledGroup::driven) inputs, and the factor by which that
    /// error would let `sub_cycle` grow.
    pub(super) fn drift(&mut self, sub_cycle: Interval) -> Result<(f64, f64), Error> {
        let (mut drift, mut factor) = (0.0f64, f64::INFINITY);
        for driven in &self.group.driven {
            let Some(values) = self.state.reader(&self.cx).input_samples(driven.actuator, sub_cycle)? else { continue };
            if self.group.method.is_loose {
                self.note_size(driven.actuator, values[0].magnitude());
            }
            let error = self.approximation_error(driven, &values);
            drift = drift.max(error);
            factor = factor.min(0.8 / if driven.check == Check::Held { error } else { error.sqrt() });
        }
        Ok((drift, factor))
    }

    /// Notes how far the true inputs have moved while members had to hold them.
    pub(super) fn measure_held_inputs(&mut self, sub_cycle: Interval) -> Result<(), Error> {
        if self.group.held_too_long.is_empty() {
            return Ok(());
        }
        self.set_guessing(false);
        for &id in &self.group.held_too_long {
            let Some([first, _, last]) = self.state.reader(&self.cx).input_samples(id, sub_cycle)? else { continue };
            self.others.statistics.held(&self.group.name, id, &first, &last);
        }
        self.set_guessing(true);
        Ok(())
    }

    /// Whether a quantity has just grown well past its peak, as when it starts from rest. That peak is then no measure.
    pub(super) fn outgrows_its_peaks(&self) -> bool {
        let signals = &self.state.signals;
        let outgrows = |id| signals.guess(id).latest.magnitude() > GROWTH * signals.stewards[id].extra.peak;
        self.group.guesses.iter().any(|guess| outgrows(guess.actuator))
    }

    pub(super) fn note_size(&mut self, id: ActuatorId, size: f64) {
        let peak = &mut self.state.signals.stewards[id].extra.peak;
        *peak = peak.max(size);
    }

    /// The moment at which a guess is compared at the end of `sub_cycle`. It is the left limit, except for an agent that
    /// steps with the sub-cycles, whose output changes only at the end itself.
    pub(super) fn last_moment(&self, id: ActuatorId, sub_cycle: Interval) -> Moment {
        let has_stepped = self.cx.steps_with_sub_cycles(id) && self.cx.plan.stewards[id].writers.is_empty();
        if has_stepped { Moment::at(sub_cycle.end()) } else { Moment::before(sub_cycle.end()) }
    }
}

/// Sizing sub-cycles.
impl Solver<'_> {
    /// The sub-cycle from `start`. The time up to the next forced end is divided equally, into parts of at most about
    /// `size` seconds.
    pub(super) fn propose(&self, start: Time, size: f64) -> Interval {
        let steps = self.group.sampled.iter().map(|&member| self.state.signals.progress[member].reached);
        let points = self.group.grids.iter().map(|grid| grid.cell(start).end());
        let delays = self.group.delays.iter().map(|&node| start + self.cx.plan.nodes[node].delay());
        let rest = Interval::new(start, steps.chain(points).chain(delays).fold(self.cx.now(), Time::min));
        let finest = || Method::finest_output_step(&self.cx.plan.clock);
        // The margin keeps rounding from adding a sub-cycle.
        let size = self.group.method.recommended_step.map_or(size, |step| size.min(step.max(finest()) * (1.0 + 1e-9)));
        if size.is_finite() {
            Interval::new(start, rest.at(1.0 / (rest.seconds() / size.max(self.floor())).ceil()))
        } else {
            rest
        }
    }

    /// Over all signals that the group reads: the sharpest mark at the start of `sub_cycle`, and `sub_cycle` cut at the next
    /// mark.
    pub(super) fn scan_marks(&mut self, sub_cycle: Interval) -> Result<(Order, Interval), Error> {
        let (plan, mut order, mut end) = (self.cx.plan, Order::SMOOTH, sub_cycle.end());
        for system in self.group.sub_cycled.iter().filter_map(|&member| plan.agents[member].system) {
            let (first, next) = self.others.systems[system].import_marks(self.state, &self.cx, sub_cycle.start())?;
            (order, end) = (order.min(first), end.min(next));
        }
        let reader = self.state.reader(&self.cx);
        let signals = reader.signals;
        let inputs = self
            .group
            .sub_cycled
            .iter()
            .flat_map(|member| plan.with_its_system(member))
            .map(|&member| &plan.agents[member]);
        let inputs =
            inputs.flat_map(|agent| agent.positions().varying.iter().map(|&position| agent.actuator(position)));

        for id in inputs.clone().filter(|&id| plan.stewards[id].actuator.carries_events()) {
            let events = signals.track(&plan.stewards[id]).events();
            order = if events.next_time() <= sub_cycle.start() { Order::JUMP } else { order };
            end = events.next_after(sub_cycle.start()).map_or(end, |time| end.min(time));
        }
        let guessed = self.group.guesses.iter().filter(|guess| !self.cx.steps_with_sub_cycles(guess.actuator));
        let inputs = inputs.filter(|&id| plan.owner(id).is_some_and(|agent| agent.system.is_none()));
        order = inputs.clone().map(|id| reader.input_mark(id, sub_cycle.start())).fold(order, Order::min);
        for marks in inputs
            .filter_map(|id| reader.input_marks(id))
            .chain(guessed.map(|guess| &signals.caches[guess.actuator].course.marks))
        {
            order = order.min(marks.at(sub_cycle.start()));
            end = marks.after(sub_cycle.start()).next().map_or(end, |(time, _)| end.min(time));
        }
        Ok((order, Interval::new(sub_cycle.start(), end)))
    }

    pub(super) fn first_size(&self) -> f64 {
        Sizing::first_size(&self.cx.plan.clock)
    }

    pub(super) fn floor(&self) -> f64 {
        self.sizing.floor(&self.cx.plan.clock)
    }
}
