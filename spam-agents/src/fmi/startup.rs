//! From an agent's settings to an FMU that is in its initialisation mode.

use std::collections::BTreeMap;

use spam_core::{AgentError, Period, Start, Time};

use super::batches::OutputBatches;
use super::courses::Courses;
use super::error::FmuResult;
use super::inputs::Inputs;
use super::log::{Listener, Log};
use super::native::{Batch, Instance, Request};
use super::parameters::StartValues;
use super::session::{Phase, Session, Uses};
use super::terminals::Bindings;
use super::{Capabilities, Causality, FmuError, FmuFile, FmuVariable, Logging, ParamValue, Variability};

/// As [`Fmu`](super::Fmu) describes them.
pub(super) struct Settings {
    pub(super) file: FmuFile,
    pub(super) params: BTreeMap<String, ParamValue>,
    pub(super) step: Option<Period>,
    pub(super) stop: Option<Time>,
    pub(super) tolerance: Option<f64>,
    pub(super) feedthrough: bool,
    pub(super) logging: Logging,
    pub(super) listener: Option<Listener>,
}

/// What follows from the settings with no code loaded.
pub(super) struct Layout {
    starts: StartValues,
    pub(super) bindings: Bindings,
}

impl Settings {
    /// Whether all its steps are of one size.
    pub(super) fn has_grid(&self) -> bool {
        self.step.is_some() || !self.file.description().capabilities.variable_step
    }

    pub(super) fn lay_out(&self) -> Result<Layout, Vec<AgentError>> {
        let starts = StartValues::new(self.file.description(), &self.params)?;
        Ok(Layout { bindings: Bindings::new(self.file.description(), &starts.values), starts })
    }

    /// The session takes over the layout's bindings, unless this fails.
    pub(super) fn start(
        &self,
        Layout { starts, bindings }: &mut Layout,
        start: &Start<'_>,
    ) -> Result<Session, AgentError> {
        let description = self.file.description();
        let is_used = |&index: &usize| bindings.all[index].actuators(description).any(|name| start.is_used(&name));
        let used: Vec<_> = (0..bindings.all.len()).filter(is_used).collect();
        let courses = Courses::new(description, bindings, &used, self.has_grid());
        let (instance, can) = self.instantiate(start.name(), courses.intermediate(bindings))?;
        let is_sized = |&index: &usize| description.variables[index].causality == Causality::StructuralParameter;
        if let Some(function) = instance.lacks_to_configure().filter(|_| starts.given.iter().any(is_sized)) {
            return Err(AgentError::parameter("file", format_args!("its binary lacks {function}")));
        }
        self.initialise(&instance, starts, start.time())?;

        let mut bindings = std::mem::take(bindings);
        let is_plain = courses.are_none() && !can.event_mode && !can.early_return;
        // A reader in the middle of a cycle needs each output as it is at a step's end.
        let is_followed = |&index: &usize| bindings.all[index].actuators(description).any(|it| start.is_read(&it));
        let may_hold = is_plain && self.feedthrough && !self.has_grid() && !used.iter().any(is_followed);
        let (mut inputs, uses) = (Inputs::default(), self.uses(&mut bindings, &used, may_hold));
        let written: Vec<_> = used.into_iter().filter(|&index| bindings.all[index].is_input).collect();
        written.into_iter().for_each(|index| inputs.watch(&mut bindings, index));
        inputs.forget(|_| true);
        Ok(Session { instance, can, phase: Phase::default(), bindings, inputs, courses, uses, is_plain })
    }

