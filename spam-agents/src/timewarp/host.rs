//! One host in one frame: read, agree, act, run, confirm, write.
//!
//! `post` has the reading and the writing of packets, and `joining` has both ends of a join.

use spam_core::{AgentError, Time};

use super::action::Action;
use super::check::Checker;
use super::effects::Due;
use super::letter::LARGEST_EVENT;
use super::life::{Delay, Life};
use super::membership::LONGEST_WAIT;
use super::outcomes::{Outcome, Outcomes};
use super::report::{Happening, Report};
use super::settings::Rules;
use super::timeline::Timeline;
use super::view::View;
use crate::network::{Frame, Numbered, Packet, Protocol, size_of};
use crate::reckoning::Reckoner;
use crate::tape::Stamp;

pub(super) struct Host {
    pub(super) rules: Rules,
    pub(super) protocol: Protocol,
    pub(super) timeline: Timeline,
    pub(super) outcomes: Outcomes,
    pub(super) reckoner: Reckoner,
    pub(super) checker: Option<Checker>,
    pub(super) life: Life,
    pub(super) news: News,
}

/// What one frame has brought.
#[derive(Default)]
pub(super) struct News {
    pub(super) packets: Vec<Packet>,
    pub(super) reports: Vec<Report>,
    /// Each with its frame.
    pub(super) confirmed: Vec<(Frame, Outcome)>,
    pub(super) effects: Due,
    /// How many frames a warp has replayed.
    pub(super) replayed: Frame,
    /// Whether the world has been put in place, and not just run on.
    pub(super) has_leapt: bool,
    /// Whether the members no longer know what this host writes.
    pub(super) must_repeat: bool,
}

impl Host {
    /// For after the packets of frame `now` have been [read](Self::read).
    pub(super) fn agree(&mut self, now: Frame) -> Result<(), AgentError> {
        if let Some(view) = self.life.membership.review(now) {
            self.install(view, now)?;
        }
        let is_adrift = self.life.membership.is_adrift;
        if is_adrift && !std::mem::replace(&mut self.life.is_adrift, is_adrift) {
            self.news.reports.push(Report::Adrift);
        }
        self.life.outbox.close(now + self.lag());
        Ok(())
    }

    pub(super) fn install(&mut self, view: View, now: Frame) -> Result<(), AgentError> {
        let old = self.life.membership.install(view, now);
        let mut lost = Vec::new();
        let (new, time) = (self.life.membership.view(), self.time_of(self.life.membership.view().since));
        for (name, _) in old.members.iter().filter(|&(name, ticket)| new.members.get(name) != Some(ticket)) {
            self.timeline.withdraw(name, new.since);
            lost.extend(self.life.unsure.extract_if(.., |(stamp, _)| stamp.host == *name && stamp.frame >= new.since));
            // With the number 0 it comes before whatever the host does if it is back at once.
            self.timeline.insert(Stamp::new(new.since, name.clone(), 0), Action::Leave)?;
            self.life.digests.forget(name);
            self.life.delays.remove(name);
            self.news.reports.push(Report::Dropped { host: name.to_string(), time });
        }
        let joined = new.members.iter().filter(|&(name, ticket)| old.members.get(name) != Some(ticket));
        self.news.reports.extend(joined.map(|(name, _)| Report::Joined { host: name.to_string(), time }));
        lost.iter().for_each(|(stamp, action)| self.news.reports.push(Report::Lost(self.happening(stamp, action))));
        self.life.offers.clear();
        Ok(())
    }

    pub(super) fn is_dormant(&self) -> bool {
        self.life.membership.lineage.is_dormant()
    }

    /// In frames.
    pub(super) fn lag(&self) -> Frame {
        let measured = self.life.delays.values().map(Delay::usual_most).max().unwrap_or(0);
        measured.clamp(*self.rules.lag.start(), *self.rules.lag.end())
    }

