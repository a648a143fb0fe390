//! A splitter that cuts a course of discrete values wherever it changes, and holds each value.

use super::channel::Payload;
use super::rule::{Firing, Rule, Settled, Typing};
use crate::course::Discontinuity;
use crate::error::AgentError;
use crate::time::{Clock, Moment};
use crate::value::{Type, Value};

pub(super) struct OnChange;

impl Rule for OnChange {
    fn kind(&self) -> &'static str {
        "splitter"
    }

    fn label(&self) -> String {
        "at each change".into()
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        let input = &typing.inputs[0];
        if input.payload == Payload::Events || input.ty.is_continuous() {
            return Err(AgentError::new(format_args!("it needs discrete values, and gets {}", input.describe())));
        }
        Ok((input.ty.clone(), Payload::Held))
    }

    fn cuts_tokens(&self, _: &Clock) -> bool {
        true
    }

    fn is_dynamic(&self) -> bool {
        true
    }

    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        firing.runs(0, firing.cycle, |out, run, _| out.emit(run))
    }

    fn discontinuity(&self, settled: &Settled<'_>, value: Option<&Value>) -> Discontinuity {
        let last = settled.channel.token_at(Moment::before(settled.cycle.end())).and_then(|token| token.value.as_ref());
        settled.own_discontinuity(value).and(Discontinuity::jump_if(!settled.cycle.is_empty() && last != value))
    }
}
