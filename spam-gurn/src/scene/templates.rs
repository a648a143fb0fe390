//! Users' own sub-graphs: written once with parameters, and used many times.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use spam_core::names::suggest;
use spam_core::sorting::CollectOrdered;

use super::budget::{Budget, DEEPEST, Resource};
use crate::files::read_text;
use crate::format;
use crate::report::{Diagnostic, Source, Span};
use crate::syntax::{BYTES_PER_VALUE, Bracket, DEEPEST_BRACKET, Decoder, Entry, Item, Shape, parse, too_deep};

const MOST_USES: usize = 200_000;

/// One use of a sub-graph, with its arguments in place of its parameters.
pub(super) struct Instance {
    /// The names of the uses around it, and last its own.
    pub(super) path: Vec<String>,
    pub(super) at: Span,
    pub(super) body: Item,
}

/// A scene's sub-graphs, with those of the files that it uses.
pub(super) struct Templates {
    pub(super) sources: Vec<Arc<Source>>,
    pub(super) known: BTreeMap<String, (Span, Item)>,
    pub(super) instances: Vec<Instance>,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Whether a file could not be used, so that a kind which is not known may well be in there.
    pub(super) is_incomplete: bool,
    opened: HashSet<PathBuf>,
}

impl Templates {
    pub(super) fn expand(root: &Item, sources: &[Arc<Source>], budget: &Budget) -> Self {
        let opened = PathBuf::from(&sources[0].name).canonicalize().into_iter().collect();
        let mut this = Self {
            sources: sources.to_vec(),
            known: BTreeMap::new(),
            instances: Vec::new(),
            diagnostics: Vec::new(),
            is_incomplete: false,
            opened,
        };
        let spent = budget.spend(Resource::Values, root.size()).map_err(|diagnostic| diagnostic.at(root.head()));
        let expanded =
            spent.and_then(|()| this.gather(root, 0, budget)).and_then(|()| this.instantiate_all(root, &[], budget));
        this.diagnostics.extend(expanded.err());
        this
    }

