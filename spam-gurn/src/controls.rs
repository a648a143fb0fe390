//! A kind of agent that has controls, with its Rust type erased.

use spam_agents::controls::{Control, Controls, Operation};
use spam_agents::picture::Shape;
use spam_core::{Simulation, Value};

/// One Rust type that has [`Controls`]. Each function takes a simulation and an agent's name in it.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "command"), expect(dead_code, reason = "only the page has controls"))]
pub(crate) struct ControlsKind {
    pub(crate) controls: fn(&Simulation, &str) -> Option<Vec<Control>>,
    pub(crate) event: fn(&Simulation, &str, &Operation) -> Option<Event>,
    pub(crate) feedback: fn(&Simulation, &str) -> Option<Vec<Shape>>,
}

/// An input's name, and what it is sent.
pub(crate) type Event = (String, Value);

impl ControlsKind {
    pub(crate) fn of<A: Controls>() -> Self {
        Self {
            controls: |simulation, name| simulation.agent(name).ok().map(A::controls),
            event: |simulation, name, operation| simulation.agent::<A>(name).ok()?.event(operation),
            feedback: |simulation, name| simulation.agent(name).ok().map(A::feedback),
        }
    }
}
