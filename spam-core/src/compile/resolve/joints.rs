//! What a link does to a pose, and whether the joints at its two ends match.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::error::AgentError;
use crate::graph::{Finding, Joints, Link, Severity};
use crate::names::{list, suggest};
use crate::node::{Op, Transform};
use crate::plan::Plan;
use crate::transformer::{Call, Transformer};
use crate::value::{Channels, Mask, SingleJoint, Type, Value};

/// The node for a link's mask or joint, and any finding about the joints, with its field.
pub(super) fn stage(plan: &Plan, link: &Link) -> (Option<Op>, Option<(&'static str, Finding)>) {
    let declared = |name: &str| match &plan.stewards[plan.find_actuator(name)?].actuator.initial {
        Value::Pose(pose) if !pose.values().is_empty() => Some(pose.channels()),
        _ => None,
    };
    let (from, to) = (declared(&link.from), declared(&link.to));
    let unknown = |name: &str, known: &BTreeSet<&str>| {
        let finding = || Finding::error(format_args!("there is no joint `{name}`"));
        (!known.is_empty() && !known.contains(name)).then(|| finding().with_help(suggest(name, known.iter().copied())))
    };
    // Only a pose that knows its joints' parents is sure to have all of a skeleton.
    let (whole_from, whole_to) = (from.filter(|it| it.has_parents()), to.filter(|it| it.has_parents()));
    let transform = |transformer: Arc<dyn Transformer>| Some(Op::Transform(Transform(transformer)));
    match link.joints.as_deref() {
        Some(Joints::One(name)) => {
            let finding = whole_to.and_then(|to| unknown(name, &to.joints()));
            (transform(Arc::new(SingleJoint::new(name))), finding.map(|it| ("joint", it)))
        }
        Some(Joints::Mask(names)) => {
            let mask = Mask::new(names, from.into_iter().chain(to));
            let known = whole_from.into_iter().chain(whole_to).flat_map(Channels::joints).collect();
            let finding = mask.names().find_map(|name| unknown(name, &known));
            let finding =
                finding.or_else(|| names.is_empty().then(|| Finding::error("a mask needs at least one joint")));
            (transform(Arc::new(mask)), finding.map(|it| ("mask", it)))
        }
        None => (None, from.zip(whole_to).and_then(|(from, to)| mismatch(link, from, to)).map(|it| ("to", it))),
    }
}

fn mismatch(link: &Link, from: &Channels, to: &Channels) -> Option<Finding> {
    if to.shared_with(from).count() == from.as_slice().len() {
        return None;
    }
    let (given, known) = (from.joints(), to.joints());
    let lost: Vec<_> = given.difference(&known).copied().collect();
    let help = suggest(lost.first()?, known.iter().copied()).map(|help| format!("for `{}`, {help}", lost[0]));
    let (severity, outcome) = if lost.len() == given.len() {
        (Severity::Error, "so nothing would move")
    } else {
        (Severity::Warning, "which are left out")
    };
    let message = format!("`{}` has joints that `{}` lacks, {outcome}: {}", link.from, link.to, list(lost.into_iter()));
    Some(Finding::new(severity, message).with_help(help))
}

impl Transformer for Mask {
    fn output_type(&self, inputs: &[Type]) -> Result<Type, AgentError> {
        match &inputs[0] {
            Type::Pose => Ok(Type::Pose),
            other => Err(AgentError::new(format_args!("a mask needs a pose, and gets type {other}"))),
        }
    }

    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        Ok(Value::Pose(Mask::apply(self, &call.get(0)?)))
    }

    fn describe(&self) -> String {
        "mask".into()
    }
}

impl Transformer for SingleJoint {
    fn output_type(&self, inputs: &[Type]) -> Result<Type, AgentError> {
        Transformer::apply(self, &Call::new(&[inputs[0].sample()], Default::default(), Default::default()))
            .map(|it| it.ty())
    }

    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        let value = &call.inputs()[0];
        let wrong =
            || AgentError::new(format_args!("a joint takes a rotation or a vector of 3, and gets type {}", value.ty()));
        SingleJoint::apply(self, value).map(Value::Pose).ok_or_else(wrong)
    }

    fn describe(&self) -> String {
        "one joint".into()
    }
}
