//! A kind of display with its Rust type erased.

use spam_agents::picture::{Draw, Model, Picture, Point};
use spam_core::{Simulation, Value};

/// Actuators by name, with their new values.
pub(crate) type Writes = Vec<(String, Value)>;

/// One Rust type that can [`Draw`]. Each function takes a simulation and an agent's name in it.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "command"), expect(dead_code, reason = "only the page draws"))]
pub(crate) struct DisplayKind {
    pub(crate) is: fn(&Simulation, &str) -> bool,
    pub(crate) draw: fn(&Simulation, &str) -> Option<Picture>,
    pub(crate) models: fn(&Simulation, &str) -> Option<Vec<Model>>,
    pub(crate) drag: fn(&Simulation, &str, &str, Point) -> Option<Writes>,
}

impl DisplayKind {
    pub(crate) fn of<A: Draw>() -> Self {
        Self {
            is: |simulation, name| simulation.agent(name).is_ok_and(A::is_visible),
            draw: |simulation, name| simulation.agent(name).ok().map(A::draw),
            models: |simulation, name| simulation.agent(name).ok().map(A::models),
            drag: |simulation, name, handle, at| simulation.agent::<A>(name).ok().map(|it| it.drag(handle, at)),
        }
    }
}
