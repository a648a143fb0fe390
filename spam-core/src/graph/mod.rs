//! A graph as its author describes it: by names, in any order, and perhaps with mistakes.

mod finding;
mod link;
mod node;
mod scope;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use slotmap::{DefaultKey, SlotMap};
use smol_str::SmolStr;

use crate::agent::{Actuator, AnyAgent, Profile};
use crate::formula::Constants;
use crate::steward::{Loops, StewardSettings};
use crate::storage::Pool;
use crate::time::Clock;
pub use finding::{BuildError, Finding, Place, Severity};
pub(crate) use link::Joints;
pub use link::Link;
pub use node::Node;

/// A handle on something that was added to a [`Graph`]. Findings point to parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Part(pub(crate) DefaultKey);

pub(crate) enum Entry {
    Agent(SmolStr, AnyAgent),
    Node(String, Node),
    Link(Link),
    Steward(String, StewardSettings),
    Record(String),
    Stop(String),
    Reserved(String),
}

/// Agents, and the nodes and links between them, to be [built](Self::build) into a simulation.
///
/// An actuator is named `agent.actuator`. Nothing is checked until the graph is built, and then
/// all mistakes are reported together. The order in which parts are added does not matter, except
/// for the order of the recorded columns.
pub struct Graph {
    pub(crate) clock: Clock,
    pub(crate) loops: Loops,
    pub(crate) reads_everything: bool,
    pub(crate) demands_everything: bool,
    pub(crate) kept_courses: usize,
    pub(crate) records_outputs: bool,
    /// The full names of the agents whose outputs are not recorded by default.
    pub(crate) auxiliary: HashSet<String>,
    /// Each is an actuator's name with a unit.
    pub(crate) assumed_units: Vec<(String, String)>,
    pub(crate) edition: u64,
    constants: Arc<Constants>,
    /// Each with the number of parts that were added before it, and its scope.
    pub(crate) parts: SlotMap<DefaultKey, (usize, Arc<str>, Entry)>,
    /// The names of the sub-graphs that are being added, each with a `/` after it.
    scope: Arc<str>,
    added: usize,
    profiles: Pool<Profile>,
}

