//! Guessing a value that is not known yet (the paper's §3.2 and §4.2).

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{AgentError, guarded};
use crate::time::Time;
use crate::value::{Value, checked};

/// An actuator's committed value at one settled instant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sample {
    /// The instant.
    pub time: Time,
    /// The value.
    pub value: Value,
}

impl Sample {
    /// This `value` at this `time`, to test a [`Forecaster`] with.
    pub fn new(time: Time, value: Value) -> Self {
        Self { time, value }
    }
}

/// A user's own way to forecast.
///
/// ```
/// use spam_core::{AgentError, Forecast, Forecaster, Sample, Time, Value};
///
/// /// The mean of the last two values, which damps a loop.
/// struct Mean;
///
/// impl Forecaster for Mean {
///     fn depth(&self) -> usize {
///         2
///     }
///     fn forecast(&self, history: &[Sample], _: Time) -> Result<Value, AgentError> {
///         Ok(history[0].value.lerp(&history[history.len() - 1].value, 0.5))
///     }
/// }
///
/// let history = [1, 2].map(|second| Sample::new(Time::from_secs(second), Value::Real(second as f64)));
/// assert_eq!(Mean.forecast(&history, Time::from_secs(3))?, Value::Real(1.5));
/// let for_a_steward = Forecast::custom(Mean);
/// # Ok::<(), AgentError>(())
/// ```
pub trait Forecaster: Send + Sync + 'static {
    /// How many samples it can use.
    fn depth(&self) -> usize;

    /// The value at `time`, from one to [`depth`](Self::depth) samples, oldest first.
    /// No jump lies between them.
    fn forecast(&self, history: &[Sample], time: Time) -> Result<Value, AgentError>;
}

/// How a read that waits in a loop is guessed from committed history. With less history than it
/// can use, as after a jump, the degree falls.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Forecast {
    /// The committed value.
    #[default]
    Hold,
    /// The line through the last two.
    Linear,
    /// The cubic through the last four.
    Cubic,
    /// See [`Forecast::custom`].
    #[non_exhaustive]
    Custom(Arc<dyn Forecaster>),
}

impl Forecast {
    /// A user's own.
    pub fn custom(forecaster: impl Forecaster) -> Self {
        Self::Custom(Arc::new(forecaster))
    }

    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::Hold => 1,
            Self::Linear => 2,
            Self::Cubic => 4,
            Self::Custom(forecaster) => forecaster.depth().max(1),
        }
    }

    /// `history` is not empty.
    pub(crate) fn at(&self, history: &[Sample], time: Time) -> Result<Value, AgentError> {
        let history = &history[history.len().saturating_sub(self.depth())..];
        let (newest, older) = history.split_last().expect("the start of the run is history");
        if let Self::Custom(forecaster) = self {
            return checked(guarded(|| forecaster.forecast(history, time))?, &newest.value.ty());
        }
        let lagrange = |sample: &Sample| -> f64 {
            let others = history.iter().filter(|other| other.time != sample.time);
            others.map(|other| (time - other.time).over(sample.time - other.time)).product()
        };
        let value = match older {
            [] => return Ok(newest.value.clone()),
            _ => newest.value.shifted(older.iter().map(|sample| (&sample.value, lagrange(sample)))),
        };
        checked(value, &newest.value.ty())
    }
}

/// A user's own forecaster is equal only to its clones.
impl PartialEq for Forecast {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Custom(this), Self::Custom(other)) => Arc::ptr_eq(this, other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl fmt::Debug for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hold => "Hold",
            Self::Linear => "Linear",
            Self::Cubic => "Cubic",
            Self::Custom(_) => "Custom",
        })
    }
}
