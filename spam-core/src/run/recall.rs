//! Reading an actuator as it was: a while ago, or at the last point of a grid.

use super::board::{Board, Channel, Memory};
use super::read::Reader;
use super::{Context, Evaluator};
use crate::course::{Event, NODES, Order, PIECES, Track, Unrest, locate};
use crate::error::{AgentError, Error};
use crate::plan::{ActuatorId, Flow, NodeId, NodePlan, Schedule, Tap};
use crate::time::{Clock, Interval, Moment, Time};
use crate::value::Value;

/// A delayed course is kept as polynomials that meet it to this share of its size.
const FIDELITY: f64 = 1e-12;

/// A piece of this many seconds is kept as it is, since it holds a jump that nobody marked.
const SHORTEST: f64 = 1e-13;

impl NodePlan {
    /// The moment of the actuator's course that the node gives at `moment`.
    fn recalled(&self, moment: Moment, clock: &Clock) -> Moment {
        let tick = if moment.has_reached(moment.time()) { moment.time() } else { moment.time() - Time::TICK };
        self.every().map_or(moment, |every| Moment::at(clock.grid(every).cell(tick).start())).shifted(-self.delay())
    }
}

impl Board {
    /// What a recalling node has kept: its first value, or with no delay its sample; and the course since.
    fn past(&self, id: NodeId) -> (&Value, &Track) {
        let Memory::Past(past) = &self.memories[id] else { unreachable!("a node that recalls has a past") };
        (&past.0, &past.1)
    }

    pub(super) fn past_mut(&mut self, id: NodeId) -> &mut (Value, Track) {
        let Memory::Past(past) = &mut self.memories[id] else { unreachable!("a node that recalls has a past") };
        past
    }

    fn recorded(&self, id: NodeId, moment: Moment, clock: &Clock) -> Value {
        let (first, track) = self.past(id);
        if moment.has_reached(clock.start()) { track.value(moment) } else { first.clone() }
    }
}

impl Reader<'_> {
    pub(super) fn recall(&mut self, id: NodeId, moment: Moment) -> Result<Value, Error> {
        let (node, clock, cycle) = (&self.cx.plan.nodes[id], &self.cx.plan.clock, self.cx.interval);
        let then = node.recalled(moment, clock);
        match node.delay() {
            Time::ZERO if then.time() <= cycle.start() => Ok(self.board.past(id).0.clone()),
            _ if then.has_reached(cycle.start()) && self.waits(id) => self.tap(id, then),
            _ => Ok(self.board.recorded(id, then, clock)),
        }
    }

    /// Whether a recalling node reads some of this cycle that it has not recorded yet.
    fn waits(&self, id: NodeId) -> bool {
        self.cx.plan.nodes[id].waits(&self.cx.plan.clock) && self.schedule.taps[id] != Tap::Behind
    }

    /// The marks or the events of a recalling node.
    pub(super) fn recall_happenings(&self, id: NodeId, out: &mut Channel) {
        let (Context { plan, part, .. }, node) = (self.cx, &self.cx.plan.nodes[id]);
        let (delay, track, cache) = (node.delay(), self.board.past(id).1, &self.board.caches[node.read()]);
        let is_current = self.waits(id) && self.schedule.taps[id] == Tap::Direct;
        if node.flow == Flow::Events {
            let fresh = cache
                .events
                .iter()
                .filter(|_| is_current)
                .map(|event| Event { time: event.time + delay, ..event.clone() });
            track
                .events
                .iter()
                .cloned()
                .chain(fresh)
                .filter(|event| event.time < self.cx.now())
                .for_each(|event| out.events.insert(event));
        } else if let Some(grid) = node.every().map(|every| plan.clock.grid(every)) {
            let points =
                std::iter::successors(Some(grid.cell(part.start()).start()), |&point| Some(grid.cell(point).end()));
            out.marks
                .gather(points.take_while(|&point| point < part.end()).take(PIECES).map(|point| (point, Order::JUMP)));
        } else {
            let earlier = Interval::new(part.start() - delay, part.end() - delay);
            let marks = track.marks.within(earlier).chain(cache.marks.within(earlier).filter(|_| is_current));
            out.marks.gather(marks.map(|(time, order)| (time + delay, order)));
        }
    }

    /// Adds polynomials to `track` that meet an actuator's course over a stretch with no marks.
    fn fit(&mut self, id: ActuatorId, stretch: Interval, track: &mut Track) -> Result<(), Error> {
        let steward = &self.cx.plan.stewards[id];
        if !steward.actuator.ty.is_continuous() {
            let mut start = stretch.start();
            locate(stretch, &mut |time| self.actuator(id, Moment::at(time)), &mut |time, value: &Value| {
                Interval::new(start, time).clip(stretch).into_iter().for_each(|held| track.extend(held, None));
                (start, track.latest) = (time, value.clone());
                Ok(())
            })?;
            track.extend(Interval::new(start, stretch.end()), None);
            return Ok(());
        }
        let (mut start, mut reach) = (stretch.start(), stretch.seconds());
        while start < stretch.end() {
            let is_rest = 1.5 * reach >= (stretch.end() - start).as_secs_f64();
            let piece = Interval::new(start, if is_rest { stretch.end() } else { start.after(reach) });
            let mut read = |fraction| {
                self.actuator(
                    id,
                    if piece.at(fraction) == piece.end() {
                        Moment::before(piece.end())
                    } else {
                        Moment::at(piece.at(fraction))
                    },
                )
            };
            let samples = NODES.map(&mut read);
            let traced = track.trace(piece, samples.iter().cloned().map(|sample| sample.map_err(Error::passed_on)));
            traced.map_err(|cause| steward.blame(cause, start))?;
            let mut meets = true;
            for fraction in [0.11, 0.5, 0.9] {
                let (true_value, kept) = (read(fraction)?, track.value(Moment::at(piece.at(fraction))));
                let ends = samples[0].iter().chain(&samples[NODES.len() - 1]).map(Value::components);
                let speed =
                    ends.clone().flatten().zip(ends.skip(1).flatten()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
                        / piece.seconds();
                // Time's own rounding shows in a course that moves.
                let jitter = speed * (1e-14 + 8.0 * f64::EPSILON * start.as_secs_f64().abs());
                let is_near =
                    |(a, b): (&f64, &f64)| (a - b).abs() <= FIDELITY * (steward.actuator.nominal() + a.abs()) + jitter;
                meets &= true_value.components().iter().zip(kept.components()).all(is_near);
            }
            if meets || piece.seconds() < SHORTEST {
                (start, reach, track.latest) = (piece.end(), 2.0 * piece.seconds(), read(1.0)?);
            } else {
                track.drop_last();
                reach = piece.seconds() / 2.0;
            }
            if track.is_full() {
                return Err(steward.blame(AgentError::new("its course is too rough to be delayed"), start));
            }
        }
        Ok(())
    }
}