    fn decoder(&self) -> Decoder<'_> {
        Decoder::new(&self.sources)
    }

    /// This and [`instantiate_all`](Self::instantiate_all) note errors and go on. They fail only at a limit.
    fn gather(&mut self, file: &Item, depth: usize, budget: &Budget) -> Result<(), Diagnostic> {
        for used in file.field("use").map(Item::entries).unwrap_or_default().iter().map(|entry| &entry.value) {
            if depth == DEEPEST {
                return Err(
                    Diagnostic::error(format_args!("files may use each other {DEEPEST} deep at most")).at(used.span)
                );
            }
            match self.open(used) {
                Ok(Some(root)) => {
                    let spent = budget.spend(Resource::Includes, 1).and(budget.spend(Resource::Values, root.size()));
                    spent.map_err(|diagnostic| diagnostic.at(used.span))?;
                    self.gather(&root, depth + 1, budget)?;
                }
                Ok(None) => {}
                Err(diagnostics) => {
                    self.is_incomplete = true;
                    self.diagnostics.extend(diagnostics);
                }
            }
        }
        for entry in file.field("subgraphs").map(Item::entries).unwrap_or_default() {
            let (name, errors) =
                (entry.name().unwrap_or_default(), self.decoder().decode::<format::Template>(&entry.value).errors);
            self.diagnostics.extend(errors);
            if let Some((first, _)) = self.known.insert(name.into(), (entry.head(), entry.value.clone())) {
                self.diagnostics.push(
                    Diagnostic::error(format_args!("there are two sub-graphs called `{name}`"))
                        .at(entry.head())
                        .at(first),
                );
            }
        }
        Ok(())
    }

    /// `None` for a file that is open already.
    fn open(&mut self, name: &Item) -> Result<Option<Item>, Vec<Diagnostic>> {
        let decoded = self.decoder().decode::<String>(name);
        let path = self.decoder().path(name.span, &decoded.value.ok_or(decoded.errors)?);
        if path.canonicalize().is_ok_and(|path| !self.opened.insert(path)) {
            return Ok(None);
        }
        let text = read_text(&path)
            .map_err(|report| vec![Diagnostic::error("this file cannot be used").at(name.span).caused_by(report)])?;
        self.sources.push(Arc::new(Source::file(path.display().to_string(), text)));
        let root = parse(&self.sources[self.sources.len() - 1].text, 0, self.sources.len() - 1)
            .map_err(|diagnostic| vec![diagnostic])?;
        format::check_version(self.decoder(), &root, "file", format::VERSION).map_err(|diagnostic| vec![diagnostic])?;
        let errors = if root.name() == Some("Scene") {
            Vec::new()
        } else {
            self.decoder().decode::<format::Library>(&root).errors
        };
        if errors.is_empty() { Ok(Some(root)) } else { Err(errors) }
    }

    fn instantiate_all(&mut self, body: &Item, path: &[String], budget: &Budget) -> Result<(), Diagnostic> {
        for entry in ["agents", "nodes"].into_iter().filter_map(|section| body.field(section)).flat_map(Item::entries) {
            let Some((_, template)) = entry.value.name().and_then(|kind| self.known.get(kind)) else { continue };
            if path.len() == DEEPEST || self.instances.len() == MOST_USES {
                let message = format!(
                    "sub-graphs may nest {DEEPEST} deep and be used {MOST_USES} times; does this one use itself?"
                );
                return Err(Diagnostic::error(message).at(entry.value.head()));
            }
            let here = |diagnostic: Diagnostic| diagnostic.at(entry.value.head());
            budget.spend(Resource::Values, template.size() + path.len()).map_err(here)?;
            let (mut body, path) = (template.clone(), [path, &[entry.name().unwrap_or_default().into()]].concat());
            match self.arguments(template, &entry.value) {
                Ok(arguments) => self.substitute(&mut body, &arguments, budget).map_err(here)?,
                Err(diagnostics) => {
                    self.diagnostics.extend(diagnostics);
                    continue;
                }
            }
            if body.depth() > DEEPEST_BRACKET {
                return Err(here(Diagnostic::error(too_deep())));
            }
            self.instantiate_all(&body, &path, budget)?;
            self.instances.push(Instance { path, at: entry.head(), body });
        }
        Ok(())
    }

    /// An error for each formula that has the bare name of a parameter which both its sub-graph and the scene have.
    pub(super) fn ambiguous_names(&self, root: &Item) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for (_, template) in self.known.values() {
            let own = template.field("params").map(Item::entries).unwrap_or_default().iter().filter_map(Entry::name);
            let parts =
                ["agents", "links", "nodes"].into_iter().filter_map(|it| template.field(it)).flat_map(Item::entries);
            for name in own.filter(|name| root.field("params").is_some_and(|it| it.field(name).is_some())) {
                let is_word = |letter: char| letter.is_alphanumeric() || "_{}.".contains(letter);
                let has_name = |text: &str| text.split(|letter| !is_word(letter)).any(|word| word == name);
                let hides = |part: &Item| part.entries().iter().any(|it| it.value.field(name).is_some());
                let uses =
                    parts.clone().filter(|part| !hides(&part.value)).filter_map(|part| part.value.find_text(has_name));
                found.extend(uses.map(|span| {
                    Diagnostic::error(format_args!("`{name}` is a parameter of both this sub-graph and the scene"))
                        .with_help(Some(format!("write `{{{name}}}` for the sub-graph's, or rename one of the two")))
                        .at(span)
                }));
            }
        }
        found
    }

    fn arguments(&self, template: &Item, call: &Item) -> Result<BTreeMap<String, Item>, Vec<Diagnostic>> {
        let parameters = template.field("params").map(Item::entries).unwrap_or_default();
        let mut arguments: BTreeMap<_, _> = parameters
            .iter()
            .filter_map(|entry| Some((entry.name()?.to_string(), entry.value.clone())))
            .collect_ordered();
        let own: Vec<_> = ["agents", "nodes"]
            .into_iter()
            .filter_map(|section| template.field(section))
            .flat_map(Item::entries)
            .filter_map(Entry::name)
            .collect_ordered();
        let (mut diagnostics, mut seen) = (Vec::new(), HashSet::new());
        for entry in call.entries().iter().filter(|_| !template.entries().is_empty()) {
            let name = entry.name().unwrap_or_default();
            let meant = entry.value.text().and_then(|text| text.split('.').next()).filter(|meant| own.contains(meant));
            diagnostics.extend(
                match arguments.get_mut(name) {
                    None => Some(
                        Diagnostic::error(format_args!("there is no parameter `{name}`"))
                            .with_help(suggest(name, parameters.iter().filter_map(Entry::name))),
                    ),
                    Some(_) if !seen.insert(name) => Some(Diagnostic::error(format_args!("`{name}` is given twice"))),
                    Some(argument) => {
                        argument.clone_from(&entry.value);
                        meant.map(|meant| {
                            Diagnostic::error(format_args!(
                                "inside the sub-graph, `{meant}` would mean a part of its own"
                            ))
                            .with_help(Some("rename one of the two"))
                        })
                    }
                }
                .map(|diagnostic| diagnostic.at(entry.head())),
            );
        }
        let missing =
            arguments.iter().filter(|(_, argument)| argument.name() == Some("Required") && diagnostics.is_empty());
        let missing: Vec<_> = missing
            .map(|(name, _)| Diagnostic::error(format_args!("the parameter `{name}` is missing")).at(call.head()))
            .collect_ordered();
        diagnostics.extend(missing);
        if diagnostics.is_empty() { Ok(arguments) } else { Err(diagnostics) }
    }

    /// A parameter stands as a bare word for any value, or as `{name}` inside a text.
    fn substitute(
        &self,
        item: &mut Item,
        arguments: &BTreeMap<String, Item>,
        budget: &Budget,
    ) -> Result<(), Diagnostic> {
        match &mut item.shape {
            Shape::Word(word) if arguments.contains_key(&**word) => {
                budget.spend(Resource::Values, arguments[&**word].size())?;
                *item = arguments[&**word].clone();
            }
            Shape::Text(text) if text.contains('{') => {
                let filled = |part: &str| {
                    let (name, rest) = part.split_once('}')?;
                    let Item { span, shape } = arguments.get(name)?;
                    Some(match shape {
                        Shape::Text(text) => format!("{text}{rest}"),
                        Shape::Number(digits) if digits.starts_with('-') => format!("({digits}){rest}"),
                        _ => format!("{}{rest}", &self.sources[span.source].text[span.start..span.end]),
                    })
                };
                let mut parts = text.split('{');
                let mut whole = parts.next().unwrap_or_default().to_string();
                for part in parts.map(|part| filled(part).unwrap_or_else(|| format!("{{{part}"))) {
                    budget.spend(Resource::Values, part.len().div_ceil(BYTES_PER_VALUE))?;
                    whole += &part;
                }
                *text = whole.into();
            }
            Shape::Group(group) => {
                for Entry { key, value } in &mut group.entries {
                    let key = key.as_deref_mut().filter(|_| group.bracket == Bracket::Curly);
                    key.into_iter().chain([value]).try_for_each(|item| self.substitute(item, arguments, budget))?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
