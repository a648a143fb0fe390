//! A graph as its author describes it: by names, in any order, and perhaps with mistakes.

mod finding;
mod link;
mod node;

use serde::Deserialize;
use slotmap::SlotMap;

use crate::agent::AnyAgent;
use crate::steward::StewardSettings;
use crate::time::Clock;
pub use finding::{BuildError, Finding, Place, Severity};
pub use link::Link;
pub(crate) use node::Op;
pub use node::{Node, Read};

slotmap::new_key_type! {
    /// A handle on something that was added to a [`Graph`]. Findings point to parts.
    pub struct Part;
}

/// What is done about reads that wait in a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub enum Loops {
    /// One pass per cycle, with the stewards' forecasts. An algebraic loop lags a cycle.
    #[default]
    Forecast,
    /// Any loop is an error.
    Refuse,
}

pub(crate) enum Entry {
    Agent(String, AnyAgent),
    Node(String, Node),
    Link(Link),
    Steward(String, StewardSettings),
    Record(String),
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
    /// Each with the number of parts that were added before it.
    pub(crate) parts: SlotMap<Part, (usize, Entry)>,
    added: usize,
}

impl Graph {
    /// An empty graph.
    pub fn new(clock: Clock) -> Self {
        Self { clock, loops: Loops::default(), parts: SlotMap::with_key(), added: 0 }
    }

    /// Adds an agent.
    pub fn agent(&mut self, name: impl Into<String>, agent: impl Into<AnyAgent>) -> Part {
        self.add(Entry::Agent(name.into(), agent.into()))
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

    /// Adds an actuator to the [recorded](crate::Simulation::recorded) ones.
    pub fn record(&mut self, actuator: impl Into<String>) -> Part {
        self.add(Entry::Record(actuator.into()))
    }

    /// Sets the policy for loops.
    pub fn loops(&mut self, loops: Loops) {
        self.loops = loops;
    }

    /// Stands in for an agent, a link, a node or an actuator's steward that a scene reader could not make and has
    /// reported itself. The graph will not build, but uses of the name raise no further errors.
    pub fn reserve(&mut self, name: impl Into<String>) -> Part {
        self.add(Entry::Reserved(name.into()))
    }

    /// Takes a part out again, and says whether it was there.
    pub fn remove(&mut self, part: Part) -> bool {
        self.parts.remove(part).is_some()
    }

    fn add(&mut self, entry: Entry) -> Part {
        self.added += 1;
        self.parts.insert((self.added, entry))
    }
}
