//! Firing a node: all its tokens for the cycle, from all those of its inputs.

use super::board::{Channel, Memory, Token};
use super::read::Reader;
use super::{Context, Evaluator};
use crate::course::{Event, Order, PIECES};
use crate::error::{AgentError, Error};
use crate::graph::{Op, Read};
use crate::plan::{Flow, NodeId, NodePlan, Schedule, Tap};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

impl Evaluator {
    pub(super) fn fire(&mut self, cx: &Context<'_>, schedule: &Schedule, id: NodeId) -> Result<(), Error> {
        let node = &cx.plan.nodes[id];
        if let Some(group) = node.feedback {
            return self.fire_feedback(cx, &cx.plan.feedbacks[group]);
        }
        let mut out = std::mem::take(&mut self.board.channels[id]);
        out.clear();
        if node.windows.meet(cx.interval) {
            let recalls = matches!(node.op, Op::Recall { .. });
            let mut memory = if recalls { Memory::Nothing } else { self.board.memories[id].clone() };
            let mut firing = Firing { reader: self.reader(cx, schedule), id, node, out: &mut out };
            firing.tokens(&mut memory)?;
            if recalls {
                firing.reader.recall_happenings(id, firing.out);
                out.marks.tidy(cx.part);
            } else {
                if node.flow == Flow::Events {
                    firing.events()?
                } else {
                    firing.marks()
                }
                self.board.memories[id] = memory;
            }
        }
        self.board.channels[id] = out;
        Ok(())
    }
}

struct Firing<'a> {
    reader: Reader<'a>,
    id: NodeId,
    node: &'a NodePlan,
    out: &'a mut Channel,
}

impl Firing<'_> {
    fn tokens(&mut self, memory: &mut Memory) -> Result<(), Error> {
        let (cycle, channels, node) = (self.reader.cx.interval, &self.reader.board.channels, self.node);
        let input = || channels[node.inputs[0]].tokens.iter();
        match &node.op {
            Op::Starter => self.emit(cycle, Some(Value::Flag(true))),
            Op::Split(step) => {
                let grid = self.reader.cx.plan.clock.grid(*step);
                input().try_for_each(|token| self.split(token, |_, start| Ok(grid.cell(start).end())))?;
            }
            Op::SplitBy => {
                input().try_for_each(|token| self.split(token, |this, start| this.piece_end(memory, start)))?
            }
            Op::Gate(_) | Op::LastOf => self.out.tokens.extend(input().filter_map(|token| gate(channels, node, token))),
            Op::Source(Read::Start) if node.flow == Flow::Held => {
                for &Token { interval, .. } in input() {
                    let value = self.sample(interval.start())?;
                    self.emit(interval, Some(value));
                }
            }
            Op::Source(_) => input().for_each(|token| self.emit(token.interval, None)),
            Op::Constant(value) => input().for_each(|token| self.emit(token.interval, Some(value.clone()))),
            Op::Transform(transformer) => {
                let mut time = cycle.start();
                while let Some(piece) = next_shared(channels, &node.inputs, time) {
                    let (start, length) = (Moment::at(piece.start()), piece.end() - piece.start());
                    let held = (node.flow == Flow::Held)
                        .then(|| self.reader.transform(self.id, &**transformer, start, length, None));
                    self.emit(piece, held.transpose()?.flatten());
                    time = piece.end();
                }
            }
            Op::Or => {
                let mut time = cycle.start();
                while let Some((piece, token)) = next_uppermost(channels, &node.inputs, time) {
                    self.emit(piece, token.value.clone());
                    time = piece.end();
                }
            }
            Op::Recall { .. } => self.emit(cycle, None),
            Op::While | Op::Steps | Op::Since => self.reader.fire_dynamic(self.id, memory, self.out)?,
            Op::Sink => {}
        }
        Ok(())
    }

    fn emit(&mut self, interval: Interval, value: Option<Value>) {
        self.out.tokens.push(Token { interval, value });
    }

    /// The node's actuator at one instant. At the cycle's start, that is the committed value.
    fn sample(&mut self, time: Time) -> Result<Value, Error> {
        match self.node.actuator {
            Some(read) if time == self.reader.cx.interval.start() => self.reader.board.committed(self.reader.cx, read),
            _ => self.reader.tap(self.id, Moment::at(time)),
        }
    }

    fn split(
        &mut self,
        token: &Token,
        mut end_of: impl FnMut(&mut Self, Time) -> Result<Time, Error>,
    ) -> Result<(), Error> {
        let mut start = token.interval.start();
        while start < token.interval.end() {
            if self.out.tokens.len() == PIECES {
                return Err(self.fail(format_args!("it cuts one cycle into more than {PIECES} pieces"), start));
            }
            let end = end_of(self, start)?.min(token.interval.end());
            self.emit(Interval::new(start, end), token.value.clone());
            start = end;
        }
        Ok(())
    }

    /// A piece that the cycle's edge has cut goes on to its own end, so that the edge shifts nothing.
    fn piece_end(&mut self, memory: &mut Memory, start: Time) -> Result<Time, Error> {
        if let Memory::PieceEnd(end) = *memory
            && end > start
        {
            return Ok(end);
        }
        let seconds = self.sample(start)?.get().unwrap_or(f64::NAN);
        let length = Time::from_secs_f64(seconds).ok().filter(|&length| length > Time::ZERO);
        let end =
            start + length.ok_or_else(|| self.fail(format_args!("a piece cannot be {seconds:?} s long"), start))?;
        *memory = Memory::PieceEnd(end);
        Ok(end)
    }

    fn marks(&mut self) {
        let (cx, board, node) = (self.reader.cx, self.reader.board, self.node);
        match node.tap() {
            _ if node.flow == Flow::Held || matches!(node.op, Op::Since) => {}
            Some(read) if matches!(node.op, Op::Source(_)) => {
                // What steps with the sub-cycles jumps at each of them, which says nothing.
                let is_marked = match self.reader.schedule.taps[self.id] {
                    Tap::Guessed => !(cx.is_solving && cx.plan.steps_with_cycle(read)),
                    tap => tap == Tap::Direct,
                };
                self.out.marks.gather(board.caches[read].marks.within(cx.part).filter(|_| is_marked));
            }
            _ => {
                let valued = if matches!(node.op, Op::While) { &node.inputs[..1] } else { &node.inputs[..] };
                self.out.marks.gather(valued.iter().flat_map(|&input| board.channels[input].marks.within(cx.part)));
            }
        }
        mark_edges(self.out, matches!(&node.op, Op::Transform(transformer) if transformer.reads_length()), cx);
    }

    fn events(&mut self) -> Result<(), Error> {
        let (cx, board, node) = (self.reader.cx, self.reader.board, self.node);
        let carriers = node.inputs.iter().filter(|&&input| cx.plan.nodes[input].flow == Flow::Events);
        let carried = carriers.map(|&input| (input, &board.channels[input].events));
        for (carrier, queue) in carried.chain(node.tap().map(|read| (self.id, &board.caches[read].events))) {
            for event in queue.iter() {
                // One that was sent late passes at the start of the cycle, with its timestamp.
                let moment = Moment::at(event.time.max(cx.interval.start()));
                let value = match &node.op {
                    _ if self.out.token_at(moment).is_none() => None,
                    Op::Constant(value) => Some(value.clone()),
                    Op::Transform(f) => {
                        self.reader.transform(self.id, &**f, moment, Time::ZERO, Some((carrier, event)))?
                    }
                    _ => Some(event.value.clone()),
                };
                if let Some(value) = value {
                    self.out.events.insert(Event { time: event.time, value });
                }
            }
        }
        Ok(())
    }

    fn fail(&self, cause: impl std::fmt::Display, time: Time) -> Error {
        AgentError::new(cause).blame(self.node.title(), time)
    }
}

