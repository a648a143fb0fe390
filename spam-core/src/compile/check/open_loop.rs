//! Finding the agents in no loop whose steps need error control all the same, as an FMU's do.
//!
//! Over one step, such an agent only approximates an input that moves, and its own outputs are only interpolated.

use std::collections::HashSet;

use crate::agent::{Inputs, Origin, Pace};
use crate::node::{Op, Payload, Transform};
use crate::plan::{ActuatorId, AgentPlan, Check, Coupling, Method, NodeId, OpenLoop, Plan, Refinement};
use crate::steward::Loops;
use crate::time::Time;

/// The tolerance of an agent with a fixed step, which names none.
const TOLERANCE: f64 = 1e-4;

pub(super) fn find(plan: &mut Plan) {
    let candidates: Vec<_> = plan.agent_ids().filter(|&id| is_approximate(&plan.agents[id])).collect();
    if plan.policy != Loops::Auto || candidates.is_empty() {
        return;
    }
    let is_read = upstream(plan, read_inside_cycles(plan));
    let is_in_rows =
        upstream(plan, plan.recorded.iter().copied().filter(|_| plan.clock.rows_inside_cycles().is_some()).collect());
    for id in candidates {
        let agent = &plan.agents[id];
        let read = interpolated_outputs(plan, agent, &|id| is_read[id]);
        let outputs = interpolated_outputs(plan, agent, &|id| is_read[id] || is_in_rows[id]);
        if let Some(open_loop) = open_loop(plan, agent, read, outputs) {
            plan.agents[id].coupling = Coupling::OpenLoop(Box::new(open_loop));
        }
    }
}

/// The positions of those wanted outputs that go in a straight line over each step.
fn interpolated_outputs(plan: &Plan, agent: &AgentPlan, is_wanted: &dyn Fn(ActuatorId) -> bool) -> Vec<usize> {
    let stewards = agent.actuators().filter(|&id| is_wanted(id)).map(|id| &plan.stewards[id]);
    let outputs =
        stewards.filter(|it| it.actuator.is_tracked() && it.actuator.is_continuous() && !it.shows_committed());
    outputs.map(|steward| steward.position as usize).collect()
}

/// `None` if the agent's steps cause no error. Of its interpolated `outputs`, some are `read` and the others only recorded.
fn open_loop(plan: &Plan, agent: &AgentPlan, read: Vec<usize>, outputs: Vec<usize>) -> Option<OpenLoop> {
    let (abilities, cycle) = (agent.abilities(), plan.clock.step().length().as_secs_f64());
    let has_moving_input = || course_inputs(plan, agent).any(|input| moves_inside_cycles(plan, input));
    // Recording changes no bit of a run. So an error that does not affect the run is only measured.
    let affects_run = !read.is_empty() || (!abilities.is_memoryless && has_moving_input());
    let check = (affects_run && !abilities.is_sampled_by_default()).then(|| Check::of_member(abilities, true));
    let finest_step = abilities.finest_output_step.max(Method::finest_output_step(&plan.clock));
    let longest_step = abilities.recommended_step.map_or(f64::MAX, |it| it.max(finest_step));
    let is_refinable = check.is_some() && !read.is_empty() && finest_step < cycle * (1.0 - 1e-9);
    (affects_run || !outputs.is_empty()).then(|| OpenLoop {
        check,
        tolerance: abilities.loop_tolerance.unwrap_or(TOLERANCE).max(Method::DEFAULT_TOLERANCE),
        // With no state, and no error control, only its recorded rows show that it holds its first inputs.
        measures_held_inputs: if affects_run { abilities.is_sampled_by_default() } else { has_moving_input() },
        outputs,
        refinement: is_refinable.then_some(Refinement { outputs: read, finest_step, longest_step }),
    })
}

/// Whether an agent in no loop stands for a continuous model that its steps only approximate.
fn is_approximate(agent: &AgentPlan) -> bool {
    let abilities = agent.abilities();
    let approximates = match abilities.pace {
        Pace::Cycle => abilities.inputs != Inputs::Sampled && abilities.loop_tolerance.is_some(),
        Pace::Fixed(..) => abilities.inputs == Inputs::Held,
        _ => false,
    };
    approximates && agent.system.is_none() && matches!(agent.coupling, Coupling::None)
}

