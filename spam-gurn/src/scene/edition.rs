//! A digest of all in a scene and its files that can change a run.
//!
//! Checkpoints and input logs hold it, so the way in which it is worked out is part of their formats.

use std::collections::HashMap;

use super::templates::Templates;
use crate::report::Span;
use crate::syntax::{Item, extend_digest};

/// It leaves out the layout, the order of declaration, where the files lie, the stop, what is recorded, and the
/// `gateway` to other processes. `contents` has a digest for each path, by its place.
pub(super) fn of(root: &Item, templates: &Templates, contents: &HashMap<Span, u64>, gateway: Option<Span>) -> u64 {
    let file = |span| contents.get(&span).copied();
    let section = |body: &Item, name| {
        let entries = body.field(name).map(Item::entries).unwrap_or_default().iter();
        let counted = entries.filter(|entry| name != "clock" || !matches!(entry.name(), Some("stop" | "record_every")));
        let counted = counted.filter(|entry| Some(entry.value.span) != gateway);
        counted.map(|entry| entry.digest(&file)).fold(0, u64::wrapping_add)
    };
    let whole = |body: &Item, seed| {
        let sections = ["clock", "params", "agents", "links", "nodes", "stewards"].map(|name| section(body, name));
        // Format 1 has one digest for `Forecast` and for no policy, so a run that it saved goes on under either.
        let set = |name| {
            body.field(name)
                .filter(|it| !matches!(it.name(), Some("Auto" | "Forecast")))
                .map_or(0, |it| it.digest(&file))
        };
        sections
            .into_iter()
            .chain(["loops", "output"].map(set))
            .chain(body.field("seed").map(|seed| seed.digest(&file)))
            .fold(seed, |so_far, it| extend_digest(so_far, &it.to_le_bytes()))
    };
    templates
        .known
        .iter()
        .fold(whole(root, 0), |so_far, (name, (_, body))| whole(body, extend_digest(so_far, name.as_bytes())))
}
