//! Whether a host is running, and its end of the network.

use serde::{Deserialize, Serialize};
use spam_core::Declare;

use super::Socket;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Presence {
    pub(crate) socket: Socket,
    online: bool,
    /// Whether its network has yet to let it start.
    is_held: bool,
    pub(crate) is_running: bool,
}

impl Default for Presence {
    fn default() -> Self {
        Self { socket: Socket::default(), online: true, is_held: false, is_running: false }
    }
}

impl Presence {
    pub(crate) fn declare<A: 'static>(d: &mut Declare<A>, of: impl Fn(&mut A) -> &mut Self + Copy + Send + 'static) {
        d.input("online", move |host| &mut of(host).online)
            .resets()
            .about("false is a crash, and true again a fresh start");
        Socket::declare(d, move |host| &mut of(host).socket);
    }

    /// Stops the host. It starts afresh at its next step, or once it is no longer held.
    pub(crate) fn restart(&mut self, is_held: bool) {
        (self.is_held, self.is_running) = (is_held, false);
    }

    /// A running host that is held keeps its state, and does nothing until it is released.
    pub(crate) fn hold(&mut self, is_held: bool) {
        self.is_held = is_held;
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.is_held && self.is_running
    }

    /// Whether both the scene and the network let it run.
    pub(crate) fn may_run(&self) -> bool {
        self.online && !self.is_held
    }
}
