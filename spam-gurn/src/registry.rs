//! The names under which scenes find Rust types.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use spam_agents::fmi::FmuFile;
use spam_agents::picture::Draw;
use spam_core::{Agent, AnyAgent, Forecast, Forecaster, Node, Resolve, Resolver, Transformer, is_name};

use crate::display::DisplayKind;
use crate::library::SubGraph;
use crate::report::Remark;
use crate::scene::hosts::{Host, WorldFile};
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
    /// Modules for the page, by name.
    pub(crate) editors: BTreeMap<String, String>,
}

/// What an agent is made with.
pub(crate) struct Workshop<'a> {
    pub(crate) decoder: Decoder<'a>,
    pub(crate) registry: &'a Registry,
    /// The files of this scene and of those around it.
    pub(crate) around: &'a [PathBuf],
    pub(crate) hosts: &'a [Host<'a>],
    /// Warnings and notes from the making.
    pub(crate) remarks: RefCell<Vec<Remark>>,
    /// The inner scenes' reports that are among those.
    pub(crate) remarked: RefCell<HashSet<String>>,
    pub(crate) used: RefCell<Used>,
    /// So that each is read, unpacked and loaded once.
    pub(crate) fmus: RefCell<HashMap<PathBuf, FmuFile>>,
    #[cfg_attr(not(feature = "zenoh"), expect(dead_code, reason = "no such agent is made"))]
    pub(crate) has_zenoh: Cell<bool>,
}

/// The contents of the files that have been read, in a form that ignores their layout.
pub(crate) type Used = BTreeSet<Vec<u8>>;

impl<'a> Workshop<'a> {
    pub(crate) fn new(
        decoder: Decoder<'a>,
        registry: &'a Registry,
        around: &'a [PathBuf],
        hosts: &'a [Host<'a>],
    ) -> Self {
        let (remarks, remarked, used, fmus, has_zenoh) = Default::default();
        Self { decoder, registry, around, hosts, remarks, remarked, used, fmus, has_zenoh }
    }
}

pub(crate) type MakeAgent = fn(&Workshop<'_>, &Item) -> Decoded<AnyAgent>;
type MakeSubGraph = fn(Decoder<'_>, &Item) -> Decoded<Box<dyn SubGraph>>;
type MakeNode = dyn Fn(Vec<String>) -> Node + Send + Sync;

/// One kind of agent in a [`Registry`], and what `spam agents` says about it.
#[derive(Clone)]
pub struct Kind {
    pub(crate) make: MakeAgent,
    pub(crate) about: String,
    pub(crate) example: Option<String>,
    /// Each field, with its help.
    pub(crate) parameters: Vec<(&'static str, String)>,
    /// Whether it runs a `world`, and is linked to the `network` that it names.
    pub(crate) is_host: bool,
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
            editors: BTreeMap::new(),
        }
    }

    /// Registers a kind of agent. Its parameters are the fields that serde reads.
    pub fn agent<A: Agent + DeserializeOwned>(&mut self, name: impl Into<String>) -> &mut Kind {
        self.kind::<A>(name, |workshop, item| workshop.decoder.decode::<A>(item).map(AnyAgent::from))
    }

    /// Like [`agent`](Self::agent), for one that the page's viewport is to show.
    pub fn display<A: Draw + DeserializeOwned>(&mut self, name: impl Into<String>) -> &mut Kind {
        self.displays.push(DisplayKind::of::<A>());
        self.agent::<A>(name)
    }

    /// Gives the page the editor that actuators name with [`Editor::Own`](spam_core::Editor::Own).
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
    pub(crate) fn kind<P: DeserializeOwned>(&mut self, name: impl Into<String>, make: MakeAgent) -> &mut Kind {
        let parameters = fields_of::<P>().iter().map(|&field| (field, String::new())).collect();
        let kind = Kind { make, about: String::new(), example: None, parameters, is_host: false };
        let name = name.into();
        self.kinds.remove(&name);
        self.kinds.entry(name).or_insert(kind)
    }

    /// A kind of host, whose further parameters are the fields of `S`.
    pub(crate) fn host<S: DeserializeOwned>(&mut self, name: &str, make: MakeAgent) -> &mut Kind {
        let kind = self.kind::<WorldFile>(name, make);
        kind.parameters.extend(fields_of::<S>().iter().map(|&field| (field, String::new())));
        kind.is_host = true;
        kind.parameter("world", "a scene's file, relative to this one")
            .parameter("set", "overrides of the world, as for --set")
            .parameter("network", "the agent that carries its packets")
            .parameter("group", "hosts with the same share a world (from the name of the world's file)")
    }

    /// Lets a scene say `resolve: NAME`.
    pub fn resolver(&mut self, name: impl Into<String>, resolver: impl Resolver) {
        self.resolvers.insert(name.into(), Resolve::custom(resolver));
    }

    /// Lets a scene say `forecast: NAME`.
    pub fn forecaster(&mut self, name: impl Into<String>, forecaster: impl Forecaster) {
        self.forecasters.insert(name.into(), Forecast::custom(forecaster));
    }

    /// Lets a scene have the node `NAME(inputs: ["a", "b"])`. `make` is called for each such node.
    pub fn transformer<T: Transformer>(
        &mut self,
        name: impl Into<String>,
        make: impl Fn() -> T + Send + Sync + 'static,
    ) {
        self.transformers.insert(name.into(), Arc::new(move |inputs| Node::transform(inputs, make())));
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
