//! Finding loops and naming them.

use std::collections::{BTreeSet, HashMap};

use super::policies::{self, Membership};
use super::systems;
use crate::agent::{Inputs, Pace};
use crate::graph::{Finding, Severity};
use crate::names::list;
use crate::node::Payload;
use crate::plan::{
    ActuatorId, AgentId, AgentPlan, Dependencies, LoopPath, LoopPlan, Method, Plan, Vertex, delayed_sinks,
    has_apparent_loop, reads_late,
};
use crate::sorting::SharedSort;
use crate::steward::Loops;
use crate::time::Time;

/// With more openings and closings than this in its loops, a graph is ordered as if all were open.
const PHASES: usize = 64;
/// Intersecting loops can be exponentially many, so only this many of each group are listed.
const NAMED_PER_GROUP: usize = 32;

pub(super) fn find(plan: &mut Plan) {
    if let Some(finding) = attribute_circle(plan) {
        return plan.findings.push(finding);
    }
    let (run, delayed) = (plan.clock.span(), delayed_sinks(plan));
    let in_cycle = Dependencies::in_cycle(&*plan, run, run, &delayed);
    let at_instant = Dependencies::at_instant(&*plan, run, &vec![false; plan.nodes.len()]);
    let looped = |all_open: &Dependencies<'_>| -> Vec<_> {
        plan.node_ids().filter(|id| all_open.components()[id.index()].is_some()).collect()
    };
    let (looped, algebraic) = (looped(&in_cycle), looped(&at_instant));
    let windows = looped.iter().chain(&algebraic).flat_map(|&id| plan.nodes[id].windows.iter());
    let edges: BTreeSet<_> = windows
        .flat_map(|window| [window.start(), window.end()])
        .filter(|&edge| run.start() < edge && edge < run.end())
        .collect();
    let has_events = looped.iter().any(|&id| plan.nodes[id].payload == Payload::Events);
    let mut membership = if has_events { Membership::of_all(plan) } else { Membership::of(&in_cycle) };
    drop((in_cycle, at_instant));
    policies::warn_of_idle(plan, |id| membership.has(id));
    if edges.len() <= PHASES {
        plan.phases = edges.into_iter().collect();
    }
    policies::name(plan, &membership);
    // A graph with an error may have nodes with no types.
    let is_sound = plan.findings.iter().all(|finding| finding.severity() != Severity::Error)
        && !plan.nodes.iter().any(|it| it.is_broken);
    systems::find_inlined(plan, membership.reads());
    let groups = if is_sound { systems::group(plan) } else { Vec::new() };
    if looped.is_empty() && algebraic.is_empty() {
        return systems::install(plan, groups);
    }

    let report = LoopReporter::of(plan, &delayed, !algebraic.is_empty(), &groups);
    plan.loops = report.loops;
    plan.findings.extend(report.findings);
    // The loops inside a system are no concern of the schedule.
    if !groups.is_empty() {
        systems::install(plan, groups);
        membership = Membership::of_all(plan);
    }
    policies::prepare(plan, &membership, !algebraic.is_empty());
}

/// Weights that are resolved by each other form a loop with no read in it, which no forecast can cut.
fn attribute_circle(plan: &Plan) -> Option<Finding> {
    plan.stewards.iter().find(|steward| steward.owner().is_none() && steward.settings.resolve.is_some())?;
    let dependencies = Dependencies::among_attributes(plan);
    let in_circle = |&id: &ActuatorId| dependencies.component(Vertex::Known(id)).is_some();
    let circle: Vec<_> = ActuatorId::all(plan.stewards.len()).filter(in_circle).map(|id| &plan.stewards[id]).collect();
    let message = format!("resolving {} needs its own result", list(circle.iter().map(|steward| &*steward.name)));
    Some(Finding::error(message).at(circle.first()?.settings_part, "resolve"))
}

struct LoopReporter {
    /// The number of each agent's system.
    systems: HashMap<AgentId, usize>,
    /// The agents whose part in a loop has been checked.
    checked: BTreeSet<AgentId>,
    /// By node: whether a loop through this source has been named.
    is_named: Vec<bool>,
    loops: Vec<LoopPlan>,
    findings: Vec<Finding>,
}

impl LoopReporter {
    /// Goes through the phases that the run reaches, and the cycles that straddle two.
    fn of(plan: &Plan, delayed: &[bool], has_algebraic_loops: bool, systems: &[Vec<AgentId>]) -> Self {
        let mut this = Self {
            systems: systems
                .iter()
                .zip(0..)
                .flat_map(|(members, number)| members.iter().map(move |&member| (member, number)))
                .collect(),
            checked: BTreeSet::new(),
            is_named: vec![false; plan.nodes.len()],
            loops: Vec::new(),
            findings: Vec::new(),
        };
        let reached = &plan.phases[..plan.phases.partition_point(|&edge| edge < plan.clock.run().end())];
        let late: Vec<_> = plan.node_ids().map(|node| reads_late(plan, node)).collect();
        for phase in (0..=reached.len()).filter(|_| has_algebraic_loops) {
            this.add(&Dependencies::at_instant(plan, plan.span(phase, phase), &late), true);
        }
        let cycles = plan.clock.grid(plan.clock.step());
        let straddling = reached.iter().map(|&edge| cycles.cell(edge));
        let straddling = straddling
            .map(|cycle| (plan.phase(cycle.start()), plan.phase(cycle.end() - Time::TICK).min(reached.len())));
        let straddling = straddling.filter(|&(first, last)| first != last && !has_apparent_loop(plan, first, last));
        for (first, last) in (0..=reached.len()).map(|phase| (phase, phase)).chain(straddling) {
            let span = plan.span(first, last);
            this.add(&Dependencies::in_cycle(plan, span, span, delayed), false);
        }
        this
    }

