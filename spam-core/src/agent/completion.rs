//! Filling in what follows from an agent's whole declaration. It is compiled once, and not for each type of agent.

use std::collections::HashMap;

use super::any::AnyAgent;
use super::callbacks::Provided;
use super::exposure::complete_equations;
use super::{Abilities, Actuator, Origin, Pace, Pulses, Role};
use crate::error::{AgentError, guarded};
use crate::names::suggest;
use crate::value::check;

impl AnyAgent {
    /// `declared` says whether the agent's `declare` has returned. `follows` has the names that each actuator follows.
    pub(super) fn completed(
        mut self,
        declared: Result<(), AgentError>,
        follows: &[Vec<String>],
        provided: &Provided,
    ) -> Self {
        let completed = declared.and_then(|()| {
            guarded(|| {
                self.complete_actuators(follows)?;
                complete_equations(&mut self, provided)
            })
        });
        // After a refused parameter, other faults are only its consequences.
        if self.faults.is_empty() {
            self.faults.extend(completed.err());
        }
        let Self { actuators, abilities, faults, formulas, exposed, .. } = self;
        let has_fixed_step = matches!(abilities.pace, Pace::Fixed(..) | Pace::Even);
        let saves = abilities.pace == Pace::Stateless || provided.saves;
        Self {
            exposed: exposed.filter(|_| faults.is_empty()),
            formulas: formulas.filter(|it| has_fixed_step && it.fit(&actuators)),
            abilities: Abilities {
                saves,
                hooks: provided.hooks,
                has_hooks: provided.hooks.contains(&true) || provided.fetches,
                rewinds: (saves || provided.rewinds) && !abilities.never_rewinds,
                keeps_pulses: has_fixed_step && actuators.iter().any(|it| it.pulses() != Pulses::Missed),
                ..abilities
            },
            // A copy has no spare capacity. Shrinking in place would fragment the heap, with a small hole beside each
            // agent.
            actuators: actuators.to_vec(),
            faults,
            ..self
        }
    }

    /// Finds the fields' types, and the positions that each actuator follows.
    fn complete_actuators(&mut self, follows: &[Vec<String>]) -> Result<(), AgentError> {
        let (Self { agent, actuators, abilities, .. }, mut positions) = (self, HashMap::new());
        for (position, Actuator { initial, profile }) in actuators.iter_mut().enumerate() {
            if positions.insert(profile.name.clone(), position).is_some() {
                return Err(AgentError::new(format_args!("it declares `{}` twice", profile.name)));
            }
            if profile.has_field {
                let (profile, field) = (&mut **profile, agent.field(position));
                field.store(initial);
                if let Some(sample) = profile.sample.take().filter(|_| field.carries_events()) {
                    *initial = sample;
                }
                profile.is_proxy = profile.role == Role::State && field.takes_claims();
                (profile.ty, profile.events) = (initial.ty(), field.carries_events());
                abilities.has_input_ports |= field.has_course() && profile.role != Role::Output;
                abilities.has_output_ports |= field.has_course() && profile.role != Role::Input;
                profile.continuous |= field.has_course() && profile.ty.is_continuous() && !profile.is_held;
            }
        }
        for (position, names) in follows.iter().enumerate() {
            let find = |name: &String| {
                let help = || suggest(name, actuators.iter().map(Actuator::name)).unwrap_or_default();
                positions
                    .get(name)
                    .copied()
                    .ok_or_else(|| format!("follows `{name}`, which is not declared; {}", help()))
            };
            let follows = names.iter().map(find).collect::<Result<_, _>>();
            let completed = follows.and_then(|follows| relate(actuators, position, follows));
            completed.map_err(|cause| AgentError::new(format_args!("its `{}` {cause}", actuators[position].name())))?;
        }
        Ok(())
    }
}

fn relate(actuators: &mut [Actuator], position: usize, follows: Vec<usize>) -> Result<(), String> {
    let (this, followed) = (&*actuators[position].profile, || follows.iter().map(|&other| &actuators[other]));
    let fault = match &this.origin {
        _ if this.events && this.role == Role::State => "carries events, so it must be an input or an output",
        _ if this.is_optional && (this.events || (this.role == Role::State && !this.is_proxy) || !this.has_field) => {
            "is optional, so it must be an input, an output or a proxy with a field, and carry no events"
        }
        _ if this.pulses != Pulses::Missed && (this.events || this.role == Role::Output) => {
            "keeps pulses, so it must be written, and carry no events"
        }
        _ if this.pulses == Pulses::Integrated && !(this.ty.is_linear() && this.role == Role::Input) => {
            "keeps its impulse, so it must be an input that is a real, a vector or a matrix"
        }
        _ if this.continuous && !this.ty.is_continuous() => "is of a type that cannot be continuous",
        _ if !follows.is_empty() && (this.events || followed().any(Actuator::carries_events)) => "cannot follow events",
        Origin::Derived(_) if follows.iter().any(|&other| other >= position) => "must come after what it derives from",
        Origin::Track if followed().any(|other| !other.is_loaded()) => "can only follow inputs and states",
        Origin::Steward | Origin::Curve(_) if !follows.is_empty() => {
            "is not a field of the agent, so it follows nothing"
        }
        _ => "",
    };
    if !fault.is_empty() {
        return Err(fault.into());
    }
    if let Origin::Derived(function) = &this.origin {
        let types: Vec<_> = followed().map(|other| other.ty().clone()).collect();
        let ty = function.output_type(&types).map_err(|cause| format!("cannot be derived: {cause}"))?;
        let sample = actuators[position].profile.sample.take().filter(|sample| sample.is(&ty));
        (actuators[position].initial, actuators[position].profile.ty) = (sample.unwrap_or_else(|| ty.sample()), ty);
    }
    let this = &mut actuators[position];
    this.profile.follows = follows;
    if this.editor().is_some_and(|editor| !editor.fits(this.ty())) {
        return Err(format!("has an editor that does not fit type {}", this.ty()));
    }
    check(&this.initial, this.ty()).map_err(|cause| format!("cannot start: {cause}"))
}
