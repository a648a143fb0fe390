//! The agents themselves. Only the block that steps an agent ever touches it.

use std::time::Duration;

use super::State;
use super::inaccuracy::Inaccuracy;
use crate::agent::{DynAgent, Hook, Log};
use crate::course::Track;
use crate::error::{AgentError, Culprit, Error, Warning};
use crate::execute::context::Context;
use crate::plan::{ActuatorId, AgentId, AgentPlan, Plan, StewardPlan};
use crate::storage::Sparse;
use crate::time::Time;
use crate::value::{Value, check};

pub(crate) type Stopwatch = Box<dyn Fn() -> Duration + Send + Sync>;

pub(crate) struct Agents {
    pub(crate) instances: Vec<Instance>,
    /// The agents that are [touched](Instance::is_touched).
    pub(crate) touched: Vec<AgentId>,
    /// Whether any may have a warning or have asked for the run to end.
    pub(crate) has_requests: bool,
    /// Whether any has an inaccuracy that is [due](Inaccuracy::is_due).
    pub(crate) has_inaccuracy: bool,
    /// Set if agents are timed.
    pub(crate) stopwatch: Option<Stopwatch>,
    /// While this is set, an agent's failure to give its outputs is noted here, and fails nothing yet.
    pub(crate) deferred_failures: Option<Vec<(AgentId, Error)>>,
}

pub(crate) struct Instance {
    pub(crate) agent: Box<dyn DynAgent>,
    pub(crate) log: Log,
    /// For an agent in an open loop.
    pub(crate) inaccuracy: Sparse<Inaccuracy>,
    pub(crate) has_started: bool,
    /// Whether its inputs or its state have changed since it last settled.
    pub(crate) outputs_dirty: bool,
    /// Whether any of its fields may have changed with no step: it has just started, or the application has borrowed it.
    pub(crate) is_touched: bool,
}

impl Agents {
    pub(super) fn new(agents: Vec<Box<dyn DynAgent>>) -> Self {
        let instance = |agent| Instance {
            agent,
            log: Log::default(),
            inaccuracy: Sparse::default(),
            has_started: false,
            outputs_dirty: true,
            is_touched: true,
        };
        let touched = AgentId::all(agents.len()).collect();
        Self {
            instances: agents.into_iter().map(instance).collect(),
            touched,
            has_requests: false,
            has_inaccuracy: false,
            stopwatch: None,
            deferred_failures: None,
        }
    }

    /// Says whether it was untouched before.
    pub(crate) fn touch(&mut self, id: AgentId) -> bool {
        let instance = &mut self.instances[id];
        let is_new = !instance.is_touched;
        (instance.is_touched, instance.outputs_dirty) = (true, true);
        self.touched.extend(is_new.then_some(id));
        is_new
    }

    /// For each agent in an open loop that has missed its tolerance, the worst so far.
    pub(crate) fn inaccuracies(&self, plan: &Plan, now: Time) -> impl Iterator<Item = Warning> {
        let each = self.instances.iter().zip(&plan.agents);
        each.filter_map(move |(it, agent)| Some(warning(agent, now, it.inaccuracy.get()?.describe(plan, true)?)))
    }

    /// Adds the warnings of inaccuracy that were not given yet.
    #[inline]
    pub(crate) fn give_warnings(&mut self, plan: &Plan, now: Time, is_finished: bool, warnings: &mut Vec<Warning>) {
        if std::mem::take(&mut self.has_inaccuracy) || is_finished {
            for (instance, agent) in self.instances.iter_mut().zip(&plan.agents) {
                let Some(inaccuracy) = instance.inaccuracy.get_mut().filter(|it| !it.is_warned_of) else { continue };
                let text = inaccuracy.describe(plan, is_finished);
                inaccuracy.is_warned_of = text.is_some();
                warnings.extend(text.map(|text| warning(agent, now, text)));
            }
        }
    }

    fn defer(&mut self, id: AgentId, outcome: Result<(), Error>) -> Result<(), Error> {
        match (outcome, &mut self.deferred_failures) {
            (Err(failure), Some(failures)) => failures.push((id, failure)),
            (outcome, _) => return outcome,
        }
        Ok(())
    }
}

fn warning(agent: &AgentPlan, now: Time, text: String) -> Warning {
    Warning::of_coupling(Culprit::Agent(agent.name.to_string()), now, text)
}

