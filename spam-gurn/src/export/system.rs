//! A scene of FMUs as an SSP 1.0 package.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use spam_agents::fmi::{Causality, FmuFile, FmuVariable, Interface, Scalar};
use spam_core::{Conversion, Formula, Period, Simulation, Time, Type, Value};

use super::archive::{entry_name, files_at, zipped};
use super::variables::Model;
use super::xml::Element;
use crate::report::{Diagnostic, Report, Span};
use crate::syntax::{Decoder, Entry, Item, fields_of};
use crate::terminal::warn;
use crate::{Registry, Scene, format};

const NAMESPACES: [(&str, &str); 4] = [
    ("xmlns:ssd", "http://ssp-standard.org/SSP1/SystemStructureDescription"),
    ("xmlns:ssc", "http://ssp-standard.org/SSP1/SystemStructureCommon"),
    ("xmlns:ssv", "http://ssp-standard.org/SSP1/SystemStructureParameterValues"),
    ("xmlns:osp", "http://opensimulationplatform.com/SSP/OSPAnnotations"),
];

/// Fields of an `Fmu` that change no result.
const INCIDENTAL: [&str; 4] = ["log", "own_process", "rewinds", "thread_safe"];

/// What SSP holds of an `Fmu`.
#[derive(Deserialize)]
struct Written {
    file: String,
    #[serde(default)]
    params: BTreeMap<String, Value>,
    step: Option<Period>,
    interface: Option<Interface>,
}

struct Component {
    written: Written,
    file: FmuFile,
    source: String,
    /// The variables that are connected or recorded.
    connectors: BTreeSet<String>,
}

struct Writer<'a> {
    decoder: Decoder<'a>,
    simulation: &'a Simulation,
    components: BTreeMap<&'a str, Component>,
    connections: Vec<Element>,
    /// By their names in the archive.
    files: BTreeMap<String, Vec<u8>>,
    faults: Vec<Diagnostic>,
}

/// The archive of a system of this `name`. It is refused, with each part that SSP cannot hold.
pub(crate) fn system(scene: &Scene, name: &str, registry: &Registry) -> Result<Vec<u8>, Report> {
    let Model { simulation, constants } = Model::build(scene, registry)?;
    let (root, constants, (components, connections, files, faults)) =
        (&scene.root, Arc::new(constants), Default::default());
    let decoder = Decoder { constants: Some(&constants), ..Decoder::new(&scene.sources) };
    let mut writer = Writer { decoder, simulation: &simulation, components, connections, files, faults };
    let section = |name| root.field(name).map(Item::entries).unwrap_or_default();
    section("agents").iter().for_each(|agent| writer.add_component(agent));
    section("links").iter().for_each(|link| writer.add_link(&link.value));
    section("nodes").iter().for_each(|node| writer.refuse(node.head(), "a node"));
    section("stewards").iter().for_each(|steward| writer.refuse(steward.head(), "a steward's settings"));
    root.field("loops")
        .filter(|it| it.name() != Some("Auto"))
        .into_iter()
        .for_each(|it| writer.refuse(it.span, "a policy for loops, which is the importer's to choose"));
    root.nearest("clock")
        .field("stop_when")
        .into_iter()
        .for_each(|it| writer.refuse(it.span, "a condition that stops the run"));
    if !writer.faults.is_empty() {
        return Err(Report::new(&scene.sources, writer.faults));
    }
    for (name, _) in simulation.recorded().filter_map(|handle| simulation.describe(handle).ok()) {
        if writer.connect(name, &[Causality::Output]).is_none() {
            warn(&format!("SSP cannot say that `{name}` is recorded, since that is not an output with one value"));
        }
    }
    if simulation.clock().record_every().is_some() {
        warn("SSP cannot hold `record_every`, so the rows' grid is left to the importer");
    }
    let description = ("SystemStructure.ssd".into(), writer.document(name).to_string().into_bytes());
    zipped([description].into_iter().chain(writer.files))
        .map_err(|cause| Report::plain(format_args!("cannot export a system: {cause}"), None))
}

impl<'a> Writer<'a> {
    fn refuse(&mut self, place: Span, what: impl std::fmt::Display) {
        let help = self.faults.is_empty().then_some(
            "an FMU can hold all of a scene, or a part that is then an `Fmu` here: `spam export SCENE --out FILE.fmu`",
        );
        self.faults.push(Diagnostic::error(format_args!("SSP cannot hold {what}")).with_help(help).at(place));
    }

