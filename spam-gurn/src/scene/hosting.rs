//! What a kind of host, or of network, is told of its place in a scene.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use spam_core::names::suggest;
use spam_core::{Agent, AgentError, AnyAgent};

use super::context::BuildContext;
use super::files::Files;
use super::hosts::{Host, Reach};
use crate::syntax::{Decoded, Item, fields_of, unknown_field};

/// What a scene says of a [host](crate::Registry::host), besides the parameters of its kind.
pub struct Hosting<'a> {
    files: &'a Files<'a>,
    host: &'a Host<'a>,
    common: Common,
}

/// What a scene says of a [network](crate::Registry::network), besides the parameters of its kind.
pub struct Networking<'a> {
    files: &'a Files<'a>,
    item: &'a Item,
}

/// The fields that all kinds of host have.
#[derive(Deserialize)]
#[expect(dead_code, reason = "other hosts need `network` and `group` too, and so those are read from the item")]
struct Common {
    world: String,
    #[serde(default)]
    set: Vec<String>,
    network: Option<String>,
    group: Option<String>,
}

impl Hosting<'_> {
    /// If the settings have errors, `make` gets them without those fields, so that its world's errors are found too.
    pub(super) fn make<S: DeserializeOwned, A: Agent>(
        context: &BuildContext<'_>,
        item: &Item,
        make: impl FnOnce(S, &Hosting<'_>) -> Result<A, AgentError>,
    ) -> Decoded<AnyAgent> {
        let Decoded { value: settings, errors, .. } = settings_of(context, item);
        let host = context.hosts.iter().find(|host| std::ptr::eq(host.item, item));
        let mut made = context.decoder.decode(&item.with_fields(is_common)).and_then(|common| {
            let Some((host, settings)) = host.zip(settings) else { return Ok(None) };
            Files::make_agent(context, item, |files| make(settings, &Hosting { files, host, common })).map(Some)
        });
        let value = made.value.flatten().filter(|_| errors.is_empty());
        made.errors.extend(errors);
        Decoded { value, errors: made.errors, missing: made.missing }
    }

    /// Its agent's name, with those of the sub-graphs around it.
    pub fn name(&self) -> &str {
        &self.host.name
    }

    /// Its field `world`: a path, for [`files`](Self::files) to read.
    pub fn world(&self) -> &str {
        &self.common.world
    }

    /// Its field `set`: what is to be changed in the world.
    pub fn overrides(&self) -> &[String] {
        &self.common.set
    }

    /// Its field `group`, or else the name of the world's file, with no folder and no ending.
    pub fn group(&self) -> &str {
        group_of(self.host.item)
    }

    /// The way to its world, and to any other file that it names.
    pub fn files(&self) -> &Files<'_> {
        self.files
    }

    /// Whether the scene gives a parameter, for a default that depends on the scene.
    pub fn is_given(&self, parameter: &str) -> bool {
        self.host.item.field(parameter).is_some()
    }

    /// The reach of the host's network, if it has one.
    pub fn reach(&self) -> Option<Reach> {
        self.host.network.as_ref().map(|network| network.reach)
    }

    /// The hosts in this scene that have its kind, its group and its network, with their settings. It is one of them.
    pub fn fellows<S: DeserializeOwned>(&self) -> impl Iterator<Item = (&str, S)> {
        let (own, context) = (self.host, self.files.context);
        let is_fellow = move |other: &&Host<'_>| {
            own.network.as_ref().map_or(other.name == own.name, |network| other.is_on(network.item))
                && (other.item.name(), group_of(other.item)) == (own.item.name(), group_of(own.item))
        };
        context.hosts.iter().filter(is_fellow).filter_map(|it| Some((&*it.name, settings_of(context, it.item).value?)))
    }

    /// Refuses a name that is of no host, where its network lets that be known.
    pub fn check_peer(&self, name: &str) -> Result<(), AgentError> {
        let names = || self.files.context.hosts.iter().map(|host| host.name.as_str());
        if self.reach() != Some(Reach::Scene) || names().any(|known| known == name) {
            return Ok(());
        }
        let help = suggest(name, names()).map(|help| format!("; {help}")).unwrap_or_default();
        Err(AgentError::new(format_args!("there is no host `{name}`{help}")))
    }
}

impl<'a> Networking<'a> {
    /// The scene's `seed`, or 0.
    pub fn seed(&self) -> u64 {
        let context = self.files.context;
        context.bodies.first().and_then(|root| context.decoder.decode(root.field("seed")?).value).unwrap_or(0)
    }

    pub(super) fn new(files: &'a Files<'a>, item: &'a Item) -> Self {
        Self { files, item }
    }

    /// The names of the hosts that name it as their network.
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.files.context.hosts.iter().filter(|host| host.is_on(self.item)).map(|host| host.name.as_str())
    }

    /// The way to any file that it names.
    pub fn files(&self) -> &Files<'_> {
        self.files
    }
}

fn is_common(field: &str) -> bool {
    fields_of::<Common>().contains(&field)
}

/// The parameters of a host whose settings are an `S`.
pub(super) fn parameters_of<S: DeserializeOwned>() -> impl Iterator<Item = &'static str> + Clone {
    fields_of::<Common>().iter().chain(fields_of::<S>().iter().filter(|field| !is_common(field))).copied()
}

/// A common field goes to the settings too, if they have it. For an unknown field, names of both kinds are suggested.
fn settings_of<S: DeserializeOwned>(context: &BuildContext<'_>, item: &Item) -> Decoded<S> {
    let own = fields_of::<S>();
    let known = parameters_of::<S>;
    let unknown = item.entries().iter().filter_map(|entry| {
        let name = entry.name().filter(|name| known().all(|field| field != *name))?;
        Some(unknown_field(name, known()).at(entry.head()))
    });
    let mut decoded = context.decoder.decode(&item.with_fields(|field| field.is_empty() || own.contains(&field)));
    decoded.errors.extend(unknown);
    decoded
}

fn group_of(item: &Item) -> &str {
    let text = |field| item.field(field).and_then(Item::text);
    text("group").or_else(|| Path::new(text("world")?).file_stem()?.to_str()).unwrap_or_default()
}

impl fmt::Debug for Hosting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hosting").field("name", &self.host.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for Networking<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Networking").finish_non_exhaustive()
    }
}
