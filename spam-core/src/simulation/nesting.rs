//! What an agent needs to run a simulation inside another.

use std::sync::{Arc, Mutex, PoisonError};

use super::handle::Handle;
use super::{OuterCycle, Simulation, Status};
use crate::agent::{Declare, DynAgent, Environment, Exposed, Form, Hook, Inputs, Pace, Span, Start, Step, Usage};
use crate::compile::{reactors, specialise, too_fine_for_outer};
use crate::course::Track;
use crate::error::{AgentError, Culprit, Error};
use crate::execute::{Evaluator, InlinedSimulation, OuterGraph, ReactingSimulation, Reaction, TurnKind};
use crate::plan::{ActuatorId, AgentId, AgentPlan, Plan, Turn, Vertex};
use crate::program::Subset;
use crate::steward::{Claim, StewardState};
use crate::time::{Interval, Moment, Time};

/// Passing courses both ways. The agent's first actuators must mirror this simulation's [own](Self::actuators), in
/// order, with a [`Proxy`](crate::Proxy) for each that has a value.
impl Simulation {
    /// Gives the agent the pace that suits what is inside: a variable step, unless something there only approximates its inputs.
    pub fn declare_pace<A>(&self, d: &mut Declare<A>) {
        let all = || self.plan().agents.iter().map(|agent| agent.abilities()).filter(|it| !it.is_sampled_by_default());
        let has = |inputs| all().any(|it| it.pace == Pace::Cycle && it.inputs == inputs);
        match (has(Inputs::Held), has(Inputs::Interpolated)) {
            (true, _) => d.hold_inputs(),
            (false, true) => d.interpolate_inputs(),
            (false, false) => d.variable_step(),
        }
        if let Some(it) = all().filter_map(|it| it.loop_tolerance).reduce(f64::max) {
            d.loop_tolerance(it);
        }
        let approximating = all().filter(|it| it.pace == Pace::Cycle);
        d.abilities.recommended_step = approximating.clone().filter_map(|it| it.recommended_step).reduce(f64::min);
        d.finest_output_step(approximating.map(|it| it.finest_output_step).reduce(f64::min).unwrap_or(0.0));
        if self.plan().agents.iter().all(|agent| agent.abilities().is_memoryless) {
            d.memoryless();
        }
    }

