//! The kinds of agent that host a world, and how they find their network and each other.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use spam_agents::{DeadReckoning, Reckoning, SimulatedNetwork, Timewarp, TimewarpSettings};
use spam_core::{AnyAgent, Simulation, suggest};

use super::files::{inner_scene, load};
use super::templates::Templates;
use crate::registry::{Registry, Workshop};
use crate::report::{Remark, Span};
use crate::syntax::{Decoded, Item, fields_of};
use crate::zenoh;

/// What all kinds of host have.
#[derive(Deserialize)]
pub(crate) struct WorldFile {
    pub(super) world: String,
    #[serde(default)]
    pub(super) set: Vec<String>,
    /// [`Host::all`] has read it already.
    #[serde(rename = "network")]
    _network: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct ReckoningSettings {
    group: Option<String>,
    reckoning: Reckoning,
}

/// An agent whose kind is a host's. Names are whole, with those of the sub-graphs around them.
pub(crate) struct Host<'a> {
    pub(super) name: String,
    pub(super) item: &'a Item,
    pub(super) network: Option<(String, &'a Item)>,
}

impl<'a> Host<'a> {
    /// All in a scene. A network that does not exist is a mistake.
    pub(super) fn all(
        root: &'a Item,
        templates: &'a Templates,
        registry: &Registry,
        mistakes: &mut Vec<Remark>,
    ) -> Vec<Self> {
        let inner = templates.instances.iter().map(|instance| (instance.path.join("/") + "/", &instance.body));
        let scopes: Vec<_> = [(String::new(), root)].into_iter().chain(inner).collect();
        let agents = |body: &'a Item| {
            let entries = body.field("agents").map(Item::entries).unwrap_or_default();
            entries.iter().filter_map(|entry| Some((entry.name()?, &entry.value)))
        };
        let is_host = |item: &Item| {
            let built_in = item.name().filter(|&kind| !templates.known.contains_key(kind));
            built_in.and_then(|kind| registry.kinds.get(kind)).is_some_and(|kind| kind.is_host)
        };
        let mut hosts = Vec::new();
        for (scope, body) in &scopes {
            for (name, item) in agents(body).filter(|(_, item)| is_host(item)) {
                let all =
                    scopes.iter().flat_map(|(within, body)| agents(body).map(move |(name, item)| (within, name, item)));
                let network = item.field("network").and_then(|field| {
                    let wanted = field.text()?;
                    // From each scope around the host, the innermost last.
                    let found = all.clone().filter_map(|(within, name, item)| {
                        let whole = format!("{within}{name}");
                        let from = whole.strip_suffix(wanted).filter(|from| from.is_empty() || from.ends_with('/'));
                        from.is_some_and(|from| scope.starts_with(from)).then_some((whole, item))
                    });
                    let found = found.max_by_key(|(whole, _)| whole.len());
                    let unknown = Remark::error(format_args!("there is no network `{wanted}`")).at(field.span);
                    mistakes
                        .extend(found.is_none().then(|| unknown.advise(suggest(wanted, all.map(|(_, name, _)| name)))));
                    found
                });
                hosts.push(Self { name: format!("{scope}{name}"), item, network });
            }
        }
        hosts
    }

    fn is_on(&self, network: &Item) -> bool {
        self.network.as_ref().is_some_and(|(_, own)| std::ptr::eq(*own, network))
    }
}

/// The names of the hosts on a network.
pub(crate) fn on<'a>(workshop: &'a Workshop<'_>, network: &Item) -> impl Iterator<Item = &'a String> {
    workshop.hosts.iter().filter(move |host| host.is_on(network)).map(|host| &host.name)
}

pub(crate) fn network(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    workshop.decoder.decode(item).map(|network: SimulatedNetwork| network.hosts(on(workshop, item)).into())
}

