//! The world's values and effects in each frame that is not yet confirmed.

use std::collections::VecDeque;

use spam_core::{AgentError, Error, Event, Handle, Role, Simulation, Subset, Value};

use super::timeline::FrameListener;
use crate::network::Frame;

/// An event out of the world, with the place of its actuator.
pub(super) type Effect = (usize, Event);

#[derive(Default)]
pub(super) struct FrameResult {
    /// By actuator, at the frame's end.
    pub(super) values: Vec<Value>,
    pub(super) effects: Vec<Effect>,
    /// Whether an agent has asked for the run to end.
    pub(super) ends: bool,
}

pub(super) struct FrameResults {
    /// Each actuator, with whether it is an output of events.
    actuators: Vec<(Handle, bool)>,
    first: Frame,
    frames: VecDeque<FrameResult>,
    /// The effects that a run or a replay has shown for the first time.
    pub(super) predicted: Vec<Effect>,
    /// By actuator: the value just after the latest frame's events. It is empty if that frame had no events.
    pub(super) start_values: Vec<Value>,
}

impl FrameResults {
    pub(super) fn new(world: &Simulation, first: Frame) -> Self {
        let is_source =
            |handle| world.describe(handle).is_ok_and(|(_, it)| it.carries_events() && it.role() == Role::Output);
        let actuators = world.actuators().map(|handle| (handle, is_source(handle))).collect();
        Self { actuators, first, frames: VecDeque::new(), predicted: Vec::new(), start_values: Vec::new() }
    }

    /// Removes the oldest result and returns it with its frame, if that frame is before `limit`.
    pub(super) fn pop_before(&mut self, limit: Frame) -> Option<(Frame, FrameResult)> {
        let result = if self.first < limit { self.frames.pop_front()? } else { return None };
        self.first += 1;
        Some((self.first - 1, result))
    }

    /// The frame of the oldest result.
    pub(super) fn first(&self) -> Frame {
        self.first
    }

    pub(super) fn has_end(&self) -> bool {
        self.frames.iter().any(|result| result.ends)
    }
}

impl FrameListener for FrameResults {
    fn after_events(&mut self, world: &mut Simulation) -> Result<(), Error> {
        self.start_values = self.actuators.iter().map(|&(handle, _)| world.read(handle)).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn discard_from(&mut self, frame: Frame) {
        self.frames.truncate(frame.saturating_sub(self.first) as usize);
        self.first = self.first.min(frame);
        self.start_values.clear();
    }

    fn after_frame(
        &mut self,
        world: &mut Simulation,
        frame: Frame,
        replayed: Option<&Subset>,
    ) -> Result<(), AgentError> {
        let (ends, count) = (world.take_end(), self.actuators.len());
        if replayed.is_none() {
            self.frames.push_back(FrameResult { values: vec![Value::default(); count], ..FrameResult::default() });
        }
        // A warp starts at a snapshot, which may be before what is confirmed.
        let Some(result) = frame.checked_sub(self.first).map(|index| &mut self.frames[index as usize]) else {
            return Ok(());
        };
        result.ends = ends;
        let is_replayed = |(place, _): &mut Effect| replayed.is_some_and(|subset| subset.has(*place));
        let mut earlier: Vec<_> = result.effects.extract_if(.., is_replayed).collect();
        let all = 0..if replayed.is_none() { count } else { 0 };
        for place in replayed.into_iter().flat_map(Subset::actuators).chain(all) {
            let (handle, is_source) = self.actuators[place];
            if !is_source {
                result.values[place] = world.read(handle)?;
                continue;
            }
            for effect in world.events(handle)?.map(|event| (place, event)) {
                match earlier.iter().position(|published| *published == effect) {
                    Some(published) => drop(earlier.swap_remove(published)),
                    None => self.predicted.push(effect.clone()),
                }
                result.effects.push(effect);
            }
        }
        Ok(())
    }
}
