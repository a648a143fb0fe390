//! A variable splitter cuts tokens into pieces as long as an actuator says.

use super::channel::{Memory, Payload};
use super::rule::{Firing, Rule, Typing};
use crate::error::AgentError;
use crate::time::{Clock, Moment, Time};
use crate::value::Type;

pub(super) struct SplitterBy;

impl Rule for SplitterBy {
    fn kind(&self) -> &'static str {
        "splitter"
    }

    fn label(&self) -> String {
        "variable pieces".into()
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        typing.require_intervals()?;
        if *typing.actuator().ty() != Type::Real || typing.actuator().carries_events() {
            return Err(AgentError::new("the length of a piece must be a real, in seconds"));
        }
        Ok(typing.first())
    }

    fn cuts_tokens(&self, _: &Clock) -> bool {
        true
    }

    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        firing.split(|firing, start| {
            // A piece that the cycle's edge has cut goes on to its own end, so that the edge shifts nothing.
            if let Memory::PieceEnd(end) = *firing.memory
                && end > start
            {
                return Ok(end);
            }
            let seconds = firing.operands.actuator(Moment::at(start))?.get().unwrap_or(f64::NAN);
            let length = Time::from_secs_f64(seconds).ok().filter(|&length| length > Time::ZERO);
            let fault = || AgentError::new(format_args!("a piece cannot be {seconds:?} s long")).at(start);
            let end = start + length.ok_or_else(fault)?;
            *firing.memory = Memory::PieceEnd(end);
            Ok(end)
        })
    }
}
