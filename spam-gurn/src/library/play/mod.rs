//! From a motion to nodes.
//!
//! Where a motion's times are known, it is gates with windows, so its conflicts are found exactly.
//! After a cue or inside a repeat, it runs on a *timer*: a node whose course is the seconds since then.

mod agents;
mod moves;
mod timers;

use std::collections::HashMap;

use serde::Deserialize;
use spam_agents::Interpolation;
use spam_core::{AgentError, Interval, Node, Time, Value};

use super::motion::{Motion, MotionKind};
use super::transformers::require;
use super::{Site, SubGraph};
use moves::{Turn, clip_length};
pub(super) use timers::condition_node;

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
    /// For each motion around the present one that can start again: a node that changes when it does.
    rounds: Vec<String>,
}

impl SubGraph for Play {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        let opening = site.during().map(Interval::start).filter(|&start| start > -Time::FOREVER);
        let (start, open) = (Timepoint { timer: None, time: opening.unwrap_or(site.clock().start()) }, site.input());
        let mut motion = self.motion.clone();
        time_clips(&mut motion, site);
        let (writers, _) = MotionCompiler { site, left_at: HashMap::new(), rounds: Vec::new() }
            .play(&motion, "motion", start, &open)?;
        writers.iter().for_each(|(actuator, node)| site.write(node, actuator));
        Ok(())
    }
}

/// Gives each clip that has no duration its own length.
fn time_clips(motion: &mut Motion, site: &Site<'_>) {
    if let MotionKind::Clip { of, duration: duration @ None, .. } = &mut *motion.0 {
        *duration = Some(Time::ZERO.after(clip_length(site, of).unwrap_or(1.0)));
    }
    motion.parts().iter_mut().for_each(|part| time_clips(part, site));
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
                let (turn, curve) =
                    (Turn { actuator, path, start: &start, open }, curve.unwrap_or(Interpolation::Linear));
                Ok((self.moving(turn, from.clone(), to.clone(), *duration, curve)?, start.later(*duration)))
            }
            MotionKind::Keys { actuator, keys, curve } => {
                let writers = self.keys(Turn { actuator, path, start: &start, open }, keys, *curve)?;
                Ok((writers, start.later(motion.duration().unwrap_or_default())))
            }
            MotionKind::Clip { of, actuator, duration, fade } => {
                require(
                    clip_length(self.site, of).is_some(),
                    &field("of"),
                    "it must name a `Clip` of this scene or sub-graph",
                )?;
                let (duration, fade) = (duration.unwrap_or_default(), fade.unwrap_or_default());
                require(is_length(duration) && duration > Time::ZERO, &field("duration"), "it must be above zero")?;
                require(is_length(fade), &field("fade"), "it must be zero or more")?;
                Ok((
                    self.clip(Turn { actuator, path, start: &start, open }, of, duration, fade)?,
                    start.later(duration),
                ))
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
                let (open, (timer, round)) = (self.window(&start, whole, open), self.wrapping(&start, period, *times));
                Ok((self.play_in_rounds(of, &field("of"), timer, round, &open)?, start.later(whole)))
            }
            MotionKind::Start { when, on, then } => {
                let trigger = self.trigger(when, on, path, &start, open)?;
                let cued = self.since(trigger, on.is_some());
                self.play(then, &field("then"), Timepoint::on(cued), open)
            }
            MotionKind::Each { when, on, then } => {
                let trigger = self.trigger(when, on, path, &start, open)?;
                let timer = self.cued_timer(trigger, on.is_some(), true);
                self.left_at.clear();
                Ok((self.play_in_rounds(then, &field("then"), timer.0, timer.1, open)?, start.later(Time::FOREVER)))
            }
            MotionKind::Stop { when, on, of } => {
                let trigger = self.trigger(when, on, path, &start, open)?;
                let cued = self.since(trigger, on.is_some());
                let (always, stopped) = (self.site.starter(), self.site.node("stopped", Node::constant(&cued, false)));
                let goes_on = self.site.node("goes-on", Node::or([always.clone(), stopped]));
                let open = self.site.node("until", Node::gate_while(open, goes_on));
                let (writers, end) = self.play(of, &field("of"), start, &open)?;
                writers.iter().for_each(|(actuator, _)| _ = self.left_at.remove(actuator));
                let ends = [cued, self.window(&end, Time::FOREVER, &always)]
                    .map(|node| self.site.node("ends", Node::constant(node, true)));
                let either = self.site.node("either", Node::or(ends));
                Ok((writers, Timepoint::on(self.since(either, false))))
            }
        }
    }

    /// Adds a motion that starts again with its `timer`, whenever the node `round` changes.
    fn play_in_rounds(
        &mut self,
        motion: &Motion,
        path: &str,
        timer: String,
        round: String,
        open: &str,
    ) -> Result<Writers, AgentError> {
        self.rounds.push(round);
        let (writers, _) = self.play(motion, path, Timepoint::on(timer), open)?;
        self.rounds.pop();
        Ok(writers)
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