    /// Also returns the capabilities that the instance will use.
    fn instantiate(&self, name: &str, intermediate: Vec<u32>) -> Result<(Instance, Capabilities), AgentError> {
        let (library, description) =
            (self.file.load().map_err(|it| AgentError::parameter("file", it))?, self.file.description());
        let attempt = |event_mode| {
            let mut can = Capabilities { event_mode, ..description.capabilities };
            // The step after an early return has a size of its own.
            can.early_return = can.variable_step && (can.early_return || event_mode);
            let request = Request { description, can, logging: self.logging, intermediate: intermediate.clone() };
            let log = Log::new(name, self.file.shared_description(), self.listener.clone());
            Instance::new(library.clone(), log, request).map(|instance| (instance, can))
        };
        // Some FMUs declare an event mode and then refuse it.
        let has_event_mode = description.capabilities.event_mode;
        Ok(attempt(has_event_mode).or_else(|cause| if has_event_mode { attempt(false) } else { Err(cause) })?)
    }

    /// Sets what the user has given, each in the mode that the standards have for it.
    fn initialise(&self, instance: &Instance, starts: &StartValues, time: Time) -> FmuResult<()> {
        let description = self.file.description();
        let set = |indices: &[usize]| {
            let mut batches = BTreeMap::new();
            for (&index, it) in indices.iter().map(|index| (index, &description.variables[*index])) {
                let carrier = it.scalar.carrier(description.standard);
                let batch = batches.entry(carrier as usize).or_insert_with(|| Batch::new(carrier));
                let refuse = |cause| FmuError::new(format_args!("`{}`: {cause}", it.name));
                batch.push(it.reference, &starts.values[index]).map_err(refuse)?;
            }
            batches.values_mut().try_for_each(|batch| instance.set(batch))
        };
        let is = |causality| move |&index: &usize| description.variables[index].causality == causality;
        let (sizes, rest): (Vec<_>, Vec<_>) =
            starts.given.iter().copied().partition(is(Causality::StructuralParameter));
        let (inputs, parameters): (Vec<_>, Vec<_>) = rest.into_iter().partition(is(Causality::Input));
        if !sizes.is_empty() {
            // Each may change how many values the next call expects.
            instance.configure(|| sizes.chunks(1).try_for_each(set))?;
        }
        let stop = self.stop.map(Time::as_secs_f64);
        instance.enter_initialisation(time.as_secs_f64(), stop, self.tolerance, || set(&parameters))?;
        set(&inputs)
    }

    /// Sorts the bindings that are `used`, and notes which inputs are followed.
    fn uses(&self, bindings: &mut Bindings, used: &[usize], may_hold: bool) -> Uses {
        let variables = &self.file.description().variables;
        let used: Vec<_> = used
            .iter()
            .map(|&index| (index, bindings.all[index].is_input, &variables[bindings.all[index].variable_index]))
            .collect();
        let outputs = used.iter().filter(|(_, is_input, _)| !is_input);
        for input in outputs.clone().flat_map(|(.., output)| bindings.followed(output)).collect::<Vec<_>>() {
            bindings.all[input].is_followed = self.feedthrough;
        }
        let reading = |fits: &dyn Fn(&FmuVariable) -> bool| {
            OutputBatches::of(bindings, outputs.clone().filter(|it| fits(it.2)).map(|it| it.0))
        };
        let changes = |it: &FmuVariable| !matches!(it.variability, Variability::Constant | Variability::Fixed);
        let is_linked =
            |input: usize| bindings.all[input].is_continuous() && used.binary_search_by_key(&input, |it| it.0).is_ok();
        let holds = |it: &FmuVariable| may_hold && it.states_dependencies && bindings.followed(it).any(is_linked);
        Uses {
            after_step: outputs.clone().any(|it| holds(it.2)).then(|| reading(&|it| changes(it) && !holds(it))),
            inputs: used.iter().filter(|it| it.2.causality == Causality::Input).map(|it| it.0).collect(),
            outputs: outputs.clone().map(|it| it.0).collect(),
            initial: reading(&|it| matches!(it.causality, Causality::Output | Causality::CalculatedParameter)),
            changing: reading(&changes),
            following: reading(&|it| !it.follows.is_empty()),
        }
    }
}
