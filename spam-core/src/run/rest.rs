//! Who has nothing to do, and until when.
//!
//! An item of work rests only if doing it would change nothing, so resting leaves no trace in any value. A value that
//! moves all the same, as a curve does, is left undecided in its ledger and worked out when it is read.

use super::Context;
use super::board::{Board, Crowd};
use super::roster::Roster;
use crate::agent::Origin;
use crate::course::Order;
use crate::error::guarded;
use crate::plan::{ActuatorId, AgentId, Chore, Committer, Concern, Move, NodeId, Steward, Task, Work};
use crate::time::{Interval, Time};

/// The answer of what cannot rest.
const BUSY: Time = Time::EARLIEST;

/// One for each list of work.
#[derive(Default)]
pub(super) struct Rosters {
    pub(super) tasks: Roster<Task>,
    pub(super) chores: Roster<Chore>,
    pub(super) moves: Roster<Move>,
    pub(super) marks: Roster<Move>,
    pub(super) committers: Roster<Committer>,
}

impl Rosters {
    /// After a cycle has settled.
    #[inline]
    pub(super) fn review(&mut self, cx: &Context<'_>, board: &mut Board) {
        self.tasks.review(|task| board.rest(cx, task.concern(cx.plan)?));
        self.chores.review(|chore| board.rest(cx, chore.concern(cx.plan)?));
        self.moves.review(|step| board.rest(cx, step.concern(cx.plan)?));
        self.marks.review(|step| board.rest(cx, step.concern(cx.plan)?));
        self.committers.review(|agent| board.rest(cx, agent.concern(cx.plan)?));
    }

    /// The outside has touched this actuator.
    pub(super) fn stir(&mut self, id: ActuatorId) {
        self.tasks.stir(id);
        self.chores.stir(id);
        self.moves.stir(id);
        self.marks.stir(id);
    }

    pub(super) fn wake_all(&mut self) {
        self.tasks.wake_all();
        self.chores.wake_all();
        self.moves.wake_all();
        self.marks.wake_all();
        self.committers.wake_all();
    }
}

impl Board {
    /// Lays a concern to rest if it has no work, and gives the time by which it may have some.
    fn rest(&mut self, cx: &Context<'_>, concern: Concern) -> Option<Time> {
        let until = match concern {
            Concern::Node(id) => opening(cx, id),
            Concern::Writes(id) => self.next_write(cx, id),
            Concern::Value(id) => self.next_change(cx, id),
            Concern::Course(id) => {
                // It rests until it is next read. While it is being read, it can still rest until it changes.
                let read = cx.plan.stewards[id].gated_reads.as_ref().map_or(BUSY, |reads| reads.next_touch(cx.now()));
                if read > cx.now() || !cx.plan.may_rest(Concern::Value(id)) { read } else { self.next_change(cx, id) }
            }
            Concern::Steps(id) => {
                self.progress[id].tracks.iter().map(|track| track.next_mark()).fold(self.arrival(cx, id), Time::min)
            }
            Concern::Arrival(id) => self.arrival(cx, id),
        };
        (until > cx.now()).then(|| self.lay_down(cx, concern)).map(|()| until)
    }

    /// Leaves things as the work would in each of the cycles that it misses.
    fn lay_down(&mut self, cx: &Context<'_>, concern: Concern) {
        match concern {
            Concern::Node(_) | Concern::Arrival(_) => {}
            Concern::Writes(id) | Concern::Value(id) if cx.plan.stewards[id].wire.is_some() => {
                (self.ledgers[id].mark, self.caches[id].unrest) = Default::default();
            }
            Concern::Writes(_) => {}
            Concern::Value(id) => {
                let steward = &cx.plan.stewards[id];
                if steward.is_lazy || (steward.actuator.is_tracked() && !self.track(steward).is_flat()) {
                    self.ledgers[id].forget();
                }
            }
            Concern::Course(id) => self.caches[id].clear_marks(),
            Concern::Steps(id) => {
                cx.plan.agents[id].actuators().for_each(|id| self.is_steady[id] |= cx.plan.stewards[id].is_taken())
            }
        }
    }

