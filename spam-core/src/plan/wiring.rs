//! From names to indices.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{ActuatorId, AgentId, AgentPlan, Flow, Knob, NodeId, NodePlan, Plan, Steward};
use crate::agent::{Actuator, AnyAgent, Body, Origin, Role};
use crate::graph::{Entry, Finding, Graph, Link, Node, Op, Part, Read, Severity};
use crate::names::{is_valid, suggest};
use crate::steward::{Deliver, Forecast, StewardSettings, Visible};
use crate::time::{Interval, Windows};
use crate::value::{Type, Value};

/// Past this many, unknown names get no suggestion: each costs a pass over all names.
const SUGGESTIONS: usize = 100;

/// The plan's tables, the agents, and whether no name was only reserved.
pub(super) fn wire(graph: Graph) -> (Plan, Vec<Box<dyn Body>>, bool) {
    let mut wiring = Wiring::new(&graph);
    let mut entries: Vec<_> = graph.parts.into_iter().collect();
    entries.sort_by_key(|(_, (added, _))| *added);
    let (mut agents, mut nodes, mut links, mut stewards, mut records) = (vec![], vec![], vec![], vec![], vec![]);
    for (part, (_, entry)) in entries {
        match entry {
            Entry::Agent(name, agent) if wiring.claim(&name, part, "") => agents.push((name, part, agent)),
            Entry::Node(name, node) if wiring.claim(&name, part, "") => nodes.push((name, part, node)),
            Entry::Link(link) if link.name.as_ref().is_none_or(|name| wiring.claim(name, part, "name")) => {
                links.push((part, link))
            }
            Entry::Steward(actuator, settings) => stewards.push((actuator, part, settings)),
            Entry::Record(actuator) => records.push((actuator, part)),
            Entry::Reserved(name) => drop(wiring.reserved.insert(name)),
            _ => {}
        }
    }
    agents.sort_by(|a, b| a.0.cmp(&b.0));
    nodes.sort_by(|a, b| a.0.cmp(&b.0));
    links.sort_by_cached_key(|(_, link)| link.rank());

    // Every actuator must exist before the first one is looked up.
    let bodies = agents.into_iter().map(|(name, part, agent)| wiring.agent(name, part, agent)).collect();
    let sinks = nodes.iter().filter(|(_, _, node)| matches!(node.op, Op::Sink));
    let named_links = links.iter().filter_map(|(_, link)| Some((link.name.as_ref()?, link.weight, link.priority)));
    for (name, weight, priority) in sinks.map(|(name, _, node)| (name, node.weight, node.priority)).chain(named_links) {
        wiring.offer_knobs(name, weight, priority);
    }
    wiring.nodes(nodes);
    wiring.links(links);
    stewards.into_iter().for_each(|(actuator, part, settings)| wiring.settings(&actuator, part, settings));
    wiring.plan.recorded = records.iter().filter_map(|(actuator, part)| wiring.find(actuator, *part, "")).collect();
    (wiring.plan, bodies, wiring.reserved.is_empty())
}

struct Wiring {
    plan: Plan,
    claimed: HashMap<String, (Part, &'static str)>,
    reserved: HashSet<String>,
}

impl Wiring {
    fn new(graph: &Graph) -> Self {
        let fault = graph.clock.fault().map(|(field, cause)| Finding::error(cause).at(None, format!("clock.{field}")));
        let plan = Plan {
            clock: graph.clock,
            agents: Vec::new(),
            stewards: Vec::new(),
            nodes: Vec::new(),
            feedbacks: Vec::new(),
            recorded: Vec::new(),
            phases: Vec::new(),
            memos: 0,
            keeps_history: false,
            loops: Vec::new(),
            findings: fault.into_iter().collect(),
            fingerprint: 0,
            actuator_names: HashMap::new(),
        };
        Self { plan, claimed: HashMap::new(), reserved: HashSet::new() }
    }

    /// Agents, links and nodes share one space of names. Says whether this one was free.
    fn claim(&mut self, name: &str, part: Part, field: &'static str) -> bool {
        if !is_valid(name) {
            let help = "a name is made of letters, digits, `_` and `-`";
            self.report(Finding::error(format_args!("`{name}` cannot be a name")).advise(Some(help)).at(part, field));
            self.reserved.insert(name.split('.').next().unwrap_or(name).into());
        }
        let (first, first_field) = *self.claimed.entry(name.into()).or_insert((part, field));
        if first != part {
            self.report(
                Finding::error(format_args!("the name `{name}` is used twice")).at(part, field).at(first, first_field),
            );
            self.reserved.insert(name.into());
        }
        first == part
    }

