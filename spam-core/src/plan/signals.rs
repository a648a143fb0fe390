//! What each channel carries, and when.

use smallvec::SmallVec;

use super::{Flow, NodeId, NodePlan, Plan};
use crate::agent::Role;
use crate::course::PIECES;
use crate::error::guarded;
use crate::graph::{Finding, Op, Read, Severity};
use crate::time::{Interval, Time, Windows};
use crate::value::{Type, check};

/// For a node that is in no feedback, and whose inputs are done.
pub(super) fn infer(plan: &mut Plan, id: NodeId) {
    let inputs = plan.nodes[id].inputs.clone();
    plan.nodes[id].windows = windows(plan, id, &inputs);
    assign_type(plan, id, &inputs);
    let (node, inputs) = (&plan.nodes[id], || inputs.iter().map(|&input| &plan.nodes[input]));
    let live = node.flow != Flow::Events
        && (inputs().all(|input| input.live) || matches!(node.op, Op::Since))
        && match &node.op {
            Op::Source(Read::Start) | Op::LastOf => false,
            Op::Transform(f) => !f.reads_length() && (node.flow == Flow::Course || !f.reads_time()),
            _ => true,
        };
    let whole = inputs().all(|input| input.whole)
        && match node.op {
            Op::Split(step) => step.is_multiple_of(plan.clock.step()),
            Op::SplitBy | Op::Or | Op::Recall { .. } | Op::While | Op::Steps | Op::Since => false,
            _ => true,
        };
    let certain = inputs().all(|input| input.certain) && !matches!(node.op, Op::While | Op::Since);
    plan.edit_node(id, |node| (node.certain, node.live, node.whole) = (certain, live, whole));
    plan.findings.extend(too_many_pieces(plan, &plan.nodes[id]));
}

/// Where that depends on the run, it is found only there.
fn too_many_pieces(plan: &Plan, node: &NodePlan) -> Option<Finding> {
    let (Op::Split(step), true) = (&node.op, node.certain) else { return None };
    let open = node.windows.iter().filter_map(|window| window.clip(plan.clock.run()));
    let longest = open.map(|window| window.end() - window.start()).max()?.min(plan.longest_cycle);
    let message = || format!("{} would cut a cycle into more than {PIECES} pieces", node.title());
    (longest > step.length() * (PIECES as i64 + 1)).then(|| Finding::error(message()).at(node.part, "step"))
}

/// When a node can be open, given that these of its inputs decide it.
pub(super) fn windows(plan: &Plan, id: NodeId, inputs: &[NodeId]) -> Windows {
    let inputs = inputs.iter().map(|&input| &plan.nodes[input].windows);
    let bound = match plan.nodes[id].op {
        Op::Or => return Windows::union(inputs),
        Op::Since => return Windows::of(Interval::ALWAYS),
        Op::Gate(during) => during,
        _ => Interval::ALWAYS,
    };
    inputs.fold(Windows::of(bound), |shared, input| shared.clip(input))
}

/// Types a node from these of its inputs, or reports why they do not fit it.
pub(super) fn assign_type(plan: &mut Plan, id: NodeId, inputs: &[NodeId]) {
    let (node, inputs) = (&plan.nodes[id], inputs.iter().map(|&input| &plan.nodes[input]));
    let typed = if node.broken || inputs.clone().any(|input| input.broken) {
        Err(None)
    } else {
        signal(plan, node, &inputs.collect::<SmallVec<[_; 4]>>()).map_err(Some)
    };
    match typed {
        Ok((ty, flow)) => plan.edit_node(id, |node| (node.ty, node.flow) = (ty, flow)),
        Err(finding) => {
            plan.findings.extend(finding);
            plan.edit_node(id, |node| node.broken = true);
        }
    }
}

