//! From an agent's settings to an FMU that is in its initialisation mode.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};

use spam_core::{AgentError, Period, Start, Time};

use super::batches::OutputBatches;
use super::courses::Courses;
use super::error::FmuResult;
use super::inputs::Inputs;
use super::log::{Listener, Log};
use super::native::{Batch, Instance, Library, Request};
use super::parameters::StartValues;
use super::vectors::Shape;

use super::real_outputs::{Reading, RealOutputs};
use super::session::{InitialOutput, Phase, Progress, RewindCheck, Session, Uses};
use super::standard::Standard;
use super::terminals::Bindings;
use super::{
    Capabilities, Causality, FmuError, FmuFile, FmuVariable, Interface, Logging, ParamValue, Scalar, Variability,
};

/// For model exchange. An FMU's own iterations are seldom exact enough for a tighter one.
const DEFAULT_TOLERANCE: f64 = 1e-8;

static IS_ISOLATED_BY_DEFAULT: AtomicBool = AtomicBool::new(false);

/// Sets whether each [`Fmu`](super::Fmu) that does not say otherwise starts in [a process of its own](super::Fmu::own_process), where there can be one.
/// This is for a program that has to outlive their crashes.
pub fn isolate_by_default(is_isolated: bool) {
    IS_ISOLATED_BY_DEFAULT.store(is_isolated && cfg!(unix), Ordering::Relaxed);
}

/// As [`Fmu`](super::Fmu) describes them.
pub(super) struct Settings {
    pub(super) file: FmuFile,
    pub(super) params: BTreeMap<String, ParamValue>,
    pub(super) step: Option<Period>,
    pub(super) stop: Option<Time>,
    pub(super) tolerance: Option<f64>,
    pub(super) feedthrough: bool,
    pub(super) rewinds: bool,
    pub(super) own_process: Option<bool>,
    pub(super) is_thread_safe: bool,
    pub(super) logging: Logging,
    pub(super) listener: Option<Listener>,
}

/// What follows from the settings with no code loaded.
pub(super) struct Layout {
    starts: StartValues,
    pub(super) bindings: Bindings,
    pub(super) shape: Shape,
}

impl Settings {
    /// Whether all its steps are of one size.
    pub(super) fn has_grid(&self) -> bool {
        self.step.is_some() || !self.file.description().capabilities.variable_step
    }

    /// For whichever solver integrates it.
    pub(super) fn tolerance(&self) -> Option<f64> {
        let (description, suggested) = (self.file.description(), self.file.description().experiment.tolerance);
        self.tolerance.or(match description.interface {
            Interface::CoSimulation => suggested,
            Interface::ModelExchange => {
                Some(suggested.map_or(DEFAULT_TOLERANCE, |it| it.clamp(1e-14, DEFAULT_TOLERANCE)))
            }
        })
    }

    pub(super) fn lay_out(&self) -> Result<Layout, Vec<AgentError>> {
        let starts = StartValues::new(self.file.description(), &self.params)?;
        Ok(Layout {
            bindings: Bindings::new(self.file.description(), &starts),
            shape: Shape::new(self.file.description(), &starts),
            starts,
        })
    }

    /// The session takes over the layout's bindings, unless this fails.
    pub(super) fn start(
        &self,
        Layout { starts, bindings, shape }: &mut Layout,
        start: &Start<'_>,
    ) -> Result<Session, AgentError> {
        let description = self.file.description();
        let is_used = |&index: &usize| bindings.all[index].actuators(description).any(|name| start.is_used(&name));
        let used: Vec<_> = (0..bindings.all.len()).filter(is_used).collect();
        let courses = Courses::new(description, bindings, &used, self.has_grid());
        let (instance, can) = self.instantiate(start, &courses.intermediate(bindings))?;
        let is_sized = |&index: &usize| description.variables[index].causality == Causality::StructuralParameter;
        if let Some(function) = instance.lacks_to_configure().filter(|_| starts.given.iter().any(is_sized)) {
            return Err(AgentError::parameter("file", format_args!("its binary lacks {function}")));
        }
        self.initialise(&instance, starts, start.time())?;

        let resized: Vec<_> = (0..bindings.all.len()).filter(|&index| bindings.all[index].is_resized).collect();
        OutputBatches::of(bindings, resized.iter().copied()).take(&instance, bindings)?;
        let mut bindings = std::mem::take(bindings);
        for index in resized {
            let pins = &bindings.pins[bindings.all[index].pins.clone()];
            bindings.all[index].declared = pins.iter().map(|pin| pin.port.value.clone()).collect();
        }
        bindings.pins.iter_mut().for_each(|pin| pin.is_loaded = false);
        let is_plain = courses.are_none() && !can.event_mode && !can.early_return;
        // A reader in the middle of a cycle needs each output as it is at a step's end.
        let is_followed = |&index: &usize| bindings.all[index].actuators(description).any(|it| start.is_read(&it));
        let may_hold = is_plain && self.feedthrough && !self.has_grid() && !used.iter().any(is_followed);
        let (mut inputs, uses) = (Inputs::default(), self.uses(&mut bindings, &used, may_hold));
        let written: Vec<_> = used.into_iter().filter(|&index| bindings.all[index].is_input).collect();
        for index in written {
            inputs.watch(&mut bindings, index);
        }
        inputs.forget(|_| true);
        let stop = self.stop.map(Time::as_secs_f64).or(description.experiment.stop);
        Ok(Session {
            instance,
            can,
            phase: Phase::default(),
            inputs,
            courses,
            is_plain,
            interface: description.interface,
            has_grid: self.has_grid(),
            time_unit: description.time_unit,
            told_stop: self.stop,
            last_time: stop.map_or(f64::MAX, |stop| stop / description.time_unit),
            log_categories: self.logging.narrowed(&description.log_categories),
            shape: shape.clone(),
            rewind_check: self.rewind_check(&bindings, &uses, start),
            progress: Progress::at(start.time()),
            bindings,
            uses,
        })
    }

