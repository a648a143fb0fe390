//! From a motion to nodes.
//!
//! Where a motion's times are known, it is gates with windows, so its conflicts are found exactly.
//! After a cue or inside a repeat, it runs on a *timer*: a node whose course is the seconds since then.

use std::collections::HashMap;

use serde::Deserialize;
use spam_agents::Interpolation;
use spam_core::{AgentError, Formula, Interval, Node, Read, Time, Type, Value};

use super::motion::{Motion, Score};
use super::poses::between;
use super::rule::{require, rule};
use super::{Site, SubGraph};

/// A timer counts as having reached a time this many seconds early, so that its rounding never makes it late.
const EARLY: f64 = 1e-11;

/// Plays a [`Motion`], from the start of its window or of the run.
#[derive(Clone, Debug, Deserialize)]
#[must_use]
pub struct Play {
    motion: Motion,
}

impl Play {
    /// Writes a motion to its actuators, from the start of the window in which it is placed.
    pub fn new(motion: Motion) -> Self {
        Self { motion }
    }
}

/// When something starts or ends: at `time` on a timer, or with none, on the clock.
#[derive(Clone)]
struct When {
    watch: Option<String>,
    time: Time,
}

/// Each actuator with a node that writes it. An actuator that is listed twice has two writers that may overlap.
type Lanes = Vec<(String, String)>;

struct Player<'a, 's> {
    site: &'a mut Site<'s>,
    /// Where each actuator's last move has left it.
    left_at: HashMap<String, Value>,
}

impl SubGraph for Play {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        let opening = site.during().map(Interval::start).filter(|&start| start > -Time::FOREVER);
        let (start, open) = (When { watch: None, time: opening.unwrap_or(site.clock().start()) }, site.input());
        let (lanes, _) = Player { site, left_at: HashMap::new() }.play(&self.motion, "motion", start, &open)?;
        lanes.iter().for_each(|(actuator, node)| site.write(node, actuator));
        Ok(())
    }
}

impl When {
    fn later(&self, by: Time) -> Self {
        Self { watch: self.watch.clone(), time: (self.time + by).min(Time::FOREVER) }
    }

    fn on(watch: String) -> Self {
        Self { watch: Some(watch), time: Time::ZERO }
    }
}

