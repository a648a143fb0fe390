//! Finding writers that overlap, before anything runs.

use std::collections::BTreeSet;

use ordered_float::OrderedFloat;

use crate::graph::{Finding, Severity};
use crate::node::Op;
use crate::plan::{Attribute, NodeId, NodePlan, Plan, StewardPlan};
use crate::sorting::SharedSort;
use crate::steward::Resolve;
use crate::time::{Interval, Time};

/// The most conflicts that are reported for one actuator.
const REPORTED: usize = 8;

pub(crate) fn find(plan: &mut Plan) {
    let mut findings = Vec::new();
    for steward in plan.stewards.iter().filter(|steward| !steward.actuator.carries_events()) {
        let sinks = steward.writers.iter().map(|&sink| &plan.nodes[sink]).filter(|sink| !sink.is_broken);
        findings.extend(
            sinks.flat_map(|sink| idle_attributes(plan, steward, sink).chain(mixed_units(plan, steward, sink))),
        );
        findings.extend(overridden_default(plan, steward));
        if steward.writers.len() > 1 && !steward.forwards {
            findings.extend(conflicts(plan, steward));
        }
    }
    plan.findings.extend(findings);
}

/// For a link that writes an input at the start, though its default has gone into another value.
fn overridden_default(plan: &Plan, steward: &StewardPlan) -> Option<Finding> {
    let user = steward.actuator.profile.default_used_for.as_ref()?;
    let sink =
        steward.writers.iter().map(|&sink| &plan.nodes[sink]).find(|it| it.windows.is_open(plan.clock.start()))?;
    let message = format!("{} writes `{}`, but `{user}` is computed from its default", sink.title(), steward.name);
    let help =
        "use a parameter there; an `Ode` can set a state from a link's first value, in an event with `at_start: true`";
    Some(Finding::error(message).with_help(Some(help)).at(sink.part, ""))
}

fn conflicts(plan: &Plan, steward: &StewardPlan) -> Vec<Finding> {
    let name = &steward.name;
    let report = |severity, (first, second, overlap): (NodeId, NodeId, Interval), outcome: &str| {
        let (first, second) = (&plan.nodes[first], &plan.nodes[second]);
        let message = format!("{} and {} both write `{name}` {overlap}, {outcome}", first.title(), second.title());
        Finding::new(severity, message).at(second.part, "").at(first.part, "")
    };
    let (outcome, help) = match &steward.settings.resolve {
        None => (
            "and its steward has no resolver",
            "give them windows that do not overlap, or have the steward resolve by `Sum`, `Blend`, `Priority` or `Latest`",
        ),
        Some(Resolve::Priority) => ("with the same priority", "give them different priorities"),
        Some(_) => ("and neither opened later than the other", "let their windows start at different times"),
    };
    let refused = match &steward.settings.resolve {
        None => ties(plan, steward, |_, _| Some(())),
        Some(Resolve::Priority) => ties(plan, steward, |sink, _| {
            (!is_driven(plan, sink.priority())).then_some(OrderedFloat(sink.priority().first))
        }),
        Some(Resolve::Latest) => {
            // A writer with no start opens with the run, unless another has opened even earlier.
            let starts = steward.writers.iter().flat_map(|&sink| plan.nodes[sink].windows.iter().map(Interval::start));
            let floor = starts.filter(|&start| start != -Time::FOREVER).map(|start| start - Time::TICK).min();
            let floor = floor.filter(|&floor| floor < plan.clock.start() - Time::TICK).unwrap_or(plan.clock.start());
            ties(plan, steward, |_, window| Some(window.start().max(floor)))
        }
        Some(_) => Vec::new(),
    };
    match &steward.settings.resolve {
        Some(resolve) if refused.is_empty() => {
            let overlaps = ties(plan, steward, |_, _| Some(())).into_iter();
            let may_tie = matches!(resolve, Resolve::Priority)
                && steward.writers.iter().any(|&sink| is_driven(plan, plan.nodes[sink].priority()));
            let caveat = may_tie.then_some("if driven priorities are equal at an instant that is read, the run fails");
            overlaps
                .map(|overlap| {
                    report(Severity::Note, overlap, &format!("which `{resolve:?}` resolves")).with_help(caveat)
                })
                .collect()
        }
        _ => refused
            .into_iter()
            .map(|tie| report(Severity::Error, tie, outcome).with_help(Some(help)).with_unresolved(name))
            .collect(),
    }
}