/// The inputs that take a course. A held input, like an FMU's parameter, is left out, since the model itself samples it.
fn course_inputs<'a>(plan: &'a Plan, agent: &AgentPlan) -> impl Iterator<Item = ActuatorId> + use<'a> {
    agent.actuators().filter(|&id| {
        let actuator = &plan.stewards[id].actuator;
        actuator.takes_course() && !actuator.is_delayed() && !actuator.is_held()
    })
}

/// The actuators that an agent, a node or a stop condition reads between the ends of a cycle.
fn read_inside_cycles(plan: &Plan) -> Vec<ActuatorId> {
    let reads_inside = |agent: &&AgentPlan| match agent.grid(&plan.clock) {
        Some(grid) => !(grid.period.is_multiple_of(plan.clock.step()) && grid.has_point(plan.clock.start())),
        None => agent.advances() && !agent.abilities().is_sampled_by_default(),
    };
    let readers = plan.agents.iter().filter(|agent| !agent.abilities().is_memoryless).filter(reads_inside);
    let nodes = plan.node_ids().filter(|&id| looks_inside_cycles(plan, id));
    let sources = nodes.flat_map(|id| plan.feeders(id).chain([id])).filter_map(|id| plan.nodes[id].source());
    readers.flat_map(|agent| course_inputs(plan, agent)).chain(sources).chain(plan.stops.iter().copied()).collect()
}

/// Whether what a node gives at a cycle's end can depend on what it got inside that cycle or an earlier one.
fn looks_inside_cycles(plan: &Plan, id: NodeId) -> bool {
    let (node, cycle) = (&plan.nodes[id], plan.clock.step());
    let is_on_edge = |time: Time| plan.clock.grid(cycle).has_point(time);
    match *node.op {
        Op::Recall(_) => {
            !(is_on_edge(plan.clock.start() + node.delay()) && node.every().is_none_or(|it| it.is_multiple_of(cycle)))
        }
        Op::While | Op::OnChange | Op::Since | Op::SplitterBy => true,
        Op::Sink => {
            let mut closings =
                node.windows.iter().map(|window| window.end()).filter(|&end| end < plan.clock.span().end());
            !node.is_instantaneous || !closings.all(is_on_edge)
        }
        _ => false,
    }
}

/// By actuator: whether it is in `unvisited`, or feeds an actuator that is.
fn upstream(plan: &Plan, mut unvisited: Vec<ActuatorId>) -> Vec<bool> {
    let mut is_read = vec![false; plan.stewards.len()];
    while let Some(id) = unvisited.pop() {
        if is_read[id] {
            continue;
        }
        is_read[id] = true;
        let feeders = plan.stewards[id].writers.iter().flat_map(|&sink| plan.feeders(sink));
        unvisited.extend(feeders.filter_map(|node| plan.nodes[node].source()));
        if !plan.owner(id).is_some_and(|agent| agent.advances() && agent.abilities().is_sampled_by_default()) {
            unvisited.extend(plan.followed(id));
        }
    }
    is_read
}

/// Whether an input can change between two of its jumps.
fn moves_inside_cycles(plan: &Plan, input: ActuatorId) -> bool {
    let mut unvisited: Vec<NodeId> = plan.stewards[input].writers.to_vec();
    let mut seen = HashSet::new();
    while let Some(id) = unvisited.pop() {
        let node = &plan.nodes[id];
        if node.is_broken || node.payload != Payload::Course || node.every().is_some() || !seen.insert(id) {
            continue;
        }
        if matches!(&*node.op, Op::Transform(Transform(f)) if f.reads_time()) {
            return true;
        }
        unvisited.extend_from_slice(&node.inputs);
        let Some(source) = node.source() else { continue };
        let steward = &plan.stewards[source];
        let is_solved = plan.owner(source).is_some_and(|agent| agent.abilities().pace == Pace::Variable);
        match steward.actuator.origin() {
            _ if steward.shows_committed() => {}
            Origin::Curve(_) => return true,
            Origin::Track | Origin::Derived(_) if is_solved || steward.actuator.is_continuous() => return true,
            _ => unvisited.extend_from_slice(&steward.writers),
        }
    }
    false
}
