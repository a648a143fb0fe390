//! The application's side of a real network: when a simulation may start, how far it may run, and when it may end.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spam_core::{AgentError, Simulation, Time};

use super::Zenoh;
use super::dialling::MISMATCH;
use super::id::{Id, StationId};
use super::muster::{Base, Muster};
use super::roster::Seat;
use super::station::Station;
use crate::network::guest::{Admission, Card, Guest};
use crate::{DeadReckoning, Meld, Timewarp};

/// Hosts that come late start once the simulation is no further behind than this, and a cycle.
const CAUGHT_UP: Time = Time::from_millis(50);

/// A simulation that is this far behind, and has gained nothing after as long again, is warned of.
const BEHIND: Time = Time::from_secs(1);

/// How often hosts read and write after the stop. Once they have nothing outstanding they stay for a few rounds, or if
/// some peer has not said the same, for longer; and for four round trips besides.
const WINDING: Duration = Duration::from_millis(10);
const LINGERING: [Duration; 2] = [Duration::from_millis(40), Duration::from_millis(400)];

/// Paces a simulation that has a [`Zenoh`] agent by the time that it shares with other processes.
///
/// ```no_run
/// # fn run(mut simulation: spam_core::Simulation) -> Result<(), spam_core::AgentError> {
/// use spam_agents::zenoh::{Conductor, Cue};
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
    hosts: Hosts,
    /// The latest that it has given.
    due: Time,
    /// Since when the simulation has been behind, and by how much it was then.
    behind: Option<(Time, Time)>,
    /// Those that wait to be taken, and all that have been given.
    warnings: Vec<String>,
    warned: BTreeSet<String>,
}

