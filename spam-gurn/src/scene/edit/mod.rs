//! Edits of a scene's text. Each changes only what it must, so comments, order and layout are kept.

mod entries;
mod grouping;
mod mentions;
mod removing;
mod renaming;

use serde::Deserialize;
use spam_core::names::is_name;

use crate::format::FIELDS;
use crate::syntax::{Item, Path, PathSegment, parse, steps};
pub(crate) use entries::is_map;
pub(crate) use mentions::{PLAIN_TEXTS, renamed};

/// The new text, or why there is none.
type Edited = Result<String, String>;

/// Values are RON.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(crate) enum Edit {
    /// It makes what is missing on the way.
    Set { path: Path, value: String },
    /// Into a list, before an `index` or else at its end.
    Insert {
        path: Path,
        #[cfg_attr(test, ts(optional))]
        index: Option<usize>,
        values: Vec<String>,
    },
    /// So many entries of a list.
    Cut { path: Path, index: usize, count: usize },
    /// A part goes with its links, its stewards, its columns and its place in the layout.
    Remove(Path),
    /// A part, a parameter, or a variable of an agent, wherever it is named.
    Rename { path: Path, to: String },
    /// Makes a sub-graph of some agents and nodes, and uses it once under this `name`.
    Group { parts: Vec<String>, name: String },
    /// Gives an actuator a resolver. With `Priority`, later links rank higher unless they have a priority.
    /// `Subtract` stands for `Sum`, with the weight −1 for the last link.
    Resolve { actuator: String, by: String },
}

impl Edit {
    pub(crate) fn set(path: Path, value: impl Into<String>) -> Self {
        Self::Set { path, value: value.into() }
    }

    pub(crate) fn apply(&self, text: &str) -> Edited {
        let root = tree(text)?;
        let edited = match self {
            Self::Set { path, value } => entries::set(text, path, value),
            Self::Insert { path, index, values } => entries::insert(text, path, *index, values),
            Self::Cut { path, index, count } => entries::cut(text, &root, path, *index..index.saturating_add(*count)),
            Self::Remove(path) => removing::remove(text, &root, path),
            Self::Rename { path, to } => renaming::rename(text, &root, path, to),
            Self::Group { parts, name } => grouping::group(text, &root, parts, name),
            Self::Resolve { actuator, by } => resolve(text, &root, actuator, by),
        }?;
        parse(&edited, 0, 0).map_err(|cause| cause.to_string())?;
        Ok(edited)
    }

    /// The starts of actuators' names that it changes in this text, each with what it becomes.
    pub(crate) fn renames(&self, text: &str) -> Vec<(String, String)> {
        match self {
            Self::Rename { path, to } => {
                tree(text).map(|root| renaming::outer_names(&root, path, to)).unwrap_or_default()
            }
            Self::Group { parts, name } => parts.iter().map(|part| (part.clone(), format!("{name}/{part}"))).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it only moves boxes in the page.
    pub(crate) fn is_layout(&self) -> bool {
        matches!(self, Self::Set { path, .. } | Self::Remove(path) if path.first().is_some_and(|it| it.key() == "layout"))
    }
}

fn tree(text: &str) -> Result<Item, String> {
    parse(text, 0, 0).map_err(|cause| format!("the file must be mended in a text editor first: {cause}"))
}

fn resolve(text: &str, root: &Item, actuator: &str, by: &str) -> Edited {
    let links = root.section("links").iter().enumerate();
    let writers: Vec<_> =
        links.filter(|(_, link)| link.value.field("to").and_then(Item::text) == Some(actuator)).collect();
    let with = |resolver| entries::set(text, &steps!["stewards", actuator, "resolve"], resolver);
    match by {
        "Subtract" => {
            let &(last, _) = writers.last().ok_or("no link names it, so there is none to subtract")?;
            entries::set(&with("Sum")?, &steps!["links", last, "weight"], "-1")
        }
        "Priority" => {
            let mut ranked =
                writers.iter().enumerate().skip(1).filter(|(_, (_, link))| link.value.field("priority").is_none());
            ranked.try_fold(with(by)?, |text, (rank, &(index, _))| {
                entries::set(&text, &steps!["links", index, "priority"], &rank.to_string())
            })
        }
        _ => with(by),
    }
}

/// The names of the agents, nodes and links in a scene or a sub-graph.
fn parts(body: &Item) -> impl Iterator<Item = &str> {
    let named = body.section("links").iter().filter_map(|link| link.value.field("name")?.text());
    body.section("agents").iter().chain(body.section("nodes")).filter_map(|entry| entry.name()).chain(named)
}

fn check_new_name(body: &Item, name: &str) -> Result<(), String> {
    match name {
        _ if !is_name(name) || name.contains('/') => Err("a name has letters, digits, `_` and `-`".into()),
        _ if FIELDS.contains(&name) || parts(body).any(|taken| taken == name) => {
            Err(format!("the name `{name}` is taken"))
        }
        _ => Ok(()),
    }
}

/// A name for a new part of a scene, as near to the `wanted` one as it can be.
pub(crate) fn free_name(root: &Item, wanted: &str) -> String {
    let words: Vec<_> = wanted.split(|letter: char| !letter.is_alphanumeric()).filter(|it| is_name(it)).collect();
    let stem = if words.is_empty() { "part".into() } else { words.join("_") };
    let mut candidates = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
    candidates.find(|name| check_new_name(root, name).is_ok()).expect("the numbers do not end")
}

/// The scene or the sub-graph that a path leads into, and the rest of the way from there.
pub(crate) fn split_body(path: &[PathSegment]) -> (&[PathSegment], &[PathSegment]) {
    path.split_at(if path.len() > 2 && path[0].key() == "subgraphs" { 2 } else { 0 })
}

/// Where the agent or the node of this full name is written, if that is in this file. Inside a use of a sub-graph, that is at its source.
pub(crate) fn source_of(root: &Item, name: &str) -> Option<Path> {
    let (mut body, mut found) = (Path::new(), None::<Path>);
    for own in name.split('/') {
        if let Some(kind) = found.as_ref().and_then(|path| root.at(path)?.name()) {
            body = steps!["subgraphs", kind];
        }
        let paths = ["agents", "nodes"].map(|section| steps![body; section, own]);
        found = Some(paths.into_iter().find(|path| root.at(path).is_some())?);
    }
    found
}

/// A path as `--set` takes it.
pub(crate) fn dotted(root: &Item, path: &[PathSegment]) -> String {
    let link_name = || root.at(path.get(..2)?)?.field("name")?.text();
    let (name, rest) = match path {
        [section, name, rest @ ..] if matches!(section.key(), "agents" | "nodes") => (Some(name.key()), rest),
        [section, _, rest @ ..] if section.key() == "links" && link_name().is_some() => (link_name(), rest),
        _ => (None, path),
    };
    name.map(String::from).into_iter().chain(rest.iter().map(PathSegment::to_string)).collect::<Vec<_>>().join(".")
}
