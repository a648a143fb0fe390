//! What may stand in a name, and which name was probably meant.

use std::cmp::Reverse;

/// Whether `name` can name an agent, a link or a node: letters of any script, digits, `_` and `-`.
/// A `/` follows the name of a sub-graph.
pub fn is_name(name: &str) -> bool {
    name.split('/').all(|name| !name.is_empty() && name.chars().all(|c| c == '-' || unicode_ident::is_xid_continue(c)))
}

/// What stands between the two ends in the name of a link that has none of its own. No other name has it.
pub const LINK_ARROW: &str = " → ";

/// The candidate that someone who wrote `name` probably meant, if one is close enough.
pub(crate) fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let allowed = (length / 3).clamp(1, 3);
    let shared_start = |other: &str| name.chars().zip(other.to_lowercase().chars()).take_while(|(a, b)| a == b).count();
    candidates
        .into_iter()
        .filter(|candidate| length <= 200 && candidate.chars().count().abs_diff(length) <= allowed)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed && distance < length)
        // Typos come late in a word more often than early.
        .min_by_key(|&(distance, candidate)| (distance, Reverse(shared_start(candidate)), candidate))
        .map(|(_, candidate)| candidate)
}

/// Advice for an unknown `name`: the closest of `known`, or else the first few of them.
pub fn suggest<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Option<String> {
    let lowered = name.to_lowercase();
    let mut wholes = known.clone().filter(|whole| name.len() > 3 && whole.to_lowercase().ends_with(&lowered));
    match closest(name, known.clone()).or_else(|| wholes.next()) {
        Some(meant) => Some(format!("did you mean `{meant}`?")),
        None => known.clone().next().map(|_| format!("the choices are {}", list(known))),
    }
}

/// The first few names, quoted, with commas between.
pub fn list<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let shown: Vec<_> = names.by_ref().take(16).map(|name| format!("`{name}`")).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
