//! Loops that are solved to a tolerance, in sub-cycles.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::operations::StepOp;
use crate::agent::{Inputs, Origin, Pace};
use crate::node::{Op, Payload, Read, Source};
use crate::plan::{ActuatorId, AgentId, Check, Dependencies, Method, NodeId, Plan, Vertex, cut_instant, reads_late};
use crate::sorting::SharedSort;
use crate::steward::Loops;
use crate::time::{Grid, Interval, Time};

/// Under the default policy, a delay so short that it would cut a cycle into more sub-cycles than this reads a guess
/// instead.
const MOST_DELAYS: i64 = 1000;

/// How a node gets the actuator that it reads, or hands over the events that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReadMode {
    Direct,
    /// From committed history. A sink's events come too late for this cycle.
    Forecast,
    /// From a guess while its group is being solved, and directly afterwards.
    Guessed,
    /// Always from the guess, since a direct read would recurse back to this node with no agent in between.
    Circular,
    /// A delay that reads only what is recorded, since no sub-cycle is longer than it.
    Recorded,
}

#[derive(Debug)]
pub(crate) struct Guess {
    pub(crate) actuator: ActuatorId,
    pub(crate) check: Check,
    /// Whether it is an output of a sampled member, which has stepped before the others read it.
    pub(crate) is_known: bool,
}

/// Loops that intersect, and so are solved together in the same sub-cycles.
pub(crate) struct CoupledGroup {
    /// For messages: one path round the group.
    pub(crate) name: Arc<str>,
    pub(crate) method: Method,
    /// Its nodes and stewards, in order.
    pub(crate) ops: Vec<StepOp>,
    /// The members that keep steps of their own and read only at their starts, and those that follow the sub-cycles.
    pub(crate) sampled: Vec<AgentId>,
    pub(crate) sub_cycled: Vec<AgentId>,
    /// The stage number of the sub-cycled members, for threads. The sampled members have the next.
    pub(crate) stage: u32,
    /// The members with direct feedthrough.
    pub(crate) following: Vec<AgentId>,
    /// The grids on which nodes sample.
    pub(crate) grids: Vec<Grid>,
    pub(crate) guesses: Vec<Guess>,
    /// Inputs from outside the group that a member holds or interpolates linearly.
    pub(crate) driven: Vec<Guess>,
    /// Inputs that a member holds as an approximation, over steps that it cannot shorten.
    pub(crate) held_too_long: Vec<ActuatorId>,
    /// The delays that are [recorded](ReadMode::Recorded).
    pub(crate) delays: Vec<NodeId>,
    /// The nodes that read values when they fire, and so must fire again when a guess changes.
    pub(crate) eager: Vec<NodeId>,
    /// Whether a guess can affect any outcome at the same instant, and whether it can affect its own outcome.
    pub(crate) is_instant: bool,
    pub(crate) is_algebraic: bool,
    /// Whether the coupling adds an error to the members' own, and so needs error control.
    pub(crate) is_checked: bool,
    /// The largest value that any member's actuator is declared with.
    pub(crate) declared_size: f64,
}

impl CoupledGroup {
    /// The actuator whose steward keeps the size of the sub-cycles from one cycle to the next.
    pub(crate) fn sizing_keeper(&self) -> Option<ActuatorId> {
        self.guesses.first().map(|guess| guess.actuator)
    }
}

pub(super) struct Partition {
    /// By the number of their component.
    pub(super) groups: BTreeMap<u32, CoupledGroup>,
    /// By node.
    pub(super) read_modes: Vec<ReadMode>,
    /// How deep a read can recurse.
    pub(super) depth: usize,
}