    /// Exposes the equations inside as the agent's own, if those are all that there is, so that they are integrated together with the
    /// outer agents that they are linked to. Inner time must be outer time, `inner` must give this simulation, and the actuators
    /// that mirror it must have been declared.
    pub fn declare_equations<A: 'static>(&self, d: &mut Declare<A>, inner: fn(&mut A) -> &mut Self) {
        let is_untouched = matches!(self.status, Status::Unstarted)
            && !self.evaluator.state.signals.stewards.iter().any(StewardState::is_claimed);
        if is_untouched && self.plan().is_all_equations() {
            let loosest = self
                .plan()
                .agents
                .iter()
                .filter_map(|agent| agent.exposed.as_ref())
                .map(|it| it.tolerance)
                .fold(0.0, f64::max);
            d.exposed = Some(Box::new(Exposed {
                tolerance: loosest,
                ..Exposed::new(Form::Nested { start: self.clock().start() })
            }));
            for (mirror, steward) in d.actuators.iter_mut().zip(&self.plan().stewards) {
                let keeps = (steward.keeps() && steward.writers.is_empty()) || steward.actuator.profile.keeps_inside;
                if keeps || steward.actuator.has_slopes() {
                    (mirror.profile.keeps_inside, mirror.profile.has_slopes) = (keeps, steward.actuator.has_slopes());
                }
            }
            d.offer::<dyn InlinedSimulation>(move |agent| inner(agent));
        }
    }

    /// Lets the equations inside react to the outer events and jumps at a cycle's very end, so that the row there shows the effect.
    /// `inner` must give this simulation, and the actuators that mirror it must have been declared.
    pub fn declare_reactions<A: 'static>(&self, d: &mut Declare<A>, inner: fn(&mut A) -> &mut Self) {
        d.abilities.has_only_equations_inside = self.plan().agents.iter().all(AgentPlan::has_only_equations)
            && self.plan().nodes.iter().all(|node| node.every().is_none());
        if let Some((inputs, graph)) = reactors::for_outer_graph(self.plan()) {
            inputs.iter().for_each(|id| d.actuators[id.index()].profile.reacts_inside = true);
            d.inner_graph = Some(Box::new(graph));
            d.offer::<dyn ReactingSimulation>(move |agent| inner(agent));
        }
    }

    /// Whether one of its agents waits to be [ready](Declare::on_ready).
    pub fn waits_to_get_ready(&self) -> bool {
        self.plan().agents.iter().any(|agent| agent.abilities().has(Hook::Ready))
    }

    /// Like [`nest`](Self::nest), when the agent starts. It is compiled anew for what the outer graph writes and reads, and its
    /// agents are not ready until [`get_ready`](Self::get_ready). Snapshots and subsets from before are void.
    ///
    /// It is refused if the outer graph reads a course that is too fine for its cycle.
    pub fn nest_in(&mut self, start: &Start<'_>) -> Result<(), AgentError> {
        self.defers_ready = !self.is_ready && self.waits_to_get_ready();
        self.nest_for(start.usage);
        too_fine_for_outer(self.plan(), start.cycle().length())
            .map_or(Ok(()), |finding| Err(AgentError::parameter("clock.step", finding)))
    }

    /// Runs it through the agent's `step`, in which inner time is outer time less `offset`. Outer writers' courses join the
    /// inner stewards, and outer readers get the inner courses. Before the inner clock's start and after its stop, those hold.
    ///
    /// [`events`](Self::events) then gives those of the whole step. Says whether any time has passed inside.
    pub fn advance_in(&mut self, step: &mut Step<'_>, offset: Time) -> Result<bool, AgentError> {
        step.end_at(self.time + offset);
        if let Some(stop) = self.clock().stop() {
            step.end_at(stop + offset);
        }
        self.get_ready()?;
        let (first, last) = (self.time, step.end() - offset);
        let (horizon, centres_inputs) = step.environment.inner_stepping(step.start()).unwrap_or((step.end(), false));
        let has_reacted = !self.prompt_inputs.is_empty()
            && self.is_under_way()
            && first < last
            && self.evaluate(Evaluator::react_before_step)?;
        let evaluator = &mut self.evaluator;
        for &id in &evaluator.outer_ports.written {
            let mark = &mut evaluator.state.signals.stewards[id].mark;
            *mark = step.environment.input_mark(id.index(), step.start()).min(*mark);
        }
        evaluator.outer_ports.read.iter_mut().for_each(|(_, track)| track.retire(Time::FOREVER));
        // After the inner stop, no step follows that could react.
        let may_wait = self.clock().stop() != Some(last);
        let outer =
            Enclosure { span: step.span, offset, may_wait, step: Mutex::new((&mut *step.environment, Vec::new())) };
        while self.time < last {
            let follows_commit = self.time == first && !has_reacted;
            let enclosing = OuterCycle {
                outer: Some(&outer),
                horizon: horizon - offset,
                centres_inputs,
                follows_commit,
                is_trial: false,
            };
            if !self.cycle_until(last, Some(enclosing))? {
                break;
            }
        }
        if self.time > first && !self.evaluator.outer_ports.read.is_empty() {
            self.trace_into(step, Interval::new(first, self.time).clip(step.interval().shifted(-offset)), offset);
        }
        Ok(self.time > first)
    }

    /// Adds the courses that the outer graph reads to the agent's tracks.
    fn trace_into(&self, step: &mut Step<'_>, inner: Option<Interval>, offset: Time) {
        for (id, course) in &self.evaluator.outer_ports.read {
            let Some(inner) = inner.filter(|_| step.environment.is_read(id.index())) else { continue };
            let (track, _) = step.environment.track(id.index());
            track.append(course, inner, offset);
            course.marks().iter().for_each(|(time, order)| track.mark(time + offset, order));
            let at_end = self.evaluator.state.signals.stewards[*id].mark;
            track.mark(inner.end() + offset, at_end);
        }
    }

    /// Whether it is between its clock's start and stop.
    fn is_under_way(&self) -> bool {
        self.time > self.clock().start() && Some(self.time) != self.clock().stop()
    }

    fn nest_for(&mut self, usage: impl Fn(usize) -> Usage) {
        self.is_nested = true;
        let old = self.plan().clone();
        if old.stewards.iter().enumerate().all(|(position, steward)| steward.outer == usage(position)) {
            return;
        }
        let mut plan = Plan::clone(&old);
        plan.stewards.iter_mut().enumerate().for_each(|(position, steward)| steward.outer = usage(position));
        reactors::find(&mut plan);
        specialise(&mut plan);
        if self.evaluator.replan(&old, &plan) {
            self.note_outside_write();
        }
        (self.whole, self.replay) = (Subset::whole(plan), None);
    }
}

