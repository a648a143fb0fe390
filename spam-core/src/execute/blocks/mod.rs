//! The kinds of block, and the dispatch of operations to them.
//!
//! | Block | For | Does |
//! |---|---|---|
//! | [`direct`] | agents that step together, joined by links with or without a map | steps over one array |
//! | [`signal`] | the paper's nodes and stewards | fires tokens |
//! | [`stepped`] | any other agent | one general step |
//! | [`coupled`] | a loop that is solved | sub-cycles |

mod coupled;
mod direct;
mod signal;
mod stepped;

use std::time::Duration;

use super::context::Context;
use super::state::{State, Stopwatch};
use crate::error::Error;
use crate::plan::{ActuatorId, AgentId, Plan};
use crate::program::{EndOp, OutputOp, Scope, Settling, StepOp, Subject};
use crate::time::{Interval, Time};
use crate::value::Value;

pub use coupled::LoopWork;
use coupled::{Helpers, Statistics};
use direct::DirectBlock;
use signal::SignalBlock;
use stepped::SteppedBlock;

pub(crate) struct Blocks {
    signal: SignalBlock,
    stepped: SteppedBlock,
    /// The coupled groups' statistics. Their solver state is in their stewards.
    pub(crate) loops: Statistics,
    direct: Vec<DirectBlock>,
}

/// One agent's work so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AgentWork {
    /// Spent in advancing, with the reading of its inputs. Zero unless it is [measured](crate::Simulation::measure).
    /// Agents that step together are timed together, and now and then singly to find each one's share.
    pub time: Duration,
    /// Steps, with those that were undone, and with a solver's own as it [reports](crate::Step::count_step) them.
    pub steps: u64,
    /// How often it was taken back.
    pub rewinds: u64,
}

/// Running.
impl Blocks {
    pub(super) fn new(plan: &Plan) -> Self {
        let (signal, stepped, loops) = Default::default();
        Self { signal, stepped, loops, direct: plan.blocks.iter().map(|_| DirectBlock::default()).collect() }
    }

    /// Advances all blocks over the cycle. If a stop condition is met inside it, the cycle ends at that instant, which
    /// is returned.
    pub(super) fn advance(
        &mut self,
        state: &mut State,
        cx: &mut Context<'_>,
        mut ops: &[StepOp],
    ) -> Result<Option<Time>, Error> {
        state.signals.forget_memos();
        let mut stop = None;
        while let [op, later @ ..] = ops {
            match *op {
                StepOp::Fire(_) | StepOp::Cache(_) | StepOp::Publish(_) => self.signal.advance(state, cx, *op)?,
                StepOp::Advance { stage, .. } => {
                    let count = ops
                        .iter()
                        .take_while(|op| matches!(op, StepOp::Advance { stage: other, .. } if *other == stage))
                        .count();
                    let agents = ops[..count]
                        .iter()
                        .filter_map(|op| if let StepOp::Advance { agent, .. } = op { Some(*agent) } else { None });
                    self.stepped.advance(state, cx, stage, agents)?;
                    ops = &ops[count..];
                    continue;
                }
                StepOp::Coupled(index) => {
                    let helpers =
                        Helpers { signal: &mut self.signal, stepped: &mut self.stepped, statistics: &mut self.loops };
                    coupled::advance(state, cx, &cx.schedule.groups[index as usize], helpers)?;
                }
                StepOp::Direct(block) => {
                    if let Some(from) = self.direct[block].advance(state, cx, block, self.stepped.stopwatch())? {
                        let (schedule, ops) = cx.subset.general_steps(cx.interval, block);
                        self.stepped.take_heaviest();
                        self.advance(
                            state,
                            &mut Context { schedule, part: Interval::new(from, cx.now()), ..*cx },
                            ops,
                        )?;
                        self.direct[block].note_cost_on_threads(self.stepped.take_heaviest());
                    }
                }
                StepOp::FindStop => {
                    stop = signal::find_stop(state, cx)?;
                    if let Some(time) = stop {
                        let interval = Interval::new(cx.interval.start(), time);
                        *cx = Context { interval, part: interval, horizon: time, ..*cx };
                    }
                }
            }
            ops = later;
        }
        Ok(stop)
    }

    pub(super) fn end_cycle(&mut self, state: &mut State, cx: &Context<'_>, ops: &[EndOp]) -> Result<(), Error> {
        self.signal.end_cycle(state, cx, ops)
    }

    pub(super) fn settle(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        settling: &Settling,
        ops: &[OutputOp],
    ) -> Result<(), Error> {
        signal::begin_instant(state, cx, settling)?;
        self.settle_each(state, cx, settling, ops)?;
        state.untouch(cx)?;
        signal::end_instant(state, cx, settling)
    }

