//! Checking the equations that an agent has exposed against its actuators.

use super::actuator::{Actuator, Role};
use super::any::AnyAgent;
use super::callbacks::Provided;
use super::declare::{Hook, Pace};
use super::dynamics::{DifferentialEquations, Form};
use crate::error::AgentError;
use crate::transformer::Transformer;
use crate::value::{Type, Value};

/// The declaration must be complete otherwise.
pub(super) fn complete_equations(any: &mut AnyAgent, provided: &Provided) -> Result<(), AgentError> {
    let AnyAgent { agent, exposed, actuators: declared, abilities, .. } = any;
    let Some(exposed) = exposed.as_mut().filter(|it| !matches!(it.form, Form::Nested { .. })) else { return Ok(()) };
    let has = |hook: Hook| provided.hooks[hook as usize];
    let fault = match () {
        () if !(1e-15..1.0).contains(&exposed.tolerance) => "its tolerance must be at least 1e-15 and below 1",
        () if abilities.pace != Pace::Variable => "it has both equations and a pace of its own",
        () if has(Hook::Settle) => "it has equations, so `outputs` takes the place of `on_settle`",
        () if has(Hook::Ready) && !matches!(exposed.form, Form::Code { .. }) => {
            "it has formulas, so `on_restart` takes the place of `on_ready`"
        }
        () if declared.iter().any(Actuator::is_proxy) => "it has both equations and a proxy",
        () => "",
    };
    if !fault.is_empty() {
        return Err(AgentError::new(fault));
    }
    for actuator in declared.iter_mut().filter(|it| it.is_tracked() && it.ty().is_of_reals() && !it.carries_events()) {
        actuator.profile.continuous = true;
    }
    match &mut exposed.form {
        Form::Formulas { equations, first_constant, constants } => {
            check_formulas(equations, &declared[..*first_constant], constants)?
        }
        Form::Code { state_count, switch_count, indicator_count, actuators } => {
            let mut states = Vec::new();
            // Each state gets a number that no other field has, to find the actuators that are states.
            let label = |index: usize| -1.234_567e300 * (1.0 + index as f64 / 1024.0);
            agent.visit_states(&mut |state| states.push(std::mem::replace(state, label(states.len()))));
            for (position, actuator) in declared.iter().enumerate().filter(|(_, it)| it.is_tracked()) {
                let mut value = actuator.initial.clone();
                agent.field(position).store(&mut value);
                let is_from = |first: usize| {
                    value.components().iter().copied().eq((first..first + value.components().len()).map(label))
                };
                let first = (0..states.len())
                    .find(|&first| matches!(value.ty(), Type::Real | Type::Vector(1..)) && is_from(first));
                actuators.extend(first.map(|first| (position, first)));
            }
            let mut kept = states.iter();
            agent.visit_states(&mut |state| *state = *kept.next().unwrap_or(state));
            (*state_count, (*switch_count, *indicator_count)) =
                (states.len(), provided.switch_counts.expect("code was handed over"));
        }
        Form::Nested { .. } => {}
    }
    Ok(())
}

fn check_formulas(
    equations: &DifferentialEquations,
    actuators: &[Actuator],
    constants: &[Value],
) -> Result<(), AgentError> {
    let types: Vec<_> = actuators.iter().map(|it| it.ty().clone()).chain(constants.iter().map(Value::ty)).collect();
    let mut is_given: Vec<_> = actuators.iter().map(|it| it.role() == Role::Input).collect();
    let states = equations.states.iter().map(|(position, formula)| (*position, formula, true));
    for (position, formula, is_state) in
        states.chain(equations.outputs.iter().map(|(position, formula)| (*position, formula, false)))
    {
        let fits = actuators.get(position).is_some_and(|it| {
            let wanted = if is_state { it.ty().rate() } else { Some(it.ty().clone()) };
            it.is_tracked() && wanted.is_some() && formula.output_type(&types).ok() == wanted
        });
        if !fits || std::mem::replace(&mut is_given[position], true) {
            return Err(AgentError::new(format_args!(
                "its formula `{}` does not fit its actuator",
                formula.describe()
            )));
        }
    }
    if let Some((name, _)) = equations.conditions.iter().find(|(_, it)| it.output_type(&types).ok() != Some(Type::Flag))
    {
        return Err(AgentError::new(format_args!("its condition `{name}` gives no flag")));
    }
    match actuators.iter().zip(is_given).find(|(it, is_given)| !is_given || it.carries_events()) {
        Some((actuator, _)) => {
            Err(AgentError::new(format_args!("its `{}` is not a variable of its equations", actuator.name())))
        }
        None => Ok(()),
    }
}
