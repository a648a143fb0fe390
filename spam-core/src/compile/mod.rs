//! From a graph to a plan: resolve, check, demand, partition.

mod check;
mod demand;
mod partition;
mod resolve;

use crate::agent::DynAgent;
use crate::graph::{BuildError, Finding, Graph, Severity};
use crate::plan::Plan;
use crate::sorting::SharedSort;

pub(crate) use check::{reactors, too_fine_for_outer};

/// The plan, and the agents in its order.
pub(crate) fn compile(graph: Graph) -> Result<(Plan, Vec<Box<dyn DynAgent>>), BuildError> {
    let resolve::Resolved { mut plan, agents, is_complete } = resolve::resolve(graph);
    check::check(&mut plan);
    if !is_complete || plan.findings.iter().any(|finding| finding.severity() == Severity::Error) {
        plan.findings.retain(|finding| finding.severity() == Severity::Error);
        return Err(BuildError(plan.findings));
    }
    check::note_cycle_length(&mut plan);
    plan.findings.shared_sort_by_key(Finding::severity);
    plan.fingerprint = plan.compute_fingerprint();
    specialise(&mut plan);
    plan.agents.shrink_to_fit();
    plan.stewards.shrink_to_fit();
    plan.nodes.shrink_to_fit();
    Ok((plan, agents))
}

/// Fits a plan to what its consumers need. A nested simulation runs it again once its outer graph's needs are known.
pub(crate) fn specialise(plan: &mut Plan) {
    demand::find(plan);
    partition::find_direct_blocks(plan);
}
