//! A splitter cuts tokens on a grid.

use super::channel::Payload;
use super::rule::{Firing, Rule, Typing};
use crate::error::AgentError;
use crate::time::{Clock, Period};
use crate::value::Type;

#[derive(Clone)]
pub(crate) struct Splitter(pub(crate) Period);

impl Rule for Splitter {
    fn kind(&self) -> &'static str {
        "splitter"
    }

    fn label(&self) -> String {
        format!("every {}", self.0)
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        typing.require_intervals().map(|()| typing.first())
    }

    fn cuts_tokens(&self, clock: &Clock) -> bool {
        !self.0.is_multiple_of(clock.step())
    }

    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        let grid = firing.clock.grid(self.0);
        firing.split(|_, start| Ok(grid.cell(start).end()))
    }
}
