//! Taking an agent through a cycle, in steps of its own.

use super::board::Progress;
use super::hear::forward;
use super::read::Reader;
use super::threads::{SHALLOW, Stopwatch};
use super::{AgentWork, Context, Evaluator};
use crate::agent::{Abilities, Actuator, Body, Delivery, Hook, Pace, Step, Surroundings};
use crate::course::{Order, PIECES, Track};
use crate::error::{AgentError, Error, guarded};
use crate::plan::{ActuatorId, AgentId, AgentPlan, Schedule};
use crate::steward::Deliver;
use crate::time::{Interval, Moment, Time};
use crate::transformer::check;
use crate::value::Value;

/// An agent, and what only it touches.
pub(super) struct Runner {
    pub(super) body: Box<dyn Body>,
    /// Its progress while that is out of the board for another thread to add to, and how that has gone.
    pub(super) lent: Option<(Progress, Result<(), Error>)>,
    pub(super) work: AgentWork,
    pub(super) started: bool,
    /// What it has warned of in a cycle that is not yet committed.
    pub(super) warnings: Vec<String>,
    /// Whether its inputs or its state have changed since it last settled.
    pub(super) stale: bool,
    /// Whether the application may have changed its fields.
    pub(super) touched: bool,
}

impl Evaluator {
    /// Agents in one stage read nothing that another of them writes, so the order does not matter.
    pub(super) fn advance(&mut self, cx: &Context<'_>, schedule: &Schedule, agents: &[AgentId]) -> Result<(), Error> {
        let Self { board, runners, scratch, threads, stopwatch, .. } = self;
        let stopwatch = stopwatch.as_ref();
        let Some(threads) = threads.as_mut().filter(|_| agents.len() > 1 && schedule.depth <= SHALLOW) else {
            let mut outcome = Ok(());
            for &id in agents {
                let (mut progress, agent) = (std::mem::take(&mut board.progress[id]), &cx.plan.agents[id]);
                let reader = Reader::new(cx, schedule, board, scratch);
                outcome = outcome.and(runners[id].advance(agent, &mut progress, reader, stopwatch));
                board.progress[id] = progress;
            }
            return outcome;
        };
        agents.iter().for_each(|&id| runners[id].lent = Some((std::mem::take(&mut board.progress[id]), Ok(()))));
        threads.run(cx.plan, agents, runners, scratch, |id, runner, scratch| {
            let (mut progress, _) = runner.lent.take().expect("it was lent above");
            let reader = Reader::new(cx, schedule, board, scratch);
            let outcome = runner.advance(&cx.plan.agents[id], &mut progress, reader, stopwatch);
            runner.lent = Some((progress, outcome));
        });
        let take_back = |first: Result<_, _>, &id: &AgentId| {
            let outcome;
            (board.progress[id], outcome) = runners[id].lent.take().expect("it was lent above");
            first.and(outcome)
        };
        agents.iter().fold(Ok(()), take_back)
    }
}

impl Runner {
    pub(super) fn new(body: Box<dyn Body>) -> Self {
        Self {
            body,
            lent: None,
            work: AgentWork::default(),
            started: false,
            warnings: Vec::new(),
            stale: true,
            touched: true,
        }
    }

    /// Takes the agent through the reader's part of the cycle. If that is empty, it only settles there.
    #[inline(always)]
    fn advance(
        &mut self,
        agent: &AgentPlan,
        progress: &mut Progress,
        reader: Reader<'_>,
        stopwatch: Option<&Stopwatch>,
    ) -> Result<(), Error> {
        let began = stopwatch.map(|stopwatch| stopwatch());
        let mut view = View { agent, reader, is_ahead: false };
        let (part, clock) = (view.reader.cx.part, &view.reader.cx.plan.clock);
        let grid = agent.grid(clock);
        let outcome = guarded(|| {
            if part.is_empty() && progress.reached == part.start() {
                view.settle(&mut *self.body, progress)?;
            }
            while progress.reached < part.end() {
                let start = progress.reached;
                let interval =
                    Interval::new(start, grid.map_or_else(|| view.next_cut(progress), |grid| grid.cell(start).end()));
                view.is_ahead = interval.end() > view.reader.cx.now();
                view.begin(&mut *self.body, progress)?;
                let whole = grid.filter(|grid| start > clock.start() || grid.has_point(start));
                let seconds = whole.map_or_else(|| interval.seconds(), |grid| grid.period.length().as_secs_f64());
                let mut step = Step {
                    interval,
                    seconds,
                    holds_inputs: grid.is_some(),
                    surroundings: &mut view,
                    tracks: &mut progress.tracks,
                    warnings: &mut self.warnings,
                    ends_run: false,
                    count: 0,
                };
                self.body.advance(&mut step)?;
                let (taken, count) = (step.interval, step.count);
                progress.ends_run = progress.ends_run.or(step.ends_run.then_some(taken.end()));
                view.finish(&mut *self.body, &mut progress.tracks, taken, taken != interval)?;
                (progress.reached, self.work.steps) = (taken.end(), self.work.steps + count.max(1));
            }
            Ok(())
        });
        self.stale = true;
        if let Some((stopwatch, began)) = stopwatch.zip(began) {
            self.work.time += stopwatch().saturating_sub(began);
        }
        outcome.map_err(|cause| agent.blame(cause, progress.reached))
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
    fn at(&self, positions: &'a [usize]) -> impl Iterator<Item = (usize, &'a Actuator)> + use<'a> {
        let (plan, agent) = (self.reader.cx.plan, self.agent);
        positions.iter().map(move |&position| (position, &plan.stewards[agent.actuator(position)].actuator))
    }