    fn agent(&mut self, name: String, part: Part, agent: AnyAgent) -> Box<dyn Body> {
        let (id, first) = (AgentId::new(self.plan.agents.len()), self.plan.stewards.len());
        for fault in &agent.faults {
            let path = fault.parameter_path().unwrap_or_default();
            let subject = if path.is_empty() { format!("agent `{name}`") } else { format!("`{name}.{path}`") };
            self.report(Finding::error(format_args!("{subject}: {fault}")).at(part, path));
            self.reserved.insert(name.clone());
        }
        for (position, actuator) in agent.actuators.into_iter().enumerate().filter(|_| agent.faults.is_empty()) {
            self.post(&name, actuator, Some((id, position)));
        }
        self.plan.agents.push(AgentPlan {
            name,
            part,
            abilities: agent.abilities,
            actuators: first..self.plan.stewards.len(),
        });
        agent.body
    }

    fn offer_knobs(&mut self, sink: &str, weight: f64, priority: f64) {
        for (knob, first) in [("weight", weight), ("priority", priority)] {
            self.post(sink, Actuator::new(knob.into(), Role::State, Origin::Steward, Value::Real(first)), None);
        }
    }

    fn post(&mut self, prefix: &str, actuator: Actuator, owner: Option<(AgentId, usize)>) {
        let name: Arc<str> = format!("{prefix}.{}", actuator.name).into();
        self.plan.actuator_names.insert(name.clone(), ActuatorId::new(self.plan.stewards.len()));
        self.plan.stewards.push(Steward {
            name,
            actuator,
            owner,
            settings: StewardSettings::default(),
            settings_part: None,
            writers: Vec::new(),
            history: 0,
            lags: false,
            looped: Windows::default(),
            memo: None,
        });
    }

    fn nodes(&mut self, nodes: Vec<(String, Part, Node)>) {
        let ids: HashMap<_, _> = nodes.iter().map(|(name, ..)| name.as_str()).zip(NodeId::all(nodes.len())).collect();
        for (name, part, node) in &nodes {
            let mut inputs = Vec::new();
            for (index, input) in node.inputs.iter().enumerate() {
                let fault = match ids.get(input.as_str()) {
                    Some(&id) if matches!(nodes[id].2.op, Op::Sink) => {
                        Finding::error(format_args!("sink `{input}` has no output"))
                    }
                    Some(&id) => {
                        inputs.push(id);
                        continue;
                    }
                    None if self.reserved.contains(input) => continue,
                    None if self.plan.find_actuator(input).is_some() => {
                        Finding::error(format_args!("`{input}` is an actuator, not a node"))
                            .advise(Some("read it with a source"))
                    }
                    None => {
                        let known = nodes.iter().map(|(name, ..)| name.as_str());
                        let help = (self.plan.findings.len() < SUGGESTIONS).then(|| suggest(input, known));
                        Finding::error(format_args!("there is no node `{input}`")).advise(help.flatten())
                    }
                };
                self.report(fault.at(*part, node.op.input_field(index)));
            }
            let mut wired = NodePlan::new(name.as_str().into(), Some(*part), false, node.op.clone(), inputs);
            wired.broken = wired.inputs.len() < node.inputs.len();
            if node.inputs.is_empty() && !matches!(node.op, Op::Starter) {
                self.report(
                    Finding::error(format_args!("{} has no inputs, so it never fires", wired.title()))
                        .at(*part, "inputs"),
                );
                wired.broken = true;
            }
            self.add(wired, node.actuator.as_deref(), [node.weight, node.priority]);
        }
    }

    fn links(&mut self, links: Vec<(Part, Link)>) {
        let mut starter = None;
        for (part, link) in links {
            let first = NodePlan::new("links".into(), None, false, Op::Starter, Vec::new());
            let mut last = *starter.get_or_insert_with(|| self.add(first, None, [1.0, 0.0]));
            let (name, knobs) = (Arc::<str>::from(link.label()), [link.weight, link.priority]);
            let chain = [
                (link.during.map(Op::Gate), None),
                (Some(Op::Source(Read::Course)), Some(link.from.as_str())),
                (link.map.map(Op::Transform), None),
                (Some(Op::Sink), Some(link.to.as_str())),
            ];
            for (op, actuator) in chain.into_iter().filter_map(|(op, actuator)| Some((op?, actuator))) {
                last = self.add(NodePlan::new(name.clone(), Some(part), true, op, vec![last]), actuator, knobs);
            }
        }
    }

