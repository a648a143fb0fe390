//! A delay or a sampler: a source that reads an actuator as it was a while ago, or at the last point of a grid.

use super::channel::{Past, Payload};
use super::rule::{At, Firing, Operands, Pulled, Rule, Settled, Typing};
use crate::course::{Discontinuity, Event, MOST_PIECES, Order};
use crate::error::AgentError;
use crate::time::{Clock, Interval, Moment, Period, Time};
use crate::value::{Type, Value};

#[derive(Clone, Copy)]
pub(crate) struct Recall {
    pub(crate) delay: Time,
    pub(crate) every: Option<Period>,
}

impl Rule for Recall {
    fn kind(&self) -> &'static str {
        "source"
    }

    fn label(&self) -> String {
        match *self {
            Self { delay, every: None } => format!("{delay} earlier"),
            Self { delay: Time::ZERO, every: Some(every) } => format!("every {every}"),
            Self { delay, every: Some(every) } => format!("{delay} earlier, every {every}"),
        }
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        if !(Time::ZERO..Time::FOREVER).contains(&self.delay) {
            return Err(AgentError::parameter("delay", "a delay must be finite, and zero or more"));
        }
        if self.every.is_some() && typing.actuator().carries_events() {
            return Err(AgentError::parameter("every", "events cannot be sampled"));
        }
        super::source::read_as(typing, Payload::Course)
    }

    fn cuts_tokens(&self, _: &Clock) -> bool {
        true
    }

    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        firing.out.emit(firing.cycle);
        let fresh =
            firing.actuator_events.into_iter().flat_map(|events| events.iter()).map(|event| self.delayed(event));
        let events = firing.memory.past().track.events().iter().cloned().chain(fresh);
        events.filter(|event| event.time < firing.cycle.end()).for_each(|event| firing.out.events.insert(event));
        Ok(())
    }

    fn mark(&self, firing: &mut Firing<'_, '_>) {
        let part = firing.part;
        if let Some(grid) = self.every.map(|every| firing.clock.grid(every)) {
            let points =
                std::iter::successors(Some(grid.cell(part.start()).start()), |&point| Some(grid.cell(point).end()));
            let points = points.take_while(|&point| point < part.end()).take(MOST_PIECES);
            return firing.out.marks.gather(points.map(|point| (point, Order::JUMP)));
        }
        let known = [firing.memory.past().track.marks()].into_iter().chain(firing.actuator_marks);
        let marks = known.flat_map(|marks| marks.within(part.shifted(-self.delay)));
        firing.out.marks.gather(marks.map(|(time, order)| (time + self.delay, order)));
    }

    fn value(&self, at: &At<'_>, operands: &mut dyn Operands) -> Pulled {
        let (then, past) = (self.recalled(at.moment, at.clock), at.memory.past());
        Ok(Some(match self.delay {
            Time::ZERO if then.time() <= at.recorded_until => past.held.clone(),
            _ if then.has_reached(at.recorded_until) => operands.actuator(then)?,
            _ if then.has_reached(at.clock.start()) => past.track.value(then),
            _ => past.held.clone(),
        }))
    }

    fn discontinuity(&self, settled: &Settled<'_>, _: Option<&Value>) -> Discontinuity {
        let (start, now) = (settled.cycle.start(), settled.cycle.end());
        let then = self.recalled(Moment::at(now), settled.clock).time();
        match self.every {
            Some(_) => {
                Discontinuity::of([(then + self.delay, Order::JUMP)].into_iter().filter(|&(time, _)| time > start), now)
            }
            None => Discontinuity::of(settled.memory.past().track.marks().after(start - self.delay), then),
        }
    }
}

impl Recall {
    /// The moment of the actuator's course that the node gives at `moment`.
    pub(crate) fn recalled(&self, moment: Moment, clock: &Clock) -> Moment {
        self.every
            .map_or(moment, |every| Moment::at(clock.grid(every).cell(moment.tick()).start()))
            .shifted(-self.delay)
    }

    pub(crate) fn delayed(&self, event: &Event) -> Event {
        Event { time: event.time + self.delay, ..event.clone() }
    }

    /// Whether it takes its actuator's value at the settled instant `now`.
    pub(crate) fn samples_at(&self, now: Time, clock: &Clock) -> bool {
        now == clock.start() || self.recalled(Moment::at(now), clock).time() == now
    }

    /// Stores the actuator's value at `now`. If it `may_be_stale`, the course may start at another value, so a jump is
    /// marked.
    pub(crate) fn sample(&self, past: &mut Past, value: Value, now: Time, may_be_stale: bool) {
        past.held = value;
        if self.delay > Time::ZERO {
            past.track.mark(now, if may_be_stale { Order::JUMP } else { Order::CORNER });
        }
    }

    /// Forgets what it will not need after this `cycle`.
    pub(crate) fn retire(&self, past: &mut Past, cycle: Interval, clock: &Clock) {
        while past.track.events_mut().pop_by(cycle.end() - Time::TICK).is_some() {}
        past.track.retire_in_bulk(self.recalled(Moment::at(cycle.start()), clock).time() - Time::TICK);
    }
}
