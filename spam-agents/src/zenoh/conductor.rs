//! The conductor of a simulation on Zenoh.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spam_core::{AgentError, Events, Simulation, Time};

use super::agent::{JoinState, Zenoh};
use super::clock_sync::{ClockSync, TimeBase};
use super::connect::MISMATCH;
use super::discovery::HostInfo;
use super::id::{Id, ParticipantId};
use super::participant::Participant;
use crate::network::{Admission, Card, Conductor, Cue, Gateway, Host, Turn};

/// Late hosts start once the simulation is within this time, plus a cycle, of the present.
const CAUGHT_UP: Time = Time::from_millis(50);

/// A simulation that is this far behind, and has gained nothing after as long again, gets a warning.
const BEHIND: Time = Time::from_secs(1);

/// How often hosts read and write after the stop. With nothing outstanding they linger for the first time if all peers
/// are done, and else for the second, plus four round trips.
const WIND_UP_PERIOD: Duration = Duration::from_millis(10);
const LINGERING: [Duration; 2] = [Duration::from_millis(40), Duration::from_millis(400)];

struct ZenohConductor {
    /// The agent's name.
    network: String,
    participant: Arc<Participant>,
    /// In the order of the agent's ports.
    host_infos: Vec<HostInfo>,
    timeout: Time,
    base: Option<ParticipantId>,
    /// The instant at which the simulation stood at first.
    start: Time,
    /// The instant at which its time base started.
    origin: Time,
    /// The latest time that a cue has allowed.
    due: Time,
    /// Since when the simulation has been behind, and by how much it was then.
    behind: Option<(Time, Time)>,
    /// The warnings that wait to be taken, and all that have ever been given.
    warnings: Vec<String>,
    warned: BTreeSet<String>,
}

impl Gateway for Zenoh {
    fn conductor(&mut self, name: &str) -> Result<Box<dyn Conductor>, AgentError> {
        let participant = self.participant.clone().filter(|participant| !participant.is_conducted());
        let participant =
            participant.ok_or_else(|| AgentError::new("it has not started, or has a conductor already"))?;
        Ok(Box::new(ZenohConductor {
            network: name.into(),
            participant,
            host_infos: Vec::new(),
            timeout: self.settings.timeout,
            base: None,
            start: Time::ZERO,
            origin: Time::ZERO,
            due: -Time::FOREVER,
            behind: None,
            warnings: Vec::new(),
            warned: BTreeSet::new(),
        }))
    }
}

impl Conductor for ZenohConductor {
    fn begin(&mut self, simulation: &mut Simulation) -> Result<(), AgentError> {
        let (hosts, id) = (self.zenoh(simulation)?.hosts.clone(), self.participant.id);
        self.host_infos = hosts.iter().map(|host| host_info(simulation, host, id)).collect::<Result<_, _>>()?;
        self.start = simulation.time();
        let zenoh = self.zenoh(simulation)?;
        zenoh.attach(&self.participant, self.host_infos.iter().map(|info| info.world).collect());
        let mut clock_sync =
            ClockSync::new(id, zenoh.settings.wait_for, self.start.as_secs_f64(), self.host_infos.clone());
        if let JoinState::Resumed { run, took_part } = zenoh.join_state {
            // A process that was saved while it caught up shares its start point with nobody.
            clock_sync.run = Some(if took_part { run } else { id });
        }
        self.participant.shared.update(|state| (state.clock_sync, state.is_dirty) = (Some(clock_sync), true));
        Ok(())
    }

