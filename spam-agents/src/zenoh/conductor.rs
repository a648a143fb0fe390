//! The application's side of a real network: when a simulation may start, how far it may run, and when it may end.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spam_core::{AgentError, Simulation, Time};

use super::Zenoh;
use super::keys::{Id, StationId};
use super::muster::{Base, Muster};
use super::roster::Seat;
use super::station::Station;
use crate::network::guest::{Admission, Guest};
use crate::{DeadReckoning, Meld, Timewarp};

/// Hosts that come late start once the simulation is no further behind than this, and a cycle.
const CAUGHT_UP: Time = Time::from_millis(50);

/// A simulation that stays this far behind for as long again is warned of.
const BEHIND: Time = Time::from_secs(1);

/// How often hosts read and write after the stop, and how long they stay for the sake of peers that have not stopped.
const WINDING: Duration = Duration::from_millis(10);
const LINGERING: Duration = Duration::from_secs(1);

/// Paces a simulation that has a [`Zenoh`] agent by the time that it shares with other processes.
///
/// ```no_run
/// # fn run(mut simulation: spam_core::Simulation) -> Result<(), spam_core::AgentError> {
/// use spam_agents::{Conductor, Cue};
/// use std::time::Duration;
///
/// let mut conductor = Conductor::of(&mut simulation)?.expect("it has a Zenoh agent");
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
pub struct Conductor {
    /// The agent's name.
    network: String,
    station: Arc<Station>,
    /// In the order of the agent's ports.
    seats: Vec<Seat>,
    timeout: Time,
    base: Option<StationId>,
    /// Whether the hosts have started on that base.
    is_admitted: bool,
    /// The latest that it has given.
    due: Time,
    /// Since when the simulation has been behind.
    behind: Option<Time>,
    /// Those that wait to be taken, and all that have been given.
    warnings: Vec<String>,
    warned: BTreeSet<String>,
}

/// What a simulation may do now.
#[derive(Clone, Debug, PartialEq)]
pub enum Cue {
    /// Nothing, since time has not started. This says what it is waiting for.
    Wait(String),
    /// It may run the cycles that end by this time, which is the present. It never goes back.
    RunTo(Time),
}

impl Conductor {
    /// Starts the simulation's agents, and makes its hosts known. None if it has no `Zenoh` agent.
    pub fn of(simulation: &mut Simulation) -> Result<Option<Self>, AgentError> {
        let networks: Vec<_> = simulation.agents().filter(|name| simulation.agent::<Zenoh>(name).is_ok()).collect();
        let network = match networks[..] {
            [] => return Ok(None),
            [network] => network.to_string(),
            _ => return Err(AgentError::new("a simulation can have only one `Zenoh` agent")),
        };
        simulation.settle()?;
        let zenoh: &Zenoh = simulation.agent(&network)?;
        let station = zenoh.station.clone().filter(|station| !station.is_conducted());
        let station = station.ok_or_else(|| AgentError::new("the simulation has a conductor already"))?;
        let (timeout, wait_for) = (zenoh.settings.timeout, zenoh.settings.wait_for);
        let hosts: Vec<_> = zenoh.ports.iter().map(|port| port.host.clone()).collect();
        let seats: Vec<_> = hosts.iter().map(|host| seat(simulation, host, station.id)).collect();
        let ports = &mut simulation.agent_mut::<Zenoh>(&network)?.ports;
        ports.iter_mut().zip(&seats).for_each(|(port, seat)| port.world = seat.world);
        let muster = Muster::new(station.id, wait_for, simulation.time().as_secs_f64(), seats.clone());
        station.office.post(|desk| (desk.muster, desk.has_news) = (Some(muster), true));
        simulation.settle()?;
        let (due, (base, is_admitted, behind, warnings, warned)) = (-Time::FOREVER, Default::default());
        Ok(Some(Self { network, station, seats, timeout, base, is_admitted, due, behind, warnings, warned }))
    }

