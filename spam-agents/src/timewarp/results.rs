//! The world's values and effects in each frame that is not yet confirmed.

use std::collections::VecDeque;

use spam_core::{AgentError, Error, Event, Handle, Role, Simulation, Subset, Value};

use super::timeline::FrameListener;
use crate::network::Frame;

/// An event out of the world, with the place of its actuator.
pub(super) type Effect = (usize, Event);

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
    /// Whether the world has run nothing since the first run of the newest frame.
    is_newest_current: bool,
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
        Self {
            actuators,
            first,
            frames: VecDeque::new(),
            is_newest_current: false,
            predicted: Vec::new(),
            start_values: Vec::new(),
        }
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

    /// The world's present values by actuator, if they were all read after its last frame.
    pub(super) fn present_values(&self) -> Option<&[Value]> {
        self.frames.back().filter(|_| self.is_newest_current).map(|result| &result.values[..])
    }

    /// Records a frame that the whole world has just run for the first time.
    fn add(&mut self, world: &mut Simulation, ends: bool) -> Result<(), AgentError> {
        let (mut values, mut effects) = (vec![Value::default(); self.actuators.len()], Vec::new());
        for (place, &(handle, is_source)) in self.actuators.iter().enumerate() {
            if is_source {
                effects.extend(world.events(handle)?.map(|event| (place, event)));
            } else {
                world.read_into(handle, &mut values[place])?;
            }
        }
        self.predicted.extend_from_slice(&effects);
        self.frames.push_back(FrameResult { values, effects, ends });
        Ok(())
    }

    /// Updates a frame that `subset` has just replayed. An effect that it had before is not predicted again.
    fn revise(&mut self, world: &mut Simulation, frame: Frame, subset: &Subset, ends: bool) -> Result<(), AgentError> {
        let result = &mut self.frames[(frame - self.first) as usize];
        result.ends = ends;
        let mut earlier: Vec<_> = result.effects.extract_if(.., |(place, _)| subset.has(*place)).collect();
        for place in subset.actuators() {
            let (handle, is_source) = self.actuators[place];
            if !is_source {
                world.read_into(handle, &mut result.values[place])?;
                continue;
            }
            for effect in world.events(handle)?.map(|event| (place, event)) {
                match earlier.iter().position(|known| *known == effect) {
                    Some(index) => drop(earlier.swap_remove(index)),
                    None => self.predicted.push(effect.clone()),
                }
                result.effects.push(effect);
            }
        }
        Ok(())
    }
}

impl FrameListener for FrameResults {
    fn after_events(&mut self, world: &mut Simulation) -> Result<(), Error> {
        self.start_values.resize(self.actuators.len(), Value::default());
        self.actuators
            .iter()
            .zip(&mut self.start_values)
            .try_for_each(|(&(handle, _), value)| world.read_into(handle, value))
    }

    fn discard_from(&mut self, frame: Frame) {
        self.frames.truncate(frame.saturating_sub(self.first) as usize);
        self.first = self.first.min(frame);
        self.is_newest_current = false;
        self.start_values.clear();
    }

    fn after_frame(
        &mut self,
        world: &mut Simulation,
        frame: Frame,
        replayed: Option<&Subset>,
    ) -> Result<(), AgentError> {
        let ends = world.take_end();
        self.is_newest_current = replayed.is_none();
        match replayed {
            None => self.add(world, ends),
            // A warp starts at a snapshot, which may be before what is confirmed.
            Some(_) if frame < self.first => Ok(()),
            Some(subset) => self.revise(world, frame, subset, ends),
        }
    }
}
