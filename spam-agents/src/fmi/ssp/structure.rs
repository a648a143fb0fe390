//! A system as its files have it: a tree of elements, with connections between their connectors.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use spam_core::names::suggest;
use spam_core::sorting::SharedSort;

use super::source::{self, allow};
use super::transform::Transform;
use super::{Component, System};
use crate::fmi::error::FmuResult;
use crate::fmi::units::{Unit, Units};
use crate::fmi::xml::Element;
use crate::fmi::{Causality, Experiment, FmuFile, FmuVariable, Interface, ParamValue, Scalar};

const DEEPEST: usize = 32;
const MAX_ELEMENTS: usize = 200_000;

const FMU: &str = "application/x-fmu-sharedlibrary";
const DEFINITION: &str = "application/x-ssp-definition";
const PACKAGE: &str = "application/x-ssp-package";

const TYPES: &str =
    "Real Float64 Float32 Integer Int8 UInt8 Int16 UInt16 Int32 UInt32 Int64 UInt64 Boolean String Enumeration Binary";

#[derive(Default)]
pub(super) struct Structure {
    /// With its components, as far as they have been read.
    pub(super) system: System,
    /// The outermost system's connectors come first.
    pub(super) points: Vec<Point>,
    pub(super) outermost: usize,
    /// With the indices of its variables, by name.
    files: HashMap<PathBuf, (FmuFile, HashMap<String, usize>)>,
    elements: usize,
}

/// A component or a system.
#[derive(Default)]
pub(super) struct Node {
    /// With those of the systems around it, and a dot after each.
    pub(super) prefix: String,
    pub(super) component: Option<usize>,
    /// By name, as indices into the points.
    pub(super) connectors: HashMap<String, usize>,
    pub(super) children: HashMap<String, Node>,
}

/// A connector.
pub(super) struct Point {
    /// With those of its element and the systems around that.
    pub(super) name: String,
    /// A component's index, and the connector's own name.
    pub(super) variable: Option<(usize, String)>,
    pub(super) kind: String,
    pub(super) unit: Option<Unit>,
    /// The dimensions that it states, each with its size if that is a number.
    pub(super) sizes: Vec<Option<u64>>,
    /// The point that is connected to it.
    pub(super) source: Option<(usize, Transform)>,
    /// What is bound to a system's connector.
    pub(super) value: Option<Bound>,
}

/// A parameter on its way to a connector. It is converted only once it is known whether it is a difference.
#[derive(Clone)]
pub(super) struct Bound {
    pub(super) value: ParamValue,
    pub(super) unit: Option<Unit>,
    pub(super) transform: Transform,
}

/// The file that is being read.
#[derive(Clone, Copy)]
pub(super) struct Document<'a> {
    pub(super) folder: &'a Path,
    units: &'a Units,
    depth: usize,
}

impl Point {
    /// Whether values flow through it into its element.
    pub(super) fn is_inward(&self) -> bool {
        matches!(self.kind.as_str(), "input" | "parameter" | "structuralParameter")
    }
}

impl Structure {
    pub(super) fn read(path: &Path) -> FmuResult<Self> {
        let mut this = Self::default();
        this.outermost = this.document(path, String::new(), 0)?.connectors.len();
        Ok(this)
    }

    /// The variable of a component that has this name.
    pub(super) fn variable(&self, component: usize, name: &str) -> Option<(&FmuVariable, Option<Unit>)> {
        let (file, indices) = &self.files[&self.system.components[component].path];
        let variable = &file.description().variables[*indices.get(name)?];
        Some((variable, variable.unit.as_deref().and_then(|unit| file.description().units.stated(unit))))
    }

