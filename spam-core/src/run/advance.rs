//! Taking an agent through a cycle, in steps of its own.

use super::board::Progress;
use super::read::Reader;
use super::threads::SHALLOW;
use super::{Context, Evaluator};
use crate::agent::{Actuator, Body, Delivery, Hook, Pace, Step, Surroundings};
use crate::course::{Mark, PIECES, Track};
use crate::error::{AgentError, Error, guarded};
use crate::plan::{ActuatorId, AgentId, AgentPlan, Schedule};
use crate::steward::Deliver;
use crate::time::{Interval, Moment, Time};
use crate::transformer::check;
use crate::value::Value;

/// An agent, and what only it touches.
pub(super) struct Runner {
    pub(super) body: Box<dyn Body>,
    /// Its progress, while that is out of the board for it to add to.
    pub(super) lent: Option<Progress>,
    pub(super) failure: Option<Error>,
    pub(super) started: bool,
    pub(super) ends_run: bool,
    /// Whether its inputs or its state have changed since it last settled.
    pub(super) stale: bool,
    /// Whether the application may have changed its fields.
    pub(super) touched: bool,
}

impl Evaluator {
    /// Agents in one stage read nothing that another of them writes, so the order does not matter.
    pub(super) fn advance(&mut self, cx: Context<'_>, schedule: &Schedule, agents: &[AgentId]) -> Result<(), Error> {
        for &id in agents {
            self.runners[id].lent = Some(std::mem::take(&mut self.board.progress[id]));
        }
        let Self { board, runners, scratch, threads, .. } = self;
        let mut in_turn = |runners: &mut Vec<Runner>| {
            agents.iter().for_each(|&id| runners[id].advance(id, Reader::new(cx, schedule, board, scratch)));
        };
        match threads {
            Some(threads) if agents.len() > 1 && schedule.depth <= SHALLOW => {
                threads.run(agents, runners, in_turn, |id, runner, scratch| {
                    runner.advance(id, Reader::new(cx, schedule, board, scratch));
                })
            }
            _ => in_turn(runners),
        }
        let mut first_failure = None;
        for &id in agents {
            self.board.progress[id] = self.runners[id].lent.take().expect("it was lent above");
            first_failure = first_failure.or(self.runners[id].failure.take());
        }
        first_failure.map_or(Ok(()), Err)
    }
}

impl Runner {
    pub(super) fn new(body: Box<dyn Body>) -> Self {
        Self { body, lent: None, failure: None, started: false, ends_run: false, stale: true, touched: true }
    }

    fn advance(&mut self, id: AgentId, reader: Reader<'_>) {
        let Some(progress) = &mut self.lent else { return };
        let mut view = View { agent: &reader.cx.plan.agents[id], reader, is_ahead: false };
        let outcome = guarded(|| {
            while progress.reached < view.reader.cx.now() {
                let step = view.next_step(progress);
                view.is_ahead = step.end() > view.reader.cx.now();
                view.begin(&mut *self.body, &mut progress.tracks, step.start())?;
                let (seconds, holds_inputs) = match view.agent.abilities.pace {
                    Pace::Fixed(period) => (period.length().as_secs_f64(), true),
                    _ => (step.seconds(), false),
                };
                let (tracks, ends_run) = (&mut progress.tracks, &mut self.ends_run);
                let mut step =
                    Step { interval: step, seconds, holds_inputs, surroundings: &mut view, tracks, ends_run };
                self.body.advance(&mut step)?;
                let step = step.interval;
                view.finish(&mut *self.body, &mut progress.tracks, step)?;
                progress.reached = step.end();
            }
            Ok(())
        });
        self.failure = outcome.err().map(|cause| view.agent.blame(cause, progress.reached));
        self.stale = true;
    }
}

/// The graph as one agent sees it.
struct View<'a> {
    agent: &'a AgentPlan,
    reader: Reader<'a>,
    /// Whether this step ends past the cycle, so that a settled instant will read its course.
    is_ahead: bool,
}