/// Agents at the settled instant.
impl State {
    /// Whether an agent's state is at this instant. An agent with a fixed step may be ahead.
    #[inline]
    pub(crate) fn is_here(&self, cx: &Context<'_>, agent: AgentId) -> bool {
        self.signals.progress[agent].reached == cx.now() && cx.plan.agents[agent].advances()
    }

    /// Loads an actuator's committed value into its agent. An agent with no hooks gets only its states.
    pub(crate) fn load_settled(&mut self, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let (steward, written) = (&cx.plan.stewards[id], self.signals.stewards[id].written);
        let Some((agent, position)) = steward.owner().filter(|&(agent, _)| self.is_here(cx, agent)) else {
            return Ok(());
        };
        let is_state = steward.actuator.is_tracked();
        if !steward.actuator.is_loaded()
            || steward.is_integrated
            || !(is_state || cx.plan.agents[agent].loads_between_steps())
        {
            return Ok(());
        }
        let value = (written || !is_state).then(|| self.signals.committed(cx, id)).transpose()?;
        let instance = &mut self.agents.instances[agent];
        instance.outputs_dirty = true;
        cx.guard(agent, || {
            instance.agent.load(position, value.as_ref(), written);
            Ok(())
        })?;
        if let Some(value) = value.filter(|_| is_state) {
            self.signals.track_mut(steward).latest = value;
        }
        Ok(())
    }

    /// Makes an agent compute its direct feedthrough, if its inputs or state have changed.
    #[inline]
    pub(crate) fn refresh(&mut self, cx: &Context<'_>, id: AgentId) -> Result<(), Error> {
        if !(self.agents.instances[id].outputs_dirty && self.is_here(cx, id) && cx.plan.agents[id].settles()) {
            return Ok(());
        }
        let instance = &mut self.agents.instances[id];
        instance.outputs_dirty = false;
        let outcome = cx.guard(id, || instance.agent.call(Hook::Settle, cx.now()));
        self.agents.defer(id, outcome)
    }

    /// Brings an output's track up to what its field holds at this instant.
    pub(crate) fn take_field(&mut self, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        let steward = &cx.plan.stewards[id];
        let Some(agent) = steward.agent else { return Ok(()) };
        let (instance, track) = (&mut self.agents.instances[agent], self.signals.track_mut(steward));
        let (jump, before) = (
            (!steward.actuator.follows_smoothly()).then_some(cx.now()),
            instance.is_touched.then(|| track.latest.clone()),
        );
        let outcome = cx.guard(agent, || take_output(&mut *instance.agent, steward, track, jump));
        if before.is_some_and(|before| before != track.latest) {
            // A fixed step may have gone past this instant, on a course that no longer holds.
            track.drop_after(cx.now());
        }
        self.agents.defer(agent, outcome)
    }

    /// Collects the touched agents' events at the end of settling, and clears their flags. Their values are already
    /// taken.
    pub(crate) fn untouch(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        while let Some(agent) = self.agents.touched.pop() {
            if std::mem::take(&mut self.agents.instances[agent].is_touched) {
                let mut senders =
                    cx.plan.agents[agent].tracked().filter(|&id| cx.plan.stewards[id].actuator.carries_events());
                senders.try_for_each(|id| self.take_field(cx, id))?;
            }
        }
        Ok(())
    }
}

/// What an output's field holds now. Starting from its `last` value, text that has not changed is not copied.
#[inline]
pub(crate) fn read_output(agent: &mut dyn DynAgent, steward: &StewardPlan, last: &Value) -> Result<Value, AgentError> {
    let mut value = last.clone();
    if !agent.store(steward.position as usize, &mut value) {
        let actuator = &steward.actuator;
        check(&value, actuator.ty())
            .map_err(|cause| AgentError::new(format_args!("`{}`: {cause}", actuator.name())))?;
    }
    Ok(value)
}

/// Moves an output's events into its track, or else its value. A changed value is marked as a jump at `jump`, if given.
pub(crate) fn take_output(
    agent: &mut dyn DynAgent,
    steward: &StewardPlan,
    track: &mut Track,
    jump: Option<Time>,
) -> Result<(), AgentError> {
    let actuator = &steward.actuator;
    if !actuator.carries_events() {
        return read_output(agent, steward, &track.latest).map(|value| track.replace_latest(value, jump));
    }
    let mut outcome = Ok(());
    agent.field(steward.position as usize).send(&mut |event| match check(&event.value, actuator.ty()) {
        Ok(()) => track.events_mut().insert(event),
        Err(cause) => outcome = Err(AgentError::new(format_args!("an event of `{}`: {cause}", actuator.name()))),
    });
    outcome
}
