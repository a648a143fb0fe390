//! An FMU's variables, in one form for all standards.

use std::collections::HashMap;
use std::sync::Arc;

use super::error::FmuResult;
use super::standard::Standard;
use super::timing::Timing;
use super::xml::Element;

/// One variable, which may be an array.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FmuVariable {
    /// Its name.
    pub name: String,
    /// Its further names.
    pub(super) aliases: Vec<String>,
    /// What the C functions call it.
    pub reference: u32,
    /// The type of each element.
    pub scalar: Scalar,
    /// None, unless it is an array.
    pub dimensions: Vec<Extent>,
    /// Who sets it.
    pub causality: Causality,
    /// When it can change.
    pub variability: Variability,
    /// Its elements' start values, as they are written. One alone is for all.
    pub start: Vec<String>,
    /// Its own, or that of its declared type. A difference of temperatures is in `K` or `degR`.
    pub unit: Option<String>,
    /// Its usual size: its own, or that of its declared type.
    pub(super) nominal: Option<f64>,
    /// What it is.
    pub about: String,
    /// For an output: the indices of the inputs and tunable parameters that it follows at once.
    #[doc(alias = "direct feedthrough", alias = "dependencies")]
    pub follows: Vec<usize>,
    /// False if it follows them all only because the description does not say.
    pub(super) states_dependencies: bool,
    /// Its least and its greatest value, if it states both.
    pub(super) range: Option<(f64, f64)>,
    /// Whether it is a difference, to which no unit's offset applies.
    pub(super) is_relative: bool,
    /// An enumeration's items, each with its number.
    pub(super) items: Arc<[(String, i64)]>,
    /// Whether it can be got or set inside a step.
    pub(super) is_intermediate: bool,
    /// Whether it is minus the variable that has its reference, as FMI 1 allows.
    pub(super) is_negated: bool,
    /// The indices of the clocks at whose firings alone it can be got or set.
    pub(super) clocks: Vec<usize>,
    /// For a clock that fires by an interval.
    pub(super) timing: Option<Box<Timing>>,
}

/// The types of FMI 3. FMI 2's `Real` is `Float64`, and its `Integer` is `Int32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are the standard's names")]
pub enum Scalar {
    Float32,
    Float64,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Boolean,
    String,
    Binary,
    Enumeration,
    Clock,
}

/// The length of one of an array's dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extent {
    /// Always this.
    Fixed(u64),
    /// The value of the structural parameter or constant at this index.
    Variable(usize),
}

/// Who sets a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are the standard's names")]
pub enum Causality {
    StructuralParameter,
    Parameter,
    CalculatedParameter,
    Input,
    Output,
    Local,
    Independent,
}

/// When a variable can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are the standard's names")]
pub enum Variability {
    Constant,
    Fixed,
    Tunable,
    Discrete,
    Continuous,
}

const SCALARS: [(&str, Scalar); 17] = [
    ("Real", Scalar::Float64),
    ("Integer", Scalar::Int32),
    ("Float32", Scalar::Float32),
    ("Float64", Scalar::Float64),
    ("Int8", Scalar::Int8),
    ("UInt8", Scalar::UInt8),
    ("Int16", Scalar::Int16),
    ("UInt16", Scalar::UInt16),
    ("Int32", Scalar::Int32),
    ("UInt32", Scalar::UInt32),
    ("Int64", Scalar::Int64),
    ("UInt64", Scalar::UInt64),
    ("Boolean", Scalar::Boolean),
    ("String", Scalar::String),
    ("Binary", Scalar::Binary),
    ("Enumeration", Scalar::Enumeration),
    ("Clock", Scalar::Clock),
];

const CAUSALITIES: [(&str, Causality); 7] = [
    ("structuralParameter", Causality::StructuralParameter),
    ("parameter", Causality::Parameter),
    ("calculatedParameter", Causality::CalculatedParameter),
    ("input", Causality::Input),
    ("output", Causality::Output),
    ("local", Causality::Local),
    ("independent", Causality::Independent),
];

