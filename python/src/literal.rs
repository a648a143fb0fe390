//! A parameter of an agent in Python, as a scene writes it.

use std::fmt;

use pyo3::prelude::*;
use serde::de::{EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(IntoPyObject)]
pub(crate) enum Literal {
    Nothing(Option<bool>),
    Flag(bool),
    Integer(i64),
    Real(f64),
    /// A bare word too.
    Text(String),
    List(Vec<Literal>),
    Map(Entries),
}

/// In the order of the file.
pub(crate) struct Entries(pub(crate) Vec<(String, Literal)>);

impl<'py> IntoPyObject<'py> for Entries {
    type Target = pyo3::types::PyDict;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        pyo3::types::IntoPyDict::into_py_dict(self.0, py)
    }
}

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LiteralVisitor)
    }
}

struct LiteralVisitor;

impl<'de> Visitor<'de> for LiteralVisitor {
    type Value = Literal;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a flag, a text, a list or a map")
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Literal, E> {
        Ok(Literal::Flag(flag))
    }

    fn visit_f64<E>(self, real: f64) -> Result<Literal, E> {
        Ok(Literal::Real(real))
    }

    fn visit_str<E>(self, text: &str) -> Result<Literal, E> {
        Ok(Literal::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Literal, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Literal::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Literal, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry::<Key, _>().transpose());
        entries
            .map(|entry| entry.map(|(Key::Name(key), value)| (key, value)))
            .collect::<Result<_, _>>()
            .map(Entries)
            .map(Literal::Map)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, named: A) -> Result<Literal, A::Error> {
        let (name, rest) = named.variant::<String>()?;
        match name.as_str() {
            "Int" => rest.newtype_variant().map(Literal::Integer),
            "Some" => rest.newtype_variant(),
            "None" => rest.unit_variant().map(|()| Literal::Nothing(None)),
            _ => rest.unit_variant().map(|()| Literal::Text(name)),
        }
    }
}

/// A field's name, or a map's key in quotes.
#[derive(Deserialize)]
#[serde(field_identifier)]
enum Key {
    Name(String),
}
