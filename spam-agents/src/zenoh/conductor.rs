//! The conductor of a simulation on Zenoh.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spam_core::{AgentError, Events, Simulation, Time};

use super::agent::{Standing, Zenoh};
use super::dialling::MISMATCH;
use super::id::{Id, StationId};
use super::muster::{Base, Muster};
use super::roster::Seat;
use super::station::Station;
use crate::network::{Admission, Card, Conductor, Cue, Gateway, Host, Turn};

/// Hosts that come late start once the simulation is no further behind than this, and a cycle.
const CAUGHT_UP: Time = Time::from_millis(50);

/// A simulation that is this far behind, and has gained nothing after as long again, is warned of.
const BEHIND: Time = Time::from_secs(1);

/// How often hosts read and write after the stop. Once they have nothing outstanding they stay for a few rounds, or if
/// some peer has not said the same, for longer; and for four round trips besides.
const WINDING: Duration = Duration::from_millis(10);
const LINGERING: [Duration; 2] = [Duration::from_millis(40), Duration::from_millis(400)];

struct ZenohConductor {
    /// The agent's name.
    network: String,
    station: Arc<Station>,
    /// In the order of the agent's ports.
    seats: Vec<Seat>,
    timeout: Time,
    base: Option<StationId>,
    /// The instant at which the simulation stood at first.
    start: Time,
    /// The instant at which its base started.
    origin: Time,
    /// The latest that it has given.
    due: Time,
    /// Since when the simulation has been behind, and by how much it was then.
    behind: Option<(Time, Time)>,
    /// Those that wait to be taken, and all that have been given.
    warnings: Vec<String>,
    warned: BTreeSet<String>,
}

impl Gateway for Zenoh {
    fn conductor(&mut self, name: &str) -> Result<Box<dyn Conductor>, AgentError> {
        let station = self.station.clone().filter(|station| !station.is_conducted());
        let station = station.ok_or_else(|| AgentError::new("it has not started, or has a conductor already"))?;
        let (network, timeout, due) = (name.into(), self.settings.timeout, -Time::FOREVER);
        let (seats, base, start, origin, behind, warnings, warned) = Default::default();
        Ok(Box::new(ZenohConductor {
            network,
            station,
            seats,
            timeout,
            base,
            start,
            origin,
            due,
            behind,
            warnings,
            warned,
        }))
    }
}

impl Conductor for ZenohConductor {
    fn begin(&mut self, simulation: &mut Simulation) -> Result<(), AgentError> {
        let (hosts, id) = (self.zenoh(simulation)?.hosts.clone(), self.station.id);
        self.seats = hosts.iter().map(|host| seat(simulation, host, id)).collect::<Result<_, _>>()?;
        self.start = simulation.time();
        let zenoh = self.zenoh(simulation)?;
        zenoh.seat(&self.station, self.seats.iter().map(|seat| seat.world).collect());
        let mut muster = Muster::new(id, zenoh.settings.wait_for, self.start.as_secs_f64(), self.seats.clone());
        if let Standing::Resumed { run, took_part } = zenoh.standing {
            // One that was saved on its way is level with nobody.
            muster.run = Some(if took_part { run } else { id });
        }
        self.station.office.post(|desk| (desk.muster, desk.has_news) = (Some(muster), true));
        Ok(())
    }

    fn cue(&mut self, simulation: &mut Simulation) -> Result<Cue, AgentError> {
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
        let (id, new) = (base.id, (self.base != Some(base.id)).then(|| base.clone()));
        drop(desk);

        complaints.into_iter().for_each(|complaint| self.warn(complaint));
        new.into_iter().try_for_each(|base| self.take_up(&base, simulation))?;
        let lag = self.due - clock.cycle_end(simulation.time());
        match self.standing(simulation)? {
            Standing::Held if lag <= CAUGHT_UP => {
                self.admit(simulation, Standing::Admitted(id), |_| Admission::Late)?
            }
            Standing::Behind(_) if lag <= CAUGHT_UP => {
                self.admit(simulation, Standing::Admitted(id), |_| Admission::CaughtUp)?
            }
            _ => {}
        }
        self.watch_lag(lag);
        simulation.settle()?;
        if self.due + BEHIND < self.start {
            return self.wait(now, format!("its peers' time to reach this scene's start, {}", self.start));
        }
        Ok(Cue::RunTo(self.due))
    }

