//! The policies for loops.

use serde::Deserialize;

/// What is done about reads that wait in a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub enum Loops {
    /// Each loop is solved by the best method that its members allow. Where its tolerance cannot be held, the run
    /// goes on and warns once.
    #[default]
    Auto,
    /// One pass per cycle, with the stewards' forecasts. An algebraic loop lags a cycle.
    Forecast,
    /// A loop takes shorter cycles of its own, with cubic forecasts, sized so that forecast and
    /// outcome agree. It needs no rewinding, and so learns of an error only afterwards.
    #[non_exhaustive]
    Adapt {
        /// Two values agree if they differ by at most this times `nominal + |value|`.
        tolerance: f64,
    },
    /// A loop's members rewind and repeat, until what they read agrees with what was written.
    #[non_exhaustive]
    Iterate {
        /// Two values agree if they differ by at most this times `nominal + |value|`.
        tolerance: f64,
    },
    /// Any loop is an error.
    Refuse,
}

impl Loops {
    /// [`Adapt`](Self::Adapt), to this tolerance.
    pub fn adapt(tolerance: f64) -> Self {
        Self::Adapt { tolerance }
    }

    /// [`Iterate`](Self::Iterate), to this tolerance.
    pub fn iterate(tolerance: f64) -> Self {
        Self::Iterate { tolerance }
    }

    /// Whether what is read in a loop is made to agree with what is written.
    pub(crate) fn solves(self) -> bool {
        !matches!(self, Self::Forecast | Self::Refuse)
    }

    /// Why it cannot be used.
    pub(crate) fn fault(self) -> Option<&'static str> {
        self.tolerance()
            .filter(|it| !(1e-15..1.0).contains(it))
            .map(|_| "a tolerance must be at least 1e-15 and below 1")
    }

    pub(crate) fn tolerance(self) -> Option<f64> {
        if let Self::Adapt { tolerance } | Self::Iterate { tolerance } = self { Some(tolerance) } else { None }
    }
}
