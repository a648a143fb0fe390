//! A host's start and end on a real network.

use spam_core::{AgentError, Time};

use super::view::MOST_MEMBERS;
use super::{Report, Timewarp};
use crate::network::Socket;
use crate::network::guest::{Admission, Card, Guest};

impl Guest for Timewarp {
    fn card(&self) -> Card {
        let rules = &self.host.rules;
        Card {
            group: rules.address.group.clone(),
            protocol: self.host.protocol,
            founds: !rules.is_observer && rules.joins == 0,
            horizon: self.host.time_of(rules.horizon) - self.host.time_of(0),
        }
    }

    fn socket(&mut self) -> &mut Socket {
        &mut self.face.presence.socket
    }

    fn admit(&mut self, admission: &Admission) {
        self.face.presence.admit(admission);
        if let Admission::AtStart(founders) = admission
            && self.settings.founders.is_empty()
        {
            self.host.rules.founders = founders.iter().take(MOST_MEMBERS).cloned().collect();
        }
    }

    /// The host's frames go on, so that heartbeats and horizons do. Its world stays where it is, but for warps.
    fn wind_up(&mut self, stop: Time, now: Time, warnings: &mut Vec<String>) -> Result<bool, AgentError> {
        let clock = self.world().clock();
        let (Some(last), true) = (clock.cycle_at(stop - Time::TICK), self.face.presence.is_running) else {
            return Ok(true);
        };
        let (host, frame) = (&mut self.host, clock.cycle_at(now).unwrap_or(0).max(last + 1));
        self.face.presence.socket.read(|bytes, _| host.read(bytes, frame))?;
        host.agree(frame)?;
        host.run(frame, last)?;
        host.confirm(frame)?;
        host.write(frame)?;

        let (end, is_at_end) = (host.time_of(last + 1), host.timeline.head() == last + 1);
        let is_confirmed = is_at_end && host.life.confirmed > last && host.life.membership.sponsor().is_none();
        host.news.confirmed.retain(|(frame, _)| clock.cycle_start(frame + 1) <= stop);
        host.news.reports.retain(|report| !matches!(report, Report::Dropped { time, .. } if *time >= stop));
        warnings.extend(self.face.show_news(&mut self.host, now).iter().map(Report::to_string));
        if is_at_end && end == stop {
            self.face.read_world(&mut self.host, &mut self.mirrors)?;
        }
        if is_confirmed {
            let pairs = self.mirrors.0.iter_mut().zip(&mut self.face.confirmed);
            for (predicted, confirmed) in pairs.map(|(mirror, (value, _))| (&mut mirror.proxy.port.value, value)) {
                // A host that has only just joined has been shown no frame. And a world that has run past the stop is
                // shown as of its last whole frame.
                if end == stop { confirmed.clone_from(predicted) } else { predicted.clone_from(confirmed) }
            }
            self.face.confirmed_time = self.host.time_of(last + u64::from(end == stop)).as_secs_f64();
        }
        Ok(is_confirmed)
    }

    /// It proposes that it be dropped, which spares the others a horizon of waiting.
    fn leave(&mut self, now: Time) {
        if let Some(frame) = self.world().clock().cycle_at(now).filter(|_| self.face.presence.is_running) {
            let (frame, host) = (frame.max(self.host.timeline.head()), &mut self.host);
            if host.life.membership.is_member() {
                host.life.membership.suspect(&host.rules.address.me);
                host.post_status(None, Vec::new(), Vec::new(), frame);
            }
            self.face.show_news(&mut self.host, now);
            self.face.presence.is_running = false;
        }
    }
}
