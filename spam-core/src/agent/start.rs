//! What an agent is told when it starts.

use std::fmt;

use crate::time::{Period, Time};

/// What a graph does with one actuator of an agent that runs a simulation.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Usage {
    pub(crate) is_written: bool,
    /// Whether its course is read.
    pub(crate) is_read: bool,
    /// Whether its jumps are needed.
    pub(crate) needs_marks: bool,
}

/// An agent's place in the graph, for [`Declare::on_start`](super::Declare::on_start).
pub struct Start<'a> {
    pub(crate) name: &'a str,
    pub(crate) time: Time,
    pub(crate) cycle: Period,
    pub(crate) is_read: &'a dyn Fn(&str) -> bool,
    pub(crate) is_used: &'a dyn Fn(&str) -> bool,
    pub(crate) sampling: &'a dyn Fn(&str) -> Option<Period>,
    /// By the actuator's position.
    pub(crate) usage: &'a dyn Fn(usize) -> Usage,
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

    /// The length of the clock's cycle.
    pub fn cycle(&self) -> Period {
        self.cycle
    }

    /// Whether anything may read this output inside a cycle. If not, it needs no dense output.
    pub fn is_read(&self, actuator: &str) -> bool {
        (self.is_read)(actuator)
    }

    /// The longest step of those that sample this output on a grid: agents with a fixed step, and links with `every`.
    /// A value that holds so long is seen by them all.
    pub fn longest_sampling_step(&self, actuator: &str) -> Option<Period> {
        (self.sampling)(actuator)
    }

    /// Whether the graph has a use for this [optional](super::Terms::optional) actuator: it writes the input, or it reads
    /// or records the output. Any other actuator counts as used.
    pub fn is_used(&self, actuator: &str) -> bool {
        (self.is_used)(actuator)
    }
}

impl fmt::Debug for Start<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Start").field("name", &self.name).field("time", &self.time).finish_non_exhaustive()
    }
}