pub(crate) fn timewarp(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    scene_host(workshop, item, |host, mut settings: TimewarpSettings, world, edition| {
        if settings.check > 0 && host.network.is_some() {
            let message = "a host that checks its world takes no network";
            return Err(Remark::error(message).at(item.nearest("check").span));
        }
        settings.group = group_of(item).into();
        // Between processes, the founders are those who are there when time starts.
        let is_open = host.network.as_ref().is_some_and(|(_, network)| network.name() == Some(zenoh::KIND));
        if item.field("founders").is_none() && !is_open {
            let is_founder = |other: &&Host<'_>| {
                let is_near =
                    host.network.as_ref().map_or(other.name == host.name, |(_, network)| other.is_on(network));
                let theirs = || workshop.decoder.decode::<TimewarpSettings>(&own_fields(other.item)).value;
                is_near
                    && (other.item.name(), group_of(other.item)) == (item.name(), group_of(item))
                    && theirs()
                        .is_some_and(|it| !it.observer && it.joins.is_none_or(|time| time <= world.clock().start()))
            };
            settings.founders = workshop.hosts.iter().filter(is_founder).map(|founder| founder.name.clone()).collect();
        }
        Ok(Timewarp::new(&host.name, world, settings).edition(edition).into())
    })
}

pub(crate) fn dead_reckoning(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    scene_host(workshop, item, |host, ReckoningSettings { group, reckoning }, world, edition| {
        let group = group.unwrap_or_else(|| format!("{}-reckoned", group_of(item)));
        Ok(DeadReckoning::new(&host.name, world, &group, reckoning).edition(edition).into())
    })
}

/// Refuses a name that is of no host here. On any but a simulated network, a host may be in another process.
pub(super) fn check_peer(workshop: &Workshop<'_>, host: &Host<'_>, name: &Item) -> Result<(), Remark> {
    let names = || workshop.hosts.iter().map(|host| host.name.as_str());
    let is_closed = host.network.as_ref().is_some_and(|(_, network)| network.name() == Some("SimulatedNetwork"));
    match name.text().filter(|&name| is_closed && names().all(|known| known != name)) {
        Some(text) => {
            Err(Remark::error(format_args!("there is no host `{text}`")).advise(suggest(text, names())).at(name.span))
        }
        None => Ok(()),
    }
}

/// A host whose world is a scene. `make` gets the settings, the world, and its edition.
fn scene_host<S: DeserializeOwned>(
    workshop: &Workshop<'_>,
    item: &Item,
    make: impl FnOnce(&Host<'_>, S, Simulation, Vec<u8>) -> Result<AnyAgent, Remark>,
) -> Decoded<AnyAgent> {
    let open = |_: Option<&Host<'_>>, place, file: WorldFile| inner_scene(workshop, place, &file.world, &file.set);
    any_host(workshop, item, open, |host, settings, (world, edition)| {
        let entities = item.nearest("reckoning.entities").entries().iter();
        entities.filter_map(|entity| entity.value.field("owner")).try_for_each(|it| check_peer(workshop, host, it))?;
        make(host, settings, world, edition)
    })
}

/// `open` reads the world even if the settings have mistakes, so that its own are found too. `make` needs both sound.
pub(super) fn any_host<S: DeserializeOwned, W>(
    workshop: &Workshop<'_>,
    item: &Item,
    open: impl FnOnce(Option<&Host<'_>>, Span, WorldFile) -> Result<W, Remark>,
    make: impl FnOnce(&Host<'_>, S, W) -> Result<AnyAgent, Remark>,
) -> Decoded<AnyAgent> {
    let Decoded { value: settings, mistakes, .. } = workshop.decoder.decode::<S>(&own_fields(item));
    let common = item.with_fields(|field| fields_of::<WorldFile>().contains(&field));
    let mut made = load(workshop, &common, "world", |written: WorldFile| {
        let host = workshop.hosts.iter().find(|host| std::ptr::eq(host.item, item));
        let world = open(host, item.nearest("world").span, written)?;
        let sound = host.zip(settings.filter(|_| mistakes.is_empty()));
        sound.map(|(host, settings)| make(host, settings, world)).transpose()
    });
    made.mistakes.extend(mistakes);
    Decoded { value: made.value.flatten(), mistakes: made.mistakes, missing: made.missing }
}

fn own_fields(item: &Item) -> Item {
    item.with_fields(|field| !fields_of::<WorldFile>().contains(&field))
}

/// The name of the world's file, with no folder and no ending, unless another is given.
pub(super) fn group_of(item: &Item) -> &str {
    let text = |field| item.field(field).and_then(Item::text);
    text("group").or_else(|| Path::new(text("world")?).file_stem()?.to_str()).unwrap_or_default()
}