    fn finish(&mut self, simulation: &mut Simulation, patience: Duration) -> Result<(), AgentError> {
        match self.standing(simulation)? {
            Standing::Admitted(_) => self.zenoh(simulation)?.standing = Standing::Gone,
            Standing::Held | Standing::Behind(_) if self.base.is_some() && simulation.is_finished() => {
                return Err(self.failure("it has not caught up with the clock, so its hosts have never joined".into()));
            }
            _ => return Ok(()),
        }
        let (began, mut done) = (Instant::now(), None);
        // A peer whose clock is a little behind must not hear of the winding up before it has saved this same instant.
        std::thread::sleep((WINDING + self.round_trip()).min(patience / 4));
        let unsettled = loop {
            let unsettled = self.exchange(simulation, |host, turn| host.wind_up(turn))?;
            done = done.or(Some(Instant::now())).filter(|_| unsettled.is_empty());
            let mut is_awaited = false;
            self.station.office.post(|desk| {
                let muster = desk.muster.as_mut().expect("the conductor has set it up");
                (muster.is_done, is_awaited, desk.has_news) = (done.is_some(), !muster.roster.peers().is_empty(), true);
            });
            let lingering = LINGERING[usize::from(is_awaited)] + 4 * self.round_trip();
            if began.elapsed() >= patience || done.is_some_and(|done| done.elapsed() >= lingering) {
                break unsettled;
            }
            std::thread::sleep(WINDING);
        };
        for host in unsettled {
            self.warn(format!("the last events of `{host}` are not confirmed, so its peers may have ended otherwise"));
        }
        self.exchange(simulation, |host, turn| host.leave(turn))?;
        Ok(simulation.settle()?)
    }

    fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }
}

