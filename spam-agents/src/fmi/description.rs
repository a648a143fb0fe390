//! An FMU's `modelDescription.xml`, for one of its interfaces.

use std::collections::{HashMap, HashSet};

use spam_core::Conversion;

use super::FmuError;
use super::error::FmuResult;
use super::model_structure::{self, Unknowns};
use super::standard::{Interface, Standard};
use super::units::Units;
use super::variable::{Causality, Context, FmuVariable, typed};
use super::xml::{self, Element};

/// What an FMU says of itself.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    pub(super) standard: Standard,
    /// The one that the rest is about.
    pub interface: Interface,
    /// Whether it has the other one too.
    pub has_both_interfaces: bool,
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
    /// The seconds in one unit of its time.
    pub(super) time_unit: f64,
    pub(super) unknowns: Unknowns,
    /// Whether it shows no sign of a state. That tells only if it offers model exchange, which obliges it to list them.
    pub(super) is_memoryless: bool,
    /// The files that FMI 2 says to compile.
    pub(super) sources: Vec<String>,
    /// The program that has exported it.
    pub(super) tool: String,
}

/// The flags of an interface. One that a standard lacks is false.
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
    /// It has an event mode, as model exchange always has.
    pub event_mode: bool,
    /// It may end a step early.
    pub early_return: bool,
    /// For model exchange: it gives directional derivatives.
    pub directional_derivatives: bool,
    /// For model exchange: it has to be told of each step, since it remembers its past or has events there.
    pub follows_steps: bool,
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
    /// Reads the bytes of a `modelDescription.xml`, for co-simulation if it has that.
    pub fn parse(bytes: &[u8]) -> Result<Self, FmuError> {
        Self::parse_for(bytes, None)
    }

    pub(super) fn parse_for(bytes: &[u8], wanted: Option<Interface>) -> FmuResult<Self> {
        xml::read(bytes, |root| Self::read(root, wanted)).map_err(|fault| fault.within("modelDescription.xml"))
    }

    /// The major version of FMI that it follows.
    pub fn fmi_version(&self) -> u32 {
        self.standard as u32 + 1
    }

    fn read(root: Element<'_>, wanted: Option<Interface>) -> FmuResult<Self> {
        let standard = match root.required("fmiVersion")? {
            version if version.starts_with("1.0") => Standard::Fmi1,
            version if version.starts_with("2.0") => Standard::Fmi2,
            version if version.starts_with("3.") => Standard::Fmi3,
            version => {
                return Err(root.fault(format_args!("it is of FMI {version:.20}, and only 1.0, 2.0 and 3.0 are read")));
            }
        };
        let offered = interfaces(standard, root);
        let &(interface, flags) =
            offered.iter().find(|it| wanted.is_none_or(|wanted| wanted == it.0)).ok_or_else(|| {
                let scheduled = root.child("ScheduledExecution").map(|_| "scheduled execution".into());
                let only =
                    offered.first().map(|it| it.0.to_string()).or(scheduled).map(|it| format!(", but only for {it}"));
                let wanted = wanted.map_or("co-simulation or model exchange".into(), |it| it.to_string());
                FmuError::new(format_args!("it is not for {wanted}{}", only.unwrap_or_default()))
            })?;
        let holder = if standard == Standard::Fmi1 { root } else { flags };
        let identifier = holder.required("modelIdentifier")?;
        // It becomes part of a path.
        if identifier.is_empty() || identifier.contains(['/', '\\', ':', '\0']) {
            return Err(holder.fault(format_args!("`modelIdentifier` cannot be `{identifier:.60}`")));
        }
        let (mut variables, context) = variables(standard, root)?;
        let unknowns = model_structure::read(&context, root, interface, &mut variables)?;
        let is_memoryless = offered.len() > 1 && model_structure::is_memoryless(standard, root, &variables);
        let units = Units::read(root.list("UnitDefinitions"))?;
        let time_unit = time_unit(&variables, &units);
        let Experiment { start, stop, step, tolerance } =
            root.child("DefaultExperiment").map(Experiment::read).transpose()?.unwrap_or_default();
        let internal_step =
            flags.number::<f64>("fixedInternalStepSize")?.filter(|step| *step > 0.0 && step.is_finite());
        let [start, stop, step, internal_step] =
            [start, stop, step.or(internal_step), internal_step].map(|it| Some(it? * time_unit));
        Ok(Self {
            standard,
            interface,
            has_both_interfaces: offered.len() > 1,
            model: root.text("modelName").unwrap_or(identifier).into(),
            about: root.text("description").unwrap_or_default().into(),
            identifier: identifier.into(),
            capabilities: Capabilities::read(standard, interface, flags)?,
            experiment: Experiment { start, stop, step, tolerance },
            internal_step,
            variables,
            token: root.text("guid").or(root.text("instantiationToken")).unwrap_or_default().into(),
            log_categories: root.list("LogCategories").filter_map(|it| it.text("name")).map(Into::into).collect(),
            units,
            time_unit,
            unknowns,
            is_memoryless,
            sources: flags.list("SourceFiles").filter_map(|it| it.text("name")).map(Into::into).collect(),
            tool: root.text("generationTool").unwrap_or_default().into(),
        })
    }

    /// The communication step that its maker has deemed short enough. One that SPAM has exported only repeats its scene's cycle.
    pub(super) fn recommended_step(&self) -> Option<f64> {
        self.experiment.step.filter(|_| !self.tool.starts_with("SPAM"))
    }

    /// The indices of the variables, by each of their names.
    pub(super) fn indices(&self) -> HashMap<&str, usize> {
        let variables = self.variables.iter().enumerate();
        variables.flat_map(|(index, variable)| variable.names().map(move |name| (name, index))).collect()
    }
}

