//! What a person has done in a run, apart from the run, so that another can have it done again.

use std::sync::{Arc, Mutex};

use spam_core::{Simulation, Time};

use super::lock;
use crate::inputs::{Action, Answer, Input, invalid_input};
use crate::scene::edit::renamed;

#[derive(Clone, Default)]
pub(super) struct Take {
    /// In order of time.
    pub(super) inputs: Vec<(Time, Input)>,
    pub(super) answers: Vec<Answer>,
    /// How far the run had come, and the instant that was shown. With none, a run begins at its start.
    pub(super) progress: Option<Progress>,
}

#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub(super) reached: Time,
    pub(super) shown: Time,
}

/// Holds the take on the other side of an undo or a redo.
pub(super) type TakeSlot = Arc<Mutex<Take>>;

/// What a change of the scene does to the take.
#[derive(Clone)]
pub(super) enum Adjustment {
    /// Of the start of actuators' names.
    Rename {
        old: String,
        new: String,
    },
    Swap(TakeSlot),
}

impl Adjustment {
    /// Those that undo these.
    pub(super) fn opposite(all: &[Self]) -> Vec<Self> {
        let turned = |it: &Self| match it.clone() {
            Self::Rename { old, new } => Self::Rename { old: new, new: old },
            swap => swap,
        };
        all.iter().rev().map(turned).collect()
    }

    pub(super) fn rename(&self, name: &mut String) {
        if let Self::Rename { old, new } = self
            && let Some(changed) = renamed(name, old, new)
        {
            *name = changed;
        }
    }
}

impl Take {
    pub(super) fn is_empty(&self) -> bool {
        self.inputs.is_empty() && self.answers.is_empty()
    }

    pub(super) fn into_slot(self) -> TakeSlot {
        Arc::new(self.into())
    }

    pub(super) fn adjust(&mut self, adjustment: &Adjustment) {
        if let Adjustment::Swap(slot) = adjustment {
            std::mem::swap(self, &mut lock(slot));
        }
        self.inputs.iter_mut().for_each(|(_, input)| adjustment.rename(&mut input.actuator));
        self.answers.iter_mut().for_each(|answer| adjustment.rename(&mut answer.to.actuator));
    }

    /// Moves each input to the next edge of this simulation's cycles, and takes out those that it cannot have.
    pub(super) fn fit(&mut self, simulation: &Simulation) -> Vec<(Time, Input)> {
        let clock = simulation.clock().until(Time::FOREVER);
        let unfit = self.inputs.extract_if(.., |(_, input)| invalid_input(simulation, input).is_some()).collect();
        for (time, input) in self.inputs.iter_mut().filter(|(time, _)| Some(*time) != simulation.clock().stop()) {
            *time = if *time <= clock.start() { clock.start() } else { clock.cycle_end(*time - Time::TICK) };
            if let Action::Send(stamp, _) = &mut input.action {
                *stamp = (*stamp).max(*time);
            }
        }
        unfit
    }

    /// For a replay. An override that was made at the `end` has had no effect, so it is made at the `start` instead.
    pub(super) fn for_replay(mut self, start: Time, end: Time) -> Self {
        let is_late = |(time, input): &mut (Time, Input)| *time >= end && !matches!(input.action, Action::Send(..));
        let late: Vec<_> = self.inputs.extract_if(.., is_late).map(|(_, input)| (start, input)).collect();
        let first = self.inputs.partition_point(|(time, _)| *time <= start);
        self.inputs.splice(first..first, late);
        Self { progress: None, ..self }
    }
}
