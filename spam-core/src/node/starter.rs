//! The starter emits each cycle's interval.

use super::channel::Payload;
use super::rule::{At, Firing, Operands, Pulled, Rule, Typing};
use crate::error::AgentError;
use crate::value::{Type, Value};

pub(super) struct Starter;

impl Rule for Starter {
    fn kind(&self) -> &'static str {
        "starter"
    }

    fn output(&self, _: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        Ok((Type::Flag, Payload::Held))
    }

    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        firing.out.emit(firing.cycle);
        Ok(())
    }

    fn value(&self, _: &At<'_>, _: &mut dyn Operands) -> Pulled {
        Ok(Some(Value::Flag(true)))
    }
}
