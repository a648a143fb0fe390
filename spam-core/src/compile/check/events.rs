//! Warning of events that come late, or are not seen.

use crate::agent::Pace;
use crate::graph::{Finding, Severity};
use crate::plan::{Plan, looped_event_inputs};

pub(super) fn find(plan: &mut Plan) {
    let findings: Vec<_> = late(plan).into_iter().chain(unseen(plan)).collect();
    plan.findings.extend(findings);
}

/// For the first input that gets a loop's events only in the next cycle.
fn late(plan: &Plan) -> Option<Finding> {
    if plan.loops.is_empty() || !plan.stewards.iter().any(|it| it.actuator.carries_events() && !it.writers.is_empty()) {
        return None;
    }
    let unable = plan.agents.iter().find(|agent| !agent.abilities().rewinds);
    looped_event_inputs(plan).into_iter().find_map(|id| {
        let (input, owner) = (&plan.stewards[id], plan.owner(id)?);
        let (cause, help) = match (input.actuator.is_prompt(), owner.abilities().pace) {
            (true, _) => (format!("agent `{}` cannot rewind", unable?.name), "a shorter `clock.step` helps"),
            // These take events at instants of their own in any case.
            (false, Pace::Fixed(..) | Pace::Stateless) => return None,
            (false, _) => (
                "its agent does not ask for them on time".into(),
                "the agent can declare that input as `prompt`, or as `delayed` if the lag is meant",
            ),
        };
        let message = format!("events come round a loop to `{}` up to a cycle late, since {cause}", input.name);
        Some(Finding::new(Severity::Warning, message).with_help(Some(help)).at(owner.part, ""))
    })
}

/// For each input that is recorded or stops the run, though its agent [writes it too](crate::Terms::written_inside).
fn unseen(plan: &Plan) -> impl Iterator<Item = Finding> {
    let read = plan.stops.iter().chain(&plan.recorded).copied();
    read.filter(|&id| plan.stewards[id].actuator.profile.is_written_inside).filter_map(|id| {
        let message =
            format!("`{}` does not show the events that the links of its own scene bring it", plan.stewards[id].name);
        Some(Finding::new(Severity::Warning, message).with_help(Some("read their source")).at(plan.owner(id)?.part, ""))
    })
}
