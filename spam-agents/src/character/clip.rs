//! The agent that plays captured or keyed motion.

use std::sync::Arc;

use spam_core::{Agent, AgentError, Curve, Declare, Mark, Moment, Time, Type, Value};

use super::derived::Derived;
use super::file::CharacterFile;
use super::playback::{ClipSettings, Playback};

/// Gives an animation's `pose` for any instant. Its `time` in seconds runs by itself, and its `phase` counts its rounds.
/// Either can be written instead.
#[derive(Clone, Debug)]
pub struct Clip(OwnTime);

/// A clip's time while nothing writes it. Its marks are the keys.
#[derive(Clone, Debug)]
struct OwnTime {
    playback: Arc<Playback>,
    start: Time,
    speed: f64,
}

impl Clip {
    /// A mistake is an error of the setting with that name.
    pub fn new(file: &CharacterFile, settings: &ClipSettings) -> Result<Self, AgentError> {
        Ok(Self(OwnTime {
            playback: Playback::new(file, settings)?.into(),
            start: settings.start,
            speed: settings.speed,
        }))
    }
}

impl Agent for Clip {
    fn declare(&self, d: &mut Declare<Self>) {
        let playback = self.0.playback.clone();
        // A single frame has the same pose at any phase.
        let duration = if playback.duration > 0.0 { playback.duration } else { 1.0 };
        let phase = Derived::new(Type::Real, move |call| Ok(Value::Real(call.get::<f64>(0)? / duration)));
        let first = Value::Pose(playback.pose(0.0));
        let pose = Derived::new(Type::Pose, move |call| {
            // The way through the phase would round a time that lies on a key.
            let (time, phase) = (call.get::<f64>(0)?, call.get::<f64>(1)?);
            Ok(Value::Pose(playback.pose(if phase == time / duration { time } else { phase * duration })))
        });
        d.curve("time", self.0.clone()).writable().unit("s").range(0.0..=duration).about("since its start");
        d.derived("phase", ["time"], phase).writable().range(0.0..=1.0).about("its time in rounds");
        d.derived("pose", ["time", "phase"], pose).like(first);
        d.stateless();
    }
}

impl Curve for OwnTime {
    fn value(&self, moment: Moment) -> Value {
        Value::Real((moment.time() - self.start).as_secs_f64() * self.speed)
    }

    fn next_mark(&self, after: Time) -> Option<(Time, Mark)> {
        // A key within rounding of `after` has been passed. Played backwards, a clip leaves its keys for readers to find.
        let seconds = (after - self.start).as_secs_f64() * self.speed;
        let (key, jumps) =
            self.playback.next_key(seconds + 1e-9 + 1e-14 * seconds.abs()).filter(|_| self.speed > 0.0)?;
        Some((self.start + Time::from_secs_f64(key / self.speed).ok()?, if jumps { Mark::Jump } else { Mark::Corner }))
    }
}
