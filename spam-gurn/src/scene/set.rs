//! `--set PATH=VALUE`.

use spam_core::Value;
use spam_core::names::suggest;

use crate::format::{FIELDS, FURTHER_FIELDS};
use crate::report::{Diagnostic, Span};
use crate::syntax::{Bracket, Entry, Group, Item, Shape, parse};

/// Where a path starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// At a field of the file.
    Fields,
    /// Or else, as in a scene, at the name of an agent, a link, a node or a parameter.
    Parts,
}

/// `assignment` is the scene's source number `source`.
pub(super) fn apply(root: &mut Item, assignment: &str, source: usize, origin: Origin) -> Result<(), Diagnostic> {
    let whole = Span { source, start: 0, end: assignment.len() };
    let Some((path, value)) = assignment.split_once('=').filter(|(path, _)| !path.trim().is_empty()) else {
        return Err(Diagnostic::error("expected PATH=VALUE").with_help(Some("like clock.step=0.01")).at(whole));
    };
    // What is not RON is text that has lost its quotes, like 1/60.
    let text = Item { span: Span { start: path.len() + 1, ..whole }, shape: Shape::Text(value.into()) };
    let value = parse(assignment, path.len() + 1, source).unwrap_or(text);
    let mut path = Path { rest: path.trim(), span: Span { start: path.len() - path.trim_start().len(), ..whole } };
    let mut item = match (path.first(), section_of(root, path.first())) {
        (first, _) if FIELDS.contains(&first) || origin == Origin::Fields => root,
        (_, Some(section)) => &mut entries(root).expect("it has the section")[section].value,
        (first, None) if FURTHER_FIELDS.contains(&first) => root,
        (first, None) if root.field("params").is_some_and(|params| params.field(first).is_some()) => {
            let params = entries(root).into_iter().flatten().find(|entry| entry.name() == Some("params"));
            &mut params.expect("it has the field").value
        }
        (first, None) => {
            let parts = ["params", "agents", "links", "nodes"]
                .into_iter()
                .filter_map(|section| root.field(section))
                .flat_map(names);
            let help = suggest(first, FIELDS.into_iter().chain(parts).collect::<Vec<_>>().into_iter());
            return Err(Diagnostic::error(format_args!("the scene has nothing called `{first}`"))
                .with_help(help)
                .at(path.take(first.len())));
        }
    };
    let mut open = None;
    while !path.rest.is_empty() {
        let enters = match (path.first(), item.name()) {
            ("stewards", _) if path.span.start == 0 => Some(Open::Stewards),
            ("params", Some("Fmu" | "Scene")) => Some(Open::Params),
            _ => None,
        };
        item = descend(item, &mut path, open, enters.is_some())?;
        open = enters;
    }
    *item = value;
    Ok(())
}

/// `parts` is the scene's source number `source`.
pub(super) fn append(root: &mut Item, parts: &str, source: usize) -> Result<(), Diagnostic> {
    let parsed = parse(parts, 0, source)?;
    let refuse = |span| Diagnostic::error("only the entries of a scene's lists and maps can be added").at(span);
    let fields = entries(root).ok_or_else(|| refuse(parsed.span))?;
    for added in parsed.entries() {
        let bracket = added.value.bracket().filter(|&it| it != Bracket::Round && added.key.is_some());
        match fields.iter_mut().find(|field| field.name() == added.name()) {
            None if bracket.is_some() => fields.push(added.clone()),
            Some(Entry { value: Item { shape: Shape::Group(group), .. }, .. }) if bracket == Some(group.bracket) => {
                group.entries.extend_from_slice(added.value.entries());
            }
            _ => return Err(refuse(added.head())),
        }
    }
    Ok(())
}

/// One that sets a scene's parameter. A text is quoted twice, so that it is not taken for a formula.
pub(crate) fn param_assignment(name: &str, value: &Value) -> String {
    match value.get::<String>().filter(|text| !text.contains('\'')) {
        Some(text) => format!("params.{name}={:?}", format!("'{text}'")),
        None => format!("params.{name}={value}"),
    }
}

