//! A graph with its names resolved, its channels typed and its order compiled. Nothing here changes during a run.
//!
//! Parts are numbered in the order of their names, which is why the order of declaration leaves no trace.

mod channels;
mod conflicts;
mod cuts;
mod dependencies;
mod feedback;
mod fingerprint;
mod held;
mod ids;
mod lags;
mod links;
mod loops;
mod outline;
mod schedule;
mod scope;
mod settings;
mod settling;
mod signals;
mod subset;
mod tangle;
mod task;
mod unused;
mod way;
mod wires;
mod wiring;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::agent::{Abilities, Actuator, Body, Origin, Pace, Role};
use crate::graph::{BuildError, Finding, Graph, Loops, Op, Part, Severity};
use crate::names::suggest;
use crate::steward::{Forecast, Resolve, StewardSettings, Unwritten, Visible};
use crate::time::{Clock, Grid, Interval, Period, Time, Windows};
use crate::value::{Type, Value};
pub(crate) use dependencies::Vertex;
pub(crate) use feedback::Feedback;
pub(crate) use fingerprint::digest;
use held::Held;
pub(crate) use ids::{ActuatorId, AgentId, NodeId};
pub use loops::Loop;
pub use outline::{Outline, OutlineAgent, OutlineNode, OutlineSteward};
pub(crate) use schedule::Schedule;
pub(crate) use scope::Scope;
pub(crate) use settling::{Hold, Knot, Move, Seat, Settling};
pub use subset::Subset;
pub(crate) use tangle::{Check, Guess, Tangle, Tap};
pub(crate) use task::Task;
pub(crate) use wires::{Strider, Wire};

pub(crate) struct Plan {
    pub(crate) clock: Clock,
    pub(crate) agents: Vec<AgentPlan>,
    pub(crate) stewards: Vec<Steward>,
    pub(crate) nodes: Vec<NodePlan>,
    pub(crate) feedbacks: Vec<Feedback>,
    pub(crate) recorded: Vec<ActuatorId>,
    /// The times at which a gate opens or closes a loop, and so changes the order.
    pub(crate) phases: Vec<Time>,
    /// How many nodes and stewards have a `memo`.
    pub(crate) memos: usize,
    /// Whether anything needs to know of jumps and corners at settled instants.
    pub(crate) watches: bool,
    pub(crate) policy: Loops,
    /// Whether every optional output counts as used.
    reads_everything: bool,
    /// The actuators that end the run.
    pub(crate) stops: Vec<ActuatorId>,
    pub(crate) loops: Vec<Loop>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) fingerprint: u64,
    actuator_names: HashMap<Arc<str>, ActuatorId>,
}

pub(crate) struct AgentPlan {
    pub(crate) name: String,
    pub(crate) part: Part,
    type_name: &'static str,
    pub(crate) abilities: Abilities,
    /// The indices of its stewards.
    actuators: std::ops::Range<usize>,
    pub(crate) positions: Positions,
    pub(crate) strider: Option<Strider>,
}

/// An agent's actuators by what a step does with them, so that it looks at no other.
#[derive(Default)]
pub(crate) struct Positions {
    /// Inputs that are [held], the optional ones last.
    held: SmallVec<[usize; 2]>,
    /// How many of those are not optional.
    required: usize,
    /// The other inputs, and states.
    pub(crate) restless: SmallVec<[usize; 2]>,
    /// Outputs and states.
    pub(crate) tracked: SmallVec<[usize; 2]>,
}

impl Positions {
    /// The held inputs that a step loads. The optional ones are among them only if there is news of one.
    pub(crate) fn held(&self, has_news: bool) -> &[usize] {
        if has_news { &self.held } else { &self.held[..self.required] }
    }
}

pub(crate) struct Steward {
    pub(crate) name: Arc<str>,
    pub(crate) actuator: Actuator,
    /// The agent, and the position among its actuators. A sink's weight and priority have none.
    pub(crate) owner: Option<(AgentId, usize)>,
    pub(crate) settings: StewardSettings,
    pub(crate) settings_part: Option<Part>,
    /// Whether overlapping claims go to its agent unresolved.
    pub(crate) forwards: bool,
    /// Sinks.
    pub(crate) writers: Vec<NodeId>,
    /// How many samples its forecasts use; 0 if they only hold its committed value.
    pub(crate) history: usize,
    /// Whether an algebraic loop reads its previous value.
    pub(crate) lags: bool,
    /// What that is at the start, if not its declared value.
    pub(crate) first_guess: Option<Value>,
    /// When a loop can read either. At other times neither is kept, since that would resolve conflicts unread.
    pub(crate) looped: Windows,
    /// Where its last value is remembered, so that a course is not computed once per reader.
    pub(crate) memo: Option<usize>,
    pub(crate) held: Option<Held>,
    pub(crate) wire: Option<Wire>,
    /// Whether it is optional, and [unused].
    pub(crate) is_unused: bool,
}