/// Makes a group of each loop in `whole`, the dependencies that remain after the `cut` nodes.
pub(super) fn find(whole: &Dependencies<'_>, span: Interval, mut cut: Vec<bool>, closes: &[bool]) -> Partition {
    let (plan, component) = (whole.plan, |vertex| whole.component(vertex));
    let mut read_modes: Vec<_> =
        cut.iter().map(|&cut| if cut { ReadMode::Forecast } else { ReadMode::Direct }).collect();
    let reads: Vec<_> = whole.in_loops().into_iter().filter(|&node| plan.nodes[node].source().is_some()).collect();
    if reads.is_empty() {
        return Partition { groups: BTreeMap::new(), read_modes, depth: whole.depth() };
    }
    let without_agents = |cut: &[bool]| Dependencies::in_cycle(whole.detail, span, span, cut).without_agents();
    let is_guessed = |node: NodeId| {
        comes_from(plan, plan.nodes[node].read(), &|agent| {
            component(Vertex::Agent(agent)) == component(Vertex::Node(node))
        })
    };
    for &node in &reads {
        let delay = plan.nodes[node].delay();
        let is_tiny = plan.policy_of(node) == Loops::Auto && delay * MOST_DELAYS < plan.clock.step().length();
        if delay > Time::ZERO && !is_tiny {
            (read_modes[node], cut[node]) = (ReadMode::Recorded, true);
        } else if is_guessed(node) {
            read_modes[node] = ReadMode::Guessed;
        }
    }
    for node in without_agents(&cut).in_loops().into_iter().filter(|&node| plan.nodes[node].source().is_some()) {
        let is_delayed = plan.nodes[node].delay() > Time::ZERO;
        (read_modes[node], cut[node]) = (if is_delayed { ReadMode::Recorded } else { ReadMode::Circular }, true);
    }
    let mut is_algebraic = cut_instant(whole.detail, span).1;
    plan.node_ids().for_each(|node| is_algebraic[node] &= !reads_late(plan, node));

    let (acyclic, mut vertices) = (without_agents(&cut), BTreeMap::<_, Vec<_>>::new());
    for (_, vertex) in acyclic.ranked(|_, _| 0) {
        if let Some(number) = component(vertex) {
            vertices.entry(number).or_default().push(vertex);
        }
    }
    let (finder, mut groups) =
        (Finder { whole, read_modes: &read_modes, closes, is_algebraic: &is_algebraic }, BTreeMap::new());
    for &node in &reads {
        let number = component(Vertex::Node(node)).expect("it is in a loop");
        let name = || whole.shortest_loop(node).to_string();
        groups.entry(number).or_insert_with(|| finder.group(name(), plan.policy_of(node), &vertices[&number]));
    }
    Partition { groups, read_modes, depth: acyclic.depth() }
}

/// Whether an actuator's value comes from one of these agents.
fn comes_from(plan: &Plan, id: ActuatorId, is_member: &dyn Fn(AgentId) -> bool) -> bool {
    let steward = &plan.stewards[id];
    match steward.actuator.origin() {
        Origin::Track => steward.agent.is_some_and(is_member),
        Origin::Derived(_) => plan.followed(id).any(|from| comes_from(plan, from, is_member)),
        _ => false,
    }
}

struct Finder<'a> {
    whole: &'a Dependencies<'a>,
    read_modes: &'a [ReadMode],
    closes: &'a [bool],
    /// By node: whether it reads in an algebraic loop.
    is_algebraic: &'a [bool],
}