    fn document(&mut self, path: &Path, prefix: String, depth: usize) -> FmuResult<Node> {
        self.system.note_file(path);
        source::read(path, "SystemStructureDescription", |root| {
            allow(root, &["System", "Enumerations", "Units", "DefaultExperiment"])?;
            if depth == 0 {
                self.system.name = root.text("name").unwrap_or_default().into();
                self.system.experiment =
                    root.child("DefaultExperiment").map(Experiment::read).transpose()?.unwrap_or_default();
                let (libcosim, other) = (
                    annotated(root, "FixedStepAlgorithm", "baseStepSize")?,
                    annotated(root, "FixedStepMaster", "stepSize")?,
                );
                self.system.experiment.step = libcosim.or(other);
            }
            let (folder, units) = (path.parent().unwrap_or(path), &Units::read(root.list("Units"))?);
            let system = root.child("System").ok_or_else(|| root.fault("it has no `System`"))?;
            self.system(system, prefix, Document { folder, units, depth })
        })
    }

    /// What lies inside is read first, so that its bindings are overruled by those of this system.
    fn system(&mut self, system: Element<'_>, prefix: String, document: Document<'_>) -> FmuResult<Node> {
        allow(system, &["Connectors", "ParameterBindings", "Elements", "Connections"])?;
        let mut node = Node { prefix, ..Node::default() };
        self.connectors(system, &mut node, document)?;
        system.child("Elements").map(|elements| allow(elements, &["Component", "System"])).transpose()?;
        for element in system.list("Elements").filter(|it| matches!(it.name(), "Component" | "System")) {
            self.elements += 1;
            if document.depth >= DEEPEST || self.elements > MAX_ELEMENTS {
                return Err(element.fault(format_args!("a system includes itself, or lies more than {DEEPEST} deep, or has more than {MAX_ELEMENTS} elements")));
            }
            let (name, inner) = (element.required("name")?, Document { depth: document.depth + 1, ..document });
            let read = if element.name() == "System" { Self::system } else { Self::component };
            if node
                .children
                .insert(name.into(), read(self, element, format!("{}{name}.", node.prefix), inner)?)
                .is_some()
            {
                return Err(element.fault(format_args!("the name `{name}` is used twice")));
            }
        }
        system.list("Connections").try_for_each(|connection| self.connect(connection, &node))?;
        self.bind(system, &node, [document.folder; 2])?;
        Ok(node)
    }

    fn component(&mut self, element: Element<'_>, prefix: String, document: Document<'_>) -> FmuResult<Node> {
        allow(element, &["Connectors", "ParameterBindings"])?;
        let name = prefix.strip_suffix('.').unwrap_or_default().to_string();
        let refuse =
            |what: String| element.fault(format_args!("the component `{name}` {what}, which is not supported"));
        element.text("source").ok_or_else(|| refuse("has no source".into()))?;
        let ((path, fragment), mime) =
            (source::resolve(element, document.folder)?, element.text("type").unwrap_or(FMU));
        let mut node = match (mime, element.text("implementation").unwrap_or("any")) {
            (DEFINITION, _) if fragment.is_some() => return Err(refuse("is a part of another description".into())),
            (DEFINITION, _) => self.document(&path, prefix, document.depth)?,
            (PACKAGE, _) => {
                self.document(&path.join(fragment.as_deref().unwrap_or(source::DEFAULT)), prefix, document.depth)?
            }
            (FMU, implementation @ ("any" | "CoSimulation" | "ModelExchange")) => {
                let interface = [Interface::CoSimulation, Interface::ModelExchange]
                    .into_iter()
                    .find(|it| it.element() == implementation);
                let own_process = element.text("source").and_then(source::proxied).is_some();
                let file = self
                    .open(&path)
                    .and_then(|file| interface.map_or(Ok(file.clone()), |it| file.with_interface(it)))
                    .map_err(|cause| element.fault(format_args!("{}: {cause}", path.display())))?;
                let (params, outputs, step) =
                    (Default::default(), Vec::new(), annotated(element, "StepSizeHint", "value")?);
                self.system.components.push(Component {
                    name,
                    path: path.clone(),
                    file,
                    params,
                    step,
                    own_process,
                    outputs,
                });
                Node { prefix, component: Some(self.system.components.len() - 1), ..Node::default() }
            }
            (FMU, implementation) => return Err(refuse(format!("asks for the implementation {implementation:.60}"))),
            (mime, _) => return Err(refuse(format!("is of the type {mime:.100}"))),
        };
        if node.component.is_some() {
            self.connectors(element, &mut node, document)?;
        } else {
            self.match_connectors(element, &node, document)?;
        }
        let inside = if mime == DEFINITION { path.parent().unwrap_or(&path) } else { &path };
        self.bind(element, &node, [document.folder, inside])?;
        Ok(node)
    }

