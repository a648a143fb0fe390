//! With the feature.

pub(crate) use spam_agents::{Conductor, Cue};
use spam_agents::{Credentials, Zenoh, ZenohSettings};
use spam_core::{AnyAgent, Simulation};

use super::Written;
use crate::registry::Workshop;
use crate::report::Remark;
use crate::scene::{hosts, text};
use crate::syntax::Item;

pub(crate) fn make(workshop: &Workshop<'_>, item: &Item, written: Written) -> Result<AnyAgent, Remark> {
    if workshop.has_zenoh.replace(true) {
        let help = Some("one can listen and connect, and carry any number of worlds");
        return Err(Remark::error("a scene can have only one `Zenoh` agent").advise(help).at(item.head()));
    }
    // These files are no part of the scene's edition, since each process has its own.
    let read = |field: &str, file: &str| {
        let place = item.nearest(&format!("tls.{field}")).span;
        let bytes = text::read_bytes(&workshop.decoder.path(place, file));
        bytes.map_err(|report| Remark::error(format_args!("this {field} cannot be read")).because(report).at(place))
    };
    let mut settings = ZenohSettings::default();
    if let Some(tls) = &written.tls {
        let (authority, certificate) = (read("authority", &tls.authority)?, read("certificate", &tls.certificate)?);
        settings.tls = Some(Credentials::new(authority, certificate, read("key", &tls.key)?));
    }
    (settings.listen, settings.connect) = (written.listen, written.connect);
    (settings.wait_for, settings.insecure) = (written.wait_for, written.insecure);
    settings.timeout = written.timeout.unwrap_or(settings.timeout);
    Ok(Zenoh::new(hosts::on(workshop, item).chain(&written.hosts), settings).into())
}

pub(crate) fn is_in(simulation: &Simulation) -> bool {
    simulation.agents().any(|name| simulation.agent::<Zenoh>(name).is_ok())
}