const VARIABILITIES: [(&str, Variability); 5] = [
    ("constant", Variability::Constant),
    ("fixed", Variability::Fixed),
    ("tunable", Variability::Tunable),
    ("discrete", Variability::Discrete),
    ("continuous", Variability::Continuous),
];

/// What one variable's entry may refer to.
pub(super) struct Context<'a> {
    pub(super) standard: Standard,
    /// By name: the element that has a declared type's attributes.
    pub(super) types: HashMap<&'a str, Element<'a>>,
    /// By what the description knows a variable by: its index from 1 in FMI 2, and its value reference in FMI 3.
    pub(super) indices: HashMap<u32, usize>,
}

impl Context<'_> {
    pub(super) fn index(&self, element: Element<'_>, attribute: &str, text: &str) -> FmuResult<usize> {
        let index = self.indices.get(&element.parse(attribute, text)?).copied();
        index.ok_or_else(|| element.fault(format_args!("`{attribute}` names the variable {text}, and there is none")))
    }
}

/// The element that is named for its type. FMI 1 and 2 have it inside the entry, and in FMI 3 it is the entry.
pub(super) fn typed(standard: Standard, entry: Element<'_>) -> Option<(Element<'_>, Scalar)> {
    let scalar = |it: Element<'_>| SCALARS.iter().find(|(name, _)| *name == it.name().trim_end_matches("Type"));
    let element = if standard != Standard::Fmi3 { entry.children().find(|&it| scalar(it).is_some())? } else { entry };
    Some((element, scalar(element)?.1))
}

impl Scalar {
    /// Whether it is a floating-point number.
    pub fn is_real(self) -> bool {
        matches!(self, Self::Float32 | Self::Float64)
    }

    /// The type whose C functions get and set it.
    pub(super) fn carrier(self, standard: Standard) -> Self {
        match (self, standard) {
            (Self::Enumeration, Standard::Fmi1 | Standard::Fmi2) => Self::Int32,
            (Self::Enumeration, Standard::Fmi3) => Self::Int64,
            _ => self,
        }
    }
}

