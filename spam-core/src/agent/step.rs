//! What an agent sees while it advances.

use std::fmt;

use super::{Log, Port};
use crate::course::{Mark, Order, Smoothness, Track, polynomial};
use crate::error::AgentError;
use crate::numeric::NODES;
use crate::steward::Claim;
use crate::time::{Interval, Moment, Time};
use crate::value::{Data, Value, checked};

/// What a steward hands to its own agent.
pub(crate) struct Delivery {
    /// None for a state that nobody writes.
    pub(crate) value: Option<Value>,
    pub(crate) written: bool,
}

/// The graph around an advancing agent. Actuators go by their position in the agent.
pub(crate) trait Environment: Send {
    fn actuator_count(&self) -> usize;
    fn deliver(&mut self, position: usize, moment: Moment) -> Result<Delivery, AgentError>;
    fn is_read(&self, position: usize) -> bool;
    /// An output's track, and its name.
    fn track(&mut self, position: usize) -> (&mut Track, &str);
    fn log(&mut self) -> &mut Log;

    /// Replaces `claims` with those that a [`Proxy`](super::Proxy) has at `moment`.
    fn claims(&mut self, _position: usize, _moment: Moment, _claims: &mut Vec<Claim>) -> Result<(), AgentError> {
        Ok(())
    }

    /// The mark at `time` of what is written to an actuator.
    fn input_mark(&self, _position: usize, _time: Time) -> Order {
        Order::SMOOTH
    }

    /// For a nested simulation: where a step from `start` would end if this agent had no pace, and whether held inputs
    /// are taken at mid-step.
    fn inner_stepping(&self, _start: Time) -> Option<(Time, bool)> {
        None
    }

    /// For a nested simulation: whether the graph lets its systems react at a cycle's very end.
    fn reacts_at_end(&self) -> bool {
        false
    }
}

/// The step that an agent is asked to take.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) interval: Interval,
    /// Its start in seconds, if that has been worked out.
    pub(crate) start: Option<f64>,
    pub(crate) seconds: f64,
    /// The instant whose input values stand for the whole step, if they are held. A step may end past the cycle, where nothing is known yet.
    pub(crate) held_at: Option<Time>,
    pub(crate) is_fixed: bool,
}

impl Span {
    #[inline]
    pub(super) fn start_seconds(&self) -> f64 {
        self.start.unwrap_or_else(|| self.interval.start().as_secs_f64())
    }

    /// The moment that an agent reads when it asks for `time`.
    pub(crate) fn moment(&self, time: Time) -> Moment {
        match self.held_at {
            Some(held_at) => Moment::at(held_at),
            None if time >= self.interval.end() => Moment::before(self.interval.end()),
            None => Moment::at(time.max(self.interval.start())),
        }
    }
}

/// One step of an agent: an interval of time, and the courses of its [`Port`]s in it.
pub struct Step<'a> {
    pub(crate) span: Span,
    pub(crate) environment: &'a mut dyn Environment,
    /// Whether the agent may have added to a track or to its log.
    has_used_environment: bool,
    pub(crate) is_cut: bool,
    pub(crate) ends_run: bool,
    has_counted: bool,
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub(crate) fn new(span: &Span, environment: &'a mut dyn Environment) -> Self {
        Self {
            span: *span,
            environment,
            has_used_environment: false,
            is_cut: false,
            ends_run: false,
            has_counted: false,
        }
    }

    /// Whether the agent has done no more than change its outputs over the whole step.
    #[inline(always)]
    pub(crate) fn is_regular(&self) -> bool {
        !(self.is_cut || self.ends_run || self.has_used_environment)
    }
}

