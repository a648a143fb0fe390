//! What the rest of the evaluator does to a system.

use std::time::Duration;

use super::imports::When;
use super::members::{Instances, enclosed};
use super::prepare::{Changes, SystemData};
use super::run::{Compiled, Run};
use super::trajectory::{Cause, Trajectory};
use crate::agent::{Captured, Hook};
use crate::course::{Discontinuity, Order};
use crate::error::{AgentError, Error, guarded};
use crate::execute::context::Context;
use crate::execute::state::{Reader, Signals, State, Stopwatch};
use crate::plan::{ActuatorId, Plan, SystemId, Vertex};
use crate::time::{Interval, Moment, Time};
use crate::value::{Type, check};

pub(crate) struct System {
    id: SystemId,
    data: SystemData,
    changes: Changes,
    /// Whether the members' fields are those of the present.
    is_written_back: bool,
    /// Whether the outside has changed it at the instant that is being settled.
    is_written_from_outside: bool,
    /// The index of the variant that has evaluated the instant.
    variant: usize,
    /// The actuators whose tracks it has added to since the last settled instant.
    traced: Vec<ActuatorId>,
    pub(crate) elapsed: Duration,
}

/// A system at the start of a sub-cycle.
pub(crate) struct SystemBookmark {
    trajectory: Trajectory,
    /// The states of the members that restart.
    agents: Vec<Captured>,
}

/// Advancing.
impl System {
    pub(crate) fn new(id: SystemId) -> Self {
        let changes = Changes { is_touched: true, ..Changes::default() };
        Self {
            id,
            data: SystemData::default(),
            changes,
            is_written_back: true,
            is_written_from_outside: false,
            variant: 0,
            traced: Vec::new(),
            elapsed: Duration::ZERO,
        }
    }

    #[inline]
    fn prepare(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        if self.changes == Changes::default() {
            return Ok(());
        }

        let reached = state.signals.progress[cx.plan.systems[self.id].members[0]].reached;
        let (mut reader, mut instances) = split(state, cx);
        self.is_written_from_outside |=
            self.data.prepare(self.id, std::mem::take(&mut self.changes), reached, &mut reader, &mut instances)?;
        Ok(())
    }

    /// Takes the members through `cx.sub_cycle`. If that is empty, they only compute their direct feedthrough.
    #[inline]
    pub(crate) fn advance(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        self.borrow_tracks(state, cx)?;
        let State { signals, agents, scratch } = state;
        let mut instances = Instances { all: &mut agents.instances, first: 0 };
        let outcome = self.integrate(&mut Reader::new(cx, signals, scratch), &mut instances, agents.stopwatch.as_ref());
        outcome.and(self.return_tracks(state, cx))
    }

    /// Moves the tracks that it adds to out of the signals, so that those can be borrowed for reading.
    #[inline]
    pub(crate) fn borrow_tracks(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        self.prepare(state, cx)?;
        let (SystemData { compiled, work, trajectory }, signals) = (&mut self.data, &mut state.signals);
        let (model, is_first) =
            (&compiled[0].model, trajectory.as_ref().is_some_and(|it| it.time == cx.interval.start()));
        let is_wanted = |id: ActuatorId| cx.is_read(id) || cx.plan.stewards[id].demand.needs_marks;
        let exports =
            cx.schedule.exports[self.id].iter().copied().filter(|&id| work.step_ends.is_none() && is_wanted(id));
        let watched = model.published.iter().map(|it| it.id).take_while(|_| work.step_ends.is_some());
        for id in exports.chain(watched) {
            let mut track = std::mem::take(signals.track_mut(&cx.plan.stewards[id]));
            if let Some(committed) =
                signals.stewards[id].committed.get().filter(|_| is_first && self.traced.len() <= work.exports.len())
            {
                track.latest.clone_from(committed);
                self.traced.push(id);
            }
            work.exports.push((model.published.partition_point(|it| it.id < id), track));
        }
        if !model.imports.needs_cycle {
            return Ok(());
        }
        for member in &model.members {
            let inputs = member.event_inputs.iter().map(|&position| member.actuator(position));
            work.inboxes.extend(inputs.map(|id| (id, std::mem::take(signals.track_mut(&cx.plan.stewards[id])))));
        }
        Ok(())
    }

