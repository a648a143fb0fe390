//! The nodes of the control graph (the paper's §3.2 to §3.5).

use std::fmt;
use std::sync::Arc;

use crate::node::{Constant, Gate, Op, Read, Recall, Source, Splitter, Transform};

use crate::time::{Interval, Period, Time};
use crate::transformer::Transformer;
use crate::value::Data;

/// A node of the control graph. It names the nodes that are its inputs.
///
/// Nodes pass tokens: an interval, and a value that is held or is a course.
#[derive(Clone)]
#[must_use]
pub struct Node {
    pub(crate) op: Op,
    pub(crate) inputs: Vec<String>,
    pub(crate) actuator: Option<String>,
    /// The name under which a sink writes, if not its own.
    pub(crate) writer: Option<String>,
    /// The actuators between whose units it converts.
    pub(crate) converts: Option<[String; 2]>,
    pub(crate) weight: f64,
    pub(crate) priority: f64,
}

impl Node {
    /// Emits each cycle's interval, with the value `true`.
    pub fn starter() -> Self {
        Self::new(Op::Starter, [""; 0], None)
    }

    /// Cuts tokens on a grid that is anchored at the clock's start.
    pub fn splitter(input: impl Into<String>, step: Period) -> Self {
        Self::new(Op::Splitter(Splitter(step)), [input], None)
    }

    /// Cuts tokens into pieces, each as many seconds long as the actuator `length` says at its start.
    pub fn splitter_by(input: impl Into<String>, length: impl Into<String>) -> Self {
        Self::new(Op::SplitterBy, [input], Some(length.into()))
    }

    /// Clips tokens to `during`. An empty clip emits nothing.
    pub fn gate(input: impl Into<String>, during: Interval) -> Self {
        Self::new(Op::Gate(Gate(during)), [input], None)
    }

    /// A gate that passes only the tokens that end where a token of `node` ends.
    pub fn last_of(input: impl Into<String>, node: impl Into<String>) -> Self {
        Self::new(Op::LastOf, [input.into(), node.into()], None)
    }

    /// Reads an actuator over each interval. Of an actuator of events, it passes those inside.
    pub fn source(input: impl Into<String>, actuator: impl Into<String>, read: Read) -> Self {
        Self::new(Op::Source(Source(read)), [input], Some(actuator.into()))
    }

    /// A source that is always open, and gives an actuator's course `delay` earlier; before the
    /// start, its first value. With `every`, it samples that on a grid and holds it. Events are delayed too.
    pub fn recall(actuator: impl Into<String>, delay: Time, every: Option<Period>) -> Self {
        Self::new(Op::Recall(Recall { delay, every }), [""; 0], Some(actuator.into()))
    }

    /// A gate that is open while the node `flag` is true.
    ///
    /// This node, [`splitter_on_change`](Self::splitter_on_change) and [`since`](Self::since) find a change to the tick. But they look at only five
    /// instants between two marks or edges of a cycle, so they can miss one that is soon undone.
    pub fn gate_while(input: impl Into<String>, flag: impl Into<String>) -> Self {
        Self::new(Op::While, [input.into(), flag.into()], None)
    }

    /// A splitter that cuts a course of discrete values wherever it changes, and holds each value.
    pub fn splitter_on_change(input: impl Into<String>) -> Self {
        Self::new(Op::OnChange, [input], None)
    }

    /// Opens for good at the first event of `trigger`, or when that is first true, and gives the seconds since.
    pub fn since(trigger: impl Into<String>) -> Self {
        Self::new(Op::Since, [trigger], None)
    }

    /// Gives each token or event this value.
    pub fn constant(input: impl Into<String>, value: impl Data) -> Self {
        Self::new(Op::Constant(Constant(value.to_value())), [input], None)
    }

    /// Applies a transformer wherever all its inputs have a token. If one of them carries events,
    /// it is applied to each event.
    pub fn transform<S: Into<String>>(inputs: impl IntoIterator<Item = S>, transformer: impl Transformer) -> Self {
        Self::new(Op::Transform(Transform(Arc::new(transformer))), inputs, None)
    }

    /// Converts values from the unit of the actuator `from` to that of the actuator `to`, as a link does.
    pub fn convert(input: impl Into<String>, from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { converts: Some([from.into(), to.into()]), ..Self::or([input]) }
    }

    /// Passes on whichever input arrives. Where tokens overlap, the input named later covers the other.
    pub fn or<S: Into<String>>(inputs: impl IntoIterator<Item = S>) -> Self {
        Self::new(Op::Or, inputs, None)
    }

    /// Writes its tokens to an actuator's steward. It offers the actuators `NAME.weight` and `NAME.priority`.
    pub fn sink(input: impl Into<String>, actuator: impl Into<String>) -> Self {
        Self::new(Op::Sink, [input], Some(actuator.into()))
    }

    /// Has a sink write under another name, whose `weight` and `priority` it shares with the other sinks that do.
    ///
    /// This, [`weight`](Self::weight) and [`priority`](Self::priority) do nothing to any other node.
    pub fn on_behalf_of(self, writer: impl Into<String>) -> Self {
        Self { writer: Some(writer.into()), ..self }
    }

    /// A sink's first weight, in place of 1.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// A sink's first priority, in place of 0.
    pub fn priority(self, priority: f64) -> Self {
        Self { priority, ..self }
    }

    fn new<S: Into<String>>(op: Op, inputs: impl IntoIterator<Item = S>, actuator: Option<String>) -> Self {
        Self {
            op,
            inputs: inputs.into_iter().map(Into::into).collect(),
            actuator,
            writer: None,
            converts: None,
            weight: 1.0,
            priority: 0.0,
        }
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node")
            .field("kind", &self.op.rule().kind())
            .field("inputs", &self.inputs)
            .finish_non_exhaustive()
    }
}
