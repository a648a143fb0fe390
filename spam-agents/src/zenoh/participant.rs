//! This process's end of the network.
//!
//! Any call into Zenoh can block, so only the I/O thread makes them. That thread and Zenoh's callbacks reach the
//! simulation through the shared state, whose lock is never held across such a call.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use spam_core::{AgentError, Time};

use super::config::{self, Mode};
use super::id::{Id, ParticipantId};
use super::io_thread::IoThread;
use super::keys::Topic;
use super::shared::{Metrics, Shared, SharedState, WorldPacket};
use super::{ZenohSettings, connect, tls};

/// How long the last packets get to leave.
const CLOSING: Duration = Duration::from_secs(1);

/// It closes when it is dropped.
pub(super) struct Participant {
    pub(super) id: ParticipantId,
    pub(super) shared: Arc<Shared>,
    /// Disconnects when the I/O thread has ended.
    ended: Mutex<Receiver<()>>,
}

impl Participant {
    /// The session is listening when this returns. Connecting goes on in the background.
    pub(super) fn open(settings: &ZenohSettings) -> Result<Self, AgentError> {
        if settings.tls.is_some() {
            tls::distrust_public_roots().map_err(|cause| AgentError::parameter("tls", cause))?;
        }
        let shared = Arc::new(Shared::new());
        let (id, (opening, opened), (ending, ended)) = (Id::random()?, channel(), channel());
        let (settings, thread_shared) = (settings.clone(), shared.clone());
        // The session is opened on the I/O thread too, since Zenoh panics inside some async runtimes.
        std::thread::Builder::new().name("zenoh".into()).spawn(move || {
            let (_ending, shared) = (ending, thread_shared);
            let session = if let Some(endpoint) = connect::sole_endpoint(&settings) {
                opening.send(Ok(())).ok();
                connect::open_client(&settings, endpoint, &shared)
            } else {
                let session = config::open(&settings, Mode::Router);
                opening.send(session.as_ref().map(drop).map_err(|cause| listening_fault(&settings, cause))).ok();
                session.ok()
            };
            let Some(session) = session else { return };
            let listens = !settings.listen.is_empty();
            let (monitored, monitor_shared) = (session.clone(), shared.clone());
            std::thread::spawn(move || connect::monitor(&settings, &monitored, &monitor_shared));
            IoThread::new(id, &session, &shared, listens).run();
        })?;
        opened.recv()?.map(|()| Self { id, shared, ended: ended.into() })
    }

    pub(super) fn is_conducted(&self) -> bool {
        self.shared.lock().clock_sync.is_some()
    }

    pub(super) fn set_subscribed(&self, topic: Topic, is_wanted: bool) {
        let SharedState { subscriptions, is_dirty, .. } = &mut *self.shared.lock();
        *is_dirty |= if is_wanted { subscriptions.insert(topic) } else { subscriptions.remove(&topic) };
    }

    pub(super) fn send(&self, packets: impl Iterator<Item = WorldPacket>) {
        let mut state = self.shared.lock();
        for (world, packet) in packets {
            let size = packet.bytes().len();
            (state.metrics.packets, state.metrics.bytes) =
                (state.metrics.packets + 1, state.metrics.bytes + size as i64);
            state.outbox.push((world, packet), size);
        }
        if state.is_dirty || !state.outbox.is_empty() {
            self.shared.wake.notify_one();
        }
    }

    /// What has arrived before `end`, each with its arrival in the shared time.
    pub(super) fn collect(&self, end: Time) -> Vec<(Time, WorldPacket)> {
        let SharedState { inbox, clock_sync, .. } = &mut *self.shared.lock();
        let Some(base) = clock_sync.as_ref().and_then(|clock_sync| clock_sync.base.as_ref()) else { return Vec::new() };
        let time = |arrival| Time::ZERO.after(base.estimate.time(arrival));
        let due = std::iter::from_fn(|| inbox.pop_if(|(arrival, _)| time(*arrival) < end));
        due.map(|(arrival, packet)| (time(arrival), packet)).collect()
    }

    pub(super) fn metrics(&self) -> Metrics {
        let state = self.shared.lock();
        Metrics {
            dropped: state.metrics.dropped + (state.inbox.dropped + state.outbox.dropped) as i64,
            ..state.metrics
        }
    }
}

impl Drop for Participant {
    fn drop(&mut self) {
        self.shared.update(|state| state.is_closing = true);
        self.ended.get_mut().map(|ended| ended.recv_timeout(CLOSING)).ok();
    }
}

fn listening_fault(settings: &ZenohSettings, cause: &str) -> AgentError {
    let is_named = |endpoint: &&String| endpoint.split_once('/').is_some_and(|(_, address)| cause.contains(address));
    let endpoint = settings.listen.iter().find(is_named).cloned().unwrap_or(settings.listen.join(", "));
    AgentError::parameter("listen", format_args!("cannot listen on {endpoint}: {}", connect::last_cause(cause)))
}
