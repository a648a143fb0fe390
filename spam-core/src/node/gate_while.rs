//! A gate that is open while its second input is true.

use super::channel::Payload;
use super::rule::{Firing, Rule, Settled, Typing};
use crate::course::Discontinuity;
use crate::error::AgentError;
use crate::time::{Clock, Interval};
use crate::value::{Type, Value};

pub(super) struct While;

impl Rule for While {
    fn kind(&self) -> &'static str {
        "gate"
    }

    fn label(&self) -> String {
        "while true".into()
    }

    fn input_field(&self, index: usize) -> String {
        ["input", "while"][index].into()
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        let flag = &typing.inputs[1];
        if *flag.ty != Type::Flag || flag.payload == Payload::Events {
            return Err(AgentError::new(format_args!("its condition must be a flag, and is of {}", flag.describe())));
        }
        Ok(typing.first())
    }

    fn cuts_tokens(&self, _: &Clock) -> bool {
        true
    }

    fn is_dynamic(&self) -> bool {
        true
    }

    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        for interval in firing.input(0).intervals() {
            let first = firing.out.tokens.len();
            firing.runs(1, interval, |out, run, flag| match out.tokens[first..].last_mut() {
                _ if *flag != Value::Flag(true) => {}
                Some(last) if last.interval.end() == run.start() => {
                    last.interval = Interval::new(last.interval.start(), run.end())
                }
                _ => out.emit(run),
            })?;
        }
        Ok(())
    }

    fn mark(&self, firing: &mut Firing<'_, '_>) {
        firing.pass_marks(0..1);
    }

    fn is_open(&self, settled: &Settled<'_>) -> bool {
        (settled.input)(0).value.is_some() && (settled.input)(1).is_true()
    }

    fn discontinuity(&self, settled: &Settled<'_>, value: Option<&Value>) -> Discontinuity {
        settled.own_discontinuity(value).and((settled.input)(0).discontinuity)
    }
}