/// Sweeps over time for pairs of open writers that share the highest rank.
/// No tie is reported while a writer of unknown rank is open.
fn ties<R: Ord + Copy>(
    plan: &Plan,
    steward: &StewardPlan,
    rank: impl Fn(&NodePlan, Interval) -> Option<R>,
) -> Vec<(NodeId, NodeId, Interval)> {
    let mut edges = Vec::new();
    for &sink in steward.writers.iter().filter(|&&sink| !plan.nodes[sink].is_broken) {
        for window in plan.nodes[sink].windows.iter() {
            let Some(in_run) = window.clip(plan.clock.run()) else { continue };
            // Unknown ranks sort highest.
            let entry = (rank(&plan.nodes[sink], window).ok_or(()), sink, window);
            edges.extend([(in_run.start(), entry), (in_run.end(), entry)]);
        }
    }
    edges.shared_sort();
    let (mut open, mut ties) = (BTreeSet::new(), Vec::new());
    for at_once in edges.chunk_by(|a: &(Time, _), b| a.0 == b.0) {
        for (_, entry) in at_once {
            if !open.remove(entry) {
                open.insert(*entry);
            }
        }
        let mut highest = open.iter().rev();
        if let (Some(&(Ok(a), second, late)), Some(&(Ok(b), first, early))) = (highest.next(), highest.next()) {
            let tie = early.clip(late).map(|overlap| (first, second, overlap));
            ties.extend(tie.filter(|tie| a == b && ties.len() < REPORTED && !ties.contains(tie)));
        }
    }
    ties
}

fn is_driven(plan: &Plan, attribute: Attribute) -> bool {
    attribute.actuator.is_some_and(|id| !plan.stewards[id].writers.is_empty())
}

/// A weight or a priority that no resolver reads is almost surely a mistake.
fn idle_attributes(plan: &Plan, steward: &StewardPlan, sink: &NodePlan) -> impl Iterator<Item = Finding> {
    let resolve = steward.settings.resolve.as_ref();
    let attributes = [
        ("weight", sink.weight(), 1.0, steward.uses_weight(), "`Sum` or `Blend`"),
        ("priority", sink.priority(), 0.0, steward.uses_priority(), "`Priority`"),
    ];
    let idle = move |&(_, attribute, default, used, _): &(_, Attribute, f64, bool, _)| {
        !used && (attribute.first != default || is_driven(plan, attribute))
    };
    attributes.into_iter().filter(idle).map(move |(field, _, _, _, wanted)| {
        let severity = if resolve.is_some() { Severity::Note } else { Severity::Warning };
        let help = format!("it counts where the steward of `{}` resolves by {wanted}", steward.name);
        Finding::new(severity, format_args!("the {field} of {} has no effect", sink.title()))
            .with_help(Some(help))
            .at(sink.part, field)
    })
}

fn mixed_units(plan: &Plan, steward: &StewardPlan, sink: &NodePlan) -> Option<Finding> {
    let source = &plan.nodes[sink.inputs[0]];
    let read = &plan.stewards[source.source().filter(|_| !sink.in_link && matches!(*source.op, Op::Source(_)))?];
    let (given, wanted) =
        read.actuator.unit().zip(steward.actuator.unit()).filter(|(given, wanted)| given != wanted)?;
    let message =
        format!("`{}` is in {given} and `{}` in {wanted}, but the number passes as it is", read.name, steward.name);
    Some(sink.finding(Severity::Warning, message).with_help(Some("a link would convert it")))
}
