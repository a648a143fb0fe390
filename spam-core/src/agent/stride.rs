//! A whole cycle of one agent in one call: its inputs are loaded, it advances, and its outputs are stored.
//!
//! This is compiled for each type of agent. So a small agent's code is inlined, and its [`Step`] is never built.

use super::callbacks::Callbacks;
use super::{Agent, Log, Span, Step, Supply, Surroundings};
use crate::course::Track;
use crate::error::AgentError;
use crate::time::Time;

/// What a stride needs to know of an agent.
#[derive(Clone, PartialEq)]
pub(crate) struct Gait {
    /// Positions. States are among both.
    pub(crate) inputs: Box<[usize]>,
    pub(crate) outputs: Box<[usize]>,
    pub(crate) has_grid: bool,
    pub(crate) has_ports: bool,
}

/// What all strides through a cycle have in common.
pub(crate) struct Stride<'a> {
    pub(crate) supply: Supply<'a>,
    pub(crate) free: &'a Span,
    /// For those on the clock's own grid, unless the cycle is only a part of a cell.
    pub(crate) on_grid: Option<&'a Span>,
    pub(crate) surroundings: &'a mut dyn Surroundings,
    /// Of the last stride that [stumbled](Strode::Stumbled): where it ended, and whether it is to end the run.
    pub(crate) stumble: (Time, bool),
}

/// How a stride has gone. As wide as an error, so that the result comes back in registers.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub(crate) enum Strode {
    Through,
    /// Through, but not all outputs are finite reals, so they have yet to be checked.
    Unchecked,
    /// The agent has done more than change its outputs, and those are not stored yet.
    Stumbled,
    /// The agent has not advanced.
    Refused,
}

impl Stride<'_> {
    /// `first` is the index of the agent's first actuator.
    #[inline(always)]
    pub(super) fn take<A: Agent>(
        &mut self,
        (agent, callbacks): (&mut A, &Callbacks<A>),
        (gait, first): (&Gait, usize),
        tracks: &mut [Track],
        log: &mut Log,
    ) -> Result<Strode, AgentError> {
        let fields = &callbacks.fields[..];
        let accessor = |position: usize| fields[position].as_deref().expect("the actuator has a field");
        if !gait.inputs.iter().all(|&position| accessor(position).draw(agent, position, &self.supply, first)) {
            return Ok(Strode::Refused);
        }
        let Some(span) = (if gait.has_grid { self.on_grid } else { Some(self.free) }) else {
            return Ok(Strode::Refused);
        };
        let mut step = Step::new(span, gait.has_grid, (self.surroundings, first), tracks, &mut log.notes);
        agent.advance(&mut step)?;
        let Step { interval, is_cut, ends_run, has_drawn, count, .. } = step;
        log.steps += count.max(1);
        if is_cut || ends_run || has_drawn {
            self.stumble = (interval.end(), ends_run);
            return Ok(Strode::Stumbled);
        }
        let mut are_sound = true;
        for &position in &gait.outputs {
            are_sound &= accessor(position).store(agent, position, &mut tracks[position].latest);
        }
        Ok(if are_sound { Strode::Through } else { Strode::Unchecked })
    }
}
