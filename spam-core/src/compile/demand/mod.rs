//! Walking back from each consumer, to find what it needs of each actuator: its value at settled instants, its course, or
//! its course with marks. Nothing else is computed or kept.
//!
//! The courses that nodes and agents read depend on which links are open, so each schedule adds those for itself.

mod aliases;
mod constants;
mod marks;
mod sleep;
mod switches;

use crate::agent::{Form, Origin, Role};
use crate::node::Payload;
use crate::plan::{AgentPlan, Demand, Plan, Positions, StewardPlan};
use crate::storage::Pool;

pub(super) use constants::is_plain;

pub(super) fn find(plan: &mut Plan) {
    plan.stewards.iter_mut().for_each(|steward| steward.demand = Demand::default());
    find_unused(plan);
    find_courses(plan);
    switches::find(plan);
    marks::find(plan);
    constants::find(plan);
    assign_memos(plan);
    sort_positions(plan);
    if !plan.demands_everything {
        aliases::find(plan);
        sleep::find(plan);
    }
}

/// Flags the optional actuators that the graph does not use, so that cycles skip them.
fn find_unused(plan: &mut Plan) {
    let mut is_read = plan.read_by(|_| true);
    plan.recorded.iter().chain(&plan.stops).for_each(|&id| is_read[id] = true);
    // A system computes all that formulas and nested scenes have.
    let is_code = |agent: &AgentPlan| agent.exposed.as_ref().is_some_and(|it| matches!(it.form, Form::Code { .. }));
    let is_optional = |it: &StewardPlan| {
        it.actuator.is_optional()
            && it.agent.map(|agent| &plan.agents[agent]).is_none_or(|agent| agent.system.is_none() || is_code(agent))
    };
    for (steward, is_read) in plan.stewards.iter_mut().zip(is_read).filter(|(it, _)| is_optional(it)) {
        let is_read = is_read || steward.outer.is_read || plan.reads_everything;
        let is_written = steward.is_linked();
        steward.demand.is_unused = match steward.actuator.role() {
            Role::Output => !is_read,
            Role::State => !is_read && !is_written,
            Role::Input => !is_written && is_plain(steward),
        };
        let is_in_system = steward.agent.is_some_and(|agent| plan.agents[agent].system.is_some());
        steward.is_integrated = is_in_system && steward.is_taken();
    }
}

fn find_courses(plan: &mut Plan) {
    let mut needed: Vec<_> = plan.stewards.iter().map(|it| it.outer.is_read || plan.demands_everything).collect();
    let rows = plan.recorded.iter().filter(|_| plan.clock.rows_inside_cycles().is_some());
    rows.chain(&plan.stops).for_each(|&id| needed[id] = true);
    plan.watchable().for_each(|id| needed[id] = true);
    for agent in &plan.agents {
        // These courses size the agent's steps, whether or not a link to them is open.
        agent
            .open_loop()
            .iter()
            .flat_map(|it| it.refined_outputs())
            .for_each(|&position| needed[agent.actuator(position)] = true);
    }
    // The run may end at an instant that these agents have passed.
    for (agent, _) in plan.agents.iter().zip(plan.agents_before_stop()).filter(|&(_, is_before)| is_before) {
        agent.actuators().for_each(|id| needed[id] |= plan.stewards[id].actuator.is_tracked());
    }
    for (steward, needed) in plan.stewards.iter_mut().zip(needed) {
        steward.demand.needs_course = needed && !steward.demand.is_unused;
    }
}

/// Courses are computed point by point, so a course that is read along two paths gets a memo.
fn assign_memos(plan: &mut Plan) {
    let (mut consumers, mut is_read) = (vec![0u32; plan.nodes.len()], vec![false; plan.stewards.len()]);
    for node in &plan.nodes {
        node.inputs.iter().for_each(|&input| consumers[input] += 1);
        [node.source(), node.weight().actuator, node.priority().actuator]
            .into_iter()
            .flatten()
            .for_each(|id| is_read[id] = true);
    }
    let mut slots = 0..;
    for (node, consumers) in plan.nodes.iter_mut().zip(consumers) {
        node.memo = if consumers > 1 && node.payload == Payload::Course { slots.next() } else { None };
    }
    for (steward, is_read) in plan.stewards.iter_mut().zip(is_read) {
        let is_computed = !steward.writers.is_empty() || matches!(steward.actuator.origin(), Origin::Derived(_));
        if (is_read && is_computed) || steward.consults() {
            steward.demand.memo = slots.next();
        }
    }
    plan.memos = slots.start as usize;
}

fn sort_positions(plan: &mut Plan) {
    let mut layouts = Pool::default();
    for agent in &mut plan.agents {
        agent.layout.positions = Positions::of(agent.actuators().map(|id| &plan.stewards[id]));
        layouts.share(&mut agent.layout);
    }
}