impl InlinedSimulation for Simulation {
    fn plan(&self) -> Arc<Plan> {
        self.whole.plan().clone()
    }

    fn agent(&mut self, id: AgentId) -> &mut (dyn DynAgent + 'static) {
        &mut *self.evaluator.state.agents.instances[id].agent
    }

    fn move_to(&mut self, time: Time) {
        let (plan, signals) = (self.whole.plan(), &mut self.evaluator.state.signals);
        (self.time, signals.settled) = (time, time);
        plan.agent_ids().filter(|&id| plan.agents[id].advances()).for_each(|id| signals.progress[id].reached = time);
        self.whole.scope().systems.iter().for_each(|&id| self.evaluator.blocks.system(id).restore(&None));
        plan.agent_ids().for_each(|id| self.evaluator.touch(plan, id));
        self.evaluator.wake_all();
        self.note_outside_write();
    }
}

impl ReactingSimulation for Simulation {
    fn react(&mut self, now: Time, turns: &[Turn], kind: TurnKind, tracks: &mut [Track]) -> Result<Reaction, Error> {
        if !self.is_under_way() {
            return Ok(Reaction::default());
        }
        self.settle()?;
        let has_changed = self.evaluate(|evaluator, cx| evaluator.react_to_outer(cx, now, turns, kind, tracks))?;
        if has_changed {
            self.collect_warnings_and_stops();
        }
        Ok(Reaction { has_changed, ends_run: has_changed && self.ended })
    }
}

/// The outer agent's step, as the nested simulation sees it.
struct Enclosure<'a> {
    span: Span,
    offset: Time,
    /// Whether the reactions at the step's end may wait for the outer graph.
    may_wait: bool,
    /// The agent's environment, and a buffer for one proxy's claims. Inner agents may read from several threads.
    step: Mutex<(&'a mut dyn Environment, Vec<Claim>)>,
}

impl OuterGraph for Enclosure<'_> {
    fn claims(&self, id: ActuatorId, moment: Moment, claims: &mut Vec<Claim>) -> Result<(), Error> {
        let (step, moment) = (self.span.interval, moment.shifted(self.offset));
        let moment = match moment {
            _ if self.span.is_fixed || !moment.has_reached(step.start()) => Moment::at(step.start()),
            _ if moment.time() >= step.end() => Moment::before(step.end()),
            _ => moment,
        };
        let (environment, outer) = &mut *self.step.lock().unwrap_or_else(PoisonError::into_inner);
        environment
            .claims(id.index(), moment, outer)
            .map_err(|cause| cause.blame(Culprit::Other("the outer graph".into()), moment.time()))?;
        claims.extend(outer.drain(..).map(|claim| Claim { outside: true, ..claim }));
        Ok(())
    }

    fn defers_reactions_at(&self, time: Time) -> bool {
        self.may_wait
            && time + self.offset == self.span.interval.end()
            && self.step.lock().unwrap_or_else(PoisonError::into_inner).0.reacts_at_end()
    }
}

