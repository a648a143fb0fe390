//! Names inside sub-graphs.

use std::collections::HashSet;

use super::Entry;

impl Entry {
    /// The name that it gives to something.
    pub(crate) fn name(&self) -> Option<&String> {
        match self {
            Self::Agent(name, _) | Self::Node(name, _) | Self::Reserved(name) => Some(name),
            Self::Link(link) => link.name.as_ref(),
            _ => None,
        }
    }

    pub(super) fn prefix_names(&mut self, scope: &str) {
        let (name, writer) = match self {
            Self::Agent(name, _) | Self::Reserved(name) => (Some(name), None),
            Self::Node(name, node) => (Some(name), node.writer.as_mut()),
            Self::Link(link) => (link.name.as_mut(), None),
            _ => (None, None),
        };
        name.into_iter().chain(writer).for_each(|name| name.insert_str(0, scope));
    }

    /// Makes each name that it uses that of the innermost scope which has it.
    pub(crate) fn resolve_names(&mut self, scope: &str, defined: &HashSet<String>) {
        let used: Vec<_> = match self {
            Self::Node(_, node) => {
                node.inputs.iter_mut().chain(&mut node.actuator).chain(node.converts.iter_mut().flatten()).collect()
            }
            Self::Link(link) => vec![&mut link.from, &mut link.to],
            Self::Steward(name, _) | Self::Record(name) | Self::Stop(name) => vec![name],
            Self::Agent(..) | Self::Reserved(_) => Vec::new(),
        };
        for name in used {
            let owner = name.split('.').next().unwrap_or_default();
            let mut scopes = scope.rmatch_indices('/').map(|(slash, _)| &scope[..=slash]);
            let found = scopes.find(|scope| owner.contains('*') || defined.contains(&format!("{scope}{owner}")));
            name.insert_str(0, found.unwrap_or_default());
        }
    }
}
