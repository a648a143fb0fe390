//! A system at one instant, with its states fixed: what its outputs are for the imports there.

use super::imports::{Horizon, When};
use super::members::Caller;
use super::model::Published;
use super::run::{Run, carried, without};
use super::variant::{IN_USE, InstantFrame, Variant, load_held, load_modes};
use crate::error::Error;
use crate::tape::{Leaf, Need};
use crate::value::Value;

impl Run<'_, '_, '_> {
    /// Evaluates the members' time, unless that was done with the same imports. Says whether it has done so.
    #[inline]
    pub(super) fn evaluate_instant(&mut self, when: When, variant: &mut usize) -> Result<bool, Error> {
        let (imports, own, work) = (&self.model.imports, &self.trajectory.imports, &mut *self.work);
        let mut is_known = work.instant == Some(self.trajectory.time);
        if !is_known {
            work.instant_imports.clone_from(&own.segment.ends);
            work.instant_boxed.clone_from(&own.boxed);
        }
        if imports.moves {
            work.spare.clone_from(&work.instant_imports);
            imports.read(self.reader, when, Horizon::Cycle, &mut work.instant_imports, &mut work.instant_boxed)?;
            is_known &= imports.boxes.is_empty()
                && work.spare.iter().zip(&work.instant_imports).all(|(a, b)| a.to_bits() == b.to_bits());
        }
        if is_known {
            return Ok(false);
        }
        work.instant = Some(self.trajectory.time);
        *variant = 0;
        self.evaluate_variant(0, &[]);
        // An import's jump may have thrown the state off a surface, which the solver learns only when it restarts.
        let mut parameters = None;
        while let Some(lost) = self.variants[*variant].first_lost(&self.variants[*variant].instant.frame) {
            let own = parameters.as_ref().unwrap_or(&self.trajectory.switches.parameters);
            let (surfaces, left) = without(&self.variants[*variant].surfaces, own, lost);
            *variant =
                self.find_variant(&surfaces).or_else(|| self.find_variant(&[])).expect("there is code for no surface");
            self.evaluate_variant(*variant, parameters.insert(left));
        }
        Ok(true)
    }

    /// `parameters` are for a variant other than the solver's.
    #[inline]
    fn evaluate_variant(&mut self, index: usize, parameters: &[f64]) {
        let (trajectory, work) = (&*self.trajectory, &*self.work);
        let guesses =
            (index > 0).then(|| carried(&self.variants[IN_USE], &trajectory.unknowns.to, &self.variants[index]));
        let Variant { tape, leaves, surfaces, instant: InstantFrame { frame, cone, .. }, .. } =
            &mut self.variants[index];
        trajectory.courses().load(frame, leaves, trajectory.time);
        if let Some(guesses) = guesses {
            frame.guesses().copy_from_slice(&guesses);
        }
        for &(register, leaf) in &tape.leaves {
            if let Leaf::Course(part, 0) = leaf {
                frame.set(register, work.instant_imports[part as usize]);
            }
        }
        let parameters = if index == 0 { &trajectory.switches.parameters } else { parameters };
        load_held(frame, tape, self.model, &work.instant_imports, &work.instant_boxed, parameters);
        load_modes(frame, &trajectory.switches, surfaces, false);
        let caller = self.model.caller(self.instances, &trajectory.solution);
        frame.update(&mut Caller { precedes_restart: trajectory.awaits_restart(), ..caller }, cone);
    }

    /// Fails unless these of the published values are finite, and all that they need is inside its domain.
    pub(super) fn check_instant(&mut self, variant: usize, checked: &[Published], is_whole: bool) -> Result<(), Error> {
        let (model, time) = (self.model, self.trajectory.time);
        let Variant { tape, instant: InstantFrame { frame, slice, .. }, .. } = &mut self.variants[variant];
        if is_whole && !slice.is_current(frame) {
            slice.collect(
                frame,
                model.published.iter().flat_map(|it| &tape.roots[it.roots.clone()]).map(|&root| (root, Need::Value)),
            );
        }
        if is_whole && slice.leaves_a_domain(frame) {
            self.measure_tolerances();
            let (InstantFrame { frame, slice, .. }, mut caller) =
                (&mut self.variants[variant].instant, model.caller(self.instances, &self.trajectory.solution));
            frame
                .domain_fault(&mut caller, slice, self.work.tolerances.of_domains())
                .map_or(Ok(()), |fault| Err(model.explain(fault, time)))?;
        }
        let Variant { tape, instant: InstantFrame { frame, .. }, .. } = &self.variants[variant];
        let lost =
            checked.iter().flat_map(|it| &tape.roots[it.roots.clone()]).find(|&&root| !frame.get(root).is_finite());
        lost.map_or(Ok(()), |&root| Err(model.explain(frame.diagnose(root), time)))
    }
}

impl Variant {
    /// A value at the instant that was evaluated, unless it has none.
    #[inline]
    pub(super) fn published(&self, published: &Published) -> Option<Value> {
        let (frame, roots) = (&self.instant.frame, &self.tape.roots[published.roots.clone()]);
        roots.iter().all(|&root| frame.get(root).is_finite()).then(|| frame.value(&published.ty, roots))
    }
}
