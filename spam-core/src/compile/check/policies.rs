//! Giving each loop its policy, and preparing what that needs.

use std::collections::{HashMap, HashSet};

use crate::graph::{Finding, Severity};
use crate::plan::{ActuatorId, Coupling, Dependencies, NodeId, Plan, Vertex, cut_event_loops, cut_instant};
use crate::sorting::SharedSort;
use crate::steward::{Forecast, Loops};
use crate::time::{Time, Windows};

/// The loops of a cycle in which all links are open.
pub(super) struct Membership {
    /// By node, by actuator and by agent: the number of its loop. Loops that cross each other have one number.
    nodes: Vec<Option<u32>>,
    actuators: Vec<Option<u32>>,
    agents: Vec<Option<u32>>,
    /// The nodes whose reads are part of a loop.
    reads: Vec<NodeId>,
}

impl Membership {
    pub(super) fn of(dependencies: &Dependencies<'_>) -> Self {
        let (plan, number) = (dependencies.plan, |vertex| dependencies.component(vertex));
        Self {
            nodes: plan.node_ids().map(|id| number(Vertex::Node(id))).collect(),
            actuators: plan
                .actuator_ids()
                .map(|id| number(Vertex::Known(id)).or(number(Vertex::Written(id))))
                .collect(),
            agents: plan.agent_ids().map(|id| number(Vertex::Agent(id))).collect(),
            reads: dependencies.in_loops().into_iter().filter(|&id| plan.nodes[id].source().is_some()).collect(),
        }
    }

    /// With the loops of events cut.
    pub(super) fn of_all(plan: &Plan) -> Self {
        Self::of(&cut_event_loops(plan.into(), plan.clock.span()).0)
    }

    pub(super) fn reads(&self) -> &[NodeId] {
        &self.reads
    }

    pub(super) fn has(&self, id: ActuatorId) -> bool {
        self.actuators[id].is_some()
    }
}

/// Gives each node in a loop the policy that a steward names for that.
pub(super) fn name(plan: &mut Plan, loops: &Membership) {
    let named = named_policies(plan, loops);
    for (node, number) in plan.nodes.iter_mut().zip(&loops.nodes) {
        if let Some(&policy) = number.and_then(|number| named.get(&number)) {
            node.looping.policy = Some(policy);
        }
    }
}

pub(super) fn prepare(plan: &mut Plan, loops: &Membership, has_algebraic_loops: bool) {
    let policies: HashMap<_, _> = loops.reads.iter().map(|&id| (loops.nodes[id], plan.policy_of(id))).collect();
    let looped = plan.agents.iter().zip(&loops.agents).filter_map(|(agent, number)| Some((agent, (*number)?)));
    let sampling =
        plan.nodes.iter().zip(&loops.nodes).filter(|(node, _)| node.every().is_some()).filter_map(|it| *it.1);
    let sampled_loops: HashSet<_> =
        looped.filter(|(agent, _)| !agent.has_only_equations()).map(|it| it.1).chain(sampling).collect();
    for (agent, number) in plan.agents.iter_mut().zip(&loops.agents) {
        agent.coupling = match policies.get(number) {
            Some(&policy) if policy.solves() => Coupling::Solved {
                by_default: policy == Loops::Auto,
                only_equations: number.is_some_and(|number| !sampled_loops.contains(&number)),
            },
            _ if number.is_some() => Coupling::Forecast,
            _ => Coupling::None,
        };
    }
    let forecast: Vec<_> = loops.reads.iter().copied().filter(|&id| !plan.policy_of(id).solves()).collect();
    if !forecast.is_empty() {
        prepare_forecasts(plan, &forecast);
    }
    if has_algebraic_loops {
        prepare_previous_values(plan);
    }
}

