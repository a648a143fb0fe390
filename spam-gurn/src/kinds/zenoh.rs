//! The `Zenoh` kind. Without the cargo feature, it says how to get that.
#![cfg_attr(not(feature = "zenoh"), expect(dead_code, reason = "the fields are still listed"))]

use serde::Deserialize;
use spam_core::{AnyAgent, Time};

use crate::report::Remark;
use crate::scene::Workshop;
use crate::syntax::{Decoded, Item};

pub(super) const KIND: &str = "Zenoh";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Written {
    listen: Vec<String>,
    connect: Vec<String>,
    wait_for: usize,
    timeout: Option<Time>,
    tls: Option<Certificates>,
    insecure: bool,
    hosts: Vec<String>,
}

#[derive(Deserialize)]
struct Certificates {
    authority: String,
    certificate: String,
    key: String,
}

pub(super) fn agent(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    workshop.decoder.decode(item).and_then(|written| make(workshop, item, written))
}

#[cfg(not(feature = "zenoh"))]
fn make(_: &Workshop<'_>, item: &Item, _: Written) -> Result<AnyAgent, Remark> {
    let help =
        "add `--features zenoh` to the cargo command that builds it, or give spam-gurn that feature in your Cargo.toml";
    Err(Remark::error("this build of spam has no `Zenoh` agent").advise(Some(help)).at(item.head()))
}

#[cfg(feature = "zenoh")]
fn make(workshop: &Workshop<'_>, item: &Item, written: Written) -> Result<AnyAgent, Remark> {
    use spam_agents::zenoh::{Credentials, Zenoh, ZenohSettings};

    use crate::files::{LARGEST_DATA, read_bytes};

    if workshop.is_nested() {
        return Err(Remark::error("only the outermost scene can have a `Zenoh` agent").at(item.head()));
    }
    if workshop.has_zenoh.replace(true) {
        let help = Some("one can listen and connect, and carry any number of worlds");
        return Err(Remark::error("a scene can have only one `Zenoh` agent").advise(help).at(item.head()));
    }
    // These files are no part of the scene's edition, since each process has its own.
    let read = |field: &str, file: &str| {
        let place = item.nearest(&format!("tls.{field}")).span;
        let bytes = read_bytes(&workshop.decoder.path(place, file), LARGEST_DATA);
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
    Ok(Zenoh::new(workshop.hosts_on(item).chain(&written.hosts), settings).into())
}
