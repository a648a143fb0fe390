//! One instance of an exported FMU.

use std::error::Error;
use std::path::Path;

use serde::{Deserialize, Serialize};
use spam_core::{Outsider, Time, Value};

use super::manifest::{MANIFEST, Manifest, SCENE_FOLDER};
use super::variables::{Causality, Group, Model};
use crate::{Registry, Scene};

pub(super) type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// An importer's time that is off by no more than this share of a step is taken for the instant that it means.
const ROUNDING: f64 = 1e-7;

pub(super) struct Instance<'a> {
    registry: &'a Registry,
    scene: Scene,
    groups: Vec<Group>,
    first: Given,
    given: Given,
    /// It is built again when it is needed, after anything has changed that its start depends on.
    model: Option<Model>,
    has_new_inputs: bool,
}

/// All of an instance that its simulation does not save.
#[derive(Clone, Serialize, Deserialize)]
struct Given {
    /// By reference. Those of outputs only show their types, but for the counts of events.
    values: Vec<Value>,
    start: Time,
    is_initialised: bool,
}

impl<'a> Instance<'a> {
    pub(super) fn open(resources: &Path, registry: &'a Registry) -> Outcome<Self> {
        let manifest: Manifest = serde_json::from_slice(&std::fs::read(resources.join(MANIFEST))?)?;
        let mut scene = manifest.spec(&resources.join(SCENE_FOLDER)).open()?;
        ["clock.stop=inf", "clock.record_every=None"].into_iter().try_for_each(|assignment| scene.set(assignment))?;
        let mut model = Model::build(&scene, registry)?;
        let (groups, mut values) = (model.groups(&scene, &manifest.inputs)?, vec![Value::Real(0.0)]);
        groups.iter().try_for_each(|group| model.read(group).map(|own| values.extend(own)))?;
        let first = Given { values, start: model.simulation.time(), is_initialised: false };
        Ok(Self { registry, scene, groups, given: first.clone(), first, model: None, has_new_inputs: false })
    }

    pub(super) fn reset(&mut self) {
        (self.given, self.model) = (self.first.clone(), None);
    }

    pub(super) fn start_at(&mut self, seconds: f64) -> Outcome {
        (self.given.start, self.model) = (Time::from_secs_f64(seconds)?, None);
        Ok(())
    }

    pub(super) fn end_initialisation(&mut self) -> Outcome {
        self.model()?.simulation.settle()?;
        self.given.is_initialised = true;
        Ok(())
    }

    pub(super) fn get(&mut self, reference: usize) -> Outcome<Value> {
        if reference == 0 {
            return Ok(Value::Real(self.model()?.simulation.time().as_secs_f64()));
        }
        let index = self.group_of(reference)?;
        if self.groups[index].is_given() || self.groups[index].causality == Causality::Count {
            return Ok(self.given.values[reference].clone());
        }
        self.model()?;
        let (group, model) = (&self.groups[index], self.model.as_mut().expect("it has just been built"));
        Ok(model.read(group)?.swap_remove(reference - group.references.start))
    }

    pub(super) fn set(&mut self, reference: usize, value: Value) -> Outcome {
        let (group, Given { values, is_initialised, .. }) = (&self.groups[self.group_of(reference)?], &mut self.given);
        let fault = match group.causality {
            _ if value.ty() != values[reference].ty() => "is of another type",
            _ if !value.is_finite() => "must be finite",
            _ if !group.is_given() => "is computed by the FMU",
            _ if value == values[reference] => return Ok(()),
            Causality::Parameter if *is_initialised => "cannot change after the initialisation",
            _ => "",
        };
        if !fault.is_empty() {
            return Err(format!("`{}` {fault}", group.name).into());
        }
        (values[reference], self.has_new_inputs) = (value, true);
        self.model.take_if(|_| !*is_initialised);
        Ok(())
    }

