//! Refusing what is too fine for the cycle. Cases that depend on run-time values are caught during the run.

use std::collections::BTreeMap;

use crate::agent::Origin;
use crate::course::{MOST_PIECES, marks_of};
use crate::error::guarded;
use crate::graph::Finding;
use crate::node::{Op, Recall, Splitter};
use crate::plan::{Dependencies, NodeId, Plan, Vertex};
use crate::time::{Interval, Period, Time, Windows};

/// An agent's steps in one cycle, whether anything reads their course or not.
const MOST_STEPS: usize = 1_000_000_000;

pub(super) fn find(plan: &mut Plan) {
    let findings: Vec<_> = fine_grids(plan).chain(fine_steps(plan)).chain(fine_curves(plan)).collect();
    plan.findings.extend(findings);
}

/// For a nested simulation: a grid that is too fine for the `cycle` of the outer graph, which reads its course.
pub(crate) fn too_fine_for_outer(plan: &Plan, cycle: Time) -> Option<Finding> {
    let fine: Vec<_> = fine_nodes(plan, cycle).collect();
    let read = plan.actuator_ids().filter(|&id| plan.stewards[id].outer.is_read).map(Vertex::Known);
    let is_read = (!fine.is_empty()).then(|| Dependencies::ever(plan).without_agents().upstream(read))?;
    fine.into_iter().find(|&(id, _)| is_read[id]).map(|(_, finding)| finding)
}

fn fine_nodes(plan: &Plan, cycle: Time) -> impl Iterator<Item = (NodeId, Finding)> {
    plan.node_ids().zip(&plan.nodes).filter(|(_, node)| node.is_certain).filter_map(move |(id, node)| {
        let (period, field) = match *node.op {
            Op::Splitter(Splitter(step)) => (step, "step"),
            Op::Recall(Recall { every: Some(every), .. }) => (every, "every"),
            _ => return None,
        };
        exceeds_in(cycle, plan, period, &node.windows, MOST_PIECES)
            .then(|| (id, refusal(&node.title(), MOST_PIECES).at(node.part, field)))
    })
}

fn fine_grids(plan: &Plan) -> impl Iterator<Item = Finding> {
    let of_nodes = fine_nodes(plan, plan.longest_cycle).map(|(_, finding)| finding);
    let rows =
        plan.clock.record_every().filter(|&every| exceeds(plan, every, &Windows::of(Interval::ALWAYS), MOST_PIECES));
    of_nodes.chain(rows.map(|_| refusal("`record_every`", MOST_PIECES).at(None, "clock.record_every")))
}

fn fine_steps(plan: &Plan) -> impl Iterator<Item = Finding> {
    let always = Windows::of(Interval::ALWAYS);
    plan.agents
        .iter()
        .filter(move |agent| {
            agent.grid(&plan.clock).is_some_and(|grid| exceeds(plan, grid.period, &always, MOST_STEPS))
        })
        .map(|agent| refusal(&format!("the steps of `{}`", agent.name), MOST_STEPS).at(agent.part, ""))
}

/// Each curve is looked at for one cycle's length from where its course is first read, which finds those that repeat.
fn fine_curves(plan: &Plan) -> impl Iterator<Item = Finding> {
    let readers = plan.nodes.iter().filter(|node| node.is_certain && node.every().is_none());
    let first_reads: BTreeMap<_, _> = readers
        .filter_map(|node| {
            let id = node.source()?;
            let Origin::Curve(curve) = plan.stewards[id].actuator.origin() else { return None };
            Some((id, (curve, node.windows.iter().find_map(|window| window.clip(plan.clock.run()))?)))
        })
        .collect();
    first_reads.into_iter().filter_map(|(id, (curve, open))| {
        let end = open.end().min(open.start() + plan.longest_cycle);
        // A curve that panics is blamed by the run.
        guarded(|| Ok(marks_of(&**curve, open.start(), end).nth(MOST_PIECES))).ok()??;
        let subject = format!("the jumps and corners of `{}`", plan.stewards[id].name);
        Some(refusal(&subject, MOST_PIECES).at(plan.owner(id).map(|agent| agent.part), ""))
    })
}

fn exceeds(plan: &Plan, period: Period, windows: &Windows, most: usize) -> bool {
    exceeds_in(plan.longest_cycle, plan, period, windows, most)
}

/// Whether a `cycle` can hold over `most` periods inside one of the `windows`.
fn exceeds_in(cycle: Time, plan: &Plan, period: Period, windows: &Windows, most: usize) -> bool {
    let open = windows.iter().filter_map(|window| window.clip(plan.clock.run()));
    let longest = open.map(|window| window.end() - window.start()).max();
    longest.is_some_and(|longest| longest.min(cycle) > period.length() * (most as i64 + 1))
}

fn refusal(subject: &str, most: usize) -> Finding {
    Finding::error(format_args!("{subject} would cut a cycle into more than {most} pieces"))
        .with_help(Some("shorten `clock.step`, or use a coarser grid"))
}
