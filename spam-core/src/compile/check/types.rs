//! What each channel carries, and when.

use smallvec::SmallVec;

use crate::agent::Role;
use crate::graph::{Finding, Severity};
use crate::node::{Gate, Inlet, Op, Payload, Typing};
use crate::plan::{NodeId, NodePlan, Plan};
use crate::time::{Interval, Windows};
use crate::value::Type;

/// Types a node that is in no feedback. Its inputs must be typed already.
pub(super) fn infer(plan: &mut Plan, id: NodeId) {
    let inputs = plan.nodes[id].inputs.clone();
    plan.nodes[id].windows = windows(plan, id, &inputs);
    assign_type(plan, id, &inputs);
    let (node, inputs) = (&plan.nodes[id], || inputs.iter().map(|&input| &plan.nodes[input]));
    let is_instantaneous = node.payload != Payload::Events
        && (inputs().all(|input| input.is_instantaneous) || matches!(*node.op, Op::Since))
        && node.rule().is_instantaneous(node.payload);
    let is_whole = inputs().all(|input| input.is_whole) && !node.rule().cuts_tokens(&plan.clock);
    let is_certain = inputs().all(|input| input.is_certain) && !matches!(*node.op, Op::While | Op::Since);
    let node = &mut plan.nodes[id];
    (node.is_instantaneous, node.is_whole, node.is_certain) = (is_instantaneous, is_whole, is_certain);
}

/// The windows in which a node can be open, judged by these `inputs`.
pub(crate) fn windows(plan: &Plan, id: NodeId, inputs: &[NodeId]) -> Windows {
    let inputs = inputs.iter().map(|&input| &plan.nodes[input].windows);
    let bound = match *plan.nodes[id].op {
        Op::Or => return Windows::union(inputs),
        Op::Since => return Windows::of(Interval::ALWAYS),
        Op::Gate(Gate(during)) => during,
        _ => Interval::ALWAYS,
    };
    inputs.fold(Windows::of(bound), |shared, input| shared.clip(input))
}

/// Types a node from these of its inputs, or reports why they do not fit it.
pub(crate) fn assign_type(plan: &mut Plan, id: NodeId, inputs: &[NodeId]) {
    let (node, inputs) = (&plan.nodes[id], inputs.iter().map(|&input| &plan.nodes[input]));
    let typed = if node.is_broken || inputs.clone().any(|input| input.is_broken) {
        Err(None)
    } else {
        output(plan, node, inputs).map_err(Some)
    };
    match typed {
        Ok((ty, payload)) => (plan.nodes[id].ty, plan.nodes[id].payload) = (ty, payload),
        Err(finding) => {
            plan.findings.extend(finding);
            plan.nodes[id].is_broken = true;
        }
    }
}

fn inlet(node: &NodePlan) -> Inlet<'_> {
    Inlet { name: &node.name, ty: &node.ty, payload: node.payload }
}

fn output<'a>(
    plan: &Plan,
    node: &NodePlan,
    inputs: impl Iterator<Item = &'a NodePlan>,
) -> Result<(Type, Payload), Finding> {
    if node.is_sink() {
        check_sink(plan, node, &plan.nodes[node.inputs[0]])?;
    }
    let inputs: SmallVec<[_; 4]> = inputs.map(inlet).collect();
    let typing = Typing { inputs: &inputs, actuator: node.actuator.map(|id| &plan.stewards[id].actuator) };
    node.rule().output(&typing).map_err(|cause| {
        let own_field = cause.parameter_path().filter(|_| node.recall().is_some());
        Finding::error(format_args!("{}: {cause}", node.title())).at(node.part, own_field.unwrap_or(node.field()))
    })
}

fn check_sink(plan: &Plan, sink: &NodePlan, input: &NodePlan) -> Result<(), Finding> {
    let steward = &plan.stewards[sink.actuator.expect("a sink that is not broken has its actuator")];
    let (target, wanted) = (&steward.name, &steward.actuator);
    if wanted.role() == Role::Output {
        let help = sink.in_link.then_some("a link runs `from` what is read `to` what is written");
        return Err(sink
            .finding(Severity::Error, format_args!("`{target}` is an output, so it cannot be written"))
            .with_help(help));
    }
    if (&input.ty, input.payload == Payload::Events) == (wanted.ty(), wanted.carries_events()) {
        return Ok(());
    }
    let origin = match input.source() {
        Some(read) if input.in_link => format!("`{}`", plan.stewards[read].name),
        _ if input.in_link => format!("the map of {}", input.title()),
        _ => input.title(),
    };
    let help = match (&input.ty, wanted.ty()) {
        (Type::Integer, Type::Real) => Some("convert it with the formula `real(x)`"),
        (Type::Real, Type::Integer) => Some("convert it with the formula `int(x)`"),
        (Type::Flag, Type::Real) => Some("convert it with the formula `if(x, 1, 0)`"),
        (Type::Rotation | Type::Vector(3), Type::Pose) => Some("name the `joint` that it is for"),
        (Type::Vector(_), Type::Real) => Some("pick a component with a formula like `x[0]`"),
        _ => None,
    };
    let payload = if wanted.carries_events() { Payload::Events } else { Payload::Course };
    let taken = Inlet { name: target, ty: wanted.ty(), payload };
    let message = format!("{origin} gives {}, but `{target}` takes {}", inlet(input).describe(), taken.describe());
    Err(sink.finding(Severity::Error, message).with_help(help))
}
