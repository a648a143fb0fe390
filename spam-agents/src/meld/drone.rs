//! An active drone, and how it catches up with its pilot (the paper's §3.5).
//!
//! A drone always has an *exact* trajectory: the checkpoint, run on at full detail. To catch up, it shows a *coarse*
//! trajectory instead, which drops to a coarser level, runs fast and returns to full detail. If the coarse trajectory's
//! digest then equals the pilot's, it becomes the exact one. If not, the exact trajectory is run until it has caught
//! up.

use serde::{Deserialize, Serialize};
use spam_core::AgentError;

use super::compiled::Kind;
use super::process::{Input, Process};
use super::settings::Config;
use super::trajectory::{Context, Emission, Trajectory};
use crate::network::{Frame, Stamp};

type Result<T = (), E = AgentError> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Drone {
    exact: Trajectory,
    coarse: Option<Box<Coarse>>,
    /// Whether a coarse trajectory has failed. The drone then stays at full detail.
    has_coarse_failed: bool,
    /// The signals that have been reported as predicted, each with its frame.
    predicted: Vec<(Frame, usize)>,
    /// The confirmed signals before this frame have been reported.
    confirmed: Frame,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Coarse {
    trajectory: Trajectory,
    phase: Phase,
    /// Whether an event has come that is older than its last change of level.
    is_invalidated: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Phase {
    /// With the host steps that the change of level still takes.
    Down(Frame),
    /// With the fraction of a frame that is carried over to the next host step.
    Fast(f64),
    Up(Frame),
    /// The pilot is to be asked for its digest.
    NeedsDigest,
    /// With the pilot's digest and its frame, once they have come.
    AwaitingDigest(Option<(Frame, u64)>),
    /// The digests differed, so the exact trajectory is catching up.
    Repairing,
}

/// Where the pilot is.
#[derive(Clone, Copy)]
pub(super) struct PilotProgress {
    /// The frame that the pilot runs in this host step, by the best estimate.
    pub(super) frame: Frame,
    /// All the pilot's events before this frame have arrived.
    pub(super) complete_before: Frame,
}

/// What a drone has done in one host step.
#[derive(Default)]
pub(super) struct StepOutcome {
    pub(super) has_replayed: bool,
    pub(super) is_repaired: bool,
    pub(super) wants_digest: bool,
}

/// The host steps that it takes to make up `lag` frames: η′/ρ + 2λ, where η′ = (η + 2λ)ρ/(ρ − 1).
fn host_steps_to_catch_up(lag: Frame, speedup: f64, switching: Frame) -> f64 {
    let (eta, rho, lambda) = (lag as f64, speedup, switching as f64);
    let accelerated = (eta + 2.0 * lambda) * rho / (rho - 1.0);
    accelerated / rho + 2.0 * lambda
}

/// The finest level that catches up in time, or else the coarsest.
fn choose_level(kind: &Kind, lag: Frame, config: &Config) -> usize {
    let is_enough = |&level: &usize| {
        host_steps_to_catch_up(lag, kind.levels[level].speedup, kind.switching) <= config.catch_up as f64
    };
    if lag <= config.slack { 0 } else { (1..kind.levels.len()).find(is_enough).unwrap_or(kind.levels.len() - 1) }
}

impl Drone {
    /// From the checkpoint of a frame, and the events that have come meanwhile.
    pub(super) fn new(frame: Frame, process: Process, events: Vec<(Stamp, Input)>) -> Result<Self> {
        let mut drone = Self {
            exact: Trajectory::new(frame, process)?,
            coarse: None,
            has_coarse_failed: false,
            predicted: Vec::new(),
            confirmed: frame,
        };
        for (stamp, input) in events {
            drone.insert(stamp, input);
        }
        Ok(drone)
    }

    pub(super) fn fits(&self, kind: &Kind) -> bool {
        self.exact.fits(kind) && self.coarse.as_ref().is_none_or(|coarse| coarse.trajectory.fits(kind))
    }

    pub(super) fn shown(&self) -> &Trajectory {
        self.coarse.as_ref().map_or(&self.exact, |coarse| &coarse.trajectory)
    }

    pub(super) fn insert(&mut self, stamp: Stamp, input: Input) {
        if let Some(coarse) = &mut self.coarse {
            coarse.is_invalidated |= !coarse.trajectory.insert(stamp.clone(), input.clone());
        }
        self.exact.insert(stamp, input);
    }

    /// Takes the pilot's digest at the start of a frame.
    pub(super) fn on_digest(&mut self, frame: Frame, digest: u64) {
        if let Some(Coarse { phase: Phase::AwaitingDigest(answer), .. }) = self.coarse.as_deref_mut() {
            *answer = Some((frame, digest));
        }
    }

    pub(super) fn step(
        &mut self,
        context: &mut Context<'_>,
        config: &Config,
        progress: PilotProgress,
    ) -> Result<StepOutcome> {
        let mut outcome = StepOutcome { has_replayed: self.exact.replay(context)?, ..StepOutcome::default() };
        // Only the exact trajectory gives confirmed signals. If any sense waits for those, it keeps up with the
        // confirmed frames.
        let mut confirmed = progress;
        if self.coarse.is_some() && context.compiled.has_confirmed_senses_of(context.kind) {
            self.exact.run(context, progress.complete_before, config.pace)?;
            confirmed.complete_before = self.exact.head().min(progress.complete_before);
        }
        // A coarse level may lose state that a formula needs, so its failure only sends the drone back to full detail.
        if self.step_coarse(context, config, confirmed, &mut outcome).is_err() {
            (self.coarse, self.has_coarse_failed, outcome.is_repaired) = (None, true, true);
        }
        match self.coarse.as_deref() {
            None => self.exact.run(context, progress.frame + 1, config.pace)?,
            Some(Coarse { phase: Phase::Repairing, trajectory, .. }) => {
                self.exact.run(context, trajectory.head(), config.pace)?;
                outcome.is_repaired =
                    self.coarse.take_if(|coarse| coarse.trajectory.head() <= self.exact.head()).is_some();
            }
            Some(_) => {}
        }
        self.exact.prune(progress.complete_before);
        Ok(outcome)
    }

    fn step_coarse(
        &mut self,
        context: &mut Context<'_>,
        config: &Config,
        progress: PilotProgress,
        outcome: &mut StepOutcome,
    ) -> Result {
        if self.coarse.is_none()
            && !self.has_coarse_failed
            && let level @ 1.. = choose_level(context.kind, progress.frame.saturating_sub(self.exact.head()), config)
        {
            let (trajectory, phase) = (self.exact.switched(context, level)?, Phase::Down(context.kind.switching));
            self.coarse = Some(Box::new(Coarse { trajectory, phase, is_invalidated: false }));
        }
        let Some(coarse) = &mut self.coarse else { return Ok(()) };
        outcome.has_replayed |= coarse.trajectory.replay(context)?;
        if let Some(proved) = coarse.step(context, config, progress, outcome)? {
            let old = std::mem::replace(&mut self.exact, self.coarse.take().expect("it has just been run").trajectory);
            let (earlier, emissions) = (old.emissions.into_iter(), &mut self.exact.emissions);
            emissions
                .splice(..emissions.partition_point(|it| it.frame < proved), earlier.filter(|it| it.frame < proved));
        }
        Ok(())
    }

    /// Reports each new signal to `listener` twice: with `false` as predicted, and with `true` once no event can undo
    /// it.
    pub(super) fn report_signals(&mut self, complete_before: Frame, mut listener: impl FnMut(&Emission, bool)) {
        let Self { exact, coarse, predicted, confirmed, .. } = self;
        let (earlier, end) = (*confirmed, complete_before.min(exact.head()).max(*confirmed));
        let shown = coarse.iter().flat_map(|coarse| &coarse.trajectory.emissions);
        for emission in exact.emissions.iter().chain(shown).filter(|emission| emission.frame >= earlier) {
            if !predicted.contains(&(emission.frame, emission.signal)) {
                predicted.push((emission.frame, emission.signal));
                listener(emission, false);
            }
        }
        let settled = exact.emissions.drain(..exact.emissions.partition_point(|emission| emission.frame < end));
        settled.filter(|emission| emission.frame >= earlier).for_each(|emission| listener(&emission, true));
        predicted.retain(|(frame, _)| *frame >= end);
        *confirmed = end;
    }
}

impl Coarse {
    /// Returns the frame from which this trajectory has proved exact, if it has.
    fn step(
        &mut self,
        context: &mut Context<'_>,
        config: &Config,
        progress: PilotProgress,
        outcome: &mut StepOutcome,
    ) -> Result<Option<Frame>> {
        match self.phase {
            Phase::Down(0) => self.accelerate(context, 0.0, progress)?,
            Phase::Down(left) => self.phase = Phase::Down(left - 1),
            Phase::Fast(credit) => self.accelerate(context, credit, progress)?,
            Phase::Up(left) if left > 1 => self.phase = Phase::Up(left - 1),
            Phase::Up(_) => self.return_to_full_detail(context)?,
            Phase::NeedsDigest | Phase::AwaitingDigest(_) | Phase::Repairing => {
                self.trajectory.run(context, progress.frame + 1, config.pace)?;
                return self.check(context, progress, outcome);
            }
        }
        Ok(None)
    }

    /// Runs towards the frame that the pilot will have reached when the drone is back at full detail.
    fn accelerate(&mut self, context: &mut Context<'_>, credit: f64, progress: PilotProgress) -> Result {
        let (credit, switching) =
            (credit + context.kind.levels[self.trajectory.process.level].speedup, context.kind.switching);
        let goal = progress.frame + 1 + switching;
        self.trajectory.run(context, goal, credit as Frame)?;
        self.trajectory.prune(progress.complete_before);
        self.phase = if self.trajectory.head() < goal { Phase::Fast(credit.fract()) } else { Phase::Up(switching) };
        if let Phase::Up(0) = self.phase { self.return_to_full_detail(context) } else { Ok(()) }
    }

    fn return_to_full_detail(&mut self, context: &mut Context<'_>) -> Result {
        (self.trajectory, self.phase) = (self.trajectory.switched(context, 0)?, Phase::NeedsDigest);
        Ok(())
    }

    fn check(
        &mut self,
        context: &mut Context<'_>,
        progress: PilotProgress,
        outcome: &mut StepOutcome,
    ) -> Result<Option<Frame>> {
        self.phase = match self.phase {
            _ if self.is_invalidated => Phase::Repairing,
            // A coarse net may leave parts of the pose to the first frame at full detail.
            Phase::AwaitingDigest(Some((frame, _))) if frame <= self.trajectory.oldest() => Phase::NeedsDigest,
            Phase::AwaitingDigest(Some((frame, digest)))
                if frame <= self.trajectory.head().min(progress.complete_before) =>
            {
                if self.trajectory.digest_at(context, frame)? == digest {
                    return Ok(Some(frame));
                }
                Phase::Repairing
            }
            phase => phase,
        };
        if let Phase::NeedsDigest = self.phase {
            (self.phase, outcome.wants_digest) = (Phase::AwaitingDigest(None), true);
        }
        Ok(None)
    }
}
