//! The application's side of a real network: when a simulation may start, how far it may run, and when it may end.

use std::time::Duration;

use spam_core::{AgentError, Simulation, Time};

/// A network whose simulation shares its time with other processes. The agent [offers](spam_core::Declare::offer) this.
pub trait Gateway {
    /// Makes the conductor for the simulation in which this agent is called `name`. The agent has started by then.
    fn conductor(&mut self, name: &str) -> Result<Box<dyn Conductor>, AgentError>;
}

/// Paces a simulation by the time that it shares with other processes, and tells each [`Host`](super::Host) when to start
/// and to stop. All that needs a wall clock is in here, outside the simulation. [`conduct`] gives one.
pub trait Conductor: Send {
    /// Finds the hosts and announces them. [`conduct`] calls it first. An error that names a
    /// [parameter](AgentError::parameter) refuses the scene.
    fn begin(&mut self, simulation: &mut Simulation) -> Result<(), AgentError>;

    /// Says how far the simulation may run. Call it before each cycle, or every few. It never waits, and fails if time
    /// cannot start.
    fn cue(&mut self, simulation: &mut Simulation) -> Result<Cue, AgentError>;

    /// Call this when the run has ended and been saved, before its last instant is read. The hosts wait until their
    /// last events are confirmed, bring their outputs up to date, and leave. It takes no longer than `patience`.
    fn finish(&mut self, simulation: &mut Simulation, patience: Duration) -> Result<(), AgentError>;

    /// Takes the warnings since the last call.
    fn take_warnings(&mut self) -> Vec<String> {
        Vec::new()
    }
}

/// What a simulation may do now.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cue {
    /// Nothing, since time has not started. This says what it is waiting for.
    Wait(String),
    /// It may run the cycles that end by this time, which is the present. It never goes back.
    RunTo(Time),
}

/// Starts a simulation's agents, and gives the conductor of its [`Gateway`], if it has one. A checkpoint is restored before this.
///
/// ```no_run
/// # fn run(mut simulation: spam_core::Simulation) -> Result<(), spam_core::AgentError> {
/// use spam_agents::network::{Cue, conduct};
/// use std::time::Duration;
///
/// let mut conductor = conduct(&mut simulation)?.expect("it has a Zenoh agent");
/// while !simulation.is_finished() {
///     match conductor.cue(&mut simulation)? {
///         Cue::RunTo(due) if simulation.clock().cycle_end(simulation.time()) <= due => _ = simulation.cycle()?,
///         _ => std::thread::sleep(Duration::from_millis(1)),
///     }
/// }
/// conductor.finish(&mut simulation, Duration::from_secs(5))?;
/// # Ok(())
/// # }
/// ```
pub fn conduct(simulation: &mut Simulation) -> Result<Option<Box<dyn Conductor>>, AgentError> {
    let gateways: Vec<_> = simulation.offering::<dyn Gateway>().map(String::from).collect();
    let name = match &gateways[..] {
        [] => return Ok(None),
        [name] => name,
        _ => return Err(AgentError::new("a simulation can have only one network between processes")),
    };
    simulation.settle()?;
    let mut conductor = simulation.offered::<dyn Gateway>(name)?.conductor(name)?;
    conductor.begin(simulation)?;
    simulation.settle()?;
    Ok(Some(conductor))
}
