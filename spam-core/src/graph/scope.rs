//! Names inside sub-graphs.

use std::collections::HashSet;

use smol_str::format_smolstr;

use super::Entry;

impl Entry {
    /// The name that this entry defines.
    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Agent(name, _) => Some(name),
            Self::Node(name, _) | Self::Reserved(name) => Some(name),
            Self::Link(link) => link.name.as_deref(),
            _ => None,
        }
    }

    pub(super) fn prefix_names(&mut self, scope: &str) {
        let prefix = |name: &mut String| name.insert_str(0, scope);
        match self {
            Self::Agent(name, _) => *name = format_smolstr!("{scope}{name}"),
            Self::Reserved(name) => prefix(name),
            Self::Node(name, node) => node.writer.iter_mut().chain([name]).for_each(prefix),
            Self::Link(link) => link.name.iter_mut().for_each(prefix),
            _ => {}
        }
    }

    /// Qualifies each name that the entry uses with the innermost scope that defines it.
    pub(crate) fn resolve_names(&mut self, scope: &str, defined: &HashSet<String>) {
        let scope_of = |name: &str| {
            let owner = name.split('.').next().unwrap_or_default();
            let mut scopes = scope.rmatch_indices('/').map(|(slash, _)| &scope[..=slash]);
            let found = scopes.find(|scope| owner.contains('*') || defined.contains(&format!("{scope}{owner}")));
            found.unwrap_or_default()
        };
        let resolve = |name: &mut String| name.insert_str(0, scope_of(name));
        match self {
            Self::Node(_, node) => {
                let actuators = node.actuator.iter_mut().chain(node.converts.iter_mut().flatten());
                node.inputs.iter_mut().chain(actuators).for_each(resolve);
            }
            Self::Link(link) => {
                for name in [&mut link.from, &mut link.to] {
                    *name = format_smolstr!("{}{name}", scope_of(name));
                }
            }
            Self::Steward(name, _) | Self::Record(name) | Self::Stop(name) => resolve(name),
            Self::Agent(..) | Self::Reserved(_) => {}
        }
    }
}
