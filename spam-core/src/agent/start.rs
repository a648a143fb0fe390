//! What an agent is told when it starts.

use crate::time::Time;

/// An agent's place in the graph, for [`Declare::on_start`](super::Declare::on_start).
pub struct Start<'a> {
    pub(crate) name: &'a str,
    pub(crate) time: Time,
    pub(crate) solves_loops: bool,
    pub(crate) is_used: &'a dyn Fn(&str) -> bool,
}

impl Start<'_> {
    /// The agent's name.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The first instant.
    pub fn time(&self) -> Time {
        self.time
    }

    /// Whether the graph's [policy](crate::Loops) solves loops to a tolerance.
    pub fn solves_loops(&self) -> bool {
        self.solves_loops
    }

    /// Whether the graph has a use for this [optional](super::Terms::optional) actuator: it writes the input, or it reads
    /// or records the output. Any other actuator counts as used.
    pub fn is_used(&self, actuator: &str) -> bool {
        (self.is_used)(actuator)
    }
}