    /// The part of advancing that any thread can do.
    #[inline]
    pub(crate) fn integrate(
        &mut self,
        reader: &mut Reader<'_>,
        instances: &mut Instances<'_>,
        stopwatch: Option<&Stopwatch>,
    ) -> Result<(), Error> {
        let began = stopwatch.map(|stopwatch| stopwatch());
        let outcome = self.take_steps(reader, instances);
        self.elapsed +=
            stopwatch.zip(began).map_or(Duration::ZERO, |(stopwatch, began)| stopwatch().saturating_sub(began));
        outcome
    }

    #[inline]
    fn take_steps(&mut self, reader: &mut Reader<'_>, instances: &mut Instances<'_>) -> Result<(), Error> {
        let (sub_cycle, mut run) = (reader.cx.sub_cycle, self.data.run(reader, instances));
        self.is_written_back = false;
        if sub_cycle.is_empty() && run.trajectory.time == sub_cycle.start() {
            return run.follow(&mut self.variant);
        }
        while run.trajectory.time < sub_cycle.end() {
            if run.trajectory.time == run.trajectory.valid_until {
                if run.trajectory.pending.is_some() {
                    run.restart(sub_cycle.end())?;
                }
                run.step(sub_cycle.end())?;
            }
            let end = run.trajectory.valid_until.min(sub_cycle.end());
            if !run.work.exports.is_empty() {
                run.trace(Interval::new(run.trajectory.time, end)).inspect_err(|failure| run.reach(failure.time()))?;
            }
            run.trajectory.time = end;
            if run.model.follows_progress {
                run.report_progress()?;
            }
            if run.trajectory.awaits_restart() {
                run.stop();
                if end == sub_cycle.end() && run.restarts_at_once() {
                    run.restart(end)?;
                }
            }
        }
        run.work.instant = None;
        Ok(())
    }

    /// Gives the signals their tracks back, with the members' time and their events.
    #[inline]
    pub(crate) fn return_tracks(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        let (SystemData { compiled, work, trajectory }, State { signals, agents, .. }) = (&mut self.data, state);
        let (published, time) =
            (&compiled[0].model.published, trajectory.as_ref().map_or(cx.sub_cycle.start(), Trajectory::time));
        let exports = work.exports.drain(..).map(|(index, track)| (published[index].id, track));
        exports.chain(work.inboxes.drain(..)).for_each(|(id, track)| *signals.track_mut(&cx.plan.stewards[id]) = track);
        if let Some((member, end)) = work.ending.take() {
            signals.progress[member].ends_run.get_or_insert_with(|| Box::new(end));
            agents.has_requests = true;
        }
        for &member in &cx.plan.systems[self.id].members {
            signals.progress[member].reached = time;
            let Some(details) = agents.instances[member].log.details.get_mut() else { continue };
            agents.has_requests |= !details.warnings.is_empty();
            let details = &mut agents.instances[member].log.details;
            work.step_ends.iter().flatten().for_each(|&end| details.end_step(end));
            details.note_jumps(&signals.progress[member].tracks, cx.now());
        }
        work.step_ends.iter_mut().for_each(Vec::clear);
        work.outbox.drain(..).try_for_each(|(id, event)| {
            let steward = &cx.plan.stewards[id];
            check(&event.value, steward.actuator.ty()).map_err(|cause| steward.blame(cause, event.time))?;
            signals.track_mut(steward).events_mut().insert(event);
            Ok(())
        })
    }

    /// The sharpest mark of its imports at the start of `sub_cycle`, and the first after that.
    pub(crate) fn import_marks(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        time: Time,
    ) -> Result<(Order, Time), Error> {
        self.prepare(state, cx)?;
        let (imports, reader) = (&self.data.compiled[0].model.imports, state.reader(cx));
        let [known, in_cycle] = imports.next_marks(&reader, time)?;
        let [before, _] = imports.next_marks(&reader, time - Time::TICK)?;
        Ok((
            imports.mark_at(&reader, time).min(if before.0 == time { before.1 } else { Order::SMOOTH }),
            known.0.min(in_cycle.0),
        ))
    }
}

