//! The `Zenoh` kind. Without the cargo feature, it fails with a hint at that feature.
#![cfg_attr(not(feature = "zenoh"), expect(dead_code, reason = "the fields are still listed"))]

use serde::Deserialize;
use spam_core::{AgentError, Time};

use crate::Networking;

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

#[cfg(not(feature = "zenoh"))]
pub(super) fn agent(_: Written, _: &Networking<'_>) -> Result<spam_agents::SimulatedNetwork, AgentError> {
    Err(AgentError::new(
        "this build of spam has no `Zenoh` agent; add `--features zenoh` to the cargo command that builds it, \
         or give spam-gurn that feature in your Cargo.toml",
    ))
}

#[cfg(feature = "zenoh")]
pub(super) fn agent(written: Written, scene: &Networking<'_>) -> Result<spam_agents::Zenoh, AgentError> {
    use spam_agents::zenoh::{Credentials, Zenoh, ZenohSettings};

    let (mut settings, files) = (ZenohSettings::default(), scene.files());
    if let Some(Certificates { authority, certificate, key }) = &written.tls {
        settings.tls = Some(Credentials::new(files.read(authority)?, files.read(certificate)?, files.read(key)?));
    }
    (settings.listen, settings.connect) = (written.listen, written.connect);
    (settings.wait_for, settings.insecure) = (written.wait_for, written.insecure);
    settings.timeout = written.timeout.unwrap_or(settings.timeout);
    Ok(Zenoh::new(scene.hosts().map(String::from).chain(written.hosts), settings))
}
