//! With the feature.

use spam_agents::Zenoh;
pub(crate) use spam_agents::zenoh::{Conductor, Cue};
use spam_core::Simulation;

pub(crate) fn is_in(simulation: &Simulation) -> bool {
    simulation.agents().any(|name| simulation.agent::<Zenoh>(name).is_ok())
}
