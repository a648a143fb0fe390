//! A host's start and end on a real network.

use spam_core::{AgentError, Time};

use super::Meld;
use super::drone::Lead;
use super::host::{Host, Life};
use super::peer::{Form, Peer, Replica};
use super::sharing::Variable;
use crate::network::Socket;
use crate::network::guest::{Admission, Card, Guest};

impl Guest for Meld {
    fn card(&self) -> Card {
        let horizon = Time::from_nanos(1000 * self.host.script.micros(self.host.rules.horizon));
        Card { group: self.host.rules.address.group.clone(), protocol: self.host.protocol, founds: false, horizon }
    }

    fn socket(&mut self) -> &mut Socket {
        &mut self.face.presence.socket
    }

    fn admit(&mut self, admission: &Admission) {
        self.face.presence.admit(admission);
        self.host.life = Life::default();
    }

    /// The host's clock stands still in its last frame, so a packet has waited for less than nothing.
    fn wind_up(&mut self, _: Time, now: Time, warnings: &mut Vec<String>) -> Result<bool, AgentError> {
        if !self.face.presence.is_running {
            return Ok(true);
        }
        let Self { host, face, last_step, .. } = self;
        host.life.now -= 1;
        face.read(host, *last_step)?;
        let is_settled = host.linger();
        host.life.now += 1;
        warnings.extend(self.show_news(now));
        Ok(is_settled)
    }
}

impl Host {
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
