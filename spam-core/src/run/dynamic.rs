//! Firing the nodes that open, close or cut where a value says so.

use super::board::{Channel, Memory, Token};
use super::read::Reader;
use crate::course::{PIECES, locate};
use crate::error::{AgentError, Error};
use crate::graph::Op;
use crate::plan::{Flow, NodeId};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

impl Reader<'_> {
    pub(super) fn fire_dynamic(&mut self, id: NodeId, memory: &mut Memory, out: &mut Channel) -> Result<(), Error> {
        let (node, cycle, channels) = (&self.cx.plan.nodes[id], self.cx.interval, &self.board.channels);
        let input = node.inputs[0];
        match node.op {
            Op::Since => {
                let mut first = if let Memory::Triggered(time) = *memory {
                    Some(time)
                } else {
                    channels[input].events.iter().next().map(|event| event.time)
                };
                if first.is_none() && self.cx.plan.nodes[input].flow != Flow::Events {
                    self.runs(id, input, cycle, |run, flag| {
                        first = first.or((*flag == Value::Flag(true)).then_some(run.start()))
                    })?;
                }
                if let Some(time) = first {
                    *memory = Memory::Triggered(time);
                    out.tokens.extend(
                        Interval::new(time, Time::FOREVER).clip(cycle).map(|interval| Token { interval, value: None }),
                    );
                }
            }
            Op::While => {
                for token in &channels[input].tokens {
                    let first = out.tokens.len();
                    self.runs(id, node.inputs[1], token.interval, |run, flag| match out.tokens[first..].last_mut() {
                        _ if *flag != Value::Flag(true) => {}
                        Some(last) if last.interval.end() == run.start() => {
                            last.interval = Interval::new(last.interval.start(), run.end())
                        }
                        _ => out.tokens.push(Token { interval: run, value: token.value.clone() }),
                    })?;
                }
            }
            _ => self.runs(id, input, cycle, |interval, value| {
                out.tokens.push(Token { interval, value: Some(value.clone()) })
            })?,
        }
        Ok(())
    }

    /// Calls `each` for every run of one value that the node `of` has within `whole`.
    fn runs(
        &mut self,
        id: NodeId,
        of: NodeId,
        whole: Interval,
        mut each: impl FnMut(Interval, &Value),
    ) -> Result<(), Error> {
        let (channel, node, mut count) = (&self.board.channels[of], &self.cx.plan.nodes[id], 0);
        let from = channel.tokens.partition_point(|token| token.interval.end() <= whole.start());
        let open = channel.tokens[from..].iter().map_while(|token| token.interval.clip(whole));
        for stretch in open.flat_map(|interval| channel.marks.stretches(interval)) {
            let mut run: Option<(Time, Value)> = None;
            locate(stretch, &mut |time| self.node(of, Moment::at(time)), &mut |time, value: &Option<Value>| {
                run.iter().for_each(|(start, value)| each(Interval::new(*start, time), value));
                (run, count) = (value.clone().map(|value| (time, value)), count + 1);
                let excess = || AgentError::new("its input changes too often in one cycle").blame(node.title(), time);
                if count < PIECES / 16 { Ok(()) } else { Err(excess()) }
            })?;
            run.iter().for_each(|(start, value)| each(Interval::new(*start, stretch.end()), value));
        }
        Ok(())
    }
}
