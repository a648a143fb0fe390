//! A control engineer's blocks, each with the input `u` and the output `y`.
//!
//! All but the [`Delay`] become an [`Ode`], and so join the system of equations around them, or with a `step` a [`Discrete`] agent.
//!
//! ```
//! use spam_agents::Variable;
//! use spam_agents::blocks::TransferFunction;
//! use spam_core::{Clock, Graph, Link, Period, Time};
//!
//! let mut graph = Graph::new(Clock::new(Period::hertz(10)));
//! graph.agent("one", Variable::new(1.0));
//! graph.agent("lag", TransferFunction::new([2.0], [1.0, 1.0]).into_agent()?);
//! graph.link(Link::new("one.value", "lag.u"));
//!
//! let mut simulation = graph.build()?;
//! simulation.advance_to(Time::from_secs(30))?;
//! assert!((simulation.get::<f64>("lag.y")? - 2.0).abs() < 1e-8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod delay;
mod linear;
mod pid;

use std::collections::BTreeMap;
use std::sync::Arc;

use spam_core::{AnyAgent, Constants, LookupTable, Period};

use crate::{Discrete, Equations, Ode, OdeSolver};
pub use delay::Delay;
pub use linear::{StateSpace, TransferFunction};
pub use pid::Pid;

/// Gives the `table`'s value at the input `u`, or for one of two dimensions at `u1` and `u2`. `units` maps those names and `y` to their units.
pub fn lookup(table: LookupTable, units: &BTreeMap<String, String>) -> Ode {
    let (inputs, mut constants) = (lookup_inputs(&table), Constants::default());
    constants.set_table("table", table);
    let equations = inputs.iter().fold(Equations::default(), |all, &input| all.input(input, 0.0));
    let equations = equations.output("y", format!("table({})", inputs.join(", "))).constants(&Arc::new(constants), "");
    Ode::new(&with_units(equations, units), OdeSolver::default())
}

pub(crate) fn lookup_inputs(table: &LookupTable) -> &'static [&'static str] {
    if table.dimensions() == 1 { &["u"] } else { &["u1", "u2"] }
}

fn with_units(equations: Equations, units: &BTreeMap<String, String>) -> Equations {
    units.iter().fold(equations, |all, (name, unit)| all.unit(name, unit))
}

fn agent(equations: Equations, step: Option<Period>, units: &BTreeMap<String, String>) -> AnyAgent {
    let equations = with_units(equations, units);
    step.map_or_else(
        || Ode::new(&equations, OdeSolver::default()).into(),
        |step| Discrete::new(&equations, step).into(),
    )
}
