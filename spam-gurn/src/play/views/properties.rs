//! All the settings of the selected part, as a tree of fields.

use std::collections::BTreeSet;

use serde::Serialize;
use spam_core::sorting::CollectOrdered;
use spam_core::{Formula, Simulation};

use super::setting::{Setting, known_fields};
use crate::Registry;
use crate::play::draft::Draft;
use crate::scene::edit::{dotted, is_map, split_body};
use crate::syntax::{Bracket, Item, Path, PathSegment, steps};

/// No more rows are shown, no more entries of one group, and no more actuators offered for completion.
const MOST_ROWS: usize = 400;
const MOST_ENTRIES: usize = 100;
const MOST_ACTUATORS: usize = 2000;

/// A group with no keys and at most this many characters is edited as one text.
const SHORT: usize = 60;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Part"))]
pub(in crate::play) struct Properties<'a> {
    path: &'a [PathSegment],
    name: String,
    kind: &'a str,
    /// What else an edit here changes.
    note: Option<String>,
    rows: Vec<Row>,
    /// The faults that belong to no single field.
    faults: Vec<String>,
    /// For completion: what its formulas can use, the scene's actuators, and the resolvers.
    words: BTreeSet<&'a str>,
    functions: Vec<&'static str>,
    actuators: Vec<String>,
    resolvers: Vec<&'a String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "SettingRow"))]
struct Row {
    depth: usize,
    #[serde(flatten)]
    setting: Setting,
    /// For a group, whose entries follow.
    group: Option<Group>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "SettingGroup"))]
struct Group {
    kind: String,
    /// Whether its entries have names, and what a new one starts as. With none, it takes no new ones.
    has_names: bool,
    first_value: Option<String>,
    /// How many are not shown.
    more: usize,
}

struct Tree<'a> {
    draft: &'a Draft,
    root: &'a Item,
    registry: &'a Registry,
    rows: Vec<Row>,
    /// The items that are edited as one text.
    leaves: Vec<&'a Item>,
}

impl<'a> Properties<'a> {
    /// A steward need not be in the file yet.
    pub(super) fn of(
        draft: &'a Draft,
        registry: &'a Registry,
        simulation: &Simulation,
        path: &'a [PathSegment],
    ) -> Option<Self> {
        let root = draft.root()?;
        let item = root.at(path);
        if item.is_none() && !matches!(path, [section, _] if section.key() == "stewards") {
            return None;
        }
        let mut tree = Tree { draft, root, registry, rows: Vec::new(), leaves: Vec::new() };
        tree.add_entries(path, 0);
        let entry = path
            .split_last()
            .and_then(|(last, outer)| root.at(outer).and_then(|it| it.entries().get(it.position(last)?)));
        let faults = entry.into_iter().flat_map(|entry| draft.faults_in(entry.span()));
        let faults = faults.filter(|fault| tree.leaves.iter().all(|leaf| !leaf.span.contains(fault.span())));
        let maps =
            item.into_iter().flat_map(Item::entries).filter(|it| it.name().is_some_and(is_map) && !path.is_empty());
        let names =
            maps.flat_map(|map| map.value.entries()).chain(root.section("params")).filter_map(|entry| entry.name());
        let actuators =
            simulation.actuators().take(MOST_ACTUATORS).filter_map(|it| Some(simulation.describe(it).ok()?.0.into()));
        Some(Self {
            path,
            name: dotted(root, path),
            kind: item.and_then(Item::name).unwrap_or_default(),
            note: note(root, path),
            faults: faults.take(8).map(|fault| fault.one_line()).collect(),
            rows: tree.rows,
            words: names.chain(["t", "dt", "pi", "tau"]).collect_ordered(),
            functions: Formula::functions().collect(),
            actuators: actuators.collect_ordered(),
            resolvers: registry.resolvers.keys().collect(),
        })
    }
}

impl<'a> Tree<'a> {
    /// Adds the entries that are written, and then the ones that could be.
    fn add_entries(&mut self, path: &[PathSegment], depth: usize) {
        let (known, item) = (known_fields(self.root, self.registry, path), self.root.at(path));
        let help = |step: &PathSegment| known.iter().find(|it| it.0 == step.key()).map(|it| it.1);
        let written =
            item.into_iter().flat_map(Item::entries).enumerate().map(|(index, entry)| PathSegment::of(index, entry));
        let left_out =
            known.iter().filter(|it| item.is_none_or(|item| item.field(it.0).is_none())).map(|it| it.0.into());
        for step in written.filter(|step| !path.is_empty() || help(step).is_some()).take(MOST_ENTRIES).chain(left_out) {
            if self.rows.len() < MOST_ROWS {
                self.add(steps![path; step.clone()], help(&step).unwrap_or_default(), depth);
            }
        }
    }

    fn add(&mut self, path: Path, help: &str, depth: usize) {
        let (item, field) = (self.root.at(&path), path.last().map(PathSegment::key).unwrap_or_default());
        let is_group = item.map_or(is_map(field) || path == steps!["record"], |item| {
            let source = self.draft.source(item);
            let is_long = source.len() > SHORT || source.contains(['\n', ':', '{']) || source.contains("/*");
            item.bracket().is_some() && (is_long || matches!(field, "keys" | "record" | "shapes"))
        });
        let mut setting = Setting::of(self.draft, self.root, path.clone(), help);
        if !is_group {
            self.leaves.extend(item);
            return self.rows.push(Row { depth, setting, group: None });
        }
        setting.clear();
        let (bracket, entries) = (item.and_then(Item::bracket), item.map(Item::entries).unwrap_or_default());
        let group = Group {
            kind: item.and_then(Item::name).unwrap_or_default().into(),
            has_names: bracket.map_or(field != "record", |it| it == Bracket::Curly),
            first_value: (bracket != Some(Bracket::Round)).then(|| self.first_value(&path)),
            more: entries.len().saturating_sub(MOST_ENTRIES),
        };
        self.rows.push(Row { depth, setting, group: Some(group) });
        self.add_entries(&path, depth + 1);
    }

    /// What suits the built-in kinds, or else a copy of the last entry.
    fn first_value(&self, path: &[PathSegment]) -> String {
        let kind = self.root.at(&path[..path.len() - 1]).and_then(Item::name);
        let last = self.root.at(path).and_then(|it| it.entries().last()).map(|entry| self.draft.source(&entry.value));
        match (path[path.len() - 1].key(), kind) {
            ("states", Some("Discrete")) => r#"(start: 0, next: "0")"#,
            ("states", _) => r#"(start: 0, rate: "0")"#,
            ("outputs" | "set", _) if last.is_none_or(|last| !last.contains('=')) => r#""0""#,
            ("events", _) => r#"(when: "false", set: {})"#,
            ("on", _) => "(set: {})",
            ("units", _) => r#""1""#,
            ("ranges", _) => "(0, 1)",
            ("nominals", _) => "1",
            ("params" | "inputs", Some("Ode" | "Discrete" | "Scene")) => "0",
            ("record", _) => r#""*""#,
            _ => last.unwrap_or("0"),
        }
        .into()
    }
}

fn note(root: &Item, path: &[PathSegment]) -> Option<String> {
    let has_star = |end| root.at(&steps![path; end]).and_then(Item::text).is_some_and(|name| name.contains('*'));
    match split_body(path) {
        ([_, kind], _) => Some(format!("This is in the sub-graph {kind}. A change holds for every use of that.")),
        _ => {
            (has_star("from") || has_star("to")).then(|| "A change holds for every link that the * stands for.".into())
        }
    }
}