impl Evaluator {
    /// Keeps what a recalling node will need of `cx.part`, unless it has that already.
    pub(super) fn record(&mut self, cx: &Context<'_>, schedule: &Schedule, id: NodeId) -> Result<(), Error> {
        let (node, clock) = (&cx.plan.nodes[id], &cx.plan.clock);
        if node.delay() == Time::ZERO {
            let sample = self.reader(cx, schedule).recall(id, Moment::before(cx.now()))?;
            self.samples.push((id, sample));
            return Ok(());
        }
        let mut track = std::mem::take(&mut self.scratch.spare_track);
        track.restart(self.board.past(id).1.latest.clone());
        let unrecorded =
            Interval::new(self.board.past(id).1.end().unwrap_or(clock.start()).max(cx.part.start()), cx.part.end());
        if node.flow != Flow::Events && !unrecorded.is_empty() {
            let mut reader = self.reader(cx, schedule);
            let marks = &reader.board.caches[node.read()].marks;
            marks.stretches(unrecorded).try_for_each(|stretch| reader.fit(node.read(), stretch, &mut track))?;
            track.marks.gather(marks.within(unrecorded));
        }
        if node.flow == Flow::Events {
            track.events.clone_from(&self.board.caches[node.read()].events);
        }
        let past = &mut self.board.past_mut(id).1;
        past.append(&track);
        track
            .events
            .iter()
            .for_each(|event| past.events.insert(Event { time: event.time + node.delay(), ..event.clone() }));
        if !cx.is_solving {
            while past.events.pop_by(cx.now() - Time::TICK).is_some() {}
            past.retire_in_bulk(node.recalled(Moment::at(cx.interval.start()), clock).time() - Time::TICK);
        }
        self.scratch.spare_track = track;
        Ok(())
    }

    /// A recalling node at the settled instant, where its actuator has the value `present`.
    pub(super) fn recall_settled(
        &mut self,
        cx: &Context<'_>,
        id: NodeId,
        present: Value,
        lags: bool,
    ) -> (Value, Unrest) {
        let (node, clock, now) = (&cx.plan.nodes[id], &cx.plan.clock, cx.now());
        let then = node.recalled(Moment::at(now), clock);
        let (first, track) = self.board.past_mut(id);
        if then.time() == now || now == clock.start() {
            *first = present;
            if node.delay() > Time::ZERO {
                track.marks.insert(now, if lags { Order::JUMP } else { Order::CORNER });
            }
        }
        let sampled = then.time() + node.delay();
        let unrest = match node.every() {
            Some(_) => Unrest::of([(sampled, Order::JUMP)].into_iter().filter(|_| sampled > cx.interval.start()), now),
            None => Unrest::of(track.marks.after(cx.interval.start() - node.delay()), then.time()),
        };
        (if node.delay() == Time::ZERO { first.clone() } else { self.board.recorded(id, then, clock) }, unrest)
    }
}
