//! One page, as the player knows it.

use std::sync::{Arc, Mutex};

use tokio::sync::mpsc;

use super::authoring::Reply;
use super::lock;
use super::message::ToPage;
use super::request::Watch;
use super::user_input::UserInput;
use super::views::{Frame, Sent, Views};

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
    sections: Sent,
}

impl Tab {
    pub(super) fn new(id: u64, slot: WatchSlot, outbox: mpsc::Sender<String>) -> Self {
        Self {
            id,
            user_input: UserInput::default(),
            views: Views::default(),
            slot,
            outbox,
            is_waiting: false,
            shown: None,
            sections: Sent::default(),
        }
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
        if self.views.watch != *watch {
            self.views.watch = *watch;
            self.shown = None;
        }
        self.is_waiting = true;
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
    pub(super) fn send(&self, message: ToPage<'_>) {
        self.outbox.try_send(message.to_json()).ok();
    }

    pub(super) fn replier(&self) -> Box<dyn FnOnce(Reply) + Send> {
        replier(&self.outbox)
    }
}

/// Tells a page what has been added, or why nothing was done.
pub(super) fn replier(outbox: &mpsc::Sender<String>) -> Box<dyn FnOnce(Reply) + Send> {
    let outbox = outbox.clone();
    Box::new(move |reply| {
        if reply != Ok(None) {
            outbox.try_send(ToPage::from(reply).to_json()).ok();
        }
    })
}
