//! Loops that are solved to a tolerance.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::dependencies::{Dependencies, Vertex};
use super::{ActuatorId, AgentId, Flow, NodeId, Plan, Steward, Task};
use crate::agent::{Origin, Pace};
use crate::graph::{Op, Read};
use crate::time::{Period, Time};

/// How a node gets the actuator that it reads, or hands over the events that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tap {
    Direct,
    /// From committed history. A sink's events come too late for this cycle.
    Forecast,
    /// From a guess while its tangle is being solved, and directly afterwards.
    Guessed,
    /// Always from the guess, since the direct way leads back to this node with no agent in between.
    Circular,
    /// A delay that reads only what is recorded, since no sub-cycle is longer than it.
    Behind,
}

/// How closely a guess must agree with the outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Check {
    /// It is only sampled where sub-cycles start, or cannot change inside one. There it is exact.
    Unneeded,
    /// Its course must agree.
    Course,
    /// So must the straight line between its ends, which a member follows.
    Line,
    /// A member holds its first value, so that must agree throughout.
    Held,
}

impl Check {
    /// Whether the guess is a curve, and not one value.
    pub(crate) fn is_curve(self) -> bool {
        matches!(self, Self::Course | Self::Line)
    }
}

#[derive(Debug)]
pub(crate) struct Guess {
    pub(crate) actuator: ActuatorId,
    pub(crate) check: Check,
}

/// Loops that cross each other. They take sub-cycles of their own, together.
#[derive(Debug)]
pub(crate) struct Tangle {
    /// One way round it.
    pub(crate) name: Arc<str>,
    /// Its nodes and stewards, in order.
    pub(crate) tasks: Vec<Task>,
    pub(crate) members: Vec<AgentId>,
    /// They are a stage, of this number.
    pub(crate) stage: u32,
    /// The members that have an output which follows an input at once.
    pub(crate) following: Vec<AgentId>,
    /// The grids on which members step or nodes sample, each with its anchor.
    pub(crate) grids: Vec<(Period, Time)>,
    pub(crate) guesses: Vec<Guess>,
    /// Inputs that bring a course from outside to a member which holds it, or follows a straight line.
    pub(crate) driven: Vec<Guess>,
    pub(crate) behind: Vec<NodeId>,
    /// The nodes that read values when they fire, and so must fire again when a guess changes.
    pub(crate) eager: Vec<NodeId>,
    /// Whether a guess can affect an outcome at the same instant, and whether it can affect its own.
    pub(crate) is_instant: bool,
    pub(crate) is_algebraic: bool,
}

/// Says how each read in a loop is cut, given those of a graph with no agents that are `circular`.
pub(super) fn tap(plan: &Plan, node: NodeId, circular: bool, is_member: impl Fn(AgentId) -> bool + Copy) -> Tap {
    match plan.nodes[node].tap() {
        Some(_) if plan.nodes[node].delay() > Time::ZERO => Tap::Behind,
        Some(_) if circular => Tap::Circular,
        Some(read) if comes_from(plan, read, is_member) => Tap::Guessed,
        _ => Tap::Direct,
    }
}

fn comes_from(plan: &Plan, id: ActuatorId, is_member: impl Fn(AgentId) -> bool + Copy) -> bool {
    let steward = &plan.stewards[id];
    match steward.actuator.origin {
        Origin::Track => steward.owner().is_some_and(|(agent, _)| is_member(agent)),
        Origin::Derived(_) => plan.followed(id).any(|from| comes_from(plan, from, is_member)),
        _ => false,
    }
}