impl Finder<'_> {
    /// The `vertices` are in topological order once the agents are left out.
    fn group(&self, name: String, policy: Loops, vertices: &[Vertex]) -> CoupledGroup {
        let plan = self.whole.plan;
        let nodes =
            || vertices.iter().filter_map(|vertex| if let Vertex::Node(node) = vertex { Some(*node) } else { None });
        let agents =
            vertices.iter().filter_map(|vertex| if let Vertex::Agent(agent) = vertex { Some(*agent) } else { None });
        let mut members: Vec<_> = agents.collect();
        members.shared_sort();
        let method = Method::choose(
            policy,
            members.iter().flat_map(|member| plan.with_its_system(member)).map(|&member| &plan.agents[member]),
        );
        let declared_size = (members.iter().flat_map(|member| plan.with_its_system(member)))
            .flat_map(|&member| plan.agents[member].actuators())
            .flat_map(|id| plan.stewards[id].actuator.initial.components())
            .fold(0.0, |largest, component| component.abs().max(largest));
        let is_sampled = |&member: &AgentId| plan.agents[member].abilities().is_sampled(method.is_default);
        let (sampled, sub_cycled): (Vec<_>, Vec<_>) = members.iter().copied().partition(is_sampled);

        let mut guesses = BTreeMap::new();
        for node in nodes().filter(|&node| matches!(self.read_modes[node], ReadMode::Guessed | ReadMode::Circular)) {
            let (actuator, steward) = (plan.nodes[node].read(), &plan.stewards[plan.nodes[node].read()]);
            let is_known = steward.is_plain_track() && steward.agent.as_ref().is_some_and(is_sampled);
            let is_held = plan.nodes[node].every().is_some() && plan.nodes[node].delay() == Time::ZERO
                || (is_known && !steward.actuator.is_continuous());
            let guess = guesses.entry(actuator).or_insert(Guess { actuator, check: Check::Unneeded, is_known });
            if !is_held {
                guess.check = guess.check.max(self.check(node, method));
            }
        }
        let guesses: Vec<_> = guesses.into_values().collect();
        let driven: Vec<_> = sub_cycled.iter().flat_map(|&member| self.driven(member, method)).collect();
        let follows = |id: ActuatorId| !plan.stewards[id].actuator.follows().is_empty();
        let has_feedthrough = |&agent: &AgentId| match plan.agents[agent].system {
            Some(system) => !plan.systems[system].feedthrough.is_empty(),
            None => plan.agents[agent].tracked().any(follows),
        };
        let following: Vec<_> = members.into_iter().filter(has_feedthrough).collect();
        let is_algebraic = nodes().any(|node| self.is_algebraic[node] || self.read_modes[node] == ReadMode::Circular);
        let is_inexact = |guess: &Guess| guess.check > if guess.is_known { Check::Course } else { Check::Unneeded };
        let approximating =
            sampled.iter().map(|&member| &plan.agents[member]).filter(|it| it.abilities().inputs == Inputs::Held);
        let mut grids: Vec<_> =
            nodes().filter_map(|node| plan.nodes[node].every()).collect::<HashSet<_>>().into_iter().collect();
        grids.shared_sort_by_key(|period| period.length());
        CoupledGroup {
            name: name.into(),
            method,
            ops: vertices.iter().filter_map(|&vertex| StepOp::of(plan, vertex)).collect(),
            stage: 0,
            is_instant: is_algebraic
                || !following.is_empty()
                || guesses.iter().any(|it| !plan.stewards[it.actuator].writers.is_empty() || follows(it.actuator)),
            is_algebraic,
            is_checked: guesses.iter().chain(&driven).any(is_inexact),
            declared_size,
            held_too_long: approximating
                .flat_map(|agent| agent.actuators())
                .filter(|&id| is_varying_input(plan, id))
                .collect(),
            sampled,
            sub_cycled,
            following,
            grids: grids.into_iter().map(|period| plan.clock.grid(period)).collect(),
            guesses,
            driven,
            delays: nodes().filter(|&node| self.read_modes[node] == ReadMode::Recorded).collect(),
            eager: nodes().filter(|&node| is_eager(plan, node)).collect(),
        }
    }

    /// The strictest check that a read's consumers in the group need, up to and including the first member on each
    /// path.
    fn check(&self, source: NodeId, method: Method) -> Check {
        let (whole, plan, mut seen) = (self.whole, self.whole.plan, HashSet::new());
        let (components, start) = (whole.components(), whole.index(Vertex::Node(source)));
        let mut strictest = if self.read_modes[source] == ReadMode::Circular { Check::Course } else { Check::Unneeded };
        let mut unvisited = vec![start];
        while let Some(index) = unvisited.pop() {
            strictest = strictest.max(match whole.graph[index] {
                Vertex::Agent(agent) => Check::of_member(plan.agents[agent].abilities(), method.is_default),
                // A delay keeps the whole course, to be sampled where no sub-cycle starts.
                Vertex::Node(node) if is_eager(plan, node) || plan.nodes[node].delay() > Time::ZERO => Check::Course,
                Vertex::Written(id) if self.closes[id.index()] => Check::Course,
                _ => Check::Unneeded,
            });
            if !matches!(whole.graph[index], Vertex::Agent(_)) {
                let inside =
                    whole.graph.neighbors(index).filter(|next| components[next.index()] == components[start.index()]);
                unvisited.extend(inside.filter(|&next| seen.insert(next)));
            }
        }
        strictest
    }

    /// A member's varying inputs from outside the group. They are not guessed, but a member that steps with the
    /// sub-cycles still approximates them.
    fn driven(&self, member: AgentId, method: Method) -> Vec<Guess> {
        let (plan, agent) = (self.whole.plan, &self.whole.plan.agents[member]);
        let is_outside = |node: NodeId| {
            let read = plan.nodes[node].source().map(|read| &plan.stewards[read]);
            let varies = read.is_some_and(|it| it.demand.constant.is_none() && it.actuator.ty().is_continuous());
            let reads_time = matches!(&*plan.nodes[node].op, Op::Transform(transform) if transform.0.reads_time());
            reads_time || (varies && !matches!(self.read_modes[node], ReadMode::Guessed | ReadMode::Circular))
        };
        let is_driven = |&id: &ActuatorId| {
            let steward = &plan.stewards[id];
            is_varying_input(plan, id)
                && (steward.outer.is_written || steward.writers.iter().any(|&sink| plan.feeders(sink).any(is_outside)))
        };
        let check = Check::of_member(agent.abilities(), method.is_default);
        let inputs = agent.actuators().filter(|_| agent.abilities().pace == Pace::Cycle);
        inputs.filter(is_driven).map(|actuator| Guess { actuator, check, is_known: false }).collect()
    }
}

/// Whether an actuator brings its agent a course.
fn is_varying_input(plan: &Plan, id: ActuatorId) -> bool {
    let steward = &plan.stewards[id];
    steward.is_linked() && steward.demand.constant.is_none() && steward.actuator.takes_course()
}

fn is_eager(plan: &Plan, node: NodeId) -> bool {
    let node = &plan.nodes[node];
    node.rule().is_dynamic()
        || node.locates_switches
        || matches!(*node.op, Op::SplitterBy | Op::Source(Source(Read::Start)))
        || node.payload == Payload::Events
}
