//! Firing a feedback loop of nodes, token by token (the paper's Figure 2).

use std::collections::VecDeque;

use crate::error::{AgentError, Error};
use crate::execute::context::Context;
use crate::execute::state::{Signals, State};
use crate::node::{At, Channel, Memory, Op, Operands, Pulled, Token, next_shared};
use crate::plan::{Feedback, NodeId};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

/// The pending tokens of each member of a feedback. Kept between cycles only to reuse the buffers.
#[derive(Default)]
pub(super) struct Queues {
    waiting: Vec<Waiting>,
    values: Vec<Value>,
}

#[derive(Default)]
struct Waiting {
    /// For each input, the tokens that were not consumed yet, in order of their start.
    inputs: Vec<VecDeque<Token>>,
    /// The next piece of a paced member.
    piece: Option<Interval>,
}

pub(super) fn fire(state: &mut State, cx: &Context<'_>, feedback: &Feedback, queues: &mut Queues) -> Result<(), Error> {
    if queues.waiting.len() < feedback.members.len() {
        queues.waiting.resize_with(feedback.members.len(), Waiting::default);
    }
    let (waiting, values) = (&mut queues.waiting[..feedback.members.len()], &mut queues.values);
    let mut circle =
        FeedbackRun { cx, feedback, signals: &mut state.signals, waiting, values, stack: &mut state.scratch.values };
    circle.seed();
    circle.pass_on()?;
    while let Some(earliest) = circle.waiting.iter().filter_map(|member| member.piece).map(Interval::start).min() {
        circle.fire_paced(earliest)?;
        circle.pass_on()?;
    }
    circle.finish();
    Ok(())
}

/// The values of the tokens that a member has consumed.
struct Consumed<'a> {
    values: &'a [Value],
    stack: &'a mut Vec<Value>,
}

impl Operands for Consumed<'_> {
    fn input(&mut self, index: usize, _: Moment) -> Pulled {
        Ok(self.values.get(index).cloned())
    }

    fn actuator(&mut self, _: Moment) -> Result<Value, AgentError> {
        unreachable!("no member of a feedback reads an actuator")
    }

    fn stack(&mut self) -> &mut Vec<Value> {
        self.stack
    }
}

fn channels<'a>(signals: &'a Signals, nodes: &'a [NodeId]) -> impl Iterator<Item = &'a Channel> + Clone {
    nodes.iter().map(|&node| signals.channel(node))
}

struct FeedbackRun<'a> {
    cx: &'a Context<'a>,
    feedback: &'a Feedback,
    signals: &'a mut Signals,
    waiting: &'a mut [Waiting],
    values: &'a mut Vec<Value>,
    stack: &'a mut Vec<Value>,
}

