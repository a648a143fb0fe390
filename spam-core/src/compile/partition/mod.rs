//! Finding the regions that direct blocks take: agents that step together, joined by links that need no tokens.
//!
//! Which of the other parts form coupled groups depends on the links that are open, so each schedule finds those.

mod bundles;
mod centred;
mod layout;
mod links;

use std::collections::{BTreeMap, HashSet};

use crate::agent::{Inputs, Pace, Role};
use crate::plan::{ActuatorId, AgentId, AgentPlan, BlockId, Check, Dependencies, Plan, Vertex, cut_cycle};
use crate::sorting::SharedSort;
use crate::time::Time;
use links::DirectLinks;

/// Agents of one class can be members of one block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Class {
    /// The length of their fixed step, if they have one.
    step: Option<Time>,
    /// Whether they have output ports. Such an agent can change an output at the start of its step, so its readers must
    /// not be in a batch.
    can_trace: bool,
    /// Whether they are in open loops, and hold their inputs' values from the middle of each step.
    is_centred: bool,
    /// Whether a stop condition depends on them. Those run to the cycle's end, and the others only up to the stop.
    is_before_stop: bool,
}

pub(super) fn find_direct_blocks(plan: &mut Plan) {
    plan.blocks.clear();
    plan.agents.iter_mut().for_each(|agent| agent.block = None);
    plan.nodes.iter_mut().for_each(|node| node.block = None);
    if plan.demands_everything {
        return;
    }
    let mut classes: Vec<_> = plan
        .agents
        .iter()
        .zip(plan.agents_before_stop())
        .map(|(agent, is_before)| class(plan, agent, is_before))
        .collect();
    exclude_uncertain_of_stop(plan, &mut classes);
    if classes.iter().all(Option::is_none) {
        return;
    }
    let mut links = DirectLinks::find(plan, &classes);
    let depths = links.feedthrough_depths(plan);
    classes.iter_mut().zip(&depths).filter(|(_, depth)| depth.is_none()).for_each(|(class, _)| *class = None);
    links.retain(plan, |from, to| classes[from].is_some() && classes[to].is_some());

    let dependencies = Dependencies::ever(plan);
    exclude_mixed_loops(&dependencies, &links, &mut classes);
    links.retain(plan, |from, to| classes[from].is_some() && classes[to].is_some());

    // A block is one vertex of the schedule, so no path may leave it and come back. Each edge that leaves raises the
    // level.
    let is_direct = |vertex| is_direct(plan, &links, &classes, vertex);
    let (mut regions, mut levels) = (BTreeMap::<_, Vec<_>>::new(), vec![0; plan.agents.len()]);
    let mut places = vec![0; plan.agents.len()];
    for (place, vertex) in dependencies.ranked(|from, _| usize::from(matches!(from, Vertex::Agent(_)))) {
        if let Vertex::Agent(agent) = vertex {
            places[agent] = place;
        }
    }
    for (level, vertex) in dependencies.ranked(|from, to| usize::from(is_direct(from) && !is_direct(to))) {
        if let Vertex::Agent(agent) = vertex
            && let Some(class) = classes[agent]
        {
            regions.entry((level, class)).or_default().push(agent);
            levels[agent] = level;
        }
    }
    drop(dependencies);
    links.retain(plan, |from, to| levels[from] == levels[to]);

    let mut is_read = plan.read_by(|node| !links.has_node(node));
    plan.stewards.iter().zip(&mut is_read).for_each(|(steward, is_read)| *is_read |= steward.demand.needs_marks);
    let mut builder = layout::Builder::new(plan, &links, &depths, is_read);
    for (block, mut members) in BlockId::all(regions.len()).zip(regions.into_values()) {
        members.shared_sort_by_key(|&agent| (places[agent], agent));
        let planned = builder.build(plan, block, members);
        plan.blocks.push(planned);
    }
}

