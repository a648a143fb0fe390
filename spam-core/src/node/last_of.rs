//! A gate that passes only the tokens that end where a token of its second input ends.

use super::channel::{Channel, Payload};
use super::rule::{Rule, Typing};
use crate::error::AgentError;
use crate::time::{Interval, Moment};
use crate::value::Type;

pub(super) struct LastOf;

impl Rule for LastOf {
    fn kind(&self) -> &'static str {
        "gate"
    }

    fn label(&self) -> String {
        "last piece".into()
    }

    fn input_field(&self, index: usize) -> String {
        ["input", "last_of"][index].into()
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        typing.require_intervals().map(|()| typing.first())
    }

    fn is_instantaneous(&self, _: Payload) -> bool {
        false
    }

    fn clip<'a>(&self, interval: Interval, input: &dyn Fn(usize) -> &'a Channel) -> Option<Interval> {
        let whole = input(1).token_at(Moment::before(interval.end()))?;
        (whole.interval.end() == interval.end()).then_some(interval)
    }
}
