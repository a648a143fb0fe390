//! Systems of FMUs as the Open Simulation Platform describes them, in an `OspSystemStructure.xml`.

mod functions;
mod groups;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use spam_core::Conversion;
use spam_core::names::suggest;

use super::{Component, Connection, End, System, source};
use crate::fmi::error::FmuResult;
use crate::fmi::literal::Spelling;
use crate::fmi::xml::Element;
use crate::fmi::{Causality, FmuError, FmuFile, FmuVariable, Interface, ParamValue};
use functions::Functions;
use groups::Groups;

const DEFAULT: &str = "OspSystemStructure.xml";

/// The description that a path stands for, if it is one of these.
pub(super) fn structure_at(path: &Path) -> Option<PathBuf> {
    match path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xml")) {
        true => Some(path.into()),
        false => Some(path.join(DEFAULT)).filter(|it| it.is_file()),
    }
}

pub(super) fn read(path: &Path) -> FmuResult<System> {
    source::read(path, "OspSystemStructure", |root| {
        let mut reader = Reader::default();
        reader.system.note_file(path);
        reader.system.name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        let time = |name| root.child(name).map(|it| it.parse::<f64>(name, it.0.text().unwrap_or_default())).transpose();
        let experiment = &mut reader.system.experiment;
        [experiment.start, experiment.stop, experiment.step] =
            [time("StartTime")?, time("EndTime")?, time("BaseStepSize")?];
        root.list("Simulators").try_for_each(|simulator| reader.add(simulator, path.parent().unwrap_or(path)))?;
        reader.functions = Functions::read(root.list("Functions"))?;
        root.list("Connections").try_for_each(|connection| reader.connect(connection))?;
        Ok(reader.system)
    })
}

/// A simulator's FMU. Unlike in a package of SSP, that may lie anywhere on this machine.
fn locate(simulator: Element<'_>, folder: &Path) -> FmuResult<PathBuf> {
    let uri = simulator.required("source")?;
    let uri = source::proxied(uri).unwrap_or(uri);
    match uri.strip_prefix("file://").unwrap_or(uri) {
        path if path.starts_with('/') => Ok(percent_decode_str(path).decode_utf8_lossy().into_owned().into()),
        _ => source::resolve(simulator, folder).map(|(path, _)| path),
    }
}

#[derive(Default)]
struct Reader {
    system: System,
    /// By component.
    simulators: Vec<Simulator>,
    by_name: HashMap<String, usize>,
    files: HashMap<PathBuf, FmuFile>,
    functions: Functions,
    /// The inputs that have a source.
    connected: HashSet<Port>,
}

struct Simulator {
    indices: HashMap<String, usize>,
    /// Where its variable groups may be described.
    places: [PathBuf; 2],
    groups: Option<Groups>,
}

/// A variable of a component, by their indices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Port {
    component: usize,
    variable: usize,
}

impl Reader {
    fn add(&mut self, simulator: Element<'_>, folder: &Path) -> FmuResult<()> {
        let (name, path, component) = (simulator.required("name")?, locate(simulator, folder)?, self.simulators.len());
        if self.by_name.insert(name.into(), component).is_some() {
            return Err(simulator.fault(format_args!("the name `{name}` is used twice")));
        }
        let file = self.files.get(&path).cloned().map_or_else(|| FmuFile::open(&path), Ok);
        let file = file.map_err(|cause| simulator.fault(format_args!("{}: {cause}", path.display())))?;
        self.files.insert(path.clone(), file.clone());
        self.system.note_file(&path);

        let (description, own_process) =
            (file.description(), simulator.text("source").and_then(source::proxied).is_some());
        let groups = format!("{}_OspModelDescription.xml", description.model.replace(['/', '\\'], "_"));
        let indices = description.indices().into_iter().map(|(name, index)| (name.into(), index)).collect();
        self.simulators.push(Simulator {
            indices,
            places: [path.with_file_name(&groups), folder.join(groups)],
            groups: None,
        });
        let step = self.own_step(simulator)?.filter(|_| description.interface == Interface::CoSimulation);
        self.system.components.push(Component {
            name: name.into(),
            path,
            file,
            params: Default::default(),
            step,
            own_process,
            outputs: Default::default(),
        });

        for initial in simulator.list("InitialValues") {
            let variable = self.variable(self.port(initial, component, initial.required("variable")?)?).clone();
            let text = initial.children().next().ok_or_else(|| initial.fault("it has no value"))?.required("value")?;
            let set = self.system.set(
                component,
                &variable,
                ParamValue { texts: vec![text.into()], spelling: Spelling::Number },
            );
            set.map_err(|cause| initial.fault(format_args!("`{name}.{}`: {cause}", variable.name)))?;
        }
        Ok(())
    }

