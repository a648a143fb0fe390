//! A scene's parameters and actuators as the variables of an FMU.

use std::collections::HashSet;
use std::ops::Range;

use spam_core::{Constants, Handle, Rotation, Simulation, Type, Value};

use crate::report::Report;
use crate::{Registry, Scene};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Causality {
    Parameter,
    /// A parameter that is a formula of others.
    Calculated,
    Input,
    Output,
    /// An output that counts the events of the last step.
    Count,
}

/// A parameter or an actuator. Each of its components is a variable, as it is a column of CSV.
pub(super) struct Group {
    pub(super) name: String,
    pub(super) causality: Causality,
    pub(super) ty: Type,
    pub(super) unit: Option<String>,
    pub(super) about: Option<String>,
    /// Their value references. The time has 0.
    pub(super) references: Range<usize>,
    /// What the names of an FMU's own variables start with, which its columns lack too.
    prefix: usize,
}

/// A scene that has been built to run as an FMU.
pub(super) struct Model {
    pub(super) simulation: Simulation,
    pub(super) constants: Constants,
}

impl Model {
    pub(super) fn build(scene: &Scene, registry: &Registry) -> Result<Self, Report> {
        let mut constants = Constants::default();
        let (simulation, _) = scene.build_to_record(registry, |graph| constants.clone_from(graph.constants()))?;
        Ok(Self { simulation, constants })
    }

    /// The parameters, these `inputs`, and what is recorded.
    pub(super) fn groups(&self, scene: &Scene, inputs: &[String]) -> Result<Vec<Group>, Report> {
        let (mut groups, refuse) = (Vec::<Group>::new(), |cause: String| Report::plain(cause, None));
        let prefix = scene.fmu_agent.as_ref().map(|agent| format!("{agent}.")).unwrap_or_default();
        let mut add = |name: &str, causality, ty: Type, unit: Option<&str>, about: Option<&str>| {
            let first = groups.last().map_or(1, |last| last.references.end);
            let (references, [unit, about]) =
                (first..first + ty.suffixes().len(), [unit, about].map(|it| it.map(String::from)));
            let prefix = if name.starts_with(&prefix) { prefix.len() } else { 0 };
            groups.push(Group { name: name.into(), causality, ty, unit, about, references, prefix });
        };
        for (name, value) in self.constants.values() {
            let written = scene.root.field("params").and_then(|params| params.field(name));
            let is_derived = written
                .is_some_and(|it| it.find_text(|text| text != name && self.constants.is_formula(text)).is_some());
            if name == "time" {
                return Err(refuse("an FMU cannot have a parameter that is called `time`".into()));
            }
            add(name, if is_derived { Causality::Calculated } else { Causality::Parameter }, value.ty(), None, None);
        }
        let inputs: Vec<Handle> = inputs
            .iter()
            .map(|name| self.simulation.handle(name))
            .collect::<Result<_, _>>()
            .map_err(|it| refuse(it.to_string()))?;
        let (outputs, mut seen) = (self.simulation.recorded().map(|it| (it, Causality::Output)), HashSet::new());
        for (handle, causality) in
            inputs.into_iter().map(|it| (it, Causality::Input)).chain(outputs).filter(|it| seen.insert(it.0))
        {
            let (name, actuator) = self.simulation.describe(handle).map_err(|it| refuse(it.to_string()))?;
            match (actuator.ty(), actuator.carries_events()) {
                (_, true) if causality == Causality::Input => {
                    return Err(refuse(format!("`{name}` carries events, so it cannot be an FMU's input")));
                }
                (_, true) => add(name, Causality::Count, Type::Integer, None, Some("its events in the last step")),
                (ty @ (Type::Pose | Type::Custom(_)), _) => {
                    return Err(refuse(format!("`{name}` is of type {ty}, which an FMU cannot have")));
                }
                (ty, _) => add(name, causality, ty.clone(), actuator.unit(), actuator.about()),
            }
        }
        Ok(groups)
    }

    /// The present values of a group's variables.
    pub(super) fn read(&mut self, group: &Group) -> Result<Vec<Value>, spam_core::Error> {
        let whole = match self.constants.get(&group.name).filter(|_| group.is_parameter()) {
            Some(value) => value.clone(),
            None => self.simulation.get(&group.name)?,
        };
        Ok(if whole.ty().is_of_reals() {
            whole.components().iter().map(|&it| Value::Real(it)).collect()
        } else {
            vec![whole]
        })
    }
}

impl Group {
    pub(super) fn is_parameter(&self) -> bool {
        matches!(self.causality, Causality::Parameter | Causality::Calculated)
    }

    /// Whether the importer sets it.
    pub(super) fn is_given(&self) -> bool {
        matches!(self.causality, Causality::Parameter | Causality::Input)
    }

    /// Each with its reference.
    pub(super) fn variables(&self) -> impl Iterator<Item = (usize, String)> {
        self.references
            .clone()
            .zip(self.ty.suffixes())
            .map(|(reference, suffix)| (reference, format!("{}{suffix}", &self.name[self.prefix..])))
    }

    /// Its value, from those of `all` variables by their references.
    #[cfg_attr(not(unix), allow(dead_code, reason = "only an instance needs it"))]
    pub(super) fn value(&self, all: &[Value]) -> Value {
        let (own, mut whole) = (&all[self.references.clone()], self.ty.sample());
        let mut reals = own.iter().filter_map(Value::get::<f64>);
        match self.ty {
            Type::Rotation => {
                whole = Value::Rotation(Rotation::from_wxyz([(); 4].map(|()| reals.next().unwrap_or(0.0))))
            }
            _ if self.ty.is_linear() => {
                whole.components_mut().iter_mut().zip(reals).for_each(|(part, real)| *part = real)
            }
            _ => whole = own[0].clone(),
        }
        whole
    }
}
