//! What happens around each of an agent's steps: its inputs are loaded, and its outputs are taken.

use super::board::Progress;
use super::hear::forward;
use super::read::Reader;
use crate::agent::{Abilities, Actuator, Body, Delivery, Feed, Hook, Pace, Role, Surroundings};
use crate::course::{Order, PIECES, Track};
use crate::error::{AgentError, Error};
use crate::plan::{ActuatorId, AgentId, AgentPlan};
use crate::steward::Deliver;
use crate::time::{Interval, Moment, Time};
use crate::value::{Value, check};

/// The graph as one agent sees it.
pub(super) struct View<'a> {
    pub(super) agent: &'a AgentPlan,
    pub(super) reader: Reader<'a>,
    /// Whether this step ends past the cycle, so that a settled instant will read its course.
    pub(super) is_ahead: bool,
}

impl<'a> View<'a> {
    #[inline]
    pub(super) fn new(agent: AgentId, reader: Reader<'a>) -> Self {
        Self { agent: &reader.cx.plan.agents[agent], reader, is_ahead: false }
    }

    fn is_read_at(&self, position: usize) -> bool {
        self.is_read(self.agent.actuator(position).index())
    }

    fn at(&self, positions: &'a [usize]) -> impl Iterator<Item = (usize, &'a Actuator)> + use<'a> {
        let (plan, agent) = (self.reader.cx.plan, self.agent);
        positions.iter().map(move |&position| (position, &plan.stewards[agent.actuator(position)].actuator))
    }

    /// Where the next step ends, for an agent with no grid.
    #[inline]
    pub(super) fn next_cut(&self, progress: &Progress) -> Time {
        let (Reader { cx, .. }, start) = (&self.reader, progress.reached);
        let ends_on = |order| match self.agent.abilities {
            Abilities { pace: Pace::Variable, .. } => true,
            Abilities { interpolates, .. } => order <= if interpolates { Order::CORNER } else { Order::JUMP },
        };
        let cuts = self.at(&self.agent.positions.restless).filter_map(|(position, actuator)| {
            let id = self.agent.actuator(position);
            match cx.plan.stewards[id].settings.deliver {
                _ if actuator.events => progress.tracks[position].events.next_after(start),
                Deliver::All if !actuator.delayed => {
                    self.reader.marks_on(id)?.after(start).find(|&(_, order)| ends_on(order)).map(|(time, _)| time)
                }
                _ => None,
            }
        });
        cuts.fold(cx.part.end(), Time::min)
    }

    /// Delivers the events that are due, settles, and passes the inputs' marks on to the outputs.
    pub(super) fn begin(&mut self, body: &mut dyn Body, progress: &mut Progress) -> Result<(), AgentError> {
        let (board, positions, time) = (self.reader.board, &self.agent.positions, progress.reached);
        let mut has_events = false;
        for (position, _) in self.at(&positions.restless).filter(|(_, actuator)| actuator.events) {
            let due = std::iter::from_fn(|| progress.tracks[position].events.pop_by(time));
            body.field(position).receive(&mut due.inspect(|_| has_events = true));
        }
        self.settle(body, progress)?;
        let held = positions.held(std::mem::take(&mut progress.has_news));
        let (cx, is_first) = (self.reader.cx, time == self.reader.cx.interval.start());
        if positions.tracked.is_empty() || (is_first && !cx.watches) {
            return Ok(());
        }
        let mark_of = |input: ActuatorId| {
            let inside = self.reader.marks_on(input).map_or(Order::SMOOTH, |marks| marks.at(time));
            if is_first { inside.min(board.ledgers[input].mark) } else { inside }
        };
        let marks = held.iter().chain(&positions.restless).map(|&position| mark_of(self.agent.actuator(position)));
        let sharpest = if has_events { Order::JUMP } else { marks.min().unwrap_or_default() };
        for (position, _) in self.at(&positions.tracked).filter(|(_, it)| sharpest < Order::SMOOTH && it.continuous) {
            // A jump at the cycle's start was noted when that was settled.
            let followed = cx.plan.followed(self.agent.actuator(position)).filter(|_| !is_first).map(mark_of);
            progress.tracks[position].marks.insert(time, followed.fold(sharpest.integrated(), Order::min));
        }
        Ok(())
    }

    fn load_held(&self, body: &mut dyn Body, has_news: bool) {
        for &position in self.agent.positions.held(has_news) {
            let ledger = &self.reader.board.ledgers[self.agent.actuator(position)];
            body.load(position, ledger.committed.get(), ledger.written);
        }
    }

    /// Loads the inputs, and takes the outputs that change with them.
    pub(super) fn settle(&mut self, body: &mut dyn Body, progress: &mut Progress) -> Result<(), AgentError> {
        let (tracks, time) = (&mut progress.tracks, progress.reached);
        self.load_held(body, progress.has_news);
        for (position, actuator) in self.at(&self.agent.positions.restless).filter(|(_, actuator)| !actuator.events) {
            let (id, field, reader) = (self.agent.actuator(position), body.field(position), &mut self.reader);
            if let Some(proxy) = field.claims() {
                let heard = reader.hear(id, Moment::at(time)).map_err(Error::passed_on)?;
                forward(reader.cx, (id, &reader.board.ledgers[id]), heard, (&mut reader.scratch.claims, time), proxy)
                    .map_err(Error::passed_on)?;
                continue;
            }
            let Delivery { value, written } = self.deliver(id.index(), Moment::at(time))?;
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
    pub(super) fn finish(
        &mut self,
        body: &mut dyn Body,
        tracks: &mut [Track],
        step: Interval,
        cut: bool,
    ) -> Result<(), AgentError> {
        let Reader { cx, board, .. } = self.reader;
        let is_whole = !cut && !cx.watches && step == cx.interval;
        for (position, actuator) in self.at(&self.agent.positions.tracked) {
            let track = &mut tracks[position];
            let id = self.agent.actuator(position);
            let starts_as_committed = || board.ledgers[id].committed.get() == Some(&track.latest);
            let is_own =
                actuator.role == Role::Output || (board.feeds[id] == Feed::Field && !board.ledgers[id].written);
            if is_whole && track.is_bare() && is_own && !actuator.events && starts_as_committed() {
                take_value(body, position, || actuator, &mut track.latest).map_err(|cause| cause.at(step.end()))?;
            } else {
                self.extend(body, (position, actuator), track, step, cut)?;
            }
        }
        Ok(())
    }

    fn extend(
        &self,
        body: &mut dyn Body,
        (position, actuator): (usize, &Actuator),
        track: &mut Track,
        step: Interval,
        cut: bool,
    ) -> Result<(), AgentError> {
        if actuator.events {
            return take_output(body, position, actuator, track, None);
        }
        let value = output(body, position, actuator, track).map_err(|cause| cause.at(step.end()))?;
        let is_traced = track.end().is_some_and(|end| end > step.start());
        if !is_traced && self.is_read_at(position) {
            track.extend(step, actuator.continuous.then_some(&value));
        }
        // A solver's course is smooth where a step ends only because the cycle does.
        let Abilities { pace, interpolates, .. } = self.agent.abilities;
        let is_solved = (pace == Pace::Variable || interpolates) && (is_traced || !self.is_read_at(position));
        match actuator.continuous {
            _ if !(self.is_read_at(position) || self.reader.cx.watches) => {}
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
        Ok(())
    }
}

impl Surroundings for View<'_> {
    fn deliver(&mut self, index: usize, moment: Moment) -> Result<Delivery, AgentError> {
        let id = ActuatorId::new(index);
        if !self.reader.cx.plan.stewards[id].actuator.is_loaded() {
            return Ok(Delivery { value: None, written: false });
        }
        self.reader.deliver(id, moment).map_err(Error::passed_on)
    }

    fn is_read(&self, index: usize) -> bool {
        self.is_ahead || self.reader.cx.is_read(self.reader.schedule, ActuatorId::new(index))
    }

    fn name(&self, index: usize) -> &str {
        &self.reader.cx.plan.stewards[index].actuator.name
    }
}

/// What an output's field holds now.
fn output(body: &mut dyn Body, position: usize, actuator: &Actuator, track: &Track) -> Result<Value, AgentError> {
    // Starting from the last value, text that has not changed is not copied.
    let mut value = track.latest.clone();
    take_value(body, position, || actuator, &mut value).map(|()| value)
}

/// Replaces a value of the actuator's type with what its field holds now.
#[inline(always)]
pub(super) fn take_value<'a>(
    body: &mut dyn Body,
    position: usize,
    actuator: impl FnOnce() -> &'a Actuator,
    slot: &mut Value,
) -> Result<(), AgentError> {
    if body.store(position, slot) { Ok(()) } else { check_value(slot, actuator()) }
}

pub(super) fn check_value(value: &Value, actuator: &Actuator) -> Result<(), AgentError> {
    check(value, &actuator.ty).map_err(|cause| AgentError::new(format_args!("`{}`: {cause}", actuator.name)))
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
