//! Opening the session, and finding out why an endpoint does not answer.

use std::time::Duration;

use ::zenoh::{Session, Wait};

use super::ZenohSettings;
use super::config::{Mode, open};
use super::shared::{ConnectError, Shared};

const RETRY: Duration = Duration::from_millis(100);
const PROBING: Duration = Duration::from_secs(1);

/// A likely cause when a connection is made, and then comes to nothing.
pub(super) const MISMATCH: &str = "do both ends use TLS, or neither?";

/// The endpoint, if this process is to be a client. With scouting off, only routers relay and keep several links.
pub(super) fn sole_endpoint(settings: &ZenohSettings) -> Option<&str> {
    if let ([], [endpoint]) = (&settings.listen[..], &settings.connect[..]) { Some(endpoint) } else { None }
}

/// Returns a client's session once its endpoint has answered. After that, Zenoh reconnects by itself.
pub(super) fn open_client(settings: &ZenohSettings, endpoint: &str, shared: &Shared) -> Option<Session> {
    while !shared.lock().is_closing {
        match open(settings, Mode::Client(endpoint)) {
            Ok(session) if is_linked(&session) => {
                shared.lock().connect_errors.clear();
                return Some(session);
            }
            _ => probe(settings, endpoint, shared),
        }
        std::thread::sleep(RETRY);
    }
    None
}

/// Zenoh connects in the background, and does not report its failures. This probes the endpoints that have never
/// answered, and all endpoints while there is no link.
pub(super) fn monitor(settings: &ZenohSettings, session: &Session, shared: &Shared) {
    let mut unreached: Vec<_> = settings.connect.iter().filter(|_| sole_endpoint(settings).is_none()).collect();
    while !settings.connect.is_empty() && !shared.lock().is_closing {
        std::thread::sleep(PROBING);
        if session.is_closed() {
            return;
        }
        if !is_linked(session) {
            unreached = settings.connect.iter().collect();
        }
        unreached.retain(|endpoint| {
            probe(settings, endpoint, shared);
            shared.lock().connect_errors.contains_key(*endpoint)
        });
    }
}

pub(super) fn is_linked(session: &Session) -> bool {
    session.info().routers_zid().wait().chain(session.info().peers_zid().wait()).next().is_some()
}

fn probe(settings: &ZenohSettings, endpoint: &str, shared: &Shared) {
    let outcome = open(settings, Mode::Probe(endpoint)).map(|session| drop(session.close().wait()));
    let connect_errors = &mut shared.lock().connect_errors;
    match outcome {
        Ok(()) => connect_errors.remove(endpoint),
        Err(cause) => connect_errors.insert(endpoint.into(), ConnectError::of(endpoint, &cause)),
    };
}

impl ConnectError {
    fn of(endpoint: &str, cause: &str) -> Self {
        let after = |mark| cause.split_once(mark).map(|(_, rest)| rest.trim_end_matches([']', ' ']));
        let (text, is_final) = match (after("invalid peer certificate: "), after("received fatal alert: ")) {
            (Some("UnknownIssuer" | "BadSignature"), _) => ("its certificate is not from the authority".into(), true),
            (Some(why), _) => (format!("its certificate is refused: {why}"), true),
            (_, Some(why)) => (format!("it refuses this certificate: {why}"), true),
            _ if cause.contains("early eof") => (format!("it has hung up; {MISMATCH}"), false),
            _ => (last_cause(cause).into(), false),
        };
        Self { text: format!("{endpoint}: {text}"), is_final }
    }
}

/// The innermost of a chain of causes.
pub(super) fn last_cause(cause: &str) -> &str {
    let last = cause.rsplit(": ").next().unwrap_or(cause);
    last.split(" (os error").next().unwrap_or(last).trim_matches(['[', ']'])
}
