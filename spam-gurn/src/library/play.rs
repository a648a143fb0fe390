//! From a motion to nodes.
//!
//! Where a motion's times are known, it is gates with windows, so its conflicts are found exactly.
//! After a cue or inside a repeat, it runs on a *timer*: a node whose course is the seconds since then.

use std::collections::HashMap;

use serde::Deserialize;
use spam_agents::Interpolation;
use spam_core::{AgentError, Formula, Interval, Node, Read, Time, Type, Value};

use super::motion::{Motion, MotionKind};
use super::poses::between;
use super::transformers::{require, transform};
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
struct Timepoint {
    timer: Option<String>,
    time: Time,
}

/// Each actuator with a node that writes it. An actuator that is listed twice has two writers that may overlap.
type Writers = Vec<(String, String)>;

struct MotionCompiler<'a, 's> {
    site: &'a mut Site<'s>,
    /// Where each actuator's last move has left it.
    left_at: HashMap<String, Value>,
}

impl SubGraph for Play {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        let opening = site.during().map(Interval::start).filter(|&start| start > -Time::FOREVER);
        let (start, open) = (Timepoint { timer: None, time: opening.unwrap_or(site.clock().start()) }, site.input());
        let (writers, _) =
            MotionCompiler { site, left_at: HashMap::new() }.play(&self.motion, "motion", start, &open)?;
        writers.iter().for_each(|(actuator, node)| site.write(node, actuator));
        Ok(())
    }
}

impl Timepoint {
    fn later(&self, by: Time) -> Self {
        Self { timer: self.timer.clone(), time: (self.time + by).min(Time::FOREVER) }
    }

    fn on(timer: String) -> Self {
        Self { timer: Some(timer), time: Time::ZERO }
    }
}

impl MotionCompiler<'_, '_> {
    /// Adds the motion at `path` in the parameters, which writes only while the node `open` is. Gives its end too.
    fn play(
        &mut self,
        motion: &Motion,
        path: &str,
        start: Timepoint,
        open: &str,
    ) -> Result<(Writers, Timepoint), AgentError> {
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
            MotionKind::Move { actuator, from, to, duration, curve } => {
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
            MotionKind::Wait(duration) => require(is_length(*duration), path, "a wait must be zero or more")
                .map(|()| (Vec::new(), start.later(*duration))),
            MotionKind::After { delay, then } => {
                require(is_length(*delay), &field("delay"), "it must be zero or more")?;
                self.play(then, &field("then"), start.later(*delay), open)
            }
            MotionKind::Sequence(motions) => {
                motions.iter().enumerate().try_fold((Vec::new(), start), |(writers, start), (index, motion)| {
                    let (later, end) = self.play(motion, &field(&format!("0.{index}")), start, open)?;
                    Ok((self.merge(writers, later), end))
                })
            }
            MotionKind::Together(motions) => {
                motions.iter().enumerate().try_fold((Vec::new(), start.clone()), |(writers, end), (index, motion)| {
                    let (more, other) = self.play(motion, &field(&format!("0.{index}")), start.clone(), open)?;
                    Ok(([writers, more].concat(), self.last_of(end, other)))
                })
            }
            MotionKind::Stretch { to, of } => {
                require(is_length(*to) && *to > Time::ZERO, &field("to"), "it must be above zero")?;
                let mut stretched = of.clone();
                stretched.scale(to.as_secs_f64() / known(of)?.as_secs_f64());
                Ok((self.play(&stretched, &field("of"), start.clone(), open)?.0, start.later(*to)))
            }
            MotionKind::Repeat { times, of } => {
                let (period, whole) = (known(of)?, motion.duration().unwrap_or(Time::FOREVER));
                let (open, timer) = (self.window(&start, whole, open), self.wrapping(&start, period, *times));
                Ok((self.play(of, &field("of"), Timepoint::on(timer), &open)?.0, start.later(whole)))
            }
            MotionKind::Start { when, on, then } => {
                let cued = self.cue(when, on, path, &start, open)?;
                self.play(then, &field("then"), Timepoint::on(cued), open)
            }
            MotionKind::Stop { when, on, of } => {
                let cued = self.cue(when, on, path, &start, open)?;
                let (always, stopped) = (self.site.starter(), self.site.node("stopped", Node::constant(&cued, false)));
                let goes_on = self.site.node("goes-on", Node::or([always.clone(), stopped]));
                let open = self.site.node("until", Node::gate_while(open, goes_on));
                let (writers, end) = self.play(of, &field("of"), start, &open)?;
                writers.iter().for_each(|(actuator, _)| _ = self.left_at.remove(actuator));
                let ends = [cued, self.window(&end, Time::FOREVER, &always)]
                    .map(|node| self.site.node("ends", Node::constant(node, true)));
                let either = self.site.node("either", Node::or(ends));
                Ok((writers, Timepoint::on(self.site.node("since", Node::since(either)))))
            }
        }
    }