/// Whether a path can start with this name.
pub(super) fn knows(root: &Item, name: &str) -> bool {
    FIELDS.contains(&name) || section_of(root, name).is_some()
}

/// The maps whose keys need not be in the file, since what they name is checked when the scene is built.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    Stewards,
    /// Of an FMU, or of a nested scene.
    Params,
}

struct Path<'a> {
    rest: &'a str,
    span: Span,
}

impl<'a> Path<'a> {
    fn first(&self) -> &'a str {
        self.rest.split('.').next().unwrap_or_default()
    }

    /// A key may hold dots itself.
    fn starts_with(&self, key: &str) -> bool {
        self.rest.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Moves past a step of this length, and gives its place.
    fn take(&mut self, length: usize) -> Span {
        let span = Span { end: self.span.start + length, ..self.span };
        (self.rest, self.span.start) = (self.rest.get(length + 1..).unwrap_or_default(), span.end + 1);
        span
    }
}

/// An entry goes by its key, or in a list by its field `name`.
fn name_of(entry: &Entry) -> Option<&str> {
    entry.name().or_else(|| entry.value.field("name")?.text())
}

fn names(item: &Item) -> impl Iterator<Item = &str> + Clone {
    item.entries().iter().filter_map(name_of)
}

fn section_of(root: &Item, name: &str) -> Option<usize> {
    let holds = |entry: &Entry| {
        matches!(entry.name(), Some("agents" | "links" | "nodes")) && names(&entry.value).any(|n| n == name)
    };
    root.entries().iter().position(holds)
}

fn entries(item: &mut Item) -> Option<&mut Vec<Entry>> {
    if let Shape::Word(name) = &item.shape {
        item.shape = Shape::Group(Group {
            name: Some(name.as_str().into()),
            name_offset: None,
            bracket: Bracket::Round,
            entries: Vec::new(),
        });
    }
    if let Shape::Group(group) = &mut item.shape { Some(&mut group.entries) } else { None }
}

/// Takes one step of the path. A field that the file leaves at its default is added, and so is a key of an `open` map.
fn descend<'a>(
    item: &'a mut Item,
    path: &mut Path<'_>,
    open: Option<Open>,
    enters_open: bool,
) -> Result<&'a mut Item, Diagnostic> {
    let named = item.entries().iter().enumerate().filter_map(|(index, entry)| Some((name_of(entry)?, index)));
    let named = named.filter(|(name, _)| path.starts_with(name)).map(|(name, index)| (name.len(), index)).max();
    let numbered = path
        .first()
        .parse()
        .ok()
        .filter(|&index| item.entries().get(index).is_some_and(|entry: &Entry| entry.key.is_none()));
    if let Some((length, index)) = named.or(numbered.map(|index| (path.first().len(), index))) {
        path.take(length);
        return Ok(&mut entries(item).expect("it has the entry")[index].value);
    }
    let has_fields = item.bracket().map_or(item.name().is_some(), |bracket| bracket == Bracket::Round)
        && item.entries().iter().all(|entry| entry.key.is_some());
    let name = match path.rest.rsplit_once('.') {
        Some((actuator, _)) if open == Some(Open::Stewards) && actuator.contains('.') => actuator,
        _ if open.is_some() => path.rest,
        _ => path.first(),
    };
    let span = path.take(name.len());
    let is_index = name.parse::<usize>().is_ok();
    let unlisted =
        (is_index && item.entries().is_empty()).then(|| "the file leaves this at its default, so set all of it".into());
    let help = unlisted.or(suggest(name, names(item)));
    let Some(entries) = entries(item).filter(|_| (has_fields && !is_index) || open.is_some()) else {
        return Err(Diagnostic::error(format_args!("there is no `{name}` to set here")).with_help(help).at(span));
    };
    let (key, index) = (Item { span, shape: Shape::Text(name.into()) }, entries.len());
    let value = Item::empty(if enters_open { Bracket::Curly } else { Bracket::Round }, span);
    entries.push(Entry { key: Some(Box::new(key)), value });
    Ok(&mut entries[index].value)
}
