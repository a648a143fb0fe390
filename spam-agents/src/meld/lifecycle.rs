//! A host's start and end on a real network.

use spam_core::{AgentError, Time};

use super::Meld;
use super::coherence::Version;
use super::compiled::SharedVariable;
use super::drone::PilotProgress;
use super::host::{Host, HostState};
use super::peer::{Peer, Replica, ReplicaState};
use super::variables::Variable;
use crate::network::{self, Admission, Card, Frame, Socket, Turn};

impl network::Host for Meld {
    fn card(&self) -> Card {
        let horizon = Time::from_nanos(1000 * self.host.compiled.micros(self.host.config.horizon));
        Card { horizon, ..self.host.protocol.card(&self.host.config.address.group) }
    }

    fn socket(&mut self) -> &mut Socket {
        &mut self.ports.presence.socket
    }

    fn admit(&mut self, admission: &Admission, turn: &mut Turn) -> Result<(), AgentError> {
        match admission {
            // Its pilots go on, as they do when it is cut off.
            Admission::Behind => self.host.close_own_variables(),
            Admission::CaughtUp => self.host.rejoin(turn),
            Admission::AtStart(_) | Admission::Held | Admission::Late => {
                self.ports.presence.restart(*admission == Admission::Held);
                self.host.state = HostState::default();
            }
        }
        Ok(())
    }

    /// The host's clock stays in its last frame, so a packet that arrives now has a negative waiting time.
    fn wind_up(&mut self, turn: &mut Turn) -> Result<(), AgentError> {
        if !self.ports.presence.is_running {
            return Ok(());
        }
        let Self { host, ports, last_step, .. } = self;
        host.state.now -= 1;
        ports.read(host, *last_step)?;
        if !host.drain() {
            turn.stay();
        }
        host.state.now += 1;
        self.publish_output(turn.now()).iter().for_each(|warning| turn.warn(warning));
        Ok(())
    }
}

impl Host {
    /// Its peers may have newer copies of the variables that it owns, so it grants nothing until it has heard from them.
    /// Only a copy from after its checkpoint may replace a value.
    fn close_own_variables(&mut self) {
        let HostState { id, now, sharing, .. } = &mut self.state;
        // A checkpoint that was saved while they were closed has their versions already.
        let version = sharing.is_open(*now).then_some(Version { incarnation: *id, frame: *now, is_held: false });
        for Variable { directory, cache, version: own, .. } in &mut sharing.variables {
            if let Some(directory) = directory {
                directory.forget(&self.config.address.me);
                cache.forget();
                *own = version.or(*own);
            }
        }
        sharing.opens = Frame::MAX;
    }

    /// The peers may have heard more from this host than its checkpoint knows. So it resets every channel, and repeats
    /// no write.
    fn rejoin(&mut self, turn: &mut Turn) {
        self.state.peers.keys().cloned().collect::<Vec<_>>().iter().for_each(|peer| self.reset_channel(peer));
        self.state.sharing.opens = self.state.now + self.config.horizon + 1;
        for (variable, SharedVariable { name, .. }) in
            self.state.sharing.variables.iter_mut().zip(&self.compiled.shared)
        {
            if variable.cache.withdraw() {
                turn.warn(format_args!(
                    "its writes to `{name}` up to now are not sent, since it may have sent them before"
                ));
            }
        }
    }

    /// Finishes the reads and writes of shared variables, runs the drones up to the last frame, and resends what the
    /// peers lack. Returns whether nothing is outstanding.
    fn drain(&mut self) -> bool {
        self.state.sharing.variables.iter_mut().for_each(|variable| variable.cache.is_fresh = false);
        self.share();
        let is_done = |it: &Variable| !it.cache.is_writing() && (it.cache.is_fresh || !it.reads || it.flushes);
        let has_shared = self.state.sharing.variables.iter().all(is_done);
        self.run_drones(|frame, complete_before| PilotProgress {
            frame,
            complete_before: complete_before.min(frame + 1),
        });
        let in_use = self.state.peers.iter().filter(|(_, peer)| peer.is_in_use).map(|(name, _)| name.clone());
        in_use.collect::<Vec<_>>().iter().fold(has_shared, |is_settled, name| {
            self.peer(name).channel.owes_message = true;
            self.write_to(name, Some(0));
            let peer @ Peer { channel, drones, .. } = &*self.peer(name);
            let is_final = |replica: &Replica| match &replica.form {
                ReplicaState::Active(drone) => drone.shown().head() <= channel.complete_before(),
                ReplicaState::Joining(_) => true,
            };
            is_settled && !peer.awaits_acknowledgement() && drones.values().all(is_final)
        })
    }
}
