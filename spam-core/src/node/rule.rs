//! What defines a kind of node, and what the evaluator offers it.

use std::ops::Range;

use super::channel::{Channel, Memory, Payload};
use crate::agent::Actuator;
use crate::course::{Discontinuity, MOST_PIECES, Marks, Queue, locate};
use crate::error::AgentError;
use crate::time::{Clock, Interval, Moment, Time};
use crate::value::{Type, Value};

/// A value, if the node that was asked is open.
pub(crate) type Pulled = Result<Option<Value>, AgentError>;

/// A kind of node. The defaults are those of a node that passes its first input on.
pub(crate) trait Rule {
    /// What messages call it.
    fn kind(&self) -> &'static str;

    /// Its setting, for drawings.
    fn label(&self) -> String {
        String::new()
    }

    /// The field of a scene that names input number `index`.
    fn input_field(&self, _index: usize) -> String {
        "input".into()
    }

    /// What it emits for these inputs, or why they do not fit. A [parameter's error](AgentError::parameter) names the field.
    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        Ok(typing.first())
    }

    /// Whether it has a value at a settled instant, given that its inputs have. If not, it acts on intervals only.
    fn is_instantaneous(&self, _payload: Payload) -> bool {
        true
    }

    /// Whether it may cut tokens elsewhere than at the edges of cycles and of its windows.
    fn cuts_tokens(&self, _clock: &Clock) -> bool {
        false
    }

    /// Whether values decide where its tokens start and end.
    fn is_dynamic(&self) -> bool {
        false
    }

    /// Emits the intervals of its tokens in this cycle.
    fn fire(&self, firing: &mut Firing<'_, '_>) -> Result<(), AgentError> {
        for interval in firing.input(0).intervals() {
            self.clip(interval, &|index| firing.input(index))
                .into_iter()
                .for_each(|interval| firing.out.emit(interval));
        }
        Ok(())
    }

    /// What is left of one token's interval.
    fn clip<'a>(&self, interval: Interval, _input: &dyn Fn(usize) -> &'a Channel) -> Option<Interval> {
        Some(interval)
    }

    /// Adds the marks of its course, besides the edges of its tokens.
    fn mark(&self, firing: &mut Firing<'_, '_>) {
        firing.pass_marks(0..firing.input_count);
    }

    /// Its value at a moment at which it is open.
    fn value(&self, at: &At<'_>, operands: &mut dyn Operands) -> Pulled {
        operands.input(0, at.moment)
    }

    /// Whether it is open at a settled instant inside its windows.
    fn is_open(&self, settled: &Settled<'_>) -> bool {
        settled.inputs().all(|input| input.value.is_some())
    }

    /// Its discontinuity up to a settled instant at which it has this `value`, apart from the edges of its windows.
    fn discontinuity(&self, settled: &Settled<'_>, _value: Option<&Value>) -> Discontinuity {
        settled.inputs().map(|input| input.discontinuity).fold(Discontinuity::default(), Discontinuity::and)
    }
}

/// One input, as the compiler knows it.
pub(crate) struct Inlet<'a> {
    pub(crate) name: &'a str,
    pub(crate) ty: &'a Type,
    pub(crate) payload: Payload,
}

impl Inlet<'_> {
    pub(crate) fn describe(&self) -> String {
        if self.payload == Payload::Events {
            format!("events of type {}", self.ty)
        } else {
            format!("type {}", self.ty)
        }
    }
}

/// A node that is being typed.
pub(crate) struct Typing<'a> {
    pub(crate) inputs: &'a [Inlet<'a>],
    pub(crate) actuator: Option<&'a Actuator>,
}

impl Typing<'_> {
    pub(super) fn first(&self) -> (Type, Payload) {
        (self.inputs[0].ty.clone(), self.inputs[0].payload)
    }

    pub(super) fn count(&self, payload: Payload) -> usize {
        self.inputs.iter().filter(|input| input.payload == payload).count()
    }

    /// Events if any input carries them, and else a course if any is one.
    pub(super) fn widest(&self) -> Payload {
        [Payload::Events, Payload::Course].into_iter().find(|&payload| self.count(payload) > 0).unwrap_or(Payload::Held)
    }

    pub(super) fn require_intervals(&self) -> Result<(), AgentError> {
        match self.widest() {
            Payload::Events => Err(AgentError::new("it needs intervals, but its input carries events")),
            _ => Ok(()),
        }
    }

    pub(super) fn actuator(&self) -> &Actuator {
        self.actuator.expect("a node that is typed has found its actuator")
    }
}

/// Where a node gets values.
pub(crate) trait Operands {
    fn input(&mut self, index: usize, moment: Moment) -> Pulled;
    /// The actuator that the node names.
    fn actuator(&mut self, moment: Moment) -> Result<Value, AgentError>;
    /// Working space. It is a stack, since computing one node may mean computing others.
    fn stack(&mut self) -> &mut Vec<Value>;
}

/// One node at one moment.
pub(crate) struct At<'a> {
    pub(crate) moment: Moment,
    /// What a transformer sees as `t` and `dt`.
    pub(crate) time: Time,
    pub(crate) length: Time,
    pub(crate) input_count: usize,
    pub(crate) ty: &'a Type,
    pub(crate) memory: &'a Memory,
    pub(crate) clock: &'a Clock,
    /// From this time on, the node reads its actuator directly, and not its recorded history.
    pub(crate) recorded_until: Time,
}

