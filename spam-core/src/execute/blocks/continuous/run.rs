//! A system with its code, while it works. The files beside this one add what it does.

use super::equations::{Equations, Tolerances};
use super::members::{Caller, Instances};
use super::model::Model;
use super::slowdown::SlowdownDetector;
use super::trajectory::Trajectory;
use super::variant::{IN_USE, Variant, load_held, load_modes};
use crate::course::{Event, Samples, Track};
use crate::execute::state::Reader;
use crate::integrate::{Solution, Stepper};
use crate::plan::{ActuatorId, AgentId};
use crate::tape::{PARAMETERS, Surface};
use crate::time::Time;

/// How many sets of sliding surfaces keep their code.
const MOST_VARIANTS: usize = 16;
const MOST_UNSLIDABLE: usize = 1024;

/// A model's code. The first of its variants is the one in use.
pub(super) struct Compiled {
    pub(super) model: Model,
    pub(super) variants: Vec<Variant>,
    /// Sets of surfaces for which there is no code, so that it is not attempted at each crossing.
    pub(super) unslidable: Vec<Vec<Surface>>,
}

/// What a system needs besides its trajectory. None of it has any effect on a later cycle.
#[derive(Default)]
pub(super) struct Workspace {
    pub(super) stepper: Stepper,
    pub(super) tolerances: Tolerances,
    pub(super) samples: Samples,
    pub(super) spare: Vec<f64>,
    pub(super) pace: SlowdownDetector,
    /// The imports at the instant that was last evaluated, and the time of that.
    pub(super) instant_imports: Vec<f64>,
    pub(super) instant_boxed: Vec<crate::value::Value>,
    pub(super) instant: Option<Time>,
    /// Whether a round of events at that instant may have changed a condition.
    pub(super) is_between_rounds: bool,
    /// The tracks that it has borrowed: those that are read, each with the index of what is published; and those of events.
    pub(super) exports: Vec<(usize, Track)>,
    pub(super) inboxes: Vec<(ActuatorId, Track)>,
    pub(super) outbox: Vec<(ActuatorId, Event)>,
    /// A member that has asked for the run to end, with the time.
    pub(super) ending: Option<(AgentId, Time)>,
    /// Where its steps have ended, if an observer wants that.
    pub(super) step_ends: Option<Vec<Time>>,
}

pub(super) struct Run<'a, 'r, 'i> {
    pub(super) model: &'a Model,
    pub(super) variants: &'a mut Vec<Variant>,
    pub(super) unslidable: &'a mut Vec<Vec<Surface>>,
    pub(super) trajectory: &'a mut Trajectory,
    pub(super) work: &'a mut Workspace,
    pub(super) reader: &'a mut Reader<'r>,
    pub(super) instances: &'a mut Instances<'i>,
}

impl Model {
    #[inline]
    pub(super) fn caller<'a, 'i>(&'a self, instances: &'a mut Instances<'i>, solution: &Solution) -> Caller<'a, 'i> {
        Caller {
            instances,
            members: &self.members,
            calls: &self.calls,
            step_size: solution.next_size(),
            precedes_restart: false,
        }
    }
}