fn signal(plan: &Plan, node: &NodePlan, inputs: &[&NodePlan]) -> Result<(Type, Flow), Finding> {
    let refuse =
        |cause: &dyn std::fmt::Display| node.finding(Severity::Error, format_args!("{}: {cause}", node.title()));
    let count = |flow| inputs.iter().filter(|input| input.flow == flow).count();
    let widest = [Flow::Events, Flow::Course].into_iter().find(|&flow| count(flow) > 0).unwrap_or(Flow::Held);
    let actuator = node.actuator.map(|id| &plan.stewards[id].actuator);
    match (&node.op, actuator) {
        (Op::Starter, _) => Ok((Type::Flag, Flow::Held)),
        (Op::Sink, _) => check_sink(plan, node, inputs[0]).map(|()| (inputs[0].ty.clone(), widest)),
        (Op::Split(_) | Op::SplitBy | Op::LastOf | Op::Source(_), _) if widest == Flow::Events => {
            Err(refuse(&"it needs intervals, but its input carries events"))
        }
        (Op::While, _) if (&inputs[1].ty, inputs[1].flow == Flow::Events) != (&Type::Flag, false) => {
            Err(refuse(&format_args!("its condition must be a flag, and is of {}", cargo(inputs[1]))))
        }
        (Op::Since, _) if inputs[0].ty != Type::Flag && widest != Flow::Events => {
            Err(refuse(&format_args!("its condition must be a flag or carry events, and is of {}", cargo(inputs[0]))))
        }
        (Op::Since, _) => Ok((Type::Real, Flow::Course)),
        (Op::Steps, _) if widest == Flow::Events || inputs[0].ty.is_continuous() => {
            Err(refuse(&format_args!("it needs discrete values, and gets {}", cargo(inputs[0]))))
        }
        (Op::Steps, _) => Ok((inputs[0].ty.clone(), Flow::Held)),
        (Op::Recall { delay, .. }, _) if !(Time::ZERO..Time::FOREVER).contains(delay) => {
            Err(Finding::error(format_args!("{}: a delay must be finite, and zero or more", node.title()))
                .at(node.part, "delay"))
        }
        (Op::Recall { every: Some(_), .. }, Some(read)) if read.events => {
            Err(Finding::error(format_args!("{}: events cannot be sampled", node.title())).at(node.part, "every"))
        }
        (Op::SplitBy, Some(length)) if length.ty != Type::Real || length.events => {
            Err(refuse(&"the length of a piece must be a real, in seconds"))
        }
        (Op::Source(_) | Op::Recall { .. }, Some(read)) if read.events && read.role != Role::Output => {
            Err(refuse(&"events can only be read from an output"))
        }
        (Op::Source(_) | Op::Recall { .. }, Some(read)) if read.events => Ok((read.ty.clone(), Flow::Events)),
        (Op::Source(Read::Start), Some(read)) => Ok((read.ty.clone(), Flow::Held)),
        (Op::Source(Read::Course) | Op::Recall { .. }, Some(read)) => Ok((read.ty.clone(), Flow::Course)),
        (Op::Constant(value), _) => {
            check(value, &value.ty()).map_err(|cause| refuse(&cause))?;
            Ok((value.ty(), if widest == Flow::Events { widest } else { Flow::Held }))
        }
        (Op::Transform(_), _) if count(Flow::Events) > 1 => Err(refuse(&"only one of its inputs may carry events")),
        (Op::Transform(transformer), _) => {
            let types: Vec<_> = inputs.iter().map(|input| input.ty.clone()).collect();
            Ok((guarded(|| transformer.output_type(&types)).map_err(|cause| refuse(&cause))?, widest))
        }
        (Op::Or, _) => match inputs.iter().find(|input| cargo(input) != cargo(inputs[0])) {
            Some(odd) => {
                let [first, odd] = [inputs[0], odd].map(|input| format!("`{}` carries {}", input.name, cargo(input)));
                Err(refuse(&format_args!("{first}, but {odd}")))
            }
            None => Ok((inputs[0].ty.clone(), widest)),
        },
        _ => Ok((inputs[0].ty.clone(), inputs[0].flow)),
    }
}

fn cargo(node: &NodePlan) -> String {
    describe(&node.ty, node.flow == Flow::Events)
}

fn describe(ty: &Type, events: bool) -> String {
    if events { format!("events of type {ty}") } else { format!("type {ty}") }
}

fn check_sink(plan: &Plan, sink: &NodePlan, input: &NodePlan) -> Result<(), Finding> {
    let steward = &plan.stewards[sink.actuator.expect("a sink that is not broken has its actuator")];
    let (target, wanted) = (&steward.name, &steward.actuator);
    if wanted.role == Role::Output {
        let help = sink.in_link.then_some("a link runs `from` what is read `to` what is written");
        return Err(sink
            .finding(Severity::Error, format_args!("`{target}` is an output, so it cannot be written"))
            .advise(help));
    }
    if (&input.ty, input.flow == Flow::Events) == (&wanted.ty, wanted.events) {
        return Ok(());
    }
    let origin = match input.tap() {
        Some(read) if input.in_link => format!("`{}`", plan.stewards[read].name),
        _ if input.in_link => format!("the map of {}", input.title()),
        _ => input.title(),
    };
    let help = match (&input.ty, &wanted.ty) {
        (Type::Integer, Type::Real) => Some("convert it with the formula `real(x)`"),
        (Type::Real, Type::Integer) => Some("convert it with the formula `int(x)`"),
        (Type::Flag, Type::Real) => Some("convert it with the formula `if(x, 1, 0)`"),
        (Type::Vector(_), Type::Real) => Some("pick a component with a formula like `x[0]`"),
        _ => None,
    };
    let message =
        format!("{origin} gives {}, but `{target}` takes {}", cargo(input), describe(&wanted.ty, wanted.events));
    Err(sink.finding(Severity::Error, message).advise(help))
}
