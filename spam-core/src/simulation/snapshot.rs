//! Rewinding, of a whole graph or a subset of its agents.

use std::fmt;
use std::sync::Arc;

use super::Simulation;
use crate::agent::{Abilities, Captured, DynAgent};
use crate::checkpoint::Image;
use crate::error::{AgentError, Error, guarded};
use crate::execute::{Evaluator, State};
use crate::names::list;
use crate::plan::AgentId;
use crate::program::Subset;
use crate::time::Time;

/// Something that an agent may be able to do.
#[derive(Clone, Copy)]
pub(super) struct Ability {
    pub(super) verb: &'static str,
    pub(super) is_able: fn(&Abilities) -> bool,
}

type Restore<'a> = dyn FnMut(&mut dyn DynAgent, usize) -> Result<(), AgentError> + 'a;

const REWIND: Ability = Ability { verb: "rewind", is_able: |abilities| abilities.rewinds };

/// The state of a simulation, or of a [`Subset`], at one settled instant: the agents, the
/// stewards' history, open outside writes, and events on their way.
#[must_use]
pub struct Snapshot {
    pub(super) subset: Subset,
    pub(super) image: Image<Captured>,
    /// Whether it was read from a checkpoint, which a plan with another demand may have written.
    pub(super) is_stored: bool,
    /// Whether its agents' states were [moved out](Simulation::replay_by_move).
    pub(super) is_spent: bool,
    pub(super) note: Vec<u8>,
}

impl Snapshot {
    /// The instant at which it was taken.
    pub fn time(&self) -> Time {
        self.image.time
    }

    /// What its checkpoint was [saved with](Simulation::save_with_note), if anything.
    pub fn note(&self) -> &[u8] {
        &self.note
    }
}

/// Rewinding.
impl Simulation {
    /// These agents, all that they can affect, and all that those depend on. Where events come round a loop
    /// [on time](crate::Terms::prompt), they cut every agent's steps, so that is all agents.
    pub fn subset<S: AsRef<str>>(&self, agents: impl IntoIterator<Item = S>) -> Result<Subset, Error> {
        let roots = agents.into_iter().map(|name| self.find_agent(name.as_ref())).collect::<Result<_, _>>()?;
        Ok(self.whole.part(if self.prompt_inputs.is_empty() { roots } else { self.plan().agent_ids().collect() }))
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
        let image = self.image(subset, REWIND, |agent| agent.capture(None))?;
        Ok(Snapshot { subset: subset.clone(), image, is_stored: false, is_spent: false, note: Vec::new() })
    }

    /// Takes a subset's part of a snapshot again, as after a [replay](Self::replay) has changed it.
    ///
    /// If the subset covers the whole snapshot, the instant may differ. The result is then a new snapshot that reuses
    /// the old one's memory.
    #[doc(alias = "update snapshot")]
    pub fn retake(&mut self, snapshot: &mut Snapshot, subset: &Subset) -> Result<(), Error> {
        self.check_own(&snapshot.subset)?;
        self.check_able(subset, REWIND)?;
        let (held, scope, image) = (snapshot.subset.scope(), subset.scope(), &mut snapshot.image);
        if !held.includes(scope) || (image.time != self.time && !scope.includes(held)) {
            return Err(Error::refusal("the snapshot is of another instant, or does not hold all of the subset"));
        }
        let (State { signals, agents, .. }, time) = (&mut self.evaluator.state, self.time);
        for (id, place) in places(&scope.agents, &held.agents) {
            let old = std::mem::replace(&mut image.agents[place], Captured::Bytes(Vec::new()));
            let state = guarded(|| agents.instances[id].agent.capture(Some(old)));
            image.agents[place] = state.map_err(|cause| subset.plan().agents[id].blame(cause, time))?;
            image.progress[place].clone_from(&signals.progress[id]);
        }
        places(&scope.actuators, &held.actuators)
            .for_each(|(id, at)| image.stewards[at].clone_from(&signals.stewards[id]));
        places(&scope.memories, &held.memories)
            .for_each(|(id, at)| image.memories[at].clone_from(&signals.nodes[id].memory));
        places(&scope.systems, &held.systems)
            .for_each(|(id, at)| image.systems[at].clone_from(self.evaluator.blocks.system(id).trajectory()));
        if std::mem::replace(&mut image.time, time) != time {
            image.ended = self.ended;
        }
        snapshot.is_spent &= !scope.includes(held);
        Ok(())
    }

