//! Parameter sets and mappings. A binding overrules all that were applied before it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use spam_core::Value;

use super::System;
use super::source::{self, allow};
use super::structure::{Bound, Node, Structure};
use super::transform::{Route, Transform};
use crate::fmi::error::FmuResult;
use crate::fmi::literal::Spelling;
use crate::fmi::units::{Unit, Units};
use crate::fmi::xml::Element;
use crate::fmi::{FmuError, FmuVariable, ParamValue, Scalar};

/// A warning names no more.
const NAMED: usize = 5;

struct Parameter {
    name: String,
    /// The name of its value's element.
    ty: String,
    value: ParamValue,
    unit: Option<Unit>,
}

/// By a parameter's name: its targets, and what is done to it on the way to each.
type Mapping = BTreeMap<String, Vec<(String, Transform)>>;

impl Structure {
    /// Applies an element's bindings. `bases` are the folders of its description and of its component.
    pub(super) fn bind(&mut self, element: Element<'_>, node: &Node, bases: [&Path; 2]) -> FmuResult<()> {
        for binding in element.list("ParameterBindings") {
            allow(binding, &["ParameterValues", "ParameterMapping"])?;
            let inline = binding.list("ParameterValues").next();
            let parameters = contents(
                &mut self.system,
                binding,
                inline,
                "ParameterSet",
                "application/x-ssp-parameter-set",
                bases,
                read_set,
            )?;
            let mapping = binding.child("ParameterMapping").map(|it| {
                let inline = it.child("ParameterMapping");
                contents(
                    &mut self.system,
                    it,
                    inline,
                    "ParameterMapping",
                    "application/x-ssp-parameter-mapping",
                    bases,
                    read_mapping,
                )
            });
            let (mapping, mut unmatched) = (mapping.transpose()?, Vec::new());
            let prefixed =
                |parameter: &Parameter| format!("{}{}", binding.text("prefix").unwrap_or_default(), parameter.name);
            let names: HashSet<_> = parameters.iter().map(prefixed).collect();
            let sources = mapping.iter().flat_map(Mapping::keys).filter(|&source| !names.contains(source));
            self.warn_of(sources.map(|source| format!("`{source}`")).collect(), "a parameter mapping", "to take");
            for parameter in &parameters {
                let name = prefixed(parameter);
                let own = [(name.clone(), Transform::default())];
                for (target, transform) in
                    mapping.as_ref().map_or(&own[..], |it| it.get(&name).map_or(&[], Vec::as_slice))
                {
                    let applied = self.apply(node, target, parameter, transform);
                    if !applied.map_err(|cause| binding.fault(format_args!("the parameter `{target}`: {cause}")))? {
                        unmatched.push(format!("`{}{target}`", node.prefix));
                    }
                }
            }
            self.warn_of(unmatched, "a parameter binding", "to set");
        }
        Ok(())
    }

    fn warn_of(&mut self, missing: Vec<String>, seeker: &str, purpose: &str) {
        let (named, rest) = missing.split_at(missing.len().min(NAMED));
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        let warning = format!("{seeker} finds no {}{more} {purpose}", named.join(", "));
        self.system.warnings.extend((!missing.is_empty()).then_some(warning));
    }

    /// Sets all that `name` stands for, and says whether there was any. Since names may have dots, there can be several.
    fn apply(&mut self, node: &Node, name: &str, parameter: &Parameter, transform: &Transform) -> FmuResult<bool> {
        let point = node.connectors.get(name).copied();
        if let Some(component) = node.component {
            let Some((variable, unit)) = self.variable(component, name) else { return Ok(false) };
            if !fits(&parameter.ty, variable.scalar) {
                return Err(FmuError::new(format_args!(
                    "it is of the type {:.60}, but its variable of {:?}",
                    parameter.ty, variable.scalar
                )));
            }
            let mut route = Route::from(parameter.unit.as_ref(), variable.is_relative);
            route.extend(transform, point.map_or(unit.as_ref(), |point| self.points[point].unit.as_ref()))?;
            let (value, doubts) = (route.carry(&parameter.value)?, route.doubts);
            self.system
                .warnings
                .extend(doubts.iter().map(|doubt| format!("the parameter `{}{name}`: {doubt}", node.prefix)));
            return self.set(component, name, value).map(|()| true);
        }
        if let Some(point) = point {
            let bound =
                Bound { value: parameter.value.clone(), unit: parameter.unit.clone(), transform: transform.clone() };
            let mut route = Route::from(bound.unit.as_ref(), false);
            route.extend(transform, self.points[point].unit.as_ref()).and_then(|()| route.carry(&bound.value))?;
            self.points[point].value = Some(bound);
        }
        name.match_indices('.').try_fold(point.is_some(), |found, (dot, _)| match node.children.get(&name[..dot]) {
            Some(child) => Ok(self.apply(child, &name[dot + 1..], parameter, transform)? || found),
            None => Ok(found),
        })
    }

