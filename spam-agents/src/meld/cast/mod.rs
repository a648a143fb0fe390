//! A MELD world as it is written, in a file or in Rust.

mod behaviour;
mod expression;
mod figure;
mod net;

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_core::{AgentError, Data, Period, Value};

use crate::Flaw;
use crate::character::CharacterFile;
pub use behaviour::{Behaviour, Level, Sense};
pub use expression::Expression;
pub(super) use expression::{Assignments, Function, Source};
pub use figure::Figure;
pub(super) use net::Lasts;
pub use net::{Mapping, Monitor, NetNode, Next, PatNet};

/// All the avatars of a world, their kinds, and the variables that its hosts share. Every host has the same.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Cast {
    pub(crate) format: Option<u32>,
    pub(crate) step: Period,
    #[serde(default)]
    pub(crate) seed: u64,
    pub(crate) cell: Option<f64>,
    #[serde(default)]
    pub(crate) kinds: BTreeMap<String, Behaviour>,
    #[serde(default)]
    pub(crate) avatars: BTreeMap<String, Avatar>,
    #[serde(default)]
    pub(crate) shared: BTreeMap<String, Shared>,
}

/// One avatar, or a crowd of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Avatar {
    pub(crate) kind: String,
    pub(crate) pilot: String,
    pub(crate) count: Option<u32>,
    #[serde(default)]
    pub(crate) groups: Vec<String>,
    #[serde(default)]
    pub(crate) set: Assignments,
}

/// A variable that any host can read and write. One host has its directory.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Shared {
    #[serde(default)]
    pub(crate) value: Value,
    pub(crate) owner: String,
    #[serde(default)]
    pub(crate) update: Update,
}

/// What a write does to the other hosts' copies of a shared variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Update {
    /// They are invalidated first, and pulled when they are next read. No read is ever stale.
    #[default]
    Lazy,
    /// The new value is pushed to them. No read waits, but one may be stale while that is on its way.
    Eager,
}

impl Cast {
    /// With no avatars yet. Their frames are this long.
    pub fn new(step: Period) -> Self {
        Self {
            format: None,
            step,
            seed: 0,
            cell: None,
            kinds: BTreeMap::new(),
            avatars: BTreeMap::new(),
            shared: BTreeMap::new(),
        }
    }

    /// Seeds the avatars' random numbers.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The side of the squares that regions are made of, in place of 10.
    pub fn cell(self, side: f64) -> Self {
        Self { cell: Some(side), ..self }
    }

    /// Adds a kind of avatar.
    pub fn kind(mut self, name: impl Into<String>, behaviour: Behaviour) -> Self {
        self.kinds.insert(name.into(), behaviour);
        self
    }

    /// Adds an avatar.
    pub fn avatar(mut self, name: impl Into<String>, avatar: Avatar) -> Self {
        self.avatars.insert(name.into(), avatar);
        self
    }

    /// Adds a shared variable.
    pub fn shared(mut self, name: impl Into<String>, variable: Shared) -> Self {
        self.shared.insert(name.into(), variable);
        self
    }

    /// Has `read` read each file that its [figures](Figure) name.
    pub fn load(mut self, mut read: impl FnMut(&str) -> Result<CharacterFile, AgentError>) -> Result<Self, Flaw> {
        for (kind, figure) in self.kinds.iter_mut().filter_map(|(name, kind)| Some((name, kind.figure.as_mut()?))) {
            let load = |(field, file): (String, &String)| match read(file) {
                Ok(read) => Ok((file.clone(), read)),
                Err(cause) => Err(Flaw::error(format!("kinds.{kind}.figure.{field}"), cause)),
            };
            figure.loaded = figure.files().map(load).collect::<Result<_, _>>()?;
        }
        Ok(self)
    }

    /// Each host that it names as a pilot or an owner, after the [path](crate::Flaw::path) that leads to the name.
    pub fn hosts(&self) -> impl Iterator<Item = (String, &str)> {
        let pilots = self.avatars.iter().map(|(name, avatar)| (format!("avatars.{name}.pilot"), &*avatar.pilot));
        pilots.chain(self.shared.iter().map(|(name, variable)| (format!("shared.{name}.owner"), &*variable.owner)))
    }
}

impl Shared {
    /// A variable with this first value, whose directory is at the host `owner`.
    pub fn new(first: impl Data, owner: impl Into<String>) -> Self {
        Self { value: first.to_value(), owner: owner.into(), update: Update::default() }
    }

    /// Chooses what a write does to the other hosts' copies.
    pub fn update(self, update: Update) -> Self {
        Self { update, ..self }
    }
}

impl Avatar {
    /// An avatar of this kind, piloted by the host `pilot`. It is in the group of its own name, and in `all`.
    pub fn new(kind: impl Into<String>, pilot: impl Into<String>) -> Self {
        Self { kind: kind.into(), pilot: pilot.into(), count: None, groups: Vec::new(), set: Assignments::new() }
    }

    /// Makes it a crowd, whose members are `NAME[0]` and so on. They have the actuators that a host [asks for](crate::MeldSettings::crowds).
    pub fn count(self, count: u32) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Puts it in an interest group.
    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.groups.push(group.into());
        self
    }

    /// Gives a variable of its pose another first value. A formula sees `i`, its number in the crowd, and `random`.
    pub fn set(mut self, variable: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.set.insert(variable.into(), value.into());
        self
    }
}
