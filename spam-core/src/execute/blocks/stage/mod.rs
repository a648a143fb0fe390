//! Advancing the agents of one stage, which do not wait for each other. The first member of a system stands for all of it.

mod in_turn;
mod jobs;
mod threads;

use super::continuous::System;
use crate::error::Error;
use crate::execute::context::Context;
use crate::execute::stack::SHALLOW;
use crate::execute::state::{State, Stopwatch};
use crate::plan::AgentId;

pub(super) use in_turn::advance_in_turn;
use threads::Threads;

#[derive(Default)]
pub(super) struct Stages {
    threads: Option<Threads>,
}

impl Stages {
    /// Takes the `agents` of a stage through `cx.sub_cycle`. They come in order of their ids.
    #[inline]
    pub(super) fn advance(
        &mut self,
        state: &mut State,
        systems: &mut [System],
        cx: &Context<'_>,
        stage: u32,
        agents: impl Iterator<Item = AgentId>,
    ) -> Result<(), Error> {
        match self.threads.as_mut().filter(|_| cx.schedule.depth <= SHALLOW) {
            Some(threads) => threads.advance(state, systems, cx, stage as usize, agents),
            None => advance_in_turn(state, systems, cx, agents),
        }
    }

    pub(super) fn set_threads(&mut self, count: usize, stopwatch: Stopwatch) -> Result<(), Error> {
        self.threads = (count > 1).then(|| Threads::new(count, stopwatch)).transpose()?;
        Ok(())
    }

    /// The longest time per agent on threads since the last call, in seconds.
    pub(super) fn take_heaviest(&mut self) -> f64 {
        self.threads.as_mut().map_or(0.0, |threads| std::mem::take(&mut threads.heaviest))
    }

    /// If there are threads, the stopwatch that decides where they pay.
    pub(super) fn stopwatch(&self) -> Option<&Stopwatch> {
        self.threads.as_ref().map(Threads::stopwatch)
    }
}
