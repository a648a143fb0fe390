//! `--save`, `--save-every` and `--resume`.

use std::io;
use std::path::Path;

use spam_core::{Clock, Period, Simulation, Snapshot, Time};

use super::Failure;
use super::table::Table;
use crate::files::{FileStamps, OutputFile, read_bytes};
use crate::library::SampledRateLimit;
use crate::report::Report;
use crate::terminal::warn;
use crate::{Registry, Scene};

/// In bytes.
const LARGEST: u64 = 2 << 30;

/// Keeps one file up to date with a run.
pub(super) struct Saver {
    pub(super) target: OutputFile,
    /// The grid of `--save-every`, and its next point.
    every: Option<(Clock, Time)>,
    /// Whether the last periodic save has failed.
    has_failed: bool,
    /// The final checkpoint, if it has been taken before the run's end.
    last: Option<Vec<u8>>,
}

impl Saver {
    /// Refuses now what would otherwise fail at the end of a long run.
    pub(super) fn new(
        simulation: &Simulation,
        path: &Path,
        every: Option<Period>,
        read: &FileStamps,
    ) -> Result<Self, Report> {
        check_able(simulation, "saved")?;
        if path == Path::new("-") {
            return Err(Report::plain("--save needs a file, since it replaces what it has written", None));
        }
        let grid = every.map(|every| Clock::new(every).starting_at(simulation.clock().start()));
        let every = grid.map(|grid| (grid, grid.cycle_end(simulation.time())));
        Ok(Self { target: OutputFile::to_replace(path, read)?, every, has_failed: false, last: None })
    }

    /// Whether a periodic save is due. If so, the next one is scheduled.
    pub(super) fn is_due(&mut self, now: Time) -> bool {
        let Some((grid, next)) = self.every.as_mut().filter(|(_, next)| now >= *next) else { return false };
        *next = grid.cycle_end(now);
        true
    }

    /// A disk that is full for a while is no reason to end a long run. Gives a warning when saving begins to fail.
    pub(super) fn save_periodically(
        &mut self,
        simulation: &mut Simulation,
        table: &Table,
    ) -> Result<Option<String>, Failure> {
        let failure = self.write(&take(simulation, table)?).err();
        let had_failed = std::mem::replace(&mut self.has_failed, failure.is_some());
        Ok(failure.filter(|_| !had_failed))
    }

    /// Takes the final checkpoint before hosts leave their peers, since a run cannot resume from after that.
    pub(super) fn take_last(&mut self, simulation: &mut Simulation, table: &Table) -> Result<(), Failure> {
        self.last = Some(take(simulation, table)?);
        Ok(())
    }

    pub(super) fn save_at_the_end(&mut self, simulation: &mut Simulation, table: &Table) -> Result<(), Failure> {
        let (clock, now) = (simulation.clock(), simulation.time());
        if clock.cycle_at(now).is_some_and(|cycle| clock.cycle_start(cycle) != now) {
            warn(&format!(
                "{now} is in the middle of a cycle, so a run that resumes there may differ from an unbroken one"
            ));
        }
        let last = self.last.take().map_or_else(|| take(simulation, table), Ok)?;
        self.write(&last).map_err(Failure::Failed)
    }

    fn write(&self, checkpoint: &[u8]) -> Result<(), String> {
        let written = match checkpoint.len() as u64 {
            0..=LARGEST => self.target.replace(checkpoint),
            _ => Err(io::Error::other(format!("a checkpoint can have {} GiB at most", LARGEST >> 30))),
        };
        written
            .map_err(|cause| format!("cannot save to {}, which stays as it was: {cause}", self.target.name().display()))
    }
}

/// A checkpoint, with a digest of the rows before it.
fn take(simulation: &mut Simulation, table: &Table) -> Result<Vec<u8>, spam_core::Error> {
    simulation.save_with_note(&table.digest_before(simulation.time()).to_note())
}

/// Reads a checkpoint for a `simulation` that has just been built of `scene`.
///
/// Version 0.1 built each `RateLimit` as a [`SampledRateLimit`].
/// For such a checkpoint, the simulation is built again that way.
pub(super) fn read(
    simulation: &mut Simulation,
    scene: &Scene,
    registry: &Registry,
    path: &Path,
) -> Result<Snapshot, Report> {
    check_able(simulation, "resumed")?;
    let bytes = read_bytes(path, LARGEST)?;
    let cause = match simulation.read_checkpoint(&bytes) {
        Ok(snapshot) => return Ok(snapshot),
        Err(cause) => cause,
    };
    let mut registry = registry.clone();
    registry.sub_graph::<SampledRateLimit>("RateLimit");

    let Some(Ok((sampled, _))) = cause.is_of_another_scene().then(|| scene.build_to_record(&registry, |_| {})) else {
        return Err(refusal(path, &cause));
    };
    let snapshot = sampled.read_checkpoint(&bytes).map_err(|cause| refusal(path, &cause))?;
    warn(&format!("{} is of a run in which each `RateLimit` is a `SampledRateLimit`, and goes on so", path.display()));
    *simulation = sampled;
    Ok(snapshot)
}

fn refusal(path: &Path, cause: &spam_core::Error) -> Report {
    let help = "a resume needs the same scene, files and --set flags; only `clock.stop`, what is recorded and the parameters of `Zenoh` may differ";
    let help = cause.is_of_another_scene().then(|| help.into());
    Report::plain(format_args!("cannot resume from {}: {cause}", path.display()), help)
}

/// Takes a simulation that has not run yet to the `snapshot` that was [read] from `path`.
pub(super) fn resume(simulation: &mut Simulation, snapshot: &Snapshot, path: &Path) -> Result<(), Failure> {
    if let Err(error) = simulation.start() {
        super::refuse_parameter(error.clone())?;
        return Err(error.into());
    }
    simulation.restore(snapshot).map_err(|cause| refusal(path, &cause))?;
    if simulation.is_finished() && simulation.clock().stop() != Some(simulation.time()) {
        warn(&format!("an agent or `stop_when` has ended this run at {}, so it goes no further", simulation.time()));
    }
    Ok(())
}

fn check_able(simulation: &Simulation, verb: &str) -> Result<(), Report> {
    let Some(agent) = simulation.unable_to_save().next() else { return Ok(()) };
    let help = "an agent in Rust says `save_by_serde`, and an FMU must be able to serialise its state";
    Err(Report::plain(
        format_args!("this run cannot be {verb}, since its agent `{agent}` cannot save"),
        Some(help.into()),
    ))
}
