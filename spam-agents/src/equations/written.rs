//! The values of equations as a scene writes them: each may be a formula of the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use spam_core::sorting::CollectOrdered;
use spam_core::{Constants, Definition};

use super::Equations;

pub(super) struct Definitions {
    pub(super) params: BTreeMap<String, Definition>,
    pub(super) inputs: BTreeMap<String, Definition>,
    /// Each with its name, its start, and the formula of its rate or its next value.
    pub(super) states: Vec<(String, Definition, String)>,
}

impl Definitions {
    /// The `rest` of the equations, with these worked out.
    pub(super) fn complete(self, mut rest: Equations, constants: &Arc<Constants>, name: &str) -> Equations {
        let Self { params, inputs, states } = self;
        let named = params.iter().chain(&inputs).chain(states.iter().map(|(name, start, _)| (name, start)));
        let all: Vec<_> = named.map(|(name, definition)| (name.as_str(), definition)).collect();
        let path = |index: usize| match all[index].0 {
            name if index < params.len() => format!("params.{name}"),
            name if index < params.len() + inputs.len() => format!("inputs.{name}"),
            name => format!("states.{name}.start"),
        };
        let mut values = match constants.define(&all, name) {
            Ok(values) => values.into_iter(),
            Err(faults) => {
                let faults = faults.into_iter().map(|(index, cause)| (path(index), cause.to_string())).collect();
                return Equations { faults, ..Equations::default() };
            }
        };
        let names: Vec<_> = all.iter().map(|(name, _)| *name).collect();
        let are_inputs = params.len()..params.len() + inputs.len();
        for (user, (_, definition)) in all.iter().enumerate().filter(|(user, _)| !are_inputs.contains(user)) {
            let used = constants.uses(definition, &names).into_iter().filter(|used| are_inputs.contains(used));
            rest.default_users.extend(used.map(|used| (names[used].into(), path(user))));
        }
        rest.params = params.into_keys().zip(&mut values).collect_ordered();
        rest.inputs = inputs.into_keys().zip(&mut values).collect_ordered();
        rest.states = states
            .into_iter()
            .zip(values)
            .map(|((name, _, formula), start)| (name, (start, formula)))
            .collect_ordered();
        rest.constants(constants, name)
    }
}
