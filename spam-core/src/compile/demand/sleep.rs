//! Finding what may sleep. Whether it does is decided at run time.

use crate::agent::Origin;
use crate::plan::Plan;
use crate::sorting::SharedSort;
use crate::time::Windows;

/// An agent whose step is shorter than this many cycles would be woken as soon as it sleeps.
const SHORTEST_SLEEP: i64 = 4;
/// A steward with more writers keeps a list of those that are open.
const MANY_WRITERS: usize = 8;

pub(super) fn find(plan: &mut Plan) {
    let long = plan.clock.step().length() * SHORTEST_SLEEP;
    for agent in &mut plan.agents {
        // Both of these look at their inputs in each cycle of a step.
        agent.sleeps = !(agent.abilities().keeps_pulses || agent.measures_held_inputs())
            && agent.grid(&plan.clock).is_some_and(|grid| grid.period.length() >= long);
    }
    plan.many_writers.clear();
    for id in plan.actuator_ids() {
        let writers = &plan.stewards[id].writers;
        if writers.len() > MANY_WRITERS && writers.iter().any(|&sink| plan.can_close(sink)) {
            plan.stewards[id].demand.writer_list = Some(plan.many_writers.len() as u32);
            plan.many_writers.push(id);
        }
    }
    find_gated_reads(plan);
    find_lazy(plan);
}

fn find_gated_reads(plan: &mut Plan) {
    let is_alias = plan.alias_nodes(|alias, _| alias.has_track);
    let mut is_always_read = plan.read_by(|node| !is_alias[node] && !plan.can_close(node));
    let attributes = plan.nodes.iter().flat_map(|node| [node.weight().actuator, node.priority().actuator]);
    attributes.flatten().for_each(|attribute| is_always_read[attribute] = true);
    let mut reads: Vec<_> = plan.node_ids().filter_map(|id| Some((plan.nodes[id].source()?, id))).collect();
    reads.retain(|&(read, _)| !is_always_read[read] && !plan.stewards[read].actuator.carries_events());
    reads.shared_sort();
    for reads in reads.chunk_by(|a, b| a.0 == b.0) {
        let gated = reads.iter().filter(|&&(_, node)| !is_alias[node]).map(|&(_, node)| &plan.nodes[node].windows);
        let demand = &mut plan.stewards[reads[0].0].demand;
        (demand.gated_reads, demand.is_aliased) = (Some(Windows::union(gated)), reads.iter().any(|it| is_alias[it.1]));
    }
}

/// Marks as lazy each derived actuator that nothing reads, and each curve that nothing reads in every cycle.
fn find_lazy(plan: &mut Plan) {
    let is_seldom = plan.alias_nodes(|_, agent| agent.sleeps);
    let (is_read, mut is_busy) =
        (plan.read_by(|_| true), plan.read_by(|node| !is_seldom[node] && !plan.can_close(node)));
    plan.recorded.iter().for_each(|&id| is_busy[id] = true);
    for (id, steward) in plan.actuator_ids().zip(&mut plan.stewards).filter(|&(id, _)| !is_busy[id]) {
        steward.demand.is_lazy = match steward.actuator.origin() {
            Origin::Curve(_) => true,
            Origin::Derived(_) => !is_read[id] && !steward.demand.needs_marks,
            Origin::Steward | Origin::Track => false,
        };
    }
}
