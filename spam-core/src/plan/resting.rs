//! What may have nothing to do for a while. Whether it has is known only in the run.

use super::{ActuatorId, AgentId, AgentPlan, Concern, NodeId, Plan, Rota, Steward, Work};
use crate::agent::Origin;
use crate::graph::Op;
use crate::time::Windows;

/// An agent whose step is shorter than this many cycles would be woken as soon as it rests.
const SHORTEST_DOZE: i64 = 4;

/// A steward with more writers keeps a list of those that are open.
const CROWD: usize = 8;

/// As one of a steward's writers.
impl Work for NodeId {
    fn concern(self, _: &Plan) -> Option<Concern> {
        Some(Concern::Node(self))
    }
}

pub(super) fn find(plan: &mut Plan) {
    let long = plan.clock.step().length() * SHORTEST_DOZE;
    for id in AgentId::all(plan.agents.len()) {
        if plan.agents[id].grid(&plan.clock).is_some_and(|grid| grid.period.length() >= long) {
            plan.edit_agent(id, |layout| layout.dozes = true);
        }
    }
    for id in ActuatorId::all(plan.stewards.len()) {
        let writers = &plan.stewards[id].writers;
        if writers.len() > CROWD && writers.iter().any(|&sink| plan.can_close(sink)) {
            plan.crowds.push(Rota::new(plan, writers.iter().copied()));
            plan.stewards[id].crowd = Some(plan.crowds.len() - 1);
        }
    }
    find_gated_reads(plan);
    find_lazy(plan);
}

fn find_gated_reads(plan: &mut Plan) {
    let (is_wire, mut reads) = (plan.wire_nodes(|wire, _| wire.has_track), Vec::new());
    let mut is_always_read = plan.read_by(|node| !is_wire[node] && !plan.can_close(node));
    for (id, node) in NodeId::all(plan.nodes.len()).zip(&plan.nodes) {
        node.weight.actuator.iter().chain(&node.priority.actuator).for_each(|&knob| is_always_read[knob] = true);
        reads.extend(node.tap().filter(|&read| !is_always_read[read]).map(|read| (read, id)));
    }
    reads.retain(|&(read, _)| !is_always_read[read] && !plan.stewards[read].actuator.events);
    reads.sort_unstable();
    for reads in reads.chunk_by(|a, b| a.0 == b.0) {
        let gated = reads.iter().filter(|&&(_, node)| !is_wire[node]);
        let (windows, is_wired) =
            (gated.map(|&(_, node)| &plan.nodes[node].windows), reads.iter().any(|it| is_wire[it.1]));
        let windows = Windows::union(windows);
        plan.edit_steward(reads[0].0, |it| (it.gated_reads, it.is_wired) = (Some(windows), is_wired));
    }
}

/// A function of other actuators is lazy if nothing reads it, and a curve if nothing does so in every cycle.
fn find_lazy(plan: &mut Plan) {
    let is_seldom = plan.wire_nodes(|_, agent| plan.agents[agent].dozes);
    let (is_read, mut is_busy) =
        (plan.read_by(|_| true), plan.read_by(|node| !is_seldom[node] && !plan.can_close(node)));
    plan.recorded.iter().chain(&plan.stops).for_each(|&id| is_busy[id] = true);
    for id in ActuatorId::all(plan.stewards.len()).filter(|&id| !is_busy[id]) {
        let origin = &plan.stewards[id].actuator.origin;
        if matches!(origin, Origin::Curve(_)) || (matches!(origin, Origin::Derived(_)) && !is_read[id]) {
            plan.edit_steward(id, |duties| duties.is_lazy = true);
        }
    }
}

impl Plan {
    pub(crate) fn may_rest(&self, concern: Concern) -> bool {
        match concern {
            Concern::Node(id) => self.can_close(id),
            Concern::Writes(id) => {
                let steward = &self.stewards[id];
                let can_be_unwritten = steward.writers.iter().all(|&sink| self.can_close(sink));
                let is_looked_at = steward.is_loaded_input() && self.is_busy(steward, |agent| agent.abilities.looks);
                (can_be_unwritten || steward.wire.is_some()) && !is_looked_at && !steward.actuator.is_proxy
            }
            Concern::Value(id) => {
                let steward = &self.stewards[id];
                let can_stand = match steward.actuator.origin {
                    Origin::Steward => true,
                    // An agent with effects may send events in any commit.
                    Origin::Track => !self.is_busy(steward, |_| true) && !self.sends_at_commits(steward),
                    Origin::Curve(_) | Origin::Derived(_) => steward.is_lazy,
                };
                can_stand && self.may_rest(Concern::Writes(id))
            }
            Concern::Course(id) => self.stewards[id].gated_reads.is_some() || self.may_rest(Concern::Value(id)),
            Concern::Steps(id) | Concern::Arrival(id) => self.agents[id].dozes,
        }
    }

    /// Whether a node is known to be closed at some time of the run, and has no work then.
    fn can_close(&self, id: NodeId) -> bool {
        let node = &self.nodes[id];
        node.feedback.is_none() && !matches!(node.op, Op::Recall { .. }) && !node.windows.cover(self.clock.span())
    }

    /// Whether a steward's agent is of some kind, and steps too often to rest.
    fn is_busy(&self, steward: &Steward, is_of_kind: impl Fn(&AgentPlan) -> bool) -> bool {
        steward
            .agent
            .map(|id| &self.agents[id])
            .is_some_and(|agent| agent.advances() && !agent.dozes && is_of_kind(agent))
    }

    fn sends_at_commits(&self, steward: &Steward) -> bool {
        steward.actuator.events && steward.agent.is_some_and(|id| self.agents[id].has_effects())
    }
}
