//! A node in the plan.

use std::any::Any;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::ids::{ActuatorId, BlockId, NodeId};
use crate::error::{AgentError, Culprit, Error};
use crate::formula::Formula;
use crate::graph::{Finding, Part, Severity};
use crate::node::{Op, Payload, Recall, Rule, Transform};
use crate::steward::{Forecast, Loops};
use crate::storage::{Shared, Sparse, blank};
use crate::time::{Clock, Interval, Period, Time, Windows};
use crate::value::Type;

#[derive(Clone)]
pub(crate) struct NodePlan {
    /// The node's name, or the label of the link that it belongs to.
    pub(crate) name: SmolStr,
    pub(crate) part: Option<Part>,
    pub(crate) op: Shared<Op>,
    pub(crate) inputs: SmallVec<[NodeId; 4]>,
    /// What a source or a variable splitter reads, or a sink writes.
    pub(crate) actuator: Option<ActuatorId>,
    /// A sink's weight and priority. `None` if they are fixed at 1 and 0.
    pub(crate) attributes: Option<Box<[Attribute; 2]>>,
    pub(crate) in_link: bool,
    /// Whether it converts only because a variable has taken its writers' unit.
    pub(crate) is_inferred: bool,
    /// An error was found in it or upstream, so it gets no further findings.
    pub(crate) is_broken: bool,
    pub(crate) ty: Type,
    pub(crate) payload: Payload,
    pub(crate) windows: Windows,
    /// Whether it has a value at a settled instant. If not, it acts on intervals only.
    pub(crate) is_instantaneous: bool,
    /// Whether it is open throughout its windows, whatever the run-time values.
    pub(crate) is_certain: bool,
    /// Whether its tokens are cut only at the edges of cycles and of its windows.
    pub(crate) is_whole: bool,
    /// Whether a system can compute it.
    pub(crate) is_inlined: bool,
    /// Whether it is where an [`EventLink`](super::EventLink) reads.
    pub(crate) starts_event_link: bool,
    /// Whether the jumps and corners of its formula are located in each cycle.
    pub(crate) locates_switches: bool,
    pub(crate) feedback: Option<u32>,
    pub(crate) looping: Sparse<LoopRead>,
    /// The direct block that does its link's work.
    pub(crate) block: Option<BlockId>,
    /// The index of its memo, which keeps a course from being computed once per reader.
    pub(crate) memo: Option<u32>,
}

/// A sink's weight or priority.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Attribute {
    pub(crate) first: f64,
    pub(crate) actuator: Option<ActuatorId>,
}

/// How a node reads while it is in a loop.
#[derive(Clone, Default)]
pub(crate) struct LoopRead {
    /// Its loop's policy, if that overrides the graph's.
    pub(crate) policy: Option<Loops>,
    pub(crate) forecast: Forecast,
}

blank!(LoopRead);

impl NodePlan {
    pub(crate) const PLAIN_ATTRIBUTES: [Attribute; 2] =
        [Attribute { first: 1.0, actuator: None }, Attribute { first: 0.0, actuator: None }];

    pub(crate) fn new(name: SmolStr, part: Option<Part>, in_link: bool, op: Op, inputs: SmallVec<[NodeId; 4]>) -> Self {
        Self {
            name,
            part,
            op: op.into(),
            inputs,
            actuator: None,
            attributes: None,
            in_link,
            is_inferred: false,
            is_broken: false,
            ty: Type::Flag,
            payload: Payload::Held,
            windows: Windows::of(Interval::ALWAYS),
            is_instantaneous: false,
            is_certain: false,
            is_whole: false,
            is_inlined: false,
            starts_event_link: false,
            locates_switches: false,
            feedback: None,
            looping: Sparse::default(),
            block: None,
            memo: None,
        }
    }

    #[inline]
    pub(crate) fn rule(&self) -> &dyn Rule {
        self.op.rule()
    }

    pub(crate) fn weight(&self) -> Attribute {
        self.attributes.as_deref().unwrap_or(&Self::PLAIN_ATTRIBUTES)[0]
    }

    pub(crate) fn priority(&self) -> Attribute {
        self.attributes.as_deref().unwrap_or(&Self::PLAIN_ATTRIBUTES)[1]
    }

    /// Whether it is the starter that all links share.
    pub(crate) fn starts_links(&self) -> bool {
        self.part.is_none() && matches!(*self.op, Op::Starter)
    }

    pub(crate) fn is_sink(&self) -> bool {
        matches!(*self.op, Op::Sink)
    }

    /// The actuator that it reads.
    pub(crate) fn source(&self) -> Option<ActuatorId> {
        self.actuator.filter(|_| !self.is_sink())
    }

    /// Like [`source`](Self::source), for a node that is known to read an actuator.
    pub(crate) fn read(&self) -> ActuatorId {
        self.source().expect("it reads an actuator")
    }

    pub(crate) fn formula(&self) -> Option<&Formula> {
        let Op::Transform(Transform(transformer)) = &*self.op else { return None };
        (&**transformer as &dyn Any).downcast_ref()
    }

    pub(crate) fn recall(&self) -> Option<&Recall> {
        if let Op::Recall(recall) = &*self.op { Some(recall) } else { None }
    }

    pub(crate) fn delay(&self) -> Time {
        self.recall().map_or(Time::ZERO, |recall| recall.delay)
    }

    pub(crate) fn every(&self) -> Option<Period> {
        self.recall()?.every
    }

    /// Whether it reads values of the current cycle. A delay of a cycle or more does not.
    pub(crate) fn waits(&self, clock: &Clock) -> bool {
        self.delay() < clock.step().length()
    }

    /// Whether it keeps state from one cycle to the next.
    pub(crate) fn has_memory(&self) -> bool {
        matches!(*self.op, Op::Recall(_) | Op::SplitterBy | Op::Since) || (self.is_sink() && !self.is_instantaneous)
    }

    #[cold]
    pub(crate) fn blame(&self, cause: AgentError, time: Time) -> Error {
        cause.blame(Culprit::Other(self.title()), time)
    }

    /// What messages call it.
    pub(crate) fn title(&self) -> String {
        format!("{} `{}`", if self.in_link { "link" } else { self.rule().kind() }, self.name)
    }

    /// The field of the scene that its findings point to.
    pub(crate) fn field(&self) -> &'static str {
        match (&*self.op, self.in_link) {
            (Op::Source(_) | Op::Recall(_), true) => "from",
            (Op::Transform(_), true) => "map",
            (Op::Sink, true) => "to",
            (Op::Source(_) | Op::Recall(_) | Op::Sink, false) => "actuator",
            (Op::SplitterBy, _) => "length",
            (Op::Transform(_), _) => "formula",
            (Op::Constant(_), _) => "value",
            (Op::Gate(_), _) => "during",
            _ => "",
        }
    }

    pub(crate) fn finding(&self, severity: Severity, message: impl std::fmt::Display) -> Finding {
        Finding::new(severity, message).at(self.part, self.field())
    }
}
