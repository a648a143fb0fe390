//! Giving a part, a parameter or a variable another name.

use super::mentions::{PLAIN_TEXTS, rename_in_formula, rename_parts, visit};
use super::{Edited, check_new_name, split_body};
use crate::syntax::{Item, PathSegment, Splices};

/// The maps of an agent whose keys are the names of its variables.
const VARIABLES: [&str; 6] = ["params", "inputs", "states", "outputs", "events", "on"];

pub(super) fn rename(text: &str, root: &Item, path: &[PathSegment], to: &str) -> Edited {
    let ((outer, within), mut splices) = (split_body(path), Splices::new(text));
    let (body, item) = root.at(outer).zip(root.at(path)).ok_or("there is nothing to rename there")?;
    let (old, new) = own_names(root, path, to).ok_or("this entry has no name to change")?;
    match within {
        [section, _] if section.key() == "params" => rename_constant(&mut splices, body, &old, to)?,
        [section, _] if section.key() == "links" => {
            check_new_name(body, to)?;
            splices.replace(item.nearest("name").span, format!("{to:?}"));
        }
        [section, name] => {
            check_new_name(body, to)?;
            let entries = body.section(section.key()).iter().filter(|entry| entry.name() == Some(name.key()));
            entries.for_each(|entry| splices.replace(entry.head(), format!("{to:?}")));
            if item.name() == Some("Lookup") {
                rename_constant(&mut splices, body, &old, to)?;
            }
        }
        _ => {
            let agent = body.at(&within[..2]).ok_or("there is no such agent")?;
            if to.is_empty() || defines(agent, to) || uses(agent, to) {
                return Err(format!("the name `{to}` is taken"));
            }
            rename_variable(&mut splices, agent, within[3].key(), to, true);
        }
    }
    if within[0].key() != "params" {
        rename_parts(&mut splices, root, body, &[(old, new)], &[]);
    }
    if !outer.is_empty() {
        rename_parts(&mut splices, root, root, &outer_names(root, path, to), &[]);
    }
    Ok(splices.finish())
}

/// The name before and after, as the scene or the sub-graph around it has it.
fn own_names(root: &Item, path: &[PathSegment], to: &str) -> Option<(String, String)> {
    let keys: Vec<_> = split_body(path).1.iter().map(PathSegment::key).collect();
    match keys[..] {
        ["links", _] => Some((root.at(path)?.field("name")?.text()?.into(), to.into())),
        ["agents" | "nodes", name] => Some((name.into(), to.into())),
        ["params", name] if path.len() == 2 => Some((name.into(), to.into())),
        ["agents", agent, map, name] if VARIABLES.contains(&map) => {
            Some((format!("{agent}.{name}"), format!("{agent}.{to}")))
        }
        _ => None,
    }
}

/// The same as the scene has it: inside a sub-graph, once for each use.
pub(super) fn outer_names(root: &Item, path: &[PathSegment], to: &str) -> Vec<(String, String)> {
    let Some((old, new)) = own_names(root, path, to).filter(|_| path[0].key() != "params") else { return Vec::new() };
    let [_, kind] = split_body(path).0 else { return vec![(old, new)] };
    let uses =
        root.section("agents").iter().chain(root.section("nodes")).filter(|it| it.value.name() == Some(kind.key()));
    uses.filter_map(|entry| entry.name()).map(|name| (format!("{name}/{old}"), format!("{name}/{new}"))).collect()
}

/// A parameter of the scene, or a look-up table that its formulas call.
fn rename_constant(splices: &mut Splices<'_>, root: &Item, old: &str, new: &str) -> Result<(), String> {
    let templates = root.section("subgraphs").iter().map(|entry| &entry.value).filter(|it| !defines(it, old));
    let bodies: Vec<_> = [root].into_iter().chain(templates).collect();
    let parts = bodies.iter().flat_map(|body| ["agents", "nodes", "links"].into_iter().flat_map(|it| body.section(it)));
    let readers = parts.map(|entry| &entry.value).filter(|part| !defines(part, old)).chain(root.field("clock"));
    for reader in readers {
        let is_hidden = rename_variable(splices, reader, old, new, false) && defines(reader, new);
        if is_hidden || (uses(reader, new) && !defines(reader, new)) {
            return Err(format!("a formula has another `{new}` already"));
        }
    }
    if new.is_empty() || defines(root, new) || root.field("params").is_some_and(|params| uses(params, new)) {
        return Err(format!("the name `{new}` is taken"));
    }
    if let Some(params) = root.field("params") {
        rename_variable(splices, params, old, new, true);
    }
    Ok(())
}

/// In the formulas of an item, and `with_keys` in the keys of its maps. Says whether it has any.
fn rename_variable(splices: &mut Splices<'_>, item: &Item, old: &str, new: &str, with_keys: bool) -> bool {
    let mut has_any = false;
    visit(item, "", &mut |found, field, is_key| {
        let text = found.text().unwrap_or_default();
        let changed = match is_key {
            true => (with_keys && text == old).then(|| new.into()),
            false if is_formula(item, field, text) => {
                rename_in_formula(text, false, |name| (name == old).then(|| new.into()))
            }
            false => None,
        };
        has_any |= changed.is_some();
        if let Some(changed) = changed {
            splices.replace(found.span, format!("{changed:?}"));
        }
    });
    has_any
}

/// Whether this `text` in a `field` somewhere in a `part` is one.
fn is_formula(part: &Item, field: &str, text: &str) -> bool {
    match field {
        // An event's holds formulas, and that of a nested scene holds assignments.
        "set" => part.field("set").is_none(),
        // A link has actuators there, and a node may have values.
        "from" | "to" => part.name().is_some() && (text.contains(' ') || !text.contains('.')),
        _ => !PLAIN_TEXTS.contains(&field),
    }
}

/// Whether any of its formulas has this name, which may be that of something built in, like `t`.
fn uses(part: &Item, name: &str) -> bool {
    let mut is_used = false;
    visit(part, "", &mut |found, field, is_key| {
        let text = found.text().filter(|text| !is_key && is_formula(part, field, text)).unwrap_or_default();
        is_used |= rename_in_formula(text, false, |other| (other == name).then(String::new)).is_some();
    });
    is_used
}

/// Whether it has a variable of this name. A link's is `x`. The `params` of an FMU or a nested scene are not its own.
fn defines(item: &Item, name: &str) -> bool {
    let has_variables = item.field("file").is_none();
    let is_listed = VARIABLES.iter().any(|map| item.field(map).is_some_and(|it| it.field(name).is_some()));
    (has_variables && is_listed) || (name == "x" && item.field("map").is_some())
}
