//! The units that variables in nested scenes take from their writers outside.
//!
//! An inner scene is built before the links that write it are known. So a scene is built again until no further unit is found.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use spam_core::{AnyAgent, Graph, Simulation};

#[derive(Default)]
pub(super) struct OuterUnits {
    /// By the variable's name in the outermost scene.
    found: RefCell<BTreeMap<String, String>>,
    /// Whether any actuator has a unit, and whether any variable in a nested scene could use one.
    has_unit: Cell<bool>,
    has_taker: Cell<bool>,
}

impl OuterUnits {
    pub(super) fn count(&self) -> usize {
        self.found.borrow().len()
    }

    /// Whether building the agents that were noted may find more.
    pub(super) fn may_grow(&self) -> bool {
        self.has_unit.get() && self.has_taker.get()
    }

    pub(super) fn note(&self, agent: &AnyAgent) {
        for actuator in agent.actuators() {
            self.has_unit.set(self.has_unit.get() || actuator.unit().is_some());
            self.has_taker.set(self.has_taker.get() || actuator.is_passed_on_with_no_unit());
        }
    }

    /// Tells the scene whose names start with `prefix` what has been found for it.
    pub(super) fn give(&self, prefix: &str, graph: &mut Graph) {
        let found = self.found.borrow();
        let own = found.range(prefix.to_string()..).map_while(|(name, unit)| Some((name.strip_prefix(prefix)?, unit)));
        own.for_each(|(name, unit)| graph.assume_unit(name, unit));
    }

    /// Takes the units that a scene gives to the scenes inside it. A world takes none, since it must be the same on each host.
    pub(super) fn take(&self, prefix: &str, simulation: &Simulation, is_host: impl Fn(&str) -> bool) {
        let all = simulation.actuators().take_while(|_| self.may_grow()).filter_map(|it| simulation.describe(it).ok());
        for (name, actuator) in all.filter(|(_, actuator)| actuator.is_passed_on_with_no_unit()) {
            if let Some(unit) = actuator.unit().filter(|_| !name.split('.').next().is_some_and(&is_host)) {
                self.found.borrow_mut().insert(format!("{prefix}{name}"), unit.into());
            }
        }
    }
}
