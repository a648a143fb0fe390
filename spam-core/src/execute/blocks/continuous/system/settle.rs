//! A system at a settled instant.

use super::super::variant::IN_USE;
use super::{System, discontinuity_of, split};
use crate::course::Discontinuity;
use crate::error::{Error, guarded};
use crate::execute::blocks::continuous::imports::When;
use crate::execute::blocks::continuous::members::Instances;
use crate::execute::blocks::continuous::prepare::SystemData;
use crate::execute::blocks::continuous::run::Compiled;
use crate::execute::context::Context;
use crate::execute::state::State;
use crate::plan::{ActuatorId, Plan, Vertex};
use crate::time::Moment;
use crate::value::Type;

impl System {
    /// Gives the members' outputs and states their values for the imports as they stand. One that has none keeps its last.
    #[inline]
    pub(crate) fn preview(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        self.prepare(state, cx)?;
        let (mut reader, mut instances) = split(state, cx);
        let mut run = self.data.run(&mut reader, &mut instances);
        let is_ahead = run.trajectory.time > cx.now();
        if !is_ahead && !run.evaluate_instant(When::Settled(cx.now()), &mut self.variant)? {
            return Ok(());
        }
        self.is_written_back = false;
        let (compiled, signals) = (&self.data.compiled[IN_USE], &mut state.signals);
        let variant = &compiled.variants[self.variant];
        for published in &compiled.model.published {
            let id = published.id;
            match (is_ahead, &published.ty) {
                // A stop has ended the cycle before the members' time, so their tracks have the values.
                (true, _) => {
                    let value = signals.track(&cx.plan.stewards[id]).value(Moment::at(cx.now()));
                    signals.stewards[id].set(value);
                }
                (false, Type::Real) => {
                    let real = variant.instant.frame.get(variant.tape.roots[published.roots.start]);
                    if real.is_finite() {
                        signals.stewards[id].set_real(real);
                    }
                }
                _ => {
                    if let Some(value) = variant.published(published) {
                        signals.stewards[id].set(value);
                    }
                }
            }
        }
        Ok(())
    }

    /// Settles one output or state, once all that it follows is settled.
    pub(crate) fn export(&mut self, state: &mut State, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
        self.preview(state, cx)?;
        self.check(state, cx, Some(id))?;
        let (steward, signals) = (&cx.plan.stewards[id], &mut state.signals);
        if steward.demand.needs_marks {
            let (track, committed) = (signals.track(steward), signals.stewards[id].committed.get());
            let own = Discontinuity::of(track.marks().iter(), cx.now())
                .and(Discontinuity::jump_if(self.is_written_from_outside && committed != Some(&track.latest)));
            let outer = cx
                .plan
                .followed(id)
                .chain([id])
                .filter(|&other| cx.plan.stewards[other].outer.is_written)
                .map(Vertex::Written);
            let followed =
                cx.plan.systems[self.id].followed_by(id).chain(outer).map(|import| discontinuity_of(signals, import));
            signals.caches[id].discontinuity = followed.fold(own, Discontinuity::and);
        }
        Ok(())
    }

    /// Settles all of it, once all its imports are settled.
    #[inline]
    pub(crate) fn settle(&mut self, state: &mut State, cx: &Context<'_>) -> Result<(), Error> {
        self.preview(state, cx)?;
        self.check(state, cx, None)?;
        let (SystemData { compiled, trajectory, .. }, signals) = (&mut self.data, &mut state.signals);
        if std::mem::take(&mut self.is_written_from_outside) {
            // A state keeps what is written to it, even if that is released at this same instant.
            let (variant, states) =
                (&compiled[IN_USE].variants[self.variant], trajectory.iter_mut().flat_map(|it| &mut it.solution.end));
            states
                .zip(&variant.tape.roots[variant.tape.state_count..])
                .for_each(|(state, &root)| *state = variant.instant.frame.get(root));
            self.traced.extend(
                compiled[IN_USE]
                    .model
                    .published
                    .iter()
                    .map(|it| it.id)
                    .filter(|&id| cx.plan.stewards[id].demand.needs_marks),
            );
        }
        for id in self.traced.drain(..) {
            let (committed, track) =
                (signals.stewards[id].committed.get().cloned(), signals.track_mut(&cx.plan.stewards[id]));
            track.retire(cx.now());
            if let Some(committed) = committed.filter(|_| track.end().is_none()) {
                track.latest = committed;
            }
        }
        self.show_states(state, cx.plan)
    }

    /// Leaves code with the states of the settled instant, and not those of the solver's last trial.
    #[inline]
    fn show_states(&mut self, state: &mut State, plan: &Plan) -> Result<(), Error> {
        let (Compiled { model, variants, .. }, time) = (&self.data.compiled[IN_USE], state.signals.settled);
        if model.has_effects {
            return self.write_back(state, plan);
        }
        let (variant, mut instances) =
            (&variants[self.variant], Instances { all: &mut state.agents.instances, first: 0 });
        for member in model
            .members
            .iter()
            .take_while(|_| !model.calls.is_empty() && self.data.work.instant == Some(time))
            .filter(|it| it.is_code)
        {
            let mut roots = variant.tape.roots[variant.tape.state_count..][member.states.clone()].iter();
            let shown = guarded(|| {
                let mut show =
                    |state: &mut f64| *state = roots.next().map_or(*state, |&root| variant.instant.frame.get(root));
                instances.agent(&member.address).visit_states(&mut show);
                Ok(())
            });
            shown.map_err(|cause| model.blame_member(member, cause, time))?;
        }
        Ok(())
    }

    /// Fails unless one actuator, or else each, has a value at the instant that was evaluated.
    #[inline]
    fn check(&mut self, state: &mut State, cx: &Context<'_>, only: Option<ActuatorId>) -> Result<(), Error> {
        let is_lenient = state.agents.deferred_failures.is_some();
        let (mut reader, mut instances) = split(state, cx);
        let mut run = self.data.run(&mut reader, &mut instances);
        let all = &run.model.published[..];
        match only {
            _ if run.trajectory.time > cx.now() => Ok(()),
            // At the start, an import may still come from a default. The system's own settling has the last word.
            Some(_) if is_lenient => Ok(()),
            Some(id) => run.check_instant(self.variant, &all[all.partition_point(|it| it.id < id)..][..1], false),
            None => run.check_instant(self.variant, all, true),
        }
    }
}
