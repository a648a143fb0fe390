//! The paper's Figure 2.

use serde::Deserialize;
use spam_core::{AgentError, Formula, Node, Period, Read};

use super::{Site, SubGraph};

/// Adds up an actuator's samples on a grid, unweighted. One token leaves for each interval of the input, on its last piece.
#[derive(Clone, Debug, Deserialize)]
#[must_use]
pub struct Summation {
    actuator: String,
    step: Period,
}

impl Summation {
    /// Samples `actuator` at the start of each piece of `step`.
    pub fn new(actuator: impl Into<String>, step: Period) -> Self {
        Self { actuator: actuator.into(), step }
    }
}

impl SubGraph for Summation {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        let pieces = site.node("pieces", Node::splitter(site.input(), self.step));
        let sample = site.node("sample", Node::source(pieces, &self.actuator, Read::Start));
        // A zero of the samples' own type.
        let first = site.node("first", Node::source(site.input(), &self.actuator, Read::Start));
        let zero = site.node("zero", Node::transform([first], Formula::parse("x - x", &["x"])?));
        let sum = site.name("sum");
        let so_far = site.node("so-far", Node::or([&zero, &sum]));
        site.node_named(sum.clone(), Node::transform([sample, so_far], Formula::parse("a + b", &["a", "b"])?));
        site.output(Node::last_of(sum, site.input()));
        Ok(())
    }
}
