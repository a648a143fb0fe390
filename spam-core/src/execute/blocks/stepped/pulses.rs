//! Writes that jump between two steps of an agent with a fixed step, for the inputs that [keep pulses](Pulses).
//!
//! Such an input's track queues the value at the step's start and the one after each jump. The next step uses them up. They
//! are in every snapshot, and do not depend on where cycles end.

use super::view::View;
use crate::agent::{DynAgent, Environment, Pulses};
use crate::course::{Event, Order, Queue};
use crate::error::{AgentError, Error};
use crate::execute::context::Context;
use crate::execute::state::State;
use crate::plan::{AgentId, StewardPlan};
use crate::steward::Claim;
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

impl<'r> View<'_, 'r> {
    /// Queues the jumps in this cycle's share of a step that has just been taken.
    pub(super) fn queue_jumps_of(&mut self, step: Interval) -> Result<(), AgentError> {
        let goes_on = step.end() > self.reader.cx.now();
        // With no link, an input jumps only at a cycle's start.
        for (position, _) in self.outside_loops().filter(|(_, steward)| goes_on || steward.is_linked()) {
            let jumps = self.jumps(position, step.start());
            if goes_on || !jumps.is_empty() {
                [step.start()].into_iter().chain(jumps).try_for_each(|time| self.queue(position, time))?;
            }
        }
        Ok(())
    }

    /// The same for a step that was taken in an earlier cycle.
    pub(super) fn queue_later_jumps(&mut self) -> Result<(), AgentError> {
        let start = self.reader.cx.interval.start();
        for (position, steward) in self.outside_loops() {
            // With no link, only a write from outside changes it, and each of those is a jump.
            let is_stepwise = steward.demand.constant.is_some() || !steward.is_linked();
            let has_jumped = is_stepwise || self.input_mark(position, start) == Order::JUMP;
            let times = has_jumped.then_some(start).into_iter().chain(self.jumps(position, start));
            times.into_iter().try_for_each(|time| self.queue(position, time))?;
        }
        Ok(())
    }

    /// Loads each input whose last step has missed something again, to make up for that in this `step`.
    pub(super) fn load_missed_pulses(&mut self, agent: &mut dyn DynAgent, step: Interval) -> Result<(), AgentError> {
        let (plan, clock) = (self.plan, &self.reader.cx.plan.clock);
        let last_step = || {
            let cell = plan.grid(clock).expect("only a fixed step keeps pulses").cell(step.start() - Time::TICK);
            Interval::new(cell.start().max(clock.start()), cell.end())
        };
        for (position, steward) in self.keeping_pulses() {
            if self.progress.tracks[position].events().is_empty() {
                continue;
            }
            let present = self.sample(position, step.start())?;
            let queue = self.progress.tracks[position].events_mut();
            let value = match steward.actuator.pulses() {
                Pulses::Integrated => present.and_then(|present| with_missed_impulse(present, queue, step)),
                _ => latched(present.as_ref(), queue, last_step()),
            };
            queue.clear();
            let Some(value) = value else { continue };
            match agent.field(position).claims() {
                Some(claims) => *claims = vec![Claim::from_outside(steward.name.clone(), value, step.start(), false)],
                None => agent.load(position, Some(&value), true),
            }
        }
        Ok(())
    }

    fn keeping_pulses(&self) -> impl Iterator<Item = (usize, &'r StewardPlan)> + use<'r> {
        let positions = self.plan.positions();
        let loaded = self.at(positions.constants()).chain(self.at(&positions.varying));
        loaded.filter(|(_, it)| it.actuator.pulses() != Pulses::Missed)
    }

    fn outside_loops(&self) -> impl Iterator<Item = (usize, &'r StewardPlan)> + use<'r> {
        let (plan, schedule) = (self.plan, self.reader.cx.schedule);
        self.keeping_pulses().filter(move |&(position, _)| !schedule.is_looped[plan.actuator(position)])
    }

    /// The times of an input's jumps after `start`, up to the end of the agent's step or of the cycle.
    fn jumps(&self, position: usize, start: Time) -> Vec<Time> {
        let end = self.progress.reached.min(self.reader.cx.now());
        let marks =
            self.reader.input_marks(self.plan.actuator(position)).into_iter().flat_map(|marks| marks.after(start));
        marks
            .take_while(|&(time, _)| time < end)
            .filter(|&(_, order)| order == Order::JUMP)
            .map(|(time, _)| time)
            .collect()
    }

    fn queue(&mut self, position: usize, time: Time) -> Result<(), AgentError> {
        let value = self.sample(position, time)?;
        queue_change(self.progress.tracks[position].events_mut(), time, value);
        Ok(())
    }

    fn sample(&mut self, position: usize, time: Time) -> Result<Option<Value>, AgentError> {
        self.reader.input(self.plan.actuator(position), Moment::at(time)).map_err(Error::passed_on)
    }
}

/// Queues the jumps in `cx.sub_cycle` of the writes that are part of a loop, which are known only once that has been solved.
pub(crate) fn queue_looped_jumps(state: &mut State, cx: &Context<'_>, agent: AgentId) -> Result<(), Error> {
    let (plan, start) = (&cx.plan.agents[agent], cx.sub_cycle.start());
    let starts_step =
        start == cx.plan.clock.start() || plan.grid(&cx.plan.clock).is_some_and(|grid| grid.has_point(start));
    for &position in &plan.positions().varying {
        let id = plan.actuator(position);
        if cx.plan.stewards[id].actuator.pulses() == Pulses::Missed || !cx.schedule.is_looped[id] {
            continue;
        }
        let mut times = Vec::from_iter(starts_step.then_some(start));
        let reader = state.reader(cx);
        let marks = reader.input_marks(id).into_iter().flat_map(|marks| marks.within(cx.sub_cycle));
        times.extend(marks.filter(|&(_, order)| order == Order::JUMP).map(|(time, _)| time));
        for time in times {
            let value = state.reader(cx).input(id, Moment::at(time))?;
            queue_change(state.signals.progress[agent].tracks[position].events_mut(), time, value);
        }
    }
    Ok(())
}

fn queue_change(queue: &mut Queue, time: Time, value: Option<Value>) {
    if let Some(value) = value.filter(|value| queue.iter().last().is_none_or(|last| last.value != *value)) {
        queue.insert(Event { time, value });
    }
}

/// The `present` value plus the mean, over this `step`, of what the last step missed by holding its first value.
fn with_missed_impulse(mut present: Value, queue: &Queue, step: Interval) -> Option<Value> {
    (queue.iter().len() > 1).then_some(())?;
    for (before, after) in queue.iter().zip(queue.iter().skip(1)) {
        let share = (step.start() - after.time).as_secs_f64() / step.seconds();
        let changes = before.value.components().iter().zip(after.value.components()).map(|(old, new)| new - old);
        for (component, change) in present.components_mut().iter_mut().zip(changes) {
            *component += share * change;
        }
    }
    Some(present)
}

/// The last value that came inside the `last_step`, unless the `present` write is itself a new one.
fn latched(present: Option<&Value>, queue: &Queue, last_step: Interval) -> Option<Value> {
    let sampled = queue.iter().next().filter(|first| first.time == last_step.start());
    let is_new = present.is_some_and(|present| sampled.is_none_or(|sampled| sampled.value != *present));
    let pulse = queue.iter().filter(|it| it.time > last_step.start() && Some(&it.value) != present).last();
    pulse.filter(|_| !is_new).map(|pulse| pulse.value.clone())
}
