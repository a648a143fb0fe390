//! The motions that write: a move, keys, and a clip.

use spam_agents::{Interpolation, Keyframes};
use spam_core::{AgentError, Curve, Interval, Moment, Node, Pose, Read, Time, Type, Value};

use super::agents::Latch;
use super::{EARLY, MotionCompiler, Timepoint, Writers};
use crate::library::Site;
use crate::library::poses::between;
use crate::library::transformers::{monotonic, require, transform};

/// When one of these motions plays, and to what. It is at `path` in the parameters.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub(super) actuator: &'a str,
    pub(super) path: &'a str,
    pub(super) start: &'a Timepoint,
    pub(super) open: &'a str,
}

/// How much of `length` is done after so many `seconds`.
fn fraction(seconds: f64, length: f64) -> f64 {
    if seconds + 2.0 * EARLY >= length { 1.0 } else { seconds.max(0.0) / length }
}

/// The length of the `Clip` with this name.
pub(super) fn clip_length(site: &Site<'_>, clip: &str) -> Option<f64> {
    site.actuator(&format!("{clip}.pose"))?;
    Some(*site.actuator(&format!("{clip}.time"))?.range()?.end())
}

impl MotionCompiler<'_, '_> {
    /// With no `from`, it starts where the last move has left off if that is known, and else from the present value.
    pub(super) fn moving(
        &mut self,
        turn: Turn<'_>,
        from: Option<Value>,
        to: Value,
        duration: Time,
        curve: Interpolation,
    ) -> Result<Writers, AgentError> {
        let previous = self.left_at.insert(turn.actuator.into(), to.clone());
        let from = from.or(previous);
        require(
            from.as_ref().is_none_or(|from| from.ty() == to.ty()),
            &format!("{}.to", turn.path),
            "it must be of the type of the value before",
        )?;
        let (window, start, length) =
            (self.window(turn.start, duration, turn.open), turn.start, duration.as_secs_f64());
        let node = match from {
            Some(from) if start.timer.is_none() => {
                between(self.site, window, Interval::new(start.time, start.time + duration), from, to, curve)
            }
            Some(from) => {
                let (timer, began) = self.timer(start);
                transform(format!("{from} to {to}"), [timer, window], from.ty(), move |call| {
                    Ok(from.lerp(&to, curve.ease(fraction(call.get::<f64>(0)? - began, length))))
                })
            }
            None => {
                let ((timer, began), present) = (self.timer(start), self.present(turn, &window, &to)?);
                transform(format!("to {to}"), [timer, present], to.ty(), move |call| {
                    Ok(call.inputs()[1].lerp(&to, curve.ease(fraction(call.get::<f64>(0)? - began, length))))
                })
            }
        };
        Ok(vec![(turn.actuator.into(), self.site.node("move", node))])
    }

