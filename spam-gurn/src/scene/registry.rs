//! The names under which scenes find Rust types.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use spam_agents::AgentSpec;
use spam_agents::controls::Controls;
use spam_agents::picture::Draw;
use spam_core::names::is_name;
use spam_core::{Agent, AgentError, AnyAgent, Forecast, Forecaster, Node, Resolve, Resolver, Transformer};

use super::context::BuildContext;
use super::files::Files;
use super::hosting::{Hosting, Networking, parameters_of};
use super::hosts::{NetworkRole, Reach};
use crate::controls::ControlsKind;
use crate::display::DisplayKind;
use crate::library::SubGraph;
use crate::syntax::{Decoded, Decoder, Item, fields_of};

/// The kinds of agent that scenes can name, and users' own resolvers, forecasters and transformers.
///
/// The default one holds everything that is built in. What is added later hides an earlier thing of its name.
#[derive(Clone)]
pub struct Registry {
    pub(crate) kinds: BTreeMap<String, Kind>,
    pub(crate) resolvers: BTreeMap<String, Resolve>,
    pub(crate) forecasters: BTreeMap<String, Forecast>,
    pub(crate) transformers: BTreeMap<String, Arc<MakeNode>>,
    pub(crate) sub_graphs: BTreeMap<String, MakeSubGraph>,
    pub(crate) displays: Vec<DisplayKind>,
    pub(crate) controls: Vec<ControlsKind>,
    /// Modules for the page, by name.
    pub(crate) editors: BTreeMap<String, String>,
}

