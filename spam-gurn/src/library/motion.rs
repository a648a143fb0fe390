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
    Wait(Time),
    Sequence(Vec<Motion>),
    Together(Vec<Motion>),
    After { delay: Time, then: Motion },
    Repeat { times: Option<u32>, of: Motion },
    Stretch { to: Time, of: Motion },
    Start { when: Option<String>, on: Option<String>, then: Motion },
    Stop { when: Option<String>, on: Option<String>, of: Motion },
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
            MotionKind::Start { .. } | MotionKind::Stop { .. } => return None,
        };
        (duration < Time::FOREVER).then_some(duration)
    }

    /// Multiplies every duration in the motion.
    pub(super) fn scale(&mut self, factor: f64) {
        let scale = |time: &mut Time| *time = Time::ZERO.after(time.as_secs_f64() * factor);
        match &mut *self.0 {
            MotionKind::Move { duration, .. }
            | MotionKind::Wait(duration)
            | MotionKind::Stretch { to: duration, .. } => scale(duration),
            MotionKind::Sequence(motions) | MotionKind::Together(motions) => {
                motions.iter_mut().for_each(|motion| motion.scale(factor))
            }
            MotionKind::After { delay, then } => {
                scale(delay);
                then.scale(factor);
            }
            MotionKind::Repeat { of, .. } | MotionKind::Start { then: of, .. } | MotionKind::Stop { of, .. } => {
                of.scale(factor)
            }
        }
    }
}
