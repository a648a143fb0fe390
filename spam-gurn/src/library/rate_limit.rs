//! Limiting how fast a real changes.
//!
//! It takes an agent, and not nodes alone: only an agent's steps are cut at the target's jumps, and read its left limit
//! there.

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Clock, Declare, Interval, Mark, Node, Period, Port, Read, Step, Time, Type, Value};

use super::transformers::{checked_transform, from_real, require};
use super::{Site, SubGraph};

/// A gap to a slow target is closed at once if that would take less than this share of a step, or of a second.
/// In a solved loop each sub-cycle leaves such a gap, and a corner where it closes would cut the next one ever shorter.
const NEGLIGIBLE: f64 = 1e-6;
/// How far the target may be from what its samples are taken for, relative to 1 more than its size.
const TOLERANCE: f64 = 1e-8;
/// For that, a piece is halved up to this many times.
const MOST_HALVINGS: u32 = 16;
/// In seconds. In a shorter piece, the rounding of the samples' times would pass for a curve.
const SHORTEST: f64 = 1e-7;

/// Follows a real at no more than `rate` a second. It starts at that target, and equals it for as long as it can keep up.
#[derive(Clone, Debug, Deserialize)]
#[must_use]
pub struct RateLimit {
    from: String,
    to: String,
    rate: f64,
    step: Option<Period>,
}

impl RateLimit {
    /// The target is sampled at least every `step` and cycle, on both sides of its jumps, and more often where it curves.
    pub fn new(from: impl Into<String>, to: impl Into<String>, rate: f64, step: Option<Period>) -> Self {
        Self { from: from.into(), to: to.into(), rate, step }
    }
}

impl SubGraph for RateLimit {
    fn expand(&self, site: &mut Site<'_>) -> Result<(), AgentError> {
        require(self.rate > 0.0, "rate", "it must be above zero")?;
        let step = self.step.unwrap_or(site.clock().step());
        let limiter = Limiter {
            rate: self.rate,
            grid: Clock::new(step).starting_at(site.clock().start()),
            may_open_late: site.input() != site.starter(),
            target: Port::default(),
            state: State::default(),
        };
        let limiter = site.agent("limiter", limiter);
        // The splitter refuses a step that is too fine for the cycle.
        let pieces = site.node("pieces", Node::splitter(site.input(), step));
        let target = site.node("target", Node::source(pieces, &self.from, Read::Course));
        let target = site.convert(&target, &self.from, &self.to);
        let target =
            site.node("real", checked_transform("a real", [target], from_real(Type::Real), |call| call.get(0)));
        site.node("feed", Node::sink(target, format!("{limiter}.target")));
        let limited = site.output(Node::source(site.input(), format!("{limiter}.value"), Read::Course));
        site.write(&limited, &self.to);
        Ok(())
    }
}

#[derive(Clone)]
struct Limiter {
    rate: f64,
    grid: Clock,
    /// Whether the target may first be written after the run's start.
    may_open_late: bool,
    target: Port<f64>,
    state: State,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    value: Port<f64>,
    /// Until the target has been written, there is no earlier value to limit the change from.
    has_started: bool,
    /// The slope at the end of the last step, or `None` where the value was on the target's own course.
    slope: Option<f64>,
}

impl Agent for Limiter {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("target", |it| &mut it.target).about("the value to reach");
        // At the run's start `on_ready` brings the first value, so a limiter in a feedback path closes no algebraic loop.
        let followed = self.may_open_late.then_some("target");
        d.output("value", |it| &mut it.state.value).follows(followed).about("the target, at a limited rate");
        d.variable_step();
        d.on_settle(|it, _| {
            if !it.state.has_started && it.target.is_written() {
                it.state.value.value = it.target.value;
            }
            Ok(())
        });
        d.on_ready(|it, _| {
            it.state.has_started = it.target.is_written();
            Ok(())
        });
        d.rewind_by_clone();
        d.save_part(|it| &mut it.state);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        // While its window is closed, it holds its value.
        let Some(target) = step.written(&self.target, step.start())? else { return Ok(()) };
        if !self.state.has_started {
            self.state.has_started = true;
            self.state.value.value = target;
            step.jump(&self.state.value)?;
        }
        let mut start = step.start();
        while start < step.end() {
            let end = self.grid.cycle_end(start).min(step.end());
            self.follow(step, Interval::new(start, end), MOST_HALVINGS)?;
            start = end;
        }
        Ok(())
    }
}