    /// Where the next step ends, for an agent with no grid.
    #[inline]
    fn next_cut(&self, progress: &Progress) -> Time {
        let (Reader { cx, board, .. }, start) = (&self.reader, progress.reached);
        let ends_on = |order| match self.agent.abilities {
            Abilities { pace: Pace::Variable, .. } => true,
            Abilities { interpolates, .. } => order <= if interpolates { Order::CORNER } else { Order::JUMP },
        };
        let cuts = self.at(&self.agent.positions.restless).filter_map(|(position, actuator)| {
            let id = self.agent.actuator(position);
            match cx.plan.stewards[id].settings.deliver {
                _ if actuator.events => progress.tracks[position].events.next_after(start),
                Deliver::All if !actuator.delayed => {
                    board.caches[id].write_marks.after(start).find(|&(_, order)| ends_on(order)).map(|(time, _)| time)
                }
                _ => None,
            }
        });
        cuts.fold(cx.part.end(), Time::min)
    }

    /// Delivers the events that are due, settles, and passes the inputs' marks on to the outputs.
    #[inline(always)]
    fn begin(&mut self, body: &mut dyn Body, progress: &mut Progress) -> Result<(), AgentError> {
        let (board, positions, time) = (self.reader.board, &self.agent.positions, progress.reached);
        let mut has_events = false;
        for (position, _) in self.at(&positions.restless).filter(|(_, actuator)| actuator.events) {
            let due = std::iter::from_fn(|| progress.tracks[position].events.pop_by(time));
            body.field(position).receive(&mut due.inspect(|_| has_events = true));
        }
        self.settle(body, progress)?;
        let held = positions.held(std::mem::take(&mut progress.has_news));
        if positions.tracked.is_empty() {
            return Ok(());
        }
        let cx = self.reader.cx;
        let mark_of = |input: ActuatorId| match cx.plan.stewards[input].held {
            Some(_) if time == cx.interval.start() => board.ledgers[input].mark,
            _ => board.caches[input].write_marks.at(time),
        };
        let marks = held.iter().chain(&positions.restless).map(|&position| mark_of(self.agent.actuator(position)));
        let sharpest = if has_events { Order::JUMP } else { marks.min().unwrap_or_default() };
        for (position, _) in self.at(&positions.tracked).filter(|(_, it)| sharpest < Order::SMOOTH && it.continuous) {
            // A jump at the cycle's start was noted when that was settled.
            let followed =
                cx.plan.followed(self.agent.actuator(position)).filter(|_| time > cx.interval.start()).map(mark_of);
            progress.tracks[position].marks.insert(time, followed.fold(sharpest.integrated(), Order::min));
        }
        Ok(())
    }

    /// Loads the inputs, and takes the outputs that change with them.
    #[inline(always)]
    fn settle(&mut self, body: &mut dyn Body, progress: &mut Progress) -> Result<(), AgentError> {
        let (tracks, time) = (&mut progress.tracks, progress.reached);
        for &position in self.agent.positions.held(progress.has_news) {
            let ledger = &self.reader.board.ledgers[self.agent.actuator(position)];
            body.load(position, ledger.committed.decided.get(), ledger.written);
        }
        for (position, actuator) in self.at(&self.agent.positions.restless).filter(|(_, actuator)| !actuator.events) {
            let (id, field, reader) = (self.agent.actuator(position), body.field(position), &mut self.reader);
            if let Some(proxy) = field.claims() {
                let heard = reader.hear(id, Moment::at(time)).map_err(Error::passed_on)?;
                forward(reader.cx, (id, &reader.board.ledgers[id]), heard, (&mut reader.scratch.claims, time), proxy)
                    .map_err(Error::passed_on)?;
                continue;
            }
            let Delivery { value, written } = self.deliver(position, Moment::at(time))?;
            field.load(value.as_ref(), written);
            if let Some(value) = value.filter(|_| actuator.is_tracked()) {
                tracks[position].latest = value;
            }
        }
        if self.agent.abilities.has(Hook::Settle) {
            body.call(Hook::Settle, time)?;
        }
        let mut following = self.at(&self.agent.positions.tracked).filter(|(_, actuator)| !actuator.follows.is_empty());
        following.try_for_each(|(position, actuator)| {
            take_output(body, position, actuator, &mut tracks[position], (!actuator.follows_smoothly()).then_some(time))
        })
    }

    /// Adds a step to the outputs' tracks. The agent itself may have `cut` it.
    fn finish(
        &mut self,
        body: &mut dyn Body,
        tracks: &mut [Track],
        step: Interval,
        cut: bool,
    ) -> Result<(), AgentError> {
        for (position, actuator) in self.at(&self.agent.positions.tracked) {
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
            // A solver's course is smooth where a step ends only because the cycle does.
            let Abilities { pace, interpolates, .. } = self.agent.abilities;
            let is_solved = (pace == Pace::Variable || interpolates) && (is_traced || !self.is_read(position));
            match actuator.continuous {
                _ if !(self.is_read(position) || self.reader.cx.watches) => {}
                true if is_solved && !cut => {}
                true if is_traced || is_solved => track.marks.insert(step.end(), Order::CORNER),
                _ if value == track.latest => {}
                true => [step.start(), step.end()].into_iter().for_each(|time| track.marks.insert(time, Order::CORNER)),
                false => track.marks.insert(step.end(), Order::JUMP),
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
        track.marks.insert(time, Order::JUMP);
    }
    track.latest = value;
    Ok(())
}

impl AgentPlan {
    pub(super) fn blame(&self, cause: AgentError, time: Time) -> Error {
        cause.blame(format_args!("agent `{}`", self.name), time)
    }
}
