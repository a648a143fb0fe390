//! How large a scene may grow, with all that it includes. A few lines that double at each level must not fill the memory.

use std::cell::Cell;

use crate::report::Diagnostic;
use crate::syntax::MOST_VALUES;

/// How deep scenes lie in scenes, sub-graphs in sub-graphs, and files in the files that use them.
pub(super) const DEEPEST: usize = 32;

/// What a scene can run out of.
#[derive(Clone, Copy)]
pub(super) enum Resource {
    /// Numbers, names and brackets, with each use of a sub-graph written out. Texts and files count by their length.
    Values,
    Agents,
    /// Long names count by their length, since they grow with each scene around them.
    Actuators,
    /// Uses of scenes, casts and files of sub-graphs.
    Includes,
}

#[derive(Default)]
pub(super) struct Budget {
    /// By [`Resource`].
    spent: [Cell<usize>; 4],
    is_exhausted: Cell<bool>,
}

impl Budget {
    pub(super) fn spend(&self, resource: Resource, amount: usize) -> Result<(), Diagnostic> {
        let (most, what) = match resource {
            Resource::Values => (MOST_VALUES, "values"),
            Resource::Agents => (500_000, "agents"),
            Resource::Actuators => (2_000_000, "actuators"),
            Resource::Includes => (10_000, "included files"),
        };
        let spent = &self.spent[resource as usize];
        spent.set(spent.get().saturating_add(amount));
        if spent.get() <= most {
            return Ok(());
        }
        self.is_exhausted.set(true);
        Err(Diagnostic::error(format_args!(
            "a scene can have {most} {what} at most, with all its sub-graphs and inner scenes"
        )))
    }

    /// Once a limit is passed, nothing more is made, so that the error comes soon and only once.
    pub(super) fn is_exhausted(&self) -> bool {
        self.is_exhausted.get()
    }
}
