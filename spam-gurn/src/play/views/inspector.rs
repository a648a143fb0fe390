//! The rows of the inspector that are in view.

use std::collections::HashMap;

use serde::Serialize;
use spam_core::{Editor, Handle, Role, Simulation, Type};

use super::Shown;
use super::setting::{Setting, known_fields, parameters};
use crate::play::catalogue::{Catalogue, Group, Query};
use crate::play::json;
use crate::play::record::RecordedData;
use crate::play::request::{Rows, Watch};
use crate::scene::edit::{dotted, source_of};
use crate::syntax::{Item, Path, steps};

/// The whole list, and what it was made for.
#[derive(Default)]
pub(super) struct Listing(Option<(Selection, Vec<Entry>)>);

/// The query, the folded agents, the selected part, and the draft.
type Selection = (String, Vec<String>, Option<Path>, u64);

enum Entry {
    Group {
        name: String,
        kind: String,
    },
    Steward(usize),
    /// With its help.
    Parameter(Path, String),
}

/// An agent, or anything else that has actuators or parameters.
struct Section<'a> {
    name: String,
    kind: &'a str,
    stewards: &'a [usize],
    /// Where it is written, if its parameters are listed with it.
    part: Option<(Path, &'a Item)>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "InspectorPage"))]
pub(in crate::play) struct Page<'a> {
    first: usize,
    total: usize,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "InspectorRow"))]
#[serde(untagged)]
enum Row<'a> {
    Group { group: &'a str, kind: &'a str, source: Option<Path> },
    Field(Field<'a>),
    Parameter(Setting),
}

/// What an editor needs to know of an actuator.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::play) struct Field<'a> {
    name: &'a str,
    /// What a screen reader calls its editor. That is its name, unless a parameter has that.
    label: String,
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
#[cfg_attr(test, derive(ts_rs::TS))]
pub(in crate::play) struct Reading {
    /// None where it is not known.
    #[cfg_attr(test, ts(type = "Value | null"))]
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
        shown: Shown<'_>,
        put: &mut dyn FnMut(Page<'_>, Vec<Reading>),
    ) {
        let key = (watch.query.clone(), watch.folded.clone(), watch.selected.clone(), shown.playback.draft);
        self.0.take_if(|(made_for, _)| *made_for != key);
        let (_, entries) = self.0.get_or_insert_with(|| (key, list(simulation, catalogue, watch, shown)));
        let (in_view, root) = (rows.of(entries), shown.draft.root());
        let reading = |entry: &Entry| match *entry {
            Entry::Steward(index) => Reading::of(simulation, catalogue.handles[index]),
            _ => Reading::default(),
        };
        let readings: Vec<_> = in_view.iter().map(reading).collect();
        let listed = in_view.iter().map(|entry| match entry {
            Entry::Group { name, kind } => {
                Some(Row::Group { group: name, kind, source: root.and_then(|it| source(it, name)) })
            }
            &Entry::Steward(index) => {
                Some(Row::Field(Field::of(simulation, catalogue.handles[index])?.apart_from(root)))
            }
            Entry::Parameter(path, help) => Some(Row::Parameter(Setting::of(shown.draft, root?, path.clone(), help))),
        });
        let (listed, readings) = listed.zip(readings).filter_map(|(row, reading)| Some((row?, reading))).unzip();
        put(Page { first: rows.first, total: entries.len(), rows: listed }, readings);
    }
}

/// The heading of the scene's own parameters. No part can have such a name.
const SCENE: &str = "The scene";

fn source(root: &Item, name: &str) -> Option<Path> {
    let link = || root.section("links").iter().position(|it| it.value.field("name").and_then(Item::text) == Some(name));
    let in_template = || name.split_once(": ").map(|(kind, agent)| steps!["subgraphs", kind, "agents", agent]);
    (name == SCENE)
        .then(Path::new)
        .or_else(|| source_of(root, name))
        .or_else(|| Some(steps!["links", link()?]))
        .or_else(in_template)
}

