//! An FMU's `modelDescription.xml`, as far as co-simulation needs it.

use std::collections::{HashMap, HashSet};

use super::FmuError;
use super::Variability;
use super::error::FmuResult;
use super::standard::Standard;
use super::units::Units;
use super::variable::{Causality, Context, FmuVariable, typed};
use super::xml::{self, Element};

/// What an FMU says of itself.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    pub(super) standard: Standard,
    /// The model's name.
    pub model: String,
    /// What it is.
    pub about: String,
    /// The name of its binary, with no ending.
    pub identifier: String,
    /// What it can do.
    pub capabilities: Capabilities,
    /// How it suggests to be run.
    pub experiment: Experiment,
    /// The fixed step of its own solver in seconds, if it states one.
    pub internal_step: Option<f64>,
    /// In the order of the file.
    pub variables: Vec<FmuVariable>,
    /// Its `guid` or `instantiationToken`, by which the binary knows the description.
    pub(super) token: String,
    pub(super) log_categories: Vec<String>,
    pub(super) units: Units,
}

/// The flags of co-simulation. One that a standard lacks is false.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// Its steps may differ in size.
    pub variable_step: bool,
    /// A process can have one instance only.
    pub once_per_process: bool,
    /// It can get and set its state.
    pub rewinds: bool,
    /// It can serialise that too.
    pub saves: bool,
    /// The highest derivative of its outputs that it gives.
    pub output_derivatives: u32,
    /// It takes the derivatives of its inputs, as FMI 2 has them.
    pub input_derivatives: bool,
    /// It calls back inside a step, as FMI 3 has it.
    pub intermediate_update: bool,
    /// It has FMI 3's event mode.
    pub event_mode: bool,
    /// It may end a step early.
    pub early_return: bool,
}

/// The default experiment, in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Experiment {
    /// When to start.
    pub start: Option<f64>,
    /// When to stop.
    pub stop: Option<f64>,
    /// The length of a step, or else that of its own solver.
    pub step: Option<f64>,
    /// For its solver, as a ratio.
    pub tolerance: Option<f64>,
}

impl Description {
    /// Reads the bytes of a `modelDescription.xml`.
    pub fn parse(bytes: &[u8]) -> Result<Self, FmuError> {
        xml::read(bytes, Self::read).map_err(|fault| fault.within("modelDescription.xml"))
    }

    /// The major version of FMI that it follows.
    pub fn fmi_version(&self) -> u32 {
        if self.standard == Standard::Fmi2 { 2 } else { 3 }
    }

    fn read(root: Element<'_>) -> FmuResult<Self> {
        let standard = match root.required("fmiVersion")? {
            version if version.starts_with("2.0") => Standard::Fmi2,
            version if version.starts_with("3.") => Standard::Fmi3,
            version => {
                return Err(root.fault(format_args!("it is of FMI {version:.20}, and only 2.0 and 3.0 are read")));
            }
        };
        let interface = root.child("CoSimulation").ok_or_else(|| {
            let kinds = [("ModelExchange", "model exchange"), ("ScheduledExecution", "scheduled execution")];
            let offered: Vec<_> = kinds.iter().filter_map(|&(name, kind)| root.child(name).map(|_| kind)).collect();
            let only =
                if offered.is_empty() { String::new() } else { format!(", but only for {}", offered.join(" and ")) };
            FmuError::new(format_args!("it is not for co-simulation{only}"))
        })?;
        let identifier = interface.required("modelIdentifier")?;
        // It becomes part of a path.
        if identifier.is_empty() || identifier.contains(['/', '\\', ':', '\0']) {
            return Err(interface.fault(format_args!("`modelIdentifier` cannot be `{identifier:.60}`")));
        }
        let mut experiment = root.child("DefaultExperiment").map(Experiment::read).transpose()?.unwrap_or_default();
        let internal_step =
            interface.number::<f64>("fixedInternalStepSize")?.filter(|step| *step > 0.0 && step.is_finite());
        experiment.step = experiment.step.or(internal_step);
        Ok(Self {
            standard,
            model: root.text("modelName").unwrap_or(identifier).into(),
            about: root.text("description").unwrap_or_default().into(),
            identifier: identifier.into(),
            capabilities: Capabilities::read(standard, interface)?,
            experiment,
            internal_step,
            variables: variables(standard, root)?,
            token: root.text("guid").or(root.text("instantiationToken")).unwrap_or_default().into(),
            log_categories: root.list("LogCategories").filter_map(|it| it.text("name")).map(Into::into).collect(),
            units: Units::read(root.list("UnitDefinitions"))?,
        })
    }