impl Graph {
    /// An empty graph.
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            loops: Loops::default(),
            reads_everything: false,
            demands_everything: false,
            kept_courses: 0,
            records_outputs: false,
            auxiliary: HashSet::new(),
            assumed_units: Vec::new(),
            edition: 0,
            constants: Arc::default(),
            parts: SlotMap::with_key(),
            scope: "".into(),
            added: 0,
            profiles: Pool::default(),
        }
    }

    /// Adds an agent.
    pub fn agent(&mut self, name: impl Into<String>, agent: impl Into<AnyAgent>) -> Part {
        let mut agent = agent.into();
        agent.actuators.iter_mut().for_each(|actuator| self.profiles.share(&mut actuator.profile));
        self.add(Entry::Agent(name.into().into(), agent))
    }

    /// Adds a link.
    pub fn link(&mut self, link: Link) -> Part {
        self.add(Entry::Link(link))
    }

    /// Adds a node.
    pub fn node(&mut self, name: impl Into<String>, node: Node) -> Part {
        self.add(Entry::Node(name.into(), node))
    }

    /// Sets up an actuator's steward.
    pub fn steward(&mut self, actuator: impl Into<String>, settings: impl Into<StewardSettings>) -> Part {
        self.add(Entry::Steward(actuator.into(), settings.into()))
    }

    /// Ends the run at the first instant at which this actuator is true, or has an event.
    ///
    /// The agents that it depends on have finished their step by then, so their fields may be of a later time.
    pub fn stop_when(&mut self, actuator: impl Into<String>) -> Part {
        self.add(Entry::Stop(actuator.into()))
    }

    /// Lets `build` add a sub-graph. What it names `x` is called `name/x`, and the names that it
    /// uses mean its own parts first, and then those around it.
    pub fn within<T>(&mut self, name: &str, build: impl FnOnce(&mut Self) -> T) -> T {
        let inner = format!("{}{name}/", self.scope).into();
        let outer = std::mem::replace(&mut self.scope, inner);
        let built = build(self);
        self.scope = outer;
        built
    }

    /// What an agent that has been added says of the actuator with this full `name`, as the present sub-graph would mean it.
    pub fn actuator(&self, name: &str) -> Option<&Actuator> {
        let (agent, own) = name.split_once('.')?;
        let scopes = self.scope.rmatch_indices('/').map(|(slash, _)| &self.scope[..=slash]).chain([""]);
        let named = |scope: &str| {
            self.parts.values().find_map(|(.., entry)| match entry {
                Entry::Agent(name, found) if name.strip_prefix(scope) == Some(agent) => Some(found),
                _ => None,
            })
        };
        scopes.filter_map(named).next()?.actuators.iter().find(|actuator| actuator.name() == own)
    }

    /// The clock that it was given.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// Keeps these for the formulas of sub-graphs that are added later.
    pub fn set_constants(&mut self, constants: Arc<Constants>) {
        self.constants = constants;
    }

    /// The constants that it was [given](Self::set_constants).
    pub fn constants(&self) -> &Constants {
        &self.constants
    }

    /// Adds an actuator to the [recorded](crate::Simulation::recorded) ones. A `*` matches many.
    pub fn record(&mut self, actuator: impl Into<String>) -> Part {
        self.add(Entry::Record(actuator.into()))
    }

    /// Counts every [optional](crate::Terms::optional) output as used, so that it can be read after any cycle.
    pub fn read_everything(&mut self) {
        self.reads_everything = true;
    }

    /// Records what the agents compute, if nothing else is [recorded](Self::record): their outputs, states and variables,
    /// but of the optional ones only the [results](crate::Terms::result), none of a type of your own, and none
    /// that would [ask](crate::Resolve::Ask) someone.
    pub fn record_outputs_by_default(&mut self) {
        self.records_outputs = true;
    }

    /// Says that an agent only serves a sub-graph, so that its outputs are not [recorded by default](Self::record_outputs_by_default).
    pub fn mark_auxiliary(&mut self, agent: &str) {
        self.auxiliary.insert(format!("{}{agent}", self.scope));
    }

    /// If this actuator is a variable with no unit, it takes this one, as it would from a writer. That serves a graph that is to be
    /// nested, and whose variable is written from outside.
    pub fn assume_unit(&mut self, actuator: impl Into<String>, unit: impl Into<String>) {
        self.assumed_units.push((actuator.into(), unit.into()));
    }

    /// Compiles as if every actuator's course were needed with all its marks, and so takes no short cut.
    /// That is slow and gives the same bits, unless an agent's results depend on [who reads them](crate::Step::is_read).
    pub fn demand_everything(&mut self) {
        self.demands_everything = true;
    }

    /// Lets the courses of so many actuators [be watched](crate::Simulation::watch_courses): the recorded ones, and then the others in
    /// order. That costs some time, and changes no bit unless an agent's results depend on [who reads them](crate::Step::is_read).
    pub fn keep_courses(&mut self, count: usize) {
        self.kept_courses = count;
    }

    /// Sets the policy for loops. A [steward](StewardSettings::loops) can name another for one loop.
    pub fn loops(&mut self, loops: Loops) {
        self.loops = loops;
    }

    /// Sets a version number that tells this graph from others with the same parts but, say, other parameters. It is 0
    /// by default.
    ///
    /// A checkpoint opens only in the edition that saved it, and hosts connect only if their worlds have the same
    /// edition. A scene reader gives a digest of the scene.
    #[doc(alias = "model version")]
    pub fn edition(&mut self, edition: u64) {
        self.edition = edition;
    }

    /// Stands in for an agent, a link, a node or an actuator's steward that a scene reader could not make and has
    /// reported itself. The graph will not build, but uses of the name raise no further errors.
    pub fn reserve(&mut self, name: impl Into<String>) -> Part {
        self.add(Entry::Reserved(name.into()))
    }

    /// Takes a part out again, and says whether it was there.
    pub fn remove(&mut self, part: Part) -> bool {
        self.parts.remove(part.0).is_some()
    }

    /// Removes the links that name this `actuator` as their reader, so that another can take their place. One with a `*` stays.
    pub fn unlink(&mut self, actuator: &str) {
        self.parts.retain(|_, (.., entry)| !matches!(entry, Entry::Link(link) if link.to == actuator));
    }

    fn add(&mut self, mut entry: Entry) -> Part {
        entry.prefix_names(&self.scope);
        self.added += 1;
        Part(self.parts.insert((self.added, self.scope.clone(), entry)))
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("clock", &self.clock).field("parts", &self.parts.len()).finish_non_exhaustive()
    }
}
