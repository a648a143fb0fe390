//! What an agent sees while it advances.

use std::fmt;

use super::{Notes, Port};
use crate::course::{Mark, NODES, Track, polynomial};
use crate::error::AgentError;
use crate::storage::Sparse;
use crate::time::{Interval, Moment, Time};
use crate::value::{Data, Value, sound};

/// What a steward hands to its own agent.
pub(crate) struct Delivery {
    /// None for a state that nobody writes.
    pub(crate) value: Option<Value>,
    pub(crate) written: bool,
}

/// The graph around an advancing agent. Actuators go by their index in the graph.
pub(crate) trait Surroundings {
    fn deliver(&mut self, index: usize, moment: Moment) -> Result<Delivery, AgentError>;
    fn is_read(&self, index: usize) -> bool;
    fn name(&self, index: usize) -> &str;
}

/// A step, in ticks and in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) interval: Interval,
    /// If it has been worked out.
    pub(crate) start: Option<f64>,
    pub(crate) seconds: f64,
}

/// One step of an agent: an interval of time, and the courses of its [`Port`]s in it.
pub struct Step<'a> {
    pub(crate) interval: Interval,
    /// If it has been worked out.
    start_seconds: Option<f64>,
    seconds: f64,
    /// A fixed step may end past the cycle, where nothing is known yet.
    holds_inputs: bool,
    surroundings: &'a mut dyn Surroundings,
    /// The index of the agent's first actuator.
    first: usize,
    tracks: &'a mut [Track],
    notes: &'a mut Sparse<Notes>,
    /// Whether the agent may have added to a track.
    pub(crate) has_drawn: bool,
    pub(crate) is_cut: bool,
    pub(crate) ends_run: bool,
    /// How many steps the agent's solver has taken in it.
    pub(crate) count: u64,
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub(crate) fn new(
        &Span { interval, start: start_seconds, seconds }: &Span,
        holds_inputs: bool,
        (surroundings, first): (&'a mut dyn Surroundings, usize),
        tracks: &'a mut [Track],
        notes: &'a mut Sparse<Notes>,
    ) -> Self {
        let (has_drawn, is_cut, ends_run, count) = Default::default();
        Self {
            interval,
            start_seconds,
            seconds,
            holds_inputs,
            surroundings,
            first,
            tracks,
            notes,
            has_drawn,
            is_cut,
            ends_run,
            count,
        }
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
        self.interval
    }

    /// The time that the agent has reached.
    #[inline]
    pub fn start(&self) -> Time {
        self.interval.start()
    }

    /// That in seconds. This is quicker than converting it.
    #[inline]
    pub fn start_seconds(&self) -> f64 {
        self.start_seconds.unwrap_or_else(|| self.start().as_secs_f64())
    }

    /// The time that it must reach.
    #[inline]
    pub fn end(&self) -> Time {
        self.interval.end()
    }

    /// The step's length. For a fixed step it is the same every time, to the bit.
    #[inline]
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// An input's value at any `time` of the step. At the end it is the limit from the left, so a
    /// solver never sees the jump that ends its step. A fixed step reads its start throughout.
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
        self.position(port).is_ok_and(|position| self.surroundings.is_read(self.first + position))
    }

    /// Gives an output's course over the next `part` of this step, as a function of the fraction
    /// of that part. Readers get it exactly if it is a polynomial of degree 7 at most.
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
        let (step, (track, name)) = (self.interval, self.draw(position));
        if part.start() < track.end().unwrap_or(part.start()).max(step.start()) || part.end() > step.end() {
            return Err(AgentError::new(format_args!("it traced `{name}` {part}, out of order or outside its step")));
        }
        let ty = track.latest.ty();
        if !ty.is_continuous() {
            return Err(AgentError::new(format_args!("it traced `{name}`, but a value of type {ty} has no course")));
        }
        let traced = track.trace(part, samples.iter().map(|sample| sound(sample.to_value(), &ty)));
        traced.map_err(|cause| AgentError::new(format_args!("`{name}`: {cause}")).at(part.start()))
    }

    /// Says that an output jumped, at the start of this step, to what its port holds now: its
    /// answer to an event, say. Without this, it gets there by the end of the step.
    pub fn jump<T: Data>(&mut self, port: &Port<T>) -> Result<(), AgentError> {
        let (start, (track, name)) = (self.start(), self.draw(self.position(port)?));
        let value = sound(port.value.to_value(), &track.latest.ty());
        let value = value.map_err(|cause| AgentError::new(format_args!("`{name}`: {cause}")))?;
        if value != track.latest {
            track.marks.insert(start, Mark::Jump);
            track.latest = value;
        }
        Ok(())
    }

    /// Marks a jump or a corner of a traced output, in this step or at its end. Those that its inputs cause are marked without this.
    pub fn mark<T>(&mut self, port: &Port<T>, time: Time, mark: Mark) -> Result<(), AgentError> {
        let (step, (track, name)) = (self.interval, self.draw(self.position(port)?));
        if !(step.start()..=step.end()).contains(&time) {
            return Err(AgentError::new(format_args!("it marked `{name}` at {time}, outside its step")));
        }
        track.marks.insert(time, mark);
        Ok(())
    }

    /// Ends this step early, at a `time` inside it, for something that the agent alone knows of.
    /// The next step starts there. A fixed step is never cut, and other times are passed over.
    pub fn end_at(&mut self, time: Time) {
        if !self.holds_inputs && self.start() < time && time < self.end() {
            (self.interval, self.is_cut) = (Interval::new(self.start(), time), true);
            self.seconds = self.interval.seconds();
        }
    }

    /// Says that a solver has taken a step of its own inside this one, up to `end`: for the statistics and the timeline.
    pub fn count_step(&mut self, end: Time) {
        self.count += 1;
        self.notes.end_step(end);
    }

    /// Asks for the run to end, as a success, once the cycle in which this step ends is committed.
    pub fn end_run(&mut self) {
        self.ends_run = true;
    }

    /// Like [`end_run`](Self::end_run), where the agent has got no further than `time`. This cuts a fixed step too.
    pub fn end_run_at(&mut self, time: Time) {
        let holds_inputs = std::mem::take(&mut self.holds_inputs);
        self.end_at(time.max(self.start() + Time::TICK));
        (self.holds_inputs, self.ends_run) = (holds_inputs, true);
    }

    /// Has a [warning](crate::Simulation::take_warnings) given under the agent's name, once this cycle is committed.
    pub fn warn(&mut self, text: impl std::fmt::Display) {
        self.notes.warnings.push(text.to_string());
    }

    fn deliver<T>(&mut self, port: &Port<T>, time: Time) -> Result<Delivery, AgentError> {
        let moment = match time {
            _ if self.holds_inputs => Moment::at(self.start()),
            time if time >= self.end() => Moment::before(self.end()),
            time => Moment::at(time.max(self.start())),
        };
        self.surroundings.deliver(self.first + self.position(port)?, moment)
    }

    /// A track to add to, and its actuator's name.
    fn draw(&mut self, position: usize) -> (&mut Track, &str) {
        self.has_drawn = true;
        (&mut self.tracks[position], self.surroundings.name(self.first + position))
    }

    fn position<T>(&self, port: &Port<T>) -> Result<usize, AgentError> {
        let position = port.position.filter(|&position| position < self.tracks.len());
        position.ok_or_else(|| AgentError::new("it used a port that it did not declare"))
    }
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("interval", &self.interval).finish_non_exhaustive()
    }
}
