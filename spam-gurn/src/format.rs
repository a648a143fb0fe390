//! The scene format. Its structures are its own, so that the core's can change without changing it.
//!
//! Words such as `Course` and `Reset` are the core's variants, whose names are fixed like all that is public.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use spam_core::{Deliver, Loops, Period, Read, Time, Unwritten, Value, Visible};

use crate::report::Diagnostic;
use crate::syntax::{Decoder, Item};

/// The newest format that this version reads: of scenes, files of sub-graphs and input logs.
pub(crate) const VERSION: u32 = 1;

pub(crate) const FIELDS: [&str; 10] =
    ["format", "use", "subgraphs", "clock", "agents", "links", "nodes", "stewards", "loops", "record"];

/// Fields that a part may be called too. To `--set`, the name then means the part.
pub(crate) const FURTHER_FIELDS: [&str; 3] = ["params", "seed", "layout"];

/// The error for a file that does not start with this `name`.
pub(crate) fn wrong_root_name(root: &Item, name: &str) -> Diagnostic {
    Diagnostic::error(format_args!("expected `{name}(…)`, found {}", root.describe())).at(root.head())
}

/// Refuses a file of a format that this version does not know. Any other error in the field is found with the rest.
pub(crate) fn check_version(decoder: Decoder<'_>, root: &Item, noun: &str, newest: u32) -> Result<(), Diagnostic> {
    let Some((item, format)) = root.field("format").and_then(|it| Some((it, decoder.decode::<u32>(it).value?))) else {
        return Ok(());
    };
    let cause = match format {
        0 => "formats count from 1".into(),
        _ if format <= newest => return Ok(()),
        _ => format!(
            "the {noun} is from a newer version: it has format {format}, and this version reads format {newest}"
        ),
    };
    Err(Diagnostic::error(cause).at(item.span))
}

/// Only the shape of the top level. Each part is read on its own, so that one error hides no other.
#[derive(Deserialize)]
#[expect(dead_code, reason = "it is read only to find missing, repeated and unknown fields")]
pub(crate) struct Top {
    format: Option<u32>,
    r#use: Option<Vec<String>>,
    subgraphs: Option<BTreeMap<String, IgnoredAny>>,
    params: Option<IgnoredAny>,
    seed: Option<IgnoredAny>,
    clock: IgnoredAny,
    agents: IgnoredAny,
    links: Option<IgnoredAny>,
    nodes: Option<IgnoredAny>,
    stewards: Option<IgnoredAny>,
    loops: Option<IgnoredAny>,
    record: Option<IgnoredAny>,
    layout: Option<BTreeMap<String, [f64; 2]>>,
}

/// A file that holds only sub-graphs.
#[derive(Deserialize)]
#[expect(dead_code, reason = "it is read only to check its shape")]
pub(crate) struct Library {
    format: Option<u32>,
    r#use: Option<Vec<String>>,
    subgraphs: BTreeMap<String, IgnoredAny>,
}

/// A user's own sub-graph. Its parts are read anew for each use.
#[derive(Deserialize)]
#[expect(dead_code, reason = "it is read only to check its shape")]
pub(crate) struct Template {
    params: Option<BTreeMap<String, IgnoredAny>>,
    agents: Option<IgnoredAny>,
    links: Option<IgnoredAny>,
    nodes: Option<IgnoredAny>,
    stewards: Option<IgnoredAny>,
    output: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(crate) struct Clock {
    pub(crate) step: Period,
    pub(crate) start: Option<Time>,
    pub(crate) stop: Option<Time>,
    pub(crate) stop_when: Option<String>,
    pub(crate) record_every: Option<Period>,
}

#[derive(Deserialize)]
pub(crate) struct Link {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) name: Option<String>,
    pub(crate) delay: Option<Time>,
    pub(crate) every: Option<Period>,
    pub(crate) convert: Option<bool>,
    pub(crate) map: Option<String>,
    pub(crate) mask: Option<Vec<String>>,
    pub(crate) joint: Option<String>,
    pub(crate) during: Option<(Time, Time)>,
    pub(crate) weight: Option<f64>,
    pub(crate) priority: Option<f64>,
}

#[derive(Deserialize)]
pub(crate) enum Node {
    Starter,
    Splitter {
        input: String,
        step: Option<Period>,
        length: Option<String>,
        #[serde(default)]
        on_change: bool,
    },
    Gate {
        input: String,
        during: Option<(Time, Time)>,
        last_of: Option<String>,
        r#while: Option<String>,
    },
    Since {
        input: String,
    },
    Recall {
        actuator: String,
        delay: Option<Time>,
        every: Option<Period>,
    },
    Source {
        input: String,
        actuator: String,
        read: Option<Read>,
    },
    Constant {
        input: String,
        value: Value,
    },
    Formula {
        inputs: InOrder,
        formula: String,
    },
    Or {
        inputs: Vec<String>,
    },
    Sink {
        input: String,
        actuator: String,
        weight: Option<f64>,
        priority: Option<f64>,
    },
}

pub(crate) const NODES: [&str; 10] =
    ["Starter", "Splitter", "Gate", "Since", "Recall", "Source", "Constant", "Formula", "Or", "Sink"];

/// The fields that every node of a user's own transformer has.
#[derive(Deserialize)]
pub(crate) struct Transform {
    pub(crate) inputs: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct Steward {
    // These two are names from the registry.
    #[serde(rename = "resolve")]
    _resolve: Option<IgnoredAny>,
    #[serde(rename = "forecast")]
    _forecast: Option<IgnoredAny>,
    pub(crate) deliver: Option<Deliver>,
    pub(crate) visible: Option<Visible>,
    pub(crate) unwritten: Option<Unwritten>,
    pub(crate) loops: Option<Loops>,
}

/// A map from names to names, in the order of the file.
pub(crate) struct InOrder(pub(crate) Vec<(String, String)>);

impl<'de> Deserialize<'de> for InOrder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for InOrder {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map from variables to nodes")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        if self.0.is_empty() {
            Err(de::Error::custom("a formula needs an input to give it its intervals"))
        } else {
            Ok(self)
        }
    }
}