/// Settling.
impl System {
    /// Gives the members' outputs and states their values for the imports as they stand. One that has none keeps its last.
    #[inline]
    pub(crate) fn preview(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        self.prepare(state, cx)?;
        let (mut reader, mut instances) = split(state, cx);
        let mut run = self.data.run(&mut reader, &mut instances);
        let is_ahead = run.trajectory.time > cx.now();
        if !is_ahead && !run.evaluate_instant(When::Settled(cx.now()), &mut self.variant)? {
            return Ok(());
        }
        self.is_written_back = false;
        let (compiled, signals) = (&self.data.compiled[0], &mut state.signals);
        let variant = &compiled.variants[self.variant];
        for published in &compiled.model.published {
            let id = published.id;
            match (is_ahead, &published.ty) {
                // A stop has ended the cycle before the members' time, so their tracks have the values.
                (true, _) => {
                    let value = signals.track(&cx.plan.stewards[id]).value(Moment::at(cx.now()));
                    signals.stewards[id].set(value);
                }
                (false, Type::Real) => {
                    let real = variant.instant.frame.get(variant.tape.roots[published.roots.start]);
                    if real.is_finite() {
                        signals.stewards[id].set_real(real);
                    }
                }
                _ => variant.published(published).into_iter().for_each(|value| signals.stewards[id].set(value)),
            }
        }
        Ok(())
    }

    /// Settles one output or state, once all that it follows is settled.
    pub(crate) fn export(&mut self, state: &mut State, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        self.preview(state, cx)?;
        self.check(state, cx, Some(id))?;
        let (steward, signals) = (&cx.plan.stewards[id], &mut state.signals);
        if steward.demand.needs_marks {
            let (track, committed) = (signals.track(steward), signals.stewards[id].committed.get());
            let own = Discontinuity::of(track.marks().iter(), cx.now())
                .and(Discontinuity::jump_if(self.is_written_from_outside && committed != Some(&track.latest)));
            let outer = cx
                .plan
                .followed(id)
                .chain([id])
                .filter(|&other| cx.plan.stewards[other].outer.is_written)
                .map(Vertex::Written);
            let followed =
                cx.plan.systems[self.id].followed_by(id).chain(outer).map(|import| discontinuity_of(signals, import));
            signals.caches[id].discontinuity = followed.fold(own, Discontinuity::and);
        }
        Ok(())
    }

    /// Settles all of it, once all its imports are settled.
    #[inline]
    pub(crate) fn settle(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        self.preview(state, cx)?;
        self.check(state, cx, None)?;
        let (SystemData { compiled, trajectory, .. }, signals) = (&mut self.data, &mut state.signals);
        if std::mem::take(&mut self.is_written_from_outside) {
            // A state keeps what is written to it, even if that is released at this same instant.
            let (variant, states) =
                (&compiled[0].variants[self.variant], trajectory.iter_mut().flat_map(|it| &mut it.solution.end));
            states
                .zip(&variant.tape.roots[variant.tape.state_count..])
                .for_each(|(state, &root)| *state = variant.instant.frame.get(root));
            self.traced.extend(
                compiled[0]
                    .model
                    .published
                    .iter()
                    .map(|it| it.id)
                    .filter(|&id| cx.plan.stewards[id].demand.needs_marks),
            );
        }
        for id in self.traced.drain(..) {
            let (committed, track) =
                (signals.stewards[id].committed.get().cloned(), signals.track_mut(&cx.plan.stewards[id]));
            track.retire(cx.now());
            if let Some(committed) = committed.filter(|_| track.end().is_none()) {
                track.latest = committed;
            }
        }
        self.show_states(state, cx.plan)
    }

    /// Leaves code with the states of the settled instant, and not those of the solver's last trial.
    #[inline]
    fn show_states(&mut self, state: &mut State, plan: &Plan) -> Result<(), Error> {
        let (Compiled { model, variants }, time) = (&self.data.compiled[0], state.signals.settled);
        if model.has_effects {
            return self.write_back(state, plan);
        }
        let (variant, mut instances) =
            (&variants[self.variant], Instances { all: &mut state.agents.instances, first: 0 });
        for member in model
            .members
            .iter()
            .take_while(|_| !model.calls.is_empty() && self.data.work.instant == Some(time))
            .filter(|it| it.is_code)
        {
            let mut roots = variant.tape.roots[variant.tape.state_count..][member.states.clone()].iter();
            let shown = guarded(|| {
                let mut show =
                    |state: &mut f64| *state = roots.next().map_or(*state, |&root| variant.instant.frame.get(root));
                instances.agent(&member.address).visit_states(&mut show);
                Ok(())
            });
            shown.map_err(|cause| model.blame_member(member, cause, time))?;
        }
        Ok(())
    }

