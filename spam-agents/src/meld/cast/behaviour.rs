//! A kind of avatar as it is written.

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_core::{Data, Value};

use super::expression::{Assignments, Expression};
use super::figure::Figure;
use super::net::PatNet;

/// All that one kind of avatar is and can do. Its net `manager` is the behaviour manager, and the others are its actions.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Behaviour {
    pub(crate) pose: BTreeMap<String, Value>,
    pub(crate) position: Option<String>,
    pub(crate) figure: Option<Figure>,
    pub(crate) inputs: BTreeMap<String, Value>,
    pub(crate) triggers: Vec<String>,
    pub(crate) senses: BTreeMap<String, Sense>,
    pub(crate) nets: BTreeMap<String, PatNet>,
    pub(crate) levels: Vec<Level>,
    pub(crate) switching: u16,
}

/// How a pilot perceives another avatar's signal. What it perceives becomes an event in its queue.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Sense {
    pub(crate) signal: Option<String>,
    pub(crate) of: Option<String>,
    pub(crate) within: Option<f64>,
    pub(crate) when: Option<Expression>,
    #[serde(default)]
    pub(crate) set: Assignments,
    #[serde(default)]
    pub(crate) sum: Assignments,
    #[serde(default)]
    pub(crate) confirmed: bool,
}

/// An action level of detail (the paper's §3.5): cheaper nets, on which a drone catches up.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Level {
    pub(crate) speedup: f64,
    pub(crate) nets: BTreeMap<String, PatNet>,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            pose: BTreeMap::new(),
            position: None,
            figure: None,
            inputs: BTreeMap::new(),
            triggers: Vec::new(),
            senses: BTreeMap::new(),
            nets: BTreeMap::new(),
            levels: Vec::new(),
            switching: 1,
        }
    }
}

impl Behaviour {
    /// Adds a variable that all its nets share and that others see: the paper's physical information.
    pub fn pose(mut self, name: impl Into<String>, first: impl Data) -> Self {
        self.pose.insert(name.into(), first.to_value());
        self
    }

    /// Names the vector in the pose whose first two components are its place, for regions and senses.
    pub fn position(self, name: impl Into<String>) -> Self {
        Self { position: Some(name.into()), ..self }
    }

    /// Gives it a skeleton, and clips for its nets to play.
    pub fn figure(self, figure: Figure) -> Self {
        Self { figure: Some(figure), ..self }
    }

    /// Adds an input, each change of which is an event.
    pub fn input(mut self, name: impl Into<String>, default: impl Data) -> Self {
        self.inputs.insert(name.into(), default.to_value());
        self
    }

    /// Adds a flag that the nets see as true for one frame when it is raised.
    pub fn trigger(mut self, name: impl Into<String>) -> Self {
        self.triggers.push(name.into());
        self
    }

    /// Adds a flag that the nets see as true for one frame when the sense responds.
    pub fn sense(mut self, name: impl Into<String>, sense: Sense) -> Self {
        self.senses.insert(name.into(), sense);
        self
    }

    /// Adds an action's net, or the `manager`.
    pub fn net(mut self, name: impl Into<String>, net: PatNet) -> Self {
        self.nets.insert(name.into(), net);
        self
    }

    /// Adds a level that is coarser than those before.
    pub fn level(mut self, level: Level) -> Self {
        self.levels.push(level);
        self
    }

    /// The host steps that a drone allows for a change of level, in place of 1: the paper's λ.
    pub fn switching(self, host_steps: u16) -> Self {
        Self { switching: host_steps, ..self }
    }
}

impl Sense {
    /// It responds to this signal of any other avatar of its own kind.
    pub fn to(signal: impl Into<String>) -> Self {
        Self { signal: Some(signal.into()), ..Self::to_neighbours() }
    }

    /// It responds in every frame to every other avatar of its own kind.
    pub fn to_neighbours() -> Self {
        Self {
            signal: None,
            of: None,
            within: None,
            when: None,
            set: Assignments::default(),
            sum: Assignments::default(),
            confirmed: false,
        }
    }

    /// Adds a variable for the nets: the sum of this `term` over all that it responds to in a frame, and zero if there are none.
    pub fn sum(mut self, variable: impl Into<String>, term: impl Into<Expression>) -> Self {
        self.sum.insert(variable.into(), term.into());
        self
    }

    /// The signal is of this kind of avatar.
    pub fn of(self, kind: impl Into<String>) -> Self {
        Self { of: Some(kind.into()), ..self }
    }

    /// It responds only this close.
    pub fn within(self, distance: f64) -> Self {
        Self { within: Some(distance), ..self }
    }

    /// It responds only if this holds. The other's pose is `other_NAME`, as it was at the signal.
    pub fn when(self, condition: impl Into<Expression>) -> Self {
        Self { when: Some(condition.into()), ..self }
    }

    /// It sets a variable of the pose too.
    pub fn set(mut self, variable: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.set.insert(variable.into(), value.into());
        self
    }

    /// A drone's signal counts only once no late event can take it back.
    pub fn confirmed(self) -> Self {
        Self { confirmed: true, ..self }
    }
}

impl Level {
    /// A drone runs this many frames of it in a host step: the paper's ρ.
    pub fn new(speedup: f64) -> Self {
        Self { speedup, nets: BTreeMap::new() }
    }

    /// Replaces a net. One that is not replaced is that of the level before.
    pub fn net(mut self, name: impl Into<String>, net: PatNet) -> Self {
        self.nets.insert(name.into(), net);
        self
    }
}
