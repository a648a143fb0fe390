//! Finding loops, naming them, and preparing their forecasts.

use std::collections::{BTreeSet, HashMap};

use super::cuts::{cut_cycle, cut_instant, delayed_sinks, is_phantom, reads_late};
use super::dependencies::{Dependencies, Vertex};
use super::way::Way;
use super::{ActuatorId, AgentId, Flow, NodeId, Plan};
use crate::agent::Pace;
use crate::graph::{Finding, Loops, Op, Severity};
use crate::names::list;
use crate::steward::Forecast;
use crate::time::{Time, Windows};

/// With more openings and closings than this in its loops, a graph is ordered as if all were open.
const PHASES: usize = 64;

/// A tangle can hold exponentially many loops, so only this many of each are spelt out.
const NAMED_PER_TANGLE: usize = 32;

/// A way from an actuator back to itself within one cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    actuators: Vec<String>,
    algebraic: bool,
}

impl Loop {
    /// The actuators on the way, in order. The last leads back to the first.
    pub fn actuators(&self) -> &[String] {
        &self.actuators
    }

    /// Whether every hop is instantaneous, with no state in between.
    pub fn is_algebraic(&self) -> bool {
        self.algebraic
    }
}

/// A [`Loop`] as the plan keeps it.
pub(crate) struct Circuit {
    actuators: Box<[ActuatorId]>,
    algebraic: bool,
}

impl Circuit {
    pub(crate) fn spell_out(&self, plan: &Plan) -> Loop {
        let actuators = self.actuators.iter().map(|&id| plan.stewards[id].name.to_string()).collect();
        Loop { actuators, algebraic: self.algebraic }
    }
}

pub(super) fn find(plan: &mut Plan) {
    if let Some(finding) = knob_circle(plan) {
        return plan.findings.push(finding);
    }
    let run = plan.clock.span();
    let (delayed, uncut) = (delayed_sinks(plan), vec![false; plan.nodes.len()]);
    let mut edges = BTreeSet::new();
    let mut has_loops = |all_open: Dependencies<'_>| {
        let looped = plan.nodes.iter().zip(all_open.components()).filter(|(_, component)| component.is_some());
        let windows = looped.flat_map(|(node, _)| node.windows.iter());
        edges.extend(windows.flat_map(|window| [window.start(), window.end()]));
        all_open.components()[..plan.nodes.len()].iter().any(Option::is_some)
    };
    let in_cycle = has_loops(Dependencies::in_cycle(plan, [run; 2], &delayed));
    let at_instant = has_loops(Dependencies::at_instant(plan, run, &uncut));
    if !in_cycle && !at_instant {
        return;
    }
    edges.retain(|&edge| run.start() < edge && edge < run.end());
    if edges.len() <= PHASES {
        plan.phases = edges.into_iter().collect();
    }
    prepare(plan, at_instant);

    let mut census = Census { members: BTreeSet::new(), named: uncut, loops: Vec::new(), findings: Vec::new() };
    let late: Vec<_> = NodeId::all(plan.nodes.len()).map(|node| reads_late(plan, node)).collect();
    let reached = &plan.phases[..plan.phases.partition_point(|&edge| edge < plan.clock.run().end())];
    let phases = (0..=reached.len()).map(|phase| (phase, phase));
    for (phase, _) in phases.clone().filter(|_| at_instant) {
        census.take(&Dependencies::at_instant(plan, plan.span(phase, phase), &late), true);
    }
    let cycles = plan.clock.grid(plan.clock.step());
    let straddles = reached.iter().map(|&edge| cycles.cell(edge));
    let straddles =
        straddles.map(|cycle| (plan.phase(cycle.start()), plan.phase(cycle.end() - Time::TICK).min(reached.len())));
    for (first, last) in
        phases.chain(straddles.filter(|&(first, last)| first != last && !is_phantom(plan, first, last)))
    {
        census.take(&Dependencies::in_cycle(plan, [plan.span(first, last); 2], &delayed), false);
    }
    plan.loops = census.loops;
    plan.findings.extend(census.findings);
    for agent in census.members.iter().map(|&agent| &plan.agents[agent]) {
        let finding = match plan.policy {
            Loops::Iterate { .. } if !agent.abilities.rewinds => Finding::error(format_args!(
                "agent `{}` is in a loop and cannot rewind, as `Iterate` needs",
                agent.name
            ))
            .advise(Some("`Adapt` needs no rewinding")),
            _ if plan.solves() && agent.abilities.pace == Pace::Cycle && !agent.abilities.interpolates => {
                let message = format!("agent `{}` is in a loop and holds its inputs over each sub-cycle", agent.name);
                Finding::new(Severity::Note, message)
                    .advise(Some("the held values must agree throughout, so sub-cycles will be short"))
            }
            _ => continue,
        };
        plan.findings.push(finding.at(agent.part, ""));
    }
}

/// Weights that are resolved by each other form a loop with no read in it, which no forecast can cut.
fn knob_circle(plan: &Plan) -> Option<Finding> {
    plan.stewards.iter().find(|steward| steward.owner().is_none() && steward.settings.resolve.is_some())?;
    let dependencies = Dependencies::among_knobs(plan);
    let in_circle = |&id: &ActuatorId| dependencies.component(Vertex::Known(id)).is_some();
    let circle: Vec<_> = ActuatorId::all(plan.stewards.len()).filter(in_circle).map(|id| &plan.stewards[id]).collect();
    let message = format!("resolving {} needs its own result", list(circle.iter().map(|steward| &*steward.name)));
    Some(Finding::error(message).at(circle.first()?.settings_part, "resolve"))
}

