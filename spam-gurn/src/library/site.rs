//! Where a sub-graph goes, and how it adds its nodes.

use serde::Deserialize;
use spam_core::{Actuator, AgentError, AnyAgent, Clock, Constants, Graph, Interval, Node, Part, Read, Time};

/// A routine that builds some nodes. A scene can name one that is [registered](crate::Registry::sub_graph).
///
/// ```
/// use spam_gurn::core::{AgentError, Node, map_fn};
/// use spam_gurn::library::{Site, SubGraph};
/// use spam_gurn::{Registry, Scene};
///
/// #[derive(serde::Deserialize)]
/// struct Mirror { from: String, to: String }
///
/// impl SubGraph for Mirror {
///     fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
///         let course = site.read(&self.from);
///         let flipped = site.node("flip", Node::transform([course], map_fn(|x: f64| -x)));
///         site.write(&flipped, &self.to);
///         Ok(())
///     }
/// }
///
/// let mut registry = Registry::default();
/// registry.sub_graph::<Mirror>("Mirror");
/// let scene = Scene::parse("arms.ron", r#"Scene(
///     clock: (step: 1),
///     agents: {"left": Variable(value: 2), "right": Variable()},
///     nodes: {"arms": Mirror(from: "left.value", to: "right.value")},
/// )"#)?;
/// assert_eq!(scene.build(&registry)?.get::<f64>("right.value")?, -2.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait SubGraph {
    /// Adds the nodes. A bad parameter is an [`AgentError::parameter`].
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError>;
}

/// What every use of a sub-graph can say: its name, when it is open, and the weight and priority of its writes.
#[derive(Clone, Debug, Default, Deserialize)]
#[must_use]
pub struct Placement {
    #[serde(skip)]
    pub(crate) name: String,
    input: Option<String>,
    during: Option<(Time, Time)>,
    weight: Option<f64>,
    priority: Option<f64>,
}

impl Placement {
    /// The sub-graph's nodes are called `name/…`. If it gives tokens, they come from the node
    /// `name`. If it writes, it offers the actuators `name.weight` and `name.priority`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Has it work over this node's intervals, and not over whole cycles.
    pub fn input(self, node: impl Into<String>) -> Self {
        Self { input: Some(node.into()), ..self }
    }

    /// Opens it only during this interval.
    pub fn during(self, during: Interval) -> Self {
        Self { during: Some((during.start(), during.end())), ..self }
    }

    /// The first weight of its writes, in place of 1.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight: Some(weight), ..self }
    }

    /// The first priority of its writes, in place of 0.
    pub fn priority(self, priority: f64) -> Self {
        Self { priority: Some(priority), ..self }
    }

    /// Expands a sub-graph here, and gives its parts. On an error the graph is left as it was.
    pub fn add(&self, graph: &mut Graph, sub_graph: &(impl SubGraph + ?Sized)) -> Result<Vec<Part>, AgentError> {
        let mut site =
            Site { graph, placement: self, parts: Vec::new(), cycle: None, time: None, input: String::new() };
        site.input = self.input.clone().unwrap_or_else(|| site.starter());
        if let Some(during) = site.during() {
            site.input = site.node("window", Node::gate(&site.input, during));
        }
        let outcome = sub_graph.expand(&mut site);
        if outcome.is_err() {
            site.parts.iter().for_each(|&part| _ = site.graph.remove(part));
        }
        outcome.map(|()| site.parts)
    }
}

/// A sub-graph that is being added.
#[derive(Debug)]
pub struct Site<'a> {
    graph: &'a mut Graph,
    placement: &'a Placement,
    parts: Vec<Part>,
    cycle: Option<String>,
    time: Option<String>,
    input: String,
}

impl Site<'_> {
    /// The node whose intervals it works over.
    pub fn input(&self) -> String {
        self.input.clone()
    }

    /// The window that it was given.
    pub fn during(&self) -> Option<Interval> {
        self.placement.during.map(|(start, end)| Interval::new(start, end))
    }

    /// The graph's clock.
    pub fn clock(&self) -> Clock {
        self.graph.clock()
    }

    /// The scene's parameters, for formulas.
    pub fn constants(&self) -> &Constants {
        self.graph.constants()
    }

    /// What an agent has declared of one of its actuators, if that agent has been added by now.
    pub fn actuator(&self, name: &str) -> Option<&Actuator> {
        self.graph.actuator(name)
    }

    /// A node that emits each cycle's interval.
    pub fn starter(&mut self) -> String {
        let cycle = self.cycle.take().unwrap_or_else(|| self.node("cycle", Node::starter()));
        self.cycle.insert(cycle).clone()
    }

    /// A node whose course is the seconds since the run's start. A transformer that has it as an input is applied point by point.
    pub fn time(&mut self) -> String {
        let cycle = self.starter();
        let time = self.time.take().unwrap_or_else(|| self.node("time", Node::since(cycle)));
        self.time.insert(time).clone()
    }

    /// A fresh name for a part, by what it does. It serves to name a node before it is added, for feedback.
    pub fn name(&self, role: &str) -> String {
        format!("{}/{role}-{}", self.placement.name, self.parts.len())
    }

    /// Adds a node, and gives its name.
    pub fn node(&mut self, role: &str, node: Node) -> String {
        self.node_named(self.name(role), node)
    }

    /// Adds a node under a [`name`](Self::name) that was taken earlier.
    pub fn node_named(&mut self, name: String, node: Node) -> String {
        self.parts.push(self.graph.node(&name, node));
        name
    }

    /// Adds an agent, and gives its name.
    pub fn agent(&mut self, role: &str, agent: impl Into<AnyAgent>) -> String {
        let name = self.name(role);
        self.parts.push(self.graph.agent(&name, agent));
        self.graph.mark_auxiliary(&name);
        name
    }

    /// Adds a source of an actuator's course, over the input's intervals.
    pub fn read(&mut self, actuator: &str) -> String {
        self.node("read", Node::source(&self.input, actuator, Read::Course))
    }

    /// Adds a node that converts another's values from the unit of the actuator `from` to that of `to`.
    pub fn convert(&mut self, node: &str, from: &str, to: &str) -> String {
        self.node("convert", Node::convert(node, from, to))
    }

    /// Adds the node that gives the sub-graph's tokens.
    pub fn output(&mut self, node: Node) -> String {
        self.node_named(self.placement.name.clone(), node)
    }

    /// Adds a sink that writes in the sub-graph's name.
    pub fn write(&mut self, node: &str, actuator: &str) {
        let Placement { name, weight, priority, .. } = self.placement;
        self.node(
            "write",
            Node::sink(node, actuator)
                .on_behalf_of(name)
                .weight(weight.unwrap_or(1.0))
                .priority(priority.unwrap_or(0.0)),
        );
    }

    /// Ends the run where this actuator is true or has an event.
    pub fn stop_when(&mut self, actuator: &str) {
        self.parts.push(self.graph.stop_when(actuator));
    }
}