impl ZenohConductor {
    fn zenoh<'a>(&self, simulation: &'a mut Simulation) -> Result<&'a mut Zenoh, AgentError> {
        Ok(simulation.agent_mut(&self.network)?)
    }

    fn standing(&self, simulation: &Simulation) -> Result<Standing, AgentError> {
        Ok(simulation.agent::<Zenoh>(&self.network)?.standing)
    }

    fn round_trip(&self) -> Duration {
        Duration::try_from_secs_f64(self.station.gauges().round_trip.min(3600.0)).unwrap_or_default()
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
        self.origin = Time::ZERO.after(charter.start);
        let standing = self.standing(simulation)?;
        match standing {
            Standing::Resumed { took_part: true, .. } if is_listed => {
                self.zenoh(simulation)?.standing = Standing::Admitted(*id);
                return Ok(());
            }
            Standing::Held if is_first && is_listed => {
                let founders = |own: &Seat| {
                    let seats = charter.seats.iter().filter(|seat| seat.founds && seat.world == own.world);
                    seats.map(|seat| seat.host.to_string()).collect()
                };
                return self.admit(simulation, Standing::Admitted(*id), |own| Admission::AtStart(founders(own)));
            }
            _ => {}
        }
        let (due, start) = (self.due.as_secs_f64(), self.start);
        if let Some(stop) = clock.stop().filter(|&stop| self.due >= stop) {
            return Err(self.failure(format!("its peers are at {due:.1} s already, and this scene stops at {stop}")));
        }
        if let Standing::Resumed { run, .. } = standing {
            // To join either world would be to give the saved one up.
            if self.due + BEHIND < start || !(charter.is_resumed || run == *id) {
                return Err(self.failure(format!(
                    "its peers are at {due:.1} s of a run that has not come from its checkpoint of {start}; \
                     start this process first, or have them wait for it"
                )));
            }
            return self.admit(simulation, Standing::Behind(run), |_| Admission::Behind);
        }
        if !is_first {
            self.warn("it has met hosts that started earlier, so those here lose their worlds and start afresh".into());
        }
        self.admit(simulation, Standing::Held, |_| Admission::Held)
    }

    fn admit(
        &mut self,
        simulation: &mut Simulation,
        standing: Standing,
        admission: impl Fn(&Seat) -> Admission,
    ) -> Result<(), AgentError> {
        for seat in self.seats.clone() {
            self.call(simulation, &seat.host, |host, turn| host.admit(&admission(&seat), turn))?;
        }
        self.zenoh(simulation)?.standing = standing;
        Ok(())
    }

    /// Lets each host act after the stop, and carries its packets as the links would. Gives those that stay.
    fn exchange(
        &mut self,
        simulation: &mut Simulation,
        act: impl Fn(&mut dyn Host, &mut Turn) -> Result<(), AgentError>,
    ) -> Result<Vec<Arc<str>>, AgentError> {
        let (office, mut staying) = (&self.station.office, Vec::new());
        let time = office.desk().muster.iter().find_map(|it| Some(it.base.as_ref()?.estimate.time(office.now())));
        self.due = self.due.max(time.map_or(self.due, |time| Time::ZERO.after(time)));
        self.zenoh(simulation)?.exchange(&self.station, self.due, Time::FOREVER);
        for (port, seat) in self.seats.clone().into_iter().enumerate() {
            let arrivals = std::mem::take(&mut self.zenoh(simulation)?.board.ports[port].to);
            let mut requests = Events::default();
            let stays = self.call(simulation, &seat.host, |host, turn| {
                host.socket().hand_in(arrivals);
                act(host, turn).map(|()| requests = host.socket().take_requests())
            })?;
            staying.extend(stays.then_some(seat.host));
            self.zenoh(simulation)?.board.ports[port].from = requests;
        }
        let zenoh = self.zenoh(simulation)?;
        zenoh.exchange(&self.station, self.due, -Time::FOREVER);
        zenoh.send();
        Ok(staying)
    }

    /// Gives an agent a turn, if it offers a [`Host`]. Says whether it stays.
    fn call(
        &mut self,
        simulation: &mut Simulation,
        name: &str,
        act: impl FnOnce(&mut dyn Host, &mut Turn) -> Result<(), AgentError>,
    ) -> Result<bool, AgentError> {
        let mut turn = Turn::new(simulation.time(), self.due, self.origin);
        let outcome = host(simulation, name).map_or(Ok(()), |host| act(host, &mut turn));
        self.warnings.extend(turn.warnings().iter().map(|text| format!("agent `{name}` at {}: {text}", turn.time())));
        outcome.map(|()| turn.is_staying()).map_err(|cause| AgentError::new(format_args!("agent `{name}`: {cause}")))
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

/// All agents that offer no [`Host`] are of one world, and are told apart by their topics.
fn seat(simulation: &mut Simulation, name: &str, station: StationId) -> Result<Seat, AgentError> {
    let cycle = simulation.clock().step().length();
    let card = host(simulation, name).map_or_else(|| Card::new("", 0), |host| host.card());
    if card.horizon <= cycle * 2 {
        return Err(AgentError::parameter(
            "horizon",
            format_args!(
                "agent `{name}`: between processes a packet takes two cycles of {cycle}, which its `horizon` of {} must exceed",
                card.horizon
            ),
        ));
    }
    Ok(Seat { host: name.into(), world: Id::of_world(&card), group: card.group.into(), founds: card.founds, station })
}

fn host<'a>(simulation: &'a mut Simulation, name: &str) -> Option<&'a mut (dyn Host + 'static)> {
    simulation.offered(name).ok()
}
