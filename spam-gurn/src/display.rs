//! A kind of display with its Rust type erased.

use spam_agents::picture::{Draw, Picture, Point};
use spam_core::{Simulation, Value};

/// Actuators by name, with their new values.
pub(crate) type Writes = Vec<(String, Value)>;

/// One Rust type that can [`Draw`]. Each function takes a simulation and an agent's name in it.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "command"), expect(dead_code, reason = "only the page draws"))]
pub(crate) struct DisplayKind {
    pub(crate) is: fn(&Simulation, &str) -> bool,
    pub(crate) draw: fn(&Simulation, &str) -> Option<Picture>,
    pub(crate) drag: fn(&Simulation, &str, &str, Point) -> Option<Writes>,
}

impl DisplayKind {
    pub(crate) fn of<A: Draw>() -> Self {
        Self {
            is: |simulation, name| simulation.agent::<A>(name).is_ok(),
            draw: |simulation, name| simulation.agent(name).ok().map(A::draw),
            drag: |simulation, name, handle, at| simulation.agent::<A>(name).ok().map(|it| it.drag(handle, at)),
        }
    }
}