/// What the tokens in a channel carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Held,
    Course,
    Events,
}

/// A sink's weight or priority.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Knob {
    pub(crate) first: f64,
    pub(crate) actuator: Option<ActuatorId>,
}

pub(crate) struct NodePlan {
    /// The node's name, or the label of the link that it belongs to.
    pub(crate) name: Arc<str>,
    pub(crate) part: Option<Part>,
    pub(crate) in_link: bool,
    pub(crate) op: Op,
    pub(crate) inputs: Vec<NodeId>,
    /// What a source or a variable splitter reads, or a sink writes.
    pub(crate) actuator: Option<ActuatorId>,
    pub(crate) weight: Knob,
    pub(crate) priority: Knob,
    /// An error was found in it or upstream, so nothing more is said about it.
    pub(crate) broken: bool,
    pub(crate) ty: Type,
    pub(crate) flow: Flow,
    pub(crate) windows: Windows,
    /// Whether it has a value at a settled instant. If not, it acts on intervals only.
    pub(crate) live: bool,
    /// Whether it is open throughout its windows, and not only perhaps.
    pub(crate) certain: bool,
    /// Whether nothing but cycles and its windows cuts its tokens.
    pub(crate) whole: bool,
    pub(crate) feedback: Option<usize>,
    /// How its read is guessed while it is in a loop.
    pub(crate) forecast: Forecast,
    pub(crate) memo: Option<usize>,
}

impl Plan {
    /// The plan, and the agents in its order.
    pub(crate) fn compile(graph: Graph) -> Result<(Self, Vec<Box<dyn Body>>), BuildError> {
        let (mut plan, bodies, complete) = wiring::wire(graph);
        channels::infer(&mut plan);
        conflicts::find(&mut plan);
        loops::find(&mut plan);
        if !complete || plan.findings.iter().any(|finding| finding.severity() == Severity::Error) {
            plan.findings.retain(|finding| finding.severity() == Severity::Error);
            return Err(BuildError(plan.findings));
        }
        lags::find(&mut plan);
        held::find(&mut plan);
        unused::find(&mut plan);
        plan.assign_memos();
        plan.sort_actuators();
        wires::find(&mut plan);
        plan.fingerprint = fingerprint::of(&plan);
        plan.findings.sort_by_key(Finding::severity);
        Ok((plan, bodies))
    }

    /// Whether loops are solved to a tolerance.
    pub(crate) fn solves(&self) -> bool {
        self.policy.tolerance().is_some()
    }

    /// Whether an actuator's agent takes one step in each cycle or sub-cycle, however long.
    pub(crate) fn steps_with_cycle(&self, id: ActuatorId) -> bool {
        self.stewards[id].owner.is_some_and(|(agent, _)| self.agents[agent].abilities.pace == Pace::Cycle)
    }

    pub(crate) fn find_agent(&self, name: &str) -> Option<AgentId> {
        self.agents.binary_search_by(|agent| agent.name.as_str().cmp(name)).ok().map(AgentId::new)
    }

    pub(crate) fn find_actuator(&self, name: &str) -> Option<ActuatorId> {
        self.actuator_names.get(name).copied()
    }

    /// Why `name` is no actuator, and what was probably meant.
    pub(crate) fn unknown_actuator(&self, name: &str) -> Finding {
        let (owner, own) = name.split_once('.').unwrap_or((name, ""));
        let Some(agent) = self.find_agent(owner) else {
            let knobs = self.stewards.iter().filter(|steward| steward.owner.is_none()).map(|steward| &*steward.name);
            let siblings = knobs.clone().filter(|knob| knob.split('.').next() == Some(owner));
            if siblings.clone().next().is_some() {
                return Finding::error(format_args!("there is no actuator `{name}`")).advise(suggest(name, siblings));
            }
            let owners = self.agents.iter().map(|agent| agent.name.as_str());
            let owners = owners.chain(knobs.filter_map(|knob| knob.strip_suffix(".weight")));
            return Finding::error(format_args!("there is no agent `{owner}`")).advise(suggest(owner, owners));
        };
        let offered = self.agents[agent].actuators().map(|id| self.stewards[id].actuator.name());
        let message = match own {
            "" => format!("`{owner}` is an agent, and an actuator is named like `{owner}.NAME`"),
            _ => format!("agent `{owner}` has no actuator `{own}`"),
        };
        Finding::error(message).advise(suggest(own, offered))
    }

