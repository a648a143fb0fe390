//! The kinds of agent that host a world, and their simulated network.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use spam_agents::{DeadReckoning, DeadReckoningSettings, SimulatedNetwork, Timewarp, TimewarpSettings};
use spam_core::names::suggest;
use spam_core::{AnyAgent, Simulation};

use super::zenoh;
use crate::report::{Remark, Span};
use crate::scene::{Host, Workshop};
use crate::syntax::{Decoded, Item, fields_of};

/// What all kinds of host have.
#[derive(Deserialize)]
pub(super) struct WorldFile {
    pub(super) world: String,
    #[serde(default)]
    pub(super) set: Vec<String>,
    /// [`Host::all`] has read it already.
    #[serde(rename = "network")]
    _network: Option<String>,
}

pub(super) fn network(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    workshop.decoder.decode(item).map(|network: SimulatedNetwork| network.hosts(workshop.hosts_on(item)).into())
}

pub(super) fn timewarp(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    scene_host(workshop, item, |host, mut settings: TimewarpSettings, world| {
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
        Ok(Timewarp::new(&host.name, world, settings).into())
    })
}

pub(super) fn dead_reckoning(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    scene_host(workshop, item, |host, mut settings: DeadReckoningSettings, world| {
        if item.field("group").is_none() {
            settings.group = format!("{}-reckoned", group_of(item));
        }
        Ok(DeadReckoning::new(&host.name, world, settings).into())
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

/// A host whose world is a scene. `make` gets the settings and the world.
fn scene_host<S: DeserializeOwned>(
    workshop: &Workshop<'_>,
    item: &Item,
    make: impl FnOnce(&Host<'_>, S, Simulation) -> Result<AnyAgent, Remark>,
) -> Decoded<AnyAgent> {
    let open = |_: Option<&Host<'_>>, place, file: WorldFile| workshop.inner_scene(place, &file.world, &file.set);
    any_host(workshop, item, open, |host, settings, world| {
        let entities = item.nearest("reckoning.entities").entries().iter();
        entities.filter_map(|entity| entity.value.field("owner")).try_for_each(|it| check_peer(workshop, host, it))?;
        make(host, settings, world)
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
    let mut made = workshop.decoder.decode(&common).and_then(|written: WorldFile| {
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
