//! Zenoh's configuration. Left to itself it would listen everywhere, and look for peers by multicast and by gossip.

use ::zenoh::{Config, Session, Wait};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::ZenohSettings;

/// In milliseconds: how long a silent link is kept, and how long one that takes nothing may block declarations.
const LEASE: u32 = 4000;
const BLOCKING: u32 = 1000;

const MAX_MESSAGE_BYTES: usize = 1 << 17;

#[derive(Clone, Copy)]
pub(super) enum Mode<'a> {
    /// It relays between all its links, and connects in the background.
    Router,
    /// It has one link, and hears only of what it asks for. It opens only if that endpoint answers.
    Client(&'a str),
    /// Like a client, but it tells why it has not opened.
    Probe(&'a str),
}

pub(super) fn open(settings: &ZenohSettings, mode: Mode<'_>) -> Result<Session, String> {
    let config = Config::from_json5(&describe(settings, mode).to_string());
    config.and_then(|config| ::zenoh::open(config).wait()).map_err(|error| cause_of(&error.to_string()))
}

fn describe(settings: &ZenohSettings, mode: Mode<'_>) -> Value {
    let (name, listen, connect) = match mode {
        Mode::Router => ("router", json!(settings.listen), json!(settings.connect)),
        Mode::Client(endpoint) => ("client", json!([]), json!([endpoint])),
        Mode::Probe(endpoint) => ("peer", json!([]), json!([endpoint])),
    };
    let tries_once = !matches!(mode, Mode::Router);
    let tls = settings.tls.as_ref().map_or(json!({}), |tls| {
        let [authority, certificate, key] = [&tls.authority, &tls.certificate, &tls.key].map(|it| STANDARD.encode(it));
        json!({
            "root_ca_certificate_base64": authority,
            "listen_certificate_base64": certificate,
            "listen_private_key_base64": key,
            "connect_certificate_base64": certificate,
            "connect_private_key_base64": key,
            "enable_mtls": true,
            "verify_name_on_connect": true,
            "close_link_on_expiration": true,
        })
    });
    json!({
        "mode": name,
        "listen": {"endpoints": listen, "timeout_ms": 0, "exit_on_failure": true},
        "connect": {
            "endpoints": connect,
            "timeout_ms": if tries_once { 0 } else { -1 },
            "exit_on_failure": tries_once,
            "retry": {"period_init_ms": 100, "period_max_ms": 250, "period_increase_factor": 2},
        },
        "scouting": {"multicast": {"enabled": false}, "gossip": {"enabled": false}, "delay": 0},
        "adminspace": {"enabled": false},
        "timestamping": {"enabled": false},
        "transport": {"link": {
            "protocols": [if settings.tls.is_some() { "tls" } else { "tcp" }],
            "tls": tls,
            "rx": {"max_message_size": MAX_MESSAGE_BYTES},
            "tx": {
                "lease": LEASE,
                "queue": {"size": {"data": 16}, "congestion_control": {"block": {"wait_before_close": BLOCKING * 1000}}},
            },
        }},
    })
}

/// Zenoh's errors name the lines of its source that they have passed.
fn cause_of(error: &str) -> String {
    let (mut cause, mut rest) = (String::new(), error);
    while let Some((before, after)) = rest.split_once(".rs:") {
        cause += before.rsplit_once(" at ").map_or(before, |(text, _)| text);
        rest = after.trim_start_matches(|it: char| it.is_ascii_digit()).trim_start_matches('.');
    }
    (cause + rest).trim_end_matches(['.', '!', ' ']).into()
}
