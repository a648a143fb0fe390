//! PaT-Nets as they are written (the paper's §3.2).

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_core::{Data, Time, Value};

use super::expression::{Assignments, Expression};

/// A parallel transition network: a finite automaton that can start others.
///
/// Its formulas see its own variables, its avatar's, `t` (the time in this node), `dt` and `random`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct PatNet {
    pub(crate) first: Option<String>,
    pub(crate) variables: BTreeMap<String, Value>,
    pub(crate) nodes: BTreeMap<String, NetNode>,
    pub(crate) monitors: Vec<Monitor>,
    pub(crate) down: Option<Mapping>,
    pub(crate) up: Option<Mapping>,
}

/// One state of a [`PatNet`], with its actions and its way out.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct NetNode {
    pub(crate) enter: Assignments,
    pub(crate) each: Assignments,
    pub(crate) emit: Vec<String>,
    pub(crate) start: Vec<String>,
    pub(crate) stop: Vec<String>,
    pub(crate) wait: Vec<String>,
    pub(crate) run: Vec<String>,
    pub(crate) play: Option<String>,
    pub(crate) fade: Option<Time>,
    pub(crate) lasts: Lasts,
    pub(crate) next: Next,
}

/// The least time in a node. In a file, a text that is not a time is a formula.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Lasts {
    Time(Time),
    /// In seconds, worked out on entering.
    Seconds(Expression),
}

impl Default for Lasts {
    fn default() -> Self {
        Self::Time(Time::ZERO)
    }
}

impl TryFrom<Value> for Lasts {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match &value {
            Value::Real(seconds) => Time::from_secs_f64(*seconds).map(Self::Time).map_err(|cause| cause.to_string()),
            Value::Text(text) => Ok(text.parse().map_or_else(|_| Self::Seconds(value.clone().into()), Self::Time)),
            _ => Err("expected a time, or a formula that gives seconds".into()),
        }
    }
}

/// Where a net goes once its node has lasted, and the nets that it waits for have ended.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub enum Next {
    /// Nowhere: only a monitor leads on.
    #[default]
    Stay,
    /// The net ends, and so do those that it has started.
    End,
    /// To this node.
    To(String),
    /// To one of these, each as likely as the others.
    Random(Vec<String>),
    /// To one of these, with a chance in proportion to its weight.
    Weighted(Vec<(f64, String)>),
    /// To the first whose condition holds. While none does, the net stays.
    First(Vec<(Expression, String)>),
}

/// Acts at the start of every frame in which its condition holds, whatever the node.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Monitor {
    pub(crate) when: Expression,
    #[serde(default)]
    pub(crate) at: Vec<String>,
    #[serde(default)]
    pub(crate) set: Assignments,
    pub(crate) to: Option<String>,
}

/// Carries a net's state from one level of detail to another. What it leaves out goes by its name.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Mapping {
    pub(crate) nodes: BTreeMap<String, String>,
    pub(crate) set: Assignments,
}

impl PatNet {
    /// A net that starts in the node of this name.
    pub fn new(first: impl Into<String>) -> Self {
        Self { first: Some(first.into()), ..Self::default() }
    }

    /// Adds a local variable. Its first value fixes its type.
    pub fn variable(mut self, name: impl Into<String>, first: impl Data) -> Self {
        self.variables.insert(name.into(), first.to_value());
        self
    }

    /// Adds a node.
    pub fn node(mut self, name: impl Into<String>, node: NetNode) -> Self {
        self.nodes.insert(name.into(), node);
        self
    }

    /// Adds a monitor. They act in order, up to the first that leads to a node.
    pub fn monitor(mut self, monitor: Monitor) -> Self {
        self.monitors.push(monitor);
        self
    }

    /// For a net of a coarser [`Level`](super::Level): the way `down` to it from full detail, and back `up`.
    pub fn mapped(self, down: Mapping, up: Mapping) -> Self {
        Self { down: Some(down), up: Some(up), ..self }
    }
}

impl NetNode {
    /// A node that is left as soon as it can be, this way.
    pub fn new(next: Next) -> Self {
        Self { next, ..Self::default() }
    }

    /// Sets a variable on entering.
    pub fn enter(mut self, variable: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.enter.insert(variable.into(), value.into());
        self
    }

    /// Sets a variable in each frame.
    pub fn each(mut self, variable: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.each.insert(variable.into(), value.into());
        self
    }

    /// On entering, gives a signal that other avatars can [sense](super::Sense).
    pub fn emit(mut self, signal: impl Into<String>) -> Self {
        self.emit.push(signal.into());
        self
    }

    /// On entering, starts a sub-net that runs beside this one. One that is running already starts again.
    pub fn start(mut self, action: impl Into<String>) -> Self {
        self.start.push(action.into());
        self
    }

    /// On entering, stops a sub-net.
    pub fn stop(mut self, action: impl Into<String>) -> Self {
        self.stop.push(action.into());
        self
    }

    /// Waits for a sub-net to end. A monitor that leads away from the node stops it.
    pub fn wait(mut self, action: impl Into<String>) -> Self {
        self.wait.push(action.into());
        self
    }

    /// [Starts](Self::start) a sub-net, and [waits](Self::wait) for it.
    pub fn run(mut self, action: impl Into<String>) -> Self {
        self.run.push(action.into());
        self
    }

    /// Stays at least this long, rounded up to whole frames. Any node takes one.
    pub fn lasts(self, lasts: Time) -> Self {
        Self { lasts: Lasts::Time(lasts), ..self }
    }

    /// Likewise, for as many `seconds` as this gives after the assignments on entering.
    pub fn lasts_for(self, seconds: impl Into<Expression>) -> Self {
        Self { lasts: Lasts::Seconds(seconds.into()), ..self }
    }

    /// On entering, has the avatar's [figure](super::Figure) fade into this clip.
    pub fn play(self, clip: impl Into<String>, fade: Time) -> Self {
        Self { play: Some(clip.into()), fade: Some(fade), ..self }
    }
}

impl Monitor {
    /// With this condition.
    pub fn when(condition: impl Into<Expression>) -> Self {
        Self { when: condition.into(), at: Vec::new(), set: Assignments::new(), to: None }
    }

    /// Has it act only at the nodes that are named so.
    pub fn at(mut self, node: impl Into<String>) -> Self {
        self.at.push(node.into());
        self
    }

    /// Has it set a variable.
    pub fn set(mut self, variable: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.set.insert(variable.into(), value.into());
        self
    }

    /// Has it lead to a node.
    pub fn to(self, node: impl Into<String>) -> Self {
        Self { to: Some(node.into()), ..self }
    }
}

impl Mapping {
    /// Maps a node of the net that is left to one of the net that is entered.
    pub fn node(mut self, from: impl Into<String>, to: impl Into<String>) -> Self {
        self.nodes.insert(from.into(), to.into());
        self
    }

    /// Gives a variable of the net that is entered, or `t`, from those of the net that is left.
    pub fn set(mut self, variable: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.set.insert(variable.into(), value.into());
        self
    }
}