    fn add_component(&mut self, entry: &'a Entry) {
        let (name, item, is_held) =
            (entry.name().unwrap_or_default(), &entry.value, |field: &str| fields_of::<Written>().contains(&field));
        if item.name() != Some("Fmu") {
            return self.refuse(entry.head(), format_args!("`{name}`, which is not an FMU"));
        }
        for field in item
            .entries()
            .iter()
            .filter(|it| !it.name().is_some_and(|name| is_held(name) || INCIDENTAL.contains(&name)))
        {
            self.refuse(field.head(), format_args!("the `{}` of `{name}`", field.name().unwrap_or_default()));
        }
        let written = self.decoder.decode::<Written>(&item.with_fields(is_held));
        let is_scalar =
            |it: &Written| it.params.values().all(|value| !matches!(value, Value::Vector(_) | Value::Matrix(_)));
        let Some(written) = written.value.filter(|it| written.errors.is_empty() && is_scalar(it)) else {
            return self.refuse(item.nearest_head("params"), format_args!("an array among the parameters of `{name}`"));
        };
        let path = self.decoder.path(item.nearest("file").span, &written.file);
        match FmuFile::open(&path).map_err(io::Error::other).and_then(|file| Ok((file, zipped_fmu(&path)?))) {
            Ok((file, bytes)) => {
                let known = self.files.iter().find(|it| *it.1 == bytes).map(|it| it.0.clone());
                let source = known.unwrap_or_else(|| {
                    format!(
                        "resources/{}-{}.fmu",
                        self.files.len() + 1,
                        name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
                    )
                });
                self.files.insert(source.clone(), bytes);
                self.components.insert(name, Component { written, file, source, connectors: BTreeSet::new() });
            }
            Err(cause) => self
                .faults
                .push(Diagnostic::error(format_args!("cannot read {}: {cause}", path.display())).at(entry.head())),
        }
    }

    fn add_link(&mut self, item: &Item) {
        let Some(link) = self.decoder.decode::<format::Link>(item).value else { return };
        for field in item
            .entries()
            .iter()
            .filter(|it| matches!(it.name(), Some("delay" | "every" | "during" | "weight" | "priority")))
        {
            self.refuse(field.head(), format_args!("a link's `{}`", field.name().unwrap_or_default()));
        }
        let Some(map) = link.map.as_deref().map_or(Some([1.0, 0.0]), |text| self.straight_line(text)) else {
            return self.refuse(item.nearest("map").span, "a `map` that is not like `2 * x + 1`");
        };
        for (from, to) in self.pairs(&link.from, &link.to) {
            // An agent that is not an FMU has been named already.
            if [&from, &to].iter().any(|end| !self.components.contains_key(end.split('.').next().unwrap_or_default())) {
                continue;
            }
            let [(given, from_unit), (wanted, to_unit)] = [&from, &to].map(|name| {
                let actuator = self
                    .simulation
                    .handle::<Value>(name)
                    .and_then(|it| self.simulation.describe(it))
                    .ok()
                    .map(|it| it.1);
                (actuator.map(|it| it.ty().clone()), actuator.and_then(|it| it.unit()))
            });
            let conversion = from_unit
                .zip(to_unit)
                .filter(|_| link.convert != Some(false))
                .and_then(|(from, to)| Conversion::between(from, to).ok());
            let [factor, offset] = conversion.map_or([1.0, 0.0], |it| it.factor_and_offset());
            let transformation = Some([map[0] * factor, map[0] * offset + map[1]]).filter(|&it| it != [1.0, 0.0]);
            let ends = self
                .connect(&from, &[Causality::Output, Causality::CalculatedParameter])
                .zip(self.connect(&to, &[Causality::Input, Causality::Parameter]));
            let Some((start, end)) =
                ends.filter(|_| given == wanted && (transformation.is_none() || given == Some(Type::Real)))
            else {
                self.refuse(item.span, format_args!("the link from `{from}` to `{to}`: it joins only an output to an input, each one value of one type"));
                continue;
            };
            let connection = Element::new("ssd:Connection")
                .with("startElement", start.0)
                .with("startConnector", start.1)
                .with("endElement", end.0)
                .with("endConnector", end.1);
            let linear = transformation.map(|[factor, offset]| {
                Element::new("ssc:LinearTransformation")
                    .with("factor", Value::Real(factor))
                    .with("offset", Value::Real(offset))
            });
            self.connections.push(connection.with("suppressUnitConversion", true).holding(linear));
        }
    }

    /// The factor and the offset of a `map` that has no more to it.
    fn straight_line(&self, text: &str) -> Option<[f64; 2]> {
        Formula::parse_in(text, &["x"], &|name| (name == "x").then_some(0), self.decoder.constants?)
            .ok()?
            .straight_line()
    }

    /// The actuators that a link joins, with each `*` filled in.
    fn pairs(&self, from: &str, to: &str) -> Vec<(String, String)> {
        let names = || self.simulation.actuators().filter_map(|handle| Some(self.simulation.describe(handle).ok()?.0));
        let Some((before, after)) = from.split_once('*').or(to.split_once('*')) else {
            return vec![(from.into(), to.into())];
        };
        let matches = names().filter_map(|name| name.strip_prefix(before)?.strip_suffix(after));
        let filled = matches.map(|middle| (from.replacen('*', middle, 1), to.replacen('*', middle, 1)));
        filled.filter(|(_, to)| self.simulation.handle::<Value>(to).is_ok()).collect()
    }