    fn add(&mut self, mut node: NodePlan, actuator: Option<&str>, [weight, priority]: [f64; 2]) -> NodeId {
        let id = NodeId::new(self.plan.nodes.len());
        if let (Some(name), Some(part)) = (actuator, node.part) {
            node.actuator = self.find(name, part, node.field());
            node.broken |= node.actuator.is_none();
        }
        match (&node.op, node.actuator) {
            (Op::Gate(during), _) if during.end() < during.start() => {
                let message = format!("the window ends at {}, before it starts at {}", during.end(), during.start());
                self.report(node.finding(Severity::Error, message));
            }
            (Op::Sink, Some(target)) => {
                let knob =
                    |knob, first| Knob { first, actuator: self.plan.find_actuator(&format!("{}.{knob}", node.name)) };
                (node.weight, node.priority) = (knob("weight", weight), knob("priority", priority));
                self.plan.stewards[target].writers.push(id);
            }
            _ => {}
        }
        for (field, _) in
            [("weight", node.weight), ("priority", node.priority)].iter().filter(|(_, knob)| !knob.first.is_finite())
        {
            self.report(Finding::error(format_args!("a {field} must be finite")).at(node.part, *field));
        }
        self.plan.nodes.push(node);
        id
    }

    fn settings(&mut self, name: &str, part: Part, settings: StewardSettings) {
        let Some(id) = self.find(name, part, "") else { return };
        let steward = &mut self.plan.stewards[id];
        if let Some(first) = steward.settings_part.replace(part) {
            return self.report(
                Finding::error(format_args!("the steward of `{name}` is set twice")).at(part, "").at(first, ""),
            );
        }
        if let Some((field, cause)) = misfit(&settings, &steward.actuator) {
            self.plan.findings.push(Finding::error(format_args!("`{name}` {cause}")).at(part, field));
        }
        steward.settings = settings;
    }

    fn find(&mut self, name: &str, part: Part, field: &str) -> Option<ActuatorId> {
        if self.reserved.contains(name) || self.reserved.contains(name.split('.').next().unwrap_or(name)) {
            return None;
        }
        let found = self.plan.find_actuator(name);
        if found.is_none() {
            let unknown = match self.plan.findings.len() {
                ..SUGGESTIONS => self.plan.unknown_actuator(name),
                _ => Finding::error(format_args!("there is no actuator `{name}`")),
            };
            self.report(unknown.at(part, field));
        }
        found
    }

    fn report(&mut self, finding: Finding) {
        self.plan.findings.push(finding);
    }
}

/// The first setting that makes no sense for this actuator, and why.
fn misfit(settings: &StewardSettings, actuator: &Actuator) -> Option<(&'static str, String)> {
    let ty = &actuator.ty;
    let writing = [
        ("resolve", settings.resolve.is_some()),
        ("deliver", settings.deliver != Deliver::All),
        ("unwritten", settings.unwritten.is_some()),
    ];
    let reading = [("forecast", settings.forecast.is_some()), ("visible", settings.visible != Visible::Immediately)];
    let first_set = |fields: &[(&'static str, bool)]| fields.iter().find(|(_, set)| *set).map(|(field, _)| *field);
    if let Some(field) = first_set(&writing).or(first_set(&reading)).filter(|_| actuator.events) {
        return Some((field, "carries events, which all pass as they are".into()));
    }
    if let Some(field) = first_set(&writing).filter(|_| actuator.role == Role::Output) {
        return Some((field, "is an output, so nothing writes it".into()));
    }
    match (&settings.resolve, &settings.forecast) {
        (Some(resolve), _) if !resolve.accepts(ty) => {
            Some(("resolve", format!("is of type {ty}, which has no `{resolve:?}`")))
        }
        (_, Some(Forecast::Linear | Forecast::Cubic)) if !ty.is_continuous() => {
            Some(("forecast", format!("is of type {ty}, which can only be held")))
        }
        _ if settings.unwritten.is_some() && actuator.is_tracked() => {
            Some(("unwritten", "is a state, which its agent advances while nothing writes it".into()))
        }
        _ => None,
    }
}

impl NodePlan {
    fn new(name: Arc<str>, part: Option<Part>, in_link: bool, op: Op, inputs: Vec<NodeId>) -> Self {
        Self {
            name,
            part,
            in_link,
            op,
            inputs,
            actuator: None,
            weight: Knob { first: 1.0, actuator: None },
            priority: Knob { first: 0.0, actuator: None },
            broken: false,
            ty: Type::Flag,
            flow: Flow::Held,
            windows: Windows::of(Interval::ALWAYS),
            live: false,
            whole: false,
            feedback: None,
            forecast: Forecast::Hold,
            memo: None,
        }
    }
}
