//! What goes into each import, so that a model of the whole graph can be closed again there.

use super::builder::Builder;
use super::imports::Source as Imported;
use super::members::Instances;
use super::model::FormulaSite;
use crate::agent::{Origin, Pace, Role, StepFormulas};
use crate::error::guarded;
use crate::linear::Kind;
use crate::node::{Op, Payload, Read, Recall, Source};
use crate::plan::{ActuatorId, AgentId, NodeId};
use crate::tape::{Binary, Callee, Expr, Symbol, Target};
use crate::time::{Period, Time};
use crate::value::Value;

pub(super) struct Cut {
    /// The index of the import's first part, and how many its value has.
    pub(super) first: usize,
    pub(super) width: usize,
    /// The actuator by which it is named.
    pub(super) actuator: Option<ActuatorId>,
    pub(super) kind: Kind,
    /// For a value that is sampled: how long before.
    pub(super) delay: Time,
    /// One for each part, unless it is opaque.
    pub(super) sources: Vec<Expr>,
}

impl Builder {
    /// One for each import that follows from something. Their sources may bring further imports, which get cuts too.
    pub(super) fn cuts(&mut self, instances: &mut Instances<'_>, now: Time) -> Vec<Cut> {
        let mut cuts = Vec::new();
        for index in 0.. {
            self.inline_pending();
            let Some(import) = self.model.imports.all.get(index) else { break };
            let (first, width) = (import.first, import.ty.sample().components().len());
            let (actuator, delay, (kind, sources)) = match import.source {
                _ if width == 0 => continue,
                Imported::Node(id) => {
                    (self.plan(0).nodes[id].source(), self.plan(0).nodes[id].delay(), self.behind_node(id))
                }
                Imported::Actuator(id) => (Some(id), Time::ZERO, self.behind_actuator(id, instances, now)),
                Imported::Input(id) | Imported::Claims { id, is_whole: true, .. } => {
                    (Some(id), Time::ZERO, self.behind_steward(id))
                }
                _ => continue,
            };
            cuts.push(Cut { first, width, actuator, kind, delay, sources });
        }
        cuts
    }

    fn behind_node(&mut self, id: NodeId) -> (Kind, Vec<Expr>) {
        let plan = self.model.scopes[0].plan.clone();
        let node = &plan.nodes[id];
        let kind = match *node.op {
            _ if node.payload == Payload::Events => return (Kind::Opaque(node.title()), Vec::new()),
            Op::Recall(Recall { every: Some(step), .. }) => Kind::Held(step),
            Op::Recall(Recall { delay: Time::ZERO, .. }) | Op::Source(Source(Read::Course)) => Kind::Alias,
            Op::Recall(Recall { delay, .. }) => Kind::Delayed(delay),
            _ => Kind::Opaque(node.title()),
        };
        let mut sources: Vec<_> = node.source().into_iter().flat_map(|read| self.read((0, read)).parts).collect();
        if let Kind::Opaque(_) = kind {
            sources.extend(node.inputs.iter().flat_map(|&input| self.node((0, input)).value.parts));
        }
        (kind, sources)
    }

    fn behind_steward(&mut self, id: ActuatorId) -> (Kind, Vec<Expr>) {
        let plan = self.model.scopes[0].plan.clone();
        let sources = plan.stewards[id].writers.iter().flat_map(|&sink| self.node((0, sink)).value.parts);
        (Kind::Opaque(format!("the steward of `{}`", plan.stewards[id].name)), sources.collect())
    }

    fn behind_actuator(&mut self, id: ActuatorId, instances: &mut Instances<'_>, now: Time) -> (Kind, Vec<Expr>) {
        let plan = self.model.scopes[0].plan.clone();
        let (steward, actuator) = (&plan.stewards[id], &plan.stewards[id].actuator);
        let Some((agent, position)) = steward.owner().filter(|_| *actuator.origin() != Origin::Steward) else {
            return self.behind_steward(id);
        };
        let own = &plan.agents[agent];
        match (actuator.origin(), own.abilities().pace) {
            _ if steward.shows_committed() || !steward.writers.is_empty() => {}
            (Origin::Derived(function), _) => {
                let arguments: Vec<_> = plan.followed(id).map(|other| self.read((0, other))).collect();
                let (inputs, outputs) =
                    (arguments.iter().map(|it| it.ty.clone()).collect(), vec![actuator.ty().clone()]);
                let callee = Callee { target: Target::Transformer(function.clone()), inputs, outputs };
                let result = self.model.graph.call(callee, true, arguments.into_iter().flat_map(|it| it.parts));
                return (Kind::Alias, result[0].parts.to_vec());
            }
            (_, pace) => {
                let formulas = guarded(|| Ok(instances.agent(&[agent]).step_formulas())).unwrap_or_default();
                if let Some(delay) = formulas.delay.as_ref().filter(|it| it.output == position) {
                    let kind = if delay.by == Time::ZERO { Kind::Alias } else { Kind::Delayed(delay.by) };
                    return (kind, self.writes((0, own.actuator(delay.input))).value.parts.to_vec());
                }
                if let Pace::Fixed(step, _) = pace
                    && let Some(found) = self.behind_recurrence(agent, position, &formulas, step, now)
                {
                    return found;
                }
            }
        }
        let mut sources = Vec::new();
        for other in own.actuators().filter(|&it| plan.stewards[it].actuator.role() != Role::Output) {
            sources.extend(self.behind_steward(other).1);
            sources.extend(self.offsets.get(&other).into_iter().flat_map(|it| it.parts.clone()));
        }
        (Kind::Opaque(format!("agent `{}`", own.name)), sources)
    }

    /// The formula for the actuator at this `position`, if the agent has one.
    fn behind_recurrence(
        &mut self,
        agent: AgentId,
        position: usize,
        formulas: &StepFormulas,
        step: Period,
        now: Time,
    ) -> Option<(Kind, Vec<Expr>)> {
        let (StepFormulas { recurrence, first_constant, constants, .. }, plan) =
            (formulas, self.model.scopes[0].plan.clone());
        let state = recurrence.states.iter().find(|it| it.0 == position);
        let (_, formula) = state.or(recurrence.outputs.iter().find(|it| it.0 == position))?;
        let variable = |this: &mut Self, index: usize| match index.checked_sub(*first_constant) {
            Some(constant) => this.model.graph.value(&constants[constant]),
            None => match plan.agents[agent].actuator(index) {
                id if plan.stewards[id].actuator.role() == Role::Input => this.writes((0, id)).value,
                id => this.read_alone((0, id)),
            },
        };
        let used: std::collections::HashMap<usize, Symbol> =
            formula.uses().chain([position]).map(|index| (index, variable(self, index))).collect();
        self.enter(0, FormulaSite::Code(agent));
        let (graph, length) = (&mut self.model.graph, if recurrence.is_euler { Time::ZERO } else { step.length() });
        let mut results = formula.in_step(now, length).lower(graph, |_, index| used[&index].clone()).parts.to_vec();
        if state.is_some() && recurrence.is_euler {
            let seconds = graph.value(&Value::Real(step.length().as_secs_f64())).parts[0];
            for (result, &before) in results.iter_mut().zip(&used[&position].parts) {
                let change = graph.binary(Binary::Multiply, seconds, *result);
                *result = graph.binary(Binary::Add, before, change);
            }
        }
        Some((if state.is_some() { Kind::Stored(step) } else { Kind::Held(step) }, results))
    }
}