    /// A component that refers to a system repeats the system's connectors. It can only add a unit to a connector that
    /// has none.
    fn match_connectors(&mut self, element: Element<'_>, system: &Node, document: Document<'_>) -> FmuResult<()> {
        let (mut outside, first) = (Node { prefix: system.prefix.clone(), ..Node::default() }, self.points.len());
        self.connectors(element, &mut outside, document)?;
        for outer in self.points.split_off(first) {
            let inner = system.connectors.get(&outer.name[system.prefix.len()..]).map(|&inner| &mut self.points[inner]);
            let Some(inner) = inner.filter(|inner| inner.kind == outer.kind) else {
                let Point { name, kind, .. } = outer;
                return Err(element.fault(format_args!("the connector `{name}` is not an {kind} of the system inside")));
            };
            inner.unit = inner.unit.take().or(outer.unit);
        }
        Ok(())
    }

    fn open(&mut self, path: &Path) -> FmuResult<FmuFile> {
        if !self.files.contains_key(path) {
            let file = FmuFile::open(path)?;
            let indices = file.description().indices().into_iter().map(|(name, index)| (name.into(), index)).collect();
            self.files.insert(path.into(), (file, indices));
        }
        Ok(self.files[path].0.clone())
    }

    fn connectors(&mut self, element: Element<'_>, node: &mut Node, document: Document<'_>) -> FmuResult<()> {
        for connector in element.list("Connectors") {
            allow(connector, &TYPES.split(' ').chain(["Dimension"]).collect::<Vec<_>>())?;
            let (own, kind) = (connector.required("name")?, connector.required("kind")?);
            let (name, variable) = (format!("{}{own}", node.prefix), node.component.map(|index| (index, own.into())));
            let refuse = |cause: String| connector.fault(format_args!("the connector `{name}` {cause}"));
            if !"input output parameter calculatedParameter structuralParameter constant local"
                .split(' ')
                .any(|it| it == kind)
            {
                return Err(refuse(format!("is of the kind `{kind:.60}`, which is not supported")));
            }
            let unit = connector.children().find_map(|ty| ty.text("unit")).and_then(|unit| document.units.stated(unit));
            let sizes = connector.named("Dimension").map(|it| it.number("size")).collect::<FmuResult<_>>()?;
            let mut point =
                Point { name: name.clone(), variable, kind: kind.into(), unit, sizes, source: None, value: None };
            if let Some(component) = node.component {
                let (variable, unit) = self.variable(component, own).ok_or_else(|| {
                    let names = self.system.components[component]
                        .file
                        .description()
                        .variables
                        .iter()
                        .flat_map(FmuVariable::names);
                    refuse(format!("is not a variable of its FMU; {}", suggest(own, names).unwrap_or_default()))
                })?;
                if point.is_inward()
                    != matches!(
                        variable.causality,
                        Causality::Input | Causality::Parameter | Causality::StructuralParameter
                    )
                {
                    return Err(refuse(format!(
                        "is of the kind `{kind}`, but its variable's causality is {:?}",
                        variable.causality
                    )));
                }
                if let Some(ty) = connector.children().map(|it| it.name()).find(|&ty| differs(ty, variable.scalar)) {
                    return Err(refuse(format!("is of the type {ty}, but its variable of {:?}", variable.scalar)));
                }
                // Where the two files use one name, either may have its definition.
                let is_vaguer = |own: &Unit| own.base.is_none() && unit.as_ref().is_some_and(|it| it.name == own.name);
                point.unit = point.unit.filter(|own| !is_vaguer(own));
                let actuators = variable.pattern(own);
                if let Some((stated, unit)) = point.unit.as_ref().zip(unit.as_ref()).filter(|(a, b)| !a.is_like(b)) {
                    let (stated, unit) = (&stated.name, &unit.name);
                    self.system.warnings.push(format!(
                        "the connector `{name}` is in {stated} and its variable in {unit}; the FMU's numbers are taken to be in {stated}"
                    ));
                }
                point.unit = point.unit.or(unit);
                self.system.components[component].outputs.extend((kind == "output").then_some(actuators));
            }
            if node.connectors.insert(own.into(), self.points.len()).is_some() {
                return Err(refuse("is declared twice".into()));
            }
            self.points.push(point);
        }
        Ok(())
    }