    /// As in libcosim, that is the longest multiple of the base step that is no longer than the one asked for.
    fn own_step(&self, simulator: Element<'_>) -> FmuResult<Option<f64>> {
        let (asked, Some(base)) = (simulator.number::<f64>("stepSize")?, self.system.experiment.step) else {
            return simulator.number("stepSize");
        };
        let count = asked.map(|asked| (asked / base + 1e-9).floor()).filter(|count| (2.0..f64::MAX).contains(count));
        Ok(count.and_then(|count| format!("{:.14e}", count * base).parse().ok()))
    }

    fn connect(&mut self, connection: Element<'_>) -> FmuResult<()> {
        let ends: Vec<_> = connection.children().collect();
        match (connection.name(), &ends[..]) {
            ("VariableConnection" | "VariableGroupConnection", &[a, b]) => {
                let (a, b) = (self.ports(a)?, self.ports(b)?);
                if a.len() != b.len() {
                    return Err(connection.fault(format_args!(
                        "one group has {} variables, and the other {}",
                        a.len(),
                        b.len()
                    )));
                }
                a.into_iter().zip(b).try_for_each(|(a, b)| self.join(a, b)).map_err(|cause| connection.fault(cause))
            }
            ("SignalConnection" | "SignalGroupConnection", &[a, b]) => {
                let (signal, other) = if a.name().starts_with("Signal") { (a, b) } else { (b, a) };
                let ports = self.ports(other)?;
                self.connect_signal(signal, &ports)
            }
            (name, _) => {
                Err(connection.fault(format_args!("a `{name:.60}` with {} ends is not supported", ends.len())))
            }
        }
    }

    /// The ports of a `Variable` or a `VariableGroup`, in order.
    fn ports(&mut self, end: Element<'_>) -> FmuResult<Vec<Port>> {
        let (simulator, name) = (end.required("simulator")?, end.required("name")?);
        let &component = self.by_name.get(simulator).ok_or_else(|| {
            let help = suggest(simulator, self.system.components.iter().map(|it| it.name.as_str()));
            end.fault(format_args!("there is no simulator `{simulator:.200}`; {}", help.unwrap_or_default()))
        })?;
        if end.name() == "Variable" {
            return Ok(vec![self.port(end, component, name)?]);
        }
        let Simulator { places, groups, .. } = &mut self.simulators[component];
        if groups.is_none() {
            let path = places.iter().find(|it| it.is_file());
            let path = path
                .ok_or_else(|| end.fault(format_args!("the groups of `{simulator}` need {}", places[1].display())))?;
            self.system.note_file(path);
            *groups = Some(Groups::read(path)?);
        }
        let names = groups
            .get_or_insert_default()
            .variables(name)
            .map_err(|cause| end.fault(format_args!("`{simulator}` {cause}")))?
            .to_vec();
        names.iter().map(|name| self.port(end, component, name)).collect()
    }

    fn port(&self, place: Element<'_>, component: usize, name: &str) -> FmuResult<Port> {
        self.simulators[component].indices.get(name).map(|&variable| Port { component, variable }).ok_or_else(|| {
            let own = &self.system.components[component];
            let help = suggest(name, own.file.description().variables.iter().flat_map(FmuVariable::names));
            place.fault(format_args!("`{}` has no variable `{name:.200}`; {}", own.name, help.unwrap_or_default()))
        })
    }

    fn variable(&self, port: Port) -> &FmuVariable {
        &self.system.components[port.component].file.description().variables[port.variable]
    }

    fn name(&self, port: Port) -> String {
        format!("{}.{}", self.system.components[port.component].name, self.variable(port).name)
    }

    fn takes(&self, port: Port) -> bool {
        matches!(self.variable(port).causality, Causality::Input | Causality::Parameter)
    }

    /// Which end is the source follows from their causalities.
    fn join(&mut self, a: Port, b: Port) -> FmuResult<()> {
        let (from, to) = match (self.takes(a), self.takes(b)) {
            (false, true) => (a, b),
            (true, false) => (b, a),
            (takes, _) => {
                let verb = if takes { "take" } else { "give" };
                return Err(FmuError::new(format_args!(
                    "`{}` and `{}` both {verb} a value, so they cannot be connected",
                    self.name(a),
                    self.name(b)
                )));
            }
        };
        // The platform converts no units.
        if let [Some(given), Some(wanted)] = [from, to].map(|port| self.variable(port).unit.as_deref())
            && Conversion::between(given, wanted).is_ok_and(|it| it.convert(1.0) != 1.0)
        {
            self.system.warnings.push(format!(
                "`{}` is in {given} and `{}` in {wanted}; the number passes as it is",
                self.name(from),
                self.name(to)
            ));
        }
        self.feed(self.end(from), to)
    }

    fn end(&self, port: Port) -> End {
        End::Component(port.component, self.variable(port).pattern(&self.variable(port).name))
    }

    fn feed(&mut self, from: End, to: Port) -> FmuResult<()> {
        if !self.connected.insert(to) {
            return Err(FmuError::new(format_args!("`{}` is connected twice", self.name(to))));
        }
        self.system.connections.push(Connection { from, to: self.end(to), converts: false, map: None });
        Ok(())
    }
}