    /// The indices of the variables, by each of their names.
    pub(super) fn indices(&self) -> HashMap<&str, usize> {
        let variables = self.variables.iter().enumerate();
        variables.flat_map(|(index, variable)| variable.names().map(move |name| (name, index))).collect()
    }
}

fn variables(standard: Standard, root: Element<'_>) -> FmuResult<Vec<FmuVariable>> {
    let types = root.list("TypeDefinitions").filter_map(|it| Some((it.text("name")?, typed(standard, it)?.0)));
    let entries: Vec<_> = root.list("ModelVariables").collect();
    let key = |(index, entry): (usize, &Element<'_>)| match standard {
        Standard::Fmi2 => Some((index as u32 + 1, index)),
        Standard::Fmi3 => Some((entry.number("valueReference").ok()??, index)),
    };
    let context =
        Context { standard, types: types.collect(), indices: entries.iter().enumerate().filter_map(key).collect() };
    let mut variables: Vec<_> =
        entries.iter().map(|&entry| FmuVariable::read(&context, entry)).collect::<FmuResult<_>>()?;
    let mut names = HashSet::new();
    for (variable, entry) in variables.iter().zip(&entries) {
        if let Some(name) = variable.names().find(|&name| !names.insert(name)) {
            return Err(entry.fault(format_args!("the name `{name}` is used twice")));
        }
    }

    // An output follows every input, unless the model structure says which.
    let inputs: Vec<_> = (0..variables.len()).filter(|&index| variables[index].causality == Causality::Input).collect();
    let mut stated = vec![None; variables.len()];
    let structure = root.child("ModelStructure").into_iter();
    let (outputs, attribute): (Vec<_>, _) = match standard {
        Standard::Fmi2 => (structure.flat_map(|it| it.list("Outputs")).collect(), "index"),
        Standard::Fmi3 => (structure.flat_map(|it| it.named("Output")).collect(), "valueReference"),
    };
    for output in outputs {
        let knowns = |list: &str| list.split_whitespace().map(|it| context.index(output, "dependencies", it)).collect();
        let knowns: Option<Vec<_>> = output.text("dependencies").map(knowns).transpose()?;
        stated[context.index(output, attribute, output.required(attribute)?)?] = knowns;
    }
    let can_change = |it: &FmuVariable| it.causality == Causality::Parameter && it.variability == Variability::Tunable;
    let is_known: Vec<_> = variables.iter().map(|it| it.causality == Causality::Input || can_change(it)).collect();
    for (variable, knowns) in variables.iter_mut().zip(stated).filter(|(it, _)| it.causality == Causality::Output) {
        variable.states_dependencies = knowns.is_some();
        variable.follows = knowns.unwrap_or_else(|| inputs.clone());
        variable.follows.retain(|&known| is_known[known]);
    }
    Ok(variables)
}

impl Capabilities {
    fn read(standard: Standard, interface: Element<'_>) -> FmuResult<Self> {
        let [rewinds, saves] = match standard {
            Standard::Fmi2 => ["canGetAndSetFMUstate", "canSerializeFMUstate"],
            Standard::Fmi3 => ["canGetAndSetFMUState", "canSerializeFMUState"],
        };
        let rewinds = interface.flag(rewinds)?;
        Ok(Self {
            variable_step: interface.flag("canHandleVariableCommunicationStepSize")?,
            once_per_process: interface.flag("canBeInstantiatedOnlyOncePerProcess")?,
            rewinds,
            saves: interface.flag(saves)? && rewinds,
            output_derivatives: interface.number("maxOutputDerivativeOrder")?.unwrap_or(0),
            input_derivatives: interface.flag("canInterpolateInputs")?,
            intermediate_update: interface.flag("providesIntermediateUpdate")?,
            event_mode: interface.flag("hasEventMode")?,
            early_return: interface.flag("mightReturnEarlyFromDoStep")?,
        })
    }
}

impl Experiment {
    pub(super) fn read(element: Element<'_>) -> FmuResult<Self> {
        let finite = |attribute| element.number::<f64>(attribute).map(|number| number.filter(|it| it.is_finite()));
        Ok(Self {
            start: finite("startTime")?,
            stop: finite("stopTime")?,
            step: finite("stepSize")?.filter(|step| *step > 0.0),
            tolerance: finite("tolerance")?.filter(|tolerance| *tolerance > 0.0),
        })
    }
}
