//! One host in one frame: read, agree, act, run, confirm, write.
//!
//! `transport` reads and writes the packets, and `joining` has both ends of a join.

use spam_core::{AgentError, Handle, Time, Value};

use super::action::Action;
use super::check::Checker;
use super::effects::EffectChanges;
use super::membership::MAX_WAIT;
use super::message::MAX_EVENT_BYTES;
use super::report::{Happening, Report};
use super::results::{FrameResult, FrameResults};
use super::rights::Rights;
use super::settings::Config;
use super::state::{Delay, HostState};
use super::timeline::Timeline;
use super::view::View;
use crate::network::{Frame, Numbered, Packet, Protocol, Stamp, encoded_size};
use crate::reckoning::Reckoner;

pub(super) struct Host {
    pub(super) config: Config,
    pub(super) protocol: Protocol,
    pub(super) timeline: Timeline,
    pub(super) results: FrameResults,
    pub(super) reckoner: Reckoner,
    pub(super) rights: Rights,
    /// The world's actuators whose corrections are smoothed.
    pub(super) smoothed: Vec<Handle>,
    pub(super) checker: Option<Checker>,
    pub(super) state: HostState,
    pub(super) output: FrameOutput,
}

/// What one frame has produced for the host's ports.
#[derive(Default)]
pub(super) struct FrameOutput {
    pub(super) packets: Vec<Packet>,
    pub(super) reports: Vec<Report>,
    /// The frames that have become confirmed, with their results.
    pub(super) confirmed: Vec<(Frame, FrameResult)>,
    pub(super) effects: EffectChanges,
    /// How many frames a warp has replayed.
    pub(super) replayed: Frame,
    /// What that warp has made of the smoothed actuators, unless the world has failed.
    pub(super) corrected: Vec<Option<Value>>,
    /// Whether the world was replaced or ran several frames, so that any value may have jumped.
    pub(super) has_jumped: bool,
    /// Whether the members no longer know what this host writes.
    pub(super) must_resend_writes: bool,
}

impl Host {
    /// Updates the membership. Call this after the packets of frame `now` have been [read](Self::read).
    pub(super) fn agree(&mut self, now: Frame) -> Result<(), AgentError> {
        if let Some(view) = self.state.membership.check_peers(now) {
            self.install(view, now)?;
        }
        if self.state.membership.is_adrift && !self.state.is_adrift {
            self.state.is_adrift = true;
            self.output.reports.push(Report::Adrift);
        }
        self.state.outbox.advance_watermark(now + self.lag());
        Ok(())
    }

    pub(super) fn install(&mut self, view: View, now: Frame) -> Result<(), AgentError> {
        let old = self.state.membership.install(view, now);
        let mut lost = Vec::new();
        let (new, time) = (self.state.membership.view(), self.time_of(self.state.membership.view().since));
        for (name, _) in old.members.iter().filter(|&(name, incarnation)| new.members.get(name) != Some(incarnation)) {
            self.timeline.withdraw(name, new.since);
            lost.extend(
                self.state.provisional.extract_if(.., |(stamp, _)| stamp.host == *name && stamp.frame >= new.since),
            );
            // Number 0 sorts before any event of the same host, in case it rejoins in this very frame.
            self.timeline.insert(Stamp::new(new.since, name.clone(), 0), Action::Leave)?;
            self.state.digests.forget(name);
            self.state.delays.remove(name);
            self.output.reports.push(Report::Dropped { host: name.to_string(), time });
        }
        let joined = new.members.iter().filter(|&(name, incarnation)| old.members.get(name) != Some(incarnation));
        self.output.reports.extend(joined.map(|(name, _)| Report::Joined { host: name.to_string(), time }));
        lost.iter().for_each(|(stamp, action)| self.output.reports.push(Report::Lost(self.happening(stamp, action))));
        self.state.transfers.clear();
        Ok(())
    }

    pub(super) fn is_dormant(&self) -> bool {
        self.state.membership.chain.is_dormant()
    }

    /// The local lag, in frames.
    pub(super) fn lag(&self) -> Frame {
        let measured = self.state.delays.values().map(Delay::upper_estimate).max().unwrap_or(0);
        measured.clamp(*self.config.lag.start(), *self.config.lag.end())
    }

    /// Makes an event of what this host does in frame `now`.
    pub(super) fn act(&mut self, mut action: Action, now: Frame) -> Result<(), AgentError> {
        let frame = self.state.outbox.watermark().complete_before;
        if let Action::Send { time, .. } = &mut action {
            *time = (*time + self.time_of(frame) - self.time_of(now)).clamp(self.time_of(0), self.time_of(frame));
        }
        if self.config.is_observer || self.is_dormant() || encoded_size(&action) > MAX_EVENT_BYTES {
            self.reject(&action, frame);
            return Ok(());
        }
        let Numbered { number, frame, event } = self.state.outbox.push(action);
        self.timeline.insert(Stamp::new(frame, self.config.address.me.clone(), number), event)
    }