    /// The actuators of the same agent that this one follows or derives from.
    pub(crate) fn followed(&self, id: ActuatorId) -> impl Iterator<Item = ActuatorId> {
        let steward = &self.stewards[id];
        let first = id.index() - steward.owner.map_or(0, |(_, position)| position);
        steward.actuator.follows.iter().map(move |position| ActuatorId::new(first + position))
    }

    /// The weights and priorities that a steward's resolver reads for one sink.
    pub(crate) fn knobs(&self, steward: &Steward, sink: NodeId) -> impl Iterator<Item = ActuatorId> + use<> {
        let (sink, resolve) = (&self.nodes[sink], steward.settings.resolve.as_ref());
        let weight = sink.weight.actuator.filter(|_| resolve.is_some_and(Resolve::uses_weight));
        weight.into_iter().chain(sink.priority.actuator.filter(|_| resolve.is_some_and(Resolve::uses_priority)))
    }

    /// The nodes whose tokens reach this one.
    pub(crate) fn feeders(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let (mut waiting, mut seen) = (self.nodes[node].inputs.clone(), HashSet::new());
        std::iter::from_fn(move || {
            let next = std::iter::from_fn(|| waiting.pop()).find(|&node| seen.insert(node))?;
            waiting.extend(&self.nodes[next].inputs);
            Some(next)
        })
    }

    /// By actuator: whether one of the `chosen` nodes reads it, or another actuator is derived from it.
    fn read_by(&self, chosen: impl Fn(NodeId) -> bool) -> Vec<bool> {
        let mut is_read = vec![false; self.stewards.len()];
        let derived = ActuatorId::all(self.stewards.len())
            .filter(|&id| matches!(self.stewards[id].actuator.origin, Origin::Derived(_)))
            .flat_map(|id| self.followed(id));
        let tapped = NodeId::all(self.nodes.len()).filter(|&id| chosen(id)).filter_map(|id| self.nodes[id].tap());
        tapped.chain(derived).for_each(|id| is_read[id] = true);
        is_read
    }

    /// The actuators that get a value at a settled instant.
    fn settled(&self) -> impl Iterator<Item = ActuatorId> {
        ActuatorId::all(self.stewards.len()).filter(|&id| !self.stewards[id].is_on_demand())
    }

    fn sort_actuators(&mut self) {
        for (steward, (agent, position)) in self.stewards.iter().filter_map(|it| Some((it, it.owner?))) {
            let (Positions { held, required, restless, tracked }, it) =
                (&mut self.agents[agent].positions, &steward.actuator);
            if it.is_loaded() && steward.held.is_some() {
                held.insert(if it.is_optional { held.len() } else { *required }, position);
                *required += usize::from(!it.is_optional);
            }
            restless.extend((it.is_loaded() && steward.held.is_none()).then_some(position));
            tracked.extend(steward.is_taken().then_some(position));
        }
    }

    /// Courses are computed point by point, so one that is read along two paths is remembered.
    fn assign_memos(&mut self) {
        let mut consumers = vec![0usize; self.nodes.len()];
        let mut is_read = vec![false; self.stewards.len()];
        for node in &self.nodes {
            node.inputs.iter().for_each(|&input| consumers[input] += 1);
            node.tap()
                .into_iter()
                .chain(node.weight.actuator)
                .chain(node.priority.actuator)
                .for_each(|id| is_read[id] = true);
        }
        let mut slots = 0..;
        for (node, consumers) in self.nodes.iter_mut().zip(consumers) {
            if consumers > 1 && node.flow == Flow::Course {
                node.memo = slots.next();
            }
        }
        for (steward, is_read) in self.stewards.iter_mut().zip(is_read) {
            let is_computed = !steward.writers.is_empty() || matches!(steward.actuator.origin, Origin::Derived(_));
            if (is_read && is_computed) || steward.consults() {
                steward.memo = slots.next();
            }
        }
        self.memos = slots.start;
    }
}

