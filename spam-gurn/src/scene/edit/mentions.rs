//! Finding where a scene names a part, an actuator or a variable.

use crate::syntax::{Bracket, Item, Shape, Splices};

use super::parts;

/// The fields whose texts are no formulas.
pub(crate) const PLAIN_TEXTS: [&str; 24] = [
    "actuator",
    "anchor",
    "animation",
    "dates",
    "feet",
    "file",
    "from",
    "group",
    "input",
    "joint",
    "key",
    "label",
    "mask",
    "name",
    "network",
    "set",
    "skeleton",
    "text",
    "title",
    "to",
    "unit",
    "units",
    "with",
    "world",
];

/// The fields of built-in agents that name other agents.
const OF_AGENTS: [&str; 5] = ["network", "skeleton", "owner", "founders", "hosts"];

/// Visits each text in an item, with the nearest field around it, and whether it is a map's key.
pub(super) fn visit<'a>(item: &'a Item, field: &'a str, each: &mut impl FnMut(&'a Item, &'a str, bool)) {
    if let Shape::Text(_) = item.shape {
        each(item, field, false);
    }
    for entry in item.entries() {
        let is_map = item.bracket() == Some(Bracket::Curly);
        entry.key.iter().filter(|_| is_map).for_each(|key| each(key, field, true));
        visit(&entry.value, entry.name().filter(|_| !is_map).unwrap_or(field), each);
    }
}

/// A name with the start `old` replaced by `new`, if it is that name, or one inside it.
pub(crate) fn renamed(name: &str, old: &str, new: &str) -> Option<String> {
    name.strip_prefix(old)
        .filter(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
        .map(|rest| format!("{new}{rest}"))
}

/// Replaces the start of each name that the `body` of a scene or a sub-graph has of a part or an actuator. The scene's sub-graphs count too,
/// unless they have a part of that name themselves. It leaves the `skipped` items alone.
pub(super) fn rename_parts(
    splices: &mut Splices<'_>,
    root: &Item,
    body: &Item,
    renames: &[(String, String)],
    skipped: &[&Item],
) {
    let templates = body.section("subgraphs").iter().map(|entry| (&entry.value, true));
    for (body, is_inner) in [(body, false)].into_iter().chain(templates) {
        let is_hidden = |old: &str| is_inner && parts(body).any(|own| renamed(old, own, "").is_some());
        let rename = |name: &str| {
            renames.iter().filter(|(old, _)| !is_hidden(old)).find_map(|(old, new)| renamed(name, old, new))
        };
        let mut replace = |item: &Item, is_formula: bool| {
            let text =
                item.text().filter(|_| !skipped.iter().any(|it| it.span.contains(item.span))).unwrap_or_default();
            let new = if is_formula { rename_in_formula(text, true, rename) } else { rename(text) };
            if let Some(new) = new {
                splices.replace(item.span, format!("{new:?}"));
            }
        };
        let ends =
            body.section("links").iter().flat_map(|link| ["from", "to"].map(|end| link.value.field(end))).flatten();
        let keys =
            ["stewards", "layout"].into_iter().flat_map(|it| body.section(it)).filter_map(|entry| entry.key.as_deref());
        let columns = body.section("record").iter().map(|entry| &entry.value);
        ends.chain(keys).chain(columns).chain(body.field("output")).for_each(|item| replace(item, false));
        if let Some(item) = body.field("clock").and_then(|clock| clock.field("stop_when")) {
            replace(item, true);
        }
        for (section, entry) in
            ["agents", "nodes"].into_iter().flat_map(|it| body.section(it).iter().map(move |entry| (it, entry)))
        {
            let is_use = entry
                .value
                .name()
                .is_some_and(|kind| root.field("subgraphs").is_some_and(|all| all.field(kind).is_some()));
            visit(&entry.value, "", &mut |item, field, is_key| match (section == "nodes" || is_use, field) {
                (true, "inputs") if is_key => {}
                (true, "formula" | "file" | "label" | "title") => {}
                (true, _) => replace(item, field == "when"),
                (false, _)
                    if OF_AGENTS.contains(&field)
                        || (entry.value.name(), field, is_key) == (Some("Timewarp"), "inputs", true) =>
                {
                    replace(item, false)
                }
                (false, _) => {}
            });
        }
    }
}

/// A formula with its names replaced as `rename` says, if it has any such. Names `have_dots` in a formula of actuators.
pub(super) fn rename_in_formula(
    formula: &str,
    have_dots: bool,
    rename: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_' || (have_dots && letter == '.');
    let (mut new, mut rest) = (String::new(), formula);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '`' | '\'' => rest[1..].find(first).map_or(rest.len(), |end| end + 2),
            _ if is_in_name(first) => rest.find(|letter| !is_in_name(letter)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (token, is_component) = (&rest[..length], new.ends_with('.'));
        new += &match rename(token.trim_matches('`')).filter(|_| !is_component) {
            Some(name) if name.chars().all(is_in_name) && !name.starts_with(|it: char| it.is_ascii_digit()) => name,
            Some(name) => format!("`{name}`"),
            None => token.into(),
        };
        rest = &rest[length..];
    }
    (new != formula).then_some(new)
}