impl Step<'_> {
    /// The fractions of a part at which it is [traced](Self::trace).
    pub const TRACED: [f64; 8] = NODES;

    /// What readers will get at `fraction` of a part with these [samples](Self::trace_samples), to check a trace by.
    pub fn interpolate(samples: &[Value; 8], fraction: f64) -> Value {
        polynomial(samples, fraction)
    }

    /// The time to advance over.
    #[inline]
    pub fn interval(&self) -> Interval {
        self.span.interval
    }

    /// The time that the agent has reached.
    #[inline]
    pub fn start(&self) -> Time {
        self.span.interval.start()
    }

    /// The start in seconds. This is quicker than converting it.
    #[inline]
    pub fn start_seconds(&self) -> f64 {
        self.span.start_seconds()
    }

    /// The time that it must reach.
    #[inline]
    pub fn end(&self) -> Time {
        self.span.interval.end()
    }

    /// The step's length. For a fixed step it is the same every time, to the bit.
    #[inline]
    pub fn seconds(&self) -> f64 {
        self.span.seconds
    }

    /// An input's value at any `time` of the step. At the end it is the limit from the left, so a
    /// solver never sees the jump that ends its step. An agent with a fixed step, or one that [holds its inputs](super::Declare::hold_inputs), reads one value throughout.
    pub fn read<T: Data + Clone>(&mut self, port: &Port<T>, time: Time) -> Result<T, AgentError> {
        let value = self.deliver(port, time)?.value;
        Ok(value.and_then(|value| value.get()).unwrap_or_else(|| port.value.clone()))
    }

    /// Like [`read`](Self::read), but `None` unless a writer is open.
    pub fn written<T: Data>(&mut self, port: &Port<T>, time: Time) -> Result<Option<T>, AgentError> {
        let Delivery { value, written } = self.deliver(port, time)?;
        Ok(value.filter(|_| written).and_then(|value| value.get()))
    }

    /// Whether anything reads this output between settled instants. If not, tracing it does
    /// nothing, and a solver can skip its dense output.
    pub fn is_read<T>(&self, port: &Port<T>) -> bool {
        self.position(port).is_ok_and(|position| self.environment.is_read(position))
    }

    /// Gives an output's course over the next `part` of this step, as a function of the fraction
    /// of that part. Readers get it exactly if it is a polynomial of degree 7 at most.
    #[doc(alias = "dense output")]
    pub fn trace<T: Data>(
        &mut self,
        port: &Port<T>,
        part: Interval,
        course: impl FnMut(f64) -> T,
    ) -> Result<(), AgentError> {
        if self.is_read(port) { self.trace_samples(port, part, Self::TRACED.map(course)) } else { Ok(()) }
    }

    /// Like [`trace`](Self::trace), from the values at [`TRACED`](Self::TRACED): for outputs that are computed together.
    pub fn trace_samples<T: Data>(
        &mut self,
        port: &Port<T>,
        part: Interval,
        samples: [T; 8],
    ) -> Result<(), AgentError> {
        let position = self.position(port)?;
        if part.is_empty() || !self.is_read(port) {
            return Ok(());
        }
        let (step, (track, name)) = (self.span.interval, self.track(position));
        if part.start() < track.end().unwrap_or(part.start()).max(step.start()) || part.end() > step.end() {
            return Err(AgentError::new(format_args!("it traced `{name}` {part}, out of order or outside its step")));
        }
        let ty = track.latest.ty();
        if !ty.is_continuous() {
            return Err(AgentError::new(format_args!("it traced `{name}`, but a value of type {ty} has no course")));
        }
        let traced = track.trace(part, samples.iter().map(|sample| checked(sample.to_value(), &ty)));
        traced.map_err(|cause| AgentError::new(format_args!("`{name}`: {cause}")).at(part.start()))
    }

    /// Says that an output jumped, at the start of this step, to what its port holds now: its
    /// answer to an event, say. Without this, it gets there by the end of the step.
    pub fn jump<T: Data>(&mut self, port: &Port<T>) -> Result<(), AgentError> {
        let (start, (track, name)) = (self.start(), self.track(self.position(port)?));
        let value = checked(port.value.to_value(), &track.latest.ty());
        let value = value.map_err(|cause| AgentError::new(format_args!("`{name}`: {cause}")))?;
        if value != track.latest {
            track.mark(start, Mark::Jump);
            track.latest = value;
        }
        Ok(())
    }

    /// What an input does at the start of this step, unless it is smooth there. An agent that repeats it later [marks](Self::mark) that with it.
    pub fn input_mark<T>(&self, port: &Port<T>) -> Result<Option<Smoothness>, AgentError> {
        let order = self.environment.input_mark(self.position(port)?, self.start());
        Ok((order < Order::SMOOTH).then_some(Smoothness(order.0)))
    }

    /// Marks a jump or a corner of a traced output, in this step or at its end. Those that its inputs cause are marked without this.
    #[doc(alias = "discontinuity", alias = "breakpoint")]
    pub fn mark<T>(&mut self, port: &Port<T>, time: Time, mark: impl Into<Smoothness>) -> Result<(), AgentError> {
        let (step, (track, name)) = (self.span.interval, self.track(self.position(port)?));
        if !(step.start()..=step.end()).contains(&time) {
            return Err(AgentError::new(format_args!("it marked `{name}` at {time}, outside its step")));
        }
        track.mark(time, Order(mark.into().0));
        Ok(())
    }

    /// Ends this step early, at a `time` inside it, as at an internal event. The next step starts there. The call is
    /// ignored for a fixed step, and for a time outside the step.
    pub fn end_at(&mut self, time: Time) {
        if !self.span.is_fixed {
            self.cut(time);
        }
    }

    fn cut(&mut self, time: Time) {
        if self.start() < time && time < self.end() {
            (self.span.interval, self.is_cut) = (Interval::new(self.start(), time), true);
            self.span.seconds = self.span.interval.seconds();
        }
    }

    /// Says that a solver has taken a step of its own inside this one, up to `end`: for the statistics and the timeline.
    pub fn count_step(&mut self, end: Time) {
        self.has_used_environment = true;
        let log = self.environment.log();
        // The step itself counts as the first.
        log.steps += u64::from(self.has_counted);
        log.details.end_step(end);
        self.has_counted = true;
    }

    /// Asks for the run to end, as a success, once the cycle in which this step ends is committed.
    pub fn end_run(&mut self) {
        self.ends_run = true;
    }

    /// Like [`end_run`](Self::end_run), where the agent has got no further than `time`. This cuts a fixed step too.
    pub fn end_run_at(&mut self, time: Time) {
        self.cut(time.max(self.start() + Time::TICK));
        self.ends_run = true;
    }

    /// Reports a [warning](crate::Simulation::take_warnings) under the agent's name, once this cycle is committed.
    pub fn warn(&mut self, text: impl std::fmt::Display) {
        self.has_used_environment = true;
        self.environment.log().details.warnings.push(text.to_string());
    }

    fn deliver<T>(&mut self, port: &Port<T>, time: Time) -> Result<Delivery, AgentError> {
        let (position, moment) = (self.position(port)?, self.span.moment(time));
        self.environment.deliver(position, moment)
    }

    fn track(&mut self, position: usize) -> (&mut Track, &str) {
        self.has_used_environment = true;
        self.environment.track(position)
    }

    fn position<T>(&self, port: &Port<T>) -> Result<usize, AgentError> {
        let position = port.position.filter(|&position| position < self.environment.actuator_count());
        position.ok_or_else(|| AgentError::new("it used a port that it did not declare"))
    }
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("interval", &self.span.interval).finish_non_exhaustive()
    }
}