pub(super) trait MakeAgent: Fn(&BuildContext<'_>, &Item) -> Decoded<AnyAgent> + Send + Sync + 'static {}
impl<F: Fn(&BuildContext<'_>, &Item) -> Decoded<AnyAgent> + Send + Sync + 'static> MakeAgent for F {}

type MakeSubGraph = fn(Decoder<'_>, &Item) -> Decoded<Box<dyn SubGraph>>;
type MakeNode = dyn Fn(Decoder<'_>, &Item, Vec<String>) -> Decoded<Node> + Send + Sync;

/// One kind of agent in a [`Registry`], and what `spam agents` says about it.
#[derive(Clone)]
pub struct Kind {
    pub(super) make: Arc<dyn MakeAgent>,
    pub(crate) about: String,
    pub(crate) example: Option<String>,
    /// Each field, with its help.
    pub(crate) parameters: Vec<(&'static str, String)>,
    pub(super) network_role: NetworkRole,
    /// Whether making an agent of this kind may open files.
    pub(crate) reads_files: bool,
    /// Whether it is the built-in look-up table, which formulas can call too.
    pub(crate) is_lookup: bool,
}

impl Registry {
    /// One with nothing in it.
    pub fn empty() -> Self {
        Self {
            kinds: BTreeMap::new(),
            resolvers: BTreeMap::new(),
            forecasters: BTreeMap::new(),
            transformers: BTreeMap::new(),
            sub_graphs: BTreeMap::new(),
            displays: Vec::new(),
            controls: Vec::new(),
            editors: BTreeMap::new(),
        }
    }

    /// The names of its kinds of agent.
    pub fn kind_names(&self) -> impl Iterator<Item = &str> {
        self.kinds.keys().map(String::as_str)
    }

    /// Registers a kind of agent. Its parameters are the fields that serde reads.
    pub fn agent<A: Agent + DeserializeOwned>(&mut self, name: impl Into<String>) -> &mut Kind {
        self.kind::<A>(name, NetworkRole::None, |context, item| context.decoder.decode::<A>(item).map(AnyAgent::from))
    }

    /// Registers a kind whose formulas see the scene's parameters, or that has random numbers. Its own parameters are the fields of `S`.
    pub fn agent_of_spec<S: AgentSpec>(&mut self, name: impl Into<String>) -> &mut Kind {
        self.kind::<S>(name, NetworkRole::None, |context, item| {
            let build =
                |spec: S| Files::make(context, item, |_| spec.build(&context.constants(), &context.agent.borrow()));
            context.decoder.decode(item).and_then(build)
        })
    }

    /// Registers a kind whose agents are made of parameters `P`, and of the [`Files`] that those name.
    ///
    /// ```
    /// use spam_gurn::agents::Variable;
    /// use spam_gurn::{Files, Registry, Scene};
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Length { file: String }
    ///
    /// let mut registry = Registry::default();
    /// registry.agent_with("Length", |length: Length, files: &Files<'_>| Ok(Variable::new(files.read(&length.file)?.len() as f64)));
    ///
    /// let scene = Scene::parse("scene.ron", r#"Scene(clock: (step: 1), agents: {"n": Length(file: "nowhere.txt")})"#)?;
    /// assert!(scene.check(&registry).to_string().contains("cannot read nowhere.txt"));
    /// # Ok::<(), spam_gurn::Report>(())
    /// ```
    pub fn agent_with<P: DeserializeOwned, A: Agent>(
        &mut self,
        name: impl Into<String>,
        make: impl Fn(P, &Files<'_>) -> Result<A, AgentError> + Send + Sync + 'static,
    ) -> &mut Kind {
        let kind = self.kind::<P>(name, NetworkRole::None, move |context, item| {
            context
                .decoder
                .decode(item)
                .and_then(|parameters| Files::make_agent(context, item, |files| make(parameters, files)))
        });
        kind.reads_files = true;
        kind
    }

    /// Registers a kind of host. Its parameters are the fields of `S`, and `world`, `set`, `network` and `group`.
    ///
    /// `S` is `()`, or a struct with named fields of which none is flattened. A scene links the host to the network that it names, so
    /// it must declare a [`Socket`](spam_agents::network::Socket).
    ///
    /// ```
    /// use spam_gurn::agents::{Timewarp, TimewarpSettings};
    /// use spam_gurn::{Hosting, Registry};
    ///
    /// Registry::default().host("Spectator", |(), host: &Hosting<'_>| {
    ///     let mut settings = TimewarpSettings::default();
    ///     (settings.group, settings.observer) = (host.group().into(), true);
    ///     Ok(Timewarp::new(host.name(), host.files().scene(host.world(), host.overrides())?, settings))
    /// });
    /// ```
    pub fn host<S: DeserializeOwned, A: Agent>(
        &mut self,
        name: impl Into<String>,
        make: impl Fn(S, &Hosting<'_>) -> Result<A, AgentError> + Send + Sync + 'static,
    ) -> &mut Kind {
        let kind = self.kind::<()>(name, NetworkRole::Host, move |context, item| Hosting::make(context, item, &make));
        kind.parameters.extend(parameters_of::<S>().map(|field| (field, String::new())));
        kind.parameter("world", "its file, relative to the scene")
            .parameter("set", "overrides of the world, as for --set")
            .parameter("network", "the agent that carries its packets")
            .parameter("group", "hosts with the same share a world (from the name of the world's file)")
    }

    /// Registers a kind that hosts can name as their `network`. Its parameters are the fields of `P`.
    ///
    /// For each of them, it must have [the actuators](spam_agents::network) `from.HOST` and `to.HOST`.
    pub fn network<P: DeserializeOwned, A: Agent>(
        &mut self,
        name: impl Into<String>,
        reach: Reach,
        make: impl Fn(P, &Networking<'_>) -> Result<A, AgentError> + Send + Sync + 'static,
    ) -> &mut Kind {
        self.kind::<P>(name, NetworkRole::Network(reach), move |context, item| {
            context.decoder.decode(item).and_then(|parameters| {
                (reach == Reach::Processes).then(|| context.open_gateway(item)).transpose()?;
                Files::make_agent(context, item, |files| make(parameters, &Networking::new(files, item)))
            })
        })
    }

    /// Like [`agent`](Self::agent), for one that can [`Draw`] itself in the page's viewport.
    pub fn display<A: Draw + DeserializeOwned>(&mut self, name: impl Into<String>) -> &mut Kind {
        self.displays.push(DisplayKind::of::<A>());
        self.agent::<A>(name)
    }

    /// Has the page show the [`Controls`] of each agent of this type. Its kind is registered as any other is.
    pub fn controls<A: Controls>(&mut self) {
        self.controls.push(ControlsKind::of::<A>());
    }

    /// Gives the page the editor that actuators name with [`Editor::Custom`](spam_core::Editor::Custom).
    ///
    /// The `module` is JavaScript. Its default export is called with an empty element, the actuator's description and
    /// a function that makes an edit, and gives back a function that is to be called with each new value.
    ///
    /// # Panics
    /// If the name is not of ASCII letters, digits, `_` and `-`.
    pub fn editor(&mut self, name: &str, module: impl Into<String>) {
        assert!(name.is_ascii() && is_name(name), "an editor cannot be called `{name}`");
        self.editors.insert(name.into(), module.into());
    }

    /// Lets a scene have the node `NAME(…)`, with the fields that serde reads and those of a [`Placement`](crate::library::Placement).
    pub fn sub_graph<S: SubGraph + DeserializeOwned + 'static>(&mut self, name: impl Into<String>) {
        self.sub_graphs.insert(name.into(), |decoder, item| decoder.decode::<S>(item).map(|made| Box::new(made) as _));
    }

    /// A kind whose parameters are the fields of `P`.
    fn kind<P: DeserializeOwned>(
        &mut self,
        name: impl Into<String>,
        network_role: NetworkRole,
        make: impl MakeAgent,
    ) -> &mut Kind {
        let parameters = fields_of::<P>().iter().map(|&field| (field, String::new())).collect();
        let (make, reads_files) = (Arc::new(make), network_role == NetworkRole::Host);
        let kind =
            Kind { make, about: String::new(), example: None, parameters, network_role, reads_files, is_lookup: false };
        let name = name.into();
        self.kinds.remove(&name);
        self.kinds.entry(name).or_insert(kind)
    }

    /// Lets a scene say `resolve: NAME`.
    pub fn resolver(&mut self, name: impl Into<String>, resolver: impl Resolver) {
        self.resolvers.insert(name.into(), Resolve::custom(resolver));
    }

    /// Lets a scene say `forecast: NAME`.
    pub fn forecaster(&mut self, name: impl Into<String>, forecaster: impl Forecaster) {
        self.forecasters.insert(name.into(), Forecast::custom(forecaster));
    }

    /// Lets a scene have the node `NAME(inputs: ["a", "b"], …)`. Its other fields are the parameters `P`, or `()` for none.
    ///
    /// ```
    /// use spam_gurn::core::map_fn;
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Gain { by: f64 }
    ///
    /// let mut registry = spam_gurn::Registry::default();
    /// registry.transformer("Square", |()| map_fn(|x: f64| x * x));
    /// registry.transformer("Gain", |Gain { by }| map_fn(move |x: f64| by * x));
    /// ```
    pub fn transformer<P: DeserializeOwned, T: Transformer>(
        &mut self,
        name: impl Into<String>,
        make: impl Fn(P) -> T + Send + Sync + 'static,
    ) {
        let make = move |decoder: Decoder<'_>, item: &Item, inputs| {
            decoder.decode(item).map(|parameters| Node::transform(inputs, make(parameters)))
        };
        self.transformers.insert(name.into(), Arc::new(make));
    }
}

impl Kind {
    /// Says in a line what it is.
    pub fn about(&mut self, text: impl Into<String>) -> &mut Self {
        self.about = text.into();
        self
    }

    /// Says in a line what a parameter is.
    ///
    /// # Panics
    /// If the agent has no such parameter.
    pub fn parameter(&mut self, name: &str, help: impl Into<String>) -> &mut Self {
        let parameter = self.parameters.iter_mut().find(|(field, _)| *field == name);
        parameter.unwrap_or_else(|| panic!("the agent has no parameter `{name}`")).1 = help.into();
        self
    }

    /// Shows its use, like `Lag(time: 0.5)`. The actuators that are listed are those of this example.
    pub fn example(&mut self, ron: impl Into<String>) -> &mut Self {
        self.example = Some(ron.into());
        self
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry").field("kinds", &self.kinds.keys()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kind").field("about", &self.about).finish_non_exhaustive()
    }
}
