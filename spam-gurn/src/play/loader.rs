//! Building scenes beside the run: when a file is saved, and when a page picks from the gallery.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::broadcast::BroadcastSender;
use super::incoming::Incoming;
use super::prompt::Prompt;
use crate::files::{FileStamps, examples};
use crate::scene::Registry;
use crate::scene::SceneSpec;

/// A change is taken up once it has stood for this long, so that no file is read half written.
const POLL: Duration = Duration::from_millis(100);

pub(super) struct Loader<'a> {
    pub(super) registry: &'a Registry,
    /// The scene on the command line.
    pub(super) initial: SceneSpec,
    pub(super) stamps: FileStamps,
    /// An example's name, or `None` for the scene on the command line.
    pub(super) open_requests: Receiver<Option<String>>,
    pub(super) incoming: Sender<Incoming>,
    pub(super) prompt: &'a Prompt,
    pub(super) broadcaster: BroadcastSender,
}

impl Loader<'_> {
    pub(super) fn run(mut self, has_ended: impl Fn() -> bool) {
        let (mut open, mut seen) = (self.initial.clone(), self.stamps.clone());
        while !has_ended() {
            match self.open_requests.recv_timeout(POLL) {
                Ok(None) => open = self.initial.clone(),
                Ok(Some(name)) if examples::gallery().any(|(known, _)| known == name) => {
                    open = SceneSpec::example(&name)
                }
                Ok(Some(_)) => continue,
                Err(RecvTimeoutError::Timeout) => {
                    let before = std::mem::replace(&mut seen, self.stamps.refreshed());
                    if seen == self.stamps || seen != before {
                        continue;
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
            self.load(&open);
        }
    }

    fn load(&mut self, spec: &SceneSpec) {
        let outcome;
        (outcome, self.stamps) = spec.build(self.registry);
        self.broadcaster
            .send_modify(|broadcast| broadcast.load_error = outcome.as_ref().err().map(ToString::to_string));
        if let Ok(built) = outcome {
            // The old run is abandoned before the new one is sent, or the new one could be abandoned in its place.
            self.prompt.abandon();
            self.incoming.send(Incoming::Scene(Box::new(built))).ok();
        }
    }
}