    /// Gives the time that it has reached, and whether the run has ended there.
    pub(super) fn step(&mut self, from: f64, seconds: f64) -> Outcome<(Time, bool)> {
        let counts: Vec<_> = self
            .groups
            .iter()
            .filter(|it| it.causality == Causality::Count)
            .map(|it| (it.name.clone(), it.references.start))
            .collect();
        let (is_initialised, simulation) = (self.given.is_initialised, &mut self.model()?.simulation);
        let (clock, now, slack) =
            (simulation.clock(), simulation.time(), ROUNDING * seconds + 8.0 * f64::EPSILON * from.abs());
        if !is_initialised
            || seconds < 0.0
            || (now.as_secs_f64() - from).abs() > slack.max(ROUNDING * clock.step().length().as_secs_f64())
        {
            return Err(format!(
                "a step of {seconds} s from {from} s cannot follow, since the FMU is at {now} or is not initialised"
            )
            .into());
        }
        let asked = Time::from_secs_f64(from + seconds)?.max(now);
        let end = Some(clock.cycle_end(asked.after(-slack).max(now)))
            .filter(|&edge| edge <= asked.after(slack))
            .unwrap_or(asked);
        let mut totals = vec![0; counts.len()];
        while simulation.time() < end && !simulation.is_finished() {
            simulation.advance_to(clock.cycle_end(simulation.time()).min(end))?;
            for (total, (name, _)) in totals.iter_mut().zip(&counts) {
                *total += simulation.get::<Value>(name)?.get::<i64>().unwrap_or(0);
            }
        }
        let reached = (simulation.time(), simulation.is_finished());
        counts
            .iter()
            .zip(totals)
            .for_each(|((_, reference), total)| self.given.values[*reference] = Value::Integer(total));
        Ok(reached)
    }

    pub(super) fn take_warnings(&mut self) -> Vec<String> {
        self.model.iter_mut().flat_map(|it| it.simulation.take_warnings()).map(|it| it.to_string()).collect()
    }

    pub(super) fn save(&mut self) -> Outcome<Vec<u8>> {
        let checkpoint = if self.given.is_initialised { Some(self.model()?.simulation.save()?) } else { None };
        Ok(postcard::to_stdvec(&(&self.given, checkpoint))?)
    }

    pub(super) fn restore(&mut self, bytes: &[u8]) -> Outcome {
        let saved = postcard::from_bytes::<(Given, Option<Vec<u8>>)>(bytes).ok();
        let fits = |it: &Given| it.values.iter().map(Value::ty).eq(self.first.values.iter().map(Value::ty));
        let (given, checkpoint) = saved.filter(|it| fits(&it.0)).ok_or("this is not a state of this FMU")?;
        let mut parameters = self.groups.iter().filter(|it| it.is_parameter()).flat_map(|it| it.references.clone());
        let is_alike =
            given.start == self.given.start && parameters.all(|it| given.values[it] == self.given.values[it]);
        self.model.take_if(|_| !is_alike || checkpoint.is_none());
        // The checkpoint has the inputs, and a simulation that has failed would refuse them.
        (self.given, self.has_new_inputs) = (given, false);
        let Some(checkpoint) = checkpoint else { return Ok(()) };
        let simulation = &mut self.model()?.simulation;
        Ok(simulation.restore(&simulation.read_checkpoint(&checkpoint)?)?)
    }

    fn group_of(&self, reference: usize) -> Outcome<usize> {
        let index = self.groups.partition_point(|it| it.references.end <= reference);
        let found = self.groups.get(index).filter(|it| it.references.contains(&reference));
        Ok(found
            .map(|_| index)
            .ok_or_else(|| format!("no variable that can be used so has the reference {reference}"))?)
    }

    /// With the parameters and the inputs that it has been given.
    fn model(&mut self) -> Outcome<&mut Model> {
        let of = |causality| {
            self.groups.iter().filter(move |it| it.causality == causality).map(|it| (it, it.value(&self.given.values)))
        };
        let model = match &mut self.model {
            Some(model) => model,
            missing => {
                let mut scene = self.scene.clone();
                for (group, value) in
                    of(Causality::Parameter).filter(|(it, value)| *value != it.value(&self.first.values))
                {
                    scene.set_param(&group.name, &value)?;
                }
                // A parameter may move the clock's start, which is the importer's to choose.
                if self.given.start != self.first.start || scene.sources.len() > self.scene.sources.len() {
                    scene.set(&format!("clock.start={:e}", self.given.start.as_secs_f64()))?;
                }
                self.has_new_inputs = true;
                missing.insert(Model::build(&scene, self.registry)?)
            }
        };
        if std::mem::take(&mut self.has_new_inputs) {
            for (group, value) in of(Causality::Input) {
                model.simulation.write_as(&Outsider::Override, model.simulation.handle(&group.name)?, value)?;
            }
        }
        Ok(model)
    }
}