    fn settle_each(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        settling: &Settling,
        ops: &[OutputOp],
    ) -> Result<(), Error> {
        for &op in ops {
            match op {
                OutputOp::Algebraic(index) => {
                    coupled::settle(state, cx, settling, &settling.loops[index as usize], &mut self.loops)?
                }
                OutputOp::Direct(block) => {
                    if !self.direct[block].settle(state, cx, block)? {
                        let (settling, ops) = cx.subset.general_outputs(cx.now(), block);
                        self.settle_each(state, cx, settling, ops)?;
                    }
                }
                _ => signal::settle(state, cx, settling, op)?,
            }
        }
        Ok(())
    }

    /// Recomputes only the nodes' values at a restored instant. Only an explanation needs them.
    pub(crate) fn settle_nodes(&self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        let settling = cx.subset.settling(cx.now());
        let ops = settling.ops.items().iter().flat_map(|op| match *op {
            OutputOp::Algebraic(index) => &settling.loops[index as usize].ops,
            OutputOp::Direct(block) => cx.subset.general_outputs(cx.now(), block).1,
            _ => std::slice::from_ref(op),
        });
        ops.filter(|op| matches!(op, OutputOp::Node(_))).try_for_each(|&op| signal::settle(state, cx, settling, op))
    }
}

/// Sends a subject to sleep if it has no work, and gives the time by which it may have some.
pub(super) fn sleep(state: &mut State, cx: &Context<'_>, subject: Subject) -> Option<Time> {
    let arrival = |agent| stepped::next_arrival(&state.signals, cx, agent);
    let until = match subject {
        Subject::Steps(agent) => stepped::next_wake(&state.signals, cx, agent),
        Subject::Arrival(agent) => arrival(agent),
        _ => signal::next_wake(&state.signals, cx, subject, &arrival),
    };
    (until > cx.now()).then(|| signal::fall_asleep(&mut state.signals, cx, subject)).map(|()| until)
}

/// Values that direct blocks hold instead of the signals.
impl Blocks {
    #[inline]
    pub(super) fn direct_value(&self, plan: &Plan, id: ActuatorId) -> Option<&Value> {
        plan.stewards[id].demand.slot.and_then(|(block, slot)| self.direct[block].value(slot))
    }

    /// Brings the signals and the agents in `scope` up to date.
    pub(crate) fn write_back(&mut self, state: &mut State, plan: &Plan, scope: &Scope) {
        scope.blocks.iter().for_each(|&(block, _)| self.direct[block].write_back(state, plan, block));
    }

    /// The same for one agent.
    pub(crate) fn write_back_agent(&mut self, state: &mut State, plan: &Plan, agent: AgentId) {
        plan.agents[agent].block.into_iter().for_each(|block| self.direct[block].write_back(state, plan, block));
    }

    /// Writes an agent's block back, and releases it until the next cycle so that the agent can be changed.
    pub(crate) fn release(&mut self, state: &mut State, plan: &Plan, agent: AgentId) {
        plan.agents[agent].block.into_iter().for_each(|block| self.direct[block].release(state, plan, block));
    }

    pub(super) fn unload(&mut self, state: &mut State, plan: &Plan, scope: &Scope) {
        for &(block, is_whole) in &scope.blocks {
            if is_whole { self.direct[block].discard() } else { self.direct[block].release(state, plan, block) }
        }
    }

    pub(super) fn replan(&mut self, state: &mut State, old: &Plan, new: &Plan) {
        old.agent_ids().for_each(|agent| self.release(state, old, agent));
        for (instance, work) in self.work(state, old).into_iter().enumerate() {
            let log = &mut state.agents.instances[instance].log;
            log.steps = work.steps;
            if !work.time.is_zero() {
                log.details.time = work.time;
            }
        }
        self.direct = new.blocks.iter().map(|_| DirectBlock::default()).collect();
    }

    /// By agent.
    pub(crate) fn work(&self, state: &State, plan: &Plan) -> Vec<AgentWork> {
        let logs = state.agents.instances.iter().map(|instance| &instance.log);
        let mut work: Vec<_> = logs
            .map(|log| AgentWork { time: log.details.time, steps: log.steps, rewinds: log.details.rewinds })
            .collect();
        for (agent, steps, time) in self.direct.iter().zip(&plan.blocks).flat_map(|(block, plan)| block.work(plan)) {
            work[agent].steps += steps;
            work[agent].time += time;
        }
        work
    }

    pub(crate) fn set_threads(&mut self, count: usize, stopwatch: Stopwatch) -> Result<(), Error> {
        self.stepped.set_threads(count, stopwatch)
    }
}
