//! The names that all formulas of a scene share.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::lookup::LookupTable;
use super::random::Seed;
use crate::value::{Data, Value};

/// Named values and look-up tables, and a seed, for [formulas](super::Formula::parse_in). A variable of the same name hides one.
#[derive(Clone, Debug, Default)]
pub struct Constants {
    values: BTreeMap<String, Value>,
    pub(super) tables: BTreeMap<String, Arc<LookupTable>>,
    seed: Seed,
}

impl Constants {
    /// With no names yet.
    pub fn new(seed: Seed) -> Self {
        Self { seed, ..Self::default() }
    }

    /// Adds a value.
    pub fn set(&mut self, name: impl Into<String>, value: impl Data) {
        self.values.insert(name.into(), value.to_value());
    }

    /// Adds a function, which hides a built-in one of its name.
    pub fn set_table(&mut self, name: impl Into<String>, table: LookupTable) {
        self.tables.insert(name.into(), Arc::new(table));
    }

    /// One value.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// All values, in order of their names.
    pub fn values(&self) -> impl Iterator<Item = (&str, &Value)> + Clone {
        self.values.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The seed of the formulas' random numbers.
    pub fn seed(&self) -> Seed {
        self.seed
    }

    /// Whether it is as the default.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.tables.is_empty() && self.seed == Seed::default()
    }
}
