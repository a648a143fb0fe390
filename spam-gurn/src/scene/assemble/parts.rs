//! A scene's nodes, links and stewards as the core's.

use spam_core::names::suggest;
use spam_core::{Formula, Graph, Interval, Link, Node, StewardSettings};

use super::Assembly;
use crate::format;
use crate::report::{Diagnostic, Span};
use crate::syntax::{Entry, Item};

impl<'a> Assembly<'a> {
    pub(super) fn node(&mut self, graph: &mut Graph, name: String, entry: &'a Entry) {
        let item = &entry.value;
        let (registry, kind) = (self.registry, item.name().unwrap_or("Or"));
        let node = match registry.transformers.get(kind) {
            Some(make) => {
                self.decode::<format::Transform>(&item.with_fields(|field| field == "inputs")).and_then(|node| {
                    let made = make(self.decoder, &item.with_fields(|field| field != "inputs"), node.inputs);
                    self.accept(made)
                })
            }
            None if registry.sub_graphs.contains_key(kind) => return self.sub_graph(graph, name, entry),
            None if format::NODES.contains(&kind) => self.decode(item).and_then(|node| self.built_in_node(node, item)),
            None if self.templates.is_incomplete => None,
            None => {
                let added =
                    registry.transformers.keys().chain(registry.sub_graphs.keys()).chain(self.templates.known.keys());
                let help = suggest(kind, format::NODES.into_iter().chain(added.map(String::as_str)));
                self.refuse(
                    Diagnostic::error(format_args!("there is no kind of node `{kind}`"))
                        .with_help(help)
                        .at(item.head()),
                )
            }
        };
        let part = match node {
            Some(node) => graph.node(name, node),
            None => graph.reserve(name),
        };
        self.origins.insert(part, (entry.head(), item));
    }

    fn built_in_node(&mut self, node: format::Node, item: &Item) -> Option<Node> {
        use format::Node as Written;
        let either = |fields: &str| {
            Diagnostic::error(format_args!("this needs exactly one of the fields {fields}")).at(item.head())
        };
        Some(match node {
            Written::Starter => Node::starter(),
            Written::Splitter { input, step: Some(step), length: None, on_change: false } => {
                Node::splitter(input, step)
            }
            Written::Splitter { input, step: None, length: Some(length), on_change: false } => {
                Node::splitter_by(input, length)
            }
            Written::Splitter { input, step: None, length: None, on_change: true } => Node::splitter_on_change(input),
            Written::Splitter { .. } => return self.refuse(either("`on_change`, `step` and `length`")),
            Written::Gate { input, during: Some((start, end)), last_of: None, r#while: None } => {
                Node::gate(input, Interval::new(start, end))
            }
            Written::Gate { input, during: None, last_of: Some(node), r#while: None } => Node::last_of(input, node),
            Written::Gate { input, during: None, last_of: None, r#while: Some(flag) } => Node::gate_while(input, flag),
            Written::Gate { .. } => return self.refuse(either("`while`, `during` and `last_of`")),
            Written::Since { input } => Node::since(input),
            Written::Recall { actuator, delay, every } => Node::recall(actuator, delay.unwrap_or_default(), every),
            Written::Source { input, actuator, read } => Node::source(input, actuator, read.unwrap_or_default()),
            Written::Constant { input, value } => Node::constant(input, value),
            Written::Formula { inputs, formula } => {
                let variables: Vec<_> = inputs.0.iter().map(|(variable, _)| variable.as_str()).collect();
                let formula = self.formula(&formula, &variables, item.nearest("formula"))?;
                Node::transform(inputs.0.into_iter().map(|(_, node)| node), formula)
            }
            Written::Or { inputs } => Node::or(inputs),
            Written::Sink { input, actuator, weight, priority } => {
                Node::sink(input, actuator).weight(weight.unwrap_or(1.0)).priority(priority.unwrap_or(0.0))
            }
        })
    }

    pub(super) fn link(&mut self, graph: &mut Graph, item: &'a Item) {
        let name = item.field("name").and_then(|name| Some((name.text()?, name.span)));
        if let Some((name, span)) = name {
            self.check_name(name, span);
        }
        if let Some(link) = self.decode(item).and_then(|link| self.whole_link(link, item)) {
            self.origins.insert(graph.link(link), (item.span, item));
            return;
        }
        // The link cannot be added, but recording its ends still has their names checked.
        let ends = ["from", "to"].into_iter().filter_map(|end| item.field(end));
        ends.for_each(|end| self.record(graph, end));
        if let Some((name, _)) = name {
            graph.reserve(name);
        }
    }

    fn whole_link(&mut self, written: format::Link, item: &Item) -> Option<Link> {
        let (weight, priority) = (written.weight.unwrap_or(1.0), written.priority.unwrap_or(0.0));
        let mut link = Link::new(written.from, written.to)
            .weight(weight)
            .priority(priority)
            .convert(written.convert.unwrap_or(true))
            .delay(written.delay.unwrap_or_default());
        if let Some(every) = written.every {
            link = link.every(every);
        }
        if let Some(name) = written.name {
            link = link.named(name);
        }
        if let Some((start, end)) = written.during {
            link = link.during(Interval::new(start, end));
        }
        link = match (written.mask, written.joint) {
            (None, None) => link,
            (Some(joints), None) => link.mask(joints),
            (None, Some(joint)) => link.joint(&joint),
            _ => {
                return self.refuse(
                    Diagnostic::error("a link has a `mask` or a `joint`, not both").at(item.nearest("joint").span),
                );
            }
        };
        if let Some(map) = written.map {
            link = link.map(self.formula(&map, &["x"], item.nearest("map"))?);
        }
        Some(link)
    }

    pub(super) fn steward(&mut self, graph: &mut Graph, entry: &'a Entry) {
        let (Some(actuator), item, registry) = (self.key(entry), &entry.value, self.registry) else { return };
        let before = self.diagnostics.len();
        let mut settings = StewardSettings::default();
        if let Some(resolve) =
            item.field("resolve").and_then(|name| self.look_up_word(&registry.resolvers, "resolver", name))
        {
            settings = settings.resolve(resolve.clone());
        }
        if let Some(forecast) =
            item.field("forecast").and_then(|name| self.look_up_word(&registry.forecasters, "forecast", name))
        {
            settings = settings.forecast(forecast.clone());
        }
        if let Some(written) = self.decode::<format::Steward>(item) {
            settings =
                settings.deliver(written.deliver.unwrap_or_default()).visible(written.visible.unwrap_or_default());
            settings = written.unwritten.into_iter().fold(settings, StewardSettings::unwritten);
            settings = written.loops.into_iter().fold(settings, StewardSettings::loops);
        }
        let part = match self.diagnostics.len() == before {
            true => graph.steward(actuator, settings),
            false => graph.reserve(actuator),
        };
        self.origins.insert(part, (entry.head(), item));
    }

    fn formula(&mut self, text: &str, variables: &[&str], item: &Item) -> Option<Formula> {
        let find = |name: &str| variables.iter().position(|own| *own == name);
        let error = match Formula::parse_in(text, variables, &find, &self.context.constants()) {
            Ok(formula) => return Some(formula),
            Err(error) => error,
        };
        // Unless escapes have shifted the text, point into it.
        let Span { source, start, end } = item.span;
        let offset = self.decoder.sources[source].text[start..end].find(text).map(|offset| start + offset);
        let span =
            offset.map_or(item.span, |at| Span { source, start: at + error.span().start, end: at + error.span().end });
        self.refuse(Diagnostic::error(&error).with_help(error.help()).at(span))
    }
}
