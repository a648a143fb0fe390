//! A node's value, where a solver's error has taken an argument just outside its domain, as for `sqrt(level)` of a dry tank.

use std::collections::HashSet;

use crate::agent::Origin;
use crate::error::Error;

use crate::integrate::DOMAIN_MARGIN;
use crate::node::{At, Operands};
use crate::plan::{NodeId, Plan};
use crate::value::Value;

/// The size of a state that starts at zero and declares none.
const UNKNOWN_SIZE: f64 = 1e-3;

#[inline]
pub(crate) fn node_value(
    plan: &Plan,
    id: NodeId,
    at: &At<'_>,
    operands: &mut dyn Operands,
) -> Result<Option<Value>, Error> {
    let node = &plan.nodes[id];
    node.rule().value(at, operands).or_else(|cause| {
        let on_edge = if cause.is_blamed() { None } else { value_on_edge(plan, id, at, operands) };
        on_edge.map(Some).ok_or_else(|| node.blame(cause, at.time))
    })
}

#[cold]
fn value_on_edge(plan: &Plan, id: NodeId, at: &At<'_>, operands: &mut dyn Operands) -> Option<Value> {
    let (formula, (tolerance, size)) = (plan.nodes[id].formula()?, uncertainty(plan, id)?);
    let inputs: Vec<_> =
        (0..at.input_count).map(|index| operands.input(index, at.moment).ok()?).collect::<Option<_>>()?;
    let mut switching = formula.switching(inputs.iter().map(Value::ty));
    switching.value_on_edge(&inputs, at.time, |input| DOMAIN_MARGIN * tolerance * (size + input.abs()))
}

/// The loosest tolerance and the largest size among the integrated actuators upstream of a node, if there are any.
fn uncertainty(plan: &Plan, id: NodeId) -> Option<(f64, f64)> {
    let (mut unvisited, mut seen, mut found) = (vec![id], HashSet::new(), None);
    while let Some(node) = unvisited.pop() {
        for read in plan.feeders(node).filter_map(|it| plan.nodes[it].source()).filter(|&read| seen.insert(read)) {
            let (steward, actuator) = (&plan.stewards[read], &plan.stewards[read].actuator);
            if let Some(exposed) =
                plan.owner(read).and_then(|agent| agent.exposed.as_ref()).filter(|_| actuator.is_tracked())
            {
                let start = crate::numeric::largest(actuator.initial.components().iter().copied());
                let size = actuator.declared_nominal().unwrap_or(if start > 0.0 { start } else { UNKNOWN_SIZE });
                found = found.or(Some((0.0f64, 0.0f64))).map(|most| (most.0.max(exposed.tolerance), most.1.max(size)));
            } else if *actuator.origin() == Origin::Steward {
                unvisited.extend_from_slice(&steward.writers);
            }
        }
    }
    found
}
