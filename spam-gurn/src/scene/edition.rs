//! A digest of all in a scene and its files that can change a run.
//!
//! Checkpoints and input logs hold it, so the way in which it is worked out is part of their formats.

use std::collections::HashMap;

use super::templates::Templates;
use crate::report::Span;
use crate::syntax::{Entry, Item, join};

/// It leaves out the layout, the order of declaration, where the files lie, the stop, and what is recorded.
/// `contents` has a digest for each path, by its place.
pub(super) fn of(root: &Item, templates: &Templates, contents: &HashMap<Span, u64>) -> u64 {
    let file = |span| contents.get(&span).copied();
    let sum = |entries: &mut dyn Iterator<Item = &Entry>| entries.map(|it| it.digest(&file)).fold(0, u64::wrapping_add);
    let section = |name| root.field(name).map(Item::entries).unwrap_or_default().iter();
    let clock = sum(&mut section("clock").filter(|field| !matches!(field.name(), Some("stop" | "stop_when"))));
    let parts = ["agents", "links", "nodes", "stewards"].map(|name| sum(&mut section(name)));
    let loops = root.field("loops").filter(|it| it.name() != Some("Forecast")).map_or(0, |it| it.digest(&file));
    let sub_graphs = templates.known.iter().map(|(name, (_, body))| join(body.digest(&file), name.as_bytes()));
    [clock, loops].into_iter().chain(parts).chain(sub_graphs).fold(0, |so_far, part| join(so_far, &part.to_le_bytes()))
}