impl Run<'_, '_, '_> {
    /// The index of the variant for these surfaces, if the state can slide along them.
    pub(super) fn find_variant(&mut self, surfaces: &[Surface]) -> Option<usize> {
        self.variants.iter().position(|variant| variant.surfaces == surfaces).or_else(|| {
            if self.unslidable.iter().any(|known| known == surfaces) {
                return None;
            }
            let Some(variant) = Variant::new(self.model, surfaces) else {
                self.unslidable.truncate(MOST_UNSLIDABLE - 1);
                self.unslidable.push(surfaces.into());
                return None;
            };
            self.variants.truncate(MOST_VARIANTS - 1);
            self.variants.push(variant);
            Some(self.variants.len() - 1)
        })
    }

    /// Has the solver go on with other sliding surfaces, if there is code for those. It must stand at a restart.
    pub(super) fn slide_along(&mut self, surfaces: &[Surface], parameters: &[f64]) -> bool {
        let Some(index) = self.find_variant(surfaces) else { return false };
        let guesses = carried(&self.variants[IN_USE], &self.trajectory.unknowns.to, &self.variants[index]);
        self.variants[..=index].rotate_right(1);
        let Trajectory { switches, unknowns, solution, .. } = &mut *self.trajectory;
        let (kept, count) = (self.model.graph.switch_count(), self.variants[IN_USE].tape.switch_count());
        (switches.sliding, switches.parameters) = (surfaces.into(), parameters.into());
        switches.modes.truncate(kept);
        switches.modes.resize(count, f64::NAN);
        switches.bands.truncate(kept);
        switches.bands.resize(count, 0.0);
        switches.histories.resize(count, Default::default());
        (unknowns.peaks, unknowns.from, unknowns.to) = (vec![0.0; guesses.len()], guesses.clone(), guesses);
        solution.forget_jacobian();
        self.trajectory.code = self.variants[IN_USE].digest;
        self.work.stepper.forget();
        true
    }

    /// Gives the solver's frame all that the trajectory has at the members' time.
    pub(super) fn load_solver(&mut self) {
        let (Variant { tape, leaves, solver, .. }, Trajectory { imports, switches, time, .. }) =
            (&mut self.variants[IN_USE], &*self.trajectory);
        self.trajectory.courses().load(&mut solver.frame, leaves, *time);
        load_held(&mut solver.frame, tape, self.model, &imports.segment.ends, &imports.boxed, &switches.parameters);
        load_modes(&mut solver.frame, switches, &switches.sliding, true);
    }

    pub(super) fn measure_tolerances(&mut self) {
        let (tolerance, Tolerances { states, imports }) = (self.model.settings.tolerance, &mut self.work.tolerances);
        self.trajectory.solution.tolerances(tolerance, states);
        imports.clear();
        imports.extend(self.trajectory.imports.segment.peaks().iter().map(|peak| tolerance * peak));
    }

    /// Gives `work` the equations for a step from `start`.
    #[inline]
    pub(super) fn with_equations<T>(
        &mut self,
        start: Time,
        work: impl FnOnce(&mut Equations<'_, '_, '_>, &mut Stepper, &mut Solution) -> T,
    ) -> T {
        let (Variant { tape, solver, .. }, Trajectory { solution, imports, .. }) =
            (&mut self.variants[IN_USE], &mut *self.trajectory);
        let (imports, mut caller) = (imports.segment.piece(), self.model.caller(self.instances, solution));
        let (fraction, pace) = if solver.courses.is_empty() {
            (0.0, 0.0)
        } else {
            (imports.fraction(start), imports.interval.seconds().recip())
        };
        let (tolerances, start) = (&self.work.tolerances, start.as_secs_f64());
        let mut equations = Equations {
            tape,
            solver,
            caller: &mut caller,
            tolerances,
            imports,
            start,
            fraction,
            pace,
            is_one_call: self.model.is_one_call(),
            fault: None,
        };
        work(&mut equations, &mut self.work.stepper, solution)
    }
}

/// The surfaces and their parameters, without the one of this index.
pub(super) fn without(surfaces: &[Surface], parameters: &[f64], index: usize) -> (Vec<Surface>, Vec<f64>) {
    let (mut surfaces, mut parameters) = (surfaces.to_vec(), parameters.to_vec());
    surfaces.remove(index);
    parameters.drain(PARAMETERS * index..PARAMETERS * (index + 1));
    (surfaces, parameters)
}

/// Guesses for one variant's unknowns, from the `values` of another's.
pub(super) fn carried(from: &Variant, values: &[f64], to: &Variant) -> Vec<f64> {
    let known: std::collections::HashMap<_, _> = from.tape.unknowns().map(|(link, _)| link).zip(values).collect();
    to.tape
        .unknowns()
        .zip(to.tape.first_guesses())
        .map(|((link, _), first)| known.get(&link).map_or(first, |&&it| it))
        .collect()
}