    /// Makes an event of what this host does in frame `now`.
    pub(super) fn act(&mut self, mut action: Action, now: Frame) -> Result<(), AgentError> {
        let frame = self.life.outbox.promise().through;
        if let Action::Send { time, .. } = &mut action {
            *time = (*time + self.time_of(frame) - self.time_of(now)).clamp(self.time_of(0), self.time_of(frame));
        }
        if self.rules.is_observer || self.is_dormant() || size_of(&action) > LARGEST_EVENT {
            self.reject(&action, frame);
            return Ok(());
        }
        let Numbered { number, frame, event } = self.life.outbox.push(action);
        self.timeline.insert(Stamp::new(frame, self.rules.address.me.clone(), number), event)
    }

    pub(super) fn reject(&mut self, action: &Action, frame: Frame) {
        let event = self.happening(&Stamp::new(frame, self.rules.address.me.clone(), 0), action);
        self.news.reports.push(Report::Rejected(event));
    }

    /// Warps if an event was late, and runs the world through frame `last`. That is `now`, until the run has stopped.
    pub(super) fn run(&mut self, now: Frame, last: Frame) -> Result<(), AgentError> {
        // While the lag shrinks, the events of two frames must not fall into one.
        let outbox = &self.life.outbox;
        let next = (now + 1 + self.lag()).max(outbox.promise().through + Frame::from(outbox.has_unsent()));
        self.life.outbox.close(next);
        self.life.membership.take_stock(now + 1, now);
        if self.is_dormant() {
            return Ok(());
        }
        if self.timeline.is_due() && self.outcomes.has_end() {
            // Who has asked for the end is not known, so all must ask again.
            self.timeline.doubt(self.timeline.head() - 1, None);
        }
        self.news.replayed = self.timeline.warp_seen(&mut self.outcomes)?;
        while self.timeline.head() < last && self.timeline.failure().is_none() {
            self.timeline.advance_seen(&mut self.outcomes)?;
            self.confirm(now)?;
            self.outcomes.predicted.clear();
            self.outcomes.opening.clear();
            self.news.has_leapt = true;
        }
        if self.timeline.head() > last { Ok(()) } else { self.timeline.advance_seen(&mut self.outcomes) }
    }

    /// Takes the frames that have become final out of the timeline.
    pub(super) fn confirm(&mut self, now: Frame) -> Result<(), AgentError> {
        let Self { rules, timeline, outcomes, life, news, .. } = self;
        if let Some(failure) = timeline.failure().filter(|_| life.membership.confirmed() > timeline.head()) {
            return Err(failure.clone().into());
        }
        let (earlier, confirmed) =
            (life.confirmed, life.membership.confirmed().min(timeline.head()).max(life.confirmed));
        for (stamp, action) in timeline.events(earlier..).take_while(|(stamp, _)| stamp.frame < confirmed) {
            life.history.push(stamp.frame, (stamp.clone(), action.clone()));
        }
        while let Some((frame, mut outcome)) = outcomes.pop_before(confirmed) {
            if frame >= earlier {
                life.effects.confirm(frame, std::mem::take(&mut outcome.effects), &mut news.effects);
            }
            if frame >= life.shown {
                life.shown = frame + 1;
                news.confirmed.push((frame, outcome));
            }
        }
        let first = (earlier + 1).max(now.saturating_sub(2 * rules.horizon)).next_multiple_of(rules.digests);
        for frame in (first..=confirmed).step_by(rules.digests as usize) {
            let agents = timeline.visit(frame, spam_core::Simulation::digests)?;
            life.digests.add(frame, agents, 2 * rules.horizon + rules.digests);
        }
        life.confirmed = confirmed;
        life.unsure.retain(|(stamp, _)| stamp.frame >= confirmed);
        // An observer may ask for events well after the members have confirmed them.
        life.outbox.forget_before(confirmed.saturating_sub(3 * rules.horizon));
        let mut needed = confirmed;
        if life.is_adrift || life.membership.view().members.is_empty() {
            needed = needed.max(now.saturating_sub(LONGEST_WAIT * rules.horizon));
            while outcomes.pop_before(needed).is_some() {}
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
