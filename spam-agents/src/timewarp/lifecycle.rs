//! A host's start and end on a real network.

use std::collections::BTreeMap;

use spam_core::sorting::CollectOrdered;
use spam_core::{AgentError, Time};

use super::membership::{Membership, ViewChain};
use super::state::HostState;
use super::view::MAX_MEMBERS;
use super::{Action, Report, Stamp, Timewarp};
use crate::network::{self, Admission, Card, Socket, Turn};

impl network::Host for Timewarp {
    fn card(&self) -> Card {
        let config = &self.host.config;
        Card {
            founds: !config.is_observer && config.joins == 0,
            horizon: self.host.time_of(config.horizon) - self.host.time_of(0),
            ..self.host.protocol.card(&config.address.group)
        }
    }

    fn socket(&mut self) -> &mut Socket {
        &mut self.ports.presence.socket
    }

    fn admit(&mut self, admission: &Admission, turn: &mut Turn) -> Result<(), AgentError> {
        let presence = &mut self.ports.presence;
        match admission {
            // An observer cannot sponsor a join, so its saved world is of no use to the others.
            Admission::Behind | Admission::CaughtUp if !self.host.config.is_observer => {
                presence.hold(*admission == Admission::Behind);
                if *admission == Admission::CaughtUp && presence.is_running {
                    self.rejoin(turn)?;
                }
            }
            Admission::Held | Admission::Behind => presence.restart(true),
            Admission::Late | Admission::CaughtUp => presence.restart(false),
            Admission::AtStart(founders) => {
                presence.restart(false);
                if self.settings.founders.is_empty() {
                    self.host.config.founders =
                        founders.iter().take(MAX_MEMBERS).map(|name| name.as_str().into()).collect_ordered();
                }
            }
        }
        Ok(())
    }

    fn fall_behind(&mut self) {
        self.host.state.membership.fall_behind(self.host.timeline.head());
    }

    /// The host's frame count goes on, for heartbeats and horizons. Its world advances no further, but may still warp.
    fn wind_up(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        let (stop, now) = (turn.time(), turn.now());
        let clock = self.world().clock();
        let (Some(last), true) = (clock.cycle_at(stop - Time::TICK), self.ports.presence.is_running) else {
            return Ok(());
        };
        let (host, frame) = (&mut self.host, clock.cycle_at(now).unwrap_or(0).max(last + 1));
        self.ports.presence.socket.read(|packet, _| host.read(packet.bytes(), frame))?;
        host.agree(frame)?;
        host.run(frame, last)?;
        host.confirm(frame)?;
        host.write(frame)?;

        let (end, is_at_end) = (host.time_of(last + 1), host.timeline.head() == last + 1);
        let is_confirmed = is_at_end && host.state.confirmed > last && host.state.membership.sponsor().is_none();
        host.output.confirmed.retain(|(frame, _)| clock.cycle_start(frame + 1) <= stop);
        host.output.reports.retain(|report| !matches!(report, Report::Dropped { time, .. } if *time >= stop));
        self.ports.publish_output(&mut self.host, now).iter().for_each(|report| turn.warn(report));
        if is_at_end && end == stop {
            self.ports.read_world(&mut self.host, &mut self.mirrors)?;
        }
        if is_confirmed {
            let pairs = self.mirrors.all.iter_mut().zip(&mut self.ports.confirmed);
            for (predicted, confirmed) in pairs.map(|(mirror, (value, _))| (&mut mirror.proxy.port.value, value)) {
                // A host that has only just joined has published no confirmed frame yet. A world that has run past the
                // stop is shown as of its last whole frame.
                if end == stop { confirmed.clone_from(predicted) } else { predicted.clone_from(confirmed) }
            }
            self.ports.confirmed_time = self.host.time_of(last + u64::from(end == stop)).as_secs_f64();
        } else {
            turn.stay();
        }
        Ok(())
    }

    /// The host proposes its own removal, which spares the others a horizon of waiting.
    fn leave(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        let now = turn.now();
        if let Some(frame) = self.world().clock().cycle_at(now).filter(|_| self.ports.presence.is_running) {
            let (frame, host) = (frame.max(self.host.timeline.head()), &mut self.host);
            if host.state.membership.is_member() {
                host.state.membership.suspect(&host.config.address.me);
                host.send_status(None, Vec::new(), Vec::new(), frame);
            }
            self.ports.publish_output(&mut self.host, now);
            self.ports.presence.is_running = false;
        }
        Ok(())
    }
}

impl Timewarp {
    /// Founds a side of its own that listens for others, as a newcomer does, but keeps its world and its history. If
    /// another side has gone on, the host gives way to it and reports what is lost. Otherwise its own world continues.
    fn rejoin(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        let (clock, head, host) = (self.world().clock(), self.host.timeline.head(), &mut self.host);
        // The origin was rounded, perhaps into the frame before.
        let [origin, now] = [turn.origin() + clock.step().length(), turn.time()]
            .map(|time| clock.cycle_at(time).unwrap_or(0).max(head));
        turn.warn(format_args!(
            "its checkpoint of {} is behind its peers, so what is written to it does not count until it has joined them",
            host.time_of(head)
        ));
        let pending: Vec<_> = host.timeline.events(head..).map(|(stamp, it)| (stamp.clone(), it.clone())).collect();
        // With a local lag, some events lie in the future. The old members leave after the last of these, and before
        // any new event.
        let end = pending.last().map_or(now, |(stamp, _)| now.max(stamp.frame + 1));
        let old = std::mem::replace(&mut host.state, HostState::new(&host.config, now));
        for name in old.membership.view().members.keys() {
            host.timeline.insert(Stamp::new(end, name.clone(), 0), Action::Leave)?;
        }
        let (me, state) = (host.config.address.me.clone(), &mut host.state);
        let chain = ViewChain::returning(me.clone(), now, origin - head, host.config.horizon);
        state.membership = Membership::new(me, host.config.horizon, chain, BTreeMap::new(), now);
        (state.confirmed, state.history, state.effects) = (old.confirmed, old.history, old.effects);
        state.provisional = [old.provisional, pending].concat();
        self.ports.forget_writes();
        Ok(())
    }
}
