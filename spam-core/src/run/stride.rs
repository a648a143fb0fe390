//! Taking an agent through a whole cycle in one stride.
//!
//! If its inputs' sources do not jump in the cycle, there is nothing to do before its step but to load their committed
//! values. Afterwards its outputs' tracks are still [bare](crate::course::Track::is_bare), so all that is left is to
//! store their values.

use super::board::{Board, Progress};
use super::runner::Runner;
use super::view::{View, check_value};
use super::{Context, Evaluator};
use crate::agent::{Delivery, Strode, Supply, Surroundings};
use crate::error::{AgentError, guarded};
use crate::plan::{ActuatorId, AgentId, AgentPlan, Schedule};
use crate::time::{Interval, Moment, Time};

/// What is left to do of a stride: how it has gone, and where it [stumbled](crate::agent::Stride::stumble), if it did.
pub(super) type Remains = Result<(Strode, (Time, bool)), AgentError>;

impl Evaluator {
    /// Takes `agents` through the cycle for as long as that needs only the [supply](Supply), and gives the first that needs more.
    #[inline(always)]
    pub(super) fn stride_on(
        &mut self,
        cx: &Context<'_>,
        schedule: &Schedule,
        agents: &mut impl Iterator<Item = AgentId>,
    ) -> Option<(AgentId, Option<Remains>)> {
        let Some(strides) = cx.strides else { return agents.next().map(|id| (id, None)) };
        let Board { feeds, ledgers, is_steady, progress, .. } = &mut self.board;
        let (supply, end) = (Supply { feeds, ledgers, is_steady }, cx.now());
        let mut still = Still { cx, schedule, supply };
        let mut stride = strides.begin(supply, &mut still);
        let plans = &cx.plan.agents[..];
        let (progress, runners) = (&mut progress[..plans.len()], &mut self.runners[..plans.len()]);
        for id in agents {
            let (agent, progress, runner) = (&plans[id], &mut progress[id], &mut runners[id]);
            // With no grid, a port may be read at any time of the step.
            let Some(gait) =
                agent.gait.as_ref().filter(|gait| (gait.has_grid || !gait.has_ports) && !progress.has_news)
            else {
                return Some((id, None));
            };
            let Runner { body, log, .. } = runner;
            match guarded(|| body.stride(&mut stride, gait, agent.first.index(), &mut progress.tracks, log)) {
                Ok(Strode::Through) if !runner.is_rough && !runner.log.notes.has_warnings() => {
                    (progress.reached, runner.stale) = (end, true);
                }
                strode => return Some((id, Some(strode.map(|strode| (strode, stride.stumble))))),
            }
        }
        None
    }
}

impl Runner {
    /// Tries a stride in which the agent can read the whole board.
    pub(super) fn stride(&mut self, view: &mut View<'_>, progress: &mut Progress) -> Remains {
        let (agent, board, strides) = (view.agent, view.reader.board, view.reader.cx.strides);
        let Some((gait, strides)) = agent.gait.as_ref().zip(strides).filter(|_| !progress.has_news) else {
            return Ok((Strode::Refused, Default::default()));
        };
        let supply = Supply { feeds: &board.feeds, ledgers: &board.ledgers, is_steady: &board.is_steady };
        let mut stride = strides.begin(supply, view);
        let strode = self.body.stride(&mut stride, gait, agent.first.index(), &mut progress.tracks, &mut self.log)?;
        Ok((strode, stride.stumble))
    }

    /// Does what is left of a stride. The agent may then still be short of the cycle's end.
    pub(super) fn finish_stride(
        &mut self,
        view: &mut View<'_>,
        progress: &mut Progress,
        remains: Remains,
    ) -> Result<(), AgentError> {
        let cx = view.reader.cx;
        match remains? {
            (Strode::Refused, _) => {}
            (Strode::Stumbled, (end, ends_run)) => {
                let taken = Interval::new(cx.interval.start(), end);
                self.end_step(view, progress, (taken, taken != cx.interval), ends_run)?;
            }
            (strode, _) => {
                if strode == Strode::Unchecked {
                    check_outputs(cx, view.agent, progress).map_err(|cause| cause.at(cx.now()))?;
                }
                progress.reached = cx.now();
            }
        }
        Ok(())
    }
}

fn check_outputs(cx: &Context<'_>, agent: &AgentPlan, progress: &Progress) -> Result<(), AgentError> {
    let check = |&position: &usize| {
        check_value(&progress.tracks[position].latest, &cx.plan.stewards[agent.actuator(position)].actuator)
    };
    agent.positions.tracked.iter().try_for_each(check)
}

/// The graph as a step sees it that holds its inputs.
struct Still<'a> {
    cx: &'a Context<'a>,
    schedule: &'a Schedule,
    supply: Supply<'a>,
}

impl Surroundings for Still<'_> {
    fn deliver(&mut self, index: usize, _: Moment) -> Result<Delivery, AgentError> {
        let (value, written) = self.supply.get(index).unzip();
        Ok(Delivery { value: value.cloned(), written: written.unwrap_or(false) })
    }

    fn is_read(&self, index: usize) -> bool {
        self.cx.is_read(self.schedule, ActuatorId::new(index))
    }

    fn name(&self, index: usize) -> &str {
        &self.cx.plan.stewards[index].actuator.name
    }
}
