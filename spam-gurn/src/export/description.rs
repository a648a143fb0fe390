//! An exported FMU's `modelDescription.xml`.

use std::collections::BTreeSet;

use spam_core::inspect::Outline;
use spam_core::sorting::CollectOrdered;
use spam_core::{BaseUnits, Simulation, Value};

use super::variables::{Causality, Group};
use super::xml::Element;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Version {
    #[value(name = "2", alias = "2.0")]
    Fmi2,
    #[value(name = "3", alias = "3.0")]
    Fmi3,
}

pub(super) struct Description<'a> {
    pub(super) version: Version,
    pub(super) name: &'a str,
    pub(super) identifier: &'a str,
    pub(super) simulation: &'a Simulation,
    pub(super) groups: &'a [Group],
    /// By reference.
    pub(super) values: &'a [Value],
}

impl Description<'_> {
    pub(super) fn document(&self) -> Element {
        let (clock, saves) = (self.simulation.clock(), self.simulation.unable_to_save().next().is_none());
        let root = Element::new("fmiModelDescription")
            .with("fmiVersion", self.either("2.0", "3.0"))
            .with("modelName", self.name)
            .with(self.either("guid", "instantiationToken"), format_args!("{{{:016x}}}", self.simulation.edition()))
            .with("generationTool", concat!("SPAM ", env!("CARGO_PKG_VERSION")));
        let interface = Element::new("CoSimulation")
            .with("modelIdentifier", self.identifier)
            .with("canHandleVariableCommunicationStepSize", true)
            .with(self.either("canGetAndSetFMUstate", "canGetAndSetFMUState"), saves)
            .with(self.either("canSerializeFMUstate", "canSerializeFMUState"), saves)
            .with_some("canNotUseMemoryManagementFunctions", self.either(Some(true), None));
        let units: BTreeSet<_> = self
            .groups
            .iter()
            .filter(|it| it.ty.is_of_reals())
            .filter_map(|it| it.unit.as_deref())
            .chain(["s"])
            .collect_ordered();
        let experiment = Element::new("DefaultExperiment")
            .with("startTime", clock.start().as_secs_f64())
            .with_some("stopTime", clock.stop().map(|stop| stop.as_secs_f64()))
            .with("stepSize", clock.record_every().unwrap_or(clock.step()).length().as_secs_f64());
        // FMI 2 does without it, and the FMI Library would ask for its start value.
        let time = self.either(None, Some(self.variable(0, "time", "independent", "continuous", Some("s"), None)));
        let variables = Element::new("ModelVariables")
            .holding(time)
            .holding(self.groups.iter().flat_map(|group| self.variables(group)));
        root.holding([
            interface,
            Element::new("UnitDefinitions").holding(units.into_iter().map(unit)),
            experiment,
            variables,
            self.structure(),
        ])
    }

    fn either<T>(&self, in_fmi_2: T, in_fmi_3: T) -> T {
        if self.version == Version::Fmi2 { in_fmi_2 } else { in_fmi_3 }
    }

    fn variables(&self, group: &Group) -> Vec<Element> {
        let changing = if group.ty.is_of_reals() { "continuous" } else { "discrete" };
        let (causality, variability) = match group.causality {
            Causality::Parameter => ("parameter", "fixed"),
            Causality::Calculated => ("calculatedParameter", "fixed"),
            Causality::Input => ("input", changing),
            Causality::Output | Causality::Count => ("output", changing),
        };
        let variable = |(reference, name): (usize, String)| {
            let (unit, start) = (
                group.unit.as_deref().filter(|_| group.ty.is_of_reals()),
                group.is_given().then(|| start(&self.values[reference])),
            );
            self.variable(reference, &name, causality, variability, unit, start)
                .with_some("description", group.about.as_ref())
        };
        group.variables().map(variable).collect()
    }

    fn variable(
        &self,
        reference: usize,
        name: &str,
        causality: &str,
        variability: &str,
        unit: Option<&str>,
        start: Option<String>,
    ) -> Element {
        let ty = match self.values[reference] {
            Value::Integer(_) => self.either("Integer", "Int64"),
            Value::Flag(_) => "Boolean",
            Value::Text(_) => "String",
            _ => self.either("Real", "Float64"),
        };
        let common = |element: Element| {
            element
                .with("name", name)
                .with("valueReference", reference)
                .with("causality", causality)
                .with("variability", variability)
        };
        match (self.version, ty) {
            (Version::Fmi2, _) => common(Element::new("ScalarVariable"))
                .holding([Element::new(ty).with_some("unit", unit).with_some("start", start)]),
            (Version::Fmi3, "String") => {
                common(Element::new(ty)).holding(start.map(|text| Element::new("Start").with("value", text)))
            }
            (Version::Fmi3, _) => common(Element::new(ty)).with_some("unit", unit).with_some("start", start),
        }
    }

    /// FMI 2 names a variable by its place, from 1, which here is its reference.
    fn structure(&self) -> Element {
        let outline = self.simulation.outline();
        let inputs = self.groups.iter().filter(|it| it.causality == Causality::Input);
        let followers: Vec<_> = inputs.map(|input| (input, followers(&outline, &input.name))).collect();
        let unknown = |name, reference: usize| {
            Element::new(self.either("Unknown", name)).with(self.either("index", "valueReference"), reference)
        };
        let outputs = self.groups.iter().filter(|it| !it.is_given() && !it.is_parameter()).flat_map(|output| {
            let followed = followers
                .iter()
                .filter(|it| it.1.contains(output.name.as_str()))
                .flat_map(|it| it.0.references.clone());
            let dependencies = Vec::from_iter(followed.map(|reference| reference.to_string())).join(" ");
            output
                .references
                .clone()
                .map(move |reference| unknown("Output", reference).with("dependencies", &dependencies))
        });
        let initial = self
            .groups
            .iter()
            .filter(|it| !it.is_given())
            .flat_map(|it| it.references.clone())
            .map(|reference| unknown("InitialUnknown", reference));
        match self.version {
            Version::Fmi2 => Element::new("ModelStructure")
                .holding(Element::list("Outputs", outputs))
                .holding(Element::list("InitialUnknowns", initial)),
            Version::Fmi3 => Element::new("ModelStructure").holding(outputs).holding(initial),
        }
    }
}

