//! A sketch as a scene writes it.

use std::collections::BTreeMap;

use serde::Deserialize;
use spam_core::Value;

use crate::picture::Colour;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    #[serde(default)]
    pub(super) title: String,
    pub(super) view: [Vec<f64>; 2],
    pub(super) eye: Option<[f64; 3]>,
    #[serde(default)]
    pub(super) inputs: BTreeMap<String, Value>,
    pub(super) shapes: Vec<WrittenShape>,
}

/// Each `Value` is a formula if it is text, and a constant otherwise.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum WrittenShape {
    Points {
        points: Vec<Value>,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Line {
        points: Vec<Value>,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Polygon {
        points: Vec<Value>,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Arrow {
        from: Value,
        to: Value,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Disc {
        at: Value,
        radius: Value,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Ring {
        at: Value,
        radius: Value,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Box {
        at: Value,
        size: Value,
        turn: Option<Value>,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Label {
        at: Value,
        text: Option<String>,
        value: Option<Value>,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Trail {
        at: Value,
        seconds: f64,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Figure {
        at: Value,
        radius: f64,
        bones: Vec<WrittenBone>,
        colour: Option<Colour>,
        when: Option<Value>,
    },
    Handle {
        moves: Option<String>,
        at: Option<Value>,
        #[serde(default)]
        sets: BTreeMap<String, Value>,
        colour: Option<Colour>,
        when: Option<Value>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenBone {
    pub(super) name: Option<String>,
    pub(super) on: Option<String>,
    pub(super) turn: Option<Value>,
    pub(super) reach: Value,
    pub(super) radius: Option<f64>,
    pub(super) colour: Option<Colour>,
}
