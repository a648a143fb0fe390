//! The offset and the drift of another clock, by a Kalman filter over round trips. All is in seconds.

use nalgebra::{Matrix2, Vector2};

/// What the drift is likely to be before anything is measured, and the most that it is believed to be.
const USUAL_DRIFT: f64 = 5e-4;
const MAX_DRIFT: f64 = 0.05;

/// How far the offset and the drift wander in a second.
const PROCESS_NOISE: [f64; 2] = [1e-5, 2e-6];

/// No reading is more exact than this.
const RESOLUTION: f64 = 2e-5;

/// An error that is this much larger than the round trip can explain means that a clock has leapt.
const JUMP: f64 = 0.05;

/// The quickest round trip grows by this factor with each reading, since routes change.
const FORGETTING: f64 = 1.02;

/// One round trip.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    /// The middle of the round trip, by this clock.
    at: f64,
    /// The other clock less this one, if both ways took equally long.
    offset: f64,
    pub(super) round_trip: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Estimate {
    /// The offset at `at`, and the drift.
    state: Vector2<f64>,
    covariance: Matrix2<f64>,
    at: f64,
    quickest: f64,
    pub(super) round_trip: f64,
    pub(super) readings: u32,
}

impl Reading {
    /// `asked` and `answered` are by this clock: when the request left and the reply came. `received` and `replied` are
    /// by the other clock.
    pub(super) fn new(asked: f64, answered: f64, [received, replied]: [f64; 2]) -> Option<Self> {
        let (at, round_trip) = ((asked + answered) / 2.0, (answered - asked) - (replied - received));
        let offset = (received + replied) / 2.0 - at;
        (0.0 <= asked && round_trip >= 0.0 && received <= replied && offset.abs() < 1e15).then_some(Self {
            at,
            offset,
            round_trip,
        })
    }
}

impl Estimate {
    /// The estimate of a clock that reads `time` when this clock reads `now`.
    pub(super) fn exact(now: f64, time: f64) -> Self {
        Self::new(Reading { at: now, offset: time - now, round_trip: 0.0 })
    }

    pub(super) fn new(Reading { at, offset, round_trip }: Reading) -> Self {
        let covariance = Matrix2::from_diagonal(&Vector2::new(round_trip / 2.0 + RESOLUTION, USUAL_DRIFT).map(square));
        Self { state: Vector2::new(offset, 0.0), covariance, at, quickest: round_trip, round_trip, readings: 1 }
    }

    /// What the other clock reads when this one reads `now`.
    pub(super) fn time(&self, now: f64) -> f64 {
        now + self.state[0] + self.drift() * (now - self.at)
    }

    /// The fraction by which the other clock runs faster.
    pub(super) fn drift(&self) -> f64 {
        self.state[1]
    }

    /// How far a reading is ahead of the estimate, beyond what its round trip can explain. It is negative if behind.
    pub(super) fn excess_error(&self, Reading { at, offset, round_trip }: Reading) -> f64 {
        let error = at + offset - self.time(at);
        error - error.clamp(-round_trip / 2.0, round_trip / 2.0)
    }

    pub(super) fn add(&mut self, reading: Reading) {
        let (has_jumped, elapsed) = (self.excess_error(reading).abs() > JUMP, reading.at - self.at);
        let motion = Matrix2::new(1.0, elapsed, 0.0, 1.0);
        self.state = motion * self.state;
        self.covariance = motion * self.covariance * motion.transpose()
            + Matrix2::from_diagonal(&Vector2::from(PROCESS_NOISE).map(square)) * elapsed.abs();

        // Whatever a round trip takes beyond the quickest may have been spent on one way alone.
        self.quickest = (FORGETTING * self.quickest + RESOLUTION / 10.0).min(reading.round_trip);
        let noise = square((reading.round_trip - self.quickest) / 2.0) + square(self.quickest / 8.0 + RESOLUTION);
        let error = reading.offset - self.state[0];
        if has_jumped {
            self.covariance[(0, 0)] += square(1e3 * error);
        }
        let gain = self.covariance.column(0) / (self.covariance[(0, 0)] + noise);
        let kept = Matrix2::new(1.0 - gain[0], 0.0, -gain[1], 1.0);
        self.covariance = kept * self.covariance * kept.transpose() + gain * gain.transpose() * noise;
        self.state += gain * error;
        self.state[1] = self.state[1].clamp(-MAX_DRIFT, MAX_DRIFT);
        (self.at, self.round_trip, self.readings) = (reading.at, reading.round_trip, self.readings.saturating_add(1));
    }
}

fn square(x: f64) -> f64 {
    x * x
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads the `other` clock once a second, over ways that take `delay` and a wait in a queue, of this mean.
    fn follow(other: impl Fn(f64) -> f64, seconds: u32, delay: f64, queueing: f64, seed: u64) -> Estimate {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut readings = (0..seconds).map(f64::from).map(|asked| {
            let [there, back] = [(); 2].map(|()| delay - queueing * libm::log(1.0 - rng.f64()));
            let answers = [other(asked + there), other(asked + there + 1e-4)];
            Reading::new(asked, asked + there + 1e-4 + back, answers).unwrap()
        });
        let mut estimate = Estimate::new(readings.next().unwrap());
        readings.for_each(|reading| estimate.add(reading));
        estimate
    }

    #[test]
    fn it_finds_the_offset_and_the_drift_to_far_less_than_the_jitter() {
        for seed in 0..50 {
            let other = |now: f64| 300.0 + now * (1.0 - 80e-6);
            let estimate = follow(other, 300, 0.03, 0.01, seed);
            assert!((estimate.time(300.0) - other(300.0)).abs() < 2.5e-3, "{estimate:?}");
            assert!((estimate.drift() + 80e-6).abs() < 20e-6, "{estimate:?}");
        }
    }

    #[test]
    fn a_leap_is_not_taken_for_drift() {
        let other = |now: f64| now * (1.0 + 50e-6) + if now < 40.0 { 0.0 } else { 120.0 };
        let estimate = follow(other, 42, 1e-4, 1e-4, 1);
        assert!((estimate.time(100.0) - other(100.0)).abs() < 1e-3, "{estimate:?}");
    }

    #[test]
    fn impossible_readings_are_refused() {
        for theirs in [[f64::NAN, 1.0], [0.0, f64::INFINITY], [5.0, 4.0], [0.0, 3.0], [1e300, 1e300]] {
            assert!(Reading::new(1.0, 2.0, theirs).is_none(), "{theirs:?}");
        }
    }
}
