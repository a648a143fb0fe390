//! From what a person types into a field, or drags, to an edit.

use spam_core::Time;

use crate::scene::edit::Edit;
use crate::syntax::{Item, Path, Shape, parse};

/// Nobody types quotes, so `m` may be a text and `Smooth` a word. Where both readings are RON, the one with fewer `errors` is taken.
pub(super) fn typed(root: &Item, path: Path, text: &str, errors: impl Fn(&Edit) -> usize) -> Result<Edit, String> {
    let (old, text) = (root.at(&path).map(|item| &item.shape), text.trim());
    if text.is_empty() {
        return Ok(Edit::Remove(path));
    }
    if matches!(old, Some(Shape::Number(_))) && text.contains(',') && text.replace(',', ".").parse::<f64>().is_ok() {
        return Err(format!("a number has a point and no comma, so `{text}` is none"));
    }
    let (plain, quoted) = (Edit::set(path.clone(), text), Edit::set(path, format!("{text:?}")));
    let (likely, other) = match (parse(text, 0, 0).map(|item| item.shape), old) {
        (Err(_), _) => return Ok(quoted),
        (Ok(Shape::Number(_)), Some(Shape::Number(_))) | (Ok(Shape::Text(_)), _) => return Ok(plain),
        (Ok(Shape::Number(_)), _) | (Ok(Shape::Word(_)), Some(Shape::Word(_))) => (plain, quoted),
        (Ok(Shape::Word(word)), None) if word == "true" || word == "false" => (plain, quoted),
        (Ok(Shape::Word(_)), _) | (_, Some(Shape::Text(_))) => (quoted, plain),
        (Ok(Shape::Group(_)), _) => (plain, quoted),
    };
    match errors(&likely) {
        count if count > 0 && errors(&other) < count => Ok(other),
        _ => Ok(likely),
    }
}

/// A drag gives numbers, which must not take the place of a formula.
pub(super) fn check_dragged(root: &Item, edit: &Edit) -> Result<(), String> {
    let Edit::Set { path, .. } = edit else { return Ok(()) };
    match root.at(path).and_then(Item::text).filter(|text| text.parse::<Time>().is_err()) {
        Some(formula) => Err(format!("that is the formula `{formula}`, which is edited among the part's settings")),
        None => Ok(()),
    }
}