    pub(super) fn reject(&mut self, action: &Action, frame: Frame) {
        let event = self.happening(&Stamp::new(frame, self.config.address.me.clone(), 0), action);
        self.output.reports.push(Report::Rejected(event));
    }

    /// Warps if an event was late, and runs the world through frame `last`. Until the run stops, `last` is `now`.
    pub(super) fn run(&mut self, now: Frame, last: Frame) -> Result<(), AgentError> {
        // While the lag shrinks, the events of two frames must not fall into one.
        let outbox = &self.state.outbox;
        let next = (now + 1 + self.lag()).max(outbox.watermark().complete_before + Frame::from(outbox.has_unsent()));
        self.state.outbox.advance_watermark(next);
        self.state.membership.raise_complete(now + 1, now);
        if self.is_dormant() {
            return Ok(());
        }
        if self.timeline.is_due() && self.results.has_end() {
            // It is not known which agent asked to end the run, so the whole world is replayed.
            self.timeline.invalidate(self.timeline.head() - 1, None);
        }
        self.output.replayed = self.timeline.warp_with(&mut self.results)?;
        if self.output.replayed > 0 {
            self.output.corrected =
                self.smoothed.iter().map(|&handle| self.timeline.world_mut().read(handle).ok()).collect();
        }
        while self.timeline.head() < last && self.timeline.failure().is_none() {
            self.timeline.advance_with(&mut self.results)?;
            self.confirm(now)?;
            self.results.predicted.clear();
            self.results.start_values.clear();
            self.output.has_jumped = true;
        }
        if self.timeline.head() > last { Ok(()) } else { self.timeline.advance_with(&mut self.results) }
    }

    /// Takes the frames that have become final out of the timeline.
    pub(super) fn confirm(&mut self, now: Frame) -> Result<(), AgentError> {
        let Self { config, timeline, results, state, output, .. } = self;
        if let Some(failure) = timeline.failure().filter(|_| state.membership.confirmed() > timeline.head()) {
            return Err(failure.clone().into());
        }
        let (earlier, confirmed) =
            (state.confirmed, state.membership.confirmed().min(timeline.head()).max(state.confirmed));
        for (stamp, action) in timeline.events(earlier..).take_while(|(stamp, _)| stamp.frame < confirmed) {
            state.history.push(stamp.frame, (stamp.clone(), action.clone()));
        }
        while let Some((frame, mut result)) = results.pop_before(confirmed) {
            if frame >= earlier {
                state.effects.confirm(frame, std::mem::take(&mut result.effects), &mut output.effects);
            }
            if frame >= state.published {
                state.published = frame + 1;
                output.confirmed.push((frame, result));
            }
        }
        let first = (earlier + 1).max(now.saturating_sub(2 * config.horizon)).next_multiple_of(config.digests);
        for frame in (first..=confirmed).step_by(config.digests as usize) {
            let agents = timeline.with_snapshot(frame, spam_core::Simulation::digests)?;
            state.digests.add(frame, agents, 2 * config.horizon + config.digests);
        }
        state.confirmed = confirmed;
        state.provisional.retain(|(stamp, _)| stamp.frame >= confirmed);
        // An observer may ask for events well after the members have confirmed them.
        state.outbox.forget_before(confirmed.saturating_sub(3 * config.horizon));
        let mut needed = confirmed;
        if state.is_adrift || state.membership.view().members.is_empty() {
            needed = needed.max(now.saturating_sub(MAX_WAIT * config.horizon));
            while results.pop_before(needed).is_some() {}
        }
        if let Some(checker) = self.checker.as_mut().filter(|_| timeline.head() > 0 && timeline.failure().is_none()) {
            needed = needed.min(checker.check(timeline)?);
        }
        timeline.prune(needed);
        Ok(())
    }

    pub(super) fn time_of(&self, frame: Frame) -> Time {
        self.timeline.world().clock().cycle_start(frame)
    }

    pub(super) fn name_of(&self, actuator: Option<usize>) -> String {
        actuator.and_then(|place| self.timeline.describe(place)).map(|(name, _)| name.into()).unwrap_or_default()
    }

    pub(super) fn happening(&self, stamp: &Stamp, action: &Action) -> Happening {
        let value = if let Action::Write { value, .. } | Action::Send { value, .. } = action {
            Some(value.clone())
        } else {
            None
        };
        let (time, actuator) = (self.time_of(stamp.frame), self.name_of(action.actuator()));
        Happening { time, host: Some(stamp.host.to_string()), actuator, value }
    }
}
