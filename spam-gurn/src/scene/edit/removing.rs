//! Taking an entry out of a scene, with all that would be left dangling.

use super::mentions::renamed;
use super::renaming::outer_names;
use super::{Edited, split_body};
use crate::syntax::{Entry, Item, PathSegment, Splices};

pub(super) fn remove(text: &str, root: &Item, path: &[PathSegment]) -> Edited {
    let (last, outer) = path.split_last().ok_or("a scene cannot be removed")?;
    let found = root.at(outer).and_then(|group| Some((group, group.position(last)?)));
    let ((group, index), mut splices) = (found.ok_or("the scene no longer has this entry")?, Splices::new(text));
    let ((body, within), entry) = (split_body(path), &group.entries()[index]);
    let (Some(body), [section, _]) = (root.at(body), within) else { return only(splices, group, index) };
    let name = match section.key() {
        "agents" | "nodes" => entry.name(),
        "links" => link_name(entry),
        _ => return only(splices, group, index),
    };
    remove_mentions(&mut splices, body, entry, name.into_iter().collect());
    if body.span != root.span {
        let of_uses = outer_names(root, path, "");
        remove_mentions(&mut splices, root, entry, of_uses.iter().map(|(name, _)| name.as_str()).collect());
    }
    if section.key() == "links" { Ok(splices.finish()) } else { only(splices, group, index) }
}

/// From a scene or a sub-graph: all that has these `names` of the `entry` that goes, and the entry itself if it is one of its links.
fn remove_mentions<'a>(splices: &mut Splices<'_>, body: &'a Item, entry: &Entry, mut names: Vec<&'a str>) {
    // A link that goes takes its weight and its priority along, which other links may write.
    let is_gone = |link: &Entry, names: &[&str]| {
        link.value.span == entry.value.span || ["from", "to"].iter().any(|end| mentions(link.value.field(end), names))
    };
    let links = body.section("links");
    while let Some(name) =
        links.iter().filter(|it| is_gone(it, &names)).filter_map(link_name).find(|it| !names.contains(it))
    {
        names.push(name);
    }
    let mut remove = |field: &str, is_removed: &dyn Fn(&Entry) -> bool| {
        if let Some(it) = body.field(field) {
            splices.remove(it, |index| is_removed(&it.entries()[index]));
        }
    };
    remove("links", &|link| is_gone(link, &names));
    remove("record", &|column| mentions(Some(&column.value), &names));
    for field in ["stewards", "layout"] {
        remove(field, &|it| mentions(it.key.as_deref(), &names));
    }
}

fn only(mut splices: Splices<'_>, group: &Item, index: usize) -> Edited {
    splices.remove(group, |other| other == index);
    Ok(splices.finish())
}

fn link_name(link: &Entry) -> Option<&str> {
    link.value.field("name")?.text()
}

pub(super) fn mentions(item: Option<&Item>, parts: &[&str]) -> bool {
    item.and_then(Item::text).is_some_and(|name| parts.iter().any(|part| renamed(name, part, "").is_some()))
}