/// `None` for an agent that cannot be in a direct block, as when it needs more than its inputs' values at each step's
/// start.
fn class(plan: &Plan, agent: &AgentPlan, is_before_stop: bool) -> Option<Class> {
    let (abilities, clock) = (agent.abilities(), &plan.clock);
    let step = match (abilities.pace, agent.grid(clock)) {
        (_, Some(grid)) if clock.step().is_multiple_of(grid.period) && grid.has_point(clock.start()) => {
            Some(grid.period.length())
        }
        (Pace::Cycle, _) if abilities.inputs == Inputs::Held => None,
        (Pace::Cycle, _) if abilities.inputs == Inputs::Sampled && !abilities.has_input_ports => None,
        _ => return None,
    };
    let is_centred = match agent.open_loop() {
        None => false,
        Some(it) if it.check == Some(Check::Middle) && it.refinement.is_none() && agent.formulas.is_none() => true,
        Some(_) => return None,
    };
    let can_trace = abilities.has_output_ports && agent.formulas.is_none();
    let fits_its_loop = agent
        .solved_by_default()
        .is_none_or(|by_default| abilities.is_sampled(by_default) && abilities.inputs != Inputs::Held && !can_trace);
    let is_plain = |id: ActuatorId| {
        let (steward, actuator) = (&plan.stewards[id], &plan.stewards[id].actuator);
        let is_written_state = actuator.role() == Role::State && !steward.is_plain_track();
        // A feedthrough output's jumps are derived from its inputs' marks, which a direct block does not keep.
        let passes_marks = steward.demand.needs_marks && links::follows_input(plan, id);
        actuator.has_field()
            && !actuator.is_proxy()
            && !(actuator.carries_events() || is_written_state || passes_marks || steward.looping.keeps_previous)
    };
    (fits_its_loop && !agent.has_effects() && !abilities.keeps_pulses && agent.actuators().all(is_plain))
        .then_some(Class { step, can_trace, is_centred, is_before_stop })
}

/// Takes out the agents that a stop condition can depend on, unless it waits for them in every cycle. All of a block's
/// members must run on the same side of the search for the stop.
fn exclude_uncertain_of_stop(plan: &Plan, classes: &mut [Option<Class>]) {
    if !classes.iter().flatten().any(|class| class.is_before_stop) {
        return;
    }
    let (dependencies, _) = cut_cycle(plan.into(), plan.span(0, 0));
    let upstream = dependencies.before_stop();
    for agent in plan.agent_ids() {
        let is_awaited = plan.phases.is_empty() && upstream[dependencies.index(Vertex::Agent(agent)).index()];
        classes[agent].take_if(|class| class.is_before_stop && !is_awaited);
    }
}

/// Takes a loop's agents out of the direct blocks, unless the whole loop can be direct.
fn exclude_mixed_loops(dependencies: &Dependencies<'_>, links: &DirectLinks, classes: &mut [Option<Class>]) {
    let plan = dependencies.plan;
    // A forecast holds its value for a whole cycle. That equals a direct link only at one step per cycle.
    let is_forecast_over_steps = |vertex| match vertex {
        Vertex::Node(id) if !plan.policy_of(id).solves() => {
            let class = plan.nodes[id].source().and_then(|read| classes[plan.stewards[read].agent?]);
            class.and_then(|class| class.step).is_some_and(|step| step != plan.clock.step().length())
        }
        _ => false,
    };
    let vertices = dependencies.graph.node_weights().zip(dependencies.components());
    let looped = vertices.filter_map(|(&vertex, number)| Some((vertex, (*number)?)));
    let mixed: HashSet<_> = looped
        .filter(|&(vertex, _)| !is_direct(plan, links, classes, vertex) || is_forecast_over_steps(vertex))
        .map(|(_, number)| number)
        .collect();
    for agent in plan.agent_ids() {
        if dependencies.component(Vertex::Agent(agent)).is_some_and(|number| mixed.contains(&number)) {
            classes[agent] = None;
        }
    }
}

fn is_direct(plan: &Plan, links: &DirectLinks, classes: &[Option<Class>], vertex: Vertex) -> bool {
    let is_member = |agent: AgentId| classes[agent].is_some();
    match vertex {
        Vertex::Node(id) => links.has_node(id),
        Vertex::Written(id) => links.to(id).is_some(),
        Vertex::Known(id) => plan.stewards[id].agent.is_some_and(is_member),
        Vertex::Agent(id) => is_member(id),
    }
}
