//! One field of a scene's text, as the page edits it.

use serde::Serialize;

use crate::Registry;
use crate::format;
use crate::play::draft::Draft;
use crate::scene::edit::{PLAIN_TEXTS, dotted, split_body};
use crate::syntax::{Bracket, Item, Path, PathSegment, Shape, fields_of, steps};

/// Of a list with no more numbers, each is a parameter.
const SHORT_LIST: usize = 8;

const SCENE: [(&str, &str); 5] = [
    ("clock", ""),
    ("params", "values that all agents share"),
    ("record", "the actuators that become columns (all outputs)"),
    ("seed", "a whole number that chooses all noise (0)"),
    ("loops", "a policy for loops (each is solved)"),
];

const HELP: [(&str, &str); 15] = [
    ("start", "(0)"),
    ("stop", "(never)"),
    ("stop_when", "a formula of actuators"),
    ("record_every", "(each cycle)"),
    ("name", "offers NAME.weight and NAME.priority"),
    ("delay", "like 0.1 or 10 ms (0)"),
    ("every", "samples on this grid, and holds"),
    ("convert", "between units (true)"),
    ("map", "a formula of x and t"),
    ("mask", r#"joints of a pose, like ["Spine"]"#),
    ("joint", "the one joint that it writes"),
    ("during", "like (1, 2) (always)"),
    ("weight", "for Sum and Blend (1)"),
    ("priority", "for Priority (0)"),
    ("resolve", "for writers that overlap"),
];

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Setting {
    path: Path,
    /// As `--set` takes it.
    pub(super) name: String,
    /// As it is written, but with no quotes around a text. Empty if it is left out.
    text: String,
    is_number: bool,
    help: String,
    fault: Option<String>,
}

impl Setting {
    pub(super) fn of(draft: &Draft, root: &Item, path: Path, help: &str) -> Self {
        let item = root.at(&path);
        let text = item.map(|item| if let Shape::Text(text) = &item.shape { text } else { draft.source(item) });
        let entry = path
            .split_last()
            .and_then(|(last, outer)| root.at(outer).and_then(|it| it.entries().get(it.position(last)?)));
        Self {
            name: dotted(root, &path),
            text: text.unwrap_or_default().into(),
            is_number: item.is_some_and(|item| matches!(item.shape, Shape::Number(_))),
            help: help.into(),
            fault: entry.and_then(|entry| draft.faults_in(entry.span()).next()).map(|fault| fault.one_line()),
            path,
        }
    }

    /// For a group, whose entries show its text and its faults.
    pub(super) fn clear(&mut self) {
        (self.text, self.fault) = (String::new(), None);
    }
}

/// The fields that the item at this path can have, as far as that is known, each with its help.
pub(super) fn known_fields<'a>(
    root: &'a Item,
    registry: &'a Registry,
    path: &[PathSegment],
) -> Vec<(&'a str, &'a str)> {
    let with_help = |fields: &'static [&'static str]| {
        fields.iter().map(|&field| (field, HELP.iter().find(|it| it.0 == field).map_or("", |it| it.1))).collect()
    };
    let keys: Vec<_> = split_body(path).1.iter().map(PathSegment::key).collect();
    match keys[..] {
        [] => SCENE.into(),
        ["clock"] => with_help(fields_of::<format::Clock>()),
        ["links", _] => with_help(fields_of::<format::Link>()),
        ["stewards", _] => with_help(fields_of::<format::Steward>()),
        ["agents" | "nodes", _] => {
            let kind = root.at(path).and_then(Item::name).unwrap_or_default();
            match (root.at(&steps!["subgraphs", kind]), registry.kinds.get(kind)) {
                (Some(template), _) => {
                    template.section("params").iter().filter_map(|it| Some((it.name()?, ""))).collect()
                }
                (None, Some(kind)) => kind.parameters.iter().map(|(field, help)| (*field, help.as_str())).collect(),
                (None, None) => Vec::new(),
            }
        }
        _ => Vec::new(),
    }
}

/// The numbers of a part that a person may want to tune, and the formulas that stand for such.
pub(super) fn parameters(part: &Item, path: &[PathSegment]) -> Vec<Path> {
    let is_scalar = |item: &Item| matches!(item.shape, Shape::Number(_) | Shape::Text(_));
    let mut found = Vec::new();
    for (field, item) in part.entries().iter().filter_map(|entry| Some((entry.name()?, &entry.value))) {
        let own = |(index, entry)| steps![path; field, PathSegment::of(index, entry)];
        let (entries, is_list) = (item.entries().iter().enumerate(), item.bracket() == Some(Bracket::Square));
        match item.shape {
            Shape::Number(_) => found.push(steps![path; field]),
            Shape::Text(_) if !PLAIN_TEXTS.contains(&field) => found.push(steps![path; field]),
            _ if field == "params" => found.extend(entries.filter(|(_, it)| is_scalar(&it.value)).map(own)),
            _ if is_list && entries.len() <= SHORT_LIST && !PLAIN_TEXTS.contains(&field) => {
                found.extend(entries.filter(|(_, it)| matches!(it.value.shape, Shape::Number(_))).map(own))
            }
            _ => {}
        }
    }
    found
}
