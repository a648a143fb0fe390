//! One frame for a page, in sections.

use std::collections::HashMap;

use serde::Serialize;
use spam_agents::picture::Shape;

use super::curve::KeyCurve;
use super::graph::Graph;
use super::inspector::{Field, Page, Reading};
use super::plots::Plots;
use super::properties::Properties;
use super::status::Status;
use super::text::Text;
use super::timeline::Timeline;
use super::why::Why;
use crate::play::authoring::Addable;
use crate::play::displays::Drawing;

/// A part of a frame that is sent, or left out, as a whole.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(in crate::play) enum Section<'a> {
    Status(Status<'a>),
    /// For each button.
    Lit(Vec<bool>),
    /// The actuators that the agents' controls show, each with its label.
    Pinned(Vec<(Field<'a>, &'a str)>),
    PinnedValues(Vec<Reading>),
    Drawings(Vec<Drawing>),
    /// What each operated agent draws over the viewport.
    Feedback(Vec<Vec<Shape>>),
    /// The inspector's rows that are in view.
    Rows(Page<'a>),
    /// One for each of those rows.
    Values(Vec<Reading>),
    Why(Option<Why<'a>>),
    Graph(Graph<'a>),
    Plots(Plots<'a>),
    Timeline(Timeline<'a>),
    Curve(Option<KeyCurve<'a>>),
    Properties(Option<Properties<'a>>),
    Text(Text<'a>),
    Palette(Vec<Addable>),
}

/// The JSON of each section that a page has, by the section's name.
pub(in crate::play) type Sent = HashMap<String, String>;

/// A JSON object of the sections that differ from what a page has.
pub(in crate::play) struct Frame<'a> {
    members: Vec<String>,
    sent: &'a mut Sent,
}

impl<'a> Frame<'a> {
    pub(in crate::play) fn new(sent: &'a mut Sent) -> Self {
        Self { members: Vec::new(), sent }
    }

    /// None if nothing differs.
    pub(in crate::play) fn finish(self) -> Option<String> {
        (!self.members.is_empty()).then(|| format!("{{\"frame\":{{{}}}}}", self.members.join(",")))
    }

    pub(super) fn put(&mut self, section: Section<'_>) {
        let object = serde_json::to_string(&section).expect("every section has a form in JSON");
        let member = &object[1..object.len() - 1];
        let (name, json) = member.split_once(':').expect("a variant is an object with one member");
        if self.sent.get(name).is_none_or(|sent| sent != json) {
            self.members.push(member.into());
            self.sent.insert(name.into(), json.into());
        }
    }
}
