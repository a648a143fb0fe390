//! Rewinding, of a whole graph or a subset of its agents.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::board::{Memory, Progress};
use super::settle::on_agent;
use super::{Evaluator, Simulation};
use crate::agent::{Abilities, Body, Captured};
use crate::error::{AgentError, Error, guarded};
use crate::names::list;
use crate::plan::{AgentId, Subset};
use crate::steward::Ledger;
use crate::time::{Interval, Time};

/// A verb, and whether an agent can do that.
pub(super) type Ability = (&'static str, fn(Abilities) -> bool);
const REWIND: Ability = ("rewind", |abilities| abilities.rewinds);

/// The state of a simulation, or of a [`Subset`], at one settled instant: the agents, the
/// stewards' history, open outside writes, and events on their way.
#[must_use]
pub struct Snapshot {
    pub(super) subset: Subset,
    pub(super) image: Image<Captured>,
}

/// Each list is in the order of the subset's scope.
#[derive(Serialize, Deserialize)]
pub(super) struct Image<S> {
    pub(super) time: Time,
    pub(super) ended: bool,
    pub(super) states: Vec<S>,
    pub(super) progress: Vec<Progress>,
    pub(super) ledgers: Vec<Ledger>,
    pub(super) memories: Vec<Memory>,
}

impl Snapshot {
    /// The instant at which it was taken.
    pub fn time(&self) -> Time {
        self.image.time
    }
}

/// Rewinding.
impl Simulation {
    /// These agents, all that they can affect, and all that those depend on.
    pub fn subset<S: AsRef<str>>(&self, agents: impl IntoIterator<Item = S>) -> Result<Subset, Error> {
        let roots = agents.into_iter().map(|name| self.find_agent(name.as_ref())).collect::<Result<_, _>>()?;
        Ok(self.whole.part(roots))
    }

    /// The whole graph as a subset, to [replay](Self::replay).
    pub fn everything(&self) -> Subset {
        self.whole.clone()
    }

    /// A snapshot of everything. Every agent must be able to rewind.
    pub fn snapshot(&mut self) -> Result<Snapshot, Error> {
        self.snapshot_of(&self.whole.clone())
    }

    /// A snapshot of a subset. Only its agents need be able to rewind.
    pub fn snapshot_of(&mut self, subset: &Subset) -> Result<Snapshot, Error> {
        let image = self.image(subset, REWIND, |body| body.capture(None))?;
        Ok(Snapshot { subset: subset.clone(), image })
    }

    /// Takes a subset's part of a snapshot again, as after a [replay](Self::replay) has changed it.
    ///
    /// If that is all of the snapshot, it may be of another instant. That is a new snapshot in the memory of an old one.
    pub fn retake(&mut self, snapshot: &mut Snapshot, subset: &Subset) -> Result<(), Error> {
        self.check_own(&snapshot.subset)?;
        self.check_able(subset, REWIND)?;
        let (held, scope, image) = (snapshot.subset.scope(), subset.scope(), &mut snapshot.image);
        if !held.includes(scope) || (image.time != self.time && !scope.includes(held)) {
            return Err(Error::refusal("the snapshot is of another instant, or does not hold all of the subset"));
        }
        let (Evaluator { board, runners, .. }, time) = (&mut self.evaluator, self.time);
        for (id, place) in places(&scope.agents, &held.agents) {
            let old = std::mem::replace(&mut image.states[place], Captured::Bytes(Vec::new()));
            let state = guarded(|| runners[id].body.capture(Some(old)));
            image.states[place] = state.map_err(|cause| subset.plan().agents[id].blame(cause, time))?;
            image.progress[place].clone_from(&board.progress[id]);
        }
        places(&scope.actuators, &held.actuators).for_each(|(id, at)| image.ledgers[at].clone_from(&board.ledgers[id]));
        places(&scope.nodes, &held.nodes).for_each(|(id, at)| image.memories[at].clone_from(&board.memories[id]));
        if std::mem::replace(&mut image.time, time) != time {
            image.ended = self.ended;
        }
        Ok(())
    }

    /// Goes back, or forth, to a snapshot of everything. One of a subset is [replayed](Self::replay).
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        if snapshot.subset.roots().is_some() {
            return self.replay(snapshot, &snapshot.subset);
        }
        self.check_own(&snapshot.subset)?;
        self.start_agents()?;
        self.replay = None;
        self.ended = snapshot.image.ended;
        self.load(snapshot)
    }

    /// Like [`restore`](Self::restore), on the way to a later instant: the cycles up to `until` have no
    /// [effects](crate::Declare::on_commit), give no warnings, and look at no condition that stops the run.
    pub fn rehearse(&mut self, snapshot: &Snapshot, until: Time) -> Result<(), Error> {
        self.restore(snapshot)?;
        if snapshot.subset.roots().is_none() && until > self.time {
            self.replay = Some((self.whole.clone(), until));
            return Ok(());
        }
        self.evaluate(Interval::new(self.time, self.time), Evaluator::reflow)
    }

    /// The names of the agents that keep it from taking a snapshot.
    pub fn unable_to_rewind(&self) -> impl Iterator<Item = &str> {
        self.plan().agents.iter().filter(|agent| !agent.abilities.rewinds).map(|agent| agent.name.as_str())
    }

    /// Rewinds only `subset`, which the snapshot must include. The following cycles run it alone,
    /// with no [effects](crate::Declare::on_commit), until it is back at the present and the rest goes on with it.
    ///
    /// Outside writes and events that came after the snapshot are undone, for the application to repeat or change.
    pub fn replay(&mut self, snapshot: &Snapshot, subset: &Subset) -> Result<(), Error> {
        self.check_own(&snapshot.subset)?;
        self.check_own(subset)?;
        // Whatever has happened in a replay, a failure too, is about to be undone.
        if self.replay.is_none() {
            self.settle()?;
        }
        let present = self.replay.as_ref().map_or(self.time, |(_, present)| *present);
        let fault = match &self.replay {
            _ if !snapshot.subset.scope().includes(subset.scope()) => "the snapshot does not hold all of the subset",
            _ if snapshot.time() > present => "a subset cannot be restored to the future",
            Some((running, _)) if !subset.scope().includes(running.scope()) => "another subset has not caught up yet",
            _ => "",
        };
        if !fault.is_empty() {
            return Err(Error::refusal(fault));
        }
        self.replay = Some((subset.clone(), present));
        self.load(snapshot)?;
        self.rejoin_if_caught_up();
        Ok(())
    }

    pub(super) fn rejoin_if_caught_up(&mut self) {
        if self.replay.take_if(|(_, present)| *present == self.time).is_some_and(|(it, _)| it.roots().is_some()) {
            // The replay may have changed a held actuator that is copied to one outside it.
            self.evaluator.board.is_calm.fill(false);
        }
    }

    fn check_own(&self, subset: &Subset) -> Result<(), Error> {
        let same = Arc::ptr_eq(subset.plan(), self.plan());
        same.then_some(())
            .ok_or_else(|| Error::refusal("it was made by another simulation; a checkpoint can move between them"))
    }

    /// Settles, if the subset's state can be taken now.
    fn check_able(&mut self, subset: &Subset, (verb, is_able): Ability) -> Result<(), Error> {
        self.check_own(subset)?;
        let (plan, scope) = (subset.plan(), subset.scope());
        let unable = scope.agents.iter().map(|&id| &plan.agents[id]).filter(|agent| !is_able(agent.abilities));
        if unable.clone().next().is_some() {
            return Err(Error::refusal(format_args!(
                "{} cannot {verb}",
                list(unable.map(|agent| agent.name.as_str()))
            )));
        }
        if self.replay.as_ref().is_some_and(|(running, _)| !running.scope().includes(scope)) {
            return Err(Error::refusal("a replay has not caught up yet, so the agents are at different times"));
        }
        self.settle()
    }

    pub(super) fn image<S>(
        &mut self,
        subset: &Subset,
        ability: Ability,
        take: impl Fn(&mut dyn Body) -> Result<S, AgentError>,
    ) -> Result<Image<S>, Error> {
        self.check_able(subset, ability)?;
        let (plan, scope) = (subset.plan(), subset.scope());
        let (board, runners, time) = (&self.evaluator.board, &mut self.evaluator.runners, self.time);
        let state = |&id: &AgentId| {
            guarded(|| take(&mut *runners[id].body)).map_err(|cause| plan.agents[id].blame(cause, time))
        };
        Ok(Image {
            time,
            ended: self.ended,
            states: scope.agents.iter().map(state).collect::<Result<_, _>>()?,
            progress: scope.agents.iter().map(|&id| board.progress[id].clone()).collect(),
            ledgers: scope.actuators.iter().map(|&id| board.ledgers[id].clone()).collect(),
            memories: scope.nodes.iter().map(|&id| board.memories[id].clone()).collect(),
        })
    }

    /// Loads the part of the snapshot that is running now.
    fn load(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let (held, image) = (snapshot.subset.scope(), &snapshot.image);
        self.time = image.time;
        self.evaluate(Interval::new(image.time, image.time), |evaluator, cx| {
            let (scope, board) = (cx.subset.scope(), &mut evaluator.board);
            evaluator.rosters.iter_mut().for_each(|rosters| rosters.wake_all());
            board.settled = image.time;
            for (id, place) in places(&scope.agents, &held.agents) {
                let runner = &mut evaluator.runners[id];
                (runner.log.notes.warnings, runner.touched, runner.stale) = (Vec::new(), false, true);
                runner.log.notes.rewind(image.time);
                on_agent(cx, id, || runner.body.restore(&image.states[place]))?;
                board.progress[id].clone_from(&image.progress[place]);
                board.progress[id].has_news = true;
                evaluator.has_requests |= board.progress[id].ends_run.is_some();
            }
            for (id, place) in places(&scope.actuators, &held.actuators) {
                board.ledgers[id].clone_from(&image.ledgers[place]);
                board.caches[id].clear_events();
                (board.caches[id].disturbed, board.is_calm[id], board.is_all_calm) = (false, false, false);
            }
            places(&scope.nodes, &held.nodes)
                .for_each(|(id, place)| board.memories[id].clone_from(&image.memories[place]));
            Ok(())
        })
    }
}

/// Each of the `wanted` ids that is `held`, with its place there.
fn places<T: Copy + Ord>(wanted: &[T], held: &[T]) -> impl Iterator<Item = (T, usize)> {
    let place = |guess, id| if held.get(guess) == Some(id) { Some(guess) } else { held.binary_search(id).ok() };
    wanted.iter().enumerate().filter_map(move |(guess, id)| Some((*id, place(guess, id)?)))
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("time", &self.image.time).finish_non_exhaustive()
    }
}