    /// Goes back, or forth, to a snapshot of everything. One of a subset is [replayed](Self::replay).
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        if snapshot.subset.roots().is_some() {
            return self.replay(snapshot, &snapshot.subset);
        }
        self.check_loadable(snapshot)?;
        self.evaluate(Evaluator::start)?;
        self.replay = None;
        self.ended = snapshot.image.ended;
        self.load(snapshot)
    }

    /// Like [`restore`](Self::restore), on the way to a later instant: the cycles up to `until` have no
    /// [effects](crate::Declare::on_commit), give no warnings, and look at no condition that stops the run.
    #[doc(alias = "seek", alias = "fast-forward")]
    pub fn rehearse(&mut self, snapshot: &Snapshot, until: Time) -> Result<(), Error> {
        self.restore(snapshot)?;
        if snapshot.subset.roots().is_none() && until > self.time {
            self.replay = Some((self.whole.clone(), until));
            return Ok(());
        }
        self.evaluate(|evaluator, cx| evaluator.blocks.settle_nodes(&mut evaluator.state, cx))
    }

    /// The names of the agents that keep it from taking a snapshot.
    pub fn unable_to_rewind(&self) -> impl Iterator<Item = &str> {
        self.plan().agents.iter().filter(|agent| !agent.abilities().rewinds).map(|agent| agent.name.as_str())
    }

    /// Rewinds only `subset`, which the snapshot must include. The following cycles run it alone,
    /// with no [effects](crate::Declare::on_commit), until it is back at the present and the rest goes on with it.
    ///
    /// Outside writes and events that came after the snapshot are undone, for the application to repeat or change.
    pub fn replay(&mut self, snapshot: &Snapshot, subset: &Subset) -> Result<(), Error> {
        self.begin_replay(snapshot, subset)?;
        self.load(snapshot)?;
        self.rejoin_if_caught_up();
        Ok(())
    }

    /// Like [`replay`](Self::replay), but agents that [rewind by clone](crate::Declare::rewind_by_clone) are moved out of the
    /// snapshot, which saves a copy. It cannot be restored again until all of it has been [retaken](Self::retake).
    pub fn replay_by_move(&mut self, snapshot: &mut Snapshot, subset: &Subset) -> Result<(), Error> {
        self.begin_replay(snapshot, subset)?;
        let mut agents = std::mem::take(&mut snapshot.image.agents);
        let loaded = self.load_with(snapshot, &mut |agent, place| agent.restore_by_move(&mut agents[place]));
        (snapshot.image.agents, snapshot.is_spent) = (agents, true);
        loaded.map(|()| self.rejoin_if_caught_up())
    }

    fn begin_replay(&mut self, snapshot: &Snapshot, subset: &Subset) -> Result<(), Error> {
        self.check_loadable(snapshot)?;
        self.check_own(subset)?;
        // Whatever has happened in a replay, a failure too, is about to be undone.
        if self.replay.is_none() {
            self.get_ready()?;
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
        Ok(())
    }

    #[inline]
    pub(super) fn rejoin_if_caught_up(&mut self) {
        if self.replay.take_if(|(_, present)| *present == self.time).is_some_and(|(it, _)| it.has_outer_readers()) {
            // The replay may have undone an outside write to what they read.
            self.evaluator.state.signals.is_unchanged.fill(false);
            self.whole.scope().systems.iter().for_each(|&id| self.evaluator.blocks.system(id).note_possible_write());
            self.note_outside_write();
        }
    }

    fn check_loadable(&self, snapshot: &Snapshot) -> Result<(), Error> {
        if snapshot.is_spent {
            return Err(Error::refusal("the snapshot's agents were moved out, and it has not been retaken"));
        }
        self.check_own(&snapshot.subset)
    }

    fn check_own(&self, subset: &Subset) -> Result<(), Error> {
        let same = Arc::ptr_eq(subset.plan(), self.plan());
        same.then_some(())
            .ok_or_else(|| Error::refusal("it was made by another simulation; a checkpoint can move between them"))
    }

    /// Checks that the subset's state can be captured now, then settles and brings that state up to date.
    fn check_able(&mut self, subset: &Subset, Ability { verb, is_able }: Ability) -> Result<(), Error> {
        self.check_own(subset)?;
        let (plan, scope) = (subset.plan(), subset.scope());
        let unable = scope.agents.iter().map(|&id| &plan.agents[id]).filter(|agent| !is_able(agent.abilities()));
        if unable.clone().next().is_some() {
            return Err(Error::refusal(format_args!(
                "{} cannot {verb}",
                list(unable.map(|agent| agent.name.as_str()))
            )));
        }
        if self.replay.as_ref().is_some_and(|(running, _)| !running.scope().includes(scope)) {
            return Err(Error::refusal("a replay has not caught up yet, so the agents are at different times"));
        }
        self.get_ready()?;
        self.evaluator.blocks.write_back(&mut self.evaluator.state, plan, scope)
    }

    pub(super) fn image<S>(
        &mut self,
        subset: &Subset,
        ability: Ability,
        take: impl Fn(&mut dyn DynAgent) -> Result<S, AgentError>,
    ) -> Result<Image<S>, Error> {
        let agents = self.agent_states(subset, ability, take)?;
        let (scope, signals) = (subset.scope(), &self.evaluator.state.signals);
        Ok(Image {
            systems: scope.systems.iter().map(|&id| self.evaluator.blocks.system(id).trajectory().clone()).collect(),
            time: self.time,
            ended: self.ended,
            agents,
            progress: scope.agents.iter().map(|&id| signals.progress[id].clone()).collect(),
            stewards: scope.actuators.iter().map(|&id| signals.stewards[id].clone()).collect(),
            memories: scope.memories.iter().map(|&id| signals.nodes[id].memory.clone()).collect(),
        })
    }

    pub(super) fn agent_states<S>(
        &mut self,
        subset: &Subset,
        ability: Ability,
        take: impl Fn(&mut dyn DynAgent) -> Result<S, AgentError>,
    ) -> Result<Vec<S>, Error> {
        self.check_able(subset, ability)?;
        let (instances, time) = (&mut self.evaluator.state.agents.instances, self.time);
        let state = |&id: &AgentId| {
            guarded(|| take(&mut *instances[id].agent)).map_err(|cause| subset.plan().agents[id].blame(cause, time))
        };
        subset.scope().agents.iter().map(state).collect()
    }

    /// Loads the part of the snapshot that is running now.
    pub(super) fn load(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        self.load_with(snapshot, &mut |agent, place| agent.restore(&snapshot.image.agents[place]))
    }

    /// `restore` gives an agent its state, from its place in the snapshot.
    fn load_with(&mut self, snapshot: &Snapshot, restore: &mut Restore<'_>) -> Result<(), Error> {
        let (held, image) = (snapshot.subset.scope(), &snapshot.image);
        (self.time, self.is_ready) = (image.time, true);
        let is_incomplete = self.evaluate(|evaluator, cx| {
            evaluator.unload(cx.plan, cx.subset.scope());
            let (scope, State { signals, agents, .. }) = (cx.subset.scope(), &mut evaluator.state);
            signals.settled = image.time;
            for (id, place) in places(&scope.agents, &held.agents) {
                let instance = &mut agents.instances[id];
                (instance.is_touched, instance.outputs_dirty) = (false, true);
                instance.log.details.warnings.clear();
                instance.log.details.rewind(image.time);
                cx.guard(id, || restore(&mut *instance.agent, place))?;
                signals.progress[id].clone_from(&image.progress[place]);
                signals.progress[id].reloads_inputs = true;
                agents.has_requests |= signals.progress[id].ends_run.is_some();
            }
            let mut is_incomplete = false;
            for (id, place) in places(&scope.actuators, &held.actuators) {
                signals.stewards[id].clone_from(&image.stewards[place]);
                signals.caches[id].clear_events();
                (signals.caches[id].is_written_from_outside, signals.is_unchanged[id], signals.are_all_unchanged) =
                    (false, false, false);
                is_incomplete |= snapshot.is_stored && signals.conform(cx.plan, id);
            }
            places(&scope.memories, &held.memories)
                .for_each(|(id, place)| signals.nodes[id].memory.clone_from(&image.memories[place]));
            places(&scope.systems, &held.systems)
                .for_each(|(id, place)| evaluator.blocks.system(id).restore(&image.systems[place]));
            Ok(is_incomplete)
        })?;
        if (snapshot.is_stored && self.ask_for_missing_outputs(image.systems.iter().all(Option::is_some))?)
            | is_incomplete
        {
            self.note_outside_write();
        }
        Ok(())
    }

    /// A checkpoint lacks the outputs that its run did not keep up to date, so their agents are asked for those that this
    /// one uses. Says whether there were any.
    fn ask_for_missing_outputs(&mut self, has_solvers: bool) -> Result<bool, Error> {
        let (plan, mut has_any) = (self.plan().clone(), false);
        for id in plan.settled() {
            let (steward, signals) = (&plan.stewards[id], &self.evaluator.state.signals);
            let (actuator, state) = (&steward.actuator, &signals.stewards[id]);
            let is_here =
                |&agent: &AgentId| !plan.agents[agent].advances() || signals.progress[agent].reached == self.time;
            let is_own = actuator.is_tracked() && !actuator.carries_events() && !state.is_claimed();
            let Some(agent) = steward.agent.filter(|agent| is_own && is_here(agent)) else { continue };
            if steward.is_integrated {
                has_any |= state.committed.get().is_none() || (actuator.is_optional() && !has_solvers);
                continue;
            } else if actuator.is_optional() {
                let value = self.demand(id)?;
                let track = self.evaluator.state.signals.track_mut(steward);
                if track.latest.is_identical(&value) {
                    continue;
                }
                track.replace_latest(value, None);
            } else if steward.is_plain_track() && actuator.follows_smoothly() && state.committed.get().is_none() {
                self.evaluator.touch(&plan, agent);
            } else {
                continue;
            }
            has_any = true;
        }
        Ok(has_any)
    }
}

/// Each of the `wanted` ids that is in `held`, with its index there.
fn places<T: Copy + Ord>(wanted: &[T], held: &[T]) -> impl Iterator<Item = (T, usize)> {
    let place = |guess, id| if held.get(guess) == Some(id) { Some(guess) } else { held.binary_search(id).ok() };
    wanted.iter().enumerate().filter_map(move |(guess, id)| Some((*id, place(guess, id)?)))
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("time", &self.image.time).finish_non_exhaustive()
    }
}
