//! A run as bytes.
//!
//! A checkpoint is `SPAM`, a byte with the format, a [`Head`] and an [`Image`] in postcard, and a checksum of all that.
//! Every format keeps the first two and the last. Whatever changes the rest, or what a built-in agent saves, needs a new
//! format, and a way to read the old ones.

use serde::{Deserialize, Serialize};

use super::Simulation;
use super::board::{Memory, Progress};
use super::snapshot::{Ability, Image, Snapshot};
use crate::agent::Captured;
use crate::error::Error;
use crate::graph::Op;
use crate::plan::{AgentId, AgentPlan, Subset, digest};
use crate::time::Interval;

const MAGIC: &[u8] = b"SPAM";
const FORMAT: u8 = 1;

const SAVE: Ability = ("save", |abilities| abilities.saves);

/// Whose checkpoint it is.
#[derive(Serialize, Deserialize)]
struct Head {
    fingerprint: u64,
    edition: u64,
}

/// Saving.
impl Simulation {
    /// A checkpoint of everything. Every agent must be able to save.
    ///
    /// A simulation that is built from the same graph can [read](Self::read_checkpoint) it, on any platform and in any later
    /// version. Its clock may have another stop. If it was saved at the end of a cycle, that one goes on with the same bits.
    pub fn save(&mut self) -> Result<Vec<u8>, Error> {
        let head = Head { fingerprint: self.plan().fingerprint, edition: self.edition() };
        let image = self.image(&self.whole.clone(), SAVE, |body| body.save())?;
        let mut bytes = postcard::to_extend(&(head, image), [MAGIC, &[FORMAT]].concat()).map_err(unsaved)?;
        bytes.extend(digest(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Reads what this graph has [saved](Self::save). Nothing changes until that is [restored](Self::restore).
    pub fn read_checkpoint(&self, checkpoint: &[u8]) -> Result<Snapshot, Error> {
        let damaged = || Error::refusal("the checkpoint is damaged");
        let (head, rest) = postcard::take_from_bytes::<Head>(unseal(checkpoint)?).map_err(|_| damaged())?;
        if head.fingerprint != self.plan().fingerprint {
            return Err(Error::refusal(
                "the checkpoint is of another scene: its agents, its links or its start differ",
            ));
        }
        if head.edition != self.edition() {
            return Err(Error::refusal("the checkpoint is of another scene: its parameters or its files differ"));
        }
        let Image { time, ended, states, progress, ledgers, memories } = match postcard::take_from_bytes(rest) {
            Ok((image, [])) if Image::<Vec<u8>>::fits(&image, &self.whole) => image,
            _ => return Err(damaged()),
        };
        if let Some(stop) = self.clock().stop().filter(|&stop| stop < time) {
            return Err(Error::refusal(format_args!("the checkpoint is of {time}, and the clock stops at {stop}")));
        }
        let states = states.into_iter().map(Captured::Bytes).collect();
        Ok(Snapshot { subset: self.whole.clone(), image: Image { time, ended, states, progress, ledgers, memories } })
    }

    /// For each of the [`agents`](Self::agents), a hash of what it saves and of its actuators' values.
    /// Equal states have equal digests on every platform.
    pub fn digests(&mut self) -> Result<Vec<u64>, Error> {
        let saved = self.image(&self.whole.clone(), SAVE, |body| body.save())?.states;
        self.evaluate(Interval::new(self.time, self.time), |evaluator, cx| {
            let each = |(agent, mut bytes): (&AgentPlan, Vec<u8>)| {
                // Only effects change such an agent, and those differ from host to host.
                bytes.truncate(if agent.advances() && !agent.abilities.saves_opaquely { bytes.len() } else { 0 });
                for id in agent.actuators() {
                    bytes = postcard::to_extend(&evaluator.board.committed(cx, id)?, bytes).map_err(unsaved)?;
                }
                Ok(digest(&bytes))
            };
            cx.plan.agents.iter().zip(saved).map(each).collect()
        })
    }

    /// The names of its agents that cannot save.
    pub fn unable_to_save(&self) -> impl Iterator<Item = &str> {
        self.plan().agents.iter().filter(|agent| !agent.abilities.saves).map(|agent| agent.name.as_str())
    }
}

/// What lies between the format and the checksum.
fn unseal(checkpoint: &[u8]) -> Result<&[u8], Error> {
    let Some(&[format, ref rest @ ..]) = checkpoint.strip_prefix(MAGIC) else {
        let is_cut = MAGIC.starts_with(checkpoint);
        return Err(Error::refusal(if is_cut {
            "the checkpoint is cut short"
        } else {
            "this is no checkpoint, or is damaged"
        }));
    };
    let is_whole =
        |&(_, sum): &(_, &[u8; 8])| digest(&checkpoint[..checkpoint.len() - sum.len()]).to_le_bytes() == *sum;
    match (format, rest.split_last_chunk().filter(is_whole)) {
        (FORMAT, Some((inside, _))) => Ok(inside),
        (newer, inside) if newer > FORMAT => Err(Error::refusal(format_args!(
            "the checkpoint is from a newer version of SPAM{}: it has format {newer}, and this version reads format {FORMAT}",
            if inside.is_some() { "" } else { ", or is damaged" }
        ))),
        _ => Err(Error::refusal("the checkpoint is damaged or cut short: its checksum is wrong")),
    }
}

fn unsaved(cause: postcard::Error) -> Error {
    Error::refusal(format_args!("a value cannot be saved: {cause}"))
}

impl<S> Image<S> {
    /// Whether the evaluator can take this without a panic.
    fn fits(&self, whole: &Subset) -> bool {
        let (plan, scope) = (whole.plan(), whole.scope());
        let progress_fits = |(&id, progress): (&AgentId, &Progress)| {
            let actuators = plan.agents[id].actuators().map(|id| &plan.stewards[id].actuator);
            (progress.reached >= self.time || !plan.agents[id].advances())
                && progress.tracks.len() == actuators.clone().count()
                && progress.tracks.iter().zip(actuators).all(|(track, it)| !it.has_field || track.fits(&it.ty))
        };
        let stewards = scope.actuators.iter().map(|&id| &plan.stewards[id]);
        [self.states.len(), self.progress.len()] == [scope.agents.len(); 2]
            && (self.ledgers.len(), self.memories.len()) == (scope.actuators.len(), scope.nodes.len())
            && scope.nodes.iter().zip(&self.memories).all(|(&id, memory)| match (&plan.nodes[id].op, memory) {
                (Op::Recall { .. }, Memory::Past(past)) => {
                    past.0.is(&plan.nodes[id].ty) && past.1.fits(&plan.nodes[id].ty)
                }
                (op, _) => !matches!(op, Op::Recall { .. }),
            })
            && self.time >= plan.clock.start()
            && scope.agents.iter().zip(&self.progress).all(progress_fits)
            && stewards.zip(&self.ledgers).all(|(steward, ledger)| {
                (steward.actuator.events
                    || ledger
                        .fits(&steward.actuator.ty, steward.history > 0 && steward.is_wanted(self.time, &plan.clock)))
                    && (steward.settings.resolve.is_some() || ledger.claims.is_empty())
                    && steward.lags == ledger.previous.is_some()
            })
    }
}
