//! The rows of the inspector that are in view.

use serde::Serialize;
use spam_core::{Editor, Handle, Role, Simulation, Type};

use crate::play::catalogue::{Catalogue, Query};
use crate::play::json;
use crate::play::record::RecordedData;
use crate::play::request::{Rows, Watch};
use crate::play::views::Frame;

/// The whole list, and what it was made for.
#[derive(Default)]
pub(super) struct Listing(Option<(Selection, Vec<Entry>)>);

/// The query, and the folded agents.
type Selection = (String, Vec<String>);

#[derive(Clone, Copy)]
enum Entry {
    Group(usize),
    Steward(usize),
}

#[derive(Serialize)]
struct Page<'a> {
    first: usize,
    total: usize,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Row<'a> {
    Group { group: &'a str, kind: &'a str, size: usize },
    Field(Option<Field<'a>>),
}

/// What an editor needs to know of an actuator.
#[derive(Serialize)]
pub(super) struct Field<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    ty: &'static str,
    length: usize,
    role: &'static str,
    events: bool,
    unit: Option<&'a str>,
    about: Option<&'a str>,
    range: Option<[f64; 2]>,
    /// `choice`, `dial`, `pad`, or after `own:` a user's module.
    editor: Option<String>,
    choices: Vec<&'a str>,
    editable: bool,
    plottable: bool,
}

#[derive(Default, Serialize)]
pub(super) struct Reading {
    /// None where it is not known.
    value: Option<serde_json::Value>,
    overridden: bool,
    choice: Option<usize>,
}

impl Listing {
    pub(super) fn put(
        &mut self,
        simulation: &mut Simulation,
        catalogue: &Catalogue,
        watch: &Watch,
        rows: Rows,
        frame: &mut Frame<'_>,
    ) {
        let key = (watch.query.clone(), watch.folded.clone());
        self.0.take_if(|(made_for, _)| *made_for != key);
        let (_, entries) = self.0.get_or_insert_with(|| (key, list(simulation, catalogue, watch)));
        let row = |&entry: &Entry| match entry {
            Entry::Group(index) => {
                let group = &catalogue.groups[index];
                Row::Group { group: &group.name, kind: group.kind, size: group.stewards.len() }
            }
            Entry::Steward(index) => Row::Field(Field::of(simulation, catalogue.handles[index])),
        };
        let in_view = rows.of(entries);
        frame.put("rows", &Page { first: rows.first, total: entries.len(), rows: in_view.iter().map(row).collect() });
        let reading = |&entry: &Entry| match entry {
            Entry::Group(_) => Reading::default(),
            Entry::Steward(index) => Reading::of(simulation, catalogue.handles[index]),
        };
        frame.put("values", &in_view.iter().map(reading).collect::<Vec<_>>());
    }
}

/// A search looks into folded agents too.
fn list(simulation: &Simulation, catalogue: &Catalogue, Watch { query: text, folded, .. }: &Watch) -> Vec<Entry> {
    let (query, mut entries) = (Query::new(text), Vec::new());
    for (index, group) in catalogue.groups.iter().enumerate() {
        let matches = |&&steward: &&usize| {
            let described = simulation.describe(catalogue.handles[steward]);
            described.is_ok_and(|(name, it)| query.matches(&[name, group.kind, it.unit().unwrap_or_default()]))
        };
        let mut found = group.stewards.iter().filter(matches).map(|&steward| Entry::Steward(steward)).peekable();
        if found.peek().is_some() || query.matches(&[&group.name, group.kind]) {
            entries.push(Entry::Group(index));
            entries.extend(found.take_while(|_| !text.trim().is_empty() || !folded.contains(&group.name)));
        }
    }
    entries
}

impl<'a> Field<'a> {
    pub(super) fn of(simulation: &'a Simulation, handle: Handle) -> Option<Self> {
        let (name, actuator) = simulation.describe(handle).ok()?;
        let (ty, length) = match *actuator.ty() {
            Type::Real => ("real", 1),
            Type::Integer => ("integer", 1),
            Type::Flag => ("flag", 1),
            Type::Text => ("text", 1),
            Type::Vector(length) => ("vector", length),
            Type::Rotation => ("rotation", 4),
            _ => ("custom", 1),
        };
        let (editor, choices) = match actuator.editor() {
            Some(Editor::Choice(choices)) => (Some("choice".into()), choices.iter().map(|it| it.0.as_str()).collect()),
            Some(Editor::Dial) => (Some("dial".into()), Vec::new()),
            Some(Editor::Pad) => (Some("pad".into()), Vec::new()),
            Some(Editor::Custom(module)) => (Some(format!("own:{module}")), Vec::new()),
            _ => (None, Vec::new()),
        };
        let (events, role) = (actuator.carries_events(), actuator.role());
        Some(Self {
            name,
            ty,
            length,
            role: match role {
                Role::Input => "input",
                Role::Output => "output",
                _ => "state",
            },
            events,
            unit: actuator.unit(),
            about: actuator.about(),
            range: actuator.range().map(|it| [*it.start(), *it.end()]).filter(|[low, high]| (high - low).is_normal()),
            editable: !(events && role == Role::Output)
                && (!choices.is_empty() || (ty != "custom" && length <= json::LONGEST_VECTOR)),
            plottable: events || RecordedData::can_hold(actuator.ty()),
            editor,
            choices,
        })
    }
}

impl Reading {
    pub(super) fn of(simulation: &mut Simulation, handle: Handle) -> Self {
        let (value, overridden) = (simulation.peek(handle), simulation.is_overridden(handle));
        let Ok((_, actuator)) = simulation.describe(handle) else { return Self::default() };
        let choices = if let Some(Editor::Choice(choices)) = actuator.editor() { &choices[..] } else { &[] };
        let choice =
            choices.iter().position(|(_, choice)| Some(choice) == value.as_ref() && !actuator.carries_events());
        Self { value: value.map(|value| json::of(&value, actuator.is_unsigned())), overridden, choice }
    }
}
