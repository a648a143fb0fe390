//! The kinds of block, and the dispatch of operations to them.
//!
//! | Block | For | Does |
//! |---|---|---|
//! | [`direct`] | agents that step together, joined by links with or without a map | steps over one array |
//! | [`signal`] | the paper's nodes and stewards | fires tokens |
//! | [`stepped`] | any other agent | one general step |
//! | [`coupled`] | a loop that is solved | sub-cycles |
//! | [`continuous`] | agents that expose their equations | one integrator for them all |

mod continuous;
mod coupled;
mod direct;
mod output;
mod signal;
mod stage;
mod stepped;

use std::time::Duration;

use super::context::Context;
use super::state::{State, Stopwatch};
use crate::error::Error;
use crate::integrate::Integrator;
use crate::plan::{ActuatorId, AgentId, BlockId, Plan, SystemId, SystemPlan};
use crate::program::{EndOp, OutputOp, Scope, Settling, StepOp, Subject};
use crate::time::{Interval, Time};
use crate::value::Value;

use continuous::System;
pub(crate) use continuous::{InlinedSimulation, Trajectory, linearize};
pub use coupled::LoopWork;
pub(super) use coupled::{Newton, Problem};
use coupled::{OtherBlocks, Statistics};
use direct::DirectBlock;
use output::settle_one;
use signal::SignalBlock;
pub(super) use signal::count_event_at_end;
use stage::Stages;

pub(crate) struct Blocks {
    signal: SignalBlock,
    stages: Stages,
    continuous: Vec<System>,
    /// The coupled groups' statistics. Their solver state is in their stewards.
    pub(crate) loops: Statistics,
    direct: Vec<DirectBlock>,
}

/// One agent's work so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AgentWork {
    /// Spent in advancing, with the reading of its inputs. Zero unless it is [measured](crate::Simulation::measure).
    /// Agents that step together are timed together, and now and then singly to find each one's share. Those that are
    /// integrated together have equal shares.
    pub time: Duration,
    /// Steps, with those that were undone, and with a solver's own as it [reports](crate::Step::count_step) them.
    pub steps: u64,
    /// How often it was taken back.
    pub rewinds: u64,
    integrator_steps: [u64; 2],
}

impl AgentWork {
    /// For an agent that exposes its equations: each method that has integrated them, with its steps. Linked agents share these.
    pub fn integrators(&self) -> impl Iterator<Item = (Integrator, u64)> + use<> {
        [Integrator::DormandPrince, Integrator::Radau]
            .into_iter()
            .zip(self.integrator_steps)
            .filter(|&(_, steps)| steps > 0)
    }
}