    fn cue(&mut self, simulation: &mut Simulation) -> Result<Cue, AgentError> {
        let (participant, clock) = (self.participant.clone(), simulation.clock());
        let (now, state) = (participant.shared.now(), participant.shared.lock());
        let clock_sync = state.clock_sync.as_ref().expect("the conductor has set it up");
        let Some(base) = &clock_sync.base else {
            if let Some(error) = state.connect_errors.values().find(|error| error.is_final) {
                return Err(self.failure(format!("it cannot connect to {}", error.text)));
            }
            let connect_errors: String =
                state.connect_errors.values().map(|error| format!(" ({})", error.text)).collect();
            let is_unanswered = clock_sync.linked.is_none() && connect_errors.is_empty() && now > 3.0;
            let hint = if is_unanswered { format!(" (there is no answer; {MISMATCH})") } else { connect_errors };
            return self.wait(now, clock_sync.reason(now) + &hint);
        };
        self.due = self.due.max(Time::ZERO.after(base.estimate.time(now)));
        let connect_errors = state.connect_errors.values().map(|error| format!("it cannot connect to {}", error.text));
        let warnings: Vec<_> = connect_errors.chain(clock_sync.discovery.mismatch()).collect();
        let (id, new) = (base.id, (self.base != Some(base.id)).then(|| base.clone()));
        drop(state);

        for warning in warnings {
            self.warn(warning);
        }
        new.into_iter().try_for_each(|base| self.adopt_base(&base, simulation))?;
        let lag = self.due - clock.cycle_end(simulation.time());
        match self.join_state(simulation)? {
            JoinState::Held if lag <= CAUGHT_UP => {
                self.admit(simulation, JoinState::Admitted(id), |_| Admission::Late)?
            }
            JoinState::Behind(_) if lag <= CAUGHT_UP => {
                self.admit(simulation, JoinState::Admitted(id), |_| Admission::CaughtUp)?
            }
            JoinState::Admitted(_) if lag > CAUGHT_UP => self.report_lag(simulation, lag),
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
        match self.join_state(simulation)? {
            JoinState::Admitted(_) => self.zenoh(simulation)?.join_state = JoinState::Gone,
            JoinState::Held | JoinState::Behind(_) if self.base.is_some() && simulation.is_finished() => {
                return Err(self.failure("it has not caught up with the clock, so its hosts have never joined".into()));
            }
            _ => return Ok(()),
        }
        let (began, mut done) = (Instant::now(), None);
        // A peer whose clock is a little behind must not hear of the winding up before it has saved this same instant.
        std::thread::sleep((WIND_UP_PERIOD + self.round_trip()).min(patience / 4));
        let unsettled = loop {
            let unsettled = self.exchange(simulation, |host, turn| host.wind_up(turn))?;
            done = done.or(Some(Instant::now())).filter(|_| unsettled.is_empty());
            let mut is_awaited = false;
            self.participant.shared.update(|state| {
                let clock_sync = state.clock_sync.as_mut().expect("the conductor has set it up");
                (clock_sync.is_done, is_awaited, state.is_dirty) =
                    (done.is_some(), !clock_sync.discovery.peers().is_empty(), true);
            });
            let lingering = LINGERING[usize::from(is_awaited)] + 4 * self.round_trip();
            if began.elapsed() >= patience || done.is_some_and(|done| done.elapsed() >= lingering) {
                break unsettled;
            }
            std::thread::sleep(WIND_UP_PERIOD);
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

    fn join_state(&self, simulation: &Simulation) -> Result<JoinState, AgentError> {
        Ok(simulation.agent::<Zenoh>(&self.network)?.join_state)
    }

    fn round_trip(&self) -> Duration {
        Duration::try_from_secs_f64(self.participant.metrics().round_trip.min(3600.0)).unwrap_or_default()
    }

    fn wait(&self, now: f64, reason: String) -> Result<Cue, AgentError> {
        if Time::ZERO.after(now) > self.timeout {
            return Err(self.failure(format!("it has waited {} for {reason}", self.timeout)));
        }
        Ok(Cue::Wait(reason))
    }

    /// Tells each host whose horizon the lag exceeds.
    fn report_lag(&self, simulation: &mut Simulation, lag: Time) {
        for info in &self.host_infos {
            if let Some(host) = host(simulation, &info.host)
                && lag > host.card().horizon
            {
                host.fall_behind();
            }
        }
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

    fn adopt_base(
        &mut self,
        TimeBase { id, founding, .. }: &TimeBase,
        simulation: &mut Simulation,
    ) -> Result<(), AgentError> {
        let (is_first, clock) = (self.base.replace(*id).is_none(), simulation.clock());
        let is_listed =
            *id == self.participant.id || founding.hosts.iter().any(|info| info.participant == self.participant.id);
        self.origin = Time::ZERO.after(founding.start);
        let join_state = self.join_state(simulation)?;
        match join_state {
            JoinState::Resumed { took_part: true, .. } if is_listed => {
                self.zenoh(simulation)?.join_state = JoinState::Admitted(*id);
                return Ok(());
            }
            JoinState::Held if is_first && is_listed => {
                let founders = |own: &HostInfo| {
                    let host_infos = founding.hosts.iter().filter(|info| info.founds && info.world == own.world);
                    host_infos.map(|info| info.host.to_string()).collect()
                };
                return self.admit(simulation, JoinState::Admitted(*id), |own| Admission::AtStart(founders(own)));
            }
            _ => {}
        }
        let (due, start) = (self.due.as_secs_f64(), self.start);
        if let Some(stop) = clock.stop().filter(|&stop| self.due >= stop) {
            return Err(self.failure(format!("its peers are at {due:.1} s already, and this scene stops at {stop}")));
        }
        if let JoinState::Resumed { run, .. } = join_state {
            // Joining either of these runs would discard the saved world.
            if self.due + BEHIND < start || !(founding.is_resumed || run == *id) {
                return Err(self.failure(format!(
                    "its peers are at {due:.1} s of a run that has not come from its checkpoint of {start}; \
                     start this process first, or have them wait for it"
                )));
            }
            return self.admit(simulation, JoinState::Behind(run), |_| Admission::Behind);
        }
        if !is_first {
            self.warn("it has met hosts that started earlier, so those here lose their worlds and start afresh".into());
        }
        self.admit(simulation, JoinState::Held, |_| Admission::Held)
    }

    fn admit(
        &mut self,
        simulation: &mut Simulation,
        join_state: JoinState,
        admission: impl Fn(&HostInfo) -> Admission,
    ) -> Result<(), AgentError> {
        for info in self.host_infos.clone() {
            self.call(simulation, &info.host, |host, turn| host.admit(&admission(&info), turn))?;
        }
        self.zenoh(simulation)?.join_state = join_state;
        Ok(())
    }

    /// Lets each host act after the stop, and carries its packets as the links would. Returns the hosts that ask to
    /// stay.
    fn exchange(
        &mut self,
        simulation: &mut Simulation,
        act: impl Fn(&mut dyn Host, &mut Turn) -> Result<(), AgentError>,
    ) -> Result<Vec<Arc<str>>, AgentError> {
        let (shared, mut staying) = (&self.participant.shared, Vec::new());
        let time = shared.lock().clock_sync.iter().find_map(|it| Some(it.base.as_ref()?.estimate.time(shared.now())));
        self.due = self.due.max(time.map_or(self.due, |time| Time::ZERO.after(time)));
        self.zenoh(simulation)?.exchange(&self.participant, self.due, Time::FOREVER);
        for (port, info) in self.host_infos.clone().into_iter().enumerate() {
            let arrivals = std::mem::take(&mut self.zenoh(simulation)?.broker.ports[port].to);
            let mut requests = Events::default();
            let stays = self.call(simulation, &info.host, |host, turn| {
                host.socket().hand_in(arrivals);
                act(host, turn)?;
                requests = host.socket().take_requests();
                Ok(())
            })?;
            staying.extend(stays.then_some(info.host));
            self.zenoh(simulation)?.broker.ports[port].from = requests;
        }
        let zenoh = self.zenoh(simulation)?;
        zenoh.exchange(&self.participant, self.due, -Time::FOREVER);
        zenoh.send();
        Ok(staying)
    }

    /// Calls `act` on an agent that offers a [`Host`]. Returns whether it asks to stay.
    fn call(
        &mut self,
        simulation: &mut Simulation,
        name: &str,
        act: impl FnOnce(&mut dyn Host, &mut Turn) -> Result<(), AgentError>,
    ) -> Result<bool, AgentError> {
        let mut turn = Turn::new(simulation.time(), self.due, self.origin);
        let outcome = host(simulation, name).map_or(Ok(()), |host| act(host, &mut turn));
        self.warnings
            .extend(turn.warnings().iter().map(|text| spam_core::Warning::new(name, turn.time(), text).to_string()));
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
fn host_info(simulation: &mut Simulation, name: &str, participant: ParticipantId) -> Result<HostInfo, AgentError> {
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
    Ok(HostInfo {
        host: name.into(),
        world: Id::of_world(&card),
        group: card.group.into(),
        founds: card.founds,
        participant,
    })
}

fn host<'a>(simulation: &'a mut Simulation, name: &str) -> Option<&'a mut (dyn Host + 'static)> {
    simulation.offered(name).ok()
}
