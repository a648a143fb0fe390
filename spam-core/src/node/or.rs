//! An or-node passes on whichever input arrives. Where tokens overlap, the input named later covers the other.

use super::channel::Payload;
use super::rule::{At, Firing, Operands, Pulled, Rule, Settled, Typing};
use crate::error::AgentError;
use crate::time::{Clock, Interval, Moment, Time};
use crate::value::Type;

pub(super) struct Or;

impl Rule for Or {
    fn kind(&self) -> &'static str {
        "or"
    }

    fn input_field(&self, index: usize) -> String {
        format!("inputs.{index}")
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        let first = &typing.inputs[0];
        if let Some(odd) = typing.inputs.iter().find(|input| input.describe() != first.describe()) {
            let [first, odd] = [first, odd].map(|input| format!("`{}` carries {}", input.name, input.describe()));
            return Err(AgentError::new(format_args!("{first}, but {odd}")));
        }
        Ok((first.ty.clone(), typing.widest()))
    }

    fn cuts_tokens(&self, _: &Clock) -> bool {
        true
    }

    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        let mut time = firing.cycle.start();
        while let Some(piece) = next_uncovered(firing, time) {
            firing.out.emit(piece);
            time = piece.end();
        }
        Ok(())
    }

    fn value(&self, at: &At<'_>, operands: &mut dyn Operands) -> Pulled {
        (0..at.input_count).rev().find_map(|index| operands.input(index, at.moment).transpose()).transpose()
    }

    fn is_open(&self, settled: &Settled<'_>) -> bool {
        settled.inputs().any(|input| input.value.is_some())
    }
}

/// The first piece from `time` on that no token of a later input covers.
fn next_uncovered(firing: &Firing<'_, '_>, time: Time) -> Option<Interval> {
    let mut found: Option<Interval> = None;
    for token in (0..firing.input_count).rev().filter_map(|index| firing.input(index).token_from(Moment::at(time))) {
        let (start, covered) = (token.interval.start().max(time), found.map_or(Time::FOREVER, Interval::start));
        if start < covered {
            found = Some(Interval::new(start, token.interval.end().min(covered)));
        }
    }
    found
}
