//! The statistics that are printed after a run.

use std::io::{self, Write};

use spam_core::Simulation;
use spam_core::inspect::AgentWork;
use spam_core::sorting::SharedSort;

use super::agents::table;
use crate::report::printable;

/// `--stats`.
pub(super) fn write(simulation: &Simulation, out: &mut impl Write) -> io::Result<()> {
    let mut agents: Vec<_> = simulation.agent_work().collect();
    agents.shared_sort_by_key(|(_, work)| std::cmp::Reverse(work.time));
    let agents = agents.iter().map(|(name, work)| {
        [
            name.to_string(),
            format!("{:.3} ms", work.time.as_secs_f64() * 1e3),
            work.steps.to_string(),
            work.rewinds.to_string(),
            methods(work),
        ]
    });
    table("Agents", headed(["agent", "time", "steps", "rewinds", "methods"], agents), out)?;
    let loops = simulation.loop_work().map(|(name, work)| {
        [
            work.sub_cycles.to_string(),
            work.iterations.to_string(),
            format!("{:.1e}", work.worst_residual),
            printable(name, 200),
        ]
    });
    table("Loops that were solved", headed(["sub-cycles", "iterations", "worst residual", "loop"], loops), out)
}

/// Each method that has integrated an agent's equations, with its steps.
fn methods(work: &AgentWork) -> String {
    work.integrators().map(|(method, steps)| format!("{method:?} {steps}")).collect::<Vec<_>>().join(", ")
}

fn headed<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Vec<[String; N]> {
    let mut rows = rows.peekable();
    rows.peek().map(|_| heading.map(String::from)).into_iter().chain(rows).collect()
}
