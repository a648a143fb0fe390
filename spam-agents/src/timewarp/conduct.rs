//! A host's start and end on a real network.

use std::collections::BTreeMap;

use spam_core::{AgentError, Time};

use super::life::Life;
use super::membership::{Lineage, Membership};
use super::view::MOST_MEMBERS;
use super::{Action, Report, Stamp, Timewarp};
use crate::network::{self, Admission, Card, Socket, Turn};

impl network::Host for Timewarp {
    fn card(&self) -> Card {
        let rules = &self.host.rules;
        Card {
            founds: !rules.is_observer && rules.joins == 0,
            horizon: self.host.time_of(rules.horizon) - self.host.time_of(0),
            ..self.host.protocol.card(&rules.address.group)
        }
    }

    fn socket(&mut self) -> &mut Socket {
        &mut self.face.presence.socket
    }

    fn admit(&mut self, admission: &Admission, turn: &mut Turn) -> Result<(), AgentError> {
        let presence = &mut self.face.presence;
        match admission {
            // An observer can hand no world on.
            Admission::Behind | Admission::CaughtUp if !self.host.rules.is_observer => {
                presence.hold(*admission == Admission::Behind);
                if *admission == Admission::CaughtUp && presence.is_running {
                    self.come_back(turn)?;
                }
            }
            Admission::Held | Admission::Behind => presence.restart(true),
            Admission::Late | Admission::CaughtUp => presence.restart(false),
            Admission::AtStart(founders) => {
                presence.restart(false);
                if self.settings.founders.is_empty() {
                    self.host.rules.founders =
                        founders.iter().take(MOST_MEMBERS).map(|name| name.as_str().into()).collect();
                }
            }
        }
        Ok(())
    }

    /// The host's frames go on, so that heartbeats and horizons do. Its world stays where it is, but for warps.
    fn wind_up(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        let (stop, now) = (turn.time(), turn.now());
        let clock = self.world().clock();
        let (Some(last), true) = (clock.cycle_at(stop - Time::TICK), self.face.presence.is_running) else {
            return Ok(());
        };
        let (host, frame) = (&mut self.host, clock.cycle_at(now).unwrap_or(0).max(last + 1));
        self.face.presence.socket.read(|packet, _| host.read(packet.bytes(), frame))?;
        host.agree(frame)?;
        host.run(frame, last)?;
        host.confirm(frame)?;
        host.write(frame)?;

        let (end, is_at_end) = (host.time_of(last + 1), host.timeline.head() == last + 1);
        let is_confirmed = is_at_end && host.life.confirmed > last && host.life.membership.sponsor().is_none();
        host.news.confirmed.retain(|(frame, _)| clock.cycle_start(frame + 1) <= stop);
        host.news.reports.retain(|report| !matches!(report, Report::Dropped { time, .. } if *time >= stop));
        self.face.show_news(&mut self.host, now).iter().for_each(|report| turn.warn(report));
        if is_at_end && end == stop {
            self.face.read_world(&mut self.host, &mut self.mirrors)?;
        }
        if is_confirmed {
            let pairs = self.mirrors.all.iter_mut().zip(&mut self.face.confirmed);
            for (predicted, confirmed) in pairs.map(|(mirror, (value, _))| (&mut mirror.proxy.port.value, value)) {
                // A host that has only just joined has been shown no frame. And a world that has run past the stop is
                // shown as of its last whole frame.
                if end == stop { confirmed.clone_from(predicted) } else { predicted.clone_from(confirmed) }
            }
            self.face.confirmed_time = self.host.time_of(last + u64::from(end == stop)).as_secs_f64();
        } else {
            turn.stay();
        }
        Ok(())
    }

    /// It proposes that it be dropped, which spares the others a horizon of waiting.
    fn leave(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        let now = turn.now();
        if let Some(frame) = self.world().clock().cycle_at(now).filter(|_| self.face.presence.is_running) {
            let (frame, host) = (frame.max(self.host.timeline.head()), &mut self.host);
            if host.life.membership.is_member() {
                host.life.membership.suspect(&host.rules.address.me);
                host.post_status(None, Vec::new(), Vec::new(), frame);
            }
            self.face.show_news(&mut self.host, now);
            self.face.presence.is_running = false;
        }
        Ok(())
    }
}

impl Timewarp {
    /// Makes it a side of its own that listens for others, as a newcomer does, but with its world and its history.
    /// So it gives way to a side that has gone on, and says what that lacks. If there is none, its world is the world.
    fn come_back(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        let (clock, head, host) = (self.world().clock(), self.host.timeline.head(), &mut self.host);
        // The origin has been rounded, perhaps into the frame before.
        let [origin, now] = [turn.origin() + clock.step().length(), turn.time()]
            .map(|time| clock.cycle_at(time).unwrap_or(0).max(head));
        turn.warn(format_args!(
            "its checkpoint of {} is behind its peers, so what is written to it does not count until it has joined them",
            host.time_of(head)
        ));
        let pending: Vec<_> = host.timeline.events(head..).map(|(stamp, it)| (stamp.clone(), it.clone())).collect();
        // With a lag, some events lie ahead. They come before the end of the listening, and so before any new one.
        let end = pending.last().map_or(now, |(stamp, _)| now.max(stamp.frame + 1));
        let old = std::mem::replace(&mut host.life, Life::new(&host.rules, now));
        for name in old.membership.view().members.keys() {
            host.timeline.insert(Stamp::new(end, name.clone(), 0), Action::Leave)?;
        }
        let (me, life) = (host.rules.address.me.clone(), &mut host.life);
        let lineage = Lineage::returning(me.clone(), now, origin - head, host.rules.horizon);
        life.membership = Membership::new(me, host.rules.horizon, lineage, BTreeMap::new(), now);
        (life.confirmed, life.history, life.effects) = (old.confirmed, old.history, old.effects);
        life.unsure = [old.unsure, pending].concat();
        self.face.forget_writes();
        Ok(())
    }
}