impl FmuVariable {
    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        [&self.name].into_iter().chain(&self.aliases).map(String::as_str)
    }

    /// What stands for its actuators in a link or a record, under one of its names.
    pub fn pattern(&self, name: &str) -> String {
        if self.scalar.is_real() || self.dimensions.is_empty() { name.into() } else { format!("{name}[*]") }
    }

    /// Whether it can be given a value before the start.
    pub(super) fn is_settable(&self) -> bool {
        use Causality::{Independent, Input, Parameter, StructuralParameter};
        self.variability != Variability::Constant
            && self.causality != Independent
            && self.scalar != Scalar::Clock
            && (!self.start.is_empty() || matches!(self.causality, Input | Parameter | StructuralParameter))
    }

    /// Whether it is a clock, or belongs to one.
    pub(super) fn is_clocked(&self) -> bool {
        self.scalar == Scalar::Clock || !self.clocks.is_empty()
    }

    /// Whether it is a real that can change between events.
    pub(super) fn is_continuous(&self) -> bool {
        self.scalar.is_real() && self.variability == Variability::Continuous
    }

    pub(super) fn read(context: &Context<'_>, entry: Element<'_>) -> FmuResult<Self> {
        let name = entry.required("name")?;
        let untyped = || entry.fault(format_args!("the variable `{name}` has no known type"));
        let (element, scalar) = typed(context.standard, entry).ok_or_else(untyped)?;
        let declared = element.text("declaredType").and_then(|name| context.types.get(name)).copied();
        let holder = |attribute| [element].into_iter().chain(declared).find(|it| it.text(attribute).is_some());
        let (causality, variability) = match context.standard {
            Standard::Fmi1 => roles_in_fmi1(entry, element)?,
            _ => (
                entry.choice("causality", &CAUSALITIES)?.unwrap_or(Causality::Local),
                entry.choice("variability", &VARIABILITIES)?,
            ),
        };
        let variability = variability.unwrap_or(match (causality, scalar) {
            (Causality::Parameter | Causality::CalculatedParameter | Causality::StructuralParameter, _) => {
                Variability::Fixed
            }
            (_, Scalar::Float32 | Scalar::Float64) => Variability::Continuous,
            _ => Variability::Discrete,
        });
        let start = match (element.text("start"), scalar) {
            (Some(text), Scalar::String) => vec![text.into()],
            (Some(text), _) => text.split_whitespace().map(Into::into).collect(),
            (None, _) => {
                entry.named("Start").map(|it| it.required("value").map(Into::into)).collect::<FmuResult<_>>()?
            }
        };
        let extent = |dimension: Element<'_>| match dimension.number("start")? {
            Some(length) => Ok(Extent::Fixed(length)),
            None => {
                context.index(dimension, "valueReference", dimension.required("valueReference")?).map(Extent::Variable)
            }
        };
        let nominal = holder("nominal").map(|it| it.number::<f64>("nominal")).transpose()?.flatten();
        // A range is only a hint, so a bad one is not a fault.
        let bound = |name| holder(name)?.number::<f64>(name).ok()?.filter(|bound| bound.is_finite());
        let item = |(place, item): (i64, Element<'_>)| match context.standard {
            Standard::Fmi1 => Ok((item.required("name")?.into(), place)),
            _ => Ok((item.required("name")?.into(), item.parse("value", item.required("value")?)?)),
        };
        let clocks = entry.text("clocks").filter(|_| scalar != Scalar::Clock).unwrap_or_default().split_whitespace();
        let is_relative = holder("relativeQuantity").map_or(Ok(false), |it| it.flag("relativeQuantity"))?;
        let unit = holder("unit")
            .and_then(|it| it.text("unit"))
            .map(super::units::bare)
            .filter(|unit| !matches!(*unit, "" | "-"))
            .map(|unit| match unit {
                "degC" | "°C" if is_relative => "K",
                "degF" | "°F" if is_relative => "degR",
                unit => unit,
            });
        Ok(Self {
            is_relative,
            name: name.into(),
            aliases: entry
                .named("Alias")
                .map(|alias| alias.required("name").map(Into::into))
                .collect::<FmuResult<_>>()?,
            reference: entry.parse("valueReference", entry.required("valueReference")?)?,
            dimensions: entry.named("Dimension").map(extent).collect::<FmuResult<_>>()?,
            unit: unit.map(Into::into),
            nominal: nominal.map(f64::abs).filter(|nominal| nominal.is_normal()),
            about: entry.text("description").unwrap_or_default().into(),
            follows: Vec::new(),
            states_dependencies: false,
            range: bound("min").zip(bound("max")).filter(|(min, max)| min < max),
            items: (1..)
                .zip(declared.into_iter().flat_map(|it| it.named("Item")))
                .map(item)
                .collect::<FmuResult<_>>()?,
            is_intermediate: entry.flag("intermediateUpdate")?,
            is_negated: entry.text("alias") == Some("negatedAlias"),
            clocks: clocks.map(|it| context.index(entry, "clocks", it)).collect::<FmuResult<_>>()?,
            timing: if (scalar, causality) == (Scalar::Clock, Causality::Input) { Timing::read(holder)? } else { None },
            scalar,
            causality,
            variability,
            start,
        })
    }
}

/// FMI 1 says by the variability what is a parameter. One that has no start value, or only a guess, is computed.
fn roles_in_fmi1(entry: Element<'_>, typed: Element<'_>) -> FmuResult<(Causality, Option<Variability>)> {
    let causalities = [
        ("input", Causality::Input),
        ("output", Causality::Output),
        ("internal", Causality::Local),
        ("none", Causality::Local),
    ];
    let causality = entry.choice("causality", &causalities)?.unwrap_or(Causality::Local);
    if entry.text("variability") != Some("parameter") {
        return Ok((causality, entry.choice("variability", &VARIABILITIES)?));
    }
    let causality = match causality {
        Causality::Output => Causality::Output,
        _ if typed.text("start").is_some() && typed.text("fixed") != Some("false") => Causality::Parameter,
        _ => Causality::CalculatedParameter,
    };
    Ok((causality, Some(Variability::Fixed)))
}