impl FeedbackRun<'_> {
    fn seed(&mut self) {
        self.feedback.members.iter().for_each(|member| self.signals.nodes[member.node].channel.clear());
        for (member, waiting) in self.feedback.members.iter().zip(&mut *self.waiting) {
            let inputs = &self.cx.plan.nodes[member.node].inputs;
            waiting.inputs.resize_with(inputs.len().max(waiting.inputs.len()), VecDeque::new);
            waiting.inputs.iter_mut().for_each(VecDeque::clear);
            waiting.piece = None;
            if member.pace.is_empty() {
                waiting
                    .inputs
                    .iter_mut()
                    .zip(inputs)
                    .for_each(|(queue, &input)| queue.extend(self.signals.channel(input).tokens.iter().cloned()));
            } else {
                waiting.piece = next_shared(channels(self.signals, &member.pace), self.cx.interval.start());
            }
        }
    }

    /// Moves tokens on until each has reached a paced member.
    fn pass_on(&mut self) -> Result<(), Error> {
        for (place, member) in self.feedback.members.iter().enumerate().filter(|(_, member)| member.pace.is_empty()) {
            let node = &self.cx.plan.nodes[member.node];
            let count = node.inputs.len();
            match *node.op {
                Op::Or => {
                    while let Some(token) = self.waiting[place].inputs.iter_mut().find_map(VecDeque::pop_front) {
                        self.emit(place, token);
                    }
                }
                Op::Transform(_) => {
                    while self.waiting[place].inputs[..count].iter().all(|queue| !queue.is_empty()) {
                        self.values.clear();
                        let mut latest = Interval::new(Time::EARLIEST, Time::EARLIEST);
                        for token in self.waiting[place].inputs.iter_mut().filter_map(VecDeque::pop_front) {
                            latest = latest.max(token.interval);
                            self.values.extend(token.value);
                        }
                        self.apply(place, latest)?;
                    }
                }
                _ => {
                    while let Some(token) = self.waiting[place].inputs[0].pop_front() {
                        let clipped =
                            node.rule().clip(token.interval, &|index| self.signals.channel(node.inputs[index]));
                        if let Some(interval) = clipped {
                            self.emit(place, Token { interval, ..token });
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Fires the first member that has all its inputs for a piece which starts at `start`. If none has, the loop is
    /// deadlocked there, and those pieces are skipped.
    fn fire_paced(&mut self, start: Time) -> Result<(), Error> {
        let due = |waiting: &Waiting| waiting.piece.filter(|piece| piece.start() == start);
        let is_ready = |&place: &usize| {
            let (member, waiting) = (&self.feedback.members[place], &self.waiting[place]);
            let has_token = |(input, queue): (&NodeId, &VecDeque<Token>)| {
                member.pace.contains(input) || queue.front().is_some_and(|token| token.interval.start() <= start)
            };
            due(waiting).is_some() && self.cx.plan.nodes[member.node].inputs.iter().zip(&waiting.inputs).all(has_token)
        };
        let ready = (0..self.waiting.len()).find(is_ready);
        for place in ready.map_or(0..self.waiting.len(), |place| place..place + 1) {
            let (member, Some(piece)) = (&self.feedback.members[place], due(&self.waiting[place])) else { continue };
            self.waiting[place].piece = next_shared(channels(self.signals, &member.pace), piece.end());
            if ready.is_some() {
                self.consume(place, start);
                self.apply(place, piece)?;
            }
        }
        Ok(())
    }

    /// Gathers a paced member's inputs. Of the tokens that have started, it takes the latest and drops the rest.
    fn consume(&mut self, place: usize, start: Time) {
        let member = &self.feedback.members[place];
        self.values.clear();
        for (input, queue) in self.cx.plan.nodes[member.node].inputs.iter().zip(&mut self.waiting[place].inputs) {
            let token = match member.pace.contains(input) {
                true => self.signals.channel(*input).token_at(Moment::at(start)).cloned(),
                false => queue.drain(..queue.partition_point(|token| token.interval.start() <= start)).next_back(),
            };
            self.values.extend(token.and_then(|token| token.value));
        }
    }

    fn apply(&mut self, place: usize, interval: Interval) -> Result<(), Error> {
        let node = &self.cx.plan.nodes[self.feedback.members[place].node];
        let (time, length, clock) = (interval.start(), interval.end() - interval.start(), &self.cx.plan.clock);
        let (moment, input_count, memory) = (Moment::at(time), node.inputs.len(), &Memory::Nothing);
        let at = At { moment, time, length, input_count, ty: &node.ty, memory, clock, recorded_until: Time::FOREVER };
        let value = node.rule().value(&at, &mut Consumed { values: self.values, stack: self.stack });
        self.emit(place, Token { interval, value: value.map_err(|cause| node.blame(cause, time))? });
        Ok(())
    }

    fn emit(&mut self, place: usize, token: Token) {
        let (member, start) = (&self.feedback.members[place], token.interval.start());
        for &(consumer, input) in &member.consumers {
            let queue = &mut self.waiting[consumer].inputs[input];
            queue.insert(queue.partition_point(|queued| queued.interval.start() <= start), token.clone());
        }
        let tokens = &mut self.signals.nodes[member.node].channel.tokens;
        tokens.insert(tokens.partition_point(|emitted| emitted.interval.start() <= start), token);
    }

    /// Inside the feedback, tokens may overlap. For nodes outside, each is cut to end where the next starts.
    fn finish(&mut self) {
        for member in &self.feedback.members {
            let channel = &mut self.signals.nodes[member.node].channel;
            let mut next = Time::FOREVER;
            for Token { interval, .. } in channel.tokens.iter_mut().rev() {
                *interval = Interval::new(interval.start(), interval.end().min(next));
                next = interval.start();
            }
            channel.tokens.retain(|token| !token.interval.is_empty());
            channel.mark_edges(self.cx.interval, false);
            channel.marks.normalise(self.cx.sub_cycle);
        }
    }
}
