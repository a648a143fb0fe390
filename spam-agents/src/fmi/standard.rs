//! The versions of FMI, and its kinds of interface.

use std::fmt;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standard {
    Fmi1,
    /// 2.0, and its revisions.
    Fmi2,
    /// 3.0, and those that are compatible with it.
    Fmi3,
}

/// Who integrates an FMU's equations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Interface {
    /// The FMU, with a solver of its own.
    CoSimulation,
    /// SPAM, together with all the equations that they are linked to.
    ModelExchange,
}

impl Interface {
    /// The name of its element in a description.
    pub(super) fn element(self) -> &'static str {
        if self == Self::CoSimulation { "CoSimulation" } else { "ModelExchange" }
    }
}

impl fmt::Display for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::CoSimulation { "co-simulation" } else { "model exchange" })
    }
}
