//! The agent's parameters.

use std::net::IpAddr;

use spam_core::Time;

use super::tls::Credentials;

/// Where a [`Zenoh`](crate::Zenoh) agent is to be found, and whom it waits for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ZenohSettings {
    /// Endpoints like `tcp/127.0.0.1:7447` or `tls/0.0.0.0:7447`. A process that listens relays for those that connect to it.
    pub listen: Vec<String>,
    /// The endpoints of other processes, or of Zenoh routers. Each is tried until it answers, and again whenever it is lost.
    pub connect: Vec<String>,
    /// Time does not start until this many hosts of its worlds are there in other processes.
    pub wait_for: usize,
    /// How long time may take to start. By default 30 s.
    pub timeout: Time,
    /// With these, all endpoints are `tls/`, and both ends of each link must have a certificate from the authority.
    pub tls: Option<Credentials>,
    /// Whether it may listen beyond loopback with no TLS. Whoever can reach it can then read and write its worlds.
    pub insecure: bool,
}

impl Default for ZenohSettings {
    fn default() -> Self {
        Self {
            listen: Vec::new(),
            connect: Vec::new(),
            wait_for: 0,
            timeout: Time::from_secs(30),
            tls: None,
            insecure: false,
        }
    }
}

impl ZenohSettings {
    /// Each bad parameter, with the cause.
    pub(super) fn faults(&self) -> Vec<(String, String)> {
        let mut faults = Vec::new();
        for (field, endpoints) in [("listen", &self.listen), ("connect", &self.connect)] {
            for (index, endpoint) in endpoints.iter().enumerate() {
                let cause = self.check(endpoint, field == "listen").err();
                let repeated = endpoints[..index].contains(endpoint).then(|| "it is there twice".into());
                faults.extend(cause.or(repeated).map(|cause| (format!("{field}.{index}"), cause)));
            }
        }
        if self.listen.is_empty() && self.connect.is_empty() {
            let cause = r#"it needs `listen` or `connect`, like `listen: ["tcp/127.0.0.1:7447"]`"#;
            faults.push((String::new(), cause.into()));
        }
        if let Some(index) = self.connect.iter().position(|endpoint| self.listen.contains(endpoint)) {
            faults.push((format!("connect.{index}"), "it listens there itself".into()));
        }
        if self.timeout <= Time::ZERO {
            faults.push(("timeout".into(), "it must be above zero".into()));
        }
        let flaw = self.tls.iter().find_map(|tls| tls.check(!self.listen.is_empty(), !self.connect.is_empty()).err());
        faults.extend(flaw.map(|(field, cause)| (format!("tls.{field}"), cause)));
        faults
    }

    /// Zenoh would take options after a `?` or a `#`, with which an endpoint could turn its own checks off.
    fn check(&self, endpoint: &str, listens: bool) -> Result<(), String> {
        let form = || "an endpoint is `tcp/HOST:PORT` or `tls/HOST:PORT`, like `tcp/127.0.0.1:7447`".to_string();
        let (scheme, address) =
            endpoint.split_once('/').filter(|(it, _)| matches!(*it, "tcp" | "tls")).ok_or_else(form)?;
        let (host, port) = address.rsplit_once(':').ok_or_else(form)?;
        let ip = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(inner) => Some(IpAddr::V6(inner.parse().map_err(|_| form())?)),
            None => host.parse().ok().map(IpAddr::V4),
        };
        let is_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
            && host.rsplit('.').find(|label| !label.is_empty()).is_some_and(|last| last.parse::<u64>().is_err());
        let is_loopback = ip.map_or(host == "localhost", |ip| ip.is_loopback());
        let cause = match (scheme, &self.tls) {
            _ if ip.is_none() && !is_name => return Err(form()),
            _ if port.starts_with('+') || !port.parse::<u16>().is_ok_and(|port| port > 0) => {
                "its port must be a number from 1 to 65535"
            }
            ("tls", None) => "it needs certificates: `tls: (authority: …, certificate: …, key: …)`",
            ("tcp", Some(_)) => "with `tls`, each endpoint must start with `tls/`",
            ("tcp", None) if listens && !is_loopback && !self.insecure => {
                "whoever can reach this address could read and write the world; use `tls`, or say `insecure: true`"
            }
            _ if !listens && ip.is_some_and(|ip| ip.is_unspecified()) => "that is not an address to connect to",
            // Zenoh takes the brackets for a part of the server's name.
            ("tls", _) if !listens && ip.is_some_and(|ip| ip.is_ipv6()) => {
                "TLS cannot connect to an IPv6 address as such; use a name that leads there, and that the certificate has"
            }
            _ => return Ok(()),
        };
        Err(cause.into())
    }
}