/// What a gate of either kind lets through.
pub(super) fn gate(channels: &[Channel], node: &NodePlan, token: &Token) -> Option<Token> {
    let interval = match node.op {
        Op::Gate(during) => token.interval.clip(during),
        _ => channels[node.inputs[1].index()].has_token_ending(token.interval.end()).then_some(token.interval),
    };
    Some(Token { interval: interval?, value: token.value.clone() })
}

/// The first piece from `time` on over which each input has one token.
pub(super) fn next_shared(channels: &[Channel], inputs: &[NodeId], mut time: Time) -> Option<Interval> {
    loop {
        let (mut start, mut end) = (time, Time::FOREVER);
        for input in inputs {
            let token = channels[input.index()].token_from(Moment::at(time))?;
            (start, end) = (start.max(token.interval.start()), end.min(token.interval.end()));
        }
        if start == time {
            return Some(Interval::new(start, end));
        }
        time = start;
    }
}

/// The first piece from `time` on that is not covered by a token of a later input.
fn next_uppermost<'a>(channels: &'a [Channel], inputs: &[NodeId], time: Time) -> Option<(Interval, &'a Token)> {
    let mut found: Option<(Interval, &Token)> = None;
    for token in inputs.iter().rev().filter_map(|input| channels[input.index()].token_from(Moment::at(time))) {
        let (start, covered) =
            (token.interval.start().max(time), found.map_or(Time::FOREVER, |(piece, _)| piece.start()));
        if start < covered {
            found = Some((Interval::new(start, token.interval.end().min(covered)), token));
        }
    }
    found
}

/// Marks a jump wherever a channel opens, closes, or holds a new value. At the cycle's start, settling has seen to that.
pub(super) fn mark_edges(channel: &mut Channel, every_edge: bool, cx: &Context<'_>) {
    let smooth = |a: &Token, b: &Token| !every_edge && a.interval.end() == b.interval.start() && a.value == b.value;
    let edges =
        channel.tokens.chunk_by(smooth).flat_map(|run| [run[0].interval.start(), run[run.len() - 1].interval.end()]);
    channel.marks.gather(edges.filter(|&edge| edge > cx.interval.start()).map(|edge| (edge, Order::JUMP)));
    channel.marks.tidy(cx.part);
}
