//! What the rest of the evaluator does to a system.

mod settle;

use std::time::Duration;

use super::members::{Instances, enclosed};
use super::prepare::{Changes, SystemData};
use super::run::{Compiled, Run};
use super::trajectory::Trajectory;
use super::variant::IN_USE;
use crate::agent::{Captured, Hook};
use crate::course::{Discontinuity, Order};
use crate::error::{AgentError, Error, guarded};
use crate::execute::context::Context;
use crate::execute::state::{Reader, Signals, State, Stopwatch};
use crate::plan::{ActuatorId, Plan, SystemId, Vertex};
use crate::time::Time;
use crate::value::check;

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

    /// Whether an import has jumped at the settled instant, and so changed an event's condition.
    pub(crate) fn has_due_event(&mut self, state: &mut State, cx: &Context<'_>) -> bool {
        let (mut reader, mut instances) = split(state, cx);
        self.data.work.instant == Some(cx.now())
            && self.data.run(&mut reader, &mut instances).has_due_event(self.variant)
    }

    /// Has the members fire their own events at the settled instant, and take those that wait there if it `receives`.
    pub(crate) fn react(&mut self, state: &mut State, cx: &Context<'_>, receives: bool) -> Result<(), Error> {
        self.borrow_tracks(state, cx)?;
        self.is_written_back = false;
        let (mut reader, mut instances) = split(state, cx);
        let mut withheld = if receives { Vec::new() } else { std::mem::take(&mut self.data.work.inboxes) };
        let outcome = self.data.run(&mut reader, &mut instances).react();
        self.data.work.inboxes.append(&mut withheld);
        outcome.and(self.return_tracks(state, cx))
    }

    /// Moves the tracks that it adds to out of the signals, so that those can be borrowed for reading.
    #[inline]
    pub(crate) fn borrow_tracks(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        self.prepare(state, cx)?;
        let (SystemData { compiled, work, trajectory }, signals) = (&mut self.data, &mut state.signals);
        let (model, is_first) =
            (&compiled[IN_USE].model, trajectory.as_ref().is_some_and(|it| it.time == cx.interval.start()));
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
        run.integrate(sub_cycle.end())
    }

    /// Gives the signals their tracks back, with the members' time and their events.
    #[inline]
    pub(crate) fn return_tracks(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        let (SystemData { compiled, work, trajectory }, State { signals, agents, .. }) = (&mut self.data, state);
        let (published, time) =
            (&compiled[IN_USE].model.published, trajectory.as_ref().map_or(cx.sub_cycle.start(), Trajectory::time));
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
        let (imports, reader) = (&self.data.compiled[IN_USE].model.imports, state.reader(cx));
        let [known, in_cycle] = imports.next_marks(&reader, time)?;
        let [before, _] = imports.next_marks(&reader, time - Time::TICK)?;
        Ok((
            imports.mark_at(&reader, time).min(if before.0 == time { before.1 } else { Order::SMOOTH }),
            known.0.min(in_cycle.0),
        ))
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
        let (Compiled { model, variants, .. }, time) = (&mut compiled[IN_USE], trajectory.time);
        let mut instances = Instances { all: &mut state.agents.instances, first: 0 };
        let variant = &mut variants[if work.instant == Some(time) { self.variant } else { IN_USE }];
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
            if let Some(value) = committed {
                state.signals.track_mut(&plan.stewards[id]).latest = value;
            }
        }
        Ok(())
    }

    /// Lets code take up what the outside has written to one of its actuators, before that is released.
    pub(crate) fn take_up(&mut self, state: &mut State, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        self.preview(state, cx)?;
        let members = &self.data.compiled[IN_USE].model.members;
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
