//! Agents that differ only in their values are compiled once, and share the code.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use spam_core::Value;

use super::Equations;
use super::compiled::Compiled;

/// How many different equations a thread remembers.
const REMEMBERED: usize = 64;

thread_local! {
    /// The most recent last.
    static SEEN: RefCell<Vec<Weak<Compiled>>> = const { RefCell::new(Vec::new()) };
}

impl Equations {
    /// The code, and the first value of each slot. `change` is what a state's formula is called.
    pub(super) fn compile(&self, change: &'static str) -> (Arc<Compiled>, Vec<Value>) {
        let compiled = SEEN.with_borrow_mut(|seen| {
            let fits = |it: &Arc<Compiled>| it.change == change && it.source.has_form_of(self);
            let found = seen.iter().rev().filter_map(Weak::upgrade).find(fits);
            found.unwrap_or_else(|| {
                let new = Arc::new(Compiled::new(self, change));
                seen.drain(..seen.len().saturating_sub(REMEMBERED - 1));
                seen.push(Arc::downgrade(&new));
                new
            })
        });
        let (starts, outputs) =
            (self.states.values().map(|(start, _)| start), &compiled.samples[compiled.outputs.clone()]);
        let values = self.inputs.values().chain(starts).chain(outputs).chain(self.params.values()).cloned().collect();
        (compiled, values)
    }

    fn has_form_of(&self, other: &Self) -> bool {
        fn alike<T>(a: &BTreeMap<String, T>, b: &BTreeMap<String, T>, fits: impl Fn(&T, &T) -> bool) -> bool {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && fits(a.1, b.1))
        }
        let Self {
            params,
            inputs,
            states,
            outputs,
            events,
            reactions,
            units,
            nominals,
            ranges,
            default_users,
            constants,
            name,
            faults,
        } = other;
        let same_type = |a: &Value, b: &Value| a.is(&b.ty());
        alike(&self.states, states, |a, b| a.1 == b.1 && same_type(&a.0, &b.0))
            && alike(&self.inputs, inputs, same_type)
            && alike(&self.params, params, same_type)
            && (&self.outputs, &self.events, &self.units) == (outputs, events, units)
            && (&self.nominals, &self.ranges, &self.reactions) == (nominals, ranges, reactions)
            && self.default_users == *default_users
            && (self.constants.as_ref().map(Arc::as_ptr), &self.name, &self.faults)
                == (constants.as_ref().map(Arc::as_ptr), name, faults)
    }
}