impl AgentPlan {
    pub(crate) fn actuators(&self) -> impl Iterator<Item = ActuatorId> + Clone + use<> {
        self.actuators.clone().map(ActuatorId::new)
    }

    pub(crate) fn actuator(&self, position: usize) -> ActuatorId {
        ActuatorId::new(self.actuators.start + position)
    }

    /// Of an agent with a fixed step.
    pub(crate) fn grid(&self, clock: &Clock) -> Option<Grid> {
        let Pace::Fixed(period, anchor) = self.abilities.pace else { return None };
        Some(Grid { anchor: anchor.unwrap_or(clock.start()), period })
    }

    pub(crate) fn has_grid(&self) -> bool {
        matches!(self.abilities.pace, Pace::Fixed(..))
    }

    pub(crate) fn advances(&self) -> bool {
        self.abilities.pace != Pace::Stateless
    }
}

impl Steward {
    /// Whether its agent gives its value only when the application asks for it.
    pub(crate) fn is_on_demand(&self) -> bool {
        self.is_unused && self.actuator.is_tracked()
    }

    /// Whether its track is all that it has, unless it is overridden.
    pub(crate) fn is_plain_output(&self) -> bool {
        self.actuator.is_tracked() && self.actuator.role == Role::Output && !self.actuator.events
    }

    /// Whether its value is taken from a field after each step.
    pub(crate) fn is_taken(&self) -> bool {
        self.actuator.is_tracked() && !self.is_unused
    }

    pub(crate) fn resets(&self) -> bool {
        self.settings.unwritten.map_or(self.actuator.resets, |unwritten| unwritten == Unwritten::Reset)
    }

    pub(crate) fn keeps(&self) -> bool {
        matches!(self.actuator.origin, Origin::Steward) && !self.resets() && !self.actuator.events
    }

    /// Whether readers get the committed value throughout a cycle.
    pub(crate) fn shows_committed(&self) -> bool {
        !self.actuator.events && (self.actuator.delayed || self.settings.visible == Visible::AtCommit)
    }

    /// Whether a loop may come to use the value of the instant `now`.
    pub(crate) fn is_wanted(&self, now: Time, clock: &Clock) -> bool {
        let ahead = (clock.step().length() + Time::TICK) * self.history.max(1) as i64;
        self.looped.meet(Interval::new(now, now + ahead + Time::TICK))
    }

    /// Whether its resolver may be slow, or a person.
    pub(crate) fn consults(&self) -> bool {
        matches!(self.settings.resolve, Some(Resolve::Ask | Resolve::Custom(_)))
    }

    pub(crate) fn blends(&self) -> bool {
        matches!(self.settings.resolve, Some(Resolve::Blend))
    }
}

impl NodePlan {
    /// The actuator that it reads.
    pub(crate) fn tap(&self) -> Option<ActuatorId> {
        self.actuator.filter(|_| !matches!(self.op, Op::Sink))
    }

    /// Of a node that is known to read one.
    pub(crate) fn read(&self) -> ActuatorId {
        self.tap().expect("it reads an actuator")
    }

    pub(crate) fn delay(&self) -> Time {
        if let Op::Recall { delay, .. } = self.op { delay } else { Time::ZERO }
    }

    pub(crate) fn every(&self) -> Option<Period> {
        if let Op::Recall { every, .. } = self.op { every } else { None }
    }

    /// False if its delay takes all its reads back before the cycle.
    pub(crate) fn waits(&self, clock: &Clock) -> bool {
        self.delay() < clock.step().length()
    }

    /// What messages call it.
    pub(crate) fn title(&self) -> String {
        format!("{} `{}`", if self.in_link { "link" } else { self.op.kind() }, self.name)
    }

    /// The field that holds what is special about it.
    fn field(&self) -> &'static str {
        match (&self.op, self.in_link) {
            (Op::Source(_) | Op::Recall { .. }, true) => "from",
            (Op::Transform(_), true) => "map",
            (Op::Sink, true) => "to",
            (Op::Source(_) | Op::Recall { .. } | Op::Sink, false) => "actuator",
            (Op::SplitBy, _) => "length",
            (Op::Transform(_), _) => "formula",
            (Op::Constant(_), _) => "value",
            (Op::Gate(_), _) => "during",
            _ => "",
        }
    }

    fn finding(&self, severity: Severity, message: impl std::fmt::Display) -> Finding {
        Finding::new(severity, message).at(self.part, self.field())
    }
}
