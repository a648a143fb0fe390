//! From names to indices.

mod angles;
mod joints;
mod links;
mod settings;
mod signs;
mod units;

use std::collections::{HashMap, HashSet};

use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};

use crate::agent::{Actuator, AnyAgent, DynAgent, Origin, Pace, Role, Usage};
use crate::graph::{Entry, Finding, Graph, Link, Node, Part, Severity};
use crate::names::{is_name, suggest};
use crate::node::{Gate, Op};
use crate::plan::{
    ActuatorId, AgentId, AgentPlan, Attribute, Coupling, Demand, Layout, NodeId, NodePlan, Plan, Positions, SEARCHED,
    StewardPlan,
};
use crate::sorting::SharedSort;
use crate::steward::{Resolve, StewardSettings};
use crate::storage::{Pool, Sparse};
use crate::time::Time;
use crate::value::{Type, Value};

/// Past this many, unknown names get no suggestion: each costs a pass over all names.
const SUGGESTIONS: usize = 100;

/// The most links and columns that all `*` together may stand for.
const MOST_MATCHES: usize = 2_000_000;

pub(super) struct Resolved {
    pub(super) plan: Plan,
    /// In the plan's order.
    pub(super) agents: Vec<Box<dyn DynAgent>>,
    /// False if any name is only reserved, so the graph cannot be built.
    pub(super) is_complete: bool,
}

pub(super) fn resolve(mut graph: Graph) -> Resolved {
    let (records_outputs, auxiliary) = (graph.records_outputs, std::mem::take(&mut graph.auxiliary));
    let (assumed_units, mut resolver) = (std::mem::take(&mut graph.assumed_units), PlanBuilder::new(&graph));
    if graph.parts.values().any(|(_, scope, _)| !scope.is_empty()) {
        let entries = || graph.parts.values().map(|(.., entry)| entry);
        let writers =
            entries().filter_map(|entry| if let Entry::Node(_, node) = entry { node.writer.as_deref() } else { None });
        let defined = entries().filter_map(Entry::name).chain(writers).map(String::from).collect();
        graph.parts.values_mut().for_each(|(_, scope, entry)| entry.resolve_names(scope, &defined));
    }
    let mut order: Vec<_> = graph.parts.iter().map(|(part, (added, ..))| (*added, part)).collect();
    order.shared_sort();
    let (mut agents, mut nodes, mut links, mut uses) = (vec![], vec![], vec![], vec![]);
    for (part, (.., entry)) in order.into_iter().filter_map(|(_, part)| Some((Part(part), graph.parts.remove(part)?))) {
        match entry {
            Entry::Agent(name, agent) if resolver.claim(&name, part, "") => agents.push((name, part, agent)),
            Entry::Node(name, node) if resolver.claim(&name, part, "") => nodes.push((name, part, node)),
            Entry::Link(link) if link.name.as_ref().is_none_or(|name| resolver.claim(name, part, "name")) => {
                links.push((part, link))
            }
            Entry::Reserved(name) => drop(resolver.reserved.insert(name)),
            other => uses.push((part, other)),
        }
    }
    drop(graph);
    agents.shared_sort_by(|a, b| a.0.cmp(&b.0));
    nodes.shared_sort_by(|a, b| a.0.cmp(&b.0));
    resolver.plan.stewards.reserve(agents.iter().map(|(.., agent)| agent.actuators.len()).sum());
    resolver.plan.nodes.reserve(nodes.len() + 2 * links.len());

    // Every actuator must exist before the first one is looked up.
    let instances = agents.into_iter().map(|(name, part, agent)| resolver.agent(name, part, agent)).collect();
    let mut links: Vec<_> = links.into_iter().flat_map(|(part, link)| resolver.expand(part, link)).collect();
    if resolver.matches > MOST_MATCHES {
        resolver.reserved.extend(links.drain(..).filter_map(|(_, link)| link.name));
    }
    order_links(&mut links);
    let sinks = nodes.iter().filter(|(_, _, node)| matches!(node.op, Op::Sink));
    let sinks = sinks.map(|(name, _, node)| (node.writer.as_ref().unwrap_or(name), node.weight, node.priority));
    let named_links = links.iter().filter_map(|(_, link)| Some((link.name.as_ref()?, link.weight, link.priority)));
    sinks.chain(named_links).for_each(|(name, weight, priority)| resolver.offer_attributes(name, weight, priority));
    let plain_links = links.iter().filter(|(_, link)| link.converts && link.map.is_none());
    let converters = nodes.iter().filter_map(|(.., node)| Some(node.converts.as_ref()?.each_ref().map(String::as_str)));
    units::assume(&mut resolver.plan, assumed_units);
    units::infer(&mut resolver.plan, plain_links.map(|(_, link)| [&*link.from, &*link.to]).chain(converters));
    resolver.nodes(nodes);
    resolver.links(links);
    let mut patterns = Vec::new();
    for (part, entry) in uses {
        match entry {
            Entry::Steward(actuator, settings) if resolver.plan.is_pattern(&actuator) => {
                patterns.push((actuator, part, settings))
            }
            Entry::Steward(actuator, settings) => resolver.settings(&actuator, part, settings),
            Entry::Record(actuator) => resolver.record(&actuator, part),
            Entry::Stop(actuator) => resolver.stop(&actuator, part),
            _ => {}
        }
    }
    resolver.settings_by_pattern(patterns);
    for steward in resolver
        .plan
        .stewards
        .iter_mut()
        .filter(|steward| steward.actuator.is_proxy() && steward.actuator.profile.resolved_inside)
    {
        // `Ask` makes the steward gather claims with their weights. It is never called, since the claims are forwarded.
        steward.forwards = steward.settings.resolve.is_none();
        steward.settings.resolve.get_or_insert(Resolve::Ask);
    }
    let carries_events = |&id: &ActuatorId| resolver.plan.stewards[id].actuator.carries_events();
    resolver.plan.event_carriers = resolver.plan.actuator_ids().filter(carries_events).collect();
    for agent in &mut resolver.plan.agents {
        agent.is_auxiliary = auxiliary.contains(agent.name.as_str());
    }
    if records_outputs && resolver.plan.recorded.is_empty() {
        resolver.plan.recorded = resolver.plan.actuator_ids().filter(|&id| resolver.plan.is_result(id)).collect();
    }
    Resolved { is_complete: resolver.reserved.is_empty(), plan: resolver.plan, agents: instances }
}

