//! A node in the plan.

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{ActuatorId, NodeId};
use crate::graph::{Finding, Op, Part, Severity};
use crate::steward::Forecast;
use crate::storage::{Shared, kept_apart};
use crate::time::{Clock, Interval, Period, Time, Windows};
use crate::value::Type;

/// What the tokens in a channel carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Held,
    Course,
    Events,
}

/// A sink's weight or priority.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Knob {
    pub(crate) first: f64,
    pub(crate) actuator: Option<ActuatorId>,
}

pub(crate) struct NodePlan {
    /// The node's name, or the label of the link that it belongs to.
    pub(crate) name: SmolStr,
    pub(crate) part: Option<Part>,
    pub(crate) inputs: SmallVec<[NodeId; 4]>,
    /// What a source or a variable splitter reads, or a sink writes.
    pub(crate) actuator: Option<ActuatorId>,
    pub(super) function: Shared<Function>,
}

kept_apart!(NodePlan, function: Function);

/// What a node does, wherever it stands.
#[derive(Clone, PartialEq)]
pub(crate) struct Function {
    pub(crate) op: Op,
    pub(crate) in_link: bool,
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

impl NodePlan {
    pub(super) fn new(name: SmolStr, part: Option<Part>, in_link: bool, op: Op, inputs: SmallVec<[NodeId; 4]>) -> Self {
        let function = Function {
            op,
            in_link,
            weight: Knob { first: 1.0, actuator: None },
            priority: Knob { first: 0.0, actuator: None },
            broken: false,
            ty: Type::Flag,
            flow: Flow::Held,
            windows: Windows::of(Interval::ALWAYS),
            live: false,
            certain: false,
            whole: false,
            feedback: None,
            forecast: Forecast::Hold,
            memo: None,
        };
        Self { name, part, inputs, actuator: None, function: function.into() }
    }

    pub(crate) fn is_sink(&self) -> bool {
        matches!(self.op, Op::Sink)
    }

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
    pub(super) fn field(&self) -> &'static str {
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

    pub(super) fn finding(&self, severity: Severity, message: impl std::fmt::Display) -> Finding {
        Finding::new(severity, message).at(self.part, self.field())
    }
}
