//! A host's reads and writes of shared variables, and the messages that those take.

use std::collections::VecDeque;

use spam_core::Value;

use super::coherence::{ToHolder, ToOwner, Version};
use super::host::{Host, HostState};
use super::message::Item;
use super::variables::Variable;
use crate::network::Name;

impl Host {
    /// Whether this host's lease on a variable holds. An owner drops a host a horizon after it last heard from it, and
    /// that was no earlier than the last message that the owner acknowledged.
    fn has_lease(&self, index: usize) -> bool {
        let owner = &self.compiled.shared[index].owner;
        let answered = self.state.peers.get(owner).and_then(|peer| peer.channel.answered);
        self.config.is_me(owner)
            || answered.is_some_and(|sent| self.clock() < sent + self.compiled.micros(self.config.horizon))
    }

    /// Reads and writes each variable, or asks for the right to.
    pub(super) fn share(&mut self) {
        for index in 0..self.state.sharing.variables.len() {
            let (has_lease, mut messages) = (self.has_lease(index), Vec::new());
            let Variable { cache, reads, flushes, .. } = &mut self.state.sharing.variables[index];
            cache.work(has_lease, |message| messages.push(message));
            messages.extend(cache.request(*reads, *flushes));
            self.pass(index, messages, Vec::new());
            let variable = &mut self.state.sharing.variables[index];
            variable.is_writer = has_lease && variable.cache.may_write();
        }
    }

    pub(super) fn on_owner_message(&mut self, index: usize, from: &Name, message: ToOwner) {
        if let ToOwner::Offer(version, value) = message {
            return self.on_offer(index, from, version, value);
        }
        let mut answers = Vec::new();
        if let Some(directory) = &mut self.state.sharing.variables[index].directory {
            directory.receive(from, message, |to, answer| answers.push((to.clone(), answer)));
        }
        self.pass(index, Vec::new(), answers);
    }

    fn on_offer(&mut self, index: usize, from: &Name, version: Version, value: Value) {
        let HostState { id, now, sharing, .. } = &mut self.state;
        let (is_open, is_from_before) =
            (sharing.is_open(*now), (version.incarnation, version.frame) < (*id, sharing.opens));
        let variable = &mut sharing.variables[index];
        let Some(directory) = variable.directory.as_mut().filter(|_| Some(version) > variable.version) else { return };
        if !is_open {
            directory.restore(value);
            variable.version = Some(version);
        } else if is_from_before && value != *directory.value() {
            let name = &self.compiled.shared[index].name;
            self.output.warnings.push(format!(
                "`{name}` was {value} before this host restarted, but it may have continued with an older value, \
                 since `{from}` was out of reach"
            ));
            variable.version = Some(version);
        }
    }

    /// Handles a message that the owner has sent as of this `version`.
    pub(super) fn on_holder_message(&mut self, index: usize, version: Version, message: ToHolder) {
        let known = &mut self.state.sharing.variables[index].version;
        *known = match message {
            ToHolder::Recall(allowed) => known.map(|known| Version { is_held: allowed.is_some(), ..known }),
            _ => Some(version),
        };
        self.pass(index, Vec::new(), vec![(self.config.address.me.clone(), message)]);
    }

    /// Delivers this host's messages to itself, with all that follow from them, and sends the others.
    fn pass(&mut self, index: usize, to_owner: Vec<ToOwner>, to_holders: Vec<(Name, ToHolder)>) {
        let (mut to_owner, mut to_holders) = (VecDeque::from(to_owner), VecDeque::from(to_holders));
        let (me, is_open) = (self.config.address.me.clone(), self.state.sharing.is_open(self.state.now));
        loop {
            let has_lease = self.has_lease(index);
            let Variable { cache, directory, .. } = &mut self.state.sharing.variables[index];
            match (to_holders.pop_front(), directory) {
                (Some((to, message)), _) if to == me => cache.receive(message, has_lease, |it| to_owner.push_back(it)),
                (Some((to, message)), _) => self.send(&to, Item::ToHolder(index, message)),
                (None, Some(directory)) => {
                    let mut send = |to: &Name, message| to_holders.push_back((to.clone(), message));
                    to_owner.drain(..).for_each(|message| directory.receive(&me, message, &mut send));
                    if is_open {
                        directory.serve(send);
                    }
                    if to_holders.is_empty() {
                        return;
                    }
                }
                (None, None) => {
                    let owner = self.compiled.shared[index].owner.clone();
                    return to_owner.into_iter().for_each(|message| self.send(&owner, Item::ToOwner(index, message)));
                }
            }
        }
    }

    /// Ends the rights that this host has from `host`, and has given it. If their channel `was_in_use`, it offers its copies.
    pub(super) fn stop_sharing_with(&mut self, host: &Name, was_in_use: bool) {
        for (index, shared) in self.compiled.clone().shared.iter().enumerate() {
            let Some(Variable { cache, directory, version, .. }) = self.state.sharing.variables.get_mut(index) else {
                return;
            };
            directory.iter_mut().for_each(|directory| directory.forget(host));
            if directory.is_none() && shared.owner == *host {
                let offer = version.filter(|_| was_in_use).map(|version| ToOwner::Offer(version, cache.copy().clone()));
                if cache.forget() {
                    self.output.warnings.push(format!("a write to `{}` may not have reached `{host}`", shared.name));
                }
                offer.into_iter().for_each(|offer| self.send(host, Item::ToOwner(index, offer)));
            }
        }
    }
}
