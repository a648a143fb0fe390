//! A run as bytes. Each format has types of its own, so that changing a run-time type cannot change what is stored.
//!
//! A checkpoint is `SPAM`, a byte with the format, a [`Head`] and the format's image in postcard, and a checksum of all that.
//! Every format keeps the first two and the last. Whatever changes the rest, or what a built-in agent saves, needs a new
//! format, and a way to read the old ones.

mod convert;
mod format1;
mod format2;
mod format3;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::execute::{Progress, StepControl, Trajectory};
use crate::node::Memory;
use crate::plan::{Plan, digest};
use crate::program::Subset;
use crate::steward::{Loops, StewardState};
use crate::time::Time;

const MAGIC: &[u8] = b"SPAM";
const FORMAT: u8 = 3;
/// The layout of the solvers' own memory: the systems' trajectories, and then each open loop's [`StepControl`] after the
/// index of its agent. Any change to those or to their parts needs a new number.
const SOLVER_LAYOUT: u32 = 1;

/// The state of a [`Subset`] at one settled instant. Each list is in the order of the subset's scope.
pub(crate) struct Image<S> {
    pub(crate) time: Time,
    pub(crate) ended: bool,
    pub(crate) agents: Vec<S>,
    pub(crate) progress: Vec<Progress>,
    pub(crate) stewards: Vec<StewardState>,
    pub(crate) memories: Vec<Memory>,
    /// With `None`, a system restarts from its members' states.
    pub(crate) systems: Vec<Option<Trajectory>>,
}

/// Identifies the graph that a checkpoint belongs to.
#[derive(Serialize, Deserialize)]
struct Head {
    fingerprint: u64,
    edition: u64,
}

/// Writes a checkpoint of the `whole` graph.
pub(crate) fn write(whole: &Subset, image: Image<Vec<u8>>, note: &[u8]) -> Result<Vec<u8>, Error> {
    let head = Head { fingerprint: whole.plan().fingerprint, edition: whole.plan().edition };
    let mut solvers = postcard::to_stdvec(&image.systems).map_err(unsaved)?;
    for control in image.progress.iter().enumerate().filter_map(|(index, it)| Some((index, it.control.get()?))) {
        solvers = postcard::to_extend(&control, solvers).map_err(unsaved)?;
    }
    let run = convert::store(whole, image, is_forecast(whole.plan()), note);
    let stored = format3::Image { run, solver_layout: SOLVER_LAYOUT, solvers };
    let mut bytes = postcard::to_extend(&(head, stored), [MAGIC, &[FORMAT]].concat()).map_err(unsaved)?;
    bytes.extend(digest(&bytes).to_le_bytes());
    Ok(bytes)
}

/// Gives its image and its note.
pub(crate) fn read(whole: &Subset, checkpoint: &[u8]) -> Result<(Image<Vec<u8>>, Vec<u8>), Error> {
    let (plan, (format, inside)) = (whole.plan(), unseal(checkpoint)?);
    let (head, rest) = postcard::take_from_bytes::<Head>(inside).map_err(|_| damaged())?;
    if head.fingerprint != plan.fingerprint {
        return Err(Error::of_another_scene("its agents, its links or its start differ"));
    }
    let other_parameters = || Error::of_another_scene("its parameters or its files differ");
    if head.edition != plan.edition {
        return Err(other_parameters());
    }
    let format3::Image { run: mut stored, solver_layout, solvers } = match format {
        1 => format2::Image::from(decode::<format1::Image>(rest)?).into(),
        2 => decode::<format2::Image>(rest)?.into(),
        _ => decode(rest)?,
    };
    if stored.is_forecast.is_some_and(|was| was != is_forecast(plan)) {
        return Err(other_parameters());
    }
    let note = std::mem::take(&mut stored.note);
    let mut image = convert::restore(whole, stored).ok_or_else(damaged)?;
    if solver_layout == SOLVER_LAYOUT {
        read_solvers(&solvers, &mut image).ok_or_else(damaged)?;
    }
    Ok((image, note))
}

fn read_solvers(bytes: &[u8], image: &mut Image<Vec<u8>>) -> Option<()> {
    let (trajectories, mut rest) = postcard::take_from_bytes::<Vec<_>>(bytes).ok()?;
    if trajectories.len() == image.systems.len() {
        image.systems = trajectories;
    }
    while !rest.is_empty() {
        let ((index, control), after) = postcard::take_from_bytes::<(usize, StepControl)>(rest).ok()?;
        (*image.progress.get_mut(index)?.control, rest) = (control, after);
    }
    Some(())
}

pub(crate) fn unsaved(cause: postcard::Error) -> Error {
    Error::refusal(format_args!("a value cannot be saved: {cause}"))
}

/// Stored in the checkpoint, since a scene's edition is the same with `Forecast` as with no policy.
fn is_forecast(plan: &Plan) -> bool {
    plan.policy == Loops::Forecast
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    if let Ok((image, [])) = postcard::take_from_bytes(bytes) { Ok(image) } else { Err(damaged()) }
}

fn damaged() -> Error {
    Error::refusal("the checkpoint is damaged")
}

/// The format, and what lies between that and the checksum.
fn unseal(checkpoint: &[u8]) -> Result<(u8, &[u8]), Error> {
    let Some(&[format, ref rest @ ..]) = checkpoint.strip_prefix(MAGIC) else {
        let is_cut = MAGIC.starts_with(checkpoint);
        return Err(Error::refusal(if is_cut {
            "the checkpoint is cut short"
        } else {
            "this is not a checkpoint, or is damaged"
        }));
    };
    let is_whole =
        |&(_, sum): &(_, &[u8; 8])| digest(&checkpoint[..checkpoint.len() - sum.len()]).to_le_bytes() == *sum;
    match (format, rest.split_last_chunk().filter(is_whole)) {
        (1..=FORMAT, Some((inside, _))) => Ok((format, inside)),
        (newer, inside) if newer > FORMAT => Err(Error::refusal(format_args!(
            "the checkpoint is from a newer version of SPAM{}: it has format {newer}, and this version reads format {FORMAT}",
            if inside.is_some() { "" } else { ", or is damaged" }
        ))),
        _ => Err(Error::refusal("the checkpoint is damaged or cut short: its checksum is wrong")),
    }
}
