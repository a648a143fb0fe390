//! From a scene's tree to a graph, and from the graph's findings back to places in the file.

mod parts;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use spam_agents::network::connect;
use spam_core::names::suggest;
use spam_core::sorting::CollectOrdered;
use spam_core::{AnyAgent, Clock, Constants, Finding, Graph, Interval, Node, Part, Period, Place, Simulation, Time};

use super::budget::Resource;
use super::context::{BuildContext, Nesting};
use super::edition;
use super::hosts::Host;
use super::params::Params;
use super::registry::Registry;
use super::templates::{Instance, Templates};
use crate::format;
use crate::library::{Placement, StopWhen, SubGraph};
use crate::report::{Diagnostic, Span};
use crate::syntax::{BYTES_PER_VALUE, Bracket, Decoded, Decoder, Entry, Item, extend_digest, fields_of};

/// For each part of a graph, the item that it was made of.
pub(crate) type Origins = HashMap<Part, Span>;

/// The simulation, unless there are errors; and everything that was found.
pub(super) fn build(
    root: &Item,
    templates: &Templates,
    registry: &Registry,
    outer: Nesting<'_>,
    extend: impl FnOnce(&mut Graph),
) -> (Option<(Simulation, Origins)>, Vec<Diagnostic>) {
    let decoder = Decoder::new(&templates.sources);
    let mut diagnostics = templates.diagnostics.clone();
    let bodies = [root].into_iter().chain(templates.instances.iter().map(|instance| &instance.body));
    let agents = bodies.clone().filter_map(|body| body.field("agents")).map(|agents| agents.entries().len()).sum();
    diagnostics.extend(outer.budget.spend(Resource::Agents, agents).err().map(|it| it.at(root.nearest_head("agents"))));
    if outer.budget.is_exhausted() {
        return (None, diagnostics);
    }
    let has_lookup_kind =
        registry.kinds.get("Lookup").is_some_and(|it| it.is_lookup) && !templates.known.contains_key("Lookup");
    let is_known_format = format::check_version(decoder, root, "scene", format::VERSION);
    // With a bad parameter, each of its uses would be one more error.
    let read = |()| {
        let top = || Some(decoder.decode::<format::Top>(root).errors).filter(|errors| !errors.is_empty());
        Params::read(root, decoder, outer, has_lookup_kind).map_err(|errors| top().unwrap_or(errors))
    };
    let params = match is_known_format.map_err(|it| vec![it]).and_then(read) {
        Ok(params) => params,
        Err(errors) => return (None, errors),
    };
    let within = |instance: &Instance| params.within(&instance.body, decoder, outer).filter(|_| has_lookup_kind);
    let inner_constants: Vec<_> = templates.instances.iter().map(within).collect();
    let Params { constants, contents } = params;
    let decoder = Decoder { constants: Some(&constants), ..decoder };
    diagnostics.extend(templates.ambiguous_names(root));
    let network_roles = registry.kinds.iter().map(|(name, kind)| (name.as_str(), kind.network_role)).collect_ordered();
    let hosts = Host::all(root, templates, &network_roles, &mut diagnostics);
    let mut context = BuildContext::new(decoder, outer, &hosts);
    (context.contents, context.bodies) = (contents.into(), bodies.collect());
    context.scopes = [String::new()]
        .into_iter()
        .chain(templates.instances.iter().map(|it| it.path.join("/") + "/"))
        .collect_ordered();
    let mut assembly = Assembly {
        root,
        templates,
        registry,
        decoder,
        context,
        scope: String::new(),
        origins: HashMap::new(),
        diagnostics,
    };
    let Some(mut graph) = assembly.graph(&inner_constants).filter(|_| !outer.budget.is_exhausted()) else {
        return (None, assembly.diagnostics);
    };
    graph.edition(edition::of(root, templates, &assembly.context.contents.borrow(), assembly.context.gateway.get()));
    outer.units.give(outer.prefix, &mut graph);
    extend(&mut graph);
    let built = graph.build();
    if let Ok(simulation) = &built {
        outer.units.take(outer.prefix, simulation, |agent| hosts.iter().any(|host| host.name == agent));
    }
    let findings = match &built {
        Ok(_) if !assembly.diagnostics.is_empty() => return (None, assembly.diagnostics),
        Ok(simulation) => simulation.findings(),
        Err(error) => error.findings(),
    };
    let placed: Vec<_> = findings.iter().map(|finding| assembly.place(finding)).collect();
    assembly.diagnostics.extend(placed);
    assembly.diagnostics.extend(hosts.iter().filter_map(|host| host.lacks_network(&hosts)).filter(|_| built.is_ok()));
    assembly.diagnostics.extend(assembly.context.diagnostics.take().into_iter().filter(|_| built.is_ok()));
    let origins = assembly.origins.into_iter().map(|(part, (_, item))| (part, item.span)).collect();
    (built.ok().zip(Some(origins)), assembly.diagnostics)
}