    /// A timer, and the seconds on it at `when`.
    fn timer(&mut self, when: &Timepoint) -> (String, f64) {
        match &when.timer {
            Some(timer) => (timer.clone(), when.time.as_secs_f64()),
            None => (self.site.time(), (when.time - self.site.clock().start()).as_secs_f64()),
        }
    }

    /// A node that is open for `duration` from `start`, while `open` is.
    fn window(&mut self, start: &Timepoint, duration: Time, open: &str) -> String {
        if start.timer.is_none() {
            return self.site.node("window", Node::gate(open, Interval::new(start.time, start.later(duration).time)));
        }
        // Before, inside, after: a count that only grows has no change that could be missed.
        let ((timer, from), to) = (self.timer(start), start.later(duration).time.as_secs_f64());
        let phase = transform(format!("{from} s to {to:.3e} s"), [timer], Type::Integer, move |call| {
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

    fn moving(
        &mut self,
        start: &Timepoint,
        duration: Time,
        open: &str,
        from: Value,
        to: Value,
        curve: Interpolation,
    ) -> Node {
        let window = self.window(start, duration, open);
        if start.timer.is_none() {
            return between(self.site, window, Interval::new(start.time, start.time + duration), from, to, curve);
        }
        let ((timer, began), length) = (self.timer(start), duration.as_secs_f64());
        transform(format!("{from} to {to}"), [timer, window], from.ty(), move |call| {
            let seconds = call.get::<f64>(0)? - began;
            Ok(from
                .lerp(&to, curve.ease(if seconds + 2.0 * EARLY >= length { 1.0 } else { seconds.max(0.0) / length })))
        })
    }

    /// A timer that starts again after each `period`.
    fn wrapping(&mut self, start: &Timepoint, period: Time, times: Option<u32>) -> String {
        let ((timer, began), length, last) =
            (self.timer(start), period.as_secs_f64(), times.map_or(f64::MAX, |times| f64::from(times.max(1) - 1)));
        let round = transform(format!("rounds of {period}"), [&timer], Type::Integer, move |call| {
            Ok(Value::Integer(((call.get::<f64>(0)? - began + EARLY) / length).floor().clamp(-1.0, last) as i64))
        });
        let round = self.site.node("round", round);
        let rounds = self.site.node("rounds", Node::splitter_on_change(round));
        let wrapped = transform("time in the round", [timer, rounds], Type::Real, move |call| {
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
        start: &Timepoint,
        open: &str,
    ) -> Result<String, AgentError> {
        let listening = self.window(start, Time::FOREVER, open);
        let trigger = match (when, on) {
            (Some(condition), None) => condition_node(self.site, condition, &format!("{path}.when"), &listening)?,
            (None, Some(actuator)) => self.site.node("listen", Node::source(listening, actuator, Read::Course)),
            _ => return Err(AgentError::parameter(path, "this needs exactly one of the fields `when` and `on`")),
        };
        Ok(self.site.node("since", Node::since(trigger)))
    }

    fn last_of(&mut self, a: Timepoint, b: Timepoint) -> Timepoint {
        if a.timer == b.timer || a.time.max(b.time) == Time::FOREVER {
            return if a.time > b.time { a } else { b };
        }
        let always = self.site.starter();
        let over = [a, b].map(|end| self.window(&end, Time::FOREVER, &always));
        let both = self.site.node("both", transform("both", over, Type::Flag, |_| Ok(Value::Flag(true))));
        Timepoint::on(self.site.node("since", Node::since(both)))
    }

    /// What follows in a sequence cannot overlap, so it shares a writer with what came before.
    fn merge(&mut self, mut writers: Writers, later: Writers) -> Writers {
        let mut is_shared = vec![false; writers.len()];
        for (actuator, node) in later {
            match (0..is_shared.len()).find(|&index| !is_shared[index] && writers[index].0 == actuator) {
                Some(index) => {
                    writers[index].1 = self.site.node("then", Node::or([&writers[index].1, &node]));
                    is_shared[index] = true;
                }
                None => writers.push((actuator, node)),
            }
        }
        writers
    }
}

/// A node with the course of a formula of actuators, while `open` is.
pub(super) fn condition_node(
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
