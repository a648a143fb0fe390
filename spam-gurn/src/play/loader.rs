//! Building scenes beside the run: when a file is saved, and when a page picks from the gallery.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::arrival::Arrival;
use super::asker::Asker;
use super::bulletin::Board;
use crate::files::{Stamps, examples};
use crate::scene::Recipe;
use crate::scene::Registry;

/// A change is taken up once it has stood for this long, so that no file is read half written.
const POLL: Duration = Duration::from_millis(100);

pub(super) struct Loader<'a> {
    pub(super) registry: &'a Registry,
    /// The scene on the command line.
    pub(super) own: Recipe,
    pub(super) stamps: Stamps,
    /// An example's name, or `None` for the scene on the command line.
    pub(super) orders: Receiver<Option<String>>,
    pub(super) arrivals: Sender<Arrival>,
    pub(super) asker: &'a Asker,
    pub(super) board: Board,
}

impl Loader<'_> {
    pub(super) fn run(mut self, has_ended: impl Fn() -> bool) {
        let (mut open, mut seen) = (self.own.clone(), self.stamps.clone());
        while !has_ended() {
            match self.orders.recv_timeout(POLL) {
                Ok(None) => open = self.own.clone(),
                Ok(Some(name)) if examples::gallery().any(|(known, _)| known == name) => open = Recipe::example(&name),
                Ok(Some(_)) => continue,
                Err(RecvTimeoutError::Timeout) => {
                    let before = std::mem::replace(&mut seen, self.stamps.again());
                    if seen == self.stamps || seen != before {
                        continue;
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
            self.load(&open);
        }
    }

    fn load(&mut self, recipe: &Recipe) {
        let outcome;
        (outcome, self.stamps) = recipe.build(self.registry);
        self.board.send_modify(|bulletin| bulletin.trouble = outcome.as_ref().err().map(ToString::to_string));
        if let Ok(built) = outcome {
            // The old run is abandoned before the new one is sent, or the new one could be abandoned in its place.
            self.asker.abandon();
            self.arrivals.send(Arrival::Scene(Box::new(built))).ok();
        }
    }
}
