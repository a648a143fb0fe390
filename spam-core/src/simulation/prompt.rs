//! Bringing events round a loop on time.
//!
//! A loop is cut where its events are written, so they reach their reader only after the interval that has been run. So the rest of the
//! cycle is tried. If an event then waits at a [prompt](crate::Terms::prompt) input, the run is rewound and goes only as far as that
//! event, which a system then sends at that part's very end. Any other sender needs the part to go one tick further.

use super::{OuterCycle, Simulation, Snapshot, Status};
use crate::course::{Bookmark, Queue};
use crate::error::Error;
use crate::plan::{ActuatorId, PromptInput};
use crate::program::Subset;
use crate::time::{Interval, Time};

/// Each trial locates an event anew, a little differently.
const MOST_CUTS: usize = 4;
/// A trial that lacks a reaction may fail for that reason, so a shorter one follows.
const MOST_FAILURES: usize = 24;
/// So many parts in a row that are shorter than this are events that pile up.
const MOST_TINY_PARTS: usize = 10_000;
const TINY: f64 = 1e-9;

/// A snapshot, and what a cycle under way has besides.
struct BeforeTrial {
    snapshot: Snapshot,
    /// For each actuator that carries events: those that were sent from outside and have yet to pass, and those counted so far.
    events: Vec<(ActuatorId, Queue, Queue)>,
    /// The courses that an outer graph reads.
    passed_out: Vec<Bookmark>,
}

impl Simulation {
    /// Like [`run_part`](Self::run_part), for a whole `cycle`.
    pub(super) fn run_from_event_to_event(
        &mut self,
        cycle: Interval,
        enclosing: OuterCycle<'_>,
        may_stop: bool,
    ) -> Result<Option<Time>, Error> {
        let running = self.replay.as_ref().map_or(&self.whole, |(subset, _)| subset).clone();
        let (mut rows, mut reach, mut stop) = (std::mem::take(&mut self.evaluator.rows), cycle.seconds(), None);
        let (mut failures, mut tiny_parts) = (0, 0);
        rows.clear();
        while self.time < cycle.end() && stop.is_none() {
            let (start, is_first) = (self.time, self.time == cycle.start());
            // A later phase would take an event that has come late, so that it would not be seen to wait.
            let phase_end = running.first_part(Interval::new(start, cycle.end())).end();
            let horizon = if phase_end < cycle.end() { phase_end } else { enclosing.horizon };
            let enclosing = OuterCycle {
                follows_commit: enclosing.follows_commit && is_first,
                is_trial: true,
                horizon,
                ..enclosing
            };
            // One more tick lets the receiver react to an event that ends the run.
            let is_last = may_stop && !is_first && self.has_counted_stop();
            let limit = match (is_first, is_last) {
                (true, _) => phase_end,
                (_, true) => start + Time::TICK,
                _ => start.after(reach).clamp(start + Time::TICK, phase_end),
            };
            let end;
            (end, stop) = self.run_to_first_event(&running, limit, enclosing, may_stop, &mut failures)?;
            self.time = stop.unwrap_or(end);
            let is_waiting = self.first_due(start).is_some_and(|due| due <= end + Time::TICK);
            if stop.is_none() && end < cycle.end() && (is_last || (may_stop && !is_waiting && self.is_stop_met()?)) {
                stop = Some(end);
            }
            rows.append(&mut self.evaluator.rows);
            self.collect_warnings_and_stops();

            // A trial goes only a few gaps far, so that many events in a cycle do not each cost the rest of it.
            let seconds = Interval::new(start, end).seconds();
            reach = (4.0 * seconds).max(reach / 4.0);
            tiny_parts = if seconds < TINY { tiny_parts + 1 } else { 0 };
            if tiny_parts > MOST_TINY_PARTS {
                let failure = self.plan().pile_up(self.prompt_inputs[0].id, end);
                self.status = Status::Failed(failure.clone());
                return Err(failure);
            }
        }
        self.evaluator.rows = rows;
        Ok(stop)
    }

    /// Runs one part, up to `limit` or the first event that comes round a loop. Gives its end, and the instant of a stop inside it.
    /// It adds to the cycle's count of `failures`.
    fn run_to_first_event(
        &mut self,
        running: &Subset,
        limit: Time,
        enclosing: OuterCycle<'_>,
        may_stop: bool,
        failures: &mut usize,
    ) -> Result<(Time, Option<Time>), Error> {
        let (start, before) = (self.time, self.before_trial(running)?);
        let (mut end, mut cuts) = (limit, 0);
        loop {
            let part = Interval::new(start, end);
            end = match self.run_part(part, enclosing, may_stop) {
                Ok(stop) => {
                    match self.first_due(start).into_iter().chain(stop.filter(|_| self.has_last_events())).min() {
                        Some(due) if due < end && stop.is_none_or(|stop| due <= stop) && cuts < MOST_CUTS => due,
                        _ => return Ok((end, stop)),
                    }
                }
                Err(cause) if *failures == MOST_FAILURES || part.seconds() < TINY => return Err(cause),
                Err(_) => {
                    (*failures, cuts) = (*failures + 1, 0);
                    part.at(0.5)
                }
            };
            cuts += 1;
            self.undo_trial(&before)?;
        }
    }

    fn before_trial(&mut self, running: &Subset) -> Result<BeforeTrial, Error> {
        let snapshot = self.snapshot_of(running)?;
        let (plan, caches) = (running.plan(), &self.evaluator.state.signals.caches);
        let carriers = plan.event_carriers.iter();
        Ok(BeforeTrial {
            snapshot,
            events: carriers
                .map(|&id| (id, caches[id].course.events.clone(), caches[id].course.counted.clone()))
                .collect(),
            passed_out: self.evaluator.outer_ports.read.iter().map(|(_, track)| track.bookmark()).collect(),
        })
    }

    fn undo_trial(&mut self, before: &BeforeTrial) -> Result<(), Error> {
        self.load(&before.snapshot)?;
        for (id, passing, counted) in &before.events {
            let course = &mut *self.evaluator.state.signals.caches[*id].course;
            course.events.clone_from(passing);
            course.counted.clone_from(counted);
        }
        let tracks = self.evaluator.outer_ports.read.iter_mut().zip(&before.passed_out);
        tracks.for_each(|((_, track), bookmark)| track.return_to(bookmark));
        Ok(())
    }

    /// Whether any event was sent at the part's very end. If a stop has ended it, their readers may have gone past that instant.
    fn has_last_events(&self) -> bool {
        let stewards = &self.evaluator.state.signals.stewards;
        self.plan().event_carriers.iter().any(|&id| !stewards[id].extra.waiting_events.is_empty())
    }

    /// Whether an event that ends the run has come. One that has come round a loop was too late to cut its part.
    fn has_counted_stop(&self) -> bool {
        self.plan().stops.iter().any(|&id| !self.evaluator.state.signals.caches[id].course.counted.is_empty())
    }

    /// Where a part from `start` must end, so that the first of its events that wait at a prompt input gets there on time.
    fn first_due(&self, start: Time) -> Option<Time> {
        let due = |&PromptInput { id, lag }: &PromptInput| {
            let inbox = self.evaluator.state.signals.track(&self.plan().stewards[id]).events();
            inbox.next_after(start - Time::TICK).map(|time| (time + lag).max(start + Time::TICK))
        };
        self.prompt_inputs.iter().filter_map(due).min()
    }
}
