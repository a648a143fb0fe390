//! Telling one graph from another, the same way on every platform.

use std::fmt::{self, Write};

use super::Plan;

/// FNV-1a. It guards against mistakes and damage, not against an adversary.
struct Fnv(u64);

impl Fnv {
    const START: Self = Self(0xcbf2_9ce4_8422_2325);

    fn add(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    }
}

impl Write for Fnv {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.add(text.as_bytes());
        Ok(())
    }
}

pub(crate) fn digest(bytes: &[u8]) -> u64 {
    let mut hash = Fnv::START;
    hash.add(bytes);
    hash.0
}

/// Covers the shape of the graph, on which the layout of a checkpoint depends, and not its parameters.
pub(super) fn of(plan: &Plan) -> u64 {
    let mut hash = Fnv::START;
    let mut line = |text: fmt::Arguments<'_>| writeln!(hash, "{text}").expect("hashing cannot fail");
    line(format_args!("{}", plan.clock.start()));
    plan.agents.iter().for_each(|agent| line(format_args!("{}", agent.name)));
    plan.stewards.iter().for_each(|steward| line(format_args!("{} {}", steward.name, steward.actuator.ty)));
    plan.nodes.iter().for_each(|node| line(format_args!("{} {}", node.op.kind(), node.name)));
    hash.0
}