    pub(super) fn keys(
        &mut self,
        turn: Turn<'_>,
        keys: &[(Time, Value)],
        curve: Option<Interpolation>,
    ) -> Result<Writers, AgentError> {
        let spline = curve.into_iter().fold(Keyframes::new(keys.iter().cloned()), Keyframes::curve).to_curve();
        let spline = spline.map_err(|it| {
            AgentError::parameter(format!("{}.{}", turn.path, it.parameter_path().unwrap_or_default()), &it)
        })?;
        let ((first, arrival), (last, departure)) = (&keys[0], &keys[keys.len() - 1]);
        require(
            *first >= Time::ZERO && *last > Time::ZERO,
            &format!("{}.keys", turn.path),
            "their times must be zero or more, and the last above zero",
        )?;
        let curve =
            curve.unwrap_or(if arrival.ty().is_continuous() { Interpolation::Linear } else { Interpolation::Step });
        let mut writers =
            if *first > Time::ZERO { self.moving(turn, None, arrival.clone(), *first, curve)? } else { Vec::new() };
        self.left_at.insert(turn.actuator.into(), departure.clone());
        if first < last {
            let (window, (timer, began)) =
                (self.window(&turn.start.later(*first), *last - *first, turn.open), self.timer(turn.start));
            let times: Vec<_> = keys.iter().map(|(time, _)| *time).collect();
            let seconds: Vec<_> = times.iter().map(|time| began + time.as_secs_f64()).collect();
            // Splitting at each key marks it for the readers.
            let key = monotonic("key", &timer, Type::Integer, move |call| {
                let now = call.get::<f64>(0)? + EARLY;
                Ok(Value::Integer(seconds.partition_point(|&key| key <= now).clamp(1, seconds.len() - 1) as i64))
            });
            let key = self.site.node("key", key);
            let inputs = [timer, self.site.node("keys", Node::splitter_on_change(key)), window];
            let course = transform("along the keys", inputs, arrival.ty(), move |call| {
                let (time, next) = (Time::ZERO.after(call.get::<f64>(0)? - began), call.get::<i64>(1)? as usize);
                let is_over = time + Time::ZERO.after(2.0 * EARLY) >= times[next];
                Ok(spline.value(if is_over {
                    Moment::before(times[next])
                } else {
                    Moment::at(time.max(times[next - 1]))
                }))
            });
            let course = self.site.node("course", course);
            writers = self.merge(writers, vec![(turn.actuator.into(), course)]);
        }
        Ok(writers)
    }

    /// Writes the `clip`'s time, and passes its pose on.
    pub(super) fn clip(
        &mut self,
        turn: Turn<'_>,
        clip: &str,
        duration: Time,
        fade: Time,
    ) -> Result<Writers, AgentError> {
        let (length, seconds) = (clip_length(self.site, clip).unwrap_or_default(), duration.as_secs_f64());
        let (window, (timer, began)) = (self.window(turn.start, duration, turn.open), self.timer(turn.start));
        let time = transform("the clip's time", [&timer, &window], Type::Real, move |call| {
            Ok(Value::Real(length * fraction(call.get::<f64>(0)? - began, seconds)))
        });
        let time = self.site.node("time", time);
        let mut pose = self.site.node("pose", Node::source(&window, format!("{clip}.pose"), Read::Course));
        if fade > Time::ZERO {
            let inputs = [timer, self.present(turn, &window, &Type::Pose.sample())?, pose];
            let fading = transform("fade", inputs, Type::Pose, move |call| {
                match fraction(call.get::<f64>(0)? - began, fade.as_secs_f64()) {
                    1.0 => Ok(call.inputs()[2].clone()),
                    share => {
                        Ok(Value::Pose(call.get::<Pose>(1)?.fade(&call.get(2)?, Interpolation::EaseInOut.ease(share))))
                    }
                }
            });
            pose = self.site.node("fade", fading);
        }
        self.left_at.remove(turn.actuator);
        Ok(vec![(format!("{clip}.time"), time), (turn.actuator.into(), pose)])
    }

    /// While a `window` is open, the value that the actuator had just before it opened. That is of the type of `like`.
    fn present(
        &mut self,
        Turn { actuator, path, start, .. }: Turn<'_>,
        window: &str,
        like: &Value,
    ) -> Result<String, AgentError> {
        let declared = self.site.actuator(actuator).map(|it| it.initial().clone());
        let is_later = start.timer.is_some() || start.time > self.site.clock().start();
        require(
            declared.is_some() || is_later,
            path,
            "it needs `from`, since its actuator's first value is not known here",
        )?;
        require(
            declared.as_ref().is_none_or(|it| it.ty() == like.ty()),
            path,
            "its value must be of the type of its actuator",
        )?;
        let (latch, always) =
            (self.site.agent("latch", Latch::new(declared.unwrap_or(like.clone()))), self.site.starter());
        let (value, round) = (self.site.node("read", Node::source(always, actuator, Read::Course)), self.round(window));
        self.site.node("latch", Node::sink(value, format!("{latch}.value")));
        self.site.node("round", Node::sink(round, format!("{latch}.round")));
        Ok(self.site.node("present", Node::source(window, format!("{latch}.held"), Read::Course)))
    }
}
