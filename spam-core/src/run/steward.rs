//! A steward's two tasks in a cycle: to cache what is written, and to publish what can be read.

use std::sync::OnceLock;

use super::board::Closing;
use super::read::Reader;
use super::{Context, Evaluator};
use crate::agent::{Feed, Origin};
use crate::course::{Marks, Order, PIECES, locate, marks_of};
use crate::error::{AgentError, Error, guarded};
use crate::plan::{ActuatorId, Schedule, Tap};
use crate::time::{Moment, Time};

impl Evaluator {
    /// The writes stay in their channels, unresolved. Only their marks and gaps are gathered.
    pub(super) fn cache(&mut self, cx: &Context<'_>, schedule: &Schedule, id: ActuatorId) -> Result<(), Error> {
        let steward = &cx.plan.stewards[id];
        self.board.muster(cx, steward);
        if steward.actuator.events {
            for place in 0..self.board.open_writers(cx, steward).len() {
                let sink = self.board.open_writers(cx, steward)[place];
                if schedule.taps[sink] == Tap::Direct {
                    self.board.post_events(cx, sink);
                }
            }
            return Ok(());
        }
        let mut marks = std::mem::take(&mut self.board.caches[id].write_marks);
        marks.clear();
        marks.gather([(cx.interval.start(), self.board.ledgers[id].mark)]);
        let (writers, mut is_written) = (self.board.open_writers(cx, steward), false);
        for &sink in writers {
            if let Some(inflow) = self.board.inflow(cx, sink) {
                is_written = true;
                let knobs = cx.plan.knobs(steward, sink).map(|knob| &self.board.caches[knob].marks);
                marks.gather(knobs.chain([&inflow.marks]).flat_map(|marks| marks.within(cx.part)));
            }
        }
        marks.tidy(cx.part);
        let is_driven = |knob: ActuatorId| !cx.plan.stewards[knob].writers.is_empty();
        let may_fade = steward.blends() && writers.iter().flat_map(|&sink| cx.plan.knobs(steward, sink)).any(is_driven);
        if is_written {
            self.board.feeds[id] = Feed::Course;
        }
        if may_fade {
            self.reader(cx, schedule).mark_fades(id, &mut marks)?;
        }
        if schedule.closes[id] {
            let mut closings = std::mem::take(&mut self.board.caches[id].closings);
            let (start, is_first) = (cx.part.start(), cx.part.start() == cx.interval.start());
            closings.retain(|closing| !is_first && closing.time < start);
            let mut reader = self.reader(cx, schedule);
            let inside = marks.after(start).map(|(time, _)| time);
            for time in (!is_first)
                .then_some(start)
                .into_iter()
                .chain(inside)
                .chain((cx.part.end() == cx.now()).then_some(cx.now()))
            {
                if time == cx.now() || !reader.is_written(id, Moment::at(time))? {
                    closings.extend(reader.last_write_before(id, time)?.map(|last| Closing {
                        time,
                        last,
                        kept: OnceLock::new(),
                    }));
                }
            }
            self.board.caches[id].closings = closings;
        }
        self.board.caches[id].write_marks = marks;
        Ok(())
    }

    pub(super) fn publish(&mut self, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let (steward, board) = (&cx.plan.stewards[id], &mut self.board);
        if steward.actuator.events {
            if steward.actuator.is_tracked() {
                while let Some(event) = board.track_mut(steward).events.pop_by(cx.now() - Time::TICK) {
                    board.caches[id].events.insert(event);
                }
            }
            return Ok(());
        }
        let mut marks = std::mem::take(&mut board.caches[id].marks);
        marks.clear();
        marks.gather([(cx.interval.start(), board.ledgers[id].mark)]);
        marks.gather(board.caches[id].write_marks.within(cx.part));
        match &steward.actuator.origin {
            Origin::Steward => {}
            Origin::Track => marks.gather(board.track(steward).marks.within(cx.part)),
            Origin::Derived(_) => {
                marks.gather(cx.plan.followed(id).flat_map(|from| board.caches[from].marks.within(cx.part)))
            }
            Origin::Curve(curve) => {
                let found = guarded(|| {
                    let mut found = marks_of(&**curve, cx.interval.start(), cx.now());
                    marks.gather(found.by_ref().take(PIECES));
                    let excess =
                        || AgentError::new(format_args!("it has more than {PIECES} jumps and corners in one cycle"));
                    found.next().map_or(Ok(()), |_| Err(excess()))
                });
                found.map_err(|cause| steward.blame(cause, cx.interval.start()))?;
            }
        }
        marks.tidy(cx.part);
        if let Origin::Curve(_) = steward.actuator.origin {
            board.is_steady[id] = marks.after(cx.interval.start()).next().is_none();
        }
        board.caches[id].marks = marks;
        Ok(())
    }
}

impl Reader<'_> {
    /// Marks where a blend's total weight becomes zero, or stops being so, with no mark of its own.
    fn mark_fades(&mut self, id: ActuatorId, marks: &mut Marks) -> Result<(), Error> {
        let (cycle, mut fades) = (self.cx.part, std::mem::take(&mut self.scratch.marks));
        fades.clear();
        for stretch in marks.stretches(cycle).filter(|stretch| !stretch.is_empty()) {
            locate(stretch, &mut |time| self.is_written(id, Moment::at(time)), &mut |time, _| {
                if time > stretch.start() {
                    fades.insert(time, Order::JUMP);
                }
                Ok(())
            })?;
        }
        marks.gather(fades.within(cycle));
        marks.tidy(cycle);
        self.scratch.marks = fades;
        Ok(())
    }

    /// Whether there is a write, without computing it.
    fn is_written(&mut self, id: ActuatorId, moment: Moment) -> Result<bool, Error> {
        let (plan, steward) = (self.cx.plan, &self.cx.plan.stewards[id]);
        let mut total = self.board.ledgers[id].outside_claims().count() as f64;
        for node in self.board.open_writers(self.cx, steward).iter().map(|&sink| &plan.nodes[sink]) {
            if self.board.channels[node.inputs[0]].token_at(moment).is_some() {
                total += match node.weight.actuator {
                    _ if !steward.blends() => 1.0,
                    Some(weight) => self.actuator(weight, moment)?.get().unwrap_or(0.0),
                    None => node.weight.first,
                };
            }
        }
        Ok(total != 0.0)
    }

    /// A blend's weight may fade to zero, and at the limit it has no value. It has one just before.
    fn last_write_before(&mut self, id: ActuatorId, time: Time) -> Result<Option<Moment>, Error> {
        let nudged = Moment::at(time - Time::TICK);
        let blends = self.cx.plan.stewards[id].blends();
        for moment in [Moment::before(time)].into_iter().chain(blends.then_some(nudged)) {
            if self.is_written(id, moment)? {
                return Ok(Some(moment));
            }
        }
        Ok(None)
    }
}
