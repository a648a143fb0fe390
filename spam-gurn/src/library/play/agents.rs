//! The two agents that let a motion play more than once: one notes when it was last cued, and one what it starts from.

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Declare, Events, Port, Step, Time, Value};

/// What `began` is before the cue, and `round` while a move is closed. All other values of both are zero or more.
pub(super) const NEVER: f64 = -1.0;

/// Gives in `began` the seconds from the run's start to a cue: a rise of `flag`, or an `event`. A change of `round` makes it forget.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CueTimer {
    origin: Time,
    /// Whether the latest cue counts, and not the first.
    restarts: bool,
    flag: bool,
    event: Events<bool>,
    round: f64,
    began: Port<f64>,
    /// The flag, the round and the cue's time in the last step.
    last: (bool, f64, f64),
}

/// Gives in `held` what its `value` was just before `round` last changed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Latch {
    value: Port<Value>,
    round: f64,
    held: Value,
    /// The round and what was held in the last step, and the value at that step's end.
    last: (f64, Value, Value),
}

impl CueTimer {
    pub(super) fn new(origin: Time, restarts: bool) -> Self {
        Self {
            origin,
            restarts,
            flag: false,
            event: Events::default(),
            round: 0.0,
            began: Port::new(NEVER),
            last: (false, 0.0, NEVER),
        }
    }

    fn began(&self, time: Time, has_event: bool) -> f64 {
        let (was_up, began) = if self.round == self.last.1 { (self.last.0, self.last.2) } else { (false, NEVER) };
        let is_cued = has_event || (self.flag && !was_up);
        if is_cued && (self.restarts || began == NEVER) { (time - self.origin).as_secs_f64() } else { began }
    }
}

impl Agent for CueTimer {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("flag", |timer| &mut timer.flag).resets();
        d.input("event", |timer| &mut timer.event).prompt();
        d.input("round", |timer| &mut timer.round);
        d.output("began", |timer| &mut timer.began).held().follows(["flag", "round"]);
        d.on_settle(|timer, time| {
            timer.began.value = timer.began(time, false);
            Ok(())
        });
        d.variable_step();
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.began.value = self.began(step.start(), !self.event.is_empty());
        self.last = (self.flag, self.round, self.began.value);
        step.jump(&self.began)
    }
}

impl Latch {
    /// With the value before the run's first instant.
    pub(super) fn new(first: Value) -> Self {
        Self { value: Port::new(first.clone()), round: NEVER, held: first.clone(), last: (NEVER, first.clone(), first) }
    }
}

impl Agent for Latch {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("value", |latch| &mut latch.value);
        d.input("round", |latch| &mut latch.round).resets();
        d.output("held", |latch| &mut latch.held).follows(["round"]);
        d.on_settle(|Self { round, held, last, .. }, _| {
            held.clone_from(if *round == last.0 { &last.1 } else { &last.2 });
            Ok(())
        });
        d.variable_step();
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.last = (self.round, self.held.clone(), step.read(&self.value, step.end())?);
        Ok(())
    }
}
