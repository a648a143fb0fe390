//! Firing a node: all its tokens for the cycle, from all those of its inputs.

use crate::course::Event;
use crate::error::{AgentError, Error};
use crate::execute::context::Context;
use crate::execute::state::{NodeOperands, Reader, State};
use crate::node::{At, Channel, Firing, Memory, Operands, Payload, Pulled};
use crate::plan::NodeId;
use crate::program::ReadMode;
use crate::time::{Interval, Moment};
use crate::value::Value;

pub(super) fn fire(state: &mut State, cx: &Context<'_>, id: NodeId) -> Result<(), Error> {
    let (node, own) = (&cx.plan.nodes[id], &mut *state.signals.nodes[id]);
    own.channel.clear();
    if !node.windows.meet(cx.interval) {
        return Ok(());
    }
    let (mut channel, mut memory) = (std::mem::take(&mut own.channel), std::mem::take(&mut own.memory));
    let outcome = emit(&mut state.reader(cx), id, &mut channel, &mut memory);
    let own = &mut *state.signals.nodes[id];
    (own.channel, own.memory) = (channel, memory);
    outcome.map_err(|cause| node.blame(cause, cx.interval.start()))
}

fn emit(reader: &mut Reader<'_>, id: NodeId, out: &mut Channel, memory: &mut Memory) -> Result<(), AgentError> {
    let (cx, signals, node) = (reader.cx, reader.signals, &reader.cx.plan.nodes[id]);
    let is_current = match cx.schedule.read_modes[id] {
        ReadMode::Direct => node.waits(&cx.plan.clock),
        ReadMode::Guessed => !cx.steps_with_sub_cycles(node.read()),
        _ => false,
    };
    let cache = node.source().filter(|_| is_current).and_then(|read| signals.caches[read].course.get());
    let mut operands = Sampling(NodeOperands { reader, id });
    let mut firing = Firing {
        cycle: cx.interval,
        part: cx.sub_cycle,
        clock: &cx.plan.clock,
        input_count: node.inputs.len(),
        channels: &|index| signals.channel(node.inputs[index]),
        actuator_marks: cache.map(|cache| &cache.marks),
        actuator_events: cache.map(|cache| &cache.events),
        operands: &mut operands,
        memory,
        out,
    };
    node.rule().fire(&mut firing)?;
    match node.payload {
        Payload::Events if node.recall().is_some() => return Ok(()),
        Payload::Events => return pass_events(operands.0, out, memory),
        Payload::Course => node.rule().mark(&mut firing),
        Payload::Held => {
            for token in &mut out.tokens {
                let at = operands.0.reader.at(id, Moment::at(token.interval.start()), token.interval, memory);
                token.value = node.rule().value(&at, &mut operands).map_err(|cause| cause.at(at.time))?;
            }
        }
    }
    out.mark_edges(cx.interval, false);
    out.marks.normalise(cx.sub_cycle);
    Ok(())
}

/// Passes on each event that comes while the node is open.
fn pass_events(mut operands: NodeOperands<'_, '_>, out: &mut Channel, memory: &Memory) -> Result<(), AgentError> {
    let (cx, signals, id) = (operands.reader.cx, operands.reader.signals, operands.id);
    let node = &cx.plan.nodes[id];
    let inputs = node.inputs.iter().enumerate().map(|(index, &input)| (Some(index), &signals.channel(input).events));
    for (carrier, events) in inputs.chain(node.source().map(|read| (None, &signals.caches[read].course.events))) {
        // Such a link has passed on the events of the last cycle's end already. They come first at that instant.
        let mut passed = match node.source().filter(|_| carrier.is_none() && node.starts_event_link) {
            Some(read) => signals.stewards[read].extra.waiting_events.iter().len(),
            None => 0,
        };
        for event in events.iter() {
            if passed > 0 && event.time == cx.interval.start() {
                passed -= 1;
                continue;
            }
            // A late event passes at the start of the cycle, and keeps its timestamp.
            let moment = Moment::at(event.time.max(cx.interval.start()));
            if out.token_at(moment).is_some() {
                let at = At { time: event.time, ..operands.reader.at(id, moment, Interval::default(), memory) };
                let value = node.rule().value(&at, &mut Carrying { operands: &mut operands, carrier, event })?;
                if let Some(value) = value {
                    out.events.insert(Event { time: event.time, value });
                }
            }
        }
    }
    Ok(())
}

/// The operands of a node that fires. At the cycle's start, its actuator has the committed value.
struct Sampling<'r, 'a>(NodeOperands<'r, 'a>);

impl Operands for Sampling<'_, '_> {
    fn input(&mut self, index: usize, moment: Moment) -> Pulled {
        self.0.input(index, moment)
    }

    fn actuator(&mut self, moment: Moment) -> Result<Value, AgentError> {
        let Reader { cx, signals, .. } = self.0.reader;
        match moment.time() == cx.interval.start() {
            true => signals.committed(cx, cx.plan.nodes[self.0.id].read()).map_err(Error::passed_on),
            false => self.0.actuator(moment),
        }
    }

    fn stack(&mut self) -> &mut Vec<Value> {
        self.0.stack()
    }
}

/// The operands of a node at an event. The event's value replaces the `carrier` input, or with no carrier the actuator.
struct Carrying<'e, 'r, 'a> {
    operands: &'e mut NodeOperands<'r, 'a>,
    carrier: Option<usize>,
    event: &'e Event,
}

impl Operands for Carrying<'_, '_, '_> {
    fn input(&mut self, index: usize, moment: Moment) -> Pulled {
        if self.carrier == Some(index) {
            Ok(Some(self.event.value.clone()))
        } else {
            self.operands.input(index, moment)
        }
    }

    fn actuator(&mut self, _: Moment) -> Result<Value, AgentError> {
        Ok(self.event.value.clone())
    }

    fn stack(&mut self) -> &mut Vec<Value> {
        self.operands.stack()
    }
}
