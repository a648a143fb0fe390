//! Opening the session, and finding out why an endpoint does not answer.

use std::time::Duration;

use ::zenoh::{Session, Wait};

use super::ZenohSettings;
use super::config::{Mode, open};
use super::office::{Office, Trouble};

const RETRY: Duration = Duration::from_millis(100);
const PROBING: Duration = Duration::from_secs(1);

/// A likely cause when a connection is made, and then comes to nothing.
pub(super) const MISMATCH: &str = "do both ends use TLS, or neither?";

/// The endpoint, if it is to be a client. With scouting off, only routers relay, and only they keep several links.
pub(super) fn sole_endpoint(settings: &ZenohSettings) -> Option<&str> {
    if let ([], [endpoint]) = (&settings.listen[..], &settings.connect[..]) { Some(endpoint) } else { None }
}

/// Gives the session of a client once its endpoint has answered. After that Zenoh reconnects by itself.
pub(super) fn dial(settings: &ZenohSettings, endpoint: &str, office: &Office) -> Option<Session> {
    while !office.desk().is_closing {
        match open(settings, Mode::Client(endpoint)) {
            Ok(session) if is_linked(&session) => {
                office.desk().troubles.clear();
                return Some(session);
            }
            _ => probe(settings, endpoint, office),
        }
        std::thread::sleep(RETRY);
    }
    None
}

/// Zenoh dials in the background, and keeps its failures to itself. This looks into endpoints that have never answered,
/// and into all of them while there is no link.
pub(super) fn watch(settings: &ZenohSettings, session: &Session, office: &Office) {
    let mut unreached: Vec<_> = settings.connect.iter().filter(|_| sole_endpoint(settings).is_none()).collect();
    while !settings.connect.is_empty() && !office.desk().is_closing {
        std::thread::sleep(PROBING);
        if session.is_closed() {
            return;
        }
        if !is_linked(session) {
            unreached = settings.connect.iter().collect();
        }
        unreached.retain(|endpoint| {
            probe(settings, endpoint, office);
            office.desk().troubles.contains_key(*endpoint)
        });
    }
}

pub(super) fn is_linked(session: &Session) -> bool {
    session.info().routers_zid().wait().chain(session.info().peers_zid().wait()).next().is_some()
}

fn probe(settings: &ZenohSettings, endpoint: &str, office: &Office) {
    let outcome = open(settings, Mode::Probe(endpoint)).map(|session| drop(session.close().wait()));
    let troubles = &mut office.desk().troubles;
    match outcome {
        Ok(()) => troubles.remove(endpoint),
        Err(cause) => troubles.insert(endpoint.into(), Trouble::of(endpoint, &cause)),
    };
}

impl Trouble {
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
