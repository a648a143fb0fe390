//! Bringing a system's code and its trajectory into line with what was done to it from outside.

use std::collections::HashMap;

use super::build::build;
use super::imports::{Horizon, When, constant};
use super::members::Instances;
use super::run::{Compiled, Run, Workspace};
use super::trajectory::{Cause, ImportCourses, Switches, Trajectory, Unknowns};
use super::variant::{IN_USE, Variant};
use crate::course::{Order, Segment};
use crate::error::{Error, guarded};
use crate::execute::state::Reader;
use crate::integrate::Solution;
use crate::plan::{ActuatorId, SystemId};
use crate::tape::PARAMETERS;
use crate::time::{Interval, Time};

/// How many sets of outside writers keep their code. A warp goes back and forth between a few.
const MOST_MODELS: usize = 4;

/// What has been done to a system since it last worked.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Changes {
    /// Its trajectory has been replaced.
    pub(super) is_restored: bool,
    /// Something that it inlines has been written from outside.
    pub(super) is_written: bool,
    /// It may have been written during a replay. Only comparing the values can tell.
    pub(super) is_in_doubt: bool,
    /// Its members' fields have the states, which may have been changed there.
    pub(super) is_touched: bool,
}

#[derive(Default)]
pub(super) struct SystemData {
    /// In order of last use.
    pub(super) compiled: Vec<Compiled>,
    /// `None` until it has begun, or if a checkpoint had none for it.
    pub(super) trajectory: Option<Trajectory>,
    pub(super) work: Workspace,
}

impl SystemData {
    /// It must have been prepared.
    #[inline]
    pub(super) fn run<'a, 'r, 'i>(
        &'a mut self,
        reader: &'a mut Reader<'r>,
        instances: &'a mut Instances<'i>,
    ) -> Run<'a, 'r, 'i> {
        let (Compiled { model, variants, unslidable }, trajectory) =
            (&mut self.compiled[IN_USE], self.trajectory.as_mut().expect("it is prepared"));
        Run { model, variants, unslidable, trajectory, work: &mut self.work, reader, instances }
    }

    /// `reached` is the members' time. Says whether the outside has changed anything.
    #[cold]
    pub(super) fn prepare(
        &mut self,
        id: SystemId,
        mut changes: Changes,
        reached: Time,
        reader: &mut Reader<'_>,
        instances: &mut Instances<'_>,
    ) -> Result<bool, Error> {
        self.work.instant = None;
        self.trajectory.take_if(|trajectory| trajectory.time != reached);
        if let Some(claimed) = self
            .trajectory
            .as_ref()
            .filter(|_| changes.is_restored || self.compiled.is_empty())
            .map(|it| it.claimed.clone())
        {
            self.compile(id, claimed, reader, instances);
            if !self.run(reader, instances).resume(changes) {
                self.trajectory = None;
            }
        }
        if changes.is_in_doubt && self.trajectory.is_some() {
            changes.is_written |= self.run(reader, instances).is_outdated(id)?;
        }
        if changes.is_written || changes.is_touched || self.trajectory.is_none() {
            self.begin_anew(id, changes, reached, reader, instances)?;
        }
        self.run(reader, instances).load_constants().map(|()| changes.is_written || changes.is_touched)
    }

    /// Makes the code for these outside writers the one in use.
    fn compile(&mut self, id: SystemId, claimed: Vec<u32>, reader: &Reader<'_>, instances: &mut Instances<'_>) {
        let index = self.compiled.iter().position(|it| it.model.claimed == claimed).unwrap_or_else(|| {
            let model = build(reader.cx.subset.plan(), id, claimed, instances);
            self.compiled.truncate(MOST_MODELS - 1);
            self.compiled.push(Compiled {
                variants: Variant::new(&model, &[]).into_iter().collect(),
                unslidable: Vec::new(),
                model,
            });
            self.compiled.len() - 1
        });
        self.compiled[..=index].rotate_right(1);
        self.work.stepper.forget();
    }

    /// Has the solver restart at the members' time, with the outside writers that there are now.
    fn begin_anew(
        &mut self,
        id: SystemId,
        changes: Changes,
        time: Time,
        reader: &mut Reader<'_>,
        instances: &mut Instances<'_>,
    ) -> Result<(), Error> {
        let (cx, signals, claimed) = (reader.cx, reader.signals, claimed(reader, id));
        let (mut guesses, mut fields) = (None, None);
        if self.trajectory.is_some() {
            let mut run = self.run(reader, instances);
            fields = changes.is_touched.then(|| run.states_in_fields()).transpose()?;
            if !run.trajectory.awaits_restart() {
                run.stop();
            }
            if run.trajectory.claimed != claimed {
                let links =
                    run.variants[IN_USE].tape.unknowns().map(|(link, _)| run.model.links.get(link as usize).copied());
                guesses = Some(links.zip(run.trajectory.unknowns.to.iter().copied()).collect::<HashMap<_, _>>());
            }
        }
        let is_new = self.trajectory.is_none();
        if is_new || guesses.is_some() {
            self.compile(id, claimed.clone(), reader, instances);
            self.trajectory
                .get_or_insert_with(|| Trajectory { time, valid_until: time, ..Trajectory::default() })
                .claimed = claimed;
            let mut run = self.run(reader, instances);
            run.clear_discrete_state(|link| match &guesses {
                Some(guesses) => guesses.get(&Some(link)).copied(),
                None if time == cx.plan.clock.start() => None,
                None => signals.look_up(cx, link.0, false).ok()?.components().get(link.1).copied(),
            });
            if is_new {
                run.trajectory.solution = Solution::new(time, run.states_in_fields()?, &run.model.settings);
            }
        }
        let run = self.run(reader, instances);
        if let Some(states) = fields {
            run.trajectory.solution.end = states;
        }
        let ImportCourses { segment, until, boxed, .. } = &mut run.trajectory.imports;
        if time != segment.interval.end() {
            segment.shorten(time);
        }
        (*until, run.trajectory.pending) = (time, Some(Cause::Outside));
        run.model.imports.read(run.reader, When::Settled(time), Horizon::Constant, &mut segment.ends, boxed)
    }
}