    /// Which end is the source follows from their kinds, and not from their order.
    fn connect(&mut self, connection: Element<'_>, system: &Node) -> FmuResult<()> {
        let end = |side: &str| {
            if connection.text(&format!("{side}Indices")).is_some() {
                return Err(connection
                    .fault(format_args!("`{side}Indices` is not supported; only whole arrays can be connected")));
            }
            let missing = |what: &str, name: &str, known: Vec<&String>| {
                let mut known: Vec<_> = known.into_iter().map(String::as_str).collect();
                known.shared_sort();
                connection.fault(format_args!(
                    "there is no {what} `{name:.200}`; {}",
                    suggest(name, known.into_iter()).unwrap_or_default()
                ))
            };
            let (element, name) = (
                connection.text(&format!("{side}Element")).filter(|it| !it.is_empty()),
                connection.required(&format!("{side}Connector"))?,
            );
            let child = |name| {
                system.children.get(name).ok_or_else(|| missing("element", name, system.children.keys().collect()))
            };
            let node = element.map_or(Ok(system), child)?;
            let point = *node
                .connectors
                .get(name)
                .ok_or_else(|| missing("connector", name, node.connectors.keys().collect()))?;
            Ok((point, self.points[point].is_inward() == element.is_none()))
        };
        let (from, to) = match (end("start")?, end("end")?) {
            ((from, true), (to, false)) | ((to, false), (from, true)) => (from, to),
            ((a, gives), (b, _)) => {
                let ([a, b], verb) =
                    ([a, b].map(|point| &self.points[point].name), if gives { "give" } else { "take" });
                return Err(
                    connection.fault(format_args!("`{a}` and `{b}` both {verb} a value, so they cannot be connected"))
                );
            }
        };
        match self.points[to].source.replace((from, Transform::read(connection)?)) {
            Some((other, _)) => {
                let [to, from, other] = [to, from, other].map(|point| &self.points[point].name);
                Err(connection.fault(format_args!("`{to}` is connected to both `{other}` and `{from}`")))
            }
            None => Ok(()),
        }
    }
}

/// A step that some tool's annotation gives.
fn annotated(element: Element<'_>, name: &str, attribute: &str) -> FmuResult<Option<f64>> {
    let found = element.0.descendants().map(Element).find(|it| it.name() == name);
    Ok(found.map(|it| it.number(attribute)).transpose()?.flatten().filter(|step: &f64| *step > 0.0 && step.is_finite()))
}

/// Whether a connector's child names a type that this one is not. Widths are not compared, since SSP 1.0 has none.
fn differs(ty: &str, scalar: Scalar) -> bool {
    let is_whole = !(scalar.is_real() || matches!(scalar, Scalar::Boolean | Scalar::String | Scalar::Binary));
    match ty {
        "Real" | "Float32" | "Float64" => !scalar.is_real(),
        "Boolean" | "String" | "Binary" => ty != format!("{scalar:?}"),
        _ => TYPES.split(' ').any(|known| known == ty) && !is_whole,
    }
}
