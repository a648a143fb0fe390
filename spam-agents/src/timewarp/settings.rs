//! A host's parameters.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use spam_core::sorting::CollectOrdered;
use spam_core::{Clock, Time};

use super::view::MAX_MEMBERS;
use crate::network::{Address, Frame, MAX_NAME_BYTES, Name, Timing, frames, unmet};
use crate::reckoning::Reckoning;

/// How a host makes sure that its events arrive. Either way it sends each at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Delivery {
    /// An event is appended to every later packet until all have it. That recovers from a loss soonest.
    #[default]
    Appended,
    /// An event is sent again only if a round trip has brought no acknowledgement. That takes fewer bytes.
    Reliable,
}

/// How a [`Timewarp`](crate::Timewarp) host behaves. Times are rounded up to whole cycles of the world.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TimewarpSettings {
    /// Hosts share a world if they have the same group, which is their topic on the network.
    pub group: String,
    /// The hosts that are there from the world's start. With none, hosts find each other, and confirm nothing for a horizon.
    pub founders: BTreeSet<String>,
    /// When it starts, if later than the world.
    pub joins: Option<Time>,
    /// Whether it only watches. An observer writes nothing, and nobody waits for it.
    pub observer: bool,
    /// By host, the world's actuators that it may write, if not all. A name may end in `*`. All hosts need the same.
    pub inputs: Option<BTreeMap<String, Vec<String>>>,
    /// The world's actuators to offer under `smoothed.` too, where a warp's correction is spread over time.
    pub smooth: Vec<String>,
    /// The time constant of that.
    pub smoothing: Time,
    /// How long its own events wait before they happen, so that they reach the others in time.
    pub lag: Time,
    /// If this is more, the lag follows the measured delay, from `lag` up to this.
    pub max_lag: Time,
    /// How its events travel.
    pub delivery: Delivery,
    /// How long a host may be silent before it is dropped. By default 3 s, or 20 heartbeats if that is longer.
    pub horizon: Option<Time>,
    /// The longest that it goes without sending.
    pub heartbeat: Time,
    /// The time between snapshots.
    pub snapshots: Time,
    /// The time between the confirmed states that are compared, rounded up to whole snapshots.
    pub digests: Time,
    /// Dead reckoning to do as well. Its states travel with the events.
    pub reckoning: Option<Reckoning>,
    /// If above zero, it rolls back this many cycles in each cycle, and fails if an agent does not repeat itself.
    pub check: u32,
}

impl Default for TimewarpSettings {
    fn default() -> Self {
        Self {
            group: String::new(),
            founders: BTreeSet::new(),
            joins: None,
            observer: false,
            inputs: None,
            smooth: Vec::new(),
            smoothing: Time::from_millis(100),
            lag: Time::ZERO,
            max_lag: Time::ZERO,
            delivery: Delivery::default(),
            horizon: None,
            heartbeat: Time::from_millis(50),
            snapshots: Time::from_millis(200),
            digests: Time::from_secs(1),
            reckoning: None,
            check: 0,
        }
    }
}

/// The settings as a host uses them, with times in frames.
#[derive(Clone, Debug)]
pub(super) struct Config {
    pub(super) address: Address,
    pub(super) founders: BTreeSet<Name>,
    pub(super) joins: Frame,
    pub(super) is_observer: bool,
    pub(super) lag: std::ops::RangeInclusive<Frame>,
    pub(super) delivery: Delivery,
    pub(super) horizon: Frame,
    pub(super) heartbeat: Frame,
    pub(super) snapshots: Frame,
    pub(super) digests: Frame,
}

impl TimewarpSettings {
    fn timing(&self) -> Timing {
        Timing { heartbeat: self.heartbeat, horizon: self.horizon, beats: 20 }
    }

    pub(super) fn config(&self, name: &str, clock: Clock) -> Config {
        let frames = |duration| frames(clock, duration);
        let snapshots = if self.check > 0 { 1 } else { frames(self.snapshots).max(1) };
        let [heartbeat, horizon] = self.timing().in_frames(clock);
        Config {
            address: Address::new(name, &self.group),
            founders: self.founders.iter().map(|name| name.as_str().into()).collect_ordered(),
            joins: self.joins.map_or(0, |time| frames(time - clock.start())),
            is_observer: self.observer,
            lag: frames(self.lag)..=frames(self.lag.max(self.max_lag)),
            delivery: self.delivery,
            horizon,
            heartbeat,
            snapshots,
            digests: frames(self.digests).max(1).next_multiple_of(snapshots),
        }
    }

    /// Each bad parameter, with the cause.
    pub(super) fn faults(&self, config: &Config, clock: Clock) -> impl Iterator<Item = (&'static str, String)> {
        let is_period = |time: Time| Time::ZERO < time && time < Time::FOREVER;
        let is_lag = |time: Time| {
            Time::ZERO <= time && self.horizon.map_or(frames(clock, time) <= config.horizon, |horizon| time <= horizon)
        };
        let are_short = self.founders.iter().all(|name| name.len() <= MAX_NAME_BYTES);
        let requirements = [
            (
                "founders",
                are_short && self.founders.len() <= MAX_MEMBERS,
                format!("a world can have {MAX_MEMBERS} members at most, with names of {MAX_NAME_BYTES} bytes"),
            ),
            (
                "founders",
                !(self.observer && config.founders.contains(&config.address.me)),
                "an observer cannot be one of them".into(),
            ),
            ("lag", is_lag(self.lag), "it must be from zero up to the horizon".into()),
            ("max_lag", is_lag(self.max_lag), "it must be from zero up to the horizon".into()),
            ("smoothing", is_period(self.smoothing), "it must be above zero, and finite".into()),
            ("snapshots", is_period(self.snapshots), "it must be above zero, and finite".into()),
            ("digests", is_period(self.digests), "it must be above zero, and finite".into()),
        ];
        config.address.faults().chain(self.timing().faults(clock)).chain(unmet(requirements))
    }
}