    /// Names the shortest loop through each source that is in none of those named so far.
    fn add(&mut self, dependencies: &Dependencies<'_>, algebraic: bool) {
        let (plan, mut members, mut counts) = (dependencies.plan, HashMap::<_, Vec<_>>::new(), HashMap::new());
        for agent in plan.agent_ids() {
            dependencies
                .component(Vertex::Agent(agent))
                .into_iter()
                .for_each(|it| members.entry(it).or_default().push(agent));
        }
        let mut sources = dependencies.in_loops();
        sources.shared_sort_by_key(|&id| (plan.nodes[id].in_link, &plan.nodes[id].name));
        for source in sources {
            let (Some(read), Some(number)) =
                (plan.nodes[source].source(), dependencies.component(Vertex::Node(source)))
            else {
                continue;
            };
            let (policy, members) = (plan.policy_of(source), members.get(&number).map_or(&[][..], Vec::as_slice));
            let count = counts.entry(number).or_insert_with(|| {
                members.iter().for_each(|&member| self.check_member(plan, member, policy));
                0
            });
            if self.is_named[source] {
                continue;
            }
            *count += 1;
            if *count == NAMED_PER_GROUP + 1 {
                let message = format!("more loops, not listed, cross those through `{}`", plan.stewards[read].name);
                self.findings.push(plan.nodes[source].finding(Severity::Note, message));
            }
            if *count <= NAMED_PER_GROUP {
                let path = dependencies.shortest_loop(source);
                // Of the algebraic loops that cross each other, only the first gets a warning.
                let severity = if algebraic && *count == 1 { Severity::Warning } else { Severity::Note };
                let (severity, outcome) =
                    match systems::is_integrated(plan, &self.systems, &path.actuators, &path.reads) {
                        true if !algebraic => (Severity::Note, "its equations are integrated as one system".into()),
                        _ => outcome(plan, &path, policy, members, algebraic.then_some(severity)),
                    };
                let kind = if algebraic { "an algebraic loop" } else { "a loop" };
                let finding = Finding::new(severity, format_args!("{kind}: {path}")).with_help(Some(outcome));
                self.findings
                    .push(path.reads.iter().take(8).fold(finding, |finding, &id| finding.at(plan.nodes[id].part, "")));
                for source in path.reads {
                    self.is_named[source] = true;
                }
                self.loops.push(LoopPlan { actuators: path.actuators.into(), algebraic });
            }
        }
    }

    fn check_member(&mut self, plan: &Plan, id: AgentId, policy: Loops) {
        let (agent, abilities) = (&plan.agents[id], plan.agents[id].abilities());
        let finding = match policy {
            Loops::Iterate { .. } if !abilities.rewinds => Finding::error(format_args!(
                "agent `{}` is in a loop and cannot rewind, as `Iterate` needs",
                agent.name
            ))
            .with_help(Some("`Adapt` needs no rewinding")),
            Loops::Iterate { .. } | Loops::Adapt { .. }
                if abilities.pace == Pace::Cycle && abilities.inputs != Inputs::Interpolated =>
            {
                let message = format!("agent `{}` is in a loop and holds its inputs over each sub-cycle", agent.name);
                Finding::new(Severity::Note, message)
                    .with_help(Some("the held values must agree throughout, so sub-cycles will be short"))
            }
            _ => return,
        };
        self.findings.extend(self.checked.insert(id).then(|| finding.at(agent.part, "")));
    }
}

/// The severity and the advice for a loop's finding. `lag` is `Some` for an algebraic loop: the severity if it lags a
/// cycle.
fn outcome(
    plan: &Plan,
    path: &LoopPath<'_>,
    policy: Loops,
    members: &[AgentId],
    lag: Option<Severity>,
) -> (Severity, String) {
    // Events that only start and stop writes are solved for with those.
    let mut actuators = path.actuators.iter().map(|&id| &plan.stewards[id].actuator);
    let has_events = path.reads.iter().any(|&source| plan.nodes[source].payload == Payload::Events)
        && (!policy.solves() || actuators.any(|it| it.carries_events() && !it.is_tracked()));
    let members = members.iter().map(|&member| &plan.agents[member]);
    let note = |text: &str| (Severity::Note, text.into());
    let is_prompt = |agent: &AgentPlan| agent.actuators().any(|id| plan.stewards[id].actuator.is_prompt());
    match (policy, lag) {
        (Loops::Refuse, _) => (Severity::Error, "the policy for loops is `Refuse`".into()),
        _ if has_events && policy.solves() && members.clone().any(is_prompt) => {
            note("the run is rewound to each of its events, if all agents can rewind")
        }
        _ if has_events => note("its events arrive in the next cycle, so it depends on the cycle's length"),
        (Loops::Forecast, Some(severity)) => {
            (severity, "under `Forecast`, each hop in it lags a cycle; with no policy it would be solved".into())
        }
        (Loops::Forecast, None) => note("its reads are forecast, so the result depends on the cycle's length"),
        (Loops::Auto, Some(_)) => note("Newton's method solves it"),
        (Loops::Auto, None) if members.clone().all(|it| it.abilities().is_sampled_by_default()) => {
            note("its members sample each other at their own steps")
        }
        _ => note(&Method::choose(policy, members).to_string()),
    }
}
