//! Finding the agents that have controls.

use serde::Serialize;
use spam_agents::controls::{Control, Operation};
use spam_agents::picture::Shape;
use spam_core::Simulation;

use crate::controls::{ControlsKind, Event};

/// The page shows the controls of no more agents.
const MOST: usize = 12;

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Operated {
    agent: String,
    controls: Vec<Control>,
    #[serde(skip)]
    kind: ControlsKind,
}

impl Operated {
    pub(super) fn all(simulation: &Simulation, kinds: &[ControlsKind]) -> Vec<Self> {
        let of = |agent: &str| {
            let found = |&kind: &ControlsKind| {
                Some(Self { agent: agent.into(), controls: (kind.controls)(simulation, agent)?, kind })
            };
            kinds.iter().find_map(found)
        };
        simulation.agents().filter_map(of).take(MOST).collect()
    }

    /// The actuators that always have an editor in view, each with its label.
    pub(super) fn editors(&self) -> impl Iterator<Item = (String, String)> {
        self.controls.iter().filter_map(|control| {
            let actuator = format!("{}.{}", self.agent, control.actuator.as_ref()?);
            Some((actuator.clone(), if control.label.is_empty() { actuator } else { control.label.clone() }))
        })
    }

    /// With its input's full name.
    pub(super) fn event(&self, simulation: &Simulation, operation: &Operation) -> Option<Event> {
        (self.kind.event)(simulation, &self.agent, operation)
            .map(|(input, value)| (format!("{}.{input}", self.agent), value))
    }

    /// The events that end what a person may have begun.
    pub(super) fn endings(&self, simulation: &Simulation) -> impl Iterator<Item = Event> {
        let keys = self.controls.iter().flat_map(|control| &control.keys).filter_map(|names| names.first());
        let operations = keys.map(|key| Operation::Lift(key.clone())).chain([Operation::Release]);
        operations.filter_map(|operation| self.event(simulation, &operation))
    }

    pub(super) fn feedback(&self, simulation: &Simulation) -> Vec<Shape> {
        (self.kind.feedback)(simulation, &self.agent).unwrap_or_default()
    }
}