impl<'a> View<'a> {
    fn actuators(&self) -> impl Iterator<Item = (usize, &'a Actuator)> + use<'a> {
        let plan = self.reader.cx.plan;
        self.agent.actuators().map(move |id| &plan.stewards[id].actuator).enumerate()
    }

    fn next_step(&self, progress: &Progress) -> Interval {
        let (Reader { cx, board, .. }, start) = (&self.reader, progress.reached);
        let ends_on = |mark| match self.agent.abilities.pace {
            Pace::Variable => true,
            _ => mark == Mark::Jump,
        };
        if let Pace::Fixed(period) = self.agent.abilities.pace {
            return cx.plan.clock.grid(period).cell(start);
        }
        let cuts = self.actuators().filter(|(_, actuator)| actuator.is_loaded()).filter_map(|(position, actuator)| {
            let id = self.agent.actuator(position);
            match cx.plan.stewards[id].settings.deliver {
                _ if actuator.events => progress.tracks[position].events.next_after(start),
                Deliver::All if !actuator.delayed => {
                    board.caches[id].write_marks.after(start).find(|&(_, mark)| ends_on(mark)).map(|(time, _)| time)
                }
                _ => None,
            }
        });
        Interval::new(start, cuts.fold(cx.now(), Time::min))
    }

    /// Loads the inputs, and notes the outputs that change with them.
    fn begin(&mut self, body: &mut dyn Body, tracks: &mut [Track], time: Time) -> Result<(), AgentError> {
        for (position, actuator) in self.actuators().filter(|(_, actuator)| actuator.is_loaded()) {
            if actuator.events {
                body.field(position).receive(&mut std::iter::from_fn(|| tracks[position].events.pop_by(time)));
                continue;
            }
            let Delivery { value, written } = self.deliver(position, Moment::at(time))?;
            body.field(position).load(value.as_ref(), written);
            if let Some(value) = value.filter(|_| actuator.is_tracked()) {
                tracks[position].latest = value;
            }
        }
        body.call(Hook::Settle, time)?;
        for (position, actuator) in
            self.actuators().filter(|(_, actuator)| !actuator.follows.is_empty() && actuator.is_tracked())
        {
            let (plan, board) = (self.reader.cx.plan, self.reader.board);
            let jumps = |input: ActuatorId| {
                board.caches[input].write_marks.after(time - Time::TICK).next() == Some((time, Mark::Jump))
            };
            let is_smooth = actuator.follows_smoothly() && !plan.followed(self.agent.actuator(position)).any(jumps);
            take_output(body, position, actuator, &mut tracks[position], (!is_smooth).then_some(time))?;
        }
        Ok(())
    }

    /// Adds the step to the outputs' tracks.
    fn finish(&mut self, body: &mut dyn Body, tracks: &mut [Track], step: Interval) -> Result<(), AgentError> {
        let cx = self.reader.cx;
        for (position, actuator) in self.actuators().filter(|(_, actuator)| actuator.is_tracked()) {
            let track = &mut tracks[position];
            if actuator.events {
                take_output(body, position, actuator, track, None)?;
                continue;
            }
            let value = output(body, position, actuator, track).map_err(|cause| cause.at(step.end()))?;
            let is_traced = track.end().is_some_and(|end| end > step.start());
            if !is_traced && self.is_read(position) {
                track.extend(step, actuator.continuous.then_some(&value));
            }
            let mark = if is_traced || actuator.continuous {
                Some(Mark::Corner)
            } else {
                (value != track.latest).then_some(Mark::Jump)
            };
            if let Some(mark) = mark.filter(|_| self.is_read(position) || cx.plan.keeps_history) {
                track.marks.push(step.end(), mark);
            }
            track.latest = value;
            if track.is_full() {
                return Err(AgentError::new(format_args!("it takes more than {PIECES} steps in one cycle")));
            }
        }
        Ok(())
    }
}

impl Surroundings for View<'_> {
    fn deliver(&mut self, position: usize, moment: Moment) -> Result<Delivery, AgentError> {
        let id = self.agent.actuator(position);
        if !self.reader.cx.plan.stewards[id].actuator.is_loaded() {
            return Ok(Delivery { value: None, written: false });
        }
        self.reader.deliver(id, moment).map_err(Error::passed_on)
    }

    fn is_read(&self, position: usize) -> bool {
        self.is_ahead || self.reader.schedule.read[self.agent.actuator(position)]
    }

    fn name(&self, position: usize) -> &str {
        &self.reader.cx.plan.stewards[self.agent.actuator(position)].actuator.name
    }
}

/// What an output's field holds now.
fn output(body: &mut dyn Body, position: usize, actuator: &Actuator, track: &Track) -> Result<Value, AgentError> {
    // Starting from the last value, text that has not changed is not copied.
    let mut value = track.latest.clone();
    body.field(position).store(&mut value);
    check(&value, &actuator.ty).map_err(|cause| AgentError::new(format_args!("`{}`: {cause}", actuator.name)))?;
    Ok(value)
}

/// Takes an output's events, or its value if that has changed with no step, which may be a `jump`.
pub(super) fn take_output(
    body: &mut dyn Body,
    position: usize,
    actuator: &Actuator,
    track: &mut Track,
    jump: Option<Time>,
) -> Result<(), AgentError> {
    if actuator.events {
        let mut outcome = Ok(());
        body.field(position).send(&mut |event| match check(&event.value, &actuator.ty) {
            Ok(()) => track.events.insert(event),
            Err(cause) => outcome = Err(AgentError::new(format_args!("an event of `{}`: {cause}", actuator.name))),
        });
        return outcome;
    }
    let value = output(body, position, actuator, track)?;
    if let Some(time) = jump.filter(|_| value != track.latest) {
        track.marks.push(time, Mark::Jump);
    }
    track.latest = value;
    Ok(())
}

impl AgentPlan {
    pub(super) fn blame(&self, cause: AgentError, time: Time) -> Error {
        cause.blame(format_args!("agent `{}`", self.name), time)
    }
}
