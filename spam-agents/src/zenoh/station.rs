//! This process's end of the network.
//!
//! Any call into Zenoh can block, so only the station's own thread makes them. It and Zenoh's callbacks meet the
//! simulation at a desk, whose lock nobody holds across such a call.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use spam_core::{AgentError, Time};

use super::config::{self, Mode};
use super::courier::Courier;
use super::id::{Id, StationId};
use super::keys::Topic;
use super::office::{Desk, Gauges, Mail, Office};
use super::{ZenohSettings, dialling, tls};

/// How long the last packets get to leave.
const CLOSING: Duration = Duration::from_secs(1);

/// It closes when it is dropped.
pub(super) struct Station {
    pub(super) id: StationId,
    pub(super) office: Arc<Office>,
    /// It hangs up when the thread has ended.
    ended: Mutex<Receiver<()>>,
}

impl Station {
    /// It is listening when this returns. Dialling goes on in the background.
    pub(super) fn open(settings: &ZenohSettings) -> Result<Self, AgentError> {
        if settings.tls.is_some() {
            tls::distrust_public_roots().map_err(|cause| AgentError::parameter("tls", cause))?;
        }
        let office = Arc::new(Office::new());
        let (id, (opening, opened), (ending, ended)) = (Id(fastrand::u64(..)), channel(), channel());
        let (settings, shared) = (settings.clone(), office.clone());
        // Opening is on that thread too, since Zenoh panics inside some async runtimes.
        std::thread::Builder::new().name("zenoh".into()).spawn(move || {
            let (_ending, office) = (ending, shared);
            let session = if let Some(endpoint) = dialling::sole_endpoint(&settings) {
                opening.send(Ok(())).ok();
                dialling::dial(&settings, endpoint, &office)
            } else {
                let session = config::open(&settings, Mode::Router);
                opening.send(session.as_ref().map(drop).map_err(|cause| listening_fault(&settings, cause))).ok();
                session.ok()
            };
            let Some(session) = session else { return };
            let (listens, watched) = (!settings.listen.is_empty(), (session.clone(), office.clone()));
            std::thread::spawn(move || dialling::watch(&settings, &watched.0, &watched.1));
            Courier::new(id, &session, &office, listens).run();
        })?;
        opened.recv()?.map(|()| Self { id, office, ended: ended.into() })
    }

    pub(super) fn is_conducted(&self) -> bool {
        self.office.desk().muster.is_some()
    }

    pub(super) fn set_subscribed(&self, topic: Topic, is_wanted: bool) {
        let Desk { subscriptions, has_news, .. } = &mut *self.office.desk();
        *has_news |= if is_wanted { subscriptions.insert(topic) } else { subscriptions.remove(&topic) };
    }

    pub(super) fn send(&self, mails: impl Iterator<Item = Mail>) {
        let mut desk = self.office.desk();
        for (world, packet) in mails {
            let size = packet.bytes().len();
            (desk.gauges.packets, desk.gauges.bytes) = (desk.gauges.packets + 1, desk.gauges.bytes + size as i64);
            desk.outbox.push((world, packet), size);
        }
        if desk.has_news || !desk.outbox.is_empty() {
            self.office.bell.notify_one();
        }
    }

    /// What has arrived before `end`, each with its arrival in the shared time.
    pub(super) fn collect(&self, end: Time) -> Vec<(Time, Mail)> {
        let Desk { inbox, muster, .. } = &mut *self.office.desk();
        let Some(base) = muster.as_ref().and_then(|muster| muster.base.as_ref()) else { return Vec::new() };
        let time = |arrival| Time::ZERO.after(base.estimate.time(arrival));
        let due = std::iter::from_fn(|| inbox.pop_if(|(arrival, _)| time(*arrival) < end));
        due.map(|(arrival, mail)| (time(arrival), mail)).collect()
    }

    pub(super) fn gauges(&self) -> Gauges {
        let desk = self.office.desk();
        Gauges { dropped: desk.gauges.dropped + (desk.inbox.dropped + desk.outbox.dropped) as i64, ..desk.gauges }
    }
}

impl Drop for Station {
    fn drop(&mut self) {
        self.office.post(|desk| desk.is_closing = true);
        self.ended.get_mut().map(|ended| ended.recv_timeout(CLOSING)).ok();
    }
}

fn listening_fault(settings: &ZenohSettings, cause: &str) -> AgentError {
    let is_named = |endpoint: &&String| endpoint.split_once('/').is_some_and(|(_, address)| cause.contains(address));
    let endpoint = settings.listen.iter().find(is_named).cloned().unwrap_or(settings.listen.join(", "));
    AgentError::parameter("listen", format_args!("cannot listen on {endpoint}: {}", dialling::last_cause(cause)))
}
