//! How hosts tell time.

use spam_core::{Clock, Time};

use super::faults::unmet;

/// The number of one of a world's cycles, from 0.
pub(crate) type Frame = u64;

/// How many cycles cover `duration`. The result is capped, so that sums of frames cannot overflow.
pub(crate) fn frames(clock: Clock, duration: Time) -> Frame {
    let duration = duration.min(Time::from_secs(1 << 40));
    clock.cycle_at(clock.start() + duration - Time::TICK).map_or(0, |last| last.min(1 << 48) + 1)
}

/// How often a host sends, and how long it lets another be silent.
pub(crate) struct Timing {
    pub(crate) heartbeat: Time,
    /// By default 3 s, or `beats` heartbeats if that is longer.
    pub(crate) horizon: Option<Time>,
    pub(crate) beats: Frame,
}

impl Timing {
    /// The heartbeat and the horizon.
    pub(crate) fn in_frames(&self, clock: Clock) -> [Frame; 2] {
        let heartbeat = frames(clock, self.heartbeat).max(1);
        let usual = frames(clock, Time::from_secs(3)).max(self.beats * heartbeat);
        [heartbeat, self.horizon.map_or(usual, |horizon| frames(clock, horizon))]
    }

    /// Each bad parameter, with the cause.
    pub(crate) fn faults(&self, clock: Clock) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let is_period = |time| Time::ZERO < time && time < Time::from_secs(1 << 32);
        let [heartbeat, horizon] = self.in_frames(clock);
        unmet([
            ("heartbeat", is_period(self.heartbeat), "it must be above zero, and finite".into()),
            (
                "horizon",
                self.horizon.is_none_or(is_period) && horizon >= 3 * heartbeat,
                "it must be finite, and at least three heartbeats and three of the world's steps".into(),
            ),
        ])
    }
}
