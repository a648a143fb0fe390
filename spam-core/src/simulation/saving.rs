//! Saving a run, and reading what was saved.

use super::Simulation;
use super::snapshot::{Ability, Snapshot};
use crate::agent::Captured;
use crate::checkpoint::{self, Image, unsaved};
use crate::error::Error;
use crate::plan::{AgentPlan, digest};

const SAVE: Ability = Ability { verb: "save", is_able: |abilities| abilities.saves };

/// Saving.
impl Simulation {
    /// A checkpoint of everything. Every agent must be able to save.
    ///
    /// A simulation that is built from the same graph can [read](Self::read_checkpoint) it, on any platform and in any later
    /// version. Its clock may have another stop. If it was saved at the end of a cycle, that one goes on with the same bits.
    pub fn save(&mut self) -> Result<Vec<u8>, Error> {
        self.save_with_note(&[])
    }

    /// The same, with bytes of the application's own, which [`Snapshot::note`] gives back.
    pub fn save_with_note(&mut self, note: &[u8]) -> Result<Vec<u8>, Error> {
        let image = self.image(&self.whole.clone(), SAVE, |agent| agent.save())?;
        checkpoint::write(&self.whole, image, note)
    }

    /// Reads what this graph has [saved](Self::save). Nothing changes until that is [restored](Self::restore).
    pub fn read_checkpoint(&self, checkpoint: &[u8]) -> Result<Snapshot, Error> {
        let (Image { time, ended, agents, progress, stewards, memories, systems }, note) =
            checkpoint::read(&self.whole, checkpoint)?;
        if let Some(stop) = self.clock().stop().filter(|&stop| stop < time) {
            return Err(Error::refusal(format_args!("the checkpoint is of {time}, and the clock stops at {stop}")));
        }
        let image = Image {
            time,
            ended,
            agents: agents.into_iter().map(Captured::Bytes).collect(),
            progress,
            stewards,
            memories,
            systems,
        };
        Ok(Snapshot { subset: self.whole.clone(), image, is_stored: true, is_spent: false, note })
    }

    /// For each of the [`agents`](Self::agents), a hash of what it saves and of its actuators' values.
    /// Equal states have equal digests on every platform.
    pub fn digests(&mut self) -> Result<Vec<u64>, Error> {
        let saved = self.agent_states(&self.whole.clone(), SAVE, |agent| agent.save())?;
        self.evaluate(|evaluator, cx| {
            let each = |(agent, mut bytes): (&AgentPlan, Vec<u8>)| {
                // A stateless agent changes only by its effects, which differ from host to host.
                bytes.truncate(if agent.advances() && !agent.abilities().saves_opaquely { bytes.len() } else { 0 });
                for id in agent.actuators() {
                    bytes = postcard::to_extend(&evaluator.state.signals.committed(cx, id)?, bytes).map_err(unsaved)?;
                }
                Ok(digest(&bytes))
            };
            cx.plan.agents.iter().zip(saved).map(each).collect()
        })
    }

    /// The names of its agents that cannot save.
    pub fn unable_to_save(&self) -> impl Iterator<Item = &str> {
        self.plan().agents.iter().filter(|agent| !agent.abilities().saves).map(|agent| agent.name.as_str())
    }
}
