//! One page, as the player knows it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::sync::mpsc;

use super::authoring::Reply;
use super::lock;
use super::request::Watch;
use super::user_input::UserInput;
use super::views::{Frame, Views};

/// Where a connection leaves its page's latest watch. There is one only while the page waits for a frame.
pub(super) type WatchSlot = Arc<Mutex<Option<Box<Watch>>>>;

pub(super) struct Tab {
    pub(super) id: u64,
    pub(super) user_input: UserInput,
    pub(super) views: Views,
    slot: WatchSlot,
    outbox: mpsc::Sender<String>,
    is_waiting: bool,
    /// The version that the page's last frame showed, unless its watch has changed since.
    shown: Option<u64>,
    /// The sections that the page has been sent, by name.
    sections: HashMap<&'static str, String>,
}

impl Tab {
    pub(super) fn new(id: u64, slot: WatchSlot, outbox: mpsc::Sender<String>) -> Self {
        let (user_input, views, is_waiting, shown, sections) = Default::default();
        Self { id, user_input, views, slot, outbox, is_waiting, shown, sections }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.outbox.is_closed()
    }

    /// Called when another run has started.
    pub(super) fn reset(&mut self) {
        (self.user_input, self.views, self.shown) = (UserInput::default(), self.views.for_new_run(), None);
    }

    pub(super) fn take_watch(&mut self) {
        let Some(watch) = lock(&self.slot).take() else { return };
        let is_new = std::mem::replace(&mut self.views.watch, *watch) != self.views.watch;
        (self.is_waiting, self.shown) = (true, self.shown.filter(|_| !is_new));
    }

    pub(super) fn wants(&self, version: u64) -> bool {
        self.is_waiting && self.shown != Some(version) && self.outbox.capacity() > 0
    }

    /// If nothing differs, nothing is sent, and the page goes on waiting.
    pub(super) fn show(&mut self, version: u64, compose: impl FnOnce(&mut Views, &mut Frame<'_>)) {
        let mut frame = Frame::new(&mut self.sections);
        compose(&mut self.views, &mut frame);
        self.shown = Some(version);
        if let Some(message) = frame.finish() {
            self.is_waiting = self.outbox.try_send(message).is_err();
        }
    }

    /// Sends a message. A page that has stopped reading misses it.
    pub(super) fn send(&self, message: serde_json::Value) {
        self.outbox.try_send(message.to_string()).ok();
    }

    pub(super) fn replier(&self) -> Box<dyn FnOnce(Reply) + Send> {
        replier(&self.outbox)
    }
}

/// Tells a page what has been added, or why nothing was done.
pub(super) fn replier(outbox: &mpsc::Sender<String>) -> Box<dyn FnOnce(Reply) + Send> {
    let outbox = outbox.clone();
    Box::new(move |reply| drop((reply != Ok(None)).then(|| outbox.try_send(message_of(reply).to_string()))))
}

pub(super) fn message_of(reply: Reply) -> serde_json::Value {
    reply.map_or_else(|cause| json!({"refusal": cause}), |path| json!({"added": path}))
}