    /// For before each cycle, or each few. It does not wait. It fails if time has not started within the agent's
    /// `timeout`, or cannot.
    pub fn cue(&mut self, simulation: &mut Simulation) -> Result<Cue, AgentError> {
        let (station, clock) = (self.station.clone(), simulation.clock());
        let (now, desk) = (station.office.now(), station.office.desk());
        let muster = desk.muster.as_ref().expect("the conductor has set it up");
        if let Some(trouble) = desk.troubles.values().find(|trouble| trouble.is_final) {
            let cause = format!("it cannot connect to {}", trouble.text);
            if muster.base.is_none() { return Err(self.failure(cause)) } else { self.warn(cause) }
        }
        let Some(base) = &muster.base else {
            let troubles = desk.troubles.values().map(|trouble| format!(" ({})", trouble.text));
            let reason = muster.reason(now) + &troubles.collect::<String>();
            if Time::ZERO.after(now) > self.timeout {
                return Err(self.failure(format!("it has waited {} for {reason}", self.timeout)));
            }
            return Ok(Cue::Wait(reason));
        };
        self.due = self.due.max(Time::ZERO.after(base.estimate.time(now)));
        let (new, misfit) = ((self.base != Some(base.id)).then(|| base.clone()), muster.roster.misfit());
        drop(desk);

        misfit.into_iter().for_each(|misfit| self.warn(misfit));
        new.into_iter().try_for_each(|base| self.take_up(&base, simulation))?;
        let next = clock.cycle_end(simulation.time());
        if !self.is_admitted && self.due <= next + CAUGHT_UP {
            self.admit(simulation, |_| Admission::Late);
        }
        self.behind = self.behind.or(Some(self.due)).filter(|_| self.due > next + BEHIND && !simulation.is_finished());
        if self.is_admitted && self.behind.is_some_and(|since| self.due > since + BEHIND) {
            self.warn("this process cannot keep up with the clock, and its peers may drop it".into());
        }
        simulation.settle()?;
        Ok(Cue::RunTo(self.due))
    }

    /// For when the run has ended, and before its last instant is read. The hosts wait until their last events are
    /// confirmed, and bring their outputs up to date. Then they leave. It takes no longer than `patience`.
    pub fn finish(&mut self, simulation: &mut Simulation, patience: Duration) -> Result<(), AgentError> {
        if !std::mem::take(&mut self.is_admitted) {
            return Ok(());
        }
        let (began, mut done) = (Instant::now(), None);
        let unsettled = loop {
            let unsettled = self.wind_up(simulation)?;
            if unsettled.is_empty() && done.is_none() {
                done = Some(Instant::now());
                self.station.office.post(|desk| desk.muster.iter_mut().for_each(|muster| muster.is_done = true));
            }
            let is_last = self.station.office.desk().muster.iter().all(|muster| muster.roster.peers().is_empty());
            if began.elapsed() >= patience || done.is_some_and(|done| is_last || done.elapsed() >= LINGERING) {
                break unsettled;
            }
            std::thread::sleep(WINDING);
        };
        for host in unsettled {
            self.warn(format!("the last events of `{host}` are not confirmed, so its peers may have ended otherwise"));
        }
        self.with_hosts(simulation, |_, guest, now| {
            guest.leave(now);
            Ok(())
        })?;
        Ok(simulation.settle()?)
    }

    /// Takes what it has had to warn of since the last call.
    pub fn warnings(&mut self) -> impl Iterator<Item = String> {
        self.warnings.drain(..)
    }

    fn take_up(&mut self, base: &Base, simulation: &mut Simulation) -> Result<(), AgentError> {
        let is_first = self.base.replace(base.id).is_none();
        if is_first && base.charter.seats.iter().any(|seat| seat.station == self.station.id)
            || base.id == self.station.id
        {
            let founders = |own: &Seat| {
                let seats = base.charter.seats.iter().filter(|seat| seat.founds && seat.world == own.world);
                seats.map(|seat| seat.host.clone()).collect()
            };
            self.admit(simulation, |own| Admission::AtStart(founders(own)));
            return Ok(());
        }
        if let Some(stop) = simulation.clock().stop().filter(|&stop| self.due >= stop) {
            let due = self.due.as_secs_f64();
            return Err(self.failure(format!("its peers are at {due:.1} s already, and this scene stops at {stop}")));
        }
        if !is_first {
            self.warn("it has met hosts that started without it, so those here start afresh and join them".into());
        }
        self.admit(simulation, |_| Admission::Held);
        self.is_admitted = false;
        Ok(())
    }

