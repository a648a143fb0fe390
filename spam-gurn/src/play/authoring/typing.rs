//! From what a person types into a field to an edit.

use crate::scene::edit::Edit;
use crate::syntax::{Item, Path, Shape, parse};

/// Nobody types quotes, so `m` may be a text and `Smooth` a word. Where both readings are RON, the one with fewer `errors` is taken.
pub(super) fn typed(root: &Item, path: Path, text: &str, errors: impl Fn(&Edit) -> usize) -> Edit {
    let (old, text) = (root.at(&path).map(|item| &item.shape), text.trim());
    if text.is_empty() {
        return Edit::Remove(path);
    }
    let (plain, quoted) = (Edit::set(path.clone(), text), Edit::set(path, format!("{text:?}")));
    let (likely, other) = match (parse(text, 0, 0).map(|item| item.shape), old) {
        (Err(_), _) => return quoted,
        (Ok(Shape::Number(_)), Some(Shape::Number(_))) | (Ok(Shape::Text(_)), _) => return plain,
        (Ok(Shape::Number(_)), _) | (Ok(Shape::Word(_)), Some(Shape::Word(_))) => (plain, quoted),
        (Ok(Shape::Word(word)), None) if word == "true" || word == "false" => (plain, quoted),
        (Ok(Shape::Word(_)), _) | (_, Some(Shape::Text(_))) => (quoted, plain),
        (Ok(Shape::Group(_)), _) => (plain, quoted),
    };
    match errors(&likely) {
        count if count > 0 && errors(&other) < count => other,
        _ => likely,
    }
}
