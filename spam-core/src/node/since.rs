//! A gate that opens for good at the first event of its input, or when that is first true, and gives the seconds since.

use super::channel::{Memory, Payload};
use super::rule::{At, Firing, Operands, Pulled, Rule, Settled, Typing};
use crate::course::Discontinuity;
use crate::error::AgentError;
use crate::time::{Clock, Interval, Time};
use crate::value::{Type, Value};

pub(super) struct Since;

impl Rule for Since {
    fn kind(&self) -> &'static str {
        "gate"
    }

    fn label(&self) -> String {
        "time since".into()
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        let trigger = &typing.inputs[0];
        if *trigger.ty != Type::Flag && trigger.payload != Payload::Events {
            return Err(AgentError::new(format_args!(
                "its condition must be a flag or carry events, and is of {}",
                trigger.describe()
            )));
        }
        Ok((Type::Real, Payload::Course))
    }

    fn cuts_tokens(&self, _: &Clock) -> bool {
        true
    }

    fn is_dynamic(&self) -> bool {
        true
    }

    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        let mut first = triggered(firing.memory).or(firing.input(0).events.iter().next().map(|event| event.time));
        if first.is_none() {
            firing.runs(0, firing.cycle, |_, run, flag| {
                first = first.or((*flag == Value::Flag(true)).then_some(run.start()))
            })?;
        }
        if let Some(time) = first {
            *firing.memory = Memory::Triggered(time);
            if let Some(open) = Interval::new(time, Time::FOREVER).clip(firing.cycle) {
                firing.out.emit(open);
            }
        }
        Ok(())
    }

    fn mark(&self, _: &mut Firing<'_, '_>) {}

    fn value(&self, at: &At<'_>, _: &mut dyn Operands) -> Pulled {
        let since = triggered(at.memory).map_or(Time::ZERO, |time| at.moment.time() - time);
        Ok(Some(Value::Real(since.as_secs_f64())))
    }

    fn is_open(&self, settled: &Settled<'_>) -> bool {
        triggered(settled.memory).is_some_and(|time| time <= settled.cycle.end()) || (settled.input)(0).is_true()
    }

    fn discontinuity(&self, settled: &Settled<'_>, value: Option<&Value>) -> Discontinuity {
        settled.own_discontinuity(value)
    }
}

fn triggered(memory: &Memory) -> Option<Time> {
    if let Memory::Triggered(time) = *memory { Some(time) } else { None }
}
