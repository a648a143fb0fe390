//! Values that are written as formulas of each other, and are worked out once.

use std::collections::HashMap;
use std::fmt;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use serde::de::value::{EnumAccessDeserializer, MapAccessDeserializer};
use serde::de::{self, EnumAccess, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use unicode_ident::is_xid_continue;

use super::Formula;
use super::code::Op;
use super::constants::Constants;
use crate::error::AgentError;
use crate::names::list;
use crate::sorting::SharedSort;
use crate::time::Time;
use crate::transformer::{Call, Transformer};
use crate::value::{Data, Value};

/// Formulas that build on each other could otherwise fill the memory.
const MOST_COMPONENTS: usize = 10_000_000;

/// A parameter or a start value as it is written: a value, or a formula of others. [`Constants::define`] works it out.
///
/// A text is taken for a formula if it names another value, or computes something, as `2 * pi` does. `'text'` is always a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition(Written);

#[derive(Clone, Debug, PartialEq)]
enum Written {
    Value(Value),
    Text(String),
    Formula(String),
}

impl Default for Definition {
    fn default() -> Self {
        Self(Written::Value(Value::default()))
    }
}

impl From<Value> for Definition {
    fn from(value: Value) -> Self {
        Self(Written::Value(value))
    }
}

impl Definition {
    /// For a place that takes no text, so that any text is a formula.
    #[must_use]
    pub fn numeric(self) -> Self {
        if let Written::Text(text) = self.0 { Self(Written::Formula(text)) } else { self }
    }

    /// Its value, unless it has a text in it.
    pub fn plain(&self) -> Option<&Value> {
        if let Written::Value(value) = &self.0 { Some(value) } else { None }
    }
}

impl Constants {
    /// The value of a formula of these constants.
    pub fn evaluate(&self, text: &str) -> Result<Value, AgentError> {
        let formula = Formula::parse_in(text, &[], &|_| None, self).map_err(|it| it.with_help())?;
        formula.output_type(&[]).and_then(|_| value_of(&formula, &[]))
    }

    /// Whether a text that could also stand for itself is a formula of these constants.
    pub fn is_formula(&self, text: &str) -> bool {
        !self.is_empty()
            && names_any(text, |name| self.has(name))
            && (has_operator(text) || self.evaluate(text).is_ok())
    }

    /// Whether a text in the place of a time is meant as a formula, be it right or wrong.
    pub fn is_formula_of_time(&self, text: &str) -> bool {
        let seems_so = !self.is_empty() && (has_operator(text) || text.starts_with(char::is_alphabetic));
        text.parse::<Time>().is_err() && (seems_so || self.evaluate(text).is_ok())
    }

    /// Works out named `definitions`, which may use each other and these constants. One that uses its own name means the constant.
    ///
    /// Their random numbers are those of their `owner` and their names. It fails with the index of each that is at fault.
    pub fn define(
        &self,
        definitions: &[(&str, &Definition)],
        owner: &str,
    ) -> Result<Vec<Value>, Vec<(usize, AgentError)>> {
        let mut values: Vec<_> = definitions.iter().map(|(_, it)| it.plain().cloned().unwrap_or_default()).collect();
        if definitions.iter().all(|(_, it)| it.plain().is_some()) {
            return Ok(values);
        }
        let names: Vec<_> = definitions.iter().map(|it| it.0).collect();
        let indices: HashMap<_, _> = names.iter().copied().zip(0..).collect();
        let (mut graph, mut faults) = (DiGraph::<Option<Formula>, ()>::new(), Vec::new());
        let mut is_known: Vec<_> = definitions.iter().map(|(_, it)| it.plain().is_some()).collect();
        for (index, (_, Definition(written))) in definitions.iter().enumerate() {
            let (Written::Text(text) | Written::Formula(text)) = written else {
                graph.add_node(None);
                continue;
            };
            let find = |name: &str| indices.get(name).copied().filter(|&other| other != index);
            let parsed = Formula::parse_in(text, &names, &find, self);
            let names_another = names_any(text, |name| find(name).is_some() || self.has(name));
            let is_formula = matches!(written, Written::Formula(_))
                || match &parsed {
                    Ok(formula) => {
                        names_another
                            || formula.size() > 1
                            || text.starts_with('\'')
                            || text.ends_with("()")
                            || ["pi", "tau"].contains(&text.trim())
                    }
                    Err(_) => text.contains(['*', '^']) || (names_another && has_operator(text)),
                };
            if !is_formula {
                (values[index], is_known[index]) = (text.to_value(), true);
            }
            faults.extend(parsed.as_ref().err().filter(|_| is_formula).map(|cause| (index, cause.with_help())));
            graph.add_node(parsed.ok().filter(|_| is_formula));
        }
        let uses =
            |user: NodeIndex| graph[user].iter().flat_map(Formula::uses).map(move |used| (user, NodeIndex::new(used)));
        graph.extend_with_edges(graph.node_indices().flat_map(uses).collect::<Vec<_>>());

        let mut size = 0;
        for mut circle in kosaraju_scc(&graph) {
            circle.shared_sort();
            let index = circle[0].index();
            if circle.len() > 1 {
                let members = list(circle.iter().map(|it| names[it.index()]));
                faults.push((index, AgentError::new(format_args!("{members} are formulas of each other in a circle"))));
            }
            let Some(formula) = graph[circle[0]].take().filter(|it| it.uses().all(|used| is_known[used])) else {
                continue;
            };
            match value_of(&formula.drawing_as(&format!("{owner}.{}", names[index])), &values) {
                Ok(value) if size + value.components().len() > MOST_COMPONENTS => {
                    return Err(vec![(
                        index,
                        AgentError::new(format_args!("these values can have {MOST_COMPONENTS} components at most")),
                    )]);
                }
                Ok(value) => (size, values[index], is_known[index]) = (size + value.components().len(), value, true),
                Err(cause) => faults.push((index, cause)),
            }
        }
        if faults.is_empty() { Ok(values) } else { Err(faults) }
    }

    /// The indices of the `names` that a `definition` among them is a formula of.
    pub fn uses(&self, definition: &Definition, names: &[&str]) -> Vec<usize> {
        let (Written::Text(text) | Written::Formula(text)) = &definition.0 else { return Vec::new() };
        let parsed = Formula::parse_in(text, names, &|name| names.iter().position(|&own| own == name), self);
        parsed.map_or(Vec::new(), |formula| formula.uses().collect())
    }

    fn has(&self, name: &str) -> bool {
        self.get(name).is_some() || self.tables.contains_key(name)
    }
}

fn names_any(text: &str, is_name: impl Fn(&str) -> bool) -> bool {
    text.split(|letter| !is_xid_continue(letter)).chain(text.split('`').skip(1).step_by(2)).any(is_name)
}

fn has_operator(text: &str) -> bool {
    text.contains(['+', '-', '*', '/', '^', '(', '['])
}

fn value_of(formula: &Formula, variables: &[Value]) -> Result<Value, AgentError> {
    if formula.code.iter().any(|op| matches!(op, Op::Time | Op::Length)) {
        return Err(AgentError::new("this is worked out before the run, so it knows no `t` and no `dt`"));
    }
    let value = formula.apply(&Call::new(variables, Time::ZERO, Time::ZERO))?;
    if value.is_finite() {
        Ok(value)
    } else {
        Err(AgentError::new(format_args!("its value is not finite: {:.200}", value.to_string())))
    }
}

/// It asks for a newtype of its own name, so that a format which evaluates formulas can leave this one as it is.
impl<'de> Deserialize<'de> for Definition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct("Definition", DefinitionVisitor).map(Self)
    }
}

