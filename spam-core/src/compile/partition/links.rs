//! The links that a direct block can run with no nodes and no stewards.

use smallvec::SmallVec;

use super::Class;
use crate::compile::demand::is_plain;
use crate::node::{Op, Read, Source};
use crate::plan::{ActuatorId, AgentId, NodeId, Plan};
use crate::sorting::SharedSort;
use crate::steward::Deliver;
use crate::transformer::Transformer;
use crate::value::Type;

/// A link that is always open, from an output to an input that nothing else writes or reads.
pub(super) struct DirectLink {
    pub(super) from: ActuatorId,
    /// Its source, its conversion and its map if it has those, and its sink.
    pub(super) nodes: SmallVec<[NodeId; 4]>,
}

pub(super) struct DirectLinks {
    /// By the input that it writes.
    links: Vec<Option<DirectLink>>,
    /// By node.
    is_direct: Vec<bool>,
}

impl DirectLinks {
    /// Finds the direct links between agents of one class.
    pub(super) fn find(plan: &Plan, classes: &[Option<Class>]) -> Self {
        let is_read = plan.read_by(|_| true);
        let class = |id: ActuatorId| classes[plan.stewards[id].agent?];
        let link = |id| {
            class(id)
                .filter(|_| !is_read[id])
                .filter(|own| !own.is_centred || copies_simple_course(plan, id))
                .and_then(|own| link_to(plan, id).filter(|it| class(it.from) == Some(own)))
        };
        let mut this =
            Self { links: plan.actuator_ids().map(link).collect(), is_direct: vec![false; plan.nodes.len()] };
        this.links.iter().flatten().flat_map(|link| &link.nodes).for_each(|&node| this.is_direct[node] = true);
        this
    }

    pub(super) fn to(&self, input: ActuatorId) -> Option<&DirectLink> {
        self.links[input].as_ref()
    }

    pub(super) fn has_node(&self, node: NodeId) -> bool {
        self.is_direct[node]
    }

    /// `keep` gets the agents at a link's two ends.
    pub(super) fn retain(&mut self, plan: &Plan, keep: impl Fn(AgentId, AgentId) -> bool) {
        for (id, link) in plan.actuator_ids().zip(&mut self.links) {
            let dropped = link.take_if(|link| !keep(owner(plan, link.from), owner(plan, id)));
            dropped.into_iter().flat_map(|link| link.nodes).for_each(|node| self.is_direct[node] = false);
        }
    }

    /// By agent: the length of the longest chain of direct feedthrough into it. `None` in or downstream of an algebraic
    /// loop.
    pub(super) fn feedthrough_depths(&self, plan: &Plan) -> Vec<Option<u32>> {
        let (mut waiting, mut edges) = (vec![0u32; plan.agents.len()], Vec::new());
        for (id, link) in plan.actuator_ids().zip(&self.links) {
            if let Some(link) = link.as_ref().filter(|link| follows_input(plan, link.from)) {
                edges.push((owner(plan, link.from), owner(plan, id)));
                waiting[owner(plan, id)] += 1;
            }
        }
        edges.shared_sort();
        let mut depths = vec![0; plan.agents.len()];
        let mut ready: Vec<_> = plan.agent_ids().filter(|&agent| waiting[agent] == 0).collect();
        while let Some(agent) = ready.pop() {
            let own = &edges[edges.partition_point(|&(from, _)| from < agent)..];
            for &(_, next) in own.iter().take_while(|&&(from, _)| from == agent) {
                depths[next] = depths[next].max(depths[agent] + 1);
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then_some(next));
            }
        }
        depths.into_iter().zip(waiting).map(|(depth, waiting)| (waiting == 0).then_some(depth)).collect()
    }
}

pub(super) fn owner(plan: &Plan, id: ActuatorId) -> AgentId {
    plan.stewards[id].agent.expect("a direct link joins agents")
}

/// Whether an output has direct feedthrough from an input, and not only from states.
pub(super) fn follows_input(plan: &Plan, id: ActuatorId) -> bool {
    plan.followed(id).any(|followed| plan.stewards[followed].is_loaded_input())
}

/// Whether an input is a copy of an output that is held over each step, or is a real that goes in a straight line.
fn copies_simple_course(plan: &Plan, input: ActuatorId) -> bool {
    let source = plan.stewards[input].demand.alias.filter(|alias| alias.has_track).map(|it| &plan.stewards[it.from]);
    source.is_some_and(|source| !source.actuator.is_continuous() || *source.actuator.ty() == Type::Real)
}

fn link_to(plan: &Plan, id: ActuatorId) -> Option<DirectLink> {
    let input = &plan.stewards[id];
    let [sink] = input.writers[..] else { return None };
    let is_only_delivered =
        input.actuator.is_loaded() && input.settings.deliver == Deliver::All && !input.demand.needs_marks;
    if !(is_plain(input) && is_only_delivered && plan.nodes[sink].in_link && plan.nodes[sink].is_instantaneous) {
        return None;
    }
    let upstream = |&node: &NodeId| plan.nodes[node].inputs.first().copied().filter(|&next| plan.nodes[next].in_link);
    let mut nodes: SmallVec<[_; 4]> = std::iter::successors(Some(sink), upstream).collect();
    nodes.reverse();
    let [first, ref maps @ .., _] = nodes[..] else { return None };
    let is_mapped = matches!(*plan.nodes[first].op, Op::Source(Source(Read::Course)))
        && maps.iter().all(|&node| matches!(*plan.nodes[node].op, Op::Transform(_)));
    let from = plan.nodes[first].source().filter(|_| is_mapped)?;
    let source = &plan.stewards[from];
    // A switch inside a cycle ends the step of an agent that has no grid.
    let varies = source.actuator.is_continuous()
        || maps.iter().filter_map(|&node| plan.nodes[node].formula()).any(Transformer::reads_time);
    let is_cut = varies
        && plan.owner(id)?.grid(&plan.clock).is_none()
        && maps.iter().any(|&node| plan.nodes[node].locates_switches);
    (!is_cut && source.is_plain_track() && !source.shows_committed() && source.looping.history == 0)
        .then_some(DirectLink { from, nodes })
}
