//! Naming whatever depends on the length of the cycle, loops aside.

use std::collections::HashSet;

use crate::agent::{Inputs, Pace};
use crate::graph::{Finding, Severity};
use crate::names::list;
use crate::node::{Op, Payload, Read, Source, Transform};
use crate::plan::{ActuatorId, AgentId, Dependencies, NodePlan, Plan, Vertex, delayed_sinks};
use crate::steward::Deliver;

/// Past this many, agents that step with the cycle share one note.
const NOTED: usize = 100;

pub(crate) fn note_cycle_length(plan: &mut Plan) {
    let mut is_read = vec![false; plan.stewards.len()];
    plan.nodes.iter().filter_map(NodePlan::source).for_each(|id| is_read[id] = true);
    let note = |cause: String| Finding::new(Severity::Note, format_args!("depends on the cycle's length: {cause}"));
    let mut notes = Vec::new();

    let mut stepping = plan.agents.iter().filter(|agent| {
        agent.abilities().pace == Pace::Cycle
            && !agent.controls_its_steps()
            && agent.solved_by_default().is_none_or(|it| agent.abilities().is_sampled(it))
    });
    for agent in stepping.by_ref().take(NOTED) {
        let verb = if agent.abilities().inputs == Inputs::Interpolated { "interpolates" } else { "holds" };
        let cause = format!("agent `{}` steps with the cycle, and {verb} its inputs over each step", agent.name);
        notes.push(note(cause).at(agent.part, ""));
    }
    let rest = list(stepping.map(|agent| agent.name.as_str()));
    notes.extend((!rest.is_empty()).then(|| note(format!("the agents {rest} step with the cycle too"))));
    for (id, steward) in ActuatorId::all(plan.stewards.len()).zip(&plan.stewards) {
        let owner = steward.owner().map(|(agent, _)| &plan.agents[agent]);
        let is_delivered =
            !steward.writers.is_empty() && steward.actuator.is_loaded() && owner.is_some_and(|agent| agent.advances());
        let cause = match steward.settings.deliver {
            _ if is_read[id] && steward.shows_committed() => "is read as it was at the cycle's start",
            _ if is_delivered && steward.actuator.is_delayed() && !steward.actuator.carries_events() => {
                "is delivered as it was at the cycle's start"
            }
            Deliver::Last if is_delivered => "gets only the last write of each cycle",
            _ => continue,
        };
        notes.push(
            note(format!("`{}` {cause}", steward.name)).at(steward.settings_part.or(owner.map(|agent| agent.part)), ""),
        );
    }
    // A formula's switches are located. Those of other code can only be looked for.
    let switches = |node: &NodePlan| matches!(&*node.op, Op::Transform(Transform(f)) if node.payload == Payload::Course && node.formula().is_none() && f.switches());
    let feeds_solver = if plan.nodes.iter().any(switches) { feeding_solvers(plan) } else { Vec::new() };
    for ((index, node), late) in plan.nodes.iter().enumerate().zip(delayed_sinks(plan)) {
        let cause = match &*node.op {
            _ if late => "delivers its events in the next cycle",
            Op::Source(Source(Read::Start)) if node.payload == Payload::Held => {
                "reads the start of each interval, and every cycle starts one"
            }
            Op::Transform(Transform(f)) if f.reads_length() || (f.reads_time() && node.payload == Payload::Held) => {
                "uses its interval, which the cycle cuts"
            }
            Op::While | Op::OnChange | Op::Since
                if plan.nodes[node.inputs[node.inputs.len() - 1]].is_unforeseen(plan) =>
            {
                "looks at its condition only a few times in a cycle, so it can miss one that holds briefly"
            }
            _ if switches(node) && feeds_solver[index] => {
                "can switch with no mark, so a solver may step over a short pulse"
            }
            Op::LastOf => "passes the last piece of an interval, which the cycle cuts",
            _ => continue,
        };
        notes.push(note(format!("{} {cause}", node.title())).at(node.part, ""));
    }
    plan.findings.extend(notes);
}

/// By node: whether an agent with a variable step depends on it.
fn feeding_solvers(plan: &Plan) -> Vec<bool> {
    let solvers =
        AgentId::all(plan.agents.len()).filter(|&agent| plan.agents[agent].abilities().pace == Pace::Variable);
    Dependencies::ever(plan).upstream(solvers.map(Vertex::Agent))
}

impl NodePlan {
    /// Whether it is a course that a transformer other than a formula computes.
    fn is_unforeseen(&self, plan: &Plan) -> bool {
        let (mut unvisited, mut seen) = (vec![self], HashSet::new());
        while let Some(node) = unvisited.pop() {
            match &*node.op {
                _ if node.payload != Payload::Course => {}
                Op::Transform(Transform(f)) if f.is_monotonic() => {}
                Op::Transform(_) if node.formula().is_none() && !node.ty.is_continuous() => return true,
                Op::Since | Op::While => {}
                _ => unvisited
                    .extend(node.inputs.iter().filter(|&&input| seen.insert(input)).map(|&input| &plan.nodes[input])),
            }
        }
        false
    }
}
