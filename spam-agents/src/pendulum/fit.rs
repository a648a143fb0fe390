//! The speed of a written angle, whose course can only be read point by point.

use std::f64::consts::PI;

use spam_core::{AgentError, Interval, Time};

const NODES: usize = 8;

/// Over less than this many seconds, a fit's speed would be mostly rounding.
pub(super) const MIN_FIT_SECONDS: f64 = 1e-6;

/// A polynomial that stands for an angle's course over an interval, as a Chebyshev series.
#[derive(Clone, Copy, Debug)]
pub(super) struct AngleFit {
    interval: Interval,
    /// The series of the angle, of its speed and of its acceleration.
    series: [[f64; NODES]; 3],
}

impl AngleFit {
    /// Returns `None` unless the angle is written throughout `interval` and a polynomial meets it to `tolerance`. The
    /// interval's ends are not read, since a blend may have no value there.
    pub(super) fn fit(
        interval: Interval,
        tolerance: f64,
        mut course: impl FnMut(Time) -> Result<Option<f64>, AgentError>,
    ) -> Result<Option<Self>, AgentError> {
        let (mut series, mut first) = ([0.0; NODES], None);
        for node in 0..NODES {
            let x = libm::cos(PI * (node as f64 + 0.5) / NODES as f64);
            let Some(angle) = course(interval.at((x + 1.0) / 2.0))? else { return Ok(None) };
            // Fitting the change from the first sample gives a constant angle a speed of exactly zero.
            let change = angle - *first.get_or_insert(angle);
            series.iter_mut().zip(polynomials(x)).for_each(|(term, t)| *term += change * t * 2.0 / NODES as f64);
        }
        series[0] = series[0] / 2.0 + first.unwrap_or(0.0);
        // Rounding comes from the angle's last bit, and from the last bit of the time at which it was read.
        let seconds = interval.seconds();
        let speed = (1..NODES).map(|k| (k * k) as f64 * series[k].abs()).sum::<f64>() * 2.0 / seconds;
        let jitter = 1e-14 + 4.0 * f64::EPSILON * interval.start().as_secs_f64().abs();
        let rounding = 16.0 * f64::EPSILON * (1.0 + series[0].abs()) + jitter * speed;
        let residual = series[NODES - 2].abs() + series[NODES - 1].abs();
        Ok((residual <= (tolerance * seconds.min(1.0)).max(rounding)).then(|| Self::of(interval, series)))
    }

    /// A straight line. It bridges what cannot be fitted, such as a jump that nobody marked.
    pub(super) fn linear(interval: Interval, angle: f64, speed: f64) -> Self {
        let (mut series, half) = ([0.0; NODES], speed * interval.seconds() / 2.0);
        (series[0], series[1]) = (angle + half, half);
        Self::of(interval, series)
    }

    /// The angle, its speed and its acceleration.
    pub(super) fn at(&self, time: Time) -> [f64; 3] {
        let polynomials = polynomials(2.0 * self.interval.fraction(time) - 1.0);
        self.series.map(|series| series.iter().zip(polynomials).rev().map(|(term, t)| term * t).sum())
    }

    fn of(interval: Interval, angle: [f64; NODES]) -> Self {
        let derive = |series: [f64; NODES]| {
            let mut derived = [0.0; NODES + 1];
            for k in (1..NODES).rev() {
                derived[k - 1] = derived[k + 1] + 2.0 * k as f64 * series[k];
            }
            derived[0] /= 2.0;
            std::array::from_fn(|k| derived[k] * 2.0 / interval.seconds())
        };
        Self { interval, series: [angle, derive(angle), derive(derive(angle))] }
    }
}

/// The Chebyshev polynomials at `x`.
fn polynomials(x: f64) -> [f64; NODES] {
    let mut t = [1.0; NODES];
    t[1] = x;
    for k in 2..NODES {
        t[k] = 2.0 * x * t[k - 1] - t[k - 2];
    }
    t
}
