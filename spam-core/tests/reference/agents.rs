//! The agents of the random models.

use serde::{Deserialize, Serialize};
use spam_core::*;

use crate::model;

/// A variable.
pub(crate) struct Slot(pub(crate) f64);

impl Agent for Slot {
    fn declare(&self, d: &mut Declare<Self>) {
        d.variable("u", self.0);
        d.stateless();
    }
}

#[derive(Clone)]
pub(crate) struct Saw(pub(crate) i64);

impl Curve for Saw {
    fn value(&self, moment: Moment) -> Value {
        Value::Real(model::saw(self.0, moment))
    }

    fn next_mark(&self, after: Time) -> Option<(Time, Mark)> {
        (1..).map(|tooth| (Time::from_millis(tooth * self.0), Mark::Jump)).find(|&(time, _)| time > after)
    }
}

impl Agent for Saw {
    fn declare(&self, d: &mut Declare<Self>) {
        d.curve("x", self.clone());
        d.stateless();
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Filter {
    pub(crate) u: f64,
    pub(crate) x: f64,
    pub(crate) step: i64,
    pub(crate) continuous: bool,
}

impl Agent for Filter {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |filter| &mut filter.u);
        let output = d.output("x", |filter| &mut filter.x);
        if self.continuous {
            output.continuous();
        }
        d.fixed_step(period(self.step));
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, _: &mut Step<'_>) -> Result<(), AgentError> {
        self.x += 0.3 * (self.u - self.x);
        Ok(())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Relay {
    rule: model::Relay,
    u: f64,
    x: f64,
    received: Events<i64>,
    sent: Events<i64>,
}

impl Relay {
    pub(crate) fn new(rule: model::Relay, u: f64) -> Self {
        Self { rule, u, x: 0.0, received: Events::default(), sent: Events::default() }
    }
}

impl Agent for Relay {
    fn declare(&self, d: &mut Declare<Self>) {
        if let Some(step) = self.rule.step {
            d.input("u", |relay| &mut relay.u);
            d.fixed_step(period(step));
        }
        d.output("x", |relay| &mut relay.x);
        d.input("in", |relay| &mut relay.received);
        d.output("out", |relay| &mut relay.sent);
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let milliseconds = |time: Time| (1e3 * time.as_secs_f64()).round() as i64;
        let plain = |event: &Event<i64>| model::Event { time: milliseconds(event.time), value: event.value };
        let received: Vec<_> = self.received.iter().map(plain).collect();
        let interval = milliseconds(step.start())..milliseconds(step.end());
        for event in self.rule.advance(&mut self.x, self.u, interval, &received) {
            self.sent.push(Time::from_millis(event.time).max(step.start()), event.value);
        }
        Ok(())
    }
}

pub(crate) fn period(milliseconds: i64) -> Period {
    Time::from_millis(milliseconds).try_into().unwrap()
}
