//! What a member of a direct block can ask of the graph while it advances.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::agent::{Binding, Delivery, Environment, Log, Slots};
use crate::course::Track;
use crate::error::AgentError;
use crate::execute::context::Context;
use crate::execute::state::Signals;
use crate::plan::{ActuatorId, DirectPlan, SinglePlan};
use crate::time::Moment;
use crate::value::Value;

/// What all members' steps see.
pub(super) struct Shared<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) plan: &'a DirectPlan,
    pub(super) signals: &'a mut Signals,
    /// By slot: the values at the step's start, and those that inputs hold during the step.
    pub(super) values: &'a [Value],
    pub(super) inputs: Slots<'a>,
    /// A member that uses its tracks interrupts the direct step, so one flag serves all members.
    pub(super) has_prepared_tracks: bool,
}

impl Shared<'_> {
    #[cold]
    pub(super) fn prepare_tracks(&mut self, single: &SinglePlan) {
        if !std::mem::replace(&mut self.has_prepared_tracks, true) {
            for output in &single.ports.outputs {
                self.signals.progress[single.agent].tracks[output.position as usize]
                    .latest
                    .clone_from(&self.values[output.slot as usize]);
            }
        }
    }
}

/// The graph as the `current` one of some members sees it.
pub(super) struct Members<'m, 'a, 'l> {
    pub(super) shared: &'m mut Shared<'a>,
    pub(super) singles: &'m [SinglePlan],
    pub(super) logs: &'m mut [Option<&'l mut Log>],
    pub(super) current: &'m AtomicUsize,
}

impl<'m, 'a, 'l> Members<'m, 'a, 'l> {
    #[inline(always)]
    pub(super) fn one(
        shared: &'m mut Shared<'a>,
        single: &'m SinglePlan,
        log: &'m mut [Option<&'l mut Log>; 1],
    ) -> Self {
        static FIRST: AtomicUsize = AtomicUsize::new(0);
        Self { shared, singles: std::slice::from_ref(single), logs: log, current: &FIRST }
    }

    fn single(&self) -> &'m SinglePlan {
        &self.singles[self.current.load(Ordering::Relaxed)]
    }

    fn id(&self, position: usize) -> ActuatorId {
        self.shared.cx.plan.agents[self.single().agent].actuator(position)
    }
}

fn slot_of(bindings: &[Binding], position: usize) -> Option<usize> {
    bindings.iter().find(|it| it.position as usize == position).map(|it| it.slot as usize)
}

impl Environment for Members<'_, '_, '_> {
    fn actuator_count(&self) -> usize {
        self.shared.cx.plan.agents[self.single().agent].layout.count
    }

    fn deliver(&mut self, position: usize, _: Moment) -> Result<Delivery, AgentError> {
        let Shared { inputs: Slots { values, is_written }, signals, .. } = &*self.shared;
        Ok(match slot_of(&self.single().ports.inputs, position) {
            Some(slot) => Delivery { value: Some(values[slot].clone()), written: is_written[slot] },
            None => {
                let (id, unused) = (self.id(position), &signals.stewards[self.id(position)]);
                let is_input = self.shared.cx.plan.stewards[id].is_loaded_input();
                Delivery { value: unused.committed.get().filter(|_| is_input).cloned(), written: unused.written }
            }
        })
    }

    fn is_read(&self, position: usize) -> bool {
        let Shared { plan, cx, .. } = &*self.shared;
        let id = self.id(position);
        match cx.plan.stewards[id].demand.slot {
            Some((_, slot)) => plan.is_read[slot as usize],
            None => {
                cx.is_read(id) || slot_of(&self.single().ports.outputs, position).is_some_and(|slot| plan.is_read[slot])
            }
        }
    }

    fn track(&mut self, position: usize) -> (&mut Track, &str) {
        self.shared.prepare_tracks(self.single());
        let steward = &self.shared.cx.plan.stewards[self.id(position)];
        (self.shared.signals.track_mut(steward), steward.actuator.name())
    }

    fn log(&mut self) -> &mut Log {
        self.logs[self.current.load(Ordering::Relaxed)].as_mut().expect("each member has one")
    }
}
