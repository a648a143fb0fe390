//! Making a sub-graph of some parts of a scene.

use super::mentions::rename_parts;
use super::removing::mentions;
use super::{Edited, check_new_name, entries, tree};
use crate::syntax::{Entry, Item, Splices, steps};

const SECTIONS: [(&str, [char; 2]); 3] = [("agents", ['{', '}']), ("links", ['[', ']']), ("nodes", ['{', '}'])];

/// The parts move with their comments, and with the unnamed links among them. All else names them by their new names.
pub(super) fn group(text: &str, root: &Item, parts: &[String], name: &str) -> Edited {
    check_new_name(root, name)?;
    let names: Vec<_> = parts.iter().map(String::as_str).collect();
    let is_part = |name: &&str| ["agents", "nodes"].iter().any(|it| root.at(&steps![*it, *name]).is_some());
    if names.is_empty() || !names.iter().all(is_part) {
        return Err("only the scene's own agents and nodes can be grouped".into());
    }
    let moves = |entry: &Entry| match entry.name() {
        Some(name) => names.contains(&name),
        None => {
            entry.value.field("name").is_none()
                && ["from", "to"].iter().all(|end| mentions(entry.value.field(end), &names))
        }
    };
    let (mut splices, mut template, mut moved) = (Splices::new(text), String::new(), Vec::new());
    let indent = if text.contains("\n\t") { "\t" } else { "    " };
    for (field, [open, close]) in SECTIONS {
        let Some(section) = root.field(field).filter(|it| it.entries().iter().any(moves)) else { continue };
        template += &format!("\n{indent}{field}: {open}");
        for entry in section.entries().iter().filter(|entry| moves(entry)) {
            template += &format!("\n{}", splices.lift(entry)).replace('\n', &format!("\n{indent}{indent}"));
            moved.push(&entry.value);
        }
        template += &format!("\n{indent}{close},");
        splices.remove(section, |index| moves(&section.entries()[index]));
    }
    let renames: Vec<_> = parts.iter().map(|part| (part.clone(), format!("{name}/{part}"))).collect();
    rename_parts(&mut splices, root, root, &renames, &moved);
    let text = splices.finish();
    let kind = kind_for(&tree(&text)?, name);
    let text = entries::set(&text, &steps!["subgraphs", &*kind], &format!("({template}\n)"))?;
    entries::set(&text, &steps!["agents", name], &format!("{kind}()"))
}

/// Like `InnerLoopParts` for `inner-loop`, which hides no built-in kind.
fn kind_for(root: &Item, name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    let stem: String = words.chain(["parts"]).map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    let mut candidates = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
    candidates.find(|kind| root.at(&steps!["subgraphs", &**kind]).is_none()).expect("the numbers do not end")
}
