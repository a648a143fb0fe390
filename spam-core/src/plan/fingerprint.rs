//! Telling one graph from another, the same way on every platform.

use std::fmt::{self, Write};

use super::Plan;
use super::ids::NodeId;

/// XXH3. It guards against mistakes and damage, not against an adversary.
pub(crate) fn digest(bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytes)
}

impl Plan {
    /// Covers the shape of the graph, on which the layout of a checkpoint depends, and not its parameters.
    pub(crate) fn compute_fingerprint(&self) -> u64 {
        let mut text = format!("{}\n", self.clock.start());
        let mut line = |words: fmt::Arguments<'_>| writeln!(text, "{words}").expect("a string takes any text");
        self.agents.iter().for_each(|agent| line(format_args!("{}", agent.name)));
        for (name, actuator) in self.stewards.iter().map(|steward| (&steward.name, &steward.actuator)) {
            match name.strip_suffix(actuator.name()) {
                Some(agent) => line(format_args!("{agent}{} {}", actuator.stored_name(), actuator.ty())),
                None => line(format_args!("{name} {}", actuator.ty())),
            }
        }
        for node in self.stored_nodes().map(|id| &self.nodes[id]) {
            // A conversion for an inferred unit is hashed as the or-node that it would be with nothing to convert.
            line(format_args!("{} {}", if node.is_inferred { "or" } else { node.rule().kind() }, node.name));
        }
        digest(text.as_bytes())
    }

    /// The nodes as checkpoints number them: without those that links have only for an inferred unit.
    pub(crate) fn stored_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.node_ids().filter(|&id| !(self.nodes[id].is_inferred && self.nodes[id].in_link))
    }
}
