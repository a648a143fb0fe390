//! From chains of connections through systems' connectors, to single ones between FMUs.

use std::collections::HashMap;

use spam_core::sorting::SharedSort;
use spam_core::{Data, Value};

use super::structure::{Point, Structure};
use super::transform::Route;
use super::{Connection, Connector, End, System};
use crate::fmi::error::FmuResult;
use crate::fmi::parameters::StartValues;
use crate::fmi::{Causality, Extent, FmuError, FmuVariable, ParamValue};

/// The connectors of the outermost system that have been added, by their points.
type Added = HashMap<usize, usize>;

impl Structure {
    pub(super) fn flatten(mut self) -> FmuResult<System> {
        let is_end = |&index: &usize| match &self.points[index] {
            point if point.variable.is_some() => point.is_inward() && point.source.is_some(),
            point => index < self.outermost && !point.is_inward(),
        };
        let (mut ends, mut added): (Vec<_>, _) = ((0..self.points.len()).filter(is_end).collect(), Added::new());
        // The sizes of arrays are known only once the structural parameters are set.
        ends.shared_sort_by_key(|&end| self.points[end].kind != "structuralParameter");
        for end in ends {
            let chain = self.chain(end)?;
            self.join(&chain, &mut added).map_err(|cause| {
                let [from, to] = [chain[0], end].map(|point| &self.points[point].name);
                FmuError::new(format_args!("the connection from `{from}` to `{to}`: {cause}"))
            })?;
        }
        self.points.iter().try_for_each(|point| self.check_sizes(point))?;
        let fmus: Vec<_> = self.system.components.iter().map(|component| component.path.clone()).collect();
        fmus.iter().for_each(|path| self.system.note_file(path));
        Ok(self.system)
    }

    /// A connector need not state its dimensions, since SSP 1.0 has none.
    fn check_sizes(&self, point: &Point) -> FmuResult<()> {
        let Some((component, name)) = point.variable.as_ref().filter(|_| !point.sizes.is_empty()) else {
            return Ok(());
        };
        let (variable, _) = self.variable(*component, name).expect("its connector has found it");
        let component = &self.system.components[*component];
        let size = |extent: &Extent| match *extent {
            Extent::Fixed(size) => Some(size),
            Extent::Variable(index) => {
                let length = &component.file.description().variables[index];
                component.params.get(&length.name).map_or(&length.start, |it| &it.texts).first()?.trim().parse().ok()
            }
        };
        let sizes: Vec<_> = variable.dimensions.iter().map(size).collect();
        let agree = |(stated, size): (&Option<u64>, &Option<u64>)| stated.zip(*size).is_none_or(|(a, b)| a == b);
        if sizes.len() == point.sizes.len() && point.sizes.iter().zip(&sizes).all(agree) {
            return Ok(());
        }
        let [stated, sizes] = [&point.sizes, &sizes].map(|sizes| {
            sizes.iter().take(8).map(|size| size.map_or("?".into(), |it| it.to_string())).collect::<Vec<_>>().join(", ")
        });
        let name = &point.name;
        Err(FmuError::new(format_args!(
            "the connector `{name}` has the dimensions [{stated}], but its variable [{sizes}]"
        )))
    }

    /// The connectors on the way to `end`, starting at the source of its value: an FMU, or else the first connector
    /// with a bound value.
    fn chain(&self, end: usize) -> FmuResult<Vec<usize>> {
        let sources = std::iter::successors(Some(end), |&point| Some(self.points[point].source.as_ref()?.0));
        let mut chain: Vec<_> = sources.take(self.points.len() + 1).collect();
        if chain.len() > self.points.len() {
            return Err(FmuError::new(format_args!("the connections to `{}` run in a circle", self.points[end].name)));
        }
        chain.reverse();
        let has_value = |&point: &usize| self.points[point].value.is_some();
        let first = chain.iter().position(has_value).filter(|_| self.points[chain[0]].variable.is_none());
        Ok(chain.split_off(first.unwrap_or(0)))
    }

    /// From the first connector of a `chain` on, with the value that is bound to that, if any, in the route's first unit.
    fn route(&self, chain: &[usize]) -> FmuResult<(Route<'_>, Option<ParamValue>)> {
        let variables = chain.iter().filter_map(|&point| self.points[point].variable.as_ref());
        let is_relative =
            variables.filter_map(|(component, name)| self.variable(*component, name)).any(|it| it.0.is_relative);
        let (first, mut value) = (&self.points[chain[0]], None);
        let mut route = Route::from(first.unit.as_ref(), is_relative);
        if let Some(bound) = &first.value {
            let mut binding = Route::from(bound.unit.as_ref(), is_relative);
            binding.extend(&bound.transform, first.unit.as_ref())?;
            (value, route.unit, route.doubts) = (Some(binding.carry(&bound.value)?), binding.unit, binding.doubts);
        }
        for point in chain[1..].iter().map(|&point| &self.points[point]) {
            point.source.iter().try_for_each(|(_, transform)| route.extend(transform, point.unit.as_ref()))?;
        }
        Ok((route, value))
    }