/// The indices of the actuators whose outside writers need code of their own.
fn claimed(reader: &Reader<'_>, id: SystemId) -> Vec<u32> {
    let (plan, signals) = (reader.cx.plan, reader.signals);
    let is_claimed = |&&id: &&ActuatorId| {
        (signals.stewards[id].is_claimed() || plan.stewards[id].outer.is_written)
            && !plan.stewards[id].is_only_written_from_outside()
    };
    plan.systems[id].actuators.iter().filter(is_claimed).map(|id| id.index() as u32).collect()
}

impl Run<'_, '_, '_> {
    /// Whether the outside writers, or their values, differ from those that the solver has.
    fn is_outdated(&mut self, id: SystemId) -> Result<bool, Error> {
        let ImportCourses { segment, boxed, .. } = &self.trajectory.imports;
        let (mut parts, mut values) = (segment.ends.clone(), boxed.clone());
        self.model.imports.read(
            self.reader,
            When::Settled(self.trajectory.time),
            Horizon::Constant,
            &mut parts,
            &mut values,
        )?;
        Ok(parts != segment.ends || values != *boxed || claimed(self.reader, id) != self.trajectory.claimed)
    }

    /// Goes on from a trajectory that was stored, if that fits the model.
    fn resume(&mut self, changes: Changes) -> bool {
        let sliding = self.trajectory.switches.sliding.clone();
        let is_known = |surface: &crate::tape::Surface| (surface.switch as usize) < self.model.graph.switch_count();
        let Some(index) = sliding.iter().all(is_known).then(|| self.find_variant(&sliding)).flatten() else {
            return false;
        };
        self.variants[..=index].rotate_right(1);
        if !self.trajectory_fits() {
            return false;
        }
        if !self.trajectory.awaits_restart() && !changes.is_touched {
            self.load_solver();
            self.variants[IN_USE]
                .solver
                .frame
                .evaluate_all(&mut self.model.caller(self.instances, &self.trajectory.solution));
            self.variants[IN_USE].follow_modes(self.model);
        }
        true
    }

    fn trajectory_fits(&self) -> bool {
        let (model, tape) = (self.model, &self.variants[IN_USE].tape);
        let Trajectory { time, valid_until, pending, solution, imports, unknowns, switches, events, .. } =
            &*self.trajectory;
        let flag_count: usize = model.members.iter().filter(|it| it.restarts).map(|it| it.flags.len() + 1).sum();
        let are_boxes_kept = || {
            let boxed = model.imports.all.iter().filter(|it| crate::tape::is_boxed(&it.ty));
            boxed.into_iter().all(|it| imports.segment.ends[it.first] == model.imports.initial[it.first])
        };
        let is_in_order =
            [solution.step.start(), *time, *valid_until, solution.step.end(), imports.until.max(*time)].is_sorted();
        let goes_on = pending.is_some() || *valid_until < imports.until.min(self.trajectory.next_request());
        self.trajectory.code == self.variants[IN_USE].digest
            && solution.fits(tape.state_count)
            && is_in_order
            && goes_on
            && imports.segment.fits(model.imports.initial.len())
            && imports.boxed.len() == model.imports.boxed.len()
            && are_boxes_kept()
            && [unknowns.from.len(), unknowns.to.len(), unknowns.peaks.len()] == [tape.unknowns().len(); 3]
            && [switches.modes.len(), switches.bands.len(), switches.histories.len()] == [tape.switch_count(); 3]
            && switches.parameters.len() == PARAMETERS * switches.sliding.len()
            && [0, flag_count].contains(&events.flags.len())
            && events.requests.iter().all(|&(member, _)| model.members.get(member).is_some_and(|it| it.restarts))
    }

    /// Fits the trajectory to a new model, but for the solution. `guess` may know a part of an actuator that a loop is torn at.
    fn clear_discrete_state(&mut self, guess: impl Fn((ActuatorId, usize)) -> Option<f64>) {
        let index = self.find_variant(&[]).expect("there is code for no surface");
        self.variants[..=index].rotate_right(1);
        let (model, tape, trajectory) = (self.model, &self.variants[IN_USE].tape, &mut *self.trajectory);
        let (time, count) = (trajectory.time, tape.switch_count());
        let mut segment = Segment::new(model.imports.initial.clone());
        segment.hold(Interval::new(time - Time::from_secs(1), time));
        trajectory.imports = ImportCourses {
            segment,
            until: time,
            known_mark: (Time::FOREVER, Order::SMOOTH.0),
            boxed: model.imports.boxed.clone(),
        };
        let each = tape.unknowns().zip(tape.first_guesses());
        let to: Vec<_> = each
            .map(|((link, register), first)| {
                guess(model.links[link as usize]).filter(|_| tape.varies(register)).unwrap_or(first)
            })
            .collect();
        trajectory.unknowns = Unknowns { from: to.clone(), peaks: vec![0.0; to.len()], to };
        let histories = vec![super::trajectory::History { crossed_at: time, ..Default::default() }; count];
        trajectory.switches =
            Switches { modes: vec![f64::NAN; count], bands: vec![0.0; count], histories, ..Switches::default() };
        trajectory.solution.forget_jacobian();
        trajectory.code = self.variants[IN_USE].digest;
    }

    fn states_in_fields(&mut self) -> Result<Vec<f64>, Error> {
        let mut states = vec![0.0; self.model.graph.state_count];
        for member in &self.model.members {
            let read = guarded(|| {
                member.read_states(self.instances.agent(&member.address), self.reader.cx.plan, &mut states);
                Ok(())
            });
            read.map_err(|cause| self.model.blame_member(member, cause, self.trajectory.time))?;
        }
        Ok(states)
    }

    /// Gives code the inputs that no call of it loads.
    fn load_constants(&mut self) -> Result<(), Error> {
        for member in &self.model.members {
            for &position in &member.constants {
                let id = member.actuator(position);
                let given = (!self.reader.cx.plan.stewards[id].actuator.is_tracked())
                    .then(|| constant(self.reader, id))
                    .transpose()?;
                let loaded = guarded(|| {
                    self.instances.agent(&member.address).load(
                        position,
                        given.as_ref().map(|it| &it.0),
                        given.as_ref().is_some_and(|it| it.1),
                    );
                    Ok(())
                });
                loaded.map_err(|cause| self.model.blame_member(member, cause, self.trajectory.time))?;
            }
        }
        Ok(())
    }
}
