//! The checking mode: roll back in every frame, and name each agent whose replay differs from its first run.

use std::collections::VecDeque;

use spam_core::{AgentError, Simulation, Subset};

use super::timeline::{FrameListener, Timeline};
use crate::network::Frame;

pub(super) struct Checker {
    depth: Frame,
    /// The agents' digests after each recent frame, from the first run of that frame.
    digests: VecDeque<(Frame, Vec<u64>)>,
    restored_from: &'static str,
}

impl Checker {
    pub(super) fn new(depth: Frame) -> Self {
        Self { depth, digests: VecDeque::new(), restored_from: "" }
    }

    /// Call this when the timeline's history is replaced.
    pub(super) fn forget(&mut self) {
        self.digests.clear();
    }

    /// Call this after each frame. It replays once from a snapshot and once from a checkpoint, since an agent rewinds
    /// and saves with different code. Returns the first frame that the next check needs.
    pub(super) fn check(&mut self, timeline: &mut Timeline) -> Result<Frame, AgentError> {
        let (last, first) = (timeline.head() - 1, timeline.head().saturating_sub(self.depth).max(timeline.oldest()));
        self.digests.retain(|(frame, _)| (first..last).contains(frame));
        self.digests.push_back((last, timeline.world_mut().digests()?));
        self.replay(timeline, first, "a snapshot")?;
        timeline.reload_snapshot(first)?;
        self.replay(timeline, first, "a checkpoint").map(|()| first)
    }

    fn replay(&mut self, timeline: &mut Timeline, first: Frame, from: &'static str) -> Result<(), AgentError> {
        self.restored_from = from;
        timeline.invalidate(first, None);
        timeline.warp_with(self)?;
        let failed = |failure| Err(AgentError::new(format_args!("replayed from {from}, and only then: {failure}")));
        timeline.failure().map_or(Ok(()), failed)
    }
}

impl FrameListener for Checker {
    fn after_frame(&mut self, world: &mut Simulation, frame: Frame, _: Option<&Subset>) -> Result<(), AgentError> {
        world.take_end();
        let Some((_, first)) = self.digests.iter().find(|(run, _)| *run == frame) else { return Ok(()) };
        let (again, time) = (world.digests()?, world.time());
        let differing = world.agents().zip(first.iter().zip(again)).filter(|(_, (first, again))| **first != *again);
        let names: Vec<_> = differing.map(|(name, _)| format!("`{name}`")).collect();
        if names.is_empty() {
            return Ok(());
        }
        Err(AgentError::new(format_args!(
            "replayed from {}, {} came to another state at {time} than before; \
             some state is left out of that, or something is read from outside the graph",
            self.restored_from,
            names[..names.len().min(8)].join(", "),
        )))
    }
}