impl Player<'_, '_> {
    /// Adds the motion at `path` in the parameters, which writes only while the node `open` is. Gives its end too.
    fn play(&mut self, motion: &Motion, path: &str, start: When, open: &str) -> Result<(Lanes, When), AgentError> {
        let field = |name: &str| format!("{path}.{name}");
        let is_length = |time: Time| (Time::ZERO..Time::FOREVER).contains(&time);
        let known = |of: &Motion| {
            let unknown = || {
                AgentError::parameter(
                    field("of"),
                    "it must have a known duration above zero, so no cue and no endless repeat",
                )
            };
            of.duration().filter(|&duration| duration > Time::ZERO).ok_or_else(unknown)
        };
        require(start.time < Time::FOREVER, path, "its turn never comes, since what is before it has no end")?;
        match &*motion.0 {
            Score::Move { actuator, from, to, duration, curve } => {
                require(is_length(*duration) && *duration > Time::ZERO, &field("duration"), "it must be above zero")?;
                let previous = self.left_at.insert(actuator.clone(), to.clone());
                let from = from.clone().or(previous);
                let from = from.ok_or_else(|| {
                    AgentError::parameter(
                        path,
                        "an actuator's first move needs `from`, and so does its first after a `Stop`",
                    )
                })?;
                require(from.ty() == to.ty(), &field("to"), "it must be of the type of the value before")?;
                let node =
                    self.moving(&start, *duration, open, from, to.clone(), curve.unwrap_or(Interpolation::Linear));
                Ok((vec![(actuator.clone(), self.site.node("move", node))], start.later(*duration)))
            }
            Score::Wait(duration) => require(is_length(*duration), path, "a wait must be zero or more")
                .map(|()| (Vec::new(), start.later(*duration))),
            Score::After { delay, then } => {
                require(is_length(*delay), &field("delay"), "it must be zero or more")?;
                self.play(then, &field("then"), start.later(*delay), open)
            }
            Score::Sequence(motions) => {
                motions.iter().enumerate().try_fold((Vec::new(), start), |(lanes, start), (index, motion)| {
                    let (later, end) = self.play(motion, &field(&format!("0.{index}")), start, open)?;
                    Ok((self.merge(lanes, later), end))
                })
            }
            Score::Together(motions) => {
                motions.iter().enumerate().try_fold((Vec::new(), start.clone()), |(lanes, end), (index, motion)| {
                    let (more, other) = self.play(motion, &field(&format!("0.{index}")), start.clone(), open)?;
                    Ok(([lanes, more].concat(), self.last_of(end, other)))
                })
            }
            Score::Stretch { to, of } => {
                require(is_length(*to) && *to > Time::ZERO, &field("to"), "it must be above zero")?;
                let mut stretched = of.clone();
                stretched.scale(to.as_secs_f64() / known(of)?.as_secs_f64());
                Ok((self.play(&stretched, &field("of"), start.clone(), open)?.0, start.later(*to)))
            }
            Score::Repeat { times, of } => {
                let (period, whole) = (known(of)?, motion.duration().unwrap_or(Time::FOREVER));
                let (open, watch) = (self.window(&start, whole, open), self.wrapping(&start, period, *times));
                Ok((self.play(of, &field("of"), When::on(watch), &open)?.0, start.later(whole)))
            }
            Score::Start { when, on, then } => {
                let cued = self.cue(when, on, path, &start, open)?;
                self.play(then, &field("then"), When::on(cued), open)
            }
            Score::Stop { when, on, of } => {
                let cued = self.cue(when, on, path, &start, open)?;
                let (always, stopped) = (self.site.starter(), self.site.node("stopped", Node::constant(&cued, false)));
                let goes_on = self.site.node("goes-on", Node::or([always.clone(), stopped]));
                let open = self.site.node("until", Node::gate_while(open, goes_on));
                let (lanes, end) = self.play(of, &field("of"), start, &open)?;
                lanes.iter().for_each(|(actuator, _)| _ = self.left_at.remove(actuator));
                let ends = [cued, self.window(&end, Time::FOREVER, &always)]
                    .map(|node| self.site.node("ends", Node::constant(node, true)));
                let either = self.site.node("either", Node::or(ends));
                Ok((lanes, When::on(self.site.node("since", Node::since(either)))))
            }
        }
    }

    /// A timer, and the seconds on it at `when`.
    fn watch(&mut self, when: &When) -> (String, f64) {
        match &when.watch {
            Some(watch) => (watch.clone(), when.time.as_secs_f64()),
            None => (self.site.time(), (when.time - self.site.clock().start()).as_secs_f64()),
        }
    }

    /// A node that is open for `duration` from `start`, while `open` is.
    fn window(&mut self, start: &When, duration: Time, open: &str) -> String {
        if start.watch.is_none() {
            return self.site.node("window", Node::gate(open, Interval::new(start.time, start.later(duration).time)));
        }
        // Before, inside, after: a count that only grows has no change that could be missed.
        let ((watch, from), to) = (self.watch(start), start.later(duration).time.as_secs_f64());
        let stage = rule(format!("{from} s to {to:.3e} s"), [watch], Type::Integer, move |call| {
            let seconds = call.get::<f64>(0)? + EARLY;
            Ok(Value::Integer(i64::from(seconds >= from) + i64::from(seconds >= to)))
        });
        let stage = self.site.node("stage", stage);
        let stages = self.site.node("stages", Node::splitter_on_change(stage));
        let inside = self
            .site
            .node("inside", rule("inside", [stages], Type::Flag, |call| Ok(Value::Flag(call.get::<i64>(0)? == 1))));
        self.site.node("window", Node::gate_while(open, inside))
    }

