//! The start of a run.

use std::cell::OnceCell;

use super::Evaluator;
use super::blocks::{Newton, Problem};
use super::context::Context;
use super::unsolved::unsolved;
use crate::Loops;
use crate::agent::{Hook, Inputs, Pace, Start, Usage};
use crate::error::Error;
use crate::plan::{ActuatorId, AgentId, Method, Plan};
use crate::value::Value;

/// The longest chain of initialising agents that start values are propagated through.
const LONGEST_CHAIN: usize = 1000;
/// For start values that depend on each other.
const CIRCLE_TOLERANCE: f64 = 1e-9;

impl Evaluator {
    /// Starts the agents that have not started yet.
    pub(crate) fn start(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        let (plan, followed, read) = (cx.plan, OnceCell::new(), OnceCell::new());
        for (id, instance) in plan.agent_ids().zip(&mut self.state.agents.instances).filter(|(_, it)| !it.has_started) {
            let agent = &plan.agents[id];
            let find = |actuator: &str| plan.find_actuator(&format!("{}.{actuator}", agent.name));
            let is_used = &|actuator: &str| find(actuator).is_some_and(|id| !plan.stewards[id].demand.is_unused);
            let is_read = &|actuator: &str| {
                find(actuator).is_some_and(|id| followed.get_or_init(|| followed_inside_cycles(plan))[id])
            };
            let usage = &|position: usize| {
                if position >= agent.layout.count {
                    return Usage::default();
                }
                let id = agent.actuator(position);
                // A row may lie inside a fixed step.
                let is_read = read.get_or_init(|| plan.read_by(|_| true))[id]
                    || (agent.grid(&plan.clock).is_some() && plan.recorded.contains(&id));
                Usage { is_written: plan.stewards[id].is_linked(), is_read, needs_marks: is_read }
            };
            cx.guard(id, || {
                instance.agent.start(&Start {
                    name: &agent.name,
                    time: cx.now(),
                    cycle: plan.clock.step(),
                    is_read,
                    is_used,
                    sampling: &|name| {
                        plan.longest_sampling_step(plan.find_actuator(&format!("{}.{name}", agent.name))?)
                    },
                    usage,
                })
            })?;
            instance.has_started = true;
        }
        Ok(())
    }

    /// Settles the first instant. During initialisation any output of an agent may depend on any of its inputs, so
    /// settling repeats until the outputs stop changing, at most once for each link. What changes then depends on itself.
    pub(crate) fn settle_first(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        let (plan, mut before) = (cx.plan, None);
        let actuators: Vec<_> = unready(plan).flat_map(|id| plan.agents[id].actuators()).collect();
        let is_linked =
            |&id: &ActuatorId| !plan.stewards[id].writers.is_empty() && !plan.stewards[id].actuator.carries_events();
        let inputs: Vec<_> = actuators.iter().copied().filter(is_linked).collect();
        unready(plan).for_each(|id| self.touch(plan, id));
        self.settle_from_defaults(cx)?;
        if inputs.is_empty() {
            return Ok(());
        }
        let first_inputs = self.committed(cx, &inputs)?;
        for _ in 0..=LONGEST_CHAIN.min(inputs.len() + 1) {
            let outputs = Some(self.publish_first(cx, &actuators)?);
            if std::mem::replace(&mut before, outputs) == before {
                return Ok(());
            }
            self.settle_again(cx, [])?;
        }
        match plan.node_ids().all(|node| plan.policy_of(node).solves()) {
            true => self.solve_circle(cx, &inputs, first_inputs),
            false => Ok(()),
        }
    }

    /// Finds the values of the linked `inputs` with which the initialising agents give those same values back.
    fn solve_circle(&mut self, cx: &Context<'_>, inputs: &[ActuatorId], mut guesses: Vec<Value>) -> Result<(), Error> {
        let plan = cx.plan;
        let nominals: Vec<_> = inputs.iter().map(|&id| plan.stewards[id].actuator.nominal()).collect();
        let method = Method { tolerance: CIRCLE_TOLERANCE, ..Method::choose(Loops::Auto, std::iter::empty()) };
        let solved = Newton::solve(&mut guesses, &Problem { nominals: &nominals, method }, |guesses| {
            self.settle_again(cx, inputs.iter().copied().zip(guesses))?;
            self.committed(cx, inputs)
        })?;
        solved.map(drop).map_err(|closest| {
            let name = &plan.stewards[inputs[closest.index]].name;
            unsolved(&format!("of the initialisation through `{name}`"), name, closest.difference, cx.now())
        })
    }

