//! Refusing grids that are too fine for the cycle. Cases that depend on run-time values are caught during the run.

use crate::course::MOST_PIECES;
use crate::graph::Finding;
use crate::node::{Op, Recall, Splitter};
use crate::plan::Plan;
use crate::time::{Interval, Period, Windows};

pub(super) fn find(plan: &mut Plan) {
    let is_too_fine = |period: Period, windows: &Windows| {
        let open = windows.iter().filter_map(|window| window.clip(plan.clock.run()));
        let longest = open.map(|window| window.end() - window.start()).max();
        longest.is_some_and(|longest| longest.min(plan.longest_cycle) > period.length() * (MOST_PIECES as i64 + 1))
    };
    let refuse = |subject: String| {
        Finding::error(format_args!("{subject} would cut a cycle into more than {MOST_PIECES} pieces"))
            .with_help(Some("shorten `clock.step`, or use a coarser grid"))
    };
    let mut findings = Vec::new();
    for node in plan.nodes.iter().filter(|node| node.is_certain) {
        let (period, field) = match *node.op {
            Op::Splitter(Splitter(step)) => (step, "step"),
            Op::Recall(Recall { every: Some(every), .. }) => (every, "every"),
            _ => continue,
        };
        findings.extend(is_too_fine(period, &node.windows).then(|| refuse(node.title()).at(node.part, field)));
    }
    let rows = plan.clock.record_every().filter(|&every| is_too_fine(every, &Windows::of(Interval::ALWAYS)));
    findings.extend(rows.map(|_| refuse("`record_every`".into()).at(None, "clock.record_every")));
    plan.findings.extend(findings);
}