struct Assembly<'a> {
    root: &'a Item,
    registry: &'a Registry,
    decoder: Decoder<'a>,
    templates: &'a Templates,
    context: BuildContext<'a>,
    /// What the names start with in the sub-graph that is being added.
    scope: String,
    /// For each part, the span that stands for all of it, and the item that holds its fields.
    origins: HashMap<Part, (Span, &'a Item)>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Assembly<'a> {
    /// `inner_constants` has those of each use of a sub-graph, where they are not the scene's.
    fn graph(&mut self, inner_constants: &'a [Option<Arc<Constants>>]) -> Option<Graph> {
        self.check_top()?;
        // A clock that stands in for a bad one lets the rest be checked. It has one instant, so it invents no conflict.
        let clock = self.root.field("clock").and_then(|clock| self.decode::<format::Clock>(clock));
        let stop_when = clock.as_ref().and_then(|clock| clock.stop_when.clone());
        let mut graph = Graph::new(clock.map_or(Clock::new(Period::hertz(1)).until(Time::ZERO), |clock| {
            let cycles = Clock::new(clock.step).starting_at(clock.start.unwrap_or_default());
            clock
                .record_every
                .into_iter()
                .fold(cycles.until(clock.stop.unwrap_or(Time::FOREVER)), Clock::recording_every)
        }));
        let own_run = Interval::new(graph.clock().start(), graph.clock().stop().unwrap_or(Time::FOREVER));
        self.context.run.set(self.context.outer.run.unwrap_or(own_run));
        graph.set_constants(self.context.constants());
        graph.loops(self.root.field("loops").and_then(|loops| self.decode(loops)).unwrap_or_default());
        // With no agents, every name in the rest would be one more error.
        self.section(self.root, "agents", Bracket::Curly).filter(|_| self.root.field("agents").is_some())?;
        self.parts(&mut graph, self.root);
        let own = self.decoder;
        for (instance, constants) in self.templates.instances.iter().zip(inner_constants) {
            self.decoder = Decoder { constants: constants.as_ref().or(own.constants), ..own };
            self.context.decoder = self.decoder;
            self.instance(&mut graph, instance, &instance.path);
        }
        (self.decoder, self.context.decoder) = (own, own);
        for Host { name, item, network } in self.context.hosts.iter().filter(|_| self.templates.diagnostics.is_empty())
        {
            let (links, field) =
                (network.iter().flat_map(|network| connect(&mut graph, name, &network.name)), item.nearest("network"));
            self.origins.extend(links.map(|link| (link, (field.span, field))));
        }
        self.section(self.root, "record", Bracket::Square)
            .into_iter()
            .flatten()
            .for_each(|entry| self.record(&mut graph, &entry.value));
        if let Some(condition) = stop_when {
            // No part can be called `clock`, so the name is free.
            let item = self.root.nearest("clock.stop_when");
            self.place_sub_graph(&mut graph, &Placement::new("clock"), &StopWhen::new(condition), item.span, item);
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
                let Some(name) = self.key(entry) else {
                    entry.name().map(|unquoted| graph.reserve(unquoted));
                    continue;
                };
                self.check_name(&name, entry.head());
                let is_own = entry.value.name().is_some_and(|kind| self.templates.known.contains_key(kind));
                let expands =
                    is_own || entry.value.name().is_some_and(|kind| self.registry.sub_graphs.contains_key(kind));
                match seen.insert(name.clone(), (entry.head(), expands)) {
                    // The graph cannot tell, since a sub-graph may have no node of its own name.
                    Some((first, expanded)) if expands || expanded => {
                        self.diagnostics.push(
                            Diagnostic::error(format_args!("the name `{name}` is used twice"))
                                .at(entry.head())
                                .at(first),
                        );
                    }
                    _ if is_own && !self.templates.diagnostics.is_empty() => _ = graph.reserve(name),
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
        let Some((name, inner)) = path.split_first().filter(|_| self.templates.diagnostics.is_empty()) else { return };
        self.context.scope.set(instance.path.iter().fold(0, |so_far, name| extend_digest(so_far, name.as_bytes())));
        self.scope = instance.path.join("/") + "/";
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
        let sub_graph = self.accept(made);
        match self.decode::<Placement>(&item.with_fields(is_common)).zip(sub_graph) {
            Some((mut placement, sub_graph)) => {
                placement.name = name;
                self.place_sub_graph(graph, &placement, &*sub_graph, entry.head(), item);
            }
            None => _ = graph.reserve(name),
        }
    }

    fn place_sub_graph(
        &mut self,
        graph: &mut Graph,
        placement: &Placement,
        sub_graph: &dyn SubGraph,
        span: Span,
        item: &'a Item,
    ) {
        match placement.add(graph, sub_graph) {
            Ok(parts) => self.origins.extend(parts.into_iter().map(|part| (part, (span, item)))),
            Err(error) => {
                let path = error.parameter_path().unwrap_or_default();
                let field = path
                    .rsplit('.')
                    .next()
                    .filter(|field| field.starts_with(char::is_alphabetic))
                    .map(|field| format!("`{field}`: "));
                self.diagnostics.push(
                    Diagnostic::error(format_args!("{}{error}", field.unwrap_or_default()))
                        .at(item.nearest(path).head()),
                );
                graph.reserve(&placement.name);
            }
        }
    }

    /// `None` if this is not a scene that can be read at all.
    fn check_top(&mut self) -> Option<()> {
        let root = self.root;
        if root.bracket() != Some(Bracket::Round) || root.name().is_some_and(|name| name != "Scene") {
            return self.refuse(format::wrong_root_name(root, "Scene"));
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
        self.refuse(Diagnostic::error(format_args!("expected {expected}, found {}", item.describe())).at(item.head()))
    }

    fn agent(&mut self, graph: &mut Graph, name: String, entry: &'a Entry) {
        let (item, budget) = (&entry.value, self.context.outer.budget);
        let is_lost =
            self.templates.is_incomplete && item.name().is_some_and(|it| !self.registry.kinds.contains_key(it));
        if budget.is_exhausted() || is_lost {
            graph.reserve(name);
            return;
        }
        self.context.agent.replace(format!("{}{name}", self.scope));
        let made =
            self.look_up(&self.registry.kinds, "kind of agent", item).map(|kind| (kind.make)(&self.context, item));
        if made.as_ref().is_none_or(|made| !made.errors.is_empty()) {
            graph.reserve(&name);
        }
        if let Some(made) = made {
            let actuators =
                made.value.iter().flat_map(AnyAgent::actuators).map(|it| 1 + it.name().len() / BYTES_PER_VALUE).sum();
            made.value.iter().for_each(|agent| self.context.outer.units.note(agent));
            let spent = if actuators == 0 { Ok(()) } else { budget.spend(Resource::Actuators, actuators) };
            self.diagnostics
                .extend(made.errors.into_iter().chain(spent.err().map(|diagnostic| diagnostic.at(entry.head()))));
            self.origins.extend(made.value.map(|agent| (graph.agent(name, agent), (entry.head(), item))));
        }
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
            self.diagnostics.push(
                Diagnostic::error(format_args!("`{name}` is a field of the scene, so it cannot be a name")).at(span),
            );
        }
        if name.contains('/') {
            self.diagnostics.push(
                Diagnostic::error(format_args!("`{name}` cannot be a name, since `/` leads into a sub-graph")).at(span),
            );
        }
    }

    fn look_up<T>(&mut self, known: &'a BTreeMap<String, T>, what: &str, item: &Item) -> Option<&'a T> {
        let help = |name| suggest(name, known.keys().map(String::as_str));
        let diagnostic = match item.name() {
            Some(name) if known.contains_key(name) => return known.get(name),
            Some(name) => Diagnostic::error(format_args!("there is no {what} `{name}`")).with_help(help(name)),
            None => {
                let message = format!("expected the name of a {what}, found {}", item.describe());
                Diagnostic::error(message).with_help(help(item.text().unwrap_or_default()))
            }
        };
        self.refuse(diagnostic.at(item.head()))
    }

    fn look_up_word<T>(&mut self, known: &'a BTreeMap<String, T>, what: &str, item: &Item) -> Option<&'a T> {
        self.look_up(known, what, item).filter(|_| self.decode::<()>(item).is_some())
    }

    /// The item as a `T`, if it holds no error.
    fn decode<T: DeserializeOwned>(&mut self, item: &Item) -> Option<T> {
        self.accept(self.decoder.decode(item))
    }

    fn accept<T>(&mut self, decoded: Decoded<T>) -> Option<T> {
        let value = decoded.value.filter(|_| decoded.errors.is_empty());
        self.diagnostics.extend(decoded.errors);
        value
    }

    fn refuse<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.diagnostics.push(diagnostic);
        None
    }

    fn place(&self, finding: &Finding) -> Diagnostic {
        let span = |place: &Place| {
            let (whole, item) = match place.part() {
                Some(part) => *self.origins.get(&part)?,
                None => (self.root.head(), self.root),
            };
            let field = Some(item.nearest(place.field())).filter(|field| field.span != item.span);
            // A library's node has fields of its own, so a name is sought among those that were written.
            let sought = place.unknown_name().filter(|name| field.is_none_or(|field| field.text() != Some(name)));
            Some(
                sought
                    .and_then(|name| {
                        item.find_text(|text| text == name).or_else(|| item.find_text(|text| text.contains(name)))
                    })
                    .or(field.map(|field| field.span))
                    .unwrap_or(whole),
            )
        };
        Diagnostic { spans: finding.places().iter().filter_map(span).collect(), ..finding.clone().into() }
    }
}