    pub(super) fn set(&mut self, component: usize, name: &str, value: ParamValue) -> FmuResult<()> {
        let (variable, _) = self.variable(component, name).expect("the name has been looked up");
        let (variable, Self { system, .. }) = (variable.clone(), self);
        system.set(component, &variable, value)
    }
}

impl System {
    /// A value for what cannot be set is ignored, as the standard says.
    pub(super) fn set(
        &mut self,
        component: usize,
        variable: &FmuVariable,
        ParamValue { texts, spelling }: ParamValue,
    ) -> FmuResult<()> {
        let component = &mut self.components[component];
        if !variable.is_settable() {
            self.warnings.push(format!(
                "the value for `{}.{}` is ignored, since the FMU computes that, or it is constant",
                component.name, variable.name
            ));
            return Ok(());
        }
        // A name that looks like a number is replaced with the item's own.
        let tidy = |text: String| match variable.element(&text, spelling).map_err(FmuError::new)? {
            Value::Real(real) => Ok(ParamValue::digits(real)),
            Value::Flag(flag) => Ok(flag.to_string()),
            Value::Integer(number) if variable.scalar == Scalar::Enumeration && text.trim().parse::<f64>().is_ok() => {
                Ok(number.to_string())
            }
            _ => Ok(text),
        };
        let texts = texts.into_iter().map(tidy).collect::<FmuResult<_>>()?;
        component.params.insert(variable.name.clone(), ParamValue { texts, spelling: Spelling::Number });
        Ok(())
    }
}

/// Numbers of all types stand for each other, as far as their values allow.
fn fits(ty: &str, scalar: Scalar) -> bool {
    let others = [("Boolean", Scalar::Boolean), ("String", Scalar::String), ("Binary", Scalar::Binary)];
    others.iter().all(|&(name, other)| (ty == name) == (scalar == other))
}

/// Reads the document that `holder` has `inline`, or names in its `source`. It must have the given `root` element and
/// `mime` type.
fn contents<T>(
    system: &mut System,
    holder: Element<'_>,
    inline: Option<Element<'_>>,
    root: &str,
    mime: &str,
    bases: [&Path; 2],
    read: fn(Element<'_>) -> FmuResult<T>,
) -> FmuResult<T> {
    if let Some(other) = holder.text("type").filter(|&given| given != mime) {
        return Err(holder.fault(format_args!("a `{}` of the type {other:.100} is not supported", holder.name())));
    }
    let base = holder.choice("sourceBase", &[("SSD", bases[0]), ("component", bases[1])])?.unwrap_or(bases[0]);
    match (inline, holder.text("source").filter(|source| !source.is_empty())) {
        (Some(inline), None) => read(source::checked(inline, root)?),
        (None, Some(_)) => {
            let (path, _) = source::resolve(holder, base)?;
            system.note_file(&path);
            source::read(&path, root, read)
        }
        _ => Err(holder.fault(format_args!("a `{}` needs either a `source` or a `{root}` inside it", holder.name()))),
    }
}

fn read_set(set: Element<'_>) -> FmuResult<Vec<Parameter>> {
    allow(set, &["Parameters", "Enumerations", "Units"])?;
    let units = Units::read(set.list("Units"))?;
    let read = |parameter: Element<'_>| {
        let name = parameter.required("name")?;
        let value = parameter.children().find(|it| it.text("value").is_some() || it.child("Value").is_some());
        let value = value.ok_or_else(|| parameter.fault(format_args!("the parameter `{name}` has no value")))?;
        let texts = match (value.text("value"), value.name()) {
            (Some(text), "String" | "Enumeration" | "Binary") => vec![text.into()],
            (Some(text), _) => text.split_whitespace().map(Into::into).collect(),
            (None, _) => {
                value.named("Value").map(|it| it.required("value").map(Into::into)).collect::<FmuResult<_>>()?
            }
        };
        Ok(Parameter {
            name: name.into(),
            ty: value.name().into(),
            value: ParamValue {
                texts,
                spelling: if value.name() == "Enumeration" { Spelling::Name } else { Spelling::Number },
            },
            unit: value.text("unit").and_then(|unit| units.stated(unit)),
        })
    };
    set.list("Parameters").map(read).collect()
}

fn read_mapping(mapping: Element<'_>) -> FmuResult<Mapping> {
    allow(mapping, &["MappingEntry"])?;
    let mut targets = Mapping::new();
    for entry in mapping.named("MappingEntry") {
        let target = (entry.required("target")?.into(), Transform::read(entry)?);
        targets.entry(entry.required("source")?.into()).or_default().push(target);
    }
    Ok(targets)
}
