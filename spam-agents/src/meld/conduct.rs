//! A host's start and end on a real network.

use spam_core::{AgentError, Time};

use super::Meld;
use super::drone::Lead;
use super::host::{Host, Life};
use super::peer::{Form, Peer, Replica};
use super::script::SharedVariable;
use super::variables::Variable;
use crate::network::{self, Admission, Card, Socket, Turn};

impl network::Host for Meld {
    fn card(&self) -> Card {
        let horizon = Time::from_nanos(1000 * self.host.script.micros(self.host.rules.horizon));
        Card { horizon, ..self.host.protocol.card(&self.host.rules.address.group) }
    }

    fn socket(&mut self) -> &mut Socket {
        &mut self.face.presence.socket
    }

    fn admit(&mut self, admission: &Admission, turn: &mut Turn) -> Result<(), AgentError> {
        match admission {
            // Its pilots go on, as they do when it is cut off.
            Admission::Behind => {}
            Admission::CaughtUp => self.host.come_back(turn),
            Admission::AtStart(_) | Admission::Held | Admission::Late => {
                self.face.presence.restart(*admission == Admission::Held);
                self.host.life = Life::default();
            }
        }
        Ok(())
    }

    /// The host's clock stands still in its last frame, so a packet has waited for less than nothing.
    fn wind_up(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        if !self.face.presence.is_running {
            return Ok(());
        }
        let Self { host, face, last_step, .. } = self;
        host.life.now -= 1;
        face.read(host, *last_step)?;
        if !host.linger() {
            turn.stay();
        }
        host.life.now += 1;
        self.show_news(turn.now()).iter().for_each(|warning| turn.warn(warning));
        Ok(())
    }
}

impl Host {
    /// Its peers may have heard more from it than it now knows of. So it ends all business, and makes no write twice.
    fn come_back(&mut self, turn: &mut Turn) {
        self.life.peers.keys().cloned().collect::<Vec<_>>().iter().for_each(|peer| self.reopen(peer));
        self.life.sharing.opens = self.life.now + self.rules.horizon + 1;
        for (variable, SharedVariable { name, .. }) in self.life.sharing.variables.iter_mut().zip(&self.script.shared) {
            if variable.directory.is_some() {
                turn.warn(format_args!(
                    "`{name}` lacks any write that another host has made since this one's checkpoint"
                ));
            } else if variable.cache.withdraw() {
                turn.warn(format_args!(
                    "its writes to `{name}` up to now are not sent, since it may have sent them before"
                ));
            }
        }
    }

    /// Finishes its reads and writes, mends its drones up to its last frame, and repeats what its peers lack. Says
    /// whether none of that is needed again.
    fn linger(&mut self) -> bool {
        self.life.sharing.variables.iter_mut().for_each(|variable| variable.cache.is_fresh = false);
        self.share();
        let is_done = |it: &Variable| !it.cache.is_writing() && (it.cache.is_fresh || !it.reads || it.flushes);
        let has_shared = self.life.sharing.variables.iter().all(is_done);
        self.run_drones(|frame, through| Lead { frame, through: through.min(frame + 1) });
        let busy = self.life.peers.iter().filter(|(_, peer)| peer.is_busy).map(|(name, _)| name.clone());
        busy.collect::<Vec<_>>().iter().fold(has_shared, |is_settled, name| {
            self.peer(name).line.owes_letter = true;
            self.write_to(name, Some(0));
            let Peer { line, drones, .. } = self.peer(name);
            let is_final = |replica: &Replica| match &replica.form {
                Form::Active(drone) => drone.shown().head() <= line.through(),
                Form::Joining(_) => true,
            };
            is_settled && line.unacknowledged().len() == 0 && drones.values().all(is_final)
        })
    }
}
