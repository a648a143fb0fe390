//! Telling an observer where an agent's steps have ended.

use super::Simulation;
use crate::agent::StepLog;
use crate::error::Error;
use crate::plan::AgentId;
use crate::time::Time;

/// One agent's steps, as an observer watches them. [`Simulation::watch_steps`] makes it.
#[derive(Debug)]
pub struct Steps(AgentId);

impl Steps {
    /// Passes on where its steps have ended since the last call, with its solver's own and without those that were undone.
    ///
    /// The `simulation` must be the one that made this.
    pub fn take(&self, simulation: &mut Simulation, mut take: impl FnMut(Time)) {
        let (now, evaluator) = (simulation.time, &mut simulation.evaluator);
        let timeline = evaluator
            .state
            .agents
            .instances
            .get_mut(self.0.index())
            .and_then(|instance| instance.log.details.get_mut()?.timeline.as_deref_mut());
        let Some(StepLog { steps: Some(steps), reported, .. }) = timeline else { return };
        let past = steps.partition_point(|&end| end <= now);
        for end in steps.drain(..past) {
            if reported.is_none_or(|reported| reported < end) {
                take(*reported.insert(end));
            }
        }
    }
}

impl Simulation {
    /// Starts recording where an agent's steps end, which changes nothing in the run. A stateless agent has no steps.
    pub fn watch_steps(&mut self, agent: &str) -> Result<Steps, Error> {
        let (id, now) = (self.find_agent(agent)?, self.time);
        let timeline = self.timeline(id);
        (timeline.steps, timeline.reported) = (Some(Vec::new()), Some(now));
        Ok(Steps(id))
    }

    pub(super) fn timeline(&mut self, id: AgentId) -> &mut StepLog {
        // A direct block checks for timelines only when it loads its members.
        self.evaluator.blocks.release(&mut self.evaluator.state, self.whole.plan(), id);
        if let Some(system) = self.whole.plan().agents[id].system {
            self.evaluator.blocks.system(system).watch();
        }
        let jumps = vec![None; self.evaluator.state.signals.progress[id].tracks.len()];
        self.evaluator.state.agents.instances[id]
            .log
            .details
            .timeline
            .get_or_insert_with(|| Box::new(StepLog { jumps, ..StepLog::default() }))
    }
}