struct DefinitionVisitor;

impl<'de> Visitor<'de> for DefinitionVisitor {
    type Value = Written;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, or a formula in quotes")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Written, D::Error> {
        inner.deserialize_any(self)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Written, E> {
        Ok(Written::Value(Value::Flag(flag)))
    }

    fn visit_f64<E>(self, real: f64) -> Result<Written, E> {
        Ok(Written::Value(Value::Real(real)))
    }

    fn visit_i64<E: de::Error>(self, real: i64) -> Result<Written, E> {
        self.visit_f64(real as f64)
    }

    fn visit_u64<E: de::Error>(self, real: u64) -> Result<Written, E> {
        self.visit_f64(real as f64)
    }

    fn visit_str<E>(self, text: &str) -> Result<Written, E> {
        Ok(Written::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Written, A::Error> {
        let elements: Vec<Definition> =
            std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>()?;
        if let Some(values) = elements.iter().map(|it| it.plain().cloned()).collect::<Option<Vec<_>>>() {
            return Value::of_list(&values).map(Written::Value).map_err(de::Error::custom);
        }
        let spell = |Definition(element)| match element {
            Written::Value(value) => value.to_string(),
            Written::Text(text) | Written::Formula(text) => format!("({text})"),
        };
        Ok(Written::Formula(format!("[{}]", elements.into_iter().map(spell).collect::<Vec<_>>().join(", "))))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, named: A) -> Result<Written, A::Error> {
        Value::deserialize(EnumAccessDeserializer::new(named)).map(Written::Value)
    }

    fn visit_map<A: MapAccess<'de>>(self, named: A) -> Result<Written, A::Error> {
        Value::deserialize(MapAccessDeserializer::new(named)).map(Written::Value)
    }
}
