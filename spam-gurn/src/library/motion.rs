//! Motions, and the synchronisation operators that put them together (the paper's §3.5).

use serde::Deserialize;
use spam_agents::Interpolation;
use spam_core::{Data, Time, Value};

/// Something to [play](super::Play): a move of one actuator, or an arrangement of other motions.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct Motion(pub(super) Box<Score>);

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
pub(super) enum Score {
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
    fn of(score: Score) -> Self {
        Self(Box::new(score))
    }

    /// Moves an actuator at constant speed.
    pub fn moving<T: Data>(actuator: impl Into<String>, from: T, to: T, duration: Time) -> Self {
        Self::easing(actuator, from, to, duration, Interpolation::Linear)
    }

    /// Moves an actuator along a curve.
    pub fn easing<T: Data>(actuator: impl Into<String>, from: T, to: T, duration: Time, curve: Interpolation) -> Self {
        Self::of(Score::Move {
            actuator: actuator.into(),
            from: Some(from.to_value()),
            to: to.to_value(),
            duration,
            curve: Some(curve),
        })
    }

    /// Does nothing for a while.
    pub fn wait(duration: Time) -> Self {
        Self::of(Score::Wait(duration))
    }

    /// Each starts when the one before has ended.
    pub fn sequence(motions: impl IntoIterator<Item = Self>) -> Self {
        Self::of(Score::Sequence(motions.into_iter().collect()))
    }

    /// All start at once, and it ends with the last.
    pub fn together(motions: impl IntoIterator<Item = Self>) -> Self {
        Self::of(Score::Together(motions.into_iter().collect()))
    }

    /// This, after a delay.
    pub fn after(self, delay: Time) -> Self {
        Self::of(Score::After { delay, then: self })
    }

    /// This that many times, or for ever. It must have a known duration.
    pub fn repeat(self, times: Option<u32>) -> Self {
        Self::of(Score::Repeat { times, of: self })
    }

    /// This, faster or slower so that it takes `duration`. It must have a known duration.
    pub fn stretch(self, duration: Time) -> Self {
        Self::of(Score::Stretch { to: duration, of: self })
    }

    /// This, from the first cue after its turn has come.
    pub fn start(self, cue: Cue) -> Self {
        let (when, on) = cue.fields();
        Self::of(Score::Start { when, on, then: self })
    }

    /// This, until it ends or the cue comes.
    pub fn stop(self, cue: Cue) -> Self {
        let (when, on) = cue.fields();
        Self::of(Score::Stop { when, on, of: self })
    }

    /// `None` if it waits for a cue, or goes on for ever.
    pub(super) fn duration(&self) -> Option<Time> {
        let duration = match &*self.0 {
            Score::Move { duration, .. } | Score::Wait(duration) | Score::Stretch { to: duration, .. } => *duration,
            Score::Sequence(motions) => motions
                .iter()
                .try_fold(Time::ZERO, |sum, motion| Some((sum + motion.duration()?).min(Time::FOREVER)))?,
            Score::Together(motions) => {
                motions.iter().try_fold(Time::ZERO, |longest, motion| Some(longest.max(motion.duration()?)))?
            }
            Score::After { delay, then } => *delay + then.duration()?,
            Score::Repeat { times, of } => of.duration()? * (*times)?.into(),
            Score::Start { .. } | Score::Stop { .. } => return None,
        };
        (duration < Time::FOREVER).then_some(duration)
    }

    /// Multiplies every duration in the motion.
    pub(super) fn scale(&mut self, factor: f64) {
        let scale = |time: &mut Time| *time = Time::ZERO.after(time.as_secs_f64() * factor);
        match &mut *self.0 {
            Score::Move { duration, .. } | Score::Wait(duration) | Score::Stretch { to: duration, .. } => {
                scale(duration)
            }
            Score::Sequence(motions) | Score::Together(motions) => {
                motions.iter_mut().for_each(|motion| motion.scale(factor))
            }
            Score::After { delay, then } => {
                scale(delay);
                then.scale(factor);
            }
            Score::Repeat { of, .. } | Score::Start { then: of, .. } | Score::Stop { of, .. } => of.scale(factor),
        }
    }
}
