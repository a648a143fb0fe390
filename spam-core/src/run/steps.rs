//! Telling an onlooker where an agent's steps have ended.

use super::Simulation;
use crate::agent::Journal;
use crate::error::Error;
use crate::plan::AgentId;
use crate::time::Time;

/// One agent's steps, as an onlooker watches them. [`Simulation::watch_steps`] makes it.
#[derive(Debug)]
pub struct Steps(AgentId);

impl Steps {
    /// Passes on where its steps have ended since the last call, with its solver's own and without those that were undone.
    ///
    /// The `simulation` must be the one that made this.
    pub fn take(&self, simulation: &mut Simulation, mut take: impl FnMut(Time)) {
        let (now, evaluator) = (simulation.time, &mut simulation.evaluator);
        let journal = evaluator
            .runners
            .get_mut(self.0.index())
            .and_then(|runner| runner.log.notes.get_mut()?.journal.as_deref_mut());
        let Some(Journal { steps: Some(steps), told, .. }) = journal else { return };
        let past = steps.partition_point(|&end| end <= now);
        for end in steps.drain(..past).chain(Some(evaluator.board.progress[self.0].reached).filter(|&end| end == now)) {
            if told.is_none_or(|told| told < end) {
                take(*told.insert(end));
            }
        }
    }
}

impl Simulation {
    /// Has an agent's steps noted from now on, which changes nothing in the run. A stateless agent has none.
    pub fn watch_steps(&mut self, agent: &str) -> Result<Steps, Error> {
        let (id, now) = (self.find_agent(agent)?, self.time);
        let journal = self.journal(id);
        (journal.steps, journal.told) = (Some(Vec::new()), Some(now));
        Ok(Steps(id))
    }

    pub(super) fn journal(&mut self, id: AgentId) -> &mut Journal {
        let jumps = vec![None; self.evaluator.board.progress[id].tracks.len()];
        self.evaluator.runners[id]
            .log
            .notes
            .journal
            .get_or_insert_with(|| Box::new(Journal { jumps, ..Journal::default() }))
    }
}