/// Nesting: for an agent that runs a simulation of its own.
impl Simulation {
    /// Readies it to be run by an agent. Effects wait for [`commit`](Self::commit), since the outer cycle may still fail,
    /// no condition to stop cuts a cycle short, and [jumps](Self::has_jumped) are noted. Snapshots and subsets from before are void.
    pub fn nest(&mut self) {
        self.nest_for(|_| Usage { needs_marks: true, ..Usage::default() });
    }

    /// Shows the present instant to the displays of a [nested](Self::nest) simulation.
    pub fn commit(&mut self) -> Result<(), Error> {
        if !self.is_nested {
            return Err(Error::refusal("only a nested simulation waits to be committed"));
        }
        self.get_ready()?;
        if !self.has_commit() {
            return Ok(());
        }
        self.evaluate(|evaluator, cx| evaluator.commit(cx)?.map_or(Ok(()), Err))
    }

    /// Lets the claims that a [`Proxy`](crate::Proxy) got join this actuator's steward, in place of those it got before.
    pub fn forward<T>(&mut self, handle: Handle<T>, claims: &[Claim]) -> Result<(), Error> {
        let steward = self.steward(handle)?;
        self.check_in_step(Vertex::Written(handle.id), &steward.name)?;
        if !claims.iter().all(|claim| claim.value.is(steward.actuator.ty())) {
            return Err(Error::refusal(format_args!("`{}` takes type {}", steward.name, steward.actuator.ty())));
        }
        if self.evaluator.state.signals.stewards[handle.id].forward(claims) {
            self.note_write(handle.id);
            self.note_outside_write();
        }
        Ok(())
    }

    /// Whether an agent has asked for the run to end. The request is withdrawn, so the run can go on.
    pub fn take_end(&mut self) -> bool {
        std::mem::take(&mut self.ended)
    }

    /// Whether an actuator of a [nested](Self::nest) simulation jumped in the last cycle or at its end.
    pub fn has_jumped<T>(&self, handle: Handle<T>) -> Result<bool, Error> {
        let (source, caches) =
            (self.steward(handle)?.demand.alias.map(|alias| alias.from), &self.evaluator.state.signals.caches);
        Ok(source.into_iter().chain([handle.id]).any(|id| caches[id].discontinuity.jumped))
    }

    /// Whether a link or a node writes an actuator, here or further inside.
    pub fn is_linked<T>(&self, handle: Handle<T>) -> Result<bool, Error> {
        self.steward(handle).map(|steward| !steward.writers.is_empty() || steward.actuator.profile.is_written_inside)
    }

    /// Whether an actuator would be [recorded by default](crate::Graph::record_outputs_by_default).
    pub fn is_result<T>(&self, handle: Handle<T>) -> Result<bool, Error> {
        self.steward(handle).map(|_| self.plan().is_result(handle.id))
    }

    /// Whether an actuator's steward has a resolver.
    pub fn resolves<T>(&self, handle: Handle<T>) -> Result<bool, Error> {
        self.steward(handle).map(|steward| steward.settings.resolve.is_some())
    }

    /// For each of the [`actuators`](Self::actuators), the indices of those whose writes reach it by direct
    /// feedthrough.
    pub fn instant_dependencies(&self) -> Vec<Vec<usize>> {
        self.plan().instant_dependencies()
    }

    /// Whether one of its agents [saves opaquely](crate::Declare::saves_opaquely).
    pub fn saves_opaquely(&self) -> bool {
        self.plan().agents.iter().any(|agent| agent.abilities().saves_opaquely)
    }
}