    /// Has the initialising agents give their outputs anew. Until a link brings them another value, they have these `inputs`.
    fn settle_again<'v>(
        &mut self,
        cx: &Context<'_>,
        inputs: impl IntoIterator<Item = (ActuatorId, &'v Value)>,
    ) -> Result<(), Error> {
        for id in unready(cx.plan) {
            self.blocks.write_back_agent(&mut self.state, cx.plan, id)?;
            self.touch(cx.plan, id);
        }
        for (id, value) in inputs {
            let (agent, position) = cx.plan.stewards[id].owner().expect("it is an agent's");
            let instance = &mut self.state.agents.instances[agent];
            cx.guard(agent, || {
                instance.agent.load(position, Some(value), true);
                Ok(())
            })?;
        }
        self.settle(cx)
    }

    fn committed(&self, cx: &Context<'_>, actuators: &[ActuatorId]) -> Result<Vec<Value>, Error> {
        actuators.iter().map(|&id| self.state.signals.committed(cx, id)).collect()
    }

    /// Tells the agents that their inputs have their first values.
    pub(crate) fn get_ready(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        unready(cx.plan).try_for_each(|id| self.blocks.write_back_agent(&mut self.state, cx.plan, id))?;
        for id in unready(cx.plan) {
            cx.guard(id, || self.state.agents.instances[id].agent.call(Hook::Ready, cx.now()))?;
            self.touch(cx.plan, id);
        }
        if self.state.agents.touched.is_empty() { Ok(()) } else { self.settle(cx) }
    }

    /// In a loop, an agent may be asked for an output before all its inputs have their values. If it fails on an
    /// input's default, it is evaluated again once they all do.
    fn settle_from_defaults(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        self.state.agents.deferred_failures = Some(Vec::new());
        let outcome = self.settle(cx);
        let failures = self.state.agents.deferred_failures.take().unwrap_or_default();
        let Some((_, first)) = failures.first() else { return outcome };
        failures.iter().for_each(|&(id, _)| self.touch(cx.plan, id));
        outcome.and_then(|()| self.settle(cx)).map_err(|_| first.clone())
    }

    /// The values of the outputs among `actuators`. They also replace the declared values as an algebraic loop's
    /// guesses.
    fn publish_first(&mut self, cx: &Context<'_>, actuators: &[ActuatorId]) -> Result<Vec<Value>, Error> {
        let signals = &mut self.state.signals;
        let publish = |&id: &ActuatorId| {
            let value = signals.committed(cx, id)?;
            if cx.plan.stewards[id].looping.keeps_previous {
                signals.stewards[id].extra.previous = Some(value.clone());
            }
            Ok(value)
        };
        actuators
            .iter()
            .filter(|&&id| cx.plan.stewards[id].is_taken() && !cx.plan.stewards[id].actuator.carries_events())
            .map(publish)
            .collect()
    }
}

/// The agents that wait to be told that they are ready.
fn unready(plan: &Plan) -> impl Iterator<Item = AgentId> {
    plan.agent_ids().filter(|&id| plan.agents[id].abilities().has(Hook::Ready))
}

/// By actuator: whether it may be read inside a cycle. An alias whose agent samples only at cycle starts does not
/// count.
fn followed_inside_cycles(plan: &Plan) -> Vec<bool> {
    let only_samples = plan.alias_nodes(|_, agent| match agent.abilities().pace {
        Pace::Cycle => agent.abilities().inputs != Inputs::Interpolated && !agent.controls_its_steps(),
        pace => pace == Pace::Stateless,
    });
    plan.read_by(|node| !only_samples[node])
}
