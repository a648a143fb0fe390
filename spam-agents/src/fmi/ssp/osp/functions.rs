//! The platform's functions. Each element of one's output is a connector, which its inputs are connected to.

use std::collections::HashMap;

use super::{Port, Reader};
use crate::fmi::ParamValue;
use crate::fmi::error::FmuResult;
use crate::fmi::ssp::{Connection, Connector, End};
use crate::fmi::xml::Element;

#[derive(Default)]
pub(super) struct Functions(HashMap<String, Function>);

struct Function {
    /// `None` for a linear transformation, which has one input with no index.
    input_count: Option<usize>,
    /// `None` unless it is a sum of vectors.
    dimension: Option<usize>,
    map: Option<String>,
    /// The index of its first connector, once it has any.
    first: Option<usize>,
}

impl Functions {
    pub(super) fn read<'a>(elements: impl Iterator<Item = Element<'a>>) -> FmuResult<Self> {
        let mut all = HashMap::new();
        for element in elements {
            let count = |attribute| element.parse(attribute, element.required(attribute)?).map(Some);
            let digits =
                |attribute, default| element.number(attribute).map(|it| ParamValue::digits(it.unwrap_or(default)));
            let (input_count, dimension, map) = match element.name() {
                "LinearTransformation" => {
                    (None, None, Some(format!("{} * x + {}", digits("factor", 1.0)?, digits("offset", 0.0)?)))
                }
                "Sum" => (count("inputCount")?, None, None),
                "VectorSum" => (count("inputCount")?, count("dimension")?, None),
                other => return Err(element.fault(format_args!("the function `{other:.60}` is not supported"))),
            };
            let name = element.required("name")?;
            if all.insert(name.into(), Function { input_count, dimension, map, first: None }).is_some() {
                return Err(element.fault(format_args!("the name `{name}` is used twice")));
            }
        }
        Ok(Self(all))
    }
}

impl Reader {
    /// Connects a function's `signal` to these `ports`, element by element.
    pub(super) fn connect_signal(&mut self, signal: Element<'_>, ports: &[Port]) -> FmuResult<()> {
        let (name, own) = (signal.required("function")?, signal.required("name")?);
        let blanks: Vec<_> = ports.iter().map(|&port| self.variable(port).blank()).collect();
        let function = self
            .functions
            .0
            .get_mut(name)
            .ok_or_else(|| signal.fault(format_args!("there is no function `{name:.200}`")))?;
        let index = own.strip_prefix("in[").and_then(|it| it.strip_suffix(']')?.parse::<usize>().ok());
        let is_input = function.input_count.map_or(own == "in", |count| index.is_some_and(|index| index < count));
        if !is_input && own != "out" {
            return Err(signal.fault(format_args!("the function `{name}` has no signal `{own:.60}`")));
        }
        if ports.len() != function.dimension.unwrap_or(1) {
            return Err(signal.fault(format_args!(
                "the function `{name}` has {} elements, and the group {}",
                function.dimension.unwrap_or(1),
                ports.len()
            )));
        }
        let connectors = &mut self.system.connectors;
        let first = *function.first.get_or_insert(connectors.len());
        for (element, value) in blanks.into_iter().enumerate().skip(connectors.len() - first) {
            let name = if function.dimension.is_some() { format!("{name}-{element}") } else { name.into() };
            connectors.push(Connector {
                name,
                value,
                unit: None,
                is_output: false,
                has_value: true,
                is_sum: function.input_count.is_some(),
            });
        }
        let map = function.map.clone();
        for (connector, &port) in (first..).map(End::Connector).zip(ports) {
            match (is_input, self.takes(port)) {
                (true, false) => self.system.connections.push(Connection {
                    from: self.end(port),
                    to: connector,
                    converts: false,
                    map: map.clone(),
                }),
                (false, true) => self.feed(connector, port).map_err(|cause| signal.fault(cause))?,
                _ => {
                    return Err(signal.fault(format_args!(
                        "`{}` cannot be connected to `{own}`, by its causality",
                        self.name(port)
                    )));
                }
            }
        }
        Ok(())
    }
}