/// Each that it has, with the element that has its flags. Co-simulation comes first.
fn interfaces(standard: Standard, root: Element<'_>) -> Vec<(Interface, Element<'_>)> {
    match (standard, root.list("Implementation").next()) {
        (Standard::Fmi1, Some(slave)) => vec![(Interface::CoSimulation, slave.child("Capabilities").unwrap_or(slave))],
        (Standard::Fmi1, None) => vec![(Interface::ModelExchange, root)],
        _ => [Interface::CoSimulation, Interface::ModelExchange]
            .into_iter()
            .filter_map(|it| Some((it, root.child(it.element())?)))
            .collect(),
    }
}

/// In seconds. A unit that is not a time is taken for the second, as when a model runs along a distance.
fn time_unit(variables: &[FmuVariable], units: &Units) -> f64 {
    let name = variables.iter().find(|it| it.causality == Causality::Independent).and_then(|it| it.unit.as_deref());
    let defined = name
        .and_then(|name| units.get(name).base)
        .filter(|base| base.powers == [0, 0, 1, 0, 0, 0, 0] && base.factor > 0.0);
    let known = || Conversion::between(name?, "s").ok().map(|it| it.convert(1.0));
    defined.map(|base| base.factor).or_else(known).unwrap_or(1.0)
}

fn variables(standard: Standard, root: Element<'_>) -> FmuResult<(Vec<FmuVariable>, Context<'_>)> {
    let types = root.list("TypeDefinitions").filter_map(|it| Some((it.text("name")?, typed(standard, it)?.0)));
    let entries: Vec<_> = root.list("ModelVariables").collect();
    let key = |(index, entry): (usize, &Element<'_>)| match standard {
        Standard::Fmi1 | Standard::Fmi2 => Some((index as u32 + 1, index)),
        Standard::Fmi3 => Some((entry.number("valueReference").ok()??, index)),
    };
    let context =
        Context { standard, types: types.collect(), indices: entries.iter().enumerate().filter_map(key).collect() };
    let mut variables: Vec<_> =
        entries.iter().map(|&entry| FmuVariable::read(&context, entry)).collect::<FmuResult<_>>()?;
    // Some tools give two of a model's inner variables one name. The later one gets its place in the list as well.
    let mut seen: HashSet<_> =
        variables.iter().filter(|it| it.causality != Causality::Local).map(|it| it.name.clone()).collect();
    for (place, variable) in (1..).zip(&mut variables).filter(|(_, it)| it.causality == Causality::Local) {
        if !seen.insert(variable.name.clone()) {
            variable.name += &format!("#{place}");
        }
    }
    let mut names = HashSet::new();
    for (variable, entry) in variables.iter().zip(&entries) {
        if let Some(name) = variable.names().find(|&name| !names.insert(name)) {
            return Err(entry.fault(format_args!("the name `{name}` is used twice")));
        }
    }

    Ok((variables, context))
}

impl Capabilities {
    fn read(standard: Standard, interface: Interface, flags: Element<'_>) -> FmuResult<Self> {
        let [rewinds, saves, derivatives] = match standard {
            Standard::Fmi1 | Standard::Fmi2 => {
                ["canGetAndSetFMUstate", "canSerializeFMUstate", "providesDirectionalDerivative"]
            }
            Standard::Fmi3 => ["canGetAndSetFMUState", "canSerializeFMUState", "providesDirectionalDerivatives"],
        };
        let rewinds = flags.flag(rewinds)?;
        let common = Self {
            once_per_process: flags.flag("canBeInstantiatedOnlyOncePerProcess")?,
            rewinds,
            saves: flags.flag(saves)? && rewinds,
            ..Self::default()
        };
        Ok(match interface {
            Interface::CoSimulation => Self {
                variable_step: flags.flag("canHandleVariableCommunicationStepSize")?,
                output_derivatives: flags.number("maxOutputDerivativeOrder")?.unwrap_or(0),
                input_derivatives: flags.flag("canInterpolateInputs")?,
                intermediate_update: flags.flag("providesIntermediateUpdate")?,
                event_mode: flags.flag("hasEventMode")?,
                early_return: flags.flag("mightReturnEarlyFromDoStep")?,
                ..common
            },
            Interface::ModelExchange => Self {
                variable_step: true,
                event_mode: true,
                directional_derivatives: flags.flag(derivatives)?,
                follows_steps: match standard {
                    Standard::Fmi1 | Standard::Fmi2 => !flags.flag("completedIntegratorStepNotNeeded")?,
                    Standard::Fmi3 => flags.flag("needsCompletedIntegratorStep")?,
                },
                ..common
            },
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