    /// Gives an actuator a connector, if it is one value of one of these causalities, and says its component and its name.
    fn connect(&mut self, actuator: &str, causalities: &[Causality]) -> Option<(String, String)> {
        let (agent, name) = actuator.split_once('.')?;
        let component = self.components.get_mut(agent)?;
        let fits = |it: &&FmuVariable| {
            causalities.contains(&it.causality) && it.dimensions.is_empty() && it.scalar != Scalar::Clock
        };
        let name = component.variable(name).filter(fits)?.name.clone();
        component.connectors.insert(name.clone());
        Some((agent.into(), name))
    }

    fn document(&mut self, name: &str) -> Element {
        let (clock, components) =
            (self.simulation.clock(), self.components.iter().map(|(name, component)| component.element(name)));
        let system = Element::new("ssd:System").with("name", name).holding(Element::list("ssd:Elements", components));
        let algorithm =
            Element::new("osp:FixedStepAlgorithm").with("baseStepSize", clock.step().length().as_secs_f64());
        let experiment = Element::new("ssd:DefaultExperiment")
            .with("startTime", clock.start().as_secs_f64())
            .with_some("stopTime", clock.stop().map(Time::as_secs_f64))
            .holding([annotated(Element::new("osp:Algorithm").holding([algorithm]))]);
        let root = NAMESPACES
            .into_iter()
            .fold(Element::new("ssd:SystemStructureDescription"), |root, (prefix, uri)| root.with(prefix, uri));
        let root = root
            .with("version", "1.0")
            .with("name", name)
            .with("generationTool", concat!("SPAM ", env!("CARGO_PKG_VERSION")));
        root.holding([system.holding(Element::list("ssd:Connections", self.connections.drain(..))), experiment])
    }
}

impl Component {
    fn variable(&self, name: &str) -> Option<&FmuVariable> {
        self.file.description().variables.iter().find(|it| it.names().any(|own| own == name))
    }

    fn element(&self, name: &str) -> Element {
        let connectors = self.connectors.iter().filter_map(|name| self.variable(name)).map(|variable| {
            let kind = match variable.causality {
                Causality::Input => "input",
                Causality::Parameter => "parameter",
                Causality::CalculatedParameter => "calculatedParameter",
                _ => "output",
            };
            let ty = match variable.scalar {
                Scalar::Boolean => Some("ssc:Boolean"),
                Scalar::String => Some("ssc:String"),
                Scalar::Enumeration | Scalar::Binary => None,
                number => Some(if number.is_real() { "ssc:Real" } else { "ssc:Integer" }),
            };
            Element::new("ssd:Connector").with("name", &variable.name).with("kind", kind).holding(ty.map(Element::new))
        });
        let parameters =
            self.written.params.iter().filter_map(|(name, value)| Some((self.variable(name)?, value))).map(
                |(variable, value)| {
                    let ty = match (variable.scalar, value) {
                        (Scalar::Boolean, _) => "ssv:Boolean",
                        (Scalar::String, _) => "ssv:String",
                        (Scalar::Binary, _) => "ssv:Binary",
                        (Scalar::Enumeration, Value::Text(_)) => "ssv:Enumeration",
                        (number, _) if number.is_real() => "ssv:Real",
                        _ => "ssv:Integer",
                    };
                    let text = match value {
                        Value::Real(real) if ty == "ssv:Integer" => format!("{real:.0}"),
                        Value::Integer(whole) => whole.to_string(),
                        _ => value.get::<String>().unwrap_or(value.to_string()),
                    };
                    Element::new("ssv:Parameter")
                        .with("name", &variable.name)
                        .holding([Element::new(ty).with("value", text)])
                },
            );
        let set = Element::list("ssv:Parameters", parameters)
            .map(|all| Element::new("ssv:ParameterSet").with("version", "1.0").with("name", name).holding([all]));
        let binding = set.map(|set| {
            Element::new("ssd:ParameterBinding").holding([Element::new("ssd:ParameterValues").holding([set])])
        });
        let hint = self
            .written
            .step
            .map(|step| annotated(Element::new("osp:StepSizeHint").with("value", step.length().as_secs_f64())));
        Element::new("ssd:Component")
            .with("name", name)
            .with("source", &self.source)
            .with_some("implementation", self.written.interface.map(|it| format!("{it:?}")))
            .holding(Element::list("ssd:Connectors", connectors))
            .holding(Element::list("ssd:ParameterBindings", binding))
            .holding(hint)
    }
}

/// The standard has no place for a step, so those go where libcosim looks for them.
fn annotated(content: Element) -> Element {
    Element::new("ssd:Annotations")
        .holding([Element::new("ssc:Annotation").with("type", "com.opensimulationplatform").holding([content])])
}

/// The archive of an FMU that is one, or is a folder, or lies in another archive.
fn zipped_fmu(path: &Path) -> io::Result<Vec<u8>> {
    if path.is_dir() {
        return zipped(
            files_at(path)?
                .iter()
                .map(|file| Ok((entry_name(file, path), std::fs::read(file)?)))
                .collect::<io::Result<Vec<_>>>()?,
        );
    }
    let (outer, mut bytes) = (path.ancestors().find(|it| it.is_file()).unwrap_or(path), Vec::new());
    if outer == path {
        return std::fs::read(path);
    }
    zip::ZipArchive::new(std::fs::File::open(outer)?)?.by_name(&entry_name(path, outer))?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
