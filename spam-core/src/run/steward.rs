//! A steward's two tasks in a cycle: to cache what is written, and to publish what can be read.

use std::sync::OnceLock;

use super::board::Closing;
use super::read::Reader;
use super::{Context, Evaluator};
use crate::agent::Origin;
use crate::course::{Mark, Marks, PIECES, locate, marks_of};
use crate::error::{AgentError, Error, guarded};
use crate::plan::{ActuatorId, Schedule};
use crate::time::{Moment, Time};

impl Evaluator {
    /// The writes stay in their channels, unresolved. Only their marks and gaps are gathered.
    pub(super) fn cache(&mut self, cx: Context<'_>, schedule: &Schedule, id: ActuatorId) -> Result<(), Error> {
        let steward = &cx.plan.stewards[id];
        if steward.actuator.events {
            let in_time = steward.writers.iter().filter(|&&sink| !schedule.cut[sink]);
            in_time.for_each(|&sink| self.board.post_events(cx, sink));
            return Ok(());
        }
        let mut marks = std::mem::take(&mut self.board.caches[id].write_marks);
        marks.clear();
        for &sink in &steward.writers {
            if let Some(feed) = self.board.feed(cx, sink) {
                marks.add(&feed.marks);
                cx.plan.knobs(steward, sink).for_each(|knob| marks.add(&self.board.caches[knob].marks));
            }
        }
        marks.tidy(cx.interval);
        let is_driven = |knob: ActuatorId| !cx.plan.stewards[knob].writers.is_empty();
        if steward.blends() && steward.writers.iter().flat_map(|&sink| cx.plan.knobs(steward, sink)).any(is_driven) {
            self.reader(cx, schedule).mark_fades(id, &mut marks)?;
        }
        if schedule.closes[id] {
            let mut closings = std::mem::take(&mut self.board.caches[id].closings);
            closings.clear();
            let mut reader = self.reader(cx, schedule);
            for time in marks.after(cx.interval.start()).map(|(time, _)| time).chain([cx.now()]) {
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

    pub(super) fn publish(&mut self, cx: Context<'_>, id: ActuatorId) -> Result<(), Error> {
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
        marks.add(&board.caches[id].write_marks);
        match &steward.actuator.origin {
            Origin::Steward => {}
            Origin::Track => marks.add(&board.track(steward).marks),
            Origin::Derived(_) => cx.plan.followed(id).for_each(|from| marks.add(&board.caches[from].marks)),
            Origin::Curve(curve) => {
                let found = guarded(|| {
                    let mut found = marks_of(&**curve, cx.interval.start(), cx.now());
                    found.by_ref().take(PIECES).for_each(|(time, mark)| marks.push(time, mark));
                    let excess =
                        || AgentError::new(format_args!("it has more than {PIECES} jumps and corners in one cycle"));
                    found.next().map_or(Ok(()), |_| Err(excess()))
                });
                found.map_err(|cause| steward.blame(cause, cx.interval.start()))?;
            }
        }
        marks.tidy(cx.interval);
        board.caches[id].marks = marks;
        Ok(())
    }
}

impl Reader<'_> {
    /// Marks where a blend's total weight becomes zero, or stops being so, with no mark of its own.
    fn mark_fades(&mut self, id: ActuatorId, marks: &mut Marks) -> Result<(), Error> {
        let (cycle, mut fades) = (self.cx.interval, std::mem::take(&mut self.scratch.marks));
        fades.clear();
        for stretch in marks.stretches(cycle) {
            locate(stretch, &mut |time| self.is_written(id, Moment::at(time)), &mut |time, _| {
                if time > stretch.start() {
                    fades.push(time, Mark::Jump);
                }
                Ok(())
            })?;
        }
        marks.add(&fades);
        marks.tidy(cycle);
        self.scratch.marks = fades;
        Ok(())
    }

    /// Whether there is a write, without computing it.
    fn is_written(&mut self, id: ActuatorId, moment: Moment) -> Result<bool, Error> {
        let (plan, steward) = (self.cx.plan, &self.cx.plan.stewards[id]);
        let mut total = self.board.ledgers[id].outside_claims().count() as f64;
        for node in steward.writers.iter().map(|&sink| &plan.nodes[sink]) {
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
