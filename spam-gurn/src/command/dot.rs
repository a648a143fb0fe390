//! `spam graph`.

use std::io::{self, Write};

use spam_core::inspect::Outline;
use spam_core::names::LINK_ARROW;

use crate::report::printable;

/// Agents are boxes around the actuators that the graph uses. Dashes show what follows what at once.
pub(super) fn write(outline: &Outline, out: &mut impl Write) -> io::Result<()> {
    let mut is_used = vec![false; outline.stewards.len()];
    for node in &outline.nodes {
        node.writes
            .iter()
            .chain(node.reads.iter().filter(|_| node.writes.is_none()))
            .for_each(|&steward| is_used[steward] = true);
    }
    let mut members = vec![Vec::new(); outline.agents.len()];
    writeln!(out, "digraph spam {{\n  rankdir=LR\n  node [shape=box, style=rounded]")?;
    for (index, steward) in outline.stewards.iter().enumerate().filter(|&(index, _)| is_used[index]) {
        let resolver = steward.resolver.as_deref().unwrap_or_default();
        writeln!(out, "  s{index} [shape=ellipse, label={}]", label([&steward.name, resolver]))?;
        if let Some(agent) = steward.agent {
            members[agent].push(format!("s{index}"));
        }
        for followed in steward.follows.iter().filter(|&&followed| is_used[followed]) {
            writeln!(out, "  s{followed} -> s{index} [style=dashed, color=gray, constraint=false]")?;
        }
    }
    for (index, (name, members)) in outline.agents.iter().map(|agent| &agent.name).zip(members).enumerate() {
        match members.is_empty() {
            true => writeln!(out, "  a{index} [style=solid, label={}]", label([name]))?,
            false => writeln!(out, "  subgraph cluster_{index} {{ label={}; {} }}", label([name]), members.join("; "))?,
        }
    }
    for (index, node) in outline.nodes.iter().enumerate() {
        let name = if node.name.contains(LINK_ARROW) { "" } else { &node.name };
        writeln!(out, "  n{index} [label={}]", label([name, node.kind, &node.detail]))?;
        node.inputs.iter().try_for_each(|input| writeln!(out, "  n{input} -> n{index}"))?;
        node.reads.iter().filter(|&&read| is_used[read]).try_for_each(|read| writeln!(out, "  s{read} -> n{index}"))?;
        node.writes.iter().try_for_each(|written| writeln!(out, "  n{index} -> s{written}"))?;
    }
    writeln!(out, "}}")
}

/// Lines of users' text, in which DOT finds no quote, no escape and no entity.
fn label<const N: usize>(lines: [&str; N]) -> String {
    let escape = |line| printable(line, 200).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let lines: Vec<_> = lines.into_iter().filter(|line| !line.is_empty()).map(escape).collect();
    format!("\"{}\"", lines.join("\\n"))
}