/// The sections of the run, and then the ones that only the text has. The scene's own comes first if it has parameters.
fn sections<'a>(catalogue: &'a Catalogue, root: Option<&'a Item>) -> Vec<Section<'a>> {
    let written = |path: Path| {
        root.and_then(|it| it.at(&path))
            .into_iter()
            .flat_map(Item::entries)
            .filter_map(move |entry| Some((entry.name()?, (steps![path; entry.name()?], &entry.value))))
    };
    let own = || written(steps!["agents"]).chain(written(steps!["nodes"]));
    let mut parts: HashMap<_, _> = own().collect();
    let of_run = |group: &'a Group| {
        let part = parts.remove(&*group.name);
        let kind = part.as_ref().and_then(|(_, item)| item.name()).unwrap_or(group.kind);
        Section { name: group.name.clone(), kind, stewards: &group.stewards, part }
    };
    let mut all: Vec<_> = catalogue.groups.iter().map(of_run).collect();
    let others = own().filter(|(name, _)| parts.contains_key(name)).map(|(name, part)| (name.to_string(), part));
    let templates = written(steps!["subgraphs"])
        .flat_map(|(kind, (path, _))| written(steps![path; "agents"]).map(move |it| (kind, it)));
    for (name, part) in others.chain(templates.map(|(kind, (agent, part))| (format!("{kind}: {agent}"), part))) {
        if !name.contains(": ") || !parameters(part.1, &part.0).is_empty() {
            all.push(Section { name, kind: part.1.name().unwrap_or_default(), stewards: &[], part: Some(part) });
        }
    }
    if let Some(root) = root {
        let scene = Section { name: SCENE.into(), kind: "", stewards: &[], part: Some((Path::new(), root)) };
        all.insert(if root.section("params").is_empty() { all.len() } else { 0 }, scene);
    }
    all
}

/// A search looks into folded agents too, and finds the fields that are left at their defaults. The selected part has its own panel.
fn list(
    simulation: &Simulation,
    catalogue: &Catalogue,
    watch: &Watch,
    Shown { draft, registry, .. }: Shown<'_>,
) -> Vec<Entry> {
    let (query, is_search, mut entries) = (Query::new(&watch.query), !watch.query.trim().is_empty(), Vec::new());
    for Section { name, kind, stewards, part } in sections(catalogue, draft.root()) {
        let matches = |&&steward: &&usize| {
            let described = simulation.describe(catalogue.handles[steward]);
            described.is_ok_and(|(name, it)| query.matches(&[name, kind, it.unit().unwrap_or_default()]))
        };
        let mut found: Vec<_> = stewards.iter().filter(matches).map(|&steward| Entry::Steward(steward)).collect();
        if let (Some((path, item)), Some(root)) =
            (part.filter(|it| watch.selected.as_ref() != Some(&it.0)), draft.root())
        {
            let clock =
                root.field("clock").filter(|_| path.is_empty()).map(|clock| parameters(clock, &steps!["clock"]));
            let own = parameters(item, &path)
                .into_iter()
                .filter(|it| *it != steps!["format"])
                .chain(clock.unwrap_or_default());
            found.extend(
                own.filter(|it| !is_search || query.matches(&[&dotted(root, it), kind]))
                    .map(|it| Entry::Parameter(it, String::new())),
            );
            let known = if is_search && !query.matches(&[&name, kind]) {
                known_fields(root, registry, &path)
            } else {
                Vec::new()
            };
            let left_out = known
                .into_iter()
                .filter(|(field, _)| item.field(field).is_none() && query.matches(&[&format!("{name}.{field}")]));
            found.extend(left_out.map(|(field, help)| Entry::Parameter(steps![path; field], help.into())));
        }
        if !found.is_empty() || query.matches(&[&name, kind]) {
            let is_open = is_search || !watch.folded.contains(&name);
            entries.push(Entry::Group { name, kind: kind.into() });
            entries.extend(found.into_iter().filter(|_| is_open));
        }
    }
    entries
}

impl<'a> Field<'a> {
    fn apart_from(self, root: Option<&Item>) -> Self {
        let twin = self.name.split_once('.').and_then(|(agent, own)| root?.at(&steps!["agents", agent, own]));
        Self { label: twin.map_or(self.label, |_| format!("Override {}", self.name)), ..self }
    }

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
            label: name.into(),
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
        Self { value: value.map(|value| json::from_value(&value, actuator.is_unsigned())), overridden, choice }
    }
}