/// Sorts links by name, which also orders each actuator's writers. Plain links to an actuator with no other writer come
/// last. Checkpoints number nodes in this order.
fn order_links(links: &mut [(Part, Link)]) {
    let mut writers = HashMap::<_, u32>::with_capacity(links.len());
    links.iter().for_each(|(_, link)| *writers.entry(link.to.clone()).or_default() += 1);
    links.sort_by_cached_key(|(_, link)| (link.is_plain() && writers[&link.to] == 1, link.rank()));
}

struct PlanBuilder {
    plan: Plan,
    claimed: HashMap<SmolStr, (Part, &'static str)>,
    reserved: HashSet<String>,
    /// How many links and columns all `*` patterns have expanded to.
    matches: usize,
    layouts: Pool<Layout>,
    ops: Pool<Op>,
}

impl PlanBuilder {
    fn new(graph: &Graph) -> Self {
        let fault = graph.clock.fault().map(|(field, cause)| Finding::error(cause).at(None, format!("clock.{field}")));
        let loose = graph.loops.fault().map(|cause| Finding::error(cause).at(None, "loops.tolerance"));
        let plan = Plan {
            clock: graph.clock,
            longest_cycle: graph.clock.step().length() + Time::TICK,
            agents: Vec::new(),
            stewards: Vec::new(),
            nodes: Vec::new(),
            feedbacks: Vec::new(),
            blocks: Vec::new(),
            systems: Vec::new(),
            inlined_by: Vec::new(),
            reactors: Vec::new(),
            reaction_order: Vec::new(),
            start_links: Vec::new(),
            event_carriers: Vec::new(),
            many_writers: Vec::new(),
            recorded: Vec::new(),
            phases: Vec::new(),
            memos: 0,
            demands_everything: graph.demands_everything,
            kept_courses: graph.kept_courses,
            policy: graph.loops,
            edition: graph.edition,
            reads_everything: graph.reads_everything,
            stops: Vec::new(),
            loops: Vec::new(),
            findings: fault.into_iter().chain(loose).collect(),
            fingerprint: 0,

            actuator_names: HashMap::new(),
        };
        Self {
            plan,
            claimed: HashMap::new(),
            reserved: HashSet::new(),
            matches: 0,
            layouts: Pool::default(),
            ops: Pool::default(),
        }
    }

