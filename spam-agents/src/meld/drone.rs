//! An active drone, and how it catches up with its pilot (the paper's §3.5).
//!
//! It always has an *exact* track: the checkpoint, run on at full detail. To catch up it leaves that
//! behind, and shows a *rough* one that goes down to a coarser level, runs fast and comes up again. If
//! the rough one's digest then equals the pilot's, it is the exact one. If not, the exact one is brought up to it.

use serde::{Deserialize, Serialize};
use spam_core::AgentError;

use super::process::{Input, Process};
use super::script::Kind;
use super::settings::Rules;
use super::track::{Emission, Rig, Track};
use crate::network::Frame;
use crate::tape::Stamp;

type Outcome<T = ()> = Result<T, AgentError>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Drone {
    exact: Track,
    rough: Option<Box<Rough>>,
    /// Whether a rough track has failed, so that it keeps to full detail.
    is_wary: bool,
    /// The signals that pilots have been told of as predicted, each with its frame.
    predicted: Vec<(Frame, usize)>,
    /// They have been told of the confirmed ones before this frame.
    confirmed: Frame,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Rough {
    track: Track,
    phase: Phase,
    /// Whether an event has come that is older than its last change of level.
    is_spoilt: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Phase {
    /// With the ticks that the change of level still takes.
    Down(Frame),
    /// With the part of a frame that it may run, and has not.
    Fast(f64),
    Up(Frame),
    /// The pilot is to be asked for its digest.
    Doubting,
    /// With the answer, and its frame.
    Asking(Option<(Frame, u64)>),
    Mending,
}

/// Where the pilot is.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    /// The frame that it runs in this tick, by the best estimate.
    pub(super) frame: Frame,
    /// All its events before this frame are here.
    pub(super) through: Frame,
}

/// What a drone has done in one tick.
#[derive(Default)]
pub(super) struct Deeds {
    pub(super) has_replayed: bool,
    pub(super) is_mended: bool,
    pub(super) wants_digest: bool,
}

/// The ticks that it takes to make up `lag` frames: η′/ρ + 2λ, where η′ = (η + 2λ)ρ/(ρ − 1).
fn ticks_to_catch_up(lag: Frame, speedup: f64, switching: Frame) -> f64 {
    let (eta, rho, lambda) = (lag as f64, speedup, switching as f64);
    let accelerated = (eta + 2.0 * lambda) * rho / (rho - 1.0);
    accelerated / rho + 2.0 * lambda
}

/// The finest level that catches up in time, or else the coarsest.
fn choose_level(kind: &Kind, lag: Frame, rules: &Rules) -> usize {
    let is_enough =
        |&level: &usize| ticks_to_catch_up(lag, kind.levels[level].speedup, kind.switching) <= rules.catch_up as f64;
    if lag <= rules.slack { 0 } else { (1..kind.levels.len()).find(is_enough).unwrap_or(kind.levels.len() - 1) }
}

impl Drone {
    /// From the checkpoint of a frame, and the events that have come meanwhile.
    pub(super) fn new(frame: Frame, process: Process, events: Vec<(Stamp, Input)>) -> Outcome<Self> {
        let mut drone = Self {
            exact: Track::new(frame, process)?,
            rough: None,
            is_wary: false,
            predicted: Vec::new(),
            confirmed: frame,
        };
        events.into_iter().for_each(|(stamp, input)| drone.insert(stamp, input));
        Ok(drone)
    }

    pub(super) fn fits(&self, kind: &Kind) -> bool {
        self.exact.fits(kind) && self.rough.as_ref().is_none_or(|rough| rough.track.fits(kind))
    }

    pub(super) fn shown(&self) -> &Track {
        self.rough.as_ref().map_or(&self.exact, |rough| &rough.track)
    }

    pub(super) fn insert(&mut self, stamp: Stamp, input: Input) {
        if let Some(rough) = &mut self.rough {
            rough.is_spoilt |= !rough.track.insert(stamp.clone(), input.clone());
        }
        self.exact.insert(stamp, input);
    }

    /// Takes the pilot's digest at the start of a frame.
    pub(super) fn hear_digest(&mut self, frame: Frame, digest: u64) {
        if let Some(Rough { phase: Phase::Asking(answer), .. }) = self.rough.as_deref_mut() {
            *answer = Some((frame, digest));
        }
    }

    pub(super) fn tick(&mut self, rig: &mut Rig<'_>, rules: &Rules, lead: Lead) -> Outcome<Deeds> {
        let mut deeds = Deeds { has_replayed: self.exact.replay(rig)?, ..Deeds::default() };
        // Only the exact track gives confirmed signals, so if anybody waits for those it keeps up with what is confirmed.
        let mut confirmed = lead;
        if self.rough.is_some() && rig.script.has_confirmed_senses_of(rig.kind) {
            self.exact.run(rig, lead.through, rules.pace)?;
            confirmed.through = self.exact.head().min(lead.through);
        }
        // What a mapping has lost may be what a formula needs.
        if self.tick_roughly(rig, rules, confirmed, &mut deeds).is_err() {
            (self.rough, self.is_wary, deeds.is_mended) = (None, true, true);
        }
        match self.rough.as_deref() {
            None => self.exact.run(rig, lead.frame + 1, rules.pace)?,
            Some(Rough { phase: Phase::Mending, track, .. }) => {
                self.exact.run(rig, track.head(), rules.pace)?;
                deeds.is_mended = self.rough.take_if(|rough| rough.track.head() <= self.exact.head()).is_some();
            }
            Some(_) => {}
        }
        self.exact.prune(lead.through);
        Ok(deeds)
    }

    fn tick_roughly(&mut self, rig: &mut Rig<'_>, rules: &Rules, lead: Lead, deeds: &mut Deeds) -> Outcome {
        if self.rough.is_none()
            && !self.is_wary
            && let level @ 1.. = choose_level(rig.kind, lead.frame.saturating_sub(self.exact.head()), rules)
        {
            let (track, phase) = (self.exact.switched(rig, level)?, Phase::Down(rig.kind.switching));
            self.rough = Some(Box::new(Rough { track, phase, is_spoilt: false }));
        }
        let Some(rough) = &mut self.rough else { return Ok(()) };
        deeds.has_replayed |= rough.track.replay(rig)?;
        if let Some(proved) = rough.tick(rig, rules, lead, deeds)? {
            let old = std::mem::replace(&mut self.exact, self.rough.take().expect("it has just been run").track);
            let (earlier, emissions) = (old.emissions.into_iter(), &mut self.exact.emissions);
            emissions
                .splice(..emissions.partition_point(|it| it.frame < proved), earlier.filter(|it| it.frame < proved));
        }
        Ok(())
    }

    /// Tells of each new signal as predicted, with `false`, and once no event can take it back, with `true`.
    pub(super) fn tell(&mut self, through: Frame, mut listener: impl FnMut(&Emission, bool)) {
        let Self { exact, rough, predicted, confirmed, .. } = self;
        let (earlier, end) = (*confirmed, through.min(exact.head()).max(*confirmed));
        let shown = rough.iter().flat_map(|rough| &rough.track.emissions);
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

impl Rough {
    /// Gives the frame from which it has proved exact, if it has.
    fn tick(&mut self, rig: &mut Rig<'_>, rules: &Rules, lead: Lead, deeds: &mut Deeds) -> Outcome<Option<Frame>> {
        match self.phase {
            Phase::Down(0) => self.accelerate(rig, 0.0, lead)?,
            Phase::Down(left) => self.phase = Phase::Down(left - 1),
            Phase::Fast(credit) => self.accelerate(rig, credit, lead)?,
            Phase::Up(left) if left > 1 => self.phase = Phase::Up(left - 1),
            Phase::Up(_) => self.come_up(rig)?,
            Phase::Doubting | Phase::Asking(_) | Phase::Mending => {
                self.track.run(rig, lead.frame + 1, rules.pace)?;
                return self.check(rig, lead, deeds);
            }
        }
        Ok(None)
    }

    /// It runs as far as the pilot will be once it is back at full detail.
    fn accelerate(&mut self, rig: &mut Rig<'_>, credit: f64, lead: Lead) -> Outcome {
        let (credit, switching) = (credit + rig.kind.levels[self.track.process.level].speedup, rig.kind.switching);
        let goal = lead.frame + 1 + switching;
        self.track.run(rig, goal, credit as Frame)?;
        self.track.prune(lead.through);
        self.phase = if self.track.head() < goal { Phase::Fast(credit.fract()) } else { Phase::Up(switching) };
        if let Phase::Up(0) = self.phase { self.come_up(rig) } else { Ok(()) }
    }

    fn come_up(&mut self, rig: &mut Rig<'_>) -> Outcome {
        (self.track, self.phase) = (self.track.switched(rig, 0)?, Phase::Doubting);
        Ok(())
    }

    fn check(&mut self, rig: &mut Rig<'_>, lead: Lead, deeds: &mut Deeds) -> Outcome<Option<Frame>> {
        self.phase = match self.phase {
            _ if self.is_spoilt => Phase::Mending,
            // A coarse net may leave parts of the pose to the first frame at full detail.
            Phase::Asking(Some((frame, _))) if frame <= self.track.oldest() => Phase::Doubting,
            Phase::Asking(Some((frame, digest))) if frame <= self.track.head().min(lead.through) => {
                if self.track.digest_at(rig, frame)? == digest {
                    return Ok(Some(frame));
                }
                Phase::Mending
            }
            phase => phase,
        };
        if let Phase::Doubting = self.phase {
            (self.phase, deeds.wants_digest) = (Phase::Asking(None), true);
        }
        Ok(None)
    }
}