    /// Fails unless one actuator, or else each, has a value at the instant that was evaluated.
    #[inline]
    fn check(&mut self, state: &mut State, cx: &Context<'_>, only: Option<ActuatorId>) -> Result<(), Error> {
        let is_lenient = state.agents.deferred_failures.is_some();
        let (mut reader, mut instances) = split(state, cx);
        let mut run = self.data.run(&mut reader, &mut instances);
        let all = &run.model.published[..];
        match only {
            _ if run.trajectory.time > cx.now() => Ok(()),
            // At the start, an import may still come from a default. The system's own settling has the last word.
            Some(_) if is_lenient => Ok(()),
            Some(id) => run.check_instant(self.variant, &all[all.partition_point(|it| it.id < id)..][..1], false),
            None => run.check_instant(self.variant, all, true),
        }
    }
}

/// Changes from outside.
impl System {
    pub(crate) fn note_outside_write(&mut self) {
        self.changes.is_written = true;
    }

    /// Says that what it inlines may have been written while it was waiting for a replay.
    pub(crate) fn note_possible_write(&mut self) {
        self.changes.is_in_doubt = true;
    }

    /// Says that the members' fields, which have been written back, may be changed.
    pub(crate) fn touch(&mut self) {
        self.changes.is_touched = true;
    }

    /// Leaves the `old` plan for one with other outer writers. If its fields cannot be computed, the next settling says so.
    pub(crate) fn replan(&mut self, state: &mut State, old: &Plan) {
        _ = self.write_back(state, old);
        *self = Self { elapsed: self.elapsed, ..Self::new(self.id) };
    }

    /// Has its steps and all its jumps noted for an observer.
    pub(crate) fn watch(&mut self) {
        self.data.work.step_ends.get_or_insert_default();
    }

    pub(crate) fn is_sliding(&self) -> bool {
        self.trajectory().as_ref().is_some_and(|it| !it.switches.sliding.is_empty())
    }

    /// By method: its steps so far.
    pub(crate) fn step_counts(&self) -> [u64; 2] {
        self.data.work.stepper.counts
    }

    /// Brings the members' fields up to the instant that was last evaluated.
    pub(crate) fn write_back(&mut self, state: &mut State, plan: &Plan) -> Result<(), Error> {
        let SystemData { compiled, trajectory: Some(trajectory), work } = &mut self.data else { return Ok(()) };
        if std::mem::replace(&mut self.is_written_back, true) {
            return Ok(());
        }
        let (Compiled { model, variants }, time) = (&mut compiled[0], trajectory.time);
        let mut instances = Instances { all: &mut state.agents.instances, first: 0 };
        let variant = &mut variants[if work.instant == Some(time) { self.variant } else { 0 }];
        let frame = if work.instant == Some(time) { &mut variant.instant.frame } else { &mut variant.solver.frame };
        if work.instant != Some(time) {
            trajectory.courses().load(frame, &variant.leaves, time);
        }
        let mut caller = model.caller(&mut instances, &trajectory.solution);
        if work.instant == Some(time) {
            frame.update_all(&mut caller)
        } else {
            frame.evaluate_all(&mut caller)
        }
        for member in &model.members {
            let loaded =
                guarded(|| member.load(instances.agent(&member.address), frame, trajectory.solution.next_size()));
            loaded.map_err(|cause| model.blame_member(member, cause, time))?;
        }
        for scope in model.scopes[1..].iter().rev() {
            enclosed(instances.agent(&scope.address)).move_to(time);
        }
        for &member in
            plan.systems[self.id].members.iter().filter(|&&member| plan.agents[member].abilities().has(Hook::Settle))
        {
            guarded(|| instances.instance(member).agent.call(Hook::Settle, time))
                .map_err(|cause| plan.agents[member].blame(cause, time))?;
        }
        for id in model.published.iter().map(|it| it.id).filter(|_| work.instant == Some(time)) {
            let committed = state.signals.stewards[id].committed.get().cloned();
            committed.into_iter().for_each(|value| state.signals.track_mut(&plan.stewards[id]).latest = value);
        }
        Ok(())
    }

    /// Lets code take up what the outside has written to one of its actuators, before that is released.
    pub(crate) fn take_up(&mut self, state: &mut State, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        self.preview(state, cx)?;
        let members = &self.data.compiled[0].model.members;
        let owner =
            members.iter().enumerate().filter(|(_, member)| member.first <= id).max_by_key(|(_, member)| member.first);
        let Some((index, _)) =
            owner.filter(|(_, it)| it.is_code && it.restarts && self.data.work.instant == Some(cx.now()))
        else {
            return Ok(());
        };
        self.write_back(state, cx.plan)?;
        self.touch();
        let (mut reader, mut instances) = split(state, cx);
        self.data.run(&mut reader, &mut instances).restart_at_instant(index, self.variant)
    }