    fn admit(&mut self, simulation: &mut Simulation, admission: impl Fn(&Seat) -> Admission) {
        for seat in &self.seats {
            guest(simulation, &seat.host).into_iter().for_each(|guest| guest.admit(&admission(seat)));
        }
        self.is_admitted = true;
    }

    /// One round after the stop. Gives the hosts that have something outstanding.
    fn wind_up(&mut self, simulation: &mut Simulation) -> Result<Vec<Arc<str>>, AgentError> {
        let (stop, mut unsettled, mut said) = (simulation.time(), Vec::new(), Vec::new());
        self.with_hosts(simulation, |Seat { host, .. }, guest, now| {
            let mut warnings = Vec::new();
            let outcome = guest.wind_up(stop, now, &mut warnings);
            said.extend(warnings.iter().map(|warning| format!("agent `{host}` at {stop}: {warning}")));
            let is_settled = outcome.map_err(|cause| AgentError::new(format_args!("agent `{host}`: {cause}")))?;
            unsettled.extend((!is_settled).then(|| host.clone()));
            Ok(())
        })?;
        self.warnings.append(&mut said);
        Ok(unsettled)
    }

    /// Lets each host act outside any cycle, and carries its packets as the links would.
    fn with_hosts(
        &mut self,
        simulation: &mut Simulation,
        mut act: impl FnMut(&Seat, &mut dyn Guest, Time) -> Result<(), AgentError>,
    ) -> Result<(), AgentError> {
        let office = &self.station.office;
        let time = office.desk().muster.iter().find_map(|it| Some(it.base.as_ref()?.estimate.time(office.now())));
        self.due = self.due.max(time.map_or(self.due, |time| Time::ZERO.after(time)));
        simulation.agent_mut::<Zenoh>(&self.network)?.exchange(&self.station, self.due, Time::FOREVER);
        for (port, seat) in self.seats.iter().enumerate() {
            let arrivals = std::mem::take(&mut simulation.agent_mut::<Zenoh>(&self.network)?.ports[port].to);
            let Some(guest) = guest(simulation, &seat.host) else { continue };
            guest.socket().hand_in(arrivals);
            act(seat, guest, self.due)?;
            let requests = guest.socket().take_requests();
            simulation.agent_mut::<Zenoh>(&self.network)?.ports[port].from = requests;
        }
        let zenoh = simulation.agent_mut::<Zenoh>(&self.network)?;
        zenoh.exchange(&self.station, self.due, -Time::FOREVER);
        zenoh.send();
        Ok(())
    }

    fn warn(&mut self, text: String) {
        if self.warned.len() < 100 && self.warned.insert(text.clone()) {
            self.warnings.push(self.failure(text).to_string());
        }
    }

    fn failure(&self, cause: String) -> AgentError {
        AgentError::new(format_args!("agent `{}`: {cause}", self.network))
    }
}

/// A host of an application's own kind has no card. All such are of one world, and are told apart by their topics.
fn seat(simulation: &mut Simulation, host: &str, station: StationId) -> Seat {
    let card = guest(simulation, host).map(|guest| guest.card());
    let (group, founds) = card.as_ref().map_or(("".into(), false), |card| (card.group.clone(), card.founds));
    Seat { host: host.into(), world: Id::of_world(&group, card.map(|card| card.protocol)), group, founds, station }
}

fn guest<'a>(simulation: &'a mut Simulation, host: &str) -> Option<&'a mut dyn Guest> {
    if simulation.agent::<Timewarp>(host).is_ok() {
        Some(simulation.agent_mut::<Timewarp>(host).ok()?)
    } else if simulation.agent::<Meld>(host).is_ok() {
        Some(simulation.agent_mut::<Meld>(host).ok()?)
    } else {
        Some(simulation.agent_mut::<DeadReckoning>(host).ok()?)
    }
}
