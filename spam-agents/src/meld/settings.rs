//! A host's parameters.

use serde::Deserialize;
use spam_core::{Clock, Time};

use crate::network::{Address, Frame, Name, Timing, frames, unmet};

/// How a [`Meld`](crate::Meld) host behaves. Times are rounded up to whole frames.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MeldSettings {
    /// Hosts share a world if they have the same group, which is their topic on the network.
    pub group: String,
    /// The interest groups that it watches from the start. By default that is `all`, unless it has a region.
    pub watch: Option<Vec<String>>,
    /// The part of the plane that it watches from the start.
    pub region: Option<Region>,
    /// Whether it pilots every avatar and owns every variable, whoever the cast names.
    pub alone: bool,
    /// The actuators of crowds that it is to have: `CROWD.VARIABLE` or `CROWD.*` for all members at once, and `CROWD[7].…` or
    /// `CROWD[*].…` for members one by one. Other names are ignored.
    pub crowds: Vec<String>,
    /// Whether it draws its avatars. By default it does if they have figures, or are crowds with a position.
    pub draws: Option<bool>,
    /// When it starts, if later than the scene.
    pub joins: Option<Time>,
    /// What its own clock reads when it starts. Its pilots number their frames by that clock.
    pub clock_start: Time,
    /// The longest that it goes without sending to a host with which it shares a drone or a variable.
    pub heartbeat: Time,
    /// How long such a host may be silent before it is dropped. By default 10 heartbeats, and at least 3 s.
    pub horizon: Option<Time>,
    /// A drone that is no more frames behind than this stays at full detail.
    pub slack: u32,
    /// A drone that is further behind picks the finest level that catches up in this time.
    pub catch_up: Time,
    /// The most frames that a drone runs in one host step at full detail.
    pub pace: u32,
}

/// A square in the plane. A host watches all the cells that it touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    pub(super) centre: [f64; 2],
    pub(super) reach: f64,
}

impl Region {
    /// It goes as far as `reach` from its centre, along each axis. With a reach of zero it is empty.
    pub fn new(centre: [f64; 2], reach: f64) -> Self {
        Self { centre, reach }
    }
}

impl Default for MeldSettings {
    fn default() -> Self {
        Self {
            group: String::new(),
            watch: None,
            region: None,
            alone: false,
            crowds: Vec::new(),
            draws: None,
            joins: None,
            clock_start: Time::ZERO,
            heartbeat: Time::from_millis(500),
            horizon: None,
            slack: 3,
            catch_up: Time::from_millis(500),
            pace: 2,
        }
    }
}

/// The settings as a host uses them, with times in frames.
#[derive(Clone, Debug)]
pub(super) struct Config {
    pub(super) address: Address,
    pub(super) is_alone: bool,
    pub(super) clock_start: Frame,
    pub(super) heartbeat: Frame,
    pub(super) horizon: Frame,
    pub(super) slack: Frame,
    pub(super) catch_up: Frame,
    pub(super) pace: Frame,
}

impl MeldSettings {
    fn timing(&self) -> Timing {
        Timing { heartbeat: self.heartbeat, horizon: self.horizon, beats: 10 }
    }

    pub(super) fn config(&self, name: &str, clock: Clock) -> Config {
        let frames = |duration| frames(clock, duration);
        let [heartbeat, horizon] = self.timing().in_frames(clock);
        Config {
            address: Address::new(name, &self.group),
            is_alone: self.alone,
            clock_start: frames(self.clock_start),
            heartbeat,
            horizon,
            slack: self.slack.into(),
            catch_up: frames(self.catch_up),
            pace: self.pace.into(),
        }
    }

    /// Each bad parameter, with the cause.
    pub(super) fn faults(&self, config: &Config, clock: Clock) -> impl Iterator<Item = (&'static str, String)> {
        let is_duration = |time| (Time::ZERO..Time::from_secs(1 << 32)).contains(&time);
        let requirements = [
            ("clock_start", is_duration(self.clock_start), "it must be from zero up to a century".into()),
            ("catch_up", is_duration(self.catch_up), "it must be zero or more, and finite".into()),
            ("pace", self.pace >= 2, "it must be 2 or more, or a drone would never catch up".into()),
        ];
        config.address.faults().chain(self.timing().faults(clock)).chain(unmet(requirements))
    }
}

impl Config {
    /// Whether this host pilots and owns what the cast assigns to `host`.
    pub(super) fn is_me(&self, host: &Name) -> bool {
        self.is_alone || *host == self.address.me
    }
}
