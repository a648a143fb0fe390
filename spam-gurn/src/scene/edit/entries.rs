//! Setting, adding and cutting the entries of a group.

use std::ops::Range;

use super::{Edited, split_body, tree};
use crate::syntax::{Bracket, DEEPEST_BRACKET, Item, PathSegment, Shape, Splices, parse};

/// The fields whose entries get a line each.
const SECTIONS: [&str; 6] = ["subgraphs", "agents", "links", "nodes", "stewards", "layout"];

/// Whether a field of this name holds a map, in a scene and in the built-in kinds.
pub(crate) fn is_map(field: &str) -> bool {
    let of_agents = ["params", "inputs", "states", "outputs", "on", "events", "units", "ranges", "nominals"];
    (SECTIONS.contains(&field) && field != "links") || of_agents.contains(&field)
}

pub(super) fn set(text: &str, path: &[PathSegment], value: &str) -> Edited {
    let (last, outer) =
        path.split_last().filter(|_| path.len() < DEEPEST_BRACKET).ok_or("there is nothing to set there")?;
    let (value, root) = (checked(value)?, tree(text)?);
    let Some(group) = root.at(outer) else {
        let empty = if is_map(outer[outer.len() - 1].key()) { "{}" } else { "()" };
        return set(&set(text, outer, empty)?, path, value);
    };
    let (mut splices, count) = (Splices::new(text), group.entries().len());
    let entry = match (group.position(last), last, group.bracket()) {
        (Some(index), ..) => {
            splices.replace(group.entries()[index].value.span, value);
            return Ok(splices.finish());
        }
        (None, PathSegment::Key(key), Some(Bracket::Curly)) => format!("{key:?}: {value}"),
        (None, PathSegment::Key(key), _)
            if has_fields(group) && key.chars().all(|it| it == '_' || it.is_alphanumeric()) =>
        {
            format!("{key}: {value}")
        }
        (None, &PathSegment::Index(index), Some(Bracket::Round | Bracket::Square)) if index == count => value.into(),
        _ => return Err(format!("there is no `{last}` to set here")),
    };
    splices.insert(group, count, &[entry], wants_lines(text, outer));
    Ok(splices.finish())
}

pub(super) fn insert(text: &str, path: &[PathSegment], index: Option<usize>, values: &[String]) -> Edited {
    let root = tree(text)?;
    let Some(list) = root.at(path) else { return insert(&set(text, path, "[]")?, path, index, values) };
    if list.bracket() != Some(Bracket::Square) || values.is_empty() {
        return Err("there is no list to add to here".into());
    }
    let values = values.iter().map(|value| checked(value).map(String::from)).collect::<Result<Vec<_>, _>>()?;
    let mut splices = Splices::new(text);
    splices.insert(list, index.unwrap_or(usize::MAX), &values, wants_lines(text, path));
    Ok(splices.finish())
}

pub(super) fn cut(text: &str, root: &Item, path: &[PathSegment], range: Range<usize>) -> Edited {
    let mut splices = Splices::new(text);
    splices.remove(root.at(path).ok_or("there is no such list")?, |index| range.contains(&index));
    Ok(splices.finish())
}

/// One value, with no comment around it.
fn checked(value: &str) -> Result<&str, String> {
    parse(value, 0, 0).map(|item| &value[item.span.start..item.span.end]).map_err(|cause| cause.to_string())
}

fn has_fields(item: &Item) -> bool {
    matches!(item.shape, Shape::Word(_))
        || (item.bracket() == Some(Bracket::Round) && item.entries().iter().all(|entry| entry.key.is_some()))
}

fn wants_lines(text: &str, path: &[PathSegment]) -> bool {
    text.trim().contains('\n') && matches!(split_body(path).1, [field] if SECTIONS.contains(&field.key()))
}