    /// Agents, links and nodes share one namespace. Returns whether `name` was free.
    fn claim(&mut self, name: &str, part: Part, field: &'static str) -> bool {
        if !is_name(name) {
            let help = "a name is made of letters, digits, `_` and `-`";
            self.report(
                Finding::error(format_args!("`{name}` cannot be a name")).with_help(Some(help)).at(part, field),
            );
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

    fn agent(&mut self, name: SmolStr, part: Part, mut agent: AnyAgent) -> Box<dyn DynAgent> {
        let (id, first) = (AgentId::new(self.plan.agents.len()), self.plan.stewards.len());
        for fault in &agent.faults {
            let path = fault.parameter_path().unwrap_or_default();
            let subject = if path.is_empty() { format!("agent `{name}`") } else { format!("`{name}.{path}`") };
            self.report(Finding::error(format_args!("{subject}: {fault}")).at(part, path));
            self.reserved.insert(name.to_string());
        }
        for (position, actuator) in agent.actuators.into_iter().enumerate().filter(|_| agent.faults.is_empty()) {
            self.post(&name, actuator, Some((id, position)));
        }
        if agent.abilities.pace == Pace::Even {
            agent.abilities.pace = Pace::Fixed(self.plan.clock.step(), None);
        }
        let AnyAgent { type_name, abilities, .. } = agent;
        let (count, positions) = (self.plan.stewards.len() - first, Positions::default());
        let mut layout = Layout { count, type_name, abilities, positions }.into();
        self.layouts.share(&mut layout);
        let (first, formulas) = (ActuatorId::new(first), agent.formulas);
        self.plan.agents.push(AgentPlan {
            name,
            part,
            first,
            layout,
            formulas,
            exposed: agent.exposed,
            inner_graph: agent.inner_graph,
            system: None,
            coupling: Coupling::None,
            reactor: None,
            is_auxiliary: false,
            block: None,
            sleeps: false,
        });
        agent.agent
    }

    fn offer_attributes(&mut self, sink: &str, weight: f64, priority: f64) {
        if self.plan.find_actuator(&format!("{sink}.weight")).is_some() {
            return;
        }
        for (attribute, first) in [("weight", weight), ("priority", priority)] {
            self.post(sink, Actuator::new(attribute.into(), Role::State, Origin::Steward, Value::Real(first)), None);
        }
    }

    fn post(&mut self, prefix: &str, actuator: Actuator, owner: Option<(AgentId, usize)>) {
        let (name, (agent, position)) = (format_smolstr!("{prefix}.{}", actuator.name()), owner.unzip());
        let (names, id) = (&mut self.plan.actuator_names, ActuatorId::new(self.plan.stewards.len()));
        if position.is_none_or(|position| position >= SEARCHED) {
            names.insert(name.clone(), id);
        }
        for alias in actuator.other_names() {
            names.entry(format_smolstr!("{prefix}.{alias}")).or_insert(id);
        }
        self.plan.stewards.push(StewardPlan {
            name,
            actuator,
            agent,
            position: position.unwrap_or(0) as u32,
            writers: SmallVec::new(),
            settings: Sparse::default(),
            settings_part: None,
            forwards: false,

            is_inlined: false,
            is_integrated: false,
            outer: Usage::default(),
            looping: Sparse::default(),
            demand: Demand::default(),
        });
    }

    fn nodes(&mut self, nodes: Vec<(String, Part, Node)>) {
        let ids: HashMap<_, _> = nodes.iter().map(|(name, ..)| name.as_str()).zip(NodeId::all(nodes.len())).collect();
        for (name, part, node) in &nodes {
            let mut inputs = SmallVec::new();
            for (index, input) in node.inputs.iter().enumerate() {
                let fault = match ids.get(input.as_str()) {
                    Some(&id) if matches!(nodes[id].2.op, Op::Sink) => {
                        Finding::error(format_args!("sink `{input}` has no output"))
                    }
                    Some(&id) => {
                        inputs.push(id);
                        continue;
                    }
                    None if self.is_reserved(input) => continue,
                    None if self.plan.find_actuator(input).is_some() => {
                        Finding::error(format_args!("`{input}` is an actuator, not a node"))
                            .with_help(Some("read it with a source"))
                    }
                    None => {
                        let known = nodes.iter().map(|(name, ..)| name.as_str());
                        let help = (self.plan.findings.len() < SUGGESTIONS).then(|| suggest(input, known));
                        Finding::error(format_args!("there is no node `{input}`")).with_help(help.flatten())
                    }
                };
                self.report(fault.at(*part, node.op.rule().input_field(index)).seeking(input));
            }
            let mut planned = NodePlan::new(
                node.writer.as_ref().unwrap_or(name).as_str().into(),
                Some(*part),
                false,
                node.op.clone(),
                inputs,
            );
            planned.is_broken = planned.inputs.len() < node.inputs.len();
            if let Some([from, to]) = &node.converts {
                match units::conversion(&self.plan, from, to) {
                    Ok(Some(conversion)) => {
                        (planned.op, planned.is_inferred) = (conversion.op.into(), conversion.is_inferred)
                    }
                    Ok(None) => {}
                    Err(fault) => self.report(fault.finding().at(*part, "to").seeking(to)),
                }
            }
            if node.inputs.is_empty() && !matches!(node.op, Op::Starter | Op::Recall(_)) {
                self.report(
                    Finding::error(format_args!("{} has no inputs, so it never fires", planned.title()))
                        .at(*part, "inputs"),
                );
                planned.is_broken = true;
            }
            self.add(planned, node.actuator.as_deref(), [node.weight, node.priority]);
        }
    }

    fn expand(&mut self, part: Part, link: Link) -> Vec<(Part, Link)> {
        let is_lost = [&link.from, &link.to].iter().any(|end| end.contains('*') && self.is_reserved(end));
        let name = link.name.clone();
        match (self.matches <= MOST_MATCHES).then(|| self.plan.expand(link)) {
            Some(Ok(links::Expansion { links, near_misses })) => {
                for finding in near_misses {
                    self.report(finding.at(part, "to"));
                }
                self.count_matches(if links.len() > 1 { links.len() } else { 0 }, part);
                return links.into_iter().map(|link| (part, link)).collect();
            }
            Some(Err((field, finding))) if !is_lost => self.report(finding.at(part, field)),
            _ => {}
        }
        self.reserved.extend(name);
        Vec::new()
    }

    /// Past the limit, nothing more is matched.
    fn count_matches(&mut self, count: usize, part: Part) {
        self.matches += count;
        if self.matches > MOST_MATCHES {
            let message = format!("all `*` together may stand for {MOST_MATCHES} links and columns at most");
            self.report(Finding::error(message).at(part, ""));
        }
    }

    fn links(&mut self, links: Vec<(Part, Link)>) {
        let mut starter = None;
        for (part, link) in links {
            let (name, attributes) = (link.label(), [link.weight, link.priority]);
            let (chain, findings) = self.plan.chain(&link);
            self.plan.findings.extend(findings.into_iter().flatten().map(|(field, finding)| finding.at(part, field)));
            let first = || NodePlan::new("links".into(), None, false, Op::Starter, SmallVec::new());
            let recalls = matches!(chain[0].op, Op::Recall(_));
            let mut last = (!recalls).then(|| *starter.get_or_insert_with(|| self.add(first(), None, [1.0, 0.0])));
            for links::LinkNode { op, actuator, is_inferred } in chain {
                let node = NodePlan::new(name.clone(), Some(part), true, op, last.into_iter().collect());
                last = Some(self.add(NodePlan { is_inferred, ..node }, actuator, attributes));
            }
        }
    }

    fn record(&mut self, name: &str, part: Part) {
        if self.matches > MOST_MATCHES {
            return;
        }
        let is_pattern = self.plan.is_pattern(name);
        let found: Vec<_> = if is_pattern {
            self.plan.matches(name).map(|(id, _)| id).collect()
        } else {
            self.find(name, part, "").into_iter().collect()
        };
        if is_pattern && found.is_empty() && !self.is_reserved(name) {
            self.report(Finding::error(format_args!("`{name}` matches no actuator")).at(part, ""));
        }
        self.count_matches(if is_pattern { found.len() } else { 0 }, part);
        self.plan.recorded.extend(found);
    }

    fn stop(&mut self, name: &str, part: Part) {
        let Some(id) = self.find(name, part, "") else { return };
        let actuator = &self.plan.stewards[id].actuator;
        if *actuator.ty() != Type::Flag && !actuator.carries_events() {
            self.report(
                Finding::error(format_args!("`{name}` is not a flag and carries no events, so it cannot stop the run"))
                    .at(part, ""),
            );
        }
        self.plan.stops.push(id);
    }

    fn is_reserved(&self, actuator: &str) -> bool {
        let owner = actuator.split('.').next().unwrap_or(actuator);
        let scopes = owner.match_indices('/').map(|(slash, _)| &owner[..slash]);
        scopes.chain([owner, actuator]).any(|name| self.reserved.contains(name))
    }

    fn add(&mut self, mut node: NodePlan, actuator: Option<&str>, [weight, priority]: [f64; 2]) -> NodeId {
        let id = NodeId::new(self.plan.nodes.len());
        if let (Some(name), Some(part)) = (actuator, node.part) {
            node.actuator = self.find(name, part, node.field());
            node.is_broken |= node.actuator.is_none();
        }
        match (&*node.op, node.actuator) {
            (Op::Gate(Gate(during)), _) if during.end() < during.start() => {
                let message = format!("the window ends at {}, before it starts at {}", during.end(), during.start());
                self.report(node.finding(Severity::Error, message));
            }
            (Op::Sink, Some(target)) => {
                let attribute = |attribute, first| Attribute { first, actuator: self.plan.attribute(&node, attribute) };
                let attributes = [attribute("weight", weight), attribute("priority", priority)];
                node.attributes = (attributes != NodePlan::PLAIN_ATTRIBUTES).then(|| Box::new(attributes));
                self.plan.stewards[target].writers.push(id);
            }
            _ => {}
        }
        for (field, _) in [("weight", node.weight()), ("priority", node.priority())]
            .iter()
            .filter(|(_, attribute)| !attribute.first.is_finite())
        {
            self.report(Finding::error(format_args!("a {field} must be finite")).at(node.part, *field));
        }
        self.ops.share(&mut node.op);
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
        if let Some((field, cause)) = settings.misfit(&steward.actuator) {
            self.plan.findings.push(Finding::error(format_args!("`{name}` {cause}")).at(part, field));
        }
        *steward.settings = settings;
    }

    /// A pattern sets the stewards that its settings suit, except those that are set by name.
    fn settings_by_pattern(&mut self, patterns: Vec<(String, Part, StewardSettings)>) {
        let is_named: Vec<_> = self.plan.stewards.iter().map(|steward| steward.settings_part.is_some()).collect();
        for (pattern, part, settings) in patterns {
            if self.matches > MOST_MATCHES {
                return;
            }
            let matched: Vec<_> = self.plan.matches(&pattern).map(|(id, _)| id).collect();
            self.count_matches(matched.len(), part);
            let suits = |&id: &ActuatorId| settings.misfit(&self.plan.stewards[id].actuator).is_none();
            let chosen: Vec<_> = match matched.iter().any(suits) {
                true => matched.iter().copied().filter(suits).filter(|&id| !is_named[id]).collect(),
                // The first says why the settings suit none.
                false => matched.first().copied().into_iter().collect(),
            };
            if matched.is_empty() && !self.is_reserved(&pattern) {
                self.report(Finding::error(format_args!("`{pattern}` matches no actuator")).at(part, ""));
            }
            let errors = self.plan.findings.len();
            for id in chosen {
                if self.plan.findings.len() == errors {
                    self.settings(&self.plan.stewards[id].name.clone(), part, settings.clone());
                }
            }
        }
    }

    fn find(&mut self, name: &str, part: Part, field: &str) -> Option<ActuatorId> {
        if self.is_reserved(name) {
            return None;
        }
        let found = self.plan.find_actuator(name);
        if found.is_none() {
            let unknown = match self.plan.findings.len() {
                ..SUGGESTIONS => self.plan.unknown_actuator(name),
                _ => Finding::error(format_args!("there is no actuator `{name}`")),
            };
            self.report(unknown.at(part, field).seeking(name));
        }
        found
    }

    fn report(&mut self, finding: Finding) {
        self.plan.findings.push(finding);
    }
}

impl Plan {
    /// The actuator that a sink offers as its `weight` or its `priority`, if it has a name.
    fn attribute(&self, sink: &NodePlan, attribute: &str) -> Option<ActuatorId> {
        let may_have = !sink.in_link || is_name(&sink.name);
        may_have.then(|| self.find_actuator(&format!("{}.{attribute}", sink.name)))?
    }
}