    fn rewind_check(&self, bindings: &Bindings, uses: &Uses, start: &Start<'_>) -> RewindCheck {
        let description = self.file.description();
        let is_telling = |it: &&FmuVariable| {
            (it.causality, it.scalar) == (Causality::Output, Scalar::Float64)
                && it.dimensions.is_empty()
                && !it.is_clocked()
        };
        let outputs = uses
            .outputs
            .iter()
            .map(|&output| &description.variables[bindings.all[output].variable_index])
            .filter(is_telling);
        RewindCheck {
            outputs: outputs
                .filter(|_| description.interface == Interface::CoSimulation)
                .map(|it| it.reference)
                .collect(),
            step: self.step.unwrap_or(start.cycle()).length().as_secs_f64(),
            captures: 0,
            misreads_finality: false,
        }
    }

    /// Also returns the capabilities that the instance will use.
    fn instantiate(&self, start: &Start<'_>, intermediate: &[u32]) -> Result<(Instance, Capabilities), AgentError> {
        let (file, description, refuse) =
            (&self.file, self.file.description(), |cause| AgentError::parameter("file", cause));
        let apart = file.has_rival().map_err(refuse)?
            || self.own_process.unwrap_or(IS_ISOLATED_BY_DEFAULT.load(Ordering::Relaxed));
        let (files, is_slave) = (file.unpack().map_err(refuse)?, description.interface == Interface::CoSimulation);
        let load =
            || if apart { Library::load_alone(description, files.clone()).map(Into::into) } else { file.load(&files) };
        let attempt = |event_mode| {
            let mut can = Capabilities { event_mode, ..description.capabilities };
            // The step after an early return has a size of its own.
            can.early_return = is_slave && can.variable_step && (can.early_return || event_mode);
            let (logging, is_thread_safe) = (self.logging, self.is_thread_safe);
            let request =
                Request { description, can, logging, is_thread_safe, start: start.time().as_secs_f64(), intermediate };
            let log = Log::new(start.name(), file.shared_description(), logging, self.listener.clone());
            Instance::new(&files, apart, || load().map_err(FmuError::of_file), log, &request)
                .map(|instance| (instance, can))
        };
        // Some FMUs declare an event mode and then refuse it.
        let has_event_mode = description.capabilities.event_mode;
        let made = attempt(has_event_mode)
            .or_else(|cause| if has_event_mode && is_slave { attempt(false) } else { Err(cause) });
        made.map_err(|cause| if cause.is_of_file() { refuse(cause) } else { cause.into() })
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
                batch.negate_last(it.is_negated);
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
        instance.enter_initialisation(time.as_secs_f64(), stop, self.tolerance(), || set(&parameters))?;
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
        let changes = |it: &FmuVariable| {
            !matches!(it.variability, Variability::Constant | Variability::Fixed) && !it.is_clocked()
        };
        let given_out: HashSet<_> = variables
            .iter()
            .filter(|it| it.causality == Causality::Output)
            .map(|it| (it.scalar as usize, it.reference))
            .collect();
        // FMI 1 has no mode in which outputs can be got before it is initialised.
        let is_initial = |it: &FmuVariable| {
            (it.causality == Causality::CalculatedParameter || given_out.contains(&(it.scalar as usize, it.reference)))
                && !it.is_clocked()
                && self.file.description().standard != Standard::Fmi1
        };
        let is_used = |input: &usize| used.binary_search_by_key(input, |it| it.0).is_ok();
        let initial = |&(binding, _, variable): &(usize, bool, &FmuVariable)| InitialOutput {
            binding,
            follows: bindings.followed(variable).filter(|it| variable.states_dependencies && is_used(it)).collect(),
        };
        let is_linked = |input: usize| bindings.all[input].is_continuous() && is_used(&input);
        let holds = |it: &FmuVariable| may_hold && it.states_dependencies && bindings.followed(it).any(is_linked);
        let reading_of = |it: &FmuVariable| match (holds(it), it.follows.is_empty()) {
            (true, _) => Reading::OnSetting,
            (false, false) => Reading::Always,
            (false, true) => Reading::AfterStep,
        };
        let readings: Option<Vec<_>> =
            outputs.clone().map(|it| changes(it.2).then(|| (it.0, reading_of(it.2)))).collect();
        Uses {
            reals: readings.and_then(|readings| RealOutputs::of(bindings, &readings)),
            after_step: outputs.clone().any(|it| holds(it.2)).then(|| reading(&|it| changes(it) && !holds(it))),
            inputs: used.iter().filter(|it| it.2.causality == Causality::Input).map(|it| it.0).collect(),
            outputs: outputs.clone().map(|it| it.0).collect(),
            initial: outputs.clone().filter(|it| is_initial(it.2)).map(initial).collect(),
            changing: reading(&changes),
            following: reading(&|it| !it.follows.is_empty()),
        }
    }
}
