//! Letting a system's members change their states and send events at a restart.

use smallvec::SmallVec;

use super::members::Member;
use super::run::Run;
use super::trajectory::{Cause, Trajectory};
use super::variant::{IN_USE, Variant};
use crate::agent::{Point, Requests, Restart, Wanted};
use crate::error::{AgentError, Error, guarded};

/// So many rounds of events at one instant have no end.
const MOST_ROUNDS: usize = 100_000;
/// A change of up to this share of a state is not a jump.
const CORRECTION: f64 = 1e-6;
/// Changes of state pile up if so many gaps in a row have shrunk, to under this many seconds.
const SHRINKING: u32 = 8;
const LEAST_GAP: f64 = 1e-12;

impl Run<'_, '_, '_> {
    /// Calls the members that restart, until their flags stand still. All of one round see the same values. Their events are
    /// delivered only if they `can_receive`. Says whether a state or an output has changed.
    pub(super) fn run_events(&mut self, can_receive: bool) -> Result<bool, Error> {
        self.run_rounds(can_receive, false)
    }

    /// The same for one round only, after which it may [have another due](Self::has_due_event).
    pub(super) fn run_one_round(&mut self, can_receive: bool) -> Result<bool, Error> {
        self.work.is_between_rounds = true;
        self.run_rounds(can_receive, true)
    }

    /// Whether other systems' values are settled between its rounds at a cycle's end, as its own are. Code cannot say that it has another due.
    pub(super) fn pauses_between_rounds(&self) -> bool {
        self.model.imports.needs_cycle && !self.model.members.iter().any(|member| member.restarts && member.is_code)
    }

    fn run_rounds(&mut self, can_receive: bool, only_one: bool) -> Result<bool, Error> {
        let (model, time, mut has_changed) = (self.model, self.trajectory.time, false);
        let restarting = || model.members.iter().enumerate().filter(|(_, member)| member.restarts);
        let mut has_jumped = true;
        for round in 0..MOST_ROUNDS {
            // The inputs of code may have jumped at first, and wherever an output has.
            let calls_code = std::mem::take(&mut has_jumped);
            let (mut first_flag, is_first, mut called) = (0, self.trajectory.events.flags.is_empty(), None);

            for (index, member) in restarting() {
                let (variant, events) = (&self.variants[IN_USE], &mut self.trajectory.events);
                // Each member has one flag more, so that the list is not empty once they have been told.
                events.flags.resize(events.flags.len().max(first_flag + member.flags.len() + 1), false);
                let flags =
                    variant.tape.roots[member.flags.clone()].iter().map(|&root| variant.solver.frame.get(root) == 1.0);
                let mut differs = false;
                for (old, new) in events.flags[first_flag..].iter_mut().zip(flags) {
                    differs |= *old != new;
                    *old = new;
                }
                let is_asked_for = events.requests.iter().any(|&(asker, at)| asker == index && at <= time);
                if differs
                    || is_first
                    || is_asked_for
                    || (calls_code && member.is_code)
                    || (round == 0 && !member.event_inputs.is_empty())
                {
                    let before: SmallVec<[_; 8]> = self.trajectory.solution.end[member.states.clone()].into();
                    has_jumped |= self
                        .call(index, member, first_flag, is_first, can_receive)
                        .map_err(|cause| model.blame_member(member, cause, time))?;
                    has_changed |= has_jumped;
                    // With no switch and no event, code may still correct its states a little.
                    let least = if differs || !member.event_inputs.is_empty() { 0.0 } else { CORRECTION };
                    if member
                        .states
                        .clone()
                        .zip(before)
                        .any(|(state, before)| self.trajectory.solution.has_moved(state, before, least))
                    {
                        has_changed = true;
                        self.check_gap(member, differs)?;
                    }
                    called = Some(member);
                }
                first_flag += member.flags.len() + 1;
            }
            let Some(member) = called else { return Ok(has_changed) };
            if round + 1 == MOST_ROUNDS {
                return Err(model.blame_member(
                    member,
                    AgentError::new("its events pile up without end at one instant"),
                    time,
                ));
            }
            self.update_modes();
            if only_one {
                return Ok(has_changed);
            }
        }
        unreachable!("the last round returns")
    }

    /// Whether its last round, or the imports of the instant that this `variant` has evaluated, change a condition of the members' formulas.
    pub(super) fn has_due_event(&mut self, variant: usize) -> bool {
        let Trajectory { imports, events, solution, .. } = &*self.trajectory;
        let has_conditions = || self.model.members.iter().any(|member| !member.is_code && !member.flags.is_empty());
        let may_differ = std::mem::take(&mut self.work.is_between_rounds)
            || imports.segment.jumps_between(&imports.segment.ends, &self.work.instant_imports);
        if !(may_differ && has_conditions()) {
            return false;
        }
        let Variant { tape, instant, .. } = &mut self.variants[variant];
        instant.frame.update_all(&mut self.model.caller(self.instances, solution));
        let mut known = events.flags.iter();
        self.model.members.iter().filter(|member| member.restarts).any(|member| {
            let flags = tape.roots[member.flags.clone()].iter().map(|&root| instant.frame.get(root) == 1.0);
            let differing = flags.chain([false]).zip(&mut known).filter(|(new, old)| new != *old).count();
            differing > 0 && !member.is_code
        })
    }

    /// Tells the members that follow the progress that the run has reached their time. The solver's step ends there if one asks.
    pub(super) fn report_progress(&mut self) -> Result<(), Error> {
        self.load_solver();
        let (model, frame, trajectory) = (self.model, &mut self.variants[IN_USE].solver.frame, &mut *self.trajectory);
        frame.evaluate_all(&mut model.caller(self.instances, &trajectory.solution));
        for member in model.members.iter().filter(|member| member.follows_progress) {
            let (agent, mut restarts) = (self.instances.agent(&member.address), [0.0]);
            guarded(|| member.load_for(Wanted::Progress, agent, frame, trajectory.solution.next_size(), &mut restarts))
                .map_err(|cause| model.blame_member(member, cause, trajectory.time))?;
            if restarts == [1.0] && !trajectory.awaits_restart() {
                (trajectory.valid_until, trajectory.pending) = (trajectory.time, Some(Cause::Limit));
            }
        }
        Ok(())
    }

    /// Restarts one member at the settled instant, which this `variant` has evaluated. Only its fields change.
    pub(super) fn restart_at_instant(&mut self, index: usize, variant: usize) -> Result<(), Error> {
        let (member, time, step_size) =
            (&self.model.members[index], self.trajectory.time, self.trajectory.solution.next_size());
        let (agent, frame) = (self.instances.agent(&member.address), &mut self.variants[variant].instant.frame);
        let restarted = guarded(|| {
            let slopes = member.load(agent, frame, step_size)?;
            member.event_inputs.iter().for_each(|&position| agent.field(position).receive(&mut std::iter::empty()));
            let point = Point { seconds: time.as_secs_f64(), step_size, slopes: &slopes, precedes_restart: false };
            agent.restart(&mut Restart {
                point,
                time,
                is_first: false,
                is_release: true,
                conditions: &[],
                requests: &mut Requests::default(),
            })
        });
        restarted.map_err(|cause| self.model.blame_member(member, cause, time))
    }

    /// Restarts the member of this `index`, whose flags are those from `first_flag` on. Says whether it has jumped.
    fn call(
        &mut self,
        index: usize,
        member: &Member,
        first_flag: usize,
        is_first: bool,
        can_receive: bool,
    ) -> Result<bool, AgentError> {
        let (plan, Trajectory { time, solution, events, .. }) = (self.reader.cx.plan, &mut *self.trajectory);
        let (frame, step_size, mut requests) =
            (&mut self.variants[IN_USE].solver.frame, solution.next_size(), Requests::default());
        let (agent, work) = (self.instances.agent(&member.address), &mut *self.work);
        guarded(|| {
            let slopes = member.load(agent, frame, step_size)?;
            for &position in &member.event_inputs {
                let inbox = work.inboxes.iter_mut().find(|(id, _)| can_receive && *id == member.actuator(position));
                let mut queue = inbox.map(|(_, track)| track.events_mut());
                agent.field(position).receive(&mut std::iter::from_fn(|| queue.as_mut()?.pop_by(*time)));
            }
            let mut restart = Restart {
                point: Point { seconds: time.as_secs_f64(), step_size, slopes: &slopes, precedes_restart: false },
                time: *time,
                is_first: is_first && *time == plan.clock.start(),
                is_release: false,
                conditions: &events.flags[first_flag..][..member.flags.len()],
                requests: &mut requests,
            };
            agent.restart(&mut restart)?;
            member.read_states(agent, plan, &mut solution.end);
            for &position in &member.event_outputs {
                agent.field(position).send(&mut |event| work.outbox.push((member.actuator(position), event)));
            }
            Ok(())
        })?;
        events.requests.retain(|&(asker, _)| asker != index);
        let Requests { next, has_jumped, ends_run, mut warnings } = requests;
        events.requests.extend(next.map(|next| (index, next)));
        work.ending = work.ending.or(ends_run.then_some((member.address[0], *time)));
        if !warnings.is_empty() {
            self.instances.instance(member.address[0]).log.details.warnings.append(&mut warnings);
        }
        match solution.end[member.states.clone()].iter().all(|state| state.is_finite()) {
            true => Ok(has_jumped),
            false => Err(AgentError::new("its state is no longer finite after an event")),
        }
    }

    /// Fails where code changes its states at ever shorter gaps, since the next would be lost in rounding.
    fn check_gap(&mut self, member: &Member, has_switched: bool) -> Result<(), Error> {
        let (time, last) = (self.trajectory.time, &mut self.trajectory.events.last_change);
        if !(member.is_code && has_switched) || last.is_some_and(|(last, ..)| last == time) {
            return Ok(());
        }
        let (gap, shrinking) = last.map_or((f64::MAX, 0), |(last, earlier, shrinking)| {
            let gap = (time - last).as_secs_f64();
            (gap, if gap < earlier { shrinking.saturating_add(1) } else { 0 })
        });
        *last = Some((time, gap, shrinking));
        if shrinking < SHRINKING || gap >= LEAST_GAP {
            return Ok(());
        }
        let cause = AgentError::new(format_args!("its events pile up without end: the last came after {gap:.1e} s"));
        Err(self.model.blame_member(member, cause, time))
    }
}