impl Limiter {
    /// Where the value cannot simply be the target, the target counts as straight between its samples.
    fn follow(&mut self, step: &mut Step<'_>, piece: Interval, halvings: u32) -> Result<(), AgentError> {
        let times = Step::TRACED.map(|fraction| piece.at(fraction));
        let mut targets = [0.0; 8];
        for (target, &time) in targets.iter_mut().zip(&times) {
            *target = step.read(&self.target, time)?;
        }
        let part = |index: usize| Interval::new(times[index], times[index + 1]);
        let is_slow = |index: usize| self.can_cover(targets[index], targets[index + 1], part(index).seconds());
        let negligible = NEGLIGIBLE * self.grid.step().length().as_secs_f64().min(1.0);
        let keeps_up = self.can_cover(self.state.value.value, targets[0], negligible) && (0..7).all(is_slow);
        if halvings > 0 && !self.has_enough_samples(step, piece, &targets, keeps_up)? {
            let middle = piece.at(0.5);
            self.follow(step, Interval::new(piece.start(), middle), halvings - 1)?;
            return self.follow(step, Interval::new(middle, piece.end()), halvings - 1);
        }
        if keeps_up {
            self.set_slope(step, piece.start(), None)?;
            self.state.value.value = targets[7];
            return step.trace_samples(&self.state.value, piece, targets);
        }
        (0..7).try_for_each(|index| self.chase(step, part(index), targets[index], targets[index + 1]))
    }

    /// Probes the target between its samples. Those must give its curve, and its chords too if the value can meet it but
    /// does not keep up.
    fn has_enough_samples(
        &self,
        step: &mut Step<'_>,
        piece: Interval,
        targets: &[f64; 8],
        keeps_up: bool,
    ) -> Result<bool, AgentError> {
        if piece.seconds() < SHORTEST {
            return Ok(true);
        }
        let (samples, mut off_curve, mut off_chord) = (targets.map(Value::Real), 0.0f64, 0.0f64);
        for index in [1, 3, 6] {
            let fraction = Step::TRACED[index].midpoint(Step::TRACED[index + 1]);
            let target = step.read(&self.target, piece.at(fraction))?;
            let on_curve = Step::interpolate(&samples, fraction).components()[0];
            off_curve = off_curve.max((target - on_curve).abs());
            off_chord = off_chord.max((target - targets[index].midpoint(targets[index + 1])).abs());
        }
        let (value, reach) = (self.state.value.value, self.rate * piece.seconds() + 2.0 * off_chord);
        let stays_away = targets.iter().all(|&it| it > value + reach) || targets.iter().all(|&it| it < value - reach);
        let allowed = TOLERANCE * (1.0 + targets[0].abs());
        Ok(off_curve <= allowed && (keeps_up || stays_away || off_chord <= allowed))
    }

    /// Whether the way between two values takes no longer than `seconds`, but for rounding.
    fn can_cover(&self, from: f64, to: f64, seconds: f64) -> bool {
        let excess = (to - from).abs() - 16.0 * f64::EPSILON * from.abs().max(to.abs());
        excess <= 0.0 || excess <= self.rate * seconds
    }

    /// The exact answer for a target that goes straight from `first` to `last`: full speed until the two meet,
    /// and from there the target's slope, within the limit.
    fn chase(&mut self, step: &mut Step<'_>, part: Interval, first: f64, last: f64) -> Result<(), AgentError> {
        if part.is_empty() {
            return Ok(());
        }
        let (gap, target_slope) = (first - self.state.value.value, (last - first) / part.seconds());
        let mut meeting = part.start();
        if !self.can_cover(self.state.value.value, first, 0.0) {
            let closing_speed = self.rate - gap.signum() * target_slope;
            if gap.abs() >= closing_speed * part.seconds() {
                return self.go_straight(step, part, self.rate.copysign(gap));
            }
            meeting = part.start().after(gap.abs() / closing_speed).min(part.end());
            self.go_straight(step, Interval::new(part.start(), meeting), self.rate.copysign(gap))?;
        }
        self.state.value.value = first + (last - first) * part.fraction(meeting);
        self.go_straight(step, Interval::new(meeting, part.end()), target_slope.clamp(-self.rate, self.rate))?;
        if target_slope.abs() <= self.rate {
            self.state.value.value = last;
        }
        Ok(())
    }

    fn go_straight(&mut self, step: &mut Step<'_>, part: Interval, slope: f64) -> Result<(), AgentError> {
        if part.is_empty() {
            return Ok(());
        }
        self.set_slope(step, part.start(), Some(slope))?;
        let (first, rise) = (self.state.value.value, slope * part.seconds());
        self.state.value.value += rise;
        step.trace(&self.state.value, part, |fraction| first + fraction * rise)
    }

    /// Marks a corner where the slope changes, so that a reader's solver ends a step there.
    fn set_slope(&mut self, step: &mut Step<'_>, time: Time, slope: Option<f64>) -> Result<(), AgentError> {
        if self.state.slope != slope {
            self.state.slope = slope;
            step.mark(&self.state.value, time, Mark::Corner)?;
        }
        Ok(())
    }
}
