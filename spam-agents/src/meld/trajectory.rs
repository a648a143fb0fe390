//! A process that follows its pilot's event queue, and replays when it hears of an event late.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Value};

use super::compiled::{CompiledCast, Kind};
use super::process::{Engine, Input, Process};
use crate::network::{EventRange, Frame, ReplayBuffer, Stamp, has_regular_snapshots};

type Result<T = (), E = AgentError> = std::result::Result<T, E>;

/// The frames between snapshots.
const PERIOD: Frame = 16;

/// What it takes to run one avatar.
pub(super) struct Context<'a> {
    pub(super) compiled: &'a CompiledCast,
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
pub(super) struct Trajectory {
    pub(super) process: Process,
    /// Snapshots are packed, which makes them a fifth of the size.
    buffer: ReplayBuffer<Input, Box<[u8]>>,
    /// The signals of the frames that may yet be replayed, in order.
    pub(super) emissions: Vec<Emission>,
}

impl Context<'_> {
    /// Runs a frame, and notes its signals.
    pub(super) fn step<'a>(
        &mut self,
        process: &mut Process,
        frame: Frame,
        events: impl Iterator<Item = &'a Input>,
        emissions: &mut Vec<Emission>,
    ) -> Result {
        self.engine.step(self.compiled, self.kind, process, events)?;
        let emission = |&signal| Emission { frame, signal, pose: process.pose(self.kind).into() };
        emissions.extend(self.engine.signals.iter().map(emission));
        Ok(())
    }
}

impl Trajectory {
    /// From a process at the start of `frame`.
    pub(super) fn new(frame: Frame, process: Process) -> Result<Self> {
        Ok(Self { buffer: ReplayBuffer::new(frame, pack(&process)?), process, emissions: Vec::new() })
    }

    /// A copy that goes on from the head at another level, with the events that are still to come.
    pub(super) fn switched(&self, context: &mut Context<'_>, level: usize) -> Result<Self> {
        let mut process = self.process.clone();
        context.engine.switch(context.compiled, context.kind, &mut process, level)?;
        let mut trajectory = Self { emissions: self.emissions.clone(), ..Self::new(self.head(), process)? };
        self.buffer
            .events_from(self.head())
            .for_each(|(stamp, input)| _ = trajectory.insert(stamp.clone(), input.clone()));
        Ok(trajectory)
    }

    pub(super) fn fits(&self, kind: &Kind) -> bool {
        self.process.fits(kind) && has_regular_snapshots(self.buffer.taken(), self.head(), PERIOD)
    }

    /// The number of the frame that it runs next.
    pub(super) fn head(&self) -> Frame {
        self.buffer.head()
    }

    /// The first frame that it can go back to.
    pub(super) fn oldest(&self) -> Frame {
        self.buffer.oldest()
    }

    /// Adds an event. Returns false if its frame is too old to replay.
    pub(super) fn insert(&mut self, stamp: Stamp, input: Input) -> bool {
        let is_in_reach = stamp.frame >= self.oldest();
        if is_in_reach {
            self.buffer.insert(stamp, input);
        }
        is_in_reach
    }

    /// Replays from before the events that came late, and says whether there were any.
    pub(super) fn replay(&mut self, context: &mut Context<'_>) -> Result<bool> {
        let Self { process, buffer, emissions } = self;
        let Some(late) = buffer.late() else { return Ok(false) };
        let &(start, ref snapshot) = buffer.before(late);
        *process = postcard::from_bytes(snapshot)?;
        let mut again = Vec::new();
        buffer.replay(start, |frame, events, snapshot| {
            context.step(process, frame, inputs(events), &mut again)?;
            snapshot.map_or(Ok(()), |snapshot| pack(process).map(|packed| *snapshot = packed))
        })?;
        emissions.retain(|emission| emission.frame < late);
        emissions.extend(again.into_iter().filter(|emission| emission.frame >= late));
        Ok(true)
    }

    /// Runs on towards the start of frame `end`, by no more than `most` frames.
    pub(super) fn run(&mut self, context: &mut Context<'_>, end: Frame, most: Frame) -> Result {
        for frame in self.head()..end.min(self.head().saturating_add(most)) {
            context.step(&mut self.process, frame, inputs(self.buffer.events_in(frame)), &mut self.emissions)?;
            let is_due = frame + 1 - self.buffer.before(frame).0 >= PERIOD;
            self.buffer.advance(is_due.then(|| pack(&self.process)).transpose()?);
        }
        Ok(())
    }

    /// The process's digest at the start of `frame`, which must be from the oldest up to the head. No replay may be
    /// due.
    pub(super) fn digest_at(&self, context: &mut Context<'_>, frame: Frame) -> Result<u64> {
        let (start, snapshot) = self.buffer.before(frame);
        let mut process: Process = postcard::from_bytes(snapshot)?;
        let events = |frame| inputs(self.buffer.events_in(frame));
        (*start..frame)
            .try_for_each(|frame| context.engine.step(context.compiled, context.kind, &mut process, events(frame)))?;
        Ok(process.digest())
    }

    /// Frees what only an event before `frame` would need.
    pub(super) fn prune(&mut self, frame: Frame) {
        self.buffer.prune(frame.min(self.head()));
    }
}

fn inputs(events: EventRange<'_, Input>) -> impl Iterator<Item = &Input> {
    events.map(|(_, input)| input)
}

fn pack(process: &Process) -> Result<Box<[u8]>> {
    Ok(postcard::to_stdvec(process)?.into())
}