/// Running.
impl Blocks {
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            signal: SignalBlock::default(),
            stages: Stages::default(),
            continuous: SystemId::all(plan.systems.len()).map(System::new).collect(),
            loops: Statistics::default(),
            direct: plan.blocks.iter().map(|_| DirectBlock::default()).collect(),
        }
    }

    /// Advances all blocks over the cycle. If a stop condition is met inside it, the cycle ends at that instant, which
    /// is returned.
    pub(super) fn advance(
        &mut self,
        state: &mut State,
        cx: &mut Context<'_>,
        ops: &[StepOp],
    ) -> Result<Option<Time>, Error> {
        state.signals.forget_memos();
        let mut stop = None;
        // A stage's failure is forgiven if the run turns out to have stopped before it.
        let mut failure_unless_stopped = None;
        let mut later = ops;
        for together in ops.chunk_by(is_same_stage) {
            later = &later[together.len()..];
            match together[0] {
                op @ (StepOp::Fire(_) | StepOp::Cache(_) | StepOp::Publish(_)) => self.signal.advance(state, cx, op)?,
                StepOp::Advance { stage, .. } => {
                    if let Err(error) = self.stages.advance(state, &mut self.continuous, cx, stage, agents_of(together))
                    {
                        let Some(reached) = reached_before_stop(state, cx, agents_of(together), later) else {
                            return Err(error);
                        };
                        *cx = cx.until(reached);
                        failure_unless_stopped = Some(error);
                    }
                }
                StepOp::Coupled(index) => self.advance_coupled(state, cx, index as usize)?,
                StepOp::Direct(block) => self.advance_direct(state, cx, block)?,
                StepOp::FindStop => {
                    stop = signal::find_stop(state, cx)?;
                    match (stop, failure_unless_stopped.take()) {
                        (Some(time), _) => *cx = cx.until(time),
                        (None, Some(failure)) => return Err(failure),
                        (None, None) => {}
                    }
                }
            }
        }
        Ok(stop)
    }

    fn advance_coupled(&mut self, state: &mut State, cx: &Context<'_>, index: usize) -> Result<(), Error> {
        let others = OtherBlocks {
            signal: &mut self.signal,
            stages: &mut self.stages,
            systems: &mut self.continuous,
            statistics: &mut self.loops,
        };
        coupled::advance(state, cx, &cx.schedule.groups[index], others)
    }

    /// The general blocks take over what is left of a cycle that the direct block cannot finish.
    #[inline]
    fn advance_direct(&mut self, state: &mut State, cx: &Context<'_>, block: BlockId) -> Result<(), Error> {
        let Some(from) = self.direct[block].advance(state, cx, block, self.stages.stopwatch())? else { return Ok(()) };
        let (schedule, ops) = cx.subset.general_steps(cx.interval, block);
        self.stages.take_heaviest();
        self.advance(state, &mut Context { schedule, sub_cycle: Interval::new(from, cx.now()), ..*cx }, ops)?;
        self.direct[block].note_cost_on_threads(self.stages.take_heaviest());
        Ok(())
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
                OutputOp::Algebraic(index) => coupled::settle(
                    state,
                    &mut self.continuous,
                    cx,
                    settling,
                    &settling.loops[index as usize],
                    &mut self.loops,
                )?,
                OutputOp::Direct(block) => {
                    if !self.direct[block].settle(state, cx, block)? {
                        let (settling, ops) = cx.subset.general_outputs(cx.now(), block);
                        self.settle_each(state, cx, settling, ops)?;
                    }
                }
                _ => settle_one(state, &mut self.continuous, cx, settling, op)?,
            }
        }
        Ok(())
    }

    /// Recomputes only the nodes' values at a restored instant. Only an explanation needs them.
    pub(crate) fn settle_nodes(&self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        let settling = cx.subset.settling(cx.now());
        for op in settling.ops.items() {
            let ops = match *op {
                OutputOp::Algebraic(index) => {
                    coupled::settle_nodes(state, cx, settling, &settling.loops[index as usize])?;
                    continue;
                }
                OutputOp::Direct(block) => cx.subset.general_outputs(cx.now(), block).1,
                _ => std::slice::from_ref(op),
            };
            ops.iter()
                .filter(|op| matches!(op, OutputOp::Node(_)))
                .try_for_each(|&op| signal::settle(state, cx, settling, op))?;
        }
        Ok(())
    }
}

fn is_same_stage(a: &StepOp, b: &StepOp) -> bool {
    matches!((a, b), (StepOp::Advance { stage: first, .. }, StepOp::Advance { stage: second, .. }) if first == second)
}

fn agents_of(stage: &[StepOp]) -> impl Iterator<Item = AgentId> + Clone {
    stage.iter().filter_map(|op| if let StepOp::Advance { agent, .. } = op { Some(*agent) } else { None })
}

/// After a stage has failed: how far its systems have got, if one of the `later` operations may yet find that the run has
/// stopped before that. Any other agent that has failed is in no state to be read.
fn reached_before_stop(
    state: &State,
    cx: &Context<'_>,
    agents: impl Iterator<Item = AgentId> + Clone,
    later: &[StepOp],
) -> Option<Time> {
    let mut failed = agents.filter(|&agent| state.signals.progress[agent].reached < cx.now());
    let reached = failed.clone().map(|agent| state.signals.progress[agent].reached).min()?;
    let may_stop =
        cx.may_stop && reached > cx.interval.start() && later.iter().any(|op| matches!(op, StepOp::FindStop));
    (may_stop && failed.all(|agent| cx.plan.agents[agent].system.is_some())).then_some(reached)
}