/// How the hosts here stand on the time base.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hosts {
    Held,
    Admitted,
    Gone,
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
        let hosts: Vec<_> = zenoh.hosts.iter().cloned().collect();
        let seats = hosts.iter().map(|host| seat(simulation, host, station.id)).collect::<Result<Vec<_>, _>>()?;
        simulation.agent_mut::<Zenoh>(&network)?.worlds = seats.iter().map(|seat| seat.world).collect();
        let muster = Muster::new(station.id, wait_for, simulation.time().as_secs_f64(), seats.clone());
        station.office.post(|desk| (desk.muster, desk.has_news) = (Some(muster), true));
        simulation.settle()?;
        let (due, (base, behind, warnings, warned)) = (-Time::FOREVER, Default::default());
        Ok(Some(Self { network, station, seats, timeout, base, hosts: Hosts::Held, due, behind, warnings, warned }))
    }

    /// For before each cycle, or each few. It does not wait. It fails if time has not started within the agent's
    /// `timeout`, or cannot.
    pub fn cue(&mut self, simulation: &mut Simulation) -> Result<Cue, AgentError> {
        let (station, clock) = (self.station.clone(), simulation.clock());
        let (now, desk) = (station.office.now(), station.office.desk());
        let muster = desk.muster.as_ref().expect("the conductor has set it up");
        let Some(base) = &muster.base else {
            if let Some(trouble) = desk.troubles.values().find(|trouble| trouble.is_final) {
                return Err(self.failure(format!("it cannot connect to {}", trouble.text)));
            }
            let troubles: String = desk.troubles.values().map(|trouble| format!(" ({})", trouble.text)).collect();
            let is_mute = muster.linked.is_none() && troubles.is_empty() && now > 3.0;
            let hint = if is_mute { format!(" (there is no answer; {MISMATCH})") } else { troubles };
            return self.wait(now, muster.reason(now) + &hint);
        };
        self.due = self.due.max(Time::ZERO.after(base.estimate.time(now)));
        let troubles = desk.troubles.values().map(|trouble| format!("it cannot connect to {}", trouble.text));
        let complaints: Vec<_> = troubles.chain(muster.roster.misfit()).collect();
        let new = (self.base != Some(base.id)).then(|| base.clone());
        drop(desk);

        complaints.into_iter().for_each(|complaint| self.warn(complaint));
        new.into_iter().try_for_each(|base| self.take_up(&base, simulation))?;
        let lag = self.due - clock.cycle_end(simulation.time());
        if self.hosts == Hosts::Held && lag <= CAUGHT_UP {
            self.admit(simulation, |_| Admission::Late)?;
        }
        self.watch_lag(lag);
        simulation.settle()?;
        if self.due + BEHIND < clock.start() {
            return self.wait(now, format!("its peers' time to reach this scene's start, {}", clock.start()));
        }
        Ok(Cue::RunTo(self.due))
    }

    /// For when the run has ended, and before its last instant is read. The hosts wait until their last events are
    /// confirmed, and bring their outputs up to date. Then they leave. It takes no longer than `patience`.
    pub fn finish(&mut self, simulation: &mut Simulation, patience: Duration) -> Result<(), AgentError> {
        match std::mem::replace(&mut self.hosts, Hosts::Gone) {
            Hosts::Admitted => {}
            Hosts::Held if self.base.is_some() && simulation.is_finished() => {
                return Err(self.failure("it has not caught up with the clock, so its hosts have never joined".into()));
            }
            _ => return Ok(()),
        }
        let (began, mut done) = (Instant::now(), None);
        let unsettled = loop {
            let unsettled = self.wind_up(simulation)?;
            done = done.or(Some(Instant::now())).filter(|_| unsettled.is_empty());
            let mut is_awaited = false;
            self.station.office.post(|desk| {
                let muster = desk.muster.as_mut().expect("the conductor has set it up");
                (muster.is_done, is_awaited, desk.has_news) = (done.is_some(), !muster.roster.peers().is_empty(), true);
            });
            let round_trips = Duration::from_secs_f64(4.0 * self.station.gauges().round_trip);
            let lingering = LINGERING[usize::from(is_awaited)] + round_trips;
            if began.elapsed() >= patience || done.is_some_and(|done| done.elapsed() >= lingering) {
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
    pub fn take_warnings(&mut self) -> impl Iterator<Item = String> {
        self.warnings.drain(..)
    }

    fn wait(&self, now: f64, reason: String) -> Result<Cue, AgentError> {
        if Time::ZERO.after(now) > self.timeout {
            return Err(self.failure(format!("it has waited {} for {reason}", self.timeout)));
        }
        Ok(Cue::Wait(reason))
    }

    fn watch_lag(&mut self, lag: Time) {
        match self.behind.filter(|_| lag > BEHIND) {
            Some((since, _)) if self.due < since + BEHIND => return,
            Some((_, earlier)) if lag >= earlier => {
                self.warn("this process cannot keep up with the clock, so its hosts cannot take part".into());
            }
            _ => {}
        }
        self.behind = (lag > BEHIND).then_some((self.due, lag));
    }

    fn take_up(&mut self, Base { id, charter, .. }: &Base, simulation: &mut Simulation) -> Result<(), AgentError> {
        let (is_first, clock) = (self.base.replace(*id).is_none(), simulation.clock());
        let is_listed = *id == self.station.id || charter.seats.iter().any(|seat| seat.station == self.station.id);
        if is_first && is_listed {
            if charter.start != simulation.time().as_secs_f64() {
                let (own, theirs) = (simulation.time(), charter.start);
                return Err(
                    self.failure(format!("this scene starts at {own}, and that of a fellow founder at {theirs} s"))
                );
            }
            let founders = |own: &Seat| {
                let seats = charter.seats.iter().filter(|seat| seat.founds && seat.world == own.world);
                seats.map(|seat| seat.host.clone()).collect()
            };
            return self.admit(simulation, |own| Admission::AtStart(founders(own)));
        }
        if let Some(stop) = clock.stop().filter(|&stop| self.due >= stop) {
            let due = self.due.as_secs_f64();
            return Err(self.failure(format!("its peers are at {due:.1} s already, and this scene stops at {stop}")));
        }
        if !is_first {
            self.warn("it has met hosts that started earlier, so those here lose their worlds and start afresh".into());
        }
        self.admit(simulation, |_| Admission::Held)?;
        (self.hosts, simulation.agent_mut::<Zenoh>(&self.network)?.is_held) = (Hosts::Held, true);
        Ok(())
    }

    fn admit(&mut self, simulation: &mut Simulation, admission: impl Fn(&Seat) -> Admission) -> Result<(), AgentError> {
        for seat in &self.seats {
            guest(simulation, &seat.host).into_iter().for_each(|guest| guest.admit(&admission(seat)));
        }
        (self.hosts, simulation.agent_mut::<Zenoh>(&self.network)?.is_held) = (Hosts::Admitted, false);
        Ok(())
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
            let arrivals = std::mem::take(&mut simulation.agent_mut::<Zenoh>(&self.network)?.board.ports[port].to);
            let Some(guest) = guest(simulation, &seat.host) else { continue };
            guest.socket().hand_in(arrivals);
            act(seat, guest, self.due)?;
            let requests = guest.socket().take_requests();
            simulation.agent_mut::<Zenoh>(&self.network)?.board.ports[port].from = requests;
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
fn seat(simulation: &mut Simulation, host: &str, station: StationId) -> Result<Seat, AgentError> {
    let (cycle, card) = (simulation.clock().step().length(), guest(simulation, host).map(|guest| guest.card()));
    if let Some(Card { horizon, .. }) = card.as_ref().filter(|card| card.horizon <= cycle * 2) {
        return Err(AgentError::new(format_args!(
            "agent `{host}`: between processes a packet takes two cycles of {cycle}, which its `horizon` of {horizon} must exceed"
        )));
    }
    let (group, founds) = card.as_ref().map_or(("".into(), false), |card| (card.group.clone(), card.founds));
    Ok(Seat { host: host.into(), world: Id::of_world(&group, card.map(|card| card.protocol)), group, founds, station })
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

impl fmt::Debug for Conductor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conductor").field("network", &self.network).field("due", &self.due).finish_non_exhaustive()
    }
}