    /// What a snapshot keeps of it, besides its members.
    pub(crate) fn trajectory(&self) -> &Option<Trajectory> {
        &self.data.trajectory
    }

    /// Goes on from a snapshot, whose members have been restored. With no trajectory, it restarts from their fields.
    pub(crate) fn restore(&mut self, trajectory: &Option<Trajectory>) {
        self.data.trajectory.clone_from(trajectory);
        self.changes = Changes { is_restored: true, ..Changes::default() };
        (self.is_written_back, self.is_written_from_outside) = (true, false);
        self.traced.clear();
    }

    pub(crate) fn bookmark(&mut self, state: &mut State, cx: &Context<'_>) -> Result<SystemBookmark, Error> {
        self.prepare(state, cx)?;
        let (mut reader, mut instances) = split(state, cx);
        let Run { model, trajectory, instances, .. } = self.data.run(&mut reader, &mut instances);
        let agents = model.members.iter().filter(|member| member.restarts).map(|member| {
            guarded(|| instances.agent(&member.address).capture(None))
                .map_err(|cause| model.blame_member(member, cause, trajectory.time))
        });
        Ok(SystemBookmark { agents: agents.collect::<Result<_, _>>()?, trajectory: trajectory.clone() })
    }

    pub(crate) fn return_to(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        bookmark: &SystemBookmark,
    ) -> Result<(), Error> {
        let (mut reader, mut instances) = split(state, cx);
        let Run { model, trajectory, instances, .. } = self.data.run(&mut reader, &mut instances);
        trajectory.clone_from(&bookmark.trajectory);
        self.changes.is_restored = true;
        model.members.iter().filter(|member| member.restarts).zip(&bookmark.agents).try_for_each(
            |(member, captured)| {
                let restored: Result<(), AgentError> = guarded(|| instances.agent(&member.address).restore(captured));
                restored.map_err(|cause| model.blame_member(member, cause, trajectory.time))
            },
        )
    }
}

impl Run<'_, '_, '_> {
    /// Whether the solver restarts at the end of the cycle, so that the row there shows what has happened. If only the cycle's
    /// imports have run out, it waits for the next ones.
    fn restarts_at_once(&self) -> bool {
        let trajectory = &*self.trajectory;
        let is_due = trajectory.imports.known_mark.0.min(trajectory.next_request()) == trajectory.time;
        !self.model.imports.needs_cycle || is_due || matches!(trajectory.pending, Some(Cause::Crossing(_)))
    }

    /// Counts the members as having got as far as their tracks have, where one of those has failed at `time`.
    fn reach(&mut self, time: Option<Time>) {
        let ends = self.work.exports.iter().map(|(_, track)| track.end().unwrap_or(self.trajectory.time));
        self.trajectory.time = ends.chain(time).min().unwrap_or(self.trajectory.time).max(self.trajectory.time);
    }

    /// Gives the tracks the direct feedthrough from the imports at the members' time.
    fn follow(&mut self, variant: &mut usize) -> Result<(), Error> {
        self.evaluate_instant(When::InCycle(Moment::at(self.trajectory.time)), variant)?;
        for index in 0..self.work.exports.len() {
            let published = &self.model.published[self.work.exports[index].0..][..1];
            self.check_instant(*variant, published, false)?;
            self.variants[*variant]
                .published(&published[0])
                .into_iter()
                .for_each(|value| self.work.exports[index].1.latest = value);
        }
        Ok(())
    }
}

#[inline]
fn split<'a>(state: &'a mut State, cx: &'a Context<'a>) -> (Reader<'a>, Instances<'a>) {
    let State { signals, agents, scratch } = state;
    (Reader::new(cx, signals, scratch), Instances { all: &mut agents.instances, first: 0 })
}

fn discontinuity_of(signals: &Signals, import: Vertex) -> Discontinuity {
    match import {
        Vertex::Node(id) => signals.nodes[id].instant.discontinuity,
        Vertex::Written(id) => signals.caches[id].write_discontinuity,
        Vertex::Known(id) => signals.caches[id].discontinuity,
        Vertex::Agent(_) => Discontinuity::default(),
    }
}
