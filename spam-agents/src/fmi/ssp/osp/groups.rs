//! The variable groups in a model's `OspModelDescription.xml`.

use std::collections::BTreeMap;
use std::path::Path;

use spam_core::names::suggest;

use crate::fmi::error::FmuResult;
use crate::fmi::ssp::source;
use crate::fmi::xml::Element;

/// By name: the variables in a group and in those inside it, in order.
#[derive(Default)]
pub(super) struct Groups(BTreeMap<String, Vec<String>>);

const DEEPEST: usize = 32;

impl Groups {
    pub(super) fn read(path: &Path) -> FmuResult<Self> {
        source::read(path, "OspModelDescription", |root| {
            let mut this = Self::default();
            root.list("VariableGroups").try_for_each(|group| this.add(group, 0).map(drop)).map(|()| this)
        })
    }

    /// It fails with the end of a message.
    pub(super) fn variables(&self, name: &str) -> Result<&[String], String> {
        let help = || suggest(name, self.0.keys().map(String::as_str)).unwrap_or_default();
        self.0.get(name).map(Vec::as_slice).ok_or_else(|| format!("has no group `{name:.200}`; {}", help()))
    }

    /// Of two groups with one name, the outer one counts.
    fn add(&mut self, group: Element<'_>, depth: usize) -> FmuResult<Vec<String>> {
        if depth >= DEEPEST {
            return Err(group.fault(format_args!("groups can lie {DEEPEST} deep at most")));
        }
        let mut variables: Vec<_> =
            group.named("Variable").map(|it| it.required("ref").map(String::from)).collect::<FmuResult<_>>()?;
        for inner in group.children().filter(|it| it.name() != "Variable") {
            variables.extend(self.add(inner, depth + 1)?);
        }
        let name = group.required("name")?;
        if depth == 0 || !self.0.contains_key(name) {
            self.0.insert(name.into(), variables.clone());
        }
        Ok(variables)
    }
}