/// One node in one cycle.
pub(crate) struct Firing<'a, 'c> {
    pub(crate) cycle: Interval,
    /// The part of the cycle that marks are wanted for.
    pub(crate) part: Interval,
    pub(crate) clock: &'a Clock,
    pub(crate) input_count: usize,
    pub(crate) channels: &'a dyn Fn(usize) -> &'c Channel,
    /// Its actuator's marks and events in this cycle, if the node may see them.
    pub(crate) actuator_marks: Option<&'c Marks>,
    pub(crate) actuator_events: Option<&'c Queue>,
    pub(crate) operands: &'a mut dyn Operands,
    pub(crate) memory: &'a mut Memory,
    pub(crate) out: &'a mut Channel,
}

impl<'c> Firing<'_, 'c> {
    pub(super) fn input(&self, index: usize) -> &'c Channel {
        (self.channels)(index)
    }

    pub(super) fn pass_marks(&mut self, inputs: Range<usize>) {
        for index in inputs {
            self.out.marks.gather(self.input(index).marks.within(self.part));
        }
    }

    /// Cuts the first input's tokens into pieces. `end_of` gives each piece's end from its start.
    pub(super) fn split(
        &mut self,
        mut end_of: impl FnMut(&mut Self, Time) -> Result<Time, AgentError>,
    ) -> Result<(), AgentError> {
        for interval in self.input(0).intervals() {
            let mut start = interval.start();
            while start < interval.end() {
                if self.out.tokens.len() == MOST_PIECES {
                    return Err(AgentError::new(format_args!("it cuts one cycle into more than {MOST_PIECES} pieces"))
                        .at(start));
                }
                let end = end_of(self, start)?.min(interval.end());
                self.out.emit(Interval::new(start, end));
                start = end;
            }
        }
        Ok(())
    }

    /// Calls `each` for every run of one value that input number `index` has within `whole`.
    pub(super) fn runs(
        &mut self,
        index: usize,
        whole: Interval,
        mut each: impl FnMut(&mut Channel, Interval, &Value),
    ) -> Result<(), AgentError> {
        let (channel, mut count) = (self.input(index), 0);
        let Self { operands, out, part: sub_cycle, .. } = self;
        let from = channel.tokens.partition_point(|token| token.interval.end() <= whole.start());
        let open = channel.tokens[from..].iter().map_while(|token| token.interval.clip(whole));
        for part in open.flat_map(|interval| channel.marks.smooth_parts(interval)) {
            let mut run: Option<(Time, Value)> = None;
            // Only a sub-cycle has its marks, so it is probed on its own. What lies round it may have changed any number of times.
            let [start, end] = [sub_cycle.start(), sub_cycle.end()].map(|edge| edge.clamp(part.start(), part.end()));
            let pieces =
                [(part.start(), start), (start, end), (end, part.end())].map(|(start, end)| Interval::new(start, end));
            for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
                locate(
                    piece,
                    &mut |time| operands.input(index, Moment::at(time)),
                    &mut |time, value: &Option<Value>| {
                        if run.as_ref().map(|(_, last)| last) != value.as_ref() {
                            run.iter().for_each(|(start, value)| each(out, Interval::new(*start, time), value));
                            (run, count) = (value.clone().map(|value| (time, value)), count + 1);
                        }
                        let excess = || AgentError::new("its input changes too often in one cycle").at(time);
                        if count < MOST_PIECES / 16 { Ok(()) } else { Err(excess()) }
                    },
                )?;
            }
            run.iter().for_each(|(start, value)| each(out, Interval::new(*start, part.end()), value));
        }
        Ok(())
    }
}

/// What a node has at the settled instant.
#[derive(Clone, Default)]
pub(crate) struct Instant {
    pub(crate) value: Option<Value>,
    pub(crate) discontinuity: Discontinuity,
}

impl Instant {
    pub(super) fn is_true(&self) -> bool {
        self.value == Some(Value::Flag(true))
    }
}

/// One node at the settled instant.
pub(crate) struct Settled<'a> {
    /// The cycle that has ended. It is empty if the instant is settled again.
    pub(crate) cycle: Interval,
    pub(crate) clock: &'a Clock,
    pub(crate) input_count: usize,
    pub(crate) input: &'a dyn Fn(usize) -> &'a Instant,
    /// The discontinuity of its actuator, as the node reads it.
    pub(crate) actuator: Discontinuity,
    pub(crate) channel: &'a Channel,
    pub(crate) memory: &'a Memory,
}

impl Settled<'_> {
    pub(super) fn inputs(&self) -> impl Iterator<Item = &Instant> {
        (0..self.input_count).map(|index| (self.input)(index))
    }

    /// For a node whose tokens depend on values: the marks that it has made, and whether it opens or closes now.
    pub(super) fn own_discontinuity(&self, value: Option<&Value>) -> Discontinuity {
        let now = self.cycle.end();
        let was_open = self.channel.token_at(Moment::before(now)).is_some();
        match self.cycle.is_empty() {
            true => self.inputs().map(|input| input.discontinuity).fold(Discontinuity::default(), Discontinuity::and),
            false => Discontinuity::of(self.channel.marks.after(self.cycle.start()), now)
                .and(Discontinuity::jump_if(was_open != value.is_some())),
        }
    }
}
