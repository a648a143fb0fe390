//! A process that follows its pilot's event queue, and replays when it hears of an event late.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Value};

use super::process::{Engine, Input, Process};
use super::script::{Kind, Script};
use crate::network::Frame;
use crate::tape::{Run, Stamp, Tape, is_regular};

type Outcome<T = ()> = Result<T, AgentError>;

/// The frames between snapshots.
const PERIOD: Frame = 16;

/// What it takes to run one avatar.
pub(super) struct Rig<'a> {
    pub(super) script: &'a Script,
    pub(super) kind: &'a Kind,
    pub(super) engine: &'a mut Engine,
}

/// A signal, with the pose at the end of its frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Emission {
    pub(super) frame: Frame,
    pub(super) signal: usize,
    pub(super) pose: Box<[Value]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Track {
    pub(super) process: Process,
    /// Snapshots are packed, which makes them a fifth of the size.
    tape: Tape<Input, Box<[u8]>>,
    /// Of the frames that may yet be replayed, in order.
    pub(super) emissions: Vec<Emission>,
}

impl Rig<'_> {
    /// Runs a frame, and notes its signals.
    pub(super) fn step<'a>(
        &mut self,
        process: &mut Process,
        (frame, events): (Frame, impl Iterator<Item = &'a Input>),
        emissions: &mut Vec<Emission>,
    ) -> Outcome {
        self.engine.step(self.script, self.kind, process, events)?;
        let emission = |&signal| Emission { frame, signal, pose: process.pose(self.kind).into() };
        emissions.extend(self.engine.signals.iter().map(emission));
        Ok(())
    }
}

impl Track {
    /// From a process at the start of `frame`.
    pub(super) fn new(frame: Frame, process: Process) -> Outcome<Self> {
        Ok(Self { tape: Tape::new(frame, pack(&process)?), process, emissions: Vec::new() })
    }

    /// One that goes on from here at another level, with the events that are still to come.
    pub(super) fn switched(&self, rig: &mut Rig<'_>, level: usize) -> Outcome<Self> {
        let mut process = self.process.clone();
        rig.engine.switch(rig.script, rig.kind, &mut process, level)?;
        let mut track = Self { emissions: self.emissions.clone(), ..Self::new(self.head(), process)? };
        self.tape.events_from(self.head()).for_each(|(stamp, input)| _ = track.insert(stamp.clone(), input.clone()));
        Ok(track)
    }

    pub(super) fn fits(&self, kind: &Kind) -> bool {
        self.process.fits(kind) && is_regular(self.tape.taken(), self.head(), PERIOD)
    }

    /// The number of the frame that it runs next.
    pub(super) fn head(&self) -> Frame {
        self.tape.head()
    }

    /// The first frame that it can go back to.
    pub(super) fn oldest(&self) -> Frame {
        self.tape.oldest()
    }

    /// Says whether it can still take an event of that frame.
    pub(super) fn insert(&mut self, stamp: Stamp, input: Input) -> bool {
        (stamp.frame >= self.oldest()).then(|| self.tape.insert(stamp, input)).is_some()
    }

    /// Replays from before the events that came late, and says whether there were any.
    pub(super) fn replay(&mut self, rig: &mut Rig<'_>) -> Outcome<bool> {
        let Self { process, tape, emissions } = self;
        let Some(late) = tape.late() else { return Ok(false) };
        let &(start, ref snapshot) = tape.before(late);
        *process = postcard::from_bytes(snapshot)?;
        let mut again = Vec::new();
        tape.replay(start, |frame, events, snapshot| {
            rig.step(process, (frame, inputs(events)), &mut again)?;
            snapshot.map_or(Ok(()), |snapshot| pack(process).map(|packed| *snapshot = packed))
        })?;
        emissions.retain(|emission| emission.frame < late);
        emissions.extend(again.into_iter().filter(|emission| emission.frame >= late));
        Ok(true)
    }

    /// Runs on towards the start of frame `end`, by no more than `most` frames.
    pub(super) fn run(&mut self, rig: &mut Rig<'_>, end: Frame, most: Frame) -> Outcome {
        for frame in self.head()..end.min(self.head().saturating_add(most)) {
            rig.step(&mut self.process, (frame, inputs(self.tape.events_in(frame))), &mut self.emissions)?;
            let is_due = frame + 1 - self.tape.before(frame).0 >= PERIOD;
            self.tape.advance(is_due.then(|| pack(&self.process)).transpose()?);
        }
        Ok(())
    }

    /// At the start of a frame from the oldest up to the head, with no replay due.
    pub(super) fn digest_at(&self, rig: &mut Rig<'_>, frame: Frame) -> Outcome<u64> {
        let (start, snapshot) = self.tape.before(frame);
        let mut process: Process = postcard::from_bytes(snapshot)?;
        let events = |frame| inputs(self.tape.events_in(frame));
        (*start..frame).try_for_each(|frame| rig.engine.step(rig.script, rig.kind, &mut process, events(frame)))?;
        Ok(process.digest())
    }

    /// Says that no more events will come for the frames before this one.
    pub(super) fn prune(&mut self, frame: Frame) {
        self.tape.prune(frame.min(self.head()));
    }
}

fn inputs(events: Run<'_, Input>) -> impl Iterator<Item = &Input> {
    events.map(|(_, input)| input)
}

fn pack(process: &Process) -> Outcome<Box<[u8]>> {
    Ok(postcard::to_stdvec(process)?.into())
}
