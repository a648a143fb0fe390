//! Timers, and the windows and cues that go by them.

use spam_core::{AgentError, Formula, Interval, Node, Read, Time, Type, Value};

use super::agents::{CueTimer, NEVER};
use super::{EARLY, MotionCompiler, Timepoint};
use crate::library::Site;
use crate::library::transformers::{monotonic, transform};

impl MotionCompiler<'_, '_> {
    /// A timer, and the seconds on it at `when`.
    pub(super) fn timer(&mut self, when: &Timepoint) -> (String, f64) {
        match &when.timer {
            Some(timer) => (timer.clone(), when.time.as_secs_f64()),
            None => (self.site.time(), (when.time - self.site.clock().start()).as_secs_f64()),
        }
    }

    /// A node that is open for `duration` from `start`, while `open` is.
    pub(super) fn window(&mut self, start: &Timepoint, duration: Time, open: &str) -> String {
        if start.timer.is_none() {
            return self.site.node("window", Node::gate(open, Interval::new(start.time, start.later(duration).time)));
        }
        // Before, inside, after.
        let ((timer, from), end) = (self.timer(start), start.later(duration).time);
        let to = end.as_secs_f64();
        let phase = monotonic(format!("{from} s to {end}"), &timer, Type::Integer, move |call| {
            let seconds = call.get::<f64>(0)? + EARLY;
            Ok(Value::Integer(i64::from(seconds >= from) + i64::from(seconds >= to)))
        });
        let phase = self.site.node("stage", phase);
        let phases = self.site.node("stages", Node::splitter_on_change(phase));
        let inside = self.site.node(
            "inside",
            transform("inside", [phases], Type::Flag, |call| Ok(Value::Flag(call.get::<i64>(0)? == 1))),
        );
        self.site.node("window", Node::gate_while(open, inside))
    }

    /// A timer that starts again after each `period`, and a node with the number of its round.
    pub(super) fn wrapping(&mut self, start: &Timepoint, period: Time, times: Option<u32>) -> (String, String) {
        let ((timer, began), length, last) =
            (self.timer(start), period.as_secs_f64(), times.map_or(f64::MAX, |times| f64::from(times.max(1) - 1)));
        let round = monotonic(format!("rounds of {period}"), &timer, Type::Integer, move |call| {
            Ok(Value::Integer(((call.get::<f64>(0)? - began + EARLY) / length).floor().clamp(-1.0, last) as i64))
        });
        let round = self.site.node("round", round);
        let rounds = self.site.node("rounds", Node::splitter_on_change(round));
        let wrapped = transform("time in the round", [&timer, &rounds], Type::Real, move |call| {
            Ok(Value::Real(call.get::<f64>(0)? - began - call.get::<i64>(1)? as f64 * length))
        });
        (self.site.node("watch", wrapped), rounds)
    }

    /// A node that is true or has an event at each cue from `start` on.
    pub(super) fn trigger(
        &mut self,
        when: &Option<String>,
        on: &Option<String>,
        path: &str,
        start: &Timepoint,
        open: &str,
    ) -> Result<String, AgentError> {
        let listening = self.window(start, Time::FOREVER, open);
        Ok(match (when, on) {
            (Some(condition), None) => condition_node(self.site, condition, &format!("{path}.when"), &listening)?,
            (None, Some(actuator)) => self.site.node("listen", Node::source(listening, actuator, Read::Course)),
            _ => return Err(AgentError::parameter(path, "this needs exactly one of the fields `when` and `on`")),
        })
    }

    pub(super) fn last_of(&mut self, a: Timepoint, b: Timepoint) -> Timepoint {
        if a.timer == b.timer || a.time.max(b.time) == Time::FOREVER {
            return if a.time > b.time { a } else { b };
        }
        let always = self.site.starter();
        let over = [a, b].map(|end| self.window(&end, Time::FOREVER, &always));
        let both = self.site.node("both", transform("both", over, Type::Flag, |_| Ok(Value::Flag(true))));
        Timepoint::on(self.since(both, false))
    }

    /// A timer that starts when the `trigger` is first true or has an event, in this round of the motions around it.
    pub(super) fn since(&mut self, trigger: String, carries_events: bool) -> String {
        if self.rounds.is_empty() {
            self.site.node("since", Node::since(trigger))
        } else {
            self.cued_timer(trigger, carries_events, false).0
        }
    }

    /// The same, or one that `restarts` at each cue. Also gives a node with the time of that cue.
    pub(super) fn cued_timer(&mut self, trigger: String, carries_events: bool, restarts: bool) -> (String, String) {
        let (always, origin) = (self.site.starter(), self.site.clock().start());
        let agent = self.site.agent("cue", CueTimer::new(origin, restarts));
        let (cue, input) = match carries_events {
            true => {
                (self.site.node("cued", transform("cue", [trigger], Type::Flag, |_| Ok(Value::Flag(true)))), "event")
            }
            false => (trigger, "flag"),
        };
        let round = self.round(&always);
        self.site.node("cue", Node::sink(cue, format!("{agent}.{input}")));
        self.site.node("round", Node::sink(round, format!("{agent}.round")));
        let began = self.site.node("began", Node::source(&always, format!("{agent}.began"), Read::Course));
        let has_begun = monotonic("cued", &began, Type::Flag, |call| Ok(Value::Flag(call.get::<f64>(0)? != NEVER)));
        let has_begun = self.site.node("cued", has_begun);
        let inputs = [self.site.time(), began.clone(), self.site.node("running", Node::gate_while(always, has_begun))];
        let timer = transform("time since the cue", inputs, Type::Real, |call| {
            Ok(Value::Real(call.get::<f64>(0)? - call.get::<f64>(1)?))
        });
        (self.site.node("since", timer), began)
    }

    /// While `open` is, a real that is zero or more, and changes whenever a motion around this one starts again.
    pub(super) fn round(&mut self, open: &str) -> String {
        let inputs = self.rounds.iter().map(String::as_str).chain([open]).map(String::from).collect::<Vec<_>>();
        let count = self.rounds.len();
        let round = transform("round", inputs, Type::Real, move |call| {
            // The time of a cue and the number of a repeat both only grow, but a cue sets the repeats inside it back.
            let number =
                |value: &Value| value.get::<f64>().or(value.get::<i64>().map(|it| it as f64 * std::f64::consts::PI));
            Ok(Value::Real(call.inputs()[..count].iter().filter_map(number).map(|it| it + 4.0).sum()))
        });
        self.site.node("round", round)
    }
}

/// A node with the course of a formula of actuators, while `open` is.
pub(crate) fn condition_node(
    site: &mut Site<'_>,
    condition: &str,
    path: &str,
    open: &str,
) -> Result<String, AgentError> {
    let (formula, actuators) =
        Formula::of_actuators_in(condition, site.constants()).map_err(|error| AgentError::parameter(path, error))?;
    let mut inputs: Vec<_> =
        actuators.iter().map(|actuator| site.node("read", Node::source(open, actuator, Read::Course))).collect();
    inputs.extend([open.into(), site.time()]);
    Ok(site.node("condition", Node::transform(inputs, formula)))
}