impl Tangle {
    /// `vertices` are in an order in which they can be done, once the agents are left out.
    pub(super) fn new(
        whole: &Dependencies<'_>,
        name: String,
        vertices: &[Vertex],
        taps: &[Tap],
        closes: &[bool],
        lagging: &[bool],
    ) -> Self {
        let plan = whole.plan;
        let nodes =
            || vertices.iter().filter_map(|vertex| if let Vertex::Node(node) = vertex { Some(*node) } else { None });
        let mut members: Vec<_> = vertices
            .iter()
            .filter_map(|vertex| if let Vertex::Agent(agent) = vertex { Some(*agent) } else { None })
            .collect();
        members.sort();
        let follows = |id: ActuatorId| plan.stewards[id].is_taken() && plan.followed(id).next().is_some();
        let following: Vec<_> =
            members.iter().copied().filter(|&agent| plan.agents[agent].actuators().any(follows)).collect();

        let inside: HashSet<_> = vertices.iter().map(|&vertex| whole.index(vertex)).collect();
        let mut checks = BTreeMap::new();
        for node in nodes().filter(|&node| matches!(taps[node.index()], Tap::Guessed | Tap::Circular)) {
            let check = check(whole, &inside, node, taps[node.index()], closes);
            let strictest = checks.entry(plan.nodes[node].tap().expect("it is a read")).or_insert(check);
            *strictest = check.max(*strictest);
        }
        let sampling = nodes().filter_map(|node| Some((plan.nodes[node].every()?, plan.clock.start())));
        let stepping = members
            .iter()
            .filter_map(|&agent| plan.agents[agent].grid(&plan.clock))
            .map(|grid| (grid.period, grid.anchor));
        let mut grids: Vec<_> = sampling.chain(stepping).collect::<HashSet<_>>().into_iter().collect();
        grids.sort_by_key(|&(period, anchor)| (period.length(), anchor));
        let is_algebraic = nodes().any(|node| lagging[node.index()] || taps[node.index()] == Tap::Circular);
        Self {
            name: name.into(),
            tasks: vertices.iter().filter_map(|&vertex| Task::of(plan, vertex)).collect(),
            is_instant: is_algebraic
                || !following.is_empty()
                || checks.keys().any(|&id| !plan.stewards[id].writers.is_empty() || plan.followed(id).next().is_some()),
            is_algebraic,
            driven: members.iter().flat_map(|&member| driven(plan, member, taps)).collect(),
            members,
            stage: 0,
            following,
            grids,
            guesses: checks.into_iter().map(|(actuator, check)| Guess { actuator, check }).collect(),
            behind: nodes().filter(|&node| taps[node.index()] == Tap::Behind).collect(),
            eager: nodes().filter(|&node| is_eager(plan, node)).collect(),
        }
    }

    /// Whether anything in it can be wrong by more than the members' own errors.
    pub(crate) fn is_checked(&self) -> bool {
        self.guesses.iter().chain(&self.driven).any(|guess| guess.check != Check::Unneeded)
    }
}

/// Nothing of these is guessed, but a member that steps with the cycle is as wrong as they are over a sub-cycle.
fn driven(plan: &Plan, member: AgentId, taps: &[Tap]) -> Vec<Guess> {
    let agent = &plan.agents[member];
    let is_outside = |node: NodeId| {
        let read = plan.nodes[node].tap().map(|read| &plan.stewards[read]);
        taps[node.index()] == Tap::Direct && read.is_some_and(|it| it.held.is_none() && it.actuator.ty.is_continuous())
    };
    let is_driven = |&id: &ActuatorId| {
        let Steward { actuator, writers, .. } = &plan.stewards[id];
        (actuator.is_loaded() && actuator.ty.is_continuous() && !actuator.events)
            && writers.iter().any(|&sink| plan.feeders(sink).any(is_outside))
    };
    let check = if agent.abilities.interpolates { Check::Line } else { Check::Held };
    let inputs = agent.actuators().filter(|_| agent.abilities.pace == Pace::Cycle);
    inputs.filter(is_driven).map(|actuator| Guess { actuator, check }).collect()
}

fn is_eager(plan: &Plan, node: NodeId) -> bool {
    let node = &plan.nodes[node];
    node.op.is_dynamic() || matches!(node.op, Op::SplitBy | Op::Source(Read::Start)) || node.flow == Flow::Events
}

/// Follows a read to the members that it reaches.
fn check(
    whole: &Dependencies<'_>,
    inside: &HashSet<petgraph::graph::NodeIndex>,
    source: NodeId,
    tap: Tap,
    closes: &[bool],
) -> Check {
    let (plan, mut seen) = (whole.plan, HashSet::new());
    let read = &plan.stewards[plan.nodes[source].tap().expect("it is a read")];
    let pace = read.owner().map(|(agent, _)| plan.agents[agent].abilities.pace);
    let is_held = read.actuator.is_tracked() && !read.actuator.continuous && read.writers.is_empty();
    if plan.nodes[source].every().is_some() || (is_held && matches!(pace, Some(Pace::Fixed(..)))) {
        return Check::Unneeded;
    }
    let mut strictest = if tap == Tap::Circular { Check::Course } else { Check::Unneeded };
    let mut unvisited = vec![whole.index(Vertex::Node(source))];
    while let Some(index) = unvisited.pop() {
        strictest = strictest.max(match whole.graph[index] {
            Vertex::Agent(agent) => match plan.agents[agent].abilities.pace {
                Pace::Fixed(..) => Check::Unneeded,
                Pace::Cycle if plan.agents[agent].abilities.interpolates => Check::Line,
                Pace::Cycle => Check::Held,
                _ => Check::Course,
            },
            Vertex::Node(node) if is_eager(plan, node) => Check::Course,
            Vertex::Written(id) if closes[id.index()] => Check::Course,
            _ => Check::Unneeded,
        });
        if !matches!(whole.graph[index], Vertex::Agent(_)) {
            unvisited.extend(whole.graph.neighbors(index).filter(|next| inside.contains(next) && seen.insert(*next)));
        }
    }
    strictest
}