    fn moving(
        &mut self,
        start: &When,
        duration: Time,
        open: &str,
        from: Value,
        to: Value,
        curve: Interpolation,
    ) -> Node {
        let window = self.window(start, duration, open);
        if start.watch.is_none() {
            return between(self.site, window, Interval::new(start.time, start.time + duration), from, to, curve);
        }
        let ((watch, began), length) = (self.watch(start), duration.as_secs_f64());
        rule(format!("{from} to {to}"), [watch, window], from.ty(), move |call| {
            let seconds = call.get::<f64>(0)? - began;
            Ok(from
                .lerp(&to, curve.ease(if seconds + 2.0 * EARLY >= length { 1.0 } else { seconds.max(0.0) / length })))
        })
    }

    /// A timer that starts again after each `period`.
    fn wrapping(&mut self, start: &When, period: Time, times: Option<u32>) -> String {
        let ((watch, began), length, last) =
            (self.watch(start), period.as_secs_f64(), times.map_or(f64::MAX, |times| f64::from(times.max(1) - 1)));
        let round = rule(format!("rounds of {period}"), [&watch], Type::Integer, move |call| {
            Ok(Value::Integer(((call.get::<f64>(0)? - began + EARLY) / length).floor().clamp(-1.0, last) as i64))
        });
        let round = self.site.node("round", round);
        let rounds = self.site.node("rounds", Node::splitter_on_change(round));
        let wrapped = rule("time in the round", [watch, rounds], Type::Real, move |call| {
            Ok(Value::Real(call.get::<f64>(0)? - began - call.get::<i64>(1)? as f64 * length))
        });
        self.site.node("watch", wrapped)
    }

    /// A timer that starts at the first cue from `start` on.
    fn cue(
        &mut self,
        when: &Option<String>,
        on: &Option<String>,
        path: &str,
        start: &When,
        open: &str,
    ) -> Result<String, AgentError> {
        let listening = self.window(start, Time::FOREVER, open);
        let trigger = match (when, on) {
            (Some(condition), None) => watch_condition(self.site, condition, &format!("{path}.when"), &listening)?,
            (None, Some(actuator)) => self.site.node("listen", Node::source(listening, actuator, Read::Course)),
            _ => return Err(AgentError::parameter(path, "this needs exactly one of the fields `when` and `on`")),
        };
        Ok(self.site.node("since", Node::since(trigger)))
    }

    fn last_of(&mut self, a: When, b: When) -> When {
        if a.watch == b.watch || a.time.max(b.time) == Time::FOREVER {
            return if a.time > b.time { a } else { b };
        }
        let always = self.site.starter();
        let over = [a, b].map(|end| self.window(&end, Time::FOREVER, &always));
        let both = self.site.node("both", rule("both", over, Type::Flag, |_| Ok(Value::Flag(true))));
        When::on(self.site.node("since", Node::since(both)))
    }

    /// What follows in a sequence cannot overlap, so it shares a writer with what came before.
    fn merge(&mut self, mut lanes: Lanes, later: Lanes) -> Lanes {
        let mut is_shared = vec![false; lanes.len()];
        for (actuator, node) in later {
            match (0..is_shared.len()).find(|&index| !is_shared[index] && lanes[index].0 == actuator) {
                Some(index) => {
                    lanes[index].1 = self.site.node("then", Node::or([&lanes[index].1, &node]));
                    is_shared[index] = true;
                }
                None => lanes.push((actuator, node)),
            }
        }
        lanes
    }
}

/// A node with the course of a formula of actuators, while `open` is.
pub(super) fn watch_condition(
    site: &mut Site<'_>,
    condition: &str,
    path: &str,
    open: &str,
) -> Result<String, AgentError> {
    let (formula, actuators) = Formula::of_actuators(condition).map_err(|error| AgentError::parameter(path, error))?;
    let mut inputs: Vec<_> =
        actuators.iter().map(|actuator| site.node("read", Node::source(open, actuator, Read::Course))).collect();
    inputs.extend([open.into(), site.time()]);
    Ok(site.node("condition", Node::transform(inputs, formula)))
}
