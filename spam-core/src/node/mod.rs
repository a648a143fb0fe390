//! What each kind of node means (the paper's §3.2 to §3.5). Each is defined once, as a [`Rule`] in a file of its own.
//!
//! A rule says where the node has tokens and what its value is at one moment. The evaluator asks for that value whether it
//! is filling a held token, reading a course, passing an event, or settling an instant.

mod channel;
mod constant;
mod gate;
mod gate_while;
mod last_of;
mod on_change;
mod or;
mod recall;
mod rule;
mod since;
mod sink;
mod source;
mod splitter;
mod splitter_by;
mod starter;
mod transform;

use std::sync::Arc;

pub(crate) use channel::{Channel, Memory, Past, Payload, Token, next_shared};
pub(crate) use constant::Constant;
pub(crate) use gate::Gate;
pub(crate) use recall::Recall;
pub(crate) use rule::{At, Firing, Inlet, Instant, Operands, Pulled, Rule, Settled, Typing};
pub use source::Read;
pub(crate) use source::Source;
pub(crate) use splitter::Splitter;
pub(crate) use transform::Transform;

/// A kind of node, with its settings.
#[derive(Clone)]
pub(crate) enum Op {
    Starter,
    Splitter(Splitter),
    SplitterBy,
    OnChange,
    Gate(Gate),
    LastOf,
    While,
    Since,
    Source(Source),
    Recall(Recall),
    Constant(Constant),
    Transform(Transform),
    Or,
    Sink,
}

impl Op {
    #[inline]
    pub(crate) fn rule(&self) -> &dyn Rule {
        match self {
            Self::Starter => &starter::Starter,
            Self::Splitter(rule) => rule,
            Self::SplitterBy => &splitter_by::SplitterBy,
            Self::OnChange => &on_change::OnChange,
            Self::Gate(rule) => rule,
            Self::LastOf => &last_of::LastOf,
            Self::While => &gate_while::While,
            Self::Since => &since::Since,
            Self::Source(rule) => rule,
            Self::Recall(rule) => rule,
            Self::Constant(rule) => rule,
            Self::Transform(rule) => rule,
            Self::Or => &or::Or,
            Self::Sink => &sink::Sink,
        }
    }
}

/// Whether two nodes can share one `Op`. Constants never do, since equal zeros may differ in sign.
impl PartialEq for Op {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Splitter(this), Self::Splitter(other)) => this.0 == other.0,
            (Self::Gate(this), Self::Gate(other)) => this.0 == other.0,
            (Self::Source(this), Self::Source(other)) => this.0 == other.0,
            (Self::Transform(this), Self::Transform(other)) => Arc::ptr_eq(&this.0, &other.0),
            (Self::Recall(_) | Self::Constant(_), _) => false,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}
