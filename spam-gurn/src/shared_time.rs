//! What the command and the page both need to know of a scene that shares its time with other processes.

use std::time::Duration;

use spam_agents::network::Gateway;
use spam_core::Simulation;

/// How long hosts wait for their last events to be confirmed: at the stop, and after an interrupt.
pub(crate) const FINISH_TIMEOUT: Duration = Duration::from_secs(5);
pub(crate) const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) fn is_shared(simulation: &Simulation) -> bool {
    simulation.offering::<dyn Gateway>().next().is_some()
}
