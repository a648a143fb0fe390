//! The start of a run.

use std::cell::OnceCell;

use super::settle::on_agent;
use super::{Context, Evaluator};
use crate::agent::{Hook, Start};
use crate::error::Error;
use crate::plan::{ActuatorId, AgentId};
use crate::value::Value;

/// First values pass through no more agents in a row that are still getting ready.
const LONGEST_CHAIN: usize = 1000;

impl Evaluator {
    /// Starts the agents that have not started yet.
    pub(super) fn start(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        let followed = OnceCell::new();
        let runners = AgentId::all(cx.plan.agents.len()).zip(&mut self.runners);
        for (id, runner) in runners.filter(|(_, runner)| !runner.started) {
            let name = &cx.plan.agents[id].name;
            let find = |actuator: &str| cx.plan.find_actuator(&format!("{name}.{actuator}"));
            let is_used = &|actuator: &str| find(actuator).is_some_and(|id| !cx.plan.stewards[id].is_unused);
            let is_read = &|actuator: &str| {
                find(actuator).is_some_and(|id| followed.get_or_init(|| cx.plan.followed_within())[id])
            };
            on_agent(cx, id, || runner.body.start(&Start { name, time: cx.now(), is_read, is_used }))?;
            runner.started = true;
        }
        Ok(())
    }

    /// Settles the first instant. Until an agent is ready, any of its outputs may follow any of its inputs, so that is
    /// repeated until they stand still, or each link has had its turn.
    pub(super) fn settle_first(&mut self, cx: &Context<'_>) -> Result<(), Error> {
        let (plan, mut before) = (cx.plan, None);
        let waiting = AgentId::all(plan.agents.len()).filter(|&id| plan.agents[id].abilities.has(Hook::Ready));
        let actuators: Vec<_> = waiting.clone().flat_map(|id| plan.agents[id].actuators()).collect();
        let links = actuators.iter().filter(|&&id| !plan.stewards[id].writers.is_empty()).count();
        for _ in 0..if links == 0 { 0 } else { LONGEST_CHAIN.min(links + 1) } {
            waiting.clone().for_each(|id| _ = self.touch(plan, id));
            self.settle(cx)?;
            let outputs = Some(self.publish_first(cx, &actuators)?);
            if std::mem::replace(&mut before, outputs) == before {
                break;
            }
        }
        if !actuators.is_empty() {
            self.settle(cx)?;
        }
        for id in waiting {
            on_agent(cx, id, || self.runners[id].body.call(Hook::Ready, cx.now()))?;
            self.touch(plan, id);
        }
        self.settle(cx)
    }

    /// The values of the outputs among these. An algebraic loop reads them next, in place of the declared ones.
    fn publish_first(&mut self, cx: &Context<'_>, actuators: &[ActuatorId]) -> Result<Vec<Value>, Error> {
        let publish = |&id: &ActuatorId| {
            let value = self.board.committed(cx, id)?;
            if cx.plan.stewards[id].lags {
                self.board.ledgers[id].previous = Some(value.clone());
            }
            Ok(value)
        };
        actuators.iter().filter(|&&id| cx.plan.stewards[id].is_taken()).map(publish).collect()
    }
}
