//! The failure of an algebraic loop.

use crate::error::{AgentError, Culprit, Error};
use crate::time::Time;

/// The error for the algebraic loop `name`, in which `actuator` was off by `difference` at best.
pub(super) fn unsolved(name: &str, actuator: &str, difference: f64, time: Time) -> Error {
    let measured = match difference {
        0.0 => String::new(),
        f64::INFINITY => format!(": what is read of `{actuator}` and what is written to it always disagree"),
        _ => format!(": at best, what is read of `{actuator}` and what is written to it disagree by {difference:.1e}"),
    };
    let cause = format_args!(
        "it does not converge, and no single solution was found{measured}. If each hop is meant to lag a cycle, say `loops: Forecast`"
    );
    AgentError::new(cause).blame(Culprit::Other(format!("the algebraic loop {name}")), time)
}
