//! What a person has done in a run, apart from the run, so that another can have it done again.

use std::sync::{Arc, Mutex};

use spam_core::names::LINK_ARROW;
use spam_core::{Clock, Simulation, Time};

use super::lock;
use crate::inputs::{Action, Answer, Input, invalid_input};
use crate::scene::edit::renamed;

#[derive(Clone, Default)]
pub(super) struct RecordedInputs {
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
pub(super) type TakeSlot = Arc<Mutex<RecordedInputs>>;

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
    /// The adjustments that undo `all`.
    pub(super) fn opposite(all: &[Self]) -> Vec<Self> {
        let turned = |it: &Self| match it.clone() {
            Self::Rename { old, new } => Self::Rename { old: new, new: old },
            swap => swap,
        };
        all.iter().rev().map(turned).collect()
    }

    /// A link with no name of its own goes by both its ends.
    pub(super) fn rename(&self, name: &mut String) {
        if let Self::Rename { old, new } = self {
            let ends = name.split(LINK_ARROW).map(|end| renamed(end, old, new).unwrap_or_else(|| end.into()));
            *name = ends.collect::<Vec<_>>().join(LINK_ARROW);
        }
    }
}

impl RecordedInputs {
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
        let names =
            self.answers.iter_mut().flat_map(|Answer { to, .. }| to.writers.iter_mut().chain([&mut to.actuator]));
        names.for_each(|name| adjustment.rename(name));
    }

    /// Takes out the inputs that this simulation cannot have.
    pub(super) fn remove_unfit(&mut self, simulation: &Simulation) -> Vec<(Time, Input)> {
        self.inputs.extract_if(.., |(_, input)| invalid_input(simulation, input).is_some()).collect()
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

/// An input, moved to the next edge of this clock's cycles.
pub(super) fn on_edge((time, input): &(Time, Input), clock: Clock) -> (Time, Input) {
    let edge = match *time {
        time if Some(time) == clock.stop() => time,
        time if time <= clock.start() => clock.start(),
        time => clock.until(Time::FOREVER).cycle_end(time - Time::TICK),
    };
    let mut input = input.clone();
    if let Action::Send(stamp, _) = &mut input.action {
        *stamp = (*stamp).max(edge);
    }
    (edge, input)
}
