//! What a person has done to a run, kept so that it can be done again to the bit.
//!
//! Each input is made at a settled instant, which is settled again before the next. The player, a scrub and
//! `spam run --replay` all go through [`Input::apply`], so they cannot differ.

mod answers;
mod file;

use spam_core::{Error, Outsider, Simulation, Time, Value};

pub(crate) use answers::{Answer, ConflictId, set_answerer};
pub(crate) use file::{InputLog, invalid_input};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Input {
    pub(crate) actuator: String,
    pub(crate) action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Override(Value),
    Release,
    /// An event, with its timestamp.
    Send(Time, Value),
}

impl Input {
    pub(crate) fn apply(&self, simulation: &mut Simulation) -> Result<(), Error> {
        let handle = simulation.handle(&self.actuator)?;
        match &self.action {
            Action::Override(value) => simulation.write_as(&Outsider::Override, handle, value.clone())?,
            Action::Release => simulation.release(&Outsider::Override, handle)?,
            Action::Send(time, value) => simulation.send(handle, *time, value.clone())?,
        }
        simulation.settle()
    }
}

/// Inputs in order of time, and how many of them a run has had.
#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    entries: Vec<(Time, Input)>,
    done: usize,
}

impl Script {
    pub(crate) fn new(entries: Vec<(Time, Input)>) -> Self {
        Self { entries, done: 0 }
    }

    pub(crate) fn has_more(&self) -> bool {
        self.done < self.entries.len()
    }

    pub(crate) fn entries(&self) -> &[(Time, Input)] {
        &self.entries
    }

    pub(crate) fn past(&self) -> &[(Time, Input)] {
        &self.entries[..self.done]
    }

    /// Makes the inputs of this instant, and says whether there were any.
    pub(crate) fn apply_due(&mut self, simulation: &mut Simulation) -> Result<bool, Error> {
        let before = self.done;
        while let Some((_, input)) = self.entries.get(self.done).filter(|(time, _)| *time <= simulation.time()) {
            input.apply(simulation)?;
            self.done += 1;
        }
        Ok(self.done > before)
    }

    /// The run is at `time` again, and has yet to get the inputs of that instant.
    pub(crate) fn return_to(&mut self, time: Time) {
        self.done = self.entries.partition_point(|(made, _)| *made < time);
    }

    /// Takes out the inputs that are still to come.
    pub(crate) fn cut(&mut self) -> Vec<(Time, Input)> {
        self.entries.split_off(self.done)
    }

    /// Adds an input that has just been made, after a [`cut`](Self::cut).
    pub(crate) fn push(&mut self, time: Time, input: Input) {
        self.entries.push((time, input));
        self.done = self.entries.len();
    }
}