fn start(value: &Value) -> String {
    match value {
        Value::Integer(integer) => integer.to_string(),
        Value::Text(text) => text.to_string(),
        _ => value.to_string(),
    }
}

fn unit(name: &str) -> Element {
    let base = BaseUnits::of(name).map(|BaseUnits { powers, factor, offset, .. }| {
        let element = powers
            .into_iter()
            .filter(|it| it.1 != 0)
            .fold(Element::new("BaseUnit"), |element, (base, power)| element.with(base, power));
        element
            .with_some("factor", Some(factor).filter(|&it| it != 1.0))
            .with_some("offset", Some(offset).filter(|&it| it != 0.0))
    });
    Element::new("Unit").with("name", name).holding(base)
}

/// The actuators that can follow an `input` at once.
fn followers<'a>(Outline { stewards, nodes, .. }: &'a Outline, input: &str) -> BTreeSet<&'a str> {
    // The nodes are numbered after the stewards.
    let mut users = vec![Vec::new(); stewards.len() + nodes.len()];
    stewards
        .iter()
        .enumerate()
        .for_each(|(index, steward)| steward.follows.iter().for_each(|&followed| users[followed].push(index)));
    for (index, node) in (stewards.len()..).zip(nodes) {
        let read = node.reads.iter().copied().filter(|_| !node.is_delayed);
        read.chain(node.inputs.iter().map(|input| stewards.len() + input)).for_each(|source| users[source].push(index));
        users[index].extend(node.writes);
    }
    let (mut found, mut unvisited) = (BTreeSet::new(), Vec::from_iter(stewards.iter().position(|it| it.name == input)));
    while let Some(index) = unvisited.pop() {
        found.extend(stewards.get(index).map(|it| it.name.as_str()));
        unvisited.append(&mut users[index]);
    }
    found
}
