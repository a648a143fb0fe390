//! A host's actuators: from the scene's writes to actions, and from its world and each frame's output to ports.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Declare, Events, Role, Step, Time, Value};

use super::action::Action;
use super::host::{FrameOutput, Host};
use super::report::{Happening, Report};
use crate::mirror::Mirrors;
use crate::network::{Frame, Presence};
use crate::reckoning::Reckoner;

/// All that the outer graph sees besides the mirrors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ports {
    pub(super) presence: Presence,
    /// By actuator: the value that the members know this host to write.
    written: Vec<Option<Value>>,
    /// By actuator: the value written while the host waits for a world. It becomes an event if it is still written when
    /// the world arrives.
    waiting: Vec<Option<Value>>,
    /// By actuator: the confirmed value, or the confirmed events.
    pub(super) confirmed: Vec<(Value, Events<Value>)>,
    /// By entity.
    pub(super) reckoned: Vec<Value>,
    reports: Events<Report>,
    pub(super) confirmed_time: f64,
    lag: f64,
    pub(super) peers: i64,
    warps: i64,
    warp_depth: i64,
    replayed: i64,
    rejected: i64,
    lost: i64,
    desyncs: i64,
}

impl Ports {
    /// For a world that begins at `start`.
    pub(super) fn new(mirrors: &Mirrors, reckoner: &Reckoner, start: Time) -> Self {
        Self {
            written: vec![None; mirrors.all.len()],
            waiting: vec![None; mirrors.all.len()],
            confirmed: mirrors.all.iter().map(|mirror| (mirror.proxy.port.value.clone(), Events::default())).collect(),
            reckoned: reckoner.positions(0).collect(),
            confirmed_time: start.as_secs_f64(),
            ..Self::default()
        }
    }