/// The policies that stewards set, by loop number. If the graph names no policy, a steward's `forecast` implies
/// `Forecast`.
fn named_policies(plan: &mut Plan, loops: &Membership) -> HashMap<u32, Loops> {
    let (mut named, mut implied) = (HashMap::new(), HashMap::new());
    for (steward, number) in plan.stewards.iter().zip(&loops.actuators) {
        let Some(number) = *number else { continue };
        if steward.settings.forecast.is_some() && plan.policy == Loops::Auto {
            implied.insert(number, Loops::Forecast);
        }
        let Some(policy) = steward.settings.loops else { continue };
        let &mut (first_policy, first) = named.entry(number).or_insert((policy, steward));
        if first_policy != policy {
            let message =
                format!("`{}` and `{}` are in loops that cross, and name different policies", first.name, steward.name);
            plan.findings
                .push(Finding::error(message).at(steward.settings_part, "loops").at(first.settings_part, "loops"));
        }
    }
    implied.extend(named.into_iter().map(|(number, (policy, _))| (number, policy)));
    implied
}

/// A policy on an actuator that no loop passes is almost surely a mistake.
pub(super) fn warn_of_idle(plan: &mut Plan, is_in_loop: impl Fn(ActuatorId) -> bool) {
    let named: Vec<_> = plan.actuator_ids().filter(|&id| plan.stewards[id].settings.loops.is_some()).collect();
    if named.is_empty() {
        return;
    }
    // The policy also decides what a delay gives before the start.
    let is_delayed = plan.read_by(|node| plan.nodes[node].delay() > Time::ZERO);
    for id in named.into_iter().filter(|&id| !is_in_loop(id) && !is_delayed[id]) {
        let steward = &plan.stewards[id];
        let message = format!("`{}` is in no loop, so its policy has no effect", steward.name);
        plan.findings.push(Finding::new(Severity::Warning, message).at(steward.settings_part, "loops"));
    }
}

/// Gives each of these `reads` its forecast, and each steward the history for that.
fn prepare_forecasts(plan: &mut Plan, reads: &[NodeId]) {
    let requests = forecasts_of_sinks(plan);
    for &id in reads {
        let (node, read) = (&plan.nodes[id], plan.nodes[id].read());
        let steward = &mut plan.stewards[read];
        let request = requests[id].clone().filter(|_| steward.actuator.ty().is_continuous());
        if let Some(chosen) = steward.settings.forecast.clone().or(request).filter(|it| *it != Forecast::Hold) {
            steward.looping.history = steward.looping.history.max(chosen.depth());
            steward.looping.windows = Windows::union([&steward.looping.windows, &node.windows]);
            plan.nodes[id].looping.forecast = chosen;
        }
    }
}

/// Makes each steward keep its previous value if an algebraic loop is cut at a read of it.
fn prepare_previous_values(plan: &mut Plan) {
    let cut = cut_instant((&*plan).into(), plan.clock.span()).1;
    for id in plan.node_ids().filter(|&id| cut[id]) {
        let looping = &mut *plan.stewards[plan.nodes[id].read()].looping;
        looping.keeps_previous = true;
        looping.windows = Windows::union([&looping.windows, &plan.nodes[id].windows]);
    }
    // A feedthrough output's declared value is a poor first guess, so use that of the input which it feeds.
    for sink in plan.nodes.iter().rev().filter(|node| node.is_sink() && !node.is_broken && cut[node.inputs[0]]) {
        let steward = &mut plan.stewards[plan.nodes[sink.inputs[0]].read()];
        if !steward.actuator.follows().is_empty() {
            steward.looping.first_guess = sink.actuator;
        }
    }
}

/// By node: the forecast that is set on an actuator which it feeds. Of several, the one with the longest history wins.
fn forecasts_of_sinks(plan: &Plan) -> Vec<Option<Forecast>> {
    let mut requests = vec![None; plan.nodes.len()];
    let mut requesting: Vec<_> = plan.stewards.iter().filter(|steward| steward.settings.forecast.is_some()).collect();
    requesting.shared_sort_by_key(|steward| std::cmp::Reverse(steward.settings.forecast.as_ref().map(Forecast::depth)));
    for steward in requesting {
        let mut unvisited = steward.writers.clone();
        while let Some(node) = unvisited.pop() {
            if requests[node].is_none() {
                requests[node].clone_from(&steward.settings.forecast);
                unvisited.extend_from_slice(&plan.nodes[node].inputs);
            }
        }
    }
    requests
}