    fn join(&mut self, chain: &[usize], added: &mut Added) -> FmuResult<()> {
        let (first, last) = (chain[0], chain[chain.len() - 1]);
        let doubts = self
            .route(chain)?
            .0
            .doubts
            .into_iter()
            .map(|doubt| format!("the connection to `{}`: {doubt}", self.points[last].name));
        self.system.warnings.extend(doubts.collect::<Vec<_>>());
        let (source, end, (route, bound)) = (&self.points[first], &self.points[last], self.route(chain)?);
        let is_input = first < self.outermost && source.kind == "input";
        let value = bound.as_ref().map(|value| route.carry(value)).transpose()?;
        let typed = match (source.variable.clone(), end.variable.clone(), value) {
            (Some(variable), ..) => variable,
            (None, Some(variable), _) if is_input => variable,
            (None, Some((component, name)), Some(value)) => return self.set(component, &name, value),
            (None, Some(_), None) => return Ok(()),
            (None, None, Some(ParamValue { texts, .. })) if chain.len() > 1 => {
                let reals = texts.iter().map(|text| text.trim().parse().ok()).collect::<Option<Vec<f64>>>();
                let value = match reals.as_deref() {
                    Some([real]) => real.to_value(),
                    Some(reals @ [_, ..]) => reals.to_vec().to_value(),
                    _ => return Err(FmuError::new("with no FMU on its way, only reals are supported")),
                };
                let (name, unit) = (end.name.clone(), route.unit.map(|unit| unit.name.clone()));
                self.system.connectors.push(Connector {
                    name,
                    value,
                    unit,
                    is_output: true,
                    has_value: true,
                    is_sum: false,
                });
                return Ok(());
            }
            (None, None, _) => {
                self.system.warnings.push(format!("no FMU gives `{}`, so it is not recorded", end.name));
                return Ok(());
            }
        };
        let variable = |point: usize| {
            let (component, name) = self.points[point].variable.as_ref().unwrap_or(&typed);
            self.variable(*component, name).expect("its connector has found it").0
        };
        let (from, to) = (variable(first), variable(last));
        if to.causality == Causality::StructuralParameter && end.variable.is_some() {
            return Err(FmuError::new("only a system's parameter is supported as the source of a structural one"));
        }
        if from.blank().ty() != to.blank().ty() {
            return Err(FmuError::new(format_args!(
                "a conversion from {:?} to {:?} is not supported",
                from.scalar, to.scalar
            )));
        }
        let source_unit =
            if is_input { self.route(&chain[..1])?.0.unit.map(|it| it.name.clone()) } else { from.unit.clone() };
        let end_unit = if end.variable.is_some() { to.unit.clone() } else { route.unit.map(|it| it.name.clone()) };
        let map = route.formula(from, to)?;
        let converts = route.is_conversion(source_unit.as_deref(), end_unit.as_deref()) && from.scalar.is_real();
        let has_conversion = source_unit.is_some() && end_unit.is_some() && source_unit != end_unit;
        let (map, converts) = (map.filter(|_| !converts), converts || !has_conversion);
        let (from, to) = (
            self.end(first, source_unit, bound.as_ref(), &typed, added)?,
            self.end(last, end_unit, None, &typed, added)?,
        );
        self.system.connections.push(Connection { from, to, converts, map });
        Ok(())
    }

    /// A connector of the outermost system is added, with the type and the size of the variable at the other end.
    fn end(
        &mut self,
        index: usize,
        unit: Option<String>,
        bound: Option<&ParamValue>,
        other: &(usize, String),
        added: &mut Added,
    ) -> FmuResult<End> {
        let point = &self.points[index];
        let (component, name) = point.variable.as_ref().unwrap_or(other);
        let (variable, _) = self.variable(*component, name).expect("its connector has found it");
        if point.variable.is_some() {
            return Ok(End::Component(*component, variable.pattern(name)));
        }
        if let Some(&connector) = added.get(&index) {
            return Ok(End::Connector(connector));
        }
        let texts = bound.filter(|_| point.is_inward());
        let value = self.first_value(*component, variable, texts)?;
        let (is_output, has_value) = (!point.is_inward(), !point.is_inward() || texts.is_some());
        added.insert(index, self.system.connectors.len());
        self.system.connectors.push(Connector {
            name: point.name.clone(),
            value,
            unit,
            is_output,
            has_value,
            is_sum: false,
        });
        Ok(End::Connector(self.system.connectors.len() - 1))
    }

    fn first_value(&self, component: usize, like: &FmuVariable, texts: Option<&ParamValue>) -> FmuResult<Value> {
        let elements = |length| {
            texts
                .map_or(Ok(vec![like.blank(); length]), |it| like.elements(&it.texts, it.spelling, length))
                .map_err(FmuError::new)
        };
        if like.dimensions.is_empty() {
            return Ok(elements(1)?.remove(0));
        }
        if !like.scalar.is_real() {
            return Err(FmuError::new(format_args!(
                "an array of {:?} is not supported at the outermost system",
                like.scalar
            )));
        }
        let component = &self.system.components[component];
        let description = component.file.description();
        let starts = StartValues::new(description, &component.params).map_err(|faults| FmuError::new(&faults[0]))?;
        let elements = elements(starts.values[description.indices()[like.name.as_str()]].len())?;
        Ok(elements.iter().flat_map(Value::components).copied().collect::<Vec<_>>().to_value())
    }
}
