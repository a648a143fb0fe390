//! The scene format. Its types are its own, so that the core's can change without changing it.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use spam_core::{Deliver, Period, Read, Time, Unwritten, Value, Visible};

/// The newest format that this version reads.
pub(crate) const VERSION: u32 = 1;

pub(crate) const FIELDS: [&str; 10] =
    ["format", "use", "subgraphs", "clock", "agents", "links", "nodes", "stewards", "loops", "record"];

/// Only the shape of the top level. Each part is read on its own, so that one mistake hides no other.
#[derive(Deserialize)]
#[expect(dead_code, reason = "it is read only to find missing, repeated and unknown fields")]
pub(super) struct Top {
    format: Option<IgnoredAny>,
    r#use: Option<Vec<String>>,
    subgraphs: Option<BTreeMap<String, IgnoredAny>>,
    clock: IgnoredAny,
    agents: IgnoredAny,
    links: Option<IgnoredAny>,
    nodes: Option<IgnoredAny>,
    stewards: Option<IgnoredAny>,
    loops: Option<IgnoredAny>,
    record: Option<IgnoredAny>,
}

/// A file that holds only sub-graphs.
#[derive(Deserialize)]
#[expect(dead_code, reason = "it is read only to check its shape")]
pub(super) struct Library {
    format: Option<u32>,
    r#use: Option<Vec<String>>,
    subgraphs: BTreeMap<String, IgnoredAny>,
}

/// A user's own sub-graph. Its parts are read anew for each use.
#[derive(Deserialize)]
#[expect(dead_code, reason = "it is read only to check its shape")]
pub(super) struct Template {
    params: Option<BTreeMap<String, IgnoredAny>>,
    agents: Option<IgnoredAny>,
    links: Option<IgnoredAny>,
    nodes: Option<IgnoredAny>,
    stewards: Option<IgnoredAny>,
    output: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Clock {
    pub(super) step: Period,
    pub(super) start: Option<Time>,
    pub(super) stop: Option<Time>,
    pub(super) stop_when: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Link {
    pub(super) from: String,
    pub(super) to: String,
    pub(super) name: Option<String>,
    pub(super) delay: Option<Time>,
    pub(super) every: Option<Period>,
    pub(super) convert: Option<bool>,
    pub(super) map: Option<String>,
    pub(super) during: Option<(Time, Time)>,
    pub(super) weight: Option<f64>,
    pub(super) priority: Option<f64>,
}

#[derive(Deserialize)]
pub(super) enum Node {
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

pub(super) const NODES: [&str; 10] =
    ["Starter", "Splitter", "Gate", "Since", "Recall", "Source", "Constant", "Formula", "Or", "Sink"];

/// A node that a user has registered.
#[derive(Deserialize)]
pub(super) struct Transform {
    pub(super) inputs: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Steward {
    // These two are names from the registry.
    #[serde(rename = "resolve")]
    _resolve: Option<IgnoredAny>,
    #[serde(rename = "forecast")]
    _forecast: Option<IgnoredAny>,
    pub(super) deliver: Option<Deliver>,
    pub(super) visible: Option<Visible>,
    pub(super) unwritten: Option<Unwritten>,
}

/// A map from names to names, in the order of the file.
pub(super) struct InOrder(pub(super) Vec<(String, String)>);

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