/// Gives each read that can be cut its forecast, and each steward the history for that.
fn prepare(plan: &mut Plan, has_algebraic_loops: bool) {
    let run = plan.clock.span();
    let mut forecast = cut_cycle(plan, run).1;
    let lagging = if has_algebraic_loops { cut_instant(plan, run).1 } else { vec![false; plan.nodes.len()] };
    if plan.solves() {
        forecast.fill(false);
    }
    let wishes = wishes_of_sinks(plan);
    // An output that follows its inputs declares no value worth starting from, but the input that it feeds does.
    for sink in
        plan.nodes.iter().rev().filter(|node| matches!(node.op, Op::Sink) && !node.broken && lagging[node.inputs[0]])
    {
        let (Some(written), read) = (sink.actuator, plan.nodes[sink.inputs[0]].read()) else { continue };
        if !plan.stewards[read].actuator.follows.is_empty() {
            plan.stewards[read].first_guess = Some(written);
        }
    }
    for id in NodeId::all(plan.nodes.len()).filter(|&id| lagging[id] || forecast[id]) {
        let Some(read) = plan.nodes[id].tap() else { continue };
        let steward = &plan.stewards[read];
        let wish = wishes[id].clone().filter(|_| steward.actuator.ty.is_continuous());
        let chosen = steward.settings.forecast.clone().or(wish).filter(|_| forecast[id]).unwrap_or_default();
        let history = if chosen == Forecast::Hold { 0 } else { chosen.depth() };
        let looped = Windows::union([&steward.looped, &plan.nodes[id].windows]);
        plan.edit_steward(read, |it| {
            (it.lags, it.history, it.looped) = (it.lags || lagging[id], it.history.max(history), looped)
        });
        plan.edit_node(id, |node| node.forecast = chosen);
        plan.watches |= history > 1;
    }
}

/// By node: the forecast that is set on an actuator which it feeds; of several, the one that looks furthest back.
fn wishes_of_sinks(plan: &Plan) -> Vec<Option<Forecast>> {
    let mut wishes = vec![None; plan.nodes.len()];
    let mut wishing: Vec<_> = plan.stewards.iter().filter(|steward| steward.settings.forecast.is_some()).collect();
    wishing.sort_by_key(|steward| std::cmp::Reverse(steward.settings.forecast.as_ref().map(Forecast::depth)));
    for steward in wishing {
        let mut unvisited = steward.writers.clone();
        while let Some(node) = unvisited.pop() {
            if wishes[node].is_none() {
                wishes[node].clone_from(&steward.settings.forecast);
                unvisited.extend_from_slice(&plan.nodes[node].inputs);
            }
        }
    }
    wishes
}

struct Census {
    /// The agents that are in loops.
    members: BTreeSet<AgentId>,
    /// By node: whether a loop through this source has been named.
    named: Vec<bool>,
    loops: Vec<Circuit>,
    findings: Vec<Finding>,
}

impl Census {
    /// Names the shortest loop through each source that is in none of those named so far.
    fn take(&mut self, dependencies: &Dependencies<'_>, algebraic: bool) {
        let plan = dependencies.plan;
        let is_member = |&agent: &AgentId| dependencies.component(Vertex::Agent(agent)).is_some();
        self.members.extend(AgentId::all(plan.agents.len()).filter(is_member));
        let mut counts = HashMap::new();
        let mut sources = dependencies.in_loops();
        sources.sort_by_key(|&id| (plan.nodes[id].in_link, &plan.nodes[id].name));
        for source in sources {
            let Some(read) = plan.nodes[source].tap().filter(|_| !self.named[source]) else { continue };
            let count = counts.entry(dependencies.component(Vertex::Node(source))).or_insert(0);
            *count += 1;
            if *count == NAMED_PER_TANGLE + 1 {
                let message = format!("more loops, not listed, cross those through `{}`", plan.stewards[read].name);
                self.findings.push(plan.nodes[source].finding(Severity::Note, message));
            }
            if *count <= NAMED_PER_TANGLE {
                self.name(plan, dependencies.way_round(source), algebraic, *count == 1);
            }
        }
    }

    /// Of the algebraic loops that cross each other, only the first gets a warning.
    fn name(&mut self, plan: &Plan, way: Way<'_>, algebraic: bool, is_first: bool) {
        let has_events = way.reads.iter().any(|&source| plan.nodes[source].flow == Flow::Events);
        let (severity, outcome) = match plan.policy {
            Loops::Refuse => (Severity::Error, "the policy for loops is `Refuse`".into()),
            _ if has_events => {
                (Severity::Note, "its events arrive in the next cycle, so it depends on the cycle's length".into())
            }
            Loops::Adapt { tolerance } => (Severity::Note, format!("`Adapt` solves it to {tolerance:e}")),
            Loops::Iterate { tolerance } => (Severity::Note, format!("`Iterate` solves it to {tolerance:e}")),
            _ if algebraic => (
                if is_first { Severity::Warning } else { Severity::Note },
                "each hop in it lags a cycle; `loops: Iterate(tolerance: 1e-9)` would solve it".into(),
            ),
            _ => (Severity::Note, "its reads are forecast, so the result depends on the cycle's length".into()),
        };
        let kind = if algebraic { "an algebraic loop" } else { "a loop" };
        let finding = Finding::new(severity, format_args!("{kind}: {way}")).advise(Some::<String>(outcome));
        self.findings.push(way.reads.iter().take(8).fold(finding, |finding, &id| finding.at(plan.nodes[id].part, "")));
        way.reads.into_iter().for_each(|source| self.named[source] = true);
        self.loops.push(Circuit { actuators: way.actuators.into(), algebraic });
    }
}
