//! From a scene's tree to a graph, and from the graph's findings back to places in the file.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use spam_agents::connect;
use spam_core::{
    Clock, Finding, Formula, Graph, Interval, Link, Node, Part, Period, Place, Simulation, StewardSettings, Time,
    suggest,
};

use super::format;
use super::hosts::Host;
use super::templates::{Instance, Templates};
use crate::library::{Placement, StopWhen, SubGraph};
use crate::registry::{Registry, Used, Workshop};
use crate::report::{Remark, Span};
use crate::syntax::{Bracket, Decoder, Entry, Item, fields_of};

/// The simulation and the contents of the files that it uses, unless there are errors; and everything that was found.
pub(super) fn build(
    root: &Item,
    templates: &Templates,
    around: &[PathBuf],
    registry: &Registry,
    extend: impl FnOnce(&mut Graph),
) -> (Option<(Simulation, Used)>, Vec<Remark>) {
    let decoder = Decoder { sources: &templates.sources };
    let mut remarks = templates.remarks.clone();
    let hosts = Host::all(root, templates, registry, &mut remarks);
    let workshop = Workshop::new(decoder, registry, around, &hosts);
    let mut assembly = Assembly { root, templates, registry, decoder, workshop, origins: HashMap::new(), remarks };
    let Some(mut graph) = assembly.graph() else { return (None, assembly.remarks) };
    extend(&mut graph);
    let built = graph.build();
    let findings = match &built {
        Ok(_) if !assembly.remarks.is_empty() => return (None, assembly.remarks),
        Ok(simulation) => simulation.findings(),
        Err(error) => error.findings(),
    };
    let placed: Vec<_> = findings.iter().map(|finding| assembly.place(finding)).collect();
    assembly.remarks.extend(placed);
    assembly.remarks.extend(assembly.workshop.remarks.take().into_iter().filter(|_| built.is_ok()));
    (built.ok().zip(Some(assembly.workshop.used.take())), assembly.remarks)
}

struct Assembly<'a> {
    root: &'a Item,
    registry: &'a Registry,
    decoder: Decoder<'a>,
    templates: &'a Templates,
    workshop: Workshop<'a>,
    /// For each part, the span that stands for all of it, and the item that holds its fields.
    origins: HashMap<Part, (Span, &'a Item)>,
    remarks: Vec<Remark>,
}

impl<'a> Assembly<'a> {
    fn graph(&mut self) -> Option<Graph> {
        self.check_top()?;
        // A clock that stands in for a bad one lets the rest be checked. It has one instant, so it invents no conflict.
        let clock = self.root.field("clock").and_then(|clock| self.decode::<format::Clock>(clock));
        let stop_when = clock.as_ref().and_then(|clock| clock.stop_when.clone());
        let mut graph = Graph::new(clock.map_or(Clock::new(Period::hertz(1)).until(Time::ZERO), |clock| {
            Clock::new(clock.step)
                .starting_at(clock.start.unwrap_or_default())
                .until(clock.stop.unwrap_or(Time::FOREVER))
        }));
        graph.loops(self.root.field("loops").and_then(|loops| self.decode(loops)).unwrap_or_default());
        // With no agents, every name in the rest would be one more error.
        self.section(self.root, "agents", Bracket::Curly).filter(|_| self.root.field("agents").is_some())?;
        self.parts(&mut graph, self.root);
        self.templates.instances.iter().for_each(|instance| self.instance(&mut graph, instance, &instance.path));
        for Host { name, item, network } in self.workshop.hosts.iter().filter(|_| self.templates.remarks.is_empty()) {
            let (links, field) =
                (network.iter().flat_map(|(network, _)| connect(&mut graph, name, network)), item.nearest("network"));
            self.origins.extend(links.map(|link| (link, (field.span, field))));
        }
        self.section(self.root, "record", Bracket::Square)
            .into_iter()
            .flatten()
            .for_each(|entry| self.record(&mut graph, &entry.value));
        if let Some(condition) = stop_when {
            // No part can be called `clock`, so the name is free.
            let item = self.root.nearest("clock.stop_when");
            self.place_sub_graph(&mut graph, &Placement::new("clock"), &StopWhen::new(condition), (item.span, item));
        }
        Some(graph)
    }

