//! Motions, and the synchronisation operators that put them together (the paper's §3.5).

use serde::Deserialize;
use spam_agents::Interpolation;
use spam_core::{Data, Time, Value};

/// Something to [play](super::Play): a move of one actuator, or an arrangement of other motions.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct Motion(pub(super) Box<MotionKind>);

/// What starts or stops a [`Motion`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Cue {
    /// A formula of actuators and `t` is true, like `ball.h < 0.5`.
    When(String),
    /// This actuator has an event.
    On(String),
}

#[derive(Clone, Debug, Deserialize)]
pub(super) enum MotionKind {
    Move { actuator: String, from: Option<Value>, to: Value, duration: Time, curve: Option<Interpolation> },
    Keys { actuator: String, keys: Vec<(Time, Value)>, curve: Option<Interpolation> },
    Clip { of: String, actuator: String, duration: Option<Time>, fade: Option<Time> },
    Wait(Time),
    Sequence(Vec<Motion>),
    Together(Vec<Motion>),
    After { delay: Time, then: Motion },
    Repeat { times: Option<u32>, of: Motion },
    Stretch { to: Time, of: Motion },
    Start { when: Option<String>, on: Option<String>, then: Motion },
    Stop { when: Option<String>, on: Option<String>, of: Motion },
    Each { when: Option<String>, on: Option<String>, then: Motion },
}

impl Cue {
    fn fields(self) -> (Option<String>, Option<String>) {
        match self {
            Self::When(condition) => (Some(condition), None),
            Self::On(actuator) => (None, Some(actuator)),
        }
    }
}

impl Motion {
    fn of(kind: MotionKind) -> Self {
        Self(Box::new(kind))
    }

    /// Moves an actuator at constant speed.
    pub fn moving<T: Data>(actuator: impl Into<String>, from: T, to: T, duration: Time) -> Self {
        Self::easing(actuator, from, to, duration, Interpolation::Linear)
    }

    /// Moves an actuator along a curve.
    pub fn easing<T: Data>(actuator: impl Into<String>, from: T, to: T, duration: Time, curve: Interpolation) -> Self {
        Self::of(MotionKind::Move {
            actuator: actuator.into(),
            from: Some(from.to_value()),
            to: to.to_value(),
            duration,
            curve: Some(curve),
        })
    }

    /// Moves an actuator from where it is along a curve.
    pub fn towards(actuator: impl Into<String>, to: impl Data, duration: Time, curve: Interpolation) -> Self {
        Self::of(MotionKind::Move {
            actuator: actuator.into(),
            from: None,
            to: to.to_value(),
            duration,
            curve: Some(curve),
        })
    }

    /// Takes an actuator through keys, whose times count from the motion's start. It comes to a later first key from where it is.
    pub fn keys<T: Data>(
        actuator: impl Into<String>,
        keys: impl IntoIterator<Item = (Time, T)>,
        curve: Interpolation,
    ) -> Self {
        let keys = keys.into_iter().map(|(time, value)| (time, value.to_value())).collect();
        Self::of(MotionKind::Keys { actuator: actuator.into(), keys, curve: Some(curve) })
    }

    /// Plays the [`Clip`](spam_agents::Clip) called `clip` once to an actuator. It takes `fade` to get there from the pose before.
    pub fn clip(clip: impl Into<String>, actuator: impl Into<String>, fade: Time) -> Self {
        Self::of(MotionKind::Clip { of: clip.into(), actuator: actuator.into(), duration: None, fade: Some(fade) })
    }

    /// Does nothing for a while.
    pub fn wait(duration: Time) -> Self {
        Self::of(MotionKind::Wait(duration))
    }

    /// Each starts when the one before has ended.
    pub fn sequence(motions: impl IntoIterator<Item = Self>) -> Self {
        Self::of(MotionKind::Sequence(motions.into_iter().collect()))
    }