    /// Whether both have the same actuators.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let lengths =
            |ports: &Self| [ports.written.len(), ports.waiting.len(), ports.confirmed.len(), ports.reckoned.len()];
        lengths(self) == lengths(other)
    }

    /// Makes every open write count as new, so that it becomes an event again.
    pub(super) fn forget_writes(&mut self) {
        self.written.fill(None);
        self.waiting.fill(None);
    }

    /// Turns changed writes and incoming events into actions.
    pub(super) fn sample(&mut self, host: &mut Host, mirrors: &Mirrors, now: Frame) -> Result<(), AgentError> {
        if host.output.must_resend_writes {
            self.written.fill(None);
        }
        for (place, mirror) in mirrors.all.iter().enumerate().filter(|(_, mirror)| mirror.role != Role::Output) {
            if let Some(events) = &mirror.events {
                for event in events.iter() {
                    host.act(Action::send(place, event.time, event.value.clone()), now)?;
                }
            }
            let (value, written) = (mirror.proxy.claims().first().map(|claim| claim.value()), &mut self.written[place]);
            let waiting = &mut self.waiting[place];
            if value.is_none() && written.is_none() && waiting.is_none() {
                continue;
            }
            if let Some(gone) = waiting.take().filter(|waiting| Some(waiting) != value) {
                host.reject(&Action::write(place, gone), now - 1);
            }
            if host.is_dormant() {
                *waiting = value.cloned();
            } else if value != written.as_ref() {
                *written = value.cloned();
                host.act(written.clone().map_or(Action::release(place), |value| Action::write(place, value)), now)?;
            }
        }
        Ok(())
    }

    pub(super) fn publish_predicted(
        &mut self,
        host: &mut Host,
        mirrors: &mut Mirrors,
        step: &mut Step<'_>,
    ) -> Result<(), AgentError> {
        let Host { timeline, results, output, .. } = host;
        mirrors.jump(results.start_values.drain(..), step)?;
        mirrors.hold_jumps(
            timeline.world(),
            results.present_values(),
            output.has_jumped || output.replayed > 0,
            step,
        )?;
        for (place, event) in results.predicted.drain(..) {
            mirrors.all[place].events.get_or_insert_default().push(event.time, event.value);
        }
        timeline.world_mut().take_warnings().for_each(|warning| step.warn(warning));
        self.read_world(host, mirrors)
    }

    pub(super) fn read_world(&mut self, host: &mut Host, mirrors: &mut Mirrors) -> Result<(), AgentError> {
        let Host { timeline, reckoner, results, .. } = host;
        self.reckoned.iter_mut().zip(reckoner.positions(timeline.head())).for_each(|(old, new)| *old = new);
        let Some(values) = results.present_values() else { return mirrors.read(timeline.world_mut()) };
        for (mirror, value) in mirrors.all.iter_mut().zip(values).filter(|(mirror, _)| mirror.events.is_none()) {
            mirror.proxy.port.value.clone_from(value);
        }
        Ok(())
    }

    /// Moves the frame's output to the ports. Returns the reports that are also warnings.
    pub(super) fn publish_output(&mut self, host: &mut Host, time: Time) -> Vec<Report> {
        let FrameOutput { packets, mut reports, confirmed, effects, replayed, .. } = std::mem::take(&mut host.output);
        for packet in packets {
            self.presence.socket.publish(time, packet);
        }
        for (frame, result) in confirmed {
            self.confirmed_time = host.time_of(frame + 1).as_secs_f64();
            self.confirmed.iter_mut().zip(result.values).for_each(|((old, _), new)| *old = new);
        }
        for (place, event) in effects.fired {
            self.confirmed[place].1.push(event.time, event.value);
        }
        reports.extend(effects.withdrawn.into_iter().map(|(place, event)| {
            let (time, actuator, value) = (event.time, host.name_of(Some(place)), Some(event.value));
            Report::Withdrawn(Happening { time, host: None, actuator, value })
        }));
        for report in &reports {
            self.rejected += i64::from(matches!(report, Report::Rejected(_)));
            self.lost += i64::from(matches!(report, Report::Lost(_)));
            self.desyncs += i64::from(matches!(report, Report::Differs { .. }));
            self.reports.push(time, report.clone());
        }
        if replayed > 0 {
            (self.warps, self.warp_depth, self.replayed) =
                (self.warps + 1, replayed as i64, self.replayed + replayed as i64);
        }
        self.peers = host.state.membership.peers.len() as i64;
        self.lag = (host.time_of(host.lag()) - host.time_of(0)).as_secs_f64();
        reports.retain(|report| !matches!(report, Report::Joined { .. }));
        reports
    }

    pub(super) fn declare<A: 'static>(host: &Host, d: &mut Declare<A>, of: fn(&mut A) -> &mut Self) {
        let world = host.timeline.world();
        for (place, (name, actuator)) in world.actuators().filter_map(|handle| world.describe(handle).ok()).enumerate()
        {
            let terms = match (format!("confirmed.{name}"), actuator.carries_events(), actuator.role()) {
                (name, false, _) => d.output(name, move |it| &mut of(it).confirmed[place].0),
                (name, true, Role::Output) => d.output(name, move |it| &mut of(it).confirmed[place].1),
                _ => continue,
            };
            terms.like(actuator.initial().clone()).described_as(actuator);
        }
        for (index, name) in host.reckoner.names().enumerate() {
            d.output(format!("reckoned.{name}"), move |it| &mut of(it).reckoned[index]);
        }

        d.output("confirmed_time", move |it| &mut of(it).confirmed_time)
            .unit("s")
            .about("of the `confirmed.` actuators");
        d.output("lag", move |it| &mut of(it).lag).unit("s").about("the local lag");
        d.output("peers", move |it| &mut of(it).peers).about("the other members");
        d.output("warps", move |it| &mut of(it).warps).about("so far");
        d.output("warp_depth", move |it| &mut of(it).warp_depth).about("the cycles that the last warp replayed");
        d.output("replayed", move |it| &mut of(it).replayed).about("the cycles that all warps replayed");
        d.output("rejected", move |it| &mut of(it).rejected).about("own events that were not accepted");
        d.output("lost", move |it| &mut of(it).lost).about("confirmed events that were lost in giving way");
        d.output("desyncs", move |it| &mut of(it).desyncs).about("hosts whose confirmed state has differed");
        d.output("reports", move |it| &mut of(it).reports).about("joins, drops, losses and differences");
        Presence::declare(d, move |it| &mut of(it).presence);
    }
}