    /// Adds what a scene and a sub-graph both hold.
    fn parts(&mut self, graph: &mut Graph, body: &'a Item) {
        for (section, add) in
            [("agents", Self::agent as fn(&mut Self, &mut Graph, String, &'a Entry)), ("nodes", Self::node)]
        {
            let mut seen = HashMap::new();
            for entry in self.section(body, section, Bracket::Curly).into_iter().flatten() {
                let Some(name) = self.key(entry) else { continue };
                self.check_name(&name, entry.head());
                let is_own = entry.value.name().is_some_and(|kind| self.templates.known.contains_key(kind));
                let expands =
                    is_own || entry.value.name().is_some_and(|kind| self.registry.sub_graphs.contains_key(kind));
                match seen.insert(name.clone(), (entry.head(), expands)) {
                    // The graph cannot tell, since a sub-graph may have no node of its own name.
                    Some((first, expanded)) if expands || expanded => {
                        self.remarks.push(
                            Remark::error(format_args!("the name `{name}` is used twice")).at(entry.head()).at(first),
                        );
                    }
                    _ if is_own && !self.templates.remarks.is_empty() => _ = graph.reserve(name),
                    _ if is_own => {}
                    _ => add(self, graph, name, entry),
                }
            }
        }
        self.section(body, "links", Bracket::Square)
            .into_iter()
            .flatten()
            .for_each(|entry| self.link(graph, &entry.value));
        self.section(body, "stewards", Bracket::Curly)
            .into_iter()
            .flatten()
            .for_each(|entry| self.steward(graph, entry));
    }

    /// Adds one use of a user's sub-graph, inside the scopes of `path`.
    fn instance(&mut self, graph: &mut Graph, instance: &'a Instance, path: &[String]) {
        let Some((name, inner)) = path.split_first().filter(|_| self.templates.remarks.is_empty()) else { return };
        graph.within(name, |graph| {
            if inner.is_empty() { self.parts(graph, &instance.body) } else { self.instance(graph, instance, inner) }
        });
        if let Some(item) = instance.body.field("output").filter(|_| inner.is_empty())
            && let Some(output) = self.decode::<String>(item)
        {
            self.origins.insert(graph.node(name, Node::or([format!("{name}/{output}")])), (instance.at, item));
        }
    }

    fn sub_graph(&mut self, graph: &mut Graph, name: String, entry: &'a Entry) {
        let (item, is_common) = (&entry.value, |field: &str| fields_of::<Placement>().contains(&field));
        let made = self.registry.sub_graphs[item.name().unwrap_or_default()](
            self.decoder,
            &item.with_fields(|field| !is_common(field)),
        );
        let sub_graph = made.value.filter(|_| made.mistakes.is_empty());
        self.remarks.extend(made.mistakes);
        match self.decode::<Placement>(&item.with_fields(is_common)).zip(sub_graph) {
            Some((mut placement, sub_graph)) => {
                placement.name = name;
                self.place_sub_graph(graph, &placement, &*sub_graph, (entry.head(), item));
            }
            None => _ = graph.reserve(name),
        }
    }

    fn place_sub_graph(
        &mut self,
        graph: &mut Graph,
        placement: &Placement,
        sub_graph: &dyn SubGraph,
        origin: (Span, &'a Item),
    ) {
        match placement.add(graph, sub_graph) {
            Ok(parts) => self.origins.extend(parts.into_iter().map(|part| (part, origin))),
            Err(error) => {
                let path = error.parameter_path().unwrap_or_default();
                let field = path
                    .rsplit('.')
                    .next()
                    .filter(|field| field.starts_with(char::is_alphabetic))
                    .map(|field| format!("`{field}`: "));
                self.remarks.push(
                    Remark::error(format_args!("{}{error}", field.unwrap_or_default()))
                        .at(origin.1.nearest(path).head()),
                );
                graph.reserve(&placement.name);
            }
        }
    }

    /// `None` if this is no scene that can be read at all.
    fn check_top(&mut self) -> Option<()> {
        let root = self.root;
        if root.bracket() != Some(Bracket::Round) || root.name().is_some_and(|name| name != "Scene") {
            return self
                .refuse(Remark::error(format_args!("expected `Scene(…)`, found {}", root.describe())).at(root.head()));
        }
        if let Some(item) = root.field("format")
            && let Some(version) = self.decode::<u32>(item).filter(|version| !(1..=format::VERSION).contains(version))
        {
            let message =
                format!("the scene has format {version}, and this version of SPAM reads format {}", format::VERSION);
            return self.refuse(Remark::error(message).at(item.span));
        }
        self.decode::<format::Top>(root);
        Some(())
    }

    fn section(&mut self, body: &'a Item, name: &str, bracket: Bracket) -> Option<&'a [Entry]> {
        let Some(item) = body.field(name) else { return Some(&[]) };
        if item.bracket() == Some(bracket) {
            return Some(item.entries());
        }
        let expected = if bracket == Bracket::Curly { "a map like `{\"name\": …}`" } else { "a list in `[…]`" };
        self.refuse(Remark::error(format_args!("expected {expected}, found {}", item.describe())).at(item.head()))
    }

    fn agent(&mut self, graph: &mut Graph, name: String, entry: &'a Entry) {
        let item = &entry.value;
        let made =
            self.look_up(&self.registry.kinds, "kind of agent", item).map(|kind| (kind.make)(&self.workshop, item));
        if made.as_ref().is_none_or(|made| !made.mistakes.is_empty()) {
            graph.reserve(&name);
        }
        if let Some(made) = made {
            self.remarks.extend(made.mistakes);
            self.origins.extend(made.value.map(|agent| (graph.agent(name, agent), (entry.head(), item))));
        }
    }

    fn node(&mut self, graph: &mut Graph, name: String, entry: &'a Entry) {
        let item = &entry.value;
        let (registry, kind) = (self.registry, item.name().unwrap_or("Or"));
        let node = match registry.transformers.get(kind) {
            Some(make) => self.decode::<format::Transform>(item).map(|node| make(node.inputs)),
            None if registry.sub_graphs.contains_key(kind) => return self.sub_graph(graph, name, entry),
            None if format::NODES.contains(&kind) => self.decode(item).and_then(|node| self.built_in_node(node, item)),
            None => {
                let added =
                    registry.transformers.keys().chain(registry.sub_graphs.keys()).chain(self.templates.known.keys());
                let help = suggest(kind, format::NODES.into_iter().chain(added.map(String::as_str)));
                self.refuse(
                    Remark::error(format_args!("there is no kind of node `{kind}`")).advise(help).at(item.head()),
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
        let either =
            |fields: &str| Remark::error(format_args!("this needs exactly one of the fields {fields}")).at(item.head());
        Some(match node {
            Written::Starter => Node::starter(),
            Written::Splitter { input, step: Some(step), length: None, on_change: false } => {
                Node::splitter(input, step)
            }
            Written::Splitter { input, step: None, length: Some(length), on_change: false } => {
                Node::splitter_by(input, length)
            }
            Written::Splitter { input, step: None, length: None, on_change: true } => Node::steps(input),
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

    fn link(&mut self, graph: &mut Graph, item: &'a Item) {
        let name = item.field("name").and_then(|name| Some((name.text()?, name.span)));
        name.into_iter().for_each(|(name, span)| self.check_name(name, span));
        if let Some(link) = self.decode(item).and_then(|link| self.whole_link(link, item)) {
            self.origins.insert(graph.link(link), (item.span, item));
            return;
        }
        // The link is lost, but recording its ends still has their names checked.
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
        if let Some(map) = written.map {
            link = link.map(self.formula(&map, &["x"], item.nearest("map"))?);
        }
        Some(link)
    }

    fn steward(&mut self, graph: &mut Graph, entry: &'a Entry) {
        let (Some(actuator), item, registry) = (self.key(entry), &entry.value, self.registry) else { return };
        let before = self.remarks.len();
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
        }
        let part = match self.remarks.len() == before {
            true => graph.steward(actuator, settings),
            false => graph.reserve(actuator),
        };
        self.origins.insert(part, (entry.head(), item));
    }

    fn record(&mut self, graph: &mut Graph, item: &'a Item) {
        if let Some(actuator) = self.decode::<String>(item) {
            self.origins.insert(graph.record(actuator), (item.span, item));
        }
    }

    fn key(&mut self, entry: &Entry) -> Option<String> {
        self.decode(entry.key.as_ref()?)
    }

    /// `--set` must be able to tell a part's name from the scene's own fields.
    fn check_name(&mut self, name: &str, span: Span) {
        if format::FIELDS.contains(&name) {
            self.remarks
                .push(Remark::error(format_args!("`{name}` is a field of the scene, so it cannot be a name")).at(span));
        }
        if name.contains('/') {
            self.remarks.push(
                Remark::error(format_args!("`{name}` cannot be a name, since `/` leads into a sub-graph")).at(span),
            );
        }
    }

    fn look_up<T>(&mut self, known: &'a BTreeMap<String, T>, what: &str, item: &Item) -> Option<&'a T> {
        let help = |name| suggest(name, known.keys().map(String::as_str));
        let remark = match item.name() {
            Some(name) if known.contains_key(name) => return known.get(name),
            Some(name) => Remark::error(format_args!("there is no {what} `{name}`")).advise(help(name)),
            None => {
                let message = format!("expected the name of a {what}, found {}", item.describe());
                Remark::error(message).advise(help(item.text().unwrap_or_default()))
            }
        };
        self.refuse(remark.at(item.head()))
    }

    fn look_up_word<T>(&mut self, known: &'a BTreeMap<String, T>, what: &str, item: &Item) -> Option<&'a T> {
        self.look_up(known, what, item).filter(|_| self.decode::<()>(item).is_some())
    }

    fn formula(&mut self, text: &str, variables: &[&str], item: &Item) -> Option<Formula> {
        let error = match Formula::parse(text, variables) {
            Ok(formula) => return Some(formula),
            Err(error) => error,
        };
        // Unless escapes have shifted the text, point into it.
        let Span { source, start, end } = item.span;
        let offset = self.decoder.sources[source].text[start..end].find(text).map(|offset| start + offset);
        let span =
            offset.map_or(item.span, |at| Span { source, start: at + error.span().start, end: at + error.span().end });
        self.refuse(Remark::error(&error).advise(error.help()).at(span))
    }

    /// The item as a `T`, if it holds no mistake.
    fn decode<T: DeserializeOwned>(&mut self, item: &Item) -> Option<T> {
        let decoded = self.decoder.decode(item);
        let value = decoded.value.filter(|_| decoded.mistakes.is_empty());
        self.remarks.extend(decoded.mistakes);
        value
    }

    fn refuse<T>(&mut self, remark: Remark) -> Option<T> {
        self.remarks.push(remark);
        None
    }

    fn place(&self, finding: &Finding) -> Remark {
        let span = |place: &Place| {
            let (whole, item) = match place.part() {
                Some(part) => *self.origins.get(&part)?,
                None => (self.root.head(), self.root),
            };
            let field = Some(item.nearest(place.field())).filter(|field| field.span != item.span);
            // A library's node has fields of its own, so a name is sought among those that were written.
            let sought = place.unknown_name().filter(|name| field.is_none_or(|field| field.text() != Some(name)));
            Some(sought.and_then(|name| item.find_text(name)).or(field.map(|field| field.span)).unwrap_or(whole))
        };
        let (message, help) = (finding.message().into(), finding.help().map(Into::into));
        Remark {
            severity: finding.severity(),
            message,
            help,
            spans: finding.places().iter().filter_map(span).collect(),
            inner: None,
        }
    }
}