/// Sends a subject to sleep if it has no work, and gives the time by which it may have some.
pub(super) fn sleep(state: &mut State, cx: &Context<'_>, subject: Subject) -> Option<Time> {
    let arrival = |agent| stepped::next_arrival(&state.signals, cx, agent);
    let until = match subject {
        Subject::Steps(agent) => stepped::next_wake(&state.signals, cx, agent),
        Subject::Arrival(agent) => arrival(agent),
        _ => signal::next_wake(&state.signals, cx, subject, &arrival),
    };
    if until <= cx.now() {
        return None;
    }
    signal::fall_asleep(&mut state.signals, cx, subject);
    Some(until)
}

/// Values that direct blocks and systems hold instead of the signals and the agents.
impl Blocks {
    #[inline]
    pub(super) fn direct_value(&self, plan: &Plan, id: ActuatorId) -> Option<&Value> {
        plan.stewards[id].demand.slot.and_then(|(block, slot)| self.direct[block].value(slot))
    }

    /// Brings the signals and the agents in `scope` up to date.
    pub(crate) fn write_back(&mut self, state: &mut State, plan: &Plan, scope: &Scope) -> Result<(), Error> {
        scope.blocks.iter().for_each(|&(block, _)| self.direct[block].write_back(state, plan, block));
        scope.systems.iter().try_for_each(|&system| self.continuous[system].write_back(state, plan))
    }

    /// The same for one agent.
    pub(crate) fn write_back_agent(&mut self, state: &mut State, plan: &Plan, agent: AgentId) -> Result<(), Error> {
        if let Some(block) = plan.agents[agent].block {
            self.direct[block].write_back(state, plan, block);
        }
        plan.agents[agent].system.map_or(Ok(()), |system| self.continuous[system].write_back(state, plan))
    }

    pub(crate) fn system(&mut self, id: SystemId) -> &mut System {
        &mut self.continuous[id]
    }

    /// Writes an agent's block back, and releases it until the next cycle so that the agent can be changed.
    pub(crate) fn release(&mut self, state: &mut State, plan: &Plan, agent: AgentId) {
        if let Some(block) = plan.agents[agent].block {
            self.direct[block].release(state, plan, block);
        }
    }

    pub(super) fn unload(&mut self, state: &mut State, plan: &Plan, scope: &Scope) {
        for &(block, is_whole) in &scope.blocks {
            if is_whole { self.direct[block].discard() } else { self.direct[block].release(state, plan, block) }
        }
    }

    pub(super) fn replan(&mut self, state: &mut State, old: &Plan, new: &Plan) {
        old.agent_ids().for_each(|agent| self.release(state, old, agent));
        for (agent, steps, time) in self.direct.iter().zip(&old.blocks).flat_map(|(block, plan)| block.work(plan)) {
            let log = &mut state.agents.instances[agent].log;
            log.steps += steps;
            if !time.is_zero() {
                log.details.time += time;
            }
        }
        self.continuous.iter_mut().for_each(|system| system.replan(state, old));
        self.direct = new.blocks.iter().map(|_| DirectBlock::default()).collect();
    }

    /// By agent.
    pub(crate) fn work(&self, state: &State, plan: &Plan) -> Vec<AgentWork> {
        let logs = state.agents.instances.iter().map(|instance| &instance.log);
        let mut work: Vec<_> = logs
            .map(|log| AgentWork {
                time: log.details.time,
                steps: log.steps,
                rewinds: log.details.rewinds,
                ..AgentWork::default()
            })
            .collect();
        for (agent, steps, time) in self.direct.iter().zip(&plan.blocks).flat_map(|(block, plan)| block.work(plan)) {
            work[agent].steps += steps;
            work[agent].time += time;
        }
        for (system, SystemPlan { members, .. }) in self.continuous.iter().zip(&plan.systems) {
            let ([explicit, implicit], time) = (system.step_counts(), system.elapsed / members.len() as u32);
            for &member in members {
                work[member] = AgentWork {
                    time,
                    steps: explicit + implicit,
                    integrator_steps: [explicit, implicit],
                    ..work[member]
                };
            }
        }
        work
    }

    pub(crate) fn set_threads(&mut self, count: usize, stopwatch: Stopwatch) -> Result<(), Error> {
        self.stages.set_threads(count, stopwatch)
    }
}