    /// When the last cycle can end in which an agent does not step. From then on its outputs have values in their ledgers.
    fn arrival(&self, cx: &Context<'_>, id: AgentId) -> Time {
        let advances = cx.plan.agents[id].advances();
        if advances { self.progress[id].reached - cx.plan.longest_cycle } else { Time::FOREVER }
    }

    fn next_write(&self, cx: &Context<'_>, id: ActuatorId) -> Time {
        let (steward, ledger) = (&cx.plan.stewards[id], &self.ledgers[id]);
        let written = match steward.wire {
            _ if ledger.is_claimed() => return BUSY,
            Some(_) => Time::FOREVER,
            None if ledger.written || !self.caches[id].is_unwritten(cx.watches) => return BUSY,
            None => {
                let open = self.open_writers(cx, steward).iter().map(|&sink| opening(cx, sink));
                open.fold(steward.crowd.map_or(Time::FOREVER, |crowd| self.crowds[crowd].open.next_alarm()), Time::min)
            }
        };
        let is_wanted = |&agent: &AgentId| match steward.actuator.is_tracked() {
            // A state's port has to be told once that it is not written.
            true => self.progress[agent].reached != cx.now(),
            false => cx.plan.agents[agent].abilities.looks || (cx.watches && steward.wire.is_some()),
        };
        let waiting = steward.agent.filter(|_| steward.actuator.is_loaded()).filter(is_wanted);
        waiting.map_or(written, |agent| written.min(self.arrival(cx, agent)))
    }

    fn next_change(&self, cx: &Context<'_>, id: ActuatorId) -> Time {
        let (steward, cache, written) = (&cx.plan.stewards[id], &self.caches[id], self.next_write(cx, id));
        let is_marked = cx.watches && (self.ledgers[id].mark != Order::SMOOTH || !cache.unrest.is_calm());
        if steward.wire.is_some() || written <= cx.now() {
            return written;
        }
        written.min(match (&steward.actuator.origin, steward.agent) {
            _ if is_marked || !cache.is_quiet() => BUSY,
            (Origin::Track, Some(agent)) => {
                let track = self.track(steward);
                self.arrival(cx, agent).min(track.next_mark()).min(track.events.next_time())
            }
            (Origin::Curve(curve), _) => {
                guarded(|| Ok(curve.next_mark(cx.now()).map_or(Time::FOREVER, |(time, _)| time))).unwrap_or(BUSY)
            }
            // The outer graph asks whether it has jumped.
            (Origin::Derived(_), _) if cx.is_nested => BUSY,
            _ => Time::FOREVER,
        })
    }

    /// Those of a steward's writers that may be open in this cycle or at its end.
    #[inline]
    pub(super) fn open_writers<'a>(&'a self, cx: &Context<'_>, steward: &'a Steward) -> &'a [NodeId] {
        let crowd = steward.crowd.map(|crowd| &self.crowds[crowd]).filter(|crowd| crowd.since <= cx.interval.start());
        crowd.and_then(|crowd| crowd.open.called(cx.now())).unwrap_or(&steward.writers)
    }

    /// Brings that list up to this cycle.
    #[inline]
    pub(super) fn muster(&mut self, cx: &Context<'_>, steward: &Steward) {
        let Some(index) = steward.crowd else { return };
        let Crowd { open, since } = &mut self.crowds[index];
        if std::mem::replace(since, cx.interval.start()) > cx.interval.start() {
            open.wake_all();
        }
        open.call(&cx.plan.crowds[index], cx.now());
        open.review(|sink| Some(opening(cx, sink)).filter(|&time| time > cx.now()));
    }
}

/// That of a node which has been closed since this cycle began.
fn opening(cx: &Context<'_>, id: NodeId) -> Time {
    cx.plan.nodes[id].windows.next_touch(cx.interval.start())
}

impl Steward {
    /// Whether something that reads its course may be open in this cycle.
    #[inline]
    pub(super) fn is_read_in(&self, cycle: Interval) -> bool {
        self.is_wired || self.gated_reads.as_ref().is_none_or(|reads| reads.next_touch(cycle.start()) <= cycle.end())
    }
}
