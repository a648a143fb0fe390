//! The PID controller.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use spam_core::{AgentError, AnyAgent, Constants, Period};

use crate::{AgentSpec, Equations};

/// By default the derivative's gain is at most this many times the proportional one.
const DERIVATIVE_GAIN: f64 = 10.0;

/// `kp + ki / s + kd s / (filter s + 1)` of the error `u`, kept within limits.
///
/// At a limit, what is cut off is fed back to the integral, so that this does not wind up. With a `step`, the integral is by Euler's
/// forward method and the derivative by the backward one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
#[doc(alias = "PID")]
pub struct Pid {
    kp: f64,
    ki: f64,
    kd: f64,
    filter: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    tracking: Option<f64>,
    start: f64,
    step: Option<Period>,
    units: BTreeMap<String, String>,
}

impl Pid {
    /// One that is continuous, with no limits.
    pub fn new(kp: f64, ki: f64, kd: f64) -> Self {
        Self { kp, ki, kd, ..Self::default() }
    }

    /// Keeps its output between these.
    pub fn limits(self, min: f64, max: f64) -> Self {
        Self { min: Some(min), max: Some(max), ..self }
    }

    /// Makes it discrete.
    pub fn step(self, step: Period) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Fails for a parameter that is out of its range.
    pub fn into_agent(self) -> Result<AnyAgent, AgentError> {
        let Self { kp, ki, kd, min, max, step, .. } = self;
        let require = |holds: bool, field, cause| if holds { Ok(()) } else { Err(AgentError::parameter(field, cause)) };
        require(min.zip(max).is_none_or(|(min, max)| min <= max), "max", "`max` cannot be below `min`")?;
        require(self.tracking.is_none_or(|it| it > 0.0), "tracking", "`tracking` must be above zero")?;
        let (mut equations, mut sum) =
            (Equations::default().input("u", 0.0).param("kp", kp).param("ki", ki).param("kd", kd), Vec::new());
        // A term with no gain is left out, so that the output follows the input at once only where it must.
        sum.extend((kp != 0.0).then_some("kp * u"));
        if kd != 0.0 {
            let filter = self.filter.unwrap_or(if kp == 0.0 { 0.0 } else { (kd / kp).abs() / DERIVATIVE_GAIN });
            require(
                filter > 0.0 || (filter == 0.0 && step.is_some()),
                "filter",
                "the derivative needs a `filter` above zero",
            )?;
            let rate = "(u - filtered) / (filter + dt)";
            equations = equations.param("filter", filter).state("filtered", 0.0, self.change("filtered", rate));
            sum.push("kd * (u - filtered) / (filter + dt)");
        }
        sum.push(if ki == 0.0 { "start" } else { "integral" });
        let sum = sum.join(" + ");
        let mut y = sum.clone();
        for (name, limit, function) in [("low", min, "max"), ("high", max, "min")] {
            let Some(limit) = limit.filter(|it| it.is_finite()) else { continue };
            (equations, y) = (equations.param(name, limit), format!("{function}({y}, {name})"));
        }
        equations = match self.tracking_time().filter(|_| y != sum) {
            _ if ki == 0.0 => equations.param("start", self.start),
            Some(time) => equations.param("tracking", time).state(
                "integral",
                self.start,
                self.change("integral", &format!("ki * u + (y - ({sum})) / tracking")),
            ),
            None if y == sum => equations.state("integral", self.start, self.change("integral", "ki * u")),
            None => equations.state(
                "integral",
                self.start,
                self.change("integral", &format!("if(ki * u * (({sum}) - y) > 0, 0, ki * u)")),
            ),
        };
        Ok(super::agent(equations.output("y", y), step, &self.units))
    }

    /// The formula of a `state` that moves at this `rate`.
    fn change(&self, state: &str, rate: &str) -> String {
        if self.step.is_some() { format!("{state} + dt * ({rate})") } else { rate.into() }
    }

    /// By default the integral time, or its geometric mean with the derivative time. With no `kp` there is none, and the integral stops at a limit.
    fn tracking_time(&self) -> Option<f64> {
        let usual = if self.kd == 0.0 { (self.kp / self.ki).abs() } else { (self.kd / self.ki).abs().sqrt() };
        let time = self.tracking.or((self.kp != 0.0).then_some(usual))?;
        // A shorter one would overshoot within a step.
        Some(self.step.map_or(time, |step| time.max(step.length().as_secs_f64())))
    }
}

impl AgentSpec for Pid {
    fn build(self, _: &Arc<Constants>, _: &str) -> Result<AnyAgent, AgentError> {
        self.into_agent()
    }
}