    /// All start at once, and it ends with the last.
    pub fn together(motions: impl IntoIterator<Item = Self>) -> Self {
        Self::of(MotionKind::Together(motions.into_iter().collect()))
    }

    /// This, after a delay.
    pub fn after(self, delay: Time) -> Self {
        Self::of(MotionKind::After { delay, then: self })
    }

    /// This that many times, or for ever. It must have a known duration.
    pub fn repeat(self, times: Option<u32>) -> Self {
        Self::of(MotionKind::Repeat { times, of: self })
    }

    /// This, faster or slower so that it takes `duration`. It must have a known duration.
    pub fn stretch(self, duration: Time) -> Self {
        Self::of(MotionKind::Stretch { to: duration, of: self })
    }

    /// This, from the first cue after its turn has come.
    pub fn start(self, cue: Cue) -> Self {
        let (when, on) = cue.fields();
        Self::of(MotionKind::Start { when, on, then: self })
    }

    /// This, until it ends or the cue comes.
    pub fn stop(self, cue: Cue) -> Self {
        let (when, on) = cue.fields();
        Self::of(MotionKind::Stop { when, on, of: self })
    }

    /// This, from its beginning at each cue.
    pub fn each(self, cue: Cue) -> Self {
        let (when, on) = cue.fields();
        Self::of(MotionKind::Each { when, on, then: self })
    }

    /// The motions that it is made of.
    pub(super) fn parts(&mut self) -> &mut [Self] {
        match &mut *self.0 {
            MotionKind::Sequence(motions) | MotionKind::Together(motions) => motions,
            MotionKind::After { then: of, .. }
            | MotionKind::Repeat { of, .. }
            | MotionKind::Stretch { of, .. }
            | MotionKind::Start { then: of, .. }
            | MotionKind::Stop { of, .. }
            | MotionKind::Each { then: of, .. } => std::slice::from_mut(of),
            MotionKind::Move { .. } | MotionKind::Keys { .. } | MotionKind::Clip { .. } | MotionKind::Wait(_) => {
                &mut []
            }
        }
    }

    /// `None` if it waits for a cue, or goes on for ever.
    pub(super) fn duration(&self) -> Option<Time> {
        let duration = match &*self.0 {
            MotionKind::Move { duration, .. }
            | MotionKind::Wait(duration)
            | MotionKind::Stretch { to: duration, .. } => *duration,
            MotionKind::Sequence(motions) => motions
                .iter()
                .try_fold(Time::ZERO, |sum, motion| Some((sum + motion.duration()?).min(Time::FOREVER)))?,
            MotionKind::Together(motions) => {
                motions.iter().try_fold(Time::ZERO, |longest, motion| Some(longest.max(motion.duration()?)))?
            }
            MotionKind::After { delay, then } => *delay + then.duration()?,
            MotionKind::Repeat { times, of } => of.duration()? * (*times)?.into(),
            MotionKind::Keys { keys, .. } => keys.last()?.0,
            MotionKind::Clip { duration, .. } => (*duration)?,
            MotionKind::Start { .. } | MotionKind::Stop { .. } | MotionKind::Each { .. } => return None,
        };
        (duration < Time::FOREVER).then_some(duration)
    }

    /// Multiplies every duration in the motion.
    pub(super) fn scale(&mut self, factor: f64) {
        let scale = |time: &mut Time| *time = Time::ZERO.after(time.as_secs_f64() * factor);
        match &mut *self.0 {
            // A stretch's own parts are scaled when it is played.
            MotionKind::Stretch { to, .. } => return scale(to),
            MotionKind::Move { duration, .. }
            | MotionKind::Wait(duration)
            | MotionKind::After { delay: duration, .. } => scale(duration),
            MotionKind::Keys { keys, .. } => keys.iter_mut().for_each(|(time, _)| scale(time)),
            MotionKind::Clip { duration, fade, .. } => duration.iter_mut().chain(fade).for_each(scale),
            _ => {}
        }
        self.parts().iter_mut().for_each(|part| part.scale(factor));
    }
}
