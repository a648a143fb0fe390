//! Seeded random values.

use std::sync::Arc;

use serde::Deserialize;
use spam_core::{
    Agent, AgentError, AnyAgent, Clock, Constants, Curve, Declare, Distribution, Interval, Mark, Moment, Period, Seed,
    Time, Value,
};

use crate::{AgentSpec, Interpolation};

/// Gives a random value for each point of a grid, in the actuator `value`.
///
/// Each follows from the seed and its instant alone, so no cycle's length, rewind or host changes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Noise {
    step: Period,
    #[serde(default)]
    mean: f64,
    deviation: Option<f64>,
    #[serde(default)]
    distribution: Distribution,
    curve: Option<Interpolation>,
    seed: Option<Seed>,
    #[serde(default)]
    unit: String,
}

impl Noise {
    /// Normal values with this standard `deviation` around zero, each of which holds for a `step`.
    pub fn new(step: Period, deviation: f64, seed: Seed) -> Self {
        Self {
            step,
            mean: 0.0,
            deviation: Some(deviation),
            distribution: Distribution::default(),
            curve: None,
            seed: Some(seed),
            unit: String::new(),
        }
    }

    /// Chooses the curve from each value to the next.
    pub fn curve(self, curve: Interpolation) -> Self {
        Self { curve: Some(curve), ..self }
    }

    fn sample(&self, point: Time) -> f64 {
        let drawn = self.seed.unwrap_or_default().at(point).draw(self.distribution);
        let standard = if self.distribution == Distribution::Uniform { (drawn - 0.5) * 12f64.sqrt() } else { drawn };
        self.mean + self.deviation.unwrap_or(1.0) * standard
    }

    fn holds(&self) -> bool {
        self.curve.is_none_or(|curve| curve == Interpolation::Step)
    }
}

impl Curve for Noise {
    fn value(&self, moment: Moment) -> Value {
        let (grid, time) = (Clock::new(self.step), moment.time());
        let end = grid.cycle_end(if moment.has_reached(time) { time } else { time - Time::TICK });
        let start = grid.cycle_end(end.after(-1.5 * self.step.length().as_secs_f64()));
        let first = self.sample(start);
        Value::Real(match self.curve.filter(|_| !self.holds()) {
            Some(curve) => first + curve.ease(Interval::new(start, end).fraction(time)) * (self.sample(end) - first),
            None => first,
        })
    }

    fn next_mark(&self, after: Time) -> Option<(Time, Mark)> {
        let mark = if self.holds() { Mark::Jump } else { Mark::Corner };
        (self.deviation != Some(0.0)).then(|| (Clock::new(self.step).cycle_end(after), mark))
    }
}

impl Agent for Noise {
    fn declare(&self, d: &mut Declare<Self>) {
        if self.deviation.is_some_and(|deviation| deviation < 0.0) {
            d.refuse("deviation", "it must be zero or more");
        }
        d.stateless();
        d.curve("value", self.clone()).aliases(["y".into()]).unit(&self.unit).about("the noise; also called `y`");
    }
}

impl AgentSpec for Noise {
    fn build(self, constants: &Arc<Constants>, name: &str) -> Result<AnyAgent, AgentError> {
        let seed = self
            .seed
            .map_or(constants.seed().derive(name), |own| constants.seed().derive(u64::from(own).to_le_bytes()));
        Ok(Self { seed: Some(seed), ..self }.into())
    }
}
